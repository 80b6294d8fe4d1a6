"""A call of an op with a sparse result, which is ready to run once that result's nse is known."""

import math
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gophax._core.arrays import Array, Shape, cast, guess, is_jax, is_symbolic
from gophax._core.op import Op
from gophax.sparse import _ops
from gophax.sparse._array import Sparse, to_kernel

# A bound on nse is refused if it exceeds both this, over the whole batch, and `Plan.stored`.
MAX_NSE_BOUND = 1 << 26


@dataclass(slots=True)
class Plan:
    """A call that can count the entries of its result, or run with space for a given number."""

    op: Op
    operands: tuple[Array, ...]
    keywords: Mapping[str, Any]
    like: Sparse  # an array with as many batch and dense axes as the result
    shape: Shape
    bound: int  # on nse, from shapes alone
    # The greatest bound that is cheap to allocate, usually the operands' nse. A NumPy result with a
    # larger bound first gets room for `likely` entries, or is counted first if it has batch axes.
    stored: int
    label: str
    compressed: bool = False
    likely: int = 0  # a guess at nse; if it is too small, the call repeats with the exact count
    steps: tuple[Callable[[Sparse], Sparse], ...] = ()

    def then(self, step: Callable[[Sparse], Sparse]) -> "Plan":
        """Add a step to apply to the result. It must not change the nse."""
        return replace(self, steps=(*self.steps, step))

    def cast(self, dtype: np.dtype[Any]) -> "Plan":
        """Give the result this dtype. Without steps it has that of the op's first operand."""
        if not self.steps and self.operands[0].dtype == dtype:
            return self
        return self.then(lambda a: a.with_data(cast(a.data, dtype)))

    def count(self) -> int:
        """Return the least nse that is enough. The operands must be NumPy's."""
        return int(self._call(0, counting=True)[-1].max(initial=0))

    def run(self, nse: int | None = None) -> Sparse:
        """Return the result. By default, nse is exact for NumPy's arrays, and a bound for JAX's."""
        bound = min(self.bound, math.prod(self._sparse_shape))
        if nse is None and is_jax(*self.operands):
            nse = self._capped(bound)
        elif nse is None and self.like.n_batch:
            nse = self.count()
        if nse is None:
            room = bound if bound <= self.stored else min(self.likely, bound)
            data, indices, indptr, count = self._call(room, counting=room < bound)
            nse = int(count) if count > room else None
        if nse is not None:
            data, indices, indptr, count = self._call(nse, counting=False)
        if nse == 0 < bound and is_jax(data):
            # XLA drops a call whose results are empty, and with it the error if 0 is too few.
            sys.modules["jax"].debug.callback(lambda _: None, count)
        if not is_jax(data) and not self.like.n_batch:
            data, indices = (_trimmed(x, int(count)) for x in (data, indices))
        dense = self.shape[len(self.shape) - self.like.n_dense :]
        result = Sparse(
            data.reshape(*data.shape[:-1], *dense),
            indices if self.like.n_sparse else indices[..., :0],
            indptr if self.compressed else None,
            self.shape,
            sorted=True,
        )
        for step in self.steps:
            result = step(result)
        return result

    @property
    def _sparse_shape(self) -> Shape:
        return self.shape[self.like.n_batch : len(self.shape) - self.like.n_dense] or (1,)

    def _capped(self, bound: int) -> int:
        batch = math.prod(n for n in self.like.batch_shape if not is_symbolic(n))
        if bound > self.stored and bound * batch > MAX_NSE_BOUND:
            raise ValueError(
                f"gophax.{self.label}: the indices are traced, and by the shapes alone the result "
                f"could have {bound} entries. Pass nse: a call outside jit finds the exact count."
            )
        return bound

    def _call(self, nse: int, counting: bool) -> tuple[Array, ...]:
        shape = self._sparse_shape
        return self.op(
            *self.operands,
            **self.keywords,
            out_shape=shape,
            counting=counting,
            nse=nse,
            t=1 if self.compressed else len(shape),  # the indices stored for each entry
            q=shape[0] + 1 if self.compressed else 0,  # the length of indptr
            label=self.label,
        )


def likely_nse(entries: int, taken: int, size: int) -> int:
    """Guess the nse of a result that has `taken / size` copies of each of an operand's entries.

    The guess has an eighth to spare, but allows for at most 16 copies. If it would be huge it is 0,
    because counting first then costs less than a wrong guess might.
    """
    likely = min(guess(entries, taken) * 9 // (8 * guess(size) + 1), 16 * guess(entries)) + 256
    return likely if likely < 1 << 25 else 0


def _trimmed(x: Array, count: int) -> Array:
    # A view would keep the whole buffer alive.
    return x[:count].copy() if 2 * count < len(x) else x[:count]


def canonical_plan(a: Sparse, label: str, compressed: bool | None = None) -> Plan:
    """Sort a and add its duplicates. By default the result is compressed if a is."""
    buffers, keywords = a.kernel_buffers, {"shape": a.pattern.shape}
    compressed = a.compressed if compressed is None else compressed
    plan = Plan(_ops.sum_duplicates, buffers, keywords, a, a.shape, a.nse, a.nse, label, compressed)
    return plan.cast(a.dtype)


def promoted(a: Sparse, dtype: np.dtype[Any], label: str) -> Sparse:
    """Return `a` with values of dtype, in the type that the kernels compute it in."""
    if a.dtype == np.bool_ and dtype != np.bool_:
        a = canonical_plan(a, label).run()  # True + True is True, not 2
    return a.with_data(to_kernel(a.data, dtype))


def compress(plan: Plan) -> Plan:
    """Put the result of a plan, which has two sparse axes, in compressed rows."""
    return plan.then(lambda a: canonical_plan(a, plan.label, compressed=True).run(a.nse))
