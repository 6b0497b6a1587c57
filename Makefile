PYTHON ?= python3
BIN = .venv/bin
MARKS = not slow
# Every worker process imports the package, so its bytecode is worth keeping.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-all pytest lint

demo: .venv/installed
	$(BIN)/morphoscale demo -o demo

# Side by side, since an install and the linters each use one core.
test:
	$(MAKE) --jobs=2 pytest lint

test-all:
	$(MAKE) test MARKS=

# Like a worker, a test process keeps the memory that it frees, which spares it page faults.
pytest: .venv/installed-dev .venv/readers/installed
	MALLOC_TRIM_THRESHOLD_=268435456 MALLOC_MMAP_THRESHOLD_=33554432 \
		$(BIN)/pytest -n 2 --dist loadfile -m "$(MARKS)"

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
	$(BIN)/pip install --quiet --no-compile --editable ".[dev]"
	touch $@ .venv/installed

.venv/readers/installed: tests/export/readers.txt | $(BIN)/pip
	$(PYTHON) -m venv .venv/readers
	.venv/readers/bin/pip install --quiet --no-compile --requirement $<
	touch $@
