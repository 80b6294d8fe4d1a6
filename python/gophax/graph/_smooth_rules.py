"""The derivatives of soft distances, expected costs, resistances and currents.

For each of these functions f, one kind of op gives the mixed derivative D(a, b, ...) of f along
some directions. Another kind gives its transpose in one more direction, cᵀ D(a, b, ..., ·), for a
cotangent c. D is linear in each direction and symmetric in all of them, and a change of f's own
arguments is one more direction. So the same two rules serve every such op.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from gophax._core.arrays import Array
from gophax._core.jax import defjvp, defmultilinear, deftranspose
from gophax._core.op import Op
from gophax.graph import _ops
from gophax.graph._rules import define_transposes

_Arrays = Sequence[Any]


def _first_tangent(fixed: _Arrays, tangents: _Arrays, keywords: Any) -> Array | None:
    return tangents[0]


class _Derivatives(NamedTuple):
    """The ops of one f. Each takes f's arguments, some directions and perhaps a cotangent."""

    arguments: int  # how many the function itself takes
    # The ops without and with a cotangent, by their number of directions.
    forward: Sequence[Op]
    transposed: Sequence[Op]
    # If one op serves every number of directions, the name of its parameter that counts them.
    parameter: str | None = None
    # The direction that a change of the function's arguments amounts to, or None.
    direction: Callable[[_Arrays, _Arrays, Any], Array | None] = _first_tangent

    def apply(self, fixed: _Arrays, along: _Arrays, cotangent: _Arrays, keywords: Any) -> Array:
        """Return D along some directions, or its transpose if `cotangent` holds an array."""
        ops = self.transposed if cotangent else self.forward
        if len(along) >= len(ops):
            raise NotImplementedError(f"gophax.{ops[0].label} can be differentiated only twice.")
        op, unused = ops[len(along)], []
        if self.parameter:
            keywords = keywords | {self.parameter: len(along)}
            unused = [fixed[0]] * (len(ops) - 1 - len(along))  # fillers that the op ignores
        return op(*fixed, *along, *unused, *cotangent, **keywords)[0]

    def change(self, primals: _Arrays, tangents: _Arrays, count: int, keywords: Any) -> Any:
        """Return an op's tangent, by the product rule. The primals are the function's arguments,
        then `count` directions, and then perhaps a cotangent."""
        n = self.arguments
        fixed, linear, terms = primals[:n], primals[n:], []
        for i, tangent in enumerate(tangents[n:]):
            if tangent is not None:
                changed = *linear[:i], tangent, *linear[i + 1 :]
                terms.append(self.apply(fixed, changed[:count], changed[count:], keywords))
        if (direction := self.direction(fixed, tangents[:n], keywords)) is not None:
            terms.append(self.apply(fixed, (*linear[:count], direction), linear[count:], keywords))
        return [sum(terms[1:], terms[0]) if terms else None]

    def define_all(self) -> None:
        for op in {*self.forward, *self.transposed}:
            self._define(op, op in self.transposed)

    def _define(self, op: Op, transposed: bool) -> None:
        n, position = self.arguments, (self.transposed if transposed else self.forward).index(op)

        @defjvp(op)
        def _(primals: _Arrays, tangents: _Arrays, **keywords: Any) -> Any:
            count = keywords[self.parameter] if self.parameter else position
            used = [*range(n + count), *([-1] if transposed else [])]
            values, changes = [primals[i] for i in used], [tangents[i] for i in used]
            return op(*primals, **keywords), self.change(values, changes, count, keywords)

        @deftranspose(op)
        def _(cotangents: _Arrays, operands: _Arrays, linear: Any, **keywords: Any) -> Any:
            count = keywords[self.parameter] if self.parameter else position
            known = [operands[i] for i in range(n, n + count) if not linear[i]]
            if transposed:
                # The result runs over the edges, so its cotangent is one more direction.
                known, cotangents = [*known, *cotangents], () if linear[-1] else operands[-1:]
            # Only the linear operand's entry of this list is used.
            return [self.apply(operands[:n], known, cotangents, keywords)] * len(operands)


_Derivatives(4, [_ops.resistances] * 3, [_ops.resistances_vjp] * 2, "order").define_all()
_Derivatives(4, [_ops.currents] * 3, [_ops.currents_vjp] * 2, "order").define_all()
_Derivatives(
    5, [_ops.soft, _ops.soft_jvp, _ops.soft_jvp2], [_ops.soft_vjp, _ops.soft_hvp]
).define_all()
# Replace the transposes of these two ops with ones that save memory under `vmap` over the sources.
define_transposes(_ops.soft_jvp, _ops.soft_vjp, sources=2)


def _log_weight_change(fixed: _Arrays, tangents: _Arrays, keywords: Any) -> Array | None:
    """Return −dw, where w = θ · cost − log(probability) on each edge, or None if that is zero."""
    (cost, affinity, edges, _, theta), (dcost, daffinity, _, _, dtheta) = fixed[:5], tangents[:5]
    present, terms = (affinity != 0) & (cost != np.inf), []

    def by_tail(x: Array) -> Array:
        """For each edge, the sum of x over the edges that leave the same node."""
        return _ops.tail_sums(jnp.where(present, x, 0), edges, num_nodes=keywords["num_nodes"])[0]

    if dcost is not None:
        terms.append(-theta * dcost)
    if dtheta is not None:
        terms.append(-jnp.where(present, cost, 0) * dtheta)
    if daffinity is not None:
        terms.append(daffinity / jnp.where(present, affinity, 1))
        terms.append(-by_tail(daffinity) / jnp.where(present, by_tail(affinity), 1))
    return sum(terms[1:], terms[0]) if terms else None


# A randomized shortest path is drawn in proportion to exp(−Σ w). Here a, b, ... each give an
# amount for every edge, and D is the joint cumulant κ(a, b, ...) of their totals along the path.
# If w changes by dw, D changes by κ(a, b, ..., −dw). The expected cost is κ(cost).
def _define_expected(arguments: int, expected: Op, cumulant: Op, transposed: Op) -> None:
    """`arguments` is how many operands `expected` takes. The ops' parameter "amounts" counts the
    directions, of which the cost is the first."""
    rules = _Derivatives(arguments, [cumulant] * 4, [transposed] * 3, "amounts", _log_weight_change)
    rules.define_all()

    @defjvp(expected)
    def _(primals: _Arrays, tangents: _Arrays, **keywords: Any) -> Any:
        change = rules.change((*primals, primals[0]), (*tangents, tangents[0]), 1, keywords)
        return expected(*primals, **keywords), change


_define_expected(5, _ops.expected, _ops.cumulant, _ops.cumulant_vjp)
_define_expected(6, _ops.expected_from, _ops.cumulant_from, _ops.cumulant_vjp_from)
defmultilinear(_ops.tail_sums, 0)


@deftranspose(_ops.tail_sums)
def _tail_sums_transpose(cotangents: _Arrays, operands: _Arrays, _: Any, **keywords: Any) -> Any:
    return *_ops.tail_sums(*cotangents, operands[1], **keywords), None


def through_temperature(
    soft: Callable[[Array, Array], Array], weights: Array, temperature: Array
) -> Array:
    """Return `soft(weights, temperature)`, made differentiable in the temperature."""
    # soft(w, k T) = k soft(w / k, T). Here k is exactly 1, and carries the derivative.
    fixed = jax.lax.stop_gradient(temperature)
    k = 1 + ((temperature - fixed) / fixed)[0]

    def scale(x: Array, factor: Array) -> Array:
        finite = jnp.isfinite(x)
        return jnp.where(finite, jnp.where(finite, x, 0) * factor, x)

    return scale(soft(scale(weights, 1 / k), fixed), k)
