"""The ops behind `gophax.graph`. A derivative takes its primal's operands, and then its own."""

from typing import Any

from gophax._core.arrays import Array, reshaped, staged
from gophax._core.op import Op


def _declare(name: str, function: str) -> Op:
    return Op(f"graph_{name}", label=f"graph.{function}", rules="gophax.graph._rules")


distances = _declare("distances", "distances")
distances_jvp = _declare("distances_jvp", "distances")
distances_vjp = _declare("distances_vjp", "distances")

grid = _declare("grid", "grid_distances")
grid_jvp = _declare("grid_jvp", "grid_distances")
grid_vjp = _declare("grid_vjp", "grid_distances")

soft = _declare("soft", "soft_distances")
soft_jvp = _declare("soft_jvp", "soft_distances")
soft_vjp = _declare("soft_vjp", "soft_distances")
soft_jvp2 = _declare("soft_jvp2", "soft_distances")
soft_hvp = _declare("soft_hvp", "soft_distances")

predecessors = _declare("predecessors", "predecessors")
first_copies = _declare("first_copies", "edge_list")


def matrix(op: Op, operands: tuple[Array, ...], shape: tuple[int, ...], **keywords: Any) -> Array:
    """Return an op's first result, `[..., rows, columns]`, with this shape for those two axes."""
    return _matrix(*operands, op=op, shape=shape, keywords=tuple(keywords.items()))


@staged("op", "shape", "keywords")
def _matrix(*operands: Array, op: Op, shape: tuple[int, ...], keywords: Any) -> Array:
    result = op(*operands, **dict(keywords))[0]
    return reshaped(result, result.shape[:-2] + shape)
