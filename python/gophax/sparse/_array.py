"""The one form in which this package holds a sparse array, whichever library it came from."""

import functools
import math
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from gophax._core.arrays import Array, Shape, cast, namespace, working
from gophax.sparse import _ops

SparseArray: TypeAlias = Any  # JAX's BCOO or BCSR, or one of SciPy's


class Pattern(NamedTuple):
    """The positions of an array's entries, in the form that the ops take."""

    indices: Array  # (*batch, nse, len(shape)), or (*batch, nse, 1) if compressed
    indptr: Array  # (*batch, rows + 1) if compressed, and else empty
    shape: Shape  # of the sparse axes

    @property
    def buffers(self) -> tuple[Array, Array]:
        return self.indices, self.indptr

    @property
    def nse(self) -> int:
        return self.indices.shape[-2]

    @property
    def compressed(self) -> bool:
        return self.indptr.shape[-1] != 0

    def coordinates(self) -> Array:
        """Return `[..., nse, rank]` coordinates, none negative. Those of padding equal `shape`."""
        return _ops.coordinates(*self.buffers, shape=self.shape, rank=len(self.shape))[0]

    def expanded(self) -> Array:
        """Like `coordinates`, but indices that are in coordinate form are returned unchanged."""
        return self.coordinates() if self.compressed else self.indices


def coordinate_pattern(indices: Array, shape: Shape) -> Pattern:
    return Pattern(indices, np.zeros((1,) * (indices.ndim - 2) + (0,), indices.dtype), shape)


@dataclass(slots=True)  # never changed, but a frozen one takes twice as long to make
class Sparse:
    """An array whose axes are batch axes, then sparse axes, then dense ones.

    A batch axis of any buffer may have size 1, and broadcast.
    """

    data: Array  # (*batch, nse, *dense)
    indices: Array  # (*batch, nse, n_sparse), or (*batch, nse, 1) if there is an indptr
    indptr: Array | None
    shape: Shape
    sorted: bool = False  # the first sparse coordinates are known to ascend

    @property
    def xp(self) -> Any:
        return namespace(self.data, self.indices)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.data.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def nse(self) -> int:
        return self.indices.shape[-2]

    @property
    def compressed(self) -> bool:
        return self.indptr is not None

    @property
    def n_batch(self) -> int:
        return self.indices.ndim - 2

    @property
    def n_dense(self) -> int:
        return self.data.ndim + 1 - self.indices.ndim

    @property
    def n_sparse(self) -> int:
        return len(self.shape) + 1 - self.data.ndim

    @property
    def batch_shape(self) -> Shape:
        return self.shape[: self.n_batch]

    @property
    def sparse_shape(self) -> Shape:
        return self.shape[self.n_batch : len(self.shape) - self.n_dense]

    @property
    def dense_shape(self) -> Shape:
        return self.shape[len(self.shape) - self.n_dense :]

    @property
    def blocks(self) -> Array:
        """The data, with all dense axes flattened into one."""
        return self.data.reshape(*self.data.shape[: self.n_batch + 1], math.prod(self.dense_shape))

    @property
    def pattern(self) -> Pattern:
        if self.compressed:
            return Pattern(self.indices, self.indptr, self.sparse_shape)
        if self.n_sparse == 0:
            # The kernels need an axis, if only to mark the padding of a result.
            zeros = self.xp.zeros((*self.indices.shape[:-1], 1), self.indices.dtype)
            return coordinate_pattern(zeros, (1,))
        return coordinate_pattern(self.indices, self.sparse_shape)

    @property
    def buffers(self) -> tuple[Array, Array, Array]:
        """The data, indices and indptr, which are the three operands that an op takes for it."""
        return self.blocks, *self.pattern.buffers

    @property
    def kernel_buffers(self) -> tuple[Array, Array, Array]:
        """The buffers, with the data in the type that the kernels compute in."""
        return self.with_data(to_kernel(self.data, self.dtype)).buffers

    def with_data(self, data: Array) -> "Sparse":
        return Sparse(data, self.indices, self.indptr, self.shape, self.sorted)


def broadcast(x: Array, shape: Shape) -> Array:
    """Broadcast the leading axes of x. Unlike NumPy's view, the result can be written to."""
    shape += x.shape[len(shape) :]
    return x if x.shape == shape else namespace(x).broadcast_to(x, shape).copy()


@functools.cache
def kernel_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The type that the kernels compute in. Unsigned becomes signed, which gives the same bits."""
    if dtype.kind in "iu":
        return np.dtype(np.int64 if dtype.itemsize == 8 else np.int32)
    return dtype if dtype.kind == "b" else working(dtype)


def to_kernel(x: Any, dtype: np.dtype[Any]) -> Array:
    """Convert x to dtype, and then to the type that the kernels compute dtype in."""
    return cast(namespace(x).asarray(x, dtype), kernel_dtype(dtype))
