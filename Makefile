PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint format bench

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	$(BIN)/python -m compileall -q src
	touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/snakemake --cores all --directory demo --config source=sample destination=published

test: lint
	$(BIN)/pytest --numprocesses auto --dist worksteal

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile rules benchmarks
	$(BIN)/snakemake --lint

format: .venv/.installed-dev
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .
	$(BIN)/snakefmt Snakefile rules benchmarks

# make bench DUMP=wikidata.json.bz2, or on a dump made from the sample. It needs lbzip2.
DUMP ?= bench-dump.json.bz2

bench: .venv/.installed-dev $(DUMP)
	$(BIN)/python benchmarks/build.py $(DUMP)

bench-dump.json.bz2: | .venv/.installed
	$(BIN)/python benchmarks/make_dump.py $@ --copies 1500
