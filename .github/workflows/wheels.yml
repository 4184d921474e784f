# Builds one wheel for each platform, for every CPython from 3.10, and runs the main job with it.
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
    timeout-minutes: 90
    env:
      MACOSX_DEPLOYMENT_TARGET: "13.0"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Gather the notices of the crates
        run: python tools/release/licences.py tools/python/vintagedb/THIRD_PARTY_NOTICES.txt
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --locked --out dist
          manylinux: "2_28"
          # RocksDB's bindings are generated with libclang.
          before-script-linux: dnf install -y clang-devel
      - name: Run the main job
        run: |
          python -m pip install dist/*.whl
          python tools/release/smoke.py
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.os }}
          path: dist/*.whl
