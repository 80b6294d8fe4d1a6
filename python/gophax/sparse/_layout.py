"""Turns batch, sparse and dense axes into one another, and broadcasts them."""

import math
from dataclasses import replace

import numpy as np

from gophax._core.arrays import Array, Shape, namespace, reshaped
from gophax.sparse._array import Sparse
from gophax.sparse._folding import Fold, all_coordinates, with_leading


def uncompressed(a: Sparse) -> Sparse:
    """Return `a` with a column of indices for each sparse axis."""
    return replace(a, indices=a.pattern.coordinates(), indptr=None) if a.compressed else a


def replace_axis(shape: Shape, axis: int, sizes: Shape) -> Shape:
    """Return shape, with one axis replaced by any number of others."""
    return shape[:axis] + sizes + shape[axis + 1 :]


def replace_column(indices: Array, column: int, *new: Array) -> Array:
    """Return indices, with one column replaced by any number of others."""
    parts = indices[..., :column], *new, indices[..., column + 1 :]
    return namespace(*parts).concatenate(parts, -1)


def with_batch_axis(a: Sparse, axis: int) -> Sparse:
    """Insert a batch axis of size 1."""
    data, indices = a.xp.expand_dims(a.data, axis), a.xp.expand_dims(a.indices, axis)
    indptr = a.xp.expand_dims(a.indptr, axis) if a.compressed else None
    return Sparse(data, indices, indptr, (*a.shape[:axis], 1, *a.shape[axis:]), a.sorted)


def with_sparse_axis(a: Sparse, axis: int) -> Sparse:
    """Insert a sparse axis of size 1."""
    a, column = uncompressed(a), axis - a.n_batch
    zeros = a.xp.zeros((*a.indices.shape[:-1], 1), a.indices.dtype)
    indices = a.xp.concatenate([a.indices[..., :column], zeros, a.indices[..., column:]], -1)
    return replace(a, indices=indices, shape=(*a.shape[:axis], 1, *a.shape[axis:]))


def without_sparse_axis(a: Sparse, axis: int) -> Sparse:
    """Remove a sparse axis of size 1.

    Padding must be out of range on every sparse axis, as it is in the arrays that the ops return.
    An entry that was out of range only on the removed axis would stop being padding.
    """
    indices = replace_column(uncompressed(a).indices, axis - a.n_batch)
    return replace(a, indices=indices, indptr=None, shape=replace_axis(a.shape, axis, ()))


def with_rank(a: Sparse, rank: int) -> Sparse:
    """Put batch axes of size 1 in front."""
    while a.ndim < rank:
        a = with_batch_axis(a, 0)
    return a


def leading_with_rank(a: Sparse, rank: int) -> Sparse:
    """Like `with_rank`, but a COO array with no batch axes gets sparse axes in front instead."""
    if a.n_batch or a.compressed:
        return with_rank(a, rank)
    return with_batch_at_most(with_rank(a, rank), 0)


def with_batch_at_most(a: Sparse, n_batch: int) -> Sparse:
    """Turn the later batch axes into sparse ones. The data keep their order."""
    if a.n_batch <= n_batch:
        return a
    a, fold = uncompressed(a), Fold(a.batch_shape, range(n_batch, a.n_batch))
    data, indices = (fold.rows(x).squeeze(fold.axes) for x in (a.data, a.indices))
    return Sparse(data, with_leading(indices, fold.sizes, a.nse), None, a.shape)


def with_dense(a: Sparse, n_dense: int) -> Sparse:
    """Give `a` exactly n_dense dense axes. Either its first dense axes become sparse, and the data
    keep their order, or its last sparse axes become dense."""
    if a.n_dense == n_dense:
        return a
    return _blocks_to_entries(a, n_dense) if a.n_dense > n_dense else _entries_to_blocks(a, n_dense)


def with_layout(a: Sparse, n_batch: int, n_dense: int) -> Sparse:
    """Give `a` at most n_batch batch axes, and exactly n_dense dense ones."""
    return with_dense(with_batch_at_most(a, n_batch), n_dense)


def _blocks_to_entries(a: Sparse, n_dense: int) -> Sparse:
    a, xp = uncompressed(a), a.xp
    sizes, kept = a.dense_shape[: a.n_dense - n_dense], a.dense_shape[a.n_dense - n_dense :]
    indices = xp.repeat(a.indices, math.prod(sizes), axis=-2)
    inner = xp.tile(all_coordinates(xp, sizes, indices.dtype), (a.nse, 1))
    indices = xp.concatenate(
        [indices, xp.broadcast_to(inner, (*indices.shape[:-1], len(sizes)))], -1
    )
    data = reshaped(a.data, (*a.data.shape[: a.n_batch], indices.shape[-2], *kept))
    return Sparse(data, indices, None, a.shape)


def _entries_to_blocks(a: Sparse, n_dense: int) -> Sparse:
    """Give each entry a block of its own, which is zero elsewhere. Blocks are not merged."""
    xp, coordinates = a.xp, a.pattern.coordinates()
    n_sparse = a.ndim - a.n_batch - n_dense
    sizes = a.sparse_shape[n_sparse:]
    in_block = all_coordinates(xp, sizes, coordinates.dtype)
    here = (coordinates[..., None, n_sparse:] == in_block).all(-1)
    here = here.reshape(*here.shape[:-1], *sizes, *[1] * a.n_dense)
    data = xp.expand_dims(a.data, tuple(range(a.n_batch + 1, a.n_batch + 1 + len(sizes))))
    data = xp.where(here, data, xp.zeros((), a.dtype))
    return Sparse(data, coordinates[..., :n_sparse], None, a.shape)


def permuted(a: Sparse, axes: Shape) -> Sparse:
    """Transpose a. Batch axes must stay among batch axes, and likewise sparse and dense ones."""
    batch, end = axes[: a.n_batch], a.n_batch + a.n_sparse
    columns = [axis - a.n_batch for axis in axes[a.n_batch : end]]
    if columns != sorted(columns):
        a = uncompressed(a)
        a = replace(a, indices=a.xp.stack([a.indices[..., i] for i in columns], -1))
    data = a.data.transpose(*batch, a.n_batch, *(axis - a.n_sparse + 1 for axis in axes[end:]))
    indices = a.indices.transpose(*batch, a.n_batch, a.n_batch + 1)
    indptr = None if a.indptr is None else a.indptr.transpose(*batch, a.n_batch)
    return Sparse(data, indices, indptr, tuple(a.shape[axis] for axis in axes))


def padded(a: Sparse, nse: int) -> Sparse:
    """Add padding to an array in coordinate form, up to nse."""

    def extended(x: Array, filling: Array) -> Array:
        shape = (*x.shape[: a.n_batch], nse - a.nse, *x.shape[a.n_batch + 1 :])
        return a.xp.concatenate([x, a.xp.full(shape, filling, x.dtype)], a.n_batch)

    corner = np.array(a.sparse_shape, a.indices.dtype)
    return replace(a, data=extended(a.data, 0), indices=extended(a.indices, corner))


def broadcast_buffers(a: Sparse, shape: Shape) -> Sparse:
    """Broadcast the batch and dense axes of `a` to those of `shape`.

    Only the data's dense axes are expanded. The buffers keep their batch axes as they are, because
    `Sparse` lets a batch axis of size 1 stand for any size.
    """
    if a.shape == shape:
        return a
    dense = shape[a.ndim - a.n_dense :]
    data = a.data
    if dense != a.dense_shape:
        data = a.xp.broadcast_to(data, data.shape[: a.n_batch + 1] + dense)
    return replace(a, data=data, shape=shape[: a.n_batch] + a.sparse_shape + dense)


def broadcast_nse(a: Sparse, shape: Shape, start: int = 0) -> int:
    """How many entries `a` has, once its sparse axes from `start` on are broadcast to `shape`."""
    axes = range(max(start, a.n_batch), a.ndim - a.n_dense)
    return a.nse * math.prod(shape[axis] for axis in axes if a.shape[axis] != shape[axis])


def broadcast_entries(a: Sparse, shape: Shape) -> Sparse:
    """Broadcast `a` to `shape`, by repeating its entries along sparse axes."""
    a, xp = broadcast_buffers(a, shape), a.xp
    if a.shape == shape:
        return a
    sizes = shape[a.n_batch : a.ndim - a.n_dense]
    factors = tuple(1 if m == n else n for m, n in zip(a.sparse_shape, sizes, strict=True))
    own = a.pattern.coordinates()[..., None, :, :]
    dtype, nse = own.dtype, broadcast_nse(a, shape)
    moved = own + all_coordinates(xp, factors, dtype)[:, None]
    indices = xp.where(own < xp.asarray(a.sparse_shape, dtype), moved, xp.asarray(sizes, dtype))
    data = xp.tile(a.data, (math.prod(factors), *[1] * a.n_dense))
    return Sparse(data, indices.reshape(*own.shape[:-3], nse, a.n_sparse), None, shape)


def broadcast_to(a: Sparse, shape: Shape) -> Sparse:
    """Broadcast `a` to a shape that may have more axes, which `leading_with_rank` adds."""
    return broadcast_entries(leading_with_rank(a, len(shape)), shape)


def dense_operand(dense: Array, a: Sparse) -> tuple[Array, Shape]:
    """Reshape a dense operand as the ops take it, and say which sparse axes of a it varies along.

    Its leading axes must match the batch and sparse axes of a, or have size 1. The result is
    `[*batch, rows, columns]`, where the sparse axes make the rows, and all later axes the columns.
    """
    end = a.n_batch + a.n_sparse
    sizes = dense.shape[a.n_batch : end]
    shape = *dense.shape[: a.n_batch], math.prod(sizes), math.prod(dense.shape[end:])
    return reshaped(dense, shape), tuple(axis for axis, size in enumerate(sizes) if size != 1)


def dense_with_rank(x: Array, rank: int) -> Array:
    return namespace(x).reshape(x, (1,) * (rank - x.ndim) + x.shape)
