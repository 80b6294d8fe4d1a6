"""`spectral_map` and `singular_map` on JAX arrays, with derivatives of any order.

For A = V diag(w) Vᴴ, and a step D that is E = Vᴴ D V in that basis, the term of degree k in
Vᴴ f(A + D) V has the entries

    Σ f[wᵢ, wₚ, …, wⱼ] Eᵢₚ ⋯ E⋅ⱼ,

over the k - 1 indices between i and j. Degree 1 is Daleckii and Krein's formula. No term needs
the derivative of a vector, and the divided differences have limits where values meet.
"""

import functools
import itertools
from collections.abc import Callable, Sequence
from types import CodeType, FunctionType
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import stop_gradient

from gophax._core import door
from gophax._core.arrays import Array
from gophax.linalg import _matrices as mx
from gophax.linalg._ops import multiply, recomposed
from gophax.linalg._rules.divided_differences import Elementwise, divided, per_matrix
from gophax.linalg._rules.expansion import expanded
from gophax.linalg._rules.spectral import norm_of


def mapped(where: str, f: Elementwise, a: Array, factors: Callable[[Array, str], Any]) -> Array:
    """Return V f(w) Vᴴ if `factors` gives w and V, or U f(s) Vᴴ if it gives s, U and Vᴴ."""
    # A function of jax.numpy that is under `jit` is traced only once in any case.
    if type(f) is type(_compiled) and getattr(jnp, getattr(f, "__name__", ""), None) is f:
        return _compiled(where, f, a, factors)
    if _is_arithmetic(f):
        return _compiled(where, _function_of(f.__code__), a, factors)
    return _mapped(where, f, a, factors)  # f may read values that change between calls


def _is_arithmetic(f: Elementwise) -> bool:
    """Whether f is made only of its argument, literals and operators, as `lambda x: x**0.5` is.
    Its code then decides its result."""
    if type(f) is not FunctionType or f.__closure__ or f.__defaults__ or f.__kwdefaults__:
        return False
    # co_names lists the globals, attributes and imports. A nested function's code is a constant.
    return not f.__code__.co_names and CodeType not in map(type, f.__code__.co_consts)


@functools.lru_cache
def _function_of(code: CodeType) -> Elementwise:
    """Return the same function for the same code, so that `jit` recognises a lambda that is made
    anew for each call."""
    return FunctionType(code, {})


def _mapped(where: str, f: Elementwise, a: Array, factors: Callable[[Array, str], Any]) -> Array:
    values, *vectors = factors(stop_gradient(a) if isinstance(a, jax.core.Tracer) else a, where)

    def checked(x: Array) -> Array:
        y = door.array(where, "the result of f", f(x))
        if y.shape:
            hint = "To give each matrix a parameter of its own, use vmap."
            raise door.wrong_shape(where, "the result of f", y.shape, "a scalar", hint)
        return y

    if not isinstance(values, jax.core.Tracer) and not any(jax.typeof(values).sharding.spec):
        # Unless f closes over a tracer, nothing can be differentiated, and nothing need be staged.
        images = jax.vmap(checked)(values.ravel())
        if not isinstance(images, jax.core.Tracer):
            return _recomposed_from_flat(images, *vectors)
    # Tracing f turns what it closes over into operands, which may have derivatives of their own.
    traced = jax.make_jaxpr(checked)(values.sum())
    (result,), program, count = traced.out_avals, traced.jaxpr, 1 + len(vectors)
    dtype = np.result_type(values.dtype, np.complex64) if mx.is_complex(result) else values.dtype
    terms = _hermitian_terms if len(vectors) == 1 else _singular_terms

    def polynomial(degree: int, step: Array, *operands: Array) -> list[Array]:
        elementwise = functools.partial(_images, program, operands[count:], dtype)
        values, *vectors = stop_gradient(operands[:count])
        images = elementwise(values)
        constant = recomposed(images, *vectors)
        if degree == 0 or values.shape[-1] == 0:
            return [constant]
        step, *vectors = (x.astype(constant.dtype) for x in (step, *vectors))
        return [constant + terms(degree, step, elementwise, values, images, *vectors)]

    return expanded(polynomial, a, values, *vectors, *traced.consts)[0]


_compiled = jax.jit(_mapped, static_argnums=(0, 1, 3), inline=True)


@jax.jit
def _recomposed_from_flat(images: Array, u: Array, *vh: Array) -> Array:
    return recomposed(images.reshape(*u.shape[:-2], u.shape[-1]), u, *vh)


def _images(program: Any, constants: Sequence[Array], dtype: Any, x: Array) -> Array:
    """Apply the traced function of one number to each element of x."""

    def scalar(x: Array) -> Array:
        return jnp.asarray(jax.core.eval_jaxpr(program, constants, x)[0], dtype)

    return functools.reduce(lambda g, _: jax.vmap(g), x.shape, scalar)(x)


def _over(x: Array, unit: Array) -> Array:
    return x / per_matrix(unit, x).astype(x.dtype)


def _chains(table: Array, steps: Sequence[Array], unit: Array) -> Array:
    """The sum of table[i, p, …, j] · steps[0][i, p] ⋯ steps[-1][⋅, j], for each i and j. The steps
    after the first are divided by the unit that `divided` has put in the table."""
    table, count = table.astype(steps[0].dtype), len(steps)
    for place, step in enumerate(steps):
        step = _over(step, unit) if place else step
        table = table * step[..., *[None] * place, :, :, *[None] * (count - 1 - place)]
    return table.sum(axis=tuple(range(-count, -1))) if count > 1 else table


# The next two functions return the sum of the Taylor terms of degrees 1 to `degree` in the step.
# `images` holds f of each eigenvalue or singular value.


def _hermitian_terms(
    degree: int, step: Array, f: Elementwise, w: Array, images: Array, v: Array
) -> Array:
    e = multiply(v.conj(), multiply(mx.hermitian(step), v), transpose_a=True)
    unit = norm_of(w)[..., 0, 0]
    tables = enumerate(divided(f, w, images, unit, degree), 1)
    first, *higher = (_chains(table, [e] * k, unit) for k, table in tables)
    return multiply(v, multiply(sum(higher, first), v.conj(), transpose_b=True))


def _singular_terms(
    degree: int, step: Array, f: Elementwise, s: Array, images: Array, u: Array, vh: Array
) -> Array:
    # U f(s) Vᴴ is a corner of g([[0, A], [Aᴴ, 0]]), for the odd function g that extends f. That
    # matrix has the eigenvalues ±s, with the vectors (u, ±v)/√2. A tall A adds zero eigenvalues,
    # whose vectors span the complement of U. A chain of steps and its mirror, with every sign
    # changed, add the same to the corner. So only chains that start at +s are summed.
    m, n = step.shape[-2:]
    if m < n:
        return _singular_terms(degree, step.mT, f, s, images, vh.mT, u.mT).mT
    # Unless f(0) is 0, g jumps at 0, so a singular matrix has no derivative.
    step = step * mx.nan_unless(jnp.ones_like(step), ~((s == 0) & (images != 0)).any(axis=-1))
    moved = multiply(step, vh.conj(), transpose_b=True)
    e = multiply(u.conj(), moved, transpose_a=True)
    hermitian_part, skew_part = mx.hermitian(e), (e - mx.adjoint(e)) / 2
    outside = moved - multiply(u, e)
    unit = norm_of(s)[..., 0, 0]
    if degree == 1:  # the usual case needs only half the table
        same, opposite, to_zero = (x.astype(e.dtype) for x in _first_tables(f, s, images, unit))
        left = multiply(u, same * hermitian_part + opposite * skew_part)
        return multiply(left + outside * to_zero if m > n else left, vh)
    within = jnp.block([[hermitian_part, -skew_part], [skew_part, -hermitian_part]])
    scaled = _over(outside, unit)
    gram = multiply(outside.conj(), scaled, transpose_a=True) / 2
    through = jnp.block([[gram, -gram], [-gram, gram]])  # two steps: to a zero and back

    tall = int(m > n)
    x, y = (jnp.concatenate([jnp.zeros_like(z[..., :tall]), z, -z], -1) for z in (s, images))
    left = jnp.zeros_like(step)  # the result is this times Vᴴ
    for k, table in enumerate(divided(_odd(f, s), x, y, unit, degree, tall + n), 1):
        # Which of a chain's values are zeros. The last never is, and no step joins two of them.
        for zeros in itertools.product((False, True)[: 1 + tall], repeat=k):
            if any(p and q for p, q in itertools.pairwise(zeros)):
                continue
            places = [0 if zero else slice(tall, None) for zero in (*zeros, False)]
            places[zeros[0]] = slice(tall, tall + n)
            part = table[..., *places]
            steps = [
                through if before else within
                for before, zero in itertools.pairwise((*zeros, False)[zeros[0] :])
                if not zero
            ]
            if not steps:
                left += outside * part[..., None, :].astype(step.dtype)
                continue
            sums = _chains(part, [steps[0][..., :n, :], *steps[1:]], unit)
            left += multiply(scaled if zeros[0] else u, sums[..., :n] - sums[..., n:])
    return multiply(left, vh)


def _first_tables(f: Elementwise, s: Array, images: Array, unit: Array) -> tuple[Array, ...]:
    """g[sᵢ, sⱼ], g[sᵢ, -sⱼ] and the row g[0, sⱼ], for the odd function g that extends f. The second
    is the mean of g[0, sᵢ] and g[0, sⱼ], weighted by sᵢ and sⱼ."""

    def moved(x: Array) -> Array:  # the slope at 0 may be infinite, and at full rank is not needed
        return f(jnp.where(x == 0, x + per_matrix(s[..., -1], x), x))

    x, y = (jnp.concatenate([jnp.zeros_like(z[..., :1]), z], -1) for z in (s, images))
    (table,) = divided(moved, x, y, unit, 1)
    to_zero, half = table[..., :1, 1:], s[..., None, :] / 2
    total = half + half.mT
    part = jnp.where(total == 0, 0.5, half / total).astype(table.dtype) * to_zero
    return table[..., 1:, 1:], part + part.mT, to_zero


def _odd(f: Elementwise, s: Array) -> Elementwise:
    """The odd function that extends f. At full rank, the terms with its slope at 0 cancel. That
    slope may be infinite, so it is set to zero."""

    def g(x: Array) -> Array:
        least = per_matrix(s[..., -1], x)
        unused, negative = (x == 0) & (least > 0), x < 0
        y = f(jnp.where(unused, least, jnp.where(negative, -x, x)))
        return jnp.where(unused, 0, jnp.where(negative, -y, y))

    return g
