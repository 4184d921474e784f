#!/usr/bin/env bash
# Makes a fresh machine ready to build: installs libclang and a C++ compiler where they are missing,
# compiles RocksDB once into the user's cache folder, and points this checkout's cargo at it.
set -euo pipefail
cd "$(dirname "$0")/../.."

command -v cargo >/dev/null || { echo "Rust is missing. Install it from https://rustup.rs and run this again." >&2; exit 1; }

command -v python3 >/dev/null || { echo "Python 3.10 or later is missing. Install it and run this again." >&2; exit 1; }

if [ "$(uname)" = Linux ]; then
  missing=()
  command -v c++ >/dev/null || missing+=(g++)
  # bindgen needs the library and clang's own headers; the -dev package brings both.
  [ -n "${LIBCLANG_PATH:-}" ] || compgen -G '/usr/lib/llvm-*/lib/libclang.so' >/dev/null ||
    compgen -G '/usr/lib*/libclang.so' >/dev/null || missing+=(libclang-dev)
  if [ ${#missing[@]} -gt 0 ]; then
    command -v apt-get >/dev/null || { echo "Install these with your package manager: ${missing[*]}" >&2; exit 1; }
    sudo=$([ "$(id -u)" = 0 ] || echo sudo)
    $sudo apt-get update -qq
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
  fi
fi

library=$(python3 tools/setup/rocksdb.py)
config=$(printf '%s\n' '# Written by `make setup`.' '[env]' "ROCKSDB_LIB_DIR = \"$library\"" 'ROCKSDB_STATIC = "1"')
mkdir -p .cargo
echo "$config" >.cargo/config.toml
