"""Linear systems."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gophax._core import door
from gophax._core.arrays import Array, as_indices, is_jax, namespace
from gophax._core.constants import Structure, Triangle
from gophax._core.replay import replayed
from gophax.linalg import _failure, _operands, _ops
from gophax.linalg import _matrices as mx
from gophax.linalg._routine import on_vector_cpu

_ASSUMPTIONS = ("gen", "sym", "her", "pos")


class SolveResult(NamedTuple):
    x: Array
    info: Array
    rcond: Array


@replayed
@door.entry("assume_a", "lower")
def solve(a: Any, b: Any, *, assume_a: str = "gen", lower: bool = False) -> Array:
    """Solve `a @ x = b`, for `a` of shape `[..., n, n]`.

    `b` is one vector, `(n,)`, or matrices, `[..., n, k]`; for a stack of vectors, pass
    `b[..., None]`. The method is LU with partial pivoting or, if `assume_a` is "pos",
    Cholesky. As in SciPy and JAX, "pos" reads only the upper triangle, or the lower if `lower` is
    true. So do "sym" and "her" on NumPy arrays; on JAX arrays they read the whole matrix.

    An inf in `a`, such as the variance of a sensor that is off, gives the limit of the solution
    as that entry grows. Several in one row or column give NaN.
    """
    where = "linalg.solve"
    a, b, vector = _operands.system(where, a, b)
    a, structure = _assumed(where, a, assume_a, lower)
    x = _solve(where, a, b, structure)
    if _failure.any_failed(x):
        fault = _failure.INDEFINITE if assume_a == "pos" else _failure.SINGULAR
        # The NaN may come from b. Solving for zeros gives NaN only if the matrix is at fault.
        zeros = np.zeros((*x.shape[:-1], 1), a.dtype)
        triangle = mx.POSITIVE.get(structure, Triangle.BOTH)
        _failure.raise_if_nan(where, _solve(where, a, zeros, structure), a, fault, triangle)
    return x[..., 0] if vector else x


@door.entry("assume_a", "lower")
def solve_ex(a: Any, b: Any, *, assume_a: str = "gen", lower: bool = False) -> SolveResult:
    """`solve`, with a report on each system. It never raises for a singular one.

    `info` and `rcond` have the shape of the batch. `rcond` is the reciprocal of the condition
    number in the 1-norm, and has no gradient. `info` is 0 or, as in LAPACK, the number of the
    first pivot that failed, counted from 1; then `x` is NaN and `rcond` is 0. A matrix that is
    not finite has an `rcond` of NaN, so `~(rcond > limit)` flags every bad system.
    """
    where = "linalg.solve_ex"
    a, b, vector = _operands.system(where, a, b)
    a, structure = _assumed(where, a, assume_a, lower)
    x = _solve(where, a, b, structure)
    verdicts = _ops.condition(a, structure=structure, R=mx.real_type(a))
    if a.shape[:-2] != x.shape[:-2]:
        verdicts = tuple(namespace(x).broadcast_to(v, x.shape[:-2]).copy() for v in verdicts)
    return SolveResult(x[..., 0] if vector else x, *[v[()] for v in verdicts])


@replayed
@door.entry()
def inv(a: Any) -> Array:
    """The inverse of each matrix in `a`, of shape `[..., n, n]`."""
    a = _operands.matrices("linalg.inv", a, square=True)
    (x,) = _ops.inv(a)
    if _failure.any_failed(x):
        _failure.raise_if_nan("linalg.inv", x, a, _failure.SINGULAR)
    return x


@door.entry("trans", "lower", "unit_diagonal", "overwrite_b", "debug", "check_finite")
def solve_triangular(
    a: Any,
    b: Any,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    debug: Any = None,
    check_finite: bool = True,
) -> Array:
    """Solve with the upper or lower triangle of `a`, of shape `[..., n, n]`.

    `trans` is 0 or "N" for `a`, 1 or "T" for its transpose, and 2 or "C" for its adjoint.
    `b` is matrices, `[..., n, k]`. It is taken as vectors, `[..., n]`, if it has just one axis or
    has one axis fewer than `a`. As in JAX, the last three arguments do nothing.
    """
    where = "linalg.solve_triangular"
    a, b, vector = _operands.system(where, a, b, stacked_vectors=True)
    if unit_diagonal:
        structure = Structure.UNIT_LOWER_TRIANGULAR if lower else Structure.UNIT_UPPER_TRIANGULAR
    else:
        structure = Structure.LOWER_TRIANGULAR if lower else Structure.UPPER_TRIANGULAR
        _failure.check_diagonal(where, a)
    x = _transposed(where, trans, functools.partial(_solve, where, a, structure=structure), b)
    return x[..., 0] if vector else x


def cho_solve(
    c_and_lower: tuple[Any, bool], b: Any, overwrite_b: bool = False, check_finite: bool = True
) -> Array:
    """Solve `a @ x = b`, given a Cholesky factor of `a` and whether it is the lower one.

    Only that triangle is read. `b` is as in `solve_triangular`, and the last two arguments do
    nothing.
    """
    factor, lower = c_and_lower
    return _cho_solve(factor, b, bool(lower))


@door.entry("lower")
def _cho_solve(a: Any, b: Any, lower: bool) -> Array:
    where = "linalg.cho_solve"
    a, b, vector = _operands.system(where, a, b, stacked_vectors=True)
    _failure.check_diagonal(where, a)
    x = _solve(where, a, b, Structure.LOWER_CHOLESKY if lower else Structure.UPPER_CHOLESKY)
    return x[..., 0] if vector else x


def lu_solve(
    lu_and_piv: tuple[Any, Any],
    b: Any,
    trans: int = 0,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Array:
    """Solve `a @ x = b`, given `lu_factor(a)`.

    `b` and `trans` are as in `solve_triangular`, and the last two arguments do nothing.
    """
    lu, pivots = lu_and_piv
    pivots = door.array("linalg.lu_solve", "pivots", pivots, door.INTEGERS)
    return _lu_solve(lu, pivots if is_jax(pivots) else as_indices(pivots, np.int32), b, trans)


@door.entry("trans")
def _lu_solve(a: Any, pivots: Array, b: Any, trans: int) -> Array:
    where = "linalg.lu_solve"
    xp = namespace(a, pivots, b)
    lu, b, vector = _operands.system(where, a, b, stacked_vectors=True)
    if pivots.shape[-1:] != lu.shape[-1:]:
        raise door.wrong_shape(where, "pivots", pivots.shape, f"[..., {lu.shape[-1]}]")
    lu, b, pivots = xp.asarray(lu), xp.asarray(b), as_indices(xp.asarray(pivots), np.int32)
    _failure.check_diagonal(where, lu)

    def solver(b: Array, transpose: bool) -> Array:
        if lu.dtype != b.dtype:  # the factors are real, and b is complex
            return mx.join_complex(solver(mx.split_complex(b), transpose))
        return _ops.lu_solve(lu, pivots, b, transpose=transpose)[0]

    x = _transposed(where, trans, solver, b)
    return x[..., 0] if vector else x


def _assumed(where: str, a: Array, assume_a: str, lower: bool) -> tuple[Array, int]:
    """The matrices and their `Structure`, as `assume_a` and `lower` describe them."""
    if assume_a == "gen":
        return a, Structure.GENERAL
    door.choice(where, "assume_a", assume_a, _ASSUMPTIONS)
    structure = Structure.POSITIVE_LOWER if lower else Structure.POSITIVE_UPPER
    if assume_a == "pos":
        if is_jax(a) and not on_vector_cpu(a):  # the GPU kernel reads both triangles
            return mx.hermitian(a, mx.POSITIVE[structure]), Structure.POSITIVE_DEFINITE
        return a, structure
    if is_jax(a):
        return a, Structure.GENERAL
    if assume_a == "her" and mx.is_complex(a):
        return mx.hermitian(a, mx.POSITIVE[structure]), Structure.GENERAL
    read = np.tri(a.shape[-1], dtype=bool)
    return np.where(read if lower else read.T, a, a.mT), Structure.GENERAL


def _solve(where: str, a: Array, b: Array, structure: int, transpose: bool = False) -> Array:
    if a.dtype != b.dtype:  # a is real, and b is complex
        return mx.join_complex(_solve(where, a, mx.split_complex(b), structure, transpose))
    return _ops.solve(a, b, structure=structure, transpose=transpose, label=where)[0]


def _transposed(where: str, trans: int | str, solver: Callable[..., Array], b: Array) -> Array:
    door.choice(where, "trans", trans, (0, 1, 2, "N", "T", "C"))
    if trans in (2, "C"):
        return solver(b.conj(), transpose=True).conj()
    return solver(b, transpose=trans in (1, "T"))
