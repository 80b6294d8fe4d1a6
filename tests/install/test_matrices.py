"""Tiny factorisations, raw QR, `cond` and large Cholesky gradients, against SciPy and JAX."""

import itertools

import numpy as np
import pytest
import scipy.linalg

jax = pytest.importorskip("jax")

import jax.numpy as jnp
import jax.scipy.linalg as jsl
from jax.sharding import AxisType, NamedSharding
from jax.sharding import PartitionSpec as P

import gophax
from gophax._install import cholesky
from gophax._install.standing_in import suspended
from gophax._install.xla import tiny
from tests.install.ways import taking
from tests.linalg.checks import positive, random

jl, lax = jnp.linalg, jax.lax.linalg
ORDERS = sorted({1, 3, tiny.MAX_ORDER})


@pytest.fixture(autouse=True, scope="module")
def installed():
    with gophax.install("linalg"):
        yield


def without_calls(function, *args):
    with taking("small"):
        lowered = jax.jit(function).lower(*args)
    assert "custom_call" not in lowered.as_text()
    return jax.tree.map(np.asarray, lowered.compile()(*args))


def plain(function, *args):
    with suspended(True):
        return jax.jit(function)(*args)


def assert_close(got, expected, tolerance=1e-10):
    for x, y in zip(jax.tree.leaves(got), jax.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(x, y, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("n", ORDERS)
def test_a_tiny_lu_pivots_as_lapack_does(n, x64):
    a = random((8, n, n), np.float64)
    a[0], a[1], a[2, :, 0], a[3] = np.eye(n)[::-1], 1, 0, 0
    factors, pivots = without_calls(jsl.lu_factor, a)
    for i, matrix in enumerate(a):
        assert_close((factors[i], pivots[i]), scipy.linalg.lapack.dgetrf(matrix)[:2])


@pytest.mark.parametrize("n", ORDERS)
def test_tiny_solves_are_scipys(n, x64):
    def solves(la, a, b, pivots):
        triangles = itertools.product((0, 1), (False, True), (False, True))
        return (
            la.solve(a, b),
            [la.lu_solve((a, pivots), b, trans) for trans in (0, 1)],
            [la.cho_solve((a, lower), b) for lower in (False, True)],
            [la.solve_triangular(a, b, *options) for options in triangles],
        )

    # Any row is a valid pivot, even one above the diagonal.
    pivots = np.random.default_rng(0).integers(n, size=n, dtype=np.int32)
    args = random((n, n), np.float64) + 2 * np.eye(n), random((n, 2), np.float64), pivots
    got = without_calls(lambda *args: solves(jsl, *args), *args)
    assert_close(got, solves(scipy.linalg, *args), 1e-8)


@pytest.mark.parametrize("n", ORDERS)
def test_tiny_matrices_fail_one_by_one(n, x64):
    a = positive((4, n, n), np.float64)
    a[0, -1, -1], a[1, -1], a[1, :, -1] = -1, 0, 0
    low, inverse = without_calls(lambda a: (jl.cholesky(a), jl.inv(a)), a)
    assert_close(low[:2], np.tril(np.full((2, n, n), np.nan)))
    assert_close(low[2:], np.linalg.cholesky(a[2:]))
    assert np.isnan(inverse[1, :, -1]).all()
    assert_close(inverse[2:], np.linalg.inv(a[2:]))


@pytest.mark.parametrize("shape", [(1, 1), (4, 4), (7, 2), (2, 5)])
def test_a_tiny_qr_has_lapacks_signs_at_any_scale(shape):
    a = random((6, *shape), np.float32)
    a[0], a[1], a[2, :, 0], a[3, 0, 0] = 0, np.triu(a[1]), 0, -0.0
    scales = np.float32([1, 1, 1, 1, 1e-30, 1e30])[:, None, None]
    in_xla = without_calls(lambda a: jl.qr(a, mode="complete"), a * scales)
    for q, r in in_xla, gophax.linalg.qr(a * scales, mode="complete"):
        assert_close((q, r / scales), np.linalg.qr(a, mode="complete"), 1e-5)


def test_systems_that_share_a_factor_do_not_copy_it(x64):
    low = np.linalg.cholesky(positive((2, 100, 100), np.float64))
    b = random((500, 2, 100), np.float64)
    solve = jax.vmap(jax.vmap(lambda c, b: jsl.cho_solve((c, True), b)), (None, 0))
    compiled = jax.jit(solve).lower(low, b).compile()
    assert compiled.memory_analysis().temp_size_in_bytes < 10 * b.nbytes
    assert_close(
        compiled(low, b), np.linalg.solve(low @ low.mT, b.transpose(1, 2, 0)).transpose(2, 0, 1)
    )


def test_derivatives_ignore_what_jax_ignores():
    def log_determinant(a):  # whose cotangent is 0/0 above the diagonal
        return jnp.log(jl.cholesky(a)).trace()

    for n in 3, 256:
        a = positive((n, n), np.float32)
        assert_close(jax.jit(jax.grad(log_determinant))(a), np.linalg.inv(a) / 2, 1e-4)
    slopes = jax.grad(lambda s: jsl.cho_solve((jnp.diag(s), True), jnp.ones(2)).sum())
    assert_close(jax.jit(slopes)(np.float32([1, np.inf])), np.array([-2, 0]))


def test_tiny_calls_can_be_sharded():
    a = positive((4, 4), np.float32)
    with jax.set_mesh(jax.make_mesh((1,), ("x",), axis_types=(AxisType.Explicit,))):
        assert_close(jnp.matmul(*jax.device_put([a, a], P("x"))), a @ a, 1e-5)
    with jax.set_mesh(jax.make_mesh((2,), ("x",), axis_types=(AxisType.Explicit,))):
        r = jl.qr(jax.device_put(np.stack([a, a]), P("x")))[1]
    assert_close(np.asarray(r)[0], np.linalg.qr(a)[1], 1e-5)
    rows = NamedSharding(jax.make_mesh((2,), ("x",), axis_types=(AxisType.Auto,)), P("x"))
    assert " all-" not in jax.jit(jl.cholesky, out_shardings=rows).lower(a).compile().as_text()


def test_a_loop_of_tiny_calls_has_a_third_derivative(x64):
    def loss(t):
        def step(a, _):
            low = jl.cholesky(a)
            return a + t * jsl.cho_solve((low, True), a @ a), jl.solve(low, a[0])

        return jax.lax.scan(step, jnp.eye(2) + 0.3, length=3)[1].sum()

    third = jax.jacfwd(jax.jacfwd(jax.grad(loss)))
    assert_close(without_calls(third, 0.4), plain(third, 0.4))


@pytest.mark.parametrize(
    ("way", "shape", "dtype"),
    [
        ("small", (5, 3), np.float64),
        ("kernel", (300, 5), np.float64),
        ("kernel", (3, 6), np.float64),
        ("kernel", (4, 4), np.complex128),
    ],
)
def test_reflectors_are_lapacks(way, shape, dtype, x64):
    def products(a, b):
        h, taus = jl.qr(a, mode="raw")
        forms = itertools.product((False, True), repeat=2) if hasattr(lax, "ormqr") else ()
        return h, taus, [
            lax.ormqr(h.mT, taus, b if left else b.mT, left=left, transpose=transpose)
            for left, transpose in forms
        ]  # fmt: skip

    args = random((19, *shape), dtype), random((19, shape[0], 2), dtype)
    jax.clear_caches()
    with taking(way):
        lowered = jax.jit(products).lower(*args)
    assert "lapack" not in lowered.as_text()
    assert_close(lowered.compile()(*args), plain(products, *args))


@pytest.mark.parametrize("n", [2, 4, 32])
def test_cond_is_accurate_for_clustered_and_graded_singular_values(n):
    rng = np.random.default_rng(0)
    u, v = np.linalg.qr(rng.normal(size=(2, 200, n, n)))[0]
    noise = rng.normal(size=u.shape) * 10 ** rng.uniform(-9, 0, (200, 1, 1))
    doubled, spread = rng.choice([1, 2], (200, 1, n)), 10 ** rng.uniform(-15, 15, (200, 1, n))
    a = np.float32([u + noise, u * doubled @ v + noise, 1e-30 * (u + noise), np.eye(n) * spread])
    expected = np.linalg.cond(a.astype(float))
    a[0, 0], a[0, 1, 0, 0], a[0, 2, 0, 0] = 0, np.inf, np.nan
    with taking("kernel"):
        got = np.asarray(jl.cond(a))
    np.testing.assert_array_equal(got[0, :3], [np.inf, np.inf, np.nan])
    error = abs(got / expected - 1)[:, 3:] / np.finfo(np.float32).eps
    assert (error[:3] < (16 + n) * expected[:3, 3:]).all() and error[3].max() < 16


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_the_blocked_derivative_of_cholesky_is_jaxs(dtype, monkeypatch, x64):
    def loss(a):
        both = lax.cholesky(a), jsl.cholesky(a, lower=True)
        return sum((abs(low @ weights) ** 2).sum() for low in both)

    def derivatives(a, da):
        return jax.jvp(jax.grad(loss), (a,), (da,))

    monkeypatch.setattr(cholesky, "_LEAST_ORDER", 4)
    jax.clear_caches()
    a, da, weights = positive((2, 7, 7), dtype), *random((2, 2, 7, 7), dtype)
    assert "split" in str(jax.make_jaxpr(jax.grad(loss))(a))
    assert_close(jax.jit(derivatives)(a, da), plain(derivatives, a, da), 1e-8)
