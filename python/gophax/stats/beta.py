"""The beta distribution, of shapes `a` and `b`, on the interval from `loc` to `loc + scale`."""

from gophax._core.arrays import Array
from gophax._gamma import _densities, _tails
from gophax._gamma._arguments import evaluate

__all__ = ["cdf", "entropy", "kl", "logcdf", "logpdf", "logsf", "sf"]


def logpdf(x: Array, a: Array, b: Array, loc: Array = 0, scale: Array = 1) -> Array:
    """Return the log density at x, which is -inf outside the interval."""
    return evaluate("beta.logpdf", _densities.beta_logpdf, x=x, a=a, b=b, loc=loc, scale=scale)


def cdf(x: Array, a: Array, b: Array, loc: Array = 0, scale: Array = 1) -> Array:
    """Return the probability of a value of at most x."""
    return evaluate("beta.cdf", _tails.CDF.beta, x=x, a=a, b=b, loc=loc, scale=scale)


def sf(x: Array, a: Array, b: Array, loc: Array = 0, scale: Array = 1) -> Array:
    """Return `1 - cdf`, which keeps its relative accuracy when it is small."""
    return evaluate("beta.sf", _tails.SF.beta, x=x, a=a, b=b, loc=loc, scale=scale)


def logcdf(x: Array, a: Array, b: Array, loc: Array = 0, scale: Array = 1) -> Array:
    """Return the logarithm of `cdf`, which stays finite where that underflows."""
    return evaluate("beta.logcdf", _tails.LOGCDF.beta, x=x, a=a, b=b, loc=loc, scale=scale)


def logsf(x: Array, a: Array, b: Array, loc: Array = 0, scale: Array = 1) -> Array:
    """Return the logarithm of `sf`, which stays finite where that underflows."""
    return evaluate("beta.logsf", _tails.LOGSF.beta, x=x, a=a, b=b, loc=loc, scale=scale)


def entropy(a: Array, b: Array) -> Array:
    """Return the differential entropy, in nats."""
    return evaluate("beta.entropy", _densities.beta_entropy, a=a, b=b)


def kl(a: Array, b: Array, other_a: Array, other_b: Array) -> Array:
    """Return KL(this ‖ other), the Kullback-Leibler divergence. It is never negative."""
    return evaluate("beta.kl", _densities.beta_kl, a=a, b=b, other_a=other_a, other_b=other_b)
