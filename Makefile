# Every target sets up what it needs in .venv. To choose the interpreter: make PYTHON=/path/to/python demo
PYTHON ?= python3.12 python3.13 python3 python3.14 python "$${PYENV_ROOT:-$$HOME/.pyenv}"/versions/*/bin/python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
NOTEBOOKS ?= tutorials/*.ipynb

.PHONY: demo test tutorials refresh-tutorials lint install

demo: install
	$(BIN)/hiervar demo

test: .venv/installed-dev
	$(BIN)/python -m pytest -n 2 --dist loadfile

tutorials: .venv/installed-dev
	$(BIN)/python tutorials/run.py $(NOTEBOOKS)

refresh-tutorials: .venv/installed-dev
	$(BIN)/python tutorials/run.py --save $(NOTEBOOKS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing hiervar and its dependencies in .venv; the first time takes a few minutes."
	$(INSTALL) .
	@touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) '.[dev]'
	@touch $@

# pip is the last thing that venv writes, so an interrupted attempt is made again.
$(BIN)/pip:
	@for python in $(PYTHON); do \
	    if "$$python" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 12))' 2>/dev/null; then \
	        echo "Making .venv with $$python"; exec "$$python" -m venv .venv; \
	    fi; \
	done; \
	echo "hiervar needs Python 3.12 or newer with its venv module, and found none on PATH or in pyenv." >&2; \
	echo "Install one, or name it: make PYTHON=/path/to/python $(MAKECMDGOALS)" >&2; \
	exit 1
