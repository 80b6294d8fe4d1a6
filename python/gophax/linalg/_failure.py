"""Turns the NaN that a kernel gives a failed matrix into NumPy's `LinAlgError`."""

import numpy as np

from gophax._core.arrays import Array
from gophax._core.constants import Triangle
from gophax.linalg._matrices import diagonal, finite

SINGULAR = "is singular. Use solve_ex to flag such systems, or lstsq to solve them."
INDEFINITE = "is not positive definite. Use solve_ex with assume_a='pos' to flag such matrices."
NOT_HERMITIAN = (
    "is not Hermitian. If it differs from that only by noise, pass (a + a.mT.conj()) / 2. If it "
    "holds one triangle, fill in the other."
)


def any_failed(x: Array) -> bool:
    """Whether x is a NumPy array with a failed matrix, which is one whose first entry is NaN."""
    if type(x) is not np.ndarray or x.size == 0:
        return False
    if x.ndim == 2:
        return (first := x.item(0)) != first
    return bool(np.count_nonzero(np.isnan(x[..., 0, 0])))


def raise_if_nan(where: str, x: Array, a: Array, fault: str, triangle: int = Triangle.BOTH) -> None:
    """Raise for the first result in x that is NaN although its matrix in `a` is finite.

    A +inf on the diagonal, such as an infinite variance, counts as finite here. The kernels treat
    it as a number that grows without bound, and give the limit of the result.
    """
    if triangle != Triangle.BOTH:
        a = np.tril(a) if triangle == Triangle.LOWER else np.triu(a)
    variances = np.eye(a.shape[-1], dtype=bool) & (a == np.inf)
    failed = np.isnan(x[..., 0, 0]) & finite(np.where(variances, 0, a))
    raise_first(where, failed, fault)


def check_diagonal(where: str, a: Array) -> None:
    """Raise if a triangular NumPy matrix has a zero on its diagonal."""
    if isinstance(a, np.ndarray) and not diagonal(a).all():
        raise_first(where, ~diagonal(a).all(axis=-1), "is singular: its diagonal has a zero.")


def raise_first(where: str, failed: Array, fault: str) -> None:
    if failed.any():
        place = ", ".join(map(str, np.unravel_index(failed.argmax(), failed.shape)))
        matrix = f"matrix [{place}]" if place else "the matrix"
        raise np.linalg.LinAlgError(f"gophax.{where}: {matrix} {fault}")
