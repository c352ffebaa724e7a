# Each target installs what it needs: system packages with apt, and the rest into .venv.

PYTHON ?= python3
BIN := .venv/bin
JOBS := $(shell nproc)

BUILD_PACKAGES := build-essential ca-certificates cmake ninja-build python3-dev python3-venv \
  libcsv-dev libjansson-dev libjs-chart.js libmicrohttpd-dev libnanopb-dev libpcre2-dev \
  libsqlite3-dev libutf8proc-dev
TEST_PACKAGES := git iproute2 libcmocka-dev libopenmpi-dev libsimde-dev locales openmpi-bin \
  pkgconf sqlite3
SLOW_PACKAGES := ccache chromium chromium-driver fish fonts-noto-cjk lmodern man-db pandoc \
  poppler-utils prometheus texlive-latex-base texlive-latex-recommended zsh
CROSS_PACKAGES := gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
FUZZ_PACKAGES := clang libclang-rt-dev
LINT_PACKAGES := clang-format clang-tidy

C_FILES = $(shell find bench examples include python src tests -name '*.[ch]' -o -name '*.inc' \
  -o -name '*.cu' -o -name '*.cuh' -o -name '*.cpp')
MICROMAMBA := $(shell command -v micromamba)
NVCC := $(shell command -v nvcc || command -v /usr/local/cuda/bin/nvcc)
BIOME := build/biome/bin/biome

.NOTPARALLEL:

# Using it.
.PHONY: demo install clean

demo: install
	mkdir -p build/demo
	$(BIN)/jouleflow run -o build/demo/digits.jf examples/train_digits.py
	model=$$($(BIN)/python examples/models.py minilm) && $(BIN)/jouleflow run "$$model" \
	  --dim sequence_length=128 -o build/demo/minilm.jf

install: deps .venv/group-demo
	$(BIN)/pip install --quiet --no-build-isolation --no-deps --force-reinstall .

clean:
	rm -rf build dist

include packaging/wheel.mk

# Tests.
.PHONY: test test-all c-tests cuda-build test-neon test-tsan gpu-check fuzz

test: test-deps c-tests cuda-build install .venv/group-test
	$(BIN)/pytest -q -n 2 --dist loadfile -m 'not slow and not paced'
	$(BIN)/pytest -q -m 'not slow and paced'

test-all: test-deps c-tests cuda-build test-neon test-tsan install .venv/group-test slow-deps \
  $(if $(MICROMAMBA),wheel)
	$(BIN)/pytest -q -n 2 --dist loadfile -m 'not paced'
	$(BIN)/pytest -q -m paced

c-tests: build/checked/build.ninja
	cmake --build build/checked -j $(JOBS)
	ctest --test-dir build/checked --output-on-failure -j $(JOBS)

build/checked/build.ninja: | test-deps .venv/created
	cmake -S . -B build/checked -G Ninja -DCMAKE_BUILD_TYPE=RelWithDebInfo -DJF_TESTS=ON \
	  -DJF_BENCH=ON -DJF_PYTHON=ON -DPython_EXECUTABLE="$(CURDIR)/$(BIN)/python" -DJF_WERROR=ON \
	  -DJF_SANITIZE=address,undefined

cuda-build: deps
ifeq ($(NVCC),)
	@echo "Skipped compiling the CUDA plug-in: nvcc was not found."
else
	cmake -S . -B build/cuda -G Ninja -DJF_CUDA=ON -DJF_WERROR=ON -DCMAKE_CUDA_COMPILER=$(NVCC) \
	  -DCMAKE_CUDA_ARCHITECTURES=80-real
	cmake --build build/cuda --target jouleflow_cuda -j $(JOBS)
endif

test-tsan: test-deps
	cmake -S . -B build/tsan -G Ninja -DCMAKE_BUILD_TYPE=RelWithDebInfo \
	  -DCMAKE_C_FLAGS_RELWITHDEBINFO='-O1 -g1' -DJF_TESTS=ON -DJF_SANITIZE=thread
	cmake --build build/tsan --target test-threads -j $(JOBS)

test-neon: deps
	@cmake/install-packages $(CROSS_PACKAGES)
	cmake -S tests/kernels/cross -B build/neon -G Ninja -DCMAKE_SYSTEM_NAME=Linux \
	  -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc
	cmake --build build/neon -j $(JOBS)
	ctest --test-dir build/neon --output-on-failure -j $(JOBS)

gpu-check: deps .venv/group-test
	@test -n "$(NVCC)" || { echo "gpu-check needs the CUDA toolkit: nvcc was not found." >&2; exit 1; }
	$(BIN)/pip install --quiet --no-build-isolation --no-deps --no-index --force-reinstall . \
	  -Cbuild-dir=build/wheel-cuda -Ccmake.define.JF_CUDA=ON \
	  -Ccmake.define.CMAKE_CUDA_COMPILER=$(NVCC)
	$(BIN)/python bench/gpu_check.py

# Each fuzzer runs for FUZZ_SECONDS. To run one, name it: make fuzz FUZZER=onnx
fuzz: test-deps
	@cmake/install-packages $(FUZZ_PACKAGES)
	cmake -S . -B build/fuzz -G Ninja -DCMAKE_C_COMPILER=clang -DCMAKE_BUILD_TYPE=Debug \
	  -DCMAKE_C_FLAGS_DEBUG='-O1 -gline-tables-only' -DJF_TESTS=ON -DJF_FUZZ=ON \
	  -DJF_SANITIZE=address,undefined
	cmake --build build/fuzz --target fuzzers -j $(JOBS)
	ctest --test-dir build/fuzz --output-on-failure -j $(JOBS) -R '^fuzz_$(FUZZER)'

# Benchmarks. Each of these runs the script of its name in bench/.
SCRIPTED_BENCHMARKS := bench-accuracy bench-calls bench-cluster bench-compare bench-gate \
  bench-graphs bench-histogram bench-monitor bench-tuning
.PHONY: bench $(SCRIPTED_BENCHMARKS) bench-map bench-overhead bench-page bench-programs \
  bench-scale bench-week

bench: install .venv/group-peers build/bench/build.ninja
	cmake --build build/bench --target bench_peak
	$(BIN)/python bench/models.py; status=$$?; $(BIN)/python bench/frugality.py && exit $$status

$(SCRIPTED_BENCHMARKS): bench-%: install
	PYTHONPATH=tests $(BIN)/python bench/$*.py
bench-calls: .venv/group-bench
bench-graphs: .venv/group-peers
bench-histogram bench-monitor bench-tuning: .venv/group-test

# MPI must be there before the package is built.
bench-map: test-deps install .venv/group-test
	$(BIN)/python bench/map.py

bench-overhead: bench-programs
	rm -rf build/bench/scratch && mkdir build/bench/scratch
	cd build/bench/scratch && ../bench/bench_overhead

bench-page: install slow-deps .venv/group-test bench-programs
	PYTHONPATH=tests $(BIN)/python bench/page.py build/bench/bench/bench_overhead

bench-scale: install
	@cmake/install-packages time
	$(BIN)/python bench/scale.py

bench-week: bench-programs
	folder=$$(mktemp -d -p /dev/shm) && trap 'rm -r "$$folder"' EXIT && cd "$$folder" && \
	  "$(CURDIR)/build/bench/bench/bench_week"

bench-programs: build/bench/build.ninja
	cmake --build build/bench --target bench_overhead bench_week -j $(JOBS)

build/bench/build.ninja: | deps
	cmake -S . -B build/bench -G Ninja -DJF_BENCH=ON

# Style.
.PHONY: lint lint-page format

lint: lint-deps lint-page build/checked/build.ninja .venv/group-demo
	clang-format --dry-run --Werror $(C_FILES)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	run-clang-tidy -quiet -j $(JOBS) -p build/checked > build/clang-tidy.log 2>&1 \
	  || { grep -v -e '^clang-tidy' -e 'warnings generated' build/clang-tidy.log; exit 1; }

# To mend what it finds, run: build/biome/bin/biome check --write
lint-page:
ifeq ($(MICROMAMBA),)
	@echo "Skipped the page's scripts: micromamba, which installs Biome, was not found."
else
	@test -x $(BIOME) || $(MICROMAMBA) create -q -y -p "$(CURDIR)/build/biome" -c conda-forge biome=2.4.10
	$(BIOME) ci --error-on-warnings
endif

format: lint-deps
	clang-format -i $(C_FILES)
	$(BIN)/ruff format .

# What the targets above need.
.PHONY: deps test-deps slow-deps lint-deps

deps:
	@cmake/install-packages $(BUILD_PACKAGES)

test-deps: deps
	@cmake/install-packages $(TEST_PACKAGES)

slow-deps: .venv/group-slow
	@cmake/install-packages $(SLOW_PACKAGES)

lint-deps: .venv/group-lint
	@cmake/install-packages $(LINT_PACKAGES)

.venv/created: | deps
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade 'pip>=25.1'
	touch $@

.venv/group-%: pyproject.toml | .venv/created
	$(BIN)/pip install --quiet --group $*
	touch $@
