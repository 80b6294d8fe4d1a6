"""The CUDA build, against the stand-in driver. `make test-cuda` builds both and runs this."""

import ctypes.util
import os

import pytest

from tests.spine.child import run

DRIVER = os.environ.get("GOPHAX_TEST_DRIVER", "")
needs_build = pytest.mark.skipif(not DRIVER, reason="run by `make test-cuda`")

WARNED = """
    import warnings
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        print(solve(), gophax.info()["cuda"], *[w.message for w in caught])
"""


def with_driver(program, **environment):
    return run(program, GOPHAX_CUDA="1", LD_LIBRARY_PATH=DRIVER, **environment)


@pytest.mark.skipif(bool(ctypes.util.find_library("cuda")), reason="this machine has a driver")
def test_with_no_driver_the_cpu_library_is_used():
    out = run(WARNED, GOPHAX_CUDA="1")
    assert out.startswith("7500.0 [] gophax: GOPHAX_CUDA is set, but there is no NVIDIA driver")


@needs_build
def test_with_no_gpu_the_cpu_library_is_used():
    out = with_driver(WARNED, GOPHAX_TEST_NO_DEVICE="1")
    assert out.startswith("7500.0 [] gophax: GOPHAX_CUDA is set, but the NVIDIA driver found no")


@needs_build
def test_with_an_old_driver_the_cpu_library_is_used():
    out = with_driver(WARNED, GOPHAX_TEST_OLD_DRIVER="1")
    assert out.startswith("7500.0 [] gophax: GOPHAX_CUDA is set, but the kernels need compute")


@needs_build
def test_by_default_the_kernels_are_used_where_they_can_be():
    assert "'solve'" in run(WARNED, LD_LIBRARY_PATH=DRIVER)
    assert run(WARNED, LD_LIBRARY_PATH=DRIVER, GOPHAX_TEST_NO_DEVICE="1") == "7500.0 []\n"
    assert run(WARNED, LD_LIBRARY_PATH=DRIVER, GOPHAX_CUDA="0") == "7500.0 []\n"


@needs_build
def test_install_uses_the_kernels_that_there_are():
    out = with_driver("""
        import jax, re
        from jax.numpy import linalg
        jax.default_backend = lambda: "gpu"
        gophax.install()
        a = np.eye(3, dtype="f")
        for function in (
            lambda a: linalg.solve(a, a), lambda a: linalg.qr(a).Q, lambda a: linalg.cholesky(a),
            lambda a: jax.random.gamma(jax.random.key(0), a), lambda a: linalg.svd(a).S,
            lambda a: linalg.solve(a + 0j, a).real,
        ):
            traced = jax.jit(jax.grad(lambda a: function(a).sum() ** 2)).trace(a)
            text = traced.lower(lowering_platforms=("cuda",)).as_text()
            print(*sorted(set(re.findall(r"@gophax_(\\w+)", text))), "callback" in text)
    """)
    kernels = ["solve ", "qr solve ", "cholesky solve ", "gamma_draw gamma_grad ", "", ""]
    assert out.splitlines() == [f"{names}False" for names in kernels]


@needs_build
def test_the_cuda_build_is_a_superset():
    out = with_driver("""
        import jax
        print(solve(), "solve" in gophax.info()["cuda"])
        a = jax.numpy.eye(3)
        for function in (linalg.cholesky, linalg.det):
            program = jax.jit(function).trace(a).lower(lowering_platforms=("cuda",)).as_text()
            print(function(a).sum(), "@gophax_" in program, "callback" in program)
    """)
    assert out == "7500.0 True\n3.0 True False\n1.0 False True\n"


@needs_build
def test_jax_programs_reach_the_kernels_through_the_cuda_handler():
    # XLA runs these on the CPU, whose buffers the stand-in driver takes for a device's.
    out = with_driver("""
        import ctypes, jax
        from gophax._core import library
        driver, ours = ctypes.CDLL("libcuda.so.1"), library.load()
        handler = ctypes.cast(ours.gophax_private_xla_cuda, ctypes.c_void_p)
        ctypes.c_void_p.in_dll(driver, "gophax_test_handler").value = handler.value
        ours.gophax_private_xla_cpu = driver.gophax_test_with_stream

        from benchmarks import gpu
        for case in gpu.cases(scale=1e-3):
            contest = case.prepare()
            contest.check(contest.ours())
        print(ctypes.c_int.in_dll(driver, "gophax_test_launches").value >= len(gpu.CASES))

        a = jax.experimental.sparse.BCOO.fromdense(np.eye(3, dtype="f"))
        try:
            print(jax.jit(sparse.take_dense)(a, np.array([3])))
        except jax.errors.JaxRuntimeError as error:
            print(error)
    """)
    assert out.startswith("True\n")
    assert "gophax.sparse.take_dense: indices[0] is 3, which is out of range" in out
