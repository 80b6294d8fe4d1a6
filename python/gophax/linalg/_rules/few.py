"""Lowers a call as its fallback, if it has so few matrices that LAPACK is faster than a pack.

The choice waits for the lowering, because only then has `vmap` shown the size of the batch. An op
that `install()` has marked is left alone, since it has thresholds of its own. So is a call on
several devices or under `shard_map`.
"""

import functools
from collections.abc import Callable
from typing import Any

from jax.interpreters import mlir

from gophax._core.jax import compat, lowering, marks
from gophax._core.jax.primitive import primitive_of
from gophax.linalg import _ops
from gophax.linalg._routine import Routine


def _lower(
    routine: Routine, name: str, fallback: Callable[..., Any], ctx: Any, *values: Any, **params: Any
) -> Any:
    one_device = compat.device_count(ctx) == 1 and not compat.is_per_device(ctx)
    if marks.MARK in params or not one_device or not routine.too_few(*ctx.avals_in):
        return lowering.lower(name, "cpu", ctx, *values, **params)
    del params["label"]
    return mlir.lower_fun(functools.partial(fallback, **params))(ctx, *values)


for _routine in vars(_ops).values():
    if isinstance(_routine, Routine) and _routine.in_batches:
        for _op, _fallback in _routine.variants(_routine.fallback):
            _rule = functools.partial(_lower, _routine, _op.name, _fallback)
            mlir.register_lowering(primitive_of(_op), _rule, platform="cpu", cacheable=False)
