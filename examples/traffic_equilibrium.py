"""Finds the traffic at which no driver has a quicker route, by Frank–Wolfe, and plots it."""

import argparse
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from numpy.typing import NDArray

from gophax import graph

SIDE, ZONES = 24, 40


class City(NamedTuple):
    places: NDArray[np.float64]  # each node's coordinates. The first ZONES nodes are the zones.
    edges: NDArray[np.int64]
    minutes: NDArray[np.float64]  # on an empty road
    capacity: NDArray[np.float64]
    demand: NDArray[np.float64]  # the trips from each zone to each zone


def city() -> City:
    """Streets and avenues, on two sides of a river with three bridges."""
    rng = np.random.default_rng(0)
    cells, streets = np.argwhere(np.ones((SIDE, SIDE))), graph.grid_edges((SIDE, SIDE), 4)
    tails, heads = cells[streets.T]
    avenue = ((tails == heads) & (tails % 8 == 4)).any(1)
    kept = avenue | (tails[:, 1] + heads[:, 1] != SIDE + 1)  # only avenues cross the river
    corners = cells + rng.uniform(-0.2, 0.2, cells.shape)

    # Edges that take no time join a zone to its block's corners. No route may pass through a zone.
    blocks = rng.choice(
        np.flatnonzero((cells < SIDE - 1).all(1) & (cells[:, 1] != SIDE // 2)), ZONES
    )
    around = ZONES + blocks[:, None] + [0, 1, SIDE, SIDE + 1]
    connectors = np.stack([np.arange(ZONES).repeat(4), around.ravel()], 1)
    edges = np.vstack([connectors, connectors[:, ::-1], ZONES + streets[kept]])
    lengths = np.linalg.norm(corners[streets[:, 0]] - corners[streets[:, 1]], axis=1)
    minutes = np.append(np.zeros(8 * ZONES), (lengths * np.where(avenue, 0.5, 1))[kept])
    capacity = np.append(np.full(8 * ZONES, np.inf), np.where(avenue, 1200, 300)[kept])
    places = np.vstack([cells[blocks] + 0.5, corners])
    return City(places, edges, minutes, capacity, rng.uniform(0, 18, (ZONES, ZONES)))


def equilibrium(town: City, steps: int) -> tuple[jax.Array, jax.Array]:
    """Return the flows, and each step's relative gap: the share of time that rerouting saves."""
    zones, nodes = np.arange(ZONES), len(town.places)

    def times(flows: jax.Array) -> jax.Array:
        """The congestion curve of the US Bureau of Public Roads."""
        return (1 + 0.15 * (flows / town.capacity) ** 4) * town.minutes

    def all_or_nothing(flows: jax.Array) -> tuple[jax.Array, jax.Array]:
        closed = np.arange(nodes) < ZONES
        return graph.assign(
            times(flows), town.edges, town.demand, zones, zones, nodes, no_through=closed
        )

    def step(flows: jax.Array, _: None) -> tuple[jax.Array, jax.Array]:
        target, quickest = all_or_nothing(flows)
        gap = 1 - jnp.vdot(town.demand, quickest) / jnp.vdot(flows, times(flows))

        # Bisection finds where Beckmann's potential, whose gradient is `times`, stops falling.
        def halve(i: jax.Array, share: jax.Array) -> jax.Array:
            slope = jnp.vdot(target - flows, times(flows + share * (target - flows)))
            return share - jnp.sign(slope) * 0.5 ** (i + 2)

        return flows + jax.lax.fori_loop(0, 20, halve, 0.5) * (target - flows), gap

    return jax.lax.scan(step, all_or_nothing(jnp.zeros(len(town.edges)))[0], length=steps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="take fewer steps")
    parser.add_argument("--output", default="traffic_equilibrium.png")
    args = parser.parse_args()

    town = city()
    flows, gaps = map(np.asarray, equilibrium(town, 20 if args.quick else 500))
    print(f"The relative gap fell from {gaps[0]:.2g} to {gaps[-1]:.2g} in {len(gaps)} steps.")

    figure = Figure(figsize=(10, 4.2), layout="constrained")
    left, right = figure.subplots(1, 2)
    roads = np.isfinite(town.capacity)
    lines = LineCollection(
        list(town.places[town.edges[roads], ::-1]),
        array=(flows / town.capacity)[roads],
        linewidths=0.3 + flows[roads] / 500,
        cmap="turbo",
    )
    left.add_collection(lines)
    left.scatter(town.places[:ZONES, 1], town.places[:ZONES, 0], c="black", s=8)
    left.set(title="traffic, and zones", xticks=[], yticks=[], aspect="equal")
    figure.colorbar(lines, label="flow over capacity")
    right.loglog(np.arange(1, len(gaps) + 1), gaps)
    right.set(title="relative gap", xlabel="step")
    figure.savefig(args.output, dpi=80)
    print(f"Wrote {args.output}.")


if __name__ == "__main__":
    main()
