"""A primitive for a function that is known by its Taylor polynomials about the present point.

Each derivative with respect to the point asks for a polynomial of one degree more, so a program
pays only for the degree that it uses. A `custom_jvp` cannot do that: reverse mode drops the rules
of the functions that a tangent goes through, and a second derivative would then be wrong.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.interpreters import ad, batching, mlir

from gophax._core.arrays import Array
from gophax._core.jax import compat, taylor

# `polynomial(degree, step, *operands)` approximates the function at point + step. Its derivatives
# must be right up to that degree in the step, and to any order in the operands. It must close over
# no traced value.
Polynomial = Callable[..., Sequence[Array]]


def expanded(polynomial: Polynomial, point: Array, *operands: Array) -> Sequence[Array]:
    """Evaluate the polynomial at a step of zero. Derivatives in the point are taken in the step."""

    def value(point: Array, *operands: Array) -> Sequence[Array]:
        return polynomial(0, jnp.zeros_like(point), *operands)

    # The primitive runs `program`. Only its rules use `polynomial`.
    program = jax.make_jaxpr(value)(point, *operands)
    return _expansion.bind(point, *operands, polynomial=polynomial, program=program)


def _evaluate(*args: Array, polynomial: Polynomial, program: Any) -> Sequence[Array]:
    return compat.jaxpr_as_fun(program)(*args)


def _replaced(args: Sequence[Any], places: Sequence[int], values: Sequence[Array]) -> list[Array]:
    new = dict(zip(places, values, strict=True))
    return [new.get(i, x) for i, x in enumerate(args)]


def _jvp(primals: Sequence[Array], tangents: Sequence[Any], **params: Any) -> Any:
    polynomial, count = params["polynomial"], len(primals)
    given = [i for i, t in enumerate(tangents) if type(t) is not ad.Zero]
    moved = [i for i in given if tangents[i].dtype != jax.dtypes.float0]

    def slope(degree: int, *args: Array) -> Sequence[Array]:
        def of(*values: Array) -> Sequence[Array]:
            # Argument 0 is the point. A derivative by it needs one degree more.
            return polynomial(degree + (0 in moved), *_replaced(args[:count], moved, values))

        return jax.jvp(of, tuple(args[i] for i in moved), args[count:])[1]

    changes = expanded(slope, *primals, *[tangents[i] for i in moved])
    return _expansion.bind(*primals, **params), changes


def _transpose(cotangents: Sequence[Any], *args: Any, polynomial: Polynomial, **_: Any) -> Any:
    linear = [i for i, x in enumerate(args) if ad.is_undefined_primal(x)]
    if 0 in linear:
        raise TypeError("gophax.linalg: a function of a matrix is not linear in the matrix.")
    known = [i for i in range(len(args)) if i not in linear]
    types, blank = [args[i].aval for i in linear], [None] * len(args)

    def transposed(degree: int, *given: Array) -> Sequence[Array]:
        def of(*values: Array) -> list[Array]:
            whole = _replaced(blank, known + linear, given[: len(known)] + values)
            return list(polynomial(degree, *whole))

        return jax.linear_transpose(of, *types)(list(given[len(known) :]))

    given = [*[args[i] for i in known], *map(ad.instantiate_zeros, cotangents)]
    return _replaced(blank, linear, expanded(transposed, *given))


def _batch(args: Sequence[Array], axes: Sequence[Any], *, polynomial: Polynomial, **_: Any) -> Any:
    def mapped(degree: int, *args: Array) -> Sequence[Array]:
        return jax.vmap(functools.partial(polynomial, degree), tuple(axes))(*args)

    results = expanded(mapped, *args)
    return results, [0] * len(results)


_expansion = compat.Primitive("expansion")
_expansion.multiple_results = True
_expansion.def_impl(_evaluate)
_expansion.def_abstract_eval(lambda *_, polynomial, program: program.out_avals)
mlir.register_lowering(_expansion, mlir.lower_fun(_evaluate))
ad.primitive_jvps[_expansion] = _jvp
ad.primitive_transposes[_expansion] = _transpose
batching.primitive_batchers[_expansion] = _batch
compat.defjet(_expansion, functools.partial(taylor.expand, _expansion))
compat.check_for_nan(_expansion)
