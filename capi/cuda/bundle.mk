# The Makefile of the GPU bundle, which needs an NVIDIA driver and no network.

PYTHON ?= python3

gpu-check:
	./kernels.test -test.v
	./kernels.test -test.run=^$$ -test.bench=. -test.benchtime=20ms
	@if $(PYTHON) -c 'import jax, pytest, hypothesis' 2>/dev/null; then $(MAKE) test-jax; \
	else echo "This machine lacks JAX, pytest or Hypothesis, so no JAX program was tested."; fi
	@if $(PYTHON) -c 'import jax' 2>/dev/null; then $(MAKE) time-jax; \
	else echo "This machine has no JAX, so nothing was benchmarked beside it."; fi

test-jax:
	for kernels in 0 1; do \
		JAX_PLATFORMS=cuda,cpu GOPHAX_CUDA=$$kernels $(PYTHON) -m pytest -q tests/cuda/test_on_a_gpu.py || exit; \
	done

time-jax:
	$(PYTHON) -m gophax
	$(PYTHON) -m benchmarks.demo
	$(PYTHON) -m benchmarks gpu
