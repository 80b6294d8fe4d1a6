"""Sparse systems in float64, beside SuperLU and CHOLMOD.

Every call gets different values from the last, so that it finds no factors in the cache. Where the
analysis is included, it gets different indices instead. For a batch, the peers solve a sample of
the systems, and CHOLMOD analyses the pattern beforehand.
"""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np
import scipy.sparse as sp
from jax.experimental.sparse import BCOO
from jax.experimental.sparse.linalg import spsolve
from numpy.testing import assert_allclose
from scipy.sparse.linalg import splu

import gophax
from benchmarks import cholmod
from benchmarks.harness import Call, Case, Contest, jitted_x64
from gophax import graph, sparse

Network = tuple[Any, int]  # edges, each listed once, and the number of nodes

_NUDGES = itertools.count()  # makes each copy of the values differ from all others


def lattice(*shape: int) -> Network:
    edges = graph.grid_edges(shape, 2 * len(shape))
    return edges[edges[:, 0] < edges[:, 1]], int(np.prod(shape))


def hubs(n: int) -> Network:
    """Each node joins two earlier ones, most often the very first."""
    later = np.arange(1, n).repeat(2)
    earlier = later * np.random.default_rng(0).random(len(later)) ** 3
    return np.stack([earlier.astype(int), later], 1), n


def laplacian(network: Network, conductance: Any, leak: float = 0.01) -> Any:
    edges, n = network
    links = sp.coo_array((conductance, edges.T.astype(np.int32)), shape=(n, n))
    links = links + links.T
    return sp.csr_array(sp.diags_array(links.sum(0) + leak) - links)


def superlu(a: Any, symmetric: bool = True) -> Any:
    threshold, options = 0 if symmetric else 0.1, {"SymmetricMode": True}
    return splu(a, "MMD_AT_PLUS_A", diag_pivot_thresh=threshold, options=options)


def alternating(function: Callable[..., Any], data: Any, *rest: Any, copies: int = 0) -> Call:
    """Compile function(data, *rest), and call it on data whose last digits differ each time.
    It cycles through `copies` versions of the data. If that is 0, their size sets the number."""
    with jax.enable_x64():
        # There are enough copies that the cache drops a copy's factors before its next turn.
        count = copies or (2 if data.ndim > 1 else 40 if data.nbytes < 4e6 else 4)
        nudged = [jax.device_put(data * (1 + next(_NUDGES) * 2**-51)) for _ in range(count)]
        rest = jax.device_put(rest)
        compiled = jax.jit(function).lower(nudged[0], *rest).compile()
    turns = itertools.cycle(nudged)
    return lambda: jax.block_until_ready(compiled(next(turns), *rest))


class Systems:
    """A batch of matrices on one network, and a vector for each."""

    def __init__(self, network: Network, count: int, assume_a: str) -> None:
        rng = np.random.default_rng(0)
        self.a = laplacian(network, rng.uniform(0.5, 2, len(network[0])))
        self.indices, self.assume_a = np.stack(self.a.tocoo().coords, 1), assume_a
        rows, columns = self.indices.T
        scales = rng.uniform(0.5, 2, (2, count, network[1]))
        self.data = self.a.data * scales[0][:, rows] * scales[int(assume_a == "gen")][:, columns]
        self.data, self.b = np.ascontiguousarray(self.data), rng.normal(size=(count, network[1]))

    def matrix(self, i: int) -> Any:
        return sp.csr_array((self.data[i], self.a.indices, self.a.indptr))

    def solve(self, data: Any, indices: Any, b: Any) -> Any:
        return sparse.solve(BCOO((data, indices), shape=self.a.shape), b, assume_a=self.assume_a)

    def call(self, function: Callable[..., Any]) -> Call:
        if len(self.data) == 1:
            return alternating(function, self.data[0], self.indices, self.b[0])
        return alternating(jax.vmap(function, (0, None, 0)), self.data, self.indices, self.b)

    def check(self, x: Any) -> None:
        x = np.reshape(x, self.b.shape)
        for i in range(0, len(x), 1 + len(x) // 50):
            assert_allclose(self.matrix(i) @ x[i], self.b[i], atol=1e-9)

    def peers(self, sample: int, analysed: bool) -> dict[str, Call]:
        """Peers for the first `sample` systems. If `analysed`, CHOLMOD reuses its analysis."""
        matrices, definite = [self.matrix(i).tocsc() for i in range(sample)], self.assume_a == "pos"
        peers: dict[str, Call] = {
            "SuperLU": lambda: [
                superlu(a, definite).solve(self.b[i]) for i, a in enumerate(matrices)
            ]
        }
        if definite and cholmod.library():
            kept = cholmod.Cholmod(self.a)
            assert_allclose(matrices[0] @ kept.solve(self.data[0], self.b[0]), self.b[0], atol=1e-9)
            peers["CHOLMOD"] = lambda: [
                (kept if analysed else cholmod.Cholmod(self.a)).solve(self.data[i], self.b[i])
                for i in range(sample)
            ]
        return peers


def batch(network: Network, count: int, assume_a: str) -> Contest:
    systems = Systems(network, count, assume_a)
    sample = max(count // 100, 1)
    peers = systems.peers(sample, analysed=True)
    return Contest(systems.call(systems.solve), systems.check, peers, sample / count)


def cold(make: Callable[[], Network], assume_a: str) -> Contest:
    """A solve that includes the analysis. Each call rewrites one more index as the equivalent
    negative one, so the matrix is the same, but its pattern is not in the cache."""
    systems = Systems(make(), 1, assume_a)
    with jax.enable_x64():
        data, b = jax.device_put((systems.data[0], systems.b[0]))
        compiled = jax.jit(systems.solve).lower(data, systems.indices, b).compile()
    turns = itertools.count()

    def ours() -> Any:
        systems.indices[next(turns), 0] -= len(b)
        return jax.block_until_ready(compiled(data, systems.indices, b))

    return Contest(ours, systems.check, systems.peers(1, analysed=False))


def gradient(make: Callable[[], Network], count: int, of_solve: bool = True) -> Contest:
    """The gradient by the matrices' values of ‖x‖²/2 or, without `of_solve`, of `slogdet`."""
    systems = Systems(make(), count, "pos")

    def loss(data: Any, indices: Any, b: Any) -> Any:
        if of_solve:
            return (systems.solve(data, indices, b) ** 2).sum() / 2
        return sparse.slogdet(BCOO((data, indices), shape=systems.a.shape), assume_a="pos")[1]

    def check(found: Any) -> None:
        factors, (rows, columns) = superlu(systems.matrix(-1).tocsc()), systems.indices.T
        found = np.reshape(found, systems.data.shape)[-1]
        if of_solve:
            x = factors.solve(systems.b[-1])
            y = factors.solve(x)
            assert_allclose(found, -y[rows] * x[columns], atol=1e-6)
        else:
            first = factors.solve(np.eye(1, systems.a.shape[0])[0])
            assert_allclose(found[columns == 0], first[rows[columns == 0]])

    return Contest(systems.call(jax.grad(loss)), check, {"a solve": systems.call(systems.solve)})


def windows(side: int, count: int) -> Contest:
    """Currents from the middle to the corners of each window, which is a small square grid."""
    network, sample = lattice(side, side), count // 100
    (edges, n), rng = network, np.random.default_rng(0)
    conductance, corners = rng.lognormal(size=(count, len(edges))), [0, side - 1, n - side, n - 1]

    def one(c: Any) -> Any:
        grounded = laplacian(network, c, leak=0) + sp.coo_array(([1.0], ([n // 2],) * 2), (n, n))
        x = superlu(grounded.tocsc()).solve((np.arange(n)[:, None] == corners) * 1.0)
        return c * abs(x[edges[:, 0]] - x[edges[:, 1]]).sum(1)

    return Contest(
        alternating(lambda c: graph.currents(c, edges, n // 2, corners, n), conductance),
        lambda found: assert_allclose(found[-1], one(conductance[-1]), atol=1e-9),
        {"SuperLU": lambda: list(map(one, conductance[:sample]))},
        sample / count,
    )


def installed(make: Callable[[Any], Any]) -> Contest:
    """`spsolve` with and without `install()`. Each call reorders a row, to miss the cache."""
    jax.config.update("jax_enable_x64", True)  # JAX's callback may run on another thread
    a = sp.csr_array(make(np.random.default_rng(0)))
    data, indices, b = a.data.copy(), a.indices.copy(), np.ones(a.shape[0])
    firsts = itertools.cycle(a.indptr[:-1][np.diff(a.indptr) > 1])
    with jax.enable_x64():
        given = jax.device_put((a.data, a.indices, a.indptr, b))
        with gophax.install("sparse"):
            hooked = jax.jit(lambda *args: spsolve(*args)).lower(*given).compile()

    def ours() -> Any:
        pair = next(firsts) + np.arange(2)
        data[pair], indices[pair] = data[pair[::-1]], indices[pair[::-1]]
        with jax.enable_x64():
            return jax.block_until_ready(hooked(data, indices, *given[2:]))

    peer = jitted_x64(lambda *args: spsolve(*args), a.data, a.indices, a.indptr, b)
    return Contest(ours, lambda x: assert_allclose(a @ x, b), {"JAX": peer})


def _scattered(n: int, per_row: int, rng: Any) -> Any:
    return sp.random_array((n, n), density=per_row / n, rng=rng) / per_row + sp.eye_array(n)


_PATTERNS: dict[str, Callable[[Any], Any]] = {
    "tridiagonal, order 500,000": lambda _: laplacian(lattice(1, 500_000), np.ones(499_999)),
    "scattered triangle, order 5,000": lambda rng: sp.triu(_scattered(5000, 4, rng)),
    "100×100 grid, shuffled rows": lambda rng: laplacian(lattice(100, 100), np.ones(19_800))[
        rng.permutation(10_000)
    ],
    "40% full, order 200": partial(_scattered, 200, 80),
}


def _batch(side: int, count: int, assume_a: str, bar: float | None = None) -> Case:
    title = f"{assume_a}, each of {count:,} grids of {side}×{side}"
    return Case(title, lambda: batch(lattice(side, side), count, assume_a), bar, repeats=count)


_SMALL, _MIDDLE, _LARGE = (partial(lattice, side, side) for side in (10, 41, 500))

CASES = [
    _batch(10, 20_000, "pos", bar=100),
    _batch(41, 1000, "pos", bar=25),
    _batch(100, 100, "pos"),
    _batch(10, 20_000, "gen"),
    _batch(41, 1000, "gen"),
    Case("pos, 500×500 grid, with analysis", partial(cold, _LARGE, "pos"), bar=2.5, memory=True),
    Case("pos, 500×500 grid, analysed before", lambda: batch(_LARGE(), 1, "pos")),
    Case("gen, 500×500 grid, with analysis", partial(cold, _LARGE, "gen"), memory=True),
    Case("pos, 30×30×30 mesh, with analysis", partial(cold, partial(lattice, 30, 30, 30), "pos")),
    Case("pos, 10,000 nodes with hubs, with analysis", partial(cold, partial(hubs, 10_000), "pos")),
    Case("gradient, 20,000 grids of 10×10", partial(gradient, _SMALL, 20_000), bar=1 / 3),
    Case("gradient, 1,000 grids of 41×41", partial(gradient, _MIDDLE, 1000), bar=1 / 3),
    Case("gradient, 500×500 grid", partial(gradient, _LARGE, 1), bar=1 / 3),
    Case("gradient of slogdet, 500×500 grid", partial(gradient, _LARGE, 1, of_solve=False)),
    Case("currents, each of 1,000 windows of 41×41", partial(windows, 41, 1000), repeats=1000),
    *[
        Case(f"`spsolve`, {title}, with analysis", partial(installed, make), bar=1)
        for title, make in _PATTERNS.items()
    ],
]
