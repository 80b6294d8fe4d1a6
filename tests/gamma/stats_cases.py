"""Each function of `gophax.stats`, with its exact formula and a source of hard points."""

import functools
from typing import Any, NamedTuple

import numpy as np

from benchmarks import stats_reference as exact
from gophax import stats
from gophax._core.arrays import namespace
from gophax._gamma import _densities, _ops

TOLERANCE = {np.float32: 1e-5, np.float64: 1e-13}


class Points:
    """Parameters over the whole range, and points both in the bulk and far out in the tails."""

    def __init__(self, count, dtype, seed=0):
        self.rng, self.count, self.dtype = np.random.default_rng(seed), count, dtype
        self.top = 9 if dtype == np.float32 else 15

    def either(self, *choices):
        return np.choose(self.rng.integers(len(choices), size=self.count), choices)

    def powers(self, low, high):
        return 10 ** self.rng.uniform(low, high, self.count)

    def shape(self):
        return self.either(self.powers(-6, self.top), self.powers(-6, self.top), self.powers(-1, 2))

    def near(self, x, shape):
        """A few standard deviations from x, for a gamma distribution of this shape, or far away."""
        z = 2 * self.rng.normal(size=self.count)
        close = x * np.exp(z / np.sqrt(1 + shape))
        return self.either(close, close, x * np.exp(z / 4), x * self.powers(-6, 6))

    def share(self, a, b):
        odds = self.near(a / b, a * b / (a + b))
        return np.minimum(odds / (1 + odds), 1 - np.finfo(self.dtype).eps)

    def whole(self, x):
        return np.floor(np.minimum(x, 10.0**self.top)).astype(self.dtype).astype(float)

    def gamma(self):
        a, scale = self.shape(), self.either(1, self.shape())
        return self.near(a * scale, a), a, scale

    def beta(self):
        a, b = self.shape(), self.shape()
        return self.share(a, b), a, b

    def dirichlet(self):
        alpha = np.array([self.shape() for _ in range(3)])
        x = np.array([self.near(a, a) for a in alpha], np.longdouble)
        return *(x / x.sum(0)), *alpha

    def t(self):
        scale = self.either(1, self.shape())
        size = self.either(2, self.powers(-6, 9))
        return self.rng.normal(size=self.count) * size * scale, self.shape(), scale

    def poisson(self):
        mu = self.shape()
        return self.whole(self.near(mu + 0.5, mu)), mu

    def binom(self):
        k, m = self.whole(self.shape()), self.whole(self.shape())
        return k, self.whole(k + m), self.share(k + 0.5, m + 0.5)

    def nbinom(self):
        k, n = self.whole(self.shape()), self.shape()
        return k, n, self.share(n, k + 0.5)

    def betabinom(self):
        a, b, n = self.shape(), self.shape(), self.whole(1 + self.shape())
        return self.whole(np.round(n * self.share(a, b))), n, a, b

    def shapes(self, count):
        return [self.shape() for _ in range(count)]

    def gamma_pair(self):
        a, scale = self.shapes(2)
        other = self.either(self.near(a, a), self.near(a, 1), self.shape())
        return a, scale, other, self.either(self.near(scale * a / other, a), self.shape())

    def dirichlet_pair(self, count):
        alpha, factor = self.shapes(count), self.either(1, self.powers(-3, 3))
        alike = self.rng.random(self.count) < 0.6
        return *alpha, *(np.where(alike, self.near(a * factor, a), self.shape()) for a in alpha)


def stacked(function, groups):
    """A function of vectors, given their components one by one."""

    def of_components(*components):
        xp = namespace(*components)
        return function(*xp.split(xp.stack(components, -1), groups, -1))

    return of_components


class Case(NamedTuple):
    function: Any
    formula: Any
    points: Any
    counts: int = 0  # how many of the first arguments are counts, which have no accurate slope


CASES = {
    "gamma.logpdf": Case(
        lambda x, a, scale: stats.gamma.logpdf(x, a, 0, scale), exact.gamma_logpdf, Points.gamma
    ),
    "beta.logpdf": Case(stats.beta.logpdf, exact.beta_logpdf, Points.beta),
    "dirichlet.logpdf": Case(
        stacked(_densities.dirichlet_logpdf, 2), exact.dirichlet_logpdf, Points.dirichlet
    ),
    "t.logpdf": Case(
        lambda x, df, scale: stats.t.logpdf(x, df, 0, scale), exact.t_logpdf, Points.t
    ),
    "poisson.logpmf": Case(stats.poisson.logpmf, exact.poisson_logpmf, Points.poisson, 1),
    "binom.logpmf": Case(stats.binom.logpmf, exact.binom_logpmf, Points.binom, 2),
    "nbinom.logpmf": Case(stats.nbinom.logpmf, exact.nbinom_logpmf, Points.nbinom, 1),
    "betabinom.logpmf": Case(stats.betabinom.logpmf, exact.betabinom_logpmf, Points.betabinom, 2),
    "betaln": Case(_densities.betaln, exact.betaln, lambda p: p.shapes(2)),
    "gamma.entropy": Case(stats.gamma.entropy, exact.gamma_entropy, lambda p: p.shapes(2)),
    "beta.entropy": Case(stats.beta.entropy, exact.dirichlet_entropy, lambda p: p.shapes(2)),
    "dirichlet.entropy": Case(
        stacked(stats.dirichlet.entropy, 1), exact.dirichlet_entropy, lambda p: p.shapes(3)
    ),
    "t.entropy": Case(
        functools.partial(_densities.value, _ops.t_entropy), exact.t_entropy, lambda p: p.shapes(1)
    ),
    "gamma.kl": Case(stats.gamma.kl, exact.gamma_kl, Points.gamma_pair),
    "beta.kl": Case(stats.beta.kl, exact.dirichlet_kl, lambda p: p.dirichlet_pair(2)),
    "dirichlet.kl": Case(
        stacked(stats.dirichlet.kl, 2), exact.dirichlet_kl, lambda p: p.dirichlet_pair(3)
    ),
}


@functools.cache
def sample(name, dtype, count):
    """The arguments of some points, and the exact results and their slack, each by rows."""
    case = CASES[name]
    args = np.array(case.points(Points(count, dtype)), dtype)
    wanted, slack = np.moveaxis([exact.with_slopes(case.formula, point) for point in args.T], 0, -1)
    return args, wanted, slack


def excess(found, wanted, slack, dtype):
    """The errors of a value and its slopes, as multiples of what is allowed."""
    size = abs(wanted)
    size[0] = np.maximum(size[0], 1)
    allowed = TOLERANCE[dtype] * size + slack + np.finfo(dtype).tiny
    return np.nan_to_num(abs(np.asarray(found, float) - wanted) / allowed, nan=np.inf)
