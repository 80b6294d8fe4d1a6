"""Go kernels for sparse arrays, small solves, gamma gradients and shortest paths.

Each function takes JAX or NumPy arrays, and answers in kind.
"""

from gophax import linalg, random, special
from gophax._runtime import __version__, info, set_num_threads

__all__ = ["__version__", "info", "linalg", "random", "set_num_threads", "special"]
