"""Changes to JAX that can be undone, each of which leaves JAX's own code within reach."""

import functools
import importlib
from collections.abc import Callable, Iterable, MutableMapping, Sequence
from typing import Any

import jax
from jax.interpreters import mlir

from gophax._core.arrays import Array
from gophax._core.jax.derivatives import sharded_like
from gophax._core.signature import signature_of

Function = Callable[..., Any]
Hook = Callable[["Patches"], None]

OTHER_PLATFORMS = (None, "cuda")  # as gophax's primitives have them; None is all the rest


class Declined(Exception):
    """A replacement raises this to pass a call on to JAX's own code."""


def require(covered: bool) -> None:
    if not covered:
        raise Declined


def find(path: str) -> Any:
    """Return the object at "module:name.name"."""
    module, _, names = path.partition(":")
    return functools.reduce(
        getattr, filter(None, names.split(".")), importlib.import_module(module)
    )


def fits(ours: Function, args: Sequence[Any], expected: Iterable[Any]) -> bool:
    """Whether ours accepts these arguments, and gives results of the expected shapes and dtypes."""
    try:
        got = jax.tree.leaves(jax.eval_shape(ours, *args))
    except (Declined, TypeError, ValueError, NotImplementedError):
        return False
    return [(x.shape, x.dtype) for x in got] == [(x.shape, x.dtype) for x in expected]


def mapped_size(x: Any) -> int:
    """How many arrays x stands for under `vmap`, unless a `jit` in between hides that."""
    size = 1
    while isinstance(x, jax.core.Tracer):
        inner: Any = getattr(x, "val", getattr(x, "primal", None))
        if isinstance(axis := getattr(x, "batch_dim", None), int):
            size *= inner.shape[axis]
        x = inner
    return size


def has_cuda_kernel(op: str) -> bool:
    return signature_of(op).cuda


def is_static(*arrays: Any) -> bool:
    return all(isinstance(n, int) for x in arrays for n in x.shape)


class Patches:
    def __init__(self) -> None:
        self._undo: list[Callable[[], object]] = []

    def undo(self) -> None:
        while self._undo:
            self._undo.pop()()

    def item(self, table: MutableMapping[Any, Any], key: Any, value: Any) -> None:
        self._remember(table, key)
        table[key] = value

    def _remember(self, table: MutableMapping[Any, Any], key: Any) -> None:
        if key in table:
            self._undo.append(functools.partial(table.__setitem__, key, table[key]))
        else:
            self._undo.append(functools.partial(table.pop, key, None))

    def function(self, path: str, replace: Callable[[Function], Function]) -> None:
        """Put `replace(original)` at that path."""
        owner_path, name = path.rsplit("." if "." in path.partition(":")[2] else ":", 1)
        owner = find(owner_path)
        original = getattr(owner, name)
        ours = replace(original)

        @functools.wraps(original)
        def patched(*args: Any, **kwargs: Any) -> Any:
            # A module that imports this name may keep it after `uninstall`.
            if self._undo:
                try:
                    return ours(*args, **kwargs)
                except Declined:
                    pass
            return original(*args, **kwargs)

        for method in ("lower", "trace", "eval_shape", "clear_cache"):  # of a jitted function
            if hasattr(original, method):
                setattr(patched, method, getattr(original, method))
        setattr(owner, name, patched)
        self._undo.append(functools.partial(setattr, owner, name, original))

    def lowering(self, primitive: Any, ours: Function, platform: str | None = "cpu") -> None:
        """Lower a primitive as `ours(*operands, **params)`, wherever that fits."""
        common = mlir._lowerings
        table = common if platform is None else mlir._platform_specific_lowerings[platform]
        original = (table.get(primitive) or common[primitive]).rule

        def rule(ctx: Any, *values: Any, **params: Any) -> Any:
            bound = functools.partial(ours, **params)
            if not (is_static(*ctx.avals_in) and fits(bound, _specs(ctx.avals_in), ctx.avals_out)):
                return original(ctx, *values, **params)

            def run(*operands: Array) -> list[Array]:
                return list(map(sharded_like, jax.tree.leaves(bound(*operands)), ctx.avals_out))

            return mlir.lower_fun(run)(ctx, *values)

        self._remember(table, primitive)
        mlir.register_lowering(primitive, rule, platform=platform)


def _specs(avals: Sequence[Any]) -> list[jax.ShapeDtypeStruct]:
    return [jax.ShapeDtypeStruct(x.shape, x.dtype) for x in avals]


def compiled(primitive: Any) -> Function:
    """An eager rule that goes through the primitive's lowering."""

    @functools.lru_cache(maxsize=256)
    def jitted(params: tuple[tuple[str, Any], ...]) -> Function:
        return jax.jit(functools.partial(primitive.bind, **dict(params)))

    def run(*operands: Array, **params: Any) -> Any:
        with jax.disable_jit(False):
            return jitted(tuple(params.items()))(*operands)

    return run


def on_cpu(ours: Function, theirs: Function, *args: Any, **elsewhere: Function) -> Any:
    """Return `theirs(*args)`, but computed by ours, if it fits, when compiled for the CPU.
    `elsewhere` may name a function for `cuda`, or for the `default` platform."""
    expected, tree = jax.tree.flatten(jax.eval_shape(theirs, *args))
    if not fits(ours, args, expected):
        return theirs(*args)

    def flat(function: Function) -> Function:
        return lambda *args: jax.tree.leaves(function(*args))

    branches = {"cpu": ours, "default": theirs, **elsewhere}
    try:
        leaves = jax.lax.platform_dependent(*args, **{k: flat(f) for k, f in branches.items()})
    except TypeError:  # the two differ in how their results are sharded
        return theirs(*args)
    return jax.tree.unflatten(tree, leaves)
