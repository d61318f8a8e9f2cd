PYTHON ?= python3
BIN := .venv/bin
PYTEST := -m pytest --numprocesses 2 --dist loadfile

.PHONY: example test test-lowest lint format

example: .venv/base
	@$(BIN)/replygraph link examples/workshop.log --to tree
	@$(BIN)/replygraph link examples/workshop.log --to qa

test: .venv/dev
	OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/python $(PYTEST)

test-lowest: .venv-lowest/test
	OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= .venv-lowest/bin/python $(PYTEST)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

# Compiling every dependency would take a minute, and little of them is ever imported.
.venv/base: pyproject.toml src/replygraph/version.py
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --editable .
	touch $@

# ConvoKit's dependencies are huge, and loading a corpus takes only those in the test extra.
.venv/dev: .venv/base
	$(BIN)/pip install --quiet --no-compile --editable ".[dev]"
	$(BIN)/pip install --quiet --no-deps convokit==5.0.0
	touch $@

# Each lower bound of pyproject.toml becomes a pin, less its extras and markers.
.venv-lowest/test: pyproject.toml src/replygraph/version.py
	$(PYTHON) -m venv .venv-lowest
	sed -n '/^dependencies/,/^.project.scripts/p' $< | grep -oE '"[^" ]+>=[0-9.]+' \
		| sed -E 's/"|\[.*\]//g; s/>=/==/' > .venv-lowest/pins.txt
	.venv-lowest/bin/pip install --quiet --no-compile -c .venv-lowest/pins.txt --editable ".[test]"
	.venv-lowest/bin/pip install --quiet --no-deps convokit==5.0.0
	touch $@
