"""The replacements for the densities, entropies and divergences of NumPyro's distributions."""

import functools
import inspect
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from gophax._core.arrays import Array, is_jax, kind_of
from gophax._gamma import _densities as own
from gophax._gamma import _ops as ops
from gophax._gamma import _tails
from gophax._gamma._densities import value
from gophax._install import choice
from gophax._install.densities import instead, require_rows
from gophax._install.log import require
from gophax._install.patches import Changes, Patch, find, function, patch
from gophax._install.standing_in import Function

_NUMPYRO = "numpyro.distributions:"


def _gamma(x: Array, a: Array, rate: Array) -> Array:
    return jnp.where(x < 0, np.nan, value(ops.gamma_logpdf, x, a, rate))


def _beta(x: Array, a: Array, b: Array) -> Array:
    # As in NumPyro, the gradient is finite at x = 0 and 1, even where the log density is infinite.
    end = (x == 0) | (x == 1)
    near, far, gap = jnp.where(x == 0, a, b), jnp.where(x == 0, b, a), jnp.where(x == 0, x, 1 - x)
    finite = jnp.log(far) + (far - 1) * jnp.log1p(-jnp.where(end, gap, 0))
    at_end = jnp.where(near == 1, finite, jnp.where(near < 1, np.inf, -np.inf))
    return jnp.where(end, at_end, value(ops.beta_logpdf, jnp.where(end, 0.5, x), a, b))


def _binomial(k: Array, m: Array, p: Array) -> Array:
    # The op takes k successes, m failures, and weights u and v for a success and a failure. NumPyro
    # clips p, so impossible counts have a finite log and slope 0. At the lower clip the slope k/p
    # would overflow, so the op gets the square root of that p, and k ln(root) is added afterwards.
    info, p = jnp.finfo(p.dtype), jnp.where(p < 0, 0, jnp.where(p > 1, 1, p))
    low, high, root = (p < info.tiny) & (k > 0), (p == 1) & (m > 0), float(np.sqrt(info.tiny))
    u = jnp.where(low, root, jnp.where(high, 1, p))
    v = jnp.where(low, 1, jnp.where(high, info.eps, 1 - p))
    return value(ops.binom_logpmf, k, m, u, v) + jnp.where(low, k * float(np.log(root)), 0)


def _gamma_poisson(k: Array, r: Array, rate: Array) -> Array:
    # This is a negative binomial whose odds of success are rate : 1, or 1 : 0 at an infinite rate.
    endless = rate == np.inf
    return value(ops.nbinom_logpmf, k, r, jnp.where(endless, 1, rate), jnp.where(endless, 0, 1))


def _gamma_cdf(x: Array, a: Array, rate: Array) -> Array:
    return jnp.where(x < 0, np.nan, _tails.CDF.of_gamma(x, a, lambda x: x * rate))


def _t_entropy(df: Array, loc: Array, scale: Array) -> Array:
    return value(ops.t_entropy, df) + jnp.log(scale) + jnp.zeros_like(loc)


def _difference(x: Any, y: Any) -> Any:
    """Subtract in a type that is wide enough for narrow integers and for half precision."""
    x, y = (z if is_jax(z) else np.asarray(z) for z in (x, y))
    if all(kind_of(z.dtype) in "bi" or z.dtype in (np.uint8, np.uint16) for z in (x, y)):
        return x.astype(int) - y.astype(int)
    return x.astype(float) - y.astype(float)


def _with_failures(k: Any, n: Any, *rest: Any) -> Sequence[Any]:
    return k, _difference(n, k), *rest


def _mirrored_near_one(x: Any, a: Any, b: Any) -> Sequence[Any]:
    """Swap x with 1 - x, and a with b, where rounding x to float32 would lose digits of 1 - x."""
    if is_jax(x) or jax.enable_x64.value or not np.any(near := x > 0.999):
        return x, a, b
    return np.where(near, 1.0 - x, x), jnp.where(near, b, a), jnp.where(near, a, b)


_binomial_logits = functools.partial(own.with_logits, ops.binom_logpmf)
_beta_binomial = functools.partial(value, ops.betabinom_logpmf)

# These rewrite a replacement's arguments before their conversion to JAX's floats loses digits.
_BEFORE_ROUNDING: dict[Function, Function] = {
    **dict.fromkeys([_binomial, _binomial_logits, _beta_binomial], _with_failures),
    _beta: _mirrored_near_one,
    own.t_logpdf: lambda x, df, loc, scale: (_difference(x, loc), df, 0, scale),
}

# A replacement takes the method's argument, if any, and then the attributes that its row names.
_GAMMA, _BETA, _T = "concentration rate", "concentration1 concentration0", "df loc scale"
_METHODS: dict[str, tuple[str, Function]] = {
    "Gamma.log_prob": (_GAMMA, _gamma),
    "Gamma.cdf": (_GAMMA, _gamma_cdf),
    "Gamma.entropy": (_GAMMA, lambda a, rate: value(ops.gamma_entropy, a, 1) - jnp.log(rate)),
    "InverseGamma.entropy": (_GAMMA, lambda a, b: value(ops.gamma_entropy, a, -1) + jnp.log(b)),
    "Beta.log_prob": (_BETA, _beta),
    "Beta.entropy": (_BETA, own.beta_entropy),
    "Dirichlet.log_prob": ("concentration", own.dirichlet_logpdf),
    "Dirichlet.entropy": ("concentration", own.dirichlet_entropy),
    "StudentT.log_prob": (_T, own.t_logpdf),
    "StudentT.entropy": (_T, _t_entropy),
    "Poisson.log_prob": ("rate", functools.partial(value, ops.poisson_logpmf)),
    "BinomialProbs.log_prob": ("total_count probs", _binomial),
    "BinomialLogits.log_prob": ("total_count logits", _binomial_logits),
    "GammaPoisson.log_prob": (_GAMMA, _gamma_poisson),
    "NegativeBinomialLogits.log_prob": (
        "total_count logits",
        functools.partial(own.with_logits, ops.nbinom_logpmf),
    ),
    "BetaBinomial.log_prob": (f"total_count {_BETA}", _beta_binomial),
}
_DIVERGENCES: dict[str, tuple[str, Function]] = {
    "Gamma": (_GAMMA, functools.partial(value, ops.gamma_kl)),
    "Beta": (_BETA, own.beta_kl),
    "Dirichlet": ("concentration", own.dirichlet_kl),
}


def _of_distributions(name: str, attributes: str, ours: Function, count: int) -> Function:
    """Replace a function whose first `count` arguments are distributions."""

    def replacement(theirs: Function, *args: Any, **kwargs: Any) -> Array:
        args = inspect.signature(theirs).bind(*args, **kwargs).args if kwargs else args
        parameters = [getattr(d, field) for d in args[:count] for field in attributes.split()]
        operands = (*args[count:], *parameters)
        if name.startswith("Dirichlet"):
            require_rows(*operands)
        if name.endswith("cdf"):
            choice.require_cpu()
        return instead(theirs, args, ours, operands, _BEFORE_ROUNDING.get(ours))

    return replacement


@patch
def _divergence(changes: Changes, name: str, ours: Function) -> None:
    registry, pair = find(_NUMPYRO + "kl_divergence"), (find(_NUMPYRO + name),) * 2
    theirs = registry.funcs[pair]
    changes.undoings.append(functools.partial(registry.add, pair, theirs))
    registry.add(pair, changes.or_else(functools.partial(ours, theirs), theirs))


def hooks() -> Iterator[Patch]:
    for name, row in _METHODS.items():
        yield function(_NUMPYRO + name, _of_distributions(name, *row, 1))
    for name, row in _DIVERGENCES.items():
        yield _divergence(name, _of_distributions(name, *row, 2))


def _is_whole(x: Any) -> Array:
    """NumPyro tests `x % 1`, which XLA does not vectorise, so the test is as slow as a density."""
    require(is_jax(x) and kind_of(x.dtype) == "f", "it is not a JAX array of floats")
    return x - jnp.floor(x) == 0


def _is_count(_: Function, support: Any, x: Any) -> Array:
    return _is_whole(x) & (x >= support.lower_bound)


def _is_bounded_count(theirs: Function, support: Any, x: Any) -> Array:
    return _is_count(theirs, support, x) & (x <= support.upper_bound)


def count_checks() -> Iterator[Patch]:
    for name, ours in ("GreaterThan", _is_count), ("Interval", _is_bounded_count):
        yield function(f"numpyro.distributions.constraints:_Integer{name}.__call__", ours)
