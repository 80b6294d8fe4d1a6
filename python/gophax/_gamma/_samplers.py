"""Each distribution, as arithmetic on gamma draws that NumPy and JAX can both do.

A sampler gets a key's words, the index of each element of the result, and parameters of
the result's dtype and rank.
"""

import sys

import numpy as np

from gophax._core.arrays import Array, is_jax, namespace
from gophax._gamma import _ops


def gamma(key: Array, index: Array, a: Array) -> Array:
    return _ops.variates(key, index, a, 0, _ops.VALUE)


def loggamma(key: Array, index: Array, a: Array) -> Array:
    return _ops.variates(key, index, a, 0, _ops.LOG)


def chisquare(key: Array, index: Array, df: Array) -> Array:
    return 2 * gamma(key, index, df / 2)


def beta(key: Array, index: Array, a: Array, b: Array) -> Array:
    xp = namespace(key, a, b)
    unit = xp.maximum(_smallness(a), _smallness(b))
    (m, r), (n, s) = _factors(key, index, a, 0, unit), _factors(key, index, b, 1, unit)
    # The derivative of the lesser of x and 1 - x keeps its digits at both ends.
    high = (r - s) + xp.log(m / n) > 0
    odds = xp.where(high, n, m) / xp.where(high, m, n) * xp.exp(xp.where(high, s - r, r - s))
    lesser = odds / (1 + odds)
    return xp.where(high, 1 - lesser, lesser)


def dirichlet(key: Array, index: Array, alpha: Array) -> Array:
    m, r = _factors(key, index, alpha, 0, _smallness(alpha).max(-1, keepdims=True, initial=0))
    if not is_jax(r):
        return _ops.proportions(m, r)
    from gophax._gamma import _rules

    return _rules.proportions(m, r)


def logdirichlet(key: Array, index: Array, alpha: Array) -> Array:
    xp, info = namespace(key, alpha), np.finfo(alpha.dtype)
    smallness = _smallness(alpha)
    unit = smallness.max(-1, keepdims=True, initial=0)
    m, r = _factors(key, index, alpha, 0, unit)
    # Below the floor r goes as 1/alpha. This factor of 1 gives it those derivatives.
    tiny = (smallness > 0) & (smallness < 1)
    growth = (alpha - _constant(alpha)) / _constant(xp.maximum(alpha, info.tiny))
    r = xp.where(tiny, _constant(xp.where(tiny, r, 0)) * (1 / (1 + growth)), r)

    # Measured from the largest variate, a share next to 1 keeps its digits, as its derivative does.
    size = _constant(r + xp.log(m))
    top = (size == size.max(-1, keepdims=True, initial=-np.inf)) & (size > -np.inf)
    ties, root = top.sum(-1, keepdims=True).astype(r.dtype), xp.sqrt(m)
    top_r, top_root = ((xp.where(top, x, 0) / ties).sum(-1, keepdims=True) for x in (r, root))
    gaps = xp.where(top & (ties == 1), 0, (r - top_r) + 2 * xp.log(root / top_root))
    others = (xp.exp(gaps) - top.astype(r.dtype)).sum(-1, keepdims=True) + (ties - 1)
    logs = (gaps - xp.log1p(others)) / unit
    return xp.where(gaps == -np.inf, gaps, xp.maximum(logs, -info.max))


def t(key: Array, index: Array, df: Array) -> Array:
    xp, info = namespace(key, df), np.finfo(df.dtype)
    a = xp.clip(df, 2 * info.tiny, info.max) / 2
    m, r = _factors(key, index, a, 0, 1)
    (z,) = _ops.normal(key, index, stream=1, T=df.dtype)
    # z √(a/x), in two factors that stay finite, as do their derivatives, when it overflows.
    log_a = xp.log(xp.where(m > 1, 1, a))
    root = xp.exp(xp.minimum((log_a - r) / 4, 0.75 * np.log(info.max)))
    return z * root * root


def _factors(key: Array, index: Array, a: Array, stream: int, unit: Array) -> tuple[Array, Array]:
    """Draw a gamma variate as m exp(r / unit), which neither underflows nor loses digits.

    Variates that are compared share a unit, the greatest `_smallness` of their shapes. Then r
    overflows for none that could be the largest.
    """
    xp, info, smallness = namespace(key, a), np.finfo(a.dtype), _smallness(a)
    tiny = smallness < 1
    shape = xp.where(tiny, _floor(a), a)
    r = _ops.variates(key, index, shape, stream, _ops.LOG_RATIO)
    stretch = xp.minimum(unit / xp.where(smallness == 0, 1, smallness), info.max)
    r = xp.maximum(r * xp.where(tiny, stretch, 1), -info.max)
    return xp.where(a > 1, a, 1), xp.where(smallness == 0, -np.inf, r)


def _floor(a: Array) -> float:
    """Below this shape the logarithm of a variate is ln(u)/a, and so huge that its share of any sum
    is exactly 0 or 1. Its derivatives would overflow, and turn a true gradient of 0 into NaN."""
    return 1e-12 if a.dtype == np.float32 else 1e-100


def _smallness(a: Array) -> Array:
    """The shape over its floor, up to 1. It is a normal number however small the shape."""
    xp, a = namespace(a), _constant(a)
    return xp.minimum(with_subnormals(a, 1 / _floor(a)), 1)


def with_subnormals(x: Array, scale: float) -> Array:
    """x times a scale that makes it normal. XLA takes a subnormal for 0, so this reads the bits."""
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


def _constant(x: Array) -> Array:
    return sys.modules["jax"].lax.stop_gradient(x) if is_jax(x) else x
