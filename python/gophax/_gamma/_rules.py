"""Derivatives of the gamma family. Each is an elementwise factor, so none needs a transpose."""

import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, NoReturn

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import ndtri

from gophax._core.arrays import Array
from gophax._core.jax import defconstant, defjvp
from gophax._core.op import Op
from gophax._gamma import _lowering, _ops, _rows

_Arrays = Sequence[Array]

defconstant(_ops.normal)
_lowering.register()


def chain(partials: _Arrays, tangents: _Arrays) -> Array:
    """The chain rule, in which a tangent of None is zero."""
    terms = [p * t for p, t in zip(partials, tangents, strict=True) if t is not None]
    return reduce(operator.add, terms)


@defjvp(_ops.draw)
def _draw_jvp(primals: _Arrays, tangents: _Arrays, *, form: int, **params: Any) -> Any:
    # A draw keeps its quantile when the shape changes. This is implicit reparameterisation.
    a, da = primals[2], tangents[2]
    (x,) = _ops.draw(*primals, form=form, **params)
    if form != _ops.LOG_RATIO:
        (slope,) = _ops.grad(a, x, form=form, label=params["label"])
        return (x,), (slope * da,)
    # Here x is ln(variate / m), with m = max(a, 1). So the derivative of ln m is subtracted.
    m = jnp.where(a > 1, a, 1)
    (slope,) = _ops.grad(a, x + jnp.log(m), form=_ops.LOG, label=params["label"])
    return (x,), ((slope - jnp.where(a > 1, 1 / m, 0)) * da,)


def defchange(op: Op, change: Callable[..., Array], sign: int = 1) -> None:
    """Give an op of one result the tangent `sign * change(primals, tangents, **params)`."""

    @defjvp(op)
    def jvp(primals: _Arrays, tangents: _Arrays, **params: Any) -> Any:
        dy = change(primals, tangents, **params)
        return op(*primals, **params), (dy if sign > 0 else -dy,)


def by_jacobian(jacobian: Op, primals: _Arrays, tangents: _Arrays, **params: Any) -> Array:
    return chain(jacobian(*primals, **params), tangents)


def _by_hessian(op: Op, hessian: Op, primals: _Arrays, tangents: _Arrays, **params: Any) -> Any:
    """The JVP of an op that gives the two first derivatives of a function of a and x."""
    aa, ax, xx, *_ = hessian(*primals, **params)
    return op(*primals, **params), (chain((aa, ax), tangents), chain((ax, xx), tangents))


def _lower_change(primals: _Arrays, tangents: _Arrays, **params: Any) -> Array:
    if tangents[0] is None:  # the density alone is far cheaper
        return chain(_ops.density(*primals, **params), tangents[1:])
    return chain(_ops.lower_jacobian(*primals, **params), tangents)


defchange(_ops.grad, partial(by_jacobian, _ops.grad_jacobian))
defchange(_ops.lower, _lower_change)
defchange(_ops.upper, _lower_change, -1)
defchange(_ops.density, partial(by_jacobian, _ops.density_jacobian))
defjvp(_ops.grad_jacobian)(partial(_by_hessian, _ops.grad_jacobian, _ops.grad_hessian))
defjvp(_ops.lower_jacobian)(partial(_by_hessian, _ops.lower_jacobian, _ops.lower_hessian))


def _inverse_jvp(op: Op, sign: int, primals: _Arrays, tangents: _Arrays, **params: Any) -> Any:
    # P(a, x) = p, so dx = gamma_grad(a, x) da + dp / density, and dp = -dq.
    a, p = primals
    (x,) = op(*primals, **params)
    (by_a,) = _ops.grad(a, jnp.where(x == np.inf, 0, x), form=_ops.VALUE, **params)
    by_p = None if tangents[1] is None else sign * _quantile_slope(a, p, x)
    return (x,), (chain((by_a, by_p), tangents),)


@jax.jit
def _quantile_slope(a: Array, p: Array, x: Array) -> Array:
    """Return dx/dp = 1/density, at the quantile x of p.

    For a huge shape, the rounding of x would spoil the density. But the cube root of x is then
    normally distributed (Wilson and Hilferty, 1931), which gives the slope from p.
    """
    huge = (a > (1e5 if a.dtype == np.float32 else 1e12)) & (p > 0) & (p < 1) & (a < np.inf)
    large, near, z = jnp.where(huge, a, 1), jnp.where(huge, x, 1), ndtri(jnp.where(huge, p, 0.5))
    normal = (2 * np.pi) ** 0.5 * jnp.sqrt(large) * jnp.exp(z * z / 2) * (near / large) ** (2 / 3)
    return jnp.where(huge, normal, _reciprocal_density(*(jnp.where(huge, 1, y) for y in (a, x))))


defjvp(_ops.inverse)(partial(_inverse_jvp, _ops.inverse, 1))
defjvp(_ops.upper_inverse)(partial(_inverse_jvp, _ops.upper_inverse, -1))


@jax.custom_jvp
def _reciprocal_density(a: Array, x: Array) -> Array:
    return 1 / _ops.density(a, x)[0]


@_reciprocal_density.defjvp
def _reciprocal_density_jvp(primals: _Arrays, tangents: _Arrays) -> tuple[Array, Array]:
    # d(1/f) = -d(ln f)/f, which stays in range where df does not.
    # The fourth result of `lower_hessian` is the score, which is the derivative of ln f by a.
    a, x = primals
    y, score = _reciprocal_density(a, x), _ops.lower_hessian(a, x)[3]
    partials = [jnp.where(x == 0, 0, p) for p in (y * score, y / x * (a - 1 - x))]
    return y, -chain(partials, tangents)


def beta_change(primals: _Arrays, tangents: _Arrays, **params: Any) -> Array:
    """The tangent of betainc, from just the kernels that it needs."""
    da, db, dx = tangents
    by_shapes = (
        (None, None) if da is None and db is None else _ops.beta_jacobian(*primals, **params)
    )
    by_x = (None,) if dx is None else _ops.beta_density(*primals, **params)
    return chain((*by_shapes, *by_x), tangents)


defchange(_ops.beta_lower, beta_change)
defchange(_ops.beta_upper, beta_change, -1)
defchange(_ops.beta_density, partial(by_jacobian, _ops.beta_density_jacobian))


@defjvp(_ops.beta_jacobian)
def _beta_jacobian_jvp(primals: _Arrays, tangents: _Arrays, **params: Any) -> Any:
    aa, ab, bb = _ops.beta_hessian(*primals, **params)
    ax, bx, _ = _ops.beta_density_jacobian(*primals, **params)
    changes = chain((aa, ab, ax), tangents), chain((ab, bb, bx), tangents)
    return _ops.beta_jacobian(*primals, **params), changes


@defjvp(_ops.beta_inverse)
def _beta_inverse_jvp(primals: _Arrays, tangents: _Arrays, **params: Any) -> Any:
    # The slopes come from p, since a rounded x near 1 has lost the digits that they need.
    x, *slopes = _ops.beta_inverse_jacobian(*primals, **params)
    return (x,), (chain(slopes, tangents),)


@defjvp(_ops.beta_inverse_both)
def _beta_inverse_both_jvp(primals: _Arrays, tangents: _Arrays, **params: Any) -> Any:
    change = chain(_ops.beta_inverse_jacobian(*primals, **params)[1:], tangents)
    return _ops.beta_inverse_both(*primals, **params), (change, -change)


@defjvp(_ops.beta_inverse_jacobian)
def _beta_inverse_jacobian_jvp(primals: _Arrays, tangents: _Arrays, **params: Any) -> Any:
    results = _ops.beta_inverse_jacobian(*primals, **params)
    aa, ab, ap, bb, bp, pp = _ops.beta_inverse_hessian(*primals, **params)
    rows = results[1:], (aa, ab, ap), (ab, bb, bp), (ap, bp, pp)
    return results, [chain(row, tangents) for row in rows]


@defjvp(_ops.beta_hessian)
@defjvp(_ops.beta_density_jacobian)
@defjvp(_ops.beta_inverse_hessian)
@defjvp(_ops.density_jacobian)
@defjvp(_ops.grad_hessian)
@defjvp(_ops.lower_hessian)
def too_high(*_: _Arrays, label: str, **params: Any) -> NoReturn:
    raise NotImplementedError(f"gophax.{label}: derivatives of this order are not implemented.")


proportions, log_proportions = map(jax.custom_jvp, (_ops.proportions, _ops.log_proportions))


def _log_change(p: Array, m: Array, dm: Array, dr: Array) -> Array:
    # With y = ln m + r, d ln p = dy - Σ p dy. That cancels for a p near 1, unless the dy of
    # the largest p is first subtracted from all.
    dy, top = dm / m + dr, (p == p.max(-1, keepdims=True, initial=0)).astype(p.dtype)
    dy -= _rows.total(top / _rows.total(top) * dy)
    return dy - _rows.total(p * dy)


@proportions.defjvp
def _proportions_jvp(primals: _Arrays, tangents: _Arrays) -> tuple[Array, Array]:
    p = proportions(*primals)
    return p, p * _log_change(p, primals[0], *tangents[:2])


@log_proportions.defjvp
def _log_proportions_jvp(primals: _Arrays, tangents: _Arrays) -> tuple[Array, Array]:
    logs = log_proportions(*primals)
    return logs, _log_change(jnp.exp(logs), primals[0], *tangents[:2])
