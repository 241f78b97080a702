# Every target does its own set-up. Paths stay relative, so the clone's path may hold a space.
PYTHON ?= python3
PYTEST_ARGS ?=
BIN := .venv/bin

# Real agents and a VS Code without a login run where they can reach, and be reached by, nothing.
UNSHARE := unshare $(if $(filter 0,$(shell id -u)),-n,-rn)
LOOPBACK_ONLY := $(UNSHARE) sh -c 'PATH="$$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$$@"' sh

# Where .ci/run installs it. When it is not there, the tests look on PATH.
export CODE_SERVER ?= $(wildcard $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/tallow-ci/code-server/bin/code-server)

TALLOW := .venv/.tallow-installed
DEV_TOOLS := .venv/.dev-tools-installed
EXTENSION_TOOLS := client-vscode/node_modules/.package-lock.json
AGENT_CLIS := tests/e2e/agents/node_modules/.package-lock.json

.PHONY: demo test lint vsix e2e bench soak

demo: $(TALLOW)
	$(BIN)/tallow demo

test: $(DEV_TOOLS)
	$(BIN)/pytest -n auto $(PYTEST_ARGS)

lint: $(DEV_TOOLS) $(EXTENSION_TOOLS)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	cd client-vscode && npm run lint

vsix: $(EXTENSION_TOOLS)
	mkdir -p dist
	cd client-vscode && npm run package -- --out ../dist/tallow.vsix

e2e: $(DEV_TOOLS) $(AGENT_CLIS) vsix
	$(LOOPBACK_ONLY) $(BIN)/pytest -o testpaths=tests/e2e $(PYTEST_ARGS)

bench: $(DEV_TOOLS) $(AGENT_CLIS)
	$(LOOPBACK_ONLY) $(BIN)/pytest -o testpaths=tests/benchmarks --capture=no $(PYTEST_ARGS)

soak: $(DEV_TOOLS)
	TALLOW_SOAK=1 $(BIN)/pytest -n auto -rP tests/crashes $(PYTEST_ARGS)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

$(TALLOW): pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(DEV_TOOLS): $(TALLOW)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@

%/node_modules/.package-lock.json: %/package-lock.json
	cd $* && npm ci
