"""Gives an op's rule to its fallback too, where JAX's own rule falls short.

A routine is an op whose kernel covers only some calls. Its fallback does the others, with JAX's own
functions. Some routines have a separate op for complex matrices.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from gophax._core.arrays import Array
from gophax._core.jax import defjvp
from gophax.linalg._routine import Routine, differentiable

_Rule = TypeVar("_Rule", bound=Callable[..., Any])


def defjvp_variants(op: Routine) -> Callable[[_Rule], _Rule]:
    """As `defjvp`, for a routine and for its complex op, if it has one."""

    def declare(rule: _Rule) -> _Rule:
        for each, form in op.variants(rule):
            defjvp(each)(form)
        return rule

    return declare


def defjvp_with_fallback(op: Routine) -> Callable[[_Rule], _Rule]:
    """As `defjvp_variants`, and also for the routine's fallback. Use it for a rule that holds
    at any size, and that is right where JAX's own gives NaN or zero."""

    def declare(rule: _Rule) -> _Rule:
        def fallback(*operands: Array, **keywords: Any) -> tuple[Array, ...]:
            function = jax.custom_jvp(lambda *operands: op.fallback(*operands, **keywords))

            @function.defjvp
            def jvp(primals: Sequence[Array], tangents: Sequence[Array]) -> Any:
                results, changes = rule(primals, tangents, **keywords)
                return tuple(results), tuple(map(_tangent, results, changes))

            return function(*operands)

        differentiable[op.name] = fallback
        return defjvp_variants(op)(rule)

    return declare


def _tangent(result: Array, change: Array | None) -> Array:
    if not jnp.issubdtype(result.dtype, jnp.inexact):
        return np.zeros(result.shape, jax.dtypes.float0)
    return jnp.zeros_like(result) if change is None else jnp.broadcast_to(change, result.shape)
