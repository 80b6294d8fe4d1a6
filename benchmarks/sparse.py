"""gophax.sparse under `jit`, in float32, beside SciPy's compressed rows, MKL and GraphBLAS.

M and M′ are 100,000 × 25,000 with 5 million random entries, and G is 100,000 square with a
million. They come in through JAX's `from_scipy_sparse`, which does not flag them as sorted.
P is a symmetric graph of 100,000 nodes and a million entries, whose degrees follow a power law.
"""

import functools
import itertools
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse
from jax.experimental.sparse import BCOO, BCSR

from benchmarks import peers
from benchmarks.harness import Call, Case, Contest, alike, installed, jitted
from gophax import sparse

ROWS, COLS, ENTRIES, BATCH = 100_000, 25_000, 5_000_000, 1024


@functools.lru_cache(maxsize=2)
def matrix(
    seed: int = 0, scale: int = 1, cols: int = COLS, entries: int = ENTRIES, skewed: bool = False
) -> Any:
    """A random matrix of `scale * ROWS` rows and about `scale * entries` entries. A skewed one has
    `40 * cols` columns, and four rows hold most of the entries."""
    rng, rows, entries = np.random.default_rng(seed), ROWS * scale, entries * scale
    lengths = rng.multinomial(entries // (5 if skewed else 1), np.full(rows, 1 / rows))
    if skewed:
        cols *= 40
        lengths[:4] = entries // 5
    indptr = np.cumulative_sum(lengths, include_initial=True).astype(np.int32)
    indices = rng.integers(cols, size=indptr[-1], dtype=np.int32)
    data = 1 - rng.random(indptr[-1], np.float32)
    m = scipy.sparse.csr_array((data, indices, indptr), shape=(rows, cols))
    m.sum_duplicates()
    return m


def normal(*shape: int) -> Any:
    return np.random.default_rng(2).standard_normal(shape, np.float32)


def close_to(want: Call) -> Callable[[Any], None]:
    def check(got: Any) -> None:
        expected = want()
        np.testing.assert_allclose(got, expected, atol=1e-4 * np.abs(expected).max())

    return check


def beside_scipy(ours: Call, peer: Call) -> Contest:
    """A contest in which our sparse result must have the entries of SciPy's, in the same order."""

    def check(got: Any) -> None:
        m = peer()
        columns = got.indices if isinstance(got, BCSR) else np.asarray(got.indices)[:, 1]
        assert np.array_equal(np.asarray(columns)[: m.nnz], m.indices)
        assert np.allclose(np.asarray(got.data)[: m.nnz], m.data, rtol=1e-5)
        assert np.allclose(sparse.reduce_sum(got, 1), m.sum(axis=1), rtol=1e-4)

    return Contest(ours, check, {"SciPy": peer})


@functools.cache
def power_law() -> Any:
    """The graph P. Before the nodes are shuffled, node i has a degree proportional to 1/√i."""
    rng = np.random.default_rng(5)
    nodes = rng.permutation(ROWS).astype(np.int32)
    ends = nodes[(ROWS * rng.random((2, 500_000)) ** 2).astype(int)]
    half = scipy.sparse.csr_array((np.ones(500_000, np.float32), tuple(ends)), shape=(ROWS, ROWS))
    return half + half.T


def products(a: Any, b: Any, first: str = "SciPy") -> dict[str, Any]:
    """The peers for `a @ b`. The one named `first` comes first, so `Case.bar` applies to it."""
    found: dict[str, Any] = {"SciPy": lambda: a @ b}
    if mkl := peers.module("sparse_dot_mkl"):
        found["MKL"] = partial(mkl.dot_product_mkl, a, b)
    return dict(sorted(found.items(), key=lambda peer: peer[0] != first))


def times_dense(kind: Any, *columns: int, first: str = "SciPy", **options: Any) -> Contest:
    """`matrix(**options)` as a BCOO or BCSR, times a vector or, with `columns`, a dense matrix."""
    m = matrix(**options)
    x = normal(m.shape[1], *columns)
    ours = jitted(sparse.matmul, kind.from_scipy_sparse(m), x)
    return Contest(ours, close_to(lambda: m @ x), products(m, x, first))


def dense_times(*rows: int) -> Contest:
    m, x = matrix(), normal(*rows, ROWS)
    ours = jitted(sparse.matmul, x, BCSR.from_scipy_sparse(m))
    return Contest(ours, close_to(lambda: x @ m), products(x, m))


def elementwise(ours: Any, theirs: Any, scale: int = 1) -> Contest:
    m, other = matrix(0, scale), matrix(1, scale)
    operands = BCOO.from_scipy_sparse(m), BCOO.from_scipy_sparse(other)
    return beside_scipy(jitted(ours, *operands), partial(theirs, m, other))


def square(scale: int = 1) -> Contest:
    g = matrix(0, scale, ROWS * scale, 1_000_000)

    def peer() -> Any:
        product = g @ g
        product.sort_indices()
        return product

    a = BCOO.from_scipy_sparse(g)
    return beside_scipy(jitted(partial(sparse.matmul, nse=10_100_000 * scale), a, a), peer)


def some_rows(m: Any) -> Any:
    return np.random.default_rng(3).integers(m.shape[0], size=BATCH, dtype=np.int32)


def take() -> Contest:
    m = matrix()
    rows = some_rows(m)
    ours = jitted(partial(sparse.take, nse=60_000), BCSR.from_scipy_sparse(m), rows)
    return beside_scipy(ours, lambda: m[rows])


def take_other_rows() -> Contest:
    """As in training by minibatches, no call takes the rows that the last few took."""
    m = matrix()
    batches = np.random.default_rng(3).integers(ROWS, size=(256, BATCH), dtype=np.int32)
    a, on_device = BCSR.from_scipy_sparse(m), itertools.cycle(jax.device_put(list(batches)))
    take = jax.jit(partial(sparse.take, nse=60_000)).lower(a, batches[0]).compile()
    on_host, check = itertools.cycle(batches), beside_scipy(list, lambda: m[batches[0]]).check
    return Contest(
        lambda: jax.block_until_ready(take(a, next(on_device))),
        lambda _: check(take(a, batches[0])),
        {"SciPy": lambda: m[next(on_host)]},
    )


def take_dense(scale: int = 1) -> Contest:
    m = matrix(0, scale)
    rows = some_rows(m)
    others = {
        "jnp.zeros": jitted(lambda: jnp.zeros((BATCH, COLS))),
        "SciPy": lambda: m[rows].toarray(),
    }
    ours = jitted(sparse.take_dense, BCOO.from_scipy_sparse(m), rows)
    return Contest(ours, close_to(others["SciPy"]), others)


def gradient() -> Contest:
    m, x = matrix(), normal(COLS, 64)
    a = BCSR.from_scipy_sparse(m)

    def norm(data: Any, x: Any, a: BCSR) -> Any:
        return (sparse.matmul(BCSR((data, a.indices, a.indptr), shape=a.shape), x) ** 2).sum()

    def check(got: Any) -> None:
        y, some = 2 * (m @ x), m[:1000].tocoo()
        close_to(lambda: (y[some.row] * x[some.col]).sum(1))(got[0][: some.nnz])
        close_to(lambda: m.T @ y)(got[1])

    ours = jitted(jax.grad(norm, (0, 1)), m.data, x, a)
    return Contest(ours, check, {"one product": jitted(sparse.matmul, a, x)})


def convolution(kind: Any) -> Contest:
    def loss(weights: Any, a: Any, x: Any) -> Any:
        return ((a @ (jax.nn.relu(a @ (x @ weights[0])) @ weights[1])) ** 2).mean()

    a, weights = kind.from_scipy_sparse(power_law() / 10), (normal(32, 32), normal(32, 8))
    return alike(jax.grad(loss), weights, a, normal(ROWS, 32))


def some_nodes() -> Any:
    return np.random.default_rng(6).choice(ROWS, 2000, replace=False).astype(np.int32)


def subgraph(function: Any) -> Contest:
    """Unchanged JAX code, with `install()`."""
    p, nodes = power_law(), some_nodes()

    def check(got: Any) -> None:
        x = normal(got.shape[-1])
        close_to(lambda: function(p, nodes) @ x)(sparse.matmul(got, x))

    ours = installed(function, BCOO.from_scipy_sparse(p), nodes)
    return Contest(ours, check, {"SciPy": partial(function, p, nodes)})


def submatrix() -> Contest:
    p, nodes = power_law(), np.sort(some_nodes())
    ours = jitted(partial(sparse.submatrix, nse=2000), BCSR.from_scipy_sparse(p), nodes, nodes)
    return beside_scipy(ours, lambda: p[nodes][:, nodes])


def triangles() -> Contest:
    p = power_law()
    others: dict[str, Any] = {"SciPy": lambda: ((p @ p) * (p > 0)).sum()}
    if graphblas := peers.module("graphblas"):
        g = graphblas.io.from_scipy_sparse(p)
        others["GraphBLAS"] = lambda: g.mxm(g).new(mask=g.S).reduce_scalar().new()
    ours = jitted(lambda a: sparse.matmul(a, a, mask=a).data.sum(), BCSR.from_scipy_sparse(p))
    return Contest(ours, close_to(others["SciPy"]), others)


def transposed() -> Contest:
    m = matrix()
    return beside_scipy(jitted(sparse.transpose, BCSR.from_scipy_sparse(m)), m.T.tocsr)


def duplicates() -> Contest:
    places = tuple(np.random.default_rng(7).integers(100, size=(2, 300_000), dtype=np.int32))
    m = scipy.sparse.coo_array((np.ones(300_000, np.float32), places))
    a = BCOO.from_scipy_sparse(m)
    want = close_to(lambda: (m @ m).toarray())
    return Contest(
        jitted(sparse.matmul, a, a), lambda c: want(c.todense()), {"SciPy": lambda: m @ m}
    )


def boolean_cube() -> Contest:
    cube = np.random.default_rng(0).random((5, 1000, 1000)) < 0.01
    a = BCOO.fromdense(jnp.asarray(cube))
    return Contest(
        jitted(sparse.multiply, a, a),
        lambda got: np.testing.assert_equal(np.asarray(sparse.todense(got)), cube),
    )


def shuffled_sum() -> Contest:
    m = matrix()
    coo, order = m.tocoo(), np.random.default_rng(4).permutation(m.nnz)
    coo = scipy.sparse.coo_array((coo.data[order], (coo.row[order], coo.col[order])), shape=m.shape)
    return beside_scipy(jitted(sparse.sum_duplicates, BCOO.from_scipy_sparse(coo)), coo.tocsr)


def sampled() -> Contest:
    m, x, y = matrix(), normal(ROWS, 64), normal(64, COLS)
    want = close_to(lambda: (x[0] @ y)[m.indices[: m.indptr[1]]])
    ours = jitted(sparse.sampled_matmul, x, y, BCSR.from_scipy_sparse(m))
    return Contest(ours, lambda got: want(got.data[: m.indptr[1]]))


def reduction(name: str, axis: int) -> Contest:
    m, ours = matrix(), getattr(sparse, f"reduce_{name}")
    peer = partial(getattr(m, name), axis=axis)
    check = close_to(lambda: peer().toarray() if name == "max" else peer())
    others: dict[str, Any] = {"SciPy": peer}
    if name == "max" and (graphblas := peers.module("graphblas")):
        g = graphblas.io.from_scipy_sparse(m)
        others["GraphBLAS"] = lambda: g.reduce_rowwise("max").new()
    return Contest(jitted(partial(ours, axis=axis), BCSR.from_scipy_sparse(m)), check, others)


def columns(count: int) -> Case:
    """M times `count` columns. At 16 and 64 it has a bar over MKL, if that is installed."""
    bar = {16: 1.2, 64: 1}.get(count) if peers.mkl_path() else None
    return Case(
        f"BCSR M @ {count} columns", partial(times_dense, BCSR, count, first="MKL"), bar=bar
    )


CASES = [
    Case("BCSR M @ vector", partial(times_dense, BCSR), bar=1.5),
    Case("BCOO M @ vector", partial(times_dense, BCOO), bar=1),
    *map(columns, (3, 8, 16, 32, 63, 64, 200)),
    Case("vector @ BCSR M", dense_times, bar=1.3),
    Case("16 rows @ BCSR M", partial(dense_times, 16), bar=2),
    *[Case(f"{n} rows @ BCSR M", partial(dense_times, n)) for n in (3, 64)],
    Case("gradient of ‖M X‖² for both, 64 columns", gradient, bar=1 / 5, megabytes=150),
    Case("`install()`: gradient of a convolution on BCOO P", partial(convolution, BCOO), bar=3),
    Case("`install()`: gradient of a convolution on BCSR P", partial(convolution, BCSR), bar=2),
    *[
        Case(f"`install()`: {title}", partial(subgraph, function), bar=bar, megabytes=200)
        for title, function, bar in [
            ("`P[nodes][:, nodes]`, 2,000 nodes", lambda a, nodes: a[nodes][:, nodes], 0.2),
            ("`P[:, nodes]`", lambda a, nodes: a[:, nodes], 0.7),
        ]
    ],
    Case("`submatrix` of BCSR P, 2,000 nodes", submatrix, bar=1.2),
    Case("triangles of BCSR P, by a masked product", triangles, memory=True),
    Case("`transpose` of BCSR M", transposed, memory=True),
    Case("100 × 100 with 300,000 duplicates, squared", duplicates),
    Case("`sampled_matmul` at BCSR M, 64 terms", sampled, memory=True),
    Case("`take` of 1,024 rows of BCSR M", take, bar=1.2),
    Case("`take` of 1,024 other rows at each call", take_other_rows, bar=1.2),
    Case("`take_dense` of 1,024 rows of BCOO M", take_dense, bar=1 / 1.5, megabytes=150),
    Case("`reduce_sum` of the columns of BCSR M", partial(reduction, "sum", 0), bar=1.2),
    Case("`reduce_max` of the rows of BCSR M", partial(reduction, "max", 1), bar=1.5),
    Case("`sum_duplicates` of BCOO M, shuffled", shuffled_sum, memory=True),
    Case("BCOO M * M′", partial(elementwise, sparse.multiply, operator.mul), bar=1.5, memory=True),
    Case("BCOO M + M′", partial(elementwise, sparse.add, operator.add), bar=1, memory=True),
    Case("BCOO G @ G, sorted", square, bar=2, memory=True),
    Case("boolean (5, 1000, 1000) * itself", boolean_cube, megabytes=10),
    Case("four long rows: BCSR @ vector", partial(times_dense, BCSR, skewed=True)),
    Case("four long rows: BCSR @ 16 columns", partial(times_dense, BCSR, 16, skewed=True)),
    Case("10× M: BCSR @ 64 columns", partial(times_dense, BCSR, 64, scale=10), memory=True),
    Case("10× M: `take_dense` of 1,024 rows", partial(take_dense, 10), memory=True),
    Case("10× M: M * M′", partial(elementwise, sparse.multiply, operator.mul, 10), memory=True),
    Case("10× G: G @ G, sorted", partial(square, 10), memory=True),
]
