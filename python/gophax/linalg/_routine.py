"""Chooses between a Go kernel and the LAPACK of the arrays' own library.

For JAX arrays, the part of that choice that depends on the batch is made later, in _rules/few.py.
"""

import functools
import importlib
import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gophax._core import host, library
from gophax._core.arrays import Array, is_jax
from gophax._core.constants import (
    LEAST_BATCH,
    MAX_BLOCKED,
    MAX_BLOCKED_HEIGHT,
    MAX_HEIGHT,
    MAX_ORDER,
    MAX_PACKED,
)
from gophax._core.op import Op
from gophax.linalg._matrices import is_complex, real_type

Fallback = Callable[..., tuple[Array, ...]]

RULES = "gophax.linalg._rules"

# The fallbacks that use their op's JVP rule instead of JAX's, by op name. See _rules/fallbacks.py.
differentiable: dict[str, Fallback] = {}


def is_small(a: Array) -> bool:
    """Whether the matrices are of a size that every routine's kernel takes, in any batch."""
    shape = a.shape
    return shape[-1] <= MAX_ORDER and shape[-2] <= MAX_ORDER


def fits_packed(a: Array, limit: int = MAX_PACKED) -> bool:
    """Whether both sides are within the limit. By default, that is the most that a CPU packs."""
    return all(isinstance(n, int) and n <= limit for n in a.shape[-2:])


def fits_tall(a: Array, limit: int = MAX_ORDER) -> bool:
    """Whether at least one side of the matrices is within the limit."""
    return any(isinstance(n, int) and n <= limit for n in a.shape[-2:])  # one may be symbolic


def fits_packed_svd(a: Array) -> bool:
    return fits_tall(a, MAX_PACKED)


def fits_packed_qr(a: Array) -> bool:
    """As `fits_packed_svd`, but without very wide complex matrices. The kernel spends a whole pack
    on each of those, and is slower than LAPACK."""
    n = a.shape[-1]
    return fits_packed_svd(a) and not (is_complex(a) and isinstance(n, int) and n > MAX_HEIGHT)


def fits_blocked(a: Array) -> bool:
    """Whether the matrices are small, or of a size and type that the blocked kernels take."""
    m, n = a.shape[-2:]
    return is_small(a) or (m == n <= MAX_BLOCKED and not is_complex(a))


def fits_blocked_svd(a: Array) -> bool:
    blocked = fits_tall(a, MAX_BLOCKED) and fits_packed(a, MAX_BLOCKED_HEIGHT) and not is_complex(a)
    return blocked or fits_tall(a)


def on_vector_cpu(a: Array) -> bool:
    """Whether `a` is on a CPU with vector kernels. Anywhere else, a kernel would mean scalar code
    or a trip to the host, and LAPACK is faster."""
    return _on_cpu(a) and _has_vectors()


def _on_cpu(a: Array) -> bool:
    return not is_jax(a) or sys.modules["jax"].default_backend() == "cpu"


@functools.cache
def _has_vectors() -> bool:
    return library.vector_bits() > 0


@dataclass(frozen=True, kw_only=True)
class Routine(Op):
    """An op whose kernel covers small matrices. Its fallback takes the other calls, with the
    same operands, keywords and results."""

    fallback: Fallback
    takes_complex: bool = False  # small complex matrices run the kernel wherever real ones do
    any_columns: bool = True  # the second operand may have more than MAX_ORDER columns
    # Further matrices that a CPU with vector kernels takes. `is_small` adds small complex ones.
    on_cpu: Callable[[Array], bool] | None = None
    # Still more matrices, which such a CPU takes only in batches of at least LEAST_BATCH.
    in_batches: Callable[[Array], bool] | None = None
    # A separate op for complex matrices, needed where an operand or a result stays real. Its
    # keyword R gives that real type.
    complex_op: Op | None = None

    def covers(self, a: Array, b: Array | None = None, *more: Array) -> bool:
        """Whether the kernel serves a call on these operands, if their batch is large enough."""
        if not self.any_columns and b is not None and b.ndim > 1 and b.shape[-1] > MAX_ORDER:
            return False
        if is_small(a) and (self.takes_complex or a.dtype.kind != "c"):
            return _has_vectors() or not _on_cpu(a)
        if self.on_cpu is not None and self.on_cpu(a):
            return on_vector_cpu(a)
        columns = more[-1] if more else b  # in `lu_solve`, the pivots come second
        few_columns = columns is None or columns.ndim < 2 or fits_packed(columns)
        return self.needs_batch(a) and few_columns and on_vector_cpu(a)

    def needs_batch(self, a: Array) -> bool:
        """Whether the kernel takes such matrices only in batches of at least LEAST_BATCH."""
        if self.in_batches is None or self.on_cpu is None or self.on_cpu(a):
            return False
        return self.in_batches(a)

    def too_few(self, *operands: Array) -> bool:
        """Whether the batch is too small for the kernel. For JAX arrays, ask only at lowering, when
        the shapes include the axes of `vmap`."""
        a, b = operands[0], operands[-1]
        if not self.needs_batch(a) or not all(isinstance(n, int) for n in a.shape + b.shape):
            return False
        return 0 < math.prod(np.broadcast_shapes(a.shape[:-2], b.shape[:-2])) < LEAST_BATCH

    def variants(self, function: Callable[..., Any]) -> list[tuple[Op, Callable[..., Any]]]:
        """This op and its complex op, if any, each with `function` adapted to its keywords."""

        def for_complex(*arguments: Any, R: Any, **keywords: Any) -> Any:
            return function(*arguments, **keywords)

        return [(self, function), *([(self.complex_op, for_complex)] if self.complex_op else [])]

    def __call__(self, *operands: Array, **keywords: Any) -> tuple[Array, ...]:
        covered = self.covers(*operands)
        if covered and not is_small(operands[0]) and not is_jax(*operands):
            covered = not self.too_few(*operands)
        if covered and self.complex_op and is_complex(operands[0]):
            return self.complex_op(*operands, **keywords, R=real_type(operands[0]))
        if covered and not is_jax(*operands):
            # This skips `Op.__call__`, whose repacking of arguments is a tenth of a small call.
            keywords.setdefault("label", self.label)
            return host.run(self.name, operands, keywords)
        if covered:
            return super().__call__(*operands, **keywords)
        keywords.pop("label", None)
        if not is_jax(*operands):
            return self.fallback(*operands, **keywords)
        importlib.import_module(RULES)
        return differentiable.get(self.name, self.fallback)(*operands, **keywords)
