"""Products and functions of small matrices."""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import scipy.linalg

from benchmarks.harness import Call, Case, Contest, both, jitted, matching
from benchmarks.linalg import Array, assert_small, norm, normal
from gophax import linalg


def matmul(n: int, count: int) -> Contest:
    a, b = (normal((count, n, n), np.float32, seed) for seed in (0, 1))
    peers: dict[str, Call] = {"NumPy": partial(np.matmul, a, b), "jnp": jitted(jnp.matmul, a, b)}
    peers["an addition"] = jitted(jnp.add, a.ravel(), b.ravel())  # it moves as much memory
    return Contest(
        jitted(linalg.matmul, a, b), lambda c: assert_small(c - a @ b, norm(a) * norm(b)), peers
    )


def expm(n: int, count: int, *, gradient: bool = False) -> Contest:
    a = normal((count, n, n), np.float32, 0) * np.float32(2 / n**0.5)

    def exponentials(a: Array) -> Array:
        return jax.scipy.linalg.expm(a)

    def check(x: Array) -> None:
        expected = scipy.linalg.expm(a.astype(float))
        assert_small((x - expected).astype(np.float32), 4 * norm(expected))

    # The gradient of the trace of exp(A) is exp(Aᵀ).
    slopes = jax.grad(lambda a: exponentials(a).trace(axis1=1, axis2=2).sum())
    return both(check, (lambda a: slopes(a).mT) if gradient else exponentials, a)


def pinv(m: int, n: int, count: int) -> Contest:
    a = normal((count, m, n), np.float32, 0)

    def check(x: Array) -> None:
        assert_small(np.asarray(x) @ a - np.eye(n, dtype=a.dtype), 2 * norm(a) * norm(x))

    return both(check, lambda a: jnp.linalg.pinv(a), a)


def logarithm_by_eigh(a: Array) -> Array:
    w, v = jnp.linalg.eigh(a)
    return v * jnp.log(w)[:, None] @ v.mT


def logarithm_by_svd(a: Array) -> Array:
    u, s, vh = jnp.linalg.svd(a)
    return u * jnp.log(s)[:, None] @ vh


def mapped(name: str, peer: Callable[[Array], Array], n: int, count: int) -> Contest:
    """The gradient of a matrix logarithm by `name`, which is `spectral_map` or `singular_map`.
    The eigenvalues are far apart, so that the peer's gradient is right too."""
    q = np.linalg.qr(normal((count, n, n), np.float32, 0))[0]
    a = q * np.arange(1, n + 1, dtype=np.float32) @ q.mT

    def gradient(function: Callable[[Array], Array]) -> Call:
        return jitted(jax.grad(lambda a: jnp.sin(function(a)).sum()), a)

    ours = gradient(partial(getattr(linalg, name), jnp.log))
    return matching(ours, {"jnp.linalg": gradient(peer)}, atol=1e-4)


CASES = [
    Case("`linalg.matmul`, 6×6, 100,000", partial(matmul, 6, 100_000), bar=1.2),
    *[
        Case(f"`linalg.matmul`, {n}×{n}, {count:,}", partial(matmul, n, count))
        for n, count in [(6, 1_000_000), (3, 400_000), (16, 15_000), (32, 4_000)]
    ],
    Case("`expm`, 4×4, 5,000", partial(expm, 4, 5000), bar=10),
    Case("gradient of `expm`, 4×4, 5,000", partial(expm, 4, 5000, gradient=True)),
    Case("`expm`, 16×16, 1,000", partial(expm, 16, 1000)),
    Case("`pinv`, 6×4, 20,000", partial(pinv, 6, 4, 20_000)),
    *[
        Case(f"gradient of `{name}`, {n}×{n}, {count:,}", partial(mapped, name, peer, n, count))
        for name, peer in [("spectral_map", logarithm_by_eigh), ("singular_map", logarithm_by_svd)]
        for n, count in [(3, 50_000), (10, 5_000)]
    ],
]
