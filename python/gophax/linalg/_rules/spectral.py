"""Derivatives of `eigh` and `svd`, which beside tied values are right or else NaN."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.lax import stop_gradient

from gophax._core.arrays import Array
from gophax._core.jax import marks
from gophax.linalg import _matrices as mx
from gophax.linalg import _ops
from gophax.linalg._matrices import adjoint
from gophax.linalg._ops import product
from gophax.linalg._rules import ties
from gophax.linalg._rules.fallbacks import defjvp_everywhere
from gophax.linalg._rules.solvers import Arrays

Screen = Callable[..., Arrays]


def carried(rule: Callable[..., Any], a: Any, results: Any, *context: Any) -> Any:
    """Results that were found from a, with the derivative `rule(a, da, results, *context)`."""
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


def unit_of(values: Array) -> Array:
    """The size of each matrix with these sorted values, as a constant."""
    sizes = abs(stop_gradient(values))[..., None]
    most = jnp.maximum(sizes[..., :1, :], sizes[..., -1:, :])
    return jnp.where(most == 0, 1, most)


def inner_products(u: Array, x: Array) -> Array:
    """The diagonal of Uᴴ X."""
    return (u.conj() * x).sum(axis=-2)


def _unscreened(*changes: Array) -> Arrays:
    return changes


def _differentiate(
    rule: Callable[..., Arrays], check: ties.Check, a: Array, da: Array, fixed: Arrays, count: int
) -> tuple[Arrays, Arrays]:
    """Return the first `count` factors, the values before the vectors, and their changes.

    The rule is made of factors whose own derivatives are finite. So a higher derivative of a
    simple value meets no NaN from tied ones, and only what leaves the rule is guarded.
    """
    tied = ties.tied(a, fixed[0], fixed[1], fixed[-1])
    rough = ties.affected(check, fixed[0], tied).any(axis=-1)
    inner = carried(rule, a, fixed, rough)

    def for_higher_orders(
        a: Array, da: Array, _: Arrays, fixed: Arrays, tied: Array, rough: Array
    ) -> Arrays:
        inner = carried(rule, a, fixed, rough)
        dw, *vectors = rule(a, da, inner, rough, count=count)
        dw, *vectors = ties.guard(check.next(), inner[0], tied, dw, *vectors[:1], *vectors)
        return dw, *vectors[1:]

    screen = functools.partial(ties.guard, check, inner[0], tied)
    results = carried(for_higher_orders, a, fixed[:count], fixed, tied, rough)
    return results, rule(a, da, inner, rough, count=count, screen=screen)


def _eigen_rule(
    a: Array, da: Array, factors: Arrays, _: Array, *, count: int = 2, screen: Screen = _unscreened
) -> Arrays:
    # A v = w v, so dw = vᴴ dA v and (w - A) dv = (dA - dw) v. With vᴴ dv = 0, adding c v vᴴ to
    # the left side changes nothing, and makes it invertible if w is simple. That is solved in
    # the basis of the vectors, held still, so that higher derivatives need only the operator.
    w, v = factors
    dav = product(da, v)
    along = inner_products(v, dav)
    if count == 1:
        return tuple(screen(along.real))
    values, basis = stop_gradient((w, v))

    def operator(x: Array) -> Array:
        x, c = product(basis, x), unit_of(values).astype(a.dtype)
        shifted = x * w[..., None, :].astype(a.dtype) - product(a, x)
        return product(adjoint(basis), shifted + c * v * inner_products(v, x)[..., None, :])

    def inverse(_: Any, y: Array) -> Array:
        close, eye = ties.equal(values), mx.identity(y, y.shape[-1]) != 0
        gaps = values[..., None, :] / 2 - values[..., :, None] / 2  # halved, against overflow
        gaps = jnp.where(close, unit_of(values) / 2, gaps).astype(a.dtype)
        return jnp.where(close & ~eye, 0, y / 2 / gaps)

    e = product(adjoint(basis), dav - v * along[..., None, :])
    dw, _, turn = screen(along.real, e, jax.lax.custom_linear_solve(operator, e, inverse, inverse))
    return dw, product(basis, turn)


def differentiate_eigh(a: Array, da: Array, w: Array, v: Array, *, vectors: bool) -> Any:
    """Given the factors of a Hermitian a as constants, return those wanted and their changes."""
    return _differentiate(_eigen_rule, ties.Check(1), a, da, (w, v), 2 if vectors else 1)


@defjvp_everywhere(_ops.eigh)
def _eigh_jvp(primals: Arrays, tangents: Arrays, *, j: int, **keywords: Any) -> Any:
    w, v = _ops.eigh(stop_gradient(primals[0]), j=primals[0].shape[-1], **keywords)
    a, da = (mx.hermitian(x[0], keywords["triangle"]) for x in (primals, tangents))
    results, changes = differentiate_eigh(a, da, w, v, vectors=j > 0)
    return (results, changes) if j else ((*results, v[..., :0]), (*changes, None))


def singular_check(a: Array) -> ties.Check:
    m, n = a.shape[-2:]
    return ties.Check(2, None if m == n else int(m < n))


def singular_rule(
    a: Array,
    da: Array,
    factors: Arrays,
    rough: Array,
    *,
    count: int = 3,
    screen: Screen = _unscreened,
) -> Arrays:
    """The changes in s, U and V. If any values are tied, those in the vectors cannot be
    differentiated again, which shows as NaN for the matrices that `rough` marks."""
    (s, u, v), check = factors, singular_check(a)
    dav = product(da, v)
    ds = inner_products(u, dav).real
    if count == 1:
        return tuple(screen(ds))

    # E = Uᴴ dA V = Ωu Σ + dΣ - Σ Ωv, with Ωu = Uᴴ dU and Ωv = Vᴴ dV skew. Its Hermitian part
    # gives Ωu + Ωv, and its skew part Ωu - Ωv.
    e, unit = product(adjoint(u), dav), unit_of(s)
    s = ties.rough(s, rough)
    rows, columns = s[..., :, None], s[..., None, :]

    def over(x: Array, divisor: Array, omitted: Array | bool = False) -> Array:
        return x / unit.astype(a.dtype) * reciprocal(divisor, omitted).astype(a.dtype)

    alike = over(e + adjoint(e), (columns - rows) / unit * 2, ties.equal(s))
    apart = over(e - adjoint(e), (columns / unit + rows / unit) * 2)

    # The longer vectors also leave their span.
    outside = []
    if check.long == 0:
        outside = [over(dav - product(u, e), columns / unit)]
    if check.long == 1:
        outside = [over(product(adjoint(da), u) - product(v, adjoint(e)), columns / unit)]
    ds, _, left, right, *outside = screen(ds, e, alike + apart, alike - apart, *outside)
    changes = [product(u, left), product(v, right)]
    if check.long is not None:
        changes[check.long] += outside[0]
    return ds, *changes


def differentiate_svd(a: Array, da: Array, s: Array, u: Array, vh: Array, *, vectors: bool) -> Any:
    """Given the thin factors of a as constants, return those wanted and their changes."""
    fixed, count = (s, u, adjoint(vh)), 3 if vectors else 1
    both = _differentiate(singular_rule, singular_check(a), a, da, fixed, count)
    return tuple((*x[:2], *map(adjoint, x[2:])) for x in both)


@defjvp_everywhere(_ops.svd)
def _svd_jvp(primals: Arrays, tangents: Arrays, *, i: int, k: int, j: int, **keywords: Any) -> Any:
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
