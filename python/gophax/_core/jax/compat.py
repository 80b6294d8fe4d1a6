"""Holds every use of JAX's private names, and every difference between its versions, apart from the
functions that `install()` replaces and one name in `_gamma/_keys.py`.

Each function imports the private names that it needs. So if a later JAX drops one, only the
feature that uses it stops working, and tests/spine/test_compat.py says which.
"""

import contextlib
import functools
from collections.abc import Callable, MutableMapping, Sequence
from typing import TYPE_CHECKING, Any

import jax
from jax.interpreters import mlir

from gophax._core.arrays import Array

# Importing `jax.extend` adds to the key of JAX's caches (as of JAX 0.12), which makes every jitted
# function of the process trace again. So `Primitive` is found without that import.
if TYPE_CHECKING:
    from jax.extend.core import Primitive
else:
    Primitive = type(jax.lax.add_p)

# Skips registering an op with an optional feature of JAX, if that feature's private name is gone.
_if_available = contextlib.suppress(ImportError, AttributeError)


def lowerings(platform: str | None) -> MutableMapping[Primitive, Any]:
    """Return a platform's lowerings, or the default ones for None. Each entry has a `rule`."""
    return mlir._lowerings if platform is None else mlir._platform_specific_lowerings[platform]


def is_for_export(ctx: mlir.LoweringRuleContext) -> bool:
    return ctx.module_context.lowering_parameters.for_export


def device_count(ctx: mlir.LoweringRuleContext) -> int:
    """The number of devices that run the program being lowered."""
    context: Any = ctx.module_context.axis_context
    if isinstance(context, mlir.ShardingContext):
        return context.num_devices
    return context.mesh.size if hasattr(context, "mesh") else context.axis_env.nreps


def is_per_device(ctx: mlir.LoweringRuleContext) -> bool:
    """Whether this operation is inside `shard_map` or `pmap`, where each device has control flow
    of its own."""
    return not isinstance(ctx.module_context.axis_context, mlir.ShardingContext)


def is_partitioned(ctx: mlir.LoweringRuleContext) -> bool:
    """Whether the compiler may still split this operation over devices."""
    context: Any = ctx.module_context.axis_context
    if isinstance(context, mlir.SPMDAxisContext):
        return not context.manual_axes.issuperset(context.mesh.axis_names)
    return not is_per_device(ctx) and device_count(ctx) > 1


def allow_export(target: str) -> None:
    """Tell `jax.export` that a custom call keeps its meaning in later releases."""
    with _if_available:
        from jax._src.export import _export

        _export._CUSTOM_CALL_TARGETS_GUARANTEED_STABLE.add(target)


def compiled(primitive: Primitive) -> Callable[..., Any]:
    """Return an eager rule that compiles the primitive through its lowering. A rule that called
    `jit` instead would recurse: on a NaN, `debug_nans` runs a jitted function again eagerly, and so
    calls the rule again."""

    def apply(*operands: Array, **params: Any) -> Any:
        from jax._src.dispatch import apply_primitive

        return apply_primitive(primitive, *operands, **params)

    return apply


def check_for_nan(primitive: Primitive) -> None:
    """Have `checkify.nan_checks` look at a primitive's results."""
    with _if_available:
        from jax._src import checkify

        checkify.error_checks[primitive] = functools.partial(checkify.nan_error_check, primitive)


def defjet(primitive: Primitive, rule: Callable[..., Any]) -> None:
    """Declare `rule(primals, series, **params) -> (results, series)`, of Taylor coefficients."""
    with _if_available:
        from jax.experimental import jet

        jet.jet_rules[primitive] = rule


def unmapped_if_shared(x: Any) -> Any:
    """Make x an unmapped value of each enclosing `vmap` whose mapped axis has size 1 in x.

    The elements of a batch of sparse arrays may share a buffer, whose batch axis then has size 1.
    `vmap` maps that axis all the same, which only JAX's own sparse primitives tolerate.
    """
    if not isinstance(getattr(x, "batch_dim", None), int):
        return x
    whole = unmapped_if_shared(x.val)
    if whole.shape[x.batch_dim] == 1 != x._trace.axis_data.size:
        return jax.lax.squeeze(whole, [x.batch_dim])
    return x if whole is x.val else type(x)(x._trace, whole, x.batch_dim)


def with_weak_type(x: Array, weak: bool) -> Array:
    from jax._src.lax.lax import _convert_element_type

    return _convert_element_type(x, x.dtype, weak_type=weak)


def current_trace(trace: Any) -> contextlib.AbstractContextManager[None]:
    """Make `trace` the one that handles primitives. JAX 0.9 has no public name for this."""
    from jax._src.core import set_current_trace

    return set_current_trace(trace)


def is_eager() -> bool:
    """Whether a call would run at once, with no transformation, mesh, or check for NaN or inf."""
    from jax._src.core import trace_state_clean

    checked = jax.debug_nans.value or jax.debug_infs.value
    return trace_state_clean() and jax.sharding.get_abstract_mesh().empty and not checked


def from_host(arrays: Sequence[Array], sharding: Any, committed: bool) -> tuple[Array, ...]:
    """Hand NumPy arrays of JAX's dtypes to one device, in a quarter of `jax.device_put`'s time. A
    CPU takes over the memory of an array that is aligned to 64 bytes, and copies any other."""
    from jax._src.interpreters.pxla import batched_device_put

    devices = list(sharding.device_set)
    with jax.transfer_guard_host_to_device("allow"):
        return tuple(
            batched_device_put(
                jax.core.ShapedArray(x.shape, x.dtype), sharding, [x], devices, committed
            )
            for x in arrays
        )


def varying_axes(aval: Any) -> frozenset[str]:
    """The axes of the enclosing `shard_map` along which a value differs between shards."""
    return aval.mat.varying if hasattr(aval, "mat") else aval.vma


def is_reduced_or_unreduced(aval: Any) -> bool:
    """Whether a value's type marks it as a partial sum over shards, or as the cotangent of one."""
    axes = aval.mat if hasattr(aval, "mat") else aval.sharding.spec
    return bool(axes.unreduced or axes.reduced)


def jaxpr_as_fun(program: Any) -> Callable[..., Any]:
    """Return a function that evaluates a closed jaxpr."""
    return functools.partial(jax.core.eval_jaxpr, program.jaxpr, program.consts)


def sharding_from_hlo(devices: Sequence[Any], sharding: Any) -> Any:
    """Wrap one of XLA's shardings as one of JAX's."""
    from jax._src.sharding_impls import GSPMDSharding

    return GSPMDSharding(devices, sharding)
