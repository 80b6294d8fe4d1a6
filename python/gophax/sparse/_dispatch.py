"""Brings JAX's and SciPy's arrays in, runs a function of `Sparse`, and answers in kind."""

import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gophax._core.arrays import Array, is_jax, namespace, staged
from gophax.sparse._array import Shape, Sparse, SparseArray, broadcast, cast
from gophax.sparse._layout import with_batch_at_most
from gophax.sparse._plan import Plan, canonical

_INT32_MAX = np.iinfo(np.int32).max


class Indices(NamedTuple):
    """Marks a dense operand on whose values a result's pattern depends."""

    array: Array


class _Form(NamedTuple):
    """The static part of a sparse operand."""

    shape: Shape
    sorted: bool


def is_sparse(x: object) -> bool:
    jax_sparse = sys.modules.get("jax.experimental.sparse")
    return is_scipy(x) or (jax_sparse is not None and isinstance(x, jax_sparse.JAXSparse))


def is_scipy(x: object) -> bool:
    scipy_sparse = sys.modules.get("scipy.sparse")
    return scipy_sparse is not None and scipy_sparse.issparse(x)


def is_csc(x: Any) -> bool:
    """Whether the transpose of x is in compressed rows, and costs nothing."""
    return is_scipy(x) and x.format == "csc"


def require_sparse(label: str, **operands: object) -> None:
    if not any(map(is_sparse, operands.values())):
        came = " and ".join(f"{name} is {type(x).__name__}" for name, x in operands.items())
        subject = "it" if len(operands) == 1 else "one"
        raise TypeError(
            f"gophax.{label}: {came}, but {subject} must be a BCOO, a BCSR or a SciPy sparse array."
        )


def integer(label: str, name: str, value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(
            f"gophax.{label}: {name} is {value!r}, but must be an integer, and static under jit."
        ) from None


def axis_of(label: str, axis: Any, ndim: int) -> int:
    axis = integer(label, "axis", axis)
    if not -ndim <= axis < ndim:
        raise np.exceptions.AxisError(axis, ndim, f"gophax.{label}")
    return axis % ndim


def broadcast_shapes(label: str, *shapes: Shape) -> Shape:
    """Unlike NumPy's, this takes shapes that no dense array could have."""
    rank = max(map(len, shapes))
    sizes = [set(n) - {1} for n in zip(*((1,) * (rank - len(s)) + s for s in shapes), strict=True)]
    if any(len(n) > 1 for n in sizes):
        raise ValueError(
            f"gophax.{label}: the shapes {' and '.join(map(str, shapes))} do not broadcast."
        )
    return tuple(n.pop() if n else 1 for n in sizes)


def result_dtype(*operands: Any) -> np.dtype[Any]:
    arrays = [x.data if isinstance(x, Sparse) else x for x in operands]
    return namespace(*arrays).result_type(*arrays)


def dispatch(
    label: str,
    function: Callable[..., Any],
    *operands: Any,
    nse: int | None = None,
    sparse_result: bool = True,
    **options: Any,
) -> Any:
    """Call `function(label, *operands, **options)`, with each sparse operand as a `Sparse`.

    It returns a `Plan` if `sparse_result` is set, and else a dense array.
    """
    if nse is not None and (nse := integer(label, "nse", nse)) < 0:
        raise ValueError(f"gophax.{label}: nse is {nse}, but must not be negative.")
    if nse is not None and not sparse_result:
        raise ValueError(f"gophax.{label}: nse is {nse}, but this result is dense. Leave it out.")
    buffers, forms = zip(*(_take_apart(label, x) for x in operands), strict=True)
    static = _Call(label, function, forms, tuple(options.items()))
    if not is_jax(*operands):
        result = _evaluate(buffers, static, nse)
        return _to_scipy(result, next(filter(is_sparse, operands))) if sparse_result else result
    if sparse_result and nse is None and _concrete(buffers, forms):
        nse = static(tuple(map(_without_values, buffers, forms))).count()
    return _evaluate(_for_jax(buffers), static, nse)


def _for_jax(buffers: Sequence[Any]) -> Sequence[Any]:
    """Make sure that JAX runs the call, and does not wrap an index as it narrows it."""
    jax = sys.modules["jax"]
    widest = jax.dtypes.canonicalize_dtype(np.int64)
    buffers = [
        Indices(as_indices(x.array, widest)) if isinstance(x, Indices) and not is_jax(x) else x
        for x in buffers
    ]
    return buffers if is_jax(*buffers) else jax.device_put(buffers)


class _Call(NamedTuple):
    label: str
    function: Callable[..., Any]
    forms: tuple[_Form | None, ...]
    options: tuple[tuple[str, Any], ...]

    def __call__(self, buffers: Sequence[Any]) -> Any:
        pairs = list(zip(buffers, self.forms, strict=True))
        dtype = _index_dtype(self.label, [(x[1], form.shape) for x, form in pairs if form])
        operands = [_put_together(x, form, dtype) for x, form in pairs]
        return self.function(self.label, *operands, **dict(self.options))


@staged("call", "nse")
def _evaluate(buffers: Sequence[Any], call: _Call, nse: int | None) -> Any:
    result = call(buffers)
    if not isinstance(result, Plan):
        return result
    first = next(x for x, form in zip(buffers, call.forms, strict=True) if form)
    sparse = result.run(nse)
    return _to_jax(sparse, first[1].dtype) if is_jax(sparse.data) else sparse


def _take_apart(label: str, x: Any) -> tuple[Any, _Form | None]:
    """Return an operand's arrays, and its form if it is sparse."""
    if isinstance(x, Indices):
        return x, None
    if not is_sparse(x):
        return (x if type(x) in (bool, int, float, complex) else _numbers(label, x)), None
    form = _Form(tuple(map(int, x.shape)), getattr(x, "indices_sorted", False))
    if not is_scipy(x):
        if not hasattr(x, "n_batch"):
            raise TypeError(f"gophax.{label}: got a {type(x).__name__}, but takes BCOO and BCSR.")
        return (_numbers(label, x.data), x.indices, getattr(x, "indptr", None)), form
    if x.format == "csr" and x.ndim == 2:
        data, indices, indptr = x.data, x.indices, x.indptr
    else:
        x = x.tocoo()
        data, indices, indptr = x.data, np.stack(x.coords, axis=-1), None
    return (_numbers(label, data), indices, indptr), form


def _numbers(label: str, x: Any) -> Array:
    xp = namespace(x)
    x = x if xp is not np and hasattr(x, "dtype") else xp.asarray(x)
    dtype = x.dtype
    narrow = dtype.name == "bfloat16"
    if not narrow and (dtype.kind not in "biufc" or dtype.itemsize > 8 * (1 + (dtype.kind == "c"))):
        raise TypeError(
            f"gophax.{label}: got values of {dtype}, but takes booleans, integers, and real and "
            "complex numbers of up to double precision."
        )
    return x if dtype.isnative else x.astype(dtype.newbyteorder("="))


def _index_dtype(label: str, patterns: Sequence[tuple[Array, Shape]]) -> Any:
    largest = max(max(shape, default=0) for _, shape in patterns)
    if largest <= _INT32_MAX and all(indices.dtype.itemsize <= 4 for indices, _ in patterns):
        return np.int32
    if namespace(*(indices for indices, _ in patterns)).result_type(int) != np.int64:
        raise ValueError(
            f"gophax.{label}: an axis of size {largest} needs 64-bit indices. Set jax_enable_x64."
        )
    return np.int64


def as_indices(x: Array, dtype: Any) -> Array:
    """Convert indices, in a way that leaves those out of range so."""
    if x.dtype == dtype:
        return x
    own, wanted = np.iinfo(x.dtype), np.iinfo(dtype)
    if own.max > wanted.max:
        low, high = (np.array(n, x.dtype) for n in (max(own.min, wanted.min), wanted.max))
        x = namespace(x).clip(x, low, high)
    return x.astype(dtype)


def _put_together(x: Any, form: _Form | None, index_dtype: Any) -> Any:
    if form is None:
        return as_indices(x.array, index_dtype) if isinstance(x, Indices) else x
    data, indices, indptr = x
    if indptr is not None:
        indices, indptr = indices[..., None], as_indices(indptr, index_dtype)
    return Sparse(data, as_indices(indices, index_dtype), indptr, *form)


def _concrete(buffers: Sequence[Any], forms: Sequence[_Form | None]) -> bool:
    """Whether everything that decides a result's pattern can be read here."""
    tracer = sys.modules["jax"].core.Tracer
    arrays = [
        array
        for x, form in zip(buffers, forms, strict=True)
        for array in (x[1:] if form else x if isinstance(x, Indices) else ())
    ]
    return all(
        not isinstance(x, tracer) and getattr(x, "is_fully_addressable", True) for x in arrays
    )


def _without_values(x: Any, form: _Form | None) -> Any:
    """An operand with the same pattern, in NumPy, that is cheap to compute with."""
    if isinstance(x, Indices):
        return Indices(np.asarray(x.array))
    if form is None:
        return np.broadcast_to(False, np.shape(x))
    data, *pattern = x
    return np.zeros(data.shape, bool), *(y if y is None else np.asarray(y) for y in pattern)


def _to_jax(a: Sparse, index_dtype: np.dtype[Any]) -> SparseArray:
    from jax.experimental.sparse import BCOO, BCSR

    if max((*a.sparse_shape, a.nse * a.compressed)) > np.iinfo(index_dtype).max:
        index_dtype = a.indices.dtype
    data, indices = broadcast(a.data, a.batch_shape), broadcast(a.indices, a.batch_shape)
    indices = cast(indices, index_dtype)
    # With no sparse axis, nothing can mark an entry as padding.
    flags = {"indices_sorted": True, "unique_indices": a.n_sparse > 0 or a.nse <= 1}
    if a.indptr is None:
        return BCOO((data, indices), shape=a.shape, **flags)
    indptr = cast(broadcast(a.indptr, a.batch_shape), index_dtype)
    return BCSR((data, indices[..., 0], indptr), shape=a.shape, **flags)


def _to_scipy(a: Sparse, like: SparseArray) -> SparseArray:
    from scipy import sparse

    if a.ndim == 0:
        return a.data.sum(dtype=a.dtype)
    data = cast(a.data, np.float32) if a.dtype == np.float16 else a.data  # SciPy has none
    matrix = sparse.isspmatrix(like) and a.ndim == 2
    result: Any
    if a.n_batch:
        # SciPy has no batch axes, with which broadcasting extends compressed rows.
        return _to_scipy(canonical(with_batch_at_most(a, 0), "sparse").run(), like)
    if a.indptr is None:
        kind: Any = sparse.coo_matrix if matrix else sparse.coo_array
        result = kind((data, tuple(np.ascontiguousarray(a.indices.T))), shape=a.shape)
    else:
        kind = sparse.csr_matrix if matrix else sparse.csr_array
        result = kind((data, a.indices[:, 0], a.indptr), shape=a.shape)
    result.has_canonical_format = True
    if a.ndim == 2 or (a.ndim == 1 and like.format in ("csr", "dok")):
        return result.asformat(like.format)
    return result
