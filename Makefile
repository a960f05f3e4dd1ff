PYTHON ?= python3
SCALE ?= paper
BIN := .venv/bin
READY := .venv/.installed

.PHONY: demo test test-slow test-all test-lowest lint bench docs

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

# The quick tests, in an environment of their own with each dependency at its lower bound.
test-lowest:
	$(PYTHON) -m venv .venv-lowest
	.venv-lowest/bin/python -m pip install uv
	.venv-lowest/bin/uv pip install --python .venv-lowest --resolution lowest-direct \
		--editable '.[export,wandb]' 'hypothesis>=6.100' 'pytest>=8'
	.venv-lowest/bin/python -m pytest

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
