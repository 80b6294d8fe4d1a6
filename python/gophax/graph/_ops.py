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
assign_all = _declare("assign_all", "assign")
routes = _declare("routes", "routes")
nearest = _declare("nearest", "nearest_source")

grid = _declare("grid", "grid_distances")
grid_jvp = _declare("grid_jvp", "grid_distances")
grid_vjp = _declare("grid_vjp", "grid_distances")
grid_routes = _declare("grid_routes", "grid_routes")
grid_nearest = _declare("grid_nearest", "grid_nearest_source")

soft = _declare("soft", "soft_distances")
soft_jvp = _declare("soft_jvp", "soft_distances")
soft_vjp = _declare("soft_vjp", "soft_distances")
soft_jvp2 = _declare("soft_jvp2", "soft_distances")
soft_hvp = _declare("soft_hvp", "soft_distances")

expected = _declare("expected", "expected_costs")
cumulant = _declare("cumulant", "expected_costs")
cumulant_vjp = _declare("cumulant_vjp", "expected_costs")
tail_sums = _declare("tail_sums", "expected_costs")

resistances = _declare("resistances_listed", "resistance_distances", "_circuit_rules")
resistances_vjp = _declare("resistances_vjp_listed", "resistance_distances", "_circuit_rules")
currents = _declare("currents_listed", "currents", "_circuit_rules")
currents_vjp = _declare("currents_vjp_listed", "currents", "_circuit_rules")

predecessors = _declare("predecessors", "predecessors")
first_copies = _declare("first_copies", "edge_list")


class Core(NamedTuple):
    """Says that the last `rank` axes of an array are to take this shape."""

    rank: int
    shape: Shape

    def of(self, x: Array) -> Array:
        return reshaped(x, x.shape[: x.ndim - self.rank] + self.shape)


KEPT = Core(0, ())


class Call(NamedTuple):
    """The operands of an op, the cores that some need by their places, and its keywords."""

    operands: tuple[Array, ...]
    cores: dict[int, Core]
    keywords: dict[str, Any]

    def run(self, op: Op, *results: Core, **more: Any) -> tuple[Array, ...]:
        """Return as many results as there are cores for them, in one dispatch."""
        cores, keywords = tuple(self.cores.items()), tuple((self.keywords | more).items())
        return _run(*self.operands, op=op, cores=cores, results=results, keywords=keywords)

    def matrix(self, op: Op, shape: Shape, **more: Any) -> Array:
        """Return the first result, `[..., rows, columns]`, with this shape for those two axes."""
        return self.run(op, Core(2, shape), **more)[0]


@staged("op", "cores", "results", "keywords")
def _run(*operands: Array, op: Op, cores: Any, results: Any, keywords: Any) -> tuple[Array, ...]:
    shaped = list(operands)
    for place, core in cores:
        shaped[place] = core.of(shaped[place])
    found = op(*shaped, **dict(keywords))
    return tuple([core.of(x) for core, x in zip(results, found, strict=False)])
