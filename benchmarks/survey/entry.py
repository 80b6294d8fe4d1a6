"""What the survey must know about a function, and the source of its inputs."""

import operator
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

import gophax
from benchmarks.harness import Call

Array = Any
Function = Callable[..., Any]

SIZES = {"small": 24, "middling": 12_000, "large": 400_000}  # roughly the numbers in an input


class Prepared(NamedTuple):
    """A peer with a set-up that is not timed. Given the arguments, `prepare` returns the call to
    time, or None if the peer is missing or does not take them."""

    prepare: Callable[..., Call | None]


@dataclass(frozen=True)
class Entry:
    """A public function. Our call, the peers and JAX's code all take what `inputs` returns."""

    name: str  # as in "sparse.add", or "sparse.matmul/vector" if the function has several entries
    inputs: Callable[["Draw"], tuple[Any, ...]]  # NumPy or SciPy arrays, and static values
    peers: Mapping[str, Function | Prepared]  # on those arrays. The first checks our answer.
    jax: Function | None = None  # JAX's own code: a peer, and under `install()` the hook
    ours: Function | None = None  # by default, the function of that name
    view: Function | None = None  # view(answer, *inputs) is what answers must have in common
    decode: Function | None = None  # decode(answer, *inputs) puts our answer in the peers' form
    share: float = 1  # multiplies the large size; its square root multiplies the middling one
    batched: bool = False  # the first axis of every array is a batch
    cached: bool = False  # gophax would reuse its factors, so each call needs new values
    random: bool = False  # the first input is a key, and no two samplers draw alike
    traced: bool = True  # it takes JAX's arrays too

    @property
    def function(self) -> Function:
        return self.ours or operator.attrgetter(self.name.partition("/")[0])(gophax)


class Draw:
    """Random inputs for one entry. `n` is within a factor of 1.5 of the size that was asked for."""

    def __init__(self, entry: Entry, size: str, precision: str, seed: int) -> None:
        self.rng = np.random.default_rng([seed, zlib.crc32(f"{entry.name} {size}".encode())])
        self.dtype = np.dtype(precision)
        n = SIZES[size] * entry.share ** (list(SIZES).index(size) / 2)
        self.n = self.between(n / 1.5, n * 1.5)

    def between(self, low: float, high: float) -> int:
        """A whole number whose logarithm is uniform."""
        return round(low * (max(high, low) / low) ** self.rng.random())

    def uniform(self, *shape: int, low: float = 0.1, high: float = 1) -> Array:
        return self.rng.uniform(low, high, shape).astype(self.dtype)

    def normal(self, *shape: int) -> Array:
        return self.rng.standard_normal(shape).astype(self.dtype)

    def below(self, bound: Any, *shape: int) -> Array:
        return self.rng.integers(bound, size=shape, dtype=np.int32)
