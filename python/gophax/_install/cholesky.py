"""The replacements for an upper Cholesky factor, and for the derivative of a large factor.

JAX computes dL = L Φ(L⁻¹ dA L⁻ᴴ), where Φ takes the lower triangle and halves the diagonal, as if
the triangles were full matrices. The rule here differentiates the blocked factorisation instead, in
a fifth of the arithmetic (Murray, "Differentiation of the Cholesky decomposition", 2016, §4).
"""

import functools
from typing import Any

import jax
import jax.numpy as jnp
from jax.lax.linalg import triangular_solve

from gophax._core.arrays import Array, kind_of
from gophax._core.constants import Triangle
from gophax._install import choice
from gophax._install.linalg import require_kernel
from gophax._install.log import require
from gophax._install.standing_in import Function, for_jax, like_jax, require_arrays
from gophax.linalg import _matrices as mx
from gophax.linalg import _ops

_LEAST_ORDER = 256  # the least order at which a matrix is worth splitting into 2×2 blocks
_HALVINGS = 3  # the most levels of such splitting

# Older versions of JAX differentiate by both triangles, even where they read only one.
_DIFFERENTIATES_ONE_TRIANGLE = jax.__version_info__ >= (0, 12, 2)

# `_divided(L, B)` is B L⁻ᴴ.
_divided = functools.partial(triangular_solve, lower=True, transpose_a=True, conjugate_a=True)


def upper(theirs: Function, a: Any, lower: bool) -> Array:
    """An upper factor without JAX's two transposes, which take as long as the kernel."""
    require(not lower, "it has nothing to transpose")
    require(_DIFFERENTIATES_ONE_TRIANGLE, "JAX's rule uses both triangles")
    require_arrays(a)
    require_kernel(_ops.cholesky, choice.default_platform(), a)
    require(kind_of(a.dtype) == "f", "it is not a real matrix")
    ours = functools.partial(_ops.cholesky, triangle=Triangle.UPPER, upper=True)
    return like_jax(lambda a: ours(a)[0], lambda a: theirs(a, lower), a)


def cholesky(theirs: Function, x: Any, *, symmetrize_input: bool = True) -> Array:
    """JAX's own factor, with the blocked rule for its derivative."""
    require_arrays(x)
    require(x.ndim >= 2 and x.shape[-1] >= _LEAST_ORDER, "JAX's rule is as fast at this size")
    require(symmetrize_input or _DIFFERENTIATES_ONE_TRIANGLE, "JAX's rule uses both triangles")
    choice.require_cpu()
    factor = jax.custom_jvp(lambda a: theirs(a, symmetrize_input=symmetrize_input))

    @factor.defjvp
    def _(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
        low = factor(*primals)
        with for_jax():
            da = mx.hermitian(tangents[0], Triangle.BOTH if symmetrize_input else Triangle.LOWER)
            return low, _change(low, da, _HALVINGS)

    return factor(x)


def _change(low: Array, da: Array, halvings: int) -> Array:
    """The tangent dL of the factor `low`, splitting into blocks at most `halvings` times."""
    n = low.shape[-1]
    if n < _LEAST_ORDER or not halvings:
        both = triangular_solve(low, _divided(low, da), left_side=True, lower=True)
        # The outer `tril` discards the upper triangle of a cotangent, which may be NaN.
        return mx.tril(mx.matmul(low, mx.tril(both) * (1 - mx.identity(low, n) / 2)))
    # L₁₁ is the factor of A₁₁, L₂₁ = A₂₁ L₁₁⁻ᴴ, and L₂₂ is the factor of A₂₂ - L₂₁ L₂₁ᴴ.
    (l11, _, l21, l22), (da11, _, da21, da22) = _quarters(low), _quarters(da)
    dl11 = _change(l11, da11, halvings - 1)
    dl21 = _divided(l11, da21 - mx.matmul(l21, mx.adjoint(dl11)))
    cross = mx.matmul(dl21, mx.adjoint(l21))
    dl22 = _change(l22, da22 - cross - mx.adjoint(cross), halvings - 1)
    return jnp.block([[dl11, jnp.zeros_like(l21.mT)], [dl21, dl22]])


def _quarters(a: Array) -> list[Array]:
    half = [a.shape[-1] // 2]
    return [block for rows in jnp.split(a, half, -2) for block in jnp.split(rows, half, -1)]
