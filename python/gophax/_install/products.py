"""The replacement for `dot_general` on a batch of small matrices, or on tiny ones."""

import math
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from gophax._core import library
from gophax._core.arrays import Array
from gophax._core.jax import compat, marks
from gophax._core.signature import Spec
from gophax._install import choice
from gophax._install.choice import Work
from gophax._install.log import require
from gophax._install.xla import tiny
from gophax.linalg import _ops
from gophax.linalg._routine import is_small

_TYPES = frozenset(map(np.dtype, "fdFD"))

_LONG_SUM = 4096  # from this many terms in the whole batch, XLA calls a library even for a sum

Axes = Sequence[int]


class _Factor:
    """An operand of a `dot_general` as a stack of matrices, with no axis moved needlessly.

    A matrix has one axis of length `terms` for the summed axes, and one of length `size` for the
    free ones. `in_place` says that the operand is already such a stack, with no axis to move or
    merge.
    """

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


def most_tiny(m: int, k: int, n: int, dtype: Any) -> int:
    """The largest batch of products that is better written as a sum of elementwise products. For a
    `dot_general`, XLA's library call is slower, and keeps a loop from compiling as one function."""
    weight = 8 if np.dtype(dtype).kind == "c" else 1  # XLA does not vectorise complex sums
    return (_LONG_SUM - 1) // (weight * m * k * n) if min(m, k, n) > 1 else 0


def _is_tiny(left: _Factor, right: _Factor) -> bool:
    most = most_tiny(left.size, left.terms, right.size, left.spec.dtype)
    return 0 < math.prod(left.spec.shape[:-2]) <= most and tiny.on_one_cpu.get()


def matmul_work(
    a: Array, b: Array, *, transpose_a: bool, transpose_b: bool, m: int, n: int
) -> Work:
    """XLA's speed depends on the shape of a product, and on which operand is transposed."""
    name = "A.T @ B" if transpose_a else "A @ B.T" if transpose_b else "A @ B"
    k = a.shape[-2 if transpose_a else -1]
    # Size 0 refuses the kernel: XLA fuses outer and inner products, and thresholds assume AVX2.
    hopeless = k == 1 or m == n == 1 or library.vector_bits() < 256
    return Work(name, a.dtype, 0 if hopeless else choice.batch_size(a, b, core=2), (m, k, n))


def check(
    ctx: Any,
    *,
    dimension_numbers: Any,
    precision: Any,
    preferred_element_type: Any,
    out_sharding: Any,
    **unknown: Any,
) -> None:
    (summed, _), (batch, _) = dimension_numbers
    (a, b), (c,) = ctx.avals_in, ctx.avals_out
    require(summed, "it has no sum")
    require(not unknown, f"it has the options {', '.join(unknown)}")
    require(a.dtype == b.dtype == c.dtype in _TYPES, "no kernel takes these types")
    # A tuple of `Precision`s means full precision on a CPU. A named algorithm may ask for less.
    require(precision is None or type(precision) is tuple, "it names an algorithm")
    split = compat.is_partitioned(ctx) or any(map(compat.is_reduced_or_unreduced, (a, b, c)))
    require(not split, "only XLA can split a product along any axis")
    left, right, keywords = _as_matmul(a, b, dimension_numbers)
    if _is_tiny(left, right):
        return
    require(batch, "it is one product, and not a tiny one")
    fits = c.size and a.size and is_small(left.spec) and is_small(right.spec)
    require(fits, "no kernel takes matrices of this size")
    work = matmul_work(left.spec, right.spec, **keywords)
    # The thresholds named "einsum" are for operands that must first be rearranged.
    choice.require_pays(work if left.in_place and right.in_place else work._replace(name="einsum"))


def lower(a: Array, b: Array, *, dimension_numbers: Any, **_: Any) -> Array:
    left, right, keywords = _as_matmul(a, b, dimension_numbers)
    a, b = left.matrices(a), right.matrices(b)
    if _is_tiny(left, right):
        a, b = a.mT if left.summed_first else a, b if right.summed_first else b.mT
        c = (a[..., None] * b[..., None, :, :]).sum(axis=-2)
    else:
        with marks.standing_in(False):  # a marked op could be lowered to this `dot_general` again
            (c,) = _ops.matmul(a, b, **keywords)
    return c.reshape(*c.shape[:-2], *left.free_shape, *right.free_shape)
