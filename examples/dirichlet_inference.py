"""Fits a Dirichlet distribution to a posterior by variational inference, and plots its progress.

The model is a bag of words: shares ~ Dirichlet(1), and counts ~ Multinomial(shares). Its exact
posterior is known, so the plot can show how far the fit is from it.
"""

import argparse

import jax
import jax.numpy as jnp
import numpy as np
import scipy.special
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

from gophax import random

COUNTS = jnp.array([4000.0, 1200, 350, 90, 30, 8, 2, 0])
DRAWS = 256

State = tuple[jax.Array, jax.Array, jax.Array]


def loss(log_alpha: jax.Array, key: jax.Array) -> jax.Array:
    """An estimate of minus the evidence lower bound, up to terms whose mean gradient is 0."""
    alpha = jnp.exp(log_alpha)
    # The logarithm of random.dirichlet(key, alpha, (DRAWS,)), safe from underflow.
    log_shares = jax.nn.log_softmax(random.loggamma(key, alpha, (DRAWS, alpha.size)))
    log_joint = log_shares @ COUNTS
    # q is the fitted density. Holding its alpha fixed removes the gradient's noise at the optimum.
    log_q = log_shares @ (jax.lax.stop_gradient(alpha) - 1)
    return jnp.mean(log_q - log_joint)


def adam(state: State, key: jax.Array) -> tuple[State, jax.Array]:
    log_alpha, mean, square = state
    gradient = jax.grad(loss)(log_alpha, key)
    mean, square = 0.9 * mean + 0.1 * gradient, 0.99 * square + 0.01 * gradient**2
    log_alpha -= 0.03 * mean / jnp.sqrt(square + 1)
    return (log_alpha, mean, square), jnp.exp(log_alpha)


def divergence(alpha: ArrayLike, exact: ArrayLike) -> NDArray[np.float64]:
    """The Kullback-Leibler divergence of each row of alpha from the exact posterior."""
    q, p = np.asarray(alpha, float), np.asarray(exact, float)
    log_gamma, digamma = scipy.special.gammaln, scipy.special.digamma
    normalisers = log_gamma(q.sum(1)) - log_gamma(p.sum()) + (log_gamma(p) - log_gamma(q)).sum(1)
    return normalisers + ((q - p) * (digamma(q) - digamma(q.sum(1, keepdims=True)))).sum(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="take fewer steps")
    parser.add_argument("--output", default="dirichlet_inference.png")
    args = parser.parse_args()

    keys = jax.random.split(jax.random.key(0), 500 if args.quick else 1500)
    zeros = jnp.zeros_like(COUNTS)
    _, alphas = jax.lax.scan(adam, (zeros, zeros, zeros), keys)
    exact = COUNTS + 1
    distances = divergence(alphas, exact)
    with np.printoptions(precision=1, suppress=True):
        print(f"fitted: {np.asarray(alphas[-1])}\nexact:  {np.asarray(exact)}")
    print(f"The divergence fell from {distances[0]:.3g} to {distances[-1]:.2g}.")

    figure = Figure(figsize=(10, 4), layout="constrained")
    left, right = figure.subplots(1, 2)
    left.semilogy(distances)
    left.set(xlabel="step", ylabel="KL divergence from the exact posterior")
    for line, target in zip(right.semilogy(alphas), exact, strict=True):
        right.axhline(float(target), color=line.get_color(), linestyle=":")
    right.set(xlabel="step", ylabel="concentration (dotted: exact)")
    figure.savefig(args.output)
    print(f"Wrote {args.output}.")


if __name__ == "__main__":
    main()
