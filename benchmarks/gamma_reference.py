"""Slow, exact values for the gamma family: by a power series in high precision for x ≤ 1, and
otherwise by quadrature, which the kernels do not use."""

import math
from typing import Any, NamedTuple

import mpmath
import numpy as np

# _STEPS and _WIDTHS are the nodes and weights of a composite Gauss-Legendre rule on [0, 128].
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(24)
_EDGES = np.r_[0, 2.0 ** np.arange(-2, 8)]
_STEPS = (_EDGES[:-1, None] + np.diff(_EDGES)[:, None] * (_NODES + 1) / 2).ravel()
_WIDTHS = (np.diff(_EDGES)[:, None] * _WEIGHTS / 2).ravel()


class Exact(NamedTuple):
    """mpmath numbers, which do not underflow, good to about 1e-15."""

    grad: Any  # dx/da
    lower: Any
    upper: Any
    density: Any


def exact(a: float, x: float) -> Exact:
    with mpmath.workdps(30 + int(abs(math.log10(a))) * (2 if a < 1 else 1)):
        a, x = mpmath.mpf(float(a)), mpmath.mpf(x)
        density = mpmath.exp((a - 1) * mpmath.log(x) - x - mpmath.loggamma(a))
        if x <= 1:
            lower, change = _by_series(a, x)
            return Exact(-change / density, lower, 1 - lower, density)
        mass, moment = _by_quadrature(a, x)
        tail = x * density * mass
        return Exact(x * moment, *((tail, 1 - tail) if x < a else (1 - tail, tail)), density)


def _by_series(a: Any, x: Any) -> tuple[Any, Any]:
    """P = xᵃ/Γ(a) Σ (-x)ᵏ/(k! (a + k)), and its derivative by a."""
    total, change, term, k = 0, 0, mpmath.mpf(1), 0
    while abs(term) > 1e-30 * x:
        total, change = total + term / (a + k), change - term / (a + k) ** 2
        k += 1
        term *= -x / k
    front = mpmath.exp(a * mpmath.log(x) - mpmath.loggamma(a))
    return front * total, front * (change + total * (mpmath.log(x) - mpmath.digamma(a)))


def _by_quadrature(a: Any, x: Any) -> tuple[Any, Any]:
    """Return the tail on the side of x away from a, and -∂P/∂a, both divided by x times the density
    at x. They are integrals over s, where the variate is x eˢ."""
    side, scale = -1 if x < a else 1, 1 / max(abs(a - x), mpmath.sqrt(x))
    s = side * float(scale) * _STEPS
    series = np.polyval([1 / math.factorial(k) for k in range(20, 1, -1)], s)
    far = np.where(abs(s) > 1, s, 1)
    bend = np.where(abs(s) > 1, (np.expm1(far) - far) / far**2, series)  # (eˢ - 1 - s)/s²
    exponent = -float(abs(a - x) * scale) * _STEPS - float(x * scale**2) * _STEPS**2 * bend
    weights = _WIDTHS * np.exp(exponent)
    mass, mean = scale * math.fsum(weights), scale**2 * math.fsum(weights * _STEPS)
    return mass, mean + side * mass * (mpmath.log(x) - mpmath.digamma(a))
