"""`install()` and `uninstall()`. `registry` lists the hooks that they apply and undo."""

import contextlib
import threading
import warnings
from collections.abc import Collection
from typing import Any

from gophax._core import door
from gophax._core.arrays import require_jax

AREAS = ("linalg", "gamma", "sparse")
_COMMON = "export"  # a group of hooks that is installed as long as any area is

_lock = threading.RLock()
_installed: dict[str, dict[str, Any]] = {}  # the changes of each hook, by area


def install(*areas: str) -> contextlib.AbstractContextManager[object]:
    """Make existing JAX code, in this process, use gophax's kernels wherever they are faster.

    `areas` are any of "linalg", "gamma" and "sparse"; none means all. An area that is installed
    already is left as it is. `with gophax.install():` uninstalls, at the end, the areas that it
    added. Each change clears JAX's caches, so the next calls compile again. With `GOPHAX_LOG=1` in
    the environment, each call that reaches a hook says on standard error whether gophax took it.
    """
    for area in areas:
        door.choice("install", "an area", area, AREAS)
    require_jax()
    import jax

    with _lock:
        added = [area for area in dict.fromkeys(areas or AREAS) if area not in _installed]
        skipped = [problem for area in (*added, _COMMON) for problem in _add(area)]
        if added:
            jax.clear_caches()
    if skipped:
        message = f"gophax.install: JAX {jax.__version__} keeps its own code for "
        warnings.warn(message + "; ".join(skipped), RuntimeWarning, stacklevel=2)
    block = contextlib.ExitStack()
    block.callback(_remove, added)
    return block


def uninstall() -> None:
    """Give JAX its own code back. It does nothing if gophax is not installed."""
    _remove(AREAS)


def installed() -> list[str]:
    """The names of the hooks that are in place."""
    with _lock:
        return [name for area in (*AREAS, _COMMON) for name in _installed.get(area, ())]


def _add(area: str) -> list[str]:
    """Install an area, and list the hooks that were skipped because this JAX lacks a name."""
    from gophax._install.patches import Changes, needs
    from gophax._install.registry import HOOKS

    if area in _installed:
        return []
    _installed[area], skipped = {}, []
    # `compat` imports this name only when a hook sets a weak type, so check now that it exists.
    weak_types = needs("jax._src.lax.lax:_convert_element_type")
    for hook in (hook for hook in HOOKS if hook.area == area):
        changes = Changes(hook.name)
        if missing := changes.try_to_apply(weak_types, *hook.patches):
            skipped.append(missing)
        else:
            _installed[area][hook.name] = changes
    return skipped


def _remove(areas: Collection[str]) -> None:
    with _lock:
        leaving = [area for area in _installed if area in areas]
        if not leaving:
            return
        import jax

        if len(leaving) == len(_installed) - 1:  # only _COMMON would be left
            leaving.append(_COMMON)
        for area in leaving:
            for changes in reversed(_installed.pop(area).values()):
                changes.undo()
        jax.clear_caches()
