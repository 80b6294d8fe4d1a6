"""Settings for every test. A module that needs JAX begins with `pytest.importorskip("jax")`."""

import functools
import gc
import importlib.util
import os
import tempfile

import hypothesis
import pytest

import gophax

# Compiling takes most of the suite's time, and these programs are small.
os.environ.setdefault("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")
os.environ.setdefault("JAX_PLATFORMS", "cpu")  # `make gpu-check` sets another
gc.set_threshold(100_000)  # tracing makes many objects, which Python would scan again and again

if importlib.util.find_spec("jax"):
    import jax
    from jax._src.interpreters import mlir

    if jax.__version__.startswith("0.10."):
        # The older emitters compile faster. A later XLA lacks their flag, and would abort on it.
        flags = "--xla_cpu_use_fusion_emitters=false --xla_cpu_parallel_codegen_split_count=1"
        os.environ.setdefault("XLA_FLAGS", flags)
        # Making an MLIR context takes as long as a small lowering. Later versions reuse theirs.
        mlir.make_ir_context = functools.cache(mlir.make_ir_context)
    jax.config.update("jax_num_cpu_devices", 4)
    jax.config.update("jax_traceback_in_locations_limit", 0)  # which makes lowering faster
    # Each install() clears JAX's caches, and the same small programs would compile again.
    compiled = tempfile.TemporaryDirectory()
    jax.config.update("jax_compilation_cache_dir", compiled.name)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)

hypothesis.settings.register_profile(
    "gophax", derandomize=True, deadline=None, database=None, suppress_health_check=["too_slow"]
)
hypothesis.settings.load_profile("gophax")


@pytest.fixture
def x64():
    """Turns on JAX's 64-bit types."""
    with pytest.importorskip("jax").enable_x64():
        yield


@pytest.fixture
def set_threads():
    """Gives `gophax.set_num_threads`, and restores the default afterwards."""
    yield gophax.set_num_threads
    gophax.set_num_threads(0)
