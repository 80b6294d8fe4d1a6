"""CHOLMOD, of SuiteSparse, as an optional peer. It is called through its C API.

The library is looked for in the folder `peers.HOME`, and then on the system: Debian has it in
libsuitesparse-dev, and conda-forge in suitesparse.
"""

import ctypes
import ctypes.util
import functools
from typing import Any

import numpy as np

from benchmarks import peers


def _fields(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class _Sparse(ctypes.Structure):
    _fields_ = [
        *_fields(ctypes.c_size_t, "nrow ncol nzmax"),
        *_fields(ctypes.c_void_p, "p i nz x z"),
        *_fields(ctypes.c_int, "stype itype xtype dtype sorted packed"),
    ]


class _Dense(ctypes.Structure):
    _fields_ = [
        *_fields(ctypes.c_size_t, "nrow ncol nzmax d"),
        *_fields(ctypes.c_void_p, "x z"),
        *_fields(ctypes.c_int, "xtype dtype"),
    ]


@functools.cache
def library() -> Any:
    """The library, or None."""
    own = next(map(str, peers.HOME.glob("lib/libcholmod.so*")), None)
    if not (path := own or ctypes.util.find_library("cholmod")):
        return None
    found = ctypes.CDLL(path)
    found.cholmod_analyze.restype = ctypes.c_void_p
    found.cholmod_solve.restype = ctypes.POINTER(_Dense)
    return found


class Cholmod:
    """The analysis of a symmetric SciPy matrix in CSR or CSC, with CHOLMOD's default settings."""

    def __init__(self, a: Any) -> None:
        # The buffer stands for a `cholmod_common`, with room to spare.
        self._n, self._common = a.shape[0], ctypes.create_string_buffer(1 << 14)
        self._pattern = [np.asarray(x, np.int32) for x in (a.indptr, a.indices)]
        indptr, indices = (x.ctypes.data for x in self._pattern)
        self._a = _Sparse(self._n, self._n, a.nnz, indptr, indices, None, a.data.ctypes.data)
        # An `stype` of 1 reads one triangle, and an `xtype` of 1 means real values.
        self._a.stype = self._a.xtype = self._a.sorted = self._a.packed = 1
        library().cholmod_start(self._common)
        self._factor = ctypes.c_void_p(
            library().cholmod_analyze(ctypes.byref(self._a), self._common)
        )

    def solve(self, data: Any, b: Any) -> Any:
        """Factor the matrix with these values, and solve for one vector."""
        self._a.x = data.ctypes.data
        library().cholmod_factorize(ctypes.byref(self._a), self._factor, self._common)
        right = _Dense(self._n, 1, self._n, self._n, b.ctypes.data, None, 1)
        found = library().cholmod_solve(0, self._factor, ctypes.byref(right), self._common)
        x = np.frombuffer(ctypes.string_at(found.contents.x, 8 * self._n))
        library().cholmod_free_dense(ctypes.byref(found), self._common)
        return x

    def __del__(self) -> None:
        library().cholmod_free_factor(ctypes.byref(self._factor), self._common)
        library().cholmod_finish(self._common)
