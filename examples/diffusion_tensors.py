"""Fit a diffusion tensor to each voxel of a noisy scan, and smooth them by a log-Euclidean mean.

For a tensor D, a measurement along the direction g with the diffusion weighting b is
S₀ exp(-b gᵀ D g). Its logarithm is linear in log S₀ and the six entries of D. Averaging neighbours
that point different ways makes their tensors swell. Averaging their logarithms does not.
"""

import argparse
import time

import jax
import jax.numpy as jnp
import numpy as np
from matplotlib.collections import EllipseCollection
from matplotlib.figure import Figure

from gophax import linalg

# Each row is √b g. b is 0 for the first six rows, and 1 ms/µm² for the rest. D is in µm²/ms.
DIRECTIONS = np.random.default_rng(0).normal(size=(60, 3)).astype(np.float32)
DIRECTIONS *= (np.arange(60) >= 6)[:, None] / np.linalg.norm(DIRECTIONS, axis=1, keepdims=True)
UNKNOWN = np.array([[0, 1, 2], [1, 3, 4], [2, 4, 5]])  # which unknown each entry of D is
BASIS = (np.arange(6)[:, None, None] == UNKNOWN).astype(np.float32)
DESIGN = np.c_[-np.einsum("gi,kij,gj->gk", DIRECTIONS, BASIS, DIRECTIONS), np.ones(60, np.float32)]
NOISE = 0.08
SIDE = 20  # of a slice, in voxels


def tissue(slices: int) -> jax.Array:
    """A ring of fibres and a bundle through it, in isotropic tissue of the same determinant."""
    x, y = np.meshgrid(*[np.linspace(-1, 1, SIDE)] * 2)
    radius, in_bundle = np.hypot(x, y), abs(x) < 0.2
    angle = np.where(in_bundle, np.pi / 2, np.arctan2(x, -y))
    along = np.stack([np.cos(angle), np.sin(angle), 0 * angle], axis=-1)
    fibres = 0.3 * np.eye(3) + 1.4 * along[..., :, None] * along[..., None, :]
    inside = in_bundle | (abs(radius - 0.7) < 0.2)
    tensors = np.where(inside[..., None, None], fibres, np.cbrt(0.3 * 0.3 * 1.7) * np.eye(3))
    return jnp.tile(tensors, (slices, 1, 1, 1, 1))


def scan(tensors: jax.Array) -> jax.Array:
    """Simulate the measurements of each voxel, with S₀ = 1 and Rician noise."""
    signal = jnp.exp(-jnp.einsum("gi,...ij,gj->...g", DIRECTIONS, tensors, DIRECTIONS))
    return abs(signal + NOISE * jax.random.normal(jax.random.key(0), signal.shape, jnp.complex64))


@jax.jit
def fit(signal: jax.Array) -> jax.Array:
    """Least squares, weighted by the signal: a logarithm magnifies the noise in a weak one."""
    weights = signal[..., None]
    unknowns = linalg.lstsq(weights * DESIGN, weights * jnp.log(weights))[0][..., 0]
    # Noise can make an eigenvalue negative, and the tensor would then have no real logarithm.
    return linalg.spectral_map(lambda w: jnp.maximum(w, 0.05), unknowns[..., UNKNOWN])


@jax.jit
def mean(tensors: jax.Array) -> jax.Array:
    """A weighted mean of each voxel and its eight neighbours in the slice."""
    for axis in (1, 2):
        before, after = (
            jnp.take(tensors, np.arange(SIDE) + step, axis, mode="clip") for step in (-1, 1)
        )
        tensors = (before + 4 * tensors + after) / 6
    return tensors


@jax.jit
def log_euclidean_mean(tensors: jax.Array) -> jax.Array:
    return linalg.spectral_map(jnp.exp, mean(linalg.spectral_map(jnp.log, tensors)))


def draw(fields: dict[str, jax.Array], path: str) -> None:
    """Each tensor of the first slice as an ellipse, coloured by its determinant."""
    figure = Figure(figsize=(11, 3), layout="constrained")
    volume = linalg.det(fields["true"][0])
    centres = np.stack(np.meshgrid(*[np.arange(SIDE)] * 2), axis=-1).reshape(-1, 2)
    for axes, (name, tensors) in zip(figure.subplots(1, 4), fields.items(), strict=True):
        w, v = linalg.eigh(np.asarray(tensors[0, ..., :2, :2]).reshape(-1, 2, 2))
        sides, angles = 0.85 * np.sqrt(w), np.degrees(np.arctan2(v[:, 1, 0], v[:, 0, 0]))
        ellipses = EllipseCollection(
            *(sides[:, 0], sides[:, 1], angles),
            units="xy",
            offsets=centres,
            offset_transform=axes.transData,
            cmap="coolwarm",
            clim=(0.5, 1.5),
            edgecolors="0.3",
            linewidths=0.3,
        )
        ellipses.set_array(np.ravel(linalg.det(tensors[0]) / volume))
        axes.add_collection(ellipses)
        axes.set(title=name, xlim=(-1, SIDE), ylim=(-1, SIDE), xticks=[], yticks=[], aspect=1)
    figure.colorbar(ellipses, label="determinant / true one")
    figure.savefig(path, dpi=80)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="take one slice")
    parser.add_argument("--output", default="diffusion_tensors.png")
    args = parser.parse_args()

    truth = tissue(1 if args.quick else 250)
    signal = scan(truth)
    fit(signal).block_until_ready()  # compiles
    start = time.perf_counter()
    fitted = fit(signal).block_until_ready()
    print(f"{truth.size // 9:,} tensors fitted in {1e3 * (time.perf_counter() - start):.1f} ms")

    means = {"plain mean": mean(fitted), "log-Euclidean mean": log_euclidean_mean(fitted)}
    for name, tensors in means.items():
        swelling = np.quantile(linalg.det(tensors) / linalg.det(truth), 0.95)
        print(f"{name}: one determinant in 20 is over {swelling:.2f} times the true one")
    draw({"true": truth, "fitted": fitted, **means}, args.output)


if __name__ == "__main__":
    main()
