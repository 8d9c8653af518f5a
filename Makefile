# Every target sets up what it needs in .venv. It takes Python 3.14+ and GCC or Clang.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
export PATH := $(abspath $(BIN)):$(PATH)

SOURCES := setup.py pyproject.toml $(shell find csrc -type f) \
	$(wildcard $(addprefix fasttf/_core/*.,pyx pxi pxd h))
C_FILES := $(shell find csrc fasttf/_core tests tools bench examples -name '*.[ch]')

.PHONY: demo test test-install lint format
.PHONY: test-clang test-x86_64 test-aarch64 sanitize fuzz bench sweep large clean

demo: $(VENV)/built
	$(PIP) scikit-learn
	$(BIN)/fasttf demo

# A file stays with one worker, which then computes its references once. Idle threads must not spin.
test: $(VENV)/built $(VENV)/group-test
	OMP_WAIT_POLICY=passive OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest \
		--numprocesses auto --maxprocesses 4 --dist loadfile --ignore tests/test_builds.py

# The sdist, the wheel and a git URL, apart because they compile everything anew.
test-install: $(VENV)/built $(VENV)/group-test
	$(BIN)/python -m pytest tests/test_builds.py

lint: $(VENV)/built $(VENV)/group-test $(VENV)/group-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(C_FILES)

format: $(VENV)/group-lint
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	$(BIN)/clang-format -i $(C_FILES)

# ---- The C builds. build/c is the native one, which the extension and `make test` share. ----

FASTTF_WERROR ?= OFF
FASTTF_OPENMP ?= ON
OPTIONS_clang := -DCMAKE_C_COMPILER=clang
OPTIONS_sanitize := $(OPTIONS_clang) -DFASTTF_SANITIZE=ON
OPTIONS_x86_64 := -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_C_COMPILER=x86_64-linux-gnu-gcc
OPTIONS_aarch64 := -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc

configure-%: $(VENV)/group-build
	$(BIN)/cmake -S tests/c -B build/$* -G Ninja $(OPTIONS_$*) \
		-DFASTTF_WERROR=$(FASTTF_WERROR) -DFASTTF_OPENMP=$(FASTTF_OPENMP)

# Ninja cannot use the job server of make, and complains if it is offered.
compile-%: configure-%
	MAKEFLAGS= $(BIN)/cmake --build build/$*

test-clang: compile-c compile-clang
	tests/c/run build/clang build/c

# These take qemu-user, and a cross compiler for the architecture that is not this machine's.
HOST := $(shell uname -m)
X86_64 := $(if $(filter x86_64,$(HOST)),c,x86_64)
AARCH64 := $(if $(filter aarch64,$(HOST)),c,aarch64)
QEMU_X86_64 := qemu-x86_64 -L /usr/x86_64-linux-gnu -cpu

# In turn: no AVX; AVX2 that the system has not enabled; no AVX2; no FMA; no AVX-512.
test-x86_64: compile-c compile-$(X86_64)
	tests/c/run build/$(X86_64) build/c $(QEMU_X86_64) qemu64
	$(QEMU_X86_64) max,-xsave build/$(X86_64)/test_cpu baseline
	$(QEMU_X86_64) max,-avx2 build/$(X86_64)/test_cpu baseline
	$(QEMU_X86_64) max,-fma build/$(X86_64)/test_cpu baseline
	$(QEMU_X86_64) max,-avx512f build/$(X86_64)/test_cpu avx2

# The Cortex-A53 has nothing beyond ARMv8.0.
test-aarch64: compile-c compile-$(AARCH64)
	tests/c/run build/$(AARCH64) build/c qemu-aarch64 -L /usr/aarch64-linux-gnu -cpu cortex-a53

# The C tests and a short run of the fuzzer, under ASan and UBSan. It takes Clang and its runtime.
FUZZ_SECONDS ?= 20
sanitize: compile-c compile-sanitize
	tests/c/run build/sanitize build/c
	mkdir -p build/sanitize/corpus
	build/sanitize/fuzz_model build/sanitize/corpus tests/models/v* -seed=1 -verbosity=0 \
		-max_total_time=$(FUZZ_SECONDS) -max_len=16384 -malloc_limit_mb=64 -timeout=20 \
		-print_final_stats=1 -artifact_prefix=build/sanitize/

fuzz:
	$(MAKE) sanitize FUZZ_SECONDS=1200

# ---- By hand ----

bench: $(VENV)/built $(VENV)/group-peers
	$(BIN)/python -m bench $(SUITES)

sweep: configure-c
	$(BIN)/cmake --build build/c --target sweep_float32
	build/c/sweep_float32 $(FUNCTIONS)

# It takes 10 GB of memory.
large: $(VENV)/built
	$(BIN)/python tools/check_large_outputs.py

clean:
	rm -rf $(VENV) build dist *.egg-info fasttf/_core/*.so fasttf/include fasttf/lib

# ---- The environment ----

$(VENV)/created:
	$(PYTHON) -m venv $(VENV)
	touch $@

$(VENV)/built: $(SOURCES) | configure-c
	$(BIN)/cmake --build build/c --target fasttf_static fasttf_serial
	FASTTF_PREBUILT=build/c/fasttf $(PIP) --editable .
	touch $@

.PRECIOUS: $(VENV)/group-%
$(VENV)/group-%: pyproject.toml | $(VENV)/created
	$(PIP) --group $*
	touch $@
