"""Lets the compiler split an op's batch axes over devices, with no all-gather.

XLA's own partitioner for batched custom calls splits every operand, which would cut up one
that is shared by the batch. `custom_partitioning` can leave that one whole on each device.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.custom_partitioning import SdyShardingRule, custom_partitioning
from jax.interpreters import mlir
from jax.sharding import AbstractMesh, Mesh
from jaxlib.xla_client import HloSharding, OpSharding
from numpy.typing import NDArray

from gophax._core.arrays import Array
from gophax._core.jax import calls, compat
from gophax._core.signature import Signature

_AXIS = "gophax_devices"


def is_batched(signature: Signature, ctx: mlir.LoweringRuleContext) -> bool:
    return math.prod(_batch(signature, ctx)) > 1


def split(
    signature: Signature, call: calls.Call, may_raise: bool, ctx: mlir.LoweringRuleContext
) -> tuple[Callable[[Sequence[Array]], Sequence[Array]], mlir.LoweringRuleContext]:
    """Return a function that runs `call` on each shard, and the context to lower it in.

    If `may_raise`, bad data on one shard raises on all of them.
    """
    batch = _batch(signature, ctx)
    # `custom_partitioning` needs a list of devices, which JAX provides only if it saw that
    # primitive while tracing. Only the positions in the list matter, so any devices will do.
    context: Any = ctx.module_context.axis_context
    devices = tuple(jax.devices()[: context.num_devices])
    context = mlir.ShardingContext(len(devices), devices)

    def partition(_: Any, operands: Sequence[Any], results: Sequence[Any]) -> Any:
        grid = _finest_grid((*operands, *results), len(batch), devices)
        # If the grid's last axis has every device, the batch is not split, and all fail alike.
        must_agree = may_raise and signature.fallible and grid.shape[-1] < len(devices)

        def on_shard(*shards: Array) -> tuple[Array, ...]:
            # The user's explicit mesh would put sharding constraints into a local program.
            with jax.sharding.use_abstract_mesh(AbstractMesh((), ())):
                return tuple(_raise_together(call, shards) if must_agree else call(shards))

        return (
            Mesh(np.array(devices), (_AXIS,)),
            on_shard,
            tuple(_sharding(grid, x.shape, devices) for x in results),
            tuple(_sharding(grid, x.shape, devices) for x in operands),
        )

    def infer(_: Any, operands: Sequence[Any], results: Sequence[Any]) -> Any:
        """Give GSPMD, XLA's older partitioner, the shardings that Shardy takes from the rule."""
        grid = _finest_grid(operands, len(batch), devices)
        return tuple(_sharding(grid, x.shape, devices) for x in results)

    whole: Any = custom_partitioning(lambda *operands: tuple(call(operands)))
    rule = _sharding_rule(batch, ctx.avals_in, ctx.avals_out)
    whole.def_partition(partition, infer, decode_shardings=False, sharding_rule=rule)
    module = ctx.module_context.replace(axis_context=context)
    return lambda operands: whole(*operands), ctx.replace(module_context=module)


def _raise_together(call: calls.Call, shards: Sequence[Array]) -> Sequence[Array]:
    """Run a call, give every shard the error messages of all, and raise the first of them.

    This all-reduce is safe because the compiler gives every device the same control flow.
    """
    *results, message = call(shards, on_failure=calls.OnFailure.DEFER)
    is_mine = jnp.arange(jax.lax.axis_size(_AXIS), dtype=jnp.int32) == jax.lax.axis_index(_AXIS)
    messages = jax.lax.psum(jnp.where(is_mine[:, None], message[None], 0), _AXIS)
    return calls.raise_deferred(messages, results)


def _batch(signature: Signature, ctx: mlir.LoweringRuleContext) -> tuple[int, ...]:
    result: Any = ctx.avals_out[0]
    return result.shape[: result.ndim - len(signature.results[0].core)]


def _sharding_rule(batch: Sequence[int], args: Sequence[Any], results: Sequence[Any]) -> Any:
    """Return Shardy's rule. The operands share a factor for each batch axis. Every other axis has a
    factor of its own, and is replicated."""
    whole: list[str] = []

    def factor(axis: int, size: int) -> str:
        if axis < len(batch) and size == batch[axis]:
            return f"batch{axis}"
        whole.append(f"whole{len(whole)}")
        return whole[-1]

    mappings: Any = [
        tuple(tuple(factor(*axis) for axis in enumerate(x.shape)) for x in side)
        for side in (args, results)
    ]
    return SdyShardingRule(*mappings, need_replication_factors=tuple(whole))


def _finest_grid(arrays: Sequence[Any], rank: int, devices: Sequence[Any]) -> NDArray[np.int64]:
    """Return the grid of the array whose batch is split into the most parts."""
    return min((_grid(x, rank, devices) for x in arrays), key=lambda grid: grid.shape[-1])


def _grid(x: Any, rank: int, devices: Sequence[Any]) -> NDArray[np.int64]:
    """Arrange the indices of the devices as x is tiled over them. The grid has an axis for each of
    the `rank` batch axes, and a last axis over the devices that hold the same part of the batch."""
    whole = np.arange(len(devices)).reshape(*[1] * rank, -1)
    if x.sharding is None:  # the compiler has not chosen one yet
        return whole
    try:
        tile = x.sharding.shard_shape(x.shape)
    except ValueError:
        # XLA would pad this uneven split, with elements that a kernel may reject.
        return whole
    parts = x.sharding.devices_indices_map(x.shape)
    order = sorted(
        range(len(devices)), key=lambda i: [s.start or 0 for s in parts[devices[i]][:rank]]
    )
    return np.reshape(order, (*[x.shape[k] // tile[k] for k in range(rank)], -1))


def _sharding(grid: NDArray[np.int64], shape: Sequence[int], devices: Sequence[Any]) -> Any:
    """Return the sharding that tiles an operand as the grid does, except along axes of size 1."""
    axes = [k for k in range(grid.ndim - 1) if shape[k] > 1 and grid.shape[k] > 1]
    if not axes:
        return compat.sharding_from_hlo(devices, HloSharding.replicate())
    tiles = [grid.shape[k] if k in axes else 1 for k in range(len(shape))]
    places = np.moveaxis(grid, axes, range(len(axes))).reshape(*tiles, -1)
    subgroups = [OpSharding.Type.REPLICATED]
    return compat.sharding_from_hlo(
        devices, HloSharding.subgroup_with_device_ordering(places.copy(), subgroups)
    )
