"""Learns a cost raster from the distances observed between a few stations, and plots it."""

import argparse

import jax
import jax.numpy as jnp
import numpy as np
from matplotlib.figure import Figure

from gophax import graph

SIDE = 64

State = tuple[jax.Array, jax.Array, jax.Array]


def landscape() -> jax.Array:
    """Open ground with a marsh, a ridge, and a road that crosses the ridge."""
    y, x = np.mgrid[:SIDE, :SIDE] / SIDE
    marsh = 1.5 * np.exp(-((x - 0.25) ** 2 + (y - 0.72) ** 2) / 0.015)
    ridge = 1.3 * np.exp(-((x - 0.68) ** 2) / 0.006)
    road = np.exp(-((y - 0.3 - 0.08 * np.sin(6 * x)) ** 2) / 0.002)
    return jnp.exp((marsh + ridge) * (1 - road) - 0.7 * road)


def between(cost: jax.Array, stations: jax.Array) -> jax.Array:
    """The distance of each pair of stations."""
    matrix = graph.grid_distances(cost, stations, targets=stations)
    return matrix[np.triu_indices(len(stations), 1)]


def loss(log_cost: jax.Array, stations: jax.Array, observed: jax.Array) -> jax.Array:
    misfit = jnp.log(between(jnp.exp(log_cost), stations) / observed)
    # Many rasters give the same distances. This prefers a smooth one.
    roughness = sum(jnp.mean(jnp.diff(log_cost, axis=axis) ** 2) for axis in (0, 1))
    return jnp.mean(misfit**2) + 0.02 * roughness


def fit(stations: jax.Array, observed: jax.Array, steps: int) -> jax.Array:
    def adam(state: State, rate: jax.Array) -> tuple[State, None]:
        log_cost, mean, square = state
        gradient = jax.grad(loss)(log_cost, stations, observed)
        mean, square = 0.9 * mean + 0.1 * gradient, 0.99 * square + 0.01 * gradient**2
        return (log_cost - rate * mean / jnp.sqrt(square + 1e-14), mean, square), None

    zeros = jnp.zeros((SIDE, SIDE))
    (log_cost, _, _), _ = jax.lax.scan(adam, (zeros, zeros, zeros), jnp.linspace(0.05, 0, steps))
    return jnp.exp(log_cost)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="take fewer steps")
    parser.add_argument("--output", default="learn_costs.png")
    args = parser.parse_args()

    cells = np.random.default_rng(0).choice(SIDE * SIDE, 100, replace=False)
    stations, unseen = jnp.split(jnp.stack(np.divmod(cells, SIDE), axis=1), [60])
    truth = landscape()
    learned = fit(stations, between(truth, stations), 40 if args.quick else 400)
    for name, cost in (("uniform", jnp.ones_like(truth)), ("learned", learned)):
        error = jnp.abs(between(cost, unseen) / between(truth, unseen) - 1).mean()
        print(f"With {name} costs, distances between other places are {error:.1%} off.")

    figure = Figure(figsize=(9, 4), layout="constrained")
    panels = figure.subplots(1, 2)
    for axes, title, cost in zip(panels, ("true", "learned"), (truth, learned), strict=True):
        image = axes.imshow(cost, norm="log", vmin=truth.min(), vmax=truth.max())
        axes.scatter(stations[:, 1], stations[:, 0], c="white", s=6)
        axes.set(title=f"{title} cost, and stations", xticks=[], yticks=[])
    figure.colorbar(image, ax=panels)
    figure.savefig(args.output)
    print(f"Wrote {args.output}.")


if __name__ == "__main__":
    main()
