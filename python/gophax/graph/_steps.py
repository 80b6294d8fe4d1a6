"""The steps between the cells of a raster."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gophax._core import door
from gophax._core.constants import MAX_GRAPH_SIZE

_NEIGHBORS = (4, 8, 16, 6, 18, 26)


def stencil(where: str, neighbors: Any) -> tuple[int, int]:
    """Return the number of neighbours, and the number of axes that it implies."""
    place = door.choice(where, "neighbors", neighbors, _NEIGHBORS)
    return _NEIGHBORS[place], 2 + place // 3


def grid_steps(neighbors: int) -> NDArray[np.int32]:
    """Return the steps from a cell to its neighbours, as `[K, ndim]`.

    `neighbors` is 4, 8 or 16 on two axes, and 6, 18 or 26 on three. The steps come shortest
    first, and otherwise in lexical order. So the steps to 8 neighbours begin with those to 4.
    """
    return np.array(_steps(*stencil("graph.grid_steps", neighbors)), np.int32)


@functools.cache
def _steps(count: int, rank: int) -> tuple[tuple[int, ...], ...]:
    steps = [s for s in itertools.product(range(-2, 3), repeat=rank) if math.gcd(*s) == 1]
    return tuple(sorted(steps, key=lambda s: sum(x * x for x in s))[:count])


def grid_edges(shape: Sequence[int], neighbors: int = 8) -> NDArray[np.int32]:
    """Return the `[E, 2]` edges of a raster, whose cells are numbered as `ravel` orders them.

    There is one for each step that stays on the raster, so each pair of neighbours has two. They
    come in the order of `grid_steps`, and for each step in the order of their tails.
    """
    where = "graph.grid_edges"
    count, rank = stencil(where, neighbors)
    sizes = door.array(where, "shape", shape, door.INTEGERS)
    wanted = f"{rank} sizes, for {count} neighbors"
    if sizes.shape != (rank,):
        raise door.wrong_value(where, "shape", repr(shape), wanted)
    extent = [door.integer(where, "shape", n, door.NOT_NEGATIVE) for n in sizes]
    if math.prod(extent) > MAX_GRAPH_SIZE:
        raise door.wrong_value(where, "shape", repr(shape), f"of at most {MAX_GRAPH_SIZE} cells")
    cells = np.arange(math.prod(extent), dtype=np.int32).reshape(extent)

    def leaving(step: Sequence[int]) -> NDArray[np.int32]:
        """The cells from which this step stays on the raster."""
        axes = zip(step, extent, strict=True)
        return cells[*[slice(max(-s, 0), max(n - max(s, 0), 0)) for s, n in axes]]

    pairs = [(leaving(step), leaving([-s for s in step])) for step in _steps(count, rank)]
    edges, at = np.empty((sum(tails.size for tails, _ in pairs), 2), np.int32), 0
    for tails, heads in pairs:
        part = edges[at : at + tails.size].reshape(*tails.shape, 2)
        part[..., 0], part[..., 1], at = tails, heads, at + tails.size
    return edges
