"""Gamma draws, their gradient, and the incomplete gamma and beta functions."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import scipy.special
import scipy.stats
from numpy.typing import DTypeLike, NDArray

from benchmarks.beta_reference import tails
from benchmarks.gamma_reference import exact
from benchmarks.harness import Call, Case, Contest, jitted_x64
from benchmarks.problems import check_dirichlet_gradient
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


def check_exact(field: str, a: Values, x: Values, found: Values) -> None:
    some = np.flatnonzero(x[:1000] > 1e-30)
    wanted = [float(getattr(exact(a[i], float(x[i])), field)) for i in some]
    tolerance = 2e-6 if a.dtype == np.float32 else 1e-13
    np.testing.assert_allclose(np.asarray(found)[some], wanted, rtol=tolerance)


def draws(count: int, dtype: Any, how: str = "jit", with_jax: bool = False) -> Contest:
    """`how` is "jit" for one key, "vmap" for a key for each draw, or "NumPy" for NumPy arrays.
    `with_jax` adds JAX's own samplers to the peers."""
    a, key, rng = shapes(count, dtype), jax.random.key(0), np.random.default_rng(0)
    peers: dict[str, Call] = {"NumPy": lambda: rng.standard_gamma(a, dtype=dtype)}
    if with_jax:
        peers["jax.random"] = jitted_x64(jax.random.gamma, key, a)
    if with_jax and "method" in inspect.signature(jax.random.gamma).parameters:
        newer: Any = jax.random.gamma
        approximate = partial(newer, method="approximate")
        peers["JAX's approximate sampler"] = jitted_x64(approximate, key, a)
    if how == "jit":
        ours = jitted_x64(random.gamma, key, a)
    elif how == "vmap":
        ours = jitted_x64(jax.vmap(random.gamma), jax.random.split(key, count), a)
    else:
        ours = partial(random.gamma, 0, a)
    return Contest(ours, partial(check_fit, a), peers)


def gradient(count: int, dtype: DTypeLike, region: str = "", with_jax: bool = True) -> Contest:
    a, x = points(count, dtype, region)
    return Contest(
        ours=jitted_x64(special.gamma_grad, a, x),
        peers={"jax.lax": jitted_x64(jax.lax.random_gamma_grad, a, x)} if with_jax else {},
        check=partial(check_exact, "grad", a, x),
    )


def beside_scipy(name: str, args: tuple[Values, ...], check: Any, with_jax: bool) -> Contest:
    peers: dict[str, Call] = {"SciPy": partial(getattr(scipy.special, name), *args)}
    if with_jax:
        peers["jax.scipy"] = jitted_x64(getattr(jax.scipy.special, name), *args)
    return Contest(jitted_x64(getattr(special, name), *args), check, peers)


def incomplete(count: int, dtype: DTypeLike, with_jax: bool = False) -> Contest:
    a, x = points(count, dtype)
    return beside_scipy("gammainc", (a, x), partial(check_exact, "lower", a, x), with_jax)


def inverse(name: str, count: int) -> Contest:
    a = shapes(count, np.float64)
    parameters, seed = ((a,), 1) if name == "gammaincinv" else ((a, a[::-1].copy()), 2)
    args = (*parameters, np.random.default_rng(seed).uniform(size=count))
    wanted = getattr(scipy.special, name)(*(x[:1000] for x in args))

    def check(found: Values) -> None:
        np.testing.assert_allclose(np.asarray(found)[:1000], wanted, 1e-10, 1e-300)

    return beside_scipy(name, args, check, with_jax=False)


def beta_points(count: int, dtype: DTypeLike) -> tuple[Values, Values, Values]:
    a = shapes(count, dtype)
    b = a[::-1].copy()
    return a, b, np.random.default_rng(1).beta(a, b).astype(dtype)


def incomplete_beta(count: int, dtype: DTypeLike, with_jax: bool = False) -> Contest:
    a, b, x = beta_points(count, dtype)

    def check(found: Values) -> None:
        some = np.flatnonzero((x[:1000] > 1e-30) & (x[:1000] < 1))
        wanted = [tails(float(a[i]), float(b[i]), float(x[i]))[0] for i in some]
        tolerance = 2e-7 if dtype == np.float32 else 1e-13
        np.testing.assert_allclose(np.asarray(found)[some], wanted, rtol=tolerance)

    return beside_scipy("betainc", (a, b, x), check, with_jax)


def beta_gradient(count: int) -> Contest:
    a, b, x = beta_points(count, np.float32)
    gradient = jax.grad(lambda a, b, x: special.betainc(a, b, x).sum(), (0, 1))

    def check(found: tuple[Values, Values]) -> None:
        p, q, t = (v[:1000].astype(float) for v in (a, b, x))
        change = scipy.special.betainc(p * 1.00001, q, t) - scipy.special.betainc(p * 0.99999, q, t)
        np.testing.assert_allclose(np.asarray(found[0])[:1000] * p, change / 2e-5, 1e-5, 1e-8)

    return Contest(jitted_x64(gradient, a, b, x), check)


def dirichlet_gradient(rows: int, columns: int) -> Contest:
    alpha = np.random.default_rng(0).uniform(0.1, 10, (rows, columns)).astype(np.float32)

    def share_of_first(sampler: Callable[..., Any]) -> Call:
        gradient = jax.grad(lambda alpha, key: jnp.sum(sampler(key, alpha)[:, 0]))
        return jitted_x64(gradient, alpha, jax.random.key(0))

    peers = {"jax.random": share_of_first(jax.random.dirichlet)}
    check = partial(check_dirichlet_gradient, alpha)
    return Contest(share_of_first(random.dirichlet), check, peers)


F32, F64 = np.float32, np.float64

CASES = [
    Case("gamma, float32, 10⁶", partial(draws, MILLION, F32, with_jax=True), bar=6, memory=True),
    Case("gamma, float32, 10⁷", partial(draws, 10 * MILLION, F32), memory=True),
    Case("gamma, float64, 10⁶", partial(draws, MILLION, F64)),
    Case("gamma, float64, 10⁶, on NumPy arrays", partial(draws, MILLION, F64, "NumPy")),
    Case("gamma, float32, vmap over 10⁶ keys", partial(draws, MILLION, F32, "vmap")),
    Case("gamma_grad, float32, 10⁶", partial(gradient, MILLION, F32), bar=150, memory=True),
    Case(
        "gamma_grad, float32, 10⁷",
        partial(gradient, 10 * MILLION, F32, with_jax=False),
        memory=True,
    ),
    Case("gamma_grad, float64, 10⁶", partial(gradient, MILLION, F64)),
    Case(f"gamma_grad, float32, 10⁶, {SLOWEST}", partial(gradient, MILLION, F32, SLOWEST)),
    Case(f"gamma_grad, float32, 10⁶, {SERIES}", partial(gradient, MILLION, F32, SERIES)),
    Case(f"gamma_grad, float64, 10⁶, {SLOWEST}", partial(gradient, MILLION, F64, SLOWEST)),
    Case("gradient of dirichlet, float32, 2000×50", partial(dirichlet_gradient, 2000, 50)),
    Case("gammainc, float32, 10⁶", partial(incomplete, MILLION, F32, True)),
    Case("gammainc, float64, 10⁶", partial(incomplete, MILLION, F64)),
    Case("gammaincinv, float64, 10⁶", partial(inverse, "gammaincinv", MILLION)),
    Case("betainc, float32, 10⁶", partial(incomplete_beta, MILLION, F32, True), bar=4, memory=True),
    Case("betainc, float32, 10⁷", partial(incomplete_beta, 10 * MILLION, F32), memory=True),
    Case("betainc, float64, 10⁶", partial(incomplete_beta, MILLION, F64)),
    Case("gradient of betainc by a and b, float32, 10⁶", partial(beta_gradient, MILLION)),
    Case("betaincinv, float64, 10⁵", partial(inverse, "betaincinv", MILLION // 10)),
]
