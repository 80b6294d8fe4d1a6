"""MKL's compact routines, an optional peer. Like ours they pack matrices, but they never pivot."""

import ctypes
import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from benchmarks import peers

Array = Any

# From mkl_types.h.
_ROW_MAJOR, _NO_TRANS, _UPPER, _LOWER, _NON_UNIT, _UNIT, _LEFT = 101, 111, 121, 122, 131, 132, 141

_PART = 1 << 18  # numbers that a thread packs at once. Of 2¹⁶, 2¹⁸ and 2²¹, this is the fastest.


Pointer = ctypes.c_void_p
# A routine gets MKL, a pair of the format and the number of the packed matrices, and a pointer
# to each packed operand.
Routine = Callable[..., None]


def solver(a: Array, b: Array) -> Callable[[], Array] | None:
    """A call that solves float32 systems into one array that it reuses, if MKL is there."""
    (n, k), one, x = b.shape[1:], ctypes.c_float(1), np.empty_like(b)

    def solve(mkl: Any, packing: tuple[int, int], lu: Pointer, y: Pointer) -> None:
        mkl.mkl_sgetrfnp_compact(_ROW_MAJOR, n, n, lu, n, _info(), *packing)
        for triangle, diagonal in ((_LOWER, _UNIT), (_UPPER, _NON_UNIT)):
            kind = _ROW_MAJOR, _LEFT, triangle, _NO_TRANS, diagonal
            mkl.mkl_strsm_compact(*kind, n, k, one, lu, n, y, k, *packing)

    return _on_all_cores(solve, lambda: x, a, b)


def cholesky(a: Array, *, reuse: bool) -> Callable[[], Array] | None:
    """A call that factors float32 matrices, if MKL is there. It leaves the upper triangle of `a`
    above each factor. Its result is a new array, or with `reuse` the same one each time."""
    n, low = a.shape[-1], np.empty_like(a)

    def factor(mkl: Any, packing: tuple[int, int], packed: Pointer) -> None:
        mkl.mkl_spotrf_compact(_ROW_MAJOR, _LOWER, n, packed, n, _info(), *packing)

    return _on_all_cores(factor, lambda: low if reuse else np.empty_like(a), a)


def _info() -> Any:
    return ctypes.byref(ctypes.c_int())


def _on_all_cores(
    routine: Routine, result: Callable[[], Array], *operands: Array
) -> Callable[[], Array] | None:
    """A call that packs the operands, runs `routine`, and unpacks the last one into `result()`."""
    if (path := peers.mkl_path()) is None:
        return None
    mkl, (count, n, k), threads = ctypes.CDLL(path), operands[-1].shape, os.cpu_count() or 1
    form, part = mkl.mkl_get_format_compact(), max(_PART // n**2 // 16, 1) * 16
    pool = ThreadPoolExecutor(threads)
    workspaces = np.empty((threads, len(operands), part * n * max(n, k) + 16), np.float32)

    @functools.cache
    def addresses(first: int, stride: int) -> Array:
        """MKL takes a batch as a table of pointers, one to each matrix."""
        return first + stride * np.arange(count)

    def work(tables: list[int], thread: int) -> None:
        mkl.MKL_Set_Num_Threads_Local(1)
        packs = [Pointer(area.ctypes.data + 63 & -64) for area in workspaces[thread]]
        for first in range(thread * part, count, threads * part):
            packing = form, min(part, count - first)
            *sources, target = (Pointer(table + 8 * first) for table in tables)
            for x, source, pack in zip(operands, sources, packs, strict=True):
                width = x.shape[-1]
                mkl.mkl_sgepack_compact(_ROW_MAJOR, n, width, source, width, pack, width, *packing)
            routine(mkl, packing, *packs)
            mkl.mkl_sgeunpack_compact(_ROW_MAJOR, n, k, target, k, packs[-1], k, *packing)

    def call() -> Array:
        x = result()
        tables = [addresses(y.ctypes.data, y.strides[0]).ctypes.data for y in (*operands, x)]
        list(pool.map(functools.partial(work, tables), range(threads)))
        return x

    return call
