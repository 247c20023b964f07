PYTHON ?= python3
VENV ?= .venv
GPU_VENV ?= .venv-gpu
# For a driver that is too old for CUDA 13, name builds that it can run.
GPU_PACKAGES ?= torch torchvision "jax[cuda13]"
BIN := $(abspath $(VENV))/bin
TOOLS := $(abspath .tools)
export PATH := $(BIN):$(TOOLS)/bin:$(PATH)
# The tests start hundreds of Python processes, and each would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

# Kept apart, so that `make test` stays under ten minutes on two cores.
SLOW := tests/faults tests/store/test_released_stores.py tests/project/test_examples.py \
	tests/hydra_plugin tests/benchmarks tests/sdk/test_frameworks.py tests/web/pages \
	tests/engine/test_state_machine.py tests/engine/test_revising_a_running_study.py \
	tests/project/test_week.py tests/search/test_auto.py tests/collectors/test_frameworks.py \
	tests/backends/cards tests/backends/test_local_launchers.py \
	$(wildcard tests/backends/test_preload*.py)

.PHONY: demo test test-slow test-installs test-chaos test-gpu test-clusters test-kubernetes test-slurm test-ray bench chaos lint format protos crd tools

demo: $(VENV)/.demo  ## Tune a small network, offline.
	@hpt delete --yes digits >/dev/null 2>&1 || true
	hpt run examples/digits/study.yaml
	@echo; echo "To go on from here: . $(VENV)/bin/activate"

test: $(VENV)/.test tools  ## Needs no root. ARGS="-k name" narrows it.
	pytest -n 4 --dist worksteal -m "not installs" $(addprefix --ignore=,$(SLOW)) $(ARGS)

test-slow: $(VENV)/.test tools  ## The groups in SLOW.
	pytest -n 4 --dist worksteal -m "not installs" $(SLOW) $(ARGS)

test-installs: $(VENV)/.test tools  ## Installs hpt and its SDK afresh, in each way that users do.
	pytest -n 2 -m installs tests/project tests/sdk

test-chaos: $(VENV)/.test tools  ## Short runs of `make chaos`, with and without preload.
	python -m tests.chaos --trials 40 --kills 10 --seed 1
	python -m tests.chaos --trials 40 --kills 10 --seed 2 --store sqlite --preload

test-gpu:  ## Needs an idle NVIDIA card. It installs several GB, unless GPU_PYTHON has it all.
	@$(PYTHON) tests/gpu/find_card.py
ifndef GPU_PYTHON
	$(MAKE) VENV=$(GPU_VENV) $(GPU_VENV)/.test-gpu
	$(GPU_VENV)/bin/python -m pip install --quiet $(GPU_PACKAGES)
endif
	HPT_TEST_GPU=1 $(or $(GPU_PYTHON),$(GPU_VENV)/bin/python) -m pytest tests/gpu -rP --timeout 900 $(ARGS)

test-clusters: test-kubernetes test-slurm test-ray  ## Need root; see tests/testbed/README.md.

test-kubernetes: $(VENV)/.test tools
	tests/testbed/with-cluster sh -ec '\
		pytest tests/clusters/kubernetes -m "not alone" -n 3 --dist worksteal; \
		pytest tests/clusters/kubernetes -m alone'

test-slurm: $(VENV)/.test $(VENV)/.clusters
	tests/testbed/with-slurm

test-ray: $(VENV)/.test $(VENV)/.clusters
	tests/testbed/with-ray

bench: $(VENV)/.test  ## Needs user namespaces. ARGS="--help" lists its options.
	python -m benchmarks.speed $(ARGS)

chaos: $(VENV)/.test tools  ## Needs nft, ip and user namespaces. ARGS="--help" lists its options.
	python -m tests.chaos $(ARGS)

lint: $(VENV)/.lint tools
	ruff format --check .
	ruff check .
	mypy
	lint-imports --no-logo
	biome check --error-on-warnings
	buf lint protos
	python protos/generate.py --check
	python deploy/generate_crd.py --check

format: $(VENV)/.lint tools
	ruff check --fix-only .
	ruff format .
	biome check --write

protos: $(VENV)/.lint  ## Run after editing a .proto file.
	python protos/generate.py

crd: $(VENV)/.lint  ## Run after changing the study file's keys.
	python deploy/generate_crd.py

tools:
	@tests/install-tools $(TOOLS)

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

# One stamp for each of pyproject.toml's extras.
$(VENV)/.%: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	@touch $@
