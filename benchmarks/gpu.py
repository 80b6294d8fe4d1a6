"""The CUDA kernels beside JAX's own, on JAX's default device. Each is checked against the CPU's."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse
from jax.experimental.sparse import BCOO

from benchmarks import harness
from benchmarks.harness import Contest
from gophax import linalg, random, sparse, special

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
    args = (a, a[..., :1].copy()) if name == "solve" else (a,)
    return contest(getattr(linalg, name), getattr(jnp.linalg, name), *args)


def shapes(count: int) -> np.ndarray:
    return (10 ** rng.uniform(-2, 3, count)).astype(np.float32)


def draws(count: int) -> Contest:
    key = np.array([0, 7], np.uint32)
    return contest(partial(random.gamma, dtype=np.float32), jax.random.gamma, key, shapes(count))


def gradient(count: int) -> Contest:
    a = shapes(count)
    x = rng.standard_gamma(a, dtype=np.float32)
    return contest(special.gamma_grad, jax.lax.random_gamma_grad, a, x)


def rows(height: int, width: int, count: int) -> Contest:
    places = rng.integers(0, [[height], [width]], (2, 50 * height))
    m = scipy.sparse.coo_array(
        (rng.random(50 * height, np.float32), tuple(places)), (height, width)
    )
    wanted = rng.integers(0, height, count, np.int32)
    a = BCOO.from_scipy_sparse(m)
    if a.nse * count < 1 << 27:  # JAX's own makes arrays of this size
        peers = {"JAX": jitted(lambda a, wanted: a[wanted].todense(), a, wanted)}
    else:  # the least that any call can take
        peers = {"jnp.full": jitted(lambda x: jnp.full((count, width), x), np.float32(0))}
    return Contest(
        jitted(sparse.take_dense, a, wanted),
        lambda got: np.testing.assert_allclose(got, m.tocsr()[wanted].toarray(), rtol=1e-5),
        peers,
    )


def cases(scale: float = 1) -> list[harness.Case]:
    def scaled(n: int) -> int:
        return max(round(n * scale), 1)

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
            partial(rows, scaled(100_000), scaled(25_000), 1024),
        ),
    ]


CASES = cases()
