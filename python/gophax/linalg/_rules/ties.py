"""Makes NaN of a derivative that depends on how the vectors of tied values turn among themselves.

That turning is a quotient with a zero gap below it, and the rules leave it out. `guard` passes
their tangents on, and is the identity for JAX's transforms. But it looks at what goes through it,
forwards or backwards, and spoils whatever the missing term would have changed.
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


@dataclasses.dataclass(frozen=True)
class Check:
    """What a guard looks for.

    Its operands are the values, their change and, if there are vectors, the matrix's change in
    their basis and some arrays with a column for each vector. The first `sides` of those are the
    vectors' changes in the same basis. A further one is how the vectors on the `long` side of a
    matrix that is not square leave their span.
    """

    sides: int  # 1 for eigh, and 2 for svd
    long: int | None = None
    higher: bool = False  # the operands are derivatives beyond the first
    watched: bool = False  # they are the first, and the next is being taken
    # Going backwards, which operands the program uses. The others are zeros.
    used: tuple[bool, ...] | None = None

    def next(self) -> "Check":
        return dataclasses.replace(self, higher=True)


def guard(check: Check, values: Array, *changes: Array) -> list[Array]:
    return _guard.bind(values, *changes, check=check)


def close(w: Array) -> Array:
    """Whether wᵢ and wⱼ are as near as rounding leaves two values that are equal."""
    rows, columns = w[..., :, None], w[..., None, :]
    # Measured for orders up to 32, in the kernels and in LAPACK.
    rounding = min(5 * w.shape[-1] ** 0.5, 32) * float(jnp.finfo(w.dtype).eps)
    return abs(columns - rows) <= rounding * jnp.maximum(abs(rows), abs(columns))


def affected(check: Check, w: Array) -> Array:
    """Whether each value is tied. A long side has further singular values, which are zero."""
    tied = _pairs(w).any(axis=-2)
    return tied if check.long is None else tied | (w == 0)


@jax.custom_jvp
def rough(x: Array, mask: Array) -> Array:
    """x, with NaN for a derivative where mask is set."""
    return x


@rough.defjvp
def _rough_jvp(primals: Sequence[Array], tangents: Sequence[Array]) -> Any:
    return rough(*primals), tangents[0] * _spoilt(jnp.ones_like(primals[0]), primals[1])


def _pairs(w: Array) -> Array:
    return close(w) & (mx.identity(w[..., None], w.shape[-1]) == 0)


def _spoilt(x: Array, mask: Array) -> Array:
    return mx.spoil(x, ~mask)


def _stands_out(x: Array, size: Array) -> Array:
    """Whether x is more than the rounding error of numbers of this size."""
    return abs(x) > float(jnp.finfo(x.dtype).eps) ** (2 / 3) * size


def _sizes(columns: Sequence[Array]) -> Array:
    return functools.reduce(jnp.maximum, [abs(x).max(axis=-2) for x in columns])


def _either(x: Array) -> Array:
    """The greater of xᵢ and xⱼ."""
    return jnp.maximum(x[..., :, None], x[..., None, :])


def _both_zero(check: Check, w: Array) -> Array:
    """The pairs of singular values whose sum, by which the rule divides too, is zero."""
    return (_either(w) == 0) & (check.sides == 2)


def _forwards(check: Check, w: Array, dw: Array, *vectors: Array) -> list[Array]:
    if check.higher:
        mask = affected(check, w)
        return [_spoilt(dw, mask), *[_spoilt(x, mask[..., None, :]) for x in vectors]]
    if not vectors:
        return [_spoilt(dw, _pairs(w).any(axis=-2)) if check.watched else dw]
    # A change that is diagonal among tied values turns none of their vectors.
    e, *columns = vectors
    coupling = jnp.where(_both_zero(check, w), abs(e) + abs(e.mT), abs(e + adjoint(e)))
    size = _either(jnp.maximum(_sizes([e]), abs(dw)))
    coupled = (_pairs(w) & _stands_out(coupling, size)).any(axis=-2)
    for side in range(check.sides):
        mask = coupled | (w == 0) if side == check.long else coupled
        columns[side] = _spoilt(columns[side], mask[..., None, :])
    return [_spoilt(dw, coupled) if check.watched else dw, e, *columns]


def _touched(check: Check, w: Array, w_bar: Array, *vectors: Array) -> Array:
    """Whether a matrix's cotangents involve any tied value or its vector."""
    size = jnp.maximum(abs(w_bar), _sizes(vectors[1:])) if vectors else w_bar
    return (affected(check, w) & (size != 0)).any(axis=-1)


def _needs_turning(check: Check, used: Sequence[bool], w: Array, w_bar: Array, *bars: Array) -> Any:
    """Whether a matrix's gradient lacks a term. With K = Vᴴ V̄, that term is
    (Kᵢⱼ - K̄ⱼᵢ)/(wⱼ - wᵢ), which for V f(w) Vᴴ tends to f'/f times Kᵢⱼ."""
    k, sizes = sum(bars[1 : check.sides], bars[0]), _sizes(bars)
    size, zeros = _either(sizes), _both_zero(check, w)
    lacking = _stands_out(k - adjoint(k), size)  # the loss depends on the choice of vectors
    if check.sides == 2:
        lacking |= zeros & _stands_out(bars[0] - adjoint(bars[0]), size)
    if used[0]:
        # Either factor of that term may happen to be zero. So values or vectors that the program
        # uses count as touched, if none of them is.
        most, values = abs(w_bar).max(axis=-1)[..., None, None], _either(abs(w_bar)) != 0
        lacking |= _stands_out(k, size) & (values | (most == 0))
        lacking |= values & (zeros | (sizes.max(axis=-1)[..., None, None] == 0))
        lacking |= _stands_out(w_bar[..., :, None] - w_bar[..., None, :], most)
    found = (_pairs(w) & lacking).any(axis=-2)
    if check.long is not None and used[2 + check.long]:
        found |= (w == 0) & ((w_bar != 0) | (_sizes([bars[check.long], bars[-1]]) != 0))
    return found.any(axis=-1)


def _apply(w: Array, *changes: Array, check: Check) -> list[Array]:
    if check.used is None:
        return _forwards(check, w, *changes)
    if check.higher:
        bad = _touched(check, w, *changes)
    elif any(check.used[2:]):
        bad = _needs_turning(check, check.used, w, changes[0], *changes[2:])
    else:
        return list(changes)
    return [x if i == 1 else _spoilt(x, bad) for i, x in enumerate(changes)]


def _transpose(cotangents: Sequence[Any], w: Array, *changes: Any, check: Check) -> list[Any]:
    used = [type(x) is not ad.Zero for x in cotangents]
    if not any(used):
        return [None] * (1 + len(changes))
    check = dataclasses.replace(check, watched=False, used=None if check.used else tuple(used))
    bars = guard(check, w, *map(ad.instantiate_zeros, cotangents))
    # The matrix's change gets zeros, by way of which a second transpose finds it again.
    used[1:2] = [any(used[1:])] * bool(used[1:])
    wanted = [ad.is_undefined_primal(x) and own for x, own in zip(changes, used, strict=True)]
    return [None, *[x if own else None for x, own in zip(bars, wanted, strict=True)]]


def _jvp(primals: Sequence[Array], tangents: Sequence[Any], *, check: Check) -> Any:
    (w, *changes), (dw, *more) = primals, tangents
    more = list(map(ad.instantiate_zeros, more))
    if type(dw) is ad.Zero:
        return guard(check, w, *changes), guard(check, w, *more)
    more = guard(check.next(), w, *more)
    if check.used:
        more[0] += dw * _spoilt(jnp.zeros_like(w), _touched(check, w, *changes))
    return guard(dataclasses.replace(check, watched=True), w, *changes), more


def _batch(axis: Any, arrays: Sequence[Array], places: Sequence[Any], *, check: Check) -> Any:
    if all(place is None for place in places):
        return guard(check, *arrays), list(places[1:])
    moved = [
        batching.bdim_at_front(x, place, axis.size, axis.explicit_mesh_axis)
        for x, place in zip(arrays, places, strict=True)
    ]
    return guard(check, *moved), [0] * (len(arrays) - 1)


_guard = compat.Primitive("guard_ties")
_guard.multiple_results = True
_guard.def_impl(compat.compiled(_guard))
_guard.def_abstract_eval(lambda _, *changes, check: list(changes))
mlir.register_lowering(_guard, mlir.lower_fun(_apply))
ad.primitive_jvps[_guard] = _jvp
ad.primitive_transposes[_guard] = _transpose
batching.fancy_primitive_batchers[_guard] = _batch
compat.defjet(_guard, functools.partial(taylor.expand, _guard))
