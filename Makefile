PYTHON ?= python3
PYTEST_ARGS ?=
# Files go out in the order of collection, or xdist would leave the small, slow eviction ones until last.
PARALLEL := -n auto --dist loadfile --no-loadscope-reorder

BIN := .venv/bin
READY := .venv/.installed

.PHONY: conformance chaos test test-slow test-cgroup2 lint

conformance: $(READY)
	$(BIN)/kube-harness run -m conformance $(PARALLEL) $(PYTEST_ARGS)

chaos: $(READY)
	$(BIN)/kube-harness run -m chaos $(PYTEST_ARGS)

test: $(READY)
	$(BIN)/pytest tests -m "not slow" $(PYTEST_ARGS)

test-slow: $(READY)
	$(BIN)/pytest tests -m slow $(PYTEST_ARGS)

test-cgroup2: $(READY)
	PATH="$(CURDIR)/$(BIN):$$PATH" .ci/cgroup2 $(PYTEST_ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(READY): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "kube-harness needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@
