"""`distances` under JAX's transforms."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from gophax import graph
from tests.graph import oracles
from tests.graph.oracles import grid_edges, parse

jax = pytest.importorskip("jax")
jnp = jax.numpy

TIES = ["split", "paths", "tree"]


def test_the_gradient_on_a_million_edges():
    edges = grid_edges(500, 500)
    total = jax.jit(jax.value_and_grad(lambda w, e: graph.distances(w, e, 0, 250_000).sum()))
    value, gradient = total(jnp.ones(len(edges)), edges)
    assert_allclose(value, 124_750_000, rtol=1e-6)
    assert_allclose(np.sum(np.asarray(gradient), dtype=float), 124_750_000, rtol=1e-7)
    assert gradient[0] == gradient[500 * 499] == 249_999 / 2


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0>1:0 1>2:2 0>2:7", [1, 1, 0]),
        ("0>1:3 0>1:5", [1, 0]),
        ("0>1:3 0>1:3", [0.5, 0.5]),
        ("0>1:1 1>2:0 2>1:0 2>3:1", [1, 1, 0, 1]),
        ("0>1:1 0>2:1 1>2:0", [0.5, 0.5, 0.5]),
        ("0>1:0.1 1>2:0.2 0>2:0.3", [0.5, 0.5, 0.5]),
        ("0>1:0.1 1>2:0.2 0>2:0.30000000001", [1, 1, 0]),
        ("0>1:1e20 1>2:1 2>1:1 2>3:1", [1, 1, 0, 1]),
        ("0>1:0.3 1>2:-0.1 2>0:-0.2", [1, 1, 0]),
    ],
)
def test_known_gradients_of_the_last_node(x64, text, expected):
    weights, edges, n = parse(text)
    assert_array_equal(jax.grad(lambda w: graph.distances(w, edges, 0, n)[-1])(weights), expected)


@pytest.mark.parametrize("options", [{}, {"limit": 1.5}])
def test_what_is_not_reached_ignores_its_cotangent(options):
    weights, edges, n = parse("0>1:1 2>3:1" + " 1>2:1" * len(options))
    _, pull = jax.vjp(lambda w: graph.distances(w, edges, 0, n, **options), weights)
    assert_array_equal(pull(jnp.array([0, 0, np.nan, np.nan]))[0], 0)


@pytest.mark.parametrize(
    ("ties", "expected"), [("split", [4, 1.75, 1.25, 1.25]), ("paths", [4, 1.5, 1.5, 1.5])]
)
def test_ties_on_a_unit_grid(ties, expected):
    edges = grid_edges(3, 3)
    gradient = jax.grad(lambda w: graph.distances(w, edges, 0, 9, ties=ties).sum())(jnp.ones(24))
    chosen = [edges.tolist().index(edge) for edge in ([0, 1], [1, 2], [1, 4], [3, 4])]
    assert_allclose(gradient[np.array(chosen)], expected)


@pytest.mark.parametrize("ties", TIES)
def test_both_modes_against_listing_every_path(ties):
    @jax.jit
    def jacobians(weights, edges, targets):
        def f(w):
            return graph.distances(w, edges, 0, 7, ties=ties, targets=targets)

        return jax.jacfwd(f)(weights), jax.jacrev(f)(weights)

    @settings(max_examples=150)
    @given(oracles.graphs(st.sampled_from([0, 0, 1, 1, 2])), st.booleans(), st.randoms())
    def check(case, signed, random):
        weights, edges, n = case
        if signed:
            height = np.array([random.randint(0, 3) for _ in range(n)])
            weights = weights + height[edges[:, 1]] - height[edges[:, 0]]
        targets = np.array([random.randrange(n) for _ in range(3)])
        weights = np.pad(weights, (0, 28 - len(weights)), constant_values=np.inf)
        edges = np.pad(edges, ((0, 28 - len(edges)), (0, 0)))
        expected = oracles.jacobian(weights, edges, 0, 7, ties)[targets]
        for found in jacobians(weights, edges, targets):
            assert_allclose(found, expected, atol=1e-6)

    check()


@pytest.mark.parametrize("ties", TIES)
def test_many_ties_on_a_large_graph(x64, ties):
    # Sums of tenths tie only to rounding. The parallel edges give some nodes many tight ones.
    rng, edges, n = np.random.default_rng(0), grid_edges(110, 110), 110 * 110
    edges, source = np.vstack([edges, edges[::3]]), n // 2 + 40
    tenths, tangent = rng.integers(1, 4, len(edges)), rng.normal(size=len(edges))
    cotangent = rng.normal(size=n)

    dist = oracles.bellman_ford(tenths, edges, source, n)
    tight = np.flatnonzero(dist[edges[:, 0]] + tenths == dist[edges[:, 1]])
    if ties == "tree":
        tight = tight[np.unique(edges[tight, 1], return_index=True)[1]]
    tight = tight[np.argsort(dist[edges[tight, 1]])]
    tails, heads = edges[tight].T
    paths = np.eye(1, n, source)[0]
    for tail, head in zip(tails, heads, strict=True):
        paths[head] += paths[tail]
    shares = paths[tails] / paths[heads] if ties == "paths" else 1 / np.bincount(heads)[heads]
    loads, expected = cotangent.copy(), np.zeros(len(edges))
    for i in reversed(range(len(tight))):
        expected[tight[i]] = shares[i] * loads[heads[i]]
        loads[tails[i]] += expected[tight[i]]

    _, change = jax.linearize(
        lambda w: graph.distances(w, edges, source, n, ties=ties), tenths / 10
    )
    assert_allclose(jax.linear_transpose(change, tangent)(cotangent)[0], expected, atol=1e-10)
    assert_allclose(cotangent @ change(tangent), expected @ tangent)


def test_paths_gives_edge_betweenness():
    network = nx.gnm_random_graph(40, 90, seed=3)
    weights, edges = np.random.default_rng(3).integers(1, 4, 90), np.array(network.edges)
    nx.set_edge_attributes(network, dict(zip(network.edges, weights, strict=True)), "length")
    expected = nx.edge_betweenness_centrality(network, normalized=False, weight="length")

    def total(w):
        return graph.distances(w, edges, np.arange(40), 40, directed=False, ties="paths").sum() / 2

    assert_allclose(jax.grad(total)(weights * 1.0), [expected[e] for e in network.edges], rtol=1e-6)


def test_path_counts_do_not_overflow():
    # 3^3000 paths take the chain, and one takes the edge that spans it.
    chain = np.repeat(np.stack([np.arange(3000), np.arange(1, 3001)], 1), 3, axis=0)
    edges, weights = np.vstack([chain, [0, 3000]]), np.append(np.ones(9000), 3000)
    gradient = jax.grad(lambda w: graph.distances(w, edges, 0, 3001, ties="paths")[-1])(weights)
    assert_allclose(gradient, np.append(np.full(9000, 1 / 3), 0), rtol=1e-6)


def test_tree_follows_the_predecessors():
    edges, weights = grid_edges(6, 6), jnp.ones(120)
    gradient = jax.grad(lambda w: graph.distances(w, edges, 8, 36, ties="tree").sum())(weights)
    entering = graph.predecessors(weights, edges, 8, 36)
    assert set(np.flatnonzero(gradient)) == set(entering.tolist()) - {-1}


def test_nearest_takes_the_gradient_of_the_nearest_source():
    weights, edges, n = parse("0>1:1 1>2:5 3>2:1 0>3:0")
    total = jax.grad(lambda w: graph.distances(w, edges, [0, 3, 3], n, nearest=True).sum())
    assert_array_equal(total(weights), [1, 0, 1, 0])


@pytest.fixture
def small():
    edges = grid_edges(4, 5)
    return jnp.asarray(np.random.default_rng(4).uniform(0.1, 1, (3, len(edges)))), edges


def test_second_derivatives(small):
    weights, edges = small

    def f(w):
        return graph.distances(w, edges, [0, 7], 20).ravel()

    def loss(w):
        return (f(w) ** 2).sum() / 2

    first = jax.jacfwd(f)(weights[0])
    for second in (jax.hessian(loss), jax.jacrev(jax.grad(loss))):
        assert_array_equal(second(weights[0]), first.T @ first)


@pytest.mark.parametrize("nearest", [False, True])
def test_nested_vmap_is_one_call_and_equals_a_loop(small, nearest):
    weights, edges = small
    sources = jnp.array([[0, 3], [5, 19], [7, 7], [1, 2]])

    def one(w, s):
        return graph.distances(w, edges, s, 20, nearest=nearest)

    def mapped(w):
        return jax.vmap(lambda s: jax.vmap(one, (0, None))(w, s))(sources)

    def looped(w):
        return jax.lax.map(lambda s: jax.lax.map(lambda row: one(row, s), w), sources)

    def gradient(f):
        return jax.jit(jax.grad(lambda w: jnp.sin(f(w)).sum()))

    assert jax.jit(mapped).lower(weights).as_text().count("custom_call") == 1
    assert_array_equal(mapped(weights), looped(weights))
    assert_allclose(gradient(mapped)(weights), gradient(looped)(weights), atol=1e-5)


def test_vmap_over_sources_keeps_no_gradient_for_each():
    edges = grid_edges(50, 50)

    def total(w):
        return jax.vmap(lambda s: graph.distances(w, edges, s, 2500, targets=0))(
            np.arange(200)
        ).sum()

    compiled = jax.jit(jax.grad(total)).lower(jnp.ones(len(edges))).compile()
    assert compiled.memory_analysis().temp_size_in_bytes < 10 * 4 * len(edges)


def test_vmap_over_limits_and_targets(small):
    weights, edges = small
    limits, targets = jnp.array([0.5, 1.5, 9]), jnp.array([19, 6, 19])
    found = jax.vmap(lambda x, t: graph.distances(weights[0], edges, 0, 20, limit=x, targets=t))
    full = graph.distances(weights[0], edges, 0, 20)[targets]
    assert_array_equal(found(limits, targets), jnp.where(full > limits, np.inf, full))


def test_the_gradient_has_the_same_bits_on_any_thread_count(x64, set_threads):
    edges = grid_edges(60, 60)
    weights = np.random.default_rng(5).random(len(edges))
    sources = np.arange(0, 3600, 50)
    gradient = jax.jit(jax.grad(lambda w: jnp.sin(graph.distances(w, edges, sources, 3600)).sum()))
    found = []
    for threads in (1, 2, 7):
        set_threads(threads)
        found.append(np.array(gradient(weights)))
    assert_array_equal(found[1:], [found[0]] * 2)


@pytest.mark.parametrize("how", ["Auto", "Explicit", "shard_map"])
def test_a_gradient_with_sources_on_several_devices(small, how):
    weights, edges = small
    kind = jax.sharding.AxisType.Auto if how == "Auto" else jax.sharding.AxisType.Explicit
    mesh, split = jax.make_mesh((4,), ("x",), (kind,)), jax.P("x")

    def rows(w, sources):
        return jax.vmap(lambda s: graph.distances(w, edges, s, 20))(sources)

    def gradient(f):
        return jax.jit(jax.grad(lambda w, s: jnp.sin(f(w, s)).sum()))

    expected = gradient(rows)(weights[0], np.arange(20))
    if how == "shard_map":
        rows = jax.shard_map(rows, mesh=mesh, in_specs=(jax.P(), split), out_specs=split)
    w = np.asarray(weights[0])
    with jax.set_mesh(mesh):
        found = gradient(rows)(w, jax.device_put(np.arange(20), split))
    assert_allclose(found, expected, atol=1e-4)


def test_result_types():
    edges = np.array([[0, 1]])
    for weights in (jnp.ones(1, int), jnp.ones(1, jnp.bfloat16), [jnp.float32(1)]):
        assert graph.distances(weights, edges, 0, 2).dtype == np.float32
    assert isinstance(graph.distances(np.ones(1), edges, jnp.int32(0), 2), jax.Array)
    assert graph.predecessors(jnp.ones(1), edges, 0, 2).dtype == np.int32


def test_errors_under_jit():
    weights, edges, n = parse("0>1:1 1>2:-2 2>1:1")
    with pytest.raises(Exception, match="negative cycle"):
        jax.jit(jax.grad(lambda w: graph.distances(w, edges, 0, n).sum()))(weights).tolist()
    with pytest.raises(Exception, match="out of range"):
        graph.distances(jnp.ones(1), np.array([[0, 2**32 + 1]]), 0, 2).tolist()
    with pytest.raises(TypeError, match="static"):
        jax.jit(graph.distances)(weights, edges, 0, n)
