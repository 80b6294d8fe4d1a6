"""Conversions between the forms of an array."""

import math
from typing import Any

from gophax._core import door
from gophax._core.arrays import Array, cast, is_scipy, reshaped
from gophax.sparse import _ops
from gophax.sparse._array import Sparse, SparseArray, broadcast
from gophax.sparse._dispatch import dispatch, is_csc
from gophax.sparse._layout import with_batch_at_most, with_dense
from gophax.sparse._plan import Plan, canonical_plan, compress
from gophax.sparse._sparse_to_batch import sparse_to_batch


def sum_duplicates(a: SparseArray, *, nse: int | None = None) -> SparseArray:
    """Sort the entries of a, add those at the same position, and move the padding to the end.

    Stored zeros stay, so each entry gets the gradient of its position. The result has the same
    flags as every other sparse result, so use it to start a loop's carry.
    """
    door.require_sparse("sparse.sum_duplicates", a=a)
    if is_csc(a):
        return sum_duplicates(a.T, nse=nse).T
    return dispatch("sparse.sum_duplicates", _sum_duplicates, {"a": a}, nse=nse)


def _sum_duplicates(label: str, a: Sparse) -> Plan:
    return canonical_plan(a, label)


def todense(a: SparseArray) -> Array:
    """Return `a` as a dense array."""
    door.require_sparse("sparse.todense", a=a)
    return dispatch("sparse.todense", densify, {"a": a}, sparse_result=False)


def densify(label: str, a: Sparse) -> Array:
    shape = a.pattern.shape
    (dense,) = _ops.scatter(
        *a.kernel_buffers,
        shape=shape,
        axes=tuple(range(len(shape))),
        size=math.prod(shape),
        label=label,
    )
    return cast(reshaped(broadcast(dense, a.batch_shape), a.shape), a.dtype)


def to_bcsr(a: SparseArray) -> SparseArray:
    """Return `a` in compressed rows, sorted and unique: a BCSR, or for SciPy's input its CSR.

    The result has two sparse axes. If a has more, the leading ones become batch axes. If it has
    fewer, its last batch axes become sparse, and if need be its first dense axes too.
    """
    label = "sparse.to_bcsr"
    door.require_sparse(label, a=a)
    if len(a.shape) < 2 or (is_scipy(a) and len(a.shape) > 2):
        wanted = "[m, n]" if is_scipy(a) else "[..., m, n]"
        raise door.wrong_shape(label, "a", a.shape, wanted)
    if is_scipy(a) and a.format not in ("coo", "bsr", "csr"):
        a = door.checked(label, "a", a).tocsr()
    return dispatch(label, _to_bcsr, {"a": a}, scipy_format="csr")


def _to_bcsr(label: str, a: Sparse) -> Plan:
    a = with_dense(a, min(a.n_dense, a.ndim - 2))
    n_batch = a.ndim - a.n_dense - 2
    if n_batch <= a.n_batch:
        return canonical_plan(with_batch_at_most(a, n_batch), label, compressed=True)
    return compress(sparse_to_batch(canonical_plan(a, label).run(), n_batch, label))


def from_scipy(m: Any) -> SparseArray:
    """Return a SciPy sparse array or matrix as a BCOO that is sorted and unique, and flagged so.

    JAX's `from_scipy_sparse` neither sorts nor sets the flags.
    """
    label = "sparse.from_scipy"
    if not is_scipy(m):
        raise door.wrong_type(label, "m", type(m).__name__, "SciPy's and sparse")
    try:
        import jax
    except ImportError as error:
        raise ImportError(f"gophax.{label} needs JAX. Install gophax[jax].") from error
    # The dummy JAX operand makes `dispatch` return a JAX array.
    return dispatch(label, _from_scipy, {"m": m, "_": jax.numpy.zeros((), bool)})


def _from_scipy(label: str, a: Sparse, _: Array) -> Plan:
    return canonical_plan(a, label, compressed=False)
