"""Runs an op on NumPy arrays.

An operand is copied only if it is not a C-contiguous, aligned array in the machine's byte order.
"""

import array
import contextvars
import functools
import math
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gophax._core import library
from gophax._core.constants import Status
from gophax._core.signature import DTYPE_CODES, Spec, signature_of

# Installing a handler for Ctrl-C costs three system calls, which is more than a small op takes. So
# a small call first runs without one. If it reaches the timeout, it is cancelled and run again.
_FEW_NUMBERS = 4096  # the most elements in a small call's operands and results together
_TIMEOUT_NS = 20_000_000
_UNTIL_INTERRUPTED, _UNTIL_DONE = -1, 0  # the timeouts to which capi/python.c gives these meanings

_CACHE_LINE = 64  # bytes
_WORTH_ALIGNING = 1 << 17  # bytes. Fewer are copied in about the time that aligning them takes.

# While replay.py watches a function, `watcher` holds a list, to which each `run` appends a pair.
# The first item runs the op again on arrays of the same shapes and dtypes, and returns the status;
# it is None for a large call. The second is the call's operands, followed by its results.
Watched = tuple[Callable[..., int] | None, list[NDArray[Any]]]
watcher: contextvars.ContextVar[list[Watched] | None] = contextvars.ContextVar(
    "watcher", default=None
)


def run(
    name: str, operands: Sequence[Any], keywords: Mapping[str, Any]
) -> tuple[NDArray[Any], ...]:
    arrays = []
    key: list[Any] = [name, tuple(keywords.items())]
    for operand in operands:
        x = np.asarray(operand, None, "C")
        if not (x.dtype.isnative and x.flags.aligned):
            x = x.astype(x.dtype.newbyteorder("="))
        arrays.append(x)
        key += x.shape, x.dtype
    call, description, specs, small = _plan(*key)
    for shape, dtype in specs:
        arrays.append(np.empty(shape, dtype) if small else _aligned(shape, dtype))
    if (calls := watcher.get()) is not None:
        calls.append(
            (functools.partial(call, _TIMEOUT_NS, *description) if small else None, arrays)
        )

    # A large call skips the attempt with a timeout, and goes on as if that had been cancelled.
    status = call(_TIMEOUT_NS, *description, *arrays) if small else Status.CANCELLED
    if status:
        if status == Status.CANCELLED and threading.get_ident() == threading.main_thread().ident:
            status = call(_UNTIL_INTERRUPTED, *description, *arrays)
        if status == Status.CANCELLED:
            # Either this is not the main thread, or Ctrl-C came and Python's handler did not raise.
            status = call(_UNTIL_DONE, *description, *arrays)
        if status:
            library.fail(status, keywords["label"])
    return tuple(arrays[len(operands) :])


def _aligned(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Return an empty array that, if it is large, starts on a cache line. Vectors are then stored
    faster, and JAX can take the array over without a copy."""
    size = math.prod(shape)
    if size * dtype.itemsize < _WORTH_ALIGNING:
        return np.empty(shape, dtype)
    memory = np.empty(size + _CACHE_LINE, dtype)
    start = -memory.ctypes.data % _CACHE_LINE // dtype.itemsize
    return memory[start : start + size].reshape(shape)


@functools.lru_cache(maxsize=1024)
def _plan(
    name: str, keywords: tuple[tuple[str, Any], ...], *shapes_and_dtypes: Any
) -> tuple[Callable[..., int], tuple[Any, ...], list[tuple[Any, ...]], bool]:
    """Return the parts of a call that do not depend on its data: the function, the arguments that
    come before the arrays, the shape and dtype of each result, and whether the call is small."""
    signature = signature_of(name)
    args = list(map(Spec, shapes_and_dtypes[::2], shapes_and_dtypes[1::2]))
    results = signature.infer(args, dict(keywords))
    description = (
        name.encode(),
        array.array("q", signature.encode(dict(keywords))),
        bytes(DTYPE_CODES[x.dtype] for x in args),
        bytes(DTYPE_CODES[x.dtype] for x in results),
    )
    small = sum(math.prod(x.shape) for x in args + results) <= _FEW_NUMBERS
    return library.runner(), description, [tuple(x) for x in results], small
