PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
READY := .venv/.installed
DEMO ?= runs/demo

.PHONY: setup demo test test-long test-cluster lint

setup: $(READY)

$(READY): .python-version pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	$(BIN)/pip install --quiet --constraint constraints.txt --no-deps safety-gymnasium
	touch $@

demo: $(READY)
	$(BIN)/tightrope run examples/cartpole.yaml --out $(DEMO)
	$(BIN)/tightrope export $(DEMO) --out $(DEMO)/best
	$(BIN)/tightrope report $(DEMO)
	@echo "See the trials in MLflow:  $(BIN)/tightrope ui $(DEMO)"

test: $(READY)
	$(BIN)/pytest --numprocesses 2 -m "not long"

test-long: $(READY)
	$(BIN)/pytest --numprocesses 2 -m long
	tests/cluster/isolated $(BIN)/pytest tests/cluster -m long

# Clusters, S3 and MLflow on PostgreSQL, in a network of their own. Needs PostgreSQL and iproute2.
test-cluster: $(READY)
	tests/cluster/isolated $(BIN)/pytest tests/cluster -m "not long"

# mypy and import-linter cannot follow the folder mapping in pyproject.toml, so they get links.
lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p build/check/tightrope
	ln -sfn ../../../envs ../../../algorithms ../../../tuning build/check/tightrope/
	cd build/check && "$(CURDIR)/$(BIN)/mypy" --config-file ../../pyproject.toml -p tightrope
	cd build/check && "$(CURDIR)/$(BIN)/lint-imports" --no-cache ../../pyproject.toml
