"""The ops behind `gophax.linalg`, each with a fallback for calls that its kernel does not cover."""

import functools
from typing import Any

import numpy as np

from gophax._core import library
from gophax._core.arrays import Array, is_jax, staged
from gophax._core.constants import MAX_ROWWISE
from gophax._core.op import Op
from gophax.linalg import _exponential, _lapack
from gophax.linalg import _matrices as mx
from gophax.linalg._routine import (
    RULES,
    Fallback,
    Routine,
    fits_blocked,
    fits_blocked_svd,
    fits_packed,
    fits_packed_qr,
    fits_packed_svd,
    fits_tall,
    is_small,
    on_vector_cpu,
)


def _declare(name: str, function: str, fallback: Fallback, **coverage: Any) -> Routine:
    """Declare an op. `function` is the public function that its errors name, and `coverage` holds
    the fields of `Routine` that say which matrices the kernel takes."""
    return Routine(name, f"linalg.{function}", RULES, fallback=fallback, **coverage)


def _declare_with_complex(name: str, fallback: Fallback, **coverage: Any) -> Routine:
    complex_op = Op(f"complex_{name}", f"linalg.{name}", RULES)
    return _declare(name, name, fallback, complex_op=complex_op, **coverage)


_BLOCKED: dict[str, Any] = {"on_cpu": fits_blocked, "in_batches": fits_packed}

solve = _declare("solve", "solve", _lapack.solve, takes_complex=True, **_BLOCKED)
lu_solve = _declare("lu_solve", "lu_solve", _lapack.lu_solve, takes_complex=True, **_BLOCKED)
inv = _declare("inv", "inv", _lapack.inv, takes_complex=True, **_BLOCKED)

cholesky = _declare("cholesky", "cholesky", _lapack.cholesky, takes_complex=True, **_BLOCKED)
lu = _declare("lu", "lu_factor", _lapack.lu, **_BLOCKED)
det = _declare("det", "det", _lapack.det, **_BLOCKED)
slogdet = _declare_with_complex("slogdet", _lapack.slogdet, **_BLOCKED)
cofactors = _declare(
    "cofactors", "det", functools.partial(_lapack.cofactors, det, inv), on_cpu=is_small
)
qr = _declare("qr", "qr", _lapack.qr, on_cpu=fits_tall, in_batches=fits_packed_qr)

eigh = _declare_with_complex("eigh", _lapack.eigh, **_BLOCKED)
svd = _declare_with_complex("svd", _lapack.svd, on_cpu=fits_blocked_svd, in_batches=fits_packed_svd)
polar = _declare("polar", "polar", functools.partial(_lapack.polar, svd), on_cpu=is_small)
cond = _declare("cond", "svd", functools.partial(_lapack.cond, svd))  # only for `install()`
lstsq = _declare_with_complex(
    "lstsq", functools.partial(_lapack.lstsq, svd), on_cpu=fits_tall, any_columns=False
)

expm = _declare("expm", "expm", _exponential.expm, takes_complex=True, on_cpu=fits_blocked)
expm_frechet = _declare(
    "expm_frechet", "expm", _exponential.expm_frechet, takes_complex=True, on_cpu=fits_blocked
)

# `condition` gives solve_ex its rcond. NumPy and JAX lack it, so large matrices run scalar code.
condition = Op("condition", "linalg.solve_ex", RULES)
matmul = Op("matmul", "linalg.matmul", RULES)

# Only `install()` calls these, as it lowers JAX's primitives. So they need no derivatives.
raw_qr, reflect = Op("raw_qr", "linalg.qr"), Op("reflect", "linalg.qr")


def multiply(a: Array, b: Array, transpose_a: bool = False, transpose_b: bool = False) -> Array:
    """The product of matrices of one floating-point type, or of their transposes."""
    # Beyond MAX_ORDER, the kernel beats XLA only on real numbers and with AVX2 or AVX-512. It beats
    # NumPy there only if the batch is worth several threads.
    worthwhile = is_jax(a, b) or max(a.size, b.size) >= 2**15
    larger = worthwhile and not mx.is_complex(a) and library.vector_bits() >= 256
    fits = functools.partial(fits_packed, limit=MAX_ROWWISE) if larger else is_small
    if not (fits(a) and fits(b) and on_vector_cpu(a if is_jax(a) else b)):
        return mx.matmul(a, b, transpose_a, transpose_b)
    m, n = a.shape[-1 if transpose_a else -2], b.shape[-2 if transpose_b else -1]
    return matmul(a, b, transpose_a=transpose_a, transpose_b=transpose_b, m=m, n=n)[0]


def product(a: Array, b: Array, *more: Array) -> Array:
    """The matrix product, evaluated from right to left, in full precision."""
    if more:
        b = product(b, *more)
    # On the CPU, XLA's batched product of small matrices can take longer than our whole SVD. But if
    # the batch shares an operand, XLA makes one large product, so that case is left to XLA.
    if is_jax(a, b) and a.shape[:-2] == b.shape[:-2] and a.dtype == b.dtype:
        return multiply(a, b)
    return mx.matmul(a, b)


@staged()
def recomposed(values: Array, u: Array, vh: Array | None = None) -> Array:
    """U diag(values) Vᴴ, in the precision of U. Without vh, V is U."""
    dtype = np.result_type(u.dtype, np.complex64) if mx.is_complex(values) else u.dtype
    scaled = u.astype(dtype, copy=False) * values.astype(dtype, copy=False)[..., None, :]
    return multiply(scaled, (u.conj() if vh is None else vh).astype(dtype), transpose_b=vh is None)
