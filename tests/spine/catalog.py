"""Batched calls of the public functions, for the tests of what they all promise.

Only three functions of `stats` are here. `test_the_catalog_is_complete` checks that the other
areas lack none, except those that it lists as unbatched.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.sparse import BCOO

from gophax import graph, linalg, random, sparse, special, stats

BATCH = 8
rng = np.random.default_rng(0)


def positive(*shape):
    return rng.uniform(0.5, 2, (BATCH, *shape)).astype(np.float32)


def coordinates(n, nse):
    return rng.integers(0, n, (BATCH, nse, 2), dtype=np.int32)


def bcoo(data, indices):
    return BCOO((data, indices), shape=(*data.shape[:-1], 5, 5))


def system(data):
    """Matrices with one pattern, whose Hermitian parts are positive definite."""
    indices = np.int32([[[0, 0], [1, 1], [2, 2], [3, 3], [4, 4], [0, 3], [3, 0]]])
    return bcoo(data + np.float32([2] * 5 + [0] * 2), indices)


def on_bcoo(function):
    return lambda data, indices, *rest: function(bcoo(data, indices), *rest)


def on_two(function, **keywords):
    return lambda d, i, e, j: function(bcoo(d, i), bcoo(e, j), **keywords).data


def drawn(sampler):
    return jax.vmap(lambda a, key: sampler(jax.random.wrap_key_data(key), a))


A = positive(3, 3) + 6 * np.eye(3, dtype=np.float32)
SPD = A @ A.mT
B = positive(3, 2)
M = positive(7), coordinates(5, 7)
N = positive(9), coordinates(5, 9)
ROWS = np.array([4, 0, 0, -2], np.int32)
KEYS = rng.integers(0, 2**32, (BATCH, 2), dtype=np.uint32)
EDGES = np.array([[0, 1], [1, 2], [0, 2], [2, 3], [3, 1], [1, 3]], np.int32)
WEIGHTS = positive(len(EDGES))

# Each function's first argument is real, and every argument and result has the batch axis first.
CALLS = {
    "sparse.multiply": (on_two(sparse.multiply), *M, *N),
    "sparse.add": (on_two(sparse.add), *M, *N),
    "sparse.matmul": (on_two(sparse.matmul, nse=25), *M, *N),
    "sparse.matmul dense": (on_bcoo(sparse.matmul), *M, positive(5, 2)),
    "sparse.sampled_matmul": (
        lambda x, y, d, i: sparse.sampled_matmul(x, y, bcoo(d, i)).data,
        *(positive(5, 2), positive(2, 5), *M),
    ),
    "sparse.take": (on_bcoo(lambda a: sparse.take(a, ROWS, 1, nse=28).data), *M),
    "sparse.take_dense": (on_bcoo(lambda a: sparse.take_dense(a, ROWS, 1)), *M),
    "sparse.sum_duplicates": (on_bcoo(lambda a: sparse.sum_duplicates(a).data), *M),
    "sparse.softmax": (on_bcoo(lambda a: sparse.softmax(a).data), *M),
    "sparse.reduce_sum": (on_bcoo(lambda a: sparse.reduce_sum(a, 2)), *M),
    "sparse.reduce_max": (on_bcoo(lambda a: sparse.reduce_max(a, 1)), *M),
    "sparse.todense": (on_bcoo(sparse.todense), *M),
    "sparse.to_bcsr": (on_bcoo(lambda a: sparse.to_bcsr(a).data), *M),
    "sparse.matmul masked": (
        lambda d, i, e, j: sparse.matmul(bcoo(d, i), bcoo(e, j), mask=bcoo(e, j)).data,
        *(*M, *N),
    ),
    "sparse.submatrix": (on_bcoo(lambda a: sparse.submatrix(a, ROWS, ROWS[1:], nse=12).data), *M),
    "sparse.lookup": (jax.vmap(on_bcoo(sparse.lookup)), *M, M[1][:, :3]),
    "sparse.diagonal": (on_bcoo(lambda a: sparse.diagonal(a, 1)), *M),
    "sparse.transpose": (on_bcoo(lambda a: sparse.transpose(a, (0, 2, 1)).data), *M),
    "sparse.reshape": (on_bcoo(lambda a: sparse.reshape(a, (a.shape[0], 25)).data), *M),
    "sparse.concatenate": (on_two(lambda a, b: sparse.concatenate([a, b], 2)), *M, *N),
    "sparse.solve": (lambda d, b: sparse.solve(system(d), b), positive(7), positive(5, 2)),
    "sparse.slogdet": (lambda d: sparse.slogdet(system(d)), positive(7)),
    "sparse.factor": (
        lambda d: sparse.factor(system(d), assume_a="pos").solve(B[0, :, 0].repeat(2)[1:]),
        positive(7),
    ),
    "sparse.factor sample": (
        lambda d, z: sparse.factor(system(d[:, np.r_[:6, 5]]), assume_a="pos").sample(z),
        *(positive(7), positive(5, 2)),
    ),
    "sparse.factor inverse_diagonal": (
        lambda d: sparse.factor(system(d)).inverse_diagonal(),
        positive(7),
    ),
    "linalg.solve": (linalg.solve, A, B),
    "linalg.solve shared": (lambda b: linalg.solve(A[0], b), B),
    "linalg.solve_ex": (linalg.solve_ex, A, B),
    "linalg.inv": (linalg.inv, A),
    "linalg.det": (linalg.det, A),
    "linalg.slogdet": (linalg.slogdet, A),
    "linalg.cholesky": (linalg.cholesky, SPD),
    "linalg.qr": (linalg.qr, B),
    "linalg.svd": (lambda a: linalg.svd(a, full_matrices=False), B),
    "linalg.eigh": (linalg.eigh, SPD),
    "linalg.eigvalsh": (linalg.eigvalsh, SPD),
    "linalg.lstsq": (linalg.lstsq, B, positive(3, 1)),
    "linalg.lu_factor": (linalg.lu_factor, A),
    "linalg.lu_solve": (lambda a, b: linalg.lu_solve(linalg.lu_factor(a), b), A, B),
    "linalg.cho_solve": (lambda c, b: linalg.cho_solve((c, True), b), A, B),
    "linalg.solve_triangular": (linalg.solve_triangular, A, B),
    "linalg.polar": (linalg.polar, A),
    "linalg.matmul": (linalg.matmul, B.mT / 4, A),
    "linalg.expm": (linalg.expm, A / 16),
    "linalg.pinv": (linalg.pinv, A[..., :2]),
    "linalg.spectral_map": (lambda a: linalg.spectral_map(jnp.sqrt, a + a.mT), A),
    "linalg.singular_map": (lambda a: linalg.singular_map(jnp.sqrt, a), A[..., :2]),
    "random.gamma": (drawn(random.gamma), positive(3), KEYS),
    "random.loggamma": (drawn(random.loggamma), positive(3), KEYS),
    "random.beta": (drawn(lambda key, a: random.beta(key, a, 2.0)), positive(3), KEYS),
    "random.dirichlet": (drawn(random.dirichlet), positive(3), KEYS),
    "random.logdirichlet": (drawn(random.logdirichlet), positive(3), KEYS),
    "random.chisquare": (drawn(random.chisquare), positive(3), KEYS),
    "random.t": (drawn(lambda key, df: random.t(key, df, df.shape)), positive(3), KEYS),
    "special.gamma_grad": (special.gamma_grad, positive(3), positive(3)),
    "special.gammainc": (special.gammainc, positive(3), positive(3)),
    "special.gammaincc": (lambda a: special.gammaincc(a, 1.5), positive()),
    "special.gammaincinv": (special.gammaincinv, positive(3), positive(3) / 3),
    "special.gammainccinv": (lambda a: special.gammainccinv(a, 0.3), positive()),
    "special.betainc": (special.betainc, positive(3), positive(3), positive(3) / 3),
    "special.betaincc": (lambda a: special.betaincc(a, 1.5, 0.4), positive()),
    "special.betaincinv": (special.betaincinv, positive(3), positive(3), positive(3) / 3),
    "stats.gamma.logsf": (stats.gamma.logsf, positive(3), positive(3)),
    "stats.nbinom.logpmf": (
        lambda n, p: stats.nbinom.logpmf(2, n, p),
        positive(3),
        positive(1) / 3,
    ),
    "stats.dirichlet.kl": (stats.dirichlet.kl, positive(3), positive(3)),
    "graph.distances": (lambda w: graph.distances(w, EDGES, np.arange(2), 4, limit=9), WEIGHTS),
    "graph.predecessors": (lambda w: graph.predecessors(w, EDGES, 0, 4), WEIGHTS),
    "graph.soft_distances": (
        lambda w: graph.soft_distances(w, EDGES, 0, 4, temperature=0.3),
        WEIGHTS,
    ),
    "graph.grid_distances": (lambda cost: graph.grid_distances(cost, (0, 1)), positive(3, 4)),
    "graph.grid_distances per step": (
        lambda cost, high: graph.grid_distances(
            cost, high > 1, neighbors=4, per_step=True, nearest=True
        ),
        *(positive(4, 2, 3), positive(2, 3)),
    ),
    "graph.assign": (
        lambda w, demand: graph.assign(
            w, EDGES, demand * w[..., :1], [0, 0], [2, 3], 4, paired=True
        ),
        *(WEIGHTS, positive(2)),
    ),
    "graph.routes": (
        lambda w: graph.routes(w, EDGES, 0, [2, 3], 4, max_length=3, no_through=w[..., :4] > 1.5),
        WEIGHTS,
    ),
    "graph.expected_costs": (
        lambda w: graph.expected_costs(w, w[..., ::-1], EDGES, [3, 1], 4, theta=0.3),
        WEIGHTS,
    ),
    "graph.expected_costs from sources": (
        lambda w: graph.expected_costs(w, w[..., ::-1], EDGES, [3, 1], 4, theta=0.3, sources=[0]),
        WEIGHTS,
    ),
    "graph.resistance_distances": (lambda c: graph.resistance_distances(c, EDGES, 1, 4), WEIGHTS),
    "graph.currents": (lambda c: graph.currents(c, EDGES, [0, 1], 3, 4), WEIGHTS),
    "graph.nearest_source": (lambda w: graph.nearest_source(w, EDGES, [0, 2], 4), WEIGHTS),
    "graph.grid_routes": (
        lambda cost: graph.grid_routes(cost, (0, 0), (2, 3), max_length=12),
        positive(3, 4),
    ),
    "graph.grid_nearest_source": (
        lambda cost: graph.grid_nearest_source(cost, [(0, 0), (2, 3)]),
        positive(3, 4),
    ),
}


def with_gradient(function):
    """Returns a function that gives the results, and a gradient for the first argument."""

    def loss(*args):
        results = jax.tree.leaves(function(*args))
        real = [x for x in results if jnp.issubdtype(x.dtype, jnp.floating)]
        return sum((jnp.sin(jnp.nan_to_num(x, posinf=0)).sum() for x in real), 0.0), results

    return jax.grad(loss, has_aux=True)
