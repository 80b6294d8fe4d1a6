"""Gives NaN for a derivative that depends on how the vectors of tied values rotate together.

That rotation is a quotient whose denominator is the gap between the values. The rules leave it out
where the values are `equal`. Tied values that are small compared with the matrix can be rounded
further apart. `tied` marks those pairs too, but for them the rules divide by the gap, like JAX.

`guard` is the identity on the rules' tangents, away from ties. It is a primitive so that it sees
the tangents in forward mode and the cotangents in reverse mode. It puts NaN where a tie may make
them wrong, and removes the rounding noise that would be divided by a tie's gap.
"""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.interpreters import ad, batching, mlir

from gophax._core.arrays import Array
from gophax._core.jax import compat, taylor
from gophax.linalg import _matrices as mx
from gophax.linalg._matrices import adjoint
from gophax.linalg._ops import product


@dataclasses.dataclass(frozen=True)
class Check:
    """What a guard looks for.

    A guard's operands are the values, the mask from `tied`, and the change in the values. If there
    are vectors, the change in the matrix follows, in the basis of the vectors. Then come `sides`
    arrays with the changes in the vectors, in the same basis and with a column for each. If the
    matrix is not square, a last array is the part of the change in the vectors on its `long` side
    that lies outside their span.
    """

    sides: int  # 1 for eigh, and 2 for svd
    long: int | None = None  # the side with longer vectors: 0 for U, 1 for V, None if square
    higher: bool = False  # the operands are derivatives beyond the first
    differentiated: bool = False  # they are first derivatives, and are being differentiated
    # In reverse mode, which operands have cotangents. The others are zeros.
    used: tuple[bool, ...] | None = None

    def next(self) -> "Check":
        return dataclasses.replace(self, higher=True)


def guard(check: Check, values: Array, ties: Array, *changes: Array) -> list[Array]:
    return _guard.bind(values, ties, *changes, check=check)


def equal(w: Array) -> Array:
    """Whether wᵢ and wⱼ differ only in their own last digits."""
    return _gaps(w) <= _rounding(w) * _pairwise_max(abs(w))


def tied(a: Array, w: Array, u: Array, v: Array) -> Array:
    """Whether wᵢ and wⱼ are no further apart than rounding the entries of A could move them. The
    value uᴴ A v moves by up to |u|ᵀ |A| |v| rounding errors, which is small in a graded matrix."""
    a, w, u, v = jax.lax.stop_gradient((a, w, u, v))
    errors = (abs(u) * product(_rounding(w) * abs(a), abs(v))).sum(axis=-2)
    return (equal(w) | (_gaps(w) <= _pairwise_max(errors))) & _off_diagonal(w)


def affected(check: Check, w: Array, ties: Array) -> Array:
    """Whether each value is tied. If a matrix is not square, a singular value of 0 counts too."""
    return ties.any(axis=-2) if check.long is None else ties.any(axis=-2) | (w == 0)


def repeated(w: Array) -> Array:
    """Whether each value is `equal` to another."""
    return (equal(w) & _off_diagonal(w)).any(axis=-2)


@jax.custom_jvp
def with_nan_derivative(x: Array, mask: Array) -> Array:
    """x, with NaN for a derivative where mask is set."""
    return x


@with_nan_derivative.defjvp
def _nan_jvp(primals: Sequence[Array], tangents: Sequence[Array]) -> Any:
    x, mask = primals
    return with_nan_derivative(x, mask), tangents[0] * _nan_where(jnp.ones_like(x), mask)


def _off_diagonal(w: Array) -> Array:
    return mx.identity(w[..., None], w.shape[-1]) == 0


def _gaps(w: Array) -> Array:
    return abs(w[..., None, :] - w[..., :, None])


def _rounding(w: Array) -> float:
    """The relative gap that rounding can open between equal values, as measured up to 128×128."""
    return min(5 * w.shape[-1] ** 0.5, 60) * float(jnp.finfo(w.dtype).eps)


def _nan_where(x: Array, mask: Array) -> Array:
    return mx.nan_unless(x, ~mask)


def _exceeds_rounding(x: Array, size: Array) -> Array:
    """Whether x is more than the rounding error of numbers of this size."""
    return abs(x) > float(jnp.finfo(x.dtype).eps) ** (2 / 3) * size


def _sizes(columns: Sequence[Array]) -> Array:
    """The greatest modulus in each column, over all these arrays."""
    return functools.reduce(jnp.maximum, [abs(x).max(axis=-2) for x in columns])


def _pairwise_max(x: Array) -> Array:
    """The greater of xᵢ and xⱼ."""
    return jnp.maximum(x[..., :, None], x[..., None, :])


def _both_zero(check: Check, w: Array) -> Array:
    """The pairs of singular values whose sum, by which the rule divides too, is zero."""
    return (_pairwise_max(w) == 0) & (check.sides == 2)


def _forwards(check: Check, w: Array, ties: Array, dw: Array, *vectors: Array) -> list[Array]:
    """The guard in forward mode. Here and below, `vectors` is the operands after the values'
    change, as `Check` lists them. So its first array belongs to the matrix, not to the vectors."""
    if check.higher:
        mask = affected(check, w, ties)
        return [_nan_where(dw, mask), *[_nan_where(x, mask[..., None, :]) for x in vectors]]
    if not vectors:
        return [_nan_where(dw, ties.any(axis=-2)) if check.differentiated else dw]
    # A change that is diagonal among tied values turns none of their vectors.
    e, *columns = vectors
    coupling = jnp.where(_both_zero(check, w), abs(e) + abs(e.mT), abs(e + adjoint(e)))
    size = _pairwise_max(jnp.maximum(_sizes([e]), abs(dw)))
    coupled = ties & jnp.where(equal(w), _exceeds_rounding(coupling, size), coupling != 0)
    coupled = coupled.any(axis=-2)
    for side in range(check.sides):
        mask = coupled | (w == 0) if side == check.long else coupled
        if check.sides == 2 and mx.is_complex(e):  # the phase of a zero value has no derivative
            mask |= w == 0
        columns[side] = _nan_where(columns[side], mask[..., None, :])
    return [_nan_where(dw, coupled) if check.differentiated else dw, e, *columns]


def _touched(w_bar: Array, *vectors: Array) -> Array:
    """Whether each value or its vector has a cotangent other than zero."""
    return (jnp.maximum(abs(w_bar), _sizes(vectors[1:])) if vectors else w_bar) != 0


def _fails_with_values(check: Check, w: Array, ties: Array, w_bar: Array, *vectors: Array) -> Array:
    """Where the gradient of a function of both values and vectors may be wrong.

    With K = Vᴴ V̄, each pair adds (Kᵢⱼ - K̄ⱼᵢ)/(wⱼ - wᵢ). For V f(w) Vᴴ that is a divided difference
    of f. At a gap of zero the cotangents do not determine that term: for log at the identity, K is
    zero. At any other gap the term is exactly zero for a pair that the loss ignores, and otherwise
    has the rounding error of K divided by the gap.
    """
    gaps, sizes, eps = _gaps(w), _sizes(vectors[1:]), float(jnp.finfo(w.dtype).eps)
    omitted = equal(w) & _pairwise_max(_touched(w_bar, *vectors))
    norm = abs(w).max(axis=-1, keepdims=True)
    gradient = jnp.maximum(abs(w_bar), sizes / norm).max(axis=-1)[..., None, None]
    noisy = eps**0.5 * _pairwise_max(sizes) / gaps > gradient  # half its digits are lost
    failed = (ties & ((gaps == 0) | omitted | noisy)).any(axis=-2)
    # The rules also divide by a singular value, for the span of a long side and for a phase.
    spans = check.long is not None and check.used is not None and check.used[2 + check.long]
    if spans or (check.sides == 2 and mx.is_complex(vectors[0])):
        failed |= w == 0
    return failed.any(axis=-1)


def _settle_vectors(check: Check, w: Array, ties: Array, *bars: Array) -> tuple[Array, list[Array]]:
    """For a loss that uses only the vectors, return where it has no gradient, and its cotangents
    with their rounding noise removed.

    It has a gradient at a tie if it does not depend on the choice of tied vectors. Then K = Vᴴ V̄ is
    Hermitian among them but for rounding error, which must not be divided by the gap.
    """
    k, size = sum(bars[1 : check.sides], bars[0]), _pairwise_max(_sizes(bars))
    depends = _exceeds_rounding(k - adjoint(k), size)
    settled = list(bars)
    if check.sides == 1:
        settled[0] = jnp.where(ties & ~depends, 0, k)
    else:
        half = (bars[0] - bars[1]) / 2
        settled[:2] = (jnp.where(ties & ~depends, *x) for x in ((half, bars[0]), (-half, bars[1])))
        depends |= _both_zero(check, w) & _exceeds_rounding(bars[0] - adjoint(bars[0]), size)
    failed = (ties & equal(w) & depends).any(axis=-2)
    if check.long is not None:
        failed |= (w == 0) & (_sizes([bars[check.long], bars[-1]]) != 0)
    return failed.any(axis=-1), settled


def _apply(w: Array, ties: Array, *changes: Array, check: Check) -> list[Array]:
    """Compute the guard. In reverse mode, `changes` and `check.used` are indexed alike: 0 for the
    values, 1 for the matrix, and 2 onwards for the vectors."""
    if check.used is None:
        return _forwards(check, w, ties, *changes)
    if check.higher:
        bad = (affected(check, w, ties) & _touched(*changes)).any(axis=-1)
    elif not any(check.used[2:]):
        return list(changes)
    elif check.used[0]:
        bad = _fails_with_values(check, w, ties, *changes)
    else:
        bad, settled = _settle_vectors(check, w, ties, *changes[2:])
        changes = (*changes[:2], *settled)
    return [x if i == 1 else _nan_where(x, bad) for i, x in enumerate(changes)]


def _transpose(
    cotangents: Sequence[Any], w: Array, ties: Array, *changes: Any, check: Check
) -> list[Any]:
    used = [type(x) is not ad.Zero for x in cotangents]
    if not any(used):
        return [None] * (2 + len(changes))
    # A second transpose turns a guard on cotangents back into one on tangents.
    check = dataclasses.replace(
        check, differentiated=False, used=None if check.used else tuple(used)
    )
    bars = guard(check, w, ties, *map(ad.instantiate_zeros, cotangents))
    # The matrix's change gets explicit zeros, so that a second transpose still sees that operand.
    used[1:2] = [any(used[1:])] * bool(used[1:])
    wanted = [ad.is_undefined_primal(x) and own for x, own in zip(changes, used, strict=True)]
    return [None, None, *[x if own else None for x, own in zip(bars, wanted, strict=True)]]


def _jvp(primals: Sequence[Array], tangents: Sequence[Any], *, check: Check) -> Any:
    (w, ties, *changes), (dw, _, *more) = primals, tangents
    more = list(map(ad.instantiate_zeros, more))
    if type(dw) is ad.Zero:
        # The values are constant, so this is a derivative in the tangents alone, not a higher one.
        return guard(check, w, ties, *changes), guard(check, w, ties, *more)
    more = guard(check.next(), w, ties, *more)
    if check.used:
        touched = (affected(check, w, ties) & _touched(*changes)).any(axis=-1)
        more[0] += dw * _nan_where(jnp.zeros_like(w), touched)
    return guard(dataclasses.replace(check, differentiated=True), w, ties, *changes), more


def _batch(axis: Any, arrays: Sequence[Array], places: Sequence[Any], *, check: Check) -> Any:
    if all(place is None for place in places):
        return guard(check, *arrays), list(places[2:])
    moved = [
        batching.bdim_at_front(x, place, axis.size, axis.explicit_mesh_axis)
        for x, place in zip(arrays, places, strict=True)
    ]
    return guard(check, *moved), [0] * (len(arrays) - 2)


_guard = compat.Primitive("guard_ties")
_guard.multiple_results = True
_guard.def_impl(compat.compiled(_guard))
_guard.def_abstract_eval(lambda w, ties, *changes, check: list(changes))
mlir.register_lowering(_guard, mlir.lower_fun(_apply))
ad.primitive_jvps[_guard] = _jvp
ad.primitive_transposes[_guard] = _transpose
batching.fancy_primitive_batchers[_guard] = _batch
compat.defjet(_guard, functools.partial(taylor.expand, _guard))
