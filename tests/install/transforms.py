"""JAX's transforms and modes. Each takes a function and its arguments, and runs it."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import checkify, jet
from jax.experimental.sparse import JAXSparse
from jax.sharding import AxisType, NamedSharding
from jax.sharding import PartitionSpec as P


def is_sparse(x):
    return isinstance(x, JAXSparse)


def by_values(function, args, last=False):
    """The values of the first or last real argument, and the function of those alone, with
    dense results."""
    leaves, tree = jax.tree.flatten(args)
    place = [i for i, x in enumerate(leaves) if jnp.issubdtype(x.dtype, jnp.inexact)][-last]

    def of(x):
        results = function(*tree.unflatten([*leaves[:place], x, *leaves[place + 1 :]]))
        return [y.todense() if is_sparse(y) else y for y in jax.tree.leaves(results, is_sparse)]

    return jnp.asarray(leaves[place]), of


def jitted(transform):
    @functools.wraps(transform)
    def run(function, *args):
        return jax.jit(functools.partial(transform, function))(*args)

    return run


def eager(function, *args):
    return function(*args)


@jitted
def jit(function, *args):
    return function(*args)


@jitted
def vmap(function, *args):
    x, of = by_values(function, args)
    return jax.vmap(of)(jnp.stack([x, 2 * x]))


def _loss(of):
    return lambda x: sum(jnp.log1p(abs(y + 0.5) ** 2).sum() for y in of(x))


@jitted
def grad(function, *args):
    x, of = by_values(function, args)
    return jax.grad(_loss(of))(x)


@jitted
def hessian(function, *args):
    x, of = by_values(function, args)
    return jax.jvp(jax.grad(_loss(of)), (x,), (jnp.sin(x),))[1]


def _real(of):
    return lambda x: [y for y in of(x) if jnp.issubdtype(y.dtype, jnp.inexact)]


@jitted
def jacfwd(function, *args):
    x, of = by_values(function, args)
    return jax.jacfwd(_real(of))(x)


@jitted
def jacrev(function, *args):
    x, of = by_values(function, args)
    return jax.jacrev(_real(of))(x)


@jitted
def linear_transpose(function, *args):
    x, of = by_values(function, args, last=True)
    return jax.linear_transpose(lambda x: of(x)[0], x)(jnp.sin(of(x)[0]))


def taylor(function, *args):
    x, of = by_values(function, args)
    return jet.jet(_real(of), (x,), ((jnp.sin(x), jnp.cos(x), x),))


def weak_types(function, *args):
    """Only types: those of the results, when every array that can be is weakly typed."""

    def weakened(x):
        weak = x.dtype in (np.float32, np.int32, np.complex64)
        return jax.ShapeDtypeStruct(x.shape, x.dtype, weak_type=weak)

    types = jax.eval_shape(lambda *args: function(*args), *jax.tree.map(weakened, args))
    return repr([(x.dtype.name, x.weak_type) for x in jax.tree.leaves(types)])


def float_checks(function, *args):
    """The results, and whether a NaN is reported for these arguments and for spoilt ones."""
    x, of = by_values(function, args)
    checked = jax.jit(checkify.checkify(of, checkify.float_checks))
    (error, results), (spoilt, _) = checked(x), checked(x * np.nan)
    return results, Unless(error.get() is not None), AtLeast(spoilt.get() is not None)


def _debugged(mode, bad):
    def run(function, *args):
        x, of = by_values(function, args)
        spoilt = np.full(x.shape, bad, x.dtype)
        with mode(True):
            results = of(x)
            try:
                jax.block_until_ready(of(spoilt))
            except FloatingPointError:
                return results, AtLeast(True)
        return results, AtLeast(False)

    return run


class AtLeast:
    """An alarm that must ring if JAX's does."""

    def __init__(self, rang):
        self.rang = rang

    def allows(self, ours):
        return ours.rang or not self.rang


class Unless(AtLeast):
    """An alarm that must not ring unless JAX's does."""

    def allows(self, ours):
        return self.rang or not ours.rang


def debug_infs(function, *args):
    with jax.debug_infs(True):
        return function(*args)


def disable_jit(function, *args):
    # NumPy's own types, which jit would have narrowed.
    wide = [x.astype(float) if isinstance(x, np.ndarray) and x.dtype == "f" else x for x in args]
    with jax.disable_jit():
        return function(*wide)


def debug_key_reuse(function, *args):
    with jax.debug_key_reuse(True):
        return jit(function, *args)


def without_shardy(function, *args):
    x, of = by_values(function, args)
    mesh = jax.make_mesh((4,), ("x",), axis_types=(AxisType.Auto,))
    batch = jax.device_put(jnp.stack([x, 2 * x, 3 * x, 4 * x]), NamedSharding(mesh, P("x")))
    before = jax.config.jax_use_shardy_partitioner
    jax.config.update("jax_use_shardy_partitioner", False)
    try:
        return jax.block_until_ready(jax.jit(jax.vmap(of))(batch))
    finally:
        jax.config.update("jax_use_shardy_partitioner", before)


def strict_promotion(function, *args):
    with jax.numpy_dtype_promotion("strict"), jax.numpy_rank_promotion("raise"):
        return jit(function, *args), grad(function, *args)


@jitted
def control_flow(function, *args):
    """The function under `cond`, in a `while_loop`, in a `scan`, with its results as the carry."""

    def turn(state):
        return state[0] + 1, jax.lax.cond(state[0] > 0, function, lambda *_: state[1], *args)

    def step(results, _):
        return jax.lax.while_loop(lambda state: state[0] < 2, turn, (0, results))[1], None

    return jax.lax.scan(step, function(*args), length=2)[0]


@jitted
def remat(function, *args):
    x, of = by_values(function, args)
    return jax.grad(jax.checkpoint(_loss(of)))(x)


def _uneven(of):
    """Each device calls the function another number of times."""

    def run(x, turns):
        def turn(state):
            return state[0] + 1, _loss(of)(x + 0 * state[1])

        return jax.lax.while_loop(lambda state: state[0] < turns, turn, (0 * turns, 0 * x.sum()))[1]

    return run


def pmap(function, *args):
    x, of = by_values(function, args)
    return np.asarray(jax.pmap(_uneven(of))(jnp.stack([x, x]), jnp.array([1, 3])))


def shard_map(function, *args):
    x, of = by_values(function, args)
    mesh = jax.make_mesh((2,), ("x",), axis_types=(AxisType.Auto,))
    each = jax.shard_map(
        lambda x, turns: _uneven(of)(x[0], turns[0])[None],
        mesh=mesh,
        in_specs=P("x"),
        out_specs=P("x"),
    )
    return jax.jit(each)(jnp.stack([x, x]), jnp.array([1, 3]))


def export(function, *args):
    x, of = by_values(function, args)
    exported = jax.export.export(jax.jit(of))(x)
    assert "@gophax_" not in exported.mlir_module()
    return exported.call(x)


COMMON = {"jit": jit, "vmap": vmap, "grad": grad}
ALL = COMMON | {
    "eager": eager,
    "hessian": hessian,
    "jacfwd": jacfwd,
    "jacrev": jacrev,
    "linear_transpose": linear_transpose,
    "jet": taylor,
    "weak_types": weak_types,
    "float_checks": float_checks,
    "debug_nans": _debugged(jax.debug_nans, np.nan),
    "debug_infs": debug_infs,
    "disable_jit": disable_jit,
    "debug_key_reuse": debug_key_reuse,
    "without_shardy": without_shardy,
}
EVERY = ALL | {
    f.__name__: f for f in (strict_promotion, control_flow, remat, pmap, shard_map, export)
}
