PYTHON ?= python3
BIN := .venv/bin

.PHONY: lecture test browser lint bench

lecture: .venv/installed
	@$(BIN)/bvsym lecture

test: .venv/extra-dev
	$(BIN)/pytest -q -n auto

# Needs chromium and firefox-esr on PATH.
browser: .venv/extra-dev .venv/extra-browser
	$(BIN)/pytest -q tests/browser

lint: .venv/extra-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# `make bench NOTES=directory BASELINE=commit` compares with another commit on those notes.
bench: .venv/extra-bench
	$(BIN)/python -m benchmarks $(if $(NOTES),--notes "$(NOTES)" --baseline "$(or $(BASELINE),HEAD)")

.venv/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 15) or sys.exit("bvsym needs Python 3.15 or later, but $(PYTHON) is " + sys.version.split()[0] + ". Run: make PYTHON=python3.15")'
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/extra-%: .venv/installed
	$(BIN)/pip install --quiet --editable ".[$*]"
	@touch $@
