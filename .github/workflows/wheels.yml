# Builds one wheel for each platform, for every CPython from 3.10, and runs the main job with it.
# What happens inside each build is under [tool.cibuildwheel] in pyproject.toml.
name: wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install Rust
        run: |
          rustup toolchain install stable --profile minimal
          rustup default stable
      - name: Gather the notices of the crates
        run: python tools/release/licences.py tools/python/vintagedb/THIRD_PARTY_NOTICES.txt
      - name: Build the wheel, and run the main job with it
        run: |
          python -m pip install 'cibuildwheel>=4,<5'
          python -m cibuildwheel --output-dir dist
      - uses: actions/upload-artifact@v6
        with:
          name: wheel-${{ matrix.os }}
          path: dist/*.whl
