"""Derivatives of the densities, entropies, divergences and log tails, and their code for devices.

A formula's kernel returns its value and its slopes: the first derivatives that need care, which are
mostly those by the shape parameters. The other first derivatives are simple, and are written here
so that XLA can fuse them with their neighbours. To differentiate a slope in turn, JAX goes through
`_formulas`, which is the kernels' source translated into XLA's operations.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.interpreters import mlir
from jax.scipy.special import digamma

from gophax._core.arrays import Array
from gophax._core.jax import compat, defjvp, lowering, marks
from gophax._core.jax.primitive import primitive_of
from gophax._core.op import Op
from gophax._gamma import _formulas
from gophax._gamma import _ops as ops
from gophax._gamma._rules import by_jacobian, chain, defchange, too_high

_Arrays = Sequence[Array]
_Function = Callable[..., Any]

# The Dirichlet density's kernel needs at least this many points, and this many entries in x.
_LEAST_POINTS, _LEAST_ENTRIES = 16, 4096

# For each op: its name in `_formulas`, and the positions of the arguments that need its slopes.
FORMULAS = {
    ops.gamma_logpdf: ("gammaLogPDF", (1,)),
    ops.beta_logpdf: ("betaLogPDF", (1, 2)),
    ops.t_logpdf: ("studentLogPDF", (1,)),
    ops.poisson_logpmf: ("poissonLogPMF", ()),
    ops.binom_logpmf: ("binomialLogPMF", ()),
    ops.nbinom_logpmf: ("negativeBinomialLogPMF", (1,)),
    ops.betabinom_logpmf: ("betaBinomialLogPMF", (2, 3)),
    ops.betaln: ("logBeta", (0, 1)),
    ops.gamma_entropy: ("gammaEntropy", (0,)),
    ops.t_entropy: ("studentEntropy", (0,)),
    ops.gamma_kl: ("gammaKL", (0, 1, 2, 3)),
    ops.beta_kl: ("betaKL", (0, 1, 2, 3)),
}


@functools.partial(jax.jit, static_argnums=0, inline=True)
def _formula(op: Op, *operands: Array) -> list[Array]:
    name = f"{FORMULAS[op][0]}{8 * operands[0].dtype.itemsize}"
    slopes_wanted = [True] if FORMULAS[op][1] else []
    results = jax.tree.leaves(getattr(_formulas, name)(*operands, *slopes_wanted))
    return jnp.broadcast_arrays(*results, *operands)[: len(results)]


def in_xla(op: Op, *operands: Array, s: int, **_: Any) -> list[Array]:
    """Compute the results of a formula's op by XLA's operations, with no kernel. Each slope gets a
    last axis of size `s`, which is 1 if the slopes are wanted and 0 if not."""
    y, *slopes = _formula(op, *operands)
    return [y, *(slope[..., None][..., :s] for slope in slopes)]


def _forward_changes(function: _Function, primals: _Arrays, tangents: _Arrays) -> list[Array]:
    """Return the tangents of an elementwise function's results, from its partial derivatives.

    The partial derivatives of every order are found in forward mode. Reverse mode would multiply 0
    by the infinities of a branch that `where` discards, and give NaN.
    """

    def partial(place: int) -> _Function:
        def derivative(*args: Array) -> list[Array]:
            before, x, after = args[:place], args[place], args[place + 1 :]
            return jax.jvp(lambda x: function(*before, x, *after), (x,), (jnp.ones_like(x),))[1]

        wrapped = jax.custom_jvp(derivative)
        wrapped.defjvp(lambda xs, ts: (wrapped(*xs), _forward_changes(derivative, xs, ts)))
        return wrapped

    given = [i for i, t in enumerate(tangents) if t is not None]
    rows = zip(*(partial(i)(*primals) for i in given), strict=True)
    return [chain(row, [tangents[i] for i in given]) for row in rows]


def _defpartials(op: Op) -> Callable[[_Function], _Function]:
    """Declare `partials(*arguments, *slopes)`, which gives a formula's derivative by each argument.
    The slopes are None if they are not needed. This also makes `in_xla` the op's lowering on
    devices other than the CPU."""
    for platform in (None, "cuda"):
        lowering = mlir.lower_fun(functools.partial(in_xla, op))
        mlir.register_lowering(primitive_of(op), lowering, platform=platform)

    def declare(partials: _Function) -> _Function:
        @defjvp(op)
        def jvp(primals: _Arrays, tangents: _Arrays, *, s: int, **params: Any) -> Any:
            needed = s or any(tangents[i] is not None for i in FORMULAS[op][1])
            y, *slopes = op(*primals, s=int(needed), **params)
            known = [slope[..., 0] if needed else None for slope in slopes]
            changes: list[Any] = [None] * len(slopes)
            if s:
                changes = _forward_changes(lambda *xs: _formula(op, *xs)[1:], primals, tangents)
                changes = [change[..., None] for change in changes]
            dy = chain(partials(*primals, *known), tangents)
            return [y, *(slope[..., :s] for slope in slopes)], [dy, *changes]

        return partials

    return declare


def _over(p: Array, x: Array) -> Array:
    """Return p/x, the slope of p ln x. That is 0 if p is, even at x = 0."""
    return p / jnp.where((p == 0) & (x == 0), 1, x)


def _inside(outside: Array, *partials: Array) -> list[Array]:
    """Return the partial derivatives inside the support, and 0 where `outside` is set."""
    return [None if p is None else jnp.where(outside, 0, p) for p in partials]


@_defpartials(ops.gamma_logpdf)
def _gamma(x: Array, a: Array, rate: Array, by_a: Array) -> _Arrays:
    by_x, by_rate = _inside(x < 0, _over(a - 1, x) - rate, a / rate - x)
    return by_x, by_a, by_rate


@_defpartials(ops.beta_logpdf)
def _beta(x: Array, a: Array, b: Array, *slopes: Array) -> _Arrays:
    return *_inside((x < 0) | (x > 1), _over(a - 1, x) - _over(b - 1, 1 - x)), *slopes


@_defpartials(ops.t_logpdf)
def _t(x: Array, df: Array, scale: Array, by_df: Array) -> _Arrays:
    # The derivatives by x and by the scale both have the denominator 1 + y²/df. If |y| > 1, it and
    # the numerators are divided by |y|, so that y² cannot overflow.
    y = x / scale
    unit = jax.lax.stop_gradient(jnp.maximum(abs(y), 1))
    weight = 1 / (1 / unit + y / unit * (y / df)) / scale
    return -(1 + 1 / df) * (y / unit) * weight, by_df, (y - 1) / unit * (y + 1) * weight


@_defpartials(ops.poisson_logpmf)
def _poisson(k: Array, mean: Array) -> _Arrays:
    by_mean = jnp.where((k == 0) & (mean == 0), -1, _over(k - mean, mean))
    return _inside(k < 0, jnp.log(mean) - digamma(k + 1), by_mean)


def _by_weights(k: Array, m: Array, u: Array, v: Array) -> _Arrays:
    """The derivatives of k ln(u/(u + v)) + m ln(v/(u + v)) by u and v. Here k and m count the
    successes and the failures, and u/(u + v) is the probability of a success."""
    total = u + v
    return _over(k, u) * (v / total) - m / total, _over(m, v) * (u / total) - k / total


@_defpartials(ops.binom_logpmf)
def _binom(k: Array, m: Array, u: Array, v: Array) -> _Arrays:
    common = digamma(k + m + 1) - jnp.log(u + v)
    by_k, by_m = (common - digamma(count + 1) + jnp.log(w) for count, w in ((k, u), (m, v)))
    return _inside((k < 0) | (m < 0), by_k, by_m, *_by_weights(k, m, u, v))


@_defpartials(ops.nbinom_logpmf)
def _nbinom(k: Array, r: Array, u: Array, v: Array, by_r: Array) -> _Arrays:
    by_k = digamma(k + r) - digamma(k + 1) + jnp.log(v / (u + v))
    by_k, by_u, by_v = _inside(k < 0, by_k, *_by_weights(r, k, u, v))
    return by_k, by_r, by_u, by_v


@_defpartials(ops.betabinom_logpmf)
def _betabinom(k: Array, m: Array, a: Array, b: Array, *slopes: Array) -> _Arrays:
    common = digamma(k + m + 1) - digamma(k + m + a + b)
    by_k, by_m = (common - digamma(count + 1) + digamma(count + c) for count, c in ((k, a), (m, b)))
    return *_inside((k < 0) | (m < 0), by_k, by_m), *slopes


@_defpartials(ops.gamma_kl)
def _gamma_kl(a: Array, b: Array, alpha: Array, beta: Array, *slopes: Array) -> _Arrays:
    # The shapes are a and alpha, and the rates b and beta. The last slope is by ln(beta/b).
    by_a, by_alpha, by_log_ratio = slopes
    return by_a, -by_log_ratio / b, by_alpha, by_log_ratio / beta


def _dirichlet_in_xla(
    x: Array, alpha: Array, centre: Array, *, strict: int, s: int, **_: Any
) -> list[Array]:
    """`dirichlet_log_ratio` in XLA's operations."""
    terms, ratio = (
        getattr(_formulas, f"dirichlet{part}{8 * x.dtype.itemsize}") for part in ("Terms", "Ratio")
    )
    x, shapes, centre = jnp.broadcast_arrays(x, alpha[..., None], centre[..., None])
    logs, *parts = terms(x, shapes, centre, bool(strict))
    exponents = (alpha - 1).sum(-1, keepdims=True)
    results = ratio(*(part.sum(-2) for part in parts), exponents, bool(strict))
    return [*results, logs[..., None, :, :][..., :s, :, :]]


def _lower_dirichlet(platform: str | None, ctx: Any, *values: Any, **params: Any) -> Any:
    """The kernel puts a point in each lane. So it runs only on many points, and on one CPU."""
    n, m = ctx.avals_in[0].shape[-2:]
    on_one_cpu = platform == "cpu" and not (compat.is_partitioned(ctx) or compat.is_for_export(ctx))
    if on_one_cpu and m >= _LEAST_POINTS and n * m >= _LEAST_ENTRIES:
        return lowering.lower(ops.dirichlet_log_ratio.name, platform, ctx, *values, **params)
    return mlir.lower_fun(_dirichlet_in_xla)(ctx, *values, **params)


for _platform in (None, "cpu", "cuda"):
    _rule = functools.partial(_lower_dirichlet, _platform)
    mlir.register_lowering(
        primitive_of(ops.dirichlet_log_ratio), _rule, platform=_platform, cacheable=False
    )


@defjvp(ops.dirichlet_log_ratio)
def _dirichlet_jvp(primals: _Arrays, tangents: _Arrays, *, s: int, **params: Any) -> Any:
    # y = Σ (alpha - 1) (logs - log_sum), and d logs = dx/x. The centre and log_sum are constants.
    (x, alpha, _), (dx, dalpha, _) = primals, tangents
    y, log_sum, logs = ops.dirichlet_log_ratio(*primals, s=int(s or dalpha is not None), **params)
    outside, dlogs = (y == -np.inf) & bool(params["strict"]), None
    dy: Array = 0
    if dx is not None:
        exponents = alpha[..., None] - 1
        flat = outside[..., None, :] | ((x == 0) & (exponents == 0))
        relative = dx / jnp.where(flat, np.inf, x)
        dy, dlogs = (exponents * relative).sum(-2), relative[..., None, :, :][..., :s, :, :]
    if dalpha is not None:
        if x.ndim == 2 and x.shape[1] != 1:  # this product's transpose needs no temporary array
            sums = jnp.matmul(dalpha, logs[0], precision="highest")
        else:
            sums = (logs[..., 0, :, :] * dalpha[..., None]).sum(-2)
        dy += jnp.where(outside, 0, sums - log_sum * dalpha.sum(-1, keepdims=True))
    return (y, log_sum, logs[..., :s, :, :]), (dy, None, dlogs)


def with_marginal_slopes(divergence: _Function) -> _Function:
    """Give a divergence of two Dirichlet distributions a JVP rule. Its derivative by the i-th
    concentration of either distribution equals that of the divergence between their i-th beta
    marginals, in which nothing cancels."""
    wrapped, marked = jax.custom_jvp(divergence), marks.standing_in.value

    def others(x: Array) -> Array:
        """For each component, the sum of the others, without cancellation."""
        total = x.sum(-1, keepdims=True)
        most = 2 * x > total
        return jnp.where(most, jnp.where(most, 0, x).sum(-1, keepdims=True), total - x)

    @wrapped.defjvp
    def jvp(primals: _Arrays, tangents: _Arrays) -> tuple[Array, Array]:
        with marks.standing_in(marked), jax.numpy_rank_promotion("allow"):
            operands = [part for x in primals for part in (x, others(x))]
            # Of the value and its four slopes, take the slope by each distribution's first shape.
            slopes = [slope[..., 0] for slope in ops.beta_kl(*operands, s=1)[1::2]]
            return wrapped(*primals), chain(slopes, tangents).sum(-1)

    return wrapped


_defpartials(ops.gamma_entropy)(lambda a, _, by_a: (by_a, digamma(a)))
_defpartials(ops.t_entropy)(lambda _, by_df: (by_df,))
_defpartials(ops.betaln)(lambda *known: known[2:])
_defpartials(ops.beta_kl)(lambda *known: known[4:])

defchange(ops.log_tail, functools.partial(by_jacobian, ops.log_tail_jacobian))
defchange(ops.beta_log_tail, functools.partial(by_jacobian, ops.beta_log_tail_jacobian))
defjvp(ops.beta_log_tail_hessian)(too_high)

# For a tail T and the density f, the derivative of ln T by x is g = ±f/T. So by any argument,
# dg = g (d ln f - d ln T).


@defjvp(ops.log_tail_jacobian)
def _log_tail_jacobian_jvp(primals: _Arrays, tangents: _Arrays, **params: Any) -> Any:
    (a, x), (by_a, by_x) = primals, ops.log_tail_jacobian(*primals, **params)
    # `score` is the derivative of ln f by a. `speed` is dx/da, and `change` its derivative by a.
    score = ops.gamma_logpdf(x, a, np.ones((), a.dtype), s=1)[1][..., 0]
    aa, ax, xx = None, by_x * (score - by_a), by_x * ((a - 1) / x - 1 - by_x)
    if tangents[0] is not None:  # T is constant along a quantile, so by_a = -by_x dx/da
        (speed,), (change, _) = (op(a, x, form=ops.VALUE) for op in (ops.grad, ops.grad_jacobian))
        aa = -(change * by_x + speed * ax)
    return (by_a, by_x), (chain((aa, ax), tangents), chain((ax, xx), tangents))


@defjvp(ops.beta_log_tail_jacobian)
def _beta_log_tail_jacobian_jvp(primals: _Arrays, tangents: _Arrays, **params: Any) -> Any:
    (a, b, x), firsts = primals, ops.beta_log_tail_jacobian(*primals, **params)
    by_x, *scores = _beta(x, a, b, *(slope[..., 0] for slope in ops.beta_logpdf(x, a, b, s=1)[1:]))
    ax, bx, xx = (firsts[2] * (f - t) for f, t in zip((*scores, by_x), firsts, strict=True))
    aa = ab = bb = None
    if tangents[0] is not None or tangents[1] is not None:
        aa, ab, bb = ops.beta_log_tail_hessian(*primals, **params)
    return firsts, [chain(row, tangents) for row in ((aa, ab, ax), (ab, bb, bx), (ax, bx, xx))]
