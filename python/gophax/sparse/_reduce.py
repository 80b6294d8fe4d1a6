"""Sums, maxima and softmax along axes."""

import math
from collections.abc import Sequence
from typing import Any

from gophax._core import door
from gophax._core.arrays import Array, Shape, cast, reshaped
from gophax.sparse import _layout, _ops
from gophax.sparse._array import Sparse, SparseArray, broadcast, kernel_dtype, to_kernel
from gophax.sparse._dispatch import dispatch
from gophax.sparse._folding import Fold, scatter
from gophax.sparse._plan import Plan, canonical_plan, promoted

Axes = int | Sequence[int] | None


def reduce_sum(a: SparseArray, axis: Axes) -> Array:
    """Return the sum along an axis, several, or all (`None`), as a dense array.

    Booleans and narrow integers are summed as the default integer, as `sum` does.
    """
    label = "sparse.reduce_sum"
    return dispatch(label, _sum, {"a": a}, sparse_result=False, axes=_axes(label, a, axis))


def reduce_max(a: SparseArray, axis: Axes) -> Array:
    """Return the maximum along an axis, several, or all (`None`), as a dense array.

    A position with no entry counts as 0. Ties share the gradient equally, such zeros included.
    """
    label = "sparse.reduce_max"
    axes = _axes(label, a, axis)
    if any(a.shape[axis] == 0 for axis in axes):
        raise door.wrong_shape(label, "a", a.shape, "one with no empty axis to take the maximum of")
    door.require_kind(label, "a", a, door.REALS)
    return dispatch(label, _max, {"a": a}, sparse_result=False, axes=axes)


def softmax(a: SparseArray, axis: int = -1) -> SparseArray:
    """Return the softmax along an axis, over the stored entries alone.

    Duplicates are added first. A position with no entry counts as -inf, and stays empty.
    """
    label = "sparse.softmax"
    door.require_sparse(label, a=a)
    door.require_kind(label, "a", a, door.REALS)
    return dispatch(label, _softmax, {"a": a}, axis=door.axis(label, axis, len(a.shape)))


def _axes(label: str, a: SparseArray, axis: Any) -> Shape:
    door.require_sparse(label, a=a)
    ndim = len(a.shape)
    given = range(ndim) if axis is None else axis if isinstance(axis, Sequence) else [axis]
    axes = tuple(sorted(door.axis(label, axis, ndim) for axis in given))
    if len(set(axes)) < len(axes):
        raise door.wrong_value(label, "axis", axis, "axes of which none comes twice")
    return axes


def _kept_axes(a: Sparse, axes: Shape) -> Shape:
    """Return the sparse axes of a that are not reduced, counted from its first sparse axis."""
    return tuple(i for i in range(a.n_sparse) if a.n_batch + i not in axes)


def _reduced(x: Array, a: Sparse, axes: Shape) -> Array:
    """Give a reduction its final shape. The reduced batch axes of x have size 1."""
    batch = tuple(1 if axis in axes else n for axis, n in enumerate(a.batch_shape))
    return reshaped(broadcast(x, batch), [n for i, n in enumerate(a.shape) if i not in axes])


def _sum(label: str, a: Sparse, axes: Shape) -> Array:
    xp = a.xp
    dtype = xp.zeros(0, a.dtype).sum().dtype
    a = promoted(a, dtype, label)
    dense_axes = tuple(axis - a.n_sparse + 1 for axis in axes if axis >= a.ndim - a.n_dense)
    data = a.data.sum(dense_axes, a.dtype) if dense_axes else a.data
    data = data.reshape(*data.shape[: a.n_batch + 1], math.prod(data.shape[a.n_batch + 1 :]))
    fold = Fold(a.batch_shape, [axis for axis in axes if axis < a.n_batch])
    whole = tuple(n if i in fold.axes else data.shape[i] for i, n in enumerate(a.batch_shape))
    total = scatter(broadcast(data, whole), a.pattern, _kept_axes(a, axes), fold, label)
    if fold:
        total = total.sum(fold.axes, a.dtype, keepdims=True)
    return cast(_reduced(total, a, axes), dtype)[()]


def _with_sparse(a: Sparse, axes: Shape) -> Sparse:
    """Make these axes sparse. The data keep their order."""
    n_dense = min(a.n_dense, a.ndim - 1 - max(axes, default=-1))
    return _layout.with_layout(a, min(axes, default=a.n_batch), n_dense)


def _max(label: str, a: Sparse, axes: Shape) -> Array:
    dtype = a.dtype
    a = _with_sparse(a, axes)
    if not a.n_sparse:  # no axis is reduced, but the kernel needs a sparse one
        a = _layout.with_sparse_axis(a, a.n_batch)
        return _max(label, a, (a.n_batch,))
    if dtype.itemsize < 4 and dtype.kind != "b":
        a = canonical_plan(a, label).run()  # duplicates must be added before the dtype is widened
        a = a.with_data(to_kernel(a.data, dtype))
    kept, shape = _kept_axes(a, axes), a.sparse_shape
    size = math.prod(shape[axis] for axis in kept)
    (top,) = _ops.maximum(*a.buffers, shape=shape, axes=kept, size=size)
    return cast(_reduced(top, a, axes), dtype)[()]


def _softmax(label: str, a: Sparse, axis: int) -> Plan:
    def normalise(a: Sparse) -> Sparse:
        dtype = a.dtype if a.dtype.kind not in "biu" else a.xp.result_type(float)
        a = a.with_data(broadcast(cast(a.data, kernel_dtype(dtype)), a.batch_shape))
        flat = _with_sparse(a, (axis,))
        (weights,) = _ops.softmax(
            *flat.buffers, shape=flat.sparse_shape, axes=_kept_axes(flat, (axis,))
        )
        return a.with_data(cast(reshaped(weights, a.data.shape), dtype))

    return canonical_plan(a, label).then(normalise)
