"""State space models, in dynamax and cuthbert."""

from functools import partial
from typing import Any

import cuthbert
import jax
import jax.numpy as jnp
import numpy as np
from cuthbert.gaussian import kalman
from dynamax import hidden_markov_model as hmm
from dynamax import linear_gaussian_ssm as linear
from dynamax import nonlinear_gaussian_ssm as nonlinear

from benchmarks.harness import Case, Contest, alike

KEY = jax.random.key(0)


def noise(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def pendulum(steps: int = 5000, dt: float = 0.0125) -> Contest:
    """Särkkä, "Bayesian Filtering and Smoothing" (2013), example 5.1."""

    def swing(x: jax.Array) -> jax.Array:
        return x + dt * jnp.stack([x[1], -9.81 * jnp.sin(x[0])])

    model = nonlinear.ParamsNLGSSM(
        initial_mean=jnp.array([1.5, 0]),
        initial_covariance=0.1 * jnp.eye(2),
        dynamics_function=swing,
        dynamics_covariance=jnp.array([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]]),
        emission_function=lambda x: jnp.sin(x[:1]),
        emission_covariance=0.09 * jnp.eye(1),
    )

    def smooth(y: jax.Array) -> Any:
        extended = nonlinear.extended_kalman_smoother(model, y)
        unscented = nonlinear.unscented_kalman_smoother(model, y, nonlinear.UKFHyperParams())
        return extended.smoothed_means, unscented.smoothed_means

    angles = 1.2 * np.cos(2.85 * dt * np.arange(steps, dtype=np.float32))
    return alike(smooth, np.sin(angles)[:, None] + 0.3 * noise(steps, 1), tolerance=1e-2)


def tracker() -> Any:
    """A target that moves in a plane at nearly constant velocity, and whose position is seen."""
    weights = {"dynamics_weights": jnp.eye(4) + jnp.eye(4, k=2), "emission_weights": jnp.eye(2, 4)}
    return linear.LinearGaussianSSM(4, 2).initialize(KEY, **weights)[0]


def tracking(smoother: Any, steps: int) -> Contest:
    def smooth(model: Any, y: jax.Array) -> Any:
        posterior = smoother(model, y)
        return posterior.smoothed_means, posterior.marginal_loglik

    return alike(smooth, tracker(), noise(steps, 2).cumsum(0), tolerance=1e-2)


def em_step(model: Any, emissions: np.ndarray) -> Contest:
    start, properties = model.initialize(KEY)
    state = model.initialize_m_step_state(start, properties)

    def step(params: Any, emissions: jax.Array) -> Any:
        statistics, likelihoods = jax.vmap(partial(model.e_step, params))(emissions, None)
        return model.m_step(params, properties, statistics, state)[0], likelihoods

    return alike(step, start, emissions, tolerance=1e-2)


def square_root_filter(steps: int = 2000) -> Contest:
    f, h = jnp.eye(4) + jnp.eye(4, k=2), jnp.eye(2, 4)
    model = kalman.build_filter(
        jnp.zeros(4),
        jnp.eye(4),
        lambda _: (f, jnp.zeros(4), 0.3 * jnp.eye(4)),
        lambda y: (h, jnp.zeros(2), jnp.eye(2), y),
    )

    def run(y: jax.Array) -> Any:
        states = cuthbert.filter(model, y, model.init_prepare())
        return states.mean, states.log_normalizing_constant

    return alike(run, noise(steps, 2).cumsum(0))


CASES = [
    Case("dynamax: extended and unscented smoothers of a pendulum, 5,000 steps", pendulum, bar=10),
    Case(
        "dynamax: Kalman smoother, 4 states, 2,000 steps",
        partial(tracking, linear.lgssm_smoother, 2000),
    ),
    Case(
        "dynamax: parallel Kalman smoother, 4 states, 1,024 steps",
        partial(tracking, linear.parallel_lgssm_smoother, 1024),
    ),
    Case(
        "dynamax: EM step of a linear model, 6 states, 64 series of 200",
        lambda: em_step(linear.LinearGaussianSSM(6, 10), noise(64, 200, 10)),
    ),
    Case(
        "dynamax: EM step of a Gaussian HMM, 8 states, 20 series of 1,000",
        lambda: em_step(hmm.GaussianHMM(8, 5), noise(20, 1000, 5)),
    ),
    Case("cuthbert: square-root Kalman filter, 4 states, 2,000 steps", square_root_filter),
]
