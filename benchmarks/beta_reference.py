"""Slow, exact values of the incomplete beta function.

The methods are ones that the kernels do not use, except for the continued fraction of `log_tails`.
`python -m benchmarks.beta_reference` writes the table that the tests read.
"""

import functools
import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mpmath
import numpy as np

TABLE = Path(__file__).parents[1] / "gocore/gamma/testdata/beta.csv"
COLUMNS = "a,b,x,lower,upper,da,db,dx,daa,dab,dax,dbb,dbx,dxx"

_NEGLIGIBLE = -800  # the logarithm of a tail that is 0 in float64
_EDGES = (0, 1, 2, 4, 7, 11, 18, 30, 50)  # of the panels of the quadrature


def tails(a: float, b: float, x: float) -> tuple[float, float]:
    """The regularised incomplete beta function I, and 1 - I."""
    with mpmath.workdps(_digits(a, b, x, 25)):
        lower, upper = _tails(*map(mpmath.mpf, (a, b, x)))
        return float(lower), float(upper)


def _digits(a: float, b: float, x: float, wanted: int) -> int:
    """The digits to work with, so that `wanted` survive cancellation in ln Γ and in 1 - I."""
    size = int(math.log10(max(a, b, 1)))
    with mpmath.workdps(30 + size):
        lost = min(-_log_front(*map(mpmath.mpf, (a, b, x))), -_NEGLIGIBLE) / math.log(10)
    return wanted + size + (max(int(lost), 0) + 4 if min(a, b) <= 1000 else 0)


def _log_front(a: Any, b: Any, x: Any) -> Any:
    """The logarithm of xᵃ (1 - x)ᵇ/B(a, b)."""
    log_beta = mpmath.loggamma(a) + mpmath.loggamma(b) - mpmath.loggamma(a + b)
    return a * mpmath.log(x) + b * mpmath.log1p(-x) - log_beta


def _tails(a: Any, b: Any, x: Any) -> tuple[Any, Any]:
    if x > 0.5:
        return _tails(b, a, 1 - x)[::-1]
    log_front, below = _log_front(a, b, x), (a + b) * x < a
    if log_front - min(mpmath.log(a), 0) < _NEGLIGIBLE:
        return (0, 1) if below else (1, 0)
    if min(a, b) <= 1000:  # DLMF 8.17.8
        lower = mpmath.exp(log_front) / a * mpmath.hyp2f1(a + b, 1, a + 1, x, maxterms=10**5)
        return lower, 1 - lower
    tail = mpmath.exp(log_front) * _by_quadrature(a, b, x, -1 if below else 1)
    return (tail, 1 - tail) if below else (1 - tail, tail)


def log_tails(a: Any, b: Any, x: Any) -> tuple[Any, Any]:
    """The logarithms of both tails, however small those are, at mpmath's current precision."""
    if (a + b + 2) * x > a + 1:
        return log_tails(b, a, 1 - x)[::-1]
    if min(a, b) > 1000 and (a + b) * x < a:
        rest = _by_quadrature(a, b, x, -1)
    else:  # DLMF 8.17.22, summed from its far end
        depth, before, rest = 8, 1, 0
        while abs(rest - before) > 1e-50 * rest:
            before, fraction, depth = rest, 1, 2 * depth
            for n in range(depth, 0, -1):
                m = n // 2
                top = -(a + m) * (a + b + m) if n % 2 else m * (b - m)
                fraction = 1 + top * x / ((a + n - 1) * (a + n)) / fraction
            rest = 1 / (a * fraction)
    lower = _log_front(a, b, x) + mpmath.log(rest)
    return lower, mpmath.log1p(-mpmath.exp(lower))


def _by_quadrature(a: Any, b: Any, x: Any, side: int) -> Any:
    """Integrate the density of the log-odds, relative to that at x, away from the mode:
    downwards from x if `side` is -1, and upwards if it is 1."""
    scale = 1 / mpmath.hypot(a - (a + b) * x, mpmath.sqrt((a + b) * x * (1 - x)))
    total = 0
    for step, weight in _nodes():
        s = side * scale * step
        total += weight * mpmath.exp(a * s - (a + b) * mpmath.log(1 + x * (mpmath.exp(s) - 1)))
    return scale * total


@functools.cache
def _nodes() -> list[tuple[Any, Any]]:
    with mpmath.workdps(60):
        rule = list(zip(*mpmath.gauss_quadrature(16), strict=True))
        return [
            (low + (high - low) * (node + 1) / 2, (high - low) * weight / 2)
            for low, high in itertools.pairwise(_EDGES)
            for node, weight in rule
        ]


def row(a: float, b: float, x: float) -> list[float]:
    """The values of `COLUMNS`. Derivatives in a and b are finite differences of the lesser tail."""
    small = -int(math.log10(min(a, b, 1)))
    with mpmath.workdps(_digits(a, b, x, 50 + 2 * small)):
        p, q, t = map(mpmath.mpf, (a, b, x))
        lower, upper = _tails(p, q, t)
        h, k = (
            1e-10 * min(s, mpmath.sqrt(s) * max(1, mpmath.sqrt(s / (1 + min(p, q)))))
            for s in (p, q)
        )
        side = int(upper < lower)
        at = {
            (i, j): (-1) ** side * _tails(p + i * h, q + j * k, t)[side]
            for i in (-1, 0, 1)
            for j in (-1, 0, 1)
        }
        da, db = (at[1, 0] - at[-1, 0]) / (2 * h), (at[0, 1] - at[0, -1]) / (2 * k)
        daa = (at[1, 0] - 2 * at[0, 0] + at[-1, 0]) / h**2
        dbb = (at[0, 1] - 2 * at[0, 0] + at[0, -1]) / k**2
        dab = (at[1, 1] - at[1, -1] - at[-1, 1] + at[-1, -1]) / (4 * h * k)
        dx = mpmath.exp(_log_front(p, q, t)) / (t * (1 - t))
        dax = dx * (mpmath.log(t) + mpmath.digamma(p + q) - mpmath.digamma(p))
        dbx = dx * (mpmath.log1p(-t) + mpmath.digamma(p + q) - mpmath.digamma(q))
        dxx = dx * ((p - 1) / t - (q - 1) / (1 - t))
        return [a, b, x, *map(float, (lower, upper, da, db, dx, daa, dab, dax, dbb, dbx, dxx))]


def _points() -> Iterator[tuple[float, float, float]]:
    """a and b from each pair of ranges of log₁₀, with x from the middle to the far tails, and then
    both sides of the borders between the kernels' methods. Alternate points are float32 numbers."""
    rng = np.random.default_rng(0)
    sizes = [(-30, -3), (-3, 0), (0, 1.3), (1.3, 3), (3, 15)]
    points = []
    for first in sizes:
        for second in sizes:
            for reach in (0.3, 0.3, 1, 1, 2, 2, 5, 5, 12, 12, 30, 30):
                a, b = 10 ** rng.uniform(*first), 10 ** rng.uniform(*second)
                away = reach * rng.uniform(-1, 1) * math.sqrt(1 / (a + 1) + 1 / (b + 1))
                points.append((a, b, (a + 1) / (b + 1) * math.exp(away)))
    for nudge in (0.999, 0.999, 1.001, 1.001):
        for a, b in [(0.5, 0.7), (0.5, 1e9), (1e-20, 1), (1e-9, 2), (0.2, 0.2), (10, 3), (3, 1e4)]:
            points.append((a * nudge, b, (a * nudge + 1) / (b + 1) * nudge))
        for a, b, w in [
            (32, 32, 0.4),
            (16, 1e12, -0.4),
            (17, 1e6, 0.5),
            (17, 1e6, -0.5),
            (900, 800, 0.5),
        ]:
            x = a / (a + b) * (1 + w * nudge * b / (a + b))
            points.append((a * nudge, b, x / (1 - x)))
    for i, (a, b, odds) in enumerate(points):
        kind = np.float32 if i % 2 else np.float64
        if 1 + kind(1 / odds) == 1:  # x would round to 1
            a, b, odds = b, a, 1 / odds
        yield float(kind(a)), float(kind(b)), float(kind(odds / (1 + odds)))


if __name__ == "__main__":
    rows = [",".join(map(repr, row(*point))) for point in _points()]
    TABLE.write_text("\n".join([COLUMNS, *rows]) + "\n")
