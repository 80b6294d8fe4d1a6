"""Makes every shard raise when one has failed.

If one raised alone, the rest would wait for it in their next collective, and XLA would abort
the process a minute later.
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.sharding import Mesh
from jax.sharding import PartitionSpec as P

from gophax._core.arrays import Array
from gophax._core.jax import calls, compat

_Check = Callable[[Array, Sequence[Array]], Sequence[Array]]


def raise_together(
    outcome: Sequence[Array], axes: tuple[str, ...], check: _Check
) -> Sequence[Array]:
    """Return the results of a deferred call, once every shard has seen every shard's report."""
    *results, report = outcome
    shards = jnp.arange(jax.lax.axis_size(axes), dtype=jnp.int32)
    mine = shards[:, None] == jax.lax.axis_index(axes)
    return check(jax.lax.psum(jnp.where(mine, report[None], 0), axes), results)


def raise_everywhere(
    call: Callable[..., Sequence[Array]], devices: int, operands: Sequence[Array]
) -> Sequence[Array]:
    """The same for a callback outside `shard_map`, which JAX runs on the first device alone."""
    *results, report = call(operands, deferred=True)
    mesh = Mesh(jax.devices()[:devices], ("gophax_devices",))
    check = jax.shard_map(
        calls.check_on_host, mesh=mesh, in_specs=P(), out_specs=P(), check_vma=False
    )
    return check(report[None], results)


def shards_keep_step() -> bool:
    """Whether every shard of the `shard_map` being lowered makes the same gophax calls.

    Under `cond` or `while_loop` they may not, and agreeing would then hang a correct program.
    Nor can a failed shard carry on to a point that all reach: with made-up results, its loop may
    never end.
    """
    enclosing = compat.enclosing_shard_map()
    return enclosing is not None and not _may_skip_a_call(enclosing, branched=False)


def _may_skip_a_call(eqn: Any, branched: bool) -> bool:
    if eqn.primitive.name.startswith("gophax_"):
        return branched
    from jax._src.core import jaxprs_in_params

    by_platform = eqn.params.get("branches_platforms") is not None
    branched = branched or (eqn.primitive.name in ("cond", "while") and not by_platform)
    return any(
        _may_skip_a_call(inner, branched)
        for jaxpr in jaxprs_in_params(eqn.params)
        for inner in jaxpr.eqns
    )
