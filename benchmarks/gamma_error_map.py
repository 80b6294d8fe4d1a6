"""Draws the error maps of docs/gamma.md: `python -m benchmarks.gamma_error_map [gamma|beta]`."""

import sys
from pathlib import Path
from typing import Any

import jax
import numpy as np
import scipy.special
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from benchmarks.beta_reference import tails
from benchmarks.gamma_reference import exact
from gophax import special

DOCS, JAX = Path(__file__).parents[1] / "docs", f"JAX {jax.__version__}"
DTYPES = (np.float32, np.float64)


def relative(found: Any, wanted: Any) -> Any:
    return np.nan_to_num(abs(np.asarray(found) / wanted - 1), nan=np.inf, posinf=np.inf)


def draw(name: str, axes: dict[str, Any], errors: dict[str, list[Any]], label: str) -> None:
    """Each contender has a column, with its errors in float32 and in float64."""
    across, up = axes
    figure = Figure(figsize=(1 + 4 * len(errors), 7.5), layout="constrained")
    rows = figure.subplots(2, len(errors), sharex=True, sharey=True)
    for column, (contender, both) in zip(rows.T, errors.items(), strict=True):
        for panel, dtype, error in zip(column, DTYPES, both, strict=True):
            image = panel.pcolormesh(*axes.values(), error.clip(1e-16, 1), norm=LogNorm(1e-16, 1))
            wrong = np.mean(error > 0.01)
            summary = f"over 1% on {wrong:.1%} of points" if wrong else f"at most {error.max():.0e}"
            panel.set(xscale="log", yscale="log", xlabel=across, ylabel=up)
            panel.set_title(f"{contender}, {dtype.__name__}: {summary}", fontsize=10)
            panel.label_outer()
    figure.colorbar(image, ax=rows, label=f"{label} (1 or more, or NaN, at the top)")
    figure.savefig(DOCS / name, dpi=90)


def gamma() -> None:
    # Both axes are exact in float32. They share their values, so the grid holds the line x = a.
    # The grid stops at 1e7, because further along that line JAX may never return.
    axis = np.geomspace(1e-4, 1e7, 89).astype(np.float32)
    a, x = np.meshgrid(axis, axis)
    wanted = np.vectorize(lambda a, x: float(exact(a, x).grad))(a.astype(float), x.astype(float))
    errors = {
        name: [relative(jax.jit(function)(a.astype(t), x.astype(t)), wanted) for t in DTYPES]
        for name, function in {"gophax": special.gamma_grad, JAX: jax.lax.random_gamma_grad}.items()
    }
    draw("gamma_error.png", {"a": a, "x": x}, errors, "relative error of dx/da")


def beta() -> None:
    """For each pair of shapes, the worst of both tails, at a point on either side of the middle."""
    axis = np.r_[10.0 ** np.arange(-30, -3, 3), 10.0 ** np.arange(-3, 16)].astype(np.float32)
    a, b, side = np.meshgrid(axis.astype(float), axis.astype(float), [-1, 2])
    odds = (a + 1) / (b + 1) * np.exp(side * np.sqrt(1 / (a + 1) + 1 / (b + 1)))
    # An x above ½ is mirrored to 1 - x, since float32 would round it to 1.
    p, q = np.where(odds > 1, b, a), np.where(odds > 1, a, b)
    x = (np.minimum(odds, 1) / (1 + odds)).astype(np.float32).astype(float)
    wanted = np.array(np.vectorize(tails)(p, q, x))

    theirs = jax.jit(jax.scipy.special.betainc)
    contenders = {
        "gophax": (special.betainc, special.betaincc),
        JAX: (theirs, lambda a, b, x: theirs(b, a, 1 - x)),  # as JAX computes beta.sf
        f"SciPy {scipy.__version__}": (scipy.special.betainc, scipy.special.betaincc),
    }

    def worst(functions: Any, dtype: Any) -> Any:
        found = [function(*(np.asarray(v, dtype) for v in (p, q, x))) for function in functions]
        return np.where(wanted > np.finfo(dtype).tiny, relative(found, wanted), 0).max((0, -1))

    errors = {name: [worst(pair, t) for t in DTYPES] for name, pair in contenders.items()}
    draw(
        "beta_error.png", {"a": a[..., 0], "b": b[..., 0]}, errors, "relative error of either tail"
    )


if __name__ == "__main__":
    jax.config.update("jax_enable_x64", True)
    for family in (gamma, beta):
        if family.__name__ in sys.argv or len(sys.argv) == 1:
            family()
