"""Shortest paths in float32 under `jit`. Our times include building the adjacency lists.

SciPy is given a ready CSR matrix. It finds only distances, even where gophax also differentiates.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.testing import assert_allclose
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter
from scipy.sparse import csgraph, csr_array, eye_array
from scipy.sparse.linalg import splu, spsolve
from skimage.graph import MCP_Geometric

from benchmarks import peers
from benchmarks.harness import Case, Contest, jitted, matching
from benchmarks.problems import grid_edges
from gophax import graph

Array = NDArray[Any]


class Network(NamedTuple):
    weights: Array
    edges: Array
    nodes: int

    def matrix(self) -> Any:
        return csr_array((self.weights.astype(float), self.edges.T), (self.nodes,) * 2)


def uniform(*shape: int, low: float = 0.1) -> Array:
    return np.random.default_rng(0).uniform(low, 1, shape).astype(np.float32)


def grid(side: int = 500, weigh: Callable[[int], Array] = uniform) -> Network:
    edges = grid_edges(side)
    return Network(weigh(len(edges)), edges, side * side)


def unit_grid() -> Network:
    return grid(weigh=partial(np.ones, dtype=np.float32))


def decades_grid() -> Network:
    return grid(weigh=lambda n: 10 ** (60 * uniform(n, low=0) - 30))


def signed_grid() -> Network:
    """A third of the weights are negative, and no cycle is."""
    weights, edges, nodes = grid()
    height = 4 * uniform(nodes)
    return Network(weights + height[edges[:, 1]] - height[edges[:, 0]], edges, nodes)


def hubs() -> Network:
    """A million edges in random order, with degrees that follow a power law."""
    rng, nodes = np.random.default_rng(0), 250_000
    forward = (nodes * rng.random((500_000, 2)) ** [4, 1]).astype(np.int32)
    edges = rng.permutation(np.unique(np.concatenate([forward, forward[:, ::-1]]), axis=0))
    return Network(uniform(len(edges)), edges, nodes)


def spaced(count: int, nodes: int) -> Array:
    return np.arange(count, dtype=np.int32) * (nodes // count)


def search(make: Callable[[], Network], count: int = 1) -> Contest:
    net = make()
    sources = spaced(count, net.nodes)
    ours = jitted(partial(graph.distances, num_nodes=net.nodes), *net[:2], sources)
    if net.weights.min() < 0:
        # SciPy's methods for negative weights take V·E steps, so check Bellman's equations instead.
        return Contest(ours, partial(check_tight, net))
    peer = partial(csgraph.dijkstra, net.matrix(), indices=sources)
    return matching(ours, {"SciPy": peer}, rtol=1e-7)


def check_tight(net: Network, found: Any) -> None:
    dist, best = np.asarray(found[0], float), np.full(net.nodes, np.inf)
    np.minimum.at(best, net.edges[:, 1], dist[net.edges[:, 0]] + net.weights)
    assert_allclose(dist, np.append(0, best[1:]), atol=1e-4)


def check_gradient(weights: Array, total: float, found: Any) -> None:
    """A distance is homogeneous in the weights, so it is their dot product with its gradient."""
    value, gradient = found
    assert_allclose([value, np.vdot(weights.astype(float), gradient)], total, rtol=1e-5)


def gradient(make: Callable[[], Network]) -> Contest:
    net = make()
    total = jax.value_and_grad(lambda w, edges: graph.distances(w, edges, 0, net.nodes).sum())
    peer = partial(csgraph.dijkstra, net.matrix(), indices=0)
    check = partial(check_gradient, net.weights, peer().sum())
    return Contest(jitted(total, *net[:2]), check, {"SciPy": peer})


def windows(count: int = 2500, side: int = 41) -> Contest:
    """Distances from the middle of each window, which is a small grid with weights of its own."""
    edges, nodes = grid_edges(side), side * side
    weights = uniform(count, len(edges))
    matrices = [Network(w, edges, nodes).matrix() for w in weights]

    def peer() -> list[Any]:
        return [csgraph.dijkstra(m, indices=[nodes // 2])[0] for m in matrices]

    mapped = jax.vmap(lambda w, e: graph.distances(w, e, nodes // 2, nodes), (0, None))
    return matching(jitted(mapped, weights, edges), {"SciPy": peer}, rtol=1e-7)


def raster(side: int, axes: int = 2, differentiate: bool = False) -> Contest:
    """Distances from the middle, with steps to every cell that touches, even at a corner."""
    cost, source = uniform(*[side] * axes), (side // 2,) * axes

    def peer() -> Any:
        return MCP_Geometric(cost).find_costs([source])[0]

    find = partial(graph.grid_distances, sources=source, neighbors=3**axes - 1)
    rivals = {"MCP_Geometric": peer}
    # In dijkstra3d, a step has the cost of the voxel that it enters, so only its time is compared.
    if axes == 3 and (dijkstra3d := peers.module("dijkstra3d")):
        rivals["dijkstra3d"] = partial(dijkstra3d.distance_field, np.asfortranarray(cost), source)
    if differentiate:
        ours = jitted(jax.value_and_grad(lambda c: find(c).sum()), cost)
        return Contest(ours, partial(check_gradient, cost, peer().sum()), rivals)
    return matching(jitted(find, cost), rivals, rtol=1e-6)


def soft(side: int, temperature: float) -> Contest:
    """The peer solves for the sums over walks directly, which underflow on a larger grid."""
    net = grid(side)

    def peer() -> Any:
        step = net.matrix().T.tocsr()
        step.data = np.exp(-step.data / temperature)
        step.data[: step.indptr[1]] = 0
        sums = spsolve((eye_array(net.nodes) - step).tocsc(), np.eye(1, net.nodes)[0])
        return -temperature * np.log(sums)

    find = partial(graph.soft_distances, sources=0, num_nodes=net.nodes, temperature=temperature)
    return matching(jitted(find, *net[:2]), {"spsolve": peer}, rtol=1e-5)


def plateaus(side: int = 500) -> Contest:
    """Half the cells cost nothing. The peer is our own search of a raster with no such cells."""
    noise = np.random.default_rng(1).normal(size=(side, side)).astype(np.float32)
    cost, find = np.maximum(noise, 0), partial(graph.grid_distances, sources=(0, 0))
    expected = MCP_Geometric(cost).find_costs([(0, 0)])[0]
    rivals = {"no zeros": jitted(find, abs(noise))}
    return Contest(jitted(find, cost), lambda d: assert_allclose(d, expected, rtol=1e-6), rivals)


def uphill(side: int = 1000) -> Contest:
    """Hours on foot over hills, by Tobler's hiking function."""
    height = gaussian_filter(np.random.default_rng(0).normal(size=(side, side)), 12)
    height *= 0.15 / np.diff(height).std()
    steps, edges = graph.grid_steps(8), graph.grid_edges(height.shape)
    lengths = np.linalg.norm(steps, axis=1)[:, None, None]
    slopes = np.stack([np.roll(height, -step, (0, 1)) - height for step in steps]) / lengths
    cost = (lengths * np.exp(3.5 * abs(slopes + 0.05)) / 6).astype(np.float32)
    heads = np.indices(height.shape) + steps[..., None, None]
    inside = ((heads >= 0) & (heads < side)).all(1)
    matrix, middle = Network(cost[inside], edges, side * side).matrix(), side // 2
    peer = partial(csgraph.dijkstra, matrix, indices=middle * side + middle)
    ours = jitted(partial(graph.grid_distances, sources=(middle, middle), per_step=True), cost)
    return Contest(ours, lambda d: assert_allclose(d.ravel(), peer(), rtol=1e-6), {"SciPy": peer})


def pairs(count: int = 1000, side: int = 500) -> Contest:
    cost, (sources, targets) = uniform(side, side), (side * uniform(2, count, 2, low=0)).astype(int)

    def total(cost: Array) -> Any:
        return graph.grid_distances(cost, sources, targets=targets, paired=True).sum()

    ours = jitted(jax.value_and_grad(total), cost)
    return Contest(ours, lambda found: check_gradient(cost, found[0], found))


def roads(side: int = 173) -> Network:
    """A grid of two-way streets with a quarter missing, and faster avenues on every tenth line."""
    rng, streets = np.random.default_rng(0), np.split(grid_edges(side), 2)[0]
    rows, columns = np.divmod(streets, side)
    avenue = (rows % 10 == 0).all(1) | (columns % 10 == 0).all(1)
    kept = avenue | (rng.random(len(streets)) > 0.3)
    times = (rng.uniform(0.5, 1.5, len(streets)) / np.where(avenue, 3, 1)).astype(np.float32)
    edges = np.concatenate([streets[kept], streets[kept, ::-1]])
    return Network(np.tile(times[kept], 2), edges, side * side)


def expected(theta: float, side: int = 300, count: int = 16) -> Contest:
    """The expected costs of random walks to `count` goals. The peer factors once, and solves twice
    for all the goals. Its sums over walks underflow if θ ≥ 1."""
    edges, nodes = graph.grid_edges((side, side), 4), side * side
    affinity, goals = uniform(nodes)[edges[:, 1]], spaced(count, nodes) + side // 3
    cost = -np.log(affinity)
    chance = affinity / np.bincount(edges[:, 0], affinity)[edges[:, 0]]
    weight = chance * np.exp(-theta * cost.astype(float))
    system = (eye_array(nodes) - Network(weight, edges, nodes).matrix()).tocsc()
    weighted, ends = Network(weight * cost, edges, nodes).matrix(), (goals, np.arange(count))

    def peer() -> Any:
        factors, units = splu(system), np.zeros((nodes, count))
        units[ends] = 1
        sums = factors.solve(units)
        means = factors.solve(weighted @ sums) / sums
        return (means - means[ends]).T

    find = partial(graph.expected_costs, goals=goals, num_nodes=nodes, theta=theta)
    return matching(jitted(find, cost, affinity, edges), {"splu": peer}, rtol=1e-5)


CASES = [
    Case("500×500 grid, one source", partial(search, grid), bar=2, memory=True),
    Case("500×500 grid, one source, with gradient", partial(gradient, grid), bar=2, memory=True),
    Case("500×500 grid, 32 sources", partial(search, grid, 32), bar=4),
    Case("500×500 unit grid, with gradient", partial(gradient, unit_grid), bar=1.5, megabytes=100),
    Case("500×500 grid, weights over 60 decades", partial(search, decades_grid), bar=1),
    Case("500×500 grid, negative weights", partial(search, signed_grid)),
    Case("250,000 nodes with hubs, one source", partial(search, hubs), bar=1),
    Case("2,500 windows of 41×41, by vmap", windows),
    Case("1000×1000 raster", partial(raster, 1000), bar=4, memory=True),
    Case("1000×1000 raster, with gradient", partial(raster, 1000, differentiate=True), memory=True),
    Case("500×500 raster, half of it free", plateaus, bar=1 / 3),
    Case("500×500 raster, 1,000 pairs, with gradient", pairs, megabytes=50),
    Case("100×100×100 volume, 26 neighbours", partial(raster, 100, 3), bar=5, memory=True),
    Case("1000×1000 terrain, uphill costs", uphill, bar=3, memory=True),
    Case("soft distances, 200×200 grid, temperature 0.2", partial(soft, 200, 0.2), memory=True),
    Case("expected costs, 300×300 raster, 16 goals", partial(expected, 0.01), bar=1, memory=True),
    Case("1600×1600 grid, one source", partial(search, partial(grid, 1600)), memory=True),
    Case("1600×1600 grid, with gradient", partial(gradient, partial(grid, 1600)), memory=True),
    Case("3200×3200 raster", partial(raster, 3200), memory=True),
]
