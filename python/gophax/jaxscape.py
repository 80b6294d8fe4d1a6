"""jaxscape's three distances, computed by `gophax.graph`.

Each class takes the arguments of its namesake, and works wherever jaxscape takes a distance.
"""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

try:
    import equinox as eqx
    import jax
    import jax.numpy as jnp
    from jax.experimental.sparse import BCOO
    from jaxscape.distance import AbstractDistance
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"gophax.jaxscape needs {error.name}. Install it with: pip install 'gophax[jaxscape]'",
        name=error.name,
    ) from error

from gophax._core import door
from gophax.graph import distances, edge_list, expected_costs, resistance_distances

__all__ = ["LCPDistance", "RSPDistance", "ResistanceDistance"]


class _Distance(AbstractDistance):  # type: ignore[misc]
    """jaxscape's three kinds of query, all in terms of `_between`."""

    @abstractmethod
    def _between(self, adjacency: BCOO, sources: jax.Array, targets: jax.Array) -> jax.Array: ...

    @eqx.filter_jit
    def __call__(self, *args: Any, **kwargs: Any) -> jax.Array:
        """jaxscape's own method, compiled so that an eager call is a single dispatch."""
        return AbstractDistance.__call__(self, *args, **kwargs)

    def init(self, graph: Any) -> None:
        """Return no state: gophax caches its analyses by itself."""

    @eqx.filter_jit
    def sources_to_targets_distance(
        self, graph: Any, sources: jax.Array, targets: jax.Array, state: Any = None
    ) -> jax.Array:
        return self._between(graph.get_adjacency_matrix(), sources, targets)

    def nodes_to_nodes_distance(self, graph: Any, nodes: jax.Array, state: Any = None) -> jax.Array:
        return self.sources_to_targets_distance(graph, nodes, nodes)

    def all_pairs_distance(self, graph: Any, state: Any = None) -> jax.Array:
        return self.nodes_to_nodes_distance(graph, jnp.arange(graph.nv))


@jax.custom_jvp
def _reciprocal(x: jax.Array) -> jax.Array:
    """Return 1 / x. JAX's own derivative forms x⁻², whose overflow turns a zero tangent to NaN."""
    return 1 / x


@_reciprocal.defjvp
def _reciprocal_jvp(
    primals: tuple[jax.Array], tangents: tuple[jax.Array]
) -> tuple[jax.Array, jax.Array]:
    y = _reciprocal(*primals)
    return y, -(tangents[0] * y) * y


class LCPDistance(_Distance):
    """The cost of a least-cost path, on which an edge of permeability a costs 1 / a.

    Either `algorithm` is accepted, and both give the answers of jaxscape's "bellman-ford".
    """

    algorithm: str = "bellman-ford"

    def __check_init__(self) -> None:
        names = "bellman-ford", "floyd-warshall"
        door.choice("jaxscape.LCPDistance", "algorithm", self.algorithm, names)

    def _between(self, adjacency: BCOO, sources: jax.Array, targets: jax.Array) -> jax.Array:
        data = eqx.error_if(
            adjacency.data,
            ~jnp.all((adjacency.data >= 0) & (adjacency.data < jnp.inf)),
            "gophax.jaxscape.LCPDistance: a permeability is negative, infinite or NaN. "
            "Use 0 for a barrier.",
        )
        costs = jnp.where(data > 0, _reciprocal(jnp.where(data > 0, data, 1)), jnp.inf)
        return distances(costs, adjacency.indices, sources, adjacency.shape[0], targets=targets)


class ResistanceDistance(_Distance):
    """The effective resistance, where permeabilities are conductances. They must be symmetric.

    `solver` and `method` are accepted and not used: the answer is always exact.
    """

    solver: Any = None
    method: Any = None

    def init_preconditioner(self, graph: Any) -> None:
        """Return no state, as `init` does."""

    def _between(self, adjacency: BCOO, sources: jax.Array, targets: jax.Array) -> jax.Array:
        data = eqx.error_if(
            adjacency.data,
            _is_asymmetric(jax.lax.stop_gradient(adjacency)),
            "gophax.jaxscape.ResistanceDistance: the graph is not symmetric, so it has no "
            "resistances. Give GridGraph a symmetric function: fun=lambda x, y: (x + y) / 2.",
        )
        # An entry and its mirror image are parallel resistors, each with half the conductance.
        network = data / 2, adjacency.indices, sources, adjacency.shape[0]
        return resistance_distances(*network, targets=targets, mirrored=False)


def _is_asymmetric(matrix: BCOO) -> jax.Array:
    """Compare A x with Aᵀ x, for a pseudorandom x (Freivalds, 1977)."""
    x = 2 + jnp.sin(jnp.arange(matrix.shape[0], dtype=float))
    forward, backward = matrix @ x, x @ matrix
    return jnp.any(abs(forward - backward) > 1e-4 * abs(forward + backward))


def _negative_log(affinity: jax.Array) -> jax.Array:
    return -jnp.log(affinity)


class RSPDistance(_Distance):
    """The expected cost of a randomized shortest path, where permeabilities are affinities.

    `cost` is a BCOO matrix, or a function of the permeabilities. No cost may be negative.
    """

    theta: jax.Array | float
    cost: Callable[[jax.Array], jax.Array] | BCOO = eqx.field(default_factory=lambda: _negative_log)

    def cost_matrix(self, graph: Any) -> BCOO:
        """Return the cost of each edge."""
        return self._costs_on(graph.get_adjacency_matrix())

    def _costs_on(self, adjacency: BCOO) -> BCOO:
        if not callable(self.cost):
            return self.cost
        present = adjacency.data != 0
        data = jnp.where(present, self.cost(jnp.where(present, adjacency.data, 1)), 0)
        return BCOO((data, adjacency.indices), shape=adjacency.shape)

    def _between(self, adjacency: BCOO, sources: jax.Array, targets: jax.Array) -> jax.Array:
        affinities, edges = edge_list(adjacency)
        matrix = self._costs_on(adjacency)
        if not callable(self.cost):
            if matrix.shape != adjacency.shape:
                wanted = f"{list(adjacency.shape)}, as the graph's"
                raise door.wrong_shape("jaxscape.RSPDistance", "cost", matrix.shape, wanted)
            # The costs may be stored in any order. Put a zero for each of the graph's edges before
            # them, so that `edge_list` adds each cost to its edge's zero, as a duplicate.
            data = jnp.concatenate([jnp.zeros(adjacency.nse, matrix.dtype), matrix.data])
            indices = jnp.concatenate([adjacency.indices, matrix.indices])
            matrix = BCOO((data, indices), shape=matrix.shape)
        costs, nodes = edge_list(matrix)[0][: adjacency.nse], adjacency.shape[0]
        walks = costs, affinities, edges, targets, nodes
        return expected_costs(*walks, theta=self.theta, sources=sources).T
