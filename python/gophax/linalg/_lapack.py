"""What runs where no vector kernel covers a call: JAX's LAPACK, or NumPy's and SciPy's.

Each function takes and returns what the op of its name does, and gives NaN where it would, except
for `raw_qr`. Some first take the ops that they are built on, such as `svd`. The keywords i, j and k
are sizes of the results, from the signatures in capi/internal/ops/linalg.go.
"""

import contextlib
import functools
import importlib
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy  # which loads scipy.linalg, a slow import, on first use

from gophax._core.arrays import Array, is_jax, namespace
from gophax._core.constants import Structure, Triangle
from gophax.linalg import _matrices as mx

Results = tuple[Array, ...]


def _jax(module: str) -> Any:
    return importlib.import_module(f"jax.{module}")


def _linalg(name: str, a: Array, *others: Array) -> Array:
    """Call the function of this name in NumPy's or JAX's `linalg`. Its result must have the shape
    of its last operand. A matrix on which NumPy fails gets NaN."""
    function = getattr(namespace(a).linalg, name)
    with contextlib.suppress(np.linalg.LinAlgError):
        return function(a, *others)
    return _each(function, a, *others)


def _each(function: Callable[..., Array], *stacks: Array) -> Array:
    """Call a function on each matrix. Its result has the shape and dtype of its last operand."""
    batch = np.broadcast_shapes(*[x.shape[:-2] for x in stacks])
    stacks = tuple(np.broadcast_to(x, batch + x.shape[-2:]) for x in stacks)
    result = np.full_like(stacks[-1], np.nan, order="C")
    for i in np.ndindex(batch):
        with contextlib.suppress(np.linalg.LinAlgError):
            result[i] = function(*[x[i] for x in stacks])
    return result


def _finite_only(function: Callable[..., Results]) -> Callable[..., Results]:
    """Give NaN for matrices that are not finite without passing them on, since LAPACK may hang."""

    @functools.wraps(function)
    def call(a: Array, *others: Array, **keywords: Any) -> Results:
        valid = mx.finite(a)
        if not is_jax(a) and valid.all():
            return function(a, *others, **keywords)
        safe = namespace(a).where(valid[..., None, None], a, mx.identity(a, *a.shape[-2:]))
        results = function(safe, *others, **keywords)
        return tuple(x if x.dtype.kind == "i" else mx.nan_unless(x, valid) for x in results)

    return call


def _solution(x: Array, pivots: Array) -> Results:
    """x, but NaN for each system that has a zero among its pivots."""
    xp = namespace(x)
    regular = xp.broadcast_to((pivots != 0).all(axis=-1), x.shape[:-2])
    return (x if xp is np and regular.all() else mx.nan_unless(x, regular),)


def isolate_infinities(a: Array) -> tuple[Array, Array]:
    """Zero the finite entries of each row that holds an inf, as the kernels do. Also return whether
    LAPACK can be trusted with the matrix. It cannot where a row or column has several infinities or
    a NaN, because it makes inf / inf zero, and may skip a division by NaN."""
    xp, finite = namespace(a), namespace(a).isfinite(a)
    if xp is np and finite.all():
        return a, np.ones(a.shape[:-2], bool)
    in_row = xp.where(xp.isnan(a), 2, (~finite).astype(np.int32)).sum(axis=-1)
    in_column = (~finite).sum(axis=-2)
    trusted = ((in_row < 2) & (in_column < 2)).all(axis=-1)
    return xp.where(finite & (in_row > 0)[..., None], 0, a), trusted


def general(solver: Callable[..., Array], a: Array, *b: Array) -> Results:
    """Call a `solve` or an `inv`. Set a column to NaN if its right-hand side is finite but its
    solution is not. That is how JAX reports a singular matrix."""
    xp, (a, trusted) = namespace(a), isolate_infinities(a)
    x = solver(a, *b)
    valid = xp.isfinite(x).all(axis=-2, keepdims=True)
    for columns in b:
        valid |= ~xp.isfinite(columns).all(axis=-2, keepdims=True)
    valid &= xp.broadcast_to(trusted, x.shape[:-2])[..., None, None]
    return (x if xp is np and valid.all() else mx.nan_unless(x, valid),)


def _triangular(a: Array, b: Array, *, lower: bool, unit: bool = False, trans: int = 0) -> Array:
    options = {"lower": lower, "unit_diagonal": unit, "trans": trans}
    if not is_jax(a):
        return _each(
            functools.partial(scipy.linalg.solve_triangular, check_finite=False, **options), a, b
        )
    # JAX 0.9 does not broadcast the batch. Once b has a's rank, it is never read as vectors.
    xp = namespace(a)
    batch = xp.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    a, b = (xp.broadcast_to(x, batch + x.shape[-2:]) for x in (a, b))
    return _jax("scipy.linalg").solve_triangular(a, b, **options)


def solve(a: Array, b: Array, *, structure: int, transpose: bool) -> Results:
    if not is_jax(a) and b.ndim > 2 and 0 < a.size == a.shape[-1] ** 2:
        # NumPy would factor a shared matrix again for each element.
        columns = np.moveaxis(b, -2, 0)
        flat = columns.reshape(len(columns), -1)
        (x,) = solve(a.reshape(a.shape[-2:]), flat, structure=structure, transpose=transpose)
        x = np.moveaxis(x.reshape(columns.shape), 0, -2)
        return (x.reshape((1,) * (a.ndim - x.ndim) + x.shape),)
    if structure == Structure.GENERAL:
        b = b.reshape((1,) * (a.ndim - b.ndim) + b.shape)
        return general(functools.partial(_linalg, "solve"), a.mT if transpose else a, b)
    if structure in mx.POSITIVE:
        (a,) = cholesky(a, triangle=mx.POSITIVE[structure], upper=False)
        structure = Structure.LOWER_CHOLESKY
    if structure in mx.CHOLESKY:
        return mx.by_halves(solve, a, b, structure=structure, transpose=transpose)
    lower, unit = structure in mx.LOWER, structure in mx.UNIT
    x = _triangular(a, b, lower=lower, unit=unit, trans=int(transpose))
    return _solution(x, mx.diagonal(a)[..., : 0 if unit else None])


def lu_solve(lu: Array, pivots: Array, b: Array, *, transpose: bool) -> Results:
    n = lu.shape[-1]
    in_range = ((pivots >= 0) & (pivots < n)).all(axis=-1)
    if is_jax(lu):
        b = b.reshape((1,) * (lu.ndim - b.ndim) + b.shape)
        x = _jax("scipy.linalg").lu_solve((lu, pivots), b, trans=int(transpose))
        x = mx.nan_unless(x, namespace(x).broadcast_to(in_range, x.shape[:-2]))
        return _solution(x, mx.diagonal(lu))
    if not in_range.all():
        raise IndexError(f"gophax.linalg.lu_solve: each pivot must be a row from 0 to {n - 1}.")

    def one(lu: Array, pivots: Array, b: Array) -> Array:
        factors = (lu, pivots[0].copy())  # SciPy writes to the pivots while it works
        return scipy.linalg.lu_solve(factors, b, trans=1 if transpose else 0, check_finite=False)

    return _solution(_each(one, lu, pivots[..., None, :], b), mx.diagonal(lu))


def inv(a: Array) -> Results:
    return general(functools.partial(_linalg, "inv"), a)


def cholesky(a: Array, *, triangle: int, upper: bool) -> Results:
    xp = namespace(a)
    with np.errstate(invalid="ignore"):
        a = mx.hermitian(a, triangle)
    low = _linalg("cholesky", a) if xp is np else xp.linalg.cholesky(a, symmetrize_input=False)
    valid = xp.isfinite(mx.diagonal(low)).all(axis=-1)
    if xp is not np or not valid.all():
        # Keep the factor of a matrix that is not finite, unless LAPACK made inf / inf zero.
        on, off = ~xp.isfinite(mx.diagonal(a)).all(axis=-1), ~mx.finite(mx.tril(a, -1))
        doubtful = xp.isinf(mx.diagonal(a).real).any(axis=-1) & off
        low = mx.tril(mx.nan_unless(low, (valid | on | off) & ~doubtful))
    return (mx.adjoint(low) if upper else low,)


def lu(a: Array, *, k: int) -> Results:
    xp = namespace(a)
    if is_jax(a):
        factors, pivots, _ = _jax("lax.linalg").lu(a)
    else:
        factors, pivots = np.empty_like(a, order="C"), np.empty((*a.shape[:-2], k), np.int32)
        getrf: Any = scipy.linalg.get_lapack_funcs("getrf", (a,))
        for i in np.ndindex(a.shape[:-2] if k else 0):
            factors[i], pivots[i], _ = getrf(a[i])
        if np.isfinite(factors).all():
            return factors, pivots
    # LAPACK is wrong from a NaN pivot on, and below an infinite pivot if its column has two infs.
    # `crowded` marks columns with several entries that are not finite, and `spread` those with such
    # an entry above U's diagonal. Each row becomes NaN from its first lost entry on.
    crowded = (~xp.isfinite(a)).sum(axis=-2) > 1
    spread = ~xp.isfinite(mx.triu(factors, 1)).all(axis=-2)
    lost = mx.tril(xp.broadcast_to((crowded | spread)[..., None, :], a.shape), -1)
    lost |= mx.tril(xp.broadcast_to(xp.isnan(factors).any(axis=-2, keepdims=True), a.shape))
    return mx.nan_unless(factors, lost.cumsum(axis=-1) == 0), pivots


def slogdet(a: Array) -> Results:
    if is_jax(a):
        return _slogdet(a)  # not jnp.linalg.slogdet, whose formula for 2×2 matrices underflows
    with np.errstate(invalid="ignore"):
        sign, log = map(np.array, np.linalg.slogdet(a))
    if (unbounded := ~mx.finite(a)).any():
        sign[unbounded], log[unbounded] = _slogdet(a[unbounded])
    return sign, log


def _slogdet(a: Array) -> Results:
    xp, (isolated, trusted) = namespace(a), isolate_infinities(a)
    factors, pivots = lu(isolated, k=a.shape[-1])
    d = mx.diagonal(factors)
    kept = pivots == xp.broadcast_to(xp.arange(d.shape[-1], dtype=pivots.dtype), pivots.shape)
    # A row or column of zeros makes the determinant zero, even beside an infinity.
    vanishes = ((a == 0).all(axis=-1) | (a == 0).all(axis=-2)).any(axis=-1)
    vanishes &= ~xp.isnan(a).any(axis=(-2, -1))
    with np.errstate(invalid="ignore", divide="ignore"):
        units = xp.where(xp.isinf(d.real) & (d.imag == 0), xp.sign(d.real).astype(d.dtype), d)
        phases = units / xp.where(d == 0, 1, abs(units)).astype(d.dtype)
        sign, log = xp.where(kept, phases, -phases).prod(axis=-1), xp.log(abs(d)).sum(axis=-1)
    sign, log = (mx.nan_unless(x, trusted & ~xp.isnan(log)) for x in (sign, log))
    return xp.where(vanishes, 0, sign), xp.where(vanishes, -np.inf, log)


def det(a: Array) -> Results:
    sign, log = slogdet(a)
    with np.errstate(invalid="ignore"):
        return (sign * namespace(a).exp(log).astype(sign.dtype),)


def cofactors(det: Callable[..., Results], inv: Callable[..., Results], a: Array) -> Results:
    """`det` and `inv` are the ops. Their kernels take larger matrices than the `cofactors` one."""
    xp = namespace(a)
    d = det(a)[0][..., None, None]
    quick = d * inv(a)[0].mT

    def through_svd() -> Array:
        # cof(U Σ Vᴴ) = cof(U) cof(Σ) cof(Vᴴ), and cof(Q) = det(Q) conj(Q) for a unitary Q.
        n = a.shape[-1]
        u, s, vh = svd(a, i=n, k=n, j=n)
        others = xp.where(mx.identity(a, n) == 1, 1, s[..., None, :]).prod(axis=-1)
        weights = (det(u)[0] * det(vh)[0])[..., None] * others.astype(a.dtype)
        return mx.matmul(u.conj() * weights[..., None, :], vh.conj())

    regular = (mx.finite(quick) & mx.finite(1 / d))[..., None, None]
    mixed = lambda: xp.where(regular, quick, through_svd())  # noqa: E731
    return (_jax("lax").cond(regular.all(), lambda: quick, mixed),)


@_finite_only
def qr(a: Array, *, j: int, k: int) -> Results:
    complete = k > a.shape[-1]
    if is_jax(a):
        # Not jnp.linalg.qr: under install() that could call the op, whose rule calls this function.
        q, r = _jax("lax.linalg").qr(a, full_matrices=complete)
        return q[..., :j], r
    if j == 0:
        return a[..., :0], np.linalg.qr(a, mode="r")
    return tuple(np.linalg.qr(a, mode="complete" if complete else "reduced"))


@_finite_only
def raw_qr(a: Array) -> Results:
    """NumPy's "raw" mode, whose matrix of reflectors is the transpose of the op's."""
    return tuple(namespace(a).linalg.qr(a, mode="raw"))


def eigh(a: Array, *, triangle: int, j: int) -> Results:
    if is_jax(a) and triangle == Triangle.BOTH:
        return _eigh(a, j=j)  # it is faster to let JAX symmetrise, after `_finite_only`
    with np.errstate(invalid="ignore"):
        return _eigh(mx.hermitian(a, triangle), j=j)


@_finite_only
def _eigh(a: Array, *, j: int) -> Results:
    linalg = namespace(a).linalg
    return tuple(linalg.eigh(a)) if j else (linalg.eigvalsh(a), a[..., :0])


@_finite_only
def svd(a: Array, *, i: int, k: int, j: int) -> Results:
    linalg = namespace(a).linalg
    if i == j == 0:
        return a[..., :0], linalg.svd(a, compute_uv=False), a[..., :0, :]
    return tuple(linalg.svd(a, full_matrices=max(i, j) > k))


def polar(svd: Callable[..., Results], a: Array, *, left: bool, k: int) -> Results:
    r = min(a.shape[-2:])
    u, s, vh = svd(a, i=r, k=r, j=r)
    basis = u if left else mx.adjoint(vh)
    p = mx.matmul(basis * s[..., None, :].astype(a.dtype), mx.adjoint(basis))
    return mx.matmul(u, vh), mx.hermitian(p)


def cond(svd: Callable[..., Results], a: Array) -> Results:
    xp, s = namespace(a), svd(a, i=0, k=a.shape[-1], j=0)[1]
    ratio = s[..., 0] / s[..., -1]
    return (xp.where(xp.isnan(ratio) & ~xp.isnan(a).any(axis=(-2, -1)), np.inf, ratio),)


def lstsq(svd: Callable[..., Results], a: Array, b: Array, rcond: Array, *, j: int) -> Results:
    """`svd` is the op, so its kernel still runs if only b is too large for the `lstsq` kernel."""
    xp, (u, s, vh) = namespace(a), svd(a, i=j, k=j, j=j)
    kept = mx.kept(s, rcond)
    divisors = xp.where(kept, s, np.inf)[..., None].astype(a.dtype)
    with np.errstate(invalid="ignore"):
        x = mx.matmul(mx.adjoint(vh), mx.matmul(mx.adjoint(u), b) / divisors)
        residuals = (abs(b - mx.matmul(a, x)) ** 2).sum(axis=-2)
    batch = x.shape[:-2]
    rank = xp.broadcast_to(kept.sum(axis=-1, dtype=np.int32), batch)
    return x, residuals, rank, xp.broadcast_to(s, (*batch, j))
