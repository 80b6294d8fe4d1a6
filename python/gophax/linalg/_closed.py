"""Recognises a function that depends on its argument alone, so that one compilation of it serves
every later call. Any other function may read values that change, and must be traced each time."""

import dis
import functools
import sys
from collections.abc import Callable
from types import CodeType, FunctionType, ModuleType
from typing import Any


def closed(f: Callable[..., Any]) -> Callable[..., Any] | None:
    """Return f if it is a function of `jax.numpy`. If it is Python code that reads nothing but its
    argument and JAX's modules, return a copy that is always the same object. Else return None."""
    if getattr(sys.modules["jax.numpy"], str(getattr(f, "__name__", "")), None) is f:
        return f
    if type(f) is not FunctionType or f.__closure__ or f.__defaults__ or f.__kwdefaults__:
        return None
    if (names := _global_names(f.__code__)) is None:
        return None
    read = tuple((name, f.__globals__.get(name)) for name in names)
    in_jax = all(type(x) is ModuleType and x.__name__.split(".")[0] == "jax" for _, x in read)
    return _rebuilt(f.__code__, read) if in_jax else None


@functools.lru_cache
def _global_names(code: CodeType) -> tuple[str, ...] | None:
    """The global names that some code reads, or None if it may reach values by other means."""
    steps = list(dis.get_instructions(code))
    if any(step.opname in ("IMPORT_NAME", "MAKE_FUNCTION", "STORE_GLOBAL") for step in steps):
        return None
    return tuple(step.argval for step in steps if step.opname == "LOAD_GLOBAL")


@functools.lru_cache
def _rebuilt(code: CodeType, read: tuple[tuple[str, ModuleType], ...]) -> Callable[..., Any]:
    return FunctionType(code, dict(read))
