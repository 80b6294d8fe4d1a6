"""Derivatives of the matrix exponential, and the exponential itself in XLA's operations.

L(A, E) is the Fréchet derivative of exp at A, in the direction E. Both exp(A) and L(A, E) are NaN
unless the 1-norm of A is below `limit`.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.interpreters import ad, batching, mlir
from jax.lax import stop_gradient

from gophax._core.arrays import Array
from gophax._core.jax import compat, defjvp, deftranspose, taylor
from gophax.linalg import _matrices as mx
from gophax.linalg import _ops
from gophax.linalg._rules.solvers import Arrays


@defjvp(_ops.expm)
def _expm_jvp(primals: Arrays, tangents: Arrays, **keywords: Any) -> Any:
    return _ops.expm(*primals, **keywords), _ops.expm_frechet(*primals, *tangents, **keywords)


@defjvp(_ops.expm_frechet)
def _frechet_jvp(primals: Arrays, tangents: Arrays, **keywords: Any) -> Any:
    # L(A, E) is the upper right block of exp([[A, E], [0, A]]), so its derivative is that block
    # of the derivative of the larger exponential. E is scaled so that it adds at most 1 to the
    # norm, and the limit is doubled to leave room for that.
    (a, e), (da, de) = primals, tangents
    terms = [] if de is None else [*_ops.expm_frechet(a, de, **keywords)]
    if da is not None:
        n, size = a.shape[-1], _size(e)
        doubled = _block_triangular(a, e / size / n), _block_triangular(da, jnp.zeros_like(da))
        (change,) = _ops.expm_frechet(*doubled, limit=2 * keywords["limit"])
        terms.append(change[..., :n, n:] * n * size)
    return _ops.expm_frechet(a, e, **keywords), (sum(terms[1:], terms[0]),)


@deftranspose(_ops.expm_frechet)
def _frechet_transpose(cotangents: Arrays, operands: Arrays, _: Any, **keywords: Any) -> Any:
    # Each term of L(A, E) is a multiple of Aⁱ E Aʲ, so its transpose is L(Aᵀ, ·). The limit is on
    # the 1-norm of A, which is the ∞-norm of Aᵀ; hence L(Aᵀ, C) is found as L(A, Cᵀ)ᵀ.
    return None, _ops.expm_frechet(operands[0], cotangents[0].mT, **keywords)[0].mT


def _size(e: Array) -> Array:
    """The greatest modulus in each matrix, or 1 if that is zero, as a constant."""
    most = abs(stop_gradient(e)).max(axis=(-2, -1), keepdims=True, initial=0)
    return jnp.where(most == 0, 1, most).astype(e.dtype)


def _block_triangular(a: Array, e: Array) -> Array:
    a, e = jnp.broadcast_arrays(a, e)
    return jnp.block([[a, e], [jnp.zeros_like(a), a]])


def _scale_and_square(a: Array, limit: float) -> Array:
    """The method of `Exp` in gocore/linalg. Throughout, exp(t A) = D + t T, where the diagonal
    matrix D holds ones and zeros. `ones` is D's diagonal and `rest` is T. Each squaring doubles t,
    until it reaches `end`. That is 1, except that a huge A is first divided by 2²⁴ to prevent
    overflow, and `end` is then 2²⁴."""
    real, eye = jnp.finfo(a.dtype), mx.identity(a, a.shape[-1])

    def norm_of(a: Array) -> Array:
        return mx.one_norm(stop_gradient(a))[..., None, None]

    def times(x: Array, factor: Array) -> Array:
        return x * factor.astype(x.dtype)

    end = jnp.where(norm_of(a) > real.max / 2**12, 2**24, 1).astype(real.dtype)
    a = times(a, 1 / end)
    norm = norm_of(a)
    valid = norm < limit / end
    a, norm = times(a, jnp.where(valid, 1, jnp.nan)), jnp.where(valid, norm, 0)
    exponent = jnp.frexp(jnp.maximum(norm, 0.25))[1]
    bits = (real.maxexp - 2 - exponent).astype(f"int{real.bits}") << real.nmant
    t = jax.lax.bitcast_convert_type(bits, real.dtype)  # 2 ** -(exponent + 1), exactly

    # T = A Σ (t A)ᵏ/(k + 1)!, by Horner's rule in the highest power (Paterson and Stockmeyer).
    stride, powers = 3 if real.bits == 32 else 4, [eye, times(a, t)]
    while len(powers) <= stride:
        powers.append(mx.matmul(powers[-1], powers[1]))
    series, *lower = (
        sum(x * (1 / math.factorial(first + k)) for k, x in enumerate(powers[:stride], 1))
        for first in range(stride * (stride - 1), -1, -stride)
    )
    for terms in lower:
        series = terms + mx.matmul(powers[stride], series)

    def square(state: Arrays) -> Arrays:
        t, ones, rest = state
        active = t < end
        # Where a diagonal entry of exp(t A) has fallen below 1/2, its 1 moves from D into T.
        moved = jnp.where(active & (t * mx.diagonal(rest).real[..., None] < -0.5), ones, 0)
        ones, rest = ones - moved, rest + times(eye, moved / t)
        squared = (times(rest, ones + ones.mT) + mx.matmul(times(rest, t), rest)) / 2
        return jnp.minimum(2 * t, end), ones, jnp.where(active, squared, rest)

    start: Arrays = t, jnp.ones_like(a.real[..., :1]), mx.matmul(a, series)
    _, ones, rest = jax.lax.while_loop(lambda state: (state[0] < end).any(), square, start)
    return times(eye, ones) + times(rest, end)


@functools.partial(jax.custom_jvp, nondiff_argnums=(1,))
def exponential(a: Array, limit: float) -> Array:
    """The op `expm`, for JAX arrays that its kernel does not cover."""
    return _scale_and_square(a, limit)


@exponential.defjvp
def _exponential_jvp(limit: float, primals: Arrays, tangents: Arrays) -> Any:
    return exponential(primals[0], limit), frechet(primals[0], tangents[0], limit)


def frechet(a: Array, e: Array, limit: float) -> Array:
    """The op `expm_frechet`, for JAX arrays that its kernel does not cover."""
    return _frechet.bind(*jnp.broadcast_arrays(a, e), limit=limit)[0]


def _evaluate(a: Array, e: Array, *, limit: float) -> list[Array]:
    size = _size(e)
    return [jax.jvp(lambda a: _scale_and_square(a, limit), (a,), (e / size,))[1] * size]


def _jvp(primals: Arrays, tangents: Sequence[Any], *, limit: float) -> Any:
    return _frechet_jvp(primals, [None if type(t) is ad.Zero else t for t in tangents], limit=limit)


def _transpose(cotangents: Arrays, a: Array, _: Any, *, limit: float) -> Any:
    return _frechet_transpose([ad.instantiate_zeros(cotangents[0])], [a], None, limit=limit)


def _batch(axis: Any, arrays: Arrays, places: Sequence[Any], *, limit: float) -> Any:
    if all(place is None for place in places):
        return _frechet.bind(*arrays, limit=limit), [None]
    a, e = (
        batching.bdim_at_front(x, place, axis.size, axis.explicit_mesh_axis)
        for x, place in zip(arrays, places, strict=True)
    )
    return [frechet(a, e, limit)], [0]


# JAX cannot transpose a loop whose length depends on the data, so L is a primitive.
_frechet = compat.Primitive("expm_frechet")
_frechet.multiple_results = True
_frechet.def_impl(compat.compiled(_frechet))
_frechet.def_abstract_eval(lambda a, e, *, limit: [e])
mlir.register_lowering(_frechet, mlir.lower_fun(_evaluate))
ad.primitive_jvps[_frechet] = _jvp
ad.primitive_transposes[_frechet] = _transpose
batching.fancy_primitive_batchers[_frechet] = _batch
compat.defjet(_frechet, functools.partial(taylor.expand, _frechet))
