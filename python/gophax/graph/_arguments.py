"""Checks the arguments that the graph functions share, and brings them to the ops' types."""

import math
import operator
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from gophax._core.arrays import Array, namespace

Ties = Literal["split", "paths", "tree"]


class Query(NamedTuple):
    """Sources and targets as operands, and the axes that each gives the result."""

    sources: Array
    targets: Array
    rows: tuple[int, ...]
    columns: tuple[int, ...]
    everywhere: bool

    @property
    def shape(self) -> tuple[int, ...]:
        return self.rows + self.columns

    @property
    def keywords(self) -> dict[str, Any]:
        sizes = {"r": math.prod(self.rows), "c": math.prod(self.columns)}
        return {**sizes, "everywhere": self.everywhere}


class Arguments:
    """The checks of one call. Under JAX, whatever is not yet an array of JAX's stays NumPy's,
    in a type that JAX will keep."""

    def __init__(self, function: str, *values: object) -> None:
        self.where = f"gophax.graph.{function}"
        self.xp = namespace(*values)
        self.widest_float = np.dtype(self.xp.result_type(float))
        self.widest_int = np.dtype(self.xp.result_type(int))

    def _array(self, value: Any) -> Array:
        return namespace(value).asarray(value)

    def reals(self, name: str, value: Any, axes: str) -> Array:
        """Return floats whose shape ends in these axes. Masked entries become inf."""
        x = self._array(value)
        if self.xp.issubdtype(x.dtype, np.floating) and x.dtype.itemsize <= 8:
            single = x.dtype.itemsize <= 4
        elif x.dtype.kind in "biu":
            single = self.xp is not np and x.dtype.itemsize <= 4
        else:
            raise TypeError(f"{self.where}: {name} is {x.dtype}, but must be float32 or float64.")
        if x.ndim <= axes.count(","):
            raise self._misshapen(name, x, f"[..., {axes}]")
        x = x.astype(np.float32 if single else self.widest_float, copy=False)
        if isinstance(value, np.ma.MaskedArray):
            return np.where(np.ma.getmaskarray(value), np.inf, x)
        return x

    def number(self, name: str, value: Any, dtype: np.dtype[Any]) -> Array:
        """Return one number, which may be traced, as an operand."""
        x = self._array(value)
        if x.dtype.kind not in "iu" and not self.xp.issubdtype(x.dtype, np.floating):
            raise TypeError(f"{self.where}: {name} is {x.dtype}, but must be a real number.")
        if x.ndim:
            raise self._misshapen(name, x, "[]")
        with np.errstate(over="ignore"):
            return x.astype(dtype).reshape(1)

    def indices(self, name: str, value: Any) -> Array:
        """Return int32 or int64. What is too large for the type stays out of range."""
        x = self._array(value)
        if x.size == 0:
            return x.astype(np.int32)
        if x.dtype.kind not in "iu":
            raise TypeError(f"{self.where}: {name} is {x.dtype}, but must be integers.")
        dtype = np.dtype(np.int32) if np.can_cast(x.dtype, np.int32) else self.widest_int
        if not np.can_cast(x.dtype, dtype):
            own, kept = np.iinfo(x.dtype), np.iinfo(dtype)
            x = x.clip(max(own.min, kept.min), min(own.max, kept.max))
        return x.astype(dtype, copy=False)

    def graph(self, weights: Any, edges: Any, num_nodes: Any) -> tuple[Array, Array, int]:
        weights, edges = self.reals("weights", weights, "E"), self.indices("edges", edges)
        if edges.shape == (0,):
            edges = edges.reshape(0, 2)
        if edges.shape[-2:] != (weights.shape[-1], 2):
            raise self._misshapen(
                "edges", edges, f"[{weights.shape[-1]}, 2], a row for each weight"
            )
        try:
            count = operator.index(num_nodes)
        except TypeError:
            raise TypeError(
                f"{self.where}: num_nodes is {num_nodes!r}, but must be an integer, and static "
                "under jit."
            ) from None
        if not 0 <= count < 2**31 - 1:
            raise ValueError(f"{self.where}: num_nodes is {count}, but must be from 0 to 2³¹ − 2.")
        return weights, edges, count

    def query(
        self, sources: Any, targets: Any, extent: tuple[int, ...], nearest: bool = False
    ) -> Query:
        """`extent` is the number of nodes, or the shape of a raster."""
        place = (2,) if len(extent) == 2 else ()
        sources, rows = self._places("sources", sources, place)
        everywhere = targets is None
        if everywhere:
            targets, columns = np.empty((0, *place), sources.dtype), extent
        else:
            targets, columns = self._places("targets", targets, place)
        dtype = np.promote_types(sources.dtype, targets.dtype)
        operands = sources.astype(dtype, copy=False), targets.astype(dtype, copy=False)
        return Query(*operands, () if nearest else rows, columns, everywhere)

    def _places(self, name: str, value: Any, place: tuple[int, ...]) -> tuple[Array, Any]:
        x = self.indices(name, value)
        if x.shape == place:
            return x.reshape(1, *place), ()
        if (x.shape != (0,) and x.shape[1:] != place) or x.ndim == 0:
            raise self._misshapen(name, x, "[2] or [N, 2]" if place else "[] or [N]")
        return x.reshape(len(x), *place), (len(x),)

    def ties(self, ties: Ties) -> int:
        if ties not in (rules := get_args(Ties)):
            raise ValueError(f"{self.where}: ties is {ties!r}, but must be one of {rules}.")
        return rules.index(ties)

    def _misshapen(self, name: str, x: Array, wanted: str) -> ValueError:
        return ValueError(f"{self.where}: {name} has the shape {x.shape}, but must be {wanted}.")
