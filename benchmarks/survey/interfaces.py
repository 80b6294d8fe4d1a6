"""Turns a function and its NumPy or SciPy inputs into a call through each interface."""

import itertools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse
from jax.experimental.sparse import BCOO, BCSR, JAXSparse

from benchmarks.harness import Call
from benchmarks.survey.entry import Array, Entry, Function

INTERFACES = ("numpy", "eager", "jit", "vmap", "grad", "hook")
STACK = 4  # the sets of values that `vmap` gets, if the function has no batch axis of its own
MEMORY = 1e9  # bytes, the most that XLA may plan for a call

_COPIES = 40  # more than the factors that gophax keeps
_nudges = itertools.cycle(range(1, len(INTERFACES) * _COPIES + 1))


class Unfit(Exception):
    """A compiled call would need too much memory."""


def is_array(x: Any) -> bool:
    return isinstance(x, np.ndarray) or scipy.sparse.issparse(x)


def is_sparse(x: Any) -> bool:
    return isinstance(x, JAXSparse) or scipy.sparse.issparse(x)


def is_float(x: Any) -> bool:
    return jnp.issubdtype(x.dtype, jnp.floating)


def on_host(entry: Entry, inputs: tuple[Any, ...]) -> Call:
    function, (first, *rest) = entry.function, inputs
    if not entry.cached:
        return lambda: function(*inputs)
    turns = itertools.cycle(_nudged(first))
    return lambda: function(next(turns), *rest)


def _nudged(x: Array) -> list[Array]:
    """Copies of x whose last digits differ, from each other and from those that the interface
    before got. So no call finds its factors in the cache."""
    eps = np.finfo(x.dtype).eps
    return [x * x.dtype.type(1 + i * eps) for i in itertools.islice(_nudges, _COPIES)]


def _to_jax(x: Any, compressed: bool) -> Any:
    if not is_sparse(x):
        return jnp.asarray(x)
    flags = dict.fromkeys(["indices_sorted", "unique_indices"], bool(x.has_canonical_format))
    if compressed and x.format == "csr":
        return BCSR(jax.device_put((x.data, x.indices, x.indptr)), shape=x.shape, **flags)
    entries = x.tocoo()
    return BCOO(jax.device_put((entries.data, np.stack(entries.coords, 1))), shape=x.shape, **flags)


class Program:
    """A function of JAX's arrays. Sparse ones are taken apart, so every buffer is dense."""

    def __init__(self, function: Function, buffers: list[Array], entry: Entry) -> None:
        self.function, self.buffers, self.entry = function, buffers, entry

    @staticmethod
    def of(function: Function, inputs: tuple[Any, ...], entry: Entry, *, bcsr: bool) -> "Program":
        """With `bcsr`, a CSR input becomes a BCSR. Any other sparse input becomes a BCOO."""
        buffers, tree = jax.tree.flatten([_to_jax(x, bcsr) for x in inputs if is_array(x)])

        def on_buffers(*buffers: Array) -> Any:
            arrays = iter(jax.tree.unflatten(tree, buffers))
            return function(*[next(arrays) if is_array(x) else x for x in inputs])

        return Program(on_buffers, buffers, entry)

    def mapped(self) -> "Program":
        """Map the batch axis if there is one, and otherwise a stack of the first input's values."""
        first, *rest = self.buffers
        if self.entry.random:
            first = jax.random.split(first, len(rest[0]))
        elif not self.entry.batched:
            first = jnp.asarray([np.asarray(first) * (1 + i / 64) for i in range(STACK)])
        axes = (0, *[0 if self.entry.batched else None] * len(rest))
        return Program(jax.vmap(self.function, axes), [first, *rest], self.entry)

    def with_gradient(self) -> "Program":
        """Return the answer, and the gradient of a loss by every float input. The loss depends
        neither on the signs of dense results nor on how sparse ones are stored."""
        floats = [i for i, x in enumerate(self.buffers) if is_float(x)]

        def loss(*buffers: Array) -> tuple[Array, Any]:
            answer = self.function(*buffers)
            parts = filter(is_float, jax.tree.leaves(answer, is_sparse))
            terms = [(y.data if is_sparse(y) else jnp.sqrt(1 + y * y)).sum() for y in parts]
            return sum(terms), answer

        return Program(jax.grad(loss, floats, has_aux=True), self.buffers, self.entry)

    def lowered(self) -> Any:
        """JAX caches this, until `install()` or `uninstall()` clears its caches."""
        return jax.jit(self.function).lower(*self.buffers)

    def compiled(self) -> Call:
        lowered = self.lowered()
        shapes = [x.shape for x in jax.tree.leaves(lowered.out_info)]
        if sum(map(math.prod, shapes)) > MEMORY:  # even compiling this could exhaust the memory
            raise Unfit("its result is too large")
        executable = lowered.compile()
        plan = executable.memory_analysis()
        if (needed := plan.temp_size_in_bytes + plan.output_size_in_bytes) > MEMORY:
            raise Unfit(f"it needs {needed / 1e9:.1f} GB")
        first, *rest = self.buffers
        firsts = jax.device_put(_nudged(np.asarray(first))) if self.entry.cached else [first]
        turns = itertools.cycle(firsts)
        return lambda: jax.block_until_ready(executable(next(turns), *rest))


def eagerly(entry: Entry, inputs: tuple[Any, ...]) -> Call:
    first, *rest = (_to_jax(x, True) if is_array(x) else x for x in inputs)
    firsts = [_to_jax(x, True) for x in _nudged(inputs[0])] if entry.cached else [first]
    function, turns = entry.function, itertools.cycle(firsts)
    return lambda: jax.block_until_ready(function(next(turns), *rest))


def first_of_stack(answer: Any) -> Any:
    def first(y: Any) -> Any:
        if not is_sparse(y):
            return np.asarray(y)[0]
        return type(y)(tuple(x[0] for x in jax.tree.leaves(y)), shape=y.shape[1:])

    return jax.tree.map(first, answer, is_leaf=is_sparse)
