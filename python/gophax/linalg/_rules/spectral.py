"""Derivatives of `eigh` and `svd`, which at tied values are right or else NaN.

The formulas are from Giles, "An extended collection of matrix derivative results" (2008).
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.lax import stop_gradient

from gophax._core.arrays import Array
from gophax._core.jax import defjvp, marks
from gophax.linalg import _matrices as mx
from gophax.linalg import _ops
from gophax.linalg._matrices import adjoint
from gophax.linalg._ops import product
from gophax.linalg._rules import ties
from gophax.linalg._rules.fallbacks import defjvp_with_fallback
from gophax.linalg._rules.solvers import Arrays

Guard = Callable[..., Arrays]


def with_derivative(rule: Callable[..., Any], a: Any, results: Any, *context: Any) -> Any:
    """Return `results`, which were computed from `a` as constants, with the derivative
    `rule(a, da, results, *context)`."""
    mark = marks.standing_in.value

    @jax.custom_jvp
    def given(_: Any, results: Any, *context: Any) -> Any:
        return results

    @given.defjvp
    def jvp(primals: Any, tangents: Any) -> Any:
        results = given(*primals)
        with marks.standing_in(mark):
            return results, rule(primals[0], tangents[0], results, *primals[2:])

    return given(a, results, *context)


def reciprocal(x: Array, omitted: Array | bool = False) -> Array:
    """1/x, but 0 where that overflows or is omitted."""
    omitted |= abs(x) <= jnp.finfo(x.dtype).tiny
    return jnp.where(omitted, 0, 1 / jnp.where(omitted, 1, x))


def norm_of(values: Array) -> Array:
    """The 2-norm of each matrix with these sorted eigenvalues or singular values, or 1 if that is
    zero. It is a constant, of shape `[..., 1, 1]`."""
    sizes = abs(stop_gradient(values))[..., None]
    most = jnp.maximum(sizes[..., :1, :], sizes[..., -1:, :])
    return jnp.where(most == 0, 1, most)


def inner_products(u: Array, x: Array) -> Array:
    """The diagonal of Uᴴ X."""
    return (u.conj() * x).sum(axis=-2)


def _unguarded(*changes: Array) -> Arrays:
    return changes


def _differentiate(
    rule: Callable[..., Arrays], check: ties.Check, a: Array, da: Array, fixed: Arrays, count: int
) -> tuple[Arrays, Arrays]:
    """Return the first `count` factors and their changes. `fixed` holds the factors as constants,
    the values before the vectors. `rule` is `_eigen_rule` or `singular_rule`.

    Inside the rule, the factors have finite derivatives even at a tie. Only the rule's results go
    through `ties.guard`. So a higher derivative of an untied value gets no NaN from the tied ones.
    """
    tied = ties.tied(a, fixed[0], fixed[1], fixed[-1])
    has_ties = ties.affected(check, fixed[0], tied).any(axis=-1)
    inner = with_derivative(rule, a, fixed, has_ties)

    def for_higher_orders(
        a: Array, da: Array, _: Arrays, fixed: Arrays, tied: Array, has_ties: Array
    ) -> Arrays:
        inner = with_derivative(rule, a, fixed, has_ties)
        dw, *vectors = rule(a, da, inner, has_ties, count=count)
        # The first array of vectors also fills the guard's slot for the change in the matrix.
        dw, *vectors = ties.guard(check.next(), inner[0], tied, dw, *vectors[:1], *vectors)
        return dw, *vectors[1:]

    guard = functools.partial(ties.guard, check, inner[0], tied)
    results = with_derivative(for_higher_orders, a, fixed[:count], fixed, tied, has_ties)
    return results, rule(a, da, inner, has_ties, count=count, guard=guard)


def _eigen_rule(
    a: Array, da: Array, factors: Arrays, _: Array, *, count: int = 2, guard: Guard = _unguarded
) -> Arrays:
    """The changes in w and V, or in w alone if `count` is 1. The fourth argument is the `has_ties`
    of `singular_rule`, which this rule does not need."""
    # A v = w v, so dw = vᴴ dA v and (w - A) dv = (dA - dw) v. With vᴴ dv = 0, adding c v vᴴ to
    # the left side changes nothing, and makes it invertible if w is simple. It is solved in a
    # constant copy of the basis V, so that higher derivatives go through the operator alone.
    w, v = factors
    dav = product(da, v)
    along = inner_products(v, dav)
    if count == 1:
        return tuple(guard(along.real))
    values, basis = stop_gradient((w, v))

    def operator(x: Array) -> Array:
        x, c = product(basis, x), norm_of(values).astype(a.dtype)
        shifted = x * w[..., None, :].astype(a.dtype) - product(a, x)
        return product(adjoint(basis), shifted + c * v * inner_products(v, x)[..., None, :])

    def inverse(_: Any, y: Array) -> Array:
        close, eye = ties.equal(values), mx.identity(y, y.shape[-1]) != 0
        gaps = values[..., None, :] / 2 - values[..., :, None] / 2  # halved, against overflow
        gaps = jnp.where(close, norm_of(values) / 2, gaps).astype(a.dtype)
        return jnp.where(close & ~eye, 0, y / 2 / gaps)

    e = product(adjoint(basis), dav - v * along[..., None, :])
    dw, _, turn = guard(along.real, e, jax.lax.custom_linear_solve(operator, e, inverse, inverse))
    return dw, product(basis, turn)


def differentiate_eigh(a: Array, da: Array, w: Array, v: Array, *, vectors: bool) -> Any:
    """Given constant factors of a Hermitian `a`, return w, V if `vectors`, and their changes."""
    return _differentiate(_eigen_rule, ties.Check(1), a, da, (w, v), 2 if vectors else 1)


@defjvp_with_fallback(_ops.eigh)
def _eigh_jvp(primals: Arrays, tangents: Arrays, *, j: int, **keywords: Any) -> Any:
    # V has j columns. If it is not wanted, j is 0.
    w, v = _ops.eigh(stop_gradient(primals[0]), j=primals[0].shape[-1], **keywords)
    a, da = (mx.hermitian(x[0], keywords["triangle"]) for x in (primals, tangents))
    results, changes = differentiate_eigh(a, da, w, v, vectors=j > 0)
    return (results, changes) if j else ((*results, v[..., :0]), (*changes, None))


def constant_svd(a: Array) -> Arrays:
    """s, U and V, with no derivatives. A rule can compute both its results and their changes from
    this one decomposition."""
    k = min(a.shape[-2:])
    u, s, vh = _ops.svd(stop_gradient(a), i=k, k=k, j=k)
    return s, u, adjoint(vh)


def singular_check(a: Array) -> ties.Check:
    m, n = a.shape[-2:]
    return ties.Check(2, None if m == n else int(m < n))


def singular_rule(
    a: Array,
    da: Array,
    factors: Arrays,
    has_ties: Array,
    *,
    count: int = 3,
    guard: Guard = _unguarded,
) -> Arrays:
    """The changes in s, U and V, or in s alone if `count` is 1. If any values are tied, the changes
    in the vectors cannot be differentiated again, which shows as NaN for the matrices that
    `has_ties` marks."""
    (s, u, v), check = factors, singular_check(a)
    dav = product(da, v)
    ds = inner_products(u, dav).real
    if count == 1:
        return tuple(guard(ds))

    # E = Uᴴ dA V = Ωu Σ + dΣ - Σ Ωv, with Ωu = Uᴴ dU and Ωv = Vᴴ dV skew. Its Hermitian part
    # gives Ωu + Ωv, and its skew part Ωu - Ωv.
    e, unit = product(adjoint(u), dav), norm_of(s)
    s = ties.with_nan_derivative(s, has_ties)
    rows, columns = s[..., :, None], s[..., None, :]

    def over(x: Array, divisor: Array, omitted: Array | bool = False) -> Array:
        return x / unit.astype(a.dtype) * reciprocal(divisor, omitted).astype(a.dtype)

    hermitian_part = over(e + adjoint(e), (columns - rows) / unit * 2, ties.equal(s))
    skew_part = over(e - adjoint(e), (columns / unit + rows / unit) * 2)

    # If A is not square, the vectors on its long side also move out of their span.
    outside = []
    if check.long == 0:
        outside = [over(dav - product(u, e), columns / unit)]
    if check.long == 1:
        outside = [over(product(adjoint(da), u) - product(v, adjoint(e)), columns / unit)]
    ds, _, left, right, *outside = guard(
        ds, e, hermitian_part + skew_part, hermitian_part - skew_part, *outside
    )
    changes = [product(u, left), product(v, right)]
    if check.long is not None:
        changes[check.long] += outside[0]
    return ds, *changes


def differentiate_svd(a: Array, da: Array, s: Array, u: Array, vh: Array, *, vectors: bool) -> Any:
    """Given constant thin factors of `a`, return s, U and Vᴴ if `vectors`, and their changes."""
    fixed, count = (s, u, adjoint(vh)), 3 if vectors else 1
    both = _differentiate(singular_rule, singular_check(a), a, da, fixed, count)
    return tuple((*x[:2], *map(adjoint, x[2:])) for x in both)


@defjvp_with_fallback(_ops.svd)
def _svd_jvp(primals: Arrays, tangents: Arrays, *, i: int, k: int, j: int, **keywords: Any) -> Any:
    # There are k values. U has i columns and Vᴴ has j rows, or none if they are not wanted.
    (a,), (da,) = primals, tangents
    if max(i, j) > k:
        raise NotImplementedError(
            "gophax.linalg.svd: the full factors of a matrix that is not square are not unique, "
            "and have no derivative. Pass full_matrices=False."
        )
    u, s, vh = _ops.svd(stop_gradient(a), i=k, k=k, j=k, **keywords)
    (s, *vectors), (ds, *turns) = differentiate_svd(a, da, s, u, vh, vectors=i > 0)
    (u, vh), (du, dvh) = vectors or (u[..., :0], vh[..., :0, :]), turns or (None, None)
    return (u, s, vh), (du, ds, dvh)


@defjvp(_ops.cond)
def _cond_jvp(primals: Arrays, tangents: Arrays, **_: Any) -> Any:
    return _ops.cond(*primals), jax.jvp(_ops.cond.fallback, tuple(primals), tuple(tangents))[1]
