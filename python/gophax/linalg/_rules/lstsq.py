"""The derivative of `lstsq`, which stays right at repeated singular values."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import stop_gradient

from gophax._core.arrays import Array
from gophax._core.jax import deftranspose
from gophax.linalg import _matrices as mx
from gophax.linalg import _ops
from gophax.linalg._matrices import adjoint
from gophax.linalg._ops import product
from gophax.linalg._rules import spectral, ties
from gophax.linalg._rules.fallbacks import defjvp_with_fallback
from gophax.linalg._rules.solvers import Arrays, difference
from gophax.linalg._rules.spectral import inner_products, reciprocal, with_derivative


@defjvp_with_fallback(_ops.lstsq)
def _lstsq_jvp(primals: Arrays, tangents: Arrays, **keywords: Any) -> Any:
    (a, b, rcond), (da, db, _) = primals, tangents
    if da is None and db is None:
        return _ops.lstsq(*primals, **keywords), (None,) * 4
    (s, u, v), rcond = spectral.constant_svd(a), stop_gradient(rcond)
    inverse = reciprocal(s, ~mx.kept(s, rcond))[..., None].astype(a.dtype)
    x = product(v, inverse * product(adjoint(u), stop_gradient(b)))
    pinv, fixed = product(v, inverse * adjoint(u)), (s, u, v)
    rule: Callable[..., Array] = functools.partial(_lstsq_rule, **keywords)
    x = with_derivative(rule, (a, b), x, pinv, fixed, rcond)
    dx = rule((a, b), (da, db), x, pinv, fixed, rcond)

    r, dr = b - product(a, x), difference(db, None if da is None else product(da, x))
    residuals, growth = (inner_products(r, y).real for y in (r, 2 * (dr - product(a, dx))))
    rank, ds = mx.kept(s, rcond).sum(axis=-1, dtype=np.int32), None
    if da is not None:
        (s,), (ds,) = spectral.differentiate_svd(a, da, s, u, adjoint(v), vectors=False)
    else:
        s = with_derivative(_change_of_values, a, s)
    batch = x.shape[:-2]
    rank, s = jnp.broadcast_to(rank, batch), jnp.broadcast_to(s, (*batch, s.shape[-1]))
    return (x, residuals, rank, s), (dx, growth, None, ds)


def _lstsq_rule(
    system: Arrays,
    changes: Any,
    x: Array,
    pinv: Array,
    fixed: Arrays,
    rcond: Array,
    **keywords: Any,
) -> Array:
    """The change in x. `system` is A and b, `changes` their tangents, and `fixed` the constant
    factors s, U and V of A. `pinv` is A⁺, also as a constant."""
    # With r = b - A x, at constant rank (Golub and Pereyra, 1973):
    # dx = A⁺ (db - dA x) + A⁺ A⁺ᴴ dAᴴ r + (I - A⁺ A) dAᴴ A⁺ᴴ x.
    (a, b), (da, db), (m, n) = system, changes, system[0].shape[-2:]
    pinv = with_derivative(functools.partial(_change_of_pinv, **keywords), a, pinv, rcond)
    if da is None:
        return product(pinv, db)
    kept, unit = mx.kept(fixed[0], rcond), spectral.norm_of(fixed[0]).astype(a.dtype)
    da, rank = _truncated(a, da, fixed, kept), kept.sum(axis=-1)[..., None, None]
    # The second term is A⁺ `tilt`, and the third is (I - A⁺ A) `drift`. At full rank one or both
    # vanish, but their rounding errors would not, so r and x are set to zero there.
    r, scaled = jnp.where(rank < m, b - product(a, x), 0), adjoint(pinv) * unit
    tilt = product(scaled, adjoint(da), r / unit)
    drift = product(adjoint(da), scaled, jnp.where(rank < n, x, 0)) / unit
    return product(pinv, difference(db, product(da, x)) + tilt - product(a, drift)) + drift


def _lstsq_transpose(cotangents: Arrays, operands: Arrays, _: Any, **keywords: Any) -> Any:
    # x = A⁺ b is linear in b, and (A⁺)ᵀ = (Aᵀ)⁺.
    (a, _, rcond), (x_bar, *others) = operands, cotangents
    if any(x is not None for x in others):
        raise TypeError("gophax.linalg.lstsq: only the solution is linear in b.")
    return None, _ops.lstsq(a.mT, x_bar, rcond, **keywords)[0], None


for _op, _rule in _ops.lstsq.variants(_lstsq_transpose):
    deftranspose(_op)(_rule)


def _change_of_values(a: Array, da: Array, s: Array) -> Array:
    k = s.shape[-1]
    return jax.jvp(lambda a: _ops.svd(a, i=0, k=k, j=0)[1], (a,), (da,))[1]


def _change_of_pinv(a: Array, da: Array, _: Array, rcond: Array, **keywords: Any) -> Array:
    def pinv(a: Array) -> Array:
        m, n = a.shape[-2:]
        x = _ops.lstsq(a if m <= n else adjoint(a), mx.identity(a, min(m, n)), rcond, **keywords)[0]
        return x if m <= n else adjoint(x)

    return jax.jvp(pinv, (a,), (da,))[1]


def _truncated(a: Array, da: Array, fixed: Arrays, kept: Array) -> Array:
    """The change in the matrix that keeps only the `kept` singular values of A, leaving out the
    parts that do not move x."""
    # With E = Uᴴ dA V and t = σⱼ/σᵢ, for a value σᵢ that is kept and a σⱼ that is cut, the
    # entries (i, j) and (j, i) of E are increased by those of t (t E + Eᴴ)/(1 - t²).
    repeated = ties.repeated(fixed[0]).any(axis=-1)
    tied = repeated | (fixed[0] == 0).any(axis=-1) if a.shape[-2] != a.shape[-1] else repeated
    s, u, v = with_derivative(spectral.singular_rule, a, fixed, tied & ~kept.all(axis=-1))
    # If more than rounding error is cut, the change in t depends on how tied vectors rotate.
    s = s / spectral.norm_of(s)[..., 0]
    sizable = (~kept & (s > max(a.shape[-2:]) * jnp.finfo(s.dtype).eps)).any(axis=-1)
    s = ties.with_nan_derivative(s, sizable & repeated)
    t = jnp.where(kept, 0, s)[..., None, :] * reciprocal(s, ~kept)[..., :, None]
    e, t = product(adjoint(u), da, v), (t + t.mT).astype(a.dtype)
    return da + product(u, t * (t * e + adjoint(e)) / (1 - t * t), adjoint(v))
