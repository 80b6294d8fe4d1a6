"""Learns what each kind of ground costs from observed routes alone, and plots the result.

The best route is the gradient of the distance with respect to the costs. Its own derivative is zero
almost everywhere, so two rules supply a useful one: the blackbox rule (Vlastelica et al., 2020),
and perturbation (Berthet et al., 2020).
"""

import argparse
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from matplotlib.figure import Figure

from gophax import graph

SIDE = 16
COLOURS = np.array([[0.8, 0.7, 0.5], [0.5, 0.8, 0.3], [0.1, 0.4, 0.2], [0.2, 0.4, 0.8]])
COSTS = np.array([1.0, 2.0, 4.0, 9.0])  # of track, grass, forest and water

Layers = list[jax.Array]
Loss = Callable[[jax.Array, jax.Array, jax.Array], jax.Array]


def length(cost: jax.Array) -> jax.Array:
    """The sum over a batch of maps of the distance from corner to corner."""
    return graph.grid_distances(cost, (0, 0), targets=(SIDE - 1, SIDE - 1), ties="tree").sum()


route = jax.grad(length)  # how far the best route runs in each cell


def blackbox(cost: jax.Array, observed: jax.Array, key: jax.Array) -> jax.Array:
    """A loss whose gradient is (route(cost + λ g) − route(cost)) / λ, for g = route − observed."""
    fixed, strength = jax.lax.stop_gradient(cost), 2.0
    nudged = jnp.maximum(fixed + strength * (route(fixed) - observed), 0)
    return jnp.vdot(cost, route(nudged) - route(fixed)) / strength


def perturbed(cost: jax.Array, observed: jax.Array, key: jax.Array) -> jax.Array:
    """The Fenchel–Young loss: the observed route's length, less the best under noisy costs."""
    noisy = jnp.maximum(cost + 0.1 * jax.random.normal(key, (4, *cost.shape)), 0)
    return jnp.vdot(cost, observed) - length(noisy) / len(noisy)


def maps(rng: np.random.Generator, count: int) -> tuple[jax.Array, jax.Array]:
    """Noisy pictures of patchy ground, and its true costs."""
    field = jax.image.resize(rng.normal(size=(count, 7, 7, 4)), (count, SIDE, SIDE, 4), "linear")
    ground = np.asarray(field).argmax(-1)
    pictures = COLOURS[ground] + 0.03 * rng.normal(size=(*ground.shape, 3))
    return jnp.asarray(pictures), jnp.asarray(COSTS[ground])


def predict(layers: Layers, pictures: jax.Array) -> jax.Array:
    """A small network from colour to cost. Routes ignore scale, so the mean cost is set to 1."""
    hidden = jnp.tanh(4 * (pictures - 0.5) @ layers[0] + layers[1])
    cost = jnp.exp(hidden @ layers[2])
    return cost / cost.mean()


def fit(loss: Loss, layers: Layers, pictures: jax.Array, observed: jax.Array, steps: int) -> Layers:
    def step(layers: Layers, key: jax.Array) -> tuple[Layers, None]:
        pick, noise = jax.random.split(key)
        batch = jax.random.randint(pick, (32,), 0, len(pictures))
        seen, taken = pictures[batch], observed[batch]
        slopes = jax.grad(lambda p: loss(predict(p, seen), taken, noise))(layers)
        size = jnp.sqrt(sum(jnp.vdot(s, s) for s in slopes)) + 1e-9
        return [p - 0.03 * s / size for p, s in zip(layers, slopes, strict=True)], None

    return jax.lax.scan(step, layers, jax.random.split(jax.random.key(0), steps))[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="take fewer steps")
    parser.add_argument("--output", default="learn_routes.png")
    args = parser.parse_args()

    rng = np.random.default_rng(0)
    (pictures, costs), (unseen, truth) = maps(rng, 200), maps(rng, 200)
    start = [jnp.asarray(0.3 * rng.normal(size=shape)) for shape in [(3, 16), (16,), (16,)]]
    guesses = {"untrained": predict(start, unseen)}
    for loss in (blackbox, perturbed):
        layers = fit(loss, start, pictures, route(costs), 20 if args.quick else 400)
        guesses[loss.__name__] = predict(layers, unseen)
    for name, cost in guesses.items():
        excess = jnp.vdot(truth, route(cost)) / length(truth) - 1
        print(f"{name}: routes on unseen maps cost {excess:.1%} more than the best.")

    figure = Figure(figsize=(10, 2.8), layout="constrained")
    panels = {"a map": truth, **guesses}
    for axes, (name, cost) in zip(figure.subplots(1, 4), panels.items(), strict=True):
        axes.imshow(unseen[0].clip(0, 1) if cost is truth else jnp.log(cost[0]), cmap="gray_r")
        rows, columns = graph.grid_routes(cost[0], (0, 0), (SIDE - 1, SIDE - 1)).T
        axes.plot(columns, rows, color="red")
        axes.set(title=name, xticks=[], yticks=[])
    figure.savefig(args.output, dpi=80)
    print(f"Wrote {args.output}.")


if __name__ == "__main__":
    main()
