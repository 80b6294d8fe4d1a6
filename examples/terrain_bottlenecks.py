"""Maps which cells matter most to travel across real terrain.

Differentiate the mean travel time between many places with respect to each cell's cost, and you get
the traffic that the cell carries. The elevation model is the one that matplotlib ships.
"""

import argparse

import jax
import jax.numpy as jnp
import numpy as np
from matplotlib import cbook
from matplotlib.colors import LightSource, LogNorm
from matplotlib.figure import Figure

from gophax import graph

SPACING = (93.0, 74.0)  # metres between rows, and between columns


def pace(elevation: jax.Array) -> jax.Array:
    """Hours for each metre walked, by Tobler's hiking function on the steepest slope."""
    slope = jnp.hypot(*jnp.gradient(elevation, *SPACING))
    return jnp.exp(3.5 * (slope + 0.05)) / 6000


def mean_hours(cost: jax.Array, places: jax.Array) -> jax.Array:
    return graph.grid_distances(cost, places, targets=places, spacing=SPACING).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="travel between fewer places")
    parser.add_argument("--output", default="terrain_bottlenecks.png")
    args = parser.parse_args()

    with np.load(str(cbook.get_sample_data("jacksboro_fault_dem.npz", asfileobj=False))) as model:
        elevation = model["elevation"].astype(np.float32)
    places = np.random.default_rng(0).integers(0, elevation.shape, (20 if args.quick else 400, 2))
    cost = pace(jnp.asarray(elevation))

    hours, gradient = jax.jit(jax.value_and_grad(mean_hours))(cost, places)
    # A distance is the sum of cost times gradient, so these are each cell's share of all travel.
    share = np.asarray(cost * gradient / hours)
    busiest = np.sort(share, axis=None)[-share.size // 100 :].sum()
    print(f"The mean trip takes {hours:.1f} hours, {busiest:.0%} of it on 1% of the cells.")

    figure = Figure(figsize=(8, 7), layout="constrained")
    axes = figure.subplots()
    relief = LightSource().hillshade(elevation, dy=SPACING[0], dx=SPACING[1])
    axes.imshow(relief, cmap="gray", alpha=0.5)
    scale = LogNorm(share.max() / 100, share.max())
    busy = np.ma.masked_less(share, share.max() / 100)
    image = axes.imshow(busy, cmap="inferno_r", norm=scale, aspect=SPACING[0] / SPACING[1])
    axes.set(title=f"Walking between {len(places)} places", xticks=[], yticks=[])
    figure.colorbar(image, label="share of all travel time", shrink=0.6)
    figure.savefig(args.output)
    print(f"Wrote {args.output}.")


if __name__ == "__main__":
    main()
