"""Lowers a call on matrices beyond 32×32 as its fallback, where a pack would not serve.

That is so on any device but a CPU, for which a CPU may still export a program. It is also so if the
matrices are so few that LAPACK is faster. That choice waits for the lowering, because only then has
`vmap` shown the size of the batch. It is not made on several devices or under `shard_map`, nor for
an op that `install()` has marked, which has thresholds of its own.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.interpreters import mlir

from gophax._core.arrays import Array
from gophax._core.jax import compat, lowering, marks
from gophax._core.jax.primitive import primitive_of
from gophax._core.op import Op
from gophax.linalg import _matrices as mx
from gophax.linalg import _ops
from gophax.linalg._routine import Routine, fits_blocked, is_small

Test = Callable[..., bool]  # of a call's operands


def _fall_back(op: Op, fallback: Callable[..., Any], cpu_only: Test, too_few: Test) -> None:
    def lower(platform: str | None, ctx: Any, *values: Any, **params: Any) -> Any:
        if platform == "cpu":
            one_device = compat.device_count(ctx) == 1 and not compat.is_per_device(ctx)
            falls_back = marks.MARK not in params and one_device and too_few(*ctx.avals_in)
        else:
            falls_back = cpu_only(*ctx.avals_in)
        if not falls_back:
            return lowering.lower(op.name, platform, ctx, *values, **params)
        own = {name: value for name, value in params.items() if name not in (marks.MARK, "label")}
        # The program may have been traced with 64-bit types that are no longer enabled.
        with jax.enable_x64(jax.enable_x64.value or np.finfo(ctx.avals_in[0].dtype).bits == 64):
            return mlir.lower_fun(functools.partial(fallback, **own))(ctx, *values)

    for platform in (None, "cpu", "cuda"):
        rule = functools.partial(lower, platform)
        mlir.register_lowering(primitive_of(op), rule, platform=platform, cacheable=False)


def _product(a: Array, b: Array, *, transpose_a: bool, transpose_b: bool, **_: Any) -> list[Array]:
    return [mx.matmul(a, b, transpose_a, transpose_b)]


_fall_back(_ops.matmul, _product, lambda a, b: not (is_small(a) and is_small(b)), lambda *_: False)
for _routine in vars(_ops).values():
    if isinstance(_routine, Routine) and (_routine.in_batches or _routine.on_cpu is fits_blocked):
        for _op, _fallback in _routine.variants(_routine.fallback):
            _fall_back(_op, _fallback, lambda a, *_: not is_small(a), _routine.too_few)
