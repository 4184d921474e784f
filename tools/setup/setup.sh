#!/usr/bin/env bash
# Makes a fresh machine ready to build: installs libclang and a C++ compiler where they are missing,
# compiles RocksDB once into the user's cache folder, and points this checkout's cargo at it.
set -euo pipefail
cd "$(dirname "$0")/../.."

command -v cargo >/dev/null || { echo "Rust is missing. Install it from https://rustup.rs and run this again." >&2; exit 1; }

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
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${missing[@]}"
  fi
fi

dependency=$(grep '^rocksdb = ' Cargo.toml)
features=$(sed 's/.*features = \[\(.*\)\].*/\1/; s/[" ]//g; s/,/+/g' <<<"$dependency")
version=$(grep -A1 '^name = "librocksdb-sys"' Cargo.lock | sed -n 's/^version = "\(.*\)"/\1/p')
cache="${XDG_CACHE_HOME:-$HOME/.cache}/vintagedb/rocksdb-$version-$features-$(rustc -vV | sed -n 's/^host: //p')"

if [ ! -f "$cache/librocksdb.a" ]; then
  echo "Compiling RocksDB into $cache. This happens once, and takes about 15 minutes on two cores." >&2
  build="$cache/build"
  mkdir -p "$build/src"
  touch "$build/src/lib.rs"
  cp Cargo.lock "$build"
  printf '%s\n' '[workspace]' '[package]' 'name = "rocksdb-cache"' 'edition = "2024"' \
    '[profile.release]' 'opt-level = 2' '[dependencies]' "$dependency" >"$build/Cargo.toml"
  (cd "$build" && env -u ROCKSDB_LIB_DIR cargo build --release --target-dir target)
  mv "$build"/target/release/build/librocksdb-sys-*/out/librocksdb.a "$cache"
  rm -rf "$build"
fi

mkdir -p .cargo
printf '%s\n' '# Written by `make setup`.' '[env]' "ROCKSDB_LIB_DIR = \"$cache\"" 'ROCKSDB_STATIC = "1"' >.cargo/config.toml
