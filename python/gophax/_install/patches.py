"""The ways in which a hook can change JAX. Each can be undone. A replacement for one of JAX's
functions or rules can decline a call, and so fall back to JAX's code.

The rows of `registry` are made of `function`, `lowering`, `jvp` and the others below. Each of
those returns a `Patch`, which changes nothing until `install()` applies it.
"""

import functools
import importlib
import inspect
import re
import types
import warnings
from collections.abc import Callable, MutableMapping
from typing import Any, Concatenate, Literal, ParamSpec

import jax
import wrapt
from jax.core import ShapedArray
from jax.interpreters import ad, mlir

from gophax._core.jax import compat, marks
from gophax._core.jax.primitive import primitive_of
from gophax._core.op import Op
from gophax._install import choice, log
from gophax._install.log import Declined, require
from gophax._install.standing_in import Function, require_static, suspended, typed_as
from gophax._install.xla import tiny

_P = ParamSpec("_P")


def find(path: str) -> Any:
    """Return the object at "module:name.name"."""
    module, _, names = path.partition(":")
    return functools.reduce(
        getattr, filter(None, names.split(".")), importlib.import_module(module)
    )


class Changes:
    """What one hook has changed, and how to undo it."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.undoings: list[Callable[[], object]] = []

    def apply(self, *patches: "Patch") -> None:
        for each in patches:
            each(self)

    def try_to_apply(self, *patches: "Patch") -> str | None:
        """Apply the patches. If a name is missing, undo the whole hook and say which name."""
        try:
            self.apply(*patches)
        except (AttributeError, ImportError, KeyError) as error:
            self.undo()
            return f"{self.name} ({error})"
        return None

    def undo(self) -> None:
        while self.undoings:
            self.undoings.pop()()

    def set_attribute(self, owner: Any, name: str, value: Any) -> None:
        """Set an attribute, which the owner may have inherited or lacked."""
        if name in vars(owner):
            self.undoings.append(functools.partial(setattr, owner, name, vars(owner)[name]))
        else:
            self.undoings.append(functools.partial(delattr, owner, name))
        setattr(owner, name, value)

    def set_rule(self, table: MutableMapping[Any, Any], key: Any, ours: Function) -> None:
        """Put a rule in one of JAX's tables. If it declines a call, the rule it replaced runs. If
        the table had no rule, `ours` always runs, and must not decline."""
        self.remember(table, key)
        table[key] = self.or_else(ours, table.get(key, ours))

    def remember(self, table: MutableMapping[Any, Any], key: Any) -> None:
        if key in table:
            self.undoings.append(functools.partial(table.__setitem__, key, table[key]))
        else:
            self.undoings.append(functools.partial(table.pop, key, None))

    def or_else(self, ours: Function, theirs: Function) -> Function:
        """Return a function that calls ours, or theirs if ours declines."""

        @functools.wraps(theirs)
        def hooked(*args: Any, **kwargs: Any) -> Any:
            if not suspended.value:
                try:
                    results = ours(*args, **kwargs)
                except Declined as reason:
                    log.report(self.name, args, f"left to JAX, as {reason}")
                else:
                    log.report(self.name, args, "taken")
                    return results
            return theirs(*args, **kwargs)

        return hooked


Patch = Callable[[Changes], None]


def patch(apply: Callable[Concatenate[Changes, _P], None]) -> Callable[_P, Patch]:
    """Turn `apply(changes, ...)` into a function of the other arguments that returns a `Patch`."""

    def describe(*args: _P.args, **kwargs: _P.kwargs) -> Patch:
        return lambda changes: apply(changes, *args, **kwargs)

    return describe


@patch
def function(changes: Changes, path: str, ours: Function) -> None:
    """Make the function at a path run `ours(theirs, *args, **kwargs)`, where theirs is JAX's code.

    The function object stays, and its code is exchanged. So the hook reaches every caller: JAX
    itself, and a module that imported the name before `install()`. If `jit` wraps the function,
    the hook runs inside that `jit`, which takes the arguments and caches the trace as before.
    """
    target = inspect.unwrap(find(path))
    if target.__closure__:  # its code could not be exchanged for code with no free variables
        raise AttributeError(f"{path} is not a function of a module")
    theirs = types.FunctionType(target.__code__, target.__globals__, argdefs=target.__defaults__)
    theirs.__kwdefaults__ = target.__kwdefaults__
    exchanged = {
        "__signature__": inspect.signature(target),
        "__kwdefaults__": {"_replacement": _replacement(changes, ours, theirs)},
        "__code__": _forward.__code__,
    }
    for name, value in exchanged.items():
        changes.undoings.append(
            functools.partial(setattr, target, name, getattr(target, name, None))
        )
        setattr(target, name, value)


def _forward(*args: Any, _replacement: Function, **kwargs: Any) -> Any:
    return _replacement(*args, **kwargs)


@patch
def method(changes: Changes, path: str, ours: Function) -> None:
    """Like `function`, but sets an attribute, so it reaches only callers that look the name up."""
    owner, name = re.split(r"[.:](?=\w+$)", path)
    changes.set_attribute(find(owner), name, _replacement(changes, ours, find(path)))


@patch
def new_method(changes: Changes, path: str, name: str, ours: Function) -> None:
    """Like `method`, but adds one that the class at `path` lacks. A declined call raises."""

    def missing(self: Any, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self)}.{name}")

    owner = find(path)
    changes.set_attribute(owner, name, _replacement(changes, ours, getattr(owner, name, missing)))


def _replacement(changes: Changes, ours: Function, theirs: Function) -> Function:
    hooked = changes.or_else(functools.partial(ours, theirs), theirs)

    @functools.wraps(theirs)
    def replacement(*args: Any, **kwargs: Any) -> Any:
        # A call from inside another replacement gets JAX's own code.
        return (theirs if marks.standing_in.value else hooked)(*args, **kwargs)

    return replacement


@patch
def needs(_: Changes, path: str) -> None:
    """Check for a name that a replacement looks up only when it runs."""
    find(path)


@patch
def attribute(changes: Changes, path: str, name: str, value: Any) -> None:
    changes.set_attribute(find(path), name, value)


@patch
def rule(changes: Changes, table: str, path: str, ours: Function) -> None:
    """Put `ours(primitive, ...)` in one of JAX's tables, as its rule for a primitive."""
    primitive = find(path)
    changes.set_rule(find(table), primitive, functools.partial(ours, primitive))


def jvp(path: str, ours: Function) -> Patch:
    """Differentiate a primitive by `ours(primitive, primals, tangents, **params)`."""
    return rule(f"{ad.__name__}:primitive_jvps", path, ours)


@patch
def eager(changes: Changes, path: str, ours: Function | None = None) -> None:
    """Run a primitive outside `jit` by `ours(primitive, ...)`, or else through its lowering."""
    primitive = find(path)
    find("jax._src.dispatch:apply_primitive")  # which `compat.compiled` imports when it runs
    impl = functools.partial(ours, primitive) if ours else compat.compiled(primitive)
    changes.set_rule(vars(primitive), "impl", impl)


@patch
def lowering(
    changes: Changes,
    path: str,
    ours: Function,
    platform: str | None = "cpu",
    check: Function | None = None,
) -> None:
    """Lower one of JAX's primitives as `ours(*operands, **params)`.

    A `platform` of None means every platform that has no rule of its own. `check(ctx, **params)`
    can decline a call before anything is traced.
    """

    def lower(ctx: Any, *values: Any, **params: Any) -> Any:
        require(not compat.is_for_export(ctx), "the program is being exported")
        require_static(*ctx.avals_in)
        if check:
            check(ctx, **params)
        return _emit(ours, ctx, values, params)

    primitive = find(path)
    theirs = _lowering_of(changes, primitive, platform)
    _register(primitive, changes.or_else(lower, theirs), platform)


@patch
def substitute(
    changes: Changes,
    op: Op,
    code: Function | None,
    measure: choice.Measure,
    *,
    elsewhere: Function | None = None,
    x64: bool = False,
    on_many_devices: Literal["code", "kernel", "either"] = "either",
) -> None:
    """Where op stands in for JAX's code, and its kernel would not pay, lower it as `code`.

    `code` has op's arguments and results, and is made of JAX's operations. Exported programs use it
    too. So do devices other than the CPU, unless `elsewhere` gives them other code. Where there is
    no code, the kernel runs. `measure` gives a call's size, which decides whether the kernel pays.
    With `x64`, the code may use 64-bit types whatever JAX's setting. In a program that XLA splits
    over CPU devices, `on_many_devices` names the implementation that adds no collective. With
    "either", the size decides as usual.
    """

    # Return the code to lower, and the reason. Here, to decline is to choose the kernel.
    def choose(platform: str | None, ctx: Any, params: dict[str, Any]) -> tuple[Function, str]:
        exported = compat.is_for_export(ctx)
        chosen = code if platform == "cpu" or exported else elsewhere or code
        if chosen is None:
            raise Declined("it has no other code")
        if exported:
            return chosen, "the program is being exported"
        if platform != "cpu":
            pays = platform == "cuda" and choice.pays_on_gpu(op, ctx.avals_in, params)
            require(not pays, "it pays")
            return chosen, "no kernel pays on this device"
        if on_many_devices != "either" and compat.is_partitioned(ctx):
            require(on_many_devices == "code", "the program runs on several devices")
            return chosen, "the program runs on several devices"
        work = measure(*ctx.avals_in, **_without_label(params))
        require(not choice.pays(work), "it pays")
        return chosen, choice.too_small(work)

    def lower(platform: str | None, kernel: Function, ctx: Any, *values: Any, **params: Any) -> Any:
        if params.get(marks.MARK):
            try:
                chosen, reason = choose(platform, ctx, params)
                with jax.enable_x64(x64 or jax.enable_x64.value):
                    results = _emit(chosen, ctx, values, _without_label(params))
            except Declined as why:
                log.report(op.name, [ctx], f"a kernel, as {why}")
            else:
                log.report(op.name, [ctx], f"XLA's operations, as {reason}")
                return results
        return kernel(ctx, *values, **params)

    primitive = primitive_of(op)
    for platform in (None, "cpu", "cuda"):
        either = functools.partial(lower, platform, _lowering_of(changes, primitive, platform))
        _register(primitive, either, platform)


@patch
def on_import(changes: Changes, module: str, *patches: Patch) -> None:
    """Patch an optional module, such as NumPyro's: now if it is imported, or else when it is."""

    def apply(_: Any) -> None:
        if waiting and (missing := changes.try_to_apply(*waiting)):
            warnings.warn(f"gophax.install skips {missing}", RuntimeWarning, stacklevel=2)

    waiting = list(patches)
    changes.undoings.append(waiting.clear)
    wrapt.register_post_import_hook(apply, module)


def _register(primitive: Any, rule: Function, platform: str | None) -> None:
    """Register a lowering rule, in which `tiny.on_one_cpu` describes the call."""

    def lower(ctx: Any, *values: Any, **params: Any) -> Any:
        split = compat.is_partitioned(ctx) or any(any(x.sharding.spec) for x in ctx.avals_in)
        token = tiny.on_one_cpu.set(platform == "cpu" and not (split or compat.is_for_export(ctx)))
        try:
            return rule(ctx, *values, **params)
        finally:
            tiny.on_one_cpu.reset(token)

    mlir.register_lowering(primitive, lower, platform=platform)


def _lowering_of(changes: Changes, primitive: Any, platform: str | None) -> Function:
    """Return the lowering rule that is about to be replaced, and record how to restore it."""
    table = compat.lowerings(platform)
    changes.remember(table, primitive)
    return (table.get(primitive) or compat.lowerings(None)[primitive]).rule


def _without_label(params: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in params.items() if name not in (marks.MARK, "label")}


def _emit(code: Function, ctx: Any, values: Any, params: dict[str, Any]) -> Any:
    run = functools.partial(typed_as, list(ctx.avals_out), code, **params)
    # Under `shard_map`, forget which values vary between shards. JAX has checked that already, and
    # would otherwise refuse any loop in `code` whose carry starts from a constant.
    types = [ShapedArray(x.shape, x.dtype, x.weak_type, sharding=x.sharding) for x in ctx.avals_in]
    return mlir.lower_fun(run)(ctx.replace(avals_in=types), *values)
