"""Inputs and checks that the demo and several benchmarks share."""

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse
from jax.experimental.sparse import BCOO


def grid_edges(side: int) -> np.ndarray:
    """The edges of a square grid with 4 neighbours. The second half holds the opposite edges."""
    nodes = np.arange(side * side, dtype=np.int32).reshape(side, side)
    pairs = [(nodes[:, :-1], nodes[:, 1:]), (nodes[:-1], nodes[1:])]
    one_way = np.concatenate([np.stack(pair, axis=-1).reshape(-1, 2) for pair in pairs])
    return np.concatenate([one_way, one_way[:, ::-1]])


@jax.jit(static_argnums=0)
def systems(thousands: int) -> tuple[jax.Array, jax.Array]:
    """`1000 * thousands` different 10×10 systems, built without a temporary of their size."""
    first, second, third = jax.random.split(jax.random.key(0), 3)
    a = jax.random.normal(first, (thousands, 1, 10, 10)) + jax.random.normal(second, (1000, 10, 10))
    b = jnp.broadcast_to(jax.random.normal(third, (10, 1)), (1000 * thousands, 10, 1))
    return a.reshape(-1, 10, 10), b


@jax.jit
def backward_error(a: jax.Array, b: jax.Array, x: jax.Array) -> jax.Array:
    """The greatest ‖b - A x‖/(‖A‖ ‖x‖) of all the systems, a thousand at a time."""

    def worst(part: tuple[jax.Array, ...]) -> jax.Array:
        a, b, x = part
        residual = abs(b[..., 0] - (a * x.mT).sum(-1)).max(-1)
        return (residual / (abs(a).sum(-1).max(-1) * abs(x).max((-2, -1)))).max()

    return jax.lax.map(worst, tuple(z.reshape(-1, 1000, *z.shape[1:]) for z in (a, b, x))).max()


def check_dirichlet_gradient(alpha: np.ndarray, slopes: jax.Array) -> None:
    """Each row of `slopes` is the gradient of x[0], for x ~ Dirichlet(α) and that row α of `alpha`.

    x[0] has mean α[0]/Σα, so its slopes in α[0] must average to the derivative of that mean.
    """
    total = alpha.sum(1)
    wanted = np.mean((total - alpha[:, 0]) / total**2)
    np.testing.assert_allclose(slopes[:, 0].mean(), wanted, rtol=0.05)


def boolean_cube() -> BCOO:
    return BCOO.fromdense(jnp.asarray(np.random.default_rng(0).random((5, 1000, 1000)) < 0.01))


def documents() -> tuple[BCOO, np.ndarray, np.ndarray]:
    """A 100,000 × 25,000 matrix of 5 million entries, 1,024 row numbers, and those rows."""
    rng = np.random.default_rng(0)
    m = scipy.sparse.random_array(
        (100_000, 25_000), density=0.002, dtype=np.float32, rng=rng
    ).tocsr()
    rows = rng.integers(0, 100_000, 1024, np.int32)
    return BCOO.from_scipy_sparse(m), rows, m[rows].toarray()


def laplacian(side: int, shift: float = 0.1) -> BCOO:
    """The Laplacian of a square grid, plus `shift` times the identity."""
    rows, columns = grid_edges(side).T
    links = scipy.sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)))
    degrees = scipy.sparse.diags_array(links.sum(axis=1) + np.float32(shift))
    return BCOO.from_scipy_sparse((degrees - links).tocsr())
