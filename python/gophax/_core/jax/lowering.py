"""Lowers an op: picks its kind of call, and how its batch is spread over the devices."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax.core import ShapedArray
from jax.interpreters import mlir
from jax.sharding import AbstractMesh

from gophax._core.arrays import Array
from gophax._core.constants import Coverage
from gophax._core.coverage import coverage
from gophax._core.jax import agreement, calls, compat
from gophax._core.signature import Signature, signature_of

# The platforms whose programs may call the XLA handler. Tests empty it, to take the host's path.
NATIVE_PLATFORMS = {"cpu", "cuda"}

_Run = Callable[[Sequence[Array]], Sequence[Array]]


def lower(
    name: str, platform: str | None, ctx: mlir.LoweringRuleContext, /, *values: Any, **keywords: Any
) -> Any:
    signature = signature_of(name)
    handler = _handler(signature, platform, ctx, keywords)
    native, fallible = handler is not None, signature.fallible and handler != "cuda_queued"
    if handler is not None:
        call = functools.partial(calls.native, signature, keywords, handler)
        check = calls.check_natively
    else:
        call, check = functools.partial(calls.on_host, signature, keywords), calls.check_on_host
        ctx = _hosted(ctx)

    def local(axes: tuple[str, ...], operands: Sequence[Array]) -> Sequence[Array]:
        """Run the op on one shard, of a batch that is split over these mesh axes."""
        if axes and fallible:
            return agreement.raise_together(call(operands, deferred=True), axes, check)
        return call(operands)

    context: Any = ctx.module_context.axis_context
    if isinstance(context, mlir.SPMDAxisContext):
        axes = tuple(sorted(context.manual_axes)) if agreement.shards_keep_step() else ()
        return _emit(functools.partial(local, axes), ctx, values)
    # The ways of splitting a batch call back into this process, which an export must not.
    if 1 < context.num_devices <= jax.device_count() and not compat.is_for_export(ctx):
        from gophax._core.jax import partitioning

        if native and partitioning.is_batched(signature, ctx):
            return _emit(*partitioning.split(signature, local, ctx), values)
        if not native and fallible:
            run = functools.partial(agreement.raise_everywhere, call, context.num_devices)
            return _emit_without_mesh(run, ctx, values)
    return _emit(call, ctx, values)


def _handler(signature: Signature, platform: str | None, ctx: Any, keywords: Any) -> str | None:
    """The XLA handler for a call, or None if it must go by way of the host."""
    if platform not in NATIVE_PLATFORMS or (platform == "cuda" and not signature.cuda):
        return None
    if platform == "cpu":
        return "cpu"
    # A later release may cover other calls, so an export takes the handler that takes any.
    if (
        not compat.is_for_export(ctx)
        and coverage(signature, ctx.avals_in, keywords) == Coverage.QUEUED
    ):
        return "cuda_queued"
    # Only the host can tell every GPU of a failure on one.
    context = ctx.module_context.axis_context
    alone = not isinstance(context, mlir.SPMDAxisContext) and context.num_devices == 1
    return "cuda" if alone or not signature.fallible else None


def _emit(run: _Run, ctx: mlir.LoweringRuleContext, values: Sequence[Any]) -> Any:
    return mlir.lower_fun(lambda *operands: run(operands))(ctx, *values)


def _emit_without_mesh(run: _Run, ctx: mlir.LoweringRuleContext, values: Sequence[Any]) -> Any:
    """Lower a function that has a mesh of its own, which the user's must not meet."""
    types: Sequence[Any] = ctx.avals_in
    with jax.sharding.use_abstract_mesh(AbstractMesh((), ())):
        return _emit(
            run, ctx.replace(avals_in=[ShapedArray(x.shape, x.dtype) for x in types]), values
        )


def _hosted(ctx: mlir.LoweringRuleContext) -> mlir.LoweringRuleContext:
    """JAX lowers a callback only for a platform that the machine has. A program lowered for
    another can be read but never run or exported, so it gets the CPU's kind of callback."""
    module = ctx.module_context
    if module.get_backend(optional=True) is not None:
        return ctx
    module = module.replace(platforms=("cpu",), backend=None)
    return ctx.replace(module_context=module, platforms=None)
