"""Times one entry of the survey beside its peers, and checks its answers against theirs."""

import inspect
import itertools
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
import scipy.sparse

import gophax
from benchmarks.harness import Call, median_times
from benchmarks.survey import interfaces
from benchmarks.survey.entry import Array, Draw, Entry, Prepared
from benchmarks.survey.interfaces import Program, Unfit, is_array, is_float, is_sparse

NOTABLE = 100e-6  # seconds. A quicker peer leaves little to time but the cost of a call.

_OUTPACED = 10  # a peer is dropped once it takes this many times as long as another
_GRADIENT = 3  # a gradient that no peer has is compared with this many calls of a peer
_TOLERANCE = {"float32": 1e-3, "float64": 1e-8}  # of the norm. A gradient gets 30 times as much.


class Row(NamedTuple):
    name: str
    interface: str
    precision: str
    size: str
    inputs: str
    seconds: float
    peer: str
    peer_seconds: float
    error: float  # 0 if the answer is within the tolerance
    filling: float  # for a loss that matters, the seconds to fill arrays of the result's size

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds


class Timed(NamedTuple):
    call: Call
    answer: Any
    seconds: float


def measure(
    entry: Entry, wanted: Sequence[str], precisions: Sequence[str], sizes: Sequence[str], seed: int
) -> Iterator[Row]:
    dropped: set[str] = set()
    for size, precision in itertools.product(sizes, precisions):
        with jax.enable_x64(precision == "float64"):
            rows = list(Trial(entry, size, precision, seed, dropped).rows(wanted))
        yield from rows


class Trial:
    """An entry at one size and precision. Its peers are timed once, for all interfaces."""

    def __init__(
        self, entry: Entry, size: str, precision: str, seed: int, dropped: set[str]
    ) -> None:
        self.entry, self.size, self.precision, self.dropped = entry, size, precision, dropped
        self.inputs = entry.inputs(Draw(entry, size, precision, seed))
        self.theirs = entry.jax and Program.of(entry.jax, self.inputs, entry, bcsr=False)
        self.peers: dict[str, Timed] = {}
        for name, peer in entry.peers.items():
            prepare = peer.prepare if isinstance(peer, Prepared) else partial(partial, peer)
            self._enter(self.peers, name, partial(prepare, *self.inputs))
        if self.theirs:
            self._enter(self.peers, "JAX", self.theirs.compiled)
        self.expected = next(iter(self.peers.values())).answer

    def _enter(
        self, found: dict[str, Timed], name: str, make: Callable[[], Call | None], calls: int = 1
    ) -> None:
        """Time a peer. Drop it from later trials if it cannot run, or takes far longer than `calls`
        calls of another."""
        if name in self.dropped and self.peers:
            return
        try:
            call = make()
        except (Unfit, OverflowError, NotImplementedError, ValueError) as error:
            self._leave_out(name, error)
            self.dropped.add(name)
            return
        if call:
            best = min((peer.seconds for peer in self.peers.values()), default=np.inf)
            found[name] = _timed(call)
            if found[name].seconds > max(_OUTPACED * calls * best, NOTABLE):
                self.dropped.add(name)

    def _leave_out(self, name: str, error: Exception) -> None:
        reason = str(error).partition("\n")[0]
        print(f"{self.entry.name}, {self.size}: {name} is left out: {reason}", file=sys.stderr)

    def rows(self, wanted: Sequence[str]) -> Iterator[Row]:
        entry, function = self.entry, self.entry.function
        if "numpy" in wanted:
            yield self._row("numpy", interfaces.on_host(entry, self.inputs))
        if not entry.traced:
            return
        if "eager" in wanted:
            yield self._row("eager", interfaces.eagerly(entry, self.inputs))
        if is_sparse(self.expected) and "nse" in inspect.signature(function).parameters:
            function = partial(function, nse=self.expected.nnz)
        ours = Program.of(function, self.inputs, entry, bcsr=True)
        if "jit" in wanted:
            yield self._row("jit", ours.compiled())
        if "vmap" in wanted:
            yield self._row("vmap", ours.mapped().compiled())
        if "grad" in wanted:
            results = jax.tree.leaves(ours.lowered().out_info)
            if any(map(is_float, results)):
                yield self._row("grad", ours.with_gradient().compiled())
        if "hook" in wanted and (hook := self._hook()):
            yield self._row("hook", hook)

    def _hook(self) -> Call | None:
        """JAX's code under `install()`, if that changes it."""
        if not self.theirs:
            return None
        before = self.theirs.lowered().as_text() if "JAX" in self.peers else ""
        try:
            with gophax.install():
                changed = self.theirs.lowered().as_text() != before
                return self.theirs.compiled() if changed else None
        except (Unfit, OverflowError) as error:
            self._leave_out("the hook", error)
            return None

    def _row(self, interface: str, call: Call) -> Row:
        entry, ours, peers, count, error = self.entry, _timed(call), self.peers, 1, 0.0
        answer, tolerance = ours.answer, _TOLERANCE[self.precision]
        if interface == "vmap" and not entry.batched:
            answer, count = interfaces.first_of_stack(answer), interfaces.STACK
        elif interface == "grad":
            gradient, answer = answer
            slopes: dict[str, Timed] = {}
            if theirs := self.theirs:
                self._enter(slopes, "JAX's gradient", theirs.with_gradient().compiled, _GRADIENT)
            peers, count = (slopes, 1) if slopes else (peers, _GRADIENT)
            # With nothing to compare it with, a gradient need only be finite.
            known = slopes["JAX's gradient"].answer[0] if slopes and not entry.random else gradient
            error = _distance(gradient, known) / 30
        if entry.decode and interface != "hook":
            answer = entry.decode(answer, *self.inputs)
        view = entry.view or (lambda y, *_: y)
        found, expected = (view(_on_host(y), *self.inputs) for y in (answer, self.expected))
        error = np.maximum(error, _distance(found, expected))

        name, peer = min(peers.items(), key=lambda item: item[1].seconds)
        seconds, peer_seconds, filling = ours.seconds, count * peer.seconds, 0.0
        if NOTABLE < peer_seconds < seconds:  # a loss that matters is timed again, with more care
            again = median_times([ours.call, peer.call], rounds=3)
            seconds, peer_seconds = min(seconds, again[0]), min(peer_seconds, count * again[1])
            filling = _filling(ours.answer)
        return Row(
            *(entry.name, interface, self.precision, self.size, _described(self.inputs)),
            *(seconds, name if count == 1 else f"{count} calls of {name}", peer_seconds),
            error=0 if error <= tolerance else error,
            filling=filling,
        )


def _timed(call: Call) -> Timed:
    """The least time of a few calls. After a warm-up come three, or fewer if they fill 0.1 s, and
    then as many as fill 5 ms."""
    times: list[float] = []
    answer = None
    while len(times) < 2 or (sum(times[1:]) < (0.1 if len(times) < 4 else 0.005)):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
        answer = result if answer is None else answer
        del result
    return Timed(call, answer, min(times))


def _filling(answer: Any) -> float:
    """The time that NumPy takes to fill new arrays as large as those of an answer."""
    parts = [vars(y) if scipy.sparse.issparse(y) else y for y in jax.tree.leaves(answer)]
    sizes = [getattr(x, "nbytes", 0) for x in jax.tree.leaves(parts)]
    return _timed(lambda: [np.ones(size, np.uint8) for size in sizes]).seconds


def _on_host(answer: Any) -> Any:
    """The answer in NumPy's arrays. A sparse array gives way to its product with a fixed vector."""

    def dense(y: Any) -> Array:
        if not is_sparse(y):
            return np.asarray(y)
        if not scipy.sparse.issparse(y):
            y = y.to_bcoo() if hasattr(y, "indptr") else y
            data, indices = np.asarray(y.data), np.asarray(y.indices)
            if y.n_batch:  # a slice of rows has one axis of each kind
                rows = np.indices(data.shape)[0]
                data, indices = data.ravel(), np.dstack([rows, indices]).reshape(-1, 2)
            stored = (indices < y.shape).all(1)
            y = scipy.sparse.coo_array((data[stored], indices[stored].T), y.shape)
        return y @ np.cos(np.arange(y.shape[1]))

    return jax.tree.map(dense, answer, is_leaf=is_sparse)


def _distance(found: Any, expected: Any) -> float:
    """The greatest relative distance between their arrays. It is NaN if any is not finite."""
    distances = [0.0]
    for x, y in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        x, y = np.asarray(x, float).ravel(), np.asarray(y, float).ravel()
        distances.append(np.sqrt(((x - y) ** 2).sum() / max((y * y).sum(), 1e-6)))
    return float(np.max(distances))


def _described(inputs: tuple[Any, ...]) -> str:
    """The shapes of the arrays, each of them once."""
    shapes = [
        "×".join(f"{n:,}" for n in x.shape) + (f" of {x.nnz:,} entries" if is_sparse(x) else "")
        for x in inputs
        if is_array(x) and x.dtype != np.uint32
    ]
    return "; ".join(dict.fromkeys(shapes)) or str(inputs[0])
