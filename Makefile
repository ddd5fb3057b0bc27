PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= $(shell command -v python$(PYTHON_VERSION) || echo python3)
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable

.PHONY: demo quick test lint faults bench constraints

demo: .venv/for-demo  ## FILES="a.csv b.csv" plays your files; OPTIONS="--seconds 20" are passed on
	@$(BIN)/tallybird demo $(FILES) $(OPTIONS)

quick: lint  ## The tests that need no broker, browser or public data: about a minute
	$(BIN)/pytest --numprocesses 2 -m "not slow"

test: lint .venv/for-encoder
	$(BIN)/pytest --numprocesses 3 --dist loadfile

lint: .venv/for-tests
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

faults: .venv/for-tests  ## 500 faults on three brokers, with each client
	$(BIN)/python -m tests.faults

bench: .venv/for-benchmarks .venv/for-encoder  ## Run nothing beside it
	$(BIN)/python -m benchmarks.model_speed
	$(BIN)/python -m benchmarks.commands
	$(BIN)/python -m benchmarks.formats
	$(BIN)/python -m benchmarks.stream
	$(BIN)/python -m benchmarks.operations
	$(BIN)/python -m benchmarks.verdicts
	$(BIN)/python -m benchmarks.erasure
	$(BIN)/python -m benchmarks.predict
	$(BIN)/python -m benchmarks.encoder speed

constraints: .venv/for-tests  ## Pin the newest versions that pyproject.toml allows
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version $(PYTHON_VERSION) \
		--upgrade --no-header --no-annotate --quiet --output-file constraints.txt

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/for-demo: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(INSTALL) ".[fast]"
	@touch $@

.venv/for-tests: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(INSTALL) ".[fast,test]"
	@touch $@

.venv/for-encoder: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(INSTALL) ".[encoder]"
	@touch $@

# Quix Streams needs an older confluent-kafka than ours, so it gets an environment of its own.
.venv/for-benchmarks: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(INSTALL) ".[fast,test,bench]"
	$(PYTHON) -m venv .venv/quix
	.venv/quix/bin/pip install --quiet quixstreams==3.28.2 river==0.28.0
	@touch $@
