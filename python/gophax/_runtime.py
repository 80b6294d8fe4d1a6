"""What the library is running with, and its one setting."""

import importlib.metadata
import operator
from typing import Any

from gophax._core import library

__version__ = "0.1.0"


def set_num_threads(n: int) -> None:
    """Set the number of threads that all calls share. Results never depend on it.

    The default, which 0 restores, is `GOPHAX_NUM_THREADS` or else the number of cores.
    """
    library.set_num_threads(operator.index(n))


def info() -> dict[str, Any]:
    """Describe this copy of gophax. It loads the library, as any first call does.

    The keys are `version`, `vector_bits` (0 for scalar code), `threads` and `jax` (its
    version, or None).
    """
    return {
        "version": __version__,
        "vector_bits": library.vector_bits(),
        "threads": library.num_threads(),
        "jax": _jax_version(),
    }


def _jax_version() -> str | None:
    try:
        return importlib.metadata.version("jax")
    except importlib.metadata.PackageNotFoundError:
        return None
