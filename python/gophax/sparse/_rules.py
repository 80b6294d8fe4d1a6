"""The derivatives of the sparse ops. The patterns are held fixed.

An op with a sparse result finds its pattern once, in the primal. The tangent is then a linear map
from the values on one known pattern to those on another. The transpose of each op that computes
such a map is an op too.
"""

import math
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax.interpreters import mlir

from gophax._core.arrays import Array, Shape
from gophax._core.jax import defconstant, defjvp, defmultilinear, defpatterned, deftranspose
from gophax._core.jax.lowering import AFTER_FILL
from gophax._core.jax.primitive import primitive_of
from gophax.sparse import _ops
from gophax.sparse._array import Pattern, coordinate_pattern
from gophax.sparse._folding import Fold, scatter, shared_axes, with_leading

Arrays = Sequence[Any]

defconstant(_ops.coordinates)
defconstant(_ops.locate)
defconstant(_ops.positions)
defconstant(_ops.reshape)
defmultilinear(_ops.extract, 0)
defmultilinear(_ops.scatter, 0)
defmultilinear(_ops.gather, 0)
defmultilinear(_ops.scale, 0, 3)
defmultilinear(_ops.take_dense, 0)
defmultilinear(_ops.take_dense_transpose, 0)
defmultilinear(_ops.take_values, 0)
defmultilinear(_ops.contract, 0, 3)
defmultilinear(_ops.sample, 0, 1)
defmultilinear(_ops.matmul_partial, 0, 3, 6)
defpatterned(_ops.sum_duplicates, 0)
defpatterned(_ops.transpose, 0)
defpatterned(_ops.transpose_with_places, 0)
defpatterned(_ops.take, 0)
defpatterned(_ops.submatrix, 0)
defpatterned(_ops.add, 0, 3, jointly=True)
defpatterned(_ops.multiply, 0, 3)
defpatterned(_ops.matmul, 0, 3)


def _show_failure(data: Array, indices: Array, indptr: Array, *rest: Array) -> Arrays:
    """Repair the indptr of a failed call, so that its first row has all the entries.

    A call that fails on one of several devices gives NaN and -1. JAX's own functions would read
    an indptr of -1 as a matrix of zeros, and so hide the NaNs.
    """
    nse = data.shape[-2]
    ends = jnp.minimum(jnp.arange(indptr.shape[-1], dtype=indptr.dtype), 1) * nse
    return data, indices, jnp.where(indptr < 0, ends, indptr), *rest


for _op in _ops.WITH_SPARSE_RESULT:
    AFTER_FILL[_op.name] = _show_failure


def _pattern_of(buffers: Arrays, shape: Shape) -> Pattern:
    """Return the pattern of the sparse array whose data, indices and indptr begin the buffers."""
    return Pattern(buffers[1], buffers[2], shape)


def _shared_fold(shared: Arrays, others: Arrays) -> Fold:
    """The batch axes along which the `shared` arrays broadcast. `shared[0]` has two core axes."""
    return shared_axes(shared, others, shared[0].ndim - 2)


def _sparse_tangents(results: Arrays, *terms: Array | None) -> tuple[Arrays, Arrays]:
    """Return a JVP rule's answer, where the tangent of the result's data is a sum of terms."""
    first, *rest = (term for term in terms if term is not None)
    return results, (sum(rest, first), None, None, None)


def _values_at(data: Array | None, source: Pattern, at: Pattern, label: str) -> Array | None:
    """Return the values of the array (data, source) at the entries of `at`, broadcasting it."""
    if data is None:
        return None
    axes = tuple(i for i, size in enumerate(source.shape) if size == at.shape[i])
    keywords = {"shape": source.shape, "at_shape": at.shape, "axes": axes, "label": label}
    return _ops.extract(data, *source.buffers, *at.buffers, **keywords)[0]


@deftranspose(_ops.extract)
def _extract_transpose(
    cotangents: Arrays, operands: Arrays, _: Any, *, shape: Shape, at_shape: Shape, **keywords: Any
) -> Arrays:
    # out[p] = Σ data[e] over the entries e whose coordinates match those of p. Matching is
    # symmetric, so the transpose is the same op with the two patterns exchanged.
    # `at` has no data operand, so the slice starts one operand before its indices.
    at = _pattern_of(operands[2:], at_shape)
    fold = _shared_fold(operands[:3], [*cotangents, *at.buffers])
    fold = fold.if_it_saves(operands[0].shape[-2], at.nse)
    buffers = fold.rows(cotangents[0]), *fold.joined(at).buffers, *operands[1:3]
    return *_ops.extract(*buffers, shape=at_shape, at_shape=shape, **keywords), *[None] * 4


@defjvp(_ops.sum_duplicates)
def _sum_duplicates_jvp(primals: Arrays, tangents: Arrays, **keywords: Any) -> Any:
    results = _ops.sum_duplicates(*primals, **keywords)
    a, out = _pattern_of(primals, keywords["shape"]), _pattern_of(results, keywords["shape"])
    return _sparse_tangents(results, _values_at(tangents[0], a, out, keywords["label"]))


@defjvp(_ops.transpose_with_places)
def _transpose_with_places_jvp(primals: Arrays, tangents: Arrays, **keywords: Any) -> Any:
    # The tangent of each entry is added where the entry itself was.
    results, nse = _ops.transpose_with_places(*primals, **keywords), keywords["nse"]
    places = coordinate_pattern(results[-1][..., None], (nse,))
    options = {"shape": (nse,), "axes": (0,), "size": nse, "label": keywords["label"]}
    return results, (*_ops.scatter(tangents[0], *places.buffers, **options), *[None] * 4)


@defjvp(_ops.transpose)
def _transpose_jvp(primals: Arrays, tangents: Arrays, **keywords: Any) -> Any:
    results, changes = _transpose_with_places_jvp(primals, tangents, **keywords)
    return results[:-1], changes[:-1]


def _patterns(primals: Arrays, results: Arrays, keywords: Any) -> tuple[Pattern, Pattern, Pattern]:
    return (
        _pattern_of(primals, keywords["a_shape"]),
        _pattern_of(primals[3:], keywords["b_shape"]),
        _pattern_of(results, keywords["out_shape"]),
    )


@defjvp(_ops.add)
def _add_jvp(primals: Arrays, tangents: Arrays, **keywords: Any) -> Any:
    results, label = _ops.add(*primals, **keywords), keywords["label"]
    a, b, out = _patterns(primals, results, keywords)
    da, db = _values_at(tangents[0], a, out, label), _values_at(tangents[3], b, out, label)
    return _sparse_tangents(results, da, db)


@defjvp(_ops.multiply)
def _multiply_jvp(primals: Arrays, tangents: Arrays, **keywords: Any) -> Any:
    # d(a b) = da b + a db, each factor read at the entries of the result.
    results, label = _ops.multiply(*primals, **keywords), keywords["label"]
    a, b, out = _patterns(primals, results, keywords)
    da, db = _values_at(tangents[0], a, out, label), _values_at(tangents[3], b, out, label)
    return _sparse_tangents(
        results,
        None if da is None else da * _values_at(primals[3], b, out, label),
        None if db is None else db * _values_at(primals[0], a, out, label),
    )


@defjvp(_ops.matmul)
def _matmul_jvp(primals: Arrays, tangents: Arrays, **keywords: Any) -> Any:
    # d(A B) = dA B + A dB, at the entries of C = A B.
    results = _ops.matmul(*primals, **keywords)
    a, b, c = _patterns(primals, results, keywords)
    shapes = {"a_shape": a.shape, "b_shape": b.shape, "c_shape": c.shape}

    def product(left: Array | None, right: Array | None) -> Array | None:
        if left is None or right is None:
            return None
        buffers = left, *a.buffers, right, *b.buffers, _unread(left), *c.buffers
        return _ops.matmul_partial(*buffers, **shapes, wrt=2, nse=c.nse)[0]

    return _sparse_tangents(
        results, product(tangents[0], primals[3]), product(primals[0], tangents[3])
    )


def _unread(like: Any) -> Array:
    """A placeholder for the data that `matmul_partial` does not read."""
    return jnp.zeros((0, 1), like.dtype)


@deftranspose(_ops.matmul_partial)
def _matmul_partial_transpose(
    cotangents: Arrays, operands: Arrays, linear: Sequence[bool], **keywords: Any
) -> Arrays:
    # The op is the gradient of the trilinear form Σ A[i, k] B[k, j] C[i, j] in the operand `wrt`.
    # To transpose it, set that operand to the cotangent, and take the gradient in the linear one.
    # A, B and C have three buffers each, so their data are at the positions 0, 3 and 6.
    place, buffers = linear.index(True), list(operands)
    buffers[3 * keywords["wrt"]], buffers[place] = cotangents[0], _unread(cotangents[0])
    keywords |= {"wrt": place // 3, "nse": operands[place].shape[-2]}
    if place == 3:
        _fold_onto_right(operands[3:6], buffers, keywords)
    (cotangent,) = _ops.matmul_partial(*buffers, **keywords)
    return [cotangent if wanted else None for wanted in linear]


def _fold_onto_right(right: Arrays, buffers: list[Array], keywords: dict[str, Any]) -> None:
    """If a batch shares b, fold that batch into sparse axes, so that b gets a single cotangent."""
    a, b, c = (
        _pattern_of(buffers[3 * i :], keywords[f"{name}_shape"]) for i, name in enumerate("abc")
    )
    fold = _shared_fold(right, buffers[:3] + buffers[6:]).if_it_saves(b.nse, a.nse + c.nse)
    if fold:
        ones = (1,) * len(fold.axes)
        a, c = fold.pattern(a), fold.pattern(c)
        b = coordinate_pattern(with_leading(b.expanded(), ones, b.nse), ones + b.shape)
        left, product = fold.rows(buffers[0]), fold.rows(buffers[6])
        buffers[:] = left, *a.buffers, buffers[3], *b.buffers, product, *c.buffers
        keywords.update(a_shape=a.shape, b_shape=b.shape, c_shape=c.shape)


def _taken_tangents(
    primals: Arrays, tangent: Array, results: Arrays, takes: dict[int, Array], keywords: Any
) -> Any:
    # `takes` has the indices that are taken along each axis. An entry of the result in slice r of
    # an axis is the value of a in slice take[r].
    shape, label, mode = keywords["shape"], keywords["label"], keywords.get("mode", 0)
    out = _pattern_of(results, keywords["out_shape"])
    coordinates = out.expanded()
    for axis, take in takes.items():
        (positions,) = _ops.positions(take, size=shape[axis], mode=mode, label=label)
        (origins,) = _ops.gather(positions[..., None], *out.buffers, shape=out.shape, axes=(axis,))
        origins = jnp.where(coordinates < take.shape[-1], origins, shape[axis])
        here = np.arange(len(shape)).reshape(*[1] * (coordinates.ndim - 1), -1) == axis
        coordinates = jnp.where(here, origins, coordinates)
    at = coordinate_pattern(coordinates, shape)
    return _sparse_tangents(results, _values_at(tangent, _pattern_of(primals, shape), at, label))


@defjvp(_ops.take)
def _take_jvp(primals: Arrays, tangents: Arrays, **keywords: Any) -> Any:
    results, axis, take = _ops.take(*primals, **keywords), keywords["axis"], primals[3]
    a, out = _pattern_of(primals, keywords["shape"]), _pattern_of(results, keywords["out_shape"])
    # A batch of lists of indices needs `extract`, whose transpose can fold that batch.
    if axis == 0 and a.compressed and out.compressed and all(n == 1 for n in take.shape[:-1]):
        options = {"mode": keywords["mode"], "label": keywords["label"], "transposed": False}
        options |= {"shape": a.shape, "taken_shape": out.shape, "nse": out.nse}
        (values,) = _ops.take_values(tangents[0], *a.buffers, take, *out.buffers, **options)
        return _sparse_tangents(results, values)
    return _taken_tangents(primals, tangents[0], results, {axis: take}, keywords)


@deftranspose(_ops.take_values)
def _take_values_transpose(cotangents: Arrays, operands: Arrays, _: Any, **keywords: Any) -> Arrays:
    keywords |= {"transposed": not keywords["transposed"], "nse": operands[0].shape[-2]}
    return *_ops.take_values(cotangents[0], *operands[1:], **keywords), *[None] * 5


@defjvp(_ops.submatrix)
def _submatrix_jvp(primals: Arrays, tangents: Arrays, **keywords: Any) -> Any:
    results = _ops.submatrix(*primals, **keywords)
    takes = dict(enumerate(primals[3:], len(keywords["shape"]) - 2))
    return _taken_tangents(primals, tangents[0], results, takes, keywords)


@deftranspose(_ops.take_dense)
def _take_dense_transpose(cotangents: Arrays, operands: Arrays, _: Any, **keywords: Any) -> Arrays:
    (dense,), (data, *pattern, take) = cotangents, operands
    fold = _shared_fold(operands[:3], [take]).if_it_saves(data.shape[-2], take.shape[-1])
    dense = jnp.swapaxes(fold.rows(jnp.swapaxes(dense, -2, -3)), -2, -3) if fold else dense
    keywords["d"] = data.shape[-1]  # the number of values at each entry of the result
    return *_ops.take_dense_transpose(dense, *pattern, fold.rows(take), **keywords), *[None] * 3


@deftranspose(_ops.take_dense_transpose)
def _take_dense_transpose_transpose(
    cotangents: Arrays, operands: Arrays, _: Any, **keywords: Any
) -> Arrays:
    return *_ops.take_dense(cotangents[0], *operands[1:], **keywords), None, None, None


@deftranspose(_ops.scatter)
def _scatter_transpose(cotangents: Arrays, operands: Arrays, _: Any, **keywords: Any) -> Arrays:
    return *_ops.gather(cotangents[0], *operands[1:], **keywords), None, None


@deftranspose(_ops.gather)
def _gather_transpose(cotangents: Arrays, operands: Arrays, _: Any, **keywords: Any) -> Arrays:
    pattern, summed = (
        _pattern_of(operands, keywords["shape"]),
        _shared_fold(operands[:1], cotangents),
    )
    return scatter(cotangents[0], pattern, keywords["axes"], summed, keywords["label"]), None, None


@deftranspose(_ops.scale)
def _scale_transpose(
    cotangents: Arrays, operands: Arrays, linear: Sequence[bool], **keywords: Any
) -> Arrays:
    (y,), (data, *pattern, dense) = cotangents, operands
    if linear[0]:
        return *_ops.scale(y, *pattern, dense, **keywords), None, None, None
    summed = _shared_fold([dense], cotangents)
    a = _pattern_of(operands, keywords["shape"])
    return None, None, None, scatter(y * data, a, keywords["axes"], summed, keywords["label"])


def _scale_by_gathering(
    data: Array, indices: Array, indptr: Array, dense: Array, **keywords: Any
) -> Arrays:
    """The op `scale` on devices other than the CPU, since `gather` has a CUDA kernel."""
    return [data * _ops.gather(dense, indices, indptr, **keywords)[0]]


for _platform in (None, "cuda"):
    _rule = mlir.lower_fun(_scale_by_gathering)
    mlir.register_lowering(primitive_of(_ops.scale), _rule, platform=_platform, cacheable=False)


def _dense_cotangent(
    like: Any, data: Array, a: Pattern, x: Array, y_axes: Shape, x_axes: Shape, label: str
) -> Array:
    """Contract the array (data, a) with x, to give the cotangent of the dense operand `like`."""
    rows, k = like.shape[-2:]
    fold = _shared_fold([like], [data, *a.buffers, x]).if_it_saves(
        rows * k, x.shape[-2] * k + a.nse
    )
    a, new = fold.pattern(a), len(fold.axes)
    y_axes = tuple(axis + new for axis in y_axes)
    x_axes = (*range(new), *(axis + new for axis in x_axes))
    keywords = {"shape": a.shape, "y_axes": y_axes, "x_axes": x_axes, "rows": rows, "label": label}
    return _ops.contract(fold.rows(data), *a.buffers, fold.rows(x), **keywords)[0]


@deftranspose(_ops.contract)
def _contract_transpose(
    cotangents: Arrays, operands: Arrays, linear: Sequence[bool], **keywords: Any
) -> Arrays:
    # Y = A X, so the cotangent of X is Aᵀ Ȳ, and that of A is Ȳ Xᵀ at its entries.
    (y,), (data, indices, indptr, x) = cotangents, operands
    if linear[0]:
        return *_ops.sample(y, x, indices, indptr, **keywords), None, None, None
    a, axes = Pattern(indices, indptr, keywords["shape"]), (keywords["x_axes"], keywords["y_axes"])
    return None, None, None, _dense_cotangent(x, data, a, y, *axes, keywords["label"])


@deftranspose(_ops.sample)
def _sample_transpose(
    cotangents: Arrays, operands: Arrays, linear: Sequence[bool], **keywords: Any
) -> Arrays:
    # A = Y Xᵀ at its entries, so the cotangent of Y is Ā X, and that of X is Āᵀ Y.
    (data,), (y, x, indices, indptr) = cotangents, operands
    a, label = Pattern(indices, indptr, keywords["shape"]), keywords["label"]
    y_axes, x_axes = keywords["y_axes"], keywords["x_axes"]
    if linear[0]:
        return _dense_cotangent(y, data, a, x, y_axes, x_axes, label), None, None, None
    return None, _dense_cotangent(x, data, a, y, x_axes, y_axes, label), None, None


@defjvp(_ops.maximum)
def _maximum_jvp(primals: Arrays, tangents: Arrays, **keywords: Any) -> Any:
    # The tangent is the mean over all that tie for the maximum. A zero that is not stored counts
    # among those, with a tangent of 0.
    (top,), shape, axes = _ops.maximum(*primals, **keywords), keywords["shape"], keywords["axes"]
    # Duplicates are added first, into the operand's own form: t indices for each entry, and an
    # indptr of length q.
    sizes = {"nse": primals[0].shape[-2], "t": primals[1].shape[-1], "q": primals[2].shape[-1]}
    merge = {"shape": shape, "out_shape": shape, "counting": False, "label": keywords["label"]}
    merge |= sizes
    (data, *pattern, _), (change, *_) = _sum_duplicates_jvp(primals, tangents, **merge)

    def total(values: Array) -> Array:
        return _ops.scatter(values, *pattern, **keywords)[0]

    # Where the maximum is 0, every position ties, except those that store a negative value.
    (tops,) = _ops.gather(top, *pattern, **keywords)
    ties, extent = data == tops, float(math.prod(n for i, n in enumerate(shape) if i not in axes))
    counted = ties.astype(data.dtype) - (tops == 0).astype(data.dtype)
    count = total(counted) + jnp.where(top == 0, extent, 0)
    return (top,), (total(jnp.where(ties, change, 0)) / jnp.maximum(count, 1),)


@defjvp(_ops.softmax)
def _softmax_jvp(primals: Arrays, tangents: Arrays, **keywords: Any) -> Any:
    # y = softmax(x), so dy = y dx - y Σ y dx, with the sum over each group.
    (y,), pattern = _ops.softmax(*primals, **keywords), primals[1:]
    weighted = y * tangents[0]
    if _pattern_of(primals, keywords["shape"]).compressed and keywords["axes"] == (0,):
        (sums,) = _ops.scatter(weighted, *pattern, size=keywords["shape"][0], **keywords)
        return (y,), (weighted - y * _ops.gather(sums, *pattern, **keywords)[0],)
    # A dense array of the sums could be far larger than the sparse one.
    (sums,) = _ops.extract(weighted, *pattern, *pattern, at_shape=keywords["shape"], **keywords)
    return (y,), (weighted - y * sums,)
