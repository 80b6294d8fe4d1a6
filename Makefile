# Each target does its own set-up, given Go, Python 3.11 or later, and a C compiler.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
RUN := PYTHONPATH=$(CURDIR)/python $(BIN)/python

SCALAR := GOEXPERIMENT=
VECTOR := GOTOOLCHAIN=go1.27.3 GOEXPERIMENT=simd
STATICCHECK := build/staticcheck

.PHONY: lib test test-go test-python bench lint

lib: | $(VENV)/ready
	$(BIN)/python hatch_build.py

$(VENV)/ready:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --upgrade pip
	$(BIN)/pip install --quiet --group dev
	touch $@

test: test-go test-python

test-go:
	$(SCALAR) go test ./...
	for bits in 128 256 +; do $(VECTOR) GODEBUG=simd=$$bits go test -count=1 ./gocore/... || exit; done

test-python: lib
	$(RUN) -m pytest -q

bench: lib
	$(RUN) -m benchmarks $(AREA)

$(STATICCHECK):
	$(VECTOR) GOBIN=$(CURDIR)/build go install honnef.co/go/tools/cmd/staticcheck@v0.8.2

lint: $(STATICCHECK) | $(VENV)/ready
	! $$($(VECTOR) go env GOROOT)/bin/gofmt -l capi gocore internal | grep .
	$(SCALAR) go vet ./...
	$(VECTOR) go vet ./...
	$(SCALAR) $(STATICCHECK) ./...
	$(VECTOR) $(STATICCHECK) ./...
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
