"""`soft_distances`, against a dense solve."""

import math
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csc_array, eye_array
from scipy.sparse.linalg import gmres, splu, spsolve

from gophax import graph
from tests.graph import oracles
from tests.graph.oracles import grid_edges, parse


@pytest.fixture
def jax(x64):
    return pytest.importorskip("jax")


def corner_to_corner(side, temperature, dtype=float):
    edges, n = grid_edges(side, side), side * side
    weights = np.ones(len(edges), dtype)
    return graph.soft_distances(weights, edges, 0, n, temperature=temperature, targets=n - 1)


def test_two_routes(jax):
    weights, edges, n = parse("0>1:1 1>2:1 0>2:2.5")
    last = jax.value_and_grad(lambda w: graph.soft_distances(w, edges, 0, n, temperature=1)[2])
    value, gradient = last(weights)
    assert_allclose(value, 1.525923, atol=1e-6)
    assert_allclose(gradient, [0.622459, 0.622459, 0.377541], atol=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_unit_grid(dtype):
    found = [corner_to_corner(40, t, dtype) for t in (1e-30, 0.01, 0.3, 0.5)]
    assert_allclose(found, [78, 77.48, 62.39, 49.09], atol=0.005)
    with pytest.raises(ValueError, match=r"diverges at temperature 1\b.*Lower the temperature"):
        corner_to_corner(40, 1, dtype)


@pytest.mark.parametrize("temperature", [1e-10, 1e-14, 1e-16, 1e-40, 1e-300])
@pytest.mark.parametrize("decimals", [1, 16])
def test_it_meets_the_hard_distance_however_cold(temperature, decimals):
    edges = grid_edges(30, 30)
    weights = np.random.default_rng(4).uniform(0.1, 1, len(edges)).round(decimals)
    found = graph.soft_distances(weights, edges, 0, 900, temperature=temperature)
    assert_allclose(found, graph.distances(weights, edges, 0, 900), atol=1e-13 + 60 * temperature)


def test_more_walks_than_a_float_can_count():
    edges = np.repeat(np.stack([np.arange(2000), np.arange(1, 2001)], 1), 3, axis=0)
    found = graph.soft_distances(np.ones(6000), edges, 0, 2001, temperature=1)
    assert_allclose(found, np.arange(2001) * (1 - math.log(3)), rtol=1e-12)


@settings(max_examples=300)
@given(oracles.graphs(st.floats(-0.25, 3) | st.sampled_from([1, np.inf])), st.floats(0.2, 2))
def test_against_a_dense_solve(case, temperature):
    weights, edges, n = case
    reached = np.isfinite(oracles.bellman_ford(np.abs(weights), edges, 0, n))
    live = np.where(reached[edges[:, 0]], weights, np.inf)
    radius = max(abs(np.linalg.eigvals(oracles.walk_matrix(np, live, edges, 0, n, temperature))))
    if radius > 1 - 1e-14:
        with pytest.raises(ValueError, match=r"diverges|negative cycle"):
            graph.soft_distances(weights, edges, 0, n, temperature=temperature)
    elif radius < 1 - 1e-4:
        with np.errstate(divide="ignore"):
            expected = oracles.soft_distances(np, live, edges, 0, n, temperature)
        found = graph.soft_distances(weights, edges, 0, n, temperature=temperature)
        assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize("gap", [1e-2, 1e-6])
def test_either_side_of_the_critical_temperature(gap):
    edges = grid_edges(12, 12)
    weights = np.random.default_rng(0).uniform(0.5, 1.5, len(edges))
    step = oracles.walk_matrix(np, weights, edges, 0, 144, 1)
    critical = weights + np.log(max(abs(np.linalg.eigvals(step))))
    found = graph.soft_distances(critical + gap, edges, 0, 144, temperature=1)
    assert_allclose(found, oracles.soft_distances(np, critical + gap, edges, 0, 144, 1), atol=1e-8)
    with pytest.raises(ValueError, match="diverges"):
        graph.soft_distances(critical - gap, edges, 0, 144, temperature=1)


@pytest.mark.parametrize("loss", [1, 1e-3, 1e-6])
@pytest.mark.parametrize("shape", ["square", "strip", "no small cuts"])
def test_random_walks_on_rough_ground_against_a_sparse_solve(jax, shape, loss):
    rng, n = np.random.default_rng(2), 1600
    edges = grid_edges(*((400, 4) if shape == "strip" else (40, 40)))
    if shape == "no small cuts":
        edges = np.vstack([edges, rng.integers(0, n, (n, 2))])
    affinity = np.exp(-8 * rng.random(n))[edges[:, 0]]
    step = np.exp(-loss) * affinity / np.bincount(edges[:, 1], affinity)[edges[:, 1]]
    open_step = step * (edges[:, 1] > 0)
    factors = splu(eye_array(n, format="csc") - csc_array((open_step, edges.T[::-1]), (n, n)))
    sums = factors.solve(np.eye(1, n)[0])
    near = np.arange(400)
    visits = factors.solve(np.where(np.arange(n) < 400, 1 / sums.clip(1e-300), 0), "T")

    def total(w):
        return graph.soft_distances(w, edges, 0, n, temperature=1, targets=near).sum()

    value, gradient = jax.value_and_grad(total)(-np.log(step))
    expected = visits[edges[:, 1]] * open_step * sums[edges[:, 0]]
    assert_allclose(value, -np.log(sums[near]).sum(), rtol=1e-7)
    assert_allclose(gradient, expected, atol=1e-7 * expected.max())


def test_a_long_random_walk_whose_sums_overflow():
    # Far from both ends, a step outward multiplies the sum by the root of z = a (1 + z²).
    edges, a = grid_edges(1, 20_000), 0.499
    found = graph.soft_distances(np.full(len(edges), -np.log(a)), edges, 0, 20_000, temperature=1)
    slope = -np.log((1 - np.sqrt(1 - 4 * a * a)) / (2 * a))
    assert_allclose(found[:19_000], slope * np.arange(19_000), rtol=1e-10)


def test_a_graph_too_well_knit_to_factor():
    # Four random permutations: every node is entered four times, so the radius is near 4 e⁻ʷ.
    rng, n = np.random.default_rng(3), 5000
    edges = np.stack([np.hstack([rng.permutation(n) for _ in range(4)]), np.tile(range(n), 4)], 1)
    weights = np.full(len(edges), np.log(4))
    assert_allclose(graph.soft_distances(weights, edges, 0, n, temperature=1), 0, atol=1e-9)
    with pytest.raises(ValueError, match="diverges"):
        graph.soft_distances(weights, edges, 0, n, temperature=1.01)


def knit_and_thin(shape):
    """A well-knit graph of 4,000 nodes with thin parts attached, and each edge both ways."""
    rng, n = np.random.default_rng(5), 4000
    parts = [np.stack([np.tile(range(n), 3), np.hstack([rng.permutation(n) for _ in range(3)])], 1)]
    for rows, columns in shape:
        parts += [n + np.split(grid_edges(rows, columns), 2)[0], [[rng.integers(4000), n]]]
        n += rows * columns
    edges = np.vstack(parts)
    return np.vstack([edges, edges[:, ::-1]]), n


SHAPES = {
    "one path": [(1, 20_000)],
    "many paths": [(1, 50 * i) for i in range(1, 21)],
    "strips": [(2, 2000), (6, 800)],
    "a plain and a path": [(70, 70), (1, 3000)],
}


def sums_over_walks(step, edges, n):
    """`spsolve` eliminates the thin parts. GMRES solves for the rest, whose factors are dense."""
    matrix = eye_array(n, format="csc") - csc_array(
        (step * (edges[:, 1] > 0), edges.T[::-1]), (n, n)
    )
    knit, thin = slice(4000), slice(4000, n)
    joints = np.unique(matrix[thin, knit].nonzero()[1])
    through = spsolve(matrix[thin, thin], matrix[thin][:, joints].toarray()).reshape(n - 4000, -1)
    core = csc_array(matrix[knit, knit]).tolil()
    core[joints, joints] -= (matrix[joints][:, thin] @ through).diagonal()
    sums, failed = gmres(core.tocsr(), np.eye(1, 4000)[0], rtol=1e-14, atol=1e-12, restart=200)
    assert not failed
    return np.concatenate([sums, -through @ sums[joints]])


@pytest.mark.parametrize(
    ("shape", "theta"), list(zip(SHAPES, [1e-9, 1e-5, 1e-7, 1e-9], strict=True))
)
def test_well_knit_and_thin_parts_together(shape, theta):
    edges, n = knit_and_thin(SHAPES[shape])
    weights = np.log(np.bincount(edges[:, 0]))[edges[:, 1]] + theta
    found = graph.soft_distances(weights, edges, 0, n, temperature=1)
    assert_allclose(found, -np.log(sums_over_walks(np.exp(-weights), edges, n)), atol=1e-6)
    with pytest.raises(ValueError, match="diverges"):
        graph.soft_distances(weights - 1e-3, edges, 0, n, temperature=1)


def test_only_walks_to_a_target_can_diverge():
    weights, edges, n = parse("0>1:1 1>0:-5 0>2:1 2>3:0 3>2:0")
    assert graph.soft_distances(weights, edges, 0, n, temperature=1, targets=1) == 1
    with pytest.raises(ValueError, match="diverges"):
        graph.soft_distances(weights, edges, 0, n, temperature=1)


@pytest.mark.parametrize("temperature", [0, -1, np.inf, np.nan])
def test_the_temperature_must_be_positive(temperature):
    with pytest.raises(ValueError, match=r"temperature is .* must be positive"):
        graph.soft_distances([1], [[0, 1]], 0, 2, temperature=temperature)


@pytest.mark.parametrize("outer", ["jacfwd", "jacrev"])
@pytest.mark.parametrize("inner", ["jacfwd", "jacrev"])
def test_derivatives_to_second_order(jax, inner, outer):
    edges = np.vstack([grid_edges(2, 3), [[4, 4], [0, 1], [5, 1]]])
    point = np.append(np.random.default_rng(1).uniform(0.8, 1.5, len(edges)), 0.6)

    def ours(x):
        return graph.soft_distances(x[:-1], edges, [0, 4], 6, temperature=x[-1])

    def dense(x):
        rows = [oracles.soft_distances(jax.numpy, x[:-1], edges, s, 6, x[-1]) for s in (0, 4)]
        return jax.numpy.stack(rows)

    def derivatives(f):
        first = getattr(jax, inner)(lambda x: jax.numpy.sin(f(x)))
        return jax.jit(lambda x: (first(x), getattr(jax, outer)(first)(x)))(point)

    for found, expected in zip(derivatives(ours), derivatives(dense), strict=True):
        assert_allclose(found, expected, atol=1e-11)


def test_the_hessian_product_is_linear_in_both_vectors(jax):
    weights, edges, n = parse("0>1:1 1>2:1 0>2:2.5 2>1:1")

    def f(w):
        return graph.soft_distances(w, edges, 0, n, temperature=1)

    def product(tangent, cotangent):
        return jax.jvp(lambda w: jax.vjp(f, w)[1](cotangent)[0], (weights,), (tangent,))[1]

    at = np.arange(4.0), np.arange(3.0)
    forward, reverse = (mode(product, (0, 1))(*at) for mode in (jax.jacfwd, jax.jacrev))
    assert_allclose(np.hstack(reverse), np.hstack(forward), atol=1e-13)
    with pytest.raises(NotImplementedError, match="only twice"):
        jax.jacfwd(jax.hessian(f))(weights)


def test_what_is_not_reached_has_no_derivative(jax):
    weights, edges, n = parse("0>1:1 2>3:1 1>2:inf")
    value, pull = jax.vjp(
        lambda w, t: graph.soft_distances(w, edges, 0, n, temperature=t), weights, 1.0
    )
    by_weight, by_temperature = pull(np.array([0, 1, np.nan, np.nan]))
    assert_array_equal(value, [0, 1, np.inf, np.inf])
    assert_array_equal(by_weight, [1, 0, 0])
    assert by_temperature == 0


def test_vmap_over_temperatures(jax):
    found = jax.vmap(lambda t: corner_to_corner(5, t))(np.array([0.1, 0.4]))
    assert_array_equal(found, [corner_to_corner(5, 0.1), corner_to_corner(5, 0.4)])


@pytest.mark.parametrize("temperature", [1e-3, 0.027, 0.1])
def test_sources_that_share_factors_agree_with_each_alone(temperature):
    rng = np.random.default_rng(0)
    # Node 400 has only a loop. Nothing leads to 402, and only a huge weight from there to 401.
    extra = [[400, 400], [402, 401], [402, 7], [0, 1]]
    edges = np.concatenate([graph.grid_edges((20, 20), 4), extra])
    weights = rng.uniform(0.2, 1, len(edges))
    weights[rng.integers(len(edges) - 4, size=100)] = np.inf
    weights[-3], sources = 1e3, [210, 0, 402, 400]
    find = partial(graph.soft_distances, weights, edges, num_nodes=403, temperature=temperature)
    alone = np.stack([find(source) for source in sources])
    assert_allclose(find(sources), alone, rtol=1e-12)
    assert_allclose(find(sources, targets=[5, 6, 401]), alone[:, [5, 6, 401]], rtol=1e-12)


def test_distances_far_below_the_temperature_keep_their_digits():
    edges = np.stack([np.arange(399), np.arange(1, 400)], axis=1)
    weights, sources = np.where(np.arange(399) < 200, 1, 1e-18), [0, 1, 2, 100, 200]
    weights[100] = 1e-9
    found = graph.soft_distances(weights, edges, sources, 400, temperature=1.0)
    for row, source in zip(found, sources, strict=True):  # a path has one walk to each node
        assert_allclose(row[source + 1 :], np.cumsum(weights[source:]), rtol=1e-13)


def test_the_order_of_the_sources_changes_no_bit():
    edges = graph.grid_edges((20, 20), 4)
    weights = np.random.default_rng(0).uniform(0.2, 1, len(edges))
    # The sums come near underflow from a corner, but not from the middle.
    find = partial(graph.soft_distances, weights, edges, num_nodes=400, temperature=0.02)
    assert_array_equal(find([0, 210, 211]), find([211, 210, 0])[::-1])
