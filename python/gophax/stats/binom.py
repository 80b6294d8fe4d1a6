"""The binomial distribution: the successes in `n` trials, each of probability `p`."""

from gophax._core.arrays import Array
from gophax._gamma import _densities
from gophax._gamma._arguments import evaluate

__all__ = ["logpmf"]

_logpmf = _densities.on_integers(_densities.binom_logpmf)


def logpmf(k: Array, n: Array, p: Array, loc: Array = 0) -> Array:
    """Return the log probability of k, which is -inf unless `k - loc` is a possible count."""
    return evaluate("binom.logpmf", _logpmf, k=k, n=n, p=p, loc=loc)
