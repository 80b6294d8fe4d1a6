"""The beta-binomial distribution: the successes in `n` trials, which share one probability that is
drawn from a beta distribution of shapes `a` and `b`."""

from gophax._core.arrays import Array
from gophax._gamma import _densities
from gophax._gamma._arguments import evaluate

__all__ = ["logpmf"]

_logpmf = _densities.on_integers(_densities.betabinom_logpmf)


def logpmf(k: Array, n: Array, a: Array, b: Array, loc: Array = 0) -> Array:
    """Return the log probability of k, which is -inf unless `k - loc` is a possible count."""
    return evaluate("betabinom.logpmf", _logpmf, k=k, n=n, a=a, b=b, loc=loc)
