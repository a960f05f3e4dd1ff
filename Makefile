PYTHON ?= python3
SCALE ?= paper
BIN := .venv/bin
READY := .venv/.installed
REQUIRE_CUDA := @$(BIN)/python -c 'import sys, torch; torch.cuda.is_available() or sys.exit("torch sees no CUDA device.")'

.PHONY: demo test test-slow test-all test-lowest test-gpu lint bench bench-gpu docs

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

test-gpu: $(READY)
	$(REQUIRE_CUDA)
	$(BIN)/pytest -k 'cuda or test_gpu'

# The quick tests, in an environment of their own with each dependency at its lower bound.
test-lowest:
	$(PYTHON) -m venv .venv-lowest
	.venv-lowest/bin/python -m pip install uv
	.venv-lowest/bin/uv pip install --python .venv-lowest --resolution lowest-direct \
		--editable '.[export,slurm,wandb]' 'hypothesis>=6.100' 'pytest>=8'
	.venv-lowest/bin/python -m pytest

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY)
	$(BIN)/python -m benchmarks

bench-gpu: $(READY)
	$(REQUIRE_CUDA)
	$(BIN)/python -m benchmarks gpu finetuning

docs: $(READY)
	$(BIN)/python docs/tables.py

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --editable '.[dev]'
	touch $@
