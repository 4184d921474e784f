.PHONY: bench setup build demo test lint fuzz-brief

setup:
	@tools/setup/setup.sh

build: setup
	cargo build --release -p vintagedb-cli

demo: build
	@tools/demo/demo.sh target/release/vintagedb

test: setup
	cargo test --workspace

lint: setup
	cargo fmt --all --check
	cargo fmt --manifest-path fuzz/Cargo.toml --check
	cargo clippy --workspace --all-targets -- -D warnings
	cargo clippy --manifest-path fuzz/Cargo.toml --target-dir target -- -D warnings

fuzz-brief: setup
	fuzz/run.sh 5

bench: setup
	cargo run --release -p vintagedb-bench
