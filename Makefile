PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test bench gpu-check stubs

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
bench: .venv/installed
	$(BIN)/pip install --quiet --editable '.[bench]'
	$(BIN)/python -m benchmarks compare "$(DATA)"
	$(BIN)/python -m benchmarks ablate "$(DATA)"

# It installs nothing. Install `.[gpu,train]` first, and set GPU_PYTHON if that is not in .venv.
GPU_PYTHON ?= $(if $(wildcard $(BIN)/python),$(BIN)/python,$(PYTHON))
gpu-check:
	PYTHONPATH=clients/python:models:server:training$${PYTHONPATH:+:$$PYTHONPATH} \
		$(GPU_PYTHON) -m benchmarks gpu-check

stubs: .venv/installed-dev
	$(BIN)/python -m grpc_tools.protoc -Iprotos --python_out=clients/python \
		--pyi_out=clients/python --grpc_python_out=clients/python apportion/v1/solver.proto

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[plot]'
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed
