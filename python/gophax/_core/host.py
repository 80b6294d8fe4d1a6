"""Runs an op on NumPy arrays, through ctypes and without a copy."""

import array
import functools
import threading
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gophax._core import library
from gophax._core.signature import DTYPES, Spec, signature_of

_CODES = {dtype: code for code, dtype in DTYPES.items()}
_REQUEST_WORDS = 11  # in a request of capi/entry.h
_BUFFER_WORDS = 3  # in a gophax_buffer


class _Plan(NamedTuple):
    """All of a call but its data. It is kept, since ctypes takes long to build structs."""

    results: list[Spec]
    constants: "array.array[int]"  # the op's name, its parameters and the shapes
    request: "array.array[int]"  # a request and then its buffers, less their addresses


def run(
    name: str, operands: Sequence[Any], keywords: Mapping[str, Any]
) -> tuple[NDArray[Any], ...]:
    arrays = [_dense(x) for x in operands]
    plan = _plan(name, tuple([(x.shape, x.dtype) for x in arrays]), tuple(keywords.items()))
    results = [np.empty(*spec) for spec in plan.results]

    request = plan.request[:]
    address = request.buffer_info()[0]
    request[2] += address  # args
    request[4] += address  # results
    for i, x in enumerate(arrays + results):
        request[_REQUEST_WORDS + _BUFFER_WORDS * i] = x.ctypes.data

    call = library.load().gophax_private_run
    status = call(address, threading.get_ident() == threading.main_thread().ident)
    if status == library.CANCELLED:
        # Python has run its SIGINT handler by now, and that did not raise.
        status = call(address, False)
    if status:
        library.fail(status, keywords["label"])
    return tuple(results)


def _dense(x: Any) -> NDArray[Any]:
    dense = np.asarray(x, order="C")
    if dense.dtype.isnative and dense.flags.aligned:
        return dense
    return dense.astype(dense.dtype.newbyteorder("="))


@functools.lru_cache(maxsize=1024)
def _plan(name: str, operands: tuple[Any, ...], keywords: tuple[tuple[str, Any], ...]) -> _Plan:
    signature = signature_of(name)
    args = [Spec(*x) for x in operands]
    results = signature.infer(args, dict(keywords))
    params = signature.encode(dict(keywords))

    constants = array.array("q", params + [n for spec in args + results for n in spec.shape])
    name_offset = 8 * len(constants)
    constants.frombytes(name.encode() + bytes(-len(name) % 8))
    base = constants.buffer_info()[0]

    first_arg = 8 * _REQUEST_WORDS
    first_result = first_arg + 8 * _BUFFER_WORDS * len(args)
    words = [base + name_offset, len(name), first_arg, len(args), first_result, len(results)]
    words += [base, len(params), 0, 0, 0]
    shape_address = base + 8 * len(params)
    for shape, dtype in args + results:
        words += [0, _CODES[dtype] | len(shape) << 32, shape_address]
        shape_address += 8 * len(shape)
    return _Plan(results, constants, array.array("q", words))
