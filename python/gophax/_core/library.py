"""Loads and calls the shared library. It loads at first use, so a process can fork until then."""

import ctypes
import functools
import json
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from gophax._core import builds, rlimits
from gophax._core.constants import MAX_THREADS, Status

_loading = threading.Lock()
_loaded: ctypes.CDLL | None = None
_loader_pid = 0  # the process that loaded it. In a forked child, Go's runtime cannot run.
_threads_asked = 0  # by `set_num_threads`, which may run before the library is loaded

# A child must not inherit the lock while another thread holds it.
os.register_at_fork(
    before=_loading.acquire, after_in_parent=_loading.release, after_in_child=_loading.release
)


class OutOfRangeError(IndexError, ValueError):
    """An array of indices holds one that is out of range."""


_ERRORS = {Status.INVALID: ValueError, Status.RANGE: OutOfRangeError, Status.MEMORY: MemoryError}


def load() -> ctypes.CDLL:
    global _loaded, _loader_pid
    if _loaded is None:
        with _loading:
            if _loaded is None:
                _loaded, _loader_pid = _open(builds.choose()), os.getpid()
    return _loaded


def _open(path: Path) -> ctypes.CDLL:
    if not path.exists():
        raise ImportError(f"gophax: {path} is missing. In a checkout, run `make lib`.")
    rlimits.check()
    library = ctypes.CDLL(str(path))
    library.gophax_last_error.restype = ctypes.c_char_p
    library.gophax_private_describe.restype = ctypes.c_char_p
    if _threads_asked:
        library.gophax_set_num_threads(_threads_asked)
    return library


@functools.cache
def runner() -> Callable[..., int]:
    """Return the built-in function of capi/python.c, which costs a tenth of a ctypes call."""
    make = ctypes.PYFUNCTYPE(ctypes.py_object)(("gophax_private_python_runner", load()))
    function: Callable[..., int] = make()
    return function


def fail(status: int, label: str) -> NoReturn:
    """Raise the error of this thread's latest call into the library."""
    message = load().gophax_last_error().decode(errors="replace")
    raise _ERRORS.get(status, RuntimeError)(f"gophax.{label}: {message}")


@functools.cache
def table() -> dict[str, Any]:
    """Return the description of every op, by name."""
    text = load().gophax_private_describe()
    if text is None:
        fail(-1, "table")
    ops: dict[str, Any] = json.loads(text)
    return ops


def set_num_threads(n: int) -> None:
    global _threads_asked
    if not 0 <= n <= MAX_THREADS:
        raise ValueError(
            f"gophax.set_num_threads: n is {n}, but must be from 1 to {MAX_THREADS}, "
            "or 0 for the default."
        )
    with _loading:
        _threads_asked = n
    if _loader_pid == os.getpid() and (status := load().gophax_set_num_threads(n)):
        fail(status, "set_num_threads")


def num_threads() -> int:
    return _queried(load().gophax_num_threads())


def num_threads_if_known() -> int | None:
    """Return the number of threads, or None. It loads nothing, and works in a forked child."""
    return num_threads() if _loader_pid == os.getpid() else _threads_asked or None


def vector_bits() -> int:
    return _queried(load().gophax_vector_bits())


def _queried(answer: int) -> int:
    """Return the library's answer to a query, or raise if it is negative, which means failure."""
    if answer < 0:
        fail(answer, "info")
    return answer
