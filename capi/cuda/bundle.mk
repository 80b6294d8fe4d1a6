# The Makefile of the GPU bundle, which needs an NVIDIA driver and no network.

PYTHON ?= python3

gpu-check:
	./kernels.test -test.v
	@if $(PYTHON) -c 'import jax' 2>/dev/null; then GOPHAX_CUDA=1 $(PYTHON) -m benchmarks gpu; \
	else echo "This machine has no JAX, so nothing was benchmarked."; fi
