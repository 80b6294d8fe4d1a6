"""The survey's entries for sparse arrays.

A random matrix is square, with 2 to 50 entries a row on average, though that of `todense` may have
more. Under JAX, gophax's functions get it as a BCSR, and JAX's own code and the hooks as a BCOO.
Both are flagged as sorted and unique. The exception is a matrix that comes straight from
`shuffled`, which they all get as a BCOO with neither flag.
"""

import operator
from functools import partial
from typing import Any

import jax.experimental.sparse as jsparse
import numpy as np
import scipy.sparse as sp

from benchmarks import cholmod, peers
from benchmarks.large_solves import Pardiso
from benchmarks.solves import laplacian, lattice, superlu
from benchmarks.survey.entry import Array, Draw, Entry, Function, Prepared
from gophax import sparse


def shuffled(d: Draw, order: int = 0, degree: int = 50) -> Any:
    """A matrix in coordinates, which are in no order and may repeat."""
    order = order or d.n // d.between(2, min(d.n**0.5, degree))
    return sp.coo_array((d.uniform(d.n), tuple(d.below(order, 2, d.n))), (order, order))


def matrix(d: Draw, order: int = 0, degree: int = 50) -> Any:
    return shuffled(d, order, degree).tocsr()


def one(d: Draw) -> tuple[Any]:
    return (matrix(d),)


def two(d: Draw, degree: int = 50) -> tuple[Any, Any]:
    a = matrix(d, degree=degree)
    return a, matrix(d, a.shape[0])


def with_dense(shape: Function) -> Function:
    """`shape(n, k)` is the shape of the dense operand, for a matrix of order n and a small k."""
    return lambda d: (a := matrix(d), d.normal(*shape(a.shape[0], d.between(2, 32))))


def with_rows(d: Draw, lists: int = 1, most: float = np.inf) -> tuple[Any, ...]:
    a = matrix(d)
    order = a.shape[0]
    count = d.between(min(order / 20, most / order) + 1, min(order / 2, most / order))
    return a, *d.below(order, lists, count)


def sampled(d: Draw) -> tuple[Any, ...]:
    a, k = matrix(d), d.between(2, 32)
    return d.normal(a.shape[0], k), d.normal(k, a.shape[0]), a


def system(d: Draw) -> tuple[Any, Array]:
    """The Laplacian of a grid, with a leak at each node."""
    side = round((d.n / 5) ** 0.5)
    network = lattice(side, side + 1)
    a = laplacian(network, d.uniform(len(network[0])), leak=0.1).astype(d.dtype)
    return a, d.normal(a.shape[0])


def _mkl(a: Any, b: Any) -> Any:
    mkl = peers.module("sparse_dot_mkl")
    return mkl and (lambda: mkl.dot_product_mkl(a, b, reorder_output=True))


def graphblas(function: Function) -> Prepared:
    def prepare(*inputs: Any) -> Any:
        if library := peers.module("graphblas"):
            given = [library.io.from_scipy_sparse(x) if sp.issparse(x) else x for x in inputs]
            return lambda: function(*given).wait()
        return None

    return Prepared(prepare)


def _pardiso(a: Any, b: Array) -> Any:
    if a.dtype != np.float64 or not peers.module("pypardiso"):
        return None
    solver = Pardiso(a)
    solver.solve(b, Pardiso.ANALYSE)
    return lambda: solver.solve(b, Pardiso.FACTOR)


def _cholmod(a: Any, b: Array) -> Any:
    analysis = a.dtype == np.float64 and cholmod.library() and cholmod.Cholmod(a)
    return (lambda: analysis.solve(a.data, b)) if analysis else None


def with_factors(function: Function) -> Prepared:
    def prepare(a: Any, *rest: Any) -> Any:
        factors = superlu(a.tocsc())
        return lambda: function(factors, *rest)

    return Prepared(prepare)


def in_order(a: Any) -> Any:
    a.sort_indices()
    return a


def reduced(op: str, a: Any, axis: int) -> Any:
    return (a.reduce_rowwise if axis else a.reduce_columnwise)(op).new()


def softmax(a: Any) -> Any:
    lengths = np.diff(a.indptr)
    starts, lengths = a.indptr[:-1][lengths > 0], lengths[lengths > 0]
    weights = np.exp(a.data - np.maximum.reduceat(a.data, starts).repeat(lengths))
    weights /= np.add.reduceat(weights, starts).repeat(lengths)
    return sp.csr_array((weights, a.indices, a.indptr), a.shape)


def at_entries(x: Array, y: Array, a: Any) -> Any:
    rows = np.arange(a.shape[0]).repeat(np.diff(a.indptr))
    return sp.csr_array(
        (np.einsum("ek,ek->e", x[rows], y.T[a.indices]), a.indices, a.indptr), a.shape
    )


def at_entries_in_jax(x: Array, y: Array, a: Any) -> Any:
    data = jsparse.bcoo_dot_general_sampled(
        x, y, a.indices, dimension_numbers=(([1], [0]), ([], []))
    )
    return jsparse.BCOO((data, a.indices), shape=a.shape)


def _sample(a: Any, z: Array) -> Any:
    """A⁻¹ P L √D z has the covariance A⁻¹, where A = P L D Lᵀ Pᵀ."""
    factors = superlu(a.tocsc())
    root = factors.L @ sp.diags_array(np.sqrt(factors.U.diagonal()))
    return lambda: factors.solve((root @ z)[factors.perm_r])


def entry(name: str, inputs: Function, scipys: Function | Prepared, **more: Any) -> Entry:
    return Entry(f"sparse.{name}", inputs, {"SciPy": scipys, **more.pop("peers", {})}, **more)


def alike(name: str, inputs: Function, code: Function, **more: Any) -> Entry:
    """An entry whose code is the same in SciPy and in JAX."""
    return entry(name, inputs, code, jax=code, **more)


def product(name: str, inputs: Function, share: float) -> Entry:
    return alike(f"matmul/{name}", inputs, operator.matmul, peers=MKL, share=share)


MKL = {"MKL": Prepared(_mkl)}

ENTRIES = [
    product("vector", with_dense(lambda n, _: (n,)), 4),
    product("columns", with_dense(lambda n, k: (n, k)), 1),
    product("vector_first", lambda d: with_dense(lambda n, _: (n,))(d)[::-1], 4),
    product("rows_first", lambda d: with_dense(lambda n, k: (k, n))(d)[::-1], 1),
    entry(
        "matmul/sparse",
        lambda d: two(d, 12),
        lambda a, b: in_order(a @ b),
        jax=operator.matmul,
        peers={**MKL, "GraphBLAS": graphblas(lambda a, b: a.mxm(b).new())},
        share=0.2,
    ),
    entry(
        "matmul/masked",
        lambda d: (a := matrix(d, degree=12), a + a.T),
        lambda a, mask: (a @ a) * (mask > 0),
        ours=lambda a, mask: sparse.matmul(a, a, mask=mask),
        peers={"GraphBLAS": graphblas(lambda a, mask: a.mxm(a).new(mask=mask.S))},
        share=0.2,
    ),
    entry("sampled_matmul", sampled, at_entries, jax=at_entries_in_jax, share=0.5),
    entry(
        "add",
        two,
        operator.add,
        jax=lambda a, b: (a + b).sum_duplicates(nse=a.nse + b.nse),  # `+` only joins the two lists
        peers={"GraphBLAS": graphblas(lambda a, b: a.ewise_add(b).new())},
    ),
    alike(
        "multiply",
        two,
        operator.mul,
        peers={"GraphBLAS": graphblas(lambda a, b: a.ewise_mult(b).new())},
    ),
    alike("multiply/dense", with_dense(lambda n, _: (n,)), operator.mul),
    alike("take", with_rows, operator.getitem, share=4),
    alike(
        "take/columns",
        with_rows,
        lambda a, columns: a[:, columns],
        ours=lambda a, columns, nse=None: sparse.take(a, columns, 1, nse=nse),
    ),
    alike("take_dense", lambda d: with_rows(d, most=4 * d.n), lambda a, rows: a[rows].todense()),
    alike("submatrix", lambda d: with_rows(d, 2), lambda a, rows, columns: a[rows][:, columns]),
    entry(
        "lookup",
        lambda d: (a := matrix(d), d.below(a.shape[0], d.n // 4, 2)),
        lambda a, places: a[places[:, 0], places[:, 1]],
    ),
    entry("diagonal", one, lambda a: a.diagonal()),
    *[
        entry(
            f"reduce_{name}/{along}",
            lambda d, axis=axis: (matrix(d), axis),
            scipys,
            peers={"GraphBLAS": graphblas(partial(reduced, op))},
            jax=jaxs,
        )
        for axis, along in enumerate(["columns", "rows"])
        for name, op, scipys, jaxs in [
            ("sum", "plus", lambda a, axis: a.sum(axis), lambda a, axis: a.sum(axis).todense()),
            ("max", "max", lambda a, axis: a.max(axis).toarray(), None),
        ]
    ],
    entry("softmax", one, softmax),
    entry(
        "sum_duplicates",
        lambda d: (shuffled(d),),
        lambda a: a.tocsr(),
        jax=lambda a: a.sum_duplicates(nse=a.nse),
    ),
    entry("to_bcsr", lambda d: (shuffled(d),), lambda a: a.tocsr()),
    entry("from_scipy", one, jsparse.BCOO.from_scipy_sparse, traced=False),
    alike(
        "todense", lambda d: (matrix(d, d.between(2, 6) * round(d.n**0.5)),), lambda a: a.todense()
    ),
    entry(
        "transpose", one, lambda a: a.T.tocsr(), peers={"GraphBLAS": graphblas(lambda a: a.T.new())}
    ),
    entry(
        "reshape",
        lambda d: (a := matrix(d, 2 * (d.n // 16 + 1)), (a.shape[0] // 2, 2 * a.shape[0])),
        lambda a, shape: a.reshape(shape).tocsr(),
    ),
    entry(
        "concatenate",
        two,
        lambda a, b: sp.vstack([a, b]),
        jax=lambda a, b: jsparse.bcoo_concatenate([a, b], dimension=0),
        ours=lambda a, b: sparse.concatenate([a, b]),
    ),
    entry("solve", system, lambda a, b: superlu(a.tocsc(), False).solve(b), cached=True, share=0.1),
    entry(
        "solve/pos",
        system,
        lambda a, b: superlu(a.tocsc()).solve(b),
        ours=lambda a, b: sparse.solve(a, b, assume_a="pos"),
        peers={"PARDISO": Prepared(_pardiso), "CHOLMOD": Prepared(_cholmod)},
        cached=True,
        share=0.1,
    ),
    entry(
        "slogdet",
        lambda d: system(d)[:1],
        lambda a: (1, np.log(superlu(a.tocsc(), False).U.diagonal()).sum()),
        cached=True,
        share=0.1,
    ),
    # In the remaining entries, both sides keep their factors from call to call.
    entry(
        "factor/solve",
        system,
        with_factors(lambda factors, b: factors.solve(b)),
        ours=lambda a, b: sparse.factor(a).solve(b),
        share=0.2,
    ),
    entry(
        "factor/sample",
        system,
        Prepared(_sample),
        ours=lambda a, z: sparse.factor(a, assume_a="pos").sample(z),
        view=lambda x, a, _: x @ (a @ x),
        share=0.1,
    ),
    entry(
        "factor/inverse_diagonal",
        lambda d: system(d)[:1],
        with_factors(lambda lu: lu.solve(np.eye(lu.shape[0], dtype=np.float32)).diagonal()),
        ours=lambda a: sparse.factor(a).inverse_diagonal(),
        share=0.01,
    ),
]
