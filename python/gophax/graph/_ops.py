"""The ops behind `gophax.graph`. A derivative takes its primal's operands, and then its own."""

from typing import Any, NamedTuple

from gophax._core.arrays import Array, Shape, reshaped, staged
from gophax._core.op import Op


def _declare(name: str, function: str, rules: str = "_rules") -> Op:
    return Op(f"graph_{name}", label=f"graph.{function}", rules=f"gophax.graph.{rules}")


paths = _declare("paths", "distances")
paths_jvp = _declare("paths_jvp", "distances")
paths_vjp = _declare("paths_vjp", "distances")
assign = _declare("assign", "assign")
assign_all = _declare("assign_all", "assign")  # raises if some demand has no path
routes = _declare("routes", "routes")
nearest = _declare("nearest", "nearest_source")
predecessors = _declare("predecessors_within", "predecessors")
first_copies = _declare("first_copies", "edge_list")
coordinates = Op("sparse_coordinates", "graph.edge_list", "gophax.graph._rules")  # of a CSR matrix

grid = _declare("grid", "grid_distances")
grid_jvp = _declare("grid_jvp", "grid_distances")
grid_vjp = _declare("grid_vjp", "grid_distances")
grid_routes = _declare("grid_routes", "grid_routes")
grid_nearest = _declare("grid_nearest", "grid_nearest_source")

_SMOOTH = "_smooth_rules"

soft = _declare("soft", "soft_distances", _SMOOTH)
soft_jvp = _declare("soft_jvp", "soft_distances", _SMOOTH)
soft_vjp = _declare("soft_vjp", "soft_distances", _SMOOTH)
soft_jvp2 = _declare("soft_jvp2", "soft_distances", _SMOOTH)
soft_hvp = _declare("soft_hvp", "soft_distances", _SMOOTH)

expected = _declare("expected", "expected_costs", _SMOOTH)
cumulant = _declare("cumulant", "expected_costs", _SMOOTH)
cumulant_vjp = _declare("cumulant_vjp", "expected_costs", _SMOOTH)
expected_from = _declare("expected_from", "expected_costs", _SMOOTH)  # from given sources only
cumulant_from = _declare("cumulant_from", "expected_costs", _SMOOTH)
cumulant_vjp_from = _declare("cumulant_vjp_from", "expected_costs", _SMOOTH)
tail_sums = _declare("tail_sums", "expected_costs", _SMOOTH)

resistances = _declare("resistances_listed", "resistance_distances", _SMOOTH)
resistances_vjp = _declare("resistances_vjp_listed", "resistance_distances", _SMOOTH)
currents = _declare("currents_listed", "currents", _SMOOTH)
currents_vjp = _declare("currents_vjp_listed", "currents", _SMOOTH)


class Reshape(NamedTuple):
    """Replaces the last `rank` axes of an array with this shape, and keeps its batch axes."""

    rank: int
    shape: Shape

    def __call__(self, x: Array) -> Array:
        return reshaped(x, x.shape[: x.ndim - self.rank] + self.shape)


UNCHANGED = Reshape(0, ())


class Call(NamedTuple):
    """The operands and keywords of an op, and how to reshape some operands, by their positions.

    Reshaping is put off until the op runs, so that an eager JAX call is a single dispatch.
    """

    operands: tuple[Array, ...]
    keywords: dict[str, Any]
    reshapes: tuple[tuple[int, Reshape], ...] = ()

    def run(self, op: Op, *results: Reshape, **more: Any) -> tuple[Array, ...]:
        """Return one of the op's results for each `Reshape` that is given."""
        keywords = tuple((self.keywords | more).items())
        return _run(*self.operands, op=op, inputs=self.reshapes, results=results, keywords=keywords)

    def matrix(self, op: Op, shape: Shape, **more: Any) -> Array:
        """Return the first result, `[..., rows, columns]`, with this shape for those two axes."""
        return self.run(op, Reshape(2, shape), **more)[0]


@staged("op", "inputs", "results", "keywords")
def _run(*operands: Array, op: Op, inputs: Any, results: Any, keywords: Any) -> tuple[Array, ...]:
    shaped = list(operands)
    for position, reshape in inputs:
        shaped[position] = reshape(shaped[position])
    found = op(*shaped, **dict(keywords))
    return tuple([reshape(x) for reshape, x in zip(results, found, strict=False)])
