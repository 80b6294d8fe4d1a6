"""The short rows of a Dirichlet draw. NumPy reduces them far faster if it stores them by column."""

import numpy as np

from gophax._core.arrays import Array, is_jax

_TRANSPOSED = 48  # the longest rows that NumPy stores by columns


def laid_out(x: Array) -> Array:
    """Return x in the order of memory in which its rows are quickest to reduce."""
    return np.asfortranarray(x) if not is_jax(x) and x.shape[-1] <= _TRANSPOSED else x


def total(x: Array) -> Array:
    """Return the sum of each row, as `[..., 1]`."""
    # NumPy adds columns in order but a lone row pairwise, so a draw would depend on its batch.
    lone = not is_jax(x) and x.size == x.shape[-1] <= _TRANSPOSED
    return x.cumsum(-1)[..., -1:] if lone else laid_out(x).sum(-1, keepdims=True)
