"""Draws and distribution functions, of shapes from 0.3 to 30."""

import functools
from typing import Any

import jax
import jax.scipy.special as jss
import numpy as np
from jax.scipy import stats

import gophax
from benchmarks.sweep.loop import Probe, Row, gradient
from gophax._core.op import Op
from gophax._core.signature import signature_of
from gophax._gamma import _density_rules
from gophax._gamma import _ops as ops
from gophax._install.standing_in import for_jax

UNIT, COLUMNS = "Elements", (1, 2, 4, 8, 32, 1000)


def shapes(count: int) -> tuple[Any, ...]:
    """Return shape parameters a, and a gamma variate x for each."""
    rng, shape = np.random.default_rng(0), (count,) * (count > 1)
    a = np.exp(rng.uniform(np.log(0.3), np.log(30), shape))
    return np.asarray(a, np.float32), np.asarray(rng.gamma(a), np.float32)


def swapped(count: int) -> tuple[Any, ...]:
    return shapes(count)[::-1]


def shares(count: int) -> tuple[Any, ...]:
    """Return points x between 0 and 1, and the beta shapes a and b."""
    a, x = shapes(count)
    b = np.flip(a) * 1.5
    return np.asarray(x / (x + b)), a, np.asarray(b)


def key_from(a: jax.Array) -> jax.Array:
    """Make a key that depends on `a`, so that XLA cannot hoist the draw out of the timed loop."""
    return jax.random.key(jax.lax.stop_gradient(a).ravel()[0].view(np.uint32))


CALLS = [
    Row("`gamma`", lambda a, _: jax.random.gamma(key_from(a), a), shapes, random=True),
    Row("`beta`", lambda a, b: jax.random.beta(key_from(a), a, 1 + b), shapes, random=True),
    Row("`gammainc`", lambda a, x: jss.gammainc(a, x), shapes),
    Row("`gammaincc`", lambda a, x: jss.gammaincc(a, x), shapes),
    Row("`betainc`", lambda x, a, b: jss.betainc(a, b, x), shares),
    Row("`betaln`", lambda a, b: jss.betaln(a, b + 1), shapes),
    Row("`gamma.logpdf`", lambda a, x: stats.gamma.logpdf(x + 0.1, a), shapes),
    Row("`gamma.logsf`", lambda a, x: stats.gamma.logsf(x + 0.1, a), shapes),
    Row("`poisson.logpmf`", lambda a, x: stats.poisson.logpmf(x.round(), a), shapes),
]
if hasattr(jss, "betaincinv"):
    newer: Any = jss
    CALLS += [
        Row("`gammaincinv`", lambda p, a, _: newer.gammaincinv(a, p), shares),
        Row("`betaincinv`", lambda p, a, b: newer.betaincinv(a, b, p), shares),
    ]

ROWS = [
    *CALLS,
    *map(gradient, CALLS),
    Row("slope of `gammainc` by x", jax.grad(lambda x, a: jss.gammainc(a, x).sum()), swapped),
    Row("slope of `betainc` by x", jax.grad(lambda x, a, b: jss.betainc(a, b, x).sum()), shares),
    Row("`random_gamma_grad`", lambda a, x: jax.lax.random_gamma_grad(a, x), shapes),
]


def in_double(arguments: Any) -> Any:
    return lambda count: tuple(x.astype(np.float64) for x in arguments(count))


def probes(op: Op, function: Any, arguments: Any) -> list[Probe]:
    """The probes of an op in float32 and in float64."""
    return [
        Probe(op.name, for_jax()(function), make, 1, 256, x64=make is not arguments)
        for make in (arguments, in_double(arguments))
    ]


def formula_probe(op: Op) -> Probe:
    """A formula with its slopes, all of whose arguments change from step to step."""

    def call(a: jax.Array, x: jax.Array) -> Any:
        first = x / (x + a) if op is ops.beta_logpdf else x + a
        return op(*[first, a, a + 1, 2 * a][: len(signature_of(op.name).args)], s=1)

    # Below 256 elements, a kernel slows a whole model by more than it saves in this short loop.
    return Probe(op.name, for_jax()(call), shapes, 256, 1 << 16, saves_memory=True)


PROBES = [
    *map(formula_probe, _density_rules.FORMULAS),
    *probes(
        ops.draw,
        lambda a, _: gophax.random.gamma(key_from(a.astype(np.float32)), a, dtype=a.dtype),
        shapes,
    ),
    *probes(ops.grad, functools.partial(ops.grad, form=ops.VALUE), shapes),
    *(
        probe
        for op in (ops.lower, ops.upper, ops.lower_jacobian, ops.density, ops.density_jacobian)
        for probe in probes(op, op, shapes)
    ),
    *probes(ops.beta_lower, lambda x, a, b: ops.beta_lower(a, b, x), shares),
    *probes(ops.beta_upper, lambda x, a, b: ops.beta_upper(a, b, x), shares),
    *probes(ops.beta_density, lambda x, a, b: ops.beta_density(a, b, x), shares),
]
