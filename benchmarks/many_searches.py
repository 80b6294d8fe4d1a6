"""Many searches of one network, in float32 under `jit`.

Our time includes the gradient, and each call has weights that no earlier call had. The peers find
values alone. Neither side's time includes the analysis of the network's pattern.
"""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.testing import assert_allclose
from scipy.sparse import csgraph, csr_array
from scipy.spatial import Delaunay

from benchmarks import peers
from benchmarks.graph import Array, Network, grid, roads, uniform
from benchmarks.harness import Call, Case, Contest
from gophax import graph

UNITS = 100_000  # RoutingKit's weights are integers, with this many to one of ours


def with_new_weights(function: Callable[..., Any], weights: Array, *args: Any) -> Call:
    """Return a call giving `(weights, function(weights, *args))`, with new weights each time."""

    def step(count: Any, weights: Any, *args: Any) -> Any:
        weights = weights * (1 + count * 2.0**-20)
        return weights, function(weights, *args)

    counter, args = itertools.count(), jax.device_put((weights, *args))
    compiled = jax.jit(step).lower(0.0, *args).compile()
    return lambda: jax.block_until_ready(compiled(float(next(counter)), *args))


def with_gradient(find: Callable[..., Any]) -> Callable[..., Any]:
    """Return a function that gives the sum of the finite distances, and its gradient."""

    def total(*args: Any) -> Any:
        dist = find(*args)
        return jnp.where(dist < np.inf, dist, 0).sum()

    return jax.value_and_grad(total)


def check_euler(weights: Array, gradient: Array, total: Any) -> None:
    """A distance is homogeneous in the weights, so it is their dot product with its gradient."""
    assert_allclose(np.vdot(np.asarray(weights, float), gradient), total, rtol=1e-4)


def check_rows(net: Network, sources: Array, columns: Any, dist: Array) -> None:
    """Compare the first rows with SciPy's. `columns` picks the targets from SciPy's result."""
    expected = csgraph.dijkstra(net.matrix(), indices=sources[:4])[columns]
    assert_allclose(dist[:4], expected, rtol=1e-4)


def streets(side: int) -> tuple[Network, Array]:
    """The roads of a city, and their nodes' coordinates."""
    return roads(side), np.indices((side, side)).reshape(2, -1).T / side


def country(nodes: int) -> tuple[Network, Array]:
    """Two-way roads between random points: a spanning tree and a fifth of the other Delaunay edges.

    A node has 2.8 neighbours on average, and the nodes' numbers are in no order.
    """
    rng = np.random.default_rng(0)
    points = rng.random((nodes, 2))
    first, heads = Delaunay(points).vertex_neighbor_vertices
    tails = np.repeat(np.arange(nodes), np.diff(first))
    lengths = np.linalg.norm(points[tails] - points[heads], axis=1) * nodes**0.5
    tree = csgraph.minimum_spanning_tree(csr_array((lengths, heads, first)))
    kept = (tails < heads) & (((tree + tree.T)[tails, heads] > 0) | (rng.random(len(heads)) < 0.2))
    edges = np.stack([tails, heads], axis=1)[kept].astype(np.int32)
    times = np.tile(lengths[kept], 2) * rng.uniform(0.5, 1.5, 2 * len(edges))
    return Network(times.astype(np.float32), np.concatenate([edges, edges[:, ::-1]]), nodes), points


def drawn(net: Network, count: int) -> Array:
    """A row of `count` random sources, and a row of as many random targets."""
    return np.random.default_rng(1).integers(net.nodes, size=(2, count), dtype=np.int32)


def routingkit(
    net: Network, points: Array, sources: Array, targets: Array, paired: bool
) -> dict[str, Call]:
    """A peer that times RoutingKit's customisation and queries. Its order uses the coordinates."""
    if not (kit := peers.module("routingkit_cch")):
        return {}
    tails, heads = net.edges.T.tolist()
    order = kit.compute_order_inertial(net.nodes, tails, heads, *points.T.tolist())
    weights = np.rint(net.weights * UNITS).astype(int).tolist()
    metric = kit.CCHMetric(kit.CCH(order, tails, heads, False), weights)
    starts, ends = sources.tolist(), targets.tolist()

    def peer() -> list[Any]:
        metric.reset(weights)
        if paired:
            query = kit.CCHQuery(metric)
            return [query.run(s, t).distance for s, t in zip(starts, ends, strict=True)]
        return list(map(kit.CCHOneToMany(metric, ends).distances_from, starts))

    return {"RoutingKit": peer}


def scipy(net: Network, sources: Array) -> tuple[dict[str, Call], float]:
    """A peer that runs SciPy from a sample of the sources, and that sample's share of the work."""
    sample = sources[: max(4_000_000 // net.nodes, 4)]
    peer = partial(csgraph.dijkstra, net.matrix(), indices=sample)
    return {"SciPy": peer}, len(sample) / len(sources)


def table(net: Network, points: Array | None, count: int, paired: bool = False) -> Contest:
    """Distances from `count` sources to `count` targets or, if `paired`, each to its own target.
    The peer is RoutingKit if `points` gives the nodes' coordinates, and otherwise SciPy."""
    sources, targets = drawn(net, count)
    find = partial(graph.distances, num_nodes=net.nodes, targets=targets, paired=paired)
    ours = with_new_weights(with_gradient(find), net.weights, net.edges, sources)

    def check(answer: Any) -> None:
        weights, (total, gradient) = answer
        columns = (range(4), targets[:4]) if paired else (..., targets)
        check_rows(net, sources, columns, find(net.weights, net.edges, sources))
        check_euler(weights, gradient, total)

    if points is None:
        return Contest(ours, check, *scipy(net, sources))
    return Contest(ours, check, routingkit(net, points, sources, targets, paired))


def windows(count: int, side: int = 41) -> Contest:
    net = grid(side)
    weights, sources = uniform(count, len(net.edges)), np.arange(net.nodes)
    find = jax.value_and_grad(lambda w, edges: graph.distances(w, edges, sources, net.nodes).sum())

    def check(answer: Any) -> None:
        last, (total, gradient) = jax.tree.map(lambda x: x[-1], answer)
        expected = csgraph.dijkstra(net._replace(weights=np.asarray(last)).matrix()).sum()
        assert_allclose(total, expected, rtol=1e-4)
        check_euler(last, gradient, expected)

    ours = with_new_weights(jax.vmap(find, (0, None)), weights, net.edges)
    return Contest(ours, check, {"SciPy": partial(csgraph.dijkstra, net.matrix())}, 1 / count)


def traffic(side: int, count: int = 1000) -> Contest:
    net, demand = roads(side), uniform(count, count)
    zones = drawn(net, count)[0]
    # A few zones are cut off by the missing streets.
    load = partial(graph.assign, num_nodes=net.nodes, unreachable="drop")
    ours = with_new_weights(load, net.weights, net.edges, demand, zones, zones)

    def check(answer: Any) -> None:
        weights, (flows, dist) = answer
        check_rows(net, zones, (..., zones), dist)
        check_euler(weights, flows, np.vdot(demand.astype(float), np.nan_to_num(dist, posinf=0)))

    return Contest(ours, check, *scipy(net, zones))


def case(title: str, prepare: Callable[[], Contest], bar: float | None = None) -> Case:
    return Case(title, prepare, bar, memory=True)


CASES = [
    case("100,000 nodes of street, 1,000 by 1,000", lambda: table(*streets(316), 1000), 2),
    case("100,000 nodes of street, 5,000 pairs", lambda: table(*streets(316), 5000, True), 2),
    case("100,000 nodes of country, 1,000 by 1,000", lambda: table(*country(10**5), 1000), 2),
    case("100,000 nodes of country, 5,000 pairs", lambda: table(*country(10**5), 5000, True), 2),
    case("500×500 grid, 256 by 256", lambda: table(grid(), None, 256), 20),
    case("all pairs in 16 windows of 41×41", partial(windows, 16), 12),
    case("assign, 1,000 zones on 30,000 nodes of street", partial(traffic, 173), 50),
    case(
        "a million nodes of country, 1,000 by 1,000", lambda: table(country(10**6)[0], None, 1000)
    ),
    case(
        "a million nodes of country, 5,000 pairs",
        lambda: table(country(10**6)[0], None, 5000, True),
    ),
    case("1600×1600 grid, 256 by 256", lambda: table(grid(1600), None, 256)),
    case("all pairs in 160 windows of 41×41", partial(windows, 160)),
    case("assign, 1,000 zones on 300,000 nodes of street", partial(traffic, 548)),
]
