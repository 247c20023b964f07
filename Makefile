PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
TOOLS := $(abspath .tools)
export PATH := $(BIN):$(TOOLS)/bin:$(PATH)
# The tests start hundreds of Python processes, and each would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-clusters chaos lint format protos tools

demo: $(VENV)/.demo  ## Tune a small network, offline.
	@hpt delete --yes digits >/dev/null 2>&1 || true
	hpt run examples/digits/study.yaml
	@echo; echo "To go on from here: . $(VENV)/bin/activate"

test: $(VENV)/.test tools  ## Needs no root. ARGS="-k name" narrows it.
	pytest -n 3 --dist worksteal $(ARGS)

test-clusters: $(VENV)/.test tools  ## Needs root, or a cluster; see tests/testbed/README.md.
	tests/testbed/with-cluster sh -ec '\
		pytest tests/clusters -m "not alone" -n 3 --dist worksteal; pytest tests/clusters -m alone'

chaos: $(VENV)/.test tools  ## Needs nft, ip and user namespaces. ARGS="--help" lists its options.
	python -m tests.chaos $(ARGS)

lint: $(VENV)/.lint tools
	ruff format --check .
	ruff check .
	mypy
	lint-imports --no-logo
	buf lint protos
	python protos/generate.py --check

format: $(VENV)/.lint
	ruff check --fix-only .
	ruff format .

protos: $(VENV)/.lint  ## Run after editing a .proto file.
	python protos/generate.py

tools:
	@tests/install-tools $(TOOLS)

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

# One stamp for each of pyproject.toml's extras.
$(VENV)/.%: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	@touch $@
