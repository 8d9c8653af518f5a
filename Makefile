# Every target sets up what it needs in .venv. It takes Python 3.10+ and GCC or Clang.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
export PATH := $(abspath $(BIN)):$(PATH)

SOURCES := setup.py pyproject.toml $(shell find csrc -type f) \
	$(wildcard $(addprefix fasttf/_core/*.,pyx pxi pxd h))
C_FILES := $(shell find csrc fasttf tests tools bench -name '*.[ch]')

.PHONY: demo test lint format bench sweep clean

demo: $(VENV)/built
	$(PIP) scikit-learn
	$(BIN)/fasttf demo

test: $(VENV)/built $(VENV)/group-test
	$(BIN)/python -m pytest

lint: $(VENV)/built $(VENV)/group-test $(VENV)/group-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(C_FILES)

format: $(VENV)/group-lint
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	$(BIN)/clang-format -i $(C_FILES)

bench: $(VENV)/built $(VENV)/group-peers
	$(BIN)/python -m bench $(SUITES)

sweep: $(VENV)/group-test
	cmake -S tests/c -B build/c -G Ninja
	cmake --build build/c --target sweep_float32
	build/c/sweep_float32 $(FUNCTIONS)

clean:
	rm -rf $(VENV) build dist *.egg-info fasttf/_core/*.so

# Dependency groups need pip 25.1.
$(VENV)/created:
	$(PYTHON) -m venv $(VENV)
	$(PIP) 'pip>=25.1'
	touch $@

$(VENV)/built: $(SOURCES) | $(VENV)/created
	$(PIP) --editable .
	touch $@

$(VENV)/group-%: pyproject.toml | $(VENV)/created
	$(PIP) --group $*
	touch $@
