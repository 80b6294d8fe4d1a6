"""The operands that the graph functions share.

`xp` is `jax.numpy` if any argument of the call is JAX's, and else `numpy`. In a JAX call, a NumPy
argument stays a NumPy array here, but gets a dtype that JAX will not narrow.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from gophax._core import door, labels
from gophax._core.arrays import Array, Shape, as_indices, canonical, cast, kind_of, namespace
from gophax._core.constants import MAX_GRAPH_SIZE

SIZES = door.Range(f"from 0 to {MAX_GRAPH_SIZE}", lambda n: 0 <= n <= MAX_GRAPH_SIZE)
NO_MASK = np.empty(0, bool)


class Query(NamedTuple):
    """Sources and targets as operands, and the axes that each gives the result."""

    sources: Array
    targets: Array
    rows: Shape
    columns: Shape
    everywhere: bool  # there were no targets, so every node is one
    nearest: bool
    paired: bool

    @property
    def shape(self) -> Shape:
        return self.rows + self.columns

    @property
    def keywords(self) -> dict[str, Any]:
        """The keywords of an op whose result has `r` rows and `c` columns."""
        sizes = {"r": math.prod(self.rows), "c": math.prod(self.columns)}
        return {**sizes, "everywhere": self.everywhere}

    @property
    def search_keywords(self) -> dict[str, Any]:
        """The keywords of a search for shortest paths that saves no trail (`k` is its length)."""
        return {**self.keywords, "nearest": self.nearest, "paired": self.paired, "k": 0}


def costs(
    where: str, xp: Any, name: str, value: Any, axes: tuple[str, ...], absent: float = np.inf
) -> Array:
    """Return floats whose shape ends in these axes. Masked entries become `absent`.

    Numbers of up to 32 bits become float32, except that integers and booleans in a NumPy call
    become float64.
    """
    x, mask = door.maskable(where, name, value, door.REALS)
    if x.ndim < len(axes):
        raise door.wrong_shape(where, name, x.shape, f"[..., {', '.join(axes)}]")
    single = x.dtype.itemsize <= 4 and (xp is not np or kind_of(x.dtype) == "f")
    return _filled(cast(x, np.dtype(np.float32) if single else canonical(xp, float)), mask, absent)


def _filled(x: Array, mask: Array | None, absent: float) -> Array:
    return x if mask is None else namespace(x).where(mask, np.array(absent, x.dtype), x)


def number(where: str, name: str, value: Any, dtype: np.dtype[Any]) -> Array:
    """Return one number, which may be traced, as an operand of shape `(1,)`."""
    x = door.scalar(where, name, value)
    if x.dtype == bool:
        raise door.wrong_type(where, name, "bool", "a real number")
    return cast(x, dtype).reshape(1)


def nodes(xp: Any, x: Array) -> Array:
    """Return integers as int32 or int64."""
    narrow = x.size == 0 or x.dtype.itemsize < 4 or x.dtype == np.int32
    return as_indices(x, np.dtype(np.int32) if narrow else canonical(xp, int))


def graph(
    where: str,
    xp: Any,
    weights: Any,
    edges: Any,
    num_nodes: Any,
    name: str = "weights",
    absent: float = np.inf,
) -> tuple[Array, Array, int]:
    """Check a list of edges. An edge with a masked weight or end gets the weight `absent`. `name`
    is what errors call the weights."""
    labels.require_aligned_edges(where, edges, **{name: weights})
    weights = costs(where, xp, name, weights, ("E",), absent)
    _refuse_columns(where, "edges", edges, (2,))
    ends, mask = door.maskable(where, "edges", edges, door.INTEGERS)
    if ends.shape == (0,):
        ends = ends.reshape(0, 2)
    if ends.shape[-2:] != (weights.shape[-1], 2):
        wanted = f"[{weights.shape[-1]}, 2], a row for each weight"
        hint = "Transpose it." if ends.shape[-2:] == (2, weights.shape[-1]) else ""
        raise door.wrong_shape(where, "edges", ends.shape, wanted, hint)
    if mask is not None:
        door.broadcast(where, {name: (*weights.shape, 2), "edges": ends.shape})
        weights = _filled(weights, mask.any(-1), absent)
    return weights, nodes(xp, ends), door.integer(where, "num_nodes", num_nodes, SIZES)


def affinities(where: str, xp: Any, value: Any, costs: Array) -> Array:
    """Return floats that are at least as wide as the costs. Masked entries become 0.

    Narrowed to the type of the costs, a tiny affinity would be 0, which removes its edge.
    """
    x, mask = door.maskable(where, "affinities", value, door.REALS)
    if x.shape[-1:] != costs.shape[-1:]:
        wanted = f"[..., {costs.shape[-1]}], one for each cost"
        raise door.wrong_shape(where, "affinities", x.shape, wanted)
    dtype = canonical(xp, float) if x.dtype == np.float64 else costs.dtype
    return _filled(cast(x, dtype), mask, 0)


def no_through(where: str, value: Any, num_nodes: int) -> Array:
    if value is None:
        return NO_MASK
    labels.require_nodes(where, "no_through", value, nodes=None)
    x = door.array(where, "no_through", value, door.BOOLEANS)
    if x.shape[-1:] != (num_nodes,):
        raise door.wrong_shape(where, "no_through", x.shape, f"[..., {num_nodes}], one for a node")
    return x


def query(
    where: str,
    xp: Any,
    sources: Any,
    targets: Any,
    extent: Shape,
    nearest: bool = False,
    paired: bool = False,
    roles: tuple[str, str] = ("sources", "targets"),
) -> Query:
    """Check sources and targets. `extent` is `(num_nodes,)`, or the shape of a raster. `roles` are
    what errors call the two arguments."""
    place = (len(extent),) if len(extent) > 1 else ()
    if paired:
        labels.require_aligned(where, [(roles[0], sources), (roles[1], targets)])
    sources, rows = _places(where, xp, roles[0], sources, place)
    everywhere = targets is None
    if paired and nearest:
        raise door.wrong_value(where, "nearest", True, "False for pairs")
    if paired and everywhere:
        raise door.wrong_value(where, "targets", None, "given for pairs")
    if everywhere:
        targets, columns = np.empty((0, *place), sources.dtype), extent
    else:
        targets, columns = _places(where, xp, roles[1], targets, place)
    dtype = np.promote_types(sources.dtype, targets.dtype)
    sources, targets = cast(sources, dtype), cast(targets, dtype)
    if paired and rows and columns and rows != columns:
        shapes = {"sources": sources.shape, "targets": targets.shape}
        raise door.wrong_shapes(where, shapes, "be as many, to make pairs")
    if paired:
        rows, columns = rows or columns, ()
        shape = (*(rows or (1,)), *place)
        if sources.shape != targets.shape:
            sources, targets = (namespace(x).broadcast_to(x, shape) for x in (sources, targets))
    return Query(
        sources, targets, () if nearest else rows, columns, everywhere, bool(nearest), bool(paired)
    )


def _places(where: str, xp: Any, name: str, value: Any, place: Shape) -> tuple[Array, Shape]:
    """Return `[N, *place]`, and the axes that it gives a result. `place` is the shape of one node's
    number or one cell's coordinates."""
    _refuse_columns(where, name, value, place)
    x = nodes(xp, door.array(where, name, value, door.INTEGERS))
    if x.shape == place:
        return x.reshape(1, *place), ()
    if (x.shape != (0,) and x.shape[1:] != place) or x.ndim == 0:
        wanted = f"[{place[0]}] or [N, {place[0]}]" if place else "[] or [N]"
        raise door.wrong_shape(where, name, x.shape, wanted)
    return (x if x.shape[1:] == place else x.reshape(0, *place)), x.shape[:1]


def _refuse_columns(where: str, name: str, value: Any, place: Shape) -> None:
    """Raise if given a result of `np.nonzero`. A check of the shape would not always catch it:
    two columns of two numbers have the shape of two rows."""
    one_for_each_axis = type(value) is tuple and len(value) == math.prod(place)
    if not one_for_each_axis or any(getattr(x, "ndim", 0) != 1 for x in value):
        return
    found = "a tuple of arrays, as np.nonzero and np.where give one for each axis"
    if place:
        hint = "Use np.argwhere, or np.stack with axis=1. If the arrays are rows, pass a list."
        raise door.wrong_value(where, name, found, "given as rows", hint)
    raise door.wrong_value(where, name, found, "node numbers", "Use np.flatnonzero.")
