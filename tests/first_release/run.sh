#!/usr/bin/env bash
# Builds the first release beside this checkout, and checks both promises against it: its own Python tests and
# examples run on today's package, and the two releases share stores.
set -euo pipefail
cd "$(dirname "$0")/../.."
here=$PWD
first=$here/target/first-release
source=$first/main

rm -rf "$source/tools/python/tests" "$first/shared"
mkdir -p "$source/.cargo"
git archive 4b07de0 | tar -x -C "$source"
cp .cargo/config.toml "$source/.cargo"
ln -s "$here/../shared" "$first/shared"
if [ ! -d "$first/package" ]; then
  (cd "$source" && "$here/.venv/bin/maturin" build --quiet --out "$first/wheels" --interpreter "$here/.venv/bin/python")
  .venv/bin/pip install --quiet --no-deps --target "$first/package" "$first"/wheels/*.whl
fi
export FIRST_RELEASE=$first/package

.venv/bin/pytest tests/first_release
cd "$source"
patch -p1 <"$here/tests/first_release/changed.patch"
# The page is no public surface. Its tests name elements of the old one.
"$here/.venv/bin/pytest" --ignore tools/python/tests/test_page.py
