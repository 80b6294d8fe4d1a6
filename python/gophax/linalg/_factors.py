"""Factorisations that take a fixed number of steps, and determinants."""

from typing import Any, NamedTuple

from gophax._core import door
from gophax._core.arrays import Array
from gophax._core.replay import replayed
from gophax.linalg import _failure, _lapack, _operands, _ops


class QRResult(NamedTuple):
    Q: Array
    R: Array


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


@replayed
@door.entry("upper", "symmetrize_input")
def cholesky(a: Any, *, upper: bool = False, symmetrize_input: bool | None = None) -> Array:
    """The lower factor `L` of each `a = L @ Lᴴ`, of shape `[..., n, n]`, or `Lᴴ` if `upper`.

    By default it factors the Hermitian part of a JAX array, and reads only the factor's own
    triangle of a NumPy array. `symmetrize_input=True` asks for the Hermitian part, and `False` for
    the lower triangle. Under JAX, the factor's triangle is NaN if `a` is not positive definite.
    """
    a = _operands.matrices("linalg.cholesky", a, square=True)
    triangle = _operands.triangle(a, symmetrize_input, upper and symmetrize_input is None)
    (factor,) = _ops.cholesky(a, triangle=triangle, upper=bool(upper))
    if _failure.any_failed(factor):
        _failure.raise_if_nan("linalg.cholesky", factor, a, _failure.INDEFINITE, triangle)
    return factor


@door.entry("overwrite_a", "check_finite")
def lu_factor(a: Any, overwrite_a: bool = False, check_finite: bool = True) -> tuple[Array, Array]:
    """Factor each `a`, of shape `[..., m, n]`, with partial pivoting, even if it is singular.

    Returns `U` and the part of `L` below its unit diagonal, in one array, and `min(m, n)`
    pivots: step `i` swapped row `i` with row `pivots[..., i]`. As in JAX, the other arguments
    do nothing.
    """
    a = _operands.matrices("linalg.lu_factor", a)
    lu, pivots = _ops.lu(a, k=min(a.shape[-2:]))
    return lu, pivots


@door.entry()
def det(a: Any) -> Array:
    """The determinant of each `a`, of shape `[..., n, n]`.

    An inf in `a` gives the limit of the determinant as that entry grows. The derivatives are right
    at singular matrices too.
    """
    return _ops.det(_operands.matrices("linalg.det", a, square=True))[0][()]


@door.entry("method")
def slogdet(a: Any, *, method: str | None = None) -> SlogdetResult:
    """The sign of each determinant, and the logarithm of its absolute value.

    They are 0 and -inf for a singular matrix. Every `method` runs LU with partial pivoting.
    """
    door.choice("linalg.slogdet", "method", method, (None, "lu", "qr"))
    sign, log = _ops.slogdet(_operands.matrices("linalg.slogdet", a, square=True))
    return SlogdetResult(sign[()], log[()])


@door.entry("mode")
def qr(a: Any, mode: str = "reduced") -> Any:
    """Factor each `a`, of shape `[..., m, n]`, as `Q @ R`, with LAPACK's signs.

    With `k = min(m, n)`, "reduced" gives `Q` of `[..., m, k]` and `R` of `[..., k, n]`,
    "complete" a square `Q`, "r" only `R`, and "raw" LAPACK's reflectors. "full" is the same as
    "reduced". `Q` has orthonormal columns, whatever the rank of `a`.
    """
    door.choice("linalg.qr", "mode", mode, ("reduced", "complete", "r", "raw", "full"))
    a = _operands.matrices("linalg.qr", a)
    if mode == "raw":
        return QRResult(*_lapack.raw_qr(a))
    k = a.shape[-2] if mode == "complete" else min(a.shape[-2:])
    q, r = _ops.qr(a, j=0 if mode == "r" else k, k=k)
    return r if mode == "r" else QRResult(q, r)
