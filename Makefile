.PHONY: bench setup build demo test lint fuzz fuzz-brief soak

DECODERS = log_frames keys column_blocks chunk_files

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
	cargo clippy --manifest-path fuzz/Cargo.toml --target-dir target --features engine -- -D warnings

# Ten minutes for each target.
fuzz: setup
	fuzz/run.sh 600 $(DECODERS) engine

fuzz-brief: setup
	fuzz/run.sh 5 $(DECODERS)
	cargo fuzz build --dev --sanitizer none --features engine engine

# The crash, damage and process tests whole, and the property tests with ten times the cases.
soak: setup
	SOAK=10 cargo test -p vintagedb-tests --test product -- --nocapture

bench: setup
	cargo run --release -p vintagedb-bench
