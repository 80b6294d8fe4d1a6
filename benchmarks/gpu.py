"""Times the CUDA kernels on JAX's default device, beside JAX's own code or a trip to the host,
where the Go kernel runs. Each answer is checked against the CPU's."""

from collections.abc import Callable
from functools import partial
from typing import Any
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse
from jax.experimental.sparse import BCOO

from benchmarks import harness, problems
from benchmarks.harness import Contest
from gophax import graph, linalg, random, sparse, special
from gophax._core.jax import lowering

rng = np.random.default_rng(0)

# Calls are queued back to back, because waking the host can take longer than one of them does.
_QUEUED = 20 if jax.default_backend() == "gpu" else 1
jitted, Case = partial(harness.jitted, repeats=_QUEUED), partial(harness.Case, repeats=_QUEUED)

_BATCHES = ((3, 1_000_000), (10, 200_000), (32, 10_000))


def contest(ours: Callable[..., Any], theirs: Callable[..., Any], *args: Any) -> Contest:
    def check(got: Any) -> None:
        for x, y in zip(jax.tree.leaves(got), jax.tree.leaves(ours(*args)), strict=True):
            # Rounding may flip a rare rejection in the sampler.
            assert np.isclose(x, y, rtol=1e-3, atol=1e-5).mean() > 1 - 1e-5

    return Contest(jitted(ours, *args), check, {"JAX": jitted(theirs, *args)})


def matrices(name: str, n: int, count: int) -> Contest:
    a = rng.random((count, n, n), np.float32) + n * np.eye(n, dtype=np.float32)
    a = (a + a.mT) / 2 if name == "cholesky" else a  # the check, on NumPy, reads one triangle
    args = (a, a[..., :1].copy()) if name == "solve" else (a,)
    return contest(getattr(linalg, name), getattr(jnp.linalg, name), *args)


def shapes(count: int) -> np.ndarray:
    return (10 ** rng.uniform(-2, 3, count)).astype(np.float32)


def draws(count: int) -> Contest:
    key = np.array([0, 7], np.uint32)
    return contest(partial(random.gamma, dtype=np.float32), jax.random.gamma, key, shapes(count))


def variates(count: int) -> tuple[np.ndarray, np.ndarray]:
    a = shapes(count)
    return a, rng.standard_gamma(a, dtype=np.float32)


def gradient(count: int) -> Contest:
    return contest(special.gamma_grad, jax.lax.random_gamma_grad, *variates(count))


def rows(height: int, width: int, count: int) -> Contest:
    places = rng.integers(0, [[height], [width]], (2, 50 * height))
    m = scipy.sparse.coo_array(
        (rng.random(50 * height, np.float32), tuple(places)), (height, width)
    )
    wanted = rng.integers(0, height, count, np.int32)
    a = BCOO.from_scipy_sparse(m)
    if a.nse * count < 1 << 27:  # JAX's own makes arrays of this size
        peers = {"JAX": jitted(lambda a, wanted: a[wanted].todense(), a, wanted)}
    else:  # filling the result is the least that any call can do
        peers = {"jnp.full": jitted(lambda x: jnp.full((count, width), x), np.float32(0))}
    return Contest(
        jitted(sparse.take_dense, a, wanted),
        lambda got: np.testing.assert_allclose(got, m.tocsr()[wanted].toarray(), rtol=1e-5),
        peers,
    )


def beside_the_host(
    ours: Callable[..., Any],
    theirs: Callable[..., Any] | None,
    *args: Any,
    view: Callable[[Any], Any] = lambda answer: answer,
) -> Contest:
    """Our answer must equal that of the trip to the host, once `view` is applied to both. That trip
    is also the peer, if JAX has no code of its own."""
    with mock.patch.object(lowering, "NATIVE_PLATFORMS", set()):
        trip = jitted(lambda *args: ours(*args), *args)
    peers = {"the host": trip} if theirs is None else {"JAX": jitted(theirs, *args)}

    def check(got: Any) -> None:
        for x, y in zip(*(jax.tree.leaves(view(z)) for z in (got, trip())), strict=True):
            x, y = np.asarray(x, float), np.asarray(y, float)
            np.testing.assert_allclose(
                x, y, rtol=1e-3, atol=1e-4 * np.abs(y).max(), equal_nan=False
            )

    return Contest(jitted(ours, *args), check, peers)


def _rebuilt(u: Any, values: Any, vh: Any) -> Any:
    """A view of a decomposition that the signs of its vectors do not change."""
    return values, np.asarray(u) * np.asarray(values)[..., None, :] @ np.asarray(vh)


_VIEWS: dict[str, Callable[[Any], Any]] = {
    "eigh": lambda found: _rebuilt(found[1], found[0], found[1].mT),
    "svd": lambda found: _rebuilt(*found),
}


def decompositions(name: str, n: int, count: int) -> Contest:
    a = rng.standard_normal((count, n, n), np.float32) / (2 * n) + np.eye(n, dtype=np.float32)
    theirs = partial(jax.scipy.linalg.polar, method="svd")
    theirs = jax.vmap(theirs) if name == "polar" else getattr(jnp.linalg, name)
    return beside_the_host(getattr(linalg, name), theirs, a, view=_VIEWS.get(name, lambda x: x))


def incomplete(name: str, count: int) -> Contest:
    ours, theirs = getattr(special, name), getattr(jax.scipy.special, name)
    return beside_the_host(ours, theirs, *variates(count))


def path_gradient(side: int) -> Contest:
    edges = problems.grid_edges(side)
    total = jax.value_and_grad(lambda w, edges: graph.distances(w, edges, 0, side * side).sum())
    return beside_the_host(total, None, np.ones(len(edges), np.float32), edges)


def raster_gradient(count: int, side: int) -> Contest:
    total = jax.value_and_grad(lambda cost: graph.grid_distances(cost, (0, 0)).sum())
    return beside_the_host(total, None, rng.uniform(1, 9, (count, side, side)).astype(np.float32))


def scattered(size: int, per_row: int) -> BCOO:
    """A square matrix whose entries are in no order."""
    places = jnp.asarray(rng.integers(0, size, (size * per_row, 2), np.int32))
    return BCOO((jnp.asarray(rng.random(len(places), np.float32)), places), shape=(size, size))


def boolean_product(side: int) -> Contest:
    a = BCOO.fromdense(jnp.asarray(rng.random((5, side, side)) < 0.01))
    # JAX's own is left out: it makes an array with an element for each pair of entries.
    return beside_the_host(sparse.multiply, None, a, a)


def merged(name: str, size: int) -> Contest:
    a, b = scattered(size, 10), scattered(size, 10)
    if name == "add":
        return beside_the_host(sparse.add, lambda a, b: (a + b).sum_duplicates(2 * a.nse), a, b)
    if name == "sum_duplicates":
        return beside_the_host(sparse.sum_duplicates, lambda a: a.sum_duplicates(a.nse), a)
    return beside_the_host(partial(sparse.matmul, nse=12 * a.nse), None, a, b)


def with_dense(name: str, size: int) -> Contest:
    a, x = scattered(size, 10), rng.standard_normal((size, 64), np.float32)
    if name == "sparse @ dense":
        return beside_the_host(sparse.matmul, lambda a, x: a @ x, a, x)

    def theirs(x: jax.Array, a: BCOO) -> jax.Array:
        return (x[a.indices[:, 0]] * x[a.indices[:, 1]]).sum(-1)

    a = sparse.sum_duplicates(a)  # or ours would sort the pattern too
    return beside_the_host(lambda x, a: sparse.sampled_matmul(x, x.T, a), theirs, x, a)


def cases(scale: float = 1) -> list[harness.Case]:
    def scaled(n: int) -> int:
        return max(round(n * scale), 1)

    def side(n: int) -> int:
        return round(n * scale**0.5)

    size = scaled(100_000)  # the rows of a large sparse matrix
    return [
        *(
            Case(f"{name}, {n}×{n}, {count:,}", partial(matrices, name, n, scaled(count)))
            for name in ("solve", "inv", "cholesky", "qr")
            for n, count in _BATCHES
        ),
        Case("gamma draws, a million", partial(draws, scaled(1_000_000))),
        Case("gamma_grad, a million", partial(gradient, scaled(1_000_000))),
        Case("take_dense, 128 rows of 500,000 entries", partial(rows, scaled(10_000), 2500, 128)),
        Case(
            "take_dense, 1,024 rows of 5 million entries",
            partial(rows, size, scaled(25_000), 1024),
        ),
        *(
            Case(
                f"{name}, {n}×{n}, {count:,}",
                partial(decompositions, name, n, scaled(count)),
                bar=3 if name in _VIEWS and n < 32 else None,
            )
            for name in ("eigh", "svd", "polar", "det", "slogdet")
            for n, count in _BATCHES
        ),
        *(
            Case(f"{name}, a million", partial(incomplete, name, scaled(1_000_000)))
            for name in ("gammainc", "gammaincc")
        ),
        *(
            Case(f"path gradient, {n}×{n} grid", partial(path_gradient, side(n)), bar=3)
            for n in (100, 500, 1500)
        ),
        Case("raster gradient, 500×500", partial(raster_gradient, 1, side(500))),
        Case("raster gradient, 4,000 of 18×18", partial(raster_gradient, scaled(4000), 18)),
        Case("sparse * sparse, (5, 1000, 1000)", partial(boolean_product, side(1000)), bar=3),
        *(
            Case(f"sparse {name}, a million entries", partial(merged, name, size))
            for name in ("add", "sum_duplicates", "matmul")
        ),
        *(
            Case(f"{name}, a million entries, 64 columns", partial(with_dense, name, size))
            for name in ("sparse @ dense", "sampled_matmul")
        ),
    ]


CASES = cases()
