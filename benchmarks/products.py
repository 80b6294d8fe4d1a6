"""Products and functions of small matrices."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import scipy.linalg

from benchmarks.harness import Call, Case, Contest, both, jitted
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


CASES = [
    Case("`linalg.matmul`, 6×6, 100,000", partial(matmul, 6, 100_000), bar=1.2),
    *[
        Case(f"`linalg.matmul`, {n}×{n}, {count:,}", partial(matmul, n, count))
        for n, count in [(6, 1_000_000), (3, 400_000), (16, 15_000), (32, 4_000)]
    ],
    Case("`expm`, 4×4, 5,000", partial(expm, 4, 5000), bar=10),
    Case("gradient of `expm`, 4×4, 5,000", partial(expm, 4, 5000, gradient=True)),
    Case("`expm`, 16×16, 1,000", partial(expm, 16, 1000)),
]
