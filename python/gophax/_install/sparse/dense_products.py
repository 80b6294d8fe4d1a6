"""Products of a sparse array and dense ones.

The hooks take the place of JAX's primitives as they are bound, and not only of their lowerings:
JAX's rules for their derivatives and for `vmap` can make a dense array of the sparse one's shape.
"""

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
from jax.experimental.sparse import BCOO, BCSR

from gophax._core.arrays import Array, Shape, cast, reshaped
from gophax._install import choice
from gophax._install.choice import Work
from gophax._install.log import require
from gophax._install.sparse.operands import from_buffers, prepared
from gophax._install.standing_in import Function, like_jax, require_static
from gophax.sparse import _layout
from gophax.sparse._array import Sparse, to_kernel
from gophax.sparse._dispatch import dispatch
from gophax.sparse._matmul import contracted, sampled


def _when_bound(ours: Function) -> Function:
    """Make a replacement for a primitive's `bind` from `ours(*operands, **params)`."""

    @functools.partial(jax.jit, static_argnums=(0, 1), inline=True)
    def run(theirs: Function, params: Any, *operands: Array) -> Any:
        return like_jax(*(functools.partial(f, **dict(params)) for f in (ours, theirs)), *operands)

    @prepared
    def bind(theirs: Function, *operands: Array, **params: Any) -> Any:
        choice.require_cpu()
        require_static(*map(jax.typeof, operands))
        return run(theirs, tuple(params.items()), *operands)

    return bind


def _arranged(x: Array, places: dict[int, int], shape: Shape, last: Shape) -> Array:
    """Lay x out against `shape`: axis i of the result is axis `places[i]` of x, or else has size 1.
    The axes of x in `last` are flattened into one more axis at the end."""
    x = x.transpose(*(axis for _, axis in sorted(places.items())), *last)
    sizes = [n if axis in places else 1 for axis, n in enumerate(shape)]
    return reshaped(x, (*sizes, math.prod(x.shape[len(places) :])))


def others(ndim: int, *used: Shape) -> Shape:
    """The axes that are in none of `used`."""
    return tuple(axis for axis in range(ndim) if not any(axis in axes for axes in used))


def dot_general(
    *operands: Array, dimension_numbers: Any, preferred_element_type: Any, lhs_spinfo: Any
) -> Array:
    a, x = from_buffers(operands[:-1], lhs_spinfo), operands[-1]
    require(a.n_dense == 0, "the sparse array has dense axes")
    # These dimension numbers mean an ordinary product, A @ x.
    if dimension_numbers == (((1,), (0,)), ((), ())):
        require_beyond_eigen(a, x)
    dtype = jnp.dtype(preferred_element_type or jnp.result_type(a.data, x))
    options = {"numbers": dimension_numbers, "dtype": dtype}
    return dispatch("sparse.matmul", _contract, {"a": a, "b": x}, sparse_result=False, **options)


def _contract(_: str, a: Sparse, x: Array, numbers: Any, dtype: Any) -> Array:
    (summed, x_summed), (paired, x_paired) = numbers
    free, kept = others(x.ndim, x_summed, x_paired), others(a.ndim, summed)
    places = dict(zip(summed + paired, x_summed + x_paired, strict=True))
    a = _layout.with_batch_at_most(a.with_data(to_kernel(a.data, dtype)), min((a.ndim, *summed)))
    y = contracted(a, _arranged(to_kernel(x, dtype), places, a.shape, free), summed)
    y = reshaped(y, (*y.shape[:-1], *(x.shape[axis] for axis in free)))
    return cast(jnp.moveaxis(y, [kept.index(axis) for axis in paired], range(len(paired))), dtype)


def dot_general_sampled(x: Array, y: Array, indices: Array, *, dimension_numbers: Any) -> Array:
    product = functools.partial(jax.lax.dot_general, dimension_numbers=dimension_numbers)
    dense = jax.eval_shape(product, x, y)
    require(indices.shape[-1] > 0, "the pattern has no sparse axis")
    blocks = dense.shape[indices.ndim - 2 + indices.shape[-1] :]
    pattern = BCOO((jnp.zeros(indices.shape[:-1] + blocks, bool), indices), shape=dense.shape)
    options = {"numbers": dimension_numbers, "dtype": dense.dtype}
    operands = {"pattern": pattern, "x": x, "y": y}
    return dispatch("sparse.sampled_matmul", _sample, operands, sparse_result=False, **options)


def _sample(_: str, pattern: Sparse, x: Array, y: Array, numbers: Any, dtype: Any) -> Array:
    # The product has the paired (batch) axes, then the free axes of x, and then those of y.
    factors, start = [], len(numbers[1][0])
    for z, summed, paired in zip((x, y), *numbers, strict=True):
        free = others(z.ndim, summed, paired)
        places = dict(enumerate(paired)) | dict(enumerate(free, start))
        factors.append(_arranged(to_kernel(z, dtype), places, pattern.shape, summed))
        start += len(free)
    return cast(sampled(pattern, *factors), dtype)


BY_PRIMITIVE = {
    "bcoo_dot_general": _when_bound(dot_general),
    "bcoo_dot_general_sampled": _when_bound(dot_general_sampled),
    "bcsr_dot_general": _when_bound(dot_general),
}


def require_beyond_eigen(a: Any, x: Array) -> None:
    """Decline a small BCSR times a matrix, for which JAX has a quick kernel from Eigen."""
    if isinstance(a, BCSR) and a.ndim == x.ndim == 2 and x.shape[1] > 1:
        choice.require_pays(Work("BCSR @ matrix", x.dtype, a.nse, x.shape[1:]))


def _work(name: str, indices: Array, indptr: Array, dense: Array) -> Work:
    """The threshold counts the entries of one array. It depends on the dense operand's columns,
    and on the size of the batch, over which the cost of the call is spread."""
    form = dense.shape[-1], choice.batch_size(indices, dense, core=2)
    return Work(f"BCSR {name}" if indptr.shape[-1] else name, dense.dtype, indices.shape[-2], form)


def contract_work(_: Array, indices: Array, indptr: Array, x: Array, **keywords: Any) -> Work:
    name = "sparse @ dense" if keywords["y_axes"] == (0,) else "dense @ sparse"
    return _work(name, indices, indptr, x)


def sample_work(y: Array, _: Array, indices: Array, indptr: Array, **keywords: Any) -> Work:
    return _work("sampled product", indices, indptr, y)


def scatter_work(data: Array, indices: Array, indptr: Array, **keywords: Any) -> Work:
    return _work("todense", indices, indptr, data)
