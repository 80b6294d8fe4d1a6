# Each target does its own set-up, given Go, Python 3.11 or later, and a C compiler.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
RUN := env -u GOGC PYTHONPATH=$(CURDIR)/python $(BIN)/python

# Packages are installed without bytecode. Python must be allowed to write it, or each test's
# process would compile JAX's source again.
unexport PYTHONDONTWRITEBYTECODE

# With these flags, tests and linters compile packages as the shared library does, and so share its
# entries in Go's build cache.
export GOFLAGS += -trimpath
SCALAR := GOEXPERIMENT=
VECTOR := GOTOOLCHAIN=go1.27.3 GOEXPERIMENT=simd GOFLAGS="$(GOFLAGS) -buildmode=pie"
STATICCHECK := build/staticcheck

# Not ./..., which fails if it walks into a directory that another job is removing.
GO_DIRS := capi gocore internal
PACKAGES := $(GO_DIRS:%=./%/...)

CUDA := build/cuda
CUDA_BUILD := CGO_CFLAGS="-O2 -Wno-deprecated-declarations -I$(CURDIR)/$(CUDA)/nvidia/cuda_runtime/include" \
	CGO_LDFLAGS="-L$(CURDIR)/$(CUDA)/host"

.PHONY: lib demo test test-go test-c test-python test-optimised bench peers check \
	lint lint-go lint-python check-imports check-generated docs cuda test-cuda gpu-bundle gpu-check

lib: | $(VENV)/ready
	$(BIN)/python hatch_build.py

$(VENV)/ready:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --upgrade pip
	$(BIN)/pip install --quiet --no-compile --group dev
	touch $@

demo: lib
	$(RUN) -m benchmarks.demo

# make bench AREA=linalg runs one area, and AREA="survey linalg.qr seed=1" a part of one. The two
# variables that are unset would hold the peers' BLAS back.
bench: lib $(if $(filter libraries,$(AREA)),build/libraries/ready)
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(RUN) -m benchmarks $(AREA)

# AREA=libraries runs other people's libraries, which need a newer Python than gophax does.
ifeq ($(AREA),libraries)
bench: RUN := env -u GOGC PYTHONPATH=$(CURDIR)/python build/libraries/bin/python
endif

build/libraries/ready: pyproject.toml | $(VENV)/ready
	micromamba create --yes --quiet --prefix $(CURDIR)/build/libraries --channel conda-forge python=3.13
	$(BIN)/pip --python build/libraries/bin/python install --quiet --no-compile --group libraries
	touch $@

# The benchmarks' optional peers, which are large and for x86-64 only.
peers: | $(VENV)/ready
	$(BIN)/python -m venv --without-pip build/peers
	$(BIN)/pip --python build/peers/bin/python install --quiet --no-compile --group peers

# make check AREA=gamma lints and tests one area, with no vectors and with the widest.
check:
	@[ -n "$(AREA)" ] && [ -d "gocore/$(AREA)" ] || { echo "Set AREA to one of:" $$(cd gocore && ls -d */ | tr -d /); exit 1; }
	$(MAKE) --jobs=2 --output-sync=target lib lint-go lint-python GO_DIRS=gocore/$(AREA)
	$(SCALAR) go test ./gocore/$(AREA)/...
	$(VECTOR) GODEBUG=simd=+ go test -vet=off ./gocore/$(AREA)/...
	$(MAKE) test-python TESTS=tests/$(AREA)

test: test-go test-c test-python

RACE := $(VECTOR) RAPID_CHECKS=20 go test -vet=off -race -buildmode=default -timeout 30m

# GODEBUG picks the width: + is the widest that the CPU has. The short tests of linalg reach the same
# kernels at fewer orders.
test-go:
	$(SCALAR) go test -vet=off $(PACKAGES)
	for bits in 128 256 +; do $(VECTOR) GODEBUG=simd=$$bits go test -vet=off -count=1 $(PACKAGES) || exit; done
	$(RACE) $$($(VECTOR) go list $(PACKAGES) | grep -vx gophax/gocore/linalg)
	$(RACE) -short ./gocore/linalg

C_TEST := -std=c99 -Wall -Wextra -Werror -Icapi tests/c/abi_test.c -ldl -lm -lpthread
test-c: lib
	mkdir -p build
	$(CC) $(C_TEST) -o build/abi_test
	build/abi_test python/gophax/libgophax.so

PYTEST := $(RUN) -m pytest -q -n 2 --dist loadfile

# To compile faster, tests/conftest.py turns off LLVM's optimisations and XLA's newer emitters.
test-python: lib
	$(PYTEST) $(TESTS)

# The same tests with those optimisations on, wherever the machine code matters. The tests that check
# the last digits of XLA's own code, and the manual's programs, also use the emitters that users have.
XLA_TESTS := tests/test_docs.py tests/test_examples.py \
	$(patsubst %,tests/install/test_%.py,densities distribution_functions linalg matrices small_calls)
test-optimised: lib
	$(PYTEST) -m tracing
	JAX_DISABLE_MOST_OPTIMIZATIONS=0 XLA_FLAGS= $(PYTEST) -m "not tracing" $(XLA_TESTS)
	JAX_DISABLE_MOST_OPTIMIZATIONS=0 $(PYTEST) -m "not tracing" $(XLA_TESTS:%=--ignore=%)

$(STATICCHECK):
	$(VECTOR) GOBIN=$(CURDIR)/build go install honnef.co/go/tools/cmd/staticcheck@v0.8.2

lint: lint-go lint-python

lint-go: $(STATICCHECK) check-imports
	! $$($(VECTOR) go env GOROOT)/bin/gofmt -l $(GO_DIRS) | grep .
	$(SCALAR) go vet $(PACKAGES)
	$(VECTOR) go vet $(PACKAGES)
	$(SCALAR) $(STATICCHECK) $(PACKAGES)
	$(VECTOR) $(STATICCHECK) $(PACKAGES)

# Imports point one way: from capi to the areas, to package gocore, to internal. No area imports another.
IMPORTS := grep -rE --include='*.go' '^(import )?\s*(\S+ )?"gophax/(capi|gocore)'
check-imports:
	! $(IMPORTS) internal
	! $(IMPORTS) gocore | grep '"gophax/capi'
	! $(IMPORTS) gocore | grep '"gophax/gocore/' | grep -vE '^(gocore/[a-z]+)/.*"gophax/\1[/"]'

lint-python: | $(VENV)/ready
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	PYTHONPATH=python $(BIN)/lint-imports --no-cache --no-logo

GENERATED = grep -rlIE '^(//|\#) Code generated' $(GO_DIRS) python | sort | xargs cksum
check-generated:
	before=$$($(GENERATED)) && $(VECTOR) go generate $(PACKAGES) && [ "$$before" = "$$($(GENERATED))" ] \
		|| { echo "Generated files were stale. Commit the new ones."; exit 1; }

docs: lib
	$(RUN) -m pdoc --no-show-source --output-directory build/docs gophax

# NVRTC is an old version, because a driver refuses PTX from a compiler that is newer than itself.
$(CUDA)/nvidia: | $(VENV)/ready
	$(BIN)/pip install --quiet --target $(CUDA) nvidia-cuda-nvrtc-cu12==12.1.105 nvidia-cuda-runtime-cu12==12.1.105

cuda: lib | $(CUDA)/nvidia
	PYTHONPATH=.:python $(BIN)/python capi/cuda/toolkit.py $(CUDA)
	$(CUDA_BUILD) $(BIN)/python hatch_build.py cuda
	$(CUDA_BUILD) $(VECTOR) go test -c -tags cuda -ldflags=-s -o $(CUDA)/kernels.test ./capi/cuda

test-cuda: cuda $(STATICCHECK)
	$(CUDA_BUILD) $(VECTOR) go vet -tags cuda ./capi/...
	$(CUDA_BUILD) $(VECTOR) $(STATICCHECK) -tags cuda ./capi/...
	LD_LIBRARY_PATH=$(CUDA)/host $(CUDA)/kernels.test
	GOPHAX_TEST_DRIVER=$(CURDIR)/$(CUDA)/host $(RUN) -m pytest -q tests/cuda

gpu-bundle: cuda
	rm -rf build/gpu-bundle && mkdir -p build/gpu-bundle
	cp -r python/gophax $(CUDA)/kernels.test benchmarks tests pyproject.toml build/gpu-bundle
	cp capi/cuda/bundle.mk build/gpu-bundle/Makefile
	tar -C build --exclude __pycache__ -czf build/gpu-bundle.tar.gz gpu-bundle
	du -sh build/gpu-bundle build/gpu-bundle.tar.gz

gpu-check:
	$(MAKE) -C build/gpu-bundle gpu-check

include platforms/platforms.mk
