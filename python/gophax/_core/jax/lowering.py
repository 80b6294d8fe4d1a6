"""Lowers an op: picks its kind of call, and spreads its batch over the devices."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.experimental.custom_partitioning import SdyShardingRule, custom_partitioning
from jax.interpreters import mlir
from jax.sharding import NamedSharding, PartitionSpec

from gophax._core.arrays import Array
from gophax._core.jax import calls
from gophax._core.signature import Signature, signature_of

# The platforms whose programs call the XLA handler. Tests empty it, to take the host's path.
NATIVE_PLATFORMS = {"cpu"}

# Runs an op on one shard, given the mesh axes over which the batch is split.
_Local = Callable[[tuple[str, ...], Sequence[Array]], Sequence[Array]]


def lower(
    name: str, platform: str | None, ctx: mlir.LoweringRuleContext, /, *values: Any, **keywords: Any
) -> Any:
    signature = signature_of(name)
    context = ctx.module_context.axis_context

    def local(axes: tuple[str, ...], operands: Sequence[Array]) -> Sequence[Array]:
        assert platform is not None
        call = functools.partial(calls.native, signature, keywords, platform, operands)
        return _agree(call(deferred=True), axes) if axes and signature.fallible else call()

    run: Callable[[Sequence[Array]], Sequence[Array]]
    if platform not in NATIVE_PLATFORMS:
        run = functools.partial(calls.on_host, signature, keywords)
    elif isinstance(context, mlir.SPMDAxisContext):
        run = functools.partial(local, tuple(sorted(ctx.avals_in[0].mat.varying)))
    elif _has_mesh(context) and _is_batched(signature, ctx.avals_in):
        run, ctx = _partitioned(signature, local, ctx), _with_devices(ctx)
    else:
        run = functools.partial(local, ())
    return mlir.lower_fun(lambda *operands: run(operands))(ctx, *values)


def _agree(outcome: Sequence[Array], axes: tuple[str, ...]) -> Sequence[Array]:
    """Raise on every shard if any has failed.

    If one raised alone, the rest would wait for it in their next collective, and XLA would
    abort the process a minute later.
    """
    *results, report = outcome
    mine = jnp.arange(jax.lax.axis_size(axes))[:, None] == jax.lax.axis_index(axes)
    return calls.check(jax.lax.psum(mine * report[None], axes), results)


def _has_mesh(context: Any) -> bool:
    return context.abstract_mesh is not None and 1 < context.num_devices <= jax.device_count()


def _is_batched(signature: Signature, avals: Sequence[Any]) -> bool:
    return any(n > 1 for shape in signature.batch_shapes(avals) for n in shape)


def _with_devices(ctx: mlir.LoweringRuleContext) -> mlir.LoweringRuleContext:
    """Give the context the devices that `custom_partitioning` builds its mesh from. JAX
    does so only for a program in which it can see one. It does not matter which they are."""
    old: Any = ctx.module_context.axis_context
    devices = old.device_assignment or tuple(jax.devices()[: old.num_devices])
    new = mlir.ShardingContext(old.num_devices, devices, old.abstract_mesh)
    return ctx.replace(module_context=ctx.module_context.replace(axis_context=new))


def _partitioned(
    signature: Signature, local: _Local, ctx: mlir.LoweringRuleContext
) -> Callable[[Sequence[Array]], Sequence[Array]]:
    """Let the compiler split the batch axes, with each shared operand whole on every device."""
    avals_out: Sequence[Any] = ctx.avals_out
    batch = avals_out[0].shape[: avals_out[0].ndim - len(signature.results[0].core)]

    def partition(mesh: Any, operands: Sequence[Any], results: Sequence[Any]) -> Any:
        # XLA would pad an uneven split with elements that a kernel may reject.
        specs = [_even_spec(x, len(batch)) for x in (*operands, *results)]
        split = merge_specs(specs, len(batch))
        axes = tuple(name for entry in split for name in _names(entry))

        def shardings(arrays: Sequence[Any]) -> tuple[NamedSharding, ...]:
            return tuple(NamedSharding(mesh, operand_spec(split, x.shape)) for x in arrays)

        return (
            mesh,
            lambda *shards: tuple(local(axes, shards)),
            shardings(results),
            shardings(operands),
        )

    whole: Any = custom_partitioning(lambda *operands: tuple(local((), operands)))
    whole.def_partition(partition, sharding_rule=_sharding_rule(batch, ctx.avals_in, avals_out))
    return lambda operands: whole(*operands)


def _sharding_rule(batch: Sequence[int], args: Sequence[Any], results: Sequence[Any]) -> Any:
    """One factor for each batch axis; any other axis has its own, and stays whole."""
    whole: list[str] = []

    def factors(aval: Any) -> tuple[str, ...]:
        names = []
        for axis, size in enumerate(aval.shape):
            if axis < len(batch) and size == batch[axis]:
                names.append(f"batch{axis}")
            else:
                whole.append(f"whole{len(whole)}")
                names.append(whole[-1])
        return tuple(names)

    mappings: Any = tuple(map(factors, args)), tuple(map(factors, results))
    return SdyShardingRule(*mappings, need_replication_factors=tuple(whole))


def _even_spec(x: Any, rank: int) -> list[Any]:
    mesh, spec = x.sharding.mesh, x.sharding.spec
    return [
        entry if size % math.prod(mesh.shape[name] for name in _names(entry)) == 0 else None
        for size, entry in zip(x.shape[:rank], spec, strict=False)
    ]


def merge_specs(specs: Sequence[Any], rank: int) -> list[Any]:
    """Split each of the first `rank` axes as the first spec that splits it does, using no
    mesh axis twice."""
    merged: list[Any] = [None] * rank
    for spec in specs:
        for axis, entry in enumerate(tuple(spec)[:rank]):
            used = {name for taken in merged for name in _names(taken)}
            if merged[axis] is None and used.isdisjoint(_names(entry)):
                merged[axis] = entry
    return merged


def operand_spec(split: Sequence[Any], shape: Sequence[int]) -> PartitionSpec:
    """The sharding of an operand, in a batch that is split so."""
    entries = [*split, *[None] * (len(shape) - len(split))]
    return PartitionSpec(*(None if n == 1 else e for n, e in zip(shape, entries, strict=True)))


def _names(entry: Any) -> tuple[str, ...]:
    return () if entry is None else entry if isinstance(entry, tuple) else (entry,)
