"""Indexing on several axes at once: submatrices, single elements and diagonals."""

from dataclasses import replace
from typing import Any

import numpy as np

from gophax._core import door
from gophax._core.arrays import Array, cast, kind_of, reshaped
from gophax.sparse import _layout, _ops
from gophax.sparse._array import Sparse, SparseArray, coordinate_pattern
from gophax.sparse._convert import densify
from gophax.sparse._dispatch import Indices, dispatch, is_concrete
from gophax.sparse._plan import Plan, likely_nse


def submatrix(a: SparseArray, rows: Any, columns: Any, *, nse: int | None = None) -> SparseArray:
    """Return `a[np.ix_(rows, columns)]`, or that of each matrix in a stack `[..., m, n]`.

    Indices may repeat, and be negative. One that is out of range raises. Either list may be a
    boolean mask instead, unless it is traced.
    """
    label = "sparse.submatrix"
    _require_matrices(label, a)
    operands = {
        "a": a,
        "rows": _axis_indices(label, "rows", rows, a.shape[-2]),
        "columns": _axis_indices(label, "columns", columns, a.shape[-1]),
    }
    return dispatch(label, submatrix_plan, operands, nse=nse, finds_rows=True)


def lookup(a: SparseArray, coordinates: Any) -> Array:
    """Return the values of a at `coordinates`, which are `[..., a.ndim]`, as a dense `[...]`.

    A position with no entry gives 0. A negative coordinate wraps, and one out of range raises.
    """
    label = "sparse.lookup"
    door.require_sparse(label, a=a)
    coordinates = door.array(label, "coordinates", coordinates, door.INTEGERS)
    if not a.shape:
        raise door.wrong_shape(label, "a", a.shape, "one with an axis")
    if coordinates.shape[-1:] != (len(a.shape),):
        raise door.wrong_shape(label, "coordinates", coordinates.shape, f"[..., {len(a.shape)}]")
    operands = {"a": a, "coordinates": Indices(coordinates)}
    return dispatch(label, _lookup, operands, sparse_result=False)


def diagonal(a: SparseArray, offset: int = 0) -> Array:
    """Return the values `a[..., i, i + offset]`, as a dense array."""
    label = "sparse.diagonal"
    _require_matrices(label, a)
    offset = min(max(door.integer(label, "offset", offset), -a.shape[-2]), a.shape[-1])
    return dispatch(label, _diagonal, {"a": a}, sparse_result=False, offset=offset)


def _require_matrices(label: str, a: SparseArray) -> None:
    door.require_sparse(label, a=a)
    if len(a.shape) < 2:
        raise door.wrong_shape(label, "a", a.shape, "[..., m, n]")


def _axis_indices(label: str, name: str, value: Any, size: int) -> Indices:
    x = door.array(label, name, value)
    if kind_of(x.dtype) == "b" and is_concrete(x):
        if x.shape != (size,):
            raise door.wrong_shape(label, name, x.shape, f"({size},) if it is boolean")
        return Indices(np.flatnonzero(x))
    if x.ndim != 1:
        raise door.wrong_shape(label, name, x.shape, "[k]")
    return Indices(door.array(label, name, value, door.INTEGERS))


def _as_matrices(a: Sparse) -> Sparse:
    """Make the last two axes sparse."""
    return _layout.with_layout(a, a.ndim - 2, 0)


def submatrix_plan(label: str, a: Sparse, rows: Array, columns: Array) -> Plan:
    a, shape = _as_matrices(a), (*a.shape[:-2], len(rows), len(columns))
    likely = likely_nse(a.nse, len(rows) * len(columns), a.shape[-2] * a.shape[-1])
    operands = (*a.kernel_buffers, rows, columns)
    keywords = {"shape": a.sparse_shape, "sorted": a.sorted}
    bound = a.nse * len(rows) * len(columns)
    # The result is usually far smaller than the bound. Passing 0 as `stored` makes a NumPy call
    # start with room for only `likely` entries, and run again if it counts more than that.
    plan = Plan(_ops.submatrix, operands, keywords, a, shape, bound, 0, label)
    return replace(plan, compressed=a.compressed, likely=likely).cast(a.dtype)


def _lookup(label: str, a: Sparse, coordinates: Array) -> Array:
    a = _layout.with_layout(a, 0, 0)
    (wrapped,) = _ops.locate(coordinates.reshape(-1, a.ndim), shape=a.shape)
    return reshaped(_values_at(label, a, wrapped), coordinates.shape[:-1])[()]


def _values_at(label: str, a: Sparse, coordinates: Array) -> Array:
    """Read `a`, which has only sparse axes, at `[k, a.ndim]` coordinates that are in range."""
    at, axes = coordinate_pattern(coordinates, a.shape), tuple(range(a.ndim))
    (values,) = _ops.extract(
        *a.kernel_buffers, *at.buffers, shape=a.shape, at_shape=a.shape, axes=axes, label=label
    )
    return cast(values[:, 0], a.dtype)


def _diagonal(label: str, a: Sparse, offset: int) -> Array:
    a, xp = _as_matrices(a), a.xp
    length = min(a.shape[-2] + min(offset, 0), a.shape[-1] - max(offset, 0))
    if a.compressed and not a.n_batch:  # its rows can be searched
        steps = xp.arange(length, dtype=a.indices.dtype)
        return _values_at(label, a, xp.stack([steps + max(-offset, 0), steps + max(offset, 0)], -1))
    indices = a.pattern.coordinates()
    row, column = indices[..., -2:-1], indices[..., -1:]
    # An entry off the diagonal gets the coordinate `length`, which makes it padding.
    along = xp.where(column - row == offset, xp.minimum(row, column), length)
    indices = xp.concatenate([indices[..., :-2], along], -1)
    return densify(label, Sparse(a.data, indices, None, (*a.shape[:-2], length)))
