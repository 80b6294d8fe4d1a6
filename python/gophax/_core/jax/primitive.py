"""Makes the JAX primitive of an op, with its rules for types, eager calls and `vmap`."""

import functools
import importlib
import threading
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import jax
import jax.numpy as jnp
from jax.interpreters import batching, mlir
from jax.sharding import NamedSharding, PartitionSpec

from gophax._core.arrays import Array, is_symbolic
from gophax._core.jax import compat, lowering, marks, taylor
from gophax._core.jax.compat import Primitive
from gophax._core.signature import Signature, signature_of

_primitives: dict[str, Primitive] = {}
_defining = threading.Lock()


class Declared(Protocol):
    """The parts of `Op` that this package uses. Importing `Op` itself would make a cycle."""

    @property
    def name(self) -> str: ...

    @property
    def rules(self) -> str | None: ...

    def __call__(self, *operands: Array, **keywords: Any) -> tuple[Array, ...]: ...


def primitive_of(op: Declared) -> Primitive:
    with _defining:
        if op.name not in _primitives:
            _primitives[op.name] = _define(op)
        return _primitives[op.name]


def _define(op: Declared) -> Primitive:
    primitive = Primitive(f"gophax_{op.name}")
    primitive.multiple_results = True
    primitive.def_impl(compat.compiled(primitive))
    primitive.def_abstract_eval(functools.partial(_result_types, op.name))
    batching.primitive_batchers[primitive] = marks.inherited(functools.partial(_batch, op))
    compat.defjet(primitive, functools.partial(taylor.expand, primitive))
    compat.check_for_nan(primitive)
    for platform in (None, "cpu", "cuda"):
        # Not cached: the lowering depends on what encloses it, and may hold a callback.
        rule = functools.partial(lowering.lower, op.name, platform)
        mlir.register_lowering(primitive, rule, platform=platform, cacheable=False)
    return primitive


def bind(op: Declared, operands: Sequence[Array], keywords: Mapping[str, Any]) -> tuple[Array, ...]:
    """Apply op's primitive, after giving the operands the same batch rank and sharding."""
    if op.rules:
        importlib.import_module(op.rules)
    signature = signature_of(op.name)
    arrays = [jnp.asarray(x) for x in operands]
    signature.infer(arrays, keywords)  # only to check the operands
    if any(map(is_symbolic, jax.tree.leaves([keywords[name] for name in signature.params]))):
        raise ValueError(
            f"gophax.{keywords['label']}: only the size of a batch may be symbolic, not that of a "
            "sparse axis or a graph."
        )
    ranks = [len(shape) for shape in signature.batch_shapes(arrays)]
    arrays = [
        jax.lax.expand_dims(x, range(max(ranks) - rank))
        for x, rank in zip(arrays, ranks, strict=True)
    ]
    if marks.standing_in.value:
        keywords = {**keywords, marks.MARK: True}
    return tuple(primitive_of(op).bind(*_vary_alike(_shard_alike(signature, arrays)), **keywords))


def _batch_spec(signature: Signature, avals: Sequence[Any]) -> list[Any]:
    """Return the explicit sharding of the batch. Each axis is sharded as in the first operand that
    shards it over mesh axes that are still free."""
    merged: list[Any] = [None] * (avals[0].ndim - len(signature.args[0].core))
    used: set[str] = set()
    for aval in avals:
        for axis, entry in enumerate(tuple(aval.sharding.spec)[: len(merged)]):
            names = entry if isinstance(entry, tuple) else (entry,)
            if entry is not None and merged[axis] is None and used.isdisjoint(names):
                merged[axis] = entry
                used.update(names)
    return merged


def _operand_spec(batch: Sequence[Any], shape: Sequence[int]) -> PartitionSpec:
    split = [None if size == 1 else entry for size, entry in zip(shape, batch, strict=False)]
    return PartitionSpec(*split, *[None] * (len(shape) - len(batch)))


def _shard_alike(signature: Signature, arrays: list[Array]) -> list[Array]:
    """Under explicit sharding, shard each operand like the batch, with its core axes whole."""
    avals = [jax.typeof(x) for x in arrays]
    mesh = _mesh(avals)
    if not mesh.explicit_axes:
        return arrays
    batch = _batch_spec(signature, avals)
    specs = [_operand_spec(batch, x.shape) for x in arrays]
    return [
        x if aval.sharding.spec == spec else jax.reshard(x, NamedSharding(mesh, spec))
        for x, aval, spec in zip(arrays, avals, specs, strict=True)
    ]


def _mesh(avals: Sequence[Any]) -> Any:
    meshes = [aval.sharding.mesh for aval in avals]
    return next((mesh for mesh in meshes if not mesh.empty), meshes[0])


def _vary_alike(arrays: list[Array]) -> list[Array]:
    """Under `shard_map`, make every operand vary over each mesh axis that any of them varies over.
    The transpose of this cast sums a shared operand's cotangent over the shards."""
    varying = [compat.varying_axes(jax.typeof(x)) for x in arrays]
    union = frozenset().union(*varying)
    return [
        x if own == union else jax.lax.pcast(x, tuple(sorted(union - own)), to="varying")
        for x, own in zip(arrays, varying, strict=True)
    ]


def _result_types(name: str, /, *avals: Any, **keywords: Any) -> list[Any]:
    signature = signature_of(name)
    mesh, batch = _mesh(avals), PartitionSpec(*_batch_spec(signature, avals))
    return [
        avals[0].update(
            shape=shape, dtype=dtype, weak_type=False, sharding=NamedSharding(mesh, batch)
        )
        for shape, dtype in signature.infer(avals, keywords)
    ]


def _batch(
    op: Declared, arrays: Sequence[Array], axes: Sequence[int | None], /, **keywords: Any
) -> tuple[Sequence[Array], list[int]]:
    # The mapped axis becomes a batch axis, along which the other operands broadcast.
    moved = [x if i is None else jnp.moveaxis(x, i, 0) for x, i in zip(arrays, axes, strict=True)]
    results = bind(op, moved, keywords)
    return results, [0] * len(results)
