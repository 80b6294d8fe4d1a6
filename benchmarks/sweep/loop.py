"""Makes a sequential program of one call."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.harness import Contest, alike, both

_NUMBERS = 20_000  # the first argument's size times the number of steps is about this


@dataclass(frozen=True)
class Row:
    title: str
    function: Callable[..., Any]  # its results must be real, and unique up to sign
    arguments: Callable[[int], tuple[Any, ...]]  # for a size. The first is a real array.
    random: bool = False  # the values are gophax's own, and are only checked to be finite


@dataclass(frozen=True)
class Probe:
    """A call for which the module `thresholds` finds the least size at which a kernel pays."""

    name: str  # the key of its thresholds, which its hook passes to `choice.pays` as `Work.name`
    function: Callable[..., Any]
    arguments: Callable[[int], tuple[Any, ...]]  # for a size. The first is an array of numbers.
    least: int  # of the sizes to try
    most: int
    x64: bool = False
    saves_memory: bool = False  # if so, the kernel is used from twice `most`, even if no faster
    handicap: float = 0  # seconds that the kernel must save per step, beyond thresholds._MARGIN


def gradient(row: Row) -> Row:
    """The gradient with respect to the first argument."""
    function = jax.grad(lambda *args: _total(row.function(*args)))
    return Row(f"gradient of {row.title}", function, row.arguments, row.random)


def _total(results: Any) -> jax.Array:
    # Fourth powers ignore signs and, unlike squares, have no fixed sum in an orthogonal matrix.
    return sum((jnp.sum(y**4) for y in jax.tree.leaves(results)), jnp.float32(0))


def steps_for(first: Any) -> int:
    return int(np.clip(_NUMBERS // first.size, 2, 1000))


def in_a_loop(function: Callable[..., Any]) -> Callable[..., Any]:
    def program(first: jax.Array, *rest: Any) -> Any:
        # The first argument comes from the step before, so that XLA cannot hoist the call.
        def step(carry: Any, _: None) -> Any:
            x, results = carry
            x = x + 1e-30 * sum(abs(y.ravel()[0]) for y in jax.tree.leaves(results))
            return (x, function(x, *rest)), None

        start = jax.tree.map(jnp.zeros_like, jax.eval_shape(function, first, *rest))
        return jax.tree.map(abs, jax.lax.scan(step, (first, start), length=steps_for(first))[0][1])

    return program


def contest(row: Row, size: int) -> Callable[[], Contest]:
    program = in_a_loop(row.function)

    def is_finite(results: Any) -> None:
        assert all(np.isfinite(y).all() for y in jax.tree.leaves(results))

    def prepare() -> Contest:
        args = row.arguments(size)
        return (
            both(is_finite, program, *args) if row.random else alike(program, *args, tolerance=1e-2)
        )

    return prepare
