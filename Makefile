PYTHON ?= python3
BIN := .venv/bin

.PHONY: help setup run test test-gpu lint format docs reference

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "%-10s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

setup: .venv/installed ## Install into .venv

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --editable '.[dev]'
	touch $@

run: setup ## Compare five author models on State of the Union paragraphs
	$(BIN)/authorlab run experiment=quickstart output_dir=runs/quickstart
	$(BIN)/authorlab report runs/quickstart --out runs/quickstart/report.html
	@echo "Open runs/quickstart/report.html in a browser."

test: setup ## Run the tests
	$(BIN)/pytest --numprocesses auto --dist worksteal --quiet

test-gpu: setup ## Check each GPU path against the CPU; with SIMULATE=1, in Triton's interpreter
	$(BIN)/python scripts/check_gpu.py $(if $(SIMULATE),--simulate)

lint: setup ## Check style, types and imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: setup ## Fix what can be fixed automatically
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

reference: setup ## Write docs/reference from the YAML files and docstrings
	$(BIN)/python scripts/make_reference.py

docs: setup ## Build the manual as a searchable site, in site/
	$(BIN)/mkdocs build --strict
