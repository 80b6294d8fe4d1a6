"""Slices of a sparse array, by their indices."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gophax._core import door
from gophax._core.arrays import Array, Shape, cast, is_jax, reshaped
from gophax._core.constants import MODE_NAMES, Mode
from gophax.sparse import _layout, _ops
from gophax.sparse._array import Sparse, SparseArray, broadcast
from gophax.sparse._convert import densify
from gophax.sparse._dispatch import Indices, dispatch, is_csc
from gophax.sparse._layout import replace_axis, replace_column
from gophax.sparse._plan import Plan, canonical_plan, likely_nse


def take(
    a: SparseArray, indices: Any, axis: int = 0, *, nse: int | None = None, mode: Mode = "raise"
) -> SparseArray:
    """Return the slices of a at `indices` along an axis, as a sparse array.

    As in `numpy.take`, the axes of `indices` replace that axis, and indices may repeat or be
    negative. One that is out of range raises, gives an empty slice (`mode="fill"`), or gives
    the nearest slice (`"clip"`). Rows of a BCSR are found without a scan, and so are those of a
    BCOO that is sorted, is flagged so, and whose indices are not traced.
    """
    label = "sparse.take"
    indices, options = _check(label, a, indices, axis, mode)
    if is_csc(a) and indices.array.ndim == 1 and not is_jax(indices):
        return take(a.T, indices.array, 1 - options["axis"], nse=nse, mode=mode).T
    return dispatch(label, _take, {"a": a, "indices": indices}, nse=nse, **options)


def take_dense(a: SparseArray, indices: Any, axis: int = 0, *, mode: Mode = "raise") -> Array:
    """Return `take(a, indices, axis, mode=mode)` as a dense array. It needs no nse."""
    label = "sparse.take_dense"
    indices, options = _check(label, a, indices, axis, mode)
    if is_csc(a) and indices.array.ndim == 1:
        return take_dense(a.T, indices.array, 1 - options["axis"], mode=mode).T
    return dispatch(
        label, dense_slices, {"a": a, "indices": indices}, sparse_result=False, **options
    )


def _check(
    label: str, a: SparseArray, indices: Any, axis: int, mode: str
) -> tuple[Indices, dict[str, Any]]:
    door.require_sparse(label, a=a)
    options = {
        "axis": door.axis(label, axis, len(a.shape)),
        "mode": door.choice(label, "mode", mode, MODE_NAMES),
    }
    # This option is for `dispatch`. Only the first sparse axis can be searched by bisection.
    options["finds_rows"] = options["axis"] == getattr(a, "n_batch", 0)
    return Indices(door.array(label, "indices", indices, door.INTEGERS)), options


def _is_sparse_axis(a: Sparse, axis: int) -> bool:
    return 0 <= axis - a.n_batch < a.n_sparse


def _keywords(a: Sparse, axis: int, mode: int) -> dict[str, Any]:
    return {"shape": a.sparse_shape, "axis": axis - a.n_batch, "mode": mode, "sorted": a.sorted}


def dense_slices(label: str, a: Sparse, indices: Array, axis: int, mode: int) -> Array:
    if not _is_sparse_axis(a, axis):
        return densify(label, _take_from_buffers(label, a, indices, axis, mode))
    (dense,) = _ops.take_dense(
        *a.kernel_buffers,
        indices.reshape(-1),
        **_keywords(a, axis, mode),
        before=math.prod(a.shape[a.n_batch : axis]),
        after=math.prod(a.shape[axis + 1 :]),
    )
    shape = replace_axis(a.shape, axis, indices.shape)
    return cast(reshaped(broadcast(dense, a.batch_shape), shape), a.dtype)


def _take(label: str, a: Sparse, indices: Array, axis: int, mode: int) -> Plan:
    if not _is_sparse_axis(a, axis):
        return canonical_plan(_take_from_buffers(label, a, indices, axis, mode), label)
    plan = slice_plan(label, a, indices.reshape(-1), axis, mode)
    if indices.ndim == 1:
        return replace(plan, compressed=a.compressed)
    if indices.ndim == 0:
        return one_slice(plan, axis)
    return plan.then(lambda result: unravel(result, axis, indices.shape))


def one_slice(plan: Plan, axis: int) -> Plan:
    """Remove the axis along which a plan takes just one slice."""
    if axis == plan.like.n_batch and plan.like.n_sparse == 2:
        # The column indices of a single compressed row are already the result's coordinates.
        shape = replace_axis(plan.shape, axis, ())
        return replace(plan, compressed=True).then(partial(replace, indptr=None, shape=shape))
    return plan.then(partial(_layout.without_sparse_axis, axis=axis))


def slice_plan(label: str, a: Sparse, indices: Array, axis: int, mode: int) -> Plan:
    """Take along a sparse axis. All axes of `indices` but the last are batch axes."""
    shape = replace_axis(a.shape, axis, indices.shape[-1:])
    bound = a.nse * indices.shape[-1]
    keywords = _keywords(a, axis, mode)
    # With 0 as `stored`, a NumPy call first gets room for `likely`, as its result is usually small.
    plan = Plan(_ops.take, (*a.kernel_buffers, indices), keywords, a, shape, bound, 0, label)
    return replace(plan, likely=likely_nse(a.nse, shape[axis], a.shape[axis])).cast(a.dtype)


def unravel(a: Sparse, axis: int, sizes: Shape) -> Sparse:
    """Reshape one sparse axis of a result into several, or none."""
    if not sizes:
        return _layout.without_sparse_axis(a, axis)
    if len(sizes) == 1:
        return a
    xp, column = a.xp, axis - a.n_batch
    flat = a.indices[..., column : column + 1]
    extents = np.array(sizes, flat.dtype)
    strides = np.array([math.prod(sizes[i + 1 :]) for i in range(len(sizes))], flat.dtype)
    parts = flat // np.maximum(strides, 1) % np.maximum(extents, 1)
    parts = xp.where(flat < a.shape[axis], parts, extents)
    indices = replace_column(a.indices, column, parts)
    return replace(a, indices=indices, shape=replace_axis(a.shape, axis, sizes))


def _take_from_buffers(label: str, a: Sparse, indices: Array, axis: int, mode: int) -> Sparse:
    """Take along a batch or dense axis, which is an axis of the buffers themselves."""
    xp, size = a.xp, a.shape[axis]
    (flat,) = _ops.positions(indices.reshape(-1), size=size, mode=mode, label=label)
    positions = flat.reshape(indices.shape)

    def pick(x: Array, axis: int, empty: Any) -> Array:
        shape = replace_axis(x.shape, axis, indices.shape)
        if x.shape[axis] == 0:
            return xp.full(shape, empty, x.dtype)
        present = (positions < size).reshape(indices.shape + (1,) * (x.ndim - axis - 1))
        return xp.where(present, xp.take(x, positions, axis, mode="clip"), xp.array(empty, x.dtype))

    shape = replace_axis(a.shape, axis, indices.shape)
    if axis >= a.n_batch:
        return replace(a, data=pick(a.data, axis - a.n_sparse + 1, 0), shape=shape)
    corner = a.sparse_shape[1:] if a.compressed else a.sparse_shape  # the coordinates of padding
    indptr = pick(a.indptr, axis, 0) if a.compressed else None
    return Sparse(pick(a.data, axis, 0), pick(a.indices, axis, corner), indptr, shape, a.sorted)
