"""The survey's entries for draws, special functions and distributions.

Shape parameters are log-uniform from 0.3 to 100, and points are drawn from their distributions.
"""

from functools import partial
from typing import Any

import jax
import jax.scipy.special
import jax.scipy.stats
import numpy as np
import scipy.special
import scipy.stats

from benchmarks.survey.entry import Array, Draw, Entry, Function
from gophax import random

RNG = np.random.default_rng(0)


def shapes(d: Draw, *shape: int) -> Array:
    return 10 ** d.uniform(*(shape or [d.n]), low=-0.5, high=2)


def concentrations(d: Draw) -> Array:
    length = d.between(2, min(d.n, 200))
    return shapes(d, d.n // length, length)


def several(count: int) -> Function:
    return lambda d: tuple(shapes(d) for _ in range(count))


def chances(d: Draw) -> Array:
    return d.uniform(d.n, low=0.01, high=0.99)


def gamma_points(d: Draw) -> tuple[Array, Array]:
    a = shapes(d)
    return a, np.asarray(d.rng.gamma(a) + 1e-3, d.dtype)


def beta_points(d: Draw) -> tuple[Array, Array, Array]:
    a, b = shapes(d), shapes(d)
    return a, b, np.asarray(d.rng.beta(a, b), d.dtype).clip(1e-3, 0.999)


def point_first(points: Function) -> Function:
    return lambda d: ((drawn := points(d))[-1], *drawn[:-1])


def whole(d: Draw, x: Array) -> Array:
    """Integers of the type with which NumPy and SciPy keep to the precision of the floats."""
    return x.astype(np.int16 if d.dtype == np.float32 else np.int64)


def counts(name: str, parameters: Function) -> Function:
    def inputs(d: Draw) -> tuple[Array, ...]:
        given = parameters(d)
        k = getattr(scipy.stats, name).rvs(*given, random_state=d.rng)
        return whole(d, np.minimum(k, 10_000)), *given

    return inputs


def trials(d: Draw) -> Array:
    return whole(d, np.ceil(shapes(d)))


def shares(d: Draw) -> tuple[Array, Array]:
    """Multiples of 2⁻²⁰ that sum to 1 exactly, as SciPy demands."""
    count, length = concentrations(d).shape
    x = (1 + d.rng.multinomial(2**20 - length, np.full(length, 1 / length), count)) / 2**20
    return np.ascontiguousarray(x.T, d.dtype), shapes(d, length)


def sampler(name: str, inputs: Function, numpys: Function, cdf: Function, **more: Any) -> Entry:
    """`cdf(draws, *parameters)` is uniform if the draws are right, which is all that is checked."""

    def fits(x: Array, _: Array, *parameters: Array) -> Any:
        quantiles = cdf(*(np.asarray(y[:2000], float) for y in (x, *parameters)))
        return scipy.stats.ks_1samp(quantiles, lambda u: u, method="asymp").pvalue > 1e-6

    def ours(key: Array, *parameters: Array) -> Array:
        return getattr(random, name)(key, *parameters, dtype=parameters[0].dtype)

    def jaxs(key: Array, *parameters: Array) -> Array:
        shape = {"shape": parameters[0].shape} if name == "t" else {}
        return getattr(jax.random, name)(key, *parameters, **shape)

    return Entry(
        f"random.{name}",
        lambda d: (d.rng.integers(2**32, size=2, dtype=np.uint32), *inputs(d)),
        {"NumPy": lambda _, *parameters: numpys(*parameters)},
        jaxs if hasattr(jax.random, name) else None,
        ours,
        view=fits,
        batched=True,
        random=True,
        **more,
    )


def gammas(a: Array) -> Array:
    return RNG.standard_gamma(a, dtype=a.dtype)


def dirichlets(alpha: Array) -> Array:
    x = gammas(alpha)
    return x / x.sum(-1, keepdims=True)


def first_share(x: Array, alpha: Array) -> Array:
    return scipy.special.betainc(alpha[:, 0], alpha[:, 1:].sum(-1), x[:, 0])


def special(name: str, inputs: Function, **more: Any) -> Entry:
    def jaxs(*arrays: Array) -> Array:
        return getattr(jax.scipy.special, name)(*arrays)

    in_jax = jaxs if hasattr(jax.scipy.special, name) else None
    peers = {"SciPy": getattr(scipy.special, name)}
    return Entry(f"special.{name}", inputs, peers, in_jax, batched=True, **more)


def distribution(name: str, inputs: Function, **more: Any) -> Entry:
    family, method = name.split(".")

    def jaxs(*arrays: Array) -> Array:
        return getattr(getattr(jax.scipy.stats, family), method)(*arrays)

    peers = {"SciPy": getattr(getattr(scipy.stats, family), method)}
    return Entry(f"stats.{name}", inputs, peers, jaxs, **{"batched": True, **more})


def textbook(name: str, inputs: Function, formula: Function) -> Entry:
    """The peers are the textbook's formula, on the special functions of SciPy and of JAX."""
    peers, jaxs = {"SciPy": partial(formula, scipy.special)}, partial(formula, jax.scipy.special)
    return Entry(f"stats.{name}", inputs, peers, jaxs, share=0.5, batched=True)


def log(s: Any, x: Array) -> Array:
    return (np if s is scipy.special else jax.numpy).log(x)


def gamma_entropy(s: Any, a: Array, scale: Array) -> Array:
    return a + log(s, scale) + s.gammaln(a) + (1 - a) * s.digamma(a)


def gamma_kl(s: Any, a: Array, scale: Array, b: Array, other: Array) -> Array:
    ratio = scale / other
    shape_terms = (a - b) * s.digamma(a) - s.gammaln(a) + s.gammaln(b)
    return shape_terms - b * log(s, ratio) + a * (ratio - 1)


def beta_entropy(s: Any, a: Array, b: Array) -> Array:
    own = (a - 1) * s.digamma(a) + (b - 1) * s.digamma(b)
    return s.betaln(a, b) - own + (a + b - 2) * s.digamma(a + b)


def beta_kl(s: Any, a: Array, b: Array, c: Array, d: Array) -> Array:
    own = (a - c) * s.digamma(a) + (b - d) * s.digamma(b)
    return s.betaln(c, d) - s.betaln(a, b) + own + (c + d - a - b) * s.digamma(a + b)


def dirichlet_entropy(s: Any, alpha: Array) -> Array:
    total = alpha.sum(-1)
    own = (s.gammaln(alpha) - (alpha - 1) * s.digamma(alpha)).sum(-1)
    return own - s.gammaln(total) + (total - alpha.shape[-1]) * s.digamma(total)


def dirichlet_kl(s: Any, alpha: Array, other: Array) -> Array:
    total, others = alpha.sum(-1), other.sum(-1)
    own = (s.gammaln(other) - s.gammaln(alpha) + (alpha - other) * s.digamma(alpha)).sum(-1)
    return own + s.gammaln(total) - s.gammaln(others) - (total - others) * s.digamma(total)


ENTRIES = [
    sampler("gamma", several(1), gammas, scipy.stats.gamma.cdf),
    sampler("loggamma", several(1), lambda a: np.log(gammas(a)), scipy.stats.loggamma.cdf),
    sampler("chisquare", several(1), RNG.chisquare, scipy.stats.chi2.cdf),
    sampler("t", several(1), RNG.standard_t, scipy.stats.t.cdf),
    sampler("beta", several(2), RNG.beta, scipy.stats.beta.cdf, share=0.5),
    sampler("dirichlet", lambda d: (concentrations(d),), dirichlets, first_share),
    sampler(
        "logdirichlet",
        lambda d: (concentrations(d),),
        lambda alpha: np.log(dirichlets(alpha)),
        lambda x, alpha: first_share(np.exp(x), alpha),
    ),
    Entry(
        "special.gamma_grad",
        gamma_points,
        {},
        lambda a, x: jax.lax.random_gamma_grad(a, x),
        share=0.1,
        batched=True,
    ),
    *[special(name, gamma_points, share=0.25) for name in ("gammainc", "gammaincc")],
    *[special(name, beta_points, share=0.1) for name in ("betainc", "betaincc")],
    *[
        special(name, lambda d: (shapes(d), chances(d)), share=0.1)
        for name in ("gammaincinv", "gammainccinv")
    ],
    special("betaincinv", lambda d: (shapes(d), shapes(d), chances(d)), share=0.05),
    *[
        distribution(f"{family}.{method}", point_first(points), share=0.1 + 0.4 * ("pdf" in method))
        for family, points in [("gamma", gamma_points), ("beta", beta_points)]
        for method in ("logpdf", "cdf", "sf", "logcdf", "logsf")
    ],
    distribution("t.logpdf", lambda d: (d.normal(d.n), shapes(d)), share=0.5),
    distribution("dirichlet.logpdf", shares, batched=False),
    *[
        distribution(f"{family}.logpmf", counts(family, parameters), share=0.5)
        for family, parameters in [
            ("poisson", several(1)),
            ("binom", lambda d: (trials(d), chances(d))),
            ("nbinom", lambda d: (shapes(d), chances(d))),
            ("betabinom", lambda d: (trials(d), shapes(d), shapes(d))),
        ]
    ],
    textbook("gamma.entropy", several(2), gamma_entropy),
    textbook("gamma.kl", several(4), gamma_kl),
    textbook("beta.entropy", several(2), beta_entropy),
    textbook("beta.kl", several(4), beta_kl),
    textbook("dirichlet.entropy", lambda d: (concentrations(d),), dirichlet_entropy),
    textbook("dirichlet.kl", lambda d: (a := concentrations(d), shapes(d, *a.shape)), dirichlet_kl),
]
