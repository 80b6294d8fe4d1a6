"""Linear algebra for a few matrices: formulas if they are tiny, or else JAX's calls of LAPACK.

A function that is named after an op has that op's arguments and results. The keywords i, j and k
are the sizes of the results' axes, from the signatures in capi/internal/ops/linalg.go. A size of 0
means that the result is not wanted.
"""

from typing import Any

import jax
import jax.numpy as jnp
import jax.scipy.linalg
import numpy as np
from jax.lax import linalg as lapack

from gophax._core.arrays import Array
from gophax._core.constants import Structure, Triangle
from gophax._install.xla import determinants, tiny
from gophax.linalg import _lapack, _ops
from gophax.linalg import _matrices as mx

Results = tuple[Array, ...]


def shared_axes(a: Array, b: Array, structure: int) -> list[int]:
    """The batch axes whose systems share a factor, and which `solve` turns into more columns."""
    if structure not in mx.TRIANGULAR + mx.CHOLESKY or not tiny.on_one_cpu.get():
        return []
    return [axis for axis in range(a.ndim - 2) if a.shape[axis] == 1 < b.shape[axis]]


def solve(a: Array, b: Array, *, structure: int, transpose: bool) -> Results:
    if axes := shared_axes(a, b, structure):
        last = range(-1 - len(axes), -1)
        moved = jnp.moveaxis(b, axes, last)
        columns = moved.reshape(*moved.shape[: last.start], -1)
        (x,) = _ops.solve(a.squeeze(axes), columns, structure=structure, transpose=transpose)
        return (jnp.moveaxis(x.reshape(*x.shape[:-1], *moved.shape[last.start :]), last, axes),)
    if structure in mx.CHOLESKY:
        return mx.by_halves(solve, a, b, structure=structure, transpose=transpose)
    if tiny.covers(a) and structure == Structure.GENERAL:
        return _lapack.general(_eliminate, a.mT if transpose else a, b)
    if tiny.covers(a) and structure in mx.TRIANGULAR:
        lower = (structure in mx.LOWER) != bool(transpose)
        return (tiny.substitute(a.mT if transpose else a, b, lower, structure in mx.UNIT),)
    if structure not in mx.TRIANGULAR or a.shape[:-2] != b.shape[:-2]:
        return _lapack.solve(a, b, structure=structure, transpose=transpose)
    options = {"lower": structure in mx.LOWER, "unit_diagonal": structure in mx.UNIT}
    return (lapack.triangular_solve(a, b, left_side=True, transpose_a=transpose, **options),)


def _eliminate(a: Array, b: Array) -> Array:
    return tiny.lu_solve(*tiny.lu(a), b)


def lu(a: Array, *, k: int) -> Results:
    return tiny.lu(a) if tiny.covers(a) else _lapack.lu(a, k=k)


def lu_solve(lu: Array, pivots: Array, b: Array, *, transpose: bool) -> Results:
    if tiny.covers(lu):
        return (tiny.lu_solve(lu, pivots, b, transpose),)
    return (jax.scipy.linalg.lu_solve((lu, pivots), b, trans=int(transpose)),)


def inv(a: Array) -> Results:
    if tiny.covers(a):
        return _lapack.general(_eliminate, a, mx.identity(a, a.shape[-1]))
    return _lapack.inv(a)


def cholesky(a: Array, *, triangle: int, upper: bool) -> Results:
    a = a if triangle == Triangle.LOWER else mx.hermitian(a, triangle)
    low = tiny.cholesky(a) if tiny.covers(a) else lapack.cholesky(a, symmetrize_input=False)
    return (mx.adjoint(low) if upper else low,)


def qr(a: Array, *, j: int, k: int) -> Results:
    if not tiny.covers(a, oblong=True):
        return _lapack.qr(a, j=j, k=k)
    h, taus = tiny.raw_qr(a)
    q = tiny.reflect(h, taus, mx.identity(a, a.shape[-2], j), adjoint=False) if j else a[..., :0]
    return q, mx.triu(h[..., :k, :])


def matmul(a: Array, b: Array, *, transpose_a: bool, transpose_b: bool, **_: Any) -> Results:
    return (mx.matmul(a, b, transpose_a, transpose_b),)


def det(a: Array) -> Results:
    if a.shape[-1] in (2, 3) and a.dtype == np.float32:
        return (determinants.widened(a).astype(a.dtype),)
    return narrow_det(a)


def narrow_det(a: Array) -> Results:
    """`det`, for a device on which float64 may be slow or missing."""
    if a.shape[-1] == 1:
        return (a[..., 0, 0],)
    if a.shape[-1] <= 3:
        return (determinants.det(a),)
    sign, log = narrow_slogdet(a)
    return (sign * jnp.exp(log),)


def slogdet(a: Array) -> Results:
    if a.shape[-1] in (2, 3) and a.dtype == np.float32:
        return determinants.widened_slogdet(a)
    return narrow_slogdet(a)


def narrow_slogdet(a: Array) -> Results:
    if a.shape[-1] == 1:
        return jnp.sign(a[..., 0, 0]), jnp.log(abs(a[..., 0, 0]))
    if a.shape[-1] <= 3:
        return determinants.slogdet(a)
    return tuple(jnp.linalg.slogdet(_lapack.isolate_infinities(a)[0] if tiny.covers(a) else a))


def cofactors(a: Array) -> Results:
    if a.shape[-1] <= 3:
        return (mx.small_cofactors(a),)
    return _lapack.cofactors(_ops.det, _ops.inv, a)


# `eigh` and `lapack_svd` ask for all the values by `subset_by_index`, so that the hooks decline.


def eigh(a: Array, *, triangle: int, j: int) -> Results:
    n, a = a.shape[-1], mx.hermitian(a, triangle)
    if n == 1:
        return a[..., 0].real, jnp.ones_like(a)[..., :j]
    v, w = lapack.eigh(a, symmetrize_input=False, subset_by_index=(0, n))
    return w, v[..., :j]


def svd(a: Array, *, i: int, k: int, j: int) -> Results:
    if a.shape[-2:] == (1, 1):
        u, vh = jnp.where(a == 0, 1, jnp.sign(a)), jnp.ones_like(a)
        return u[..., :i], abs(a[..., 0]), vh[..., :j, :]
    found = lapack_svd(a, max(i, j) > k, i > 0)
    return tuple(found) if i else (a[..., :0], found, a[..., :0, :])


def lapack_svd(a: Array, full_matrices: bool, compute_uv: bool) -> Any:
    # LAPACK may hang on an inf, but refuses a NaN.
    a, whole = jnp.where(jnp.isinf(a), np.nan, a), (0, min(a.shape[-2:]))
    return lapack.svd(a, full_matrices=full_matrices, compute_uv=compute_uv, subset_by_index=whole)


def cond(a: Array) -> Results:
    return _lapack.cond(svd, a)


def polar(a: Array, *, left: bool, k: int) -> Results:
    return _lapack.polar(svd, a, left=left, k=k)


def lstsq(a: Array, b: Array, rcond: Array, *, j: int) -> Results:
    return _lapack.lstsq(svd, a, b, rcond, j=j)
