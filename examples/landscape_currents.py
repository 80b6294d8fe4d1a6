"""Maps where animals would cross a landscape, and which cells that depends on.

The landscape is a network of resistors, in which gentle ground conducts well. In each of many
overlapping windows, a current flows from the middle to points all round the rim. The map sums these
currents. The windows have the same edges, so they are solved side by side. The gradient of their
isolation, the mean log resistance from middle to rim, says how much each cell matters. The
elevation model is matplotlib's sample.
"""

import argparse

import jax
import jax.numpy as jnp
import numpy as np
from matplotlib import cbook
from matplotlib.figure import Figure

from gophax import graph

SIDE = 41  # of a window, in cells
SPACING = (93.0, 74.0)  # metres between rows, and between columns

EDGES = graph.grid_edges((SIDE, SIDE), neighbors=4)
EDGES = EDGES[EDGES[:, 0] < EDGES[:, 1]]  # each edge once, since it conducts both ways
ANGLES = np.arange(16) * np.pi / 8
RIM_ROWS, RIM_COLUMNS = np.rint(SIDE // 2 * (1 + np.array([np.sin(ANGLES), np.cos(ANGLES)])))
RIM = (RIM_ROWS * SIDE + RIM_COLUMNS).astype(int)
MIDDLE = SIDE**2 // 2


def in_series(quality: jax.Array, ends: jax.Array) -> jax.Array:
    """The conductance of each edge, which crosses half of each of its two cells.
    `quality` is each cell's conductivity, and `ends` has the numbers of each edge's cells."""
    return 2 / (1 / quality.ravel()[ends]).sum(-1)


@jax.jit
def current_map(quality: jax.Array, ends: jax.Array) -> jax.Array:
    flows = graph.currents(in_series(quality, ends), EDGES, MIDDLE, RIM, SIDE**2)
    return jnp.zeros(quality.size).at[ends].add(flows[..., None] / 2).reshape(quality.shape)


def isolation(quality: jax.Array, ends: jax.Array) -> jax.Array:
    conductance = in_series(quality, ends)
    return jnp.log(
        graph.resistance_distances(conductance, EDGES, MIDDLE, SIDE**2, targets=RIM)
    ).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="use fewer windows")
    parser.add_argument("--output", default="landscape_currents.png")
    args = parser.parse_args()

    with np.load(str(cbook.get_sample_data("jacksboro_fault_dem.npz", asfileobj=False))) as model:
        elevation = model["elevation"][130:240, 100:220].astype(np.float32)
    quality = jnp.exp(-14 * jnp.hypot(*jnp.gradient(elevation, *SPACING)))
    cells = np.arange(quality.size, dtype=np.int32).reshape(quality.shape)
    step = 10 if args.quick else 1
    windows = np.lib.stride_tricks.sliding_window_view(cells, (SIDE, SIDE))[::step, ::step]
    ends = windows.reshape(-1, SIDE**2)[:, EDGES]  # [window, edge, 2], in the whole raster

    current = current_map(quality, ends)
    # Doubling every conductance halves every resistance, so these shares sum to 1.
    share = -quality * jax.jit(jax.grad(isolation))(quality, ends)
    print(f"{len(ends)} windows. The cells' shares of their resistance sum to {share.sum():.3f}.")

    figure = Figure(figsize=(12, 4.8), layout="constrained")
    inner = (slice(SIDE // 2, -(SIDE // 2)),) * 2
    panels = [
        ("Ease of movement", quality, "Greens"),
        ("Current", current, "inferno"),
        ("Sensitivity of isolation to each cell", share, "magma_r"),
    ]
    for axes, (title, values, colours) in zip(figure.subplots(1, 3), panels, strict=True):
        shown = np.asarray(values[inner])
        axes.imshow(
            shown, cmap=colours, vmax=np.quantile(shown, 0.995), aspect=SPACING[0] / SPACING[1]
        )
        axes.set(title=title, xticks=[], yticks=[])
    figure.savefig(args.output, dpi=80)
    print(f"Wrote {args.output}.")


if __name__ == "__main__":
    main()
