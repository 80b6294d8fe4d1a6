"""The gamma and beta distribution functions, their inverses, and the gradient of a gamma quantile.

The arguments broadcast, and their dtypes promote by the rules of NumPy or of JAX. An argument out
of range gives NaN in JAX, and a `ValueError` in NumPy; a NaN gives NaN in both. Each function has
first and second derivatives in every argument, and takes a bounded time on any input.
"""

from typing import Any

import numpy as np

from gophax._core import door
from gophax._core.arrays import Array, cast, is_jax, staged
from gophax._core.op import Op
from gophax._core.replay import replayed
from gophax._gamma import _ops
from gophax._gamma._arguments import admitted, promoted

__all__ = [
    "betainc",
    "betaincc",
    "betaincinv",
    "gamma_grad",
    "gammainc",
    "gammaincc",
    "gammainccinv",
    "gammaincinv",
]

_Ranges = dict[str, door.Range]  # of each argument, in order

_GAMMA: _Ranges = {"a": door.NOT_NEGATIVE, "x": door.NOT_NEGATIVE}
_GAMMA_P: _Ranges = {"a": door.NOT_NEGATIVE, "p": door.PROBABILITY}
_GAMMA_Q: _Ranges = {"a": door.NOT_NEGATIVE, "q": door.PROBABILITY}
_BETA: _Ranges = {"a": door.NOT_NEGATIVE, "b": door.NOT_NEGATIVE, "x": door.PROBABILITY}
_BETA_P: _Ranges = {"a": door.NOT_NEGATIVE, "b": door.NOT_NEGATIVE, "p": door.PROBABILITY}


@replayed
def gamma_grad(a: Array, x: Array) -> Array:
    """Return dx/da for a gamma variate x of shape a, at a fixed quantile.

    Wherever the result is a normal floating-point number, its relative error is at most 2e-6 in
    float32 and 1e-13 in float64. It is 0 at `x = 0`.
    """
    return _evaluate(_ops.grad, _GAMMA, a, x)


@replayed
def gammainc(a: Array, x: Array) -> Array:
    """Return the regularised lower incomplete gamma function P(a, x), for `a, x >= 0`."""
    return _evaluate(_ops.lower, _GAMMA, a, x)


@replayed
def gammaincc(a: Array, x: Array) -> Array:
    """Return Q(a, x) = 1 - P(a, x), which keeps its relative accuracy when it is small."""
    return _evaluate(_ops.upper, _GAMMA, a, x)


@replayed
def gammaincinv(a: Array, p: Array) -> Array:
    """Return the x at which `gammainc(a, x) == p`, for `a >= 0` and p from 0 to 1."""
    return _evaluate(_ops.inverse, _GAMMA_P, a, p)


@replayed
def gammainccinv(a: Array, q: Array) -> Array:
    """Return the x at which `gammaincc(a, x) == q`, however small q is."""
    return _evaluate(_ops.upper_inverse, _GAMMA_Q, a, q)


@replayed
def betainc(a: Array, b: Array, x: Array) -> Array:
    """Return the regularised incomplete beta function I(a, b, x), for `a, b >= 0`, x in [0, 1].

    A shape of 0 or inf puts all the mass at one end. Two shapes of 0, or two of inf, give NaN.
    """
    return _evaluate(_ops.beta_lower, _BETA, a, b, x)


@replayed
def betaincc(a: Array, b: Array, x: Array) -> Array:
    """Return 1 - I(a, b, x), which keeps its relative accuracy when it is small."""
    return _evaluate(_ops.beta_upper, _BETA, a, b, x)


@replayed
def betaincinv(a: Array, b: Array, p: Array) -> Array:
    """Return the x at which `betainc(a, b, x) == p`, for p from 0 to 1.

    For the far upper tail, `betaincinv(b, a, q)` is 1 - x where `betaincc(a, b, x) == q`.
    """
    return _evaluate(_ops.beta_inverse, _BETA_P, a, b, p)


def _evaluate(op: Op, ranges: _Ranges, *given: Any) -> Array:
    where = op.label
    operands = admitted(where, dict(zip(ranges, given, strict=True)))
    if is_jax(*operands):
        return _in_jax(op, *operands)
    operands, dtype = promoted(where, *operands)
    y = _apply(op, operands)
    # An argument out of range gives NaN. So the arguments are checked only if the result has one.
    if not y.size or np.count_nonzero(y != y):
        for (name, wanted), x in zip(ranges.items(), operands, strict=True):
            door.require_range(where, name, x, wanted, nan=True)
    return cast(y, dtype)[()]


@staged("op")
def _in_jax(op: Op, *given: Array) -> Array:
    operands, dtype = promoted(op.label, *given)
    return cast(_apply(op, operands), dtype)


def _apply(op: Op, operands: list[Array]) -> Array:
    # The op `grad` can also take the logarithm of x, so it must be told that it gets x itself.
    return (op(*operands, form=_ops.VALUE) if op is _ops.grad else op(*operands))[0]
