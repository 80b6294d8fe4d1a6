"""Checks and converts the arguments of `gophax.special` and `gophax.stats`."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from gophax._core import door, labels
from gophax._core.arrays import Array, canonical, cast, is_jax, kind_of, namespace, staged, working

# The range of a distribution's parameter, by its name.
_RANGES = {
    **dict.fromkeys(["a", "b", "alpha", "df", "scale"], door.POSITIVE),
    **dict.fromkeys(["other_a", "other_b", "other_alpha", "other_scale"], door.POSITIVE),
    "mu": door.NOT_NEGATIVE,
    "n": door.NOT_NEGATIVE,
    "p": door.PROBABILITY,
}


def admitted(where: str, given: Mapping[str, Any], *, broadcast: bool = True) -> list[Array]:
    """Return the arguments as real arrays or Python floats."""
    labels.require_aligned(where, given.items())
    named = {name: door.real(where, name, x) for name, x in given.items()}
    if broadcast:
        door.broadcast(where, {name: getattr(x, "shape", ()) for name, x in named.items()})
    if is_jax(*named.values()):
        return [door.narrowed(where, *pair, to_float=True) for pair in named.items()]
    return list(named.values())


def promoted(where: str, *given: Array) -> tuple[list[Array], np.dtype[Any]]:
    """Return the operands in the kernel's type, and the type of the result."""
    dtype = door.promoted(where, *given)
    if kind_of(dtype) != "f":
        dtype = canonical(namespace(*given), float)
    wide = working(dtype)
    return [cast(x, wide) for x in given], dtype


def evaluate(name: str, function: Callable[..., Array], **given: Any) -> Array:
    """Run an elementwise function of `gophax.stats`."""
    where = f"stats.{name}"
    return in_range(where, function, tuple(given), *admitted(where, given))


@staged("where", "function", "names")
def in_range(
    where: str, function: Callable[..., Array], names: tuple[str, ...], *given: Array
) -> Array:
    """Apply a function to the given arguments, whose `names` select their ranges from `_RANGES`.
    A parameter out of range raises in NumPy, and gives NaN in JAX."""
    (operands, dtype), xp = promoted(where, *given), namespace(*given)
    for i, name in enumerate(names):
        if name in _RANGES and xp is np:
            door.require_range(where, name, operands[i], _RANGES[name], nan=True)
        elif name in _RANGES:
            operands[i] = xp.where(_RANGES[name].holds(operands[i]), operands[i], np.nan)
    with np.errstate(all="ignore"):
        return cast(function(*operands), dtype)[()]
