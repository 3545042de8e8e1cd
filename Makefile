VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN := .venv/bin
INSTALL := -m pip install --quiet --disable-pip-version-check
LOCK := $(BIN)/uv pip compile --quiet --upgrade --universal --python-version $(VERSION) \
	--no-annotate --custom-compile-command 'make lock'

.PHONY: demo test bench peers gpu-check stubs lock

demo: .venv/installed
	$(BIN)/apportion solve examples/city-day.csv --audit --out city-day-routes.csv --plot city-day.png

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/buf lint protos
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy
	$(BIN)/pytest -q

# DATA is a folder of benchmark instances; docs/benchmarks.md gives its layout.
bench: .venv/installed-dev peers
	$(BIN)/python -m benchmarks compare "$(DATA)"
	$(BIN)/python -m benchmarks ablate "$(DATA)"

# The other solvers have an environment of their own, since they need older libraries.
peers: .venv-peers/installed

# It installs nothing. Install `.[gpu,train]` first, and set GPU_PYTHON if that is not in .venv.
GPU_PYTHON ?= $(if $(wildcard $(BIN)/python),$(BIN)/python,$(PYTHON))
gpu-check:
	PYTHONPATH=clients/python:models:server:training$${PYTHONPATH:+:$$PYTHONPATH} \
		$(GPU_PYTHON) -m benchmarks gpu-check

stubs: .venv/installed-dev
	$(BIN)/python -m grpc_tools.protoc -Iprotos --python_out=clients/python \
		--pyi_out=clients/python --grpc_python_out=clients/python apportion/v1/solver.proto

# Moves every library to its latest release. Run `make stubs test` afterwards.
lock: .venv/installed-dev
	$(LOCK) --all-extras pyproject.toml --output-file constraints.txt
	$(LOCK) benchmarks/peers/requirements.in --output-file benchmarks/peers/requirements.txt
	cd clients/node && npm update --save --package-lock-only

version_of = $(shell $(1) -c 'import sys; print("%d.%d" % sys.version_info[:2])' 2>/dev/null)
NO_PYTHON = Apportion needs Python $(VERSION). Get it from python.org or with \
	`uv python install $(VERSION)`; if it is not `python$(VERSION)` on your PATH, add PYTHON=its/path

# An environment that another version of Python made is made again.
.venv/python-$(VERSION) .venv-peers/python-$(VERSION):
	$(if $(filter $(VERSION),$(call version_of,$(PYTHON))),,$(error $(NO_PYTHON)))
	$(PYTHON) -m venv $(if $(filter $(VERSION),$(call version_of,$(@D)/bin/python)),,--clear) $(@D)
	touch $@

.venv/installed: pyproject.toml constraints.txt .venv/python-$(VERSION)
	$(BIN)/python $(INSTALL) --constraint constraints.txt --editable '.[plot]'
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt .venv/python-$(VERSION)
	$(BIN)/python $(INSTALL) --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/installed

.venv-peers/installed: benchmarks/peers/requirements.txt .venv-peers/python-$(VERSION)
	.venv-peers/bin/python $(INSTALL) --requirement $<
	touch $@
