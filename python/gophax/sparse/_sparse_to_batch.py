"""Turns sparse axes into batch axes."""

import math
from dataclasses import replace

from gophax._core.constants import MODE_NAMES
from gophax.sparse import _ops
from gophax.sparse._array import Sparse, to_kernel
from gophax.sparse._folding import all_coordinates
from gophax.sparse._layout import with_batch_axis, without_sparse_axis
from gophax.sparse._plan import Plan


def sparse_to_batch(a: Sparse, n_batch: int, label: str) -> Plan:
    """Return a plan for `a` with n_batch batch axes. `a` must be an op's result, in COO form.

    The sparse axes that move are flattened into one, and each element of the new batch takes one
    slice along it. That relies on `a` being sorted, with its padding out of range on every axis.
    """
    xp, moved = a.xp, a.shape[a.n_batch : n_batch]
    first, size = a.indices[..., :1], math.prod(moved)
    for column, extent in enumerate(moved[1:], 1):
        first = first * extent + a.indices[..., column : column + 1]
    indices = xp.concatenate([first, a.indices[..., len(moved) :]], -1)
    shape = (*a.batch_shape, size, *a.shape[n_batch:])
    flat = Sparse(to_kernel(a.data, a.dtype), indices, None, shape)
    for _ in moved:
        flat = with_batch_axis(flat, a.n_batch)
    slices = all_coordinates(xp, (size,), indices.dtype).reshape(*moved, 1)
    mode = MODE_NAMES.index("fill")
    keywords = {"shape": flat.sparse_shape, "axis": 0, "mode": mode, "sorted": True}
    shape = (*a.shape[:n_batch], 1, *a.shape[n_batch:])
    like = replace(flat, shape=shape)
    plan = Plan(_ops.take, (*flat.buffers, slices), keywords, like, shape, a.nse, a.nse, label)
    plan = replace(plan, stored=a.nse // max(size, 1))  # the mean nse of a slice
    return plan.then(lambda result: without_sparse_axis(result, n_batch)).cast(a.dtype)
