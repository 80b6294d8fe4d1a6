"""Determinants of matrices up to 3×3, as elementwise operations that XLA fuses.

JAX has such formulas too, but in the matrix's own precision they cancel, and they make NaN of
an infinity.
"""

import functools
import operator

import jax
import jax.numpy as jnp
import numpy as np

from gophax._core.arrays import Array, is_symbolic

# _HUGE stands for an inf in a float32 matrix. Its product with a nonzero cofactor does not overflow
# float64, but exceeds _BEYOND, which no determinant of a finite float32 matrix does.
_HUGE, _BEYOND = 1e220, 1e120


def _entries(a: Array) -> list[list[Array]]:
    return [[a[..., i, j] for j in range(a.shape[-1])] for i in range(a.shape[-1])]


def widened(a: Array) -> Array:
    """A 2×2 or 3×3 float32 determinant, in float64, where a product of two entries is exact.

    The formula must have fewer operations than the matrix has bytes. Otherwise XLA starts its
    threads for as few as several hundred matrices.
    """
    # Clamp each entry to a different bound near _HUGE, so that two infinities do not cancel.
    bounds = _HUGE * np.exp(np.sin(np.arange(1, 10) ** 2)).reshape(3, 3)
    rows = [
        [jax.lax.clamp(-b, x.astype(np.float64), b) for x, b in zip(row, own, strict=False)]
        for row, own in zip(_entries(a), bounds, strict=False)
    ]
    if len(rows) == 2:
        (p, q), (r, s) = rows
        return p * s - q * r
    top, x, y = rows
    p, q, r = (top[i] * (x[i - 2] * y[i - 1] - x[i - 1] * y[i - 2]) for i in range(3))
    # A repeated row leaves only rounding error, where elimination gives an exact zero.
    det = p + q + r
    return jnp.where(abs(det) < 2.0**-51 * (abs(p) + abs(q)), 0, det)


def widened_slogdet(a: Array) -> tuple[Array, Array]:
    det = widened(a)
    size = jnp.where(abs(det) > _BEYOND, np.inf, abs(det))
    if is_symbolic(det.size) or det.size < 16:
        log = jnp.log(size).astype(a.dtype)
    else:  # XLA vectorises only float32's logarithm, and the fourth root always fits float32
        log = 4 * jnp.log(jnp.sqrt(jnp.sqrt(size)).astype(a.dtype))
    return jnp.sign(det).astype(a.dtype), log


def _pivots(a: Array) -> list[Array]:
    """Eliminate with pivoting. An exchange negates one of its rows, which keeps the determinant."""
    rows, found = _entries(a), []
    for row in rows:
        # As in the kernels, zero the finite entries of a row that holds an inf.
        unbounded = functools.reduce(operator.or_, map(jnp.isinf, row))
        row[:] = [jnp.where(unbounded & jnp.isfinite(x), 0, x) for x in row]
    while rows:
        top, *rows = rows
        for i, row in enumerate(rows):
            larger, pairs = abs(row[0]) > abs(top[0]), list(zip(row, top, strict=True))
            top = [jnp.where(larger, -x, y) for x, y in pairs]
            rows[i] = [jnp.where(larger, y, x) for x, y in pairs]
        found.append(top[0])
        divisor = jnp.where(top[0] == 0, 1, top[0])
        rows = [
            [x - p / divisor * y for x, y in zip(row, top[1:], strict=True)] for p, *row in rows
        ]
    return found


def det(a: Array) -> Array:
    factors = _pivots(a)
    if len(factors) == 3:
        # Multiply the greatest by the least first, so that nothing overflows unless the whole does.
        p, q, r = factors
        p, q = jnp.where(abs(p) > abs(q), p, q), jnp.where(abs(p) > abs(q), q, p)
        between = (abs(r) < abs(p)) & (abs(r) > abs(q))
        apart = jnp.where(abs(r) >= abs(p), q * r * p, p * r * q)
        product = jnp.where(between, p * q * r, apart)
    else:
        product = functools.reduce(operator.mul, factors)
    return jnp.where(_vanishes(a), 0, product)


def slogdet(a: Array) -> tuple[Array, Array]:
    factors, vanishes = _pivots(a), _vanishes(a)
    log = sum(jnp.log(abs(x)) for x in factors)
    sign = functools.reduce(operator.mul, map(jnp.sign, factors))
    return jnp.where(vanishes, 0, sign), jnp.where(vanishes, -np.inf, log)


def _vanishes(a: Array) -> Array:
    """Whether a matrix has no NaN and a zero row or column. Then det is 0, even with an inf."""
    rows = _entries(abs(a))
    sums = [sum(line) for line in (*rows, *zip(*rows, strict=True))]
    return functools.reduce(jnp.minimum, sums) == 0
