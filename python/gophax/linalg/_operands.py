"""Checks the operands of the linear algebra functions, and converts them to floating point.

A function takes either a stack of matrices, or the a and b of a system a x = b. The two sides of a
system are brought to the same precision.
"""

from typing import Any

import numpy as np

from gophax._core import door, labels
from gophax._core.arrays import Array, is_jax, kind_of, namespace
from gophax._core.constants import Triangle
from gophax.linalg._matrices import is_complex, real_type

_TYPES = frozenset(map(np.dtype, "fdFD"))


def matrices(where: str, a: Any, *, square: bool = False) -> Array:
    if square and type(a) is not np.ndarray:
        labels.require_aligned_matrices(where, a)
    a = door.array(where, "a", a)
    if a.dtype not in _TYPES:
        (a,) = _promoted(where, a=a)
    _require_matrices(where, a.shape, square)
    return a


def system(
    where: str, a: Any, b: Any, *, square: bool = True, stacked_vectors: bool = False
) -> tuple[Array, Array, bool]:
    """Return `a` and `b` as matrices, and whether `b` came as vectors. A real `a` stays real.

    With `stacked_vectors`, `b` counts as vectors if it has one axis fewer than `a`, as in
    `jax.scipy`.
    """
    a, b = door.array(where, "a", a), door.array(where, "b", b)
    if a.dtype is not b.dtype or a.dtype not in _TYPES or type(a) is not type(b):
        if is_complex(b) and not is_complex(a):
            xp = namespace(a, b)
            a, _ = _promoted(where, a=a, b=xp.zeros((), real_type(xp.asarray(b))))
            b = xp.asarray(b, np.result_type(a.dtype, np.complex64))
        else:
            a, b = _promoted(where, a=a, b=b)
    own, shape = a.shape, b.shape
    _require_matrices(where, own, square)

    m, rank = own[-2], len(shape)
    like_vectors = rank > 0 and shape[-1] == m
    vectors = like_vectors and (rank == 1 or (stacked_vectors and rank == len(own) - 1))
    if vectors:
        b = b[..., None]
    elif rank < 2 or shape[-2] != m:
        hint = "For a stack of vectors, pass b[..., None]." if like_vectors else ""
        wanted = f"({m},) or [..., {m}, k] to go with a of shape {own}"
        raise door.wrong_shape(where, "b", shape, wanted, hint)
    if len(own) > 2 and b.ndim > 2:
        door.broadcast(where, {"a": own, "b": b.shape}, core=2)
    return a, b, vectors


def triangle(a: Array, symmetrize: bool | None, upper: bool = False) -> int:
    """The part of `a` that defines a Hermitian matrix. By default JAX takes the mean of the two
    triangles, and NumPy reads one."""
    if symmetrize or (symmetrize is None and is_jax(a)):
        return Triangle.BOTH
    return Triangle.UPPER if upper else Triangle.LOWER


def widened_for(a: Array, cutoff: Array) -> Array:
    """`a`, in double precision if it is NumPy's and single precision cannot tell which singular
    values are below the cut-off. NumPy's default cut-offs are that small, because NumPy always
    computes in double precision."""
    if is_jax(a) or np.all(cutoff >= np.finfo(a.dtype).eps):
        return a
    return a.astype(np.result_type(a.dtype, np.float64), copy=False)


def _require_matrices(where: str, shape: tuple[int, ...], square: bool) -> None:
    if len(shape) < 2 or (square and shape[-2] != shape[-1]):
        raise door.wrong_shape(where, "a", shape, "[..., n, n]" if square else "[..., m, n]")


def _promoted(where: str, **operands: Array) -> list[Array]:
    """Arrays of one floating-point type, as the `linalg` of their library would choose it."""
    xp = namespace(*operands.values())
    arrays = [xp.asarray(x) for x in operands.values()]
    if xp is np:
        types = [np.dtype(float) if x.dtype.kind in "biu" else x.dtype for x in arrays]
        dtype = door.promoted(where, *types)
    elif (dtype := door.promoted(where, *arrays)).kind in "biu":
        dtype = np.dtype(np.float64 if dtype.itemsize == 8 else np.float32)
    if dtype not in _TYPES:
        name = next(name for name, x in operands.items() if kind_of(x.dtype) == "f")
        wanted = "float32, float64, complex64 or complex128"
        raise door.wrong_type(where, name, operands[name].dtype, wanted, "Convert it with astype.")
    return [x.astype(dtype, copy=False) for x in arrays]
