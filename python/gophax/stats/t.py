"""Student's t distribution, with `df` degrees of freedom."""

from gophax._core.arrays import Array
from gophax._gamma import _densities
from gophax._gamma._arguments import evaluate

__all__ = ["logpdf"]


def logpdf(x: Array, df: Array, loc: Array = 0, scale: Array = 1) -> Array:
    """Return the log density at x. For `df = inf` it is that of the normal distribution."""
    return evaluate("t.logpdf", _densities.t_logpdf, x=x, df=df, loc=loc, scale=scale)
