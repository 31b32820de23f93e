# Every target sets up what it needs in .venv. To choose the interpreter: make PYTHON=/path/to/python demo
PYTHON ?= python3.12 python3.13 python3 python3.14 python "$${PYENV_ROOT:-$$HOME/.pyenv}"/versions/*/bin/python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
NOTEBOOKS ?= tutorials/*.ipynb
LOWEST := build/lowest

.DELETE_ON_ERROR:
.PHONY: demo test slow-tests validation lowest benchmarks tutorials refresh-tutorials lint install

demo: install
	$(BIN)/hiervar demo

test: .venv/installed-dev
	$(BIN)/python -m pytest -n 2 --dist loadfile -m "not slow"

slow-tests: .venv/installed-dev
	$(BIN)/python -m pytest -n 2 --dist loadfile -m slow

# Needs real data, in the folder that HIERVAR_VALIDATION_DATA names.
validation: .venv/installed-dev
	$(BIN)/python -m pytest validation

# With a cache of its own, so that the model is compiled by these versions.
lowest: export PYTENSOR_FLAGS = base_compiledir=$(CURDIR)/$(LOWEST)/pytensor
lowest: $(LOWEST)/bounds.txt
	$(LOWEST)/bin/python -m pip install --quiet --only-binary :all: --constraint $< '.[cluster]'
	$(LOWEST)/bin/hiervar demo --out $(LOWEST)/demo --overwrite
	$(LOWEST)/bin/hiervar run --genotypes data/cohort.vcf.gz --phenotypes data/phenotypes.tsv --trait case \
	    --annotations data/annotations.tsv --out $(LOWEST)/no-covariates --overwrite
	$(LOWEST)/bin/hiervar run --counts data/counts.tsv --cases 1317 --controls 2683 --out $(LOWEST)/counts --overwrite

# Every hiervar figure in the README and docs/validation.md. To time REGENIE too: make benchmarks REGENIE=/path/to/regenie
benchmarks: .venv/installed-dev
	$(BIN)/python benchmarks/make_cohort.py
	$(BIN)/python benchmarks/ranking.py
	$(BIN)/python benchmarks/probabilities.py
	$(BIN)/python benchmarks/confounding.py
	$(BIN)/python benchmarks/inheritance.py
	$(BIN)/python benchmarks/meta_analysis.py
	$(BIN)/python benchmarks/public_controls.py
	$(BIN)/python benchmarks/mask_intervals.py
	$(BIN)/python benchmarks/full_model.py
	$(BIN)/python benchmarks/every_test.py
	$(BIN)/python benchmarks/glow_tests.py
	$(BIN)/python benchmarks/screen_speed.py $(if $(REGENIE),--regenie "$(REGENIE)")
	$(BIN)/python benchmarks/survival.py $(if $(REGENIE),--regenie "$(REGENIE)")
	$(BIN)/python benchmarks/dosages.py $(if $(REGENIE),--regenie "$(REGENIE)")
	$(BIN)/python benchmarks/read_vcf.py build/benchmarks/20000-people
	$(BIN)/python benchmarks/read_vcf.py build/benchmarks/200000-people
	$(BIN)/python benchmarks/finemap_speed.py
	$(BIN)/python benchmarks/exome.py
	$(BIN)/python benchmarks/exome.py --genes 2000 --per-gene 400 --jobs 2 --people 50000
	$(BIN)/python benchmarks/exome.py --genes 2000 --per-gene 400 --jobs 2 --people 500000
	$(BIN)/python benchmarks/corners.py
	$(BIN)/python benchmarks/report.py

tutorials: .venv/installed-dev
	$(BIN)/python tutorials/run.py $(NOTEBOOKS)

refresh-tutorials: .venv/installed-dev
	$(BIN)/python tutorials/run.py --save $(NOTEBOOKS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing hiervar and its dependencies in .venv; the first time takes a few minutes."
	$(INSTALL) .
	@touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) '.[dev]'
	@touch $@

$(LOWEST)/bounds.txt: pyproject.toml .ci/lower_bounds.py | $(BIN)/pip
	$(BIN)/python -m venv --clear $(LOWEST)
	$(BIN)/python .ci/lower_bounds.py > $@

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
