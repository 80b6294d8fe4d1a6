"""Separate three materials in each voxel of a scan, and flag the voxels where that is hopeless.

Each voxel is measured at three energies. Its 3×3 matrix says how much each material absorbs
at each energy, and depends on how far the beam has hardened there: deep inside the object
the three spectra are almost alike, and the system is ill-conditioned.

    python examples/voxel_fit.py [--quick]
"""

import sys
import time

import jax
import jax.numpy as jnp

from gophax import linalg

ABSORPTION = jnp.array([[1.0, 2.6, 5.0], [0.8, 1.2, 3.9], [0.7, 0.8, 1.1]])  # energy × material
NOISE = 1e-5
LEAST_RCOND = 1e-3  # below this, the noise may move a fraction by a few percent


def scan(size: int) -> tuple[jax.Array, jax.Array, jax.Array]:
    """A simulated volume: each voxel's matrix, its measurements, and its true fractions."""
    x, y, z = jnp.meshgrid(*[jnp.linspace(-1, 1, size)] * 3, indexing="ij")
    contrast = jnp.minimum(x**2 + y**2 + z**2, 1)[..., None, None] ** 2
    matrices = contrast * ABSORPTION + (1 - contrast) * ABSORPTION[-1]
    fractions = jax.nn.softmax(jnp.stack([2 * x, 2 * y, 2 * z], axis=-1))
    noise = NOISE * jax.random.normal(jax.random.key(0), fractions.shape)
    return matrices, (matrices * fractions[..., None, :]).sum(-1) + noise, fractions


@jax.jit
def separate(matrices: jax.Array, measured: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Each voxel's fractions, and whether they can be trusted."""
    x, _, rcond = linalg.solve_ex(matrices, measured[..., None])
    return x[..., 0], rcond > LEAST_RCOND  # false for a singular matrix, and for NaN


def main() -> None:
    size = 25 if "--quick" in sys.argv else 161
    matrices, measured, truth = scan(size)
    jax.block_until_ready(separate(matrices, measured))  # compiles

    start = time.perf_counter()
    fractions, trusted = jax.block_until_ready(separate(matrices, measured))
    print(f"{size**3:,} systems solved and rated in {1e3 * (time.perf_counter() - start):.1f} ms")

    error = abs(fractions - truth).max(axis=-1)
    print(f"flagged: {int((~trusted).sum()):,} voxels")
    print(f"worst error where trusted: {jnp.where(trusted, error, 0).max():.4f}")
    print(f"worst error where flagged: {jnp.nanmax(jnp.where(trusted, 0, error)):.4f}")


if __name__ == "__main__":
    main()
