PYTHON ?= python3
# DVC gives each stage the first python on PATH.
export PATH := $(CURDIR)/.venv/bin:$(PATH)
BIN := .venv/bin

.PHONY: repro test experiment seeds gan-trial benchmark

repro: .venv/installed
	@$(BIN)/python -m presets.repair_lock
	$(BIN)/dvc repro
	@cat reports/table2.md

test: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/pytest

experiment: .venv/installed
	@$(BIN)/python -m presets.run "$$PRESET" "$$DATA" $(SET)

seeds: .venv/installed
	@$(BIN)/python -m presets.seeds "$${SEEDS:-3}" "$$PRESET" "$$DATA" $(SET)

gan-trial: .venv/installed
	@$(BIN)/python -m presets.gan_trial "$$DATA" $(SET)

benchmark: .venv/installed-test
	@$(BIN)/python -m benchmarks.run "$$DATA" $(ONLY)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[detr]'
	touch $@

.venv/installed-test: .venv/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[test]'
	touch $@
