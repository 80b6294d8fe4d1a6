"""Derivatives of `polar` and `lstsq`, which stay right at repeated singular values."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import stop_gradient

from gophax._core.arrays import Array
from gophax._core.constants import Structure
from gophax._core.jax import deftranspose
from gophax.linalg import _matrices as mx
from gophax.linalg import _ops
from gophax.linalg._matrices import adjoint
from gophax.linalg._ops import product
from gophax.linalg._rules import spectral, ties
from gophax.linalg._rules.fallbacks import defjvp_everywhere
from gophax.linalg._rules.solvers import Arrays, difference
from gophax.linalg._rules.spectral import carried, inner_products, reciprocal


def _factors(a: Array) -> Arrays:
    """s, U and V, as constants. One SVD serves both a rule and its results."""
    k = min(a.shape[-2:])
    u, s, vh = _ops.svd(stop_gradient(a), i=k, k=k, j=k)
    return s, u, adjoint(vh)


@defjvp_everywhere(_ops.polar)
def _polar_jvp(primals: Arrays, tangents: Arrays, *, left: bool, **_: Any) -> Any:
    (a,), (da,), (s, u, v) = primals, tangents, _factors(*primals)
    basis, rule = u if left else v, functools.partial(_polar_rule, left=left)
    p = mx.hermitian(product(basis * s[..., None, :].astype(a.dtype), adjoint(basis)))
    results = carried(rule, a, (product(u, adjoint(v)), p), (s, u, v))
    return results, rule(a, da, results, (s, u, v))


def _polar_rule(a: Array, da: Array, results: Arrays, fixed: Arrays, *, left: bool) -> Arrays:
    u, s = results[0], fixed[0]
    if a.shape[-2] >= a.shape[-1]:
        du = _turn_of_tall(a, u, da, s, fixed[2])
    else:
        du = adjoint(_turn_of_tall(adjoint(a), adjoint(u), adjoint(da), s, fixed[1]))
    if left:
        return du, mx.hermitian(product(da, adjoint(u)) + product(a, adjoint(du)))
    return du, mx.hermitian(product(adjoint(u), da) + product(adjoint(du), a))


def _turn_of_tall(a: Array, u: Array, da: Array, s: Array, v: Array) -> Array:
    # A = U P, so M = Uᴴ dA = Ω P + dP, with Ω = Uᴴ dU skew and dP Hermitian. Hence
    # P Ω + Ω P = M - Mᴴ, which divides by sums of singular values, never by differences.
    n = a.shape[-1]
    p, m = mx.hermitian(product(adjoint(u), a)), product(adjoint(u), da)

    def inverse(y: Array) -> Array:
        means = s[..., :, None] / 2 + s[..., None, :] / 2
        if not mx.is_complex(a):  # the diagonal is zero, so one value may be too
            means = jnp.where(mx.identity(means, n) == 1, 1, means)
        y = product(adjoint(v), y, v) / 4
        return product(v, (y - adjoint(y)) / means.astype(a.dtype), adjoint(v))

    # Higher derivatives go through the operator alone, so its inverse needs none.
    turn = jax.lax.custom_linear_solve(
        lambda x: product(p, x) + product(x, p),
        m - adjoint(m),
        lambda _, y: inverse(y),
        lambda _, y: inverse(y.conj()).conj(),
    )
    du = product(u, turn)
    if a.shape[-2] == n:
        return du
    outside = (da - product(u, m)).mT
    return du + _ops.solve(p, outside, structure=Structure.GENERAL, transpose=True)[0].mT


@defjvp_everywhere(_ops.lstsq)
def _lstsq_jvp(primals: Arrays, tangents: Arrays, **keywords: Any) -> Any:
    (a, b, rcond), (da, db, _) = primals, tangents
    if da is None and db is None:
        return _ops.lstsq(*primals, **keywords), (None,) * 4
    (s, u, v), rcond = _factors(a), stop_gradient(rcond)
    inverse = reciprocal(s, ~mx.kept(s, rcond))[..., None].astype(a.dtype)
    x = product(v, inverse * product(adjoint(u), stop_gradient(b)))
    pinv, fixed = product(v, inverse * adjoint(u)), (s, u, v)
    rule: Callable[..., Array] = functools.partial(_lstsq_rule, **keywords)
    x = carried(rule, (a, b), x, pinv, fixed, rcond)
    dx = rule((a, b), (da, db), x, pinv, fixed, rcond)

    r, dr = b - product(a, x), difference(db, None if da is None else product(da, x))
    residuals, growth = (inner_products(r, y).real for y in (r, 2 * (dr - product(a, dx))))
    rank, ds = mx.kept(s, rcond).sum(axis=-1, dtype=np.int32), None
    if da is not None:
        (s,), (ds,) = spectral.differentiate_svd(a, da, s, u, adjoint(v), vectors=False)
    else:
        s = carried(_change_of_values, a, s)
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
    # With r = b - A x, at constant rank (Golub and Pereyra, 1973):
    # dx = A⁺ (db - dA x) + A⁺ A⁺ᴴ dAᴴ r + (I - A⁺ A) dAᴴ A⁺ᴴ x.
    (a, b), (da, db), (m, n) = system, changes, system[0].shape[-2:]
    pinv = carried(functools.partial(_change_of_pinv, **keywords), a, pinv, rcond)
    if da is None:
        return product(pinv, db)
    kept, unit = mx.kept(fixed[0], rcond), spectral.unit_of(fixed[0]).astype(a.dtype)
    da, rank = _truncated(a, da, fixed, kept), kept.sum(axis=-1)[..., None, None]
    # At full rank one or both of the last terms vanish, but not their rounding errors.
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


for _op, _rule in _ops.lstsq.with_twin(_lstsq_transpose):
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
    """The change in A cut to the singular values that are kept, as far as it moves x."""
    # With E = Uᴴ dA V and t = σⱼ/σᵢ, for a value σᵢ that is kept and a σⱼ that is cut, the
    # entries of E between the two gain t (t E + Eᴴ)/(1 - t²).
    repeated = ties.repeated(fixed[0]).any(axis=-1)
    tied = repeated | (fixed[0] == 0).any(axis=-1) if a.shape[-2] != a.shape[-1] else repeated
    s, u, v = carried(spectral.singular_rule, a, fixed, tied & ~kept.all(axis=-1))
    # Where more than rounding error is cut, the change in t depends on the turning of tied vectors.
    s = s / spectral.unit_of(s)[..., 0]
    sizable = (~kept & (s > max(a.shape[-2:]) * jnp.finfo(s.dtype).eps)).any(axis=-1)
    s = ties.rough(s, sizable & repeated)
    t = jnp.where(kept, 0, s)[..., None, :] * reciprocal(s, ~kept)[..., :, None]
    e, t = product(adjoint(u), da, v), (t + t.mT).astype(a.dtype)
    return da + product(u, t * (t * e + adjoint(e)) / (1 - t * t), adjoint(v))
