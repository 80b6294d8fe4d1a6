"""Derivatives of the solvers. Each reuses the same matrix, its factors or its inverse."""

from collections.abc import Sequence
from typing import Any

import jax

from gophax._core.arrays import Array
from gophax._core.constants import Structure
from gophax._core.jax import defconstant, defjvp, deftranspose
from gophax.linalg import _matrices as mx
from gophax.linalg import _ops
from gophax.linalg._ops import product

Arrays = Sequence[Array]

defconstant(_ops.condition)


def triangular(a: Array, b: Array, structure: int, *, transpose: bool = False) -> Array:
    """T⁻¹ b or T⁻ᵀ b, for a triangle T of a."""
    return _ops.solve(a, b, structure=structure, transpose=transpose)[0]


def difference(x: Array | None, y: Array | None) -> Array:
    """x - y, where one of them may be a symbolic zero."""
    return x if y is None else -y if x is None else x - y


@defjvp(_ops.solve)
def _solve_jvp(primals: Arrays, tangents: Arrays, **keywords: Any) -> Any:
    # A x = b, so A dx = db - dA x.
    (a, b), (da, db) = primals, tangents
    (x,) = _ops.solve(a, b, **keywords)
    if da is not None and keywords["structure"] in mx.CHOLESKY:
        # Here `a` is a Cholesky factor of A, so the two triangular solves are differentiated.
        (change,) = jax.jvp(lambda a: mx.by_halves(_ops.solve, a, b, **keywords), (a,), (da,))[1]
        return (x,), (change if db is None else change + _ops.solve(a, db, **keywords)[0],)
    if da is not None:
        da = _matrix_change(a, da, keywords["structure"])
        da = da.mT if keywords["transpose"] else da
        # For one column, XLA fuses a sum with the triangle's mask, so the gradient takes one pass.
        fused = keywords["structure"] in mx.TRIANGULAR and x.shape == (*da.shape[:-1], 1)
        db = difference(db, (da * x.mT).sum(-1, keepdims=True) if fused else product(da, x))
    return (x,), _ops.solve(a, db, **keywords)


def _matrix_change(a: Array, da: Array, structure: int) -> Array:
    """The change in the matrix that is solved with, given which part of `a` the structure reads."""
    if structure in mx.POSITIVE:
        return mx.hermitian(da, mx.POSITIVE[structure])
    match structure:
        case Structure.LOWER_TRIANGULAR | Structure.UNIT_LOWER_TRIANGULAR:
            return mx.tril(da, 0 if structure == Structure.LOWER_TRIANGULAR else -1)
        case Structure.UPPER_TRIANGULAR | Structure.UNIT_UPPER_TRIANGULAR:
            return mx.triu(da, 0 if structure == Structure.UPPER_TRIANGULAR else 1)
    return da


@deftranspose(_ops.solve)
def _solve_transpose(cotangents: Arrays, operands: Arrays, _: Any, **keywords: Any) -> Any:
    keywords["transpose"] = not keywords["transpose"]
    return None, _ops.solve(operands[0], cotangents[0], **keywords)[0]


@defjvp(_ops.lu_solve)
def _lu_solve_jvp(primals: Arrays, tangents: Arrays, **keywords: Any) -> Any:
    (lu, pivots, b), (dlu, _, db) = primals, tangents
    (x,) = _ops.lu_solve(lu, pivots, b, **keywords)

    def solved(b: Array) -> Array:
        return _ops.lu_solve(lu, pivots, b, **keywords)[0]

    if dlu is None:
        return (x,), (solved(db),)
    u, dl, du = mx.triu(lu), mx.tril(dlu, -1), mx.triu(dlu)
    if keywords["transpose"]:
        # Uᵀ z = b and Lᵀ y = z, where y = P x. So Aᵀ dx = db - dUᵀ z - Uᵀ dLᵀ y.
        z = triangular(lu, b, Structure.UPPER_TRIANGULAR, transpose=True)
        y = triangular(lu, z, Structure.UNIT_LOWER_TRIANGULAR, transpose=True)
        return (x,), (solved(difference(db, product(du.mT, z) + product(u.mT, dl.mT, y))),)
    # L U x = P b, so dx = A⁻¹ db - U⁻¹ (L⁻¹ dL U x + dU x).
    inner = triangular(lu, product(dl, u, x), Structure.UNIT_LOWER_TRIANGULAR) + product(du, x)
    from_lu = triangular(lu, inner, Structure.UPPER_TRIANGULAR)
    return (x,), (difference(None if db is None else solved(db), from_lu),)


@deftranspose(_ops.lu_solve)
def _lu_solve_transpose(cotangents: Arrays, operands: Arrays, _: Any, **keywords: Any) -> Any:
    keywords["transpose"] = not keywords["transpose"]
    return None, None, _ops.lu_solve(*operands[:2], cotangents[0], **keywords)[0]


@defjvp(_ops.inv)
def _inv_jvp(primals: Arrays, tangents: Arrays, **keywords: Any) -> Any:
    # A X = I, so dX = -X dA X.
    (x,) = _ops.inv(*primals, **keywords)
    return (x,), (-product(x, tangents[0], x),)
