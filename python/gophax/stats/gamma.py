"""The gamma distribution, of shape `a`. A `scale` is the reciprocal of a rate."""

from gophax._core.arrays import Array
from gophax._gamma import _densities, _tails
from gophax._gamma._arguments import evaluate

__all__ = ["cdf", "entropy", "kl", "logcdf", "logpdf", "logsf", "sf"]


def logpdf(x: Array, a: Array, loc: Array = 0, scale: Array = 1) -> Array:
    """Return the log density at x, which is -inf below `loc`."""
    return evaluate("gamma.logpdf", _densities.gamma_logpdf, x=x, a=a, loc=loc, scale=scale)


def cdf(x: Array, a: Array, loc: Array = 0, scale: Array = 1) -> Array:
    """Return the probability of a value of at most x."""
    return evaluate("gamma.cdf", _tails.CDF.gamma, x=x, a=a, loc=loc, scale=scale)


def sf(x: Array, a: Array, loc: Array = 0, scale: Array = 1) -> Array:
    """Return `1 - cdf`, which keeps its relative accuracy when it is small."""
    return evaluate("gamma.sf", _tails.SF.gamma, x=x, a=a, loc=loc, scale=scale)


def logcdf(x: Array, a: Array, loc: Array = 0, scale: Array = 1) -> Array:
    """Return the logarithm of `cdf`, which stays finite where that underflows."""
    return evaluate("gamma.logcdf", _tails.LOGCDF.gamma, x=x, a=a, loc=loc, scale=scale)


def logsf(x: Array, a: Array, loc: Array = 0, scale: Array = 1) -> Array:
    """Return the logarithm of `sf`, which stays finite where that underflows."""
    return evaluate("gamma.logsf", _tails.LOGSF.gamma, x=x, a=a, loc=loc, scale=scale)


def entropy(a: Array, scale: Array = 1) -> Array:
    """Return the differential entropy, in nats."""
    return evaluate("gamma.entropy", _densities.gamma_entropy, a=a, scale=scale)


def kl(a: Array, scale: Array, other_a: Array, other_scale: Array) -> Array:
    """Return KL(this ‖ other), the Kullback-Leibler divergence. It is never negative."""
    return evaluate(
        "gamma.kl", _densities.gamma_kl, a=a, scale=scale, other_a=other_a, other_scale=other_scale
    )
