"""Factorisations and solves of tiny real matrices, with no custom call.

Any custom call, LAPACK's included, keeps XLA from compiling a loop into one function. These are the
outer-product forms in Golub and Van Loan, Matrix Computations, §3.1, §3.4, §4.2 and §5.2, with
masks in place of submatrices. They return what LAPACK does.

Each is a loop over the columns, and all but QR compile as quickly as a call of LAPACK. Only the
solves, which programs repeat most, are unrolled at the lowest orders.
"""

import contextvars
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from gophax._core.arrays import Array

# Limits of a tiny matrix. Before 0.12, JAX makes a loop one function only if a step touches < 1 kB.
MAX_ORDER, _MAX_ENTRIES = (10, 256) if jax.__version_info__ >= (0, 12) else (4, 16)
UNROLLED = 4  # the greatest order of an unrolled solve
# The calls that this module can compute, by the names of their thresholds in `costs`.
OPS = ("solve", "solve_triangular", "lu_solve", "inv", "cholesky", "lu", "qr")

# Whether the call that is being lowered runs whole on a CPU. These loops are slow on a GPU, and XLA
# would add collectives to them if it split a matrix.
on_one_cpu = contextvars.ContextVar("on_one_cpu", default=False)


def covers(a: Array, oblong: bool = False) -> bool:
    return on_one_cpu.get() and is_tiny(a, oblong)


def is_tiny(a: Array, oblong: bool = False) -> bool:
    """Whether the matrices are real and small enough. With `oblong`, one side may be longer."""
    m, n = a.shape[-2:]
    fits = min(m, n) <= MAX_ORDER and m * n <= _MAX_ENTRIES if oblong else m == n <= MAX_ORDER
    return fits and a.dtype.kind == "f"


def _loop(count: int, step: Callable[[Array, Any], Any], start: Any, reverse: bool = False) -> Any:
    ordered = (lambda k, state: step(count - 1 - k, state)) if reverse else step
    return jax.lax.fori_loop(np.int32(0), np.int32(count), ordered, start)


def _row(a: Array, i: Any, axis: int = -2) -> Array:
    if isinstance(i, int):
        return jax.lax.slice_in_dim(a, i, i + 1, axis=axis)
    return jax.lax.dynamic_slice_in_dim(a, i, 1, a.ndim + axis, allow_negative_indices=False)


def _column(a: Array, j: Any) -> Array:
    return _row(a, j, axis=-1)


def _indices(a: Array) -> tuple[Array, Array]:
    """The row indices as a column, and the column indices as a row."""
    return jnp.arange(a.shape[-2], dtype=np.int32)[:, None], jnp.arange(a.shape[-1], dtype=np.int32)


def _with_whole_batch(b: Array, *others: Array) -> Array:
    batch = jnp.broadcast_shapes(*(x.shape[:-2] for x in (b, *others)))
    return jnp.broadcast_to(b, (*batch, *b.shape[-2:]))


def cholesky(a: Array) -> Array:
    """Factor the lower triangle of `a`. If a pivot is not positive, that triangle becomes NaN."""

    def step(k: Array, a: Array) -> Array:
        (i, j), column = _indices(a), _column(a, k)
        pivot = _row(column, k)
        column = jnp.where(i == k, jnp.sqrt(pivot), column / jnp.sqrt(pivot))
        a = jnp.where(j < k, a, jnp.where(j == k, column, a - column * column.mT))
        return jnp.where(pivot <= 0, np.nan, a)

    return jnp.where(jnp.less(*_indices(a)), 0, _loop(a.shape[-1], step, a))


def _chosen_rows(a: Array, numbers: Array) -> Array:
    """The rows at the indices `numbers`, which may differ by matrix. A gather would be slower."""
    chosen = _row(a, 0)
    for row in range(1, a.shape[-2]):
        chosen = jnp.where(numbers == row, _row(a, row), chosen)
    return chosen


def _swap(a: Array, k: Array, other: Array) -> Array:
    i = _indices(a)[0]
    return jnp.where(i == k, _chosen_rows(a, other), jnp.where(i == other, _row(a, k), a))


def lu(a: Array) -> tuple[Array, Array]:
    n = a.shape[-1]

    def step(k: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        (a, pivots), (i, j) = state, _indices(state[0])
        sizes = abs(_column(a, k))
        best, largest = k, _row(sizes, k)
        for row in range(1, n):
            size = _row(sizes, row)
            larger = (row > k) & (size > largest)
            best, largest = jnp.where(larger, row, best), jnp.where(larger, size, largest)
        a = _swap(a, k, best)
        ratios = _column(a, k) / jnp.where(largest == 0, 1, _column(_row(a, k), k))
        a = jnp.where((i <= k) | (j < k), a, jnp.where(j == k, ratios, a - ratios * _row(a, k)))
        return a, jnp.where(i == k, best, pivots)

    a, pivots = _loop(n - 1, step, (a, jnp.full_like(_column(a, 0), n - 1, np.int32)))
    return a, pivots[..., 0]


def substitute(a: Array, b: Array, lower: bool, unit: bool = False) -> Array:
    """Solve with a triangle of `a`, by forward or back substitution."""
    n, b = a.shape[-1], _with_whole_batch(b, a)
    if n <= UNROLLED:
        rows, order = jnp.split(b, n, -2), range(n)[:: 1 if lower else -1]
        for done, k in enumerate(order):
            for j in order[:done]:
                rows[k] -= _column(_row(a, k), j) * rows[j]
            if not unit:
                rows[k] /= _column(_row(a, k), k)
        return jnp.concatenate(rows, -2)

    def step(k: Array, b: Array) -> Array:
        i, column = _indices(b)[0], _column(a, k)
        x = _row(b, k) if unit else _row(b, k) / _row(column, k)
        return jnp.where(i == k, x, jnp.where(i > k if lower else i < k, b - column * x, b))

    return _loop(n, step, b, reverse=not lower)


def _permute(b: Array, pivots: Array, reverse: bool) -> Array:
    """Apply the row swaps of `lu`."""
    n, pivots = b.shape[-2], pivots[..., None]
    if n > UNROLLED:
        return _loop(n, lambda k, b: _swap(b, k, _row(pivots, k)), b, reverse)
    sources = _indices(b)[0]
    for k in range(n) if reverse else reversed(range(n)):
        other = _row(pivots, k)
        sources = jnp.where(sources == k, other, jnp.where(sources == other, k, sources))
    return _chosen_rows(b, sources)


def lu_solve(factors: Array, pivots: Array, b: Array, transpose: bool = False) -> Array:
    if transpose:
        x = substitute(factors.mT, substitute(factors.mT, b, lower=True), lower=False, unit=True)
        return _permute(_with_whole_batch(x, pivots[..., None]), pivots, reverse=True)
    b = _permute(_with_whole_batch(b, pivots[..., None]), pivots, reverse=False)
    return substitute(factors, substitute(factors, b, lower=True, unit=True), lower=False)


def _reflected(b: Array, v: Array, tau: Array) -> Array:
    return b - v * (tau * (v * b).sum(axis=-2, keepdims=True))


def raw_qr(a: Array) -> tuple[Array, Array]:
    """LAPACK's geqrf: R with the Householder vectors below it, and each reflector's τ."""

    def step(k: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        (a, taus), (i, j) = state, _indices(state[0])
        x = jnp.where(i >= k, _column(a, k), 0)
        scale = abs(x).max(axis=-2, keepdims=True)
        x /= jnp.where(scale == 0, 1, scale)
        alpha, below = _row(x, k), jnp.where(i > k, x * x, 0).sum(axis=-2, keepdims=True)
        needed = (jnp.where(i > k, x, 0) != 0).any(axis=-2, keepdims=True)
        beta = jnp.where(needed, -jnp.copysign(jnp.sqrt(alpha * alpha + below), alpha), alpha)
        tau = jnp.where(needed, 1 - alpha / beta, 0)
        v = jnp.where(i == k, 1, x / jnp.where(needed, alpha - beta, 1))
        rest = jnp.where(j == k, jnp.where(i == k, beta * scale, v), _reflected(a, v, tau))
        return jnp.where((i < k) | (j < k), a, rest), jnp.where(j == k, tau, taus)

    h, taus = _loop(min(a.shape[-2:]), step, (a, jnp.zeros_like(_row(a, 0))))
    return h, taus[..., 0, : a.shape[-2]]


def reflect(h: Array, taus: Array, b: Array, adjoint: bool) -> Array:
    """Q b, or Qᵀ b if `adjoint`, for the Q whose reflectors `raw_qr` returned."""

    def step(k: Array, b: Array) -> Array:
        i = _indices(h)[0]
        return _reflected(b, jnp.where(i > k, _column(h, k), i == k), _column(taus, k)[..., None])

    return _loop(taus.shape[-1], step, _with_whole_batch(b, h), reverse=not adjoint)
