"""Draws the error map of docs/gamma.md: `python -m benchmarks.gamma_error_map`."""

from pathlib import Path

import jax
import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from benchmarks.gamma_reference import exact
from gophax import special

OUTPUT = Path(__file__).parents[1] / "docs/gamma_error.png"
# Both axes are exact in float32. They share their values, so the grid holds the line x = a.
# Further along it, JAX may never return.
AXIS = np.geomspace(1e-4, 1e7, 89).astype(np.float32)
CONTENDERS = {"gophax": special.gamma_grad, f"JAX {jax.__version__}": jax.lax.random_gamma_grad}


def main() -> None:
    jax.config.update("jax_enable_x64", True)
    a, x = np.meshgrid(AXIS, AXIS)
    wanted = np.vectorize(lambda a, x: float(exact(a, x).grad))(a.astype(float), x.astype(float))

    figure = Figure(figsize=(9, 7.5), layout="constrained")
    rows = figure.subplots(2, 2, sharex=True, sharey=True)
    for row, dtype in zip(rows, (np.float32, np.float64), strict=True):
        for panel, (name, function) in zip(row, CONTENDERS.items(), strict=True):
            found = np.asarray(jax.jit(function)(a.astype(dtype), x.astype(dtype)))
            error = np.nan_to_num(abs(found / wanted - 1), nan=np.inf, posinf=np.inf)
            image = panel.pcolormesh(a, x, error.clip(1e-16, 1), norm=LogNorm(1e-16, 1))
            wrong = np.mean(error > 0.01)
            summary = f"over 1% on {wrong:.0%} of points" if wrong else f"at most {error.max():.0e}"
            panel.set(xscale="log", yscale="log", xlabel="a", ylabel="x")
            panel.set_title(f"{name}, {dtype.__name__}: {summary}", fontsize=10)
            panel.label_outer()
    figure.colorbar(image, ax=rows, label="relative error of dx/da (1 or more, or NaN, at the top)")
    figure.savefig(OUTPUT, dpi=90)


if __name__ == "__main__":
    main()
