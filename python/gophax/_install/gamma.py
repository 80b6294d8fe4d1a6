"""The replacements for the gamma family: JAX's sampler, its gradient, and distribution functions.

On a device with no kernel, JAX's own code runs unless an element lies where that code is wrong.
Then the whole call goes to the host.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.interpreters import ad

from gophax._core.arrays import Array, kind_of, working
from gophax._core.jax import compat, marks
from gophax._core.jax.derivatives import sharded_like
from gophax._core.jax.primitive import primitive_of
from gophax._core.op import Op
from gophax._gamma import _keys as keys
from gophax._gamma import _ops as ops
from gophax._gamma import _rules as rules
from gophax._install import choice
from gophax._install.choice import Work
from gophax._install.log import require
from gophax._install.patches import Changes, Patch, find, jvp, lowering, patch, substitute
from gophax._install.standing_in import Function, for_jax, require_static
from gophax._install.xla import elementwise

PRIMITIVES, SPECIAL = "jax.extend.core.primitives:", "jax._src.lax.special:"


def _widened(op: Function, *operands: Array, **params: Any) -> Array:
    """Return an op's first result, computed in float32 if the operands are narrower."""
    dtype = operands[-1].dtype
    require(kind_of(dtype) == "f", f"no kernel takes {dtype}")
    return op(*(x.astype(working(dtype)) for x in operands), **params)[0].astype(dtype)


def small_calls(op: Op, code: Function | None, **options: Any) -> Patch:
    def work(*operands: Array, **_: Any) -> Work:
        shapes = [x.shape[: operands[-1].ndim] for x in operands]  # a key has one axis more
        return Work(op.name, operands[-1].dtype, math.prod(jnp.broadcast_shapes(*shapes)))

    # `code` loops over the elements, so XLA would first gather them from all devices.
    return substitute(op, code, work, on_many_devices="kernel", **options)


@patch
def lowerings(changes: Changes, path: str, op: Op, ours: Function) -> None:
    """Lower the primitive `path` as `ours` on the CPU, and on a GPU if `op` has a kernel there."""

    def check(*_: Any, **__: Any) -> None:
        require(choice.has_kernel(op, "cuda"), "this device has no such kernel")

    changes.apply(lowering(path, ours), lowering(path, ours, "cuda", check))


def too_large(a: Array, *_: Array) -> Array:
    """Where JAX's distribution functions and their gradients can be off by 1% or more."""
    return a > (3e3 if a.dtype == np.float32 else 1e7)


def upper_is_wrong(a: Array, _: Array) -> Array:
    # JAX takes Q as 1 - P, which cancels when a is tiny.
    return too_large(a) | ((a > 0) & (a < 1e3 * np.finfo(a.dtype).eps))


def beta_is_wrong(a: Array, b: Array, x: Array) -> Array:
    # JAX's betainc also subtracts from 1, which cancels when b is tiny.
    return too_large(a + b) | upper_is_wrong(b, x)


def _on_device(op: Function, theirs: Function, wrong: Function) -> Function:
    """For a device with no kernel: run `theirs`, or op on the host if any element is `wrong`."""

    def on_host(*operands: Array, **params: Any) -> list[Array]:
        with marks.standing_in(False):
            return list(op(*operands, **params))

    def code(*operands: Array, **params: Any) -> Any:
        operands = tuple(jnp.broadcast_arrays(*operands))
        return jax.lax.cond(
            wrong(*operands, **params).any(),
            lambda: on_host(*operands, **params),
            lambda: jax.tree.leaves(theirs(*operands, **params)),
        )

    return code


def draw(key: Array, a: Array, *, log_space: bool, out_sharding: Any = None) -> Array:
    # The axes of the array of keys are the leading axes of `a`.
    words = jax.random.key_data(key)
    require(words.shape[-1] in (2, 4), "the key has neither two words nor four")
    words = jax.lax.expand_dims(words, range(key.ndim, a.ndim))
    index = keys.indices(jnp, a.shape[key.ndim :])
    form = ops.LOG if log_space else ops.VALUE
    return _widened(lambda a: [ops.variates(words, index, a, 0, form)], a)


def _slope(a: Array, x: Array, form: int) -> Array:
    require_static(a, x)
    with for_jax():
        return _widened(ops.grad, a, x, form=form)


def draw_jvp(primitive: Any, primals: Sequence[Array], tangents: Any, **params: Any) -> Any:
    (_, a), (_, da) = primals, tangents
    require(type(da) is not ad.Zero, "the shape is constant")
    x = primitive.bind(*primals, **params)
    change = da * _slope(jnp.asarray(a), x, ops.LOG if params["log_space"] else ops.VALUE)
    return x, sharded_like(change, jax.typeof(x))


def gradient(_: Function, a: Array, x: Array, *, dtype: Any) -> Array:
    require(a.dtype == x.dtype == dtype, "the types differ")
    return _slope(a, x, ops.VALUE)


def jaxs_gradient(a: Array, y: Array, *, form: int) -> Array:
    of_value = jax.lax.random_gamma_grad
    return of_value(a, jnp.exp(y)) / jnp.exp(y) if form == ops.LOG else of_value(a, y)


def _gradient_is_wrong(a: Array, y: Array, *, form: int) -> Array:
    x = jnp.exp(y) if form == ops.LOG else y
    # JAX divides by the density, which must not underflow.
    tiny = np.finfo(a.dtype).tiny
    faint = a * jnp.log(x) - x - jax.lax.lgamma(a) < np.log(tiny) + 20
    lost = (x < tiny / np.finfo(a.dtype).eps) if form == ops.LOG else False
    return too_large(a) | (faint & (x > 0)) | lost


gradient_on_device = _on_device(ops.grad, jaxs_gradient, _gradient_is_wrong)


def _partial(function: Function, place: int) -> Function:
    """The derivative of an elementwise function by one of its arguments."""

    def derivative(*args: Array) -> Array:
        tangents = tuple(jnp.full_like(x, i == place) for i, x in enumerate(args))
        return jax.jvp(function, args, tangents)[1]

    return derivative


@patch
def higher_orders(changes: Changes, op: Op, theirs: Function, *results: Sequence[int]) -> None:
    """Differentiate op, which has no derivative kernel, through JAX's formula `theirs`. Result i
    of op is the derivative of `theirs` by the arguments whose positions are in `results[i]`."""

    def rule(primals: Sequence[Array], tangents: Sequence[Any], **params: Any) -> Any:
        require(params.get(marks.MARK), "the user has called gophax's own function")
        own = {name: value for name, value in params.items() if name not in (marks.MARK, "label")}

        def derivatives(*args: Array) -> list[Array]:
            function: Function = functools.partial(theirs, **own)
            args = tuple(jnp.broadcast_arrays(*args))
            return [functools.reduce(_partial, places, function)(*args) for places in results]

        with for_jax():
            _, slopes = jax.jvp(derivatives, (*primals,), (*map(ad.instantiate_zeros, tangents),))
        return primitive_of(op).bind(*primals, **params), slopes

    changes.set_rule(ad.primitive_jvps, primitive_of(op), rule)


@patch
def incomplete(changes: Changes, name: str, ours: str, wrong: Function) -> None:
    """Lower one of JAX's incomplete gamma or beta primitives as the first result of op `ours`."""
    path, impl, op = f"{PRIMITIVES}{name}_p", find(f"{SPECIAL}{name}_impl"), getattr(ops, ours)
    either = _on_device(lambda *xs: op(*xs)[:1], lambda *xs: impl(*xs, dtype=xs[0].dtype), wrong)
    changes.apply(
        small_calls(op, getattr(elementwise, ours), x64=True),
        # First, because a GPU with no kernel falls back to the lowering that it finds in place.
        lowering(path, functools.partial(_widened, either), None),
        lowerings(path, op, functools.partial(_widened, op)),
    )


@patch
def density(changes: Changes, name: str, ours: str, count: int) -> None:
    """Let density op `ours` and its Jacobian stand in for JAX's `name`, of `count` arguments."""
    formula = functools.partial(find(SPECIAL + name), 1)
    partials = [_partial(formula, place) for place in range(count)]

    def wrong(*operands: Array) -> Array:
        *shapes, x = operands
        return too_large(sum(shapes)) | (x == 0) | (x == (np.inf if count == 2 else 1))

    jacobian = f"{ours}_jacobian"
    for own, theirs in (ours, formula), (jacobian, lambda *xs: [f(*xs) for f in partials]):
        op, code = getattr(ops, own), getattr(elementwise, own, None)
        changes.apply(small_calls(op, code, elsewhere=_on_device(op, theirs, wrong), x64=True))
    changes.apply(higher_orders(getattr(ops, jacobian), formula, *zip(range(count))))


def tangent(name: str, change: Function) -> Patch:
    """Give one of JAX's primitives the tangent `change(primals, tangents)`, where None is zero."""

    def rule(primitive: Any, primals: Sequence[Array], tangents: Sequence[Any]) -> Any:
        require_static(*map(jax.typeof, primals))
        require(any(type(t) is not ad.Zero for t in tangents), "its arguments are constant")
        y = primitive.bind(*primals)
        wide = working(y.dtype)
        given = [None if type(t) is ad.Zero else jnp.asarray(t, wide) for t in tangents]
        with for_jax():
            dy = change([jnp.asarray(x, wide) for x in primals], given).astype(y.dtype)
        return y, sharded_like(compat.with_weak_type(dy, y.weak_type), jax.typeof(y))

    return jvp(f"{PRIMITIVES}{name}_p", rule)


def lower_change(primals: Sequence[Array], tangents: Sequence[Any]) -> Array:
    by_a = None if tangents[0] is None else jax.lax.igamma_grad_a(*primals)
    by_x = None if tangents[1] is None else ops.density(*primals)[0]
    return rules.chain((by_a, by_x), tangents)


@patch
def second_order(changes: Changes) -> None:
    """Give `igamma_grad_a` a derivative, if JAX has none."""
    primitive = find(PRIMITIVES + "igamma_grad_a_p")

    def rule(primals: Sequence[Array], tangents: Sequence[Any]) -> Any:
        slope = functools.partial(_widened, ops.lower_jacobian)
        _, change = jax.jvp(slope, tuple(primals), tuple(map(ad.instantiate_zeros, tangents)))
        return primitive.bind(*primals), change

    if primitive not in ad.primitive_jvps:
        changes.set_rule(ad.primitive_jvps, primitive, rule)
