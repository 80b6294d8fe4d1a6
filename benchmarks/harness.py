"""Times a call beside its peers (other implementations), checks it, and measures its memory.

An area's module has a list `CASES` of `Case`. Inputs are made only when a case runs:

    def solve(n: int, count: int) -> Contest:
        a, b = ...
        return Contest(
            ours=jitted(linalg.solve, a, b),
            peers={"jnp.linalg": jitted(jnp.linalg.solve, a, b)},
            check=lambda x: np.testing.assert_allclose(a @ x, b),
        )

    CASES = [Case("solve, 10×10, 200,000", partial(solve, 10, 200_000), bar=14)]
"""

import ctypes
import gc
import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jax
import numpy as np

import gophax

Call = Callable[[], Any]

_ROUNDS = 9
_BUDGET = 1.5  # seconds of timing, after which a contender skips the remaining rounds
_SAMPLE = 0.01  # seconds; a quicker call is repeated to fill one sample
_SETTLE = 0.05  # seconds, at most, between one contender and the next
_SCRATCH_KEPT = 1.05  # seconds for which gophax keeps freed scratch


@dataclass(frozen=True)
class Contest:
    ours: Call
    check: Callable[[Any], object]  # raises if our answer is wrong
    peers: Mapping[str, Call] = field(default_factory=dict)
    sample: float = 1  # the share of the batch that the peers do; their times are scaled up


@dataclass(frozen=True)
class Case:
    title: str
    prepare: Callable[[], Contest]
    bar: float | None = None  # the least speed-up wanted over the first peer
    megabytes: float | None = None  # the most memory wanted
    memory: bool = False  # measure memory even if `megabytes` is None
    repeats: int = 1  # how often each contender does the work in one call


@dataclass(frozen=True)
class Outcome:
    answer: Any
    seconds: float
    peer_seconds: dict[str, float]
    megabytes: float | None


def jitted(function: Callable[..., Any], *args: Any, repeats: int = 1) -> Call:
    """Compile function for these arguments. Return a call that runs it `repeats` times, and waits
    for the last result."""
    args = jax.block_until_ready(jax.device_put(args))
    compiled = jax.jit(function).lower(*args).compile()

    def call() -> Any:
        for _ in range(repeats - 1):
            compiled(*args)
        return jax.block_until_ready(compiled(*args))

    return call


def jitted_x64(function: Callable[..., Any], *args: Any) -> Call:
    """As `jitted`, with JAX's 64-bit types enabled if an argument is in double precision."""
    with jax.enable_x64(any(isinstance(x, np.ndarray) and x.dtype.char in "dD" for x in args)):
        return jitted(function, *args)


def matching(ours: Call, peers: Mapping[str, Call], **tolerances: Any) -> Contest:
    """A contest in which our answer must be close to that of the first peer."""
    first = next(iter(peers.values()))
    return Contest(ours, lambda x: np.testing.assert_allclose(x, first(), **tolerances), peers)


def installed(function: Callable[..., Any], *args: Any) -> Call:
    with gophax.install():
        return jitted(function, *args)


def both(check: Callable[[Any], object], function: Callable[..., Any], *args: Any) -> Contest:
    """Unchanged JAX code, compiled with `gophax.install()` and without."""
    return Contest(installed(function, *args), check, {"without": jitted(function, *args)})


def alike(function: Callable[..., Any], *args: Any, tolerance: float = 1e-3) -> Contest:
    """As `both`, where each array must be JAX's, to within `tolerance` times its largest entry."""

    def check(answer: Any) -> None:
        expected = contest.peers["without"]()
        for x, y in zip(jax.tree.leaves(answer), jax.tree.leaves(expected), strict=True):
            np.testing.assert_allclose(
                x, y, atol=tolerance * np.abs(y).max(initial=0), equal_nan=False
            )

    contest = both(check, function, *args)
    return contest


def run(case: Case) -> Outcome:
    contest = case.prepare()
    times = median_times([contest.ours, *contest.peers.values()])
    ours, *peers = (seconds / case.repeats for seconds in times)
    peers = [seconds / contest.sample for seconds in peers]
    if case.memory or case.megabytes is not None:
        answer, megabytes = _with_peak_memory(contest.ours)
    else:
        answer, megabytes = contest.ours(), None
    contest.check(answer)
    return Outcome(answer, ours, dict(zip(contest.peers, peers, strict=True)), megabytes)


def median_times(calls: list[Call], rounds: int = 0) -> list[float]:
    """Warm each call up, and then take them in turn, so that noise falls on all alike."""
    warm_ups = [_time(call, 1) for call in calls]
    repeats = [
        max(round(_SAMPLE / _time(call, 3)), 1) if first < 1 and _time(call, 1) < _SAMPLE else 1
        for call, first in zip(calls, warm_ups, strict=True)
    ]
    samples: list[list[float]] = [[] for _ in calls]
    for _ in range(rounds or _ROUNDS):
        for call, count, times in zip(calls, repeats, samples, strict=True):
            if count * sum(times) < _BUDGET:
                times.append(_time(call, count))
                # XLA frees a call's temporaries after it returns, at the next call's expense.
                time.sleep(min(times[-1] / 4, _SETTLE))
    return [statistics.median(times) for times in samples]


def _time(call: Call, count: int) -> float:
    start = time.perf_counter()
    for _ in range(count):
        call()
    return (time.perf_counter() - start) / count


def _with_peak_memory(call: Call) -> tuple[Any, float | None]:
    """Return the call's answer, and on Linux the peak rise of the resident set. That counts the
    result, XLA's temporaries and the kernel's own scratch."""
    peak_reset = Path("/proc/self/clear_refs")
    if not peak_reset.exists():
        return call(), None
    gc.collect()
    time.sleep(_SCRATCH_KEPT)
    ctypes.CDLL(None).malloc_trim(0)
    peak_reset.write_text("5")  # Linux's code for resetting the peak
    before = _peak_megabytes()
    answer = call()
    return answer, _peak_megabytes() - before


def _peak_megabytes() -> float:
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{figure(seconds / size)} {unit}"
    return f"{figure(seconds / 1e-6)} µs"


def figure(x: float) -> str:
    """x with no exponent, and with two decimals below 10, one below 100, and otherwise none."""
    return f"{x:,.{0 if x >= 100 else 1 if x >= 10 else 2}f}"
