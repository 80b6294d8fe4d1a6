"""The derivatives of solutions, determinants, draws and the diagonal of an inverse.

M(data) is the matrix that is solved with: the stored one, perhaps transposed. The rules hold for
any change of the data, whatever `assume_a` says, though a draw sees only its symmetric part. The
ops find the factors of M in the cache.

A matrix is three operands: its data, indices and indptr. Several transpose rules return the same
cotangent for every operand, because only that of the linear operand is used.
"""

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp

from gophax._core.arrays import Array
from gophax._core.jax import defjvp, defmultilinear, deftranspose
from gophax._core.op import Op
from gophax.sparse import _ops
from gophax.sparse._folding import shared_axes

Arrays = Sequence[Any]

defmultilinear(_ops.solve_apply, 0, 3)
defmultilinear(_ops.solve_outer, 0, 3)


def _flipped(keywords: dict[str, Any]) -> dict[str, Any]:
    return keywords | {"transposed": not keywords["transposed"]}


@defjvp(_ops.solve)
def _solve_jvp(primals: Arrays, tangents: Arrays, **keywords: Any) -> Any:
    # M x = b, so M dx = db − dM x: one more solve with the same M.
    (data, *pattern, _), (d_data, _, _, right) = primals, tangents
    x, status = _ops.solve(*primals, **keywords)
    if d_data is not None:
        (moved,) = _ops.solve_apply(d_data, *pattern, x, **keywords)
        right = -moved if right is None else right - moved
    return (x, status), (_ops.solve(data, *pattern, right, **keywords)[0], None)


@deftranspose(_ops.solve)
def _solve_transpose(
    cotangents: Arrays, operands: Arrays, linear: Sequence[bool], **keywords: Any
) -> Arrays:
    if linear[0]:
        raise ValueError(f"gophax.{keywords['label']}: a solution is not linear in the matrix.")
    return None, None, None, _ops.solve(*operands[:3], cotangents[0], **_flipped(keywords))[0]


@deftranspose(_ops.solve_apply)
def _apply_transpose(
    cotangents: Arrays, operands: Arrays, linear: Sequence[bool], **keywords: Any
) -> Arrays:
    # Y = M X, so the cotangent of X is Mᵀ Ȳ, and that of M is Ȳ Xᵀ.
    (y,), (data, *pattern, x) = cotangents, operands
    if not linear[0]:
        return None, None, None, *_ops.solve_apply(data, *pattern, y, **_flipped(keywords))
    # Where a batch shares one matrix, its vectors become columns, so that the op sums over them.
    fold = shared_axes(operands[:3], [x, y], x.ndim - 2).if_it_saves(data.shape[-1], x.shape[-2])
    if fold:
        x, y = fold.rows(x.mT).mT, fold.rows(y.mT).mT
    left, right = (x, y) if keywords["transposed"] else (y, x)
    return *_ops.solve_outer(left, *pattern, right, **keywords), None, None, None


@deftranspose(_ops.solve_outer)
def _outer_transpose(
    cotangents: Arrays, operands: Arrays, linear: Sequence[bool], **keywords: Any
) -> Arrays:
    # M = Y Xᵀ, so the cotangent of Y is M̄ X, and that of X is M̄ᵀ Y.
    (y, *pattern, x), keywords["transposed"] = operands, linear[3]
    (found,) = _ops.solve_apply(cotangents[0], *pattern, y if linear[3] else x, **keywords)
    return [found] * 4  # one for each operand, of which only the linear operand's is used


def _gradient(matrix: Arrays, tangents: Arrays, keywords: dict[str, Any]) -> Array:
    """The gradient of log det M or, given one or two tangents, its mixed derivative along them."""
    if len(tangents) > 2:
        label = keywords["label"]
        raise NotImplementedError(f"gophax.{label} can be differentiated only three times.")
    # The op always takes two tangents, and reads the first `order`. The data fill the other places.
    operands = *matrix, *tangents, *[matrix[0]] * (2 - len(tangents))
    return _ops.slogdet_gradient(*operands, **keywords | {"order": len(tangents)})[0]


@defjvp(_ops.slogdet)
def _slogdet_jvp(primals: Arrays, tangents: Arrays, **keywords: Any) -> Any:
    # d log det M = tr(M⁻¹ dM), whose imaginary part is the change in the angle of the sign.
    sign, _, _ = results = _ops.slogdet(*primals, **keywords)
    trace = (_gradient(primals, (), keywords) * tangents[0]).sum(-1)
    if not jnp.iscomplexobj(trace):
        return results, (None, trace, None)
    change = trace.real.astype(trace.dtype)
    return results, (sign * (trace - change), change, None)


@defjvp(_ops.slogdet_gradient)
def _gradient_jvp(primals: Arrays, tangents: Arrays, **keywords: Any) -> Any:
    matrix, along = primals[:3], primals[3 : 3 + keywords["order"]]
    terms = [
        _gradient(matrix, (*along[:i], tangent, *along[i + 1 :]), keywords)
        for i, tangent in enumerate(tangents[3 : 3 + len(along)])
        if tangent is not None
    ]
    if tangents[0] is not None:
        terms.append(_gradient(matrix, (*along, tangents[0]), keywords))
    change = sum(terms[1:], terms[0]) if terms else None
    return _ops.slogdet_gradient(*primals, **keywords), (change,)


@deftranspose(_ops.slogdet_gradient)
def _gradient_transpose(
    cotangents: Arrays, operands: Arrays, linear: Sequence[bool], **keywords: Any
) -> Arrays:
    # Mixed derivatives are symmetric, so the cotangent may take the place of the linear tangent.
    along = [cotangents[0] if linear[i] else operands[i] for i in range(3, 3 + keywords["order"])]
    return [_gradient(operands[:3], along, keywords)] * 5


def _only_once(keywords: dict[str, Any]) -> NotImplementedError:
    label = keywords["label"]
    return NotImplementedError(f"gophax.{label} can be differentiated only once by the data.")


@defjvp(_ops.draw)
def _draw_jvp(primals: Arrays, tangents: Arrays, **keywords: Any) -> Any:
    # With the Cholesky factor C, Cᵀ x = z. So Cᵀ dx = dz − dCᵀ x. If transposed, C dx = dz − dC x.
    (*matrix, _), (d_data, _, _, right) = primals, tangents
    x, status = _ops.draw(*primals, **keywords)
    if d_data is not None:
        if keywords["transposed"]:
            moved = _times_factor_tangent(matrix, x, d_data, keywords)
        else:
            (moved,) = _ops.draw_jvp(*matrix, x, d_data, **keywords)
        right = -moved if right is None else right - moved
    return (x, status), (_ops.draw(*matrix, right, **keywords)[0], None)


def _times_factor_tangent(
    matrix: Arrays, y: Array, tangent: Array, keywords: dict[str, Any]
) -> Array:
    """dC y, where dC is the change of the Cholesky factor. The op draw_jvp gives only dCᵀ x."""
    # dM = dC Cᵀ + C dCᵀ. So with x = C⁻ᵀ y, dC y = dM x − C dCᵀ x, where C = M C⁻ᵀ.
    (data, *pattern), keywords = matrix, keywords | {"transposed": False}
    x, _ = _ops.draw(*matrix, y, **keywords)
    (moved,) = _ops.draw_jvp(*matrix, x, tangent, **keywords)
    moved, _ = _ops.draw(*matrix, moved, **keywords)
    symmetric = keywords | {"definite": 1}  # solve_apply then multiplies by the symmetric part
    (whole,) = _ops.solve_apply(tangent, *pattern, x, **symmetric)
    return whole - _ops.solve_apply(data, *pattern, moved, **symmetric)[0]


@deftranspose(_ops.draw)
def _draw_transpose(
    cotangents: Arrays, operands: Arrays, linear: Sequence[bool], **keywords: Any
) -> Arrays:
    if linear[0]:
        raise ValueError(f"gophax.{keywords['label']}: a draw is not linear in the matrix.")
    return None, None, None, _ops.draw(*operands[:3], cotangents[0], **_flipped(keywords))[0]


@deftranspose(_ops.draw_jvp)
def _draw_jvp_transpose(
    cotangents: Arrays, operands: Arrays, linear: Sequence[bool], **keywords: Any
) -> Arrays:
    (y,), (*matrix, x, tangent) = cotangents, operands
    if linear[3]:
        return [_times_factor_tangent(matrix, y, tangent, keywords)] * 5
    # Where a batch shares one matrix, its vectors become columns, so that the op sums over them.
    fold = shared_axes([*matrix, tangent], [x, y], x.ndim - 2)
    if fold := fold.if_it_saves(tangent.shape[-1], x.shape[-2]):
        x, y = fold.rows(x.mT).mT, fold.rows(y.mT).mT
    return [_ops.draw_vjp(*matrix, x, y, **keywords)[0]] * 5


@deftranspose(_ops.draw_vjp)
def _draw_vjp_transpose(
    cotangents: Arrays, operands: Arrays, linear: Sequence[bool], **keywords: Any
) -> Arrays:
    (tangent,), (*matrix, x, y) = cotangents, operands
    if linear[3]:
        return [_times_factor_tangent(matrix, y, tangent, keywords)] * 5
    return _ops.draw_jvp(*matrix, x, tangent, **keywords) * 5


@defjvp(_ops.inverse_diagonal)
def _inverse_diagonal_jvp(primals: Arrays, tangents: Arrays, **keywords: Any) -> Any:
    (change,) = _ops.inverse_diagonal_jvp(*primals, tangents[0], **keywords)
    return _ops.inverse_diagonal(*primals, **keywords), (change, None)


def _linear_beyond_matrix(op: Op) -> None:
    """Declare the JVP of a derivative, which is linear in each operand after the matrix."""

    @defjvp(op)
    def jvp(primals: Arrays, tangents: Arrays, **keywords: Any) -> Any:
        if tangents[0] is not None:
            raise _only_once(keywords)
        terms = [
            op(*primals[:i], tangents[i], *primals[i + 1 :], **keywords)[0]
            for i in range(3, len(primals))
            if tangents[i] is not None
        ]
        return op(*primals, **keywords), (sum(terms[1:], terms[0]) if terms else None,)


def _transposes_to(op: Op, transposed: Op) -> None:
    @deftranspose(op)
    def transpose(
        cotangents: Arrays, operands: Arrays, linear: Sequence[bool], **keywords: Any
    ) -> Arrays:
        return transposed(*operands[:-1], cotangents[0], **keywords) * len(operands)


_linear_beyond_matrix(_ops.draw_jvp)
_linear_beyond_matrix(_ops.draw_vjp)
_linear_beyond_matrix(_ops.inverse_diagonal_jvp)
_linear_beyond_matrix(_ops.inverse_diagonal_vjp)
_transposes_to(_ops.inverse_diagonal_jvp, _ops.inverse_diagonal_vjp)
_transposes_to(_ops.inverse_diagonal_vjp, _ops.inverse_diagonal_jvp)
