"""Pairs, closed nodes, routes, nearest sources and traffic, on edge lists."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from gophax import graph
from tests.graph import oracles
from tests.graph.oracles import grid_edges, parse

inf = np.inf
TIED = oracles.graphs(st.sampled_from([0, 1, 1, 2, 3, inf]))


@pytest.fixture
def jax(x64):
    return pytest.importorskip("jax")


def network(seed=0):
    edges = grid_edges(4, 5)
    return np.random.default_rng(seed).integers(1, 4, len(edges)).astype(float), edges, 20


def opened(weights, edges, closed, source):
    """The weights that a search from this source can use."""
    tails, heads = edges.T
    return np.where(
        closed[tails] & (tails != source) | closed[heads] & (heads == source), inf, weights
    )


def draw_nodes(data, n, count):
    return np.array(data.draw(st.lists(st.integers(0, n - 1), min_size=count, max_size=count)))


def draw_closed(data, n):
    return np.isin(np.arange(n), draw_nodes(data, n, data.draw(st.integers(0, 3))))


def test_zones():
    weights, edges, n = parse("0>1:1 1>2:1 0>3:2 3>2:2")
    zones = [True, True, True, False]
    assert_array_equal(graph.distances(weights, edges, 0, n, no_through=zones), [0, 1, 4, 2])
    flows, found = graph.assign(weights, edges, [5, 7], 0, [1, 2], n, no_through=zones)
    assert (flows.tolist(), found.tolist()) == ([5, 0, 7, 7], [1, 4])


@settings(max_examples=150)
@given(TIED | oracles.graphs(st.integers(-1, 5)), st.booleans(), st.data())
def test_assign_against_a_list_of_all_paths(case, directed, data):
    weights, edges, n = case
    sources, targets, closed = draw_nodes(data, n, 4), draw_nodes(data, n, 4), draw_closed(data, n)
    ties = data.draw(st.sampled_from(["split", "paths"]))
    arcs = edges if directed else np.vstack([edges, edges[:, ::-1]])
    usable = [opened(np.resize(weights, len(arcs)), arcs, closed, s) for s in sources]
    rows = [oracles.bellman_ford(w, arcs, s, n) for w, s in zip(usable, sources, strict=True)]
    demand, options = np.arange(16.0).reshape(4, 4), {"directed": directed, "no_through": closed}
    if any(row is None for row in rows):
        with pytest.raises(ValueError, match="negative cycle"):
            graph.distances(weights, edges, sources, n, **options)
        return
    use = np.stack(
        [
            oracles.jacobian(w, arcs, s, n, ties)[targets]
            for w, s in zip(usable, sources, strict=True)
        ]
    )
    use = use.reshape(4, 4, 2 - directed, len(edges)).sum(2)
    arguments = sources, targets, n
    if np.isinf(np.stack(rows)[:, targets]).any():
        with pytest.raises(ValueError, match="no path leads"):
            graph.assign(weights, edges, demand + 1, *arguments, **options)
        options["unreachable"] = "drop"
    flows, found = graph.assign(weights, edges, demand, *arguments, ties=ties, **options)
    assert_array_equal(found, np.stack(rows)[:, targets])
    assert_allclose(flows, np.einsum("st,ste->e", demand, use))
    flows, pairs = graph.assign(
        weights, edges, demand[1], *arguments, ties=ties, paired=True, **options
    )
    assert_array_equal(pairs, found.diagonal())
    assert_allclose(flows, np.einsum("s,sse->e", demand[1], use))


@settings(max_examples=150)
@given(TIED, st.sampled_from([inf, 2]), st.data())
def test_routes_are_the_paths_of_the_tree(case, limit, data):
    weights, edges, n = case
    sources, targets, closed = draw_nodes(data, n, 4), draw_nodes(data, n, 4), draw_closed(data, n)
    found = graph.routes(weights, edges, sources, targets, n, no_through=closed, limit=limit)
    assert found.size == 0 or found[:, -1].max() >= 0
    for padded, source, target in zip(found, sources, targets, strict=True):
        usable, route = opened(weights, edges, closed, source), padded[: (padded >= 0).sum()]
        use = oracles.jacobian(usable, edges, source, n, "tree")[target]
        assert sorted(route) == np.flatnonzero(use * (weights[use > 0].sum() <= limit)).tolist()
        if len(route):
            assert [source, *edges[route, 1]] == [*edges[route, 0], target]


@settings(max_examples=150)
@given(TIED, st.sampled_from([inf, 1]), st.data())
def test_the_nearest_source_is_the_first_of_equals(case, limit, data):
    weights, edges, n = case
    sources, closed = draw_nodes(data, n, 3), draw_closed(data, n)
    usable = np.where(closed[edges[:, 1]] & np.isin(edges[:, 1], sources), inf, weights)
    each = np.stack(
        [oracles.bellman_ford(opened(usable, edges, closed, s), edges, s, n) for s in sources]
    )
    reached = np.isfinite(each.min(0)) & (each.min(0) <= limit)
    expected, options = (
        np.where(reached, each.argmin(0), -1),
        {"no_through": closed, "limit": limit},
    )
    assert_array_equal(graph.nearest_source(weights, edges, sources, n, **options), expected)
    assert graph.nearest_source(weights, edges, sources, n, targets=0, **options) == expected[0]
    found = graph.distances(weights, edges, sources, n, nearest=True, **options)
    assert_array_equal(found, np.where(reached, each.min(0), inf))


def test_a_negative_edge_brings_a_source_nearer_to_another():
    weights, edges, n = parse("1>0:-1 0>2:1")
    assert_array_equal(graph.nearest_source(weights, edges, [0, 1], n), [1, 1, 1])


@pytest.mark.parametrize("count", [3, 7])  # with trails, and without
def test_derivatives_of_pairs(jax, count):
    weights, edges, n = network()
    sources, targets = np.array([3, 9, 3, 0, 9, 3, 7])[:count], np.arange(19, 19 - count, -1)
    closed = np.arange(n) % 6 == 1

    def pairs(w, s=sources, t=targets):
        return graph.distances(w, edges, s, n, targets=t, paired=True, no_through=closed)

    def mapped(w):
        return jax.vmap(pairs, (None, 0, 0))(w, sources, targets)

    expected = np.stack(
        [
            oracles.jacobian(opened(weights, edges, closed, s), edges, s, n, "split")[t]
            for s, t in zip(sources, targets, strict=True)
        ]
    )
    modes = jax.jacfwd(pairs), jax.jacrev(pairs), jax.jacrev(mapped)
    for found in jax.jit(lambda w: [mode(w) for mode in modes])(weights):
        assert_allclose(found, expected)


def test_derivatives_of_assign(jax):
    weights, edges, n = network()
    demand, sources, targets = np.arange(6.0).reshape(2, 3), [0, 7], [19, 4, 7]
    use = np.stack([oracles.jacobian(weights, edges, s, n, "split")[targets] for s in sources])

    def load(w, d):
        return graph.assign(w, edges, d, sources, targets, n)

    for mode in (jax.jacfwd, jax.jacrev):
        flows, found = jax.jit(mode(load, (0, 1)))(weights, demand)
        assert_allclose(flows[1], use.transpose(2, 0, 1))
        assert_allclose(found[0], use)
        assert not flows[0].any()
        assert not found[1].any()
    curvature = jax.jit(jax.hessian(lambda d: (load(weights, d)[0] ** 2).sum() / 2))(demand)
    assert_allclose(curvature, np.einsum("abe,cde->abcd", use, use))


def test_the_length_of_routes(jax):
    edges = np.stack([np.arange(99), np.arange(1, 100)], 1)

    def route(target, **options):
        return graph.routes(np.ones(99), edges, 0, target, 100, **options)

    assert_array_equal(route(99), np.arange(99))  # longer than the first guess
    assert_array_equal(route(jax.numpy.array([2, 1])), [[0, 1], [0, -1]])
    mapped = jax.jit(jax.vmap(lambda t: route(t, max_length=3)))
    assert_array_equal(mapped(np.array([0, 3])), [[-1, -1, -1], [0, 1, 2]])
    with pytest.raises(Exception, match="route 0 has the length 4, but max_length=3"):
        mapped(np.array([0, 4])).block_until_ready()
    with pytest.raises(ValueError, match=r"max_length is None, but must be an integer when"):
        jax.jit(route)(3)
    assert graph.routes(np.ones(99), edges, [], [], 100).shape == (0, 0)


def test_many_short_routes_on_a_large_graph_take_little_memory():
    targets = np.ones(20_000, np.int32)
    tracemalloc.start()
    try:
        found = graph.routes([1.0], [[0, 1]], np.int32(0), targets, 1_000_000)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert_array_equal(found, np.zeros((20_000, 1)))
    assert peak < 100e6


def test_flows_have_the_same_bits_on_any_thread_count(set_threads):
    rng, edges = np.random.default_rng(1), grid_edges(40, 40)
    weights, demand = rng.integers(1, 4, len(edges)) / 10, rng.random((90, 90))
    zones, found = rng.integers(0, 1600, 90), []
    for threads in (1, 2, 5):
        set_threads(threads)
        found.append(graph.assign(weights, edges, demand, zones, zones, 1600)[0])
    assert_array_equal(found[1:], found[:-1])


def test_assign_with_no_edges_or_no_sources():
    flows, found = graph.assign([], [], [[1, 0]], [0], [0, 1], 2)
    assert (flows.shape, found.tolist()) == ((0,), [[0, inf]])
    flows, found = graph.assign([1], [[0, 1]], np.ones((3, 0, 1)), [], [1], 2)
    assert (flows.tolist(), found.shape) == ([[0]] * 3, (3, 0, 1))


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"paired": True, "targets": [0, 1, 1]}, ValueError, "must be as many"),
        ({"paired": True, "targets": None}, ValueError, "targets is None"),
        ({"paired": True, "nearest": True}, ValueError, "nearest is True"),
        ({"no_through": [0, 1]}, TypeError, "no_through is int64, but must be booleans"),
        ({"no_through": [True]}, ValueError, "no_through has the shape"),
        ({"no_through": np.ma.array([True, True], mask=[0, 1])}, ValueError, "is masked"),
        ({"demand": [1, 2]}, ValueError, r"demand has the shape \(2,\), but must be \[..., 2, 2\]"),
    ],
)
def test_errors(change, error, message):
    good = {"demand": np.ones((2, 2)), "sources": [0, 1], "targets": [1, 0], "num_nodes": 2}
    with pytest.raises(error, match=f"gophax.graph.assign.*{message}"):
        graph.assign([1], [[0, 1]], **good | change)


def test_demand_with_no_path_raises():
    def load(demand, sources=(0,), **options):
        return graph.assign([1], [[0, 1]], demand, sources, [1, 2], 3, **options)

    words = r'source 0 \(node 0\) to target 1 \(node 2\), .* demand of 7 .* unreachable="drop"'
    with pytest.raises(ValueError, match=words):
        load([[5, 7]])
    with pytest.raises(ValueError, match=r"source 1 \(node 0\) to target 1"):
        load([5, 7], [0, 0], paired=True)
    with pytest.raises(ValueError, match="any source to target 1"):
        load([5, 7], [0, 1], nearest=True)
    with pytest.raises(ValueError, match=r"element (1|\[1\]).* demand of NaN"):
        load([[[5, 0]], [[5, np.nan]]])
    for flows, found in load([[5, 0]]), load([[5, 7]], unreachable="drop"), load([[5, 7]], limit=9):
        assert (flows.tolist(), found.tolist()) == ([5], [[1, inf]])


def test_demand_with_no_path_raises_under_every_transform(jax):
    def total(demand, edges, limit):
        return graph.assign(np.ones(1), edges, demand, 0, [1, 2], 3, limit=limit)[0].sum()

    edges, gradient = np.array([[0, 1]]), jax.jit(jax.grad(total))
    assert_array_equal(gradient(np.array([5.0, 0]), edges, inf), [1, 0])
    assert_array_equal(gradient(np.array([5.0, 7]), edges, 9.0), [1, 0])
    for f in jax.jit(total), gradient:
        with pytest.raises(Exception, match="no path leads from source 0"):
            f(np.array([5.0, 7]), edges, inf).block_until_ready()
    with pytest.raises(Exception, match="no path leads from source 0"):
        jax.vmap(total, (None, None, 0))(np.ones(2), edges, np.array([9, inf])).block_until_ready()


def test_columns_are_not_taken_for_nodes_or_edges():
    with pytest.raises(ValueError, match=r"np\.flatnonzero"):
        graph.distances([1], [[0, 1]], np.nonzero([1, 1]), 2)
    with pytest.raises(ValueError, match="Transpose it"):
        graph.distances([1, 1, 1], [[0, 1, 2], [1, 2, 0]], 0, 3)


@pytest.mark.parametrize("nearest", [False, True])
@pytest.mark.parametrize("limit", [inf, 1.2, 0])
def test_predecessors_against_scipy(nearest, limit):
    edges, sources = grid_edges(4, 5), [3, 16]
    weights = np.random.default_rng(0).random(len(edges))
    found = graph.predecessors(weights, edges, sources, 20, nearest=nearest, limit=limit)
    options = {"indices": sources, "min_only": nearest, "limit": limit}
    expected = dijkstra(csr_array((weights, edges.T)), return_predecessors=True, **options)[1]
    assert_array_equal(np.where(found < 0, -9999, edges[found, 0]), expected)


def test_predecessors_stop_at_a_limit_with_negative_weights():
    found = graph.predecessors([3, -2, 5], [[0, 1], [1, 2], [2, 3]], 0, 4, limit=2)
    assert found.tolist() == [-1, -1, 1, -1]


def test_a_table_from_many_sources_against_scipy():
    """So many sources take a hierarchy. The flows are checked along SciPy's predecessors."""
    rng, edges, n = np.random.default_rng(0), grid_edges(20, 20), 400
    weights, demand, zones = rng.random(len(edges)), rng.random((n, n)), np.arange(n)
    flows, dist = graph.assign(weights, edges, demand, zones, zones, n)
    expected, before = dijkstra(csr_array((weights, edges.T)), return_predecessors=True)
    assert_allclose(dist, expected, rtol=1e-14)
    loads = np.zeros((n, n))
    for heads in np.argsort(-expected).T[:-1]:
        demand[zones, before[zones, heads]] += demand[zones, heads]
        np.add.at(loads, (before[zones, heads], heads), demand[zones, heads])
    assert_allclose(flows, loads[*edges.T], rtol=1e-12)
