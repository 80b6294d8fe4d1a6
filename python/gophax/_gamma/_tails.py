"""The tails of the gamma and beta distributions, with a location and a scale.

The ops are only given points inside the support. At its ends their slopes may be infinite, and the
chain rule would multiply those by 0 and give NaN. So this module computes the results at the ends.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gophax._core.arrays import Array, namespace
from gophax._gamma import _ops as ops


class Tail(NamedTuple):
    """One of `cdf`, `sf`, `logcdf` and `logsf`: the lower or upper tail, or its logarithm."""

    upper: bool
    log: bool
    flat_ends: bool = False  # give the slope by x at an end as 0, its limit from outside

    def gamma(self, x: Array, a: Array, loc: Array, scale: Array) -> Array:
        return self.of_gamma(x - loc, a, lambda x: x / scale)

    def of_gamma(self, x: Array, a: Array, standardized: Callable[[Array], Array]) -> Array:
        """The tail of the gamma distribution of shape a and scale 1, at `standardized(x)`, which
        divides x by a scale or multiplies it by a rate."""
        xp = namespace(x, a, standardized(x))
        low, high = standardized(x) <= 0, standardized(x) == np.inf
        inner = xp.where(low | high, 1, standardized(xp.where(low | high, 0, x)))
        if self.log:
            (y,) = ops.log_tail(a, inner, upper=int(self.upper))
        else:
            (y,) = (ops.upper if self.upper else ops.lower)(a, inner)
        at_zero = self._at_end(x, a, standardized, empty=not self.upper)
        at_infinity = (-np.inf if self.log else 0) if self.upper else (0 if self.log else 1)
        # `y == y` keeps the NaN of an invalid shape, even at an end.
        return xp.where((low | high) & (y == y), xp.where(low, at_zero, at_infinity), y)

    def beta(self, x: Array, a: Array, b: Array, loc: Array, scale: Array) -> Array:
        xp, x = namespace(x, a, b, loc, scale), x - loc
        low, high = x / scale <= 0, (scale - x) / scale <= 0
        inner = xp.where(low | high, 0.5, xp.minimum(xp.where(low | high, 0, x) / scale, 1))
        if self.log:
            (y,) = ops.beta_log_tail(a, b, inner, upper=int(self.upper))
        else:
            (y,) = (ops.beta_upper if self.upper else ops.beta_lower)(a, b, inner)
        at_zero = self._at_end(x, a, lambda x: b * x / scale, empty=not self.upper)
        at_one = self._at_end(scale - x, b, lambda x: a * x / scale, empty=self.upper)
        return xp.where((low | high) & (y == y), xp.where(low, at_zero, at_one), y)

    def _at_end(
        self, distance: Array, shape: Array, linear: Callable[[Array], Array], empty: bool
    ) -> Array:
        """Return the tail at or beyond an end, where its probability is 0 if `empty`, and else 1.

        Near the end, the mass within `distance` of it is proportional to `distance ** shape`. So at
        the end its slope is infinite for a shape below 1, that of `linear(distance)` for a shape of
        1, and 0 for a larger one. The result is written so that JAX finds those slopes.
        """
        xp = namespace(distance, shape, linear(distance))
        if self.flat_ends:
            return (-np.inf if self.log else 0.0) if empty else (0.0 if self.log else 1.0)
        at_end = distance == 0
        if self.log and empty:
            return xp.where(at_end, xp.log(xp.where(at_end, distance, 1)), -np.inf)
        steep = at_end & (shape < 1)
        mass = linear(xp.where(at_end & (shape == 1), distance, 0))
        mass = xp.where(steep, xp.sqrt(xp.where(steep, distance, 1)), mass)
        return mass if empty else (0 if self.log else 1) - mass


CDF, SF = Tail(upper=False, log=False), Tail(upper=True, log=False)
LOGCDF, LOGSF = Tail(upper=False, log=True), Tail(upper=True, log=True)
