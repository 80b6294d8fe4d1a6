"""Lowers an op: picks its kind of call, and how its batch is spread over the devices."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from jax.interpreters import mlir

from gophax._core.arrays import Array
from gophax._core.jax import agreement, calls, partitioning
from gophax._core.signature import signature_of

# The platforms whose programs call the XLA handler. Tests empty it, to take the host's path.
NATIVE_PLATFORMS = {"cpu"}

_Run = Callable[[Sequence[Array]], Sequence[Array]]


def lower(
    name: str, platform: str | None, ctx: mlir.LoweringRuleContext, /, *values: Any, **keywords: Any
) -> Any:
    signature = signature_of(name)
    if platform is None or platform not in NATIVE_PLATFORMS:
        return _emit(functools.partial(calls.on_host, signature, keywords), _hosted(ctx), values)

    def local(axes: tuple[str, ...], operands: Sequence[Array]) -> Sequence[Array]:
        """Run the op on one shard, of a batch that is split over these mesh axes."""
        call = functools.partial(calls.native, signature, keywords, platform, operands)
        if axes and signature.fallible:
            return agreement.raise_together(call(deferred=True), axes)
        return call()

    context = ctx.module_context.axis_context
    if isinstance(context, mlir.SPMDAxisContext):
        axes = tuple(sorted(context.manual_axes)) if agreement.shards_keep_step() else ()
        return _emit(functools.partial(local, axes), ctx, values)
    if partitioning.can_split(signature, ctx):
        return _emit(*partitioning.split(signature, local, ctx), values)
    return _emit(functools.partial(local, ()), ctx, values)


def _emit(run: _Run, ctx: mlir.LoweringRuleContext, values: Sequence[Any]) -> Any:
    return mlir.lower_fun(lambda *operands: run(operands))(ctx, *values)


def _hosted(ctx: mlir.LoweringRuleContext) -> mlir.LoweringRuleContext:
    """JAX lowers a callback only for a platform that the machine has. A program lowered for
    another can be read but never run or exported, so it gets the CPU's kind of callback."""
    module = ctx.module_context
    if module.get_backend(optional=True) is not None:
        return ctx
    return ctx.replace(
        module_context=module.replace(platforms=("cpu",), backend=None), platforms=None
    )
