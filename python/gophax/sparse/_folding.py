"""Folds batch axes into the entries of a sparse array.

An op gives a result for each element of its batch. If those results are only summed, as the
cotangents of a shared operand are, a long batch wastes much memory on them. Folding turns the batch
into one array with more entries, which has one result. A folded axis cannot stay split over
devices, so this is done only when it saves much.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gophax._core.arrays import Array, Shape, guess, namespace
from gophax.sparse import _ops
from gophax.sparse._array import Pattern, coordinate_pattern

_SMALL = 1 << 22  # results of up to this many values are too small to be worth folding


class Fold:
    """The batch axes that are to be folded. After folding, each remains as an axis of size 1."""

    def __init__(self, batch: Shape, axes: Sequence[int]) -> None:
        self.batch, self.axes = batch, tuple(axes)
        self.sizes = tuple(batch[axis] for axis in axes)
        self._last = tuple(range(len(batch) - len(axes), len(batch)))

    def __bool__(self) -> bool:
        return bool(self.axes)

    def if_it_saves(self, copied: int, needed: int) -> "Fold":
        """Fold only if one batch element's result, of `copied` values, is over twice the size of
        its operands, of `needed` values, and the results of the whole batch are not small."""
        worth = guess(copied) > 2 * guess(needed) and guess(copied, *self.batch) > _SMALL
        return self if worth else Fold(self.batch, ())

    def rows(self, x: Array) -> Array:
        """Merge the folded axes of x into its first axis after the batch."""
        if not self:
            return x
        xp, rank = namespace(x), len(self.batch)
        whole = [self.batch[i] if i in self.axes else n for i, n in enumerate(x.shape)]
        kept = [1 if i in self.axes else n for i, n in enumerate(x.shape[:rank])]
        moved = xp.moveaxis(xp.broadcast_to(x, whole), self.axes, self._last)
        return moved.reshape(*kept, math.prod(self.sizes) * x.shape[rank], *x.shape[rank + 1 :])

    def undo(self, x: Array, rows: int) -> Array:
        """The inverse of the method `rows`. The argument `rows` is the unfolded axis's size."""
        if not self:
            return x
        rank = len(self.batch)
        kept = [n for i, n in enumerate(x.shape[:rank]) if i not in self.axes]
        split = x.reshape(*kept, *self.sizes, rows, *x.shape[rank + 1 :])
        return namespace(x).moveaxis(split, self._last, self.axes)

    def joined(self, pattern: Pattern) -> Pattern:
        """The entries of all batch elements, with no record of the element that each came from."""
        return coordinate_pattern(self.rows(pattern.expanded()), pattern.shape) if self else pattern

    def pattern(self, pattern: Pattern) -> Pattern:
        """The entries of all batch elements, with the folded axes as their first sparse axes."""
        if not self:
            return pattern
        indices = with_leading(self.rows(pattern.expanded()), self.sizes, pattern.nse)
        return coordinate_pattern(indices, self.sizes + pattern.shape)


def with_leading(indices: Array, sizes: Shape, run: int) -> Array:
    """Prepend coordinates on new axes of these sizes. They advance after every `run` entries."""
    xp = namespace(indices)
    leading = xp.repeat(all_coordinates(xp, sizes, indices.dtype), run, axis=0)
    return xp.concatenate(
        [xp.broadcast_to(leading, (*indices.shape[:-1], len(sizes))), indices], -1
    )


def all_coordinates(xp: Any, sizes: Shape, dtype: np.dtype[Any]) -> Array:
    """All coordinates on axes of these sizes, in order: `(prod(sizes), len(sizes))`."""
    return xp.indices(sizes, dtype).reshape(len(sizes), math.prod(sizes)).T


def shared_axes(shared: Sequence[Array], others: Sequence[Array], rank: int) -> Fold:
    """Return the fold of the batch axes along which `others` vary and `shared` do not. The first
    `rank` axes of each array are its batch axes."""
    batch = namespace(*shared, *others).broadcast_shapes(
        *(x.shape[:rank] for x in (*shared, *others))
    )
    axes = [i for i, n in enumerate(batch) if guess(n) > 1 and all(x.shape[i] == 1 for x in shared)]
    return Fold(batch, axes)


def scatter(data: Array, pattern: Pattern, axes: Shape, summed: Fold, label: str) -> Array:
    """Sum the entries into a dense array with the given sparse axes. The batch axes of `summed`
    are either summed too, or left for the caller to sum."""
    size = math.prod(pattern.shape[axis] for axis in axes)
    fold = summed.if_it_saves(size * data.shape[-1], pattern.nse * data.shape[-1])
    buffers = fold.rows(data), *fold.joined(pattern).buffers
    return _ops.scatter(*buffers, shape=pattern.shape, axes=axes, size=size, label=label)[0]
