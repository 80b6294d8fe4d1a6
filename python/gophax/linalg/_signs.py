"""Gives eigenvectors and singular vectors the same signs, whichever code found them."""

import sys

import numpy as np

from gophax._core.arrays import Array, is_jax, namespace
from gophax._core.constants import MAX_HEIGHT
from gophax.linalg import _matrices as mx
from gophax.linalg._routine import fits_packed, fits_packed_svd, fits_tall


def depend_on_batch(a: Array, full: bool = False) -> bool:
    """Whether the size of the batch decides which code finds the vectors of these matrices, and
    so their signs. The real kernels agree on signs, except in the extra columns of a `full` SVD."""
    agree = fits_packed(a, MAX_HEIGHT) and not mx.is_complex(a) and not full
    return fits_packed_svd(a) and not fits_tall(a) and not agree


def of_columns(vectors: Array, phases: bool = False) -> Array:
    """A factor of ±1 for each column, which gives it a standard sign. The factor is the sign of a
    weighted sum of the column, whose weights are too irregular for a symmetric vector to cancel.

    That is enough for complex vectors whose first entry is real and not zero. Others need `phases`,
    with which the factor is a complex number of modulus 1.
    """
    xp, n = namespace(vectors), vectors.shape[-2]
    if is_jax(vectors):
        vectors = sys.modules["jax"].lax.stop_gradient(vectors)
    static = isinstance(n, int)  # in an exported program, n may be symbolic
    table = np if static else xp
    angles = (table.arange(n, dtype=float) + 1) ** 2
    weights = table.sin(angles)
    if mx.is_complex(vectors):
        weights = weights + 1j * table.cos(angles)
    weights = weights.astype(vectors.dtype)
    if xp is np:
        sums = np.einsum("i,...ij->...j", weights, vectors)[..., None, :]
    elif static and n <= 4:  # unrolled, the sum fuses with the operations around it
        sums = sum(c * vectors[..., i : i + 1, :] for i, c in enumerate(weights))
    else:
        column = weights.reshape((1,) * (vectors.ndim - 2) + (n, 1))
        sums = (column * vectors).sum(axis=-2, keepdims=True)
    if phases and mx.is_complex(vectors):
        return xp.where(sums == 0, 1, xp.sign(sums).conj())
    return xp.where(sums.real < 0, -1, 1).astype(vectors.dtype)


def signed_svd(u: Array, vh: Array) -> tuple[Array, Array]:
    """U and Vᴴ with the signs or phases of `of_columns`. NumPy arrays are changed in place."""
    # A left vector takes its phase from its right vector, if it has one.
    k, right = min(u.shape[-1], vh.shape[-2]), of_columns(vh.mT, phases=True)
    extra = of_columns(u[..., k:], phases=True)
    u *= namespace(u).concatenate([right[..., :k].conj(), extra], axis=-1)
    vh *= right.mT
    return u, vh
