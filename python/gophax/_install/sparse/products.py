"""`@`, and every contraction of two sparse arrays."""

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.sparse import BCOO, BCSR

from gophax import sparse
from gophax._core.arrays import Array, Shape
from gophax._install import choice
from gophax._install.choice import Work
from gophax._install.log import require
from gophax._install.patches import find
from gophax._install.sparse.dense_products import others, require_beyond_eigen
from gophax._install.sparse.gathers import has_concrete_indices
from gophax._install.sparse.operands import (
    MAX_PAIRS,
    buffers_of,
    from_buffers,
    is_small,
    prepared,
    require_cpu_or_huge,
    require_supported,
    unflagged,
)
from gophax._install.standing_in import Function, for_jax, like_jax, require_arrays
from gophax._install.xla import entries, patterns
from gophax.sparse import _ops
from gophax.sparse._array import coordinate_pattern
from gophax.sparse._dispatch import is_concrete


@prepared
def matmul(theirs: Function, a: Any, other: Any) -> Any:
    require_supported(a)
    if isinstance(other, (BCOO, BCSR)):
        return _sparse_product(a, other)
    require_arrays(other)
    choice.require_cpu()
    require_beyond_eigen(a, other)
    return _times_dense(theirs, a, other)


@prepared
def rmatmul(theirs: Function, a: Any, other: Any) -> Array:
    require_supported(a)
    require_arrays(other)
    if isinstance(a, BCOO):
        choice.require_cpu()
    return _dense_times(theirs, a, other)


@functools.partial(jax.jit, static_argnums=0, inline=True)
def _times_dense(theirs: Function, a: Any, x: Array) -> Array:
    return like_jax(sparse.matmul, theirs, a, x)


@functools.partial(jax.jit, static_argnums=0, inline=True)
def _dense_times(theirs: Function, a: Any, x: Array) -> Array:
    # JAX multiplies by a BCSR only on the left, so a dense product gives the result's type.
    model = theirs if isinstance(a, BCOO) else lambda a, x: x @ a.todense()
    return like_jax(lambda a, x: sparse.matmul(x, a), model, a, x)


def _sparse_product(a: Any, b: Any) -> Any:
    require_supported(b)
    pairs = a.nse * b.nse
    if isinstance(a, BCSR) or isinstance(b, BCSR):
        with for_jax():
            return unflagged((sparse.matmul if pairs > MAX_PAIRS else _within_bound)(a, b))
    matrices = a.ndim == a.n_sparse == b.ndim == b.n_sparse == 2 and a.shape[1] == b.shape[0]
    require(matrices, "it is for the hook of bcoo_spdot_general")
    require_cpu_or_huge(pairs)
    shape = a.shape[0], b.shape[1]
    jnp.result_type(a.data, b.data)  # which raises if the user forbids this promotion
    with for_jax():
        return BCOO(_product(a, b, min(pairs, math.prod(shape)), pairs), shape=shape)


@functools.partial(jax.jit, inline=True)
def _within_bound(a: Any, b: Any) -> Any:
    """A traced product takes its nse from the shapes. Jitting gives an eager call the same nse."""
    rows, columns = math.prod(a.shape[-2:-1]), b.shape[-1] if b.ndim > 1 else 1
    simple = max(a.n_sparse, b.n_sparse) <= 2 and not (a.n_dense or b.n_dense)
    return sparse.matmul(a, b, nse=min(a.nse, rows) * min(b.nse, columns) if simple else None)


def _product(a: BCOO, b: BCOO, nse: int, pairs: int) -> patterns.Buffers:
    """Multiply matrices, or batches of them. The result has JAX's `nse` wherever JAX could run the
    product, since a loop's carry or another branch of a `cond` may have to match it."""
    if pairs > MAX_PAIRS:
        bound = min(a.nse, a.shape[-2]) * min(b.nse, b.shape[-1])
        # The largest bounds fit no machine. With nse=None, a traced call raises a helpful error.
        counted = has_concrete_indices(a, b.indices) or bound > 8 * MAX_PAIRS
        return buffers_of(sparse.matmul(a, b, nse=None if counted else bound))
    fits = 0 < a.shape[-2] * b.shape[-1] < np.iinfo(a.indices.dtype).max
    if nse and fits and is_small(Work("sparse @ sparse", a.dtype, a.nse * b.nse), a, b):
        return patterns.matmul(a, b, nse)
    return buffers_of(sparse.matmul(a, b, nse=nse))


@prepared
def sparse_dot_general(theirs: Function, *buffers: Array, **params: Any) -> patterns.Buffers:
    """Replaces the function that binds JAX's primitive, which has no reverse mode."""
    a = from_buffers(buffers[:2], params["lhs_spinfo"])
    b = from_buffers(buffers[2:], params["rhs_spinfo"])
    require(min(a.size, b.size, a.nse, b.nse) > 0, "an array is empty")
    data_type, index_type = jax.eval_shape(functools.partial(theirs, **params), *buffers)
    pairs = a.nse * b.nse * math.prod(data_type.shape[:-1])
    require_cpu_or_huge(pairs)
    with for_jax():
        (a_summed, b_summed), (a_paired, b_paired) = params["dimension_numbers"]
        inner = [
            tuple(int(axis) - x.n_batch for axis in axes)
            for x, axes in [(a, a_summed), (b, b_summed)]
        ]
        # Both get the result's batch axes: the paired ones, then a's others, and then b's.
        a_own, b_own = others(a.n_batch, a_paired), others(b.n_batch, b_paired)
        a = _with_batch(a, (*a_paired, *a_own, *[None] * len(b_own)), data_type.dtype)
        b = _with_batch(b, (*b_paired, *[None] * len(a_own), *b_own), data_type.dtype)
        data, indices = _contract(a, b, inner, data_type.shape[-1], pairs)
        return data, indices.astype(index_type.dtype)


def _with_batch(a: BCOO, axes: tuple[int | None, ...], dtype: Any) -> BCOO:
    """Give `a` these batch axes, where None is a new one of size 1."""
    data, indices = a.data.astype(dtype), a.indices
    if axes != tuple(range(a.n_batch)):
        order, new = (
            [i for i in axes if i is not None],
            [i for i, x in enumerate(axes) if x is None],
        )
        data, indices = (
            jnp.expand_dims(jnp.moveaxis(x, order, range(len(order))), new) for x in (data, indices)
        )
    batch = [1 if axis is None else a.shape[axis] for axis in axes]
    return BCOO((data, indices), shape=(*batch, *a.shape[a.n_batch :]))


def _contract(a: BCOO, b: BCOO, inner: list[Shape], nse: int, pairs: int) -> patterns.Buffers:
    """Contract the sparse axes `inner[0]` of a with `inner[1]` of b, as a product of matrices."""

    def sizes(x: BCOO, axes: Shape) -> Shape:
        return tuple(x.shape[x.n_batch + axis] for axis in axes)

    def fits(sizes: Shape) -> bool:
        return math.prod(sizes) < np.iinfo(np.int32).max

    # Each entry's flat position on these axes, and the number of such positions.
    def flat(x: BCOO, axes: Shape) -> tuple[Array, int]:
        wide = x.indices if x.indices.dtype.itemsize >= 4 else x.indices.astype(np.int32)
        return entries.places(wide, x.shape[x.n_batch :], axes), math.prod(sizes(x, axes))

    def matrix(x: BCOO, rows: tuple[Array, int], columns: tuple[Array, int]) -> BCOO:
        indices = jnp.stack(jnp.broadcast_arrays(rows[0], columns[0].astype(rows[0].dtype)), -1)
        batch = jnp.broadcast_shapes(x.shape[: x.n_batch], indices.shape[:-2])
        return BCOO((x.data, indices), shape=(*batch, rows[1], columns[1]))

    free = others(a.n_sparse, inner[0]), others(b.n_sparse, inner[1])
    outer = sizes(a, free[0]), sizes(b, free[1])
    if inner != [(1,), (0,)] or free != ((0,), (1,)):
        require(all(map(fits, outer)), "the result has too many rows or columns to number")
        if fits(sizes(a, inner[0])):
            left, right = flat(a, inner[0]), flat(b, inner[1])
        else:
            left, right = _numbered(a, b, inner, sizes(a, inner[0]))
        a, b = matrix(a, flat(a, free[0]), left), matrix(b, right, flat(b, free[1]))
    data, indices = _product(a, b, nse, pairs)
    if tuple(map(len, outer)) != (1, 1):
        parts = [patterns.coordinates(indices[..., i], shape) for i, shape in enumerate(outer)]
        indices = jnp.concatenate(parts, -1)
    return data, indices


def _numbered(a: BCOO, b: BCOO, inner: list[Shape], shape: Shape) -> list[tuple[Array, int]]:
    """Number a's distinct inner coordinates from 1, for use where a flat position would overflow.
    Return the numbers of a's entries and of b's, each with their axis's size. No match gives 0."""
    own, other = (x.indices[..., np.array(axes)] for x, axes in zip((a, b), inner, strict=True))
    pattern = BCOO((jnp.zeros(own.shape[:-1], bool), own), shape=(*own.shape[:-2], *shape))
    distinct = coordinate_pattern(
        sparse.sum_duplicates(pattern, nse=a.nse).indices.astype(int), shape
    )
    numbers = jnp.arange(1, a.nse + 1)[:, None]
    keywords = {"shape": shape, "at_shape": shape, "axes": tuple(range(len(shape)))}
    places = [coordinate_pattern(x.astype(int), shape) for x in (own, other)]
    found = [_ops.extract(numbers, *distinct.buffers, *at.buffers, **keywords)[0] for at in places]
    return [(x[..., 0], a.nse + 1) for x in found]


def inline_huge(_: Any, spenv: Any, *values: Any, jaxpr: Any, **params: Any) -> Any:
    """Under `sparsify`, inline a jitted product such as `jnp.matmul`, so that concrete indices are
    not traced, and the entries of a result that is too large for JAX can be counted."""
    indices = [spenv.indices(x) for x in values if x.is_sparse()]
    is_product = any(equation.primitive is jax.lax.dot_general_p for equation in jaxpr.eqns)
    huge = len(indices) > 1 and math.prod(x.size for x in indices) > MAX_PAIRS
    require(is_product and huge and is_concrete(*indices), "it is no huge product of known arrays")
    evaluate = find("jax.experimental.sparse.transform:eval_sparse")
    return evaluate(jaxpr.jaxpr, jaxpr.consts, values, spenv)
