"""Matrix exponentials for calls that no vector kernel covers. NumPy arrays go to SciPy, and JAX
arrays to the kernel's method in XLA's operations, since JAX's own `expm` loses every digit of a
badly scaled matrix.

`expm` and `expm_frechet` take and return what the ops of those names do, and give NaN as they do.
"""

import importlib
import math
from typing import Any

import numpy as np
import scipy

from gophax._core.arrays import Array, is_jax
from gophax.linalg import _matrices as mx

_XLA = "gophax.linalg._rules.exponential"


def limit_for(dtype: np.dtype[Any], max_squarings: int | None) -> float:
    """The 1-norm from which JAX would need more than `max_squarings`. The bounds are JAX's, from
    Higham, "The scaling and squaring method for the matrix exponential revisited" (2005)."""
    if max_squarings is None or max_squarings + 4 >= np.finfo(dtype).maxexp:
        return math.inf
    bound = 3.925724783138660 if np.finfo(dtype).bits == 32 else 5.371920351148152
    return math.ldexp(bound, max_squarings + 1)


def expm(a: Array, *, limit: float) -> tuple[Array]:
    if is_jax(a):
        return (importlib.import_module(_XLA).exponential(a, limit),)
    with np.errstate(over="ignore"):
        valid = mx.one_norm(a) < limit
    x = scipy.linalg.expm(np.where(valid[..., None, None], a, 0)) if a.size else a
    return (mx.nan_unless(x, valid),)


def expm_frechet(a: Array, e: Array, *, limit: float) -> tuple[Array]:
    return (importlib.import_module(_XLA).frechet(a, e, limit),)
