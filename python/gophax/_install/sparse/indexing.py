"""`A[index]`, where the index picks rows or mixes slices and arrays. `gathers` does the rest.

Under `jit`, `A[rows]` is mostly padding, which is slow to write and to read. So it remembers A and
`rows`, and `A[rows][:, columns]` and `A[rows].todense()` read A itself. XLA then drops the call
that makes `A[rows]`, unless the program has another use for it.
"""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.experimental.sparse import BCOO

from gophax._core import door
from gophax._core.arrays import Array, Shape, is_symbolic, namespace
from gophax._install import choice
from gophax._install.choice import Work
from gophax._install.log import Declined, require
from gophax._install.sparse.gathers import CLIP, clipped, is_too_large, sized, wrapped
from gophax._install.sparse.operands import (
    MAX_PAIRS,
    prepared,
    require_cpu_or_huge,
    require_supported,
    unflagged,
)
from gophax._install.standing_in import Function, typed_as
from gophax.sparse import _layout
from gophax.sparse._array import Sparse
from gophax.sparse._dispatch import Indices, dispatch, is_concrete
from gophax.sparse._lookup import submatrix_plan
from gophax.sparse._plan import Plan
from gophax.sparse._take import dense_slices, one_slice, slice_plan, unravel


def is_indices(x: Any) -> bool:
    return door.jax_takes(x) and x.dtype.kind in "iu" and not is_symbolic(x.size) and x.size > 0


def is_whole(x: Any) -> bool:
    return x is ... or (isinstance(x, slice) and x == slice(None))


def items_of(index: Any) -> tuple[Any, ...]:
    return index if isinstance(index, tuple) and index else (index,)


@prepared
def getitem(theirs: Function, a: BCOO, index: Any, *more: Any, **options: Any) -> BCOO:
    require_supported(a)
    items = items_of(index)
    require(not more and not options, "it has options")
    require(len(items) <= a.ndim and a.size > 0, "the array is empty, or has too few axes")
    require(any(map(door.jax_takes, items)), "the index has no array")
    if (origin := _origin(a)) and _names_columns(items):
        like = jax.eval_shape(lambda: theirs(a, index))
        if not like.n_batch:
            columns = _narrowed(items[1], a.shape)
            return _from_origin(like, _submatrix, *origin, columns, nse=like.nse)
    if not _names_rows(a, items):
        # JAX's own code leads to the hook of `bcoo_gather`.
        return _slices_first(a, items) if _has_costly_slices(a, items) else theirs(a, index)
    if items[0].ndim == 0:
        # JAX takes one row as a slice, which is cheap. But that turns boolean values into integers,
        # and if the index is traced, `vmap` would repeat the whole array for each row.
        require(not is_concrete(items[0]) and a.dtype != bool, "it takes a single row")
    pairs = a.nse * items[0].size
    require_cpu_or_huge(pairs)
    if items[0].ndim and not choice.pays(Work("gather", a.dtype, pairs)):
        return theirs(a, index)
    taken = rows_of(a, items[0])
    # Reading the matrix again pays only if it stores no more than the rows do, with their padding.
    if a.ndim == taken.ndim == 2 and taken.data.size >= a.nse and _is_compiling():
        taken._origin = _Origin(unflagged(a), items[0], taken.data, taken.indices, taken.shape)
    return taken


def _is_compiling() -> bool:
    """Whether operations are being recorded for XLA, as under `jit` or `scan`. Under `vmap` or
    `grad` alone they run at once, and the caller may then donate or delete their operands."""
    return not is_concrete(jax.lax.iota("int32", 1))


class _Origin(NamedTuple):
    """Says that a BCOO is `matrix[rows]`, for as long as it has these buffers and this shape."""

    matrix: BCOO
    rows: Array
    data: Array
    indices: Array
    shape: Shape


def _origin(a: Any) -> tuple[BCOO, Array] | None:
    """The matrix and the rows that a was taken from, if they are known and a has not changed."""
    found = getattr(a, "_origin", None)
    if found and found.data is a.data and found.indices is a.indices and found.shape == a.shape:
        return found.matrix, found.rows
    return None


def _from_origin(like: Any, function: Function, a: BCOO, *indices: Array, **options: Any) -> Any:
    """Dispatch a function that takes slices of a. Its result gets the type of `like`."""
    operands = {"a": a} | {f"indices {i}": Indices(x) for i, x in enumerate(indices)}
    return typed_as(like, dispatch, "sparse.take", function, operands, **options)


def todense(theirs: Function, mat: BCOO) -> Array:
    if not (origin := _origin(mat)):
        raise Declined("the array is not A[rows] under jit")
    like = jax.eval_shape(lambda: theirs(mat))
    return _from_origin(like, _dense_rows, *origin, sparse_result=False)


def _dense_rows(label: str, a: Sparse, rows: Array) -> Array:
    # The rows are a batch, so that if they are sharded, each device takes only its own.
    return jax.vmap(lambda row: dense_slices(label, a, row, 0, CLIP))(_positions(rows, a.shape[0]))


def _submatrix(label: str, a: Sparse, *indices: Array) -> Plan:
    return submatrix_plan(label, a, *map(_positions, indices, a.shape))


def _narrowed(columns: Array, shape: Shape) -> Array:
    """Return 64-bit columns as JAX's own indexing reads them. It wraps the negative ones, and then
    drops the high bits unless an axis needs them."""
    if columns.dtype.itemsize <= 4 or max(shape) > np.iinfo(np.int32).max:
        return columns
    columns = namespace(columns).where(columns < 0, columns + shape[1], columns)
    return clipped(columns.astype(np.int32), shape[1])


def _names_columns(items: tuple[Any, ...]) -> bool:
    if not (len(items) == 2 and is_whole(items[0]) and is_indices(items[1])):
        return False
    # The versions of JAX disagree on what an unsigned index of 2³¹ or more means.
    return items[1].ndim == 1 and items[1].dtype.kind == "i"


def _names_rows(a: BCOO, items: tuple[Any, ...]) -> bool:
    # If axis 1 has size 1, JAX makes it a batch axis of the result. `gathers` handles that case.
    unbatched = a.n_batch == 0 and a.n_sparse > 1 and a.shape[1] > 1
    return unbatched and is_indices(items[0]) and all(map(is_whole, items[1:]))


def rows_of(a: Any, rows: Array) -> Any:
    """Rows of an array with no batch axes. As in JAX, a BCOO's rows are returned as a batch, unless
    that would be too large. Then the axes of `rows` become sparse axes, as a vector of rows always
    does for a BCSR."""
    each, pairs = min(a.nse, math.prod(a.shape[1 : a.n_sparse])), a.nse * rows.size
    if (not isinstance(a, BCOO) and rows.ndim == 1) or is_too_large(
        rows.size, each, pairs, a, rows
    ):
        copies = rows.size / a.shape[0]
        return sized(_flat_rows, a, rows, bound=each * rows.size, pairs=pairs, copies=copies)
    return sized(_batch_of_rows, a, rows, bound=each, pairs=pairs)


def _positions(indices: Array, size: int) -> Array:
    """As in JAX, a negative index wraps twice, and one that is still out of range is clipped."""
    return clipped(indices + size * (indices < 0).astype(indices.dtype), size)


def _flat_rows(label: str, a: Sparse, rows: Array) -> Plan:
    plan = slice_plan(label, a, _positions(rows.reshape(-1), a.shape[0]), 0, CLIP)
    if rows.ndim == 1:
        return replace(plan, compressed=a.compressed)
    return plan.then(lambda result: unravel(result, 0, rows.shape))


def _batch_of_rows(label: str, a: Sparse, rows: Array) -> Plan:
    positions, shape = _positions(rows, a.shape[0])[..., None], rows.shape + a.shape
    a = replace(_layout.with_rank(a, len(shape)), shape=shape)
    return one_slice(slice_plan(label, a, positions, rows.ndim, CLIP), rows.ndim)


def _has_costly_slices(a: BCOO, items: tuple[Any, ...]) -> bool:
    """Whether to apply the slices first. JAX would repeat them for each index in the arrays."""
    arrays = [x for x in items if is_indices(x) and x.ndim]
    slices = [(x, n) for x, n in zip(items, a.shape, strict=False) if type(x) is slice]
    simple = all(type(x) in (slice, int) or is_indices(x) for x in items)
    if not (simple and arrays) or all(is_whole(x) for x, _ in slices):
        return False
    pairs = a.nse * max(x.size for x in arrays)
    # JAX turns a slice with a step into a batch axis. Keep that layout wherever JAX could run.
    if strided := [n for x, n in slices if x.step not in (None, 1)]:
        return pairs * math.prod(strided) > MAX_PAIRS
    on_cpu = choice.default_platform() == "cpu"
    return pairs > MAX_PAIRS or (on_cpu and choice.pays(Work("gather", a.dtype, pairs)))


def _slices_first(a: BCOO, items: tuple[Any, ...]) -> BCOO:
    sliced: Any = wrapped(a)
    sliced = sliced[tuple(x if isinstance(x, slice) else slice(None) for x in items)]
    if a.dtype == bool:  # JAX's slices turn booleans into integers
        sliced = BCOO((sliced.data.astype(bool), sliced.indices), shape=sliced.shape)
    rest = tuple(slice(None) if isinstance(x, slice) else x for x in items)
    return rows_of(sliced, rest[0]) if _names_rows(sliced, rest) and sliced.size else sliced[rest]
