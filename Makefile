# Each target makes .venv first, from bare Python (3.11 or newer) and pip.
PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
PYTEST := "$(BIN)/python" -m pytest -n logical --maxprocesses 4 --dist loadgroup

.PHONY: demo lab test test-slow test-ptx lint docs

demo: $(VENV)/installed
	"$(BIN)/kernellab" demo

lab: $(VENV)/installed
	PATH="$(BIN):$$PATH" jupyter lab

test: $(VENV)/installed-for-tests
	$(PYTEST)

test-slow: $(VENV)/installed-for-tests
	$(PYTEST) -m slow

# numba-cuda replaces numba.cuda for its whole environment, so it gets one of its own.
test-ptx:
	$(PYTHON) -m venv $(VENV)/cuda
	$(VENV)/cuda/bin/python -m pip install --quiet --editable '.[cuda]' hypothesis pytest pytest-timeout
	$(VENV)/cuda/bin/python -m pytest tests/cuda/test_ptx.py

lint: $(VENV)/installed-for-tests
	"$(BIN)/ruff" check
	"$(BIN)/ruff" format --check
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"
	"$(BIN)/kernellab" release --check
	"$(BIN)/mkdocs" build --strict

docs: $(VENV)/installed-for-docs
	"$(BIN)/mkdocs" build --strict
	@echo "Open site/index.html"

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	"$(BIN)/python" -m pip install --quiet --editable '.[teach]'
	touch $@

$(VENV)/installed-for-tests: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	"$(BIN)/python" -m pip install --quiet --editable '.[test]'
	touch $@ $(VENV)/installed $(VENV)/installed-for-docs

$(VENV)/installed-for-docs: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	"$(BIN)/python" -m pip install --quiet --editable '.[teach,docs]'
	touch $@ $(VENV)/installed
