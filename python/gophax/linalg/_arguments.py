"""Checks the arguments of the public functions, and brings them to one type."""

from collections.abc import Collection
from typing import Any

import numpy as np

from gophax._core.arrays import Array, namespace
from gophax.linalg._matrices import is_complex, real_type

_TYPES = frozenset(map(np.dtype, "fdFD"))


def promote(where: str, *values: Any) -> list[Array]:
    """Arrays of one floating-point type, as their own library would choose it."""
    xp = namespace(*values)
    arrays = [xp.asarray(x) for x in values]
    dtype = arrays[0].dtype
    if dtype in _TYPES and all(x.dtype == dtype for x in arrays):
        return arrays
    if xp is np:
        dtype = np.result_type(*[np.float64 if x.dtype.kind in "biu" else x.dtype for x in arrays])
    elif (dtype := xp.result_type(*arrays)).kind in "biu":
        dtype = np.dtype(np.float64 if dtype.itemsize == 8 else np.float32)
    if dtype not in _TYPES:
        raise TypeError(
            f"gophax.{where}: got {dtype}, but takes float32, float64, complex64 or complex128. "
            "Convert it with astype."
        )
    return [x.astype(dtype) for x in arrays]


def matrices(where: str, a: Any, *, square: bool = False) -> Array:
    (a,) = promote(where, a)
    _check_matrices(where, a, square)
    return a


def _check_matrices(where: str, a: Array, square: bool) -> None:
    if a.ndim < 2 or (square and a.shape[-2] != a.shape[-1]):
        wanted = "[..., n, n]" if square else "[..., m, n]"
        raise ValueError(f"gophax.{where}: a has the shape {a.shape}, but must be {wanted}.")


def system(
    where: str, a: Any, b: Any, *, square: bool = True, stacked_vectors: bool = False
) -> tuple[Array, Array, bool]:
    """Return a, b as matrices, and whether b came as vectors. A real a stays real.

    With `stacked_vectors`, as in `jax.scipy`, so is a b with one axis fewer than a.
    """
    xp = namespace(a, b)
    a = xp.asarray(a)
    if is_complex(b := xp.asarray(b)) and not is_complex(a):
        real, _ = promote(where, a, xp.zeros((), real_type(b)))
        a, b = real, b.astype(np.result_type(real.dtype, np.complex64))
    else:
        a, b = promote(where, a, b)
    _check_matrices(where, a, square)

    m, shape = a.shape[-2], b.shape
    like_vectors = b.ndim > 0 and shape[-1] == m
    vectors = b.ndim == 1 or (stacked_vectors and like_vectors and b.ndim == a.ndim - 1)
    if vectors:
        b = b[..., None]
    if b.ndim < 2 or b.shape[-2] != m:
        hint = " For a stack of vectors, pass b[..., None]." if like_vectors else ""
        raise ValueError(
            f"gophax.{where}: b has the shape {shape}, but must be ({m},) or [..., {m}, k] "
            f"to go with a of shape {a.shape}.{hint}"
        )
    batches = zip(a.shape[-3::-1], b.shape[-3::-1], strict=False)
    if any(i != j and 1 not in (i, j) for i, j in batches):
        raise ValueError(
            f"gophax.{where}: the batch shapes do not broadcast: a {a.shape[:-2]}, "
            f"b {b.shape[:-2]}."
        )
    return a, b, vectors


def split_complex(b: Array) -> Array:
    """Complex matrices as real ones, with the imaginary parts as further columns."""
    return namespace(b).concatenate([b.real, b.imag], axis=-1)


def join_complex(x: Array) -> Array:
    """The reverse of `split_complex`."""
    k, dtype = x.shape[-1] // 2, np.result_type(x.dtype, np.complex64)
    return x[..., :k].astype(dtype) + 1j * x[..., k:].astype(dtype)


def check_choice(where: str, name: str, value: Any, choices: Collection[Any]) -> None:
    if value not in choices:
        wanted = ", ".join(map(repr, choices))
        raise ValueError(f"gophax.{where}: {name} is {value!r}, but must be one of {wanted}.")
