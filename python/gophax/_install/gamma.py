"""Hooks for the gamma family: JAX's sampler, its gradient, and the distribution functions.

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

from gophax._core import door
from gophax._core.arrays import Array, kind_of, working
from gophax._core.jax import compat, marks
from gophax._core.jax.derivatives import sharded_like
from gophax._core.jax.primitive import primitive_of
from gophax._core.op import Op
from gophax._gamma import _keys as keys
from gophax._gamma import _ops as ops
from gophax._gamma import _rules as rules
from gophax._install import choice, quantiles
from gophax._install.patches import Function, Hook, Patches, find, is_static, require
from gophax._install.xla import elementwise

_PRIMITIVES = "jax.extend.core.primitives:"


def _widened(op: Function, *operands: Array, **params: Any) -> Array:
    """Return an op's first result, computed in float32 if the operands are narrower."""
    dtype = operands[-1].dtype
    require(kind_of(dtype) == "f")
    return op(*(x.astype(working(dtype)) for x in operands), **params)[0].astype(dtype)


def _per_element(nanoseconds: float = 150) -> choice.Saving:
    def saving(*operands: Array, **_: Any) -> float:
        # A key has one axis more than the rest.
        shapes = [x.shape[: operands[-1].ndim] for x in operands]
        return nanoseconds * math.prod(jnp.broadcast_shapes(*shapes))

    return saving


def _too_large(a: Array, *_: Array) -> Array:
    """Where JAX's distribution functions and their gradients can be off by 1% or more."""
    return a > (3e3 if a.dtype == np.float32 else 1e7)


def _on_device(op: Op, theirs: Function, wrong: Function, count: int = 1) -> Function:
    """So many results of op, on a device with no kernel: theirs, unless an element is wrong."""

    def code(*operands: Array, **params: Any) -> Any:
        operands = tuple(jnp.broadcast_arrays(*operands))
        with marks.standing_in(False):
            return jax.lax.cond(
                wrong(*operands, **params).any(),
                lambda: list(op(*operands, **params))[:count],
                lambda: jax.tree.leaves(theirs(*operands, **params)),
            )

    return code


def _lower_as(patches: Patches, primitive: Any, op: Op, ours: Function) -> None:
    """Lower a primitive as `ours` on the CPU, and on a GPU if op has a kernel there."""

    def on_cuda(*operands: Array, **params: Any) -> Array:
        require(choice.has_kernel(op, "cuda"))
        return ours(*operands, **params)

    patches.lowering(primitive, ours)
    patches.lowering(primitive, on_cuda, "cuda")


def _draw(key: Array, a: Array, *, log_space: bool, out_sharding: Any = None) -> Array:
    # The key's axes are the first of a's.
    words = jax.random.key_data(key)
    require(words.shape[-1] in (2, 4))
    words = jax.lax.expand_dims(words, range(key.ndim, a.ndim))
    index = keys.indices(jnp, a.shape[key.ndim :])
    form = ops.LOG if log_space else ops.VALUE
    return _widened(lambda a: [ops.variates(words, index, a, 0, form)], a)


def _slope(a: Array, x: Array, form: int) -> Array:
    with marks.standing_in(True):
        return _widened(ops.grad, a, x, form=form)


def _sampler(patches: Patches) -> None:
    primitive = find(_PRIMITIVES + "random_gamma_p")

    def jvp(primals: Sequence[Array], tangents: Sequence[Any], **params: Any) -> Any:
        (_, a), (_, da) = primals, tangents
        require(type(da) is not ad.Zero and kind_of(a.dtype) == "f" and is_static(a))
        x = primitive.bind(*primals, **params)
        change = da * _slope(a, x, ops.LOG if params["log_space"] else ops.VALUE)
        return x, sharded_like(change, jax.typeof(x))

    patches.substitute(ops.draw, elementwise.draw, _per_element())
    _lower_as(patches, primitive, ops.draw, _draw)
    patches.item(vars(primitive), "impl", compat.compiled(primitive))
    patches.item(ad.primitive_jvps, primitive, jvp)


def _partial(function: Function, place: int) -> Function:
    """The derivative of an elementwise function by one of its arguments."""

    def derivative(*args: Array) -> Array:
        tangents = tuple(jnp.full_like(x, i == place) for i, x in enumerate(args))
        return jax.jvp(function, args, tangents)[1]

    return derivative


def _higher_orders(patches: Patches, op: Op, theirs: Function, *results: Sequence[int]) -> None:
    """The kernels have two derivatives, and those beyond are JAX's own. Each result of op is the
    derivative of theirs, which takes op's keywords too, by the arguments at some places."""

    def jvp(primals: Sequence[Array], tangents: Sequence[Any], **params: Any) -> Any:
        require(params.get(marks.MARK, False))
        own = {name: value for name, value in params.items() if name not in (marks.MARK, "label")}

        def derivatives(*args: Array) -> list[Array]:
            function: Function = functools.partial(theirs, **own)
            args = tuple(jnp.broadcast_arrays(*args))
            return [functools.reduce(_partial, places, function)(*args) for places in results]

        tangents = tuple(map(ad.instantiate_zeros, tangents))
        _, changes = jax.jvp(derivatives, tuple(primals), tangents)
        return primitive_of(op).bind(*primals, **params), changes

    patches.item(ad.primitive_jvps, primitive_of(op), jvp)


def _gradient(patches: Patches) -> None:
    of_value = find("jax.lax:random_gamma_grad")

    def theirs(a: Array, y: Array, *, form: int) -> Array:
        return of_value(a, jnp.exp(y)) / jnp.exp(y) if form == ops.LOG else of_value(a, y)

    def ours(a: Any, x: Any) -> Array:
        require(door.jax_takes(a) and door.jax_takes(x))
        a, x = jnp.asarray(a), jnp.asarray(x)
        require(a.dtype == x.dtype and is_static(a, x))
        require(a.shape == x.shape or 0 in (a.ndim, x.ndim))
        return _slope(a, x, ops.VALUE)

    def wrong(a: Array, y: Array, *, form: int) -> Array:
        x = jnp.exp(y) if form == ops.LOG else y
        # JAX divides by the density, which must not underflow.
        tiny = np.finfo(a.dtype).tiny
        faint = a * jnp.log(x) - x - jax.lax.lgamma(a) < np.log(tiny) + 20
        lost = (x < tiny / np.finfo(a.dtype).eps) if form == ops.LOG else False
        return _too_large(a) | (faint & (x > 0)) | lost

    patches.function("jax.lax:random_gamma_grad", lambda _: ours)
    _higher_orders(patches, ops.grad_hessian, theirs, (0, 0), (0, 1), (1, 1))
    elsewhere = _on_device(ops.grad, theirs, wrong)
    patches.substitute(ops.grad, elementwise.grad, _per_element(), elsewhere)


def _incomplete(name: str, op: Op, code: Function, wrong: Function, saving: float = 150) -> Hook:
    def hook(patches: Patches) -> None:
        primitive = find(f"{_PRIMITIVES}{name}_p")
        impl = find(f"jax._src.lax.special:{name}_impl")
        elsewhere = _on_device(op, lambda *xs: impl(*xs, dtype=xs[0].dtype), wrong)
        patches.substitute(op, code, _per_element(saving), x64=True)
        _lower_as(patches, primitive, op, functools.partial(_widened, op))
        patches.lowering(primitive, functools.partial(_widened, elsewhere), None)

    return hook


def _density(patches: Patches, codes: dict[Op, Any], name: str, count: int) -> None:
    """Let the ops of a density and its Jacobian stand in for JAX's formula of so many arguments."""
    formula = functools.partial(find(f"jax._src.lax.special:{name}"), 1)
    partials = [_partial(formula, place) for place in range(count)]

    def wrong(*operands: Array) -> Array:
        *shapes, x = operands
        return _too_large(sum(shapes)) | (x == 0) | (x == (np.inf if count == 2 else 1))

    density, jacobian = codes
    slopes = _on_device(jacobian, lambda *xs: [f(*xs) for f in partials], wrong, count)
    for op, elsewhere in ((density, _on_device(density, formula, wrong)), (jacobian, slopes)):
        patches.substitute(op, codes[op], _per_element(), elsewhere, x64=True)
    _higher_orders(patches, jacobian, formula, *[(place,) for place in range(count)])


def _defjvp(patches: Patches, name: str, change: Function) -> None:
    """Give one of JAX's primitives the tangent `change(primals, tangents)`, where None is zero."""
    primitive = find(f"{_PRIMITIVES}{name}_p")

    def jvp(primals: Sequence[Array], tangents: Sequence[Any]) -> Any:
        require(is_static(*map(jax.typeof, primals)))
        require(any(type(t) is not ad.Zero for t in tangents))
        y = primitive.bind(*primals)
        wide = working(y.dtype)
        given = [None if type(t) is ad.Zero else jnp.asarray(t, wide) for t in tangents]
        with marks.standing_in(True):
            dy = change([jnp.asarray(x, wide) for x in primals], given)
        dy = compat.with_weak_type(dy.astype(y.dtype), y.weak_type)
        return y, sharded_like(dy, jax.typeof(y))

    patches.item(ad.primitive_jvps, primitive, jvp)


def _gamma_slopes(patches: Patches) -> None:
    def change(primals: Sequence[Array], tangents: Sequence[Any]) -> Array:
        by_a = None if tangents[0] is None else jax.lax.igamma_grad_a(*primals)
        by_x = None if tangents[1] is None else ops.density(*primals)[0]
        return rules.chain((by_a, by_x), tangents)

    codes = {ops.density: elementwise.density, ops.density_jacobian: elementwise.density_jacobian}
    _density(patches, codes, "igamma_gradx", 2)
    _defjvp(patches, "igamma", change)
    _defjvp(patches, "igammac", lambda *args: -change(*args))


def _beta_slopes(patches: Patches) -> None:
    codes = {ops.beta_density: elementwise.beta_density, ops.beta_density_jacobian: None}
    _density(patches, codes, "betainc_gradx", 3)
    _defjvp(patches, "regularized_incomplete_beta", rules.beta_change)


def _second_order(patches: Patches) -> None:
    primitive = find(_PRIMITIVES + "igamma_grad_a_p")

    def jvp(primals: Sequence[Array], tangents: Sequence[Any]) -> Any:
        slope = functools.partial(_widened, ops.lower_jacobian)
        _, change = jax.jvp(slope, tuple(primals), tuple(map(ad.instantiate_zeros, tangents)))
        return primitive.bind(*primals), change

    if primitive not in ad.primitive_jvps:
        patches.item(ad.primitive_jvps, primitive, jvp)


def _upper_is_wrong(a: Array, _: Array) -> Array:
    # JAX takes Q as 1 - P, which cancels when a is tiny.
    return _too_large(a) | ((a > 0) & (a < 1e3 * np.finfo(a.dtype).eps))


def _beta_is_wrong(a: Array, b: Array, x: Array) -> Array:
    return _too_large(a + b) | _upper_is_wrong(b, x)


HOOKS: dict[str, Hook] = {
    "random.gamma": _sampler,
    "lax.random_gamma_grad": _gradient,
    "lax.igamma": _incomplete("igamma", ops.lower, elementwise.lower, _too_large),
    "lax.igammac": _incomplete("igammac", ops.upper, elementwise.upper, _upper_is_wrong),
    "lax.igamma_grad_a": _incomplete(
        "igamma_grad_a", ops.lower_jacobian, elementwise.lower_jacobian, _too_large
    ),
    "lax.igamma, slope by x": _gamma_slopes,
    "lax.igamma, second order": _second_order,
    "lax.betainc": _incomplete(
        "regularized_incomplete_beta", ops.beta_lower, elementwise.beta_lower, _beta_is_wrong, 1000
    ),
    "lax.betainc, derivatives": _beta_slopes,
    **quantiles.HOOKS,
}
