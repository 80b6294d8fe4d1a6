"""Fits a Gaussian field to noisy readings on a 500×500 grid, and plots the posterior.

The prior is a Matérn field, written as a sparse precision matrix (Lindgren, Rue and Lindström,
2011). L-BFGS maximises the marginal likelihood over the field's range, its size (the standard
deviation) and the noise. The posterior's precision is sparse too, and one factorisation gives the
posterior's mean, its standard deviation and a draw.
"""

import argparse
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import scipy.optimize
import scipy.sparse as sp
from jax.experimental.sparse import BCOO
from matplotlib.figure import Figure

from gophax import sparse

jax.config.update("jax_enable_x64", True)


def prior_terms(side: int) -> BCOO:
    """I, 2L and L², the terms of (κ² + L)² for the grid's Laplacian L, on one sparsity pattern."""
    path = sp.eye_array(side, k=1) + sp.eye_array(side, k=-1)
    path = sp.diags_array(path.sum(0)) - path
    laplacian: Any = sp.kronsum(path, path).tocsr()
    square = (laplacian @ laplacian).tocoo()
    rows, columns = square.coords
    terms = np.stack([rows == columns, 2 * laplacian[rows, columns], square.data], 1)
    return BCOO((jnp.asarray(terms), jnp.stack(square.coords, 1)), shape=(*square.shape, 3))


def precision(parameters: jax.Array, terms: BCOO, counts: jax.Array) -> BCOO:
    """The precision of the field, given `counts` readings in each cell. Zeros give the prior.
    The parameters are the logarithms of the range, the size and the noise."""
    reach, size, noise = jnp.exp(parameters)
    kappa2 = 8 / reach**2
    prior = terms.data @ kappa2 ** jnp.array([2, 1, 0]) / (4 * np.pi * kappa2 * size**2)
    readings = terms.data[:, 0] * counts[terms.indices[:, 0]] / noise**2
    return BCOO((prior + readings, terms.indices), shape=terms.shape[:2])


@jax.jit
@jax.value_and_grad
def loss(parameters: jax.Array, terms: BCOO, counts: jax.Array, y: jax.Array) -> jax.Array:
    """Minus twice the log marginal likelihood, over the number of readings, less a constant.
    A cell has at most one reading, and y is 0 where it has none."""
    prior = sparse.slogdet(precision(parameters, terms, 0 * counts), assume_a="pos")
    posterior = sparse.factor(precision(parameters, terms, counts), assume_a="pos")
    variance = jnp.exp(2 * parameters[2])
    misfit = y @ (y - posterior.solve(y / variance)) / variance
    return (misfit + posterior.slogdet()[1] - prior[1]) / counts.sum() + jnp.log(variance)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="use a 50×50 grid")
    parser.add_argument("--output", default="gaussian_field.png")
    args = parser.parse_args()

    side, rng = 50 if args.quick else 500, np.random.default_rng(0)
    terms, truth = prior_terms(side), jnp.log(jnp.array([side / 5, 1, 0.2]))
    prior = sparse.factor(precision(truth, terms, jnp.zeros(side**2)), assume_a="pos")
    # Readings are dense in the west and scarce in the east.
    chance = np.tile(np.geomspace(30, 0.03, side), side) / side
    counts = jnp.asarray(rng.random(side**2) < chance, float)
    y = counts * (prior.sample(rng.normal(size=side**2)) + 0.2 * rng.normal(size=side**2))

    guess = np.log([side / 10, 0.5, 0.5])
    fit = scipy.optimize.minimize(loss, guess, (terms, counts, y), "L-BFGS-B", jac=True, tol=1e-6)
    print(f"{counts.sum():.0f} readings. Range, size and noise: {np.exp(fit.x).round(2)},")
    print(f"where the truth is {np.exp(truth).round(2)}.")

    posterior = sparse.factor(precision(jnp.asarray(fit.x), terms, counts), assume_a="pos")
    mean = posterior.solve(y / np.exp(2 * fit.x[2]))
    panels = [
        ("Mean", mean, "RdBu_r"),
        ("Standard deviation", jnp.sqrt(posterior.inverse_diagonal()), "magma"),
        ("A draw", mean + posterior.sample(rng.normal(size=side**2)), "RdBu_r"),
    ]
    figure = Figure(figsize=(13, 4), layout="constrained")
    for axes, (title, values, colours) in zip(figure.subplots(1, 3), panels, strict=True):
        figure.colorbar(axes.imshow(values.reshape(side, side), cmap=colours))
        axes.set(title=title, xticks=[], yticks=[])
    figure.savefig(args.output, dpi=80)
    print(f"Wrote {args.output}.")


if __name__ == "__main__":
    main()
