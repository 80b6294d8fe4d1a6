"""The CUDA build, against the stand-in driver. `make test-cuda` builds both and runs this."""

import ctypes.util
import os
import shutil
from pathlib import Path

import pytest

import gophax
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
def test_with_an_old_driver_or_gpu_the_cpu_library_is_used():
    refusal = "7500.0 [] gophax: GOPHAX_CUDA is set, but the kernels need compute capability 7.5"
    out = with_driver(WARNED, GOPHAX_TEST_OLD_DRIVER="1")
    assert (
        out.startswith(refusal) and "has compute capability 7.5 with a driver for CUDA 11.8" in out
    )
    out = with_driver(WARNED, GOPHAX_TEST_CAPABILITY="70")
    assert out.startswith(refusal) and "has compute capability 7.0" in out


@needs_build
def test_a_stale_cuda_build_is_refused(tmp_path):
    package = shutil.copytree(Path(gophax.__file__).parent, tmp_path / "gophax")
    build = package / "libgophax_cuda.so"
    head, stamp, rest = build.read_bytes().partition(b"gophax-source-")
    build.write_bytes(head + stamp + b"0" * 32 + rest[32:])
    out = run(WARNED, LD_LIBRARY_PATH=DRIVER, PYTHONPATH=str(tmp_path))
    assert out.startswith("7500.0 [] gophax: the CUDA build is from other source than the CPU's")


@needs_build
def test_the_kernels_are_used_where_they_can_be():
    assert run(WARNED, LD_LIBRARY_PATH=DRIVER).startswith("7500.0 ['cholesky', 'cofactors', 'det',")
    assert run(WARNED, LD_LIBRARY_PATH=DRIVER, GOPHAX_TEST_NO_DEVICE="1") == "7500.0 []\n"
    assert run(WARNED, LD_LIBRARY_PATH=DRIVER, GOPHAX_CUDA="0") == "7500.0 []\n"


@needs_build
def test_the_summary_lists_the_kernels_or_says_why_there_are_none():
    program = "from gophax.__main__ import main; main()"
    assert "CUDA     cholesky, cofactors" in with_driver(program)
    program = "os.environ['GOPHAX_CUDA'] = '0'; " + program
    assert "CUDA     not in use: GOPHAX_CUDA is 0" in with_driver(program)


LOWERED = """
    import jax, re
    def show(function, *args):
        text = jax.jit(function).trace(*args).lower(lowering_platforms=("cuda",)).as_text()
        print(*sorted(set(re.findall(r"@gophax_(\\w+)", text))), *["host"] * ("callback" in text))
"""

INSTALLED = f"""{LOWERED}
    from jax.numpy import linalg
    jax.default_backend = lambda: "gpu"
    gophax.install()
    for function in (
        lambda a: linalg.solve(a, a), lambda a: linalg.qr(a).Q, lambda a: linalg.cholesky(a),
        lambda a: jax.random.gamma(jax.random.key(0), a), lambda a: linalg.solve(a + 0j, a).real,
        lambda a: linalg.det(a[:3, :3]), lambda a: linalg.det(a + 0j).real,
        lambda a: linalg.det(a), lambda a: linalg.svd(a).S, lambda a: linalg.eigh(a)[1],
        lambda a: jax.scipy.special.gammainc(a, a),
    ):
        show(jax.grad(lambda a: function(a).sum() ** 2), np.eye(4, dtype="f"))
"""


@needs_build
def test_install_uses_the_kernels_that_do_not_lose():
    assert with_driver(INSTALLED).replace("_queued", "").splitlines() == [
        *["solve", "qr solve", "cholesky solve", "gamma_draw gamma_grad", "", "", ""],
        *["cofactors det", "svd", "eigh", "gamma_density gammainc_jacobian gammainc"],
    ]


@needs_build
def test_only_a_call_that_never_waits_may_be_captured():
    out = with_driver(
        f"""{LOWERED}
    from jax.experimental.sparse import BCOO, BCSR
    a = np.eye(3, dtype="f")
    show(linalg.inv, a)
    show(linalg.inv, a + np.complex64(0))
    show(linalg.lu_factor, a)
    show(sparse.matmul, BCOO.fromdense(a), a)
    show(sparse.matmul, BCSR.fromdense(a), a)
    show(sparse.multiply, BCOO.fromdense(a), BCOO.fromdense(a))
    exported = jax.export.export(jax.jit(linalg.inv), platforms=["cuda"])(a)
    print(re.findall(r"@gophax_(\\w+)", exported.mlir_module()))

    mesh = jax.make_mesh((2,), ("i",), axis_types=(jax.sharding.AxisType.Auto,))
    split = jax.shard_map(mesh=mesh, in_specs=jax.P("i"), out_specs=jax.P("i"))
    for m in (BCOO.fromdense(a), BCSR.fromdense(a)):
        show(split(lambda x: sparse.matmul(m, x)), np.stack([a, a]))
    """,
        JAX_NUM_CPU_DEVICES="2",
    )
    assert out.splitlines() == [
        *["inv_queued", "inv", "host"],
        *["sparse_contract_queued", "sparse_contract", "sparse_multiply"],
        *["['inv']", "sparse_contract_queued", "host"],
    ]


@needs_build
def test_jax_programs_stay_on_the_device_and_have_the_cpus_errors():
    out = with_driver(
        """
        import jax
        from tests.cuda.stand_in import counted, divert
        divert()
        from benchmarks import gpu
        for case in gpu.cases(scale=1e-3):
            if "3×3" not in case.title and "32×32" not in case.title:
                contest, launches = case.prepare(), counted("launches")
                contest.check(contest.ours())
                assert counted("launches") > launches and not counted("downloads"), case.title
        assert counted("captures") and counted("returns") == counted("loans") > 0

        a = jax.experimental.sparse.BCOO.fromdense(np.eye(3, dtype="f"))
        for function, *args in (
            (sparse.take_dense, a, np.array([3])),
            (lambda a: sparse.multiply(a, a, nse=2).data, a),
            (lambda w: graph.distances(w, np.array([[0, 1]]), 0, 2), np.float32([np.nan])),
        ):
            try:
                jax.jit(function)(*args).block_until_ready()
            except jax.errors.JaxRuntimeError as error:
                print(error)
        """
    )
    assert "gophax.sparse.take_dense: indices[0] is 3, which is out of range" in out
    assert "gophax.sparse.multiply: the result has 3 entries, but nse=2" in out
    assert "gophax.graph.distances: the weight of edge 0, from node 0 to node 1, is NaN" in out
