"""Lowers a draw without its array of indices. Writing it would take a sixth of a draw's time."""

from typing import Any

from jax.interpreters import mlir

from gophax._core.arrays import Array
from gophax._core.jax import compat, lowering
from gophax._core.jax.primitive import primitive_of
from gophax._gamma import _ops


def _lower(ctx: Any, *values: Any, run: int | None = None, **keywords: Any) -> Any:
    if not _is_one_run(ctx, run):
        return lowering.lower(_ops.draw.name, "cpu", ctx, *values, **keywords)

    def draw(key: Array, _: Array, a: Array) -> Array:
        (x,) = _ops.draw_run(key.ravel(), a.ravel(), n=run, **keywords)
        return x.reshape(ctx.avals_out[0].shape)

    return mlir.lower_fun(draw, multiple_results=False)(ctx, *values)


def _is_one_run(ctx: Any, run: int | None) -> bool:
    """Whether the draw has one key and the indices 0 to run - 1. `run` is the number of indices
    that the op was called with, before any `vmap`. A shard's indices can start above 0."""
    (key, index, a), (x,) = ctx.avals_in, ctx.avals_out
    alone = getattr(ctx.module_context.axis_context, "num_devices", None) == 1
    return (
        alone
        and not compat.is_for_export(ctx)
        and x.sharding.mesh.empty
        and run == index.size == x.size
        and key.size == key.shape[-1]
        and a.size in (1, run)
    )


def register() -> None:
    mlir.register_lowering(primitive_of(_ops.draw), _lower, platform="cpu", cacheable=False)
