"""Derivatives of the determinant, and of the Cholesky, LU and QR factors."""

import functools
from typing import Any

import jax
import jax.numpy as jnp

from gophax._core.arrays import Array
from gophax._core.constants import Structure
from gophax._core.jax import defjvp
from gophax.linalg import _lapack, _ops
from gophax.linalg import _matrices as mx
from gophax.linalg._matrices import adjoint
from gophax.linalg._ops import product
from gophax.linalg._rules.fallbacks import defjvp_variants, defjvp_with_fallback
from gophax.linalg._rules.solvers import Arrays, triangular

# If the condition number is below n times this, the cofactors are differentiated well through A⁻¹.
_WELL_CONDITIONED = 25


@defjvp_with_fallback(_ops.det)
def _det_jvp(primals: Arrays, tangents: Arrays, **keywords: Any) -> Any:
    # d det(A) = ⟨cof(A), dA⟩, whether or not A is singular.
    (c,) = _ops.cofactors(*primals)
    return _ops.det(*primals, **keywords), ((c * tangents[0]).sum(axis=(-2, -1)),)


@defjvp_with_fallback(_ops.cofactors)
def _cofactors_jvp(primals: Arrays, tangents: Arrays, **keywords: Any) -> Any:
    (a,), (da,) = primals, tangents
    (c,) = _ops.cofactors(a, **keywords)
    n = a.shape[-1]
    if n <= 3:
        return (c,), (jax.jvp(mx.small_cofactors, (a,), (da,))[1],)

    # C = det(A) G, with G = A⁻ᵀ, so dC = ⟨G, dA⟩ C - C dAᵀ G. Unlike the formula through the SVD,
    # this can be differentiated again at repeated singular values.
    fixed = jax.lax.stop_gradient(a)
    condition = mx.one_norm(fixed) * mx.one_norm(_ops.inv(fixed)[0])
    regular = (condition < _WELL_CONDITIONED * n)[..., None, None]
    g = _ops.inv(jnp.where(regular, a, mx.identity(a, n)))[0].mT
    rational = (g * da).sum(axis=(-2, -1), keepdims=True) * c - product(c, da.mT, g)

    def mixed() -> Array:
        spread = mx.identity(a, n).cumsum(axis=-1)  # a stand-in, with distinct singular values
        return jnp.where(regular, rational, _through_svd(jnp.where(regular, spread, a), da))

    return (c,), (jax.lax.cond(regular.all(), lambda: rational, mixed),)


def _through_svd(a: Array, da: Array) -> Array:
    # With A = U Σ Vᴴ, E = Uᴴ dA V, and pᵢⱼ the product of the σ other than σᵢ and σⱼ,
    # d cof(Σ) is -pᵢⱼ Eⱼᵢ off the diagonal, and Σⱼ pᵢⱼ Eⱼⱼ on it. This holds at any rank.
    n = a.shape[-1]
    eye = mx.identity(a, n)
    u, s, vh = _ops.svd(a, i=n, k=n, j=n)
    e = product(adjoint(u), da, adjoint(vh))
    left_out = (eye[..., :, None, :] + eye[..., None, :, :]) != 0
    p = jnp.where(left_out, 1, s[..., None, None, :]).prod(axis=-1).astype(a.dtype) * (1 - eye)
    inner = eye * product(p, mx.diagonal(e)[..., None]) - p * e.mT
    phase = (_ops.det(u)[0] * _ops.det(vh)[0])[..., None, None]
    return phase * product(u.conj(), inner, vh.conj())


@defjvp_variants(_ops.slogdet)
def _slogdet_jvp(primals: Arrays, tangents: Arrays, **keywords: Any) -> Any:
    # d log det(A) = ⟨A⁻ᵀ, dA⟩. Its real part changes the size, and its imaginary part the phase.
    (inverse,), (sign, log) = _ops.inv(*primals), _ops.slogdet(*primals, **keywords)
    change = (inverse.mT * tangents[0]).sum(axis=(-2, -1))
    turn = sign * (change - change.conj()) / 2 if mx.is_complex(sign) else None
    return (sign, log), (turn, change.real)


@defjvp(_ops.cholesky)
def _cholesky_jvp(primals: Arrays, tangents: Arrays, **keywords: Any) -> Any:
    # A = L Lᴴ, so L⁻¹ dA L⁻ᴴ = X + Xᴴ, where X = L⁻¹ dL is lower triangular (Murray,
    # "Differentiation of the Cholesky decomposition", 2016).
    (factor,) = _ops.cholesky(*primals, **keywords)
    low = adjoint(factor) if keywords["upper"] else factor
    da = mx.hermitian(tangents[0], keywords["triangle"])
    half = triangular(low, da, Structure.LOWER_TRIANGULAR)
    both = triangular(low, adjoint(half), Structure.LOWER_TRIANGULAR)
    eye = mx.identity(low, low.shape[-1])
    # The outer `tril` discards the upper triangle of a cotangent, which may be NaN.
    dl = mx.tril(product(low, mx.tril(both) * (1 - eye / 2)))
    return (factor,), (adjoint(dl) if keywords["upper"] else dl,)


@defjvp(_ops.lu)
def _lu_jvp(primals: Arrays, tangents: Arrays, **keywords: Any) -> Any:
    # P A = L U, with L and U made square by the identity. So F = L⁻¹ P dA U⁻¹ = L⁻¹ dL + dU U⁻¹,
    # whose terms are its strictly lower and its upper part.
    factors, pivots = _ops.lu(*primals, **keywords)
    (m, n), k = factors.shape[-2:], keywords["k"]
    batch = [(0, 0)] * (factors.ndim - 2)
    low = jnp.pad(mx.tril(factors[..., :k], -1), [*batch, (0, 0), (0, m - k)])
    low += mx.identity(factors, m)
    up = jnp.pad(mx.triu(factors[..., :k, :]), [*batch, (0, n - k), (0, 0)])
    up += mx.identity(up, n).at[..., :k, :].set(0)
    order = jax.lax.linalg.lu_pivots_to_permutation(pivots, m)
    permuted = jnp.take_along_axis(tangents[0], order[..., None], axis=-2)
    f = triangular(low, permuted, Structure.UNIT_LOWER_TRIANGULAR)
    f = triangular(up, f.mT, Structure.UPPER_TRIANGULAR, transpose=True).mT
    return (factors, pivots), (product(low, mx.tril(f, -1)) + product(mx.triu(f), up), None)


@defjvp(_ops.qr)
def _qr_jvp(primals: Arrays, tangents: Arrays, *, j: int, k: int, **keywords: Any) -> Any:
    # R has k rows, and Q has j columns. If Q is not wanted, j is 0.
    (a,), (da,) = primals, tangents
    if k > a.shape[-1]:
        # The extra columns of a complete Q depend on the method. Ours is LAPACK's, as JAX's is, so
        # JAX's own rule applies.
        _, changes = jax.jvp(functools.partial(_lapack.qr, j=j, k=k), (a,), (da,))
        return _ops.qr(a, j=j, k=k, **keywords), changes

    # On the first k columns, X = dA R⁻¹ = dQ + Q dR R⁻¹. There Ω = Qᴴ dQ is skew and dR R⁻¹ is
    # upper triangular, with a real diagonal, so Ω is fixed by the lower part of Qᴴ X.
    q, r = _ops.qr(a, j=k, k=k, **keywords)
    x = triangular(r[..., :k], da[..., :k].mT, Structure.UPPER_TRIANGULAR, transpose=True).mT
    inside = product(adjoint(q), x)
    lower = mx.tril(inside) * (1 - mx.identity(r, k) / 2)
    omega = lower - adjoint(lower)
    dq = product(q, omega - inside) + x if a.shape[-2] > k else product(q, omega)
    dr = mx.triu(product(adjoint(q), da) - product(omega, r))
    return (q[..., :j], r), (dq[..., :j], dr)
