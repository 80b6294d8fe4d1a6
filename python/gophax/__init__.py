"""Go kernels for sparse arrays, small solves, gamma gradients and shortest paths.

Each function takes JAX or NumPy arrays, and returns arrays of the same library. `install()` makes
JAX's own functions use the kernels.
"""

from gophax import _threadpool, graph, linalg, random, sparse, special, stats  # noqa: F401
from gophax._install import install, uninstall
from gophax._runtime import __version__, info, register, set_num_threads

__all__ = [
    "__version__",
    "graph",
    "info",
    "install",
    "linalg",
    "random",
    "register",
    "set_num_threads",
    "sparse",
    "special",
    "stats",
    "uninstall",
]
