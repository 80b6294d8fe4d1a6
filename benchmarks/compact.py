"""MKL's compact routines, an optional peer. Like ours they pack matrices, but they never pivot."""

import ctypes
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


def solver(a: Array, b: Array) -> Callable[[], Array] | None:
    """A call that packs, solves and unpacks float32 systems on all cores, if MKL is there."""
    if (path := peers.mkl_path()) is None:
        return None
    mkl, (count, n, k), threads = ctypes.CDLL(path), b.shape, os.cpu_count() or 1
    form, part = mkl.mkl_get_format_compact(), max(_PART // n**2 // 16, 1) * 16
    x, pool, one = np.empty_like(b), ThreadPoolExecutor(threads), ctypes.c_float(1)
    # MKL takes a batch as a table of pointers, one to each matrix.
    tables = [y.ctypes.data + y.strides[0] * np.arange(count) for y in (a, b, x)]
    workspaces = np.empty((threads, 2, part * n * max(n, k) + 16), np.float32)

    def work(thread: int) -> None:
        mkl.MKL_Set_Num_Threads_Local(1)
        lu, y = (ctypes.c_void_p(area.ctypes.data + 63 & -64) for area in workspaces[thread])
        info, starts = ctypes.byref(ctypes.c_int()), [table.ctypes.data for table in tables]
        for first in range(thread * part, count, threads * part):
            size = min(part, count - first)
            of_a, of_b, of_x = (ctypes.c_void_p(start + 8 * first) for start in starts)
            mkl.mkl_sgepack_compact(_ROW_MAJOR, n, n, of_a, n, lu, n, form, size)
            mkl.mkl_sgepack_compact(_ROW_MAJOR, n, k, of_b, k, y, k, form, size)
            mkl.mkl_sgetrfnp_compact(_ROW_MAJOR, n, n, lu, n, info, form, size)
            for triangle, diagonal in ((_LOWER, _UNIT), (_UPPER, _NON_UNIT)):
                kind = _ROW_MAJOR, _LEFT, triangle, _NO_TRANS, diagonal
                mkl.mkl_strsm_compact(*kind, n, k, one, lu, n, y, k, form, size)
            mkl.mkl_sgeunpack_compact(_ROW_MAJOR, n, k, of_x, k, y, k, form, size)

    def solve(_: Any = (a, b)) -> Array:  # the default keeps a and b alive
        list(pool.map(work, range(threads)))
        return x

    return solve
