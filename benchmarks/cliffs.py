"""Doubles the order of each family of sparse systems, to find where a switch of method is costly.

A step is the growth of gophax's time over one doubling, divided by that of SuperLU's. Each call has
a new sparsity pattern. The table gives the worst step, for one system and for `vmap` of `spsolve`.
Each cell ends with gophax's time at the largest order that was timed.
"""

import time
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
import scipy.sparse as sp
from jax.experimental.sparse.linalg import spsolve
from scipy.sparse.linalg import splu

import gophax
from benchmarks.harness import Call, duration
from benchmarks.large_solves import residual_is_small, with_new_pattern
from benchmarks.matrices import FAMILIES

ORDERS, BATCHES = 2 ** np.arange(6, 17), (1, 2, 8)
LONGEST = 0.1  # seconds; once a solver's call takes this long, it is not timed at larger orders


def _superlu(a: Any, b: Any) -> Call:
    columns = a.tocsc()
    return lambda: splu(columns).solve(b)


def _one(a: Any, b: Any) -> Call:
    renewed = with_new_pattern(a)
    return lambda: gophax.sparse.solve(renewed(), b)


def _batch(a: Any, b: Any, count: int) -> Call:
    # A small matrix has the same analysis in a batch of any size. So each size starts its new
    # patterns at a different entry, or it would find another size's analyses in the cache.
    data, renewed = a.data * np.linspace(1, 2, count)[:, None], with_new_pattern(a, 16 * count)
    with jax.enable_x64(), gophax.install("sparse"):
        data, indptr, b = jax.device_put((data, a.indptr, b))
        mapped = jax.jit(jax.vmap(lambda *args: spsolve(*args), (0, None, None, None)))
        compiled = mapped.lower(data, a.indices, indptr, b).compile()
    return lambda: np.asarray(compiled(data, renewed().indices, indptr, b))[0]


def _least_time(call: Call) -> float:
    times: list[float] = []
    while len(times) < 2 or (len(times) < 12 and sum(times) < 0.03):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def _times(make: Callable[[int], Any], count: int) -> list[float]:
    """The time at each order, for a batch of `count` systems. A count of 0 stands for SuperLU."""
    times: list[float] = []
    while len(times) < len(ORDERS) and max(times, default=0) < LONGEST:
        a = sp.csr_array(make(int(ORDERS[len(times)])))
        a.indices, a.indptr = a.indices.astype(np.int32), a.indptr.astype(np.int32)
        b = np.random.default_rng(0).normal(size=a.shape[0])
        call = _superlu(a, b) if count == 0 else _one(a, b) if count == 1 else _batch(a, b, count)
        if count > 0:
            residual_is_small(a, b, call())
        times.append(_least_time(call))
    return times


def _worst_step(ours: list[float], superlu: list[float]) -> str:
    # Where SuperLU has become too slow to time, its time is assumed to double with the order.
    theirs = np.r_[np.divide(superlu[1:], superlu[:-1]), np.full(len(ORDERS), 2)]
    steps = np.divide(ours[1:], ours[:-1]) / theirs[: len(ours) - 1]
    last = f"{duration(ours[-1])} at {ORDERS[len(ours) - 1]:,}"
    return f"{steps.max():.1f} at {ORDERS[steps.argmax() + 1]:,}; {last}"


def report(words: str) -> None:
    print("| Family | One system | Batch of 2 | Batch of 8 |\n|---|---|---|---|")
    for name, make in FAMILIES.items():
        if words in name:
            superlu = _times(make, 0)
            cells = [_worst_step(_times(make, count), superlu) for count in BATCHES]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
