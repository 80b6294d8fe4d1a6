"""Runs gophax's code in the place of JAX's, with results of the types that JAX's would have."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp

from gophax._core import door
from gophax._core.arrays import Array
from gophax._core.jax import compat, marks
from gophax._core.jax.derivatives import sharded_like
from gophax._install.log import require

Function = Callable[..., Any]

# While this is set in a thread, the hooks leave all of that thread's calls to JAX.
suspended: Any = jax.make_user_context(False)
marks.standing_in.prepare()


def require_static(*arrays: Any) -> None:
    require(all(isinstance(n, int) for x in arrays for n in x.shape), "a shape is symbolic")


def require_arrays(*values: Any) -> None:
    """Decline any value but an array, so that JAX takes and refuses what it did before."""
    require(all(map(door.jax_takes, values)), "an argument is not a JAX or NumPy array of numbers")
    require_static(*values)


@contextlib.contextmanager
def for_jax() -> Iterator[None]:
    """Mark the ops bound here as standing in for JAX, and lift any strict rules of promotion."""
    lenient = jax.numpy_dtype_promotion("standard"), jax.numpy_rank_promotion("allow")
    with marks.standing_in(True), lenient[0], lenient[1]:
        yield


def typed_as(expected: Any, ours: Function, *args: Any, **kwargs: Any) -> Any:
    """Call `ours`, and give its results the pytree structure, weak types and shardings of
    `expected`. Decline the call if their shapes or dtypes differ from those."""
    types, tree = jax.tree.flatten(expected)
    with for_jax():
        got = jax.tree.leaves(ours(*args, **kwargs))
    require(
        [(x.shape, x.dtype) for x in got] == [(x.shape, x.dtype) for x in types],
        "JAX gives these arguments a result of another shape or type",
    )
    return jax.tree.unflatten(tree, map(_with_type, got, types))


def _with_type(x: Array, like: Any) -> Array:
    x = compat.with_weak_type(x, like.weak_type)
    return x if like.sharding is None else sharded_like(x, like)


def like_jax(ours: Function, theirs: Function, *args: Any) -> Any:
    """Compute `theirs(*args)` with `ours`. Arguments that `theirs` refuses raise JAX's error."""
    with suspended(True), jax.disable_jit(False):
        expected = jax.eval_shape(theirs, *args)
    return typed_as(expected, ours, *jax.tree.map(jnp.asarray, args))


def export(theirs: Function, *args: Any, **kwargs: Any) -> Function:
    """Export JAX's own code, so that the result loads without gophax."""
    exporter = theirs(*args, **kwargs)

    def without_hooks(*specs: Any, **named_specs: Any) -> Any:
        with suspended(True):
            return exporter(*specs, **named_specs)

    return without_hooks
