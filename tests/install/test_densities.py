"""The densities of `jax.scipy.stats` and NumPyro under `install()`."""

import itertools
import operator
import subprocess
import sys

import numpy as np
import pytest
import scipy.special
import scipy.stats
from numpy.testing import assert_allclose

jax = pytest.importorskip("jax")
dist = pytest.importorskip("numpyro.distributions")

import jax.numpy as jnp
from jax.scipy import special, stats

import gophax
from tests.gamma.stats_cases import CASES, excess, sample
from tests.install.ways import taking

A, INF = 27708268.0, np.inf


def test_known_answers_in_float32():
    def entropy(a):
        return dist.Dirichlet(jnp.append(jnp.full(11, 2020.0), a)).entropy()

    def delay(rate):
        return jnp.diff(dist.Gamma(0.7, rate, validate_args=False).cdf(jnp.array([0.0, 1.0])))[0]

    def answers(a):
        return [
            (dist.Gamma(a, 1).log_prob(a + 5264), -9.98771),
            (dist.Gamma(a, 1).entropy(), 9.98756),
            (dist.kl_divergence(dist.Gamma(a, 1), dist.Gamma(a + 5264, 1)), 0.499994),
            (a * jax.grad(entropy)(a), -10.9908),
            (dist.Poisson(4e7).log_prob(4e7), -9.67113),
            (dist.Binomial(8e6, 2.0**-10).log_prob(7800), -5.40942),
            (stats.beta.sf(2e-8, 2, 1e8), 0.406006),
            (stats.gamma.logsf(130, 3), -120.9427),
            (jax.grad(delay)(2.0), 0.0846855),
            (jax.jacfwd(delay)(2.0), 0.0846855),
        ]

    for way in "kernel", "small":
        with gophax.install("gamma"), taking(way):
            assert_allclose(*np.array(jax.jit(answers)(A)).T, rtol=5e-6)


def test_small_calls_are_as_accurate_as_kernels():
    from gophax._install.standing_in import for_jax

    with gophax.install("gamma"), taking("small"), for_jax():
        for name, case in CASES.items():
            args, wanted, slack = sample(name, np.float32, 40)

            def with_slopes(*args, function=case.function):
                y, pull = jax.vjp(function, *args)
                return y, *pull(jnp.ones_like(y))

            program = jax.jit(with_slopes).lower(*args)
            assert "@gophax_" not in program.as_text(), name
            errors = excess(program.compile()(*args), wanted, slack, np.float32)
            assert np.delete(errors, range(1, 1 + case.counts), 0).max() <= 1, name


def method(family, name="log_prob"):
    def call(*args):
        x, parameters = (args[:1], args[1:]) if name != "entropy" else ((), args)
        return getattr(family(*parameters, validate_args=False), name)(*x)

    return call


def divergence(family):
    return lambda a, b, c, d: dist.kl_divergence(family(a, b), family(c, d))


def dirichlet(a, b, **options):
    return dist.Dirichlet(jnp.stack([a, b, a + 1], -1), **options)


def on_simplex(x, a, b):
    return dirichlet(a, b, validate_args=False).log_prob(jnp.stack([x, x, x * 0 + 0.5], -1))


SHAPES, COUNTS, SHARES = [0.5, 1, 12], [-1, 0, 1.5, 3, 4], [0, 0.3, 1]

# Each call is made at every combination of these arguments.
GRIDS = {
    **{
        name: (operator.attrgetter(name)(stats), *grid)
        for name, grid in {
            "gamma.logpdf": ([0, 1, 2], SHAPES, [1], [3]),
            "gamma.logcdf": ([0, 1, 2], SHAPES, [1], [3]),
            "gamma.sf": ([0, 1, 2], SHAPES, [1], [3]),
            "beta.logpdf": ([0, 1, 2, 3, 4], [-1, *SHAPES], SHAPES, [1], [2]),
            "t.logpdf": ([-9, 1, 2], SHAPES, [1], [3]),
            "poisson.logpmf": (COUNTS, [0, 2]),
            "binom.logpmf": (COUNTS, [3], SHARES),
            "nbinom.logpmf": (COUNTS, SHAPES, SHARES),
            "betabinom.logpmf": (COUNTS, [0, 3], SHAPES, [2]),
        }.items()
    },
    # JAX has no derivative of this by the shapes.
    "beta.logsf": (lambda x, scale: stats.beta.logsf(x, 0.5, 12, 1, scale), range(5), [2]),
    "betaln": (special.betaln, *[[-7.25, -2, -0.375, 0, 0.25, 2, 7.5]] * 2),
    "Gamma": (method(dist.Gamma), [-1, 0, 2], SHAPES, [3]),
    "Beta": (method(dist.Beta), SHARES, SHAPES, SHAPES),
    "Dirichlet": (on_simplex, [0, 0.1, 0.25], SHAPES, SHAPES),
    "StudentT": (method(dist.StudentT), [-9, 1], SHAPES, [1], [3]),
    "Poisson": (method(dist.Poisson), COUNTS, [0, 2]),
    "BinomialProbs": (method(dist.BinomialProbs), COUNTS, SHARES, [3]),
    "BinomialLogits": (method(dist.BinomialLogits), COUNTS, [-900, 0.5, 900], [3]),
    "NegativeBinomial2": (method(dist.NegativeBinomial2), COUNTS[1:], [0, 2], SHAPES),
    "NegativeBinomialLogits": (method(dist.NegativeBinomialLogits), COUNTS, SHAPES, [-900, 1, 900]),
    "BetaBinomial": (method(dist.BetaBinomial), COUNTS[1:4], SHAPES, [2], [3]),
    **{
        f"entropy of {family.__name__}": (method(family, "entropy"), SHAPES, SHAPES)
        for family in (dist.Gamma, dist.InverseGamma, dist.Beta, dirichlet, dist.StudentT)
    },
    **{
        f"KL of {family.__name__}": (divergence(family), *[SHAPES] * 4)
        for family in (dist.Gamma, dist.Beta, dirichlet)
    },
}


def on_grid(function, *axes):
    """The value, and the gradient by every argument."""
    args = np.array(list(itertools.product(*axes)), float).T
    by_all = jax.grad(lambda args: function(*args).sum())
    return args, *jax.jit(lambda args: (function(*args), by_all(args)))(args)


@pytest.mark.usefixtures("x64")
def test_answers_agree_with_those_replaced():
    before = {name: on_grid(*call) for name, call in GRIDS.items()}
    with gophax.install("gamma"), taking("kernel"):
        for name, call in GRIDS.items():
            (args, y, slopes), (_, ours, our_slopes) = before[name], on_grid(*call)
            assert_allclose(np.where(np.isnan(y), y, ours), y, 1e-6, 1e-6, err_msg=name)
            # JAX's gradient is not the limit at an edge, where it multiplies by 0.
            edge = np.isin(args, [0, -900, 900]).any(0) | (args[0] == 1) | (args[0] == 3)
            inside = np.isfinite(y) & np.isfinite(slopes) & ~edge & (args != 1).all(0) | (
                name.startswith(("entropy", "KL"))
            )
            assert_allclose(our_slopes[inside], slopes[inside], 1e-5, 1e-5, err_msg=name)


def test_numpyro_still_validates():
    with gophax.install("gamma"), pytest.warns(UserWarning, match="Out-of-support"):
        assert dist.Poisson(2.0, validate_args=True).log_prob(value=1.5) == -INF


def test_large_integer_counts_are_subtracted_exactly():
    with gophax.install("gamma"):
        found = dist.Binomial(10**9 + 3, logits=20.0).log_prob(10**9)
    assert_allclose(found, jax.scipy.stats.poisson.logpmf(3, 1e9 * np.exp(-20)), rtol=1e-5)


def test_numbers_that_32_bits_cannot_hold():
    with gophax.install("gamma"):
        found = [
            stats.poisson.logpmf(3_000_000_000, 3e9),
            dist.GammaPoisson(10.0, 1e-8).log_prob(np.array(3_000_000_000)),
            dist.Beta(2.0, 3.0).log_prob(np.array([0.5, 1 - 1e-10]))[1],
            dist.StudentT(3.0, 1e9).log_prob(np.array(1e9 + 1)),
            dist.Binomial(300, 0.5).log_prob(np.uint8(160)),
        ]
    wanted = [
        -np.log(2 * np.pi * 3e9) / 2,
        scipy.stats.gamma.logpdf(3e9, 10, scale=1e8),
        scipy.stats.beta.logpdf(1 - 1e-10, 2, 3),
        scipy.stats.t.logpdf(1, 3),
        scipy.stats.binom.logpmf(160, 300, 0.5),
    ]
    assert_allclose(found, wanted, rtol=1e-5)


def test_unusual_calls_keep_their_answers():
    def extremes(p, logits):
        clipped = dist.BinomialProbs(p, 10).log_prob(5).sum()
        return clipped + dist.BinomialLogits(logits, 200_000).log_prob(100_000) / 1e5

    def answers():
        with jax.debug_infs(True):
            count = stats.poisson.logpmf(2.0, 1.0)
        with jax.debug_nans(True), jax.disable_jit():
            density = dist.Gamma(2.0).log_prob(1.0)
        at = np.float32([0, 1]), -78.0
        modes = [mode(extremes, (0, 1)) for mode in (jax.value_and_grad, jax.jacfwd)]
        point = jnp.array([0.1, 0.2, 0.7], jnp.bfloat16)
        finite = jnp.isfinite(stats.dirichlet.logpdf(point, jnp.full(3, 2, jnp.bfloat16)))
        mirrored = stats.t.logpdf(1.0, 3.0, 0.0, -2.0)
        return count, density, [jax.jit(mode)(*at) for mode in modes], finite, mirrored

    before = answers()
    with gophax.install("gamma"):
        for ours, theirs in zip(*map(jax.tree.leaves, (answers(), before)), strict=True):
            assert np.isfinite(ours).all()
            assert_allclose(np.where(np.isnan(theirs), theirs, ours), theirs, rtol=1e-5)


@pytest.mark.usefixtures("x64")
def test_types_are_those_replaced():
    def types():
        kinds = 2.0, 2, np.float32(2), jnp.full(2, 2, jnp.bfloat16)
        calls = stats.poisson.logpmf, method(dist.Poisson), method(dist.Gamma), special.betaln
        pairs = itertools.product(calls, kinds, kinds[::2])
        results = [jax.eval_shape(call, x, a) for call, x, a in pairs]
        return [(y.shape, y.dtype, y.weak_type) for y in results]

    before = types()
    with gophax.install("gamma"):
        assert types() == before


def test_numpyro_may_be_imported_later():
    script = """
import sys, jax, gophax
gophax.install("gamma")
assert "numpyro" not in sys.modules
import numpyro.distributions as dist

def hooked():
    calls = lambda d: d.log_prob(1.0), lambda d: dist.kl_divergence(d, d)
    return ["gophax" in str(jax.make_jaxpr(call)(dist.Gamma(2.0))) for call in calls]

assert all(hooked())
gophax.uninstall()
assert not any(hooked())
"""
    subprocess.run([sys.executable, "-W", "error::RuntimeWarning", "-c", script], check=True)


def test_counts_are_checked_as_numpyro_does():
    x = np.float32([0, -0.0, 3, 4, 2**30, -1, 0.5, -1e-10, 1e-10, INF, -INF, np.nan])
    supports = dist.constraints.nonnegative_integer, dist.constraints.integer_interval(-1, 3)
    with np.errstate(invalid="ignore"):
        expected = [support(x) for support in supports]
    with gophax.install("gamma"):
        np.testing.assert_array_equal(jax.jit(lambda x: [s(x) for s in supports])(x), expected)


def test_betaln_of_a_subnormal_quotient():
    a, b = np.float32([1e38, 0.5]), np.float32([1, 2e38])
    with gophax.install("gamma"):
        found = jax.jit(jax.scipy.special.betaln)(a, b)
    assert_allclose(found, scipy.special.betaln(a.astype(float), b.astype(float)), rtol=1e-6)
