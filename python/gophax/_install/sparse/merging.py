"""`A * B`, `todense` and `sum_duplicates`."""

import math
from typing import Any

import jax
import jax.numpy as jnp

from gophax import sparse
from gophax._core.arrays import Array
from gophax._core.jax import compat
from gophax._install.choice import Work
from gophax._install.log import require
from gophax._install.sparse.operands import (
    buffers_of,
    from_buffers,
    is_small,
    prepared,
    require_cpu_or_huge,
)
from gophax._install.standing_in import Function, for_jax
from gophax._install.xla import patterns


@prepared
def multiply(_: Function, *buffers: Array, lhs_spinfo: Any, rhs_spinfo: Any) -> Any:
    a, b = from_buffers(buffers[:2], lhs_spinfo), from_buffers(buffers[2:], rhs_spinfo)
    require((a.ndim, a.n_batch, a.n_dense) == (b.ndim, b.n_batch, b.n_dense), "the layouts differ")
    matching = all(m == n or 1 in (m, n) for m, n in zip(a.shape, b.shape, strict=True))
    require(matching, "the shapes do not broadcast")
    pairs, shape = a.nse * b.nse, jnp.broadcast_shapes(a.shape, b.shape)
    require_cpu_or_huge(pairs * math.prod(shape[: a.n_batch]))
    data_type, index_type = (
        _product_type(x, y) for x, y in zip(*map(buffers_of, (a, b)), strict=True)
    )

    axes = range(a.n_batch, a.n_batch + a.n_sparse)
    # How many times broadcasting repeats each entry of a, and of b.
    copies = [math.prod(shape[i] for i in axes if x.shape[i] == 1) for x in (a, b)]
    nse = min(a.nse * copies[0], b.nse * copies[1], pairs)
    if 1 in (a.nse, b.nse):
        nse = pairs  # JAX's nse, since a loop's carry may have to match it
    with for_jax():
        alike = a.shape == b.shape and nse == min(a.nse, b.nse)
        if alike and is_small(Work("sparse * sparse", data_type.dtype, pairs), a, b):
            data, indices = patterns.multiply(a, b)
        else:
            data, indices = buffers_of(sparse.multiply(a, b, nse=nse))
    return _as_type(data, data_type), _as_type(indices, index_type), shape


def _product_type(a: Array, b: Array) -> Any:
    return jax.typeof(jnp.zeros_like(a, shape=()) * jnp.zeros_like(b, shape=()))


def _as_type(x: Array, like: Any) -> Array:
    return compat.with_weak_type(x.astype(like.dtype), like.weak_type)


def todense(*buffers: Array, spinfo: Any) -> Array:
    return sparse.todense(from_buffers(buffers, spinfo))


def sum_duplicates(*buffers: Array, spinfo: Any, nse: int | None) -> Any:
    a = from_buffers(buffers, spinfo)
    if nse and is_small(Work("sum_duplicates", a.dtype, a.nse), a):
        return patterns.sum_duplicates(a, nse)
    # JAX drops the entries beyond nse, where the kernel would raise. So make room, and then cut.
    merged = sparse.sum_duplicates(a, nse=None if nse is None else max(nse, a.nse))
    kept = (slice(None),) * a.n_batch + (slice(nse),)
    return merged.data[kept], merged.indices[kept]


def eager_sum_duplicates(primitive: Any, *buffers: Array, spinfo: Any, nse: int | None) -> Any:
    """With no nse, JAX counts the entries, which it can do only outside `jit`."""
    on_cpu = all(d.platform == "cpu" for d in jnp.asarray(buffers[0]).devices())
    require(on_cpu, "the array is not on a CPU")
    if nse is not None:
        return compat.compiled(primitive)(*buffers, spinfo=spinfo, nse=nse)
    return sum_duplicates(*buffers, spinfo=spinfo, nse=None)
