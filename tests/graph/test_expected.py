"""`expected_costs`, against a dense absorbing chain and against ConScape."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from gophax import graph
from tests.graph import oracles
from tests.graph.oracles import grid_edges

DATA = Path(__file__).parents[3] / "shared" / "data"
inf = np.inf


@pytest.fixture
def jax(x64):
    return pytest.importorskip("jax")


def habitat(rows, columns):
    edges, n = grid_edges(rows, columns), rows * columns
    affinity = np.random.default_rng(4).uniform(0.05, 1, n)[edges[:, 1]]
    return -np.log(affinity), affinity, edges, n


def test_a_node_with_no_walk_is_at_inf():
    assert_array_equal(graph.expected_costs([1], [1], [[0, 1]], 1, 3, theta=1), [1, 0, inf])


def test_every_kind_of_absent_edge(jax):
    edges = np.ma.masked_equal([[0, 1], [0, 1], [0, 1], [0, 1], [9, -1], [0, 1], [7, 7]], 7)
    costs = np.ma.masked_equal([2, np.nan, inf, 9, 1, 1, 1], 9)
    affinities = np.ma.masked_equal([1, 0, 1, 1, 0, 9, 1], 9)
    assert_allclose(graph.expected_costs(costs, affinities, edges, 1, 3, theta=1), [2, 0, inf])

    def find(c, a, theta):
        return graph.expected_costs(c, a, edges, 1, 3, theta=theta)

    pull = jax.jit(lambda *at: jax.vjp(find, *at)[1](np.array([1, 1, np.nan])))
    found = np.hstack(pull(costs.filled(inf), affinities.filled(0).astype(float), 1.0))
    assert_allclose(found, np.eye(15)[0], atol=1e-15)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("theta", [0, 1e-12, 1e-7, 1e-4, 0.01, 1, 10])
def test_against_an_absorbing_chain(theta, dtype):
    cost, affinity, edges, n = habitat(7, 9)
    expected = [oracles.expected_costs(np, cost, affinity, edges, g, n, theta) for g in (20, 0, 20)]
    found = graph.expected_costs(cost.astype(dtype), affinity, edges, [20, 0, 20], n, theta=theta)
    assert found.dtype == dtype
    assert_allclose(found, expected, rtol=1e-9 if dtype is np.float64 else 3e-7, atol=1e-12)


@settings(max_examples=200)
@given(oracles.graphs(st.sampled_from([0, 0.5, 1, 3]), 16), st.sampled_from([0, 1e-3, 1]))
def test_on_any_small_graph(case, theta):
    cost, edges, n = case
    reaches = np.isfinite(oracles.bellman_ford(cost, edges[:, ::-1], 0, n))
    affinity = 1.0 + np.arange(len(edges)) % 3
    # The oracle needs a walk from every node. Those that it is given here are too dear to matter.
    lost, useful = np.flatnonzero(~reaches), reaches[edges[:, 0]]
    whole = np.vstack([edges[useful], np.stack([lost, 0 * lost], 1)])
    padded = [np.append(x[useful], np.ones(len(lost))) for x in (cost, affinity)]
    rate = np.where(reaches[whole[:, 0]], theta, 300)
    expected = np.where(reaches, oracles.expected_costs(np, *padded, whole, 0, n, rate), inf)
    found = graph.expected_costs(cost, affinity, edges, 0, n, theta=theta)
    assert_allclose(found, expected, rtol=1e-8, atol=1e-9)


def test_it_falls_to_the_shortest_path_where_sums_underflow():
    cost, affinity, edges, n = habitat(20, 20)
    shortest = graph.distances(cost, edges[:, ::-1], [0, 210], n)
    found = [
        graph.expected_costs(cost, affinity, edges, [0, 210], n, theta=t)
        for t in np.r_[10:200:5, 1e9]
    ]
    assert (np.diff(found, axis=0) < 1e-11).all()
    assert_allclose(found[-1], shortest)
    # Along a one-way street the answer is plain, on both sides of the underflow.
    street = np.stack([np.arange(1, 100), np.arange(99)], 1)
    for theta in np.arange(5, 9, 0.25):
        found = graph.expected_costs(np.ones(99), np.ones(99), street, 0, 100, theta=theta)
        assert_allclose(found, np.arange(100), rtol=1e-13)


def test_a_long_path_on_a_well_knit_graph():
    # Leaving a dead end of k nodes takes 2k - 1 steps on average, and then 2k + 1 from the next.
    rng, n, k = np.random.default_rng(0), 3000, 5000
    knit = np.stack([np.tile(range(n), 3), np.hstack([rng.permutation(n) for _ in range(3)])], 1)
    edges = np.vstack([knit, np.stack([np.arange(n - 1, n + k - 1), np.arange(n, n + k)], 1)])
    edges, ones = np.vstack([edges, edges[:, ::-1]]), np.ones(2 * len(edges))
    found = graph.expected_costs(ones, ones, edges, 0, n + k, theta=0)
    assert_allclose(np.diff(found[n - 1 :]), 2 * np.arange(k, 0, -1) - 1, rtol=1e-5)


@pytest.mark.parametrize("theta", [0.0, 0.6])  # a solve for each goal, and shared factors
def test_derivatives_to_second_order(jax, theta):
    edges = np.vstack([grid_edges(2, 2), [[3, 3], [0, 1], [3, 0]]])
    point = np.append(np.random.default_rng(1).uniform(0.8, 1.5, 22), theta)

    def ours(x):
        return graph.expected_costs(x[:11], x[11:22], edges, [0, 2], 4, theta=x[22])

    def dense(x):
        rows = [
            oracles.expected_costs(jax.numpy, x[:11], x[11:22], edges, g, 4, x[22]) for g in (0, 2)
        ]
        return jax.numpy.stack(rows)

    def derivatives(f, inner, outer):
        first = inner(lambda x: jax.numpy.sin(f(x)))
        return jax.jit(lambda x: (first(x), outer(first)(x)))(point)

    expected = derivatives(dense, jax.jacfwd, jax.jacfwd)
    modes = [jax.jacfwd, jax.jacrev]
    for inner, outer in zip(modes, modes if theta else modes[::-1], strict=True):
        for x, y in zip(derivatives(ours, inner, outer), expected, strict=True):
            assert_allclose(x, y, atol=1e-9)
    with pytest.raises(NotImplementedError, match="only twice"):
        jax.eval_shape(jax.jacfwd(jax.jacfwd(jax.jacfwd(ours))), point)


def test_the_same_bits_for_any_goals_and_threads(set_threads):
    cost, affinity, edges, n = habitat(30, 30)
    found = graph.expected_costs([cost, cost], affinity, edges, [5, 700, 31], n, theta=0.1)
    set_threads(1)
    assert_array_equal(found[1, 1], graph.expected_costs(cost, affinity, edges, 700, n, theta=0.1))


@pytest.mark.skipif(not (DATA / "conscape_rsp.csv").exists(), reason="needs ConScape's data")
def test_conscape():
    quality = np.loadtxt(DATA / "habitat_suitability.csv", delimiter=",")
    expected = np.loadtxt(DATA / "conscape_rsp.csv", delimiter=",").ravel()
    kept, edges = np.isfinite(expected), graph.grid_edges(quality.shape, 4)
    edges = edges[kept[edges].all(1)]
    affinity, goal = quality.ravel()[edges[:, 1]], np.ravel_multi_index((18, 5), quality.shape)
    found = graph.expected_costs(-np.log(affinity), affinity, edges, goal, quality.size, theta=0.01)
    assert kept.sum() == 346
    assert_allclose(found, np.where(kept, expected, inf), rtol=1e-6)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"costs": [-1]}, ValueError, "edge 0, from node 0 to node 1, has the cost -1"),
        ({"affinities": [np.nan]}, ValueError, "the affinity NaN"),
        ({"affinities": [1, 1]}, ValueError, "affinities has the shape"),
        ({"edges": [[0, 2]]}, IndexError, "give it the affinity 0"),
        ({"goals": [0, 2]}, IndexError, "goal 1 is node 2"),
        ({"theta": -1}, ValueError, "theta is -1"),
    ],
)
def test_errors_name_the_place(change, error, message):
    good = {"costs": [1], "affinities": [1], "edges": [[0, 1]], "goals": 1, "theta": 1}
    with pytest.raises(error, match=f"gophax.graph.expected_costs.*{message}"):
        graph.expected_costs(**good | change, num_nodes=2)


def test_single_precision_costs_lose_no_tiny_affinity():
    found = graph.expected_costs(np.float32([2]), [1e-60], [[0, 1]], 1, 2, theta=1)
    assert (found.dtype, found.tolist()) == (np.float32, [2, 0])


def walled(height):
    """The cost of entering each cell of a raster that has a thick wall, and the other cells."""
    edges, wall = graph.grid_edges((8, 8), 4), np.pad(np.ones((5, 5), bool), (2, 1)).ravel()
    cost = np.where(wall, height, np.random.default_rng(0).uniform(0.5, 1.5, 64))
    return cost[edges[:, 1]], edges, ~wall


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize("height", [1e10, 1e20, 3e38])
def test_a_huge_cost_spoils_no_other_result(height):
    jax = pytest.importorskip("jax")

    def results(costs, edges, outside):
        def expected(theta):
            return graph.expected_costs(costs, np.ones(len(edges)), edges, 0, 64, theta=theta)

        def soft(temperature):
            return graph.soft_distances(costs, edges, 0, 64, temperature=temperature)

        return [x[outside] for f in (expected, soft) for x in jax.jvp(f, (0.3,), (1.0,))]

    # No walk between other cells enters either wall, since exp(−0.3 · 500) is 1e-65.
    assert_allclose(results(*walled(height)), results(*walled(500)), rtol=1e-8)


def island(dtype=float):
    """A habitat with a barrier, and with a corner that can be left but not entered."""
    cost, affinity, edges, n = habitat(6, 7)
    affinity[np.isin(edges[:, 1], [0, 17]) | (edges[:, 0] == 17)] = 0
    return cost.astype(dtype), affinity, edges, n


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("theta", [0, 1e-6, 0.5, 150])
def test_sources_choose_columns(theta, dtype):
    cost, affinity, edges, n = island(dtype)
    cost[5] = 1e9 if theta < 1 else 3
    for goals in (np.arange(n), 3):
        whole = graph.expected_costs(cost, affinity, edges, goals, n, theta=theta)
        for sources in (0, [17, 30, 30], []):
            found = graph.expected_costs(
                cost, affinity, edges, goals, n, theta=theta, sources=sources
            )
            assert_allclose(found, whole[..., sources], rtol=1e-9 if dtype is np.float64 else 3e-7)
    with pytest.raises(IndexError, match="source 1 is node 42"):
        graph.expected_costs(cost, affinity, edges, 0, n, theta=1, sources=[0, 42])


def test_all_goals_from_one_source_against_an_absorbing_chain():
    cost, affinity, edges, n = habitat(5, 6)
    expected = [oracles.expected_costs(np, cost, affinity, edges, g, n, 0.5)[7] for g in range(n)]
    found = graph.expected_costs(cost, affinity, edges, np.arange(n), n, theta=0.5, sources=7)
    assert_allclose(found, expected, rtol=1e-12, atol=1e-14)


def test_sources_have_the_derivatives_of_their_columns(jax):
    cost, affinity, edges, n = island()
    rng, sources = np.random.default_rng(0), np.array([0, 30, 17])
    cotangent, tangent = rng.normal(size=(n, 3)), rng.normal(size=len(cost))

    def derivatives(choose):
        def find(c, a, theta):
            walks = c, a, edges, np.arange(n), n
            if choose:
                return graph.expected_costs(*walks, theta=theta, sources=sources)
            return graph.expected_costs(*walks, theta=theta)[:, sources]

        def pull(c, theta):
            return jax.vjp(find, c, affinity, theta)[1](cotangent)

        return jax.jit(lambda theta: jax.jvp(lambda c: pull(c, theta), [cost], [tangent]))

    chosen, whole = derivatives(True), derivatives(False)
    for theta in (0.5, 100.0):  # the second underflows for some of the goals
        for x, y in zip(*(jax.tree.leaves(f(theta)) for f in (chosen, whole)), strict=True):
            # The slope by a large theta is a sum that cancels to 4e-5, with rounding of 5e-14.
            assert_allclose(x, y, rtol=0, atol=max(1e-9 * abs(y).max(), 2e-13))


@pytest.mark.parametrize("goals", [[0], [0, 0]])
def test_a_corridor_whose_sums_underflow_several_times(goals):
    # Far from the ends, z falls by a factor r at each step, where r = w (1 + r²) / 2 for w = e⁻ᶿ.
    # The mean cost of each step towards the goal is then −d log r / dθ = 1 / √(1 − w²).
    n, edges = 2000, grid_edges(1, 2000)
    ones = np.ones(len(edges))
    found = graph.expected_costs(ones, ones, edges, goals, n + 1, theta=1.0)[-1]
    assert_allclose(found[:1900], np.arange(1900) / np.sqrt(1 - np.exp(-2)), rtol=1e-11)
    assert found[n] == inf
    # A second call finds the factors in the cache, with the weights that they were made from.
    assert (graph.expected_costs(ones, ones, edges, goals, n + 1, theta=1.0)[-1] == found).all()


def test_the_gradient_from_a_source_keeps_its_digits_at_a_small_theta(jax):
    cost, affinity, edges, n = habitat(6, 7)

    def total(theta, sources, column):
        walks = cost, affinity, edges, np.arange(n), n
        return graph.expected_costs(*walks, theta=theta, sources=sources)[:, column].sum()

    slopes = jax.jit(lambda t: (jax.grad(total)(t, [20], 0), jax.grad(total)(t, None, 20)))
    for theta in np.geomspace(2e-5, 2e-2, 13):
        assert_allclose(*slopes(theta), rtol=1e-9)
