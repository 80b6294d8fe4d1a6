"""Derivatives of the solvers. Each is one more solve with the same matrix."""

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp

from gophax._core.arrays import Array
from gophax.linalg import _matrices as mx
from gophax.linalg import _routines
from gophax.linalg._matrices import adjoint
from gophax.linalg._routines import product

Arrays = Sequence[Array]


def triangular(a: Array, b: Array, structure: int, *, transpose: bool = False) -> Array:
    """T⁻¹ b or T⁻ᵀ b, for a triangle T of a."""
    return _routines.solve(a, b, structure=structure, transpose=transpose)[0]


def difference(x: Array | None, y: Array | None) -> Array:
    """x - y, where one of them may be a symbolic zero."""
    return x if y is None else -y if x is None else x - y


def solve(primals: Arrays, tangents: Arrays, **keywords: Any) -> Any:
    # A x = b, so A dx = db - dA x.
    (a, b), (da, db) = primals, tangents
    (x,) = _routines.solve(a, b, **keywords)
    if da is not None:
        da = _matrix_change(a, da, keywords["structure"])
        db = difference(db, product(da.mT if keywords["transpose"] else da, x))
    return (x,), _routines.solve(a, db, **keywords)


def _matrix_change(a: Array, da: Array, structure: int) -> Array:
    """The change in the matrix that `a` stands for."""
    match structure:
        case mx.POSITIVE:
            return mx.hermitian(da)
        case mx.LOWER | mx.UNIT_LOWER:
            return jnp.tril(da, 0 if structure == mx.LOWER else -1)
        case mx.UPPER | mx.UNIT_UPPER:
            return jnp.triu(da, 0 if structure == mx.UPPER else 1)
        case mx.LOWER_FACTOR:
            return 2 * mx.hermitian(product(jnp.tril(da), adjoint(jnp.tril(a))))
        case mx.UPPER_FACTOR:
            return 2 * mx.hermitian(product(adjoint(jnp.triu(a)), jnp.triu(da)))
    return da


def transpose_solve(cotangents: Arrays, operands: Arrays, _: Any, **keywords: Any) -> Any:
    keywords["transpose"] = not keywords["transpose"]
    return None, _routines.solve(operands[0], cotangents[0], **keywords)[0]


def lu_solve(primals: Arrays, tangents: Arrays, **keywords: Any) -> Any:
    (lu, pivots, b), (dlu, _, db) = primals, tangents
    (x,) = _routines.lu_solve(lu, pivots, b, **keywords)

    def solved(b: Array) -> Array:
        return _routines.lu_solve(lu, pivots, b, **keywords)[0]

    if dlu is None:
        return (x,), (solved(db),)
    u, dl, du = jnp.triu(lu), jnp.tril(dlu, -1), jnp.triu(dlu)
    if keywords["transpose"]:
        # Uᵀ z = b and Lᵀ y = z, where y = P x. So Aᵀ dx = db - dUᵀ z - Uᵀ dLᵀ y.
        z = triangular(lu, b, mx.UPPER, transpose=True)
        y = triangular(lu, z, mx.UNIT_LOWER, transpose=True)
        return (x,), (solved(difference(db, product(du.mT, z) + product(u.mT, dl.mT, y))),)
    # L U x = P b, so dx = A⁻¹ db - U⁻¹ (L⁻¹ dL U x + dU x).
    inner = triangular(lu, product(dl, u, x), mx.UNIT_LOWER) + product(du, x)
    return (x,), (difference(None if db is None else solved(db), triangular(lu, inner, mx.UPPER)),)


def transpose_lu_solve(cotangents: Arrays, operands: Arrays, _: Any, **keywords: Any) -> Any:
    keywords["transpose"] = not keywords["transpose"]
    return None, None, _routines.lu_solve(*operands[:2], cotangents[0], **keywords)[0]


def inv(primals: Arrays, tangents: Arrays, **keywords: Any) -> Any:
    # A X = I, so dX = -X dA X.
    (x,) = _routines.inv(*primals, **keywords)
    return (x,), (-product(x, tangents[0], x),)


def transpose_product(cotangents: Arrays, operands: Arrays, linear: Any, **_: Any) -> Any:
    (c,), (a, b) = cotangents, operands
    return (product(c, b.mT), None) if linear[0] else (None, product(a.mT, c))
