"""The survey's entries for graphs, on grids and rasters with random weights.

For shortest paths and soft distances, SciPy is handed a ready CSR matrix. For expected costs,
resistances and currents, its time includes building the matrix. Where gophax finds routes or
assigns traffic, SciPy finds only distances.

RoutingKit's time includes taking new weights, but not ordering the graph. In dijkstra3d, a step
has the cost of the cell that it enters, so its paths differ from ours, though the work is alike.
"""

import importlib.util
import itertools
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import dijkstra
from scipy.sparse.linalg import splu

from benchmarks import peers
from benchmarks.problems import grid_edges
from benchmarks.solves import laplacian, superlu
from benchmarks.survey.entry import Array, Draw, Entry, Function, Prepared
from gophax import graph


def network(d: Draw, most: int = 8) -> tuple[Array, Array, Array, Array, int]:
    """Weights, edges, sources, as many targets, and the number of nodes."""
    side = round((d.n / 4) ** 0.5) + 1
    edges, nodes = grid_edges(side), side * side
    count = d.between(1 + most // 16, most)
    sources, targets = (
        d.rng.permutation(nodes).astype(np.int32)[: min(count, nodes // 2) * 2].reshape(2, -1)
    )
    return d.uniform(len(edges)), edges, sources, targets, nodes


def circuit(d: Draw) -> tuple[Array, Array, Array, Array, int]:
    conductance, edges, sources, targets, nodes = network(d)
    return conductance[: len(edges) // 2], edges[: len(edges) // 2], sources, targets, nodes


def raster(d: Draw) -> tuple[Array, Array, Array]:
    side = round((d.n / 4) ** 0.5) + 1
    cells = d.rng.permutation(side * side).astype(np.int32)[: 2 * d.between(1, 4)]
    return d.uniform(side, side), *np.stack(np.divmod(cells, side), -1).reshape(2, -1, 2)


def adjacency(weights: Array, edges: Array, nodes: int) -> Any:
    return sp.csr_array((weights.astype(float), edges.T), (nodes, nodes))


def on_network(search: Function) -> dict[str, Prepared]:
    def prepare(weights: Array, edges: Array, sources: Array, targets: Array, nodes: int) -> Any:
        return partial(search, adjacency(weights, edges, nodes), sources, targets)

    return {"SciPy": Prepared(prepare)}


def with_routingkit(search: Function, paired: bool = False) -> dict[str, Prepared]:
    def prepare(weights: Array, edges: Array, sources: Array, targets: Array, nodes: int) -> Any:
        if not peers.module("routingkit_cch"):
            return None
        from benchmarks.graph import Network  # which needs scikit-image
        from benchmarks.many_searches import routingkit

        points = np.stack(np.divmod(np.arange(nodes), round(nodes**0.5)), -1).astype(float)
        found = routingkit(Network(weights, edges, nodes), points, sources, targets, paired)
        return found["RoutingKit"]

    return on_network(search) | {"RoutingKit": Prepared(prepare)}


def step_costs(cost: Array, tails: Array, heads: Array) -> Array:
    ends = cost[*tails.T].astype(float) + cost[*heads.T]
    return np.linalg.norm(heads - tails, axis=-1).T * ends / 2


def on_raster(search: Function) -> dict[str, Prepared]:
    def prepare(cost: Array, *cells: Array) -> Any:
        edges = graph.grid_edges(cost.shape)
        weights = step_costs(cost, *np.stack(np.divmod(edges.T, len(cost)), -1))
        nodes = [np.ravel_multi_index(tuple(x.T), cost.shape) for x in cells]
        return partial(search, adjacency(weights, edges, cost.size), *nodes)

    return {"SciPy": Prepared(prepare)}


def with_dijkstra3d(search: Function, paired: bool = False) -> dict[str, Prepared]:
    def prepare(cost: Array, sources: Array, targets: Array) -> Any:
        if not (peer := peers.module("dijkstra3d")):
            return None
        field, pairs = (
            np.asfortranarray(cost),
            list(zip(sources.tolist(), targets.tolist(), strict=True)),
        )
        if paired:
            return lambda: [peer.dijkstra(field, *pair, connectivity=8) for pair in pairs]
        return lambda: [peer.distance_field(field, tuple(s), connectivity=8) for s, _ in pairs]

    return on_raster(search) | {"dijkstra3d": Prepared(prepare)}


def to_all(m: Any, sources: Array, _: Array) -> Array:
    return dijkstra(m, indices=sources)


def table(m: Any, sources: Array, targets: Array) -> Array:
    return dijkstra(m, indices=sources)[:, targets]


def in_pairs(m: Any, sources: Array, targets: Array) -> Array:
    return table(m, sources, targets).diagonal()


def nearest(m: Any, sources: Array, _: Array) -> Array:
    found = dijkstra(m, indices=sources, min_only=True, return_predecessors=True)[2]
    places = np.empty(m.shape[0], np.int32)
    places[sources] = np.arange(len(sources))
    return places[found]


def route_costs(cells: Array, cost: Array, *_: Array) -> Array:
    routes = [route[route[:, 0] >= 0] for route in np.asarray(cells)]
    return np.array([step_costs(cost, route[:-1], route[1:]).sum() for route in routes])


def soft(m: Any, sources: Array, _: Array) -> Array:
    """With Z = (I - exp(-W / τ))⁻¹, the walks that never return to s sum to Z[s] / Z[s, s]."""
    steps = sp.csr_array((np.exp(-m.data / TEMPERATURE), m.indices, m.indptr), m.shape)
    sums, own = _columns(splu((sp.eye_array(m.shape[0]) - steps).T.tocsc()), sources)
    return -TEMPERATURE * np.log(sums / sums[own]).T


def expected(
    costs: Array, edges: Array, goals: Array, _: Array, nodes: int, affinities: Array = None
) -> Array:
    weights = (
        np.exp(-THETA * costs.astype(float)) / np.bincount(edges[:, 0], affinities)[edges[:, 0]]
    )
    weights *= 1 if affinities is None else affinities
    factors = splu((sp.eye_array(nodes) - adjacency(weights, edges, nodes)).tocsc())
    sums, own = _columns(factors, goals)
    means = factors.solve(adjacency(weights * costs, edges, nodes) @ sums) / sums
    return (means - means[own]).T


def _columns(factors: Any, nodes: Array) -> tuple[Array, tuple[Array, Array]]:
    """Some columns of an inverse, and the places in them of its diagonal."""
    units, own = np.zeros((factors.shape[0], len(nodes))), (nodes, np.arange(len(nodes)))
    units[own] = 1
    return factors.solve(units), own


def grounded(conductance: Array, edges: Array, ends: Array, nodes: int) -> Array:
    """The potentials when a unit flows from each of `ends` to the ground, by way of node 0."""
    a = laplacian((edges, nodes), conductance.astype(float), leak=0)
    a[0, 0] += 1
    return _columns(superlu(a.tocsc()), ends)[0]


def resistances(c: Array, edges: Array, sources: Array, targets: Array, nodes: int) -> Array:
    ends, count = np.append(sources, targets), len(sources)
    green = grounded(c, edges, ends, nodes)[ends]
    own = green.diagonal()
    return own[:count, None] + own[count:] - 2 * green[:count, count:]


def currents(c: Array, edges: Array, sources: Array, targets: Array, nodes: int) -> Array:
    potentials = np.subtract(*np.hsplit(grounded(c, edges, np.append(sources, targets), nodes), 2))
    return c * abs(potentials[edges[:, 0]] - potentials[edges[:, 1]]).sum(1)


def steps(_: int) -> Array:
    moves = sorted(itertools.product([-1, 0, 1], repeat=2), key=lambda move: np.dot(move, move))
    return np.array(moves[1:])


def raster_edges(shape: tuple[int, int]) -> Array:
    cells = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
    kept = {-1: slice(1, None), 0: slice(None), 1: slice(-1)}
    pairs = [(cells[kept[i], kept[j]], cells[kept[-i], kept[-j]]) for i, j in steps(8)]
    return np.concatenate([np.stack(pair, -1).reshape(-1, 2) for pair in pairs])


def landscape(d: Draw) -> tuple[Array, Array, Array]:
    """A raster of permeabilities below 1, and the numbers of some sources and targets."""
    cells, *ends = raster(d)
    return 0.9 * cells, *(x[:, 0] * len(cells) + x[:, 1] for x in ends)


def _links(cells: Array) -> tuple[Array, Array]:
    """The mean permeability of each pair of neighbours, and those pairs in both directions."""
    edges, cells = grid_edges(len(cells)), cells.ravel().astype(float)
    return (cells[edges[:, 0]] + cells[edges[:, 1]]) / 2, edges


def least_costs(cells: Array, sources: Array, targets: Array) -> Any:
    means, edges = _links(cells)
    return partial(to_all, adjacency(1 / means, edges, cells.size), sources, targets)


def landscape_resistances(cells: Array, sources: Array, targets: Array) -> Array:
    means, edges = (x[: len(x) // 2] for x in _links(cells))
    return resistances(means, edges, sources, targets, cells.size)


def landscape_walks(cells: Array, sources: Array, targets: Array) -> Array:
    means, edges = _links(cells)
    return expected(-np.log(means), edges, targets, sources, cells.size, means).T


def jaxscape_entries() -> list[Entry]:
    from jaxscape import GridGraph

    from gophax.jaxscape import LCPDistance, ResistanceDistance, RSPDistance

    grid = partial(GridGraph, fun=lambda x, y: (x + y) / 2)
    lcp, resistance, rsp = LCPDistance(), ResistanceDistance(), RSPDistance(THETA)
    return [
        Entry(
            "jaxscape.LCPDistance",
            landscape,
            {"SciPy": Prepared(least_costs)},
            ours=lambda cells, sources, _: lcp(grid(cells), sources),
            share=0.2,
        ),
        Entry(
            "jaxscape.ResistanceDistance",
            landscape,
            {"SciPy": landscape_resistances},
            ours=lambda cells, sources, targets: resistance(grid(cells), sources, targets),
            cached=True,
            share=0.1,
        ),
        Entry(
            "jaxscape.RSPDistance",
            landscape,
            {"SciPy": landscape_walks},
            ours=lambda cells, _, targets: rsp(grid(cells), targets=targets),
            cached=True,
            share=0.05,
        ),
    ]


def from_sources(function: Function, **options: Any) -> Function:
    return lambda w, edges, sources, _, nodes: function(w, edges, sources, nodes, **options)


def to_targets(function: Function) -> Function:
    return lambda w, edges, sources, ends, nodes: function(w, edges, sources, nodes, targets=ends)


def entry(name: str, inputs: Function, peers: Any, ours: Function | None, **more: Any) -> Entry:
    return Entry(f"graph.{name}", inputs, peers, ours=ours, **{"share": 0.2, **more})


TEMPERATURE, THETA = 0.1, 0.05  # the sums over walks converge, and do not underflow in float64

ENTRIES = [
    entry("distances", network, on_network(to_all), from_sources(graph.distances)),
    entry(
        "distances/table",
        lambda d: network(d, 128),
        with_routingkit(table),
        to_targets(graph.distances),
        share=0.04,
    ),
    entry(
        "predecessors",
        network,
        on_network(lambda m, s, _: dijkstra(m, indices=s, return_predecessors=True)[1].clip(-1)),
        from_sources(graph.predecessors),
        decode=lambda found, _, edges, *__: np.pad(edges[:, 0], (0, 1), constant_values=-1)[found],
    ),
    entry("nearest_source", network, on_network(nearest), from_sources(graph.nearest_source)),
    entry(
        "routes",
        network,
        with_routingkit(in_pairs, paired=True),
        lambda *inputs: graph.routes(*inputs, max_length=4 * round(inputs[-1] ** 0.5)),
        decode=lambda found, weights, *_: np.pad(weights, (0, 1))[found].sum(-1),
    ),
    entry(
        "assign",
        network,
        with_routingkit(table),
        lambda w, edges, *rest: graph.assign(w, edges, np.ones([len(rest[0])] * 2, w.dtype), *rest),
        decode=lambda found, *_: found[1],
    ),
    entry(
        "soft_distances",
        network,
        on_network(soft),
        from_sources(graph.soft_distances, temperature=TEMPERATURE),
        cached=True,
        share=0.05,
    ),
    entry(
        "expected_costs",
        network,
        {"SciPy": expected},
        lambda w, edges, goals, _, nodes: graph.expected_costs(
            w, np.ones(w.shape, w.dtype), edges, goals, nodes, theta=THETA
        ),
        cached=True,
        share=0.05,
    ),
    entry(
        "resistance_distances",
        circuit,
        {"SciPy": resistances},
        to_targets(graph.resistance_distances),
        cached=True,
        share=0.1,
    ),
    entry("currents", circuit, {"SciPy": currents}, None, cached=True, share=0.1),
    entry(
        "grid_distances",
        raster,
        with_dijkstra3d(to_all),
        lambda c, s, _: graph.grid_distances(c, s),
    ),
    entry(
        "grid_nearest_source",
        raster,
        on_raster(nearest),
        lambda cost, sources, _: graph.grid_nearest_source(cost, sources),
    ),
    entry(
        "grid_routes",
        raster,
        with_dijkstra3d(in_pairs, paired=True),
        lambda cost, *cells: graph.grid_routes(cost, *cells, max_length=4 * len(cost)),
        decode=route_costs,
    ),
    entry(
        "edge_list",
        lambda d: (adjacency(*(net := network(d))[:2], net[-1]).astype(d.dtype),),
        {"SciPy": lambda m: (m.data, np.stack(m.tocoo().coords, 1))},
        None,
        share=1,
    ),
    entry(
        "grid_edges", lambda d: (raster(d)[0].shape,), {"NumPy": raster_edges}, None, traced=False
    ),
    entry("grid_steps", lambda _: (8,), {"NumPy": steps}, None, traced=False),
    *(jaxscape_entries() if importlib.util.find_spec("jaxscape") else []),
]
