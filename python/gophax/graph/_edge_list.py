"""From a sparse adjacency matrix to a list of edges."""

from typing import Any

import numpy as np

from gophax._core.arrays import Array, is_jax, staged
from gophax.graph import _ops
from gophax.graph._arguments import Arguments


def edge_list(adjacency: Any) -> tuple[Array, Array]:
    """Return the `weights` and `edges` of a square BCOO, BCSR or SciPy sparse matrix.

    Entry `(u, v)` is an edge from u to v, also if it is a stored zero, and the edges come in
    the order stored. Duplicate entries add, as they do in the matrix, and the first of them
    gets the sum. From a JAX matrix the others, and padding, become edges of weight inf, so that
    shapes are static; the weights are differentiable in its data, and keep its batch axes.
    """
    check = Arguments("edge_list", adjacency)
    if is_jax(adjacency):
        from jax.experimental.sparse import BCOO, BCSR

        known = isinstance(adjacency, BCOO | BCSR)
    else:
        from scipy.sparse import issparse

        known = issparse(adjacency)
    if not known:
        raise TypeError(
            f"{check.where}: adjacency is of type {type(adjacency).__name__}, but must be a BCOO, "
            "a BCSR or a SciPy sparse matrix."
        )
    shape = adjacency.shape
    if len(shape) < 2 or shape[-2] != shape[-1] or (len(shape) > 2 and not is_jax(adjacency)):
        raise ValueError(f"{check.where}: adjacency has the shape {shape}, but must be square.")
    return _from_jax(adjacency) if is_jax(adjacency) else _from_scipy(check, adjacency.tocoo())


def _from_scipy(check: Arguments, coo: Any) -> tuple[Array, Array]:
    edges = check.indices("indices", np.stack([coo.row, coo.col], axis=1))
    (first,) = _ops.first_copies(edges, num_nodes=coo.shape[0])
    sums = np.zeros_like(coo.data)
    np.add.at(sums, first, coo.data)
    kept = first == np.arange(len(first))
    return check.reals("data", sums[kept], "E"), edges[kept]


@staged()
def _from_jax(matrix: Any) -> tuple[Array, Array]:
    check = Arguments("edge_list", matrix)
    jnp, n = check.xp, matrix.shape[-1]
    coo = matrix.to_bcoo() if hasattr(matrix, "indptr") else matrix
    coo = coo.update_layout(n_batch=coo.ndim - 2, n_dense=0, on_inefficient=None)
    edges = check.indices("indices", coo.indices)
    edges = jnp.where(edges < 0, edges + n, edges)
    (first,) = _ops.first_copies(edges, num_nodes=n)

    def merge(data: Array, first: Array) -> Array:
        slots = jnp.zeros_like(data).at[first]
        add = slots.max if data.dtype == bool else slots.add
        sums = add(data, mode="drop", wrap_negative_indices=False)
        return jnp.where(first == jnp.arange(len(first)), check.reals("data", sums, "E"), np.inf)

    data = jnp.broadcast_to(coo.data, (*coo.shape[:-2], coo.nse))
    first = jnp.broadcast_to(first, data.shape)
    return jnp.vectorize(merge, signature="(e),(e)->(e)")(data, first), edges
