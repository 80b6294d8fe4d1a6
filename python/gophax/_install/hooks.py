"""Every hook, by the name under which `gophax.info()` lists it."""

from typing import Any

from gophax import _install
from gophax._install import gamma, linalg, sparse
from gophax._install.patches import Function, Hook, Patches


def _export(patches: Patches) -> None:
    """An exported program must run without gophax, so it is made of JAX's own code."""

    def replace(original: Function) -> Function:
        def export(*args: Any, **kwargs: Any) -> Function:
            def without_gophax(*specs: Any, **named_specs: Any) -> Any:
                was_installed = bool(_install.installed())
                _install.uninstall()
                try:
                    return exporter(*specs, **named_specs)
                finally:
                    if was_installed:
                        _install.install()

            exporter = original(*args, **kwargs)
            return without_gophax

        return export

    patches.function("jax.export:export", replace)


HOOKS: dict[str, Hook] = {**linalg.HOOKS, **gamma.HOOKS, **sparse.HOOKS, "export.export": _export}
