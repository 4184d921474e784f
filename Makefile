.PHONY: setup build python wheel demo test test-pandas2 test-pandas3 lint surface fuzz fuzz-brief sanitize soak bench promises

DECODERS = log_frames keys column_blocks chunk_files
READERS = engine tables entsoe_xml
VENV = .venv/bin
PACKAGES = --workspace --exclude vintagedb-fuzz
# The tests on real files count as ignored unless the files are there.
WITH_REAL_FILES = $(if $(wildcard ../shared/data),--include-ignored)
# The build backend in tools/setup only wraps maturin.
export MATURIN_NO_MISSING_BUILD_BACKEND_WARNING = 1

setup:
	@tools/setup/setup.sh

build: setup
	cargo build --release -p vintagedb-cli

# Built as the tests build it, with the features of the whole workspace, so that they reuse the work.
demo: setup
	cargo build $(PACKAGES) --bin vintagedb
	@tools/demo/demo.sh target/debug/vintagedb

.venv/ready: pyproject.toml
	@python3 -c 'import ensurepip' || { echo "Python 3.10 or later is needed, with venv (Debian: python3-venv)." >&2; exit 1; }
	python3 -m venv .venv
	$(VENV)/pip install --quiet maturin
	touch $@

# Installs the package in .venv, with all that its tests need.
python: setup .venv/ready
	PIP_QUIET=1 VIRTUAL_ENV=$(CURDIR)/.venv $(VENV)/maturin develop --quiet --extras test

# A wheel for this machine, in target/wheels.
wheel: setup .venv/ready
	$(VENV)/python tools/release/licences.py tools/python/vintagedb/THIRD_PARTY_NOTICES.txt
	$(VENV)/maturin build --release --locked --interpreter $(VENV)/python

test: setup
	cargo test $(PACKAGES) -- $(WITH_REAL_FILES)
	$(MAKE) python .venv/pandas3/ready
	@tools/setup/browser.sh
	$(MAKE) --jobs 2 --output-sync test-pandas2 test-pandas3

# ArcticDB, which the tests of migration need, holds .venv at pandas 2. A new user gets pandas 3.
.venv/pandas3/ready: .venv/ready
	$(VENV)/pip install --quiet --upgrade --no-deps --target .venv/pandas3 'pandas>=3'
	touch $@

test-pandas2:
	$(VENV)/pytest --pandas=2

test-pandas3:
	PYTHONPATH=$(CURDIR)/.venv/pandas3 $(VENV)/pytest --pandas=3 -p no:cacheprovider

lint: python
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --all-features -- -D warnings
	$(VENV)/ruff check .
	$(VENV)/ruff format --check tools tests
	$(VENV)/mypy
	$(VENV)/python tools/release/licences.py
	$(VENV)/python tools/release/surface.py

# Records the public names in tests/surface.txt.
surface: python
	$(VENV)/python tools/release/surface.py --record

# Builds the first release, runs its tests on today's package, and lets the two share stores.
promises: python
	tests/first_release/run.sh

# Ten minutes for each target.
fuzz: setup
	fuzz/run.sh 600 $(DECODERS) $(READERS)

# The code that has `unsafe`, under AddressSanitizer.
sanitize: python
	SANITIZER=address fuzz/run.sh 600 column_blocks chunk_files engine
	fuzz/sanitize-python.sh

fuzz-brief: setup
	fuzz/run.sh 5 $(DECODERS)

# The crash, damage and process tests whole, the property tests with twenty times the cases, and the heavy Python tests.
# Each run draws a new seed, and `make soak SEED=N` repeats one.
soak: python
	SOAK=20 $(VENV)/pytest -m soak
	@seed=$${SEED:-$$(($$(od -An -N3 -tu4 /dev/urandom) + 100000))}; echo "SEED=$$seed"; \
	SEED=$$seed SOAK=20 cargo test $(PACKAGES) --test product -- --nocapture || { echo "failed with SEED=$$seed"; exit 1; }

# The workloads beside the peers, in an environment of their own; then the chart, the growth lines and the five years.
bench: setup
	python3 -m venv target/bench
	target/bench/bin/pip install --quiet . -r tools/bench/peers/requirements.txt
	target/bench/bin/python tools/bench/peers/compare.py
	target/bench/bin/python tools/bench/peers/chart.py docs/performance.svg
	target/bench/bin/python tools/bench/peers/growth.py
	target/bench/bin/python tools/bench/peers/five_years.py
