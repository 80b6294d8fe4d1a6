"""`distances` and `predecessors` on NumPy arrays."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import coo_array, csgraph

from gophax import graph
from tests.graph.oracles import bellman_ford, graphs, grid_edges, parse

inf = np.inf
ANY_WEIGHT = st.sampled_from([0, 1, 2, inf]) | st.floats(0, 1e30)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0>1:0 1>2:2 0>2:7", [0, 0, 2]),
        ("0>1:3 0>1:5", [0, 3]),
        ("0>1:1 2>3:1", [0, 1, inf, inf]),
        ("0>1:inf 0>0:0", [0, inf]),
        ("0>1:-0.0 1>2:1", [0, 0, 1]),
        ("0>1:2 0>2:5 2>1:-4 1>3:1", [0, 1, 5, 2]),
        ("0>1:1 2>3:-1 3>2:-1", [0, 1, inf, inf]),
    ],
)
def test_known_answers(text, expected):
    weights, edges, n = parse(text)
    assert_array_equal(graph.distances(weights, edges, 0, n), expected)


@given(graphs(ANY_WEIGHT), st.booleans(), st.floats(-1, 5) | st.just(inf), st.data())
def test_every_option_against_brute_force(case, directed, limit, data):
    weights, edges, n = case
    sources, targets = (data.draw(st.lists(st.integers(0, n - 1), max_size=4)) for _ in "st")
    arcs = (
        (weights, edges) if directed else (np.tile(weights, 2), np.vstack([edges, edges[:, ::-1]]))
    )
    full = np.reshape([bellman_ford(*arcs, s, n) for s in sources], (-1, n))
    full[full > limit] = inf

    def ours(**options):
        return graph.distances(
            weights, edges, sources, n, directed=directed, limit=limit, **options
        )

    assert_array_equal(ours(), full, strict=True)
    assert_array_equal(ours(targets=targets), full[:, targets], strict=True)
    assert_array_equal(ours(nearest=True), full.min(0, initial=inf), strict=True)


@given(graphs(st.integers(-3, 8)))
def test_negative_weights_against_brute_force(case):
    weights, edges, n = case
    if (expected := bellman_ford(weights, edges, 0, n)) is None:
        with pytest.raises(ValueError, match="negative cycle"):
            graph.distances(weights, edges, 0, n)
    else:
        assert_array_equal(graph.distances(weights, edges, 0, n), expected)
        assert_array_equal(
            graph.distances(weights, edges, 0, n, limit=1), np.where(expected > 1, inf, expected)
        )


@pytest.mark.parametrize("structure", ["grid", "hubs"])
@pytest.mark.parametrize("spread", ["narrow", "from zero", "decades", "two scales"])
def test_larger_graphs_equal_scipy(structure, spread):
    rng, n = np.random.default_rng(0), 10_000
    edges = grid_edges(100, 100)
    if structure == "hubs":
        edges = np.unique((n * rng.random((60_000, 2)) ** 4).astype(int), axis=0)
    u = rng.random(len(edges))
    weights = {
        "narrow": 0.1 + u,
        "from zero": u,
        "decades": 10 ** (60 * u - 30),
        "two scales": np.where(edges.max(1) < 900, 1e-9 * u, 1e3 + u),
    }[spread]
    expected = csgraph.dijkstra(coo_array((weights, edges.T), (n, n)), indices=[0, 77, 5000])
    assert_array_equal(graph.distances(weights, edges, [0, 77, 5000], n), expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_cycle_that_only_rounding_makes_negative(dtype):
    rng, edges = np.random.default_rng(1), grid_edges(30, 30)
    height = rng.normal(size=900) * 10 ** rng.uniform(-2, 2, 900)
    climbs = (height[edges[:, 1]] - height[edges[:, 0]]).astype(dtype)
    found = graph.distances(climbs, edges, 0, 900)
    assert_allclose(found, height - height[0], atol=1e4 * np.finfo(dtype).eps)

    climbs[400] -= 0.01
    with pytest.raises(ValueError, match="negative cycle"):
        graph.distances(climbs, edges, 0, 900)


def test_sums_are_in_float64():
    n = 1_000_001
    edges = np.stack([np.arange(n - 1), np.arange(1, n)], 1)
    found = graph.distances(np.full(n - 1, 0.1, np.float32), edges, 0, n, targets=n - 1)
    assert_array_equal(found, np.float32(1e6 * float(np.float32(0.1))), strict=True)


def test_the_limit_is_compared_with_the_rounded_distance():
    weights, edges, n = parse("0>1:0.1 1>2:0.1 2>3:0.1 3>4:0.1")
    full = graph.distances(weights.astype(np.float32), edges, 0, n)
    for k, limit in enumerate(full):
        found = graph.distances(weights.astype(np.float32), edges, 0, n, limit=float(limit))
        assert_array_equal(found, np.where(np.arange(n) <= k, full, inf))


def test_padding_may_have_any_ends():
    found = graph.distances([1, inf, inf], [[0, 1], [-5, 1], [1, 2**40]], 0, 2)
    assert_array_equal(found, [0, 1])


@given(graphs(st.sampled_from([0, 1, 2, 0.3, inf])), st.booleans())
def test_predecessors_make_a_shortest_path_tree(case, directed):
    weights, edges, n = case
    dist = graph.distances(weights, edges, 0, n, directed=directed)
    entering = graph.predecessors(weights, edges, 0, n, directed=directed)
    assert_array_equal(entering < 0, np.isinf(dist) | (np.arange(n) == 0))
    for target in np.flatnonzero(entering >= 0):
        node, length = target, 0
        for _ in range(n):
            if (e := entering[node]) >= 0:
                assert node in edges[e, int(directed) :]
                node, length = edges[e].sum() - node, length + weights[e]
        assert node == 0
        assert_allclose(length, dist[target])


def test_batches_equal_single_calls_on_any_thread_count(set_threads):
    rng, edges = np.random.default_rng(2), grid_edges(20, 20)
    weights = rng.random((3, 5, len(edges)), np.float32)
    renumbered = np.stack([rng.permutation(400)[edges] for _ in range(5)])
    sources = np.arange(0, 400, 7)
    expected = [
        [graph.distances(w, e, sources, 400) for w, e in zip(row, renumbered, strict=True)]
        for row in weights
    ]
    for threads in (1, 5):
        set_threads(threads)
        assert_array_equal(
            graph.distances(weights, renumbered, sources, 400), expected, strict=True
        )


def test_untidy_arrays():
    weights, edges, n = parse("0>1:1 1>2:2 0>2:7")
    frozen = weights.copy()
    frozen.flags.writeable = False
    for w in ([1, 2, 7], weights.astype(">f8"), np.repeat(weights, 2)[::2], frozen):
        for e in (
            edges.tolist(),
            np.asfortranarray(edges),
            edges.astype(">u8"),
            edges.astype("i1"),
        ):
            assert_array_equal(graph.distances(w, e, np.uint8(0), n), [0.0, 1, 3], strict=True)
    masked = np.ma.array(weights, mask=[0, 1, 0])
    assert_array_equal(graph.distances(masked, edges, 0, n), [0, 1, 7])


def test_empty_axes():
    assert_array_equal(graph.distances([], [], 1, 2), [inf, 0])
    assert graph.distances([], [], [], 0).shape == (0, 0)
    assert graph.distances(np.ones((0, 1)), [[0, 1]], [0], 2).shape == (0, 1, 2)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"weights": [1, -2, 1]}, ValueError, "negative cycle 1 > 2 > 1.*weight -1"),
        ({"weights": [1, -2, 3], "directed": False}, ValueError, "negative cycle"),
        ({"weights": [1, np.nan, 1]}, ValueError, "edge 1, from node 1 to node 2, is NaN"),
        ({"weights": [1, -inf, 1]}, ValueError, "edge 1.*-Inf"),
        ({"weights": [-1e308, -1e308, inf]}, ValueError, "node 2 overflows"),
        ({"weights": [[1, 1, 1], [1, 1, np.nan]]}, ValueError, "batch element 1.*edge 2"),
        ({"sources": [0, 3]}, IndexError, "source 1 is node 3"),
        ({"sources": -1}, IndexError, "source 0 is node -1"),
        ({"sources": 2**32}, IndexError, "source 0 is node 4294967296"),
        ({"targets": [9]}, IndexError, "target 0 is node 9"),
        ({"num_nodes": 2}, IndexError, "edge 1, from node 1 to node 2, is out of range"),
        ({"limit": np.nan}, ValueError, "limit is NaN"),
        ({"limit": [1, 2]}, ValueError, r"limit has the shape \(2,\)"),
        ({"weights": [1, 1]}, ValueError, r"edges has the shape \(3, 2\), but must be \[2, 2\]"),
        ({"weights": 1.0}, ValueError, "weights has the shape"),
        ({"weights": [1j, 1, 1]}, TypeError, "weights is complex128"),
        ({"sources": 0.0}, TypeError, "sources is float64"),
        ({"sources": [[0]]}, ValueError, "sources has the shape"),
        ({"num_nodes": 3.0}, TypeError, "num_nodes is 3.0"),
        ({"num_nodes": 2**40}, ValueError, "num_nodes is"),
        ({"ties": "first"}, ValueError, "ties is 'first'"),
    ],
)
def test_errors_name_the_place(change, error, message):
    good = {"weights": [1, 1, 1], "edges": [[0, 1], [1, 2], [2, 1]], "sources": 0, "num_nodes": 3}
    with pytest.raises(error, match=f"gophax.graph.distances.*{message}"):
        graph.distances(**good | change)
