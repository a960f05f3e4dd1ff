PYTHON ?= python3
SCALE ?= paper
BIN := .venv/bin
READY := .venv/.installed

.PHONY: demo test test-slow test-all lint bench docs

demo: $(READY)
	$(BIN)/handlab demo

# make reproduce-dsf [SCALE=smoke|laptop|paper] [DATA="nyu=/data/nyu"] [ARGS="--rows III"]
reproduce-%: $(READY)
	$(BIN)/handlab reproduce $* --scale $(SCALE) $(if $(DATA),--data $(DATA)) $(ARGS)

test: $(READY)
	$(BIN)/pytest

test-slow: $(READY)
	$(BIN)/pytest -m slow

test-all: test test-slow

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY)
	$(BIN)/python -m benchmarks

docs: $(READY)
	$(BIN)/python docs/tables.py

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --editable '.[dev]'
	touch $@
