"""Linear systems and determinants."""

import functools
import sys
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gophax._core import door
from gophax._core.arrays import Array, cast, is_jax, is_scipy, kind_of, namespace, working
from gophax._core.constants import Outcome
from gophax._core.op import Op
from gophax.sparse import _layout, _ops
from gophax.sparse._array import Sparse, SparseArray, broadcast
from gophax.sparse._convert import to_bcsr
from gophax.sparse._dispatch import dispatch, is_concrete, is_csc
from gophax.sparse._matmul import with_batch
from gophax.sparse._plan import canonical_plan


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


# The ops' parameter `definite` for each `assume_a`, as in capi/internal/ops/sparse_solve.go.
_ASSUMPTIONS = {"gen": 0, "sym": 3, "her": 3, "pos": 2}


class Method(NamedTuple):
    """How a matrix is factored. The fields are parameters of the ops."""

    definite: int  # from _ASSUMPTIONS
    # 1 caches the factors for later calls, and 2 also says that the determinant will be discarded.
    # 0 caches them briefly for a derivative, and -1 says that no derivative needs them.
    keep: int = 0
    # 1 accepts any pivot but zero, and 0 refuses a matrix that is singular to within rounding.
    # -p is like 0, for entries that were widened from p-bit significands.
    lenient: int = 0


def solve(a: SparseArray, b: Any, *, assume_a: str = "gen") -> Array:
    """Solve `a @ x = b`, for a sparse `a` of shape `[..., n, n]`.

    `b` is one dense vector, `(n,)`, or matrices, `[..., n, k]`; for a stack of vectors, pass
    `b[..., None]`. Consecutive matrices of a batch that have one pattern share its analysis, as do
    later calls.

    The method is LU, or Cholesky if `assume_a` is "pos" and the matrix is Hermitian to within
    rounding. Either way the whole matrix is solved as it is stored. With "sym", "her" or "pos", a
    matrix that stores only one triangle raises `ValueError`.

    A matrix that is singular, or not positive definite as assumed, gives NaN under JAX and raises
    `LinAlgError` under NumPy. That includes a matrix that is singular to within the rounding of
    its own dtype.
    """
    label = "sparse.solve"
    return solve_by(label, a, b, _method(label, a, assume_a))


def slogdet(a: SparseArray, *, assume_a: str = "gen") -> SlogdetResult:
    """Return the sign of the determinant of `a`, `[..., n, n]`, and the log of its modulus.

    For a singular matrix those are 0 and −inf. With `assume_a="pos"`, a Hermitian matrix that is
    not positive definite fails as in `solve`. The gradient needs the inverse only where `a` has
    entries, and costs a few factorisations.
    """
    label = "sparse.slogdet"
    return _slogdet_by(label, a, _method(label, a, assume_a))


def factor(a: SparseArray, *, assume_a: str = "gen") -> "Factorization":
    """Factor `a` as `solve` would, for right-hand sides that come one after another.

    Under NumPy, a matrix that `solve` would refuse raises `LinAlgError` here.
    """
    label = "sparse.factor"
    method = _method(label, a, assume_a)._replace(keep=1)
    if is_scipy(a):
        a = a.copy() if a.format == "csr" or a.ndim != 2 else to_bcsr(door.entries(label, "a", a))
    else:
        _register_pytree()
    if is_scipy(a) or is_concrete(*sys.modules["jax"].tree.leaves(a)):
        # The determinant is discarded. This call factors the matrix now, and caches the factors.
        _slogdet_by(label, a, method._replace(keep=2), needs_inverse=True)
    return Factorization(a, method)


@dataclass(frozen=True, eq=False)
class Factorization:
    """What `factor` returns. For JAX it is a pytree, whose leaves are those of the matrix.

    The size of the factors depends on the indices, so under `jit` no array could hold them. They
    stay in a cache whose key is the matrix, and are computed again if they have been evicted.
    """

    _matrix: SparseArray
    _method: Method

    def solve(self, b: Any, transpose: bool = False) -> Array:
        """`sparse.solve` with the matrix, or with its transpose, which is not conjugated."""
        label = "sparse.factor(a).solve"
        transposed = door.choice(label, "transpose", transpose, (False, True))
        return solve_by(label, self._matrix, b, self._method, bool(transposed))

    def slogdet(self) -> SlogdetResult:
        """`sparse.slogdet` of the matrix."""
        return _slogdet_by("sparse.factor(a).slogdet", self._matrix, self._method)

    def sample(self, z: Any) -> Array:
        """Turn standard normal `z` into draws whose precision matrix is `a`, and whose mean is 0.

        `z` is one vector, `(n,)`, or `k` of them, `[..., n, k]`. The result is `M @ z`, where
        `M @ M.T` is the inverse of `a`. `M` depends on the pattern, and is smooth in the data.

        The matrix must be real, and factored with `assume_a="pos"`. If it is not symmetric and
        positive definite, this fails as `solve` does. It can be differentiated once by the data.
        """
        label = "sparse.factor(a).sample"
        if self._method.definite != _ASSUMPTIONS["pos"]:
            raise ValueError(f'gophax.{label} needs a Cholesky factor. Pass assume_a="pos".')
        if kind_of(self._matrix.dtype) == "c":
            raise TypeError(f"gophax.{label}: a is {self._matrix.dtype}, but must be real.")
        operands = {"a": self._matrix, "z": _columns(label, "z", z, self._matrix)}
        options: dict[str, Any] = {"method": self._method, "transposed": False, "sampling": True}
        return dispatch(label, _solve, operands, sparse_result=False, **options)

    def inverse_diagonal(self) -> Array:
        """Return the diagonal of the inverse of `a`, `[..., n]`, without forming the inverse.

        For a precision matrix, those are the marginal variances. It costs a few factorisations,
        and can be differentiated once by the data.
        """
        label, operands = "sparse.factor(a).inverse_diagonal", {"a": self._matrix}
        return dispatch(
            label, _inverse_diagonal, operands, sparse_result=False, method=self._method
        )


@functools.cache
def _register_pytree() -> None:
    sys.modules["jax"].tree_util.register_dataclass(Factorization, ["_matrix"], ["_method"])


def _method(label: str, a: Any, assume_a: str) -> Method:
    door.require_sparse(label, a=a)
    if len(a.shape) < 2 or a.shape[-1] != a.shape[-2]:
        raise door.wrong_shape(label, "a", a.shape, "[..., n, n]")
    door.choice(label, "assume_a", assume_a, list(_ASSUMPTIONS))
    return Method(_ASSUMPTIONS[assume_a])


def _columns(label: str, name: str, b: Any, a: SparseArray) -> Array:
    """Check that b is one vector, or matrices, that a can be solved with."""
    b, n = door.array(label, name, b), a.shape[-1]
    if b.shape != (n,) and b.shape[-2:-1] != (n,):
        hint = f"For a stack of vectors, pass {name}[..., None]." if b.shape[-1:] == (n,) else ""
        wanted = f"({n},) or [..., {n}, k] to go with a of shape {a.shape}"
        raise door.wrong_shape(label, name, b.shape, wanted, hint)
    return b


def solve_by(label: str, a: SparseArray, b: Any, method: Method, transposed: bool = False) -> Array:
    """`solve` by a given method, with the matrix or with its transpose."""
    b = _columns(label, "b", b, a)
    a, flipped = _by_rows(label, a, method)
    options: dict[str, Any] = {"method": method, "transposed": transposed != flipped}
    return dispatch(label, _solve, {"a": a, "b": b}, sparse_result=False, **options)


def _slogdet_by(label: str, a: SparseArray, method: Method, needs_inverse: bool = False) -> Any:
    """`slogdet` by a given method. With `needs_inverse`, a singular matrix raises under NumPy."""
    a, _ = _by_rows(label, a, method)
    options: dict[str, Any] = {"method": method, "needs_inverse": needs_inverse}
    return dispatch(label, _slogdet, {"a": a}, sparse_result=False, **options)


def _by_rows(label: str, a: SparseArray, method: Method) -> tuple[SparseArray, bool]:
    """Return a CSC matrix as CSR, and whether it was transposed to avoid the cost of converting."""
    if not is_csc(a):
        return a, False
    # Only "gen" may transpose: for the others, an error would name the wrong missing triangle.
    if method.definite == _ASSUMPTIONS["gen"]:
        return a.T, True
    return door.checked(label, "a", a).tocsr(), False


def _solve(
    label: str, a: Sparse, b: Array, method: Method, transposed: bool, sampling: bool = False
) -> Array:
    op, name = (_ops.draw, "z") if sampling else (_ops.solve, "b")
    xp, stack = namespace(a.data, b), door.broadcast(label, {"a": a.shape, name: b.shape}, core=2)
    dtype, columns = _result_dtype(label, a.data, b), b[:, None] if b.ndim == 1 else b
    columns, k = cast(columns, working(dtype)), columns.shape[-1]
    # A real matrix stays real, and takes the two parts of a complex b as separate columns.
    split = kind_of(dtype) == "c" and kind_of(a.dtype) != "c"
    if split:
        columns = xp.concatenate([columns.real, columns.imag], -1)
    x, status = _run(op, label, a, columns.dtype, method, columns, transposed=transposed)
    _raise_if_singular(label, status, method, sampling)
    if split:
        x = x[..., :k] + xp.asarray(1j, dtype) * x[..., k:]
    x = cast(broadcast(x, stack), dtype)
    return x[..., 0] if b.ndim == 1 else x


def _slogdet(label: str, a: Sparse, method: Method, needs_inverse: bool) -> SlogdetResult:
    dtype = _result_dtype(label, a.data)
    sign, log, status = _run(_ops.slogdet, label, a, working(dtype), method)
    if method.definite == _ASSUMPTIONS["pos"] or needs_inverse:
        _raise_if_singular(label, status, method)
    sign, log = (cast(broadcast(x, a.shape[:-2]), dtype) for x in (sign, log))
    return SlogdetResult(sign[()], log.real[()])


def _inverse_diagonal(label: str, a: Sparse, method: Method) -> Array:
    dtype = _result_dtype(label, a.data)
    diagonal, status = _run(_ops.inverse_diagonal, label, a, working(dtype), method, n=a.shape[-1])
    _raise_if_singular(label, status, method)
    return cast(broadcast(diagonal, a.shape[:-2]), dtype)


def _result_dtype(label: str, *arrays: Array) -> np.dtype[Any]:
    """The type of the result, as the `linalg` of the arrays' library would choose it."""
    if not is_jax(*arrays):
        return door.promoted(label, *[float if kind_of(x.dtype) in "biu" else x for x in arrays])
    dtype = door.promoted(label, *arrays)
    return dtype if kind_of(dtype) in "fc" else np.dtype(f"f{max(dtype.itemsize, 4)}")


def _run(
    op: Op, label: str, a: Sparse, dtype: Any, method: Method, *others: Array, **keywords: Any
) -> tuple[Array, ...]:
    """Call an op on the data and the pattern of a stack of matrices, and on any other operands."""
    if kind_of(a.dtype) in "biu":
        a = canonical_plan(a, label).run()  # duplicates add in their own type: True + True is True
    if a.dtype != dtype:
        if kind_of(a.dtype) in "fc" and not method.lenient:
            # The op must know how coarsely the entries were rounded before they were widened.
            finfo = getattr(sys.modules.get("ml_dtypes"), "finfo", np.finfo)
            method = method._replace(lenient=-int(finfo(a.dtype).nmant + 1))
        a = a.with_data(cast(a.data, dtype))
    a = with_batch(label, _layout.with_dense(a, 0), a.ndim - 2)
    keywords |= method._asdict() | {"shape": a.shape[-2:], "label": label}
    if not method.keep and not is_jax(a.data, *others):
        keywords["keep"] = -1
    return op(a.data, *a.pattern.buffers, *others, **keywords)


def _raise_if_singular(label: str, status: Array, method: Method, sampling: bool = False) -> None:
    """Under NumPy, raise for the first matrix that is finite and has failed."""
    if not is_jax(status) and (failed := status == Outcome.SINGULAR).any():
        place = ", ".join(map(str, np.unravel_index(failed.argmax(), failed.shape)))
        matrix = f"matrix [{place}]" if place else "the matrix"
        fault = "not positive definite" if method.definite == _ASSUMPTIONS["pos"] else "singular"
        fault = "not symmetric and positive definite" if sampling else fault
        raise np.linalg.LinAlgError(f"gophax.{label}: {matrix} is {fault}, to within rounding.")
