"""Each distribution, as arithmetic on gamma draws that NumPy and JAX can both do.

A sampler gets a key's words, the index of each element of the result, and parameters in
the dtype that the kernel computes in. Under JAX, the parameters also have the result's rank.
"""

import sys

import numpy as np

from gophax._core.arrays import Array, is_jax, namespace
from gophax._gamma import _ops, _rows


def gamma(key: Array, index: Array, a: Array) -> Array:
    return _ops.variates(key, index, a, 0, _ops.VALUE)


def loggamma(key: Array, index: Array, a: Array) -> Array:
    return _ops.variates(key, index, a, 0, _ops.LOG)


def chisquare(key: Array, index: Array, df: Array) -> Array:
    return 2 * gamma(key, index, df / 2)


def beta(key: Array, index: Array, a: Array, b: Array) -> Array:
    xp = namespace(key, a, b)
    unit = xp.maximum(_fraction_of_floor(a), _fraction_of_floor(b))
    (m, r), (n, s) = _draw_factored(key, index, a, 0, unit), _draw_factored(key, index, b, 1, unit)
    # Computing the lesser of x and 1 - x keeps the derivative accurate at both ends.
    high = m * xp.exp(r - s) > n
    odds = xp.where(high, n, m) / xp.where(high, m, n) * xp.exp(xp.where(high, s - r, r - s))
    lesser = odds / (1 + odds)
    return xp.where(high, 1 - lesser, lesser)


def _draw_rows(key: Array, index: Array, alpha: Array) -> tuple[Array, Array, Array, Array]:
    """Return the m, r and unit of `_draw_factored`, and a scale near each row's greatest m."""
    xp, fraction = namespace(key, alpha), _fraction_of_floor(alpha)
    # Up to 1 this is the fraction, and from 1 it is m. So one maximum gives the unit and the scale.
    size = np.maximum(alpha, fraction) if xp is np else xp.where(alpha > 1, alpha, fraction)
    size = _rows.laid_out(size)
    top = stop_gradient(size).max(-1, keepdims=True, initial=0)
    # XLA divides by way of a reciprocal, which must not be subnormal.
    unit, scale = xp.minimum(top, 1), xp.clip(top, 1, np.finfo(alpha.dtype).max / 16)
    r = _rows.laid_out(_draw_factored(key, index, alpha, 0, unit)[1])
    return xp.maximum(size, 1), r, unit, scale


def dirichlet(key: Array, index: Array, alpha: Array) -> Array:
    m, r, _, scale = _draw_rows(key, index, alpha)
    if not is_jax(r):
        return _ops.proportions(m, r, scale)
    from gophax._gamma import _rules

    return _rules.proportions(m, r, scale)


def logdirichlet(key: Array, index: Array, alpha: Array) -> Array:
    xp, info, fraction = namespace(key, alpha), np.finfo(alpha.dtype), _fraction_of_floor(alpha)
    m, r, unit, scale = _draw_rows(key, index, alpha)
    if xp is np:
        logs = _ops.log_proportions(m, r, scale)
        if fraction.min(initial=1) == 1:
            return logs
    else:
        from gophax._gamma import _rules

        # Below the floor, r is proportional to 1/alpha. `growth` is 0, so the factor 1/(1 + growth)
        # changes no value. It only gives r the derivatives of a multiple of 1/alpha.
        tiny = (fraction > 0) & (fraction < 1)
        growth = (alpha - stop_gradient(alpha)) / stop_gradient(xp.maximum(alpha, info.tiny))
        r = xp.where(tiny, stop_gradient(xp.where(tiny, r, 0)) * (1 / (1 + growth)), r)
        logs = _rules.log_proportions(m, r, scale)
    return xp.where(logs == -np.inf, logs, xp.maximum(logs / unit, -info.max))


def t(key: Array, index: Array, df: Array) -> Array:
    xp, info = namespace(key, df), np.finfo(df.dtype)
    a = xp.clip(df, 2 * info.tiny, info.max) / 2
    m, r = _draw_factored(key, index, a, 0, 1)
    (z,) = _ops.normal(key, index, stream=1, T=df.dtype)
    # The draw is z √(a/x), where x = m exp(r) is a gamma variate. The root is applied as two equal
    # factors, which stay finite, as do their derivatives, when the draw overflows.
    log_a_over_m = xp.log(xp.where(m > 1, 1, a))
    root = xp.exp(xp.minimum((log_a_over_m - r) / 4, 0.75 * np.log(info.max)))
    return z * root * root


def _draw_factored(
    key: Array, index: Array, a: Array, stream: int, unit: Array
) -> tuple[Array, Array]:
    """Draw a gamma variate as m exp(r / unit), which neither underflows nor loses digits.

    m is max(a, 1). Variates that will be compared must share a unit, which is the greatest
    `_fraction_of_floor` of their shapes. Then r cannot overflow for the largest of them. If the
    unit is below 1, each share of their sum is exactly 0 or 1, with or without the division.
    """
    xp, info, fraction = namespace(key, a), np.finfo(a.dtype), _fraction_of_floor(a)
    tiny = fraction < 1
    if xp is np and not tiny.any():
        return np.maximum(a, 1), _ops.variates(key, index, a, stream, _ops.LOG_RATIO)
    shape = xp.where(tiny, _floor(a), a)
    r = _ops.variates(key, index, shape, stream, _ops.LOG_RATIO)
    stretch = xp.minimum(unit / xp.where(fraction == 0, 1, fraction), info.max)
    r = xp.maximum(r * xp.where(tiny, stretch, 1), -info.max)
    return xp.where(a > 1, a, 1), xp.where(fraction == 0, -np.inf, r)


def _floor(a: Array) -> float:
    """Return the least shape that is given to the kernel. For a smaller shape, a variate is drawn
    at this floor, and its logarithm is rescaled.

    Below the floor, that logarithm is ln(u)/a for a uniform u. It is so large that the variate's
    share of a sum is exactly 0 or 1. Its derivatives would overflow, and turn a true gradient of 0
    into NaN.
    """
    return 1e-12 if a.dtype == np.float32 else 1e-100


def _fraction_of_floor(a: Array) -> Array:
    """Return min(a / floor, 1), which is a normal number even for a subnormal shape.

    If a is a NumPy array with no value near the floor, the result is a single 1, which broadcasts.
    """
    xp, a = namespace(a), stop_gradient(a)
    if xp is np and a.min(initial=1) > 2 * _floor(a):
        return np.ones((1,) * a.ndim, a.dtype)
    return xp.minimum(with_subnormals(a, 1 / _floor(a)), 1)


def with_subnormals(x: Array, scale: float) -> Array:
    """Return x * scale, even for a subnormal x, which XLA's arithmetic would take for 0."""
    if not is_jax(x):
        return x * scale
    xp, info = namespace(x), np.finfo(x.dtype)
    bits = x.view(f"i{x.dtype.itemsize}")
    size = bits & np.iinfo(bits.dtype).max
    scaled = xp.where(bits < 0, -size, size).astype(x.dtype) * (
        scale * float(info.smallest_subnormal)
    )
    return xp.where(size < 1 << info.nmant, scaled, x * scale)


def to_double(x: Array) -> Array:
    """Convert a JAX array to float64, in which a subnormal float32 is a normal number."""
    if x.dtype == np.float64:
        return x
    lifted = with_subnormals(x, 2.0**64).astype(np.float64)
    return namespace(x).where(abs(x) < 1, lifted * 2.0**-64, x.astype(np.float64))


def stop_gradient(x: Array) -> Array:
    return sys.modules["jax"].lax.stop_gradient(x) if is_jax(x) else x
