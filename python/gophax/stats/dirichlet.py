"""The Dirichlet distribution, of concentrations `alpha`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gophax._core import door
from gophax._core.arrays import Array
from gophax._gamma import _densities
from gophax._gamma._arguments import admitted, in_range

__all__ = ["entropy", "kl", "logpdf"]


def logpdf(x: Array, alpha: Array) -> Array:
    """Return the log density at x, which is -inf unless x is positive and sums to 1 within 1e-6.

    As in `jax.scipy.stats`, `alpha` has the shape `[n]`, and x the shape `[n, ...]`. The last
    component may be left out, so that x has the shape `[n - 1, ...]`. Use `vmap` for many `alpha`.
    """
    where = "stats.dirichlet.logpdf"
    x, alpha = admitted(where, {"x": x, "alpha": alpha}, broadcast=False)
    if np.ndim(alpha) != 1 or not alpha.size:
        raise door.wrong_shape(where, "alpha", np.shape(alpha), "[n], with n at least 1")
    if np.shape(x)[:1] not in ((alpha.size,), (alpha.size - 1,)):
        wanted = f"[{alpha.size}, ...] or [{alpha.size - 1}, ...]"
        raise door.wrong_shape(where, "x", np.shape(x), wanted)
    return in_range(where, _densities.dirichlet_logpdf_by_columns, ("x", "alpha"), x, alpha)


def entropy(alpha: Array) -> Array:
    """Return the differential entropy in nats, for `alpha` of shape `[..., n]`."""
    return _over_last_axis("entropy", _densities.dirichlet_entropy, alpha=alpha)


def kl(alpha: Array, other_alpha: Array) -> Array:
    """Return KL(this ‖ other), for arguments of shape `[..., n]`. It is never negative."""
    return _over_last_axis("kl", _densities.dirichlet_kl, alpha=alpha, other_alpha=other_alpha)


def _over_last_axis(name: str, function: Callable[..., Array], **given: Any) -> Array:
    where = f"stats.dirichlet.{name}"
    operands = admitted(where, given)
    shapes = dict(zip(given, map(np.shape, operands), strict=True))
    for argument, shape in shapes.items():
        if not shape or not shape[-1]:
            raise door.wrong_shape(where, argument, shape, "[..., n], with n at least 1")
    if len({shape[-1] for shape in shapes.values()}) > 1:
        raise door.wrong_shapes(where, shapes, "have the same last axis")
    return in_range(where, function, tuple(given), *operands)
