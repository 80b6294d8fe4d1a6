"""What lets one function serve both NumPy and JAX, without importing JAX for NumPy."""

import functools
import itertools
import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypeAlias, TypeVar

import numpy as np

Array: TypeAlias = Any  # NumPy's or JAX's

_P = ParamSpec("_P")
_R = TypeVar("_R")


def is_jax(*values: object) -> bool:
    """Whether any value is a JAX array, tracer, key or sparse array, or a list that holds one."""
    jax = sys.modules.get("jax")
    if jax is None:
        return False
    for value in values:
        if value is None or isinstance(value, (np.ndarray, int, float)):
            continue
        if isinstance(value, (list, tuple)):
            if is_jax(*value):
                return True
        elif isinstance(value, jax.Array) or _is_jax_sparse(value):
            return True
    return False


def _is_jax_sparse(value: object) -> bool:
    sparse = sys.modules.get("jax.experimental.sparse")
    return sparse is not None and isinstance(value, sparse.JAXSparse)


def namespace(*values: object) -> Any:
    """Return `jax.numpy` if any value is JAX's, and else `numpy`."""
    return sys.modules["jax.numpy"] if is_jax(*values) else np


def reshaped(x: Array, shape: Sequence[int]) -> Array:
    """Reshape x. Under explicit sharding, the leading axes that stay keep their split, which
    JAX will not infer if later axes both merge and divide."""
    if is_jax(x):
        jax = sys.modules["jax"]
        sharding = jax.typeof(x).sharding
        kept = sum(itertools.takewhile(bool, map(operator.eq, x.shape, shape)))
        if sharding.mesh.explicit_axes and not any(sharding.spec[kept:]):
            wanted = sharding.update(spec=jax.P(*sharding.spec[:kept]))
            return jax.lax.reshape(x, shape, out_sharding=wanted)
    return x.reshape(shape)


def staged(*static: str) -> Callable[[Callable[_P, _R]], Callable[_P, _R]]:
    """Run a function under `jit` when an argument is JAX's, so that an eager call is one
    dispatch. `static` names its arguments that are not arrays."""

    def decorate(function: Callable[_P, _R]) -> Callable[_P, _R]:
        @functools.cache
        def jitted() -> Any:
            return sys.modules["jax"].jit(function, static_argnames=static, inline=True)

        @functools.wraps(function)
        def call(*args: _P.args, **kwargs: _P.kwargs) -> _R:
            chosen = jitted() if is_jax(*args, *kwargs.values()) else function
            return chosen(*args, **kwargs)

        return call

    return decorate
