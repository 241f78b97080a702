# Every target does its own set-up. Paths stay relative, so the clone's path may hold a space.
PYTHON ?= python3
PYTEST_ARGS ?=
# Tests spend part of their time waiting for processes, so there are more workers than cores.
CORES := $(shell getconf _NPROCESSORS_ONLN)
test test-long: WORKERS ?= $(shell expr $(CORES) + $(CORES))
e2e: WORKERS ?= $(shell expr $(CORES) + 1)
BIN := .venv/bin
PIP := $(BIN)/python -m pip --quiet --disable-pip-version-check
# Workers take one test at a time, so that the slow ones, which come first, are shared out.
PARALLEL_PYTEST = $(BIN)/pytest -n $(WORKERS) --maxschedchunk 1
# Each of these plays whole runs many times over.
LONG_TESTS := tests/crashes tests/pinned tests/trials tests/night/test_by_trials.py

# Real agents and a VS Code without a login run where they can reach, and be reached by, nothing.
UNSHARE := unshare $(if $(filter 0,$(shell id -u)),-n,-rn)
LOOPBACK_ONLY := $(UNSHARE) sh -c 'PATH="$$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$$@"' sh

# Where .ci/run installs them. When one is not there, the tests look on PATH.
export CODE_SERVER ?= $(wildcard $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/tallow-ci/code-server/bin/code-server)
export OLD_CODE_SERVER ?= $(wildcard $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/tallow-ci/old-code-server/bin/code-server)
export NEOVIM ?= $(wildcard $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/tallow-ci/neovim/bin/nvim)
export GH ?= $(wildcard $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/tallow-ci/gh/bin/gh)
export GLAB ?= $(wildcard $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/tallow-ci/glab/bin/glab)
export OTEL_TUI ?= $(wildcard $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/tallow-ci/otel-tui/bin/otel-tui)
export BEADS ?= $(wildcard $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/tallow-ci/beads/bin/bd)
# The agent CLIs need Node 22.19 or later.
export AGENT_NODE ?= $(wildcard $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/tallow-ci/node/bin/node)

TALLOW := .venv/.tallow-installed
DEV_TOOLS := .venv/.dev-tools-installed
EXTENSION_TOOLS := client-vscode/node_modules/.package-lock.json
REQUIREMENTS := client-vscode/requirements.txt
BUNDLED_SERVER := client-vscode/dist/server
WHEELHOUSE := build/wheelhouse
AGENT_CLIS := tests/e2e/agents/node_modules/.package-lock.json
GIT_HOOKS := tests/e2e/hooks/node_modules/.package-lock.json
OPENSPEC := tests/e2e/openspec/node_modules/.package-lock.json
TRACKERS := tests/e2e/trackers/node_modules/.package-lock.json
CCUSAGE := tests/benchmarks/ccusage/node_modules/.package-lock.json

.PHONY: demo test test-long test-extension lint vsix pins e2e installs bench soak dev-tools e2e-tools

demo: $(TALLOW)
	$(BIN)/tallow demo

test: $(DEV_TOOLS)
	$(PARALLEL_PYTEST) $(addprefix --ignore=,$(LONG_TESTS)) $(PYTEST_ARGS)

test-long: $(DEV_TOOLS)
	$(PARALLEL_PYTEST) $(LONG_TESTS) $(PYTEST_ARGS)

test-extension: $(EXTENSION_TOOLS)
	cd client-vscode && npm test

lint: $(DEV_TOOLS) $(EXTENSION_TOOLS)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	cd client-vscode && npm run lint

vsix: $(EXTENSION_TOOLS) | $(BIN)/pip
	rm -rf $(BUNDLED_SERVER)
	$(PIP) wheel --no-deps --wheel-dir $(BUNDLED_SERVER) .
	cp $(REQUIREMENTS) $(BUNDLED_SERVER)
	mkdir -p dist
	cd client-vscode && npm run package -- --out ../dist/tallow.vsix

# What the extension installs beside the server, for every platform. Run it when dependencies change.
pins: $(DEV_TOOLS)
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --generate-hashes \
		--no-header --no-annotate --output-file $(REQUIREMENTS) pyproject.toml

e2e: $(DEV_TOOLS) e2e-tools $(WHEELHOUSE) vsix
	$(LOOPBACK_ONLY) $(PARALLEL_PYTEST) -o testpaths=tests/e2e $(PYTEST_ARGS)

# PYTHONS lists the interpreters to try. By default it is this one.
installs: $(DEV_TOOLS)
	$(BIN)/pytest -o testpaths=tests/installs $(PYTEST_ARGS)

bench: $(DEV_TOOLS) $(CCUSAGE) $(AGENT_CLIS)
	$(LOOPBACK_ONLY) $(BIN)/pytest -o testpaths=tests/benchmarks --capture=no $(PYTEST_ARGS)

soak: $(DEV_TOOLS)
	TALLOW_SOAK=1 $(BIN)/pytest -n auto -rP tests/crashes $(PYTEST_ARGS)

# .ci/run makes these two first, since targets that run side by side would each make them.
dev-tools: $(DEV_TOOLS)
e2e-tools: $(AGENT_CLIS) $(TRACKERS) $(GIT_HOOKS) $(OPENSPEC)

$(BIN)/pip:
	@$(PYTHON) -I server/tallow/system/versions.py
	$(PYTHON) -m venv .venv

$(TALLOW): pyproject.toml | $(BIN)/pip
	$(PIP) install --editable .
	touch $@

$(DEV_TOOLS): $(TALLOW)
	$(PIP) install --editable '.[dev]'
	touch $@

# The tests have no network, so the extension installs from here.
$(WHEELHOUSE): $(REQUIREMENTS) | $(BIN)/pip
	rm -rf $@ $@.part
	$(PIP) download --no-deps --only-binary :all: --requirement $< --dest $@.part
	mv $@.part $@

%/node_modules/.package-lock.json: %/package-lock.json
	cd $* && npm ci

# Their locks leave out some platforms' optional binaries, which `npm ci` takes for a mistake.
$(AGENT_CLIS) $(TRACKERS) $(CCUSAGE): %/node_modules/.package-lock.json: %/package-lock.json
	cd $* && npm install --no-save --no-audit --no-fund
