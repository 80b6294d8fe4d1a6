"""Divided differences of a function that is known only by its values and derivatives.

There are two ways to compute one. The recurrence divides by the width that the points span, and
cancels where they are close. The Hermite-Genocchi formula makes f[x₀, …, xₖ] a mean of f⁽ᵏ⁾/k!
between the points, and two-point Gaussian quadrature finds that mean with an error of the fourth
power of the width. What counts as close depends on the function, so there is no threshold on the
width. The mean is used where it differs from the recurrence by no more than the recurrence's
rounding error.
"""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp

from gophax._core.arrays import Array

Elementwise = Callable[[Array], Array]


class _Table(NamedTuple):
    values: Array
    errors: Array  # bounds on their rounding errors


def divided(
    f: Elementwise, x: Array, values: Array, unit: Array, order: int, rows: int | None = None
) -> list[Array]:
    """The tables of f[x₀, …, xₖ] for k from 1 to order, each with an axis for each of its points.
    `values` is f(x). In the last table, x₀ may be limited to the first `rows` of x.

    Table k is multiplied by `unit ** (k - 1)`, so that it does not overflow. `unit` is the
    magnitude of x.
    """
    table, tables = _Table(values, _rounding(values)), []
    for k in range(1, order + 1):
        length = unit if k > 1 else jnp.ones_like(unit)
        f, kept = _derivative(f, length), rows if k == order else None
        *nodes, weight = _nodes(x, k, kept)
        table = _next_table(table, x, length, f(x), [f(node) for node in nodes], weight, k, kept)
        tables.append(table.values)
    return tables


def per_matrix(each: Array, x: Array) -> Array:
    """A number for each matrix, with as many axes as x."""
    return each[..., *[None] * (x.ndim - each.ndim)]


def _derivative(f: Elementwise, length: Array) -> Elementwise:
    """The function f′ times `length`, which is a number for each matrix."""
    return lambda x: jax.jvp(f, (x,), (jnp.broadcast_to(per_matrix(length, x), x.shape),))[1]


def _rounding(x: Array) -> Array:
    return 2 * float(jnp.finfo(x.dtype).eps) * abs(x)


def _along_each(x: Array, k: int, rows: int | None) -> list[Array]:
    """x, laid along each of k + 1 last axes."""
    return [x[..., *[None] * i, : None if i else rows, *[None] * (k - i)] for i in range(k + 1)]


def _ends(points: Sequence[Array]) -> tuple[Array, Array]:
    return functools.reduce(jnp.minimum, points), functools.reduce(jnp.maximum, points)


@functools.partial(jax.jit, static_argnums=(1, 2))
def _nodes(x: Array, k: int, rows: int | None) -> tuple[Array, ...]:
    """The quadrature's left node, centre and right node, and the right node's weight. They match
    three moments of a uniform draw from the simplex whose corners are the k + 1 points."""
    points = _along_each(x, k, rows)
    low, high = _ends(points)
    width = high - low
    centre: Array = 0.5
    skew: Array = 0.0
    radius: Array = 12**-0.5
    if k > 1:
        places = [(p - low) / jnp.where(width > 0, width, 1) for p in points]
        centre = sum(places) / (k + 1)
        second, third = (sum((p - centre) ** power for p in places) for power in (2, 3))
        second = jnp.where(width > 0, second, 1)
        skew = third / (second * (k + 3))
        radius = jnp.sqrt(skew**2 + second / ((k + 1) * (k + 2)))
    shares = centre + skew - radius, centre, centre + skew + radius
    return *[low + width * share for share in shares], (radius - skew) / (2 * radius)


def _recurrence(lower: _Table, points: Sequence[Array], length: Array, rows: int | None) -> _Table:
    """The quotient over the two points that are farthest apart. It is unused if all are equal."""
    count = len(points)
    kept = (..., slice(rows), *[slice(None)] * (count - 1))
    without = [_Table(*(jnp.expand_dims(x, i - count)[kept] for x in lower)) for i in range(count)]
    gap, rise, error = (jnp.zeros((), x.dtype) for x in (points[0], *lower))
    for (p, no_p), (q, no_q) in itertools.combinations(zip(points, without, strict=True), 2):
        wider = ~(abs(q - p) <= abs(gap))
        rise = jnp.where(wider, no_p.values - no_q.values, rise)
        error = jnp.where(wider, no_p.errors + no_q.errors, error)
        gap = jnp.where(wider, q - p, gap)
    gap = jnp.where(gap == 0, 1, gap / per_matrix(length, gap))
    return _Table(rise / gap.astype(rise.dtype), error / abs(gap))


@functools.partial(jax.jit, static_argnums=(6, 7))
def _next_table(
    lower: _Table,
    x: Array,
    length: Array,
    at_points: Array,
    at_nodes: Sequence[Array],
    weight: Array,
    k: int,
    rows: int | None,
) -> _Table:
    """Table k, from table k - 1, `lower`. `at_points` and `at_nodes` hold f⁽ᵏ⁾, scaled as the table
    is, at x and at the three places that `_nodes` gives. `length` is the factor by which this
    table's scale exceeds that of `lower`."""
    points, share = _along_each(x, k, rows), 1 / math.factorial(k)
    corners, (left, centre, right) = _along_each(at_points * share, k, rows), at_nodes
    low, high = _ends(points)
    quotient = _recurrence(lower, points, length, rows)
    mean = (left + weight.astype(left.dtype) * (right - left)) * share
    gap = abs(mean - quotient.values)

    # Two cruder rules bound the error of the mean, unless f has a step between the nodes.
    mean_error = jnp.maximum(abs(mean - centre * share), abs(mean - sum(corners) / (k + 1)))
    change = functools.reduce(jnp.maximum, [abs(y - corners[0]) for y in corners[1:]])
    smooth = mean_error <= change / 16 + 4 * _rounding(mean)
    # A function that cancels inside, as exp(x) - 1 does, has more rounding error than its value
    # suggests. That error is estimated from its Taylor terms over a distance of max(|x|, 1).
    reach = jnp.maximum(jnp.maximum(abs(low), abs(high)), 1) / (high - low)
    hidden = 4 * _rounding(abs(mean) + change * reach) * reach**k
    taken = (
        (high == low) | (gap <= quotient.errors) | (smooth & (mean_error <= gap) & (gap <= hidden))
    )

    bound = mean_error + _rounding(mean)
    errors = jnp.where((high == low) | (taken & (bound < quotient.errors)), bound, quotient.errors)
    return _Table(jnp.where(taken, mean, quotient.values), errors)
