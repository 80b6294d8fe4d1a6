"""Lowers an op: chooses its handler, what a failure does, and how its batch is split."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax.interpreters import mlir

from gophax._core.constants import Coverage
from gophax._core.coverage import coverage
from gophax._core.jax import calls, compat, marks
from gophax._core.signature import Signature, signature_of

# The platforms that have an XLA handler. Tests empty this set, to force the callback to the host.
NATIVE_PLATFORMS = {"cpu", "cuda"}

# For an op's name, a function to apply to the results of any call that cannot raise, and so fills
# them with NaN and -1 if it fails. An area's rules add to this.
AFTER_FILL: dict[str, Callable[..., Sequence[Any]]] = {}


def lower(
    name: str, platform: str | None, ctx: mlir.LoweringRuleContext, /, *values: Any, **keywords: Any
) -> Any:
    """Lower the op of this name. A platform of None stands for any other than the CPU and CUDA."""
    signature, devices = signature_of(name), compat.device_count(ctx)
    handler = _handler(signature, platform, ctx, keywords)
    # If one device raised alone, the others would wait for it in their next collective until XLA
    # aborted the process. Raising on all devices needs an all-reduce. That cannot be added under
    # `shard_map` or `pmap`, in an op that `install()` has marked, or in a host callback.
    per_device = compat.is_per_device(ctx)
    may_raise = devices == 1 or not (per_device or marks.MARK in keywords or handler is None)
    on_failure = calls.OnFailure.RAISE if may_raise else calls.OnFailure.FILL
    finish = None if may_raise else AFTER_FILL.get(name)
    if handler is None:
        call = functools.partial(calls.on_host, signature, keywords, on_failure=on_failure)
        return _emit(call, finish, _callback_context(ctx), values)

    call = functools.partial(calls.native, signature, keywords, handler, on_failure=on_failure)
    # To split a batch, the compiler calls Python functions, which an exported program cannot hold.
    if not per_device and 1 < devices <= jax.device_count() and not compat.is_for_export(ctx):
        from gophax._core.jax import partitioning

        if partitioning.is_batched(signature, ctx):
            call_all, ctx = partitioning.split(signature, call, may_raise and handler == "cpu", ctx)
            return _emit(call_all, finish, ctx, values)
    return _emit(call, finish, ctx, values)


def _handler(signature: Signature, platform: str | None, ctx: Any, keywords: Any) -> str | None:
    """Return the XLA handler for a call, or None if the call must be copied to the host."""
    if platform not in NATIVE_PLATFORMS or (platform == "cuda" and not signature.cuda):
        return None
    if platform == "cpu":
        return "cpu"
    # Exports avoid "cuda_queued", because a later release may change which calls qualify for it.
    if (
        not compat.is_for_export(ctx)
        and coverage(signature, ctx.avals_in, keywords) == Coverage.QUEUED
    ):
        return "cuda_queued"
    # On several GPUs, a failed call must return NaN, which only the host callback can do.
    return "cuda" if compat.device_count(ctx) == 1 or not signature.fallible else None


def _emit(
    call: calls.Call,
    finish: Callable[..., Sequence[Any]] | None,
    ctx: mlir.LoweringRuleContext,
    values: Sequence[Any],
) -> Any:
    def run(*operands: Any) -> Sequence[Any]:
        return finish(*call(operands)) if finish else call(operands)

    return mlir.lower_fun(run)(ctx, *values)


def _callback_context(ctx: mlir.LoweringRuleContext) -> mlir.LoweringRuleContext:
    """Return a context in which JAX will lower a callback.

    JAX does so only for a platform that the machine has. A program for another platform can be
    printed, but never run or exported, so it is given the CPU's kind of callback.
    """
    module = ctx.module_context
    if module.get_backend(optional=True) is not None:
        return ctx
    module = module.replace(platforms=("cpu",), backend=None)
    return ctx.replace(module_context=module, platforms=None)
