"""The Poisson distribution, of mean `mu`."""

from gophax._core.arrays import Array
from gophax._gamma import _densities
from gophax._gamma._arguments import evaluate

__all__ = ["logpmf"]

_logpmf = _densities.on_integers(_densities.poisson_logpmf)


def logpmf(k: Array, mu: Array, loc: Array = 0) -> Array:
    """Return the log probability of k, which is -inf unless `k - loc` is a possible count."""
    return evaluate("poisson.logpmf", _logpmf, k=k, mu=mu, loc=loc)
