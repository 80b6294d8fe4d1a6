"""The derivatives of shortest paths.

A search takes the weights, the edges (unless it is on a grid), the sources, the targets, a limit
and a mask (`no_through`, or on a grid the sources as a boolean raster). Its JVP and VJP take those,
then a trail, and last the tangent or cotangent. The keyword `r` is the number of rows of the
result: one for each source, or 1 if `nearest` is set. A trail has the shape `(r, 3, k)`, where the
keyword `k` is the number of nodes, or 0 if no trail is saved.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from gophax._core.arrays import Array, guess
from gophax._core.jax import defconstant, defjvp, defmultilinear, deftranspose
from gophax._core.op import Op
from gophax.graph import _ops

_Arrays = Sequence[Array]

_MAX_TRAILS = 4  # the most searches that are saved for each set of weights


def define_transposes(jvp: Op, vjp: Op, sources: int) -> None:
    """Declare that `jvp` and `vjp` multiply their last operand by a Jacobian J and by Jᵀ.

    `sources` is the position of the operand that holds the sources.
    """

    @deftranspose(jvp)
    def _(cotangents: _Arrays, operands: _Arrays, linear: Any, **keywords: Any) -> Any:
        *fixed, tangent = operands
        gradient = _sum_over_sources(vjp, sources, fixed, tangent, *cotangents, **keywords)
        return *[None] * len(fixed), gradient

    @deftranspose(vjp)
    def _(cotangents: _Arrays, operands: _Arrays, linear: Any, **keywords: Any) -> Any:
        *fixed, _ = operands
        return *[None] * len(fixed), *jvp(*fixed, *cotangents, **keywords)


def _sum_over_sources(
    vjp: Op, sources: int, fixed: list[Array], tangent: Any, cotangent: Array, /, **keywords: Any
) -> Array:
    """Apply Jᵀ, without keeping a gradient for each source.

    `vmap` over the sources makes batch axes along which nothing else varies. Those are folded into
    the rows of one call, whose kernel sums their gradients. The targets of pairs are folded with
    their sources. With `nearest` nothing is folded, since all the sources would join one search.
    """
    end, rank = sources + 1 + keywords.get("paired", False), cotangent.ndim - 2
    others = [*fixed[:sources], *fixed[end:], tangent]
    axes = [
        i
        for i in range(rank)
        if guess(cotangent.shape[i]) > 1 and all(x.shape[i] == 1 for x in others)
    ]
    if axes and not keywords.get("nearest") and jax.typeof(cotangent).sharding.mesh.empty:

        def fold(x: Array) -> Array:
            x = jnp.broadcast_to(x, cotangent.shape[:rank] + x.shape[rank:])
            batch = [1 if i in axes else n for i, n in enumerate(x.shape[:rank])]
            rows = math.prod(x.shape[i] for i in [*axes, rank])
            moved = jnp.moveaxis(x, axes, range(rank - len(axes), rank))
            return moved.reshape(*batch, rows, *x.shape[rank + 1 :])

        fixed = [*fixed[:sources], *map(fold, fixed[sources:end]), *fixed[end:]]
        cotangent = fold(cotangent)
        keywords["r"] = cotangent.shape[-2]
        # The trails were saved for the rows before folding, so drop them and search again.
        if "k" in keywords:
            no_trail = jnp.empty((keywords["r"], fixed[-1].shape[-2], 0), np.int32)
            fixed[-1], keywords["k"] = no_trail, 0
    return vjp(*fixed, cotangent, **keywords)[0]


def _define_search(op: Op, jvp: Op, vjp: Op, sources: int) -> None:
    """Define the rules of a distance. It is piecewise linear, so the derivative of J is zero."""

    @defjvp(op)
    def _(primals: _Arrays, tangents: _Arrays, **keywords: Any) -> Any:
        if tangents[0] is None:
            return op(*primals, **keywords), (None, None)
        # If there are few searches, each saves a trail, so the derivative need not repeat it. If
        # there are many, they are repeated, so that memory stays in proportion to the graph.
        rank = primals[-1].ndim - 1
        batch = jnp.broadcast_shapes(*(x.shape[:rank] for x in primals))
        with_trail = dict(keywords)
        if guess(keywords["r"], *batch) <= _MAX_TRAILS * guess(*primals[0].shape[:rank]):
            with_trail["k"] = keywords.get("num_nodes", math.prod(primals[0].shape[-3:]))
        dist, trail = op(*primals, **with_trail)
        given = trail if with_trail["k"] else jnp.empty(trail.shape[rank:], trail.dtype)
        (change,) = jvp(*primals, given, tangents[0], **with_trail)
        return (dist, trail[..., : keywords["k"]]), (change, None)

    define_transposes(jvp, vjp, sources)
    # Both are linear in their last operand, which comes five after the sources.
    defmultilinear(jvp, sources + 5)
    defmultilinear(vjp, sources + 5)


_define_search(_ops.paths, _ops.paths_jvp, _ops.paths_vjp, sources=2)
_define_search(_ops.grid, _ops.grid_jvp, _ops.grid_vjp, sources=1)
for _op in (_ops.predecessors, _ops.routes, _ops.grid_routes, _ops.nearest, _ops.grid_nearest):
    defconstant(_op)
defconstant(_ops.first_copies)
defconstant(_ops.coordinates)


def _assign_jvp(assign: Op, primals: _Arrays, tangents: _Arrays, /, **keywords: Any) -> Any:
    # The flows are Jᵀ times the demand, and the distances change by J times the weights' change.
    flows, dist = assign(*primals, **keywords)
    *query, limit, no_through, _ = primals
    if assign is _ops.assign_all and tangents[-1] is not None:
        # A program that uses only the derivative must still refuse demand that has no path. The
        # next line leaves the limit as it is, but stops the compiler removing the call that checks.
        limit = jnp.where(jnp.isnan(dist).any((-2, -1))[..., None], np.nan, limit)
    fixed = *query, limit, no_through, jnp.empty((keywords["r"], 3, 0), np.int32)
    changes = [
        None if tangent is None else op(*fixed, tangent, **keywords)[0]
        for op, tangent in ((_ops.paths_vjp, tangents[-1]), (_ops.paths_jvp, tangents[0]))
    ]
    return (flows, dist), changes


for _op in (_ops.assign, _ops.assign_all):
    defjvp(_op)(functools.partial(_assign_jvp, _op))
