"""Eigenvalues, singular values, and what is built on them."""

from typing import Any, NamedTuple

import numpy as np

from gophax._core import door
from gophax._core.arrays import Array, cast, is_jax, namespace
from gophax.linalg import _matrices as mx
from gophax.linalg import _operands, _ops, _signs


class EighResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


@door.entry("UPLO", "symmetrize_input")
def eigh(a: Any, UPLO: str | None = None, symmetrize_input: bool | None = None) -> EighResult:
    """The eigenvalues, ascending, and orthonormal eigenvectors, as columns, of each `a`.

    `a` has the shape `[..., n, n]`. With `symmetrize_input`, the default for JAX arrays, its
    Hermitian part is decomposed. Without it, the default for NumPy arrays, only the triangle that
    `UPLO` names is read. The sign of a vector is arbitrary. For a function of the matrix, such as
    its square root, use `spectral_map`, whose derivatives hold at repeated eigenvalues.
    """
    a = _operands.matrices("linalg.eigh", a, square=True)
    triangle = _triangle("linalg.eigh", a, UPLO, symmetrize_input)
    return EighResult(*_eigh(a, triangle, vectors=True))


def _eigh(a: Array, triangle: int, vectors: bool) -> tuple[Array, Array]:
    w, v = _ops.eigh(a, triangle=triangle, j=a.shape[-1] if vectors else 0)
    if vectors and _signs.depend_on_batch(a):
        v *= _signs.of_columns(v)
    return w, v


@door.entry("UPLO", "symmetrize_input")
def eigvalsh(a: Any, UPLO: str | None = "L", *, symmetrize_input: bool | None = None) -> Array:
    """The eigenvalues of `eigh`, without the cost of the vectors."""
    where = "linalg.eigvalsh"
    a = _operands.matrices(where, a, square=True)
    triangle = _triangle(where, a, UPLO, symmetrize_input)
    return _ops.eigh(a, triangle=triangle, j=0, label=where)[0]


def _triangle(where: str, a: Array, uplo: str | None, symmetrize: bool | None) -> int:
    door.choice(where, "UPLO", uplo, (None, "L", "U"))
    return _operands.triangle(a, symmetrize, uplo == "U")


@door.entry("full_matrices", "compute_uv", "hermitian", "subset_by_index")
def svd(
    a: Any,
    full_matrices: bool = True,
    compute_uv: bool = True,
    hermitian: bool = False,
    subset_by_index: tuple[int, int] | None = None,
) -> Any:
    """Decompose each `a`, of shape `[..., m, n]`, as `U @ diag(S) @ Vh`, with `S` descending.

    `U` and `Vh` are square or, without `full_matrices`, have `min(m, n)` vectors each. They are
    orthonormal at any rank. Without `compute_uv`, only `S` is returned. `hermitian` goes through
    `eigh`, and reads `a` as that does. `subset_by_index` keeps a range of the thin factors.
    For `U @ diag(f(S)) @ Vh`, use `singular_map`, whose derivatives hold at repeated values.
    """
    a = _operands.matrices("linalg.svd", a, square=hermitian)
    m, n = a.shape[-2:]
    k = min(m, n)
    if hermitian:
        u, s, vh = _hermitian_svd(a, compute_uv)
    else:
        i, j = (0, 0) if not compute_uv else (m, n) if full_matrices else (k, k)
        u, s, vh = _ops.svd(a, i=i, k=k, j=j)
        if compute_uv and _signs.depend_on_batch(a, full=full_matrices and m != n):
            u, vh = _signs.signed_svd(u, vh)
    if subset_by_index is not None and tuple(subset_by_index) != (0, k):
        lo, hi = subset_by_index
        if not 0 <= lo < hi <= k or (full_matrices and compute_uv):
            wanted = f"a range within (0, {k}), and needs full_matrices=False"
            raise door.wrong_value("linalg.svd", "subset_by_index", subset_by_index, wanted)
        u, s, vh = u[..., lo:hi], s[..., lo:hi], vh[..., lo:hi, :]
    return SVDResult(u, s, vh) if compute_uv else s


def _hermitian_svd(a: Array, vectors: bool) -> tuple[Array, Array, Array]:
    xp = namespace(a)
    w, v = _eigh(a, _operands.triangle(a, None), vectors)
    order = xp.argsort(abs(w), axis=-1)[..., ::-1]
    w = xp.take_along_axis(w, order, axis=-1)
    if vectors:
        v = xp.take_along_axis(v, order[..., None, :], axis=-1)
    return v, abs(w), mx.adjoint(xp.where(w[..., None, :] < 0, -v, v) if vectors else v)


@door.entry("side", "method", "max_iterations")
def polar(
    a: Any,
    side: str = "right",
    *,
    method: str = "qdwh",
    eps: float | None = None,
    max_iterations: int | None = None,
) -> tuple[Array, Array]:
    """Decompose each `a`, of shape `[..., m, n]`, as `u @ p`, or `p @ u` if `side` is "left".

    `u` has orthonormal columns or rows, and `p` is Hermitian and positive semidefinite. Their
    derivatives are right at repeated singular values. Every `method` runs the SVD to full
    precision, on any shape, so `eps` and `max_iterations` do nothing.
    """
    door.choice("linalg.polar", "side", side, ("right", "left"))
    door.choice("linalg.polar", "method", method, ("qdwh", "svd"))
    a = _operands.matrices("linalg.polar", a)
    u, p = _ops.polar(a, left=side == "left", k=a.shape[-2 if side == "left" else -1])
    return u, p


def lstsq(
    a: Any, b: Any, rcond: float | None = None, *, numpy_resid: bool = False
) -> tuple[Array, Array, Array, Array]:
    """The shortest `x` that makes `‖b - a @ x‖` least, for each `a` of shape `[..., m, n]`.

    `b` is one vector, `(m,)`, or matrices, `[..., m, k]`. Returns `x`, the squared residual of
    each column, the rank, and the singular values. Singular values below `rcond` times the greatest
    count as zero. The default `rcond` is `max(m, n)` machine epsilons, which for NumPy arrays are
    always those of double precision. A negative `rcond` means one epsilon. With `numpy_resid`,
    which does not work under `jit`, the residuals are empty unless every `a` is tall and of full
    rank.
    """
    x, residuals, rank, s = _lstsq(a, b, rcond)
    if numpy_resid:
        m, n = door.array("linalg.lstsq", "a", a).shape[-2:]
        if m <= n or (rank < n).any():
            residuals = residuals[..., :0]
    return x, residuals, rank, s


@door.entry()
def _lstsq(a: Any, b: Any, rcond: Any) -> tuple[Array, Array, Array, Array]:
    where, xp = "linalg.lstsq", namespace(a, b, rcond)
    a, b, vector = _operands.system(where, xp.asarray(door.array(where, "a", a)), b, square=False)
    if rcond is None:
        rcond = np.finfo(float if xp is np else a.dtype).eps * max(a.shape[-2:])
    rcond = door.scalar(where, "rcond", rcond)
    if (wide := _operands.widened_for(a, rcond)).dtype != a.dtype:
        x, residuals, ranks, s = _lstsq(wide, b[..., 0] if vector else b, rcond)
        return cast(x, b.dtype), cast(residuals, mx.real_type(a)), ranks, cast(s, mx.real_type(a))
    k, mixed = b.shape[-1], a.dtype != b.dtype  # mixed: a is real, and b is complex
    if mixed:
        b = mx.split_complex(b)

    # Every operand gets every batch axis, so that the rules never need JAX's implicit rank
    # promotion. Here `rank` is a number of axes, and `ranks` holds the ranks of the matrices.
    rank = max(a.ndim, b.ndim)
    a, b = (x.reshape((1,) * (rank - x.ndim) + x.shape) for x in (a, b))
    rcond = xp.asarray(rcond, mx.real_type(a)).reshape((1,) * (rank - 2))
    x, residuals, ranks, s = _ops.lstsq(a, b, rcond, j=min(a.shape[-2:]))
    if mixed:
        x, residuals = mx.join_complex(x), residuals[..., :k] + residuals[..., k:]
    return x[..., 0] if vector else x, residuals, ranks.astype(int) if is_jax(x) else ranks[()], s
