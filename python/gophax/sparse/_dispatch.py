"""Converts JAX's and SciPy's arrays to `Sparse`, runs a function, and converts its result back."""

import sys
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from gophax._core import door
from gophax._core.arrays import (
    JAX_TYPES,
    Array,
    Shape,
    as_indices,
    canonical,
    cast,
    guess,
    is_jax,
    is_scipy,
    is_sparse,
    is_symbolic,
    kind_of,
    namespace,
    staged,
    working,
)
from gophax.sparse._array import Sparse, SparseArray, broadcast
from gophax.sparse._layout import with_batch_at_most
from gophax.sparse._plan import Plan, canonical_plan

_INT32_MAX = np.iinfo(np.int32).max


class Indices(NamedTuple):
    """Marks a dense operand on whose values a result's pattern depends."""

    array: Array


class _Form(NamedTuple):
    """The static part of a sparse operand."""

    shape: Shape
    sorted: bool  # its row indices have been checked, and ascend


def is_csc(x: Any) -> bool:
    """Whether x is in compressed columns, so that its transpose is in compressed rows for free."""
    return is_scipy(x) and x.format == "csc"


def sparse_first(a: Any, b: Any) -> dict[str, Any]:
    """Return the operands by name, in the order that puts a sparse one first."""
    return {"a": a, "b": b} if is_sparse(a) else {"b": b, "a": a}


def result_dtype(label: str, *operands: Any) -> np.dtype[Any]:
    return door.promoted(label, *[x.data if isinstance(x, Sparse) else x for x in operands])


def dispatch(
    label: str,
    function: Callable[..., Any],
    operands: Mapping[str, Any],
    *,
    nse: int | None = None,
    sparse_result: bool = True,
    resize: Callable[[int], int] = int,
    finds_rows: bool = False,
    **options: Any,
) -> Any:
    """Call `function(label, *operands.values(), **options)`, with sparse operands as `Sparse`.

    The function returns a `Plan` if `sparse_result` is set, and else a dense array. If the entries
    of a JAX result are counted, its nse is `resize(count)`. To count them, the function is first
    called on NumPy copies of the patterns, with dummy values. An eager call on a CPU usually runs
    just once instead, on NumPy views of its operands. The options must be hashable.

    If `finds_rows` is set, the first operand must be named "a". It is marked as sorted if that can
    be confirmed, so that its rows can be found by bisection.
    """
    if nse is not None:
        nse = door.integer(label, "nse", nse, door.NOT_NEGATIVE)
        if not sparse_result:
            raise door.wrong_value(label, "nse", nse, "left out, as this result is dense")
    buffers, forms = zip(*[_flatten(label, *pair) for pair in operands.items()], strict=True)
    if finds_rows and _has_sorted_rows(operands["a"]):
        forms = (forms[0]._replace(sorted=True), *forms[1:])
    static = _Call(label, function, forms, tuple(options.items()))
    if not is_jax(*operands.values()):
        result, like = static(buffers), next(filter(is_sparse, operands.values()))
        return _to_scipy(result.run(nse), like) if sparse_result else result
    if sparse_result and nse is None and _patterns_are_concrete(buffers, forms):
        if resize is int and (found := _evaluate_on_host(buffers, static)) is not None:
            return found
        nse = resize(static(tuple(map(_without_values, buffers, forms))).count())
    return _evaluate(_for_jax(_narrowed(label, operands, buffers)), static, nse)


# The index arrays, by id, whose rows have been checked and ascend. JAX's arrays never change.
_sorted_indices: weakref.WeakValueDictionary[int, Array] = weakref.WeakValueDictionary()


def _has_sorted_rows(a: SparseArray) -> bool:
    """Whether `a` is a BCOO whose flag `indices_sorted` can be confirmed.

    The flag alone proves nothing, since nothing checks it and `jax.tree.map` keeps it.
    """
    if not getattr(a, "indices_sorted", False) or hasattr(a, "indptr"):
        return False
    if id(a.indices) not in _sorted_indices and is_jax(a.indices) and is_concrete(a.indices):
        rows = np.asarray(a.indices)[..., :1]
        if (rows[..., :-1, :] <= rows[..., 1:, :]).all():
            _sorted_indices[id(a.indices)] = a.indices
    return id(a.indices) in _sorted_indices


def _narrowed(label: str, names: Iterable[str], buffers: Sequence[Any]) -> list[Any]:
    """Convert or refuse the integers that JAX would wrap when it narrows them to 32 bits."""
    values = [x[0] if isinstance(x, tuple) else x for x in buffers]
    if JAX_TYPES.issuperset(map(type, values)):
        return list(buffers)
    floats = any(kind_of(np.dtype(getattr(x, "dtype", type(x)))) in "fc" for x in values)

    def narrowed(name: str, x: Any) -> Any:
        if isinstance(x, Indices):
            return x if is_jax(x.array) else Indices(as_indices(x.array, widest))
        if isinstance(x, tuple):
            return door.narrowed(label, name, x[0], to_float=floats), *x[1:]
        return door.narrowed(label, name, x, to_float=floats)

    widest = sys.modules["jax"].dtypes.canonicalize_dtype(np.int64)
    return list(map(narrowed, names, buffers))


def _for_jax(buffers: Sequence[Any]) -> Sequence[Any]:
    """Copy any NumPy buffers, and make sure that some are JAX's, so that JAX runs the call."""
    from gophax._core.jax.compat import unmapped_if_shared

    jax = sys.modules["jax"]
    # JAX reads a NumPy array after the call has returned, when its owner may have changed it.
    buffers = jax.tree.map(lambda x: x.copy() if type(x) is np.ndarray else x, buffers)
    if not is_jax(*buffers):
        return jax.device_put(buffers)
    return [tuple(map(unmapped_if_shared, x)) if type(x) is tuple else x for x in buffers]


class _Call(NamedTuple):
    """The static part of a call. It is hashable, so that `jit` can cache on it."""

    label: str
    function: Callable[..., Any]
    forms: tuple[_Form | None, ...]
    options: tuple[tuple[str, Any], ...]

    def __call__(self, buffers: Sequence[Any]) -> Any:
        pairs = list(zip(buffers, self.forms, strict=True))
        dtype = _index_dtype(self.label, [(x[1], form.shape) for x, form in pairs if form])
        operands = [_unflatten(x, form, dtype) for x, form in pairs]
        return self.function(self.label, *operands, **dict(self.options))


@staged("call", "nse")
def _evaluate(buffers: Sequence[Any], call: _Call, nse: int | None) -> Any:
    result = call(buffers)
    if not isinstance(result, Plan):
        return result
    return _to_jax(result.run(nse), _first_index_dtype(buffers, call))


def _evaluate_on_host(buffers: Sequence[Any], call: _Call) -> SparseArray | None:
    """Compute a sparse result from NumPy views of JAX's arrays, or return None if JAX must do so.

    That needs no pass to count the entries, and no compilation for each new count.
    """
    from gophax._core.jax import compat

    jax = sys.modules["jax"]
    values = [x[0] if type(x) is tuple else x for x in buffers if type(x) is not Indices]
    if not (compat.is_eager() and all(map(is_jax, values)) and is_concrete(*values)):
        return None
    # Only for floats of one type do NumPy and JAX agree on the type of every result.
    if {(x.dtype.char, x.weak_type) for x in values} not in ({("f", False)}, {("d", False)}):
        return None
    leaves, tree = jax.tree.flatten(buffers)
    arrays = [x for x in leaves if is_jax(x)]
    sharding, *others = {x.sharding for x in arrays}
    if others or not _is_host_memory(sharding):
        return None
    with np.errstate(all="ignore"):
        result = call(tree.unflatten(map(np.asarray, leaves))).run()
    if any(canonical(jax.numpy, x.dtype) != x.dtype for x in (result.data, result.indices)):
        return None
    put = partial(compat.from_host, sharding=sharding, committed=any(x.committed for x in arrays))
    return _to_jax(result, _first_index_dtype(buffers, call), put)


@cache
def _is_host_memory(sharding: Any) -> bool:
    """Whether a sharding is the ordinary memory of one CPU, with no mesh."""
    device, *others = sharding.device_set
    if others or isinstance(sharding, sys.modules["jax"].NamedSharding):
        return False
    return device.platform == "cpu" and sharding.memory_kind == device.default_memory().kind


def _first_index_dtype(buffers: Sequence[Any], call: _Call) -> np.dtype[Any]:
    return next(x[1].dtype for x, form in zip(buffers, call.forms, strict=True) if form)


def _flatten(label: str, name: str, x: Any) -> tuple[Any, _Form | None]:
    """Return an operand's arrays, and its form if it is sparse."""
    if isinstance(x, Indices) or type(x) in (bool, int, float, complex):
        return x, None
    if not is_sparse(x):
        return door.array(label, name, x), None
    shape = tuple([n if is_symbolic(n) else int(n) for n in x.shape])
    form = _Form(shape, sorted=False)
    if not is_scipy(x):
        data, indices, indptr = x.data, x.indices, getattr(x, "indptr", None)
    elif x.format == "csr" and x.ndim == 2:
        data, indices, indptr = x.data, x.indices, x.indptr
    else:
        x = door.entries(x)
        data, indices, indptr = x.data, np.stack(x.coords, axis=-1), None
    return (door.array(label, name, data), indices, indptr), form


def _index_dtype(label: str, patterns: Sequence[tuple[Array, Shape]]) -> Any:
    largest = max([guess(n) for _, shape in patterns for n in shape], default=0)
    if largest <= _INT32_MAX and all(indices.dtype.itemsize <= 4 for indices, _ in patterns):
        return np.int32
    if namespace(*(indices for indices, _ in patterns)).result_type(int) != np.int64:
        raise ValueError(
            f"gophax.{label}: an axis of size {largest} needs 64-bit indices. Set jax_enable_x64."
        )
    return np.int64


def widened(label: str, a: Sparse, shape: Shape) -> Sparse:
    """Return `a` with indices that could also hold the coordinates of another shape."""
    dtype = _index_dtype(label, [(a.indices, shape)])
    indptr = cast(a.indptr, dtype) if a.compressed else None
    return replace(a, indices=cast(a.indices, dtype), indptr=indptr)


def _unflatten(x: Any, form: _Form | None, index_dtype: Any) -> Any:
    if form is None:
        return as_indices(x.array, index_dtype) if isinstance(x, Indices) else x
    data, indices, indptr = x
    if indptr is not None:
        indices, indptr = indices[..., None], as_indices(indptr, index_dtype)
    return Sparse(data, as_indices(indices, index_dtype), indptr, *form)


def _patterns_are_concrete(buffers: Sequence[Any], forms: Sequence[_Form | None]) -> bool:
    """Whether everything that decides a result's pattern can be read here."""
    arrays = [
        array
        for x, form in zip(buffers, forms, strict=True)
        for array in (x[1:] if form else x if isinstance(x, Indices) else ())
    ]
    return is_concrete(*arrays)


def is_concrete(*arrays: Any) -> bool:
    return not any(
        isinstance(x, sys.modules["jax"].core.Tracer) or not x.is_fully_addressable
        for x in arrays
        if is_jax(x)
    )


def _without_values(x: Any, form: _Form | None) -> Any:
    """Return a NumPy operand with x's pattern and dummy values, for counting a result's entries."""
    if isinstance(x, Indices):
        return Indices(np.asarray(x.array))
    if form is None:
        return np.broadcast_to(False, np.shape(x))
    data, *pattern = x
    return np.zeros(data.shape, bool), *(y if y is None else np.asarray(y) for y in pattern)


def _to_jax(a: Sparse, index_dtype: np.dtype[Any], put: Callable[..., Any] = tuple) -> SparseArray:
    """Return a BCOO or a BCSR, with indices of `index_dtype` unless that type is too narrow.
    `put` moves a tuple of buffers to their device."""
    from jax.experimental.sparse import BCOO, BCSR

    if index_dtype != a.indices.dtype and (
        max((*a.sparse_shape, a.nse * a.compressed)) > np.iinfo(index_dtype).max
    ):
        index_dtype = a.indices.dtype
    data, indices = broadcast(a.data, a.batch_shape), broadcast(a.indices, a.batch_shape)
    indices = cast(indices, index_dtype)
    # With no sparse axis, nothing can mark an entry as padding.
    unique = a.n_sparse > 0 or a.nse <= 1
    static = {"shape": a.shape, "indices_sorted": True, "unique_indices": unique}
    # The constructors would check the buffers again, which takes longer than a small op.
    if a.indptr is None:
        return BCOO.tree_unflatten(static, put((data, indices)))
    indptr = cast(broadcast(a.indptr, a.batch_shape), index_dtype)
    return BCSR.tree_unflatten(static, put((data, indices[..., 0], indptr)))


def _to_scipy(a: Sparse, like: SparseArray) -> SparseArray:
    """Return a SciPy array in the format of `like` where possible, or a scalar if a has no axes."""
    from scipy import sparse

    if a.ndim == 0:
        return a.data.sum(dtype=a.dtype)
    # SciPy has no floats that are narrower than float32.
    data = cast(a.data, working(a.dtype)) if kind_of(a.dtype) == "f" else a.data
    matrix = sparse.isspmatrix(like) and a.ndim == 2
    result: Any
    if a.n_batch:
        # Broadcasting adds batch axes to compressed rows, but SciPy has no batch axes.
        return _to_scipy(canonical_plan(with_batch_at_most(a, 0), "sparse").run(), like)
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
