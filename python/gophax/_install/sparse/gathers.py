"""`lax.gather` of a BCOO, which JAX uses for every index that contains an array."""

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.sparse import BCOO

from gophax import sparse
from gophax._core.arrays import Array, Shape, namespace
from gophax._core.constants import MODE_NAMES
from gophax._install import choice
from gophax._install.choice import Work
from gophax._install.log import require
from gophax._install.sparse.operands import (
    MAX_PAIRS,
    prepared,
    require_cpu_or_huge,
    require_supported,
    unflagged,
)
from gophax._install.standing_in import Function, for_jax, require_arrays
from gophax.sparse import _layout, _ops
from gophax.sparse._array import Sparse, to_kernel
from gophax.sparse._dispatch import Indices, dispatch, is_concrete
from gophax.sparse._folding import all_coordinates
from gophax.sparse._plan import MAX_NSE_BOUND, Plan, canonical_plan
from gophax.sparse._sparse_to_batch import sparse_to_batch
from gophax.sparse._take import slice_plan, unravel

CLIP = MODE_NAMES.index("clip")

# The least nse for a result whose size can only be estimated. It is a little under 2²², because 2²²
# pairs of int32 are exactly 32 MiB, which glibc maps afresh at each call.
_LEAST_ROOM = 4_000_000


def sized(
    function: Function,
    a: Any,
    *indices: Array,
    bound: int,
    pairs: int,
    copies: float | None = None,
    **options: Any,
) -> Any:
    """Dispatch a function that takes slices of a, and choose the nse of its result.

    `pairs` is the number of indices times the number of entries. Up to `MAX_PAIRS`, the nse is
    `bound`, which is enough even if every index names the fullest slice. Beyond that, the entries
    are counted if the indices are concrete. If not, `copies`, if given, is how often evenly spread
    indices would take each entry. The nse is then twice what they would take, but at least
    `_LEAST_ROOM` and at most `bound`.
    """
    operands = {"a": unflagged(a)} | {f"indices {i}": Indices(x) for i, x in enumerate(indices)}
    size: dict[str, Any] = {"nse": bound}
    if pairs > MAX_PAIRS and has_concrete_indices(a, *indices):
        # A power of two, so that other indices seldom need other compiled code.
        size = {"resize": lambda count: min(1 << count.bit_length(), bound)}
    elif pairs > MAX_PAIRS and copies is not None:
        stored = math.prod(a.shape[: a.n_batch]) * a.nse
        size = {"nse": min(bound, max(2 * stored * math.ceil(copies), _LEAST_ROOM))}
    with for_jax():
        return unflagged(dispatch("sparse.take", function, operands, **size, **options))


def has_concrete_indices(a: Any, *indices: Array) -> bool:
    """Whether neither a's own pattern nor `indices` is traced. The values of a may be."""
    return is_concrete(*jax.tree.leaves(a)[1:], *indices)


def is_too_large(batch: int, nse: int, pairs: int, a: Any, indices: Array) -> bool:
    """Whether a result must do without the batch axes that JAX would give it. Each element of a
    batch needs room for the fullest slice, unless its entries can be counted."""
    return (
        pairs > MAX_PAIRS and batch * nse > MAX_NSE_BOUND and not has_concrete_indices(a, indices)
    )


def wrapped(a: BCOO) -> BCOO:
    """Count a's negative coordinates from the end, as `todense` does. JAX's slices drop them."""
    if a.indices.dtype.kind == "u":
        return a
    sizes = np.array(a.shape[a.n_batch : a.n_batch + a.n_sparse]).astype(a.indices.dtype)
    with for_jax():
        indices = jnp.where(a.indices < 0, a.indices + sizes, a.indices)
    return jax.tree.unflatten(jax.tree.structure(a), (a.data, indices))


def clipped(starts: Array, size: int, window: int = 1) -> Array:
    """Wrap negative starts and clip them so that the window fits, as `lax.dynamic_slice` does."""
    return namespace(starts).where(starts < 0, starts + size, starts).clip(0, size - window)


@prepared
def gather(
    theirs: Function,
    operand: BCOO,
    start_indices: Array,
    dimension_numbers: Any,
    slice_sizes: Shape,
    **options: Any,
) -> BCOO:
    a, starts, numbers, sizes = operand, start_indices, dimension_numbers, tuple(slice_sizes)
    require(isinstance(a, BCOO) and not numbers.operand_batching_dims, "JAX has no such gather")
    mode = jax.lax.GatherScatterMode.from_any(options.get("mode") or "promise_in_bounds")
    require(mode == jax.lax.GatherScatterMode.PROMISE_IN_BOUNDS, "JAX has no such mode")
    require_supported(a)
    require_arrays(starts)
    require(min(a.size, a.nse, starts.size, *sizes) > 0, "an array is empty")
    dense = functools.partial(jax.lax.gather, dimension_numbers=numbers, slice_sizes=sizes)
    shape = jax.eval_shape(dense, jax.ShapeDtypeStruct(a.shape, a.dtype), starts).shape

    # `picked` has the axes that are not taken whole. On them, a slice is gathered point by point.
    collapsed, count = numbers.collapsed_slice_dims, math.prod(starts.shape[:-1])
    picked = tuple(i for i in range(a.ndim) if i in collapsed or sizes[i] < a.shape[i])
    window, whole = (
        math.prod(sizes[i] for i in picked),
        [i for i in range(a.ndim) if i not in picked],
    )
    stored = math.prod(a.shape[: a.n_batch]) * a.nse
    pairs = count * stored
    require(any(0 <= i - a.n_batch < a.n_sparse for i in picked), "it slices no sparse axis")
    require_cpu_or_huge(pairs)
    # Leave to JAX a window with more points than a has entries, or more points than int32 counts.
    wide = window > stored or count * window >= np.iinfo(np.int32).max
    # A small call is left to JAX too, unless it has dense axes, on which JAX mostly fails.
    if wide or not (a.n_dense or choice.pays(Work("gather", a.dtype, pairs))):
        return theirs(wrapped(a), starts, numbers, sizes, **options)

    # As in JAX, the axes of the indices are batch axes of the result if they come first. In that
    # case a's own batch axes are too, and so are any axes of size 1 that follow.
    n_batch, n_dense = starts.ndim - 1, a.ndim - max(a.ndim - a.n_dense, picked[-1] + 1)
    if n_dense and numbers.offset_dims[-n_dense] != len(shape) - n_dense:
        n_dense = 0
    while n_dense and shape[-n_dense] == 1:
        n_dense -= 1
    if numbers.offset_dims == tuple(range(n_batch, len(shape))):
        n_batch += sum(i not in collapsed for i in range(a.n_batch))
        while shape[n_batch : len(shape) - n_dense][:1] == (1,):
            n_batch += 1
    else:
        n_batch = 0

    # Each element of the batch is then a single value, so look the values up.
    if not whole and n_batch == len(shape):
        points = _points(starts, a.shape, numbers, sizes, picked)
        with for_jax():
            values = sparse.lookup(a, points).reshape(*shape, 1)
        return BCOO((values, jnp.zeros((*shape, 1, 0), a.indices.dtype)), shape=shape)
    stored *= math.prod(a.shape[a.ndim - a.n_dense : a.ndim - n_dense])
    nse_each = min(stored, window * math.prod(a.shape[i] for i in whole if i < a.ndim - n_dense))
    form = {"numbers": numbers, "sizes": sizes, "picked": picked, "n_dense": n_dense}
    copies = count * window / math.prod(a.shape[i] for i in picked)
    flat = sized(_gather, a, starts, bound=count * nse_each, pairs=pairs, copies=copies, **form)
    if n_batch >= starts.ndim - 1 + sum(i not in collapsed for i in range(a.n_batch)):
        nse_each = min(nse_each, stored // math.prod(a.shape[: a.n_batch]))
    nse_each = min(nse_each, math.prod(shape[n_batch : len(shape) - n_dense]))
    if not n_batch or is_too_large(math.prod(shape[:n_batch]), nse_each, pairs, a, starts):
        return flat
    return sized(_batched, flat, bound=nse_each, pairs=pairs, n_batch=n_batch)


def _points(starts: Array, shape: Shape, numbers: Any, sizes: Shape, picked: Shape) -> Array:
    """The coordinates on the picked axes of every place of every window, one after another."""
    xp, starts = namespace(starts), starts.reshape(-1, 1, starts.shape[-1])
    if starts.dtype.itemsize < 4:
        starts = starts.astype(np.int32)
    columns = {axis: starts[..., i] for i, axis in enumerate(numbers.start_index_map)}
    zeros = xp.zeros_like(starts[..., 0])
    corners = xp.stack([clipped(columns.get(i, zeros), shape[i], sizes[i]) for i in picked], -1)
    offsets = all_coordinates(xp, tuple(sizes[i] for i in picked), corners.dtype)
    return (corners + offsets[None]).reshape(-1, len(picked))


def _gather(
    label: str, a: Sparse, starts: Array, numbers: Any, sizes: Shape, picked: Shape, n_dense: int
) -> Plan:
    a = _layout.with_dense(_layout.with_batch_at_most(a, 0), n_dense)
    points = _points(starts, a.shape, numbers, sizes, picked)
    if len(picked) == 1:
        plan, place = slice_plan(label, a, points[:, 0], picked[0], CLIP), picked[0]
    else:
        plan, place = _join(label, a, points, picked), 0

    # The result so far has a's unpicked axes, and one for the points, which splits into `parts`.
    # The axes of a are numbered from 0, and those of the indices by negative numbers.
    leading = list(range(1 - starts.ndim, 0))
    sliced = [i for i in range(a.ndim) if i not in numbers.collapsed_slice_dims]
    parts = leading + [i for i in sliced if i in picked]
    found = [i for i in sliced if i not in picked]
    found[place:place] = parts
    wanted = list(leading)
    for position, axis in zip(numbers.offset_dims, sliced, strict=True):
        wanted.insert(position, axis)
    extents = tuple(starts.shape[i - 1] if i < 0 else sizes[i] for i in parts)
    order = tuple(map(found.index, wanted))
    return plan.then(lambda result: _layout.permuted(unravel(result, place, extents), order))


def _join(label: str, a: Sparse, points: Array, picked: Shape) -> Plan:
    """Take slices at points on several axes, by multiplying elementwise with an array that is 1 at
    each point. The result has an axis for the points, and then the other axes of a."""
    xp, count = a.xp, len(points)
    columns = dict(zip(picked, points.T, strict=True))
    number = xp.arange(count, dtype=points.dtype)
    indices = xp.stack([number, *(columns.get(i, 0 * number) for i in range(a.n_sparse))], -1)
    shape = (count, *(n if i in picked or i >= a.n_sparse else 1 for i, n in enumerate(a.shape)))
    ones = Sparse(to_kernel(xp.ones((count, *a.dense_shape), bool), a.dtype), indices, None, shape)
    b = _layout.with_sparse_axis(a.with_data(to_kernel(a.data, a.dtype)), 0)
    keywords = {"a_shape": ones.sparse_shape, "b_shape": b.sparse_shape}
    operands = (*ones.buffers, *b.buffers)
    plan = Plan(_ops.multiply, operands, keywords, b, (count, *a.shape), count * a.nse, 0, label)
    for axis in picked[::-1]:
        plan = plan.then(functools.partial(_layout.without_sparse_axis, axis=axis + 1))
    return plan.cast(a.dtype)


def _batched(label: str, a: Sparse, n_batch: int) -> Plan:
    """Turn the first `n_batch` sparse axes of a into batch axes."""
    return sparse_to_batch(canonical_plan(a, label).run(a.nse), n_batch, label)
