"""Slow, exact log densities, entropies and divergences, from their textbook formulas in mpmath."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import mpmath
import numpy as np
from mpmath import log, log1p

from benchmarks import beta_reference, gamma_reference

_DIGITS, _STEP = 110, 1e-30  # the precision and the relative step of the finite differences

loggamma = functools.lru_cache(256)(mpmath.loggamma)
digamma = functools.lru_cache(256)(mpmath.digamma)


def betaln(*alpha: Any) -> Any:
    return sum(map(loggamma, alpha)) - loggamma(sum(alpha))


def _choose(n: Any, k: Any) -> Any:
    return loggamma(n + 1) - loggamma(k + 1) - loggamma(n - k + 1)


def gamma_logpdf(x: Any, a: Any, scale: Any) -> Any:
    return (a - 1) * log(x / scale) - x / scale - loggamma(a) - log(scale)


def beta_logpdf(x: Any, a: Any, b: Any) -> Any:
    return (a - 1) * log(x) + (b - 1) * log1p(-x) - betaln(a, b)


def dirichlet_logpdf(*both: Any) -> Any:
    x, alpha = both[: len(both) // 2], both[len(both) // 2 :]
    return sum((a - 1) * log(t) for t, a in zip(x, alpha, strict=True)) - betaln(*alpha)


def t_logpdf(x: Any, df: Any, scale: Any) -> Any:
    front = betaln(df / 2, mpmath.mpf(0.5)) + log(df) / 2 + log(scale)
    return -(df + 1) / 2 * log1p((x / scale) ** 2 / df) - front


def poisson_logpmf(k: Any, mu: Any) -> Any:
    return k * log(mu) - mu - loggamma(k + 1)


def binom_logpmf(k: Any, n: Any, p: Any) -> Any:
    return _choose(n, k) + k * log(p) + (n - k) * log1p(-p)


def nbinom_logpmf(k: Any, n: Any, p: Any) -> Any:
    return _choose(k + n - 1, k) + n * log(p) + k * log1p(-p)


def betabinom_logpmf(k: Any, n: Any, a: Any, b: Any) -> Any:
    return _choose(n, k) + betaln(a + k, b + (n - k)) - betaln(a, b)


def gamma_entropy(a: Any, scale: Any) -> Any:
    return a + loggamma(a) + (1 - a) * digamma(a) + log(scale)


def dirichlet_entropy(*alpha: Any) -> Any:
    return betaln(*alpha) - sum((a - 1) * (digamma(a) - digamma(sum(alpha))) for a in alpha)


def t_entropy(df: Any) -> Any:
    half = df / 2
    gap = digamma(half + 0.5) - digamma(half)
    return (half + 0.5) * gap + log(df) / 2 + betaln(half, mpmath.mpf(0.5))


def gamma_kl(a: Any, scale: Any, other_a: Any, other_scale: Any) -> Any:
    shapes = (a - other_a) * digamma(a) - loggamma(a) + loggamma(other_a)
    return shapes + other_a * log(other_scale / scale) + a * (scale / other_scale - 1)


def dirichlet_kl(*both: Any) -> Any:
    alpha, other = both[: len(both) // 2], both[len(both) // 2 :]
    means = [digamma(a) - digamma(sum(alpha)) for a in alpha]
    cross = sum((a - b) * mean for a, b, mean in zip(alpha, other, means, strict=True))
    return betaln(*other) - betaln(*alpha) + cross


def derivatives(formula: Callable[..., Any], point: Sequence[Any]) -> tuple[Any, Any]:
    """Return a formula's value and first derivatives as one array, and its second derivatives."""
    with mpmath.workdps(_DIGITS):
        exact, n = [mpmath.mpf(float(x)) for x in point], len(point)
        steps = [(abs(x) or 1) * _STEP for x in exact]

        @functools.cache
        def at(*places: int) -> Any:
            return formula(*(x + places.count(i) * steps[i] for i, x in enumerate(exact)))

        slopes, second = [(at(i) - at()) / steps[i] for i in range(n)], np.zeros((n, n))
        for i, j in itertools.combinations_with_replacement(range(n), 2):
            second[i, j] = second[j, i] = (at(i, j) - at(i) - at(j) + at()) / (steps[i] * steps[j])
        return np.array([at(), *slopes], float), second


def with_slopes(formula: Callable[..., Any], point: Sequence[Any]) -> tuple[Any, Any]:
    """Return a formula's value and first derivatives, and how far each of them would move if every
    argument moved by half a unit in its last place."""
    wanted, second = derivatives(formula, point)
    halves = np.array([abs(np.spacing(x)) / 2 for x in point], float)
    return wanted, abs(np.vstack([wanted[1:], second])) @ halves


def gamma_log_tails(x: float, a: float) -> Any:
    """Return a row for each tail: its logarithm, and the derivatives of that by x and a."""
    grad, lower, upper, density = gamma_reference.exact(a, x)
    return np.array(
        [
            [log1p(-other) if other < 0.5 else log(tail), slope, -slope * grad]
            for tail, other, slope in (
                (lower, upper, density / lower),
                (upper, lower, -density / upper),
            )
        ],
        float,
    )


def beta_log_tails(x: float, a: float, b: float) -> Any:
    """As `gamma_log_tails`, with derivatives by x, a and b."""
    with mpmath.workdps(70):
        point, step = [mpmath.mpf(float(t)) for t in (a, b, x)], mpmath.mpf(1e-32)
        logs = np.array(beta_reference.log_tails(*point))
        slopes = [
            (
                beta_reference.log_tails(*(t * (1 + step * (i == j)) for j, t in enumerate(point)))
                - logs
            )
            / (step * point[i])
            for i in (2, 0, 1)
        ]
        return np.array([logs, *slopes], float).T
