"""The functions that configure and describe the library in this process."""

import importlib.metadata
import operator
from typing import Any

from gophax._core import library
from gophax._core.arrays import require_jax
from gophax._install import installed

__version__ = "0.1.0"


def set_num_threads(n: int) -> None:
    """Set the number of threads that all calls share. Results never depend on it.

    Pass 0 to restore the default, which is `GOPHAX_NUM_THREADS` if that is set. Otherwise it is
    the number of cores that the process may use, but at most `OMP_NUM_THREADS`.
    """
    library.set_num_threads(operator.index(n))


def register() -> None:
    """Register gophax's kernels with XLA, so that this process can load a saved program.

    Call it before loading an exported function or a serialized executable that uses them. A
    process that compiles its own programs has no need to.
    """
    require_jax()
    from gophax._core.jax import calls

    calls.register_all()


def info() -> dict[str, Any]:
    """Describe this copy of gophax. It loads the library, as any first call does.

    The keys are `version`, `vector_bits` (0 for scalar code), `threads`, `cuda` (the ops that
    have CUDA kernels in use), `jax` (its version, or None) and `installed` (the parts of JAX that
    `install` has taken over).
    """
    return {
        "version": __version__,
        "vector_bits": library.vector_bits(),
        "threads": library.num_threads(),
        "cuda": [name for name, op in library.table().items() if op["cuda"]],
        "jax": _jax_version(),
        "installed": installed(),
    }


def _jax_version() -> str | None:
    try:
        return importlib.metadata.version("jax")
    except importlib.metadata.PackageNotFoundError:
        return None
