"""Small graphs, and slow answers for them that share no code with gophax."""

import math

import networkx as nx
import numpy as np
from hypothesis import strategies as st


def parse(text):
    """Read edges written as `tail>head:weight`. Return the weights, edges and number of nodes."""
    rows = np.array([edge.replace(">", ":").split(":") for edge in text.split()], float)
    edges = rows[:, :2].astype(np.int32)
    return rows[:, 2], edges, int(edges.max()) + 1


def grid_edges(rows, columns):
    """Join each cell to its four neighbours. Cells are numbered row by row."""
    cells = np.arange(rows * columns, dtype=np.int32).reshape(rows, columns)
    pairs = [(cells[:, :-1], cells[:, 1:]), (cells[:-1], cells[1:])]
    forward = np.concatenate([np.stack(pair, -1).reshape(-1, 2) for pair in pairs])
    return np.concatenate([forward, forward[:, ::-1]])


@st.composite
def graphs(draw, weights, max_nodes=7):
    n = draw(st.integers(1, max_nodes))
    node = st.integers(0, n - 1)
    rows = draw(st.lists(st.tuples(weights, node, node), min_size=n - 1, max_size=4 * n))
    table = np.array(rows, float).reshape(-1, 3)
    return table[:, 0], table[:, 1:].astype(np.int64), n


def bellman_ford(weights, edges, source, n):
    """Return the distances, or None if the source reaches a negative cycle."""
    dist = np.full(n, np.inf)
    dist[source] = 0
    for _ in range(n):
        before = dist.copy()
        np.minimum.at(dist, edges[:, 1], before[edges[:, 0]] + weights)
        if np.array_equal(before, dist):
            return dist
    return None


def jacobian(weights, edges, source, n, ties):
    """The derivative of each distance by each weight, by listing every shortest path."""
    dist = bellman_ford(weights, edges, source, n)
    tight = nx.MultiDiGraph()
    tight.add_node(source)
    for e, ((u, v), w) in enumerate(zip(edges.tolist(), weights, strict=True)):
        if v != source and dist[v] < np.inf and dist[u] + w == dist[v]:
            tight.add_edge(u, v, key=e)
    hops = nx.shortest_path_length(tight, source)
    tight.remove_edges_from(
        [(u, v, e) for u, v, e in tight.edges if nx.has_path(tight, v, u) and hops[u] >= hops[v]]
    )
    first = {v: min(e for *_, e in tight.in_edges(v, keys=True)) for v in tight if v != source}
    result = np.zeros((n, len(weights)))
    for target in first:
        paths = list(nx.all_simple_edge_paths(tight, source, target))
        for path in paths:
            result[target, [e for *_, e in path]] += {
                "paths": 1 / len(paths),
                "split": math.prod(1 / tight.in_degree(v) for _, v, _ in path),
                "tree": all(e == first[v] for _, v, e in path),
            }[ties]
    return result


def walk_matrix(xp, weights, edges, source, n, temperature):
    """The dense matrix that extends each walk by one edge, never back to the source."""
    entering = np.eye(n)[edges[:, 1]] * (edges[:, 1:] != source)
    return (entering.T * xp.exp(-weights / temperature)) @ np.eye(n)[edges[:, 0]]


def soft_distances(xp, weights, edges, source, n, temperature):
    step = walk_matrix(xp, weights, edges, source, n, temperature)
    return -temperature * xp.log(xp.linalg.solve(np.eye(n) - step, np.eye(n)[source]))


def expected_costs(xp, cost, affinity, edges, goal, n, theta):
    """The mean cost to the goal, if a walk is as likely as its chance times exp(-theta cost).

    Such walks are a Markov chain that the goal absorbs, so the means solve a linear system.
    """
    tails, heads = edges.T
    leaving, entering = np.eye(n)[tails], np.eye(n)[heads]
    chance = affinity / (affinity @ leaving)[tails]
    weight = xp.where(tails == goal, 0, chance * xp.exp(-theta * cost))

    def solve(steps, right):
        return xp.linalg.solve(np.eye(n) - (leaving.T * steps) @ entering, right)

    total = solve(weight, np.eye(n)[goal])  # the weight of all walks from each node
    steps = weight * total[heads] / total[tails]
    return solve(steps, (steps * cost) @ leaving)
