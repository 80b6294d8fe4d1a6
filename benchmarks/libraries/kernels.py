"""Gaussian processes in GPJax, and optimal transport in OTT."""

from typing import Any

import equinox
import gpjax
import jax
import jax.numpy as jnp
import numpy as np
from ott.geometry import costs, pointcloud
from ott.solvers import linear

from benchmarks.harness import Case, Contest, alike


@jax.enable_x64()
def regression(rows: int, inducing: int = 0, tasks: int = 0) -> Contest:
    """The gradient of the marginal likelihood or, with inducing points, of its lower bound.
    If `tasks` is not 0, it is mapped over that many data sets."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(tasks, rows, 3) if tasks else (rows, 3))
    y = np.sin(x.sum(-1, keepdims=True)) + 0.1 * rng.normal(size=(*x.shape[:-1], 1))
    kernel = gpjax.kernels.Matern52(lengthscale=jnp.ones(3))
    prior = gpjax.gps.Prior(mean_function=gpjax.mean_functions.Constant(), kernel=kernel)
    model, objective = prior * gpjax.likelihoods.Gaussian(), gpjax.objectives.conjugate_mll
    if inducing:
        family = gpjax.variational_families.CollapsedVariationalGaussian
        model = family(model=model, inducing_inputs=jnp.asarray(x[:inducing]))
        objective = gpjax.objectives.collapsed_elbo
    parameters, structure = equinox.partition(model, equinox.is_inexact_array)

    @jax.value_and_grad
    def score(parameters: Any, x: jax.Array, y: jax.Array) -> jax.Array:
        return objective(equinox.combine(parameters, structure), gpjax.Dataset(X=x, y=y))

    program = jax.vmap(score, (None, 0, 0)) if tasks else score
    return alike(program, parameters, x, y, tolerance=1e-6)


def gaussian_transport(count: int = 50, n: int = 4) -> Contest:
    """Sinkhorn's algorithm between two mixtures of Gaussians, with the Bures distance as cost."""

    def distance(x: jax.Array, y: jax.Array) -> Any:
        geometry = pointcloud.PointCloud(x, y, cost_fn=costs.Bures(n), epsilon=1.0)
        return linear.solve(geometry).reg_ot_cost

    rng = np.random.default_rng(0)
    means, roots = rng.normal(size=(2, count, n)), rng.normal(size=(2, count, n, 2 * n))
    covariances = (roots @ roots.mT / n).reshape(2, count, -1)
    return alike(distance, *np.concatenate([means, covariances], -1, dtype=np.float32))


CASES = [
    Case("GPJax: gradient of an exact likelihood, 1,000 points", lambda: regression(1000), bar=1.5),
    Case("GPJax: the same for 200 tasks of 24 points", lambda: regression(24, tasks=200)),
    Case("GPJax: 5,000 points and 50 inducing points", lambda: regression(5000, inducing=50)),
    Case("OTT: Sinkhorn between two mixtures of 50 Gaussians", gaussian_transport),
]
