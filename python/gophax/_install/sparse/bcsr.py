"""The operators and methods that JAX's `BCSR` lacks. They mean what those of a `BCOO` do."""

import operator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.sparse import BCOO, BCSR

from gophax import sparse
from gophax._core import door
from gophax._core.arrays import Array
from gophax._install import choice
from gophax._install.log import require
from gophax._install.sparse import indexing
from gophax._install.sparse.operands import prepared, require_supported, unflagged
from gophax._install.standing_in import Function, for_jax
from gophax.sparse._array import Sparse
from gophax.sparse._dispatch import dispatch, is_concrete

# When traced, these take their nse from the shapes. Jitting gives an eager call the same nse.
_add, _multiply, _to_bcsr = (
    jax.jit(f, inline=True) for f in (sparse.add, sparse.multiply, sparse.to_bcsr)
)
_sum_duplicates = jax.jit(lambda a: sparse.sum_duplicates(a, nse=a.nse), inline=True)
_transpose = jax.jit(sparse.transpose, static_argnums=1, inline=True)


def _coordinates(_: str, a: Sparse) -> Array:
    return a.pattern.coordinates()


def _as_bcoo(a: BCSR, **flags: bool) -> Any:
    """The same entries in the same order."""
    if choice.default_platform() != "cpu":
        indices = a.to_bcoo().indices
    else:
        with for_jax():
            indices = dispatch("sparse.coordinates", _coordinates, {"a": a}, sparse_result=False)
    return BCOO((a.data, indices), shape=a.shape, **flags)


def _as_result(x: Any) -> Any:
    """Compress a BCOO if it is a matrix or has two sparse axes."""
    matrices = isinstance(x, BCOO) and (x.n_sparse == 2 or (x.ndim == 2 and not x.n_dense))
    return unflagged(_to_bcsr(x)) if matrices else x


def _by_bcoo(function: Function) -> Function:
    """Make a method of a BCSR from a function of a BCOO."""
    return lambda a, *args, **options: _as_result(function(_as_bcoo(a), *args, **options))


def _on_values(function: Function, linear: bool = False) -> Function:
    """Like `_by_bcoo`, for a function that changes each value and leaves its position.

    A BCOO would sort its entries to add their duplicates, unless it is flagged as unique. So they
    are added here, and the BCOO gets that flag, so that its new values stay in the order of the
    compressed indices. A `linear` function of inexact values can leave the duplicates as they are.
    """

    def method(a: BCSR, *args: Any, **options: Any) -> Any:
        # Even a linear function may convert integers, and so change the sum of their duplicates.
        if not (a.unique_indices or (linear and jnp.issubdtype(a.dtype, jnp.inexact))):
            a = jax.tree.unflatten(jax.tree.structure(a), jax.tree.leaves(_sum_duplicates(a)))
        result = function(_as_bcoo(a, unique_indices=True), *args, **options)
        return _with_data(a, result.data) if result.shape == a.shape else _as_result(result)

    return method


def _with_data(a: BCSR, data: Array) -> BCSR:
    return jax.tree.unflatten(jax.tree.structure(a), (data, a.indices, a.indptr))


def _negative(a: Any) -> Any:
    return _with_data(a, -a.data) if isinstance(a, BCSR) else -a


def _plus(a: BCSR, b: Any) -> Any:
    if isinstance(b, (BCOO, BCSR)):
        return unflagged(_add(a, b))
    full_size = door.jax_takes(b) and b.shape == jnp.broadcast_shapes(a.shape, b.shape)
    require(full_size, "the other operand is not an array of the result's shape")
    return a.todense() + b


def _times(a: BCSR, b: Any) -> Any:
    numeric = isinstance(b, (BCOO, BCSR)) or door.jax_takes(b) or np.isscalar(b)
    require(numeric, "the other operand is not an array or a number")
    if isinstance(b, (BCOO, BCSR)) or jnp.broadcast_shapes(a.shape, np.shape(b)) != a.shape:
        return unflagged(_multiply(a, b))
    if np.ndim(b) == 0 and jnp.issubdtype(a.dtype, jnp.inexact):
        return _with_data(a, a.data * b)  # which saves an eager call from finding the coordinates
    return _on_values(operator.mul, linear=True)(a, b)


def _distinct_rows(a: BCSR, rows: Array) -> Any:
    return unflagged(sparse.take(a, rows, nse=min(a.nse, len(rows) * a.shape[1])))


def _getitem(a: BCSR, index: Any, *more: Any, **options: Any) -> Any:
    require(not more and not options, "it has options")
    first, *rest = indexing.items_of(index)
    trivial = all(x is None or indexing.is_whole(x) for x in (first, *rest))
    require(not trivial, "the index selects everything")
    if type(first) is int and not -len(a) <= first < len(a):
        raise IndexError(f"index {first} is out of bounds for axis 0 with size {len(a)}")
    if a.n_batch == 0 and a.size and len(rest) < a.ndim and all(map(indexing.is_whole, rest)):
        if isinstance(first, slice):
            return _distinct_rows(a, np.arange(*first.indices(len(a))))
        rows = np.asarray(first) if type(first) in (int, list) else first
        if (
            door.jax_takes(rows)
            and rows.dtype == bool
            and rows.shape == (len(a),)
            and is_concrete(rows)
        ):
            return _distinct_rows(a, np.flatnonzero(rows))
        if indexing.is_indices(rows):
            return indexing.rows_of(a, rows)
    return _as_result(_as_bcoo(a)[index])


_METHODS: dict[str, Function] = {
    "__add__": _plus,
    "__radd__": _plus,
    "__sub__": lambda a, b: _plus(a, _negative(b)),
    "__rsub__": lambda a, b: _plus(_negative(a), b),
    "__mul__": _times,
    "__rmul__": _times,
    "__neg__": _negative,
    "__pos__": lambda a: a,
    "__getitem__": _getitem,
    "sum": _by_bcoo(lambda a, *args, **options: a.sum(*args, **options)),
    "transpose": lambda a, axes=None: unflagged(_transpose(a, axes and tuple(axes))),
}

# JAX's BCSR does not have these at all.
_NEW_METHODS: dict[str, Function] = {
    "__truediv__": _on_values(operator.truediv, linear=True),
    "__pow__": _on_values(operator.pow),
    "__abs__": _on_values(abs),
    "astype": _on_values(lambda a, *args, **options: a.astype(*args, **options)),
    "reshape": _by_bcoo(lambda a, *args, **options: a.reshape(*args, **options)),
}


def _method(ours: Function) -> Function:
    @prepared
    def method(_: Function, a: BCSR, *args: Any, **kwargs: Any) -> Any:
        require_supported(a)
        return ours(a, *args, **kwargs)

    return method


METHODS = {name: _method(ours) for name, ours in _METHODS.items()}
NEW_METHODS = {name: _method(ours) for name, ours in _NEW_METHODS.items()}
