"""Orders from 33 on. They go to packs, to the blocked kernels or to LAPACK."""

import numpy as np
import pytest

import gophax
from gophax import linalg
from gophax.linalg._routine import LEAST_BATCH
from tests.linalg import accuracy
from tests.linalg.checks import (
    SCALARS,
    adjoint,
    assert_orthonormal,
    assert_rebuilds,
    assert_solves,
    awkward,
    diag,
    positive,
    random,
)


@pytest.mark.parametrize("name", ["qr", "eigvalsh", "singular values", "solve"])
def test_as_accurate_as_lapack(name):
    dtype = np.complex64 if name == "solve" else np.float32
    accuracy.check(name, (37, 37), dtype, lambda function, a: function(linalg, a))


@pytest.mark.parametrize(
    ("m", "n", "dtype"),
    [
        (64, 64, np.float32),
        (41, 47, np.float64),
        (35, 35, np.complex64),
        (65, 72, np.float32),
        (80, 80, np.float64),
    ],
)
def test_factors_at_any_rank(m, n, dtype):
    a = awkward(m, n, dtype)[:32]
    (q, r), (u, s, vh) = linalg.qr(a), linalg.svd(a, full_matrices=False)
    hermitian = a[..., :m] + adjoint(a[..., :m])
    w, v = linalg.eigh(hermitian)
    assert_rebuilds(a, q, r)
    assert_rebuilds(a, u, diag(s), vh)
    assert_rebuilds(hermitian, v, diag(w), adjoint(v))
    for basis in (q, u, vh.mT, v):
        assert_orthonormal(basis)
    assert (np.diff(s) <= 0).all() and (np.diff(w) >= 0).all()
    assert linalg.svd(a[::-1], full_matrices=False).U[::-1].tobytes() == u.tobytes()


@pytest.mark.parametrize(("m", "n"), [(33, 33), (128, 128), (512, 40), (70, 300)])
def test_blocked_kernels_keep_a_bad_matrix_to_itself(m, n):
    a = random((3, m, n), np.float32)
    a[0, -1, 0], square = np.inf, a[..., : min(m, n), : min(m, n)]
    square[0, -1, 0] = np.nan
    u, s, vh = linalg.svd(a)
    for results, x, function in [
        ((u, s, vh), a, linalg.svd),
        (linalg.eigh(square), square, linalg.eigh),
    ]:
        for together, alone in zip(results, function(x[1]), strict=True):
            assert np.isnan(together[0]).all() and (together[1] == alone).all()
    assert_rebuilds(a[1:], u[1:, :, :n], diag(s[1:]), vh[1:, :m])
    assert_orthonormal(u[1:])
    assert_orthonormal(vh[1:])
    assert (linalg.svd(a[1:], compute_uv=False) == s[1:]).all()


def test_rounding_errors_that_are_alike_do_not_add_up():
    orthogonal = np.linalg.qr(random((128, 128), np.float64)).Q
    clustered = orthogonal * (1 + 10 * np.finfo(np.float32).eps * np.arange(128))
    for a in clustered, np.tri(512, 40), np.eye(65, 200) + 1:
        u, _, vh = linalg.svd(a.astype(np.float32), full_matrices=False)
        for q in u.astype(np.float64), vh.T.astype(np.float64):
            error = np.linalg.norm(q.T @ q - np.eye(q.shape[1]), axis=0).mean()
            assert error < 20 * np.finfo(np.float32).eps


@pytest.mark.parametrize("dtype", SCALARS[2:])
def test_complex_solves(dtype):
    a, b = random((9, 45, 45), dtype), random((9, 45, 35), dtype, 1)
    hermitian = positive(a.shape, dtype)
    assert_solves(a, linalg.solve(a, b), b)
    assert_solves(a, linalg.lu_solve(linalg.lu_factor(a), b), b)
    assert_solves(a, linalg.inv(a), np.eye(45, dtype=dtype))
    assert_solves(hermitian, linalg.solve(hermitian, b, assume_a="pos"), b)


def everything(a):
    hermitian = a + adjoint(a)
    return *linalg.eigh(hermitian), *linalg.svd(a), *linalg.qr(a), linalg.inv(a)


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_the_size_of_the_batch_changes_only_rounding(dtype):
    a = random((LEAST_BATCH, 34, 34), dtype)
    for alone, together in zip(everything(a[1]), everything(a), strict=True):
        np.testing.assert_allclose(alone, together[1], atol=1e-9)


@pytest.mark.parametrize(
    "shape", [(17, 17), (31, 31), (64, 64), (42, 31), (18, 87), (128, 40), (20, 140), (35, 140)]
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_real_kernels_agree_on_signs(shape, dtype):
    def results(a):
        square = a[..., : min(shape), : min(shape)]
        thin = linalg.svd(a, full_matrices=False)
        full = linalg.svd(a if min(shape) <= 32 else square[..., 1:])
        return *linalg.eigh(square), *thin, *full, *linalg.qr(a), linalg.lstsq(a, a[..., :2])[0]

    a = random((8, *shape), dtype)
    for count in (1, 2):
        for few, many in zip(results(a[:count]), results(a), strict=True):
            np.testing.assert_allclose(few, many[:count], atol=20 * np.finfo(dtype).eps ** 0.5)


def test_vmap_shows_the_size_of_the_batch(x64):
    jax = pytest.importorskip("jax")
    a = random((LEAST_BATCH, 34, 34), np.complex128)
    few, many = (jax.jit(jax.vmap(everything)).lower(x) for x in (a[:2], a))
    assert "gophax" not in few.as_text() and "lapack" not in many.as_text()
    for x, y in zip(few.compile()(a[:2]), everything(a), strict=True):
        np.testing.assert_allclose(x, y[:2], atol=1e-9)


def test_hooks_take_a_batch_on_a_cpu_only():
    jax = pytest.importorskip("jax")
    la = jax.numpy.linalg

    def factors(a, tall):
        return la.eigh(a), la.solve(a * 1j, a[0]), la.qr(tall), la.svd(tall.mT, full_matrices=False)

    args = np.zeros((64, 48, 48), np.float32), np.zeros((64, 140, 40), np.float32)
    with gophax.install("linalg"):
        traced = jax.jit(jax.vmap(factors)).trace(*args)
        assert "lapack" not in traced.lower().as_text()
        assert "gophax" not in traced.lower(lowering_platforms=("cuda",)).as_text()


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_a_cpu_exports_them_for_other_devices(platform):
    jax = pytest.importorskip("jax")

    def program(a):
        gradient = jax.grad(lambda a: linalg.matmul(linalg.eigh(a)[1], linalg.qr(a).Q).sum())
        return gradient(a), linalg.inv(a * 1j), jax.jvp(linalg.expm, (a,), (a,))

    a = jax.ShapeDtypeStruct((8, 48, 48), np.float32)
    exported = jax.export.export(jax.jit(program), platforms=[platform])(a)
    assert "@gophax_" not in exported.mlir_module()


def test_the_long_side_may_be_symbolic():
    jax = pytest.importorskip("jax")
    shape = jax.export.symbolic_shape("b, m, 48", constraints=["m >= 60"])
    svd = jax.jit(lambda a: linalg.svd(a, full_matrices=False).U)
    traced = svd.trace(jax.ShapeDtypeStruct(shape, np.float32))
    assert traced.out_info.shape == shape
    exported = jax.export.export(svd)(jax.ShapeDtypeStruct(shape, np.float32))
    a = random((LEAST_BATCH, 60, 48), np.float32)
    np.testing.assert_allclose(exported.call(a[:1]), exported.call(a)[:1], atol=1e-3)


def test_lowering_keeps_the_precision_of_the_trace():
    jax = pytest.importorskip("jax")
    with jax.enable_x64():
        traced = jax.jit(linalg.eigh).trace(np.eye(40))
    assert "40x40xf64" in traced.lower().as_text()
