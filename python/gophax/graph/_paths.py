"""Shortest paths on a list of edges."""

import math
from typing import Any, Literal

from gophax._core import door, labels
from gophax._core.arrays import Array, cast, namespace
from gophax._core.constants import TIES_NAMES, Ties
from gophax.graph import _operands, _ops, _routes

# Under this rule for ties, an undirected edge that is listed in both directions counts once.
_PATHS_MERGING_MIRRORS = 3


def distances(
    weights: Array,
    edges: Array,
    sources: Array,
    num_nodes: int,
    *,
    targets: Array | None = None,
    limit: Array = math.inf,
    nearest: bool = False,
    directed: bool = True,
    ties: Ties = "split",
    paired: bool = False,
    no_through: Array | None = None,
) -> Array:
    """Return the length of a shortest path from each source to each node.

    Args:
        weights: `[..., E]`. 0 is an edge, and inf is no edge. Negative weights are slower.
        edges: `[E, 2]`, the tail and head of each edge. Parallel edges give their minimum.
        sources: a node, or `[S]`.
        num_nodes: V, which must be static.
        targets: a node, or `[T]`, in place of all nodes. A search stops once all are found.
        limit: a search stops at this distance, and what lies beyond is inf.
        nearest: give only the distance from the nearest source, with no axis for the sources.
        directed: if False, each edge runs both ways.
        ties: how the derivative is shared where shortest paths tie. "split" shares equally among
            the edges that enter a node, "paths" among whole paths, and "tree" follows the one
            path that `predecessors` gives.
        paired: source i goes with target i alone, and the result is `[..., S]`. A single source
            or target is used in every pair. Pairs that share a source share a search.
        no_through: `[..., V]` booleans. A path may start or end at a True node, but not cross it.

    Returns:
        `[..., S, V]`, differentiable in `weights`. A node that is not reached is at inf, and
        has a zero derivative.

    A NaN weight, a node out of range, or a negative cycle that a source reaches raises an
    error that names the edge, the node or the cycle.
    """
    where, graph = "graph.distances", (weights, edges, num_nodes)
    call, query = _search(
        where, graph, sources, targets, limit, directed, no_through, nearest=nearest, paired=paired
    )
    return call.matrix(_ops.paths, query.shape, ties=_tie_rule(where, ties, directed))


def assign(
    weights: Array,
    edges: Array,
    demand: Array,
    sources: Array,
    targets: Array,
    num_nodes: int,
    *,
    limit: Array = math.inf,
    nearest: bool = False,
    directed: bool = True,
    ties: Ties = "split",
    paired: bool = False,
    no_through: Array | None = None,
    unreachable: Literal["raise", "drop"] = "raise",
) -> tuple[Array, Array]:
    """Load a demand on the shortest paths (all-or-nothing assignment), one search per source.

    `demand` is `[..., S, T]`, or whatever shape `distances` gives with these arguments. `ties`
    says how it is shared among paths of equal length.

    Demand between two nodes that no path joins raises an error that names them, unless
    `unreachable` is "drop". With a finite `limit`, all demand beyond it is dropped.

    Returns:
        `flows`, which is `[..., E]` and linear in `demand`, and `distances`, which is shaped like
        `demand` and differentiable in `weights`. Both have the type of the weights.
    """
    where, graph = "graph.assign", (weights, edges, num_nodes)
    options = {"nearest": nearest, "paired": paired, "demand": demand}
    call, query = _search(where, graph, sources, targets, limit, directed, no_through, **options)
    ends = {"sources": sources, "targets": targets}
    for nodes in [{role: x} for role, x in ends.items()] if paired else [ends]:
        labels.require_nodes(where, "demand", demand, **nodes)
    demand = cast(door.array(where, "demand", demand, door.REALS), call.operands[0].dtype)
    rank = len(query.shape)
    if demand.ndim < rank or demand.shape[demand.ndim - rank :] != query.shape:
        wanted = f"[..., {', '.join(map(str, query.shape))}], a number for each distance"
        raise door.wrong_shape(where, "demand", demand.shape, wanted)
    drop = door.choice(where, "unreachable", unreachable, ("raise", "drop"))
    as_matrix = _ops.Reshape(rank, (call.keywords["r"], call.keywords["c"]))
    call = _ops.Call((*call.operands, demand), call.keywords, ((-1, as_matrix),))
    op, results = _ops.assign if drop else _ops.assign_all, _ops.Reshape(2, query.shape)
    flows, found = call.run(op, _ops.UNCHANGED, results, ties=_tie_rule(where, ties, directed))
    return flows, found


def routes(
    weights: Array,
    edges: Array,
    sources: Array,
    targets: Array,
    num_nodes: int,
    *,
    max_length: int | None = None,
    limit: Array = math.inf,
    directed: bool = True,
    no_through: Array | None = None,
) -> Array:
    """Return the edges of a shortest path from each source to its own target, in order.

    The result is `[..., S, max_length]`. It indexes `edges`, and is padded with -1. Where there
    is no path, or the source is the target, the route is all padding. A route that does not fit
    raises. A `max_length` of None fits the longest route, but needs input that is not traced. The
    other arguments are those of `distances`, whose `ties="tree"` follows the same path.
    """
    where, graph = "graph.routes", (weights, edges, num_nodes)
    call, query = _search(where, graph, sources, targets, limit, directed, no_through, paired=True)
    usual = 4 * math.isqrt(call.keywords["num_nodes"])  # the length to try, if no max_length
    return _routes.padded(where, _ops.routes, call, query.rows, (), max_length, usual)


def nearest_source(
    weights: Array,
    edges: Array,
    sources: Array,
    num_nodes: int,
    *,
    targets: Array | None = None,
    limit: Array = math.inf,
    directed: bool = True,
    no_through: Array | None = None,
) -> Array:
    """Return, for each node, the index in `sources` of the nearest source.

    The result is `[..., V]`, or `[..., T]`. It holds the first source if several tie, and -1 if
    none reaches the node. The arguments are those of `distances`.
    """
    where, graph = "graph.nearest_source", (weights, edges, num_nodes)
    call, query = _search(where, graph, sources, targets, limit, directed, no_through, nearest=True)
    return call.matrix(_ops.nearest, query.shape)


def predecessors(
    weights: Array,
    edges: Array,
    sources: Array,
    num_nodes: int,
    *,
    directed: bool = True,
    nearest: bool = False,
    limit: Array = math.inf,
) -> Array:
    """Return the edge by which a shortest path from each source enters each node.

    The arguments are those of `distances`. The result is `[..., S, V]`, or `[..., V]` with
    `nearest`, and indexes `edges`. Where edges tie, it holds the first. The source, and a node that
    is not reached within the limit, get -1.
    """
    where, graph = "graph.predecessors", (weights, edges, num_nodes)
    call, query = _search(where, graph, sources, None, limit, directed, None, nearest=nearest)
    weights, edges, sources, _, limit, _ = call.operands
    keywords = {key: call.keywords[key] for key in ("r", "c", "num_nodes", "directed", "nearest")}
    call = _ops.Call((weights, edges, sources, limit), keywords)
    return call.matrix(_ops.predecessors, query.shape)


def _tie_rule(where: str, ties: Ties, directed: bool) -> int:
    """Return the ops' code for `ties`."""
    code = door.choice(where, "ties", ties, TIES_NAMES)
    return _PATHS_MERGING_MIRRORS if ties == "paths" and not directed else code


def _search(
    where: str,
    graph: tuple[Any, Any, Any],
    sources: Any,
    targets: Any,
    limit: Any,
    directed: bool,
    no_through: Any,
    *,
    nearest: bool = False,
    paired: bool = False,
    demand: Any = None,
) -> tuple[_ops.Call, _operands.Query]:
    """Check the arguments of a search. `graph` holds the weights, the edges and `num_nodes`."""
    xp = namespace(*graph[:2], sources, targets, limit, no_through, demand)
    weights, edges, num_nodes = _operands.graph(where, xp, *graph)
    query = _operands.query(where, xp, sources, targets, (num_nodes,), nearest, paired)
    limit = _operands.number(where, "limit", limit, weights.dtype)
    no_through = _operands.no_through(where, no_through, num_nodes)
    operands = weights, edges, query.sources, query.targets, limit, no_through
    keywords = query.search_keywords | {"num_nodes": num_nodes, "directed": bool(directed)}
    return _ops.Call(operands, keywords), query
