"""The way from a public sampler's arguments to its function in `_samplers`."""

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
    law: Distribution, key: Any, shape: Any, dtype: Any, out_sharding: Any, **given: Any
) -> Array:
    xp = namespace(key, *given.values())
    dtype = _result_dtype(law.label, xp, dtype)
    labels.require_aligned(law.label, given.items())
    parameters = {name: door.real(law.label, name, x) for name, x in given.items()}
    shape = _result_shape(law, shape, {name: np.shape(x) for name, x in parameters.items()})
    if xp is not np:
        key = _keys.checked(law.label, key)
        operands = [door.narrowed(law.label, *pair, to_float=True) for pair in parameters.items()]
        return _sample_jax(law, shape, dtype, out_sharding, key, *operands)

    if out_sharding is not None:
        raise ValueError(f"gophax.{law.label}: out_sharding needs a JAX key.")
    arrays = [cast(x, working(dtype)) for x in parameters.values()]
    for name, x in zip(parameters, arrays, strict=True):
        door.require_range(law.label, name, x, law.range)
        if law.vector and x.size and not x.any(-1).all():
            raise ValueError(f"gophax.{law.label}: {name} has a row of zeros, in {x.dtype}.")
    with np.errstate(over="ignore", under="ignore", divide="ignore"):
        draws = law.sampler(_keys.checked(law.label, key), _keys.indices(np, shape), *arrays)
        return np.asarray(draws, dtype)[()]


@staged("law", "shape", "dtype", "out_sharding")
def _sample_jax(
    law: Distribution, shape: Shape, dtype: Any, out_sharding: Any, *operands: Array
) -> Array:
    jax = sys.modules["jax"]

    def parameter(x: Array) -> Array:
        x = jax.numpy.asarray(x, working(dtype))
        x = jax.lax.expand_dims(x, range(len(shape) - x.ndim))
        if law.range is door.NOT_NEGATIVE:  # as the kernel's own is
            return x
        seen = jax.numpy.where(abs(x) < 1, with_subnormals(x, 2.0**64), x)
        return jax.numpy.where(law.range.holds(seen), x, np.nan)

    def draw(key: Array, *parameters: Array) -> Array:
        index, parameters = _keys.indices(jax.numpy, shape), tuple(map(parameter, parameters))
        # Split as the result is, so that no device draws the whole for a scalar parameter.
        split = jax.typeof(sum(parameters)).sharding
        index = jax.reshard(index, split) if split.mesh.explicit_axes else index
        return law.sampler(_keys.words(key), index, *parameters).astype(dtype)

    if out_sharding is None:
        return draw(*operands)
    return jax.sharding.auto_axes(draw, out_sharding=out_sharding)(*operands)


def _result_dtype(where: str, xp: Any, dtype: Any) -> np.dtype[Any]:
    dtype = np.dtype(float if dtype is None else dtype)
    if kind_of(dtype) != "f":
        raise door.wrong_value(where, "dtype", dtype, "a float, of at most 64 bits")
    return canonical(xp, dtype if dtype.isnative else dtype.newbyteorder("="))


def _result_shape(law: Distribution, shape: Any, found: dict[str, Shape]) -> Shape:
    where = law.label
    whole = door.broadcast(where, found)
    if law.vector and not whole:
        raise door.wrong_shape(where, " and ".join(found), whole, "[..., n]")
    if shape is None:
        return whole
    sizes = shape if np.iterable(shape) else (shape,)
    shape = tuple([door.size(where, "a size in shape", n) for n in sizes])
    result = shape + whole[-1:] if law.vector else shape
    for name, own in found.items():
        pairs = zip(reversed(own), reversed(result), strict=False)
        if len(own) > len(result) or any(n not in (1, wanted) for n, wanted in pairs):
            raise door.wrong_shape(where, name, own, f"one that broadcasts to {result}")
    return result
