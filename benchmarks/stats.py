"""Densities, entropies and divergences in unchanged NumPyro, with `gophax.install()` and without.
Each case computes a value and its gradient."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.infer import SVI, TraceMeanField_ELBO
from numpyro.infer.util import potential_energy

from benchmarks.harness import Case, Contest, alike, both
from benchmarks.programs import KEY, nuts, positive

MILLION = 10**6
rng = np.random.default_rng(0)


def shapes(*shape: int) -> Any:
    """Random numbers, log-uniform from 0.1 to 100, to serve as shape parameters or as points."""
    return (10 ** rng.uniform(-1, 2, shape)).astype(np.float32)


def total(function: Callable[..., Any], parameters: Any, *data: Any) -> Contest:
    """The sum of `function(*parameters, *data)`, and its gradient by the parameters."""
    summed = jax.value_and_grad(lambda parameters, *data: function(*parameters, *data).sum())
    return alike(summed, parameters, *data)


def likelihood(family: Any, count: int, dtype: Any = np.float32, **fixed: Any) -> Contest:
    """The log density of a sample from a distribution with two positive parameters."""
    parameters = shapes(count) + 1, shapes(count) + 1
    x = np.asarray(family(*parameters, **fixed).sample(KEY), dtype)
    with jax.enable_x64(dtype == np.float64):
        wide = [p.astype(dtype) for p in parameters]
        return total(lambda p, q, x: family(p, q, **fixed).log_prob(x), wide, x)


def poisson(documents: int, words: int) -> Contest:
    rate = 0.01 * rng.standard_exponential((documents, words), np.float32) + 1e-4
    counts = rng.poisson(rate).astype(np.float32)
    return total(lambda rate, k: dist.Poisson(rate).log_prob(k), [rate], counts)


def divergence(family: Any, count: int, *shape: int) -> Contest:
    """KL(guide ‖ prior), for a family with `count` parameter arrays. The prior's are all 0.3."""
    prior = family(*[np.full(shape[1:], 0.3, np.float32)] * count)
    return total(
        lambda *q: dist.kl_divergence(family(*q), prior), [shapes(*shape) for _ in range(count)]
    )


def shared_shapes(count: int) -> Contest:
    """The log density of one fixed gamma prior at `count` points, and its gradient by them."""
    return total(lambda x: dist.Gamma(0.3, 2.0).log_prob(x), [shapes(count)])


def regression(rows: int = 50_000, groups: int = 500) -> Contest:
    """Ten successive gradients, as in NUTS, of a hierarchical negative binomial log density."""

    def model(group: jax.Array, x: jax.Array, y: jax.Array) -> None:
        spread = numpyro.sample("spread", dist.HalfNormal(1))
        offsets = numpyro.sample("offsets", dist.Normal(0, spread).expand([groups]))
        weights = numpyro.sample("weights", dist.Normal(0, 1).expand([5]))
        dispersion = numpyro.sample("dispersion", dist.Gamma(2, 0.5))
        mean = jnp.exp(2 + offsets[group] + x @ weights)
        numpyro.sample("y", dist.NegativeBinomial2(mean, dispersion), obs=y)

    def descend(start: Any, *data: Any) -> Any:
        def step(z: Any, _: None) -> Any:
            energy, slopes = jax.value_and_grad(partial(potential_energy, model, data, {}))(z)
            return jax.tree.map(lambda z, slope: z - 1e-6 * slope, z, slopes), energy

        return jax.lax.scan(step, start, length=10)

    start = {"spread": np.zeros(()), "dispersion": np.ones(()), "weights": np.zeros(5)}
    start["offsets"] = 0.3 * rng.normal(size=groups)
    data = (
        rng.integers(groups, size=rows),
        rng.normal(size=(rows, 5)),
        rng.negative_binomial(3, 0.3, rows),
    )
    with jax.enable_x64():
        return alike(descend, start, *data)


def factorisation(documents: int = 100_000, words: int = 25_000, topics: int = 50) -> Contest:
    """A step of SVI for Poisson factorisation (Gopalan, Hofman and Blei, 2015)."""

    def model(counts: jax.Array, rows: jax.Array) -> None:
        beta = numpyro.sample("beta", dist.Gamma(0.3, 0.3).expand([topics, words]).to_event(2))
        with numpyro.plate("documents", documents, subsample_size=len(rows)):
            theta = numpyro.sample("theta", dist.Gamma(0.3, 0.3).expand([topics]).to_event(1))
            numpyro.sample("counts", dist.Poisson(theta @ beta).to_event(1), obs=counts)

    def guide(_: jax.Array, rows: jax.Array) -> None:
        def gamma(name: str, shape: tuple[int, int], rate: float, index: Any) -> Any:
            a = positive(f"{name}_shape", jnp.ones(shape))
            return dist.Gamma(a[index], positive(f"{name}_rate", jnp.full(shape, rate))[index])

        numpyro.sample("beta", gamma("beta", (topics, words), 200.0, ...).to_event(2))
        with numpyro.plate("documents", documents, subsample_size=len(rows)):
            numpyro.sample("theta", gamma("theta", (documents, topics), 100.0, rows).to_event(1))

    data = rng.poisson(0.004, (1024, words)).astype(np.float32), rng.integers(documents, size=1024)
    svi = SVI(model, guide, numpyro.optim.Adam(0.01), TraceMeanField_ELBO())

    def check(result: Any) -> None:
        np.testing.assert_allclose(result[1], contest.peers["without"]()[1], rtol=0.01)

    contest = both(check, svi.update, jax.jit(svi.init)(KEY, *data), *data)
    return contest


def small_model(groups: int = 8) -> Contest:
    def model(data: Any) -> None:
        rate = numpyro.sample("rate", dist.Gamma(2.0, 0.5))
        shape = numpyro.sample("shape", dist.Gamma(2.0, 0.5))
        share = numpyro.sample("share", dist.Beta(2.0, 3.0))
        weights = numpyro.sample("weights", dist.Dirichlet(np.ones(3, np.float32)))
        means = numpyro.sample("means", dist.Gamma(shape, rate).expand([groups]))
        numpyro.sample("counts", dist.Poisson(means), obs=data[0])
        numpyro.sample("wins", dist.Binomial(20, share), obs=data[1])
        numpyro.sample("y", dist.StudentT(4.0, weights @ np.arange(-1, 2)), obs=data[2])

    data = rng.poisson(4, groups), rng.binomial(20, 0.4, groups), rng.normal(size=groups)
    return nuts(model, data, draws=200)


CASES = [
    Case(
        "Poisson likelihood, 512 × 25,000 counts, 99% of them 0",
        partial(poisson, 512, 25_000),
        bar=4,
    ),
    Case("KL of 2 million gammas", partial(divergence, dist.Gamma, 2, 2 * MILLION), bar=3),
    Case("KL of a million betas", partial(divergence, dist.Beta, 2, MILLION)),
    Case(
        "KL of 50 Dirichlets of 25,000 shares", partial(divergence, dist.Dirichlet, 1, 50, 25_000)
    ),
    *[
        Case(f"{family.__name__} likelihood, 10⁶", partial(likelihood, family, MILLION, **fixed))
        for family, fixed in [
            (dist.Gamma, {}),
            (dist.Beta, {}),
            (dist.StudentT, {}),
            (dist.GammaPoisson, {}),
            (dist.BetaBinomial, {"total_count": 50}),
        ]
    ],
    Case("Gamma likelihood, float64, 10⁶", partial(likelihood, dist.Gamma, MILLION, np.float64)),
    Case("Gamma prior with fixed parameters, 10⁶", partial(shared_shapes, MILLION)),
    Case("negative binomial regression, float64, 50,000 rows", regression, bar=4),
    Case("SVI for Poisson factorisation, 1,024 × 25,000, 50 topics", factorisation, bar=20),
    Case("NUTS on a small model with gamma, beta and Dirichlet priors", small_model, bar=0.97),
]
