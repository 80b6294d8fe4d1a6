"""The replacement for `jax.experimental.sparse.linalg.spsolve`. JAX's own version calls SciPy.

A call back into Python costs more than any small solve, so the kernel pays at every size.
"""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.experimental.sparse import BCSR
from jax.interpreters import ad

from gophax._core.arrays import Array
from gophax._install import choice
from gophax._install.log import require
from gophax._install.standing_in import for_jax
from gophax.sparse._solve import Method, solve_by


def spsolve(data: Array, indices: Array, indptr: Array, b: Array, **_: Any) -> Array:
    types = jnp.float32, jnp.float64, jnp.complex64, jnp.complex128
    require(data.dtype in types, f"no kernel takes {data.dtype}")
    # SciPy answers unless a pivot is exactly 0. Some programs rely on it for a singular Laplacian.
    method = Method(definite=False, lenient=True)
    return solve_by("sparse.solve", BCSR((data, indices, indptr), shape=b.shape * 2), b, method)


def _checked(primitive: Any, params: Any, *operands: Array) -> Array:
    jax.eval_shape(functools.partial(primitive.bind, **params), *operands)
    with for_jax():
        return spsolve(*operands)


def jvp(primitive: Any, primals: Sequence[Array], tangents: Sequence[Any], **params: Any) -> Any:
    """JAX's own rule solves twice more, and has no `vmap`."""
    choice.require_cpu()
    moving = [i for i in (0, 3) if type(tangents[i]) is not ad.Zero]  # data and b

    def solution(*moved: Array) -> Array:
        operands = dict(enumerate(primals)) | dict(zip(moving, moved, strict=True))
        return _checked(primitive, params, *operands.values())

    return jax.jvp(solution, [primals[i] for i in moving], [tangents[i] for i in moving])


def batch(primitive: Any, _: Any, operands: Sequence[Array], axes: Any, **params: Any) -> Any:
    if all(axis is None for axis in axes):
        return primitive.bind(*operands, **params), None
    return jax.vmap(functools.partial(_checked, primitive, params), tuple(axes))(*operands), 0
