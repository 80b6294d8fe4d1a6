"""Checks a public sampler's arguments, and calls its function in `_samplers` on NumPy or JAX."""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gophax._core import door, labels
from gophax._core.arrays import Array, Shape, canonical, cast, kind_of, namespace, staged, working
from gophax._gamma import _keys
from gophax._gamma._samplers import with_subnormals


class Distribution(NamedTuple):
    sampler: Callable[..., Array]
    range: door.Range  # of each parameter
    vector: bool = False  # the parameter's last axis belongs to one draw

    @property
    def label(self) -> str:
        return f"random.{self.sampler.__name__}"


def sample(
    family: Distribution, key: Any, shape: Any, dtype: Any, out_sharding: Any, **given: Any
) -> Array:
    """Draw from a distribution, whose parameters are `given` by name, in its sampler's order."""
    xp = namespace(key, *given.values())
    dtype = _result_dtype(family.label, xp, dtype)
    labels.require_aligned(family.label, given.items())
    parameters = {name: door.real(family.label, name, x) for name, x in given.items()}
    shape = _result_shape(family, shape, {name: np.shape(x) for name, x in parameters.items()})
    if xp is not np:
        key = _keys.checked(family.label, key)
        operands = [
            door.narrowed(family.label, *pair, to_float=True) for pair in parameters.items()
        ]
        return _sample_jax(family, shape, dtype, out_sharding, key, *operands)

    if out_sharding is not None:
        raise ValueError(f"gophax.{family.label}: out_sharding needs a JAX key.")
    arrays = [cast(x, working(dtype)) for x in parameters.values()]
    for name, x in zip(parameters, arrays, strict=True):
        door.require_range(family.label, name, x, family.range)
        if family.vector and not x.all() and not x.any(-1).all():
            raise ValueError(f"gophax.{family.label}: {name} has a row of zeros, in {x.dtype}.")
    with np.errstate(over="ignore", under="ignore", divide="ignore"):
        draws = family.sampler(_keys.checked(family.label, key), _keys.indices(np, shape), *arrays)
        return np.asarray(draws, dtype, "C")[()]


@staged("family", "shape", "dtype", "out_sharding")
def _sample_jax(
    family: Distribution, shape: Shape, dtype: Any, out_sharding: Any, *operands: Array
) -> Array:
    jax = sys.modules["jax"]

    def parameter(x: Array) -> Array:
        x = jax.numpy.asarray(x, working(dtype))
        x = jax.lax.expand_dims(x, range(len(shape) - x.ndim))
        if family.range is door.NOT_NEGATIVE:  # the kernel checks this range itself
            return x
        # XLA would compare a subnormal parameter as 0, so small ones are scaled up for the check.
        lifted = jax.numpy.where(abs(x) < 1, with_subnormals(x, 2.0**64), x)
        return jax.numpy.where(family.range.holds(lifted), x, np.nan)

    def draw(key: Array, *parameters: Array) -> Array:
        index, parameters = _keys.indices(jax.numpy, shape), tuple(map(parameter, parameters))
        # The indices are sharded like the result. Otherwise, with a scalar parameter, every device
        # would draw the whole array.
        split = jax.typeof(sum(parameters)).sharding
        index = jax.reshard(index, split) if split.mesh.explicit_axes else index
        return family.sampler(_keys.words(key), index, *parameters).astype(dtype)

    if out_sharding is None:
        return draw(*operands)
    return jax.sharding.auto_axes(draw, out_sharding=out_sharding)(*operands)


def _result_dtype(where: str, xp: Any, dtype: Any) -> np.dtype[Any]:
    dtype = np.dtype(float if dtype is None else dtype)
    if kind_of(dtype) != "f":
        raise door.wrong_value(where, "dtype", dtype, "a float, of at most 64 bits")
    return canonical(xp, dtype if dtype.isnative else dtype.newbyteorder("="))


def _result_shape(family: Distribution, shape: Any, found: dict[str, Shape]) -> Shape:
    where = family.label
    whole = door.broadcast(where, found)
    if family.vector and not whole:
        raise door.wrong_shape(where, " and ".join(found), whole, "[..., n]")
    if shape is None:
        return whole
    sizes = shape if np.iterable(shape) else (shape,)
    shape = tuple([door.size(where, "a size in shape", n) for n in sizes])
    result = shape + whole[-1:] if family.vector else shape
    for name, own in found.items():
        pairs = zip(reversed(own), reversed(result), strict=False)
        if len(own) > len(result) or any(n not in (1, wanted) for n, wanted in pairs):
            raise door.wrong_shape(where, name, own, f"one that broadcasts to {result}")
    return result
