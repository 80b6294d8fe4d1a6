"""Determinants of 2×2 and 3×3 matrices for a device with no kernel, where JAX's formulas cancel.

The elimination is unrolled into elementwise operations, which XLA fuses as it does the formulas.
"""

from typing import Any

import jax
import jax.numpy as jnp

from gophax._core.arrays import Array
from gophax._install.patches import Function


def _pivots(a: Array) -> Array:
    """Return the pivots of an LU factorisation, negated where rows were exchanged."""
    rows, pivots = list(jnp.unstack(a.astype(jnp.result_type(a, 1.0)), axis=-2)), []
    while rows:
        top, *rows = rows
        for i, row in enumerate(rows):
            larger = abs(row[..., :1]) > abs(top[..., :1])
            top, rows[i] = jnp.where(larger, -row, top), jnp.where(larger, top, row)
        pivots.append(top[..., 0])
        divisor = jnp.where(top[..., :1] == 0, 1, top[..., :1])
        rows = [row[..., 1:] - row[..., :1] / divisor * top[..., 1:] for row in rows]
    return jnp.stack(pivots)


def det(formula: Function, a: Array) -> Array:
    # The formula's derivative is right at a singular matrix too.
    function = jax.custom_jvp(lambda a: _pivots(a).prod(0))
    function.defjvp(
        lambda primals, change: (function(*primals), jax.jvp(formula, primals, change)[1])
    )
    return function(a)


def slogdet(_: Function, a: Array) -> Any:
    pivots = _pivots(a)
    return jnp.sign(pivots).prod(0), jnp.log(abs(pivots)).sum(0)
