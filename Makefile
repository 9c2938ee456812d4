PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready

# The real harnesses that `test-harnesses` runs, and where it installs them.
HARNESSES ?= claude-code codex gemini opencode copilot
HARNESS_FOLDER ?= $(VENV)/harnesses
VERSIONS := tests/harnesses/versions.txt

.PHONY: test test-harnesses lint demo docs bench

test: $(READY)
	$(BIN)/pytest -n auto

test-harnesses: $(READY) $(HARNESSES:%=$(HARNESS_FOLDER)/%/.ready)
	HARNESSES="$(HARNESSES)" HARNESS_FOLDER="$(HARNESS_FOLDER)" $(BIN)/pytest -n 2 tests/harnesses

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

demo: $(READY)
	@$(BIN)/strata demo

docs: $(READY)
	$(BIN)/python -m strata.cli.reference > docs/reference.md

bench: $(READY)
	$(BIN)/python -m bench $(ONLY)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	@touch $@

$(HARNESS_FOLDER)/%/.ready: $(VERSIONS)
	package=$$(grep '^$* ' $(VERSIONS)) && mkdir -p $(@D) && \
	  npm install --prefix $(@D) --ignore-scripts --no-audit --no-fund --save-exact "$${package#* }"
	@touch $@
