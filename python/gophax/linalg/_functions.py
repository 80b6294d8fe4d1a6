"""Functions of matrices."""

import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

from gophax._core import door
from gophax._core.arrays import Array, cast, is_jax, namespace, staged
from gophax._core.constants import Triangle
from gophax.linalg import _exponential, _failure, _operands, _ops
from gophax.linalg import _matrices as mx

Scalar = Callable[[Any], Any]


@door.entry("upper_triangular", "max_squarings")
def expm(a: Any, *, upper_triangular: bool = False, max_squarings: int | None = None) -> Array:
    """The exponential of each matrix in `a`, of shape `[..., n, n]`, or of its upper triangle.

    A matrix may have any finite norm. If `max_squarings` is given then, as in JAX, a matrix gets
    NaN if its 1-norm is beyond about `2 ** (max_squarings + 3)`.
    """
    where = "linalg.expm"
    a = _operands.matrices(where, a, square=True)
    if max_squarings is not None:
        max_squarings = door.integer(where, "max_squarings", max_squarings, door.NOT_NEGATIVE)
    a = mx.triu(a) if upper_triangular else a
    return _ops.expm(a, limit=_exponential.limit_for(a.dtype, max_squarings))[0]


@door.entry("hermitian")
def pinv(a: Any, rtol: Any = None, hermitian: bool = False, *, rcond: Any = None) -> Array:
    """The pseudo-inverse of each matrix in `a`, of shape `[..., m, n]`.

    Singular values up to `rtol` times the greatest count as zero. `rtol` is one number, or one for
    each matrix. Its default is `10 * max(m, n)` machine epsilons for JAX arrays, and 1e-15 for
    NumPy arrays. `rcond` is another name for it. With `hermitian`, `a` is read as in `eigh`.
    """
    where, xp = "linalg.pinv", namespace(a, rtol, rcond)
    a = _operands.matrices(where, xp.asarray(door.array(where, "a", a)), square=hermitian)
    if rtol is not None and rcond is not None:
        raise door.wrong_value(where, "rcond", "given", "left out beside rtol")
    (m, n), dtype = a.shape[-2:], a.dtype
    name, cut = ("rtol", rtol) if rcond is None else ("rcond", rcond)
    default = 1e-15 if xp is np else 10 * max(m, n) * float(np.finfo(dtype).eps)
    cut = default if cut is None else door.real(where, name, cut)
    a = _operands.widened_for(a, cut)
    a, limits = mx.hermitian(a, _operands.triangle(a, None)) if hermitian else a, np.finfo(a.dtype)
    # Unlike pinv, lstsq keeps a value that equals its cut-off, and reads a negative cut-off as eps.
    cut = xp.maximum(xp.asarray(cut, limits.dtype), 0) * (1 + limits.eps)
    rank = len(door.broadcast(where, {"the batch of a": a.shape[:-2], name: cut.shape}))
    a = a[(None,) * (rank + 2 - a.ndim)]
    cut, k = cut[(None,) * (rank - cut.ndim)], min(m, n)
    x = _ops.lstsq(a if m <= n else a.mT, mx.identity(a, k), cut, j=k, label=where)[0]
    return cast(x if m <= n else x.mT, dtype)


def spectral_map(f: Scalar, a: Any) -> Array:
    """`V @ diag(f(w)) @ Vᴴ`, where `w, V = eigh(a)`, for `a` of shape `[..., n, n]`.

    `f` maps a real number to a real or complex one, and may use values that are traced. For a
    NumPy `a`, it is called on all the eigenvalues at once. The derivatives are right to any order
    to which `f` is differentiable, at and near repeated eigenvalues too.

    Each matrix must be Hermitian to half the digits of its type. Any other gets NaN under JAX, and
    raises `LinAlgError` for NumPy arrays.
    """
    where = "linalg.spectral_map"
    return _map(where, f, _operands.matrices(where, a, square=True), _spectral_factors)


@staged("where")
def _spectral_factors(a: Array, where: str) -> tuple[Array, ...]:
    w, v = _ops.eigh(a, triangle=Triangle.BOTH, j=a.shape[-1], label=where)
    with np.errstate(invalid="ignore", over="ignore"):
        skew = abs(a - mx.adjoint(a)).max(axis=(-2, -1), initial=0)
    failed = skew > np.finfo(a.dtype).eps ** 0.5 * abs(w).max(axis=-1, initial=0)
    if is_jax(a):
        return mx.nan_unless(w, ~failed), mx.nan_unless(v, ~failed)
    _failure.raise_first(where, failed, _failure.NOT_HERMITIAN)
    return w, v


def singular_map(f: Scalar, a: Any) -> Array:
    """`U @ diag(f(s)) @ Vh`, where `U, s, Vh` is the thin `svd(a)`, for `a` of shape `[..., m, n]`.

    `f` is as in `spectral_map`. The derivatives are right at and near repeated singular values.
    Where one is zero, the result is unique, and has a derivative, only if `f(0)` is 0.
    """
    where = "linalg.singular_map"
    return _map(where, f, _operands.matrices(where, a), _singular_factors)


@staged("where")
def _singular_factors(a: Array, where: str) -> tuple[Array, ...]:
    k = min(a.shape[-2:])
    u, s, vh = _ops.svd(a, i=k, k=k, j=k, label=where)
    return s, u, vh


def _map(where: str, f: Scalar, a: Array, factors: Callable[[Array, str], Any]) -> Array:
    if not callable(f):
        raise door.wrong_type(where, "f", f"a {type(f).__name__}", "a function of one number")
    if not is_jax(a):
        values, *vectors = factors(a, where)
        mapped = door.array(where, "the result of f", f(values))
        if not is_jax(mapped):
            if mapped.shape not in ((), values.shape):
                raise door.wrong_shape(where, "the result of f", mapped.shape, str(values.shape))
            return _ops.recomposed(np.broadcast_to(mapped, values.shape), *vectors)
        a = namespace(mapped).asarray(a)
    return importlib.import_module("gophax.linalg._rules.maps").mapped(where, f, a, factors)
