"""`matmul`, `expm` and `pinv`."""

import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose, assert_array_equal

from gophax import linalg

rng = np.random.default_rng(0)
TYPES = [np.float32, np.float64, np.complex64, np.complex128]


@pytest.fixture
def jax():
    return pytest.importorskip("jax")


def normal(*shape, dtype=np.float64):
    x = rng.normal(size=shape)
    return (x + 1j * rng.normal(size=shape) if np.dtype(dtype).kind == "c" else x).astype(dtype)


def assert_near(got, expected, roundings):
    tolerance = roundings * np.finfo(got.dtype).eps * abs(expected).max(initial=0)
    assert got.shape == expected.shape
    assert_allclose(got, expected, rtol=0, atol=tolerance, equal_nan=False)


@pytest.mark.parametrize("dtype", TYPES)
def test_matmul_takes_the_shapes_of_numpy(dtype):
    for left, right in [
        ((50, 3, 5), (50, 5, 2)),
        ((4, 1, 6, 6), (7, 6, 6)),
        ((9, 4, 3), (3,)),
        ((3,), (9, 3, 4)),
        ((3,), (3,)),
        ((2, 3, 0), (0, 4)),
        ((0, 2, 2), (2, 2)),
        ((2, 40, 3), (3, 2)),
    ]:
        a, b = normal(*left, dtype=dtype), normal(*right, dtype=dtype)
        got = linalg.matmul(a, b)
        assert got.dtype == dtype
        assert_near(got, a.astype(complex) @ b, 30)


def test_matmul_promotes_and_refuses():
    whole = np.arange(4, dtype=np.int32).reshape(2, 2)
    for other in (whole, whole > 1, whole.astype(np.float16), whole * np.complex64(1j)):
        assert_array_equal(linalg.matmul(whole, other), whole @ other, strict=True)
    for a, b in [(whole, np.ones(3)), (whole, 2.0), (np.ones((2, 2, 2)), np.ones((3, 2, 2)))]:
        with pytest.raises(ValueError, match=r"gophax\.linalg\.matmul: a has the shape"):
            linalg.matmul(a, b)


@pytest.mark.usefixtures("x64")
def test_matmul_has_the_derivatives_of_jax(jax):
    def derivatives(product, a, b):
        gradient = jax.grad(lambda a, b: (abs(product(a, b)) ** 4).sum(), (0, 1))
        # Its own gradient has every mix of transposed operands.
        return jax.value_and_grad(lambda *x: sum((g * g).sum().real for g in gradient(*x)), (0, 1))(
            a, b
        )

    pairs = [
        (normal(5, 2, 3, dtype=complex), normal(5, 3, 4)),
        (normal(5, 1, 2, 3), normal(2, 3, 1)),
    ]
    found = jax.jit(
        lambda pairs: [
            [derivatives(f, *x) for x in pairs] for f in (linalg.matmul, jax.numpy.matmul)
        ]
    )(pairs)
    for got, expected in zip(*map(jax.tree.leaves, found), strict=True):
        assert_near(got, expected, 100)


def test_a_shared_operand_of_matmul_gets_one_cotangent(jax):
    gradient = jax.grad(lambda a, x: linalg.matmul(a, x).sum())
    assert "[77,8,8]" not in str(jax.make_jaxpr(gradient)(normal(8, 8), normal(77, 8, 1)))


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("n", [1, 2, 4, 9, 32, 33])
def test_expm(n, dtype):
    for size in (0, 1e-20, 0.01, 1, 30):
        a = normal(3, n, n, dtype=dtype) * (size / n)
        expected = scipy.linalg.expm(a.astype(complex))
        assert_near(linalg.expm(a), expected, 8 + 40 * size)
    assert_array_equal(linalg.expm(a, upper_triangular=True), linalg.expm(np.triu(a)))


def test_expm_of_a_stiff_chain_keeps_its_slow_rate():
    # The first state is left at once for the second, and that slowly for the third.
    rates = np.float32([[-1e5, 1e5, 0], [0, -1e-3, 1e-3], [0, 0, 0]])
    assert_allclose(linalg.expm(rates), scipy.linalg.expm(rates.astype(float)), rtol=3e-6)


@pytest.mark.parametrize("n", [2, 33])
def test_expm_gives_nan_beyond_its_squarings_and_for_what_is_not_finite(n):
    a = np.array([-7, -8, np.inf, np.nan], np.float32)[:, None, None] * np.ones(n, np.float32) / n
    a = a * np.ones((n, 1), np.float32)
    spoilt = np.isnan(linalg.expm(a, max_squarings=0)).mean(axis=(1, 2))
    assert spoilt.tolist() == [0, 1, 1, 1]
    assert np.isfinite(linalg.expm(a[:2], max_squarings=10**6)).all()
    with pytest.raises(ValueError, match="max_squarings is -1, but must be at least 0"):
        linalg.expm(a, max_squarings=-1)


def test_expm_has_no_default_limit():
    a = np.array([[0, 1e-6], [-4e6, -0.1]])
    assert linalg.expm(a)[0, 0] == pytest.approx(-0.373674, abs=1e-6)


@pytest.mark.parametrize("n", [2, 33])
def test_expm_and_its_gradient_at_any_scaling(jax, n):
    # For a diagonal D, exp(D A D⁻¹) = D exp(A) D⁻¹.
    a = np.pad([[0, 1], [-2, -0.1]], (0, n - 2))
    d = np.ones((4, n))
    d[:, 1] = 1, 1e5, 1e20, 1e30
    ratios = d[:, :, None] / d[:, None]
    slope = scipy.linalg.expm_frechet(a.T, np.diag(np.eye(n)[0]))[1]
    function = jax.vmap(jax.value_and_grad(lambda a: linalg.expm(a)[0, 0]))
    values, gradients = jax.jit(function)(np.float32(a * ratios))
    assert_allclose(values, scipy.linalg.expm(a)[0, 0], rtol=1e-5)
    assert_allclose(gradients * ratios, np.broadcast_to(slope, ratios.shape), atol=1e-5)

    fastest = np.diag(np.float32([-3e38, -1e-3] + [0] * (n - 2)))
    fastest[1, 0] = 3e38
    found = linalg.expm(jax.numpy.asarray(fastest))[:2, :2]
    assert_allclose(found, [[0, 0], [np.exp(-1e-3)] * 2], rtol=1e-5)


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize("n", [3, 33])
def test_expm_has_the_derivatives_of_block_matrices(jax, n):
    a, e, h, weights = (normal(4, n, n, dtype=complex) for _ in range(4))
    a, e, zero = a * np.array([0, 0.3, 3, 9])[:, None, None] / n, e * 1e20, np.zeros_like(a)

    def corner(e, h):
        x = scipy.linalg.expm(np.block([[a, e, zero], [zero, a, h], [zero, zero, a]]))
        return x[:, :n, n : 2 * n], x[:, :n, 2 * n :]

    @jax.jit
    def derivatives(a):
        def slope(a):
            return jax.jvp(linalg.expm, (a,), (e,))[1]

        gradient = jax.grad(lambda a: (weights * linalg.expm(a)).sum().real)
        backwards = gradient(a), jax.grad(lambda a: (gradient(a) * h).sum().real)(a)
        return *jax.jvp(slope, (a,), (h,)), *[(x * e).sum() for x in backwards]

    first, second = corner(e / 1e20, h)[0], corner(e / 1e20, h)[1] + corner(h, e / 1e20)[1]
    expected = first, second, (weights * first).sum(), (weights * second).sum()
    for got, right in zip(derivatives(a), expected, strict=True):
        assert_near(got, 1e20 * right, 1000)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(("m", "n"), [(1, 1), (4, 4), (6, 3), (3, 6), (50, 4), (34, 33), (0, 2)])
def test_pinv(m, n, dtype):
    for rank in {min(m, n), min(m, n) // 2}:
        u, v = (np.linalg.qr(normal(2, k, rank, dtype=dtype))[0] for k in (m, n))
        s = np.linspace(1, 3, rank, dtype=np.finfo(dtype).dtype)
        assert_near(
            linalg.pinv(u * s @ v.mT.conj(), 1e3 * np.finfo(dtype).eps), v / s @ u.mT.conj(), 200
        )


def test_the_options_of_pinv():
    a = np.diag([4.0, -2, 1])
    expected = [np.diag(d) for d in ([0.25, -0.5, 1], [0.25, -0.5, 0], [0.25, 0, 0], [0.0, 0, 0])]
    assert_allclose(linalg.pinv(a, [-1, 0.25, 0.6, 1]), expected)
    assert_allclose(linalg.pinv(a, rcond=0.3), expected[1])
    skew = np.triu(np.ones((3, 3))) - np.tril(np.ones((3, 3)))
    assert_allclose(linalg.pinv(a + np.triu(skew), hermitian=True), expected[0])
    with pytest.raises(ValueError, match="rcond is given, but must be left out beside rtol"):
        linalg.pinv(a, 0.1, rcond=0.1)
    with pytest.raises(ValueError, match=r"rtol has the shape \(3,\)"):
        linalg.pinv([a, a], np.ones(3))


@pytest.mark.usefixtures("x64")
def test_pinv_has_derivatives_at_repeated_values_and_low_rank(jax):
    u, e = np.linalg.qr(normal(4, 2))[0], normal(4, 2)

    def slopes(pinv):
        return jax.grad(lambda x, y: (pinv(x) ** 3).sum() + (pinv(y @ e.T) ** 3).sum(), (0, 1))(
            u, u
        )

    for got, expected in zip(
        *jax.jit(lambda: [slopes(linalg.pinv), slopes(jax.numpy.linalg.pinv)])(), strict=True
    ):
        assert_near(got, expected, 1e4)
