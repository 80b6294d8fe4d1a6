"""An op's signature, as the Go table declares it, and the types of its results."""

import functools
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from gophax._core import door, library
from gophax._core.constants import DTYPE_NAMES

DTYPES: dict[int, np.dtype[Any]] = {code: np.dtype(name) for code, name in DTYPE_NAMES.items()}
DTYPE_CODES = {dtype: code for code, dtype in DTYPES.items()}


class Shaped(Protocol):
    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...


class Spec(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


class Operand(NamedTuple):
    name: str
    dtype: int | str  # the code of a dtype, or the name of a type variable
    core: Sequence[int | str]  # for each axis, its size or its name


@dataclass(frozen=True, eq=False)
class Signature:
    name: str
    args: Sequence[Operand]
    results: Sequence[Operand]
    variables: Sequence[str]
    types: Sequence[tuple[np.dtype[Any], ...]]  # the values that the variables can take
    params: Mapping[str, str]  # the kind of each parameter, in order
    cuda: bool  # the library in use has a CUDA kernel for it

    @property
    def fallible(self) -> bool:
        """Whether the op can reject its data. Only an op that takes signed integers, such as
        indices, may. Any other op reports bad numbers by returning NaN."""
        known = dict(zip(self.variables, self.types[0], strict=True))
        return any(_dtype(arg, known).kind == "i" for arg in self.args)

    def batch_shapes(self, operands: Sequence[Shaped]) -> list[tuple[int, ...]]:
        return [
            x.shape[: max(len(x.shape) - len(arg.core), 0)]
            for x, arg in zip(operands, self.args, strict=True)
        ]

    def infer(self, operands: Sequence[Shaped], keywords: Mapping[str, Any]) -> list[Spec]:
        """Check the operands, and return the shape and dtype of each result."""
        where = f"gophax.{keywords['label']}"
        known = dict(keywords)
        for x, arg in zip(operands, self.args, strict=True):
            _bind(where, arg, x, known)
        types = tuple(np.dtype(known[variable]) for variable in self.variables)
        if types not in self.types:
            wanted = " or ".join(", ".join(map(str, t)) for t in self.types)
            raise TypeError(f"{where}: got {', '.join(map(str, types))}, but takes {wanted}.")
        shapes = zip((arg.name for arg in self.args), self.batch_shapes(operands), strict=True)
        batch = door.broadcast(keywords["label"], {f"the batch of {n}": s for n, s in shapes})
        return [
            Spec(batch + tuple(_value(n, known) for n in result.core), _dtype(result, known))
            for result in self.results
        ]

    def encode(self, keywords: Mapping[str, Any]) -> list[int]:
        """Return the parameters as 64-bit words."""
        words: list[int] = []
        for name, kind in self.params.items():
            value = keywords[name]
            if kind == "float":
                words += struct.unpack("q", struct.pack("d", value))
            else:
                words += [len(value), *map(int, value)] if kind == "ints" else [int(value)]
        return words


def _bind(where: str, arg: Operand, x: Shaped, known: dict[str, Any]) -> None:
    """Check x against the type variables and axes in `known`, and add those that x determines."""
    if isinstance(arg.dtype, str):
        known.setdefault(arg.dtype, x.dtype)
    if x.dtype != _dtype(arg, known):
        raise TypeError(f"{where}: {arg.name} is {x.dtype}, but must be {_dtype(arg, known)}.")
    core = x.shape[max(len(x.shape) - len(arg.core), 0) :]
    for axis, size in zip(arg.core, core, strict=False):
        if isinstance(axis, str):
            known.setdefault(axis, size)
    wanted = tuple(_value(axis, known) for axis in arg.core)
    if core != wanted:
        raise ValueError(f"{where}: {arg.name} has the shape {x.shape}, but must end in {wanted}.")


def _value(axis: int | str, known: Mapping[str, Any]) -> Any:
    return known.get(axis, axis) if isinstance(axis, str) else axis


def _dtype(operand: Operand, known: Mapping[str, Any]) -> np.dtype[Any]:
    dtype = operand.dtype
    return np.dtype(known[dtype]) if isinstance(dtype, str) else DTYPES[dtype]


@functools.cache
def signature_of(name: str) -> Signature:
    entry = library.table()[name]
    return Signature(
        name=name,
        args=[Operand(*operand) for operand in entry["args"]],
        results=[Operand(*operand) for operand in entry["results"]],
        variables=entry["variables"] or [],
        types=[tuple(DTYPES[code] for code in codes) for codes in entry["types"]],
        params={param["Name"]: param["Kind"] for param in entry["params"] or []},
        cuda=entry["cuda"],
    )
