PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
CORES ?= 8
BIN := .venv/bin
READY := .venv/ready
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraints requirements.txt --compile-bytecode

.PHONY: study setup quick figures test test-browser lint pins reproduce timing check-slurm check-install

study: $(READY)
	$(BIN)/snakemake --cores $(CORES)

setup: $(READY)

quick: $(READY)
	$(BIN)/snakemake --cores $(CORES) --configfile config/quick.yaml

figures: $(READY)
	$(BIN)/snakemake --cores $(CORES) redraw

test: $(READY)
	$(BIN)/pytest --numprocesses 2 --dist loadfile

test-browser: $(READY)
	$(INSTALL) --group browser
	$(BIN)/pytest tests/browser

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint

pins: $(READY)
	$(BIN)/uv pip compile --quiet --python $(BIN)/python --upgrade --all-extras --group dev --group browser \
		--no-annotate --custom-compile-command 'make pins' --output-file requirements.txt pyproject.toml
	$(MAKE) setup

reproduce: $(READY)
	$(BIN)/python -m buffetlab.study reproduce --cores $(CORES)

timing: $(READY)
	$(BIN)/python -m buffetlab.study timing

check-slurm: $(READY)
	bash tests/system/slurm.sh

check-install: $(READY)
	bash tests/system/install.sh

$(READY): requirements.txt .python-version
	@$(PYTHON) workflow/prerequisites.py
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint requirements.txt uv
	$(INSTALL) --group dev --editable '.[slurm]'
	touch $@
