"""The derivatives of the graph ops. Each takes the weights first."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from gophax._core.arrays import Array, guess
from gophax._core.jax import defconstant, defjvp, defmultilinear, deftranspose
from gophax._core.op import Op
from gophax.graph import _ops

_Arrays = Sequence[Array]

_MOST_TRAILS = 4  # for each set of weights


def _define_transposes(jvp: Op, vjp: Op, place: int) -> None:
    """`jvp` and `vjp` multiply their last operand by a Jacobian J, and by Jᵀ. The sources are
    the operand at `place`."""

    @deftranspose(jvp)
    def _(cotangents: _Arrays, operands: _Arrays, linear: Any, **keywords: Any) -> Any:
        *fixed, tangent = operands
        return *[None] * len(fixed), _pull(vjp, place, fixed, tangent, *cotangents, **keywords)

    @deftranspose(vjp)
    def _(cotangents: _Arrays, operands: _Arrays, linear: Any, **keywords: Any) -> Any:
        *fixed, _ = operands
        return *[None] * len(fixed), *jvp(*fixed, *cotangents, **keywords)


def _pull(
    vjp: Op, place: int, fixed: list[Array], tangent: Any, cotangent: Array, /, **keywords: Any
) -> Array:
    """Apply Jᵀ. Batch axes along which only the sources vary, as `vmap` over them makes, become
    rows: then the kernel sums their gradients, and no copy is kept for each. The targets of pairs
    go with their sources."""
    end, rank = place + 1 + keywords.get("paired", False), cotangent.ndim - 2
    others = [*fixed[:place], *fixed[end:], tangent]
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

        fixed = [*fixed[:place], *map(fold, fixed[place:end]), *fixed[end:]]
        cotangent = fold(cotangent)
        keywords["r"] = cotangent.shape[-2]
        if "k" in keywords:
            no_trail = jnp.empty((keywords["r"], fixed[-1].shape[-2], 0), np.int32)
            fixed[-1], keywords["k"] = no_trail, 0
    return vjp(*fixed, cotangent, **keywords)[0]


def _define_search(op: Op, jvp: Op, vjp: Op, place: int) -> None:
    """A distance is piecewise linear in the weights, so J does not change with them."""

    @defjvp(op)
    def _(primals: _Arrays, tangents: _Arrays, **keywords: Any) -> Any:
        if tangents[0] is None:
            return op(*primals, **keywords), (None, None)
        # A few searches leave a trail, which spares the derivative its own. Many search again,
        # so that memory stays in proportion to the graph.
        rank = primals[-1].ndim - 1
        batch = jnp.broadcast_shapes(*(x.shape[:rank] for x in primals))
        kept = dict(keywords)
        if guess(keywords["r"], *batch) <= _MOST_TRAILS * guess(*primals[0].shape[:rank]):
            kept["k"] = keywords.get("num_nodes", math.prod(primals[0].shape[-3:]))
        dist, trail = op(*primals, **kept)
        given = trail if kept["k"] else jnp.empty(trail.shape[rank:], trail.dtype)
        (change,) = jvp(*primals, given, tangents[0], **kept)
        return (dist, trail[..., : keywords["k"]]), (change, None)

    _define_transposes(jvp, vjp, place)
    defmultilinear(jvp, place + 5)
    defmultilinear(vjp, place + 5)


_define_search(_ops.paths, _ops.paths_jvp, _ops.paths_vjp, place=2)
_define_search(_ops.grid, _ops.grid_jvp, _ops.grid_vjp, place=1)
for _op in (_ops.predecessors, _ops.routes, _ops.grid_routes, _ops.nearest, _ops.grid_nearest):
    defconstant(_op)
defconstant(_ops.first_copies)


def _assign_jvp(assign: Op, primals: _Arrays, tangents: _Arrays, /, **keywords: Any) -> Any:
    # The flows are Jᵀ times the demand, and the distances change by J times the weights' change.
    flows, dist = assign(*primals, **keywords)
    *query, limit, no_through, _ = primals
    if assign is _ops.assign_all and tangents[-1] is not None:
        # A program that uses only the derivative must still refuse demand that has no path. This
        # leaves the limit as it is, and keeps the compiler from removing the call that checks.
        limit = jnp.where(jnp.isnan(dist).any((-2, -1))[..., None], np.nan, limit)
    fixed = *query, limit, no_through, jnp.empty((keywords["r"], 3, 0), np.int32)
    changes = [
        None if tangent is None else op(*fixed, tangent, **keywords)[0]
        for op, tangent in ((_ops.paths_vjp, tangents[-1]), (_ops.paths_jvp, tangents[0]))
    ]
    return (flows, dist), changes


for _op in (_ops.assign, _ops.assign_all):
    defjvp(_op)(functools.partial(_assign_jvp, _op))


# With H the second derivative of the soft distances, which is symmetric in a and b:
#
#     soft_jvp(a) = J a        soft_jvp2(a, b) = H(a, b)
#     soft_vjp(c) = Jᵀ c       soft_hvp(a, c) = cᵀ H(a, ·)
#
# So along dw, J a changes by H(dw, a), and Jᵀ c by cᵀ H(dw, ·).
_SOFT_OPERANDS = 5
_define_transposes(_ops.soft_jvp, _ops.soft_vjp, place=2)


@defjvp(_ops.soft)
def _soft_jvp(primals: _Arrays, tangents: _Arrays, **keywords: Any) -> Any:
    change = (None,) if tangents[0] is None else _ops.soft_jvp(*primals, tangents[0], **keywords)
    return _ops.soft(*primals, **keywords), change


def _define_soft_jvp(op: Op, curvature: Op | None) -> None:
    """op is linear in its own operands, and changes with the weights as `curvature` says."""

    @defjvp(op)
    def _(primals: _Arrays, tangents: _Arrays, **keywords: Any) -> Any:
        terms = [
            op(*primals[:i], tangents[i], *primals[i + 1 :], **keywords)[0]
            for i in range(_SOFT_OPERANDS, len(primals))
            if tangents[i] is not None
        ]
        if tangents[0] is not None:
            if curvature is None:
                raise NotImplementedError(
                    "gophax.graph.soft_distances can be differentiated only twice."
                )
            terms += curvature(*primals[:-1], tangents[0], primals[-1], **keywords)
        return op(*primals, **keywords), [sum(terms[1:], terms[0]) if terms else None]


_define_soft_jvp(_ops.soft_jvp, _ops.soft_jvp2)
_define_soft_jvp(_ops.soft_vjp, _ops.soft_hvp)
_define_soft_jvp(_ops.soft_jvp2, None)
_define_soft_jvp(_ops.soft_hvp, None)


@deftranspose(_ops.soft_jvp2)
def _jvp2_transpose(cotangents: _Arrays, operands: _Arrays, linear: Any, **keywords: Any) -> Any:
    *fixed, a, b = operands
    (found,) = _ops.soft_hvp(*fixed, a if linear[-1] else b, *cotangents, **keywords)
    return *[None] * len(fixed), found, found


@deftranspose(_ops.soft_hvp)
def _hvp_transpose(cotangents: _Arrays, operands: _Arrays, linear: Any, **keywords: Any) -> Any:
    *fixed, a, c = operands
    if linear[-1]:
        (found,) = _ops.soft_jvp2(*fixed, a, *cotangents, **keywords)
    else:
        (found,) = _ops.soft_hvp(*fixed, *cotangents, c, **keywords)
    return *[None] * len(fixed), found, found


# A randomized shortest path is drawn in proportion to exp(−Σ w), for w = θ cost − log(chance). Let
# κ(a, b, ...) be the joint cumulant of the totals of some amounts along it. It is symmetric, linear
# in each, and along dw it changes by −κ(a, b, ..., dw). The expected cost is κ(cost), and
#
#     cumulant(a, b, ...) = κ(a, b, ...)        cumulant_vjp(a, ..., c) = cᵀ κ(a, ..., ·)
_WALK_OPERANDS, _MOST_AMOUNTS = 5, 3


def _cumulant(walk: _Arrays, amounts: _Arrays, cotangent: _Arrays, keywords: Any) -> Array:
    """`cotangent` holds one array, for the transpose, or none. The costs fill unused places."""
    spare = _MOST_AMOUNTS - len(amounts) - len(cotangent)
    if spare < 0:
        raise NotImplementedError("gophax.graph.expected_costs can be differentiated only twice.")
    op, operands = _ops.cumulant_vjp if cotangent else _ops.cumulant, [*amounts, *[walk[0]] * spare]
    return op(*walk, *operands, *cotangent, **keywords | {"amounts": len(amounts)})[0]


def _minus_dw(walk: _Arrays, tangents: _Arrays, keywords: Any) -> list[Array]:
    """Return a list of −dw, or an empty one if that is zero."""
    (cost, affinity, edges, _, theta), (dcost, daffinity, _, _, dtheta) = walk, tangents
    there, terms = (affinity != 0) & (cost != np.inf), []

    def by_tail(x: Array) -> Array:
        return _ops.tail_sums(jnp.where(there, x, 0), edges, num_nodes=keywords["num_nodes"])[0]

    if dcost is not None:
        terms.append(-theta * dcost)
    if dtheta is not None:
        terms.append(-jnp.where(there, cost, 0) * dtheta)
    if daffinity is not None:
        terms.append(daffinity / jnp.where(there, affinity, 1))
        terms.append(-by_tail(daffinity) / jnp.where(there, by_tail(affinity), 1))
    return [sum(terms[1:], terms[0])] if terms else []


def _cumulant_change(primals: _Arrays, tangents: _Arrays, count: int, keywords: Any) -> Any:
    """The operands are the walk's, then `count` amounts, and then perhaps a cotangent."""
    walk, rest = primals[:_WALK_OPERANDS], primals[_WALK_OPERANDS:]
    terms = []
    for i, tangent in enumerate(tangents[_WALK_OPERANDS:]):
        if tangent is not None:
            changed = *rest[:i], tangent, *rest[i + 1 :]
            terms.append(_cumulant(walk, changed[:count], changed[count:], keywords))
    for change in _minus_dw(walk, tangents[:_WALK_OPERANDS], keywords):
        terms.append(_cumulant(walk, (*rest[:count], change), rest[count:], keywords))
    return [sum(terms[1:], terms[0]) if terms else None]


@defjvp(_ops.expected)
def _expected_jvp(primals: _Arrays, tangents: _Arrays, **keywords: Any) -> Any:
    change = _cumulant_change((*primals, primals[0]), (*tangents, tangents[0]), 1, keywords)
    return _ops.expected(*primals, **keywords), change


def _define_cumulant(op: Op, transposed: bool) -> None:
    def used(operands: Any, keywords: Any) -> list[Any]:
        return [*operands[: _WALK_OPERANDS + keywords["amounts"]], *operands[-1:] * transposed]

    @defjvp(op)
    def _(primals: _Arrays, tangents: _Arrays, **keywords: Any) -> Any:
        given = used(primals, keywords), used(tangents, keywords)
        return op(*primals, **keywords), _cumulant_change(*given, keywords["amounts"], keywords)

    @deftranspose(op)
    def _(cotangents: _Arrays, operands: _Arrays, linear: Any, **keywords: Any) -> Any:
        walk, places = operands[:_WALK_OPERANDS], range(keywords["amounts"])
        known = [operands[_WALK_OPERANDS + i] for i in places if not linear[_WALK_OPERANDS + i]]
        if transposed:
            found = _cumulant(
                walk, (*known, *cotangents), () if linear[-1] else operands[-1:], keywords
            )
        else:
            found = _cumulant(walk, known, cotangents, keywords)
        return [found] * len(operands)


_define_cumulant(_ops.cumulant, transposed=False)
_define_cumulant(_ops.cumulant_vjp, transposed=True)
defmultilinear(_ops.tail_sums, 0)


@deftranspose(_ops.tail_sums)
def _tail_sums_transpose(
    cotangents: _Arrays, operands: _Arrays, linear: Any, **keywords: Any
) -> Any:
    return *_ops.tail_sums(*cotangents, operands[1], **keywords), None


def through_temperature(
    soft: Callable[[Array, Array], Array], weights: Array, temperature: Array
) -> Array:
    """Return `soft(weights, temperature)`, made differentiable in the temperature."""
    # d(w, k T) = k d(w / k, T). Here k is exactly 1, and carries the derivative.
    fixed = jax.lax.stop_gradient(temperature)
    k = 1 + ((temperature - fixed) / fixed)[0]

    def scale(x: Array, factor: Array) -> Array:
        finite = jnp.isfinite(x)
        return jnp.where(finite, jnp.where(finite, x, 0) * factor, x)

    return scale(soft(scale(weights, 1 / k), fixed), k)
