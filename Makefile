PYTHON ?= python3
BIN = .venv/bin
# Every worker process imports the package, so its bytecode is worth keeping.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint

demo: .venv/installed
	$(BIN)/morphoscale demo -o demo

test: lint .venv/readers/installed
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@ .venv/installed

.venv/readers/installed: tests/export/readers.txt | $(BIN)/pip
	$(PYTHON) -m venv .venv/readers
	.venv/readers/bin/pip install --quiet --no-compile --requirement $<
	touch $@
