"""Asks the CUDA build how it would run a call."""

import ctypes
from collections.abc import Mapping, Sequence
from typing import Any

from gophax._core import library
from gophax._core.constants import Coverage
from gophax._core.signature import DTYPE_CODES, Shaped, Signature


class _Buffer(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("dtype", ctypes.c_int32),
        ("rank", ctypes.c_int32),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
    )


def _words(values: Sequence[int]) -> Any:
    return (ctypes.c_int64 * len(values))(*values)


def coverage(signature: Signature, operands: Sequence[Shaped], keywords: Mapping[str, Any]) -> int:
    """Return how the call would run, as a `Coverage`: on the host, on the GPU while the host waits,
    or only queued on the GPU. The operands' shapes must be static."""
    if not signature.cuda:
        return Coverage.ON_HOST
    results, params = signature.infer(operands, keywords), signature.encode(keywords)
    # The addresses are never read, but must be far enough apart to pass the check for overlap.
    buffers = [
        _Buffer(place << 56, DTYPE_CODES[x.dtype], len(x.shape), _words(x.shape))
        for place, x in enumerate([*operands, *results], 1)
    ]
    answer: int = library.load().gophax_private_cuda_coverage(
        signature.name.encode(),
        (_Buffer * len(buffers))(*buffers),
        ctypes.c_size_t(len(operands)),
        ctypes.c_size_t(len(results)),
        _words(params),
        ctypes.c_size_t(len(params)),
    )
    return answer
