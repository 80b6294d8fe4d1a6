"""The matrix product."""

from typing import Any

import numpy as np

from gophax._core import door
from gophax._core.arrays import Array, namespace
from gophax.linalg import _matrices as mx
from gophax.linalg import _ops


@door.entry()
def matmul(a: Any, b: Any) -> Array:
    """`a @ b`, for `a` of shape `[..., m, k]` and `b` of shape `[..., k, n]`.

    An operand with one axis is a vector; for a stack of vectors, pass `b[..., None]`. Integers,
    floats of less than single precision, and matrices beyond 32×32 go to the arrays' own library.
    For real JAX arrays on an x86 CPU, that limit is 64×64.
    """
    where = "linalg.matmul"
    a, b = door.array(where, "a", a), door.array(where, "b", b)
    shapes = {"a": a.shape, "b": b.shape}
    if not a.ndim or not b.ndim or a.shape[-1] != b.shape[-min(b.ndim, 2)]:
        raise door.wrong_shapes(where, shapes, "be [..., m, k] or (k,), and [..., k, n] or (k,)")
    door.broadcast(where, shapes, core=2)
    xp, dtype = namespace(a, b), door.promoted(where, a, b)
    left = xp.asarray(a if a.ndim > 1 else a[None], dtype)
    right = xp.asarray(b if b.ndim > 1 else b[:, None], dtype)
    has_kernel = dtype in (np.float32, np.float64, np.complex64, np.complex128)
    c = _ops.multiply(left, right) if has_kernel else mx.matmul(left, right)
    if a.ndim == 1:
        return c[..., 0, :] if b.ndim > 1 else c[0, 0]
    return c if b.ndim > 1 else c[..., 0]
