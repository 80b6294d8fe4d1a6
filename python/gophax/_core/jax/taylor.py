"""A rule for `jax.experimental.jet`, made by differentiating a primitive repeatedly."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from gophax._core.arrays import Array
from gophax._core.jax.compat import Primitive


def expand(
    primitive: Primitive,
    primals: Sequence[Array],
    series: Sequence[Sequence[Array]],
    /,
    **params: Any,
) -> tuple[Sequence[Array], list[list[Array]]]:
    # `series` has the coefficients c₁, c₂, … of each operand x.
    # Coefficient k of f(x + c₁ t + c₂ t² + …) is its k-th derivative at t = 0, over k!.
    def along(t: Array) -> Sequence[Array]:
        moved = [_polynomial(x, terms, t) for x, terms in zip(primals, series, strict=True)]
        return primitive.bind(*moved, **params)

    derivative: Callable[[Array], Sequence[Array]] = along
    orders = []
    for k in range(1, len(series[0]) + 1):
        derivative = _derivative(derivative)
        orders.append([y / math.factorial(k) if _is_inexact(y) else y for y in derivative(0.0)])
    return primitive.bind(*primals, **params), [list(terms) for terms in zip(*orders, strict=True)]


def _polynomial(x: Array, terms: Sequence[Array], t: Array) -> Array:
    return x + sum(c * t**k for k, c in enumerate(terms, 1)) if _is_inexact(x) else x


def _derivative(f: Callable[[Array], Sequence[Array]]) -> Callable[[Array], Sequence[Array]]:
    def derivative(t: Array) -> Sequence[Array]:
        pairs = zip(*jax.jvp(f, (t,), (1.0,)), strict=True)
        return [dy if _is_inexact(y) else jnp.zeros_like(y) for y, dy in pairs]

    return derivative


def _is_inexact(x: Array) -> bool:
    return jnp.issubdtype(jnp.result_type(x), jnp.inexact)
