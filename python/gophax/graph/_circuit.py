"""Graphs as networks of resistors."""

import numpy as np

from gophax._core import door
from gophax._core.arrays import Array, Shape, is_jax, namespace
from gophax._core.op import Op
from gophax.graph import _operands, _ops

_CONDUCTANCE = "conductance", 0  # what errors call the weights, and the value of a masked one


def resistance_distances(
    conductance: Array,
    edges: Array,
    sources: Array,
    num_nodes: int,
    *,
    targets: Array | None = None,
    mirrored: bool | None = None,
) -> Array:
    """Return the effective resistance between each source and each target.

    Args:
        conductance: `[..., E]`, finite and at least 0. One that is 0 or masked is no edge, and has
            no derivative.
        edges: `[E, 2]`. Each conducts both ways.
        sources: a node, or `[S]`.
        num_nodes: V, which must be static.
        targets: a node, or `[T]`. By default, every node.
        mirrored: True if each resistor is listed in both directions, as by `edge_list` and
            `grid_edges`. A resistor then has the mean of its two conductances. False if each edge
            is a resistor. None is like False, but raises if every edge is also listed reversed.

    Returns:
        `[..., S, T]`, differentiable twice in `conductance`. Nodes of different components are at
        inf, and have a zero derivative.
    """
    where, xp = "graph.resistance_distances", namespace(conductance, edges, sources, targets)
    *network, num_nodes = _operands.graph(where, xp, conductance, edges, num_nodes, *_CONDUCTANCE)
    query = _operands.query(where, xp, sources, targets, (num_nodes,))
    targets = np.arange(num_nodes, dtype=query.targets.dtype) if query.everywhere else query.targets
    operands = *network, query.sources, targets
    return _run(_ops.resistances, operands, num_nodes, mirrored, _ops.Reshape(2, query.shape))


def currents(
    conductance: Array,
    edges: Array,
    sources: Array,
    targets: Array,
    num_nodes: int,
    *,
    mirrored: bool | None = None,
) -> Array:
    """Return the magnitude of the current in each edge, `[..., E]`, summed over pairs of nodes.

    For each pair in turn, one unit flows from source i to target i. Either may be a single node,
    which then serves every pair. A pair that is not connected adds nothing. The other arguments
    are those of `resistance_distances`, and this too is differentiable twice. With `mirrored=True`,
    both edges of a resistor hold the whole of its current.
    """
    where, xp = "graph.currents", namespace(conductance, edges, sources, targets)
    *network, num_nodes = _operands.graph(where, xp, conductance, edges, num_nodes, *_CONDUCTANCE)
    query = _operands.query(where, xp, sources, targets, (num_nodes,), paired=True)
    operands = *network, query.sources, query.targets
    return _run(_ops.currents, operands, num_nodes, mirrored, _ops.UNCHANGED)


def _run(
    op: Op,
    operands: tuple[Array, ...],
    num_nodes: int,
    mirrored: bool | None,
    reshape: _ops.Reshape,
) -> Array:
    # The ops take the index of `mirrored` among these choices.
    listing = door.choice(op.label, "mirrored", mirrored, (None, False, True))
    # The same op computes first and second derivatives, so it takes two tangents of the
    # conductances. At order 0 it ignores them, and the conductances stand in for both.
    call = _ops.Call((*operands, operands[0], operands[0]), {"order": 0})
    (result,) = call.run(op, reshape, num_nodes=num_nodes, listing=listing)
    if not is_jax(result) and (failed := np.isnan(result)).any():
        batch: Shape = result.shape[: result.ndim - (len(reshape.shape) if reshape.rank else 1)]
        place = ", ".join(map(str, np.unravel_index(failed.argmax(), result.shape)[: len(batch)]))
        raise np.linalg.LinAlgError(
            f"gophax.{op.label}: the conductances{f' [{place}]' if place else ''} are so unequal "
            "that float64 cannot hold their ratio. Set the weakest to 0, or bring all nearer to 1."
        )
    return result
