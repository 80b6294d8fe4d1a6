"""Checks of real arguments, their dtypes, shapes and ranges."""

import functools
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gophax._core.arrays import Array, is_jax, namespace


class Range(NamedTuple):
    """An interval that an argument must lie in."""

    words: str
    holds: Callable[[Array], Array]


NOT_NEGATIVE = Range("at least 0", lambda x: x >= 0)
POSITIVE = Range("above 0", lambda x: x > 0)
FINITE_NOT_NEGATIVE = Range("finite and at least 0", lambda x: (x >= 0) & (x < np.inf))
FINITE_POSITIVE = Range("finite and above 0", lambda x: (x > 0) & (x < np.inf))
PROBABILITY = Range("from 0 to 1", lambda x: (x >= 0) & (x <= 1))


def real(label: str, name: str, value: Any) -> Array:
    """Return value as a real array, or as a Python scalar, whose type is weak."""
    if type(value) in (int, float, bool):
        return float(value)
    array = namespace(value).asarray(value)
    if not (array.dtype.kind in "biu" or is_float(array.dtype)):
        raise TypeError(
            f"gophax.{label}: {name} has dtype {array.dtype}, but must be real, of at most 64 bits."
        )
    if is_jax(array) or array.dtype.isnative:
        return array
    return array.astype(array.dtype.newbyteorder("="))


@functools.cache  # a dtype is slow to give its name
def is_float(dtype: Any) -> bool:
    return dtype.name in ("float16", "bfloat16", "float32", "float64")


def canonical(xp: Any, dtype: Any) -> np.dtype[Any]:
    """The dtype that xp gives for this one: JAX narrows float64 unless x64 is on."""
    return np.dtype(dtype) if xp is np else sys.modules["jax"].dtypes.canonicalize_dtype(dtype)


def promoted(xp: Any, *values: Array) -> np.dtype[Any]:
    """The float type of a result made from these values."""
    dtype = xp.result_type(*values)
    return dtype if is_float(dtype) else canonical(xp, float)


def working(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The dtype in which a kernel computes a result of this one."""
    return dtype if dtype.itemsize >= 4 else np.dtype(np.float32)


def cast(x: Array, dtype: np.dtype[Any]) -> Array:
    if is_jax(x):
        return namespace(x).asarray(x, dtype)
    if type(x) is np.ndarray and x.dtype == dtype:
        return x
    with np.errstate(over="ignore"):
        return np.asarray(x, dtype)


def broadcast(label: str, shapes: dict[str, tuple[int, ...]]) -> tuple[int, ...]:
    try:
        return np.broadcast_shapes(*shapes.values())
    except ValueError:
        found = " and ".join(f"{name} has shape {shape}" for name, shape in shapes.items())
        raise ValueError(f"gophax.{label}: {found}, but they must broadcast together.") from None


def require(label: str, name: str, x: Array, wanted: Range, *, allow_nan: bool = False) -> None:
    """Raise for the first element of a NumPy array that is out of range."""
    if x.size == 0 or (wanted.holds(x.min()) and wanted.holds(x.max())):
        return
    bad = ~wanted.holds(x) & ~(np.isnan(x) & allow_nan)
    if bad.any():
        place = np.unravel_index(bad.argmax(), x.shape)
        index = f"[{', '.join(map(str, place))}]" if place else ""
        raise ValueError(
            f"gophax.{label}: {name}{index} is {x[place]!s} in {x.dtype}, "
            f"but must be {wanted.words}."
        )
