"""From a sparse adjacency matrix to a list of edges."""

import sys
from functools import partial
from typing import Any

import numpy as np

from gophax._core import door
from gophax._core.arrays import Array, as_indices, is_jax, is_symbolic, namespace, staged
from gophax.graph import _operands, _ops

_WHERE = "graph.edge_list"


def edge_list(adjacency: Any) -> tuple[Array, Array]:
    """Return the `weights` and `edges` of a square BCOO, BCSR or SciPy sparse matrix.

    Entry `(u, v)` is an edge from u to v, and the edges come in the order in which they are stored.
    A stored zero is an edge too, except in SciPy's BSR and DIA formats and in a JAX matrix with
    dense axes, where it cannot be told from the zeros that fill a block or a diagonal. Duplicate
    entries add, as they do in the matrix, and the first of them gets the sum.

    For a JAX matrix, shapes are static: the other duplicates, and padding, become edges of weight
    inf whose ends are out of range. A zero in a dense axis gets weight inf too, but keeps its ends.
    The weights keep the matrix's batch axes, and are differentiable in its data.
    """
    door.require_sparse(_WHERE, adjacency=adjacency)
    door.require_kind(_WHERE, "adjacency", adjacency, door.REALS)
    shape = adjacency.shape
    if len(shape) < 2 or shape[-2] != shape[-1] or (len(shape) > 2 and not is_jax(adjacency)):
        raise door.wrong_shape(_WHERE, "adjacency", shape, "square")
    return _from_jax(adjacency) if is_jax(adjacency) else _from_scipy(adjacency)


def _weights(data: Array) -> Array:
    return _operands.costs(_WHERE, namespace(data), "adjacency", data, ("E",))


def _ends(columns: Array, indptr: Array, n: int) -> Array:
    """Return the edges of a matrix in compressed rows. Both ends of padding are n."""
    columns = _operands.nodes(namespace(columns, indptr), columns)
    indptr = as_indices(indptr, columns.dtype)
    return _ops.coordinates(columns[..., None], indptr, shape=(n, n), rank=2)[0]


def _from_scipy(matrix: Any) -> tuple[Array, Array]:
    if matrix.format == "csr":
        matrix = door.checked(_WHERE, "adjacency", matrix)
        if matrix.has_canonical_format and matrix.nnz:
            edges = _ends(matrix.indices, matrix.indptr, matrix.shape[0])
            return _weights(matrix.data.copy()), edges
    coo = door.entries(_WHERE, "adjacency", matrix)
    edges = _operands.nodes(np, np.stack([coo.row, coo.col], axis=1))
    if getattr(matrix, "has_canonical_format", False):
        return _weights(coo.data.copy()), edges
    (first,) = _ops.first_copies(edges, num_nodes=coo.shape[0])
    sums = np.zeros_like(coo.data)
    np.add.at(sums, first, coo.data)
    kept = first == np.arange(len(first))
    return _weights(sums[kept]), edges[kept]


def _listed(coo: Any) -> Array:
    """Return the edges of a BCOO with two sparse axes. Both ends of padding are n."""
    jnp, n = namespace(coo), coo.shape[-1]
    edges = _operands.nodes(jnp, coo.indices)
    edges = jnp.where(edges < 0, edges + n, edges)
    return jnp.where(((edges >= 0) & (edges < n)).all(-1, keepdims=True), edges, n)


@staged()
def _from_jax(matrix: Any) -> tuple[Array, Array]:
    jnp, n = namespace(matrix), matrix.shape[-1]
    compressed = hasattr(matrix, "indptr")
    coo = matrix.to_bcoo() if compressed else matrix
    coo = coo.update_layout(n_batch=coo.ndim - 2, n_dense=0, on_inefficient=None)
    edges = _listed(coo)
    if matrix.unique_indices and not matrix.n_dense:  # nothing to add up, so only mark the padding
        if compressed and not is_symbolic(n):
            # On a CPU the kernel is faster than XLA's operations, which XLA then drops.
            by_kernel = partial(_ends, matrix.indices, matrix.indptr, n)
            edges = sys.modules["jax"].lax.platform_dependent(cpu=by_kernel, default=lambda: edges)
        weights = jnp.broadcast_to(_weights(coo.data), (*coo.shape[:-2], coo.nse))
        return jnp.where(edges[..., 0] < n, weights, np.inf), edges
    # Each edge gets the index of the earliest edge with the same ends, or -1 if it is padding.
    (first,) = _ops.first_copies(edges, num_nodes=n)

    def merge(data: Array, first: Array) -> Array:
        slots = jnp.zeros_like(data).at[first]
        add = slots.max if data.dtype == bool else slots.add
        sums = add(data, mode="drop", wrap_negative_indices=False)
        kept = first == jnp.arange(len(first))
        # With dense axes, a zero cannot be told from the padding of a block, so it is no edge.
        return jnp.where(kept & (sums != 0) if matrix.n_dense else kept, _weights(sums), np.inf)

    data = jnp.broadcast_to(coo.data, (*coo.shape[:-2], coo.nse))
    edges = jnp.where((first == jnp.arange(first.shape[-1]))[..., None], edges, n)
    first = jnp.broadcast_to(first, data.shape)
    return jnp.vectorize(merge, signature="(e),(e)->(e)")(data, first), edges
