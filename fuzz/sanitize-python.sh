#!/usr/bin/env bash
# Builds the Python package under AddressSanitizer, and runs the tests that pass memory between Python and the engine.
set -euo pipefail
cd "$(dirname "$0")/.."
out=$PWD/target/sanitized
# Python itself is not sanitized, so the runtime is GCC's shared one, loaded first.
RUSTC_BOOTSTRAP=1 RUSTFLAGS="-Zsanitizer=address -Zexternal-clangrt --cfg sanitized" \
  .venv/bin/maturin build --quiet --skip-auditwheel --target "$(rustc --print host-tuple)" \
  --target-dir "$out" --out "$out/wheels" --interpreter .venv/bin/python
.venv/bin/pip install --quiet --upgrade --no-deps --target "$out/package" "$out"/wheels/*.whl
LD_PRELOAD="$(c++ -print-file-name=libasan.so) $(c++ -print-file-name=libstdc++.so)" ASAN_OPTIONS=detect_leaks=0 \
  PYTHONMALLOC=malloc ARROW_DEFAULT_MEMORY_POOL=system PYTHONPATH="$out/package" \
  .venv/bin/pytest -p no:cacheprovider --capture=sys tests/python/test_{series,columns,keys,panel,panel_axes,scan,features,cache,fork}.py
