"""The ops between a sparse array and dense ones.

As in the kernels, a negative coordinate wraps once, and padding has no effect, whatever its value
and whatever the dense operand holds.

`scatter` adds the entries into a dense array, `contract` is y = A x, and `sample` gives the dot
product of a row of y and a row of x for each entry. An entry's row in y, or in x, is its flat
position on the sparse axes `y_axes`, or `x_axes`.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np

from gophax._core.arrays import Array, Shape
from gophax._install.log import require
from gophax._install.standing_in import Function


def places(indices: Array, shape: Shape, axes: Shape) -> Array:
    """Each entry's flat position on some axes. Padding gets the product of their sizes."""
    columns = [
        jnp.where(i < 0, i + n, i)
        for i, n in zip(jnp.unstack(indices, axis=-1), shape, strict=True)
    ]
    unsigned = f"u{indices.dtype.itemsize}"
    inside = [i.astype(unsigned) < n for i, n in zip(columns, shape, strict=True)]
    place = jnp.zeros_like(columns[0])
    for axis in axes:
        place = place * shape[axis] + columns[axis]
    size = math.prod(shape[axis] for axis in axes)
    return jnp.where(functools.reduce(jnp.logical_and, inside), place, size)


def summed(values: Array, at: Array, size: int) -> Array:
    """Add up values at their places, leaving out those that are not below size."""
    zeros = jnp.zeros((size, *values.shape[at.ndim :]), values.dtype)
    add = zeros.at[at].max if values.dtype == bool else zeros.at[at].add
    return add(values, mode="drop", wrap_negative_indices=False)


def for_each(signature: str) -> Callable[[Function], Function]:
    """Map a function of one batch element over a batch."""

    def decorate(function: Function) -> Function:
        def code(*operands: Array, **keywords: Any) -> Any:
            one = functools.partial(function, **keywords)
            return jnp.vectorize(one, signature=signature)(*operands)

        return code

    return decorate


def _places(pattern: tuple[Array, ...], shape: Shape, axes: Shape) -> Array:
    """`places` for (indices, indptr). An indptr that is not empty gives the first coordinate."""
    indices, indptr = pattern
    if indptr.size:
        ends = jnp.zeros(len(indices), indices.dtype).at[indptr[1:]].add(1, mode="drop")
        indices = jnp.column_stack([jnp.cumsum(ends, dtype=ends.dtype), indices])
    size = math.prod(shape[axis] for axis in axes)
    require(0 < size < np.iinfo(indices.dtype).max, "the indices' type cannot count the places")
    return places(indices, shape, axes)


def _read(dense: Array, at: Array) -> Array:
    return dense.at[at].get(mode="clip", wrap_negative_indices=False)


@for_each("(n,d),(n,s),(q)->(size,d)")
def scatter(data: Array, *pattern: Array, shape: Shape, axes: Shape, size: int) -> Array:
    return summed(data, _places(pattern, shape, axes), size)


@for_each("(n,1),(n,s),(q),(cols,k)->(rows,k)")
def contract(
    data: Array, indices: Array, indptr: Array, x: Array, *, shape: Shape, rows: int, **axes: Shape
) -> Array:
    to, source = (_places((indices, indptr), shape, axes[name]) for name in ("y_axes", "x_axes"))
    return summed(data * _read(x, source), to, rows)


@for_each("(rows,k),(cols,k),(n,s),(q)->(n,1)")
def sample(
    y: Array, x: Array, *pattern: Array, shape: Shape, y_axes: Shape, x_axes: Shape, **_: Any
) -> Array:
    rows, columns = (_places(pattern, shape, axes) for axes in (y_axes, x_axes))
    dots = jnp.einsum("nk,nk->n", _read(y, rows), _read(x, columns), precision="highest")
    return jnp.where(rows < len(y), dots, jnp.zeros((), y.dtype))[:, None]
