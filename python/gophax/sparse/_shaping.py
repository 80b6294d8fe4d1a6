"""Transposing, reshaping and concatenating, which move entries to other coordinates."""

import itertools
import math
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gophax._core import door
from gophax._core.arrays import Array, Shape, guess, is_jax, is_sparse, is_symbolic, namespace
from gophax._core.constants import MODE_NAMES
from gophax.sparse import _layout, _ops
from gophax.sparse._array import Sparse, SparseArray, broadcast
from gophax.sparse._dispatch import dispatch, result_dtype, widened
from gophax.sparse._layout import replace_axis
from gophax.sparse._plan import Plan, canonical_plan, promoted
from gophax.sparse._take import slice_plan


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
    parts = [_layout.with_layout(a, n_batch, n_dense) for a in parts]
    if n_batch == 0 and _can_stack_rows(parts):
        for name, a in zip(labels, parts, strict=True):
            if not is_jax(a.indptr):
                door.require_indptr(name, a.indptr, a.nse)
        if axis == 0 and len(parts) == 2:
            return _sum_of_blocks(label, parts[0], parts[1], shape).cast(dtype)
        if axis == 0:
            return canonical_plan(_stacked_rows(parts, shape), label).cast(dtype)
        if axis == 1 and _can_interleave_rows(parts):
            return _interleaved_rows(label, parts, offsets, shape).cast(dtype)
    if axis < n_batch:
        nse = max(a.nse for a in parts)
        parts = [_layout.padded(_layout.uncompressed(a), nse) for a in parts]
    else:
        parts = list(map(partial(_shifted, axis=axis, size=size), labels, parts, offsets))

    def joined(name: str) -> Array:
        buffers = [broadcast(getattr(a, name), a.batch_shape) for a in parts]
        return first.xp.concatenate(buffers, min(axis, n_batch))

    whole = Sparse(joined("data"), joined("indices"), None, shape)
    return canonical_plan(whole, label, first.compressed and whole.n_sparse == 2).cast(dtype)


def _can_stack_rows(parts: Sequence[Sparse]) -> bool:
    countable = guess(sum(a.nse for a in parts)) <= np.iinfo(parts[0].indices.dtype).max
    return countable and all(a.compressed for a in parts)


def _sum_of_blocks(label: str, a: Sparse, b: Sparse, shape: Shape) -> Plan:
    """Put compressed rows a above b, as [a; 0] + [0; b]. The kernel then only copies each once."""
    xp, above, below = namespace(a.indptr, b.indptr), a.pattern.indptr, b.pattern.indptr
    above = xp.concatenate([above, xp.full(b.shape[0], above[-1])])
    below = xp.concatenate([xp.full(a.shape[0], below[0]), below])
    buffers = a.blocks, a.indices, above, b.blocks, b.indices, below
    keywords, nse = {"a_shape": shape[:2], "b_shape": shape[:2]}, a.nse + b.nse
    return Plan(_ops.add, buffers, keywords, a, shape, nse, nse, label, compressed=True)


def _stacked_rows(parts: Sequence[Sparse], shape: Shape) -> Sparse:
    """Join arrays in compressed rows, one below another. The entries of each start where the last
    row of the one before ends. So padding ends up last, and canonical parts need no sort."""
    xp = namespace(*(x for a in parts for x in (a.data, a.indices)))
    indptrs = [a.pattern.indptr for a in parts]
    starts = list(itertools.accumulate((indptr[-1] for indptr in indptrs[:-1]), initial=0))

    def joined(buffers: list[Array]) -> Array:
        if xp is np:
            return np.concatenate([x[: p[-1]] for x, p in zip(buffers, indptrs, strict=True)])
        whole = xp.concatenate(buffers)
        for x, start in zip(buffers[1:], starts[1:], strict=True):
            whole = sys.modules["jax"].lax.dynamic_update_slice_in_dim(whole, x, start, 0)
        return whole

    # The kernel cannot check the ends of each traced indptr once they are joined. So if one is bad,
    # the joined indptr starts at -1, which the kernel refuses.
    valid = [(p[0] == 0) & (p[-1] <= a.nse) for a, p in zip(parts, indptrs, strict=True)]
    first = xp.asarray(valid).all(keepdims=True).astype(indptrs[0].dtype) - 1
    indptr = xp.concatenate([first, *(p[1:] + at for p, at in zip(indptrs, starts, strict=True))])
    columns = joined([a.indices[:, 0] for a in parts])
    return Sparse(joined([a.data for a in parts]), columns[:, None], indptr, shape)


def _can_interleave_rows(parts: Sequence[Sparse]) -> bool:
    # JAX's arrays may be on a GPU, for which `take` has no kernel.
    if any(is_jax(a.data, a.indices) for a in parts):
        return False
    # Taking a row costs as much as sorting several entries.
    if sum(a.nse for a in parts) < 8 * len(parts) * parts[0].shape[0]:
        return False
    # As an unsigned number, a negative column is too large.
    unsigned = f"u{parts[0].indices.itemsize}"
    return all(a.indices.view(unsigned).max(initial=0) < a.shape[1] for a in parts)


def _interleaved_rows(
    label: str, parts: Sequence[Sparse], offsets: Sequence[int], shape: Shape
) -> Plan:
    """Join NumPy arrays in compressed rows side by side. They are stacked with their columns moved,
    and a row of each is taken in turn. Every len(parts) of those rows make one of the result."""
    k, m = len(parts), shape[0]
    moved = [replace(a, indices=a.indices + at) for a, at in zip(parts, offsets, strict=True)]
    stack = _stacked_rows(moved, (k * m, *shape[1:]))
    rows = np.arange(k * m, dtype=stack.indices.dtype).reshape(k, m).T.ravel()
    plan = slice_plan(label, stack, rows, 0, MODE_NAMES.index("raise"))
    plan = replace(plan, compressed=True, bound=stack.nse, stored=stack.nse)
    return plan.then(lambda a: replace(a, indptr=a.pattern.indptr[::k].copy(), shape=shape))


def _shifted(label: str, a: Sparse, offset: int, axis: int, size: int) -> Sparse:
    """Move the entries along a sparse axis, which grows to the given size."""
    column, indices = axis - a.n_batch, a.pattern.coordinates(label)
    # Padding is out of range on every sparse axis. If there is another, it therefore stays padding.
    if a.n_sparse == 1:
        indices = a.xp.where(indices < a.shape[axis], indices + offset, size)
    elif is_jax(indices):
        indices += a.xp.where(np.arange(a.n_sparse) == column, offset, 0).astype(indices.dtype)
    elif offset:
        indices[..., column] += offset
    return replace(a, indices=indices, indptr=None)
