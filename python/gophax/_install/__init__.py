"""`install()`. Each area has a module of hooks, which `patches` makes and `choice` rules."""

import importlib
import threading
import warnings
from collections.abc import Collection
from typing import Any

from gophax._core import door
from gophax._core.arrays import require_jax

AREAS = ("linalg", "gamma", "sparse")
_COMMON = "export"  # stays while any area does

_lock = threading.RLock()
_installed: dict[str, dict[str, Any]] = {}  # the patches of each hook, by area


class Installation:
    """What `install` returns. As a context manager it undoes, on exit, what that call did."""

    def __init__(self, areas: Collection[str]) -> None:
        self._areas = areas

    def __enter__(self) -> "Installation":
        return self

    def __exit__(self, *_: object) -> None:
        _remove(self._areas)


def install(*areas: str) -> Installation:
    """Make plain JAX code, in this process, use gophax's kernels wherever they are faster.

    `areas` are any of "linalg", "gamma" and "sparse"; none means all. An area that is installed
    already is left as it is. `with gophax.install():` uninstalls, at the end, the areas that it
    added. Both clear JAX's caches, so the next calls compile again.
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
    return Installation(added)


def uninstall() -> None:
    """Give JAX its own code back. It does nothing if gophax is not installed."""
    _remove(AREAS)


def installed() -> list[str]:
    with _lock:
        return [name for area in (*AREAS, _COMMON) for name in _installed.get(area, ())]


def hooks_of(area: str) -> dict[str, Any]:
    """An area's hooks, by the names under which `gophax.info()` lists them."""
    return importlib.import_module(f"{__name__}.{area}").HOOKS


def _add(area: str) -> list[str]:
    """Install an area, and say which of its hooks this JAX has no place for."""
    from gophax._install.patches import Patches

    if area in _installed:
        return []
    hooks, skipped = hooks_of(area), []
    _installed[area] = {}
    for name, hook in hooks.items():
        patches = Patches()
        try:
            hook(patches)
            _installed[area][name] = patches
        except (AttributeError, ImportError, KeyError) as error:
            patches.undo()
            skipped.append(f"{name} ({error})")
    return skipped


def _remove(areas: Collection[str]) -> None:
    with _lock:
        leaving = [area for area in _installed if area in areas]
        if not leaving:
            return
        import jax

        if len(leaving) == len(_installed) - 1:
            leaving.append(_COMMON)
        for area in leaving:
            for patches in reversed(_installed.pop(area).values()):
                patches.undo()
        jax.clear_caches()
