"""Declares every derivative rule: for the ops, and for LAPACK where JAX's own rule falls short."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from gophax._core.arrays import Array
from gophax._core.jax.derivatives import defconstant, defjvp, defmultilinear, deftranspose
from gophax.linalg import _factor_rules, _lapack, _routines, _solve_rules, _spectral_rules

# These hold for complex and large matrices too, and are right where JAX's give NaN or zero.
_EVERYWHERE: dict[str, Callable[..., Any]] = {
    "det": _factor_rules.det,
    "cofactors": _factor_rules.cofactors,
    "eigh": _spectral_rules.eigh,
    "svd": _spectral_rules.svd,
    "polar": _spectral_rules.polar,
    "lstsq": _spectral_rules.lstsq,
}
_KERNELS_ONLY: dict[str, Callable[..., Any]] = {
    "solve": _solve_rules.solve,
    "lu_solve": _solve_rules.lu_solve,
    "inv": _solve_rules.inv,
    "cholesky": _factor_rules.cholesky,
    "lu": _factor_rules.lu,
    "slogdet": _factor_rules.slogdet,
    "qr": _factor_rules.qr,
}

for _name, _rule in (_EVERYWHERE | _KERNELS_ONLY).items():
    defjvp(getattr(_routines, _name).op)(_rule)
deftranspose(_routines.solve.op)(_solve_rules.transpose_solve)
deftranspose(_routines.lu_solve.op)(_solve_rules.transpose_lu_solve)
defmultilinear(_routines.small_product, 0, 1)
deftranspose(_routines.small_product)(_solve_rules.transpose_product)
defconstant(_routines.condition)


def differentiable_fallback(name: str, keywords: Mapping[str, Any]) -> Callable[..., Any]:
    """`_lapack`'s function of that name, with the op's rule if that is the better one."""
    function = functools.partial(getattr(_lapack, name), **keywords)
    if name not in _EVERYWHERE:
        return function
    wrapped = jax.custom_jvp(lambda *operands: function(*operands))

    @wrapped.defjvp
    def jvp(primals: Sequence[Array], tangents: Sequence[Array]) -> Any:
        results, changes = _EVERYWHERE[name](primals, tangents, **keywords)
        return tuple(results), tuple(map(_tangent, results, changes))

    return wrapped


def _tangent(result: Array, change: Array | None) -> Array:
    if not jnp.issubdtype(result.dtype, jnp.inexact):
        return np.zeros(result.shape, jax.dtypes.float0)
    return jnp.zeros_like(result) if change is None else jnp.broadcast_to(change, result.shape)
