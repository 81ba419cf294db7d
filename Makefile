# Every target sets up what it needs in .venv. Only Python 3.11+ and make are required.
PYTHON ?= python3
PORT ?= 3000
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

export DAGSTER_DISABLE_TELEMETRY := 1

.PHONY: demo ui test lint test-cluster test-ui constraints

demo: .venv/.has-base
	$(BIN)/llm-qc demo

ui: .venv/.has-base
	@test -f .demo/dagster/dagster.yaml || $(BIN)/llm-qc demo
	DAGSTER_HOME="$(CURDIR)/.demo/dagster" $(BIN)/dagster dev --workspace workspace.yaml --port $(PORT)

test: .venv/.has-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/.has-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs PostgreSQL, Redis and SeaweedFS: see docs/deployment.md.
test-cluster: .venv/.has-dev .venv/.has-cluster
	$(BIN)/pytest -m opt_in llm_qc_tests/deploy

# Needs Chromium on the PATH.
test-ui: .venv/.has-dev .venv/.has-browser
	$(BIN)/pytest -m opt_in llm_qc_tests/defs

# Pins the newest versions that pyproject.toml allows.
constraints:
	$(PYTHON) -m venv --clear build/pins
	build/pins/bin/python -m pip install --quiet --editable ".[dev,cluster,browser]"
	build/pins/bin/python -m pip freeze --exclude-editable > constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.has-base: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --constraint constraints.txt --editable .
	@touch $@

.venv/.has-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --constraint constraints.txt --editable ".[$*]"
	@touch $@
