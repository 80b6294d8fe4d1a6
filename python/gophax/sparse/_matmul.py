"""Matrix products."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from gophax._core import door, labels
from gophax._core.arrays import Array, Shape, cast, is_sparse, reshaped
from gophax.sparse import _layout, _ops
from gophax.sparse._array import Sparse, SparseArray, broadcast, to_kernel
from gophax.sparse._dispatch import dispatch, is_csc, result_dtype, sparse_first
from gophax.sparse._plan import Plan, canonical_plan, likely_nse, promoted
from gophax.sparse._sparse_to_batch import sparse_to_batch


def matmul(
    a: Any, b: Any, *, nse: int | None = None, mask: SparseArray | None = None
) -> SparseArray | Array:
    """Return `a @ b`, for vectors, matrices and stacks of matrices that broadcast.

    If one operand is dense, so is the result. If both are sparse, it has an entry wherever a
    pair of their entries meets, even if the products there cancel.

    With a sparse `mask`, the product is found at its entries alone, and is never formed whole.
    The result then has the format of the mask, and the entries of `sum_duplicates(mask)`. The
    values of the mask are not used.
    """
    label = "sparse.matmul"
    if mask is not None:
        door.require_sparse(label, mask=mask)
        door.require_sparse(label, a=a, b=b, mask=mask)  # checks the formats; a and b may be dense
        return dispatch(label, _masked_product, {"mask": mask, "a": a, "b": b}, nse=nse)
    door.require_sparse(label, a=a, b=b)
    if is_sparse(a) and is_sparse(b):
        if is_csc(a) and is_csc(b):
            _product_shape(label, a=a.shape, b=b.shape)  # so that an error names these shapes
            return matmul(b.T, a.T, nse=nse).T
        return dispatch(label, _sparse_product, {"a": a, "b": b}, nse=nse)
    operands, name = sparse_first(a, b), "a" if is_sparse(a) else "b"
    options: dict[str, Any] = {"on_left": name == "a", "transposed": is_csc(operands[name])}
    if options["transposed"]:
        operands[name] = operands[name].T
    return dispatch(label, _dense_product, operands, nse=nse, sparse_result=False, **options)


def sampled_matmul(x: Any, y: Any, pattern: SparseArray) -> SparseArray:
    """Return `x @ y` at the entries of pattern alone, as a sparse array.

    x is `[..., m, k]`, y is `[..., k, n]` and pattern is `[..., m, n]`; the leading axes
    broadcast. The values of pattern are not used. The result has its entries in the order of
    `sum_duplicates(pattern)`.
    """
    label = "sparse.sampled_matmul"
    door.require_sparse(label, pattern=pattern)
    labels.require_aligned_matrices(label, x, y, names="xy")
    x, y = door.array(label, "x", x), door.array(label, "y", y)
    return dispatch(label, _sampled_product, {"pattern": pattern, "x": x, "y": y})


def _product_shape(label: str, **shapes: Shape) -> tuple[Shape, Shape]:
    """Check that two shapes multiply. Return the product's stack shape and its matrix shape."""
    a, b = shapes.values()
    if not a or not b or a[-1] != b[max(len(b) - 2, 0)]:
        raise door.wrong_shapes(label, shapes, "be [..., m, k] and [..., k, n], or either [k]")
    return door.broadcast(label, shapes, core=2), a[-2:-1] + b[1:][-1:]


def _dense_product(label: str, a: Sparse, x: Any, on_left: bool, transposed: bool) -> Array:
    """Return `a @ x` if `on_left`, and else `x @ a`. If `transposed`, `a.T` takes a's place."""
    xp, dtype, dense_shape = a.xp, result_dtype(label, a, x), np.shape(x)
    own_shape = a.shape[::-1] if transposed else a.shape
    shapes = (own_shape, dense_shape) if on_left else (dense_shape, own_shape)
    stack, core = _product_shape(label, a=shapes[0], b=shapes[1])

    # x becomes [..., k, columns], with an axis of size 1 for the axis of a that is not summed.
    x = to_kernel(x, dtype)
    x = x[:, None] if x.ndim == 1 else x if on_left else x.mT
    x = _layout.dense_with_rank(x, len(stack) + 2)
    summed_last = a.ndim == 1 or on_left != transposed
    x = xp.expand_dims(x, -3 if summed_last else -2)

    a = _layout.with_rank(_layout.with_dense(promoted(a, dtype, label), 0), len(stack) + 2)
    summed = a.ndim - (1 if summed_last else 2)
    a = _layout.broadcast_entries(_layout.with_batch_at_most(a, summed), stack + a.shape[-2:])
    y = contracted(a, x, (summed,))
    return cast(reshaped(y if on_left else y.mT, stack + core), dtype)[()]


def contracted(a: Sparse, x: Array, summed: Shape) -> Array:
    """Multiply a, which has no dense axes, by x, and sum over some of its sparse axes.

    x has the axes of a, any of which may have size 1, and then one of columns. The result has the
    other axes of a, and then the columns.
    """
    x, x_axes = _layout.dense_operand(x, a)
    y_axes = tuple(axis for axis in range(a.n_sparse) if a.n_batch + axis not in summed)
    sizes = tuple(a.sparse_shape[axis] for axis in y_axes)
    (y,) = _ops.contract(
        *a.buffers, x, shape=a.pattern.shape, y_axes=y_axes, x_axes=x_axes, rows=math.prod(sizes)
    )
    return reshaped(broadcast(y, a.batch_shape), (*a.batch_shape, *sizes, y.shape[-1]))


def _sparse_product(label: str, a: Sparse, b: Sparse) -> Plan:
    (stack, _), dtype = _product_shape(label, a=a.shape, b=b.shape), result_dtype(label, a, b)
    compressed, left_vector, right_vector = a.compressed, a.ndim == 1, b.ndim == 1
    a, b = (_layout.with_dense(promoted(x, dtype, label), 0) for x in (a, b))
    a = _layout.with_batch_at_most(a, a.ndim - 1)
    b = _layout.with_batch_at_most(b, max(b.ndim - 2, 0))
    if left_vector:
        a = _layout.with_sparse_axis(a, 0)
    if right_vector:
        b = _layout.with_sparse_axis(b, 1)
    a = _layout.broadcast_to(a, stack + a.shape[-2:])
    b = _layout.with_rank(b, a.ndim)
    rows_in_batch = a.n_sparse == 1  # then each row is multiplied as a matrix with one row
    b = with_batch(label, b, min(a.n_batch, len(stack)))
    if rows_in_batch:
        a, b = _layout.with_sparse_axis(a, a.n_batch), _layout.with_batch_axis(b, b.n_batch)

    shape = a.shape[:-1] + b.shape[-1:]
    bound = min(a.nse, math.prod(a.sparse_shape[:-1])) * min(b.nse, shape[-1])
    keywords = {"a_shape": a.sparse_shape, "b_shape": b.sparse_shape}
    plan = Plan(_ops.matmul, (*a.buffers, *b.buffers), keywords, a, shape, bound, a.nse, label)
    plan = replace(plan, likely=likely_nse(a.nse, b.nse, math.prod(b.sparse_shape[:-1])))
    if right_vector:
        plan = plan.then(lambda c: _layout.without_sparse_axis(c, len(shape) - 1))
    if left_vector or rows_in_batch:
        plan = plan.then(lambda c: _layout.without_sparse_axis(c, len(shape) - 2))
    return replace(plan, compressed=compressed and a.n_sparse == 2 and not right_vector).cast(dtype)


def with_batch(label: str, a: Sparse, n_batch: int) -> Sparse:
    """Give `a` exactly n_batch batch axes."""
    if a.n_batch >= n_batch:
        return _layout.with_batch_at_most(a, n_batch)
    return sparse_to_batch(canonical_plan(a, label, compressed=False).run(), n_batch, label).run()


def _sampled_product(label: str, pattern: Sparse, x: Any, y: Any) -> Plan:
    shapes = {"x": x.shape, "y": y.shape, "pattern": pattern.shape}
    if min(x.ndim, y.ndim, pattern.ndim) < 2 or (x.shape[-2], y.shape[-1]) != pattern.shape[-2:]:
        raise door.wrong_shapes(label, shapes, "be [..., m, k], [..., k, n] and [..., m, n]")
    _product_shape(label, x=x.shape, y=y.shape)
    stack = door.broadcast(label, shapes, core=2)
    shape, dtype = stack + pattern.shape[-2:], result_dtype(label, x, y)

    def sample(entries: Sparse) -> Sparse:
        left, right = (_layout.dense_with_rank(to_kernel(z, dtype), len(shape)) for z in (x, y))
        dots = sampled(entries, left[..., :, None, :], right.mT[..., None, :, :])
        return entries.with_data(cast(dots, dtype))

    return _entries_of(label, pattern, shape).then(sample)


def _entries_of(label: str, pattern: Sparse, shape: Shape) -> Plan:
    """Return a plan that broadcasts a pattern to a shape, and makes it canonical."""
    booleans = pattern.with_data(pattern.xp.zeros(pattern.data.shape, bool))
    return canonical_plan(_layout.broadcast_to(booleans, shape), label, pattern.compressed)


def sampled(entries: Sparse, left: Array, right: Array) -> Array:
    """Return the dot products of left and right along their last axes, at the given entries.
    Their other axes are those of the entries, or have size 1."""
    flat = _layout.with_dense(entries, 0)
    (left, y_axes), (right, x_axes) = (
        _layout.dense_operand(left, flat),
        _layout.dense_operand(right, flat),
    )
    keywords = {"shape": flat.pattern.shape, "y_axes": y_axes, "x_axes": x_axes}
    (dots,) = _ops.sample(left, right, *flat.pattern.buffers, **keywords)
    return reshaped(dots, (*dots.shape[:-2], entries.nse, *entries.dense_shape))


def _masked_product(label: str, mask: Sparse, a: Any, b: Any) -> Plan:
    shapes = [x.shape if isinstance(x, Sparse) else np.shape(x) for x in (a, b)]
    stack, core = _product_shape(label, a=shapes[0], b=shapes[1])
    named = {"the product": stack + core, "mask": mask.shape}
    if mask.shape[max(mask.ndim - len(core), 0) :] != core:
        raise door.wrong_shapes(label, named, "agree, but for leading axes that broadcast")
    stack, dtype = door.broadcast(label, named, core=len(core)), result_dtype(label, a, b)
    if len(core) == 2 and not isinstance(a, Sparse) and not isinstance(b, Sparse):
        return _sampled_product(label, mask, a, b)

    def as_matrices(x: Any, new_axis: int) -> Sparse:
        if not isinstance(x, Sparse):
            # A dense operand becomes a sparse array of one entry, whose block is the whole of it.
            x = Sparse(x[None], mask.xp.zeros((1, 0), mask.indices.dtype), None, x.shape)
        x = _layout.with_dense(promoted(x, dtype, label), 0)
        if x.ndim == 1:
            x = _layout.with_sparse_axis(_layout.with_batch_at_most(x, 0), new_axis)
        return _layout.with_rank(x, len(stack) + 2)

    def multiply(entries: Sparse) -> Sparse:
        left, right, c = as_matrices(a, 0), as_matrices(b, 1), _layout.with_dense(entries, 0)
        n_batch = min(left.n_batch, right.n_batch, c.n_batch, len(stack))
        left, right, c = (_layout.with_batch_at_most(x, n_batch) for x in (left, right, c))
        for shape, axis in zip(shapes, (len(stack), len(stack) + 1), strict=True):
            c = _layout.with_sparse_axis(c, axis) if len(shape) == 1 else c
        left = _layout.broadcast_entries(left, stack + left.shape[-2:])
        (values,) = _ops.matmul_partial(
            *(*left.buffers, *right.buffers, np.zeros((0, 1), left.dtype), *c.pattern.buffers),
            **{"a_shape": left.sparse_shape, "b_shape": right.sparse_shape},
            **{"c_shape": c.sparse_shape, "wrt": 2, "nse": c.nse},  # wrt=2: a @ b at c's entries
        )
        values = broadcast(values, c.batch_shape)
        values = reshaped(values, (*entries.batch_shape, entries.nse, *entries.dense_shape))
        if not entries.n_sparse:  # its padding cannot be marked, so it must hold zeros
            first = (np.arange(entries.nse) == 0).reshape(-1, *[1] * entries.n_dense)
            values = entries.xp.where(first, values, np.zeros((), values.dtype))
        return entries.with_data(cast(values, dtype))

    return _entries_of(label, mask, stack + core).then(multiply)
