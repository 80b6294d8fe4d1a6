"""Sums and maxima along the last axis, which is often short in a Dirichlet draw.

NumPy and XLA both take 10 ns or more to reduce a row, however short it is. Reducing column by
column avoids that, but makes XLA repeat any work on the elements that later steps also need.
"""

import functools
import operator
import sys

import numpy as np

from gophax._core.arrays import Array, is_jax, namespace

_UNROLLED = 6  # the longest rows that JAX reduces column by column
_TRANSPOSED = 48  # the longest rows that NumPy stores by columns


def laid_out(x: Array) -> Array:
    """Return x in the order of memory in which its rows are quickest to reduce."""
    return np.asfortranarray(x) if not is_jax(x) and x.shape[-1] <= _TRANSPOSED else x


def total(x: Array) -> Array:
    """Return the sum of each row, as `[..., 1]`."""
    if not is_jax(x) and x.shape[-1] <= _TRANSPOSED:
        # NumPy adds columns in order, but would sum a lone row pairwise. A draw must not depend on
        # the size of its batch, so a lone row is added in order too.
        lone = x.size == x.shape[-1]
        return x.cumsum(-1)[..., -1:] if lone else laid_out(x).sum(-1, keepdims=True)
    columns = _columns(x)
    return functools.reduce(operator.add, columns) if columns else x.sum(-1, keepdims=True)


def greatest(x: Array, initial: float) -> Array:
    """Return the greatest of `initial` and each row, as `[..., 1]`."""
    if columns := _columns(x):
        return functools.reduce(namespace(x).maximum, columns, initial)
    return x.max(-1, keepdims=True, initial=initial)


def _columns(x: Array) -> list[Array]:
    """Return the columns of a JAX array whose rows are short and not sharded. Else return []."""
    n = x.shape[-1]
    if not is_jax(x) or type(n) is not int or n > _UNROLLED:
        return []
    sharded = sys.modules["jax"].typeof(x).sharding.spec[-1]
    return [] if sharded else [x[..., i : i + 1] for i in range(n)]
