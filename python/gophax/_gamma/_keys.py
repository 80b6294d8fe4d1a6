"""The inputs of the random generator: the words of a key, and each element's index."""

import math
import sys
from typing import Any

import numpy as np

from gophax._core import door
from gophax._core.arrays import Array, is_jax, is_symbolic


def checked(where: str, key: Any) -> Array:
    """Return one JAX key, or the words of one. A `Generator` is advanced."""
    if isinstance(key, np.random.Generator):
        if _is_tracing():
            raise TypeError(
                f"gophax.{where}: the key is a numpy.random.Generator, but JAX is tracing, so each "
                "call, loop step or mapped element would get the same draws. Pass a JAX key, such "
                "as jax.random.key(rng.integers(2**31)), and split it for each draw."
            )
        return key.integers(2**32, size=2, dtype=np.uint32)
    if isinstance(key, (int, np.integer)) and not isinstance(key, bool):
        return _from_seed(where, int(key))
    typed = _is_typed(key)
    if hasattr(key, "dtype") and not typed:
        key = door.array(where, "key", key)
    dtype, shape = getattr(key, "dtype", None), getattr(key, "shape", ())
    if typed:
        batched = shape != ()
    elif dtype == np.uint32 and shape and shape[-1] in (2, 4):
        batched = len(shape) > 1
    else:
        found = type(key).__name__ if dtype is None else f"{dtype}{list(shape)}"
        wanted = "a JAX key, a uint32[2], a Python integer or a numpy.random.Generator"
        raise door.wrong_type(where, "key", f"of type {found}", wanted)
    if batched:
        raise door.wrong_shape(where, "key", shape, "one key", "Use jax.vmap for many.")
    return key


def words(key: Array) -> Array:
    if not _is_typed(key):
        return key
    random = sys.modules["jax"].random
    random.bits(key, (0,))  # so that jax.debug_key_reuse sees that the key is spent
    return random.key_data(key)


def _is_tracing() -> bool:
    if sys.modules.get("jax") is None:
        return False
    # This private name is not in `compat`, since a NumPy call must work beside a JAX of any age.
    return not sys.modules["jax"]._src.core.trace_state_clean()


def _is_typed(key: Any) -> bool:
    if not is_jax(key) or not hasattr(key, "dtype"):
        return False
    dtypes = sys.modules["jax"].dtypes
    return dtypes.issubdtype(key.dtype, dtypes.prng_key)


def _from_seed(where: str, seed: int) -> Array:
    """Return four words. For a seed of up to 64 bits, they are the two of `jax.random.key(seed)`
    and two zeros. That is the same key, since the kernel pads a short key with zeros."""
    if not 0 <= seed < 2**128:
        raise door.wrong_value(where, "the seed", seed, "from 0 to 2**128 - 1")
    return np.array([(seed >> shift) % 2**32 for shift in (32, 0, 96, 64)], np.uint32)


def indices(xp: Any, shape: tuple[int, ...]) -> Array:
    """Each element's flat index. In JAX it is built from iotas, so a device makes only its own."""
    size = math.prod(shape)
    dtype = np.dtype(np.uint32 if is_symbolic(size) or size < 2**32 else np.uint64)
    if xp is np:
        return np.arange(size, dtype=dtype).reshape(shape)
    jax = sys.modules["jax"]
    if jax.dtypes.canonicalize_dtype(dtype) != dtype:
        raise ValueError(
            f"gophax.random: shape {shape} has 2**32 elements or more, whose indices need "
            "64 bits. Turn on jax_enable_x64, or split the key."
        )
    index = xp.zeros(shape, dtype)
    for axis, length in enumerate(shape if size != 0 else ()):
        index = index * xp.asarray(length, dtype) + jax.lax.broadcasted_iota(dtype, shape, axis)
    return index
