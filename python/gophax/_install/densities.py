"""The replacements for log densities and tails in `jax.scipy.stats`."""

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
from gophax._install import choice
from gophax._install.log import require
from gophax._install.patches import Patch, function, substitute
from gophax._install.standing_in import Function, for_jax, require_static, suspended

_STATS = "jax.scipy.stats."

# A cache of the result types of the replaced functions, by their code and their arguments' types.
_result_types: dict[Any, Any] = {}


def instead(
    theirs: Function,
    args: Sequence[Any],
    ours: Function,
    operands: Sequence[Any],
    before_rounding: Function | None = None,
) -> Array:
    """Return `ours(*operands)`, with the dtype and weak type of `theirs(*args)`.

    `before_rounding` rewrites the operands before their conversion to JAX's floats loses digits.
    """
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
        operands = before_rounding(*operands) if before_rounding else operands
        return _typed(ours, _result_types[key].dtype, _result_types[key].weak_type, *operands)


def _unwrappable(x: Any) -> Any:
    """Convert integers to floats if they would wrap around in JAX's int32."""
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
    """Lower small calls of the density ops as XLA's operations.

    A call's size is the broadcast size of the operands that `_SHAPES_AND_COUNTS` picks. Most of a
    formula's work depends on them alone, and XLA does it once for elements that share them.
    """

    def work(op: Op, places: slice, *operands: Array, **_: Any) -> choice.Work:
        return choice.Work(op.name, operands[0].dtype, choice.batch_size(*operands[places]))

    for op, places in _SHAPES_AND_COUNTS.items():
        code = functools.partial(_density_rules.in_xla, op)
        yield substitute(op, code, functools.partial(work, op, places))


# Which of each op's operands are the distribution's shape parameters or counts.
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
        return instead(theirs, bound.args, choose(theirs, *bound.args), bound.args)

    return function(path, replacement)


def require_rows(*arrays: Any) -> None:
    """Decline a Dirichlet call whose last axis, of components, is broadcast or sharded."""
    require(all(door.jax_takes(x) and x.ndim for x in arrays), "an argument is not an array")
    require(len({x.shape[-1] for x in arrays} - {0}) == 1, "the components differ in number")
    require(not any(jax.typeof(x).sharding.spec[-1:][0] for x in arrays), "they are sharded")


def _dirichlet(_: Function, x: Any, alpha: Any) -> Function:
    require_rows(alpha)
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
    """Replace a `logpmf`. Only some versions of JAX give -inf for a fractional count, so JAX's
    function is tried on a count of 0.5, with the parameters `example`."""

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
    """A `choose` for `_namesake` that gives `ours` on a CPU, and declines elsewhere."""

    def choose(*_: Any) -> Function:
        choice.require_cpu()
        return ours

    return choose


def in_jax() -> Iterator[Patch]:
    """The patches for JAX's log densities, and for `betaln`."""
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
