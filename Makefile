PYTHON ?= python3
BIN := .venv/bin

.PHONY: example test lint format

example: .venv/base
	@$(BIN)/replygraph link examples/workshop.log --to tree

test: .venv/dev
	OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

# Compiling every dependency would take a minute, and little of them is ever imported.
.venv/base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --editable .
	touch $@

# ConvoKit's dependencies are huge, and loading a corpus takes only those in the dev extra.
.venv/dev: .venv/base
	$(BIN)/pip install --quiet --no-compile --editable ".[dev]"
	$(BIN)/pip install --quiet --no-deps convokit==5.0.0
	touch $@
