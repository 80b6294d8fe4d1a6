"""Square sparse matrices with about four entries in a row."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.sparse import BCOO, BCSR, bcoo_dot_general_sampled
from jax.experimental.sparse.linalg import spsolve
from scipy.sparse import diags_array

import gophax
from benchmarks.sweep.loop import Probe, Row, gradient
from gophax._install.standing_in import for_jax

UNIT, COLUMNS = "Entries", (1, 16, 256, 4096)


def matrix(nse: int) -> tuple[Any, ...]:
    """A sorted sparse matrix's data and indices, and a dense matrix of eight columns."""
    rng, n = np.random.default_rng(0), max(nse // 4, 1)
    places = np.sort(rng.choice(n * n, nse, replace=False))
    indices = np.stack(np.divmod(places, n), -1).astype(np.int32)
    return rng.standard_normal(nse, np.float32), indices, rng.standard_normal((n, 8), np.float32)


def row(title: str, function: Callable[[Any, jax.Array], Any]) -> Row:
    def call(data: jax.Array, indices: jax.Array, x: jax.Array) -> Any:
        return function(BCOO((data, indices), shape=(len(x), len(x))), x)

    return Row(f"`{title}`", call, matrix)


def compressed(title: str, function: Callable[[Any, jax.Array], Any]) -> Row:
    def buffers(nse: int) -> tuple[Any, ...]:
        data, indices, x = matrix(nse)
        indptr = np.searchsorted(indices[:, 0], np.arange(len(x) + 1)).astype(np.int32)
        return data, indices[:, 1], indptr, x

    def call(data: jax.Array, indices: jax.Array, indptr: jax.Array, x: jax.Array) -> Any:
        return function(BCSR((data, indices, indptr), shape=(len(x), len(x))), x)

    return Row(f"BCSR `{title}`", call, buffers)


def sampled(a: Any, x: jax.Array) -> jax.Array:
    y = x * a.data[0]  # depends on the loop's carry, so that XLA cannot hoist the call
    return bcoo_dot_general_sampled(y, x, a.indices, dimension_numbers=(([1], [1]), ([], [])))


def some(a: Any) -> Any:
    return a.indices[:4, 1]


def tridiagonal(nse: int) -> tuple[Any, ...]:
    """Arguments for `spsolve`, whose matrix is so cheap to factor that gophax does not cache it."""
    n = (nse + 2) // 3
    a = diags_array([-1, 3, -1.5], offsets=[-1, 0, 1], shape=(n, n), format="csr", dtype="f4")
    return a.data, a.indices, a.indptr, np.ones(n, np.float32)


CALLS = [
    row("A @ x", lambda a, x: a @ x[:, 0]),
    row("x @ A", lambda a, x: x[:, 0] @ a),
    row("A @ X", lambda a, x: a @ x),
    row("A @ X, 3 columns", lambda a, x: a @ x[:, :3]),
    row("bcoo_dot_general_sampled", sampled),
    row("A.sum(1).todense()", lambda a, _: a.sum(1).todense()),
    row("A.todense()", lambda a, _: a.todense()),
    row("A.sum_duplicates()", lambda a, _: a.sum_duplicates(a.nse).data),
    row("(A * A) @ x", lambda a, x: (a * a) @ x[:, 0]),
    row("A[rows].todense()", lambda a, _: a[np.arange(min(a.shape[0], 4))].todense()),
    row("A[:, columns].todense()", lambda a, _: a[:, some(a)].todense()),
    row("A[i, j].todense()", lambda a, _: a[some(a), some(a)].todense()),
    compressed("A @ x", lambda a, x: a @ x[:, 0]),
    compressed("A @ X", lambda a, x: a @ x),
    compressed("A.todense()", lambda a, _: a.todense()),
    compressed("A.sum_duplicates()", lambda a, _: a.sum_duplicates(a.nse).data),
    Row("`spsolve`", lambda *args: spsolve(*args), tridiagonal),
]

ROWS = [*CALLS, *map(gradient, CALLS), row("(A @ A) @ x", lambda a, x: (a @ a) @ x[:, 0])]


def probe(name: str, call: Row, most: int) -> Probe:
    return Probe(name, call.function, call.arguments, 16, most)


def with_dense(name: str, call: Row, columns: int, count: int) -> Probe:
    """A probe of `count` matrices that share indices. Each dense operand has `columns` columns."""

    def make(nse: int) -> tuple[Any, ...]:
        data, *pattern, x = call.arguments(nse)
        return np.tile(data, (count, 1)), *pattern, np.ones((count, len(x), columns), np.float32)

    def function(data: jax.Array, *rest: jax.Array) -> Any:
        return jax.vmap(lambda data, x: call.function(data, *rest[:-1], x))(data, rest[-1])

    # XLA's gathers and scatters need temporaries for each entry, and the kernels need none.
    most = max((1 << 21) // columns // count, 2048)
    return Probe(name, function, make, 16, most, saves_memory=True)


def times_columns(count: int) -> Callable[..., Any]:
    return lambda a, x: a @ jnp.tile(x[:, :1], count)


WITH_DENSE: dict[str, Callable[..., Any]] = {
    "sparse @ dense": lambda a, x: gophax.sparse.matmul(a, x),
    "dense @ sparse": lambda a, x: gophax.sparse.matmul(x.T, a),
    "sampled product": lambda a, x: gophax.sparse.sampled_matmul(x * a.data[0], x.T, a).data,
    "todense": lambda a, _: gophax.sparse.reduce_sum(a, 1),  # the same op, with a small result
}

# XLA's A @ X is several times as quick for 4 columns as for 3 or 5, so 4 cannot stand for those.
WIDTHS = {"sparse @ dense": (1, 3, 16, 64), "todense": (1,)}

PROBES = [
    *(
        with_dense(prefix + name, kind("", for_jax()(function)), columns, count)
        for prefix, kind in (("", row), ("BCSR ", compressed))
        for name, function in WITH_DENSE.items()
        for columns in WIDTHS.get(name, (1, 4, 16, 64))
        for count in (1, 64)
    ),
    *(probe("BCSR @ matrix", compressed("", times_columns(k)), 1 << 17) for k in (2, 8, 64)),
    probe("gather", row("", lambda a, _: a[:, some(a)].data), 1 << 13),
    probe("sparse * sparse", row("", lambda a, _: (a * a).data), 1 << 10),
    probe("sparse @ sparse", row("", lambda a, _: (a @ a).data), 1 << 9),
    probe("sum_duplicates", row("", lambda a, _: a.sum_duplicates(a.nse).data), 1 << 14),
]
