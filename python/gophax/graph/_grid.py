"""Shortest paths on a cost raster."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gophax._core import door
from gophax._core.arrays import Array, Shape, namespace
from gophax._core.constants import TIES_NAMES, Ties
from gophax.graph import _operands, _ops, _routes, _steps


def grid_distances(
    cost: Array,
    sources: Array,
    *,
    neighbors: int = 8,
    spacing: float | Sequence[float] = 1.0,
    cut_corners: bool = True,
    targets: Array | None = None,
    limit: Array = math.inf,
    nearest: bool = False,
    ties: Ties = "split",
    per_step: bool = False,
    paired: bool = False,
) -> Array:
    """Return the least cost of travel from each source to each cell of a raster.

    A step costs its length times the mean cost of the cells that it touches. Those are its two
    ends, and for a knight's move also the two cells between.

    Args:
        cost: `[..., H, W]`, or `[..., D, H, W]`. A cell that is inf, NaN or masked is a barrier.
        sources: the coordinates of a cell, or `[S, ndim]`. With `nearest`, it may be a boolean
            raster, whose true cells are the sources.
        neighbors: 4, 8 with diagonal steps, or 16 with knight's moves too. 6, 18 and 26 mean
            that the raster has three axes.
        spacing: the size of a cell, as one number or one for each axis. It must be static.
        cut_corners: if False, no diagonal step passes a barrier on any side.
        targets: a cell, or `[T, ndim]`, in place of all cells.
        per_step: if True, `cost` is `[..., K, H, W]`: the whole cost of leaving each cell by each
            of `grid_steps(neighbors)`. A step that is inf, NaN or masked is barred.
        limit, nearest, ties, paired: as for `distances`.

    Returns:
        `[..., S, H, W]`, or `[..., S, T]`, or for pairs `[..., S]`, differentiable in `cost`. A
        cell that is not reached is at inf, and has a zero derivative.

    A negative cost, or a cell out of range, raises an error that names it.
    """
    where, steps = "graph.grid_distances", (neighbors, spacing, cut_corners, per_step)
    call, query, _ = _search(
        where, cost, sources, targets, limit, steps, nearest=nearest, paired=paired
    )
    return call.matrix(_ops.grid, query.shape, ties=door.choice(where, "ties", ties, TIES_NAMES))


def grid_routes(
    cost: Array,
    sources: Array,
    targets: Array,
    *,
    max_length: int | None = None,
    neighbors: int = 8,
    spacing: float | Sequence[float] = 1.0,
    cut_corners: bool = True,
    limit: Array = math.inf,
    per_step: bool = False,
) -> Array:
    """Return the cells of a least-cost path from each source to its own target.

    The result is `[..., S, max_length, ndim]`. It holds both ends, and is padded with -1. Where
    there is no path, all of it is padding. `max_length` is as for `routes`, and the other
    arguments as for `grid_distances`, whose `ties="tree"` follows the same path.
    """
    where, steps = "graph.grid_routes", (neighbors, spacing, cut_corners, per_step)
    call, query, extent = _search(where, cost, sources, targets, limit, steps, paired=True)
    cell_shape = (len(extent),)  # a route gives each cell as its coordinates
    guess = 2 * sum(extent)  # the length to try first, if there is no max_length
    return _routes.padded(where, _ops.grid_routes, call, query.rows, cell_shape, max_length, guess)


def grid_nearest_source(
    cost: Array,
    sources: Array,
    *,
    neighbors: int = 8,
    spacing: float | Sequence[float] = 1.0,
    cut_corners: bool = True,
    targets: Array | None = None,
    limit: Array = math.inf,
    per_step: bool = False,
) -> Array:
    """Return, for each cell, the index in `sources` of the source with the least cost to it.

    The result is `[..., H, W]`, or `[..., T]`. It holds the first source if several tie, and -1
    if none reaches the cell. The sources of a boolean raster are numbered as `np.argwhere` lists
    them. The arguments are those of `grid_distances`.
    """
    where, steps = "graph.grid_nearest_source", (neighbors, spacing, cut_corners, per_step)
    call, query, _ = _search(where, cost, sources, targets, limit, steps, nearest=True)
    return call.matrix(_ops.grid_nearest, query.shape)


def _search(
    where: str,
    cost: Any,
    sources: Any,
    targets: Any,
    limit: Any,
    steps: tuple[Any, Any, bool, bool],
    *,
    nearest: bool = False,
    paired: bool = False,
) -> tuple[_ops.Call, _operands.Query, Shape]:
    """Check the arguments of a search. The last result is the shape of the raster."""
    neighbors, spacing, cut_corners, per_step = steps
    xp = namespace(cost, sources, targets, limit)
    neighbors, rank = _steps.stencil(where, neighbors)
    axes = ("K",) * bool(per_step) + ("D", "H", "W")[-rank:]
    cost = _operands.costs(where, xp, "cost", cost, axes)
    extent, sizes = cost.shape[-rank:], _cell_size(where, spacing, rank)
    if per_step:
        _check_per_step(where, cost.shape, axes, neighbors, sizes, cut_corners)
    # The ops take the cost as [..., steps, layers, H, W], and a mask of sources as a vector.
    reshapes = [(0, _ops.Reshape(len(axes), (neighbors if per_step else 1, *(1, *extent)[-3:])))]

    mask = door.array(where, "sources", sources)
    if mask.dtype == bool:
        _check_mask(where, mask.shape, extent, nearest)
        sources = np.empty((0, rank), np.int32)
        reshapes.append((-1, _ops.Reshape(rank, (math.prod(extent),))))
    else:
        mask = _operands.NO_MASK
    query = _operands.query(where, xp, sources, targets, extent, nearest, paired)
    limit = _operands.number(where, "limit", limit, cost.dtype)
    keywords = query.search_keywords | {"neighbors": neighbors, "cut_corners": bool(cut_corners)}
    keywords.update(zip(("dz", "dy", "dx"), (1.0, *sizes)[-3:], strict=True))
    operands = cost, query.sources, query.targets, limit, mask
    return _ops.Call(operands, keywords, tuple(reshapes)), query, extent


def _check_per_step(
    where: str, shape: Shape, axes: Sequence[str], count: int, sizes: list[float], cut_corners: bool
) -> None:
    if shape[-len(axes)] != count:
        wanted = f"[..., {count}, {', '.join(axes[1:])}], a raster for each step"
        raise door.wrong_shape(where, "cost", shape, wanted)
    if set(sizes) != {1}:
        hint = "Multiply each step's cost by its length."
        raise door.wrong_value(where, "spacing", sizes, "1 with per_step", hint)
    if not cut_corners:
        hint = "Give the steps that pass a barrier the cost inf."
        raise door.wrong_value(where, "cut_corners", False, "True with per_step", hint)


def _check_mask(where: str, shape: Shape, extent: Shape, nearest: bool) -> None:
    if not nearest:
        hint = "np.argwhere gives them. A boolean raster is only for the nearest source."
        raise door.wrong_type(where, "sources", "bool", "integers", hint)
    if shape[-len(extent) :] != extent:
        raise door.wrong_shape(where, "sources", shape, f"that of the raster, {extent}")


def _cell_size(where: str, spacing: float | Sequence[float], rank: int) -> list[float]:
    if type(spacing) is float and 0 < spacing < math.inf:
        return [spacing] * rank
    given = door.array(where, "spacing", spacing, door.REALS)
    try:
        sizes: list[float] = np.broadcast_to(np.asarray(given, float), rank).tolist()
    except (TypeError, ValueError):
        sizes = [math.nan]
    if not all(0 < size < math.inf for size in sizes):
        wanted = f"one or {rank} positive numbers, and static under jit"
        raise door.wrong_value(where, "spacing", repr(spacing), wanted)
    return sizes
