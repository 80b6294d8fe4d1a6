"""The hooks with sparse results, for arrays so small that all pairs of entries can be formed.

A result has the same `nse` and dense value as the kernel's. Only the result of `sum_duplicates` is
sorted, merged, and padded at its end; the others are not flagged as sorted.
"""

import functools
import math

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.sparse import BCOO

from gophax._core.arrays import Array, Shape
from gophax._install.xla.entries import for_each, places, summed

Buffers = tuple[Array, Array]


def cover(*arrays: BCOO) -> bool:
    """Whether this module can take the arrays: scalar entries, and positions that fit an index."""
    return all(
        a.n_dense == 0
        and a.dtype != bool
        and a.nse > 0
        and a.indices.dtype.kind == "i"
        and 0 < math.prod(a.shape[a.n_batch :]) < np.iinfo(a.indices.dtype).max
        for a in arrays
    )


_OF_ONE, _OF_TWO = for_each("(p),(p,s)->(m),(m,s)"), for_each("(p),(p,s),(q),(q,s)->(m),(m,s)")


def _keys(indices: Array, shape: Shape) -> Array:
    return places(indices, shape, tuple(range(len(shape))))


def coordinates(keys: Array, shape: Shape) -> Array:
    """Turn flat positions back into coordinates. This is the inverse of `_keys`."""
    steps = [math.prod(shape[i + 1 :]) for i in range(len(shape))]
    keys, strides, sizes = jnp.broadcast_arrays(
        keys[..., None], *np.array([steps, shape], keys.dtype)
    )
    return jnp.where(keys < math.prod(shape), jax.lax.rem(jax.lax.div(keys, strides), sizes), sizes)


def _where(kept: Array, values: Array) -> Array:
    return jnp.where(kept, values, jnp.zeros_like(values, shape=()))


def sum_duplicates(a: BCOO, nse: int) -> Buffers:
    shape = a.shape[a.n_batch :]
    padding = math.prod(shape)

    def one(data: Array, indices: Array) -> Buffers:
        # The data stay out of the sort, which XLA can then hoist from a loop.
        keys, order = jax.lax.sort_key_val(_keys(indices, shape), jnp.arange(len(data)))
        rank = jnp.cumsum(keys != jnp.concatenate([keys[:1], keys[:-1]]), dtype=np.int32)
        rank = jnp.where(keys < padding, rank, nse)
        merged = jnp.full(nse, padding, keys.dtype).at[rank].set(keys, mode="drop")
        place = jnp.zeros_like(rank).at[order].set(rank, unique_indices=True)
        return summed(data, place, nse), coordinates(merged, shape)

    return _OF_ONE(one)(a.data, a.indices)


@jax.jit
def multiply(a: BCOO, b: BCOO) -> Buffers:
    """For equal shapes. Each entry of the operand with the smaller `nse` gives one, or padding."""
    shape = a.shape[a.n_batch :]

    def one(data: Array, indices: Array, other_data: Array, other_indices: Array) -> Buffers:
        keys = _keys(indices, shape)[:, None]
        meet = (keys == _keys(other_indices, shape)[None]) & (keys < math.prod(shape))
        factors = _where(meet, other_data[None]).sum(1, dtype=other_data.dtype)
        kept = meet.any(1)
        keys = jnp.where(kept, keys[:, 0], math.prod(shape))
        return _where(kept, data) * factors, coordinates(keys, shape)

    dtype = jnp.result_type(a.data, b.data)
    a, b = sorted((a, b), key=lambda x: x.nse)
    return _OF_TWO(one)(a.data.astype(dtype), a.indices, b.data.astype(dtype), b.indices)


def _slots(own: Array, size: int) -> tuple[Array, Array]:
    """Give an axis one slot for each coordinate, or for each entry if those are fewer. `own` has
    each entry's coordinate. Return each entry's slot, and each slot's coordinate."""
    slots = jnp.arange(min(size, len(own)), dtype=own.dtype)
    return (own, slots) if size < len(own) else (slots, own)


@functools.partial(jax.jit, static_argnums=2, inline=True)
def matmul(a: BCOO, b: BCOO, nse: int) -> Buffers:
    """For matrices. The flat positions of the result must fit an index too."""
    shape = a.shape[-2], b.shape[-1]

    def one(data: Array, indices: Array, other_data: Array, other_indices: Array) -> Buffers:
        rows, inner = (places(indices, a.shape[-2:], (axis,)) for axis in (0, 1))
        other_inner, columns = (places(other_indices, b.shape[-2:], (axis,)) for axis in (0, 1))
        meet = (inner[:, None] == other_inner[None]) & (inner[:, None] < a.shape[-1])
        (down, rows), (across, columns) = _slots(rows, shape[0]), _slots(columns, shape[1])

        def total(pairs: Array) -> Array:
            sums = summed(summed(pairs, down, len(rows)).T, across, len(columns)).T.ravel()
            return jnp.pad(sums, (0, nse - len(sums)))

        keys = (rows[:, None] * shape[1] + columns[None].astype(rows.dtype)).ravel()
        keys = jnp.where(total(meet), jnp.pad(keys, (0, nse - len(keys))), math.prod(shape))
        products = _where(meet, data[:, None]) * _where(meet, other_data[None])
        return total(products), coordinates(keys, shape)

    return _OF_TWO(one)(a.data, a.indices, b.data, b.indices)
