"""Refuses pandas and xarray arguments whose labels disagree with their positions.

gophax takes values by position. That is right only if axes that are matched with each other list
their labels in the same order, so any other order raises an error.
"""

import itertools
import sys
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from gophax._core.arrays import is_jax


class Axis(NamedTuple):
    """One axis of an argument."""

    description: str  # as in "the rows of a"
    labels: Any  # a pandas.Index, or None
    dimension: Any = None  # xarray's name for the axis


def axes(name: str, value: Any) -> list[Axis]:
    """Return the axes of a pandas or xarray object, and no axes for anything else."""
    pandas, xarray = sys.modules.get("pandas"), sys.modules.get("xarray")
    if pandas and isinstance(value, pandas.Series):
        return [Axis(f"the index of {name}", value.index)]
    if pandas and isinstance(value, pandas.DataFrame):
        rows, columns = value.axes
        return [Axis(f"the rows of {name}", rows), Axis(f"the columns of {name}", columns)]
    if xarray and isinstance(value, xarray.DataArray):
        # "dim_0" and so on are xarray's names for axes that were given none.
        return [
            Axis(f"axis {d!r} of {name}", value.indexes.get(d), None if d == f"dim_{i}" else d)
            for i, d in enumerate(value.dims)
        ]
    return []


def require_aligned(where: str, arguments: Iterable[tuple[str, Any]]) -> None:
    """Check named arguments that broadcast against each other."""
    if "pandas" in sys.modules:
        _require_broadcast(where, *itertools.starmap(axes, arguments))


def require_stackable(where: str, name: str, items: Iterable[Any]) -> None:
    """Check the items of a list that is to become one array."""
    labelled = list(filter(None, (axes(f"{name}[{i}]", x) for i, x in enumerate(items))))
    for other in labelled[1:]:
        _require_broadcast(where, labelled[0], other)


def require_aligned_edges(where: str, edges: Any, **per_edge: Any) -> None:
    """Check arguments that have a number for each row of `edges`."""
    if "pandas" in sys.modules:
        _require_broadcast(
            where, axes("edges", edges)[:-1], *map(axes, per_edge, per_edge.values())
        )


def require_aligned_matrices(where: str, a: Any, b: Any = None, names: str = "ab") -> None:
    """Check a matrix a, and the matrix or vector b in a product a b or a system a x = b.

    The rows of a, its columns and the rows of b are all compared with each other. `names` has the
    letters by which errors name the two arguments.
    """
    first, second = axes(names[0], a), axes(names[1], b)
    for pair in itertools.combinations(first[-2:] + second[-2:][:1], 2):
        _require_same_order(where, *pair)
    _require_broadcast(where, first[:-2], second[:-2])


def require_nodes(where: str, name: str, value: Any, **nodes: Any) -> None:
    """Check an argument that has a trailing axis for each list of nodes, such as the sources.

    The axis may be labelled with the list's own labels, or with the node numbers in the list. In
    place of a list, None stands for every node, and a single node has no axis.
    """
    if not (labelled := axes(name, value)):
        return
    lists = [(role, x) for role, x in nodes.items() if x is None or _rank(x) == 1]
    for axis, (role, listed) in zip(labelled[::-1], lists[::-1], strict=False):
        for other in axes(role, listed):
            _require_same_order(where, axis, other)
        if axis.labels is None or _is_default(axis.labels) or is_jax(listed):
            continue
        numbers = np.arange(len(axis.labels)) if listed is None else np.asarray(listed)
        if axis.labels.isin(numbers).all():
            _require_same_order(where, axis, Axis(role, sys.modules["pandas"].Index(numbers)))


def _rank(x: Any) -> int:
    return 1 if isinstance(x, (list, tuple)) else np.ndim(x)


def _require_broadcast(where: str, *arguments: list[Axis]) -> None:
    for first, second in itertools.combinations(filter(None, arguments), 2):
        for (i, x), (j, y) in itertools.product(enumerate(first[::-1]), enumerate(second[::-1])):
            if i == j:
                _require_same_order(where, x, y)
            elif x.dimension is not None and x.dimension == y.dimension:
                raise ValueError(
                    f"gophax.{where}: {x.description} and {y.description} are in different places, "
                    "but axes are matched by position. Align them with xarray.broadcast."
                )


def _require_same_order(where: str, first: Axis, second: Axis) -> None:
    """Raise if a label that both axes have is at different positions in them."""
    x, y = first.labels, second.labels
    if x is None or y is None or len(x) != len(y) or x.equals(y):
        return
    x, y = x.to_flat_index().astype(object), y.to_flat_index().astype(object)
    shared = x.isin(y)
    # A default index 0, 1, 2, … and the index of a filtered table share labels only by chance.
    if not shared.all() and (_is_default(x) or _is_default(y)):
        return
    if (misplaced := shared & (x != y)).any():
        i = misplaced.argmax()
        raise ValueError(
            f"gophax.{where}: {first.description} and {second.description} have their labels in "
            f"different orders: position {i} is {x[i]!r} in one and {y[i]!r} in the other. Put "
            "them in one order with reindex, or pass .to_numpy() to match values by position."
        )


def _is_default(labels: Any) -> bool:
    return labels.equals(sys.modules["pandas"].RangeIndex(len(labels)))
