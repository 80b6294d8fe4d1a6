"""Marks the ops that `install()` binds in place of JAX's own code.

An op that is bound while `standing_in` is set gets the parameter `MARK`, and so do the ops of its
derivatives. A marked op may be lowered to XLA's operations where those are faster, and never adds a
collective. An op that a user calls has no mark, and `install()` does not change how it runs.
"""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

import jax

MARK = "for_jax"


class _StandingIn:
    """A flag for each thread: `with standing_in(True):` sets it, and `value` reads it.

    It is part of the key of JAX's caches, so a function is traced once for each value. Adding a
    part to that key makes every jitted function of the process trace again, so the flag is added
    only when `install()` needs it.
    """

    _context: Any = None

    def prepare(self) -> None:
        """Add the flag to JAX's cache key. Call this when the caches will be cleared anyway."""
        if self._context is None:
            self._context = jax.make_user_context(False)

    @property
    def value(self) -> bool:
        return self._context is not None and self._context.value

    def __call__(self, value: bool) -> contextlib.AbstractContextManager[None]:
        if value == self.value:
            return contextlib.nullcontext()
        self.prepare()
        return self._context(value)


standing_in = _StandingIn()


def inherited(rule: Callable[..., Any]) -> Callable[..., Any]:
    """Hide the mark from a primitive's rule, and pass it on to the ops that the rule binds."""

    @functools.wraps(rule)
    def marked(*args: Any, **keywords: Any) -> Any:
        with standing_in(keywords.pop(MARK, False)):
            return rule(*args, **keywords)

    return marked
