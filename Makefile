PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready

# The real harnesses that `test-harnesses` runs, and where it installs them.
HARNESSES ?= claude-code codex gemini opencode opencode2 copilot
HARNESS_FOLDER ?= $(VENV)/harnesses
VERSIONS := tests/real_harnesses/versions.txt

# MCP's conformance runner. `test` uses it once `tools` has installed it.
RUNNER := $(abspath $(VENV))/conformance
MCP_CONFORMANCE ?= $(RUNNER)/run
export MCP_CONFORMANCE

# PostgreSQL with pgvector, which the tests start themselves.
POSTGRES := $(abspath $(VENV))/postgres

# The shells that completion is tested in, and the linter of GitHub workflows.
PROGRAMS := $(abspath $(VENV))/programs
export PROGRAMS

# llama.cpp and two small models, for `test-models`.
LLAMA_FOLDER ?= $(abspath $(VENV))/llama

# The files whose standard library differs between systems.
SYSTEM_MODULES := os|sys|signal|_?socket|select|selectors|subprocess|fcntl|msvcrt|resource|errno|time
SYSTEM_FILES = $(shell grep -rlE --include='*.py' '^ *(import|from) ($(SYSTEM_MODULES))( |$$)' src)

.PHONY: test soak tools test-harnesses test-models lint portability demo docs bench

test: $(READY)
	$(BIN)/pytest -n auto --dist loadgroup

soak: $(READY)
	STRATA_SOAK=1 $(BIN)/pytest -n auto --dist loadgroup \
	  tests/simulator tests/*/test_fuzz_*.py tests/*/test_*_faults.py \
	  tests/store/test_kills.py tests/store/test_disks.py tests/store/test_damaged_index.py

tools: $(POSTGRES)/bin/initdb $(PROGRAMS)/bin/caddy $(RUNNER)/run $(HARNESSES:%=$(HARNESS_FOLDER)/%/.ready)

test-harnesses: $(READY) $(HARNESSES:%=$(HARNESS_FOLDER)/%/.ready)
	HARNESSES="$(HARNESSES)" HARNESS_FOLDER="$(HARNESS_FOLDER)" $(BIN)/pytest -n 2 tests/real_harnesses

test-models: $(READY) $(LLAMA_FOLDER)/.ready
	LLAMA_FOLDER="$(LLAMA_FOLDER)" $(BIN)/pytest tests/real_models

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	@for system in win32 darwin; do \
	  echo "mypy for $$system"; \
	  $(BIN)/mypy --config-file .ci/other-systems.ini --platform $$system \
	    --cache-dir .mypy_cache/$$system $(SYSTEM_FILES) || exit; \
	done
	$(BIN)/lint-imports

portability: $(READY) $(PROGRAMS)/bin/actionlint
	$(BIN)/python .ci/wheels.py
	$(PROGRAMS)/bin/actionlint

demo: $(READY)
	@$(BIN)/strata demo

docs: $(READY)
	$(BIN)/python -m strata.cli.generate

bench: $(READY)
	$(BIN)/python -m bench $(ONLY)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	@touch $@

$(POSTGRES)/bin/initdb:
	micromamba create -q -y -p $(POSTGRES) --override-channels -c conda-forge postgresql=18 pgvector=0.8

$(PROGRAMS)/bin/actionlint $(PROGRAMS)/bin/caddy:
	micromamba create -q -y -p $(PROGRAMS) --override-channels -c conda-forge \
	  actionlint=1.7 caddy=2.11 zsh=5.9 fish=4

$(LLAMA_FOLDER)/.ready: tests/real_models/to_gguf.py | $(READY)
	micromamba create -q -y -p $(@D) --override-channels -c conda-forge 'llama.cpp=9222=cpu*'
	$(PYTHON) -m venv $(@D)/converter
	$(@D)/converter/bin/pip install --quiet --constraint constraints.txt \
	  gguf==0.19.0 safetensors==0.8.0 huggingface_hub
	$(@D)/converter/bin/python $< $(@D)
	@touch $@

# It needs Node 22, which comes from conda-forge where the machine's own is older.
$(RUNNER)/run:
	mkdir -p $(@D)
	npm install --prefix $(@D) --ignore-scripts --no-audit --no-fund --loglevel error \
	  --save-exact @modelcontextprotocol/conformance@0.1.16
	node -e 'process.exit(+(parseInt(process.versions.node) < 22))' || \
	  micromamba create -q -y -p $(@D)/node --override-channels -c conda-forge nodejs=22
	printf '#!/bin/sh\nPATH="%s/node/bin:$$PATH" exec "%s/node_modules/.bin/conformance" "$$@"\n' \
	  $(@D) $(@D) > $@
	chmod +x $@

$(HARNESS_FOLDER)/%/.ready: $(VERSIONS)
	package=$$(grep '^$* ' $(VERSIONS)) && mkdir -p $(@D) && \
	  npm install --prefix $(@D) --ignore-scripts --no-audit --no-fund --save-exact "$${package#* }"
	@touch $@
