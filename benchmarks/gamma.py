"""Gamma draws, their gradient, and the incomplete beta function."""

import inspect
from functools import partial
from typing import Any

import jax
import numpy as np
import scipy.special
import scipy.stats
from numpy.typing import DTypeLike, NDArray

from benchmarks.beta_reference import tails
from benchmarks.gamma_reference import exact
from benchmarks.harness import Call, Case, Contest, jitted_x64
from gophax import random, special

MILLION = 10**6
Values = NDArray[Any]

# Each region has a seed, and ranges of a and of x. The continued fraction is longest in the first.
SLOWEST, SERIES = "longest continued fraction (a < 1 < x < 2)", "longest series"
REGIONS = {SLOWEST: (2, (0.01, 1), (1, 2)), SERIES: (3, (8, 10), (5, 8))}


def shapes(count: int, dtype: DTypeLike) -> Values:
    """Shape parameters, log-uniform from 0.01 to 1,000."""
    return (10 ** np.random.default_rng(0).uniform(-2, 3, count)).astype(dtype)


def points(count: int, dtype: DTypeLike, region: str = "") -> tuple[Values, Values]:
    """Shape parameters a, each with a draw x from Gamma(a); or a and x uniform over a region."""
    if region:
        seed, of_a, of_x = REGIONS[region]
        rng = np.random.default_rng(seed)
        return rng.uniform(*of_a, count).astype(dtype), rng.uniform(*of_x, count).astype(dtype)
    a = shapes(count, dtype)
    return a, np.random.default_rng(1).standard_gamma(a).astype(dtype)


def check_fit(a: Values, x: Values) -> None:
    some = np.flatnonzero(a > 0.2)[:100_000]  # smaller shapes give draws that underflow
    quantiles = scipy.special.gammainc(a[some].astype(float), np.asarray(x, float)[some])
    assert scipy.stats.kstest(quantiles, "uniform").pvalue > 1e-3


def check_exact(a: Values, x: Values, found: Values) -> None:
    some = np.flatnonzero(x[:1000] > 1e-30)
    wanted = [float(exact(a[i], float(x[i])).grad) for i in some]
    tolerance = 2e-6 if a.dtype == np.float32 else 1e-13
    np.testing.assert_allclose(np.asarray(found)[some], wanted, rtol=tolerance)


def draws(count: int, dtype: Any, with_jax: bool = False) -> Contest:
    """`with_jax` adds JAX's own samplers to the peers."""
    a, key, rng = shapes(count, dtype), jax.random.key(0), np.random.default_rng(0)
    peers: dict[str, Call] = {"NumPy": lambda: rng.standard_gamma(a, dtype=dtype)}
    if with_jax:
        peers["jax.random"] = jitted_x64(jax.random.gamma, key, a)
    if with_jax and "method" in inspect.signature(jax.random.gamma).parameters:
        newer: Any = jax.random.gamma
        approximate = partial(newer, method="approximate")
        peers["JAX's approximate sampler"] = jitted_x64(approximate, key, a)
    return Contest(jitted_x64(random.gamma, key, a), partial(check_fit, a), peers)


def gradient(count: int, dtype: DTypeLike, region: str = "", with_jax: bool = True) -> Contest:
    a, x = points(count, dtype, region)
    return Contest(
        ours=jitted_x64(special.gamma_grad, a, x),
        peers={"jax.lax": jitted_x64(jax.lax.random_gamma_grad, a, x)} if with_jax else {},
        check=partial(check_exact, a, x),
    )


def incomplete_beta(count: int, dtype: DTypeLike, with_jax: bool = False) -> Contest:
    a = shapes(count, dtype)
    b = a[::-1].copy()
    x = np.random.default_rng(1).beta(a, b).astype(dtype)

    def check(found: Values) -> None:
        some = np.flatnonzero((x[:1000] > 1e-30) & (x[:1000] < 1))
        wanted = [tails(float(a[i]), float(b[i]), float(x[i]))[0] for i in some]
        np.testing.assert_allclose(np.asarray(found)[some], wanted, rtol=2e-7)

    peers: dict[str, Call] = {"SciPy": partial(scipy.special.betainc, a, b, x)}
    if with_jax:
        peers["jax.scipy"] = jitted_x64(jax.scipy.special.betainc, a, b, x)
    return Contest(jitted_x64(special.betainc, a, b, x), check, peers)


F32, F64 = np.float32, np.float64

CASES = [
    Case("gamma, float32, 10⁶", partial(draws, MILLION, F32, with_jax=True), bar=6, memory=True),
    Case("gamma, float32, 10⁷", partial(draws, 10 * MILLION, F32), memory=True),
    Case("gamma_grad, float32, 10⁶", partial(gradient, MILLION, F32), bar=150, memory=True),
    Case(
        "gamma_grad, float32, 10⁷",
        partial(gradient, 10 * MILLION, F32, with_jax=False),
        memory=True,
    ),
    Case(f"gamma_grad, float32, 10⁶, {SLOWEST}", partial(gradient, MILLION, F32, SLOWEST)),
    Case(f"gamma_grad, float32, 10⁶, {SERIES}", partial(gradient, MILLION, F32, SERIES)),
    Case(f"gamma_grad, float64, 10⁶, {SLOWEST}", partial(gradient, MILLION, F64, SLOWEST)),
    Case("betainc, float32, 10⁶", partial(incomplete_beta, MILLION, F32, True), bar=4, memory=True),
    Case("betainc, float32, 10⁷", partial(incomplete_beta, 10 * MILLION, F32), memory=True),
]
