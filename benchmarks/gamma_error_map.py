"""Draws the error maps of the manual: `python -m benchmarks.gamma_error_map [gamma|beta|stats]`."""

import sys
from pathlib import Path
from typing import Any

import jax
import mpmath
import numpy as np
import scipy.special
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

import gophax
from benchmarks import stats_reference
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


def stats() -> None:
    """The same NumPyro code in float32, under `install()` and without. Each density is evaluated
    about one standard deviation from its mean."""
    from numpyro import distributions as dist

    a, b = np.meshgrid(*[np.geomspace(1e-6, 1e9, 46)] * 2)
    odds = np.minimum(a, b) / np.maximum(a, b)
    odds *= np.exp(-np.sqrt(1 / (a + 1) + 1 / (b + 1)))
    panels: dict[str, Any] = {
        "Beta(a, b).log_prob": (
            lambda x, a, b: dist.Beta(a, b).log_prob(x),
            stats_reference.beta_logpdf,
            (odds / (1 + odds), np.minimum(a, b), np.maximum(a, b)),
        ),
        "Beta(a, b).entropy": (
            lambda a, b: dist.Beta(a, b).entropy(),
            stats_reference.dirichlet_entropy,
            (a, b),
        ),
        "KL of Gamma(a, a) from Gamma(b, b)": (
            lambda a, b: dist.kl_divergence(dist.Gamma(a, a), dist.Gamma(b, b)),
            lambda a, b: stats_reference.gamma_kl(a, 1 / a, b, 1 / b),
            (a, b),
        ),
        "negative binomial of size a and mean b": (
            lambda k, a, rate: dist.GammaPoisson(a, rate).log_prob(k),
            lambda k, a, rate: stats_reference.nbinom_logpmf(k, a, rate / (1 + rate)),
            (np.ceil(b + b * np.sqrt(1 / (a + 1) + 1 / b)), a, a / b),
        ),
    }
    figure = Figure(figsize=(15, 7.5), layout="constrained")
    columns = figure.subplots(2, len(panels), sharex=True, sharey=True).T
    for column, (title, (function, formula, points)) in zip(columns, panels.items(), strict=True):
        args = np.array(points, np.float32)
        with mpmath.workdps(40):
            wanted = np.vectorize(lambda *xs, f=formula: float(f(*map(mpmath.mpf, xs))))(
                *args.astype(float)
            )
        with jax.enable_x64(False):
            theirs = jax.jit(function)(*args)
            with gophax.install("gamma"):
                ours = jax.jit(function)(*args)
        for panel, name, found in zip(column, ("gophax", JAX), (ours, theirs), strict=True):
            error = np.nan_to_num(abs(found - wanted) / np.maximum(abs(wanted), 1), nan=np.inf)
            image = panel.pcolormesh(a, b, error.clip(1e-8, 1), norm=LogNorm(1e-8, 1))
            panel.set(xscale="log", yscale="log", xlabel="a", ylabel="b")
            panel.set_title(f"{title}\n{name}: at most {error.max():.0e}", fontsize=10)
            panel.label_outer()
    figure.colorbar(image, ax=columns, label="error over max(1, |value|), in float32")
    figure.savefig(DOCS / "stats_error.png", dpi=80)


if __name__ == "__main__":
    jax.config.update("jax_enable_x64", True)
    for family in (gamma, beta, stats):
        if family.__name__ in sys.argv or len(sys.argv) == 1:
            family()
