#!/usr/bin/env bash
# Runs fuzz targets for some seconds each, under a 1 GB cap: [SANITIZER=address] run.sh SECONDS TARGET...
set -euo pipefail
cd "$(dirname "$0")/.."
seconds=$1
shift
cargo fuzz --version >/dev/null 2>&1 || cargo install --debug --locked --version 0.13.2 cargo-fuzz
sanitizer=${SANITIZER:-none}
megabytes=1024
if [ "$sanitizer" != none ]; then
  # A stable compiler has the sanitizers, but takes their flag only so. They need memory of their own.
  export RUSTC_BOOTSTRAP=1
  megabytes=4096
  # In one folder, this build and the plain one would each undo the other.
  export CARGO_TARGET_DIR=target/sanitized-fuzz
fi
for target in "$@"; do
  features=$(! grep -A4 "^name = \"$target\"" fuzz/Cargo.toml | grep -q required-features || echo --features=engine)
  # Without -len_control=0, a slow target never gets past inputs of a few bytes.
  cargo fuzz run --sanitizer "$sanitizer" --codegen-units 16 $features "$target" -- \
    -max_total_time="$seconds" -len_control=0 -rss_limit_mb=$megabytes -malloc_limit_mb=1024 -timeout=60 \
    -verbosity=0 -print_final_stats=1 -print_funcs=0
done
