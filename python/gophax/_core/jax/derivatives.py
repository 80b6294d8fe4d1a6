"""Declares an op's derivative rules. In their arguments and results, `None` stands for zero."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax.interpreters import ad, partial_eval

from gophax._core.arrays import Array
from gophax._core.jax import compat, marks
from gophax._core.jax.primitive import Declared, primitive_of

_Rule = TypeVar("_Rule", bound=Callable[..., Any])


def defjvp(op: Declared) -> Callable[[_Rule], _Rule]:
    """Declare `rule(primals, tangents, **keywords) -> (results, their tangents)`.

    At least one tangent is not None. Each returned tangent is broadcast to its result's shape.
    """

    def declare(rule: _Rule) -> _Rule:
        def jvp(primals: Sequence[Array], tangents: Sequence[Any], /, **keywords: Any) -> Any:
            given = tuple(map(_none_if_zero, tangents))
            if all(t is None for t in given):
                results, changes = _constant(op, primals, given, **keywords)
            else:
                results, changes = rule(tuple(primals), given, **keywords)
            return list(results), [_tangent(*pair) for pair in zip(results, changes, strict=True)]

        ad.primitive_jvps[primitive_of(op)] = marks.inherited(jvp)
        return rule

    return declare


def defconstant(op: Declared) -> None:
    """Declare that op's results have no derivative."""
    defjvp(op)(functools.partial(_constant, op))


def defmultilinear(op: Declared, *argnums: int) -> None:
    """Declare the JVP of an op whose results are linear in each of these operands."""

    @defjvp(op)
    def jvp(primals: Sequence[Array], tangents: Sequence[Any], /, **keywords: Any) -> Any:
        results = op(*primals, **keywords)
        terms = [
            op(*primals[:i], tangents[i], *primals[i + 1 :], **keywords)
            for i in argnums
            if tangents[i] is not None
        ]
        return results, [
            functools.reduce(operator.add, [term[k] for term in terms])
            if terms and jnp.issubdtype(result.dtype, jnp.inexact)
            else None
            for k, result in enumerate(results)
        ]


def defpatterned(op: Declared, *argnums: int, jointly: bool = False) -> None:
    """Declare that op's first result is linear in each of these operands, and that its other
    results, such as a sparsity pattern, do not depend on them.

    `linear_transpose` treats every result as linear if an operand is. So when partial evaluation
    finds that only one such operand is unknown, op is replaced by its JVP at zero. That computes
    the other results from known values alone. If the result is linear in those operands `jointly`,
    as a sum is, then any number of them may be unknown.
    """
    primitive = primitive_of(op)

    def split(trace: Any, /, *operands: Array, **keywords: Any) -> Any:
        unknown = [i for i, x in enumerate(operands) if not trace.to_jaxpr_tracer(x).is_known()]
        linear = 0 < len(unknown) <= (len(argnums) if jointly else 1) and {*unknown} <= {*argnums}
        if not linear or not jnp.issubdtype(operands[unknown[0]].dtype, jnp.inexact):
            return trace.default_process_primitive(primitive, operands, keywords)
        with compat.current_trace(trace):
            primals, tangents = (
                [*operands],
                [ad.Zero(jax.typeof(x).to_tangent_aval()) for x in operands],
            )
            for i in unknown:
                primals[i], tangents[i] = ad.instantiate_zeros(tangents[i]), operands[i]
            results, changes = ad.primitive_jvps[primitive](primals, tangents, **keywords)
            known_part = jointly and len(unknown) < len(argnums)
            return [changes[0] + results[0] if known_part else changes[0], *results[1:]]

    partial_eval.custom_partial_eval_rules[primitive] = split


def deftranspose(op: Declared) -> Callable[[_Rule], _Rule]:
    """Declare `rule(cotangents, operands, linear, **keywords) -> a cotangent for each operand`.

    At least one cotangent is not None. An operand that `linear` marks has only a shape and a
    dtype. Its cotangent is summed over the axes in which the operand has size 1.
    """

    def declare(rule: _Rule) -> _Rule:
        def transpose(cotangents: Sequence[Any], /, *args: Any, **keywords: Any) -> Any:
            given = tuple(map(_none_if_zero, cotangents))
            if all(c is None for c in given):
                return [None] * len(args)
            linear = tuple(map(ad.is_undefined_primal, args))
            operands = tuple(x.aval if ad.is_undefined_primal(x) else x for x in args)
            found = rule(given, operands, linear, **keywords)
            return [
                _unbroadcast(c, x) if wanted and c is not None else None
                for c, x, wanted in zip(found, operands, linear, strict=True)
            ]

        ad.primitive_transposes[primitive_of(op)] = marks.inherited(transpose)
        return rule

    return declare


def _constant(op: Declared, primals: Sequence[Array], _: Sequence[Any], /, **keywords: Any) -> Any:
    results = op(*primals, **keywords)
    return results, [None] * len(results)


def _none_if_zero(x: Any) -> Array | None:
    return None if type(x) is ad.Zero or x.dtype == jax.dtypes.float0 else x


def _tangent(result: Array, change: Array | None) -> Any:
    if change is None:
        return ad.Zero(jax.typeof(result).to_tangent_aval())
    if change.shape == result.shape:
        return change
    return sharded_like(jnp.broadcast_to(change, result.shape), jax.typeof(result))


def _unbroadcast(cotangent: Array, aval: Any) -> Array:
    axes = [i for i, n in enumerate(aval.shape) if n == 1 and cotangent.shape[i] != 1]
    return sharded_like(cotangent.sum(axes, keepdims=True) if axes else cotangent, aval)


def sharded_like(x: Array, aval: Any) -> Array:
    """Return x with the explicit sharding of aval."""
    same = jax.typeof(x).sharding.spec == aval.sharding.spec
    return x if same else jax.reshard(x, aval.sharding)
