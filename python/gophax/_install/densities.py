"""The replacements for log densities, tails, entropies and divergences, in JAX and in NumPyro."""

import functools
import inspect
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from gophax._core import door
from gophax._core.arrays import Array, is_jax, kind_of, working
from gophax._core.jax import compat
from gophax._core.op import Op
from gophax._gamma import _densities as own
from gophax._gamma import _density_rules, _tails
from gophax._gamma import _ops as ops
from gophax._gamma._densities import value
from gophax._install import choice
from gophax._install.log import require
from gophax._install.patches import Changes, Patch, find, function, patch, substitute
from gophax._install.standing_in import Function, for_jax, require_static, suspended

_STATS, _NUMPYRO = "jax.scipy.stats.", "numpyro.distributions:"

# A cache of the result types of the replaced functions, by their code and their arguments' types.
_result_types: dict[Any, Any] = {}


def _instead(theirs: Function, args: Sequence[Any], ours: Function, *operands: Any) -> Array:
    """Return `ours(*operands)`, with the dtype and weak type of `theirs(*args)`."""
    numbers = all(type(x) in (int, float, bool) or door.jax_takes(x) for x in operands)
    require(numbers, "an argument is not an array or a number")
    operands = tuple(map(_unwrappable, operands))
    types = [jax.typeof(x) for x in operands]
    require(all(kind_of(t.dtype) in "biuf" for t in types), "an argument is not real")
    require_static(*types)
    key = theirs.__code__, jax.enable_x64.value, *((t.dtype, t.weak_type) for t in types)
    if key not in _result_types:
        with suspended(True), jax.disable_jit(False):
            _result_types[key] = jax.eval_shape(lambda: theirs(*args))
    with for_jax(), jax.disable_jit(False):  # or `debug_nans` would see the NaN of unused branches
        operands = _BEFORE_ROUNDING[ours](*operands) if ours in _BEFORE_ROUNDING else operands
        return _typed(ours, _result_types[key].dtype, _result_types[key].weak_type, *operands)


def _unwrappable(x: Any) -> Any:
    """Convert integers to floats if they would not fit in JAX's int32."""
    if is_jax(x) or not (type(x) is int or np.result_type(x).kind in "iu"):
        return x
    if np.max(np.abs(x), initial=0) < 2**31:
        return x
    return float(x) if type(x) is int else x.astype(float)


@functools.partial(jax.jit, static_argnums=(0, 1, 2), inline=True)
def _typed(ours: Function, dtype: Any, weak_type: bool, *operands: Array) -> Array:
    floats = [jnp.asarray(x, working(dtype)) for x in operands]
    return compat.with_weak_type(ours(*floats).astype(dtype), weak_type)


def small_calls() -> Iterator[Patch]:
    """A call's size is the broadcast size of its shape parameters and counts. Most of a formula's
    work depends on them alone, and XLA does that work only once for elements that share them."""

    def work(op: Op, places: slice, *operands: Array, **_: Any) -> choice.Work:
        return choice.Work(op.name, operands[0].dtype, choice.batch_size(*operands[places]))

    for op, places in _SHAPES_AND_COUNTS.items():
        code = functools.partial(_density_rules.in_xla, op)
        yield substitute(op, code, functools.partial(work, op, places))


_SHAPES_AND_COUNTS = {
    **dict.fromkeys([ops.gamma_logpdf, ops.t_logpdf], np.s_[1:2]),
    **dict.fromkeys([ops.binom_logpmf, ops.nbinom_logpmf], np.s_[:2]),
    **dict.fromkeys([ops.betabinom_logpmf, ops.betaln, ops.gamma_kl, ops.beta_kl], np.s_[:]),
    **dict.fromkeys([ops.poisson_logpmf, ops.gamma_entropy, ops.t_entropy], np.s_[:1]),
    ops.beta_logpdf: np.s_[1:],
}


def _namesake(path: str, choose: Function) -> Patch:
    """Replace a function by the one that `choose(theirs, *args)` returns, called on those args."""

    def replacement(theirs: Function, *args: Any, **kwargs: Any) -> Array:
        bound = inspect.signature(theirs).bind(*args, **kwargs)
        bound.apply_defaults()
        return _instead(theirs, bound.args, choose(theirs, *bound.args), *bound.args)

    return function(path, replacement)


def _require_rows(*arrays: Any) -> None:
    """Decline a Dirichlet call whose last axis, of components, is broadcast or sharded."""
    require(all(door.jax_takes(x) and x.ndim for x in arrays), "an argument is not an array")
    require(len({x.shape[-1] for x in arrays} - {0}) == 1, "the components differ in number")
    require(not any(jax.typeof(x).sharding.spec[-1:][0] for x in arrays), "they are sharded")


def _dirichlet(_: Function, x: Any, alpha: Any) -> Function:
    _require_rows(alpha)
    require(alpha.ndim == 1 and door.jax_takes(x) and x.ndim, "the shapes are wrong")
    require(alpha.size - x.shape[0] in (0, 1), "the shapes are wrong")
    require(x.dtype.itemsize > 2, "JAX sums a point in half precision")
    require(not any(jax.typeof(x).sharding.spec[:1]), "the components are sharded")
    return own.dirichlet_logpdf_by_columns


def _t_of_any_scale(x: Array, df: Array, loc: Array, scale: Array) -> Array:
    return own.t_logpdf(x, df, loc, abs(scale))


def _floored_betabinom(k: Array, *rest: Array) -> Array:
    return own.betabinom_logpmf(jnp.floor(k), *rest)


def _counts(name: str, *example: float) -> Patch:
    """Replace a `logpmf`. JAX's versions differ on fractional counts, so try one on `example`."""

    @functools.cache
    def choose(theirs: Function) -> Function:
        with suspended(True), jax.ensure_compile_time_eval(), jax.debug_infs(False):
            whole = theirs(0.5, *example) == -np.inf
        ours = getattr(own, f"{name}_logpmf")
        return (
            own.on_integers(ours) if whole else _floored_betabinom if name == "betabinom" else ours
        )

    return _namesake(f"{_STATS}{name}:logpmf", lambda theirs, *_: choose(theirs))


def _on_cpu(ours: Function) -> Function:
    def choose(*_: Any) -> Function:
        choice.require_cpu()
        return ours

    return choose


def in_jax() -> Iterator[Patch]:
    yield _namesake(_STATS + "gamma:logpdf", lambda *_: own.gamma_logpdf)
    yield _namesake(_STATS + "beta:logpdf", lambda *_: own.beta_logpdf)
    yield _namesake(_STATS + "t:logpdf", lambda *_: _t_of_any_scale)
    yield _namesake(_STATS + "dirichlet:logpdf", _dirichlet)
    yield from (_counts("poisson", 1.0), _counts("betabinom", 2.0, 1.0, 1.0))
    yield from (_counts(name, 2.0, 0.5) for name in ("binom", "nbinom"))
    yield _namesake("jax.scipy.special:betaln", lambda *_: own.betaln)


def tails_in_jax() -> Iterator[Patch]:
    for family in "gamma", "beta":
        for name in "cdf", "sf", "logcdf", "logsf":
            # JAX clamps x, so its slope is 0 at the support's ends, except in gamma's upper tail.
            tail = getattr(_tails, name.upper())
            tail = tail._replace(flat_ends=family == "beta" or not tail.upper)
            yield _namesake(f"{_STATS}{family}:{name}", _on_cpu(getattr(tail, family)))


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
    # NumPyro clips p, so that an impossible count has a finite logarithm and a slope of 0. The
    # least p is applied as two square roots, since k/p would overflow in the derivative.
    info, p = jnp.finfo(p.dtype), jnp.where(p < 0, 0, jnp.where(p > 1, 1, p))
    low, high, root = (p < info.tiny) & (k > 0), (p == 1) & (m > 0), float(np.sqrt(info.tiny))
    u = jnp.where(low, root, jnp.where(high, 1, p))
    v = jnp.where(low, 1, jnp.where(high, info.eps, 1 - p))
    return value(ops.binom_logpmf, k, m, u, v) + jnp.where(low, k * float(np.log(root)), 0)


def _gamma_poisson(k: Array, r: Array, rate: Array) -> Array:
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
    if is_jax(x) or jax.enable_x64.value or not np.any(near := x > 0.999):
        return x, a, b
    return np.where(near, 1.0 - x, x), jnp.where(near, b, a), jnp.where(near, a, b)


_binomial_logits = functools.partial(own.with_logits, ops.binom_logpmf)
_beta_binomial = functools.partial(value, ops.betabinom_logpmf)

# These rewrite a replacement's arguments while integers and NumPy's float64 still have all digits.
_BEFORE_ROUNDING: dict[Function, Function] = {
    **dict.fromkeys([_binomial, _binomial_logits, _beta_binomial], _with_failures),
    _beta: _mirrored_near_one,
    own.t_logpdf: lambda x, df, loc, scale: (_difference(x, loc), df, 0, scale),
}

# Each replacement takes the method's argument, if it has one, and then these attributes.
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
            _require_rows(*operands)
        if name.endswith("cdf"):
            choice.require_cpu()
        return _instead(theirs, args, ours, *operands)

    return replacement


@patch
def _divergence(changes: Changes, name: str, ours: Function) -> None:
    registry, pair = find(_NUMPYRO + "kl_divergence"), (find(_NUMPYRO + name),) * 2
    theirs = registry.funcs[pair]
    changes.undoings.append(functools.partial(registry.add, pair, theirs))
    registry.add(pair, changes.or_else(functools.partial(ours, theirs), theirs))


def in_numpyro() -> Iterator[Patch]:
    for name, row in _METHODS.items():
        yield function(_NUMPYRO + name, _of_distributions(name, *row, 1))
    for name, row in _DIVERGENCES.items():
        yield _divergence(name, _of_distributions(name, *row, 2))
