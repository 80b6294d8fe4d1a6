"""The same bits on any number of threads, from any caller."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse

import gophax
from gophax import graph, linalg, random, sparse, special

rng = np.random.default_rng(0)


def some_subnormal(*shape):
    scale = np.where(rng.random(shape[:1]) < 0.5, 1e-40, 1).reshape(-1, *[1] * (len(shape) - 1))
    return (rng.uniform(0.5, 2, shape) * scale).astype(np.float32)


A = some_subnormal(20_000, 4, 4)
X = some_subnormal(200_000)
M = scipy.sparse.coo_array((X, rng.integers(0, 2000, (2, len(X)))), shape=(2000, 2000)).tocsr()
EDGES = rng.integers(0, 20_000, (len(X), 2), dtype=np.int32)

CALLS = {
    "solve": lambda: linalg.solve_ex(A, A[:, :, :1]).x,
    "svd": lambda: linalg.svd(A).S,
    "gamma": lambda: random.loggamma(7, X),
    "gammainc": lambda: special.gammainc(X[::-1], X),
    "matmul": lambda: sparse.matmul(M, A.reshape(2000, -1)),
    "transposed matmul": lambda: sparse.matmul(X[:2000], M),
    "sparse matmul": lambda: sparse.matmul(M[:200], M).data,
    "add": lambda: sparse.add(M, M.T).data,
    "distances": lambda: graph.distances(X, EDGES, np.arange(6), 20_000),
}


@pytest.mark.parametrize("name", CALLS)
def test_same_bits_on_1_2_and_5_threads(name, set_threads):
    answers = set()
    for n in (1, 2, 5):
        set_threads(n)
        assert gophax.info()["threads"] == n
        answers.add(CALLS[name]().tobytes())
    assert len(answers) == 1


def test_concurrent_calls_do_not_disturb_each_other():
    expected = [call().tobytes() for call in CALLS.values()]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda call: call().tobytes(), CALLS.values())) == expected


@pytest.mark.parametrize("threads", [1, 5])
def test_subnormals_survive_under_xla(threads, set_threads):
    jax = pytest.importorskip("jax")
    set_threads(threads)
    b = some_subnormal(100_000, 2, 1)
    a = np.broadcast_to(np.eye(2, dtype=np.float32), (len(b), 2, 2))
    assert np.asarray(jax.jit(linalg.solve)(a, b)).tobytes() == b.tobytes()


@pytest.mark.parametrize("n", [-1, 5000])
def test_an_absurd_number_of_threads_is_refused(n):
    with pytest.raises(ValueError, match=f"n is {n}"):
        gophax.set_num_threads(n)
