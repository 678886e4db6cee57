PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint wheel-test

run: .venv/.installed
	$(BIN)/python -m denoise_lib.server.warm
	$(BIN)/denoise-lab dashboard $(ARGS)

test: .venv/.installed-dev
	$(BIN)/python -m denoise_lib.server.warm
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 PATH="$(CURDIR)/$(BIN):$$PATH" \
	$(BIN)/pytest --nbval-lax --nbval-current-env --doctest-modules -n 2 --dist loadscope $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel-test: .venv/.installed-dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 .ci/wheel

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --editable ".[instruments,notebooks]"
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --editable ".[dev]"
	touch $@ .venv/.installed
