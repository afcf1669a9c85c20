# Each target makes .venv first, from bare Python (3.11 or newer) and pip.
PYTHON ?= python3
# Colab's Python, as a path or a version. uv finds or fetches a version.
PYTHON313 ?= 3.13
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
PYTEST := "$(BIN)/python" -m pytest -n logical --maxprocesses 4 --dist loadgroup
COLAB := $(abspath $(VENV))/colab
CUDA := $(abspath $(VENV))/cuda
UV := $(BIN)/uv
# uv doesn't read pip's settings, which may name a folder that has PyTorch without CUDA's gigabytes.
WHEELS = $(addprefix --find-links=,$(shell "$(BIN)/python" -m pip config list | sed -n "s/.*find-links='\(.*\)'/\1/p"))
ON_OLDEST_NUMBA := tests/runner/test_bank.py tests/cuda/test_ptx.py tests/engine/test_engine.py::test_threads_share_steps_or_chunks

.PHONY: demo lab test test-slow test-ptx test-colab lint docs

demo: $(VENV)/installed
	"$(BIN)/kernellab" demo

lab: $(VENV)/installed
	PATH="$(BIN):$$PATH" jupyter lab

test: $(VENV)/installed-for-tests
	$(PYTEST)

test-slow: $(VENV)/installed-for-tests
	$(PYTEST) -m slow

# numba-cuda replaces numba.cuda for its whole environment, so it gets one of its own.
test-ptx: $(UV)
	"$(UV)" venv --quiet --clear --python "$(PYTHON313)" "$(CUDA)"
	"$(UV)" pip install --quiet --python "$(CUDA)" --editable '.[cuda]' hypothesis pytest pytest-timeout
	PYTHONDONTWRITEBYTECODE= "$(CUDA)/bin/python" -m pytest tests/cuda/test_ptx.py

# The lesson's first cell installs kernellab, so the environment is made anew each time.
test-colab: $(VENV)/installed-for-tests
	"$(UV)" venv --quiet --clear --python "$(PYTHON313)" "$(COLAB)"
	"$(UV)" pip install --quiet --python "$(COLAB)" --no-deps --requirements tests/environments/colab.txt
	PYTHONDONTWRITEBYTECODE= KERNELLAB_COLAB_PYTHON="$(COLAB)/bin/python" "$(BIN)/python" -m pytest tests/environments/test_colab.py
	"$(UV)" pip install --quiet --python "$(COLAB)" --no-deps --requirements tests/environments/colab-gpu.txt
	"$(UV)" pip install --quiet --python "$(COLAB)" --editable . hypothesis pytest-timeout
	PYTHONDONTWRITEBYTECODE= "$(COLAB)/bin/python" -m pytest -m '' $(ON_OLDEST_NUMBA)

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

$(UV):
	$(PYTHON) -m venv $(VENV)
	"$(BIN)/python" -m pip install --quiet uv

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	"$(BIN)/python" -m pip install --quiet --editable '.[teach]'
	touch $@

$(VENV)/installed-for-tests: pyproject.toml | $(UV)
	"$(UV)" pip install --quiet --python "$(VENV)" $(WHEELS) --editable '.[test]'
	touch $@ $(VENV)/installed $(VENV)/installed-for-docs

$(VENV)/installed-for-docs: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	"$(BIN)/python" -m pip install --quiet --editable '.[teach,docs]'
	touch $@ $(VENV)/installed
