"""`gophax.stats`, against mpmath over its whole range and against SciPy at its edges."""

import itertools
import operator

import numpy as np
import pytest
import scipy.special
import scipy.stats
from numpy.testing import assert_allclose, assert_array_equal

from benchmarks import stats_reference as exact
from gophax import special, stats
from gophax._gamma import _densities, _ops
from tests.gamma.stats_cases import CASES, Points, excess, sample

DTYPES = [np.float32, np.float64]
INF, COUNT = np.inf, 40


@pytest.fixture
def jax(x64):
    return pytest.importorskip("jax")


def with_slopes(jax, function):
    def both(*args):
        y, pull = jax.vjp(function, *args)
        return jax.numpy.stack([y, *pull(jax.numpy.ones_like(y))])

    return jax.jit(both)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", CASES)
def test_values_in_numpy(name, dtype):
    args, wanted, slack = sample(name, dtype, COUNT)
    found = CASES[name].function(*args)
    assert found.dtype == dtype
    assert excess(found[None], wanted[:1], slack[:1], dtype).max() <= 1


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", CASES)
def test_first_derivatives(jax, name, dtype):
    case, (args, wanted, slack) = CASES[name], sample(name, dtype, COUNT)
    found = with_slopes(jax, case.function)(*args)
    assert found.dtype == dtype
    assert excess(found, wanted, slack, dtype)[1 + case.counts :].max() <= 1


@pytest.mark.parametrize("name", CASES)
def test_second_derivatives(jax, name):
    """They come from the formulas in XLA's operations, which are also the code for a GPU."""
    case = CASES[name]
    points = np.array(case.points(Points(400, np.float64)), float)
    tame = ((abs(points) > 0.02) & (abs(points) < 100)).all(0) | (np.arange(400) == 0)
    args = points[:, tame][:, -3:]
    direction = args * np.linspace(0.5, 1, len(args))[:, None]
    direction[: case.counts] = 0
    slopes = with_slopes(jax, case.function)
    change = jax.jit(lambda: jax.jvp(slopes, tuple(args), tuple(direction))[1])()
    wanted = [
        exact.derivatives(case.formula, point)[1][case.counts :] @ step
        for point, step in zip(args.T, direction.T, strict=True)
    ]
    assert_allclose(change[1 + case.counts :].T, wanted, rtol=1e-7, atol=1e-12)


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.counts])
def test_a_count_has_a_derivative_too(jax, name):
    case = CASES[name]
    point = np.array([[3.0], [7.0], [0.4], [2.5]])[: len(case.points(Points(1, np.float64)))]
    wanted, _ = exact.with_slopes(case.formula, point[:, 0])
    assert_allclose(with_slopes(jax, case.function)(*point)[:, 0], wanted, rtol=1e-12)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("family", "count"), [("gamma", 40), ("beta", 5)])
def test_log_tails(jax, family, count, dtype):
    x, a, third = getattr(Points(count, dtype, seed=1), family)()
    args = np.array([x / third, a] if family == "gamma" else [x, a, third], dtype)

    def reference(args):
        return np.array([getattr(exact, f"{family}_log_tails")(*map(float, p)) for p in args.T]).T

    # Only the rounding of x is allowed for, which is stricter than the stated bound.
    wanted = reference(args)
    slack = abs(reference(np.array([np.nextafter(args[0], 0), *args[1:]])) - wanted) / 2
    assert wanted[0].min() < np.log(np.finfo(dtype).tiny)
    for side, name in enumerate(["logcdf", "logsf"]):
        found = with_slopes(jax, getattr(getattr(stats, family), name))(*args)
        assert excess(found, wanted[:, side], slack[:, side], dtype).max() <= 1


@pytest.mark.parametrize(
    ("name", "point"), [("gamma.logsf", [130, 3, 1, 0.9]), ("beta.logcdf", [0.2, 30, 4, 0.1, 2])]
)
def test_second_derivatives_of_log_tails(jax, name, point):
    slopes = with_slopes(jax, operator.attrgetter(name)(stats))
    point, direction = np.array(point, float), np.linspace(1, 2, len(point))
    change = jax.jit(lambda: jax.jvp(slopes, tuple(point), tuple(direction))[1])()
    difference = slopes(*point + 1e-6 * direction) - slopes(*point - 1e-6 * direction)
    assert_allclose(change, difference / 2e-6, rtol=1e-6)


SHAPES = [0.5, 1, 2.5]
EDGES = {
    **{
        f"gamma.{name}": ([-INF, -1, 1, 2, INF, np.nan], SHAPES, [1], [3])
        for name in ("logpdf", "cdf", "sf", "logcdf", "logsf")
    },
    **{
        f"beta.{name}": ([-INF, 0, 1, 2, 4, 5, INF, np.nan], SHAPES, SHAPES, [1], [3])
        for name in ("logpdf", "cdf", "sf", "logcdf", "logsf")
    },
    "t.logpdf": ([-INF, -1e30, 1, 2, np.nan], [0.5, 3, INF], [1], [3]),
    "poisson.logpmf": ([-1, 0.5, 1, 1.5, 4, np.nan], [0, 2], [1]),
    "binom.logpmf": ([0, 1, 1.5, 2, 4, 5, np.nan], [0, 3], [0, 0.25, 1], [1]),
    "nbinom.logpmf": ([0, 1, 1.5, 4, np.nan], [0.5, 3], [0.25, 1], [1]),
    "betabinom.logpmf": ([0, 1, 1.5, 2, 4, 5], [0, 3], SHAPES, [2], [1]),
}


@pytest.mark.parametrize("name", EDGES)
def test_edges_are_scipys(name):
    args = np.array(list(itertools.product(*EDGES[name])), float).T
    with np.errstate(all="ignore"):
        wanted = operator.attrgetter(name)(scipy.stats)(*args)
    if name == "gamma.logpdf":
        wanted[args[0] == INF] = -INF  # SciPy subtracts infinities
    assert_allclose(operator.attrgetter(name)(stats)(*args), wanted, rtol=1e-13, atol=1e-15)


@pytest.mark.parametrize(
    ("name", "point", "place", "limit"),
    [
        ("gamma.logpdf", (0, 1, 0, 2), 0, -0.5),
        ("gamma.logpdf", (0, 3, 0, 2), 3, -1.5),
        ("gamma.logpdf", (-1, 3), 1, 0),
        ("gamma.cdf", (0, 0.7, 0, 2), 3, 0),
        ("gamma.cdf", (0, 0.7), 0, INF),
        ("gamma.logsf", (0, 1, 0, 2), 0, -0.5),
        ("gamma.sf", (INF, 2, 0, 2), 3, 0),
        ("beta.logpdf", (1, 3, 1), 0, 2),
        ("beta.cdf", (1, 3, 1), 0, 3),
        ("beta.sf", (0, 0.5, 0.5, 0, 2), 4, 0),
        ("poisson.logpmf", (0, 0), 1, -1),
        ("binom.logpmf", (0, 5, 0), 2, -5),
        ("binom.logpmf", (5, 5, 1), 2, 5),
        ("nbinom.logpmf", (0, 3, 1), 2, 3),
    ],
)
def test_a_gradient_at_an_edge_is_its_limit(jax, name, point, place, limit):
    function, point = operator.attrgetter(name)(stats), tuple(map(float, point))
    both = jax.jit(lambda *xs: [mode(function, place)(*xs) for mode in (jax.grad, jax.jacfwd)])
    assert_allclose(both(*point), limit, rtol=1e-14)


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_divergence_is_never_negative(dtype):
    points = Points(20_000, dtype)
    own = np.array(points.shapes(3), dtype)
    other = (own * (1 + points.powers(-17, -3) * points.rng.normal(size=own.shape))).astype(dtype)
    for kl in (
        lambda p, q: stats.gamma.kl(*p[:2], *q[:2]),
        lambda p, q: stats.beta.kl(*p[:2], *q[:2]),
        lambda p, q: stats.dirichlet.kl(p.T, q.T),
    ):
        assert kl(own, other).min() >= 0
        assert not kl(own, own).any()


def test_a_count_of_zero_keeps_its_relative_accuracy():
    """Hurdle models take 1 minus its probability."""
    zero, tiny = np.float32(0), 2.0**-22
    assert stats.poisson.logpmf(zero, tiny) == -tiny
    assert_allclose(stats.binom.logpmf(zero, 3, tiny), 3 * np.log1p(-tiny), rtol=1e-6)
    assert_allclose(stats.nbinom.logpmf(zero, 0.3, 1 - tiny), 0.3 * np.log1p(-tiny), rtol=1e-6)


@pytest.mark.parametrize("n", [1, 2, 5, 1000])
def test_dirichlets_of_any_size(n):
    rng = np.random.default_rng(n)
    alpha, other = rng.uniform(0.5, 9, (2, n))
    x = rng.dirichlet(alpha, 3).T
    wanted = [float(exact.dirichlet_logpdf(*point, *alpha)) for point in x.T]
    assert_allclose(stats.dirichlet.logpdf(x, alpha), wanted, 1e-11, 1e-14)
    assert_allclose(stats.dirichlet.logpdf(x[:-1], alpha), wanted, 1e-11, 1e-14)
    assert_array_equal(stats.dirichlet.logpdf(1.01 * x, alpha), -INF)
    wanted = float(exact.dirichlet_kl(*alpha, *other))
    assert_allclose(stats.dirichlet.kl(alpha, [other, alpha]), [wanted, 0], 1e-11, 1e-14)


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_dirichlet_density_at_many_points(jax, dtype):
    """So many points get the kernel under JAX too."""
    rng = np.random.default_rng(0)
    alpha = rng.uniform(0.5, 9, 37).astype(dtype)
    counts = 1 + rng.multinomial(2**20 - 37, alpha / alpha.sum(dtype=float), 531)
    x = (counts.T / 2**20).astype(dtype)  # each point sums to exactly 1
    wide, weights = x.astype(float), rng.normal(size=531).astype(dtype)
    wanted = scipy.stats.dirichlet.logpdf(wide, alpha.astype(float))
    x[:2, 3], x[5, 520], wanted[[3, 520]] = (0, x[:2, 3].sum()), 0.5, -INF
    y, pull = jax.vjp(jax.jit(stats.dirichlet.logpdf), x, alpha)
    by_x, by_alpha = pull(weights)
    weights[[3, 520]], tolerance = 0, 100 * np.finfo(dtype).eps
    for found in y, stats.dirichlet.logpdf(x, alpha):
        assert_allclose(found, wanted, tolerance)
    assert_allclose(by_x, (alpha[:, None] - 1) / wide * weights, tolerance)
    gaps = scipy.special.digamma(alpha.sum(dtype=float)) - scipy.special.digamma(
        alpha.astype(float)
    )
    assert_allclose(by_alpha, (np.log(wide) + gaps[:, None]) @ weights, atol=30 * tolerance)


@pytest.mark.parametrize("n", [30_000, 100_003])
def test_a_point_with_many_components_is_on_the_simplex(n):
    x, alpha = np.full((n, 2), 1 / n, np.float32), np.ones(n, np.float32)
    x[0, 1] = 0  # an infinite partial sum must not become NaN
    assert_allclose(stats.dirichlet.logpdf(x, alpha), [scipy.special.gammaln(n), -INF], 1e-5)


def test_beta_shapes_whose_sum_overflows(jax):
    # The distribution is normal, with a variance of 1/(8a). Far out, ln F is a ln(4 x (1 - x)).
    a = 1.2e308
    peak = 2 * np.sqrt(a / np.pi)
    assert_allclose(jax.grad(special.betainc, (0, 2))(a, a, 0.5), [-peak / a / 4, peak], 1e-13)
    wanted = [np.log(peak), a * np.log(0.75)]
    assert_allclose(stats.beta.logpdf([0.5, 0.25], a, a), wanted, 1e-13)
    assert_allclose(stats.beta.logcdf(0.25, a, a), wanted[1], 1e-13)
    assert_allclose(jax.grad(stats.beta.logcdf)(0.5, a, a), 2 * peak, 1e-13)
    assert_allclose(jax.grad(special.betaincinv, 2)(a, a, 0.5), 1 / peak, 1e-13)


def test_the_hessian_of_a_beta_log_tail_whose_shapes_overflow():
    # At the mean, ln F is ln Φ((b - a)/√(2a)), and the curvature of ln Φ at 0 is -2/π.
    a = np.array([1e300, 1.2e308])
    hessian = _ops.beta_log_tail_hessian(a, a, np.array(0.5), upper=0)
    assert_allclose(hessian * a, np.outer([-1, 1, -1], [1, 1]) / np.pi, 1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n", [3, 32, 1100])
def test_a_dirichlet_point_has_the_same_bits_alone_and_among_many(n, dtype):
    rng = np.random.default_rng(0)
    alpha = rng.uniform(0.5, 9, n).astype(dtype)
    x, centre = rng.dirichlet(alpha + 1, 20).T.astype(dtype), alpha / alpha.sum()
    x[0, 1] = 0
    many = _ops.dirichlet_log_ratio(x, alpha, centre, strict=False, s=1)
    for part in np.s_[:1], np.s_[1:4]:
        few = _ops.dirichlet_log_ratio(x[:, part], alpha, centre, strict=False, s=1)
        for found, wanted in zip(few, many, strict=True):
            np.testing.assert_array_equal(found, wanted[..., part])


def test_a_share_next_to_1_does_not_spoil_a_dirichlet_density():
    alpha = np.float32([3e14, 2, 5])
    x = np.float32([[1, 1 - 6e-8, 1 + 1.2e-7], [1e-14] * 3, [2e-14] * 3])
    # As the first alpha grows, the other shares become independent gamma variates.
    wanted = scipy.stats.gamma.logpdf([1e-14, 2e-14], [2, 5], scale=1 / 3e14).sum()
    assert_allclose(stats.dirichlet.logpdf(x, alpha), wanted, 1e-5)


def test_a_dirichlet_density_at_the_ends_of_its_range():
    jax = pytest.importorskip("jax")
    x, alpha = np.float32([0.2, 0.3, 0.5]), np.float32([1e38, 3, 4])
    assert_allclose(jax.jit(stats.dirichlet.logpdf)(x, alpha), 1e38 * np.log(0.2), 1e-5)
    x, alpha = np.float32([0, 0.5, 0.5]), np.float32([1, 2, 3])
    assert jax.grad(_densities.dirichlet_logpdf, 1)(x, alpha)[0] < -80


def test_a_dirichlet_point_may_have_a_subnormal_component():
    x, alpha = np.array([1e-310, 0.25, 0.25, 0.5]), np.array([0.5, 1, 1, 1])
    wanted = float(exact.dirichlet_logpdf(*x, *alpha))
    assert_allclose(stats.dirichlet.logpdf(x, alpha), wanted, 1e-11)


@pytest.mark.parametrize(
    ("function", "args", "words"),
    [
        (stats.gamma.logpdf, (1, [2, -1]), r"gamma.logpdf: a\[1\] is -1.0 .* above 0"),
        (stats.binom.logpmf, (1, 2, 1.5), "binom.logpmf: p is 1.5 .* from 0 to 1"),
        (stats.beta.kl, (1, 1, [1, 2], [1, 2, 3]), "beta.kl: .* must broadcast"),
        (stats.dirichlet.kl, ([1, 2], [1]), "dirichlet.kl: .* the same last axis"),
        (stats.dirichlet.entropy, (2,), r"dirichlet.entropy: alpha has the shape \(\)"),
        (stats.dirichlet.logpdf, ([1], [1, 2, 3]), r"dirichlet.logpdf: x .* \[2, ...\]"),
    ],
)
def test_errors_name_the_argument(function, args, words):
    with pytest.raises(ValueError, match=f"gophax.stats.{words}"):
        function(*args)


def test_a_parameter_out_of_range_is_nan_in_jax(jax):
    bad = jax.numpy.array([-1.0, 2.0])
    for y in (
        stats.gamma.logpdf(1, bad),
        stats.gamma.logsf(0, 2, 0, bad),
        stats.t.logpdf(1, 2, 0, bad),
        stats.poisson.logpmf(0, bad),
        stats.betabinom.logpmf(1, 2, 1, bad),
        stats.dirichlet.kl(np.ones(2), bad[:, None] + np.zeros(2)),
    ):
        assert_array_equal(np.isnan(y), [True, False])


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_a_formula_stays_on_its_device(jax, platform):
    def loss(a):
        counts = [len(case.points(Points(1, np.float32))) for case in CASES.values()]
        return sum(c.function(*[a] * n).sum() for c, n in zip(CASES.values(), counts, strict=True))

    traced = jax.jit(jax.value_and_grad(loss)).trace(np.ones(3, np.float32))
    program = traced.lower(lowering_platforms=(platform,)).as_text()
    assert "custom_call" not in program and "xf64" not in program
