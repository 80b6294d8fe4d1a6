"""The gamma ops, from the functions of one element that are generated from gocore/gamma."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from gophax._core.arrays import Array
from gophax._gamma._samplers import to_double
from gophax._install.log import require
from gophax._install.standing_in import Function
from gophax._install.xla import gamma

_ACCURACY = {"float32": gamma.single, "float64": gamma.double}


def _for_each(function: Function, *operands: Array) -> Any:
    """Map a function over elements in turn, so that each runs only the branch that it needs."""
    require(not any(any(jax.typeof(x).sharding.spec) for x in operands), "an operand is sharded")
    batch = jnp.broadcast_shapes(*(x.shape for x in operands))
    flat = [jnp.broadcast_to(x, batch).ravel() for x in operands]
    if flat[0].size == 1:
        results = function(*(x[0] for x in flat))
    else:
        results = jax.lax.map(lambda element: function(*element), flat)
    return jax.tree.map(lambda y: y.reshape(batch), results)


def draw(key: Array, index: Array, a: Array, *, stream: int, form: int, run: int = 0) -> Array:
    """Draw a variate at each index. `run` is a hint that only the kernel's lowering needs."""
    require(index.dtype == np.uint32, "the indices need 64 bits")
    one = gamma.drawOne32 if a.dtype == np.float32 else gamma.drawOne64
    words = [*jnp.unstack(key, axis=-1), 0, 0, 0][:4]
    words = [jnp.asarray(x, f"u{a.dtype.itemsize}") for x in (*words, index, stream)]
    return _for_each(functools.partial(one, form=form), *words, a)


def grad(a: Array, y: Array, *, form: int) -> Array:
    one = gamma.gradOne32 if a.dtype == np.float32 else gamma.gradOne64
    return _for_each(functools.partial(one, form=form, acc=_ACCURACY[a.dtype.name]), a, y)


def _in_double(function: Function, *operands: Array) -> Any:
    """Compute in float64, as the kernel does. Pass `x64=True` to `substitute` with this code."""
    dtype, wide = operands[0].dtype, [to_double(x) for x in operands]
    results = _for_each(lambda *xs: function(*xs, _ACCURACY[dtype.name]), *wide)
    return jax.tree.map(lambda y: y.astype(dtype), results)


lower = functools.partial(_in_double, gamma.lowerOne)
upper = functools.partial(_in_double, gamma.upperOne)
lower_jacobian = functools.partial(_in_double, gamma.lowerJacobianOne)
density = functools.partial(_in_double, gamma.densityOne)
density_jacobian = functools.partial(_in_double, gamma.densityJacobianOne)
beta_lower = functools.partial(_in_double, gamma.betaLowerOne)
beta_upper = functools.partial(_in_double, gamma.betaUpperOne)
beta_density = functools.partial(_in_double, gamma.betaDensityOne)
