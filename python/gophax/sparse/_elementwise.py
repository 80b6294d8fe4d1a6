"""Elementwise sums and products."""

from dataclasses import replace
from typing import Any

import numpy as np

from gophax._core import door
from gophax._core.arrays import Array, Shape, cast, is_sparse
from gophax._core.op import Op
from gophax.sparse import _layout, _ops
from gophax.sparse._array import Sparse, SparseArray, to_kernel
from gophax.sparse._convert import densify
from gophax.sparse._dispatch import dispatch, is_csc, result_dtype, sparse_first
from gophax.sparse._plan import Plan, canonical_plan, compress, promoted
from gophax.sparse._sparse_to_batch import sparse_to_batch


def multiply(a: Any, b: Any, *, nse: int | None = None) -> SparseArray:
    """Return the elementwise product of a sparse array and a sparse, dense or scalar one.

    The operands broadcast. The result has an entry only where all sparse operands have one, so
    an infinity or NaN that meets no entry has no effect.
    """
    label = "sparse.multiply"
    door.require_sparse(label, a=a, b=b)
    if is_sparse(a) and is_sparse(b):
        return _merged(label, a, b, nse, _ops.multiply)
    return dispatch(label, _scale, sparse_first(a, b), nse=nse)


def add(a: Any, b: Any, *, nse: int | None = None) -> SparseArray | Array:
    """Return the sum of two arrays, which broadcast.

    If both are sparse, so is the result, with an entry wherever either has one. If one is
    dense or a scalar, the result is dense.
    """
    label = "sparse.add"
    door.require_sparse(label, a=a, b=b)
    if is_sparse(a) and is_sparse(b):
        return _merged(label, a, b, nse, _ops.add)
    return dispatch(label, _add_dense, sparse_first(a, b), nse=nse, sparse_result=False)


def _merged(label: str, a: SparseArray, b: SparseArray, nse: int | None, op: Op) -> SparseArray:
    if is_csc(a) and is_csc(b):
        door.broadcast(label, {"a": a.shape, "b": b.shape})  # so that an error names these shapes
        return _merged(label, a.T, b.T, nse, op).T
    return dispatch(label, _merge, {"a": a, "b": b}, nse=nse, op=op)


def _broadcast_shape(label: str, a: Sparse, x: Any) -> Shape:
    return door.broadcast(label, {"the sparse operand": a.shape, "the dense one": np.shape(x)})


def _add_dense(label: str, a: Sparse, x: Any) -> Array:
    # These two calls only raise if the shapes or the types do not go together.
    _broadcast_shape(label, a, x)
    result_dtype(label, a, x)
    return densify(label, a) + x


def _scale(label: str, a: Sparse, x: Any) -> Plan:
    shape, dtype = _broadcast_shape(label, a, x), result_dtype(label, a, x)

    def scale(result: Sparse) -> Sparse:
        whole = _layout.dense_with_rank(to_kernel(x, dtype), len(shape))
        dense, axes = _layout.dense_operand(whole, result)
        data, pattern = to_kernel(result.data, dtype), result.pattern
        keywords = {"shape": pattern.shape, "axes": axes}
        if not a.n_dense:
            (product,) = _ops.scale(data[..., None], *pattern.buffers, dense, **keywords)
            return result.with_data(cast(product[..., 0], dtype))
        (factors,) = _ops.gather(dense, *pattern.buffers, **keywords)
        factors = factors.reshape(*factors.shape[:-1], *whole.shape[len(shape) - a.n_dense :])
        return result.with_data(cast(data * factors, dtype))

    return canonical_plan(_layout.broadcast_to(a, shape), label, a.compressed).then(scale)


def _merge(label: str, a: Sparse, b: Sparse, op: Op) -> Plan:
    shape, dtype = door.broadcast(label, {"a": a.shape, "b": b.shape}), result_dtype(label, a, b)
    compressed = a.compressed
    a = _layout.leading_with_rank(promoted(a, dtype, label), len(shape))
    b = _layout.with_rank(promoted(b, dtype, label), len(shape))
    b = _layout.with_layout(b, a.n_batch, a.n_dense)
    if b.n_batch == a.n_batch:
        plan = _merge_same_layout(label, a, b, op, shape)
        return replace(plan, compressed=compressed).cast(dtype)
    # Giving b the batch axes of a would pad each element to the size of the fullest. So merge
    # without those axes, and restore them afterwards.
    flat = _merge_same_layout(label, _layout.with_batch_at_most(a, b.n_batch), b, op, shape).run()
    bound = _bound(a, b, op, shape)
    plan = replace(sparse_to_batch(flat, a.n_batch, label), bound=bound).cast(dtype)
    return compress(plan) if compressed else plan


def _merge_same_layout(label: str, a: Sparse, b: Sparse, op: Op, shape: Shape) -> Plan:
    """Merge operands that have the same numbers of batch and dense axes."""
    bound, stored = _bound(a, b, op, shape), a.nse + b.nse
    # The product's kernel broadcasts along sparse axes itself. For a sum, entries are repeated.
    broadcast = _layout.broadcast_entries if op is _ops.add else _layout.broadcast_buffers
    a, b = broadcast(a, shape), broadcast(b, shape)
    keywords = {"a_shape": a.pattern.shape, "b_shape": b.pattern.shape}
    return Plan(op, (*a.buffers, *b.buffers), keywords, a, shape, bound, stored, label)


def _bound(a: Sparse, b: Sparse, op: Op, shape: Shape) -> int:
    """The most entries that one element of a's batch can have in the result."""
    sizes = [_layout.broadcast_nse(x, shape, a.n_batch) for x in (a, b)]
    return sum(sizes) if op is _ops.add else min(*sizes, a.nse * b.nse)
