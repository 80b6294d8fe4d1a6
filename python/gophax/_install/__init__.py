"""`install()`. All that gophax knows of JAX's insides is in this package's other modules."""

import threading
import warnings
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gophax._install.patches import Patches

_lock = threading.RLock()
_installed: "dict[str, Patches]" = {}


class Installation:
    """What `install` returns. As a context manager it undoes, on exit, what that call did."""

    def __init__(self, fresh: bool) -> None:
        self._fresh = fresh

    def __enter__(self) -> "Installation":
        return self

    def __exit__(self, *_: object) -> None:
        if self._fresh:
            uninstall()


def install() -> Installation:
    """Make plain JAX code, in this process, use gophax's kernels wherever it has one.

    Calling it again does nothing. `with gophax.install():` uninstalls at the end, unless gophax
    was installed already. Both clear JAX's caches, so the next calls compile again.
    """
    try:
        import jax
    except ImportError as error:
        raise ImportError("gophax.install needs JAX. Install gophax[jax].") from error
    from gophax._install.hooks import HOOKS
    from gophax._install.patches import Patches

    with _lock:
        if _installed:
            return Installation(fresh=False)
        skipped = []
        for name, hook in HOOKS.items():
            patches = Patches()
            try:
                hook(patches)
                _installed[name] = patches
            except (AttributeError, ImportError, KeyError) as error:
                patches.undo()
                skipped.append(f"{name} ({error})")
        jax.clear_caches()
    if skipped:
        message = f"gophax.install: JAX {jax.__version__} keeps its own code for "
        warnings.warn(message + "; ".join(skipped), RuntimeWarning, stacklevel=2)
    return Installation(fresh=True)


def uninstall() -> None:
    """Give JAX its own code back. It does nothing if gophax is not installed."""
    with _lock:
        if not _installed:
            return
        import jax

        while _installed:
            _installed.popitem()[1].undo()
        jax.clear_caches()


def installed() -> list[str]:
    with _lock:
        return list(_installed)
