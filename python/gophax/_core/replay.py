"""Lets a small call on NumPy arrays skip the checks that an earlier call has passed.

Those checks take several times as long as the kernel, and depend only on shapes and dtypes.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from gophax._core import host
from gophax._core.arrays import Array, Shape

_F = TypeVar("_F", bound=Callable[..., Any])

_MOST_SHAPES = 256  # that one function remembers


class _Replay(NamedTuple):
    kernel: Callable[..., int]  # takes the operands and the result, and returns a status
    reshaped: list[tuple[int, Shape]]  # each argument to reshape: its position, and the op's shape
    result: Shape  # the result's shape, as the op gives it
    dtype: np.dtype[Any]
    answer: Shape | None  # its shape as the function returns it, if that differs


def replayed(function: _F) -> _F:
    """Decorate a public function that hands its arrays, in order, to one op and returns its result.

    A call is watched when its shapes and dtypes are new. If it is small, and the function did no
    more than reshape the op's operands and result, later calls like it go straight to the op.
    Whenever that fails or gives a NaN, the function itself runs. So the function must not look at
    any value unless the op's result has a NaN.
    """
    # By the arguments' shapes and dtypes. None means that such calls cannot be replayed.
    known: dict[tuple[Any, ...], _Replay | None] = {}
    ndarray, empty = np.ndarray, np.empty  # looking them up in `np` at each call is slower

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        key: tuple[Any, ...] = ()
        for x in args:
            if kwargs or type(x) is not ndarray:
                return function(*args, **kwargs)
            key += x.shape, x.dtype
        replay = known.get(key)
        if replay is None:
            if key in known or not args or not all(x.flags.c_contiguous for x in args):
                return function(*args, **kwargs)
            if len(known) >= _MOST_SHAPES:
                known.clear()
            answer, known[key] = _watched(function, args)
            return answer

        kernel, reshaped, shape, dtype, answer_shape = replay
        arrays = [*args, y := empty(shape, dtype)]
        for i, shape in reshaped:
            arrays[i] = args[i].reshape(shape)
        try:
            failed = kernel(*arrays)
        except ValueError:  # an array is not contiguous
            failed = True
        if failed or (greatest := y.item(y.argmax())) != greatest:  # `argmax` finds any NaN
            return function(*args)
        return y if answer_shape is None else y.reshape(answer_shape)

    return cast(_F, call)


def _watched(function: Callable[..., Any], args: Sequence[Array]) -> tuple[Any, _Replay | None]:
    """Return the function's answer, and how to repeat the call if one op did all the work."""
    calls: list[host.Watched] = []
    token = host.watcher.set(calls)
    try:
        answer = function(*args)
    finally:
        host.watcher.reset(token)
    if len(calls) != 1:
        return answer, None
    kernel, arrays = calls[0]
    own = [*args, answer]
    if not kernel or len(arrays) != len(own) or not all(map(_is_reshaped, own, arrays)):
        return answer, None
    y = arrays[-1]
    reshaped = [(i, arrays[i].shape) for i, x in enumerate(args) if x.shape != arrays[i].shape]
    answer_shape = None if answer.shape == y.shape else answer.shape
    return answer, _Replay(kernel, reshaped, y.shape, y.dtype, answer_shape)


def _is_reshaped(x: Any, y: Array) -> bool:
    """Whether x is an array, not empty, that has the memory of y in the same order."""
    if type(x) is not np.ndarray or not x.flags.c_contiguous or not x.size:
        return False
    return (x.ctypes.data, x.size, x.dtype) == (y.ctypes.data, y.size, y.dtype)
