"""Fits a truncated beta distribution to a posterior by variational inference, and plots the two.

A diagnostic test has a known sensitivity and specificity, and a survey counts its positives. The
prevalence is known to lie between LOW and HIGH, and the data press it against the lower bound.
The truncated fit is sampled by inverting its distribution function, so the gradient with respect
to both shapes goes through `betaincinv` and `betainc`.
"""

import argparse

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.stats import beta
from matplotlib.figure import Figure

from gophax import special

TESTED, POSITIVE = 400, 38
SENSITIVITY, SPECIFICITY = 0.9, 0.97
LOW, HIGH = 0.07, 0.3
DRAWS = 128

State = tuple[jax.Array, jax.Array, jax.Array]


def log_likelihood(prevalence: jax.Array) -> jax.Array:
    rate = SENSITIVITY * prevalence + (1 - SPECIFICITY) * (1 - prevalence)
    return POSITIVE * jnp.log(rate) + (TESTED - POSITIVE) * jnp.log1p(-rate)


def shapes(parameters: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The shapes, from the log-odds of the mean and the logarithm of the concentration."""
    mean, total = jax.nn.sigmoid(parameters[0]), jnp.exp(parameters[1])
    return total * mean, total * (1 - mean)


def log_fit(parameters: jax.Array, x: jax.Array) -> jax.Array:
    """The log density at x of the beta distribution, truncated to lie between LOW and HIGH."""
    a, b = shapes(parameters)
    mass = special.betaincc(a, b, LOW) - special.betaincc(a, b, HIGH)
    return beta.logpdf(x, a, b) - jnp.log(mass)


def loss(parameters: jax.Array, key: jax.Array) -> jax.Array:
    """An estimate of minus the evidence lower bound, up to terms whose mean gradient is 0."""
    a, b = shapes(parameters)
    low, high = special.betainc(a, b, LOW), special.betainc(a, b, HIGH)
    levels = jax.random.uniform(key, (DRAWS,), minval=1e-5, maxval=1 - 1e-5)
    x = special.betaincinv(a, b, low + levels * (high - low))
    return jnp.mean(log_fit(jax.lax.stop_gradient(parameters), x) - log_likelihood(x))


def adam(state: State, key: jax.Array) -> tuple[State, None]:
    parameters, mean, square = state
    gradient = jax.grad(loss)(parameters, key)
    mean, square = 0.9 * mean + 0.1 * gradient, 0.99 * square + 0.01 * gradient**2
    return (parameters - 0.05 * mean / jnp.sqrt(square + 1e-2), mean, square), None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="take fewer steps")
    parser.add_argument("--output", default="truncated_posterior.png")
    args = parser.parse_args()

    keys = jax.random.split(jax.random.key(0), 800 if args.quick else 2000)
    start = jnp.array([-1.5, 2.0]), jnp.zeros(2), jnp.ones(2)
    (parameters, _, _), _ = jax.lax.scan(adam, start, keys)

    # With one unknown, a grid gives the exact posterior.
    grid = np.linspace(LOW, HIGH, 2000, dtype=np.float32)
    logs = jax.jit(lambda x: (log_fit(parameters, x), log_likelihood(x)))(grid)
    fitted, exact = np.exp(np.array(logs, float))
    exact /= np.trapezoid(exact, grid)
    a, b = shapes(parameters)
    divergence = np.trapezoid(fitted * np.log(fitted / exact), grid)
    print(f"Beta({a:.1f}, {b:.1f}) on [{LOW}, {HIGH}] has a divergence of {divergence:.1e}.")
    means = [np.trapezoid(grid * density, grid) for density in (fitted, exact)]
    print(f"The mean prevalence is {means[0]:.4f}, and exactly {means[1]:.4f}.")

    figure = Figure(figsize=(6, 4), layout="constrained")
    panel = figure.subplots()
    panel.plot(grid, fitted, label="truncated beta")
    panel.plot(grid, exact, ":", label="exact posterior")
    panel.set(xlabel="prevalence", ylabel="density")
    panel.legend()
    figure.savefig(args.output)
    print(f"Wrote {args.output}.")


if __name__ == "__main__":
    main()
