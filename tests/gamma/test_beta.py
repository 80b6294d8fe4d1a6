"""The incomplete beta function and its inverse, against a table of mpmath's values.

The Go tests hold each derivative to its bound. These see that JAX puts them together rightly.
"""

import math

import mpmath
import numpy as np
import pytest

from benchmarks import beta_reference
from gophax import special

TABLE = np.genfromtxt(beta_reference.TABLE, delimiter=",", names=True)
SECOND = [["daa", "dab", "dax"], ["dab", "dbb", "dbx"], ["dax", "dbx", "dxx"]]


def moderate(low, high):
    shapes, tails = np.c_[TABLE["a"], TABLE["b"]], np.c_[TABLE["lower"], TABLE["upper"]]
    return TABLE[((shapes > low) & (shapes < high) & (tails > 1e-4)).all(1)]


def test_the_table_is_the_generators_and_agrees_with_mpmath():
    for row in moderate(1e-3, 1e3)[::25].tolist():
        assert beta_reference.row(*row[:3]) == pytest.approx(row, rel=1e-15, abs=0)
        with mpmath.workdps(30):
            wanted = mpmath.betainc(*row[:2], 0, row[2], regularized=True)
        assert row[3] == pytest.approx(float(wanted), rel=1e-15, abs=0)
    wanted = sum(math.comb(2100, k) for k in range(1100, 2101)) / 2**2100  # for the quadrature
    assert beta_reference.tails(1100, 1001, 0.5)[0] == pytest.approx(wanted, rel=1e-15, abs=0)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_both_tails_and_the_inverse(dtype):
    rows, tiny = TABLE[1::2] if dtype is np.float32 else TABLE, np.finfo(dtype).tiny
    a, b, x, p = (rows[name].astype(dtype) for name in ("a", "b", "x", "lower"))
    for function, tail in ((special.betainc, rows["lower"]), (special.betaincc, rows["upper"])):
        error = 2e-7 if dtype is np.float32 else 2e-14 - 2e-15 * np.log(tail.clip(tiny))
        assert np.all(abs(function(a, b, x) - tail) <= error * tail + tiny)

    # The rounding of p moves the quantile, by an amount that the density gives.
    lesser = np.minimum(rows["lower"], rows["upper"])
    known = (lesser > tiny) & (p * np.finfo(dtype).eps < 1e-4 * lesser)
    a, b, x, p, rows, lesser = (v[known] for v in (a, b, x, p, rows, lesser))
    shift, bend = (p - rows["lower"]) / rows["dx"], rows["dxx"] / rows["dx"]
    slack = (2e-14 * lesser + 1e-16 * p) / rows["dx"] + abs(bend) * shift**2
    error = 2e-7 if dtype is np.float32 else 2e-14 - 2e-15 * np.log(x)
    assert np.all(abs(special.betaincinv(a, b, p) - (x + shift)) <= error * x + slack)


@pytest.mark.parametrize("a", [1e-30, 1e5, 1e7, 1e15, 3e38])
def test_equal_shapes_have_their_median_in_the_middle(a):
    for function in (special.betainc, special.betaincc, special.betaincinv):
        assert function(np.float32(a), np.float32(a), 0.5) == 0.5


def orders(function, first, second):
    """The gradient and the Hessian at each row of (a, b, x)."""
    jax = pytest.importorskip("jax")
    gradient = first(lambda point: function(*point))
    return jax.jit(jax.vmap(lambda point: (gradient(point), second(gradient)(point))))


def test_first_and_second_derivatives(x64):
    import jax

    rows = moderate(0.01, 1e6)
    points = np.c_[rows["a"], rows["b"], rows["x"]]
    slopes = np.c_[rows["da"], rows["db"], rows["dx"]]
    bends = np.array([[rows[name] for name in names] for names in SECOND]).T
    for sign, function, first, second in (
        (1, special.betainc, jax.jacrev, jax.jacrev),
        (-1, special.betaincc, jax.jacfwd, jax.jacfwd),
    ):
        gradient, hessian = orders(function, first, second)(points)
        np.testing.assert_allclose(gradient, sign * slopes, rtol=1e-12)
        np.testing.assert_allclose(hessian, sign * bends, rtol=1e-10)


def test_the_inverse_undoes_betainc_to_second_order(x64):
    import jax

    def round_trip(a, b, p):
        return special.betainc(a, b, special.betaincinv(a, b, p))

    points = np.array([[0.2, 3, 0.4], [1, 1, 0.1], [3.5, 0.7, 0.9], [80, 60, 0.7]])
    gradient, hessian = orders(round_trip, jax.jacrev, jax.jacfwd)(points)
    np.testing.assert_allclose(gradient, np.tile([0, 0, 1], (4, 1)), atol=1e-13)
    np.testing.assert_allclose(hessian, 0, atol=1e-11)


def test_a_quantile_that_rounds_to_one_keeps_its_slopes():
    jax = pytest.importorskip("jax")
    # With a = 1, x is 1 - (1 - p)^(1/b).
    x, slopes = jax.value_and_grad(special.betaincinv, (1, 2))(1.0, 1 / 32, 0.75)
    assert x == 1
    np.testing.assert_allclose(slopes, [-1024 * np.log(4) / 4**32, 32 / 4**31], rtol=2e-7)


def test_a_third_derivative_says_that_it_is_missing():
    jax = pytest.importorskip("jax")
    with pytest.raises(
        NotImplementedError, match=r"special\.betaincinv: derivatives of this order"
    ):
        jax.eval_shape(jax.grad(jax.grad(jax.grad(special.betaincinv))), 2.0, 1.0, 0.5)


@pytest.mark.parametrize("a", [1e270, 1e300, 8e307])
def test_the_slope_at_the_mean_of_huge_shapes(a):
    jax = pytest.importorskip("jax")
    with jax.enable_x64():
        value, slope = jax.value_and_grad(special.betainc, 2)(a, a, 0.5)
    np.testing.assert_allclose([value, slope], [0.5, 2 * np.sqrt(a / np.pi)], rtol=1e-12)
