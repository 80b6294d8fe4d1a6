"""Hooks for batches of small `dot_general`s, and for `expm` and `pinv`."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from gophax import linalg
from gophax._core import door
from gophax._core.arrays import Array
from gophax._core.jax import compat, marks
from gophax._core.signature import Spec
from gophax._install import choice
from gophax._install import linalg_savings as savings
from gophax._install.patches import Function, Hook, Patches, is_static, like_jax, require
from gophax.linalg import _matrices as mx
from gophax.linalg import _ops, _pade
from gophax.linalg._routine import is_small

_TYPES = frozenset(map(np.dtype, "fdFD"))

Axes = Sequence[int]


class _Factor:
    """An operand of a `dot_general` as a stack of matrices, with no axis moved needlessly."""

    def __init__(self, x: Array, summed: Axes, batch: Axes) -> None:
        free = [axis for axis in range(x.ndim) if axis not in summed and axis not in batch]
        self.free_shape = [x.shape[axis] for axis in free]
        self.size, self.terms = (math.prod(x.shape[i] for i in axes) for axes in (free, summed))
        self.summed_first = bool(free and summed) and min(summed) < free[0]
        self.order = [*batch, *summed, *free] if self.summed_first else [*batch, *free, *summed]
        self.in_place = self.order == sorted(self.order) and max(len(free), len(summed)) == 1
        core = (self.terms, self.size) if self.summed_first else (self.size, self.terms)
        self.spec = Spec((*[x.shape[axis] for axis in batch], *core), x.dtype)

    def matrices(self, x: Array) -> Array:
        return jax.lax.reshape(x, self.spec.shape, self.order)


def _as_matmul(
    a: Array, b: Array, dimension_numbers: Any
) -> tuple[_Factor, _Factor, dict[str, Any]]:
    left, right = map(_Factor, (a, b), *dimension_numbers)
    flags = {"transpose_a": left.summed_first, "transpose_b": not right.summed_first}
    return left, right, {**flags, "m": left.size, "n": right.size}


def _covers(
    ctx: Any,
    *,
    dimension_numbers: Any,
    precision: Any,
    preferred_element_type: Any,
    out_sharding: Any,
    **unknown: Any,
) -> bool:
    (summed, _), (batch, _) = dimension_numbers
    # Without batch axes, XLA makes one large product. And only XLA can split one along any axis.
    if not (summed and batch) or unknown or compat.is_partitioned(ctx):
        return False
    (a, b), (c,) = ctx.avals_in, ctx.avals_out
    left, right, _ = _as_matmul(a, b, dimension_numbers)
    return (
        a.dtype == b.dtype == c.dtype in _TYPES
        # The CPU gives every `Precision` in full. An algorithm is no tuple, and may ask for less.
        and (precision is None or type(precision) is tuple)
        and all(x.size and not compat.is_reduced_or_unreduced(x) for x in (a, b, c))
        and is_small(left.spec)
        and is_small(right.spec)
    )


def _saving(a: Array, b: Array, *, dimension_numbers: Any, **_: Any) -> float:
    left, right, keywords = _as_matmul(a, b, dimension_numbers)
    if left.in_place and right.in_place:
        return savings.matmul(left.spec, right.spec, **keywords)
    # XLA rearranges such operands too, and then has no transposes. But it may fuse the copies.
    batch, (m, k, n) = left.spec.shape[:-2], (left.size, left.terms, right.size)
    plain = Spec((*batch, m, k), a.dtype), Spec((*batch, k, n), b.dtype)
    saving = savings.matmul(*plain, transpose_a=False, transpose_b=False, m=m, n=n)
    return saving - (a.size + b.size) / 2


def _dot_general(a: Array, b: Array, *, dimension_numbers: Any, **_: Any) -> Array:
    left, right, keywords = _as_matmul(a, b, dimension_numbers)
    with marks.standing_in(False):  # the choice is made, and the other way leads back here
        (c,) = _ops.matmul(left.matrices(a), right.matrices(b), **keywords)
    return c.reshape(*c.shape[:-2], *left.free_shape, *right.free_shape)


def _plain_matmul(a: Array, b: Array, *, transpose_a: bool, transpose_b: bool, **_: Any) -> Array:
    return mx.matmul(a, b, transpose_a, transpose_b)


def _products(patches: Patches) -> None:
    patches.lowering(jax.lax.dot_general_p, _dot_general, saving=_saving, covers=_covers)
    patches.substitute(_ops.matmul, _plain_matmul, savings.matmul)


def _require_kernel(a: Any) -> None:
    require(door.jax_takes(a) and is_static(a) and a.ndim >= 2 and a.size > 0 and is_small(a))
    require(choice.default_platform() == "cpu")


def _expm(original: Function) -> Function:
    def expm(A: Any, *, upper_triangular: bool = False, max_squarings: int = 16) -> Array:
        # With upper_triangular, JAX's derivatives still use some of the other triangle.
        require(not upper_triangular)
        _require_kernel(A)
        ours, theirs = (
            functools.partial(f, max_squarings=max_squarings) for f in (linalg.expm, original)
        )
        return like_jax(ours, theirs, A)

    return expm


def _exponentials(patches: Patches) -> None:
    # By the inner name, JAX's own calls are reached too: from expm_frechet, and for a batch.
    for module in ("jax.scipy.linalg", "jax._src.scipy.linalg"):
        patches.function(f"{module}:expm", _expm, jitted=True)
    patches.substitute(_ops.expm, _pade.expm, savings.expm)
    patches.substitute(_ops.expm_frechet, _pade.expm_frechet, savings.expm)


def _pinv(original: Function) -> Function:
    def pinv(a: Any, rtol: Any = None, hermitian: bool = False) -> Array:
        require(not hermitian)  # for which JAX's eigh is the cheaper
        _require_kernel(a)
        return like_jax(linalg.pinv, original, a, rtol)

    return pinv


def _pseudo_inverses(patches: Patches) -> None:
    """Replace what lies under JAX's derivative rule, which needs only the result."""
    patches.function("jax._src.numpy.linalg:_pinv.fun", _pinv, jitted=True)


HOOKS: dict[str, Hook] = {
    "lax.dot_general": _products,
    "scipy.linalg.expm": _exponentials,
    "numpy.linalg.pinv": _pseudo_inverses,
}
