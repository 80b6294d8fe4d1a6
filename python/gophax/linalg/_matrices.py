"""Elementary operations on stacks of matrices, for NumPy and JAX alike."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gophax._core.arrays import Array, namespace
from gophax._core.constants import Structure, Triangle

# The triangle that is read, for each structure of a positive definite matrix.
POSITIVE = {
    Structure.POSITIVE_DEFINITE: Triangle.BOTH,
    Structure.POSITIVE_LOWER: Triangle.LOWER,
    Structure.POSITIVE_UPPER: Triangle.UPPER,
}
LOWER = (Structure.LOWER_TRIANGULAR, Structure.UNIT_LOWER_TRIANGULAR)
UNIT = (Structure.UNIT_LOWER_TRIANGULAR, Structure.UNIT_UPPER_TRIANGULAR)
TRIANGULAR = (*LOWER, *UNIT, Structure.UPPER_TRIANGULAR)
CHOLESKY = (Structure.LOWER_CHOLESKY, Structure.UPPER_CHOLESKY)


def is_complex(a: Array) -> bool:
    return a.dtype.kind == "c"


def real_type(a: Array) -> Array:
    """The dtype of a's real part."""
    return np.finfo(a.dtype).dtype


def adjoint(a: Array) -> Array:
    return a.mT.conj()


def matmul(a: Array, b: Array, transpose_a: bool = False, transpose_b: bool = False) -> Array:
    """NumPy's or JAX's own product, in full precision."""
    xp, a, b = namespace(a, b), a.mT if transpose_a else a, b.mT if transpose_b else b
    return a @ b if xp is np else xp.matmul(a, b, precision="highest")


def diagonal(a: Array) -> Array:
    return a.diagonal(axis1=-2, axis2=-1)


def one_norm(a: Array) -> Array:
    return abs(a).sum(axis=-2).max(axis=-1, initial=0)


def identity(like: Array, m: int, n: int | None = None) -> Array:
    """The m×n identity, with the type and the number of axes of `like`."""
    eye = namespace(like).eye(m, n, dtype=like.dtype)
    return eye.reshape((1,) * (like.ndim - 2) + eye.shape)


def hermitian(a: Array, triangle: int = Triangle.BOTH) -> Array:
    """The Hermitian matrix that one triangle of `a` defines, or for BOTH, (A + Aᴴ)/2."""
    xp = namespace(a)
    if triangle == Triangle.BOTH:
        half = a * 0.5
        return half + adjoint(half)
    half = tril(a) if triangle == Triangle.LOWER else triu(a)
    return xp.where(identity(a, a.shape[-1]) == 1, half.real.astype(a.dtype), half + adjoint(half))


def kept(s: Array, rcond: Array) -> Array:
    """Which singular values `lstsq` does not count as zero."""
    rcond = namespace(s).where(rcond < 0, np.finfo(s.dtype).eps, rcond)
    return (s > 0) & (s >= rcond[..., None] * s[..., :1])


def small_cofactors(a: Array) -> Array:
    """The cofactors of matrices up to 3×3, as polynomials."""
    xp, n = namespace(a), a.shape[-1]
    if n < 2:
        return xp.ones_like(a)

    def cofactor(i: int, j: int) -> Array:
        if n == 2:
            return a[..., 1 - i, 1 - j] if i == j else -a[..., 1 - i, 1 - j]
        return (
            a[..., i - 2, j - 2] * a[..., i - 1, j - 1]
            - a[..., i - 2, j - 1] * a[..., i - 1, j - 2]
        )

    return _assembled([[cofactor(i, j) for j in range(n)] for i in range(n)])


def _assembled(entries: list[list[Array]]) -> Array:
    """Square matrices, from an array for each entry. XLA fuses this sum better than a stack."""
    xp, n, batch = namespace(entries[0][0]), len(entries), [(0, 0)] * entries[0][0].ndim
    first, *others = (
        xp.pad(x[..., None, None], [*batch, (i, n - 1 - i), (j, n - 1 - j)])
        for i, row in enumerate(entries)
        for j, x in enumerate(row)
    )
    return sum(others, first)


def split_complex(b: Array) -> Array:
    """Complex matrices as real ones, with the imaginary parts as further columns."""
    return namespace(b).concatenate([b.real, b.imag], axis=-1)


def join_complex(x: Array) -> Array:
    """The reverse of `split_complex`."""
    k, dtype = x.shape[-1] // 2, np.result_type(x.dtype, np.complex64)
    return x[..., :k].astype(dtype) + 1j * x[..., k:].astype(dtype)


def finite(a: Array) -> Array:
    """Whether each matrix is free of inf and NaN."""
    return namespace(a).isfinite(a).all(axis=(-2, -1))


def nan_unless(x: Array, valid: Array) -> Array:
    """x, but NaN where `valid`, which matches x's leading axes, is false."""
    mask = valid.reshape(valid.shape + (1,) * (x.ndim - valid.ndim))
    return namespace(x).where(mask, x, np.array(np.nan, x.dtype))


def tril(a: Array, k: int = 0) -> Array:
    """The entries on and below diagonal k. `jnp.tril` refuses a sharded batch in JAX 0.9."""
    xp = namespace(a)
    return xp.where(xp.tri(*a.shape[-2:], k, dtype=bool), a, a.dtype.type(0))


def triu(a: Array, k: int = 0) -> Array:
    """The entries on and above diagonal k."""
    xp = namespace(a)
    return xp.where(xp.tri(*a.shape[-2:], k - 1, dtype=bool), a.dtype.type(0), a)


def by_halves(
    solve: Callable[..., tuple[Array, ...]],
    factor: Array,
    b: Array,
    *,
    structure: int,
    transpose: bool,
    **keywords: Any,
) -> tuple[Array, ...]:
    """Solve with a Cholesky factor, by two triangular solves.

    `solve` does each of them. It takes the arguments of `_ops.solve`, and likewise returns a tuple.
    """
    lower, factor = structure == Structure.LOWER_CHOLESKY, factor.conj() if transpose else factor
    keywords["structure"] = Structure.LOWER_TRIANGULAR if lower else Structure.UPPER_TRIANGULAR
    for is_adjoint in (not lower, lower):
        (b,) = solve(factor.conj() if is_adjoint else factor, b, transpose=is_adjoint, **keywords)
    return (b,)
