"""Helpers that let one function serve NumPy and JAX arrays. Only `require_jax` imports JAX."""

import functools
import itertools
import math
import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypeAlias, TypeVar

import numpy as np

Array: TypeAlias = Any  # NumPy's or JAX's
Shape: TypeAlias = tuple[int, ...]

_P = ParamSpec("_P")
_R = TypeVar("_R")

_OLDEST_JAX = (0, 9, 0, 1)

# `isinstance(x, jax.Array)` is slow, so the types that have passed that test are remembered.
JAX_TYPES: set[type] = set()
HOST_TYPES = frozenset([np.ndarray, float, int, bool, str, type(None)])  # known not to be JAX's


def require_jax() -> None:
    """Raise ImportError unless a supported version of JAX is installed."""
    needed = f"gophax: this call needs JAX {'.'.join(map(str, _OLDEST_JAX))} or later"
    try:
        import jax
    except ModuleNotFoundError as error:
        raise ImportError(f"{needed}. Install gophax[jax].") from error
    if jax.__version_info__ < _OLDEST_JAX:
        raise ImportError(
            f"{needed}, but {jax.__version__} is installed. Upgrade JAX, or call gophax's "
            "functions on NumPy arrays."
        )


def is_jax(*values: Any) -> bool:
    """Whether any value is a JAX array, tracer, key or sparse array, or a list that holds one."""
    for value in values:
        kind: Any = type(value)
        if kind in HOST_TYPES:
            continue
        if kind in JAX_TYPES:
            return True
        if (jax := sys.modules.get("jax")) is None:
            return False
        if isinstance(value, (list, tuple)):
            if is_jax(*value):
                return True
        elif library := _sparse_library(kind):
            if library == "jax":
                return True
        elif not isinstance(value, (np.ndarray, np.generic)) and isinstance(value, jax.Array):
            require_jax()
            JAX_TYPES.add(kind)
            return True
    return False


def is_sparse(value: Any) -> bool:
    return _sparse_library(value.__class__) is not None


def is_scipy(value: Any) -> bool:
    return _sparse_library(value.__class__) == "scipy"


@functools.cache
def _sparse_library(kind: type) -> str | None:
    scipy, jax = sys.modules.get("scipy.sparse"), sys.modules.get("jax.experimental.sparse")
    if scipy and issubclass(kind, (scipy.sparray, scipy.spmatrix)):
        return "scipy"
    if jax and issubclass(kind, jax.JAXSparse):
        require_jax()
        return "jax"
    return None


def namespace(*values: object) -> Any:
    """Return `jax.numpy` if any value is JAX's, and else `numpy`."""
    return sys.modules["jax.numpy"] if is_jax(*values) else np


@functools.cache  # dtype.name is slow
def kind_of(dtype: Any) -> str:
    """Return NumPy's letter for a dtype's kind, also for the types of `ml_dtypes`. It is "V" for a
    type that no kernel takes, such as text, objects, keys and extended precision."""
    if not isinstance(dtype, np.dtype):
        return "V"
    if dtype.name in ("complex64", "complex128"):
        return "c"
    kinds = {"bool": "b", "int": "i", "uint": "u", "float": "f", "bfloat": "f"}
    found = [kind for prefix, kind in kinds.items() if dtype.name.startswith(prefix)]
    return found[0] if found and dtype.itemsize <= 8 else "V"


def canonical(xp: Any, dtype: Any) -> np.dtype[Any]:
    """Return the dtype that xp would use for this one. JAX narrows 64 bits unless x64 is on."""
    dtype = np.dtype(dtype)
    return dtype if xp is np else sys.modules["jax"].dtypes.canonicalize_dtype(dtype)


def working(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Return the dtype in which a kernel computes floats of this dtype."""
    return dtype if dtype.itemsize >= 4 else np.dtype(np.float32)


def cast(x: Array, dtype: Any) -> Array:
    """Convert an array or a Python scalar to an array of this dtype. An overflow gives inf."""
    if type(x) is np.ndarray and x.dtype == dtype:
        return x
    if is_jax(x):
        return x if x.dtype == dtype else x.astype(dtype)
    with np.errstate(over="ignore"):
        return np.asarray(x, dtype)


def as_indices(x: Array, dtype: Any) -> Array:
    """Convert indices to a dtype. They are clipped, so that none wraps into the valid range."""
    if x.dtype == dtype:
        return x
    own, wanted = np.iinfo(x.dtype), np.iinfo(dtype)
    if own.max > wanted.max:
        low, high = (np.array(n, x.dtype) for n in (max(own.min, wanted.min), wanted.max))
        x = namespace(x).clip(x, low, high)
    return x.astype(dtype)


def is_symbolic(size: Any) -> bool:
    """Whether a size is one of `jax.export`'s symbolic dimensions. Those can be compared for
    equality, but not ordered."""
    return type(size) is not int and hasattr(size, "dimension_as_value")


def guess(*sizes: Any) -> int:
    """Estimate a product of sizes, to choose a method by. A symbolic size counts as large."""
    return math.prod([1 << 16 if is_symbolic(n) else n for n in sizes])


def reshaped(x: Array, shape: Sequence[int]) -> Array:
    """Reshape x. Under explicit sharding, the unchanged leading axes keep their sharding, which JAX
    cannot infer if later axes are both merged and split."""
    if is_jax(x):
        jax = sys.modules["jax"]
        sharding = jax.typeof(x).sharding
        kept = sum(itertools.takewhile(bool, map(operator.eq, x.shape, shape)))
        if sharding.mesh.explicit_axes and not any(sharding.spec[kept:]):
            wanted = sharding.update(spec=jax.P(*sharding.spec[:kept]))
            return jax.lax.reshape(x, shape, out_sharding=wanted)
    return x.reshape(shape)


def jitted(function: Callable[..., Any], static: Sequence[str]) -> Callable[[], Any]:
    """Return a cached getter of `jit(function)`, so that JAX is not needed until it is called."""
    return functools.cache(
        lambda: sys.modules["jax"].jit(function, static_argnames=static, inline=True)
    )


def staged(*static: str) -> Callable[[Callable[_P, _R]], Callable[_P, _R]]:
    """Run a function under `jit` when any argument is JAX's, so that an eager call is one dispatch.
    `static` names the arguments that are not arrays. The others must have been validated."""

    def decorate(function: Callable[_P, _R]) -> Callable[_P, _R]:
        compiled = jitted(function, static)

        @functools.wraps(function)
        def call(*args: _P.args, **kwargs: _P.kwargs) -> _R:
            chosen = compiled() if is_jax(*args, *kwargs.values()) else function
            return chosen(*args, **kwargs)

        return call

    return decorate
