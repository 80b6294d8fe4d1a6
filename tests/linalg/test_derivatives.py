"""Derivatives against differences of the NumPy path, and at the points where JAX's fail."""

import numpy as np
import pytest

from gophax import linalg
from tests.linalg.checks import LAPACK, adjoint, positive, random

jax = pytest.importorskip("jax")
jnp = jax.numpy


def assert_derivatives(function, a, *, order=2):
    """Check the gradient of a loss along a direction, its JVP, and the gradient of the gradient."""
    direction, tolerance = random(a.shape, a.dtype, 5), 2e-6

    def loss(a):
        leaves = [x for x in jax.tree.leaves(function(a)) if x.dtype.kind != "i"]
        return sum((x * random(x.shape, x.dtype, 7)).real.sum() for x in leaves)

    def along(f):
        return lambda a: (jax.grad(f)(a) * direction).real.sum()

    @jax.jit
    def derivatives(a):
        forward = jax.jvp(loss, (a,), (direction,))[1]
        return forward, along(loss)(a), along(along(loss))(a) if order > 1 else None

    h = 2e-3 / np.linalg.norm(direction)
    far_back, back, here, ahead, far_ahead = (loss(a + h * i * direction) for i in range(-2, 3))
    first = (8 * (ahead - back) - (far_ahead - far_back)) / (12 * h)
    second = (16 * (ahead + back) - (far_ahead + far_back) - 30 * here) / (12 * h * h)
    forward, reverse, again = derivatives(a)
    np.testing.assert_allclose([forward, reverse], first, tolerance, tolerance)
    if order > 1:
        np.testing.assert_allclose(again, second, 10 * tolerance, 10 * tolerance)


def solvers(a):
    b = a[..., :2] ** 2
    return [
        linalg.solve(a[:1], b),
        linalg.solve(a, b[0, :, 0], assume_a="pos"),
        linalg.solve(a, b, assume_a="pos", lower=True),
        linalg.solve_triangular(a, b, "C", lower=True),
        linalg.solve_triangular(a, b, unit_diagonal=True),
        linalg.cho_solve((a, True), b),
        linalg.cho_solve((a, False), b),
    ]


def given_lu(a):
    return [linalg.lu_solve((a, np.array([2, 2, 2])), a[..., :2], trans) for trans in (0, 1)]


def factors(a):
    half = linalg.cholesky(a, upper=True, symmetrize_input=False)
    return linalg.inv(a), linalg.cholesky(a, symmetrize_input=True), half, linalg.slogdet(a)


def outer(u, vh):
    """Each pair's outer product, which no choice of sign changes."""
    return u.mT[..., :, None] * vh[..., None, :]


def eigen(a):
    w, v = linalg.eigh(a, symmetrize_input=True)
    return w, outer(v, adjoint(v)), linalg.eigvalsh(a, "U", symmetrize_input=False)


def singular(a):
    u, s, vh = linalg.svd(a, full_matrices=False)
    return s, outer(u, vh), linalg.svd(a, compute_uv=False)


def qr(a):
    return linalg.qr(a), linalg.qr(a, "r")


def lstsq(a):
    return linalg.lstsq(a[..., 1:], a[..., :1])


@pytest.mark.parametrize("function", [solvers, given_lu, factors, eigen, linalg.det])
@pytest.mark.parametrize(("dtype", "order"), [(np.float64, 2), (np.complex128, 1)])
def test_square(function, dtype, order, x64):
    a = positive((2, 3, 3), dtype) + random((2, 3, 3), dtype, 1) / 4
    assert_derivatives(function, a, order=order)


@pytest.mark.parametrize("function", [linalg.lu_factor, qr, singular, linalg.polar, lstsq])
@pytest.mark.parametrize(("shape", "order"), [((2, 5, 3), 2), ((2, 5), 1)])
def test_tall_and_wide(function, shape, order, x64):
    assert_derivatives(function, random(shape), order=order)


@pytest.mark.parametrize("function", [singular, lambda a: linalg.polar(a, "left"), lstsq])
def test_complex(function, x64):
    assert_derivatives(function, random((4, 3), np.complex128), order=1)


def test_complex_factors_to_second_order(x64):
    def function(a):
        square = a[:4]
        return qr(a), qr(a.T), linalg.lu_factor(a), linalg.slogdet(square), linalg.det(square)

    assert_derivatives(function, random((5, 4), np.complex128))


def test_long_matrices(x64):
    def function(a):
        return qr(a), singular(a.T), lstsq(a)

    assert_derivatives(function, random((130, 3)), order=1)


@pytest.mark.parametrize("n", [33, LAPACK])
def test_large_matrices(n, x64):
    def function(a):
        x = linalg.solve(a, a[:, 0] ** 2, assume_a="pos")
        w = linalg.eigvalsh(a, symmetrize_input=True)
        return x, linalg.det(a), w, linalg.cholesky(a, symmetrize_input=False)

    assert_derivatives(function, np.eye(n) + random((n, n)) / n, order=1)


def test_a_batch_of_middling_matrices(x64):
    def function(a):
        w, v = linalg.eigh(a + a.mT)
        return qr(a), singular(a), w, v, linalg.solve(a + 9j * np.eye(33), a[0, 0])

    assert_derivatives(function, random((6, 33, 33)), order=1)


def test_complete_q_follows_jax(x64):
    def function(a):
        return linalg.qr(a, "complete")

    a = random((4, 2))
    try:
        jax.eval_shape(jax.jacfwd(lambda a: jnp.linalg.qr(a, "complete")), a)
    except NotImplementedError:
        with pytest.raises(NotImplementedError):
            jax.jacfwd(function)(a)
    else:
        assert_derivatives(function, a, order=1)


def test_real_matrix_with_complex_b(x64):
    assert_derivatives(lambda a: linalg.solve(a, a[0] + 1j * a[1] ** 2), positive((3, 3)), order=1)


@pytest.mark.parametrize("n", [4, 33])
def test_gradient_of_det_at_a_singular_matrix(n):
    a = np.diag(np.float32([0, 2, 3, 4] + [1] * (n - 4)))
    expected = np.zeros((n, n))
    expected[0, 0] = 24
    np.testing.assert_allclose(jax.jit(jax.grad(linalg.det))(a), expected, atol=1e-5)


def test_derivatives_of_det_at_every_rank(x64):
    u, v = random((4, 4)), random((4, 4), seed=1)
    assert_derivatives(linalg.det, np.array([u[:, :rank] @ v[:rank] for rank in range(5)]))


def test_third_derivative_of_det_at_the_identity(x64):
    e = random((3, 3))
    third = jax.grad(jax.grad(jax.grad(lambda t: linalg.det(jnp.eye(3) + t * e))))
    assert jax.jit(third)(0.0) == pytest.approx(6 * np.linalg.det(e))


def test_polar_at_repeated_singular_values(x64):
    def energy(f):
        return ((f - linalg.polar(f)[0]) ** 2).sum()

    f = 2 * np.eye(3, dtype=np.float32)
    np.testing.assert_allclose(jax.jit(jax.grad(energy))(f), f, atol=1e-6, strict=True)
    assert_derivatives(linalg.polar, np.array([2 * np.eye(3), np.diag([1.0, 1, -3])]))


def test_lstsq_at_repeated_singular_values():
    gradient = jax.jit(jax.grad(lambda a: linalg.lstsq(a, jnp.array([1, 2]))[0].sum()))(jnp.eye(2))
    np.testing.assert_allclose(gradient, [[-1, -2], [-1, -2]], atol=1e-6)


@pytest.mark.parametrize(("shape", "dtype"), [((4, 3), np.float32), ((3, 4), np.complex64)])
def test_lstsq_is_transposed_in_b(shape, dtype):
    a, b, x = (random(s, dtype) for s in (shape, shape[:1], shape[1:]))
    (got,) = jax.linear_transpose(lambda b: linalg.lstsq(a, b)[0], b)(x)
    np.testing.assert_allclose(got, np.linalg.pinv(a).T @ x, atol=1e-5)


def test_lstsq_with_values_cut_off(x64):
    u, _, vh = np.linalg.svd(random((4, 3)), full_matrices=False)
    b = random((4,))
    assert_derivatives(lambda a: linalg.lstsq(a, b, 0.5)[:2], u * [2, 2, 0.6] @ vh, order=1)


def test_a_simple_eigenvector_beside_tied_ones(x64):
    def top(a):
        v = linalg.eigh(a, symmetrize_input=True).eigenvectors
        return linalg.eigvalsh(a, symmetrize_input=True)[..., -1], v[..., -1:] * v[..., -1:].mT

    q, tied = np.linalg.qr(random((3, 3)))[0], np.diag([1.0, 1, 3])
    assert_derivatives(top, np.array([tied, q @ tied @ q.T, np.diag([0.0, 0, 1])]))


def test_the_gradient_of_a_shared_matrix_is_never_tiled():
    def loss(a, b):
        return (jax.vmap(linalg.solve, (None, 0))(a, b) ** 2).sum()

    a, b = (jax.ShapeDtypeStruct((rows, 32), jnp.float32) for rows in (32, 10_000))
    memory = jax.jit(jax.grad(loss)).lower(a, b).compile().memory_analysis()
    assert memory.temp_size_in_bytes < 8 * 4 * b.size


def test_gradients_are_sharded_over_the_batch():
    def loss(a):
        u, w = linalg.polar(a)[0], linalg.eigh(a).eigenvectors ** 2
        return (linalg.solve(a, u + w) * linalg.cholesky(a)).sum() + linalg.det(a).sum()

    a, rows = positive((8, 3, 3), np.float32), jax.sharding.PartitionSpec("x")
    expected = jax.jit(jax.grad(loss))(a)
    with jax.set_mesh(jax.make_mesh((4,), ("x",), (jax.sharding.AxisType.Explicit,))):
        spread = jax.device_put(a, rows)
        compiled = jax.jit(jax.grad(loss)).lower(spread).compile()
        assert "all-gather" not in compiled.as_text()
        np.testing.assert_allclose(compiled(spread), expected, rtol=1e-4, atol=1e-5)


def test_rcond_has_no_gradient():
    a = positive((3, 3), np.float32)
    assert not jax.grad(lambda a: linalg.solve_ex(a, a).rcond)(a).any()


def test_full_factors_that_are_not_unique_say_so():
    with pytest.raises(NotImplementedError, match="full_matrices=False"):
        jax.grad(lambda a: linalg.svd(a).U.sum())(jnp.ones((3, 2)))


def test_gradients_under_vmap_scan_and_strict_promotion():
    def loss(a, b):
        def step(x, _):
            u, s, vh = linalg.svd(a)
            scale = linalg.det(a) * linalg.eigh(a)[1][0, 0] ** 2 * s[0]
            turned = linalg.polar(a)[0] @ linalg.qr(a).Q @ linalg.cholesky(a) @ u @ vh
            return linalg.solve(a, turned @ linalg.lstsq(a, x)[0]) * scale, None

        return jax.lax.scan(step, b, length=2)[0].sum()

    a, b = positive((2, 3, 3), np.float32), random((3,), np.float32)
    with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        found = jax.jit(jax.vmap(jax.grad(loss), (0, None)))(a, b)
    summed = jax.jit(jax.grad(lambda a: jax.vmap(loss, (0, None))(a, b).sum()))(a)
    np.testing.assert_allclose(found, summed, rtol=1e-3)
