# `make demo` and `make test` set up all they need, in .venv, with the Python that .python-version names.
PYTHON ?= python3
BIN := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
LOCAL_UV := .uv/$(BIN)/uv
UV ?= $(or $(shell command -v uv),$(LOCAL_UV))
UV_PREREQUISITE := $(filter $(LOCAL_UV),$(UV))
RUN_BASE := $(UV) run --locked
RUN_ALL := $(RUN_BASE) --all-extras --all-groups

.PHONY: demo setup test lint lint-js wheel-check

demo: $(UV_PREREQUISITE)
	$(RUN_BASE) leafdx demo
	@echo "To have the leafdx command in this terminal: . .venv/$(BIN)/activate"

setup: $(UV_PREREQUISITE)
	$(UV) sync --locked --all-extras --all-groups

test: $(UV_PREREQUISITE)
	$(RUN_ALL) python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: $(UV_PREREQUISITE) lint-js
	$(RUN_ALL) ruff check .
	$(RUN_ALL) ruff format --check .
	$(RUN_ALL) mypy
	$(RUN_ALL) lint-imports

# Needs Node.js 26.
lint-js: node_modules/.package-lock.json
	npm run --silent lint

node_modules/.package-lock.json: package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund

wheel-check: $(UV_PREREQUISITE)
	$(RUN_ALL) python -m scripts.check_install

# pyenv's python3 fails in this directory if .python-version is not installed, so it runs from the parent.
$(LOCAL_UV):
	cd .. && $(PYTHON) -m venv "$(CURDIR)/.uv"
	.uv/$(BIN)/python -m pip install --quiet uv
