"""The kinds of hook. Each can be undone, and leaves JAX's own code within reach."""

import functools
import importlib
import sys
from collections.abc import Callable, MutableMapping
from typing import Any

import jax
import jax.numpy as jnp
from jax.interpreters import mlir

from gophax._core.arrays import Array
from gophax._core.jax import compat, marks
from gophax._core.jax.derivatives import sharded_like
from gophax._core.jax.primitive import primitive_of
from gophax._core.op import Op
from gophax._install import choice
from gophax._install.watcher import Watcher

Function = Callable[..., Any]
Hook = Callable[["Patches"], None]

# While this is set, in one thread, every hook declines.
suspended: Any = jax.make_user_context(False)
marks.standing_in.prepare()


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


def is_static(*arrays: Any) -> bool:
    return all(isinstance(n, int) for x in arrays for n in x.shape)


def typed_as(expected: Any, ours: Function, *args: Any, **kwargs: Any) -> Any:
    """Return the results of ours in the tree, and with the types, of `expected`. Decline if ours
    refuses the arguments, or gives other shapes or dtypes."""
    types, tree = jax.tree.flatten(expected)
    try:
        with marks.standing_in(True):
            got = jax.tree.leaves(ours(*args, **kwargs))
    except (TypeError, ValueError, NotImplementedError) as error:
        raise Declined from error
    require([(x.shape, x.dtype) for x in got] == [(x.shape, x.dtype) for x in types])
    return jax.tree.unflatten(tree, map(_with_type, got, types))


def _with_type(x: Array, like: Any) -> Array:
    x = compat.with_weak_type(x, like.weak_type)
    return x if like.sharding is None else sharded_like(x, like)


def like_jax(ours: Function, theirs: Function, *args: Any) -> Any:
    """Return `theirs(*args)`, as ours computes it. What theirs refuses is refused in its words."""
    with suspended(True), jax.disable_jit(False):
        expected = jax.eval_shape(theirs, *args)
    return typed_as(expected, ours, *jax.tree.map(jnp.asarray, args))


class Patches:
    def __init__(self) -> None:
        self._undo: list[Callable[[], object]] = []

    def undo(self) -> None:
        while self._undo:
            self._undo.pop()()

    def _or_else(self, ours: Function, original: Function) -> Function:
        @functools.wraps(original)
        def patched(*args: Any, **kwargs: Any) -> Any:
            # A module that imports a replaced name may keep it after `uninstall`.
            if self._undo and not suspended.value:
                try:
                    return ours(*args, **kwargs)
                except Declined:
                    pass
            return original(*args, **kwargs)

        return patched

    def _remember(self, table: MutableMapping[Any, Any], key: Any) -> None:
        if key in table:
            self._undo.append(functools.partial(table.__setitem__, key, table[key]))
        else:
            self._undo.append(functools.partial(table.pop, key, None))

    def item(self, table: MutableMapping[Any, Any], key: Any, ours: Function) -> None:
        """Put a rule in one of JAX's tables. If it replaces one, it may decline."""
        self._remember(table, key)
        table[key] = self._or_else(ours, table.get(key, ours))

    def function(
        self, path: str, replace: Callable[[Function], Function], jitted: bool = False
    ) -> None:
        """Put `replace(original)` at that path. If `jitted`, it takes its arrays as JAX's own
        functions do, and an eager call costs no more than one of theirs."""
        owner_path, name = path.rsplit("." if "." in path.partition(":")[2] else ":", 1)
        owner = find(owner_path)
        original = getattr(owner, name)
        replacement = replace(original)

        def ours(*args: Any, **kwargs: Any) -> Any:
            require(not marks.standing_in.value)  # code that stands in for a kernel means JAX's
            return replacement(*args, **kwargs)

        patched = self._or_else(ours, original)
        if jitted:
            patched = jax.jit(patched, static_argnames=compat.static_argnames(original))
        self.attribute(owner, name, patched)

    def attribute(self, owner: Any, name: str, value: Any) -> None:
        """Set an attribute, which the owner may have inherited or lacked."""
        if name in vars(owner):
            self._undo.append(functools.partial(setattr, owner, name, vars(owner)[name]))
        else:
            self._undo.append(functools.partial(delattr, owner, name))
        setattr(owner, name, value)

    def on_import(self, module: str, hook: Hook) -> None:
        """Run a hook on a module that gophax does not need: now, or whenever it is imported."""
        if module in sys.modules:
            return hook(self)
        finder = Watcher(module, functools.partial(hook, self))
        sys.meta_path.insert(0, finder)
        self._undo.append(finder.retire)

    def lowering(
        self,
        primitive: Any,
        ours: Function,
        platform: str | None = "cpu",
        saving: choice.Saving | None = None,
        covers: Callable[..., bool] | None = None,
    ) -> None:
        """Lower one of JAX's primitives as `ours(*operands, **params)`.

        With a `saving`, JAX's own lowering stays where a call would not pay. Without, the ops
        that ours calls each make that choice. `covers(ctx, **params)` can decline a call before
        anything is traced.
        """

        def choose(ctx: Any, params: dict[str, Any]) -> Function:
            require(not compat.is_for_export(ctx) and is_static(*ctx.avals_in))
            require(covers is None or covers(ctx, **params))
            require(saving is None or choice.pays(saving, ctx.avals_in, params))
            return ours

        self._lowering(primitive, platform, choose)

    def substitute(
        self,
        op: Op,
        code: Function | None,
        saving: choice.Saving,
        elsewhere: Function | None = None,
        x64: bool = False,
    ) -> None:
        """Where op stands in for JAX's code, and its call would not pay, lower it as `code`.

        That takes and returns what op does, and is made of JAX's operations. It also serves
        exported programs and, unless there is code for `elsewhere`, other devices.
        With `x64`, it may use 64-bit types whatever JAX's setting. With no `code`, the CPU always
        calls the kernel.
        """

        def choose(platform: str | None, ctx: Any, params: dict[str, Any]) -> Function:
            require(params.pop(marks.MARK, False))
            exported = compat.is_for_export(ctx)
            require(
                exported or platform != "cuda" or not choice.pays_on_gpu(op, ctx.avals_in, params)
            )
            del params["label"]
            require(exported or platform != "cpu" or not choice.pays(saving, ctx.avals_in, params))
            chosen = code if exported or platform == "cpu" else elsewhere or code
            if chosen is None:
                raise Declined
            return chosen

        for platform in (None, "cpu", "cuda"):
            self._lowering(primitive_of(op), platform, functools.partial(choose, platform), x64)

    def _lowering(
        self, primitive: Any, platform: str | None, choose: Function, x64: bool = False
    ) -> None:
        def rule(ctx: Any, *values: Any, **params: Any) -> Any:
            code = choose(ctx, params)
            run = functools.partial(typed_as, list(ctx.avals_out), code, **params)
            with jax.enable_x64(x64 or jax.enable_x64.value):
                return mlir.lower_fun(run)(ctx, *values)

        table = compat.lowerings(platform)
        original = (table.get(primitive) or compat.lowerings(None)[primitive]).rule
        self._remember(table, primitive)
        mlir.register_lowering(primitive, self._or_else(rule, original), platform=platform)
