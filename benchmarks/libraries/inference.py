"""Bayesian inference, in NumPyro and blackjax."""

from typing import Any

import blackjax
import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax.scipy.stats import multivariate_normal
from numpyro.infer.util import initialize_model

from benchmarks import stats
from benchmarks.harness import Case, Contest, alike
from benchmarks.programs import KEY, fit, positive


def gradients(model: Any, *data: Any) -> Contest:
    """Ten gradients of the log density, as in NUTS. A tiny step makes each depend on the last."""
    found = initialize_model(KEY, model, model_args=data, dynamic_args=True)

    def descend(start: Any, *data: Any) -> Any:
        def step(z: Any, _: None) -> Any:
            energy, slopes = jax.value_and_grad(found.potential_fn(*data))(z)
            return jax.tree.map(lambda x, slope: x - 1e-8 * slope, z, slopes), (energy, slopes)

        return jax.lax.scan(step, start, length=10)[1]

    return alike(descend, found.param_info.z, *data)


def gaussian_mixture(rows: int = 5000, parts: int = 6, n: int = 4) -> Contest:
    def model(y: jax.Array) -> None:
        weights = numpyro.sample("weights", dist.Dirichlet(jnp.ones(parts)))
        with numpyro.plate("parts", parts):
            centres = numpyro.sample("centres", dist.Normal(0, 3).expand([n]).to_event(1))
            scales = numpyro.sample("scales", dist.LogNormal(0, 1).expand([n]).to_event(1))
            factors = scales[..., None] * numpyro.sample("factors", dist.LKJCholesky(n, 2.0))
        each = dist.MultivariateNormal(centres, scale_tril=factors)
        numpyro.sample("y", dist.MixtureSameFamily(dist.Categorical(weights), each), obs=y)

    return gradients(model, np.random.default_rng(0).standard_normal((rows, n), np.float32))


def poisson_factors(users: int = 500, items: int = 300, rank: int = 10) -> Contest:
    """Gopalan, Hofman and Blei, "Scalable recommendation with Poisson factorization" (2013)."""
    shapes = {"tastes": (users, rank), "traits": (rank, items)}

    def model(counts: jax.Array) -> None:
        tastes, traits = (
            numpyro.sample(name, dist.Gamma(0.3, 1).expand(shape).to_event(2))
            for name, shape in shapes.items()
        )
        numpyro.sample("counts", dist.Poisson(tastes @ traits).to_event(2), obs=counts)

    def guide(_: jax.Array) -> None:
        for name, shape in shapes.items():
            a, rate = (positive(f"{name} {part}", jnp.ones(shape)) for part in ("shape", "rate"))
            numpyro.sample(name, dist.Gamma(a, rate).to_event(2))

    def check(result: Any) -> None:  # the draws differ, so the losses agree only roughly
        np.testing.assert_allclose(result[1], contest.peers["without"]()[1], rtol=0.2)

    counts = np.random.default_rng(0).poisson(1, (users, items)).astype(np.float32)
    contest = fit(model, guide, counts, 10, check)
    return contest


def tempering(particles: int = 20_000, n: int = 10) -> Contest:
    moves = {"step_size": 0.01, "inverse_mass_matrix": jnp.ones(n), "num_integration_steps": 5}
    sampler = blackjax.adaptive_tempered_smc(
        lambda x: multivariate_normal.logpdf(x, jnp.zeros(n), jnp.eye(n)),
        lambda x: -5 * (x @ x - 1) ** 2,
        blackjax.hmc.build_kernel(),
        blackjax.hmc.init,
        blackjax.smc.extend_params(moves),
        blackjax.smc.resampling.systematic,
        target_ess=0.5,
        num_mcmc_steps=2,
    )

    def step(key: jax.Array, x: jax.Array) -> jax.Array:
        return sampler.step(key, sampler.init(x))[0].particles.var(axis=0)

    x = np.random.default_rng(0).standard_normal((particles, n), np.float32)
    return alike(step, KEY, x, tolerance=1e-2)


def correlated_chain(draws: int = 500, n: int = 3) -> Contest:
    """One chain of HMC for the mean and the scales of correlated data."""
    correlation = 0.5 + 0.5 * np.eye(n, dtype=np.float32)

    def chain(keys: jax.Array, y: jax.Array) -> jax.Array:
        def density(z: jax.Array) -> jax.Array:
            covariance = correlation * jnp.exp(z[n:, None] + z[n:])
            return jnp.sum(multivariate_normal.logpdf(y, z[:n], covariance)) - z @ z / 2

        sampler = blackjax.hmc(density, 0.02, jnp.ones(2 * n), num_integration_steps=10)

        def step(state: Any, key: jax.Array) -> Any:
            state = sampler.step(key, state)[0]
            return state, state.position

        return jax.lax.scan(step, sampler.init(jnp.zeros(2 * n)), keys)[1].mean(axis=0)

    y = np.random.default_rng(0).standard_normal((100, n), np.float32)
    return alike(chain, jax.random.split(KEY, draws), y, tolerance=0.05)


CASES = [
    Case("NumPyro: gradients of a negative binomial regression, 50,000 rows", stats.regression),
    Case("NumPyro: gradients of a mixture of 6 Gaussians, 5,000 rows", gaussian_mixture),
    Case("NumPyro: SVI for a Poisson factorisation of 500×300", poisson_factors),
    Case("blackjax: a step of tempered SMC, 20,000 particles", tempering, bar=0.97),
    Case("blackjax: one chain of HMC, with a 3×3 covariance", correlated_chain),
]
