"""Soft and randomized shortest paths."""

from gophax._core import labels
from gophax._core.arrays import Array, cast, is_jax, namespace
from gophax.graph import _operands, _ops


def soft_distances(
    weights: Array,
    edges: Array,
    sources: Array,
    num_nodes: int,
    *,
    temperature: Array,
    targets: Array | None = None,
) -> Array:
    """Return −τ log Σ exp(−cost / τ), over the walks that never return to their source.

    This is a smooth distance, which rises to `distances` as the temperature τ falls to 0. Its
    gradient is how often a walk is expected to use each edge. The other arguments, and the
    shape of the result, are those of `distances`.

    It is differentiable twice, in `weights` and in `temperature`. Where there are cycles, the
    sum diverges above some temperature, and that raises an error.
    """
    where, xp = "graph.soft_distances", namespace(weights, edges, sources, targets, temperature)
    weights, edges, num_nodes = _operands.graph(where, xp, weights, edges, num_nodes)
    query = _operands.query(where, xp, sources, targets, (num_nodes,))
    temperature = _operands.number(where, "temperature", temperature, weights.dtype)

    def at(weights: Array, temperature: Array) -> Array:
        operands = weights, edges, query.sources, query.targets, temperature
        call = _ops.Call(operands, query.keywords)
        return call.matrix(_ops.soft, query.shape, num_nodes=num_nodes, directed=True)

    if not is_jax(temperature):
        return at(weights, temperature)
    from gophax.graph._smooth_rules import through_temperature

    return through_temperature(at, weights, temperature)


def expected_costs(
    costs: Array,
    affinities: Array,
    edges: Array,
    goals: Array,
    num_nodes: int,
    *,
    theta: Array,
    sources: Array | None = None,
) -> Array:
    """Return the expected cost of a randomized shortest path from each node to each goal.

    A random walk leaves each node by an edge drawn in proportion to its affinity, and stops at the
    goal. A path is then drawn in proportion to its probability under that walk, times
    exp(−theta · cost) (Kivimäki, Shimbo and Saerens, 2014).

    Args:
        costs: `[..., E]`, at least 0. A cost that is inf or masked is no edge.
        affinities: `[..., E]`, at least 0. An affinity that is 0 or masked is no edge.
        edges: `[E, 2]`, the tail and head of each edge.
        goals: a node, or `[G]`.
        num_nodes: V, which must be static.
        theta: at least 0. At 0 the walk ignores the costs. As theta grows, the result falls
            to the length of a shortest path.
        sources: a node, or `[S]`, in place of all nodes. With few sources, many goals take little
            longer than one.

    Returns:
        `[..., G, V]` or `[..., G, S]`, in the type of the costs. It is differentiable twice, in
        `costs`, `affinities` and `theta`. A node with no walk to a goal is at inf, and has a zero
        derivative.
    """
    where, xp = "graph.expected_costs", namespace(costs, affinities, edges, goals, theta, sources)
    labels.require_aligned_edges(where, edges, costs=costs, affinities=affinities)
    costs, edges, num_nodes = _operands.graph(where, xp, costs, edges, num_nodes, "costs")
    affinities = _operands.affinities(where, xp, affinities, costs)
    query = _operands.query(where, xp, goals, sources, (num_nodes,), roles=("goals", "sources"))
    theta = _operands.number(where, "theta", theta, affinities.dtype)
    operands = cast(costs, affinities.dtype), affinities, edges, query.sources, theta
    if query.everywhere:
        op, call = _ops.expected, _ops.Call(operands, {"c": num_nodes})
    else:
        op, call = _ops.expected_from, _ops.Call((*operands, query.targets), {})
    return cast(call.matrix(op, query.shape, num_nodes=num_nodes), costs.dtype)
