"""The derivative of `polar`, which stays right at repeated singular values."""

import functools
from typing import Any

import jax
import jax.numpy as jnp

from gophax._core.arrays import Array
from gophax._core.constants import Structure
from gophax.linalg import _matrices as mx
from gophax.linalg import _ops
from gophax.linalg._matrices import adjoint
from gophax.linalg._ops import product
from gophax.linalg._rules import spectral
from gophax.linalg._rules.fallbacks import defjvp_with_fallback
from gophax.linalg._rules.solvers import Arrays
from gophax.linalg._rules.spectral import with_derivative


@defjvp_with_fallback(_ops.polar)
def _polar_jvp(primals: Arrays, tangents: Arrays, *, left: bool, **_: Any) -> Any:
    (a,), (da,), (s, u, v) = primals, tangents, spectral.constant_svd(*primals)
    basis, rule = u if left else v, functools.partial(_polar_rule, left=left)
    p = mx.hermitian(product(basis * s[..., None, :].astype(a.dtype), adjoint(basis)))
    results = with_derivative(rule, a, (product(u, adjoint(v)), p), (s, u, v))
    return results, rule(a, da, results, (s, u, v))


def _polar_rule(a: Array, da: Array, results: Arrays, fixed: Arrays, *, left: bool) -> Arrays:
    """The changes in the polar factors `results`. `fixed` is the constant SVD of A: s, then the
    left and the right singular vectors."""
    u, s = results[0], fixed[0]
    if a.shape[-2] >= a.shape[-1]:
        du = _unitary_change(a, u, da, s, fixed[2])
    else:
        du = adjoint(_unitary_change(adjoint(a), adjoint(u), adjoint(da), s, fixed[1]))
    if left:
        return du, mx.hermitian(product(da, adjoint(u)) + product(a, adjoint(du)))
    return du, mx.hermitian(product(adjoint(u), da) + product(adjoint(du), a))


def _unitary_change(a: Array, u: Array, da: Array, s: Array, v: Array) -> Array:
    # A = U P, so M = Uᴴ dA = Ω P + dP, with Ω = Uᴴ dU skew and dP Hermitian. Hence
    # P Ω + Ω P = M - Mᴴ, which divides by sums of singular values, never by differences.
    n = a.shape[-1]
    p, m = mx.hermitian(product(adjoint(u), a)), product(adjoint(u), da)

    def inverse(y: Array) -> Array:
        means = s[..., :, None] / 2 + s[..., None, :] / 2
        if not mx.is_complex(a):  # Ω has a zero diagonal, so one singular value may be zero
            means = jnp.where(mx.identity(means, n) == 1, 1, means)
        y = product(adjoint(v), y, v) / 4
        return product(v, (y - adjoint(y)) / means.astype(a.dtype), adjoint(v))

    # Higher derivatives go through the operator alone, so `inverse` is never differentiated.
    turn = jax.lax.custom_linear_solve(
        lambda x: product(p, x) + product(x, p),
        m - adjoint(m),
        lambda _, y: inverse(y),
        lambda _, y: inverse(y.conj()).conj(),
    )
    du = product(u, turn)
    if a.shape[-2] == n:
        return du
    # For a tall A, U also moves out of its span, by (I - U Uᴴ) dA P⁻¹.
    outside = (da - product(u, m)).mT
    return du + _ops.solve(p, outside, structure=Structure.GENERAL, transpose=True)[0].mT
