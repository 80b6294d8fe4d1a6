"""Transposing, reshaping and concatenating, which move entries to other coordinates."""

import itertools
import math
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gophax._core import door
from gophax._core.arrays import Array, Shape, guess, is_jax, is_sparse, is_symbolic, namespace
from gophax.sparse import _layout, _ops
from gophax.sparse._array import Sparse, SparseArray, broadcast
from gophax.sparse._dispatch import dispatch, result_dtype, widened
from gophax.sparse._layout import replace_axis, replace_column
from gophax.sparse._plan import Plan, canonical_plan, promoted


def transpose(a: SparseArray, axes: Sequence[int] | None = None) -> SparseArray:
    """Return `a` with its axes in the given order, or reversed.

    Batch axes that are only exchanged with each other remain batch axes, and likewise dense axes.
    Any other axis becomes sparse.
    """
    label = "sparse.transpose"
    door.require_sparse(label, a=a)
    ndim = len(a.shape)
    given = range(ndim)[::-1] if axes is None else _sequence(axes)
    order = tuple(door.axis(label, axis, ndim) for axis in given)
    if sorted(order) != list(range(ndim)):
        raise door.wrong_value(label, "axes", axes, f"each of a's {ndim} axes once")
    return dispatch(label, _transpose, {"a": a}, nse=_known_count(a), axes=order)


def reshape(a: SparseArray, shape: int | Sequence[int]) -> SparseArray:
    """Return `a` in another shape, in row-major order. One size may be -1, for whatever is left.

    Each size must fit the type of the indices, but their product need not. The leading batch axes
    and the trailing dense axes that keep their sizes remain batch and dense axes.
    """
    label = "sparse.reshape"
    door.require_sparse(label, a=a)
    sizes = [n if is_symbolic(n) else door.integer(label, "shape", n) for n in _sequence(shape)]
    size, known = math.prod(a.shape), math.prod(n for n in sizes if n != -1)
    if sizes.count(-1) == 1 and known != 0:
        sizes[sizes.index(-1)] = size // known
    if any(guess(n) < 0 for n in sizes) or math.prod(sizes) != size:
        wanted = f"sizes, of which one may be -1, for the {size} elements of a {a.shape}"
        raise door.wrong_value(label, "shape", shape, wanted)
    return dispatch(label, _reshape, {"a": a}, nse=_known_count(a), shape=tuple(sizes))


def concatenate(arrays: Sequence[SparseArray], axis: int = 0) -> SparseArray:
    """Join sparse arrays along an axis. They must agree in the size of every other axis.

    The result has the format of the first, and the batch axes that all have. Of the dense axes that
    all have, those after `axis` stay dense.
    """
    label = "sparse.concatenate"
    if not isinstance(arrays, Sequence) or is_sparse(arrays):
        raise door.wrong_type(label, "arrays", type(arrays).__name__, "a list of sparse arrays")
    if not arrays:
        raise door.wrong_value(label, "arrays", "empty", "at least one array")
    operands = {f"arrays[{i}]": a for i, a in enumerate(arrays)}
    for name, a in operands.items():
        door.require_sparse(label, **{name: a})
    first = arrays[0].shape
    axis = door.axis(label, axis, len(first))
    for name, a in operands.items():
        if len(a.shape) != len(first) or replace_axis(a.shape, axis, (first[axis],)) != first:
            shapes = {"arrays[0]": first, name: a.shape}
            raise door.wrong_shapes(label, shapes, f"differ on axis {axis} alone")
    return dispatch(label, _concatenate, operands, axis=axis)


def _sequence(x: Any) -> Sequence[Any]:
    return list(x) if isinstance(x, Sequence) or np.ndim(x) == 1 else [x]


def _known_count(a: SparseArray) -> int | None:
    """Return the nse of an array that is flagged unique. That saves a sort to count entries."""
    return a.nse if getattr(a, "unique_indices", False) and a.n_sparse == a.ndim > 0 else None


def _transpose(label: str, a: Sparse, axes: Shape) -> Plan:
    # These are the lengths of the prefixes of axes that are permuted only among themselves.
    closed = [n for n in range(a.ndim + 1) if max(axes[:n], default=-1) < n]
    n_batch = max(n for n in closed if n <= a.n_batch)
    n_dense = a.ndim - min(n for n in closed if n >= a.ndim - a.n_dense)
    moved = _layout.with_layout(a, n_batch, n_dense)
    if moved.n_sparse == 2 and axes == (*range(n_batch), n_batch + 1, n_batch):
        plan = canonical_plan(moved, label, a.compressed)
        return replace(plan, op=_ops.transpose, shape=tuple(a.shape[axis] for axis in axes))
    compressed = a.compressed and moved.n_sparse == 2
    return canonical_plan(_layout.permuted(moved, axes), label, compressed)


def _reshape(label: str, a: Sparse, shape: Shape) -> Plan:
    def kept(old: Shape, new: Shape) -> int:
        pairs = zip(old, new, strict=False)
        return 0 if 0 in shape else sum(itertools.takewhile(bool, (m == n for m, n in pairs)))

    n_batch = kept(a.batch_shape, shape)
    n_dense = kept(a.dense_shape[::-1], shape[n_batch:][::-1])
    sizes = shape[n_batch : len(shape) - n_dense]
    if guess(*sizes) >= np.iinfo(np.int64).max:
        raise door.wrong_shape(label, "a", a.shape, "one of fewer than 2**63 - 1 elements")

    def move(a: Sparse) -> Sparse:
        keywords = {"shape": a.pattern.shape, "out_shape": sizes or (1,), "rank": len(sizes) or 1}
        (indices,) = _ops.reshape(*widened(label, a, sizes).pattern.buffers, **keywords)
        return Sparse(a.data, indices[..., : len(sizes)], None, shape, a.sorted)

    # Reshaping keeps the order of the entries, so they may be sorted before it or after. Sorting
    # after it can compress the rows too.
    flat = _layout.with_layout(a, n_batch, n_dense)
    if a.compressed and len(sizes) == 2:
        return canonical_plan(move(flat), label, compressed=True)
    return canonical_plan(flat, label).then(move)


def _concatenate(label: str, *arrays: Sparse, axis: int) -> Plan:
    first, dtype = arrays[0], result_dtype(label, *arrays)
    *offsets, size = itertools.accumulate((a.shape[axis] for a in arrays), initial=0)
    shape = replace_axis(first.shape, axis, (size,))
    n_batch = min(a.n_batch for a in arrays)
    n_dense = min(len(shape) - 1 - axis, *(a.n_dense for a in arrays))
    if guess(size) >= 1 << 31:
        arrays = tuple(widened(label, a, shape) for a in arrays)
    # An error in an operand's buffers names that operand.
    labels = [f"{label}: arrays[{i}]" for i in range(len(arrays))]
    parts = list(map(promoted, arrays, itertools.repeat(dtype), labels))
    if axis == 0 and _can_stack_rows(parts):
        return _stack_plan(label, parts, shape).cast(dtype)
    parts = [_layout.with_layout(a, n_batch, n_dense) for a in map(_in_coordinates, parts, labels)]
    if axis < n_batch:
        nse = max(a.nse for a in parts)
        parts = [_layout.padded(a, nse) for a in parts]
    else:
        parts = [_shifted(a, axis, offset, size) for a, offset in zip(parts, offsets, strict=True)]

    def joined(name: str) -> Array:
        buffers = [broadcast(getattr(a, name), a.batch_shape) for a in parts]
        return first.xp.concatenate(buffers, min(axis, n_batch))

    whole = Sparse(joined("data"), joined("indices"), None, shape)
    return canonical_plan(whole, label, first.compressed and whole.n_sparse == 2).cast(dtype)


def _can_stack_rows(parts: Sequence[Sparse]) -> bool:
    """Whether `stack_rows` takes these arrays. It has no kernel for a GPU."""
    on_jax = any(is_jax(a.data, a.indices) for a in parts)
    if on_jax and sys.modules["jax"].default_backend() != "cpu":
        return False
    plain = all(a.compressed and a.n_batch == 0 and not is_symbolic(a.nse) for a in parts)
    return plain and sum(a.nse for a in parts) <= np.iinfo(parts[0].indices.dtype).max


def _stack_plan(label: str, parts: Sequence[Sparse], shape: Shape) -> Plan:
    """Put arrays in compressed rows one below another. The op takes two sets of buffers, so those
    of each half of a longer list are joined."""
    if len(parts) == 1:
        return canonical_plan(parts[0], f"{label}: arrays[0]")
    a, b = _joined(parts[: len(parts) // 2]), _joined(parts[len(parts) // 2 :])
    buffers = *a.buffers, *b.buffers
    rows, lengths = zip(*[(a.shape[0], a.nse) for a in parts], strict=True)
    keywords, nse = {"rows": rows, "lengths": lengths}, sum(lengths)
    return Plan(
        _ops.stack_rows, buffers, keywords, parts[0], shape, nse, nse, label, compressed=True
    )


def _joined(parts: Sequence[Sparse]) -> Sparse:
    """Join the buffers of compressed arrays, unchanged. Only `stack_rows` can read the result."""
    if len(parts) == 1:
        return parts[0]
    flat = zip(*[(a.data, a.indices[:, 0], a.indptr) for a in parts], strict=True)
    data, columns, indptr = (namespace(*same).concatenate(same) for same in flat)
    return Sparse(data, columns[:, None], indptr, parts[0].shape)


def _in_coordinates(a: Sparse, label: str) -> Sparse:
    """Return `a` with coordinates that are not negative, and that equal its shape for padding."""
    if not a.n_sparse:
        return a
    keywords = {"shape": a.sparse_shape, "rank": a.n_sparse, "label": label}
    return replace(a, indices=_ops.coordinates(*a.pattern.buffers, **keywords)[0], indptr=None)


def _shifted(a: Sparse, axis: int, offset: int, size: int) -> Sparse:
    """Move the entries along a sparse axis, which grows to the given size. No coordinate may be
    negative."""
    column = axis - a.n_batch
    own = a.indices[..., column : column + 1]
    moved = a.xp.where(own < a.shape[axis], own + offset, size)
    return replace(a, indices=replace_column(a.indices, column, moved))
