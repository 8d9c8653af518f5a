# Every target sets up what it needs in .venv. It takes Python 3.10+ and GCC or Clang.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
export PATH := $(abspath $(BIN)):$(PATH)

SOURCES := setup.py pyproject.toml $(shell find csrc -type f) \
	$(wildcard $(addprefix fasttf/_core/*.,pyx pxi pxd h))
C_FILES := $(shell find csrc fasttf/_core tests tools bench examples -name '*.[ch]')

.PHONY: demo test lint format sanitize fuzz bench sweep clean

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

# The C tests and a short run of the fuzzer, under ASan and UBSan. It takes Clang and its runtime.
FUZZ_SECONDS ?= 20
sanitize: $(VENV)/group-test
	CC=clang cmake -S tests/c -B build/sanitize -G Ninja -DFASTTF_SANITIZE=ON -DFASTTF_OPENMP=OFF \
		-DFASTTF_WERROR=ON
	cmake --build build/sanitize --target test_forward test_api fuzz_model
	build/sanitize/test_forward
	build/sanitize/test_api build/sanitize
	mkdir -p build/sanitize/corpus
	build/sanitize/fuzz_model build/sanitize/corpus tests/models/v* -seed=1 -verbosity=0 \
		-max_total_time=$(FUZZ_SECONDS) -max_len=16384 -malloc_limit_mb=64 -timeout=20 \
		-print_final_stats=1 -artifact_prefix=build/sanitize/

fuzz:
	$(MAKE) sanitize FUZZ_SECONDS=1200

bench: $(VENV)/built $(VENV)/group-peers
	$(BIN)/python -m bench $(SUITES)

sweep: $(VENV)/group-test
	cmake -S tests/c -B build/c -G Ninja
	cmake --build build/c --target sweep_float32
	build/c/sweep_float32 $(FUNCTIONS)

clean:
	rm -rf $(VENV) build dist *.egg-info fasttf/_core/*.so fasttf/include fasttf/lib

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
