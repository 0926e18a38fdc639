PYTHON ?= python3
PYTEST_ARGS ?=
ROWS ?=
MUTANTS ?=
# Files go out in the order of collection, or xdist would leave the small, slow eviction ones until last.
PARALLEL := -n auto --dist loadfile --no-loadscope-reorder

BIN := .venv/bin
READY := .venv/.installed
PEERS := .venv/peers/.installed

.PHONY: conformance chaos evidence test test-slow test-cgroup2 mutants bench lint

conformance: $(READY)
	$(BIN)/kube-harness run -m conformance $(PARALLEL) $(PYTEST_ARGS)

chaos: $(READY)
	$(BIN)/kube-harness run -m chaos $(PYTEST_ARGS)

evidence: $(READY)
	$(BIN)/kube-harness prove --jobs 2
	$(BIN)/python -m evidence $(PYTEST_ARGS)

test: $(READY)
	$(BIN)/pytest tests -m "not slow" -n 3 --dist loadfile $(PYTEST_ARGS)

test-slow: $(READY)
	$(BIN)/pytest tests -m slow $(PYTEST_ARGS)

test-cgroup2: $(READY)
	PATH="$(CURDIR)/$(BIN):$$PATH" .ci/cgroup2 $(PYTEST_ARGS)

mutants: $(READY)
	$(BIN)/python -m tests.mutation $(MUTANTS)

bench: $(READY) $(PEERS)
	$(BIN)/python -m benchmarks $(ROWS)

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

$(PEERS): benchmarks/peers/requirements.txt | $(READY)
	$(PYTHON) -m venv .venv/peers
	.venv/peers/bin/pip install --quiet --requirement $<
	@touch $@
