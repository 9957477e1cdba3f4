PYTHON ?= python3
BIN := .venv/bin
# The version that the tests run on. The package itself takes a wide range.
TORCH := torch==2.13.0

.PHONY: demo test lint docs

demo: .venv/installed
	$(BIN)/worldgen render shapes3d demo/shapes3d.zarr -n 10000 --overwrite
	$(BIN)/worldgen preview demo/shapes3d.zarr demo/preview.png --overwrite
	$(BIN)/worldgen preview shapes3d demo/traversals.gif --overwrite

test: .venv/installed-dev
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: .venv/installed-dev
	PATH="$(CURDIR)/$(BIN):$$PATH" mkdocs build --strict

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "worldgen needs Python 3.11 or later: try make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -e .
	touch $@

.venv/installed-dev: pyproject.toml Makefile | $(BIN)/pip
	$(BIN)/pip install -e '.[dev,torch]' $(TORCH)
	touch .venv/installed $@
