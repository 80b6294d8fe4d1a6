"""Log densities, entropies and divergences, as arithmetic on ops that NumPy and JAX can both do.

The arguments are arrays of one float type, which broadcast. A function that has a `loc` takes the
same arguments as its namesake in `jax.scipy.stats`.
"""

import functools
import sys
from collections.abc import Callable

import numpy as np

from gophax._core.arrays import Array, is_jax, namespace
from gophax._core.op import Op
from gophax._gamma import _ops as ops
from gophax._gamma._samplers import stop_gradient


def value(op: Op, first: Array, *others: Array | float) -> Array:
    """Return an op's value without slopes. Any operand but the first may be a Python number."""
    xp = namespace(first, *others)
    return op(*(xp.asarray(x, first.dtype) for x in (first, *others)), s=0)[0]


def gamma_logpdf(x: Array, a: Array, loc: Array, scale: Array) -> Array:
    return value(ops.gamma_logpdf, x - loc, a, 1 / scale)


def beta_logpdf(x: Array, a: Array, b: Array, loc: Array, scale: Array) -> Array:
    xp = namespace(x, a, b, loc, scale)
    return value(ops.beta_logpdf, _scaled(x - loc, scale), a, b) - xp.log(scale)


def _scaled(x: Array, scale: Array) -> Array:
    """Return x/scale, and exactly 1 if they are equal. XLA multiplies by the reciprocal, which
    could give just over 1, outside the support."""
    return namespace(x, scale).where(x == scale, 1 + (x - scale) / scale, x / scale)


def t_logpdf(x: Array, df: Array, loc: Array, scale: Array) -> Array:
    return value(ops.t_logpdf, x - loc, df, scale)


def poisson_logpmf(k: Array, mu: Array, loc: Array) -> Array:
    return value(ops.poisson_logpmf, k - loc, mu)


def binom_logpmf(k: Array, n: Array, p: Array, loc: Array) -> Array:
    return value(ops.binom_logpmf, k - loc, n - (k - loc), p, 1 - p)


def nbinom_logpmf(k: Array, n: Array, p: Array, loc: Array) -> Array:
    return value(ops.nbinom_logpmf, k - loc, n, p, 1 - p)


def betabinom_logpmf(k: Array, n: Array, a: Array, b: Array, loc: Array) -> Array:
    y = value(ops.betabinom_logpmf, k - loc, n - (k - loc), a, b)
    return namespace(y).where(n < 0, np.nan, y)


@functools.cache
def on_integers(logpmf: Callable[..., Array]) -> Callable[..., Array]:
    """Make one of the four `logpmf` functions above give -inf for a fractional count."""

    def restricted(k: Array, *rest: Array) -> Array:
        y, count = logpmf(k, *rest), k - rest[-1]
        xp = namespace(y)
        return xp.where((xp.floor(count) < count) & (y == y), -np.inf, y)

    return restricted


def with_logits(op: Op, k: Array, other: Array, logits: Array) -> Array:
    """The binomial or negative binomial log probability of k outcomes of one kind and `other` of
    the other kind. `logits` is the log-odds of the first kind."""
    xp = namespace(k, other, logits)
    # Beyond the limit, the rarer outcome's probability would underflow. Its logarithm is linear in
    # the logits there, so they are clipped, and the linear part is added afterwards.
    limit = -0.9 * float(np.log(np.finfo(logits.dtype).tiny))
    low, high = logits < -limit, logits > limit
    half = xp.where(low, -limit, xp.where(high, limit, logits)) / 2
    half = half if op is ops.binom_logpmf else -half
    below = k * xp.where(low & (k != 0), logits + limit, 0)
    above = other * xp.where(high & (other != 0), logits - limit, 0)
    return value(op, k, other, xp.exp(half), xp.exp(-half)) + below - above


def betaln(a: Array, b: Array) -> Array:
    """Return ln |B(a, b)|. A negative argument is made positive by Euler's reflection formula."""
    xp = namespace(a, b)
    low, high, total = xp.where(a < b, a, b), xp.where(a < b, b, a), a + b
    negative = low < 0
    only_low, both, not_total = negative & (total > 0), negative & (high <= 0), total <= 0

    def log_sine(x: Array, wanted: Array) -> Array:
        """Return ln |sin(πx)/π|, from Taylor's series, since XLA does not vectorise a sine."""
        x, series = xp.where(wanted, x - xp.round(x), 0.5), 1.0
        for k in range(22, 0, -2):
            series = 1 - np.pi**2 / (k * (k + 1)) * (x * x) * series
        return xp.where(wanted, xp.log(abs(x) * series), 0)

    p = xp.where(only_low, total, xp.where(both, 1 - low, high))
    q = xp.where(only_low, -low, xp.where(both, 1 - high, xp.where(negative, 1 - total, low)))
    y, divisor = value(ops.betaln, p, q), xp.where(only_low, -low, xp.where(both, 1 - total, 1))
    # If a and b are whole, the poles at `low` and at `total` cancel, as in SciPy.
    reflected = negative & ~(not_total & (low == xp.round(low)) & (high == xp.round(high)))
    sines = log_sine(total, reflected & not_total) - log_sine(low, reflected) - log_sine(high, both)
    y = xp.where(only_low | both, -y, y) + (sines - xp.log(divisor))
    return xp.where((a == 0) & (b == 0), np.inf, y)


# The op `gamma_entropy` takes a and n, and is a + ln Γ(a) + (n - a) ψ(a). For n = 1 that is the
# entropy of a gamma distribution of scale 1. The entropy of a Dirichlet distribution with n shapes
# is the sum of their gamma entropies, less the op of their sum and n.


def gamma_entropy(a: Array, scale: Array) -> Array:
    return value(ops.gamma_entropy, a, 1) + namespace(a, scale).log(scale)


def gamma_kl(a: Array, scale: Array, other_a: Array, other_scale: Array) -> Array:
    # The op takes rates, but only their ratio matters. Exchanging the scales gives the same ratio.
    return value(ops.gamma_kl, a, other_scale, other_a, scale)


def beta_entropy(a: Array, b: Array) -> Array:
    own = value(ops.gamma_entropy, a, 1) + value(ops.gamma_entropy, b, 1)
    return own - value(ops.gamma_entropy, a + b, 2)


beta_kl = functools.partial(value, ops.beta_kl)


# The components of a Dirichlet distribution lie along the last axis. Sum them in pairs, level by
# level. In each addition, the left term's share of the sum is a beta variate, independent of the
# other shares (Connor and Mosimann, "Concepts of independence for proportions", 1969).


def _pairs(x: Array) -> tuple[Array, Array]:
    """Return the two terms of each of the n - 1 additions that sum the last axis pairwise."""
    xp, lefts, rights = namespace(x), [x[..., :0]], [x[..., :0]]
    while half := x.shape[-1] // 2:
        lefts.append(x[..., :half])
        rights.append(x[..., half : 2 * half])
        sums = lefts[-1] + rights[-1]
        x = xp.concatenate([sums, x[..., -1:]], -1) if x.shape[-1] % 2 else sums
    return xp.concatenate(lefts, -1), xp.concatenate(rights, -1)


def dirichlet_logpdf(x: Array, alpha: Array) -> Array:
    """Return Σ (alpha - 1) ln x - ln B(alpha). A sum of x within rounding of 1 counts as 1."""
    return _of_columns(x[..., None], alpha, strict=False)[..., 0]


def _of_columns(x: Array, alpha: Array, strict: bool) -> Array:
    """Return the log density at each column of x. With `strict`, it is -inf off the simplex.

    It is the log density at a centre near the mean, plus the logarithm of a ratio of densities. The
    costly first part depends only on alpha, so it is found once for all points with the same alpha.
    """
    xp, info = namespace(x, alpha), np.finfo(x.dtype)
    centre = stop_gradient(xp.maximum(alpha, 1))
    # XLA divides by way of a reciprocal, which must not be subnormal.
    centre = xp.where(centre.max(-1, keepdims=True, initial=1) > 2.0**100, centre / 16, centre)
    centre = xp.maximum(centre / centre.sum(-1, keepdims=True), 4 * info.tiny)
    change = ops.dirichlet_log_ratio(x, alpha, centre, strict=strict, s=0)[0]
    y = _by_shares(centre, alpha)[..., None] + change
    # Outside the support, the gradient is 0.
    return xp.where((change == -np.inf) & (y == y), -np.inf, y) if strict and xp is not np else y


def _by_shares(x: Array, alpha: Array) -> Array:
    """Return the log density at a positive x, whose sum counts as 1."""
    xp, (left, right), (a, b) = namespace(x, alpha), _pairs(x), _pairs(alpha)
    # The op gets the lesser of the two shares, since 1 minus that loses no digits.
    sums, flip = left + right, left > right
    share = xp.minimum(left, right) / sums
    terms = value(ops.beta_logpdf, share, xp.where(flip, b, a), xp.where(flip, a, b))
    return (terms - xp.log(sums)).sum(-1)


def dirichlet_logpdf_by_columns(x: Array, alpha: Array) -> Array:
    """As in `jax.scipy.stats`: the components of x lie along its first axis, and the last of them
    may be left out."""
    xp = namespace(x, alpha)
    if len(x) < len(alpha):
        x = xp.concatenate([x, 1 - x.sum(0, keepdims=True)])
    if xp is np:
        return _of_columns(x.reshape(len(x), -1), alpha, strict=True).reshape(x.shape[1:])
    # The op cannot split its columns over devices, so a sharded last axis becomes a batch axis.
    alone = x.ndim == 1 or sys.modules["jax"].typeof(x).sharding.spec[-1]
    columns = xp.moveaxis(x[..., None] if alone else x, 0, -2)
    y = _of_columns(columns, alpha[(None,) * (columns.ndim - 2)], strict=True)
    return y[..., 0] if alone else y


def dirichlet_entropy(alpha: Array) -> Array:
    whole = value(ops.gamma_entropy, alpha.sum(-1), alpha.shape[-1])
    return value(ops.gamma_entropy, alpha, 1).sum(-1) - whole


def dirichlet_kl(alpha: Array, other_alpha: Array) -> Array:
    def divergence(alpha: Array, other_alpha: Array) -> Array:
        return beta_kl(*_pairs(alpha), *_pairs(other_alpha)).sum(-1)

    if not is_jax(alpha, other_alpha) or alpha.shape[-1] == 1:
        return divergence(alpha, other_alpha)
    from gophax._gamma import _density_rules

    return _density_rules.with_marginal_slopes(divergence)(alpha, other_alpha)
