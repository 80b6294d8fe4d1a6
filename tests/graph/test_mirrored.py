"""Lists that have each edge in both directions, against the list that has each once."""

import networkx
import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

from gophax import graph
from gophax._core.op import Op
from tests.graph.test_circuits import dense, once

rng = np.random.default_rng(0)
PATH = graph.grid_edges((1, 3), 4)
BOTH_CHOICES = "mirrored=True.*mirrored=False"


@pytest.fixture
def jax(x64):
    return pytest.importorskip("jax")


def twice(edges):
    """Each edge in both directions and in a random order, and where each copy went."""
    order = rng.permutation(2 * len(edges))
    return np.r_[edges, edges[:, ::-1]][order], np.argsort(order).reshape(2, -1)


def test_a_path():
    with pytest.raises(ValueError, match=BOTH_CHOICES):
        graph.resistance_distances(np.ones(4), PATH, 0, 3)
    with pytest.raises(ValueError, match=BOTH_CHOICES):
        graph.currents(np.ones(4), PATH, 0, 2, 3)
    assert_allclose(graph.resistance_distances(np.ones(4), PATH, 0, 3, mirrored=True), [0, 1, 2])
    assert_allclose(graph.resistance_distances(np.ones(4), PATH, 0, 3, mirrored=False), [0, 0.5, 1])
    assert_allclose(graph.currents(np.ones(4), PATH, 0, 2, 3, mirrored=True), 1)
    assert_allclose(graph.currents(np.ones(4), PATH, 0, 2, 3, mirrored=False), 0.5)
    with pytest.raises(ValueError, match="mirrored is 'yes', but must be one of"):
        graph.currents(np.ones(4), PATH, 0, 2, 3, mirrored="yes")


@pytest.mark.parametrize(
    ("conductance", "extra"),
    [
        ([1, 1, 1, 1, 1], [1, 1]),
        ([1, 1, 1, 1, 1], [0, 1]),
        ([1, 1, 1, 1, 0], [0, 2]),
        ([1, 1, 1, 1, np.inf], [3, 3]),
        ([0, 1, 1, 1, 0], [-1, 0]),
    ],
    ids=["loop", "duplicate", "absent edge", "padding", "one direction is 0"],
)
def test_no_other_row_hides_the_mirrors(conductance, extra):
    with pytest.raises(ValueError, match=BOTH_CHOICES):
        graph.resistance_distances(conductance, np.r_[[extra], PATH][[1, 2, 3, 4, 0]], 0, 3)


def test_mirrored_refuses_what_is_not():
    for edges in [[0, 1], [1, 0], [1, 2]], [[0, 1], [1, 0], [0, 1]]:
        with pytest.raises(ValueError, match=r"edge 2, .* needs a mirror.*mirrored=False"):
            graph.resistance_distances(np.ones(3), edges, 0, 3, mirrored=True)
    with pytest.raises(ValueError, match="has the conductance -1"):
        graph.currents([-1, 3], [[0, 1], [1, 0]], 0, 1, 2, mirrored=True)
    assert graph.resistance_distances([], [], 0, 2, mirrored=True).tolist() == [0, np.inf]


@pytest.mark.parametrize("batched", ["conductance", "edges", "both"])
def test_a_resistor_has_the_mean_conductance(batched):
    edges, ends = once((3, 4), 8), (np.array([0, 5]), np.array([11, 2]))
    lists = [twice(edges) for _ in range(3 if batched != "conductance" else 1)]
    listed = np.stack([rows for rows, _ in lists])
    c = rng.lognormal(size=(3 if batched != "edges" else 1, 2 * len(edges)))
    c[:, 0] = 0
    resistances = graph.resistance_distances(c, listed, ends[0], 12, targets=ends[1], mirrored=True)
    currents = graph.currents(c, listed, *ends, 12, mirrored=True)
    for i in range(3):
        copies = lists[i % len(lists)][1]
        expected = dense(np, c[i % len(c)][copies].mean(0), edges, *ends, 12)
        assert_allclose(resistances[i], expected[0])
        assert_allclose(currents[i][copies], [expected[1]] * 2)


def test_parallel_resistors_pair_up_in_order():
    edges = [[0, 1], [0, 1], [1, 0], [1, 0]]
    assert_allclose(4 * graph.currents([1, 2, 1, 4], edges, 0, 1, 2, mirrored=True), [1, 3, 1, 3])


def test_derivatives_with_traced_edges(jax):
    edges, ends = once((2, 3), 8), (np.array([0, 4]), np.array([5, 2]))
    (listed, copies), jnp = twice(edges), jax.numpy
    c, direction = rng.lognormal(size=(2, len(listed)))
    c[0], weights = 0, rng.normal(size=len(listed))

    def ours(c, listed):
        r = graph.resistance_distances(c, listed, ends[0], 6, targets=ends[1], mirrored=True)
        currents = graph.currents(c, listed, *ends, 6, mirrored=True)
        return jnp.sin(r).sum() + jnp.sin(weights * currents).sum()

    def theirs(c, _):
        r, currents = dense(jnp, c[copies].mean(0), edges, *ends, 6)
        return jnp.sin(r).sum() + jnp.sin(weights[copies] * currents).sum()

    def derivatives(f, c, listed):
        return jax.jvp(jax.value_and_grad(lambda c: f(c, listed)), (c,), (direction,))

    found, expected = (jax.jit(derivatives, static_argnums=0)(f, c, listed) for f in (ours, theirs))
    jax.tree.map(lambda x, y: assert_allclose(x, y, atol=1e-10), found, expected)


def test_the_default_raises_under_every_transform(jax):
    def total(c, edges):
        return graph.resistance_distances(c, edges, 0, 3).sum()

    for f, c in (total, np.ones(4)), (jax.grad(total), np.ones(4)), (total, np.ones((2, 4))):
        with pytest.raises(Exception, match=BOTH_CHOICES):
            jax.jit(f)(c, PATH).block_until_ready()
    with pytest.raises(Exception, match=BOTH_CHOICES):
        jax.vmap(total, (None, 0))(np.ones(4), np.stack([np.sort(PATH), PATH])).block_until_ready()


def test_an_adjacency_matrix_in_any_form(jax):
    from jax.experimental.sparse import BCOO

    upper = np.array([[1.0, 1, 0], [0, 0, 2], [0, 0, 0]])
    halves = BCOO.fromdense((upper + upper.T) / 2, nse=7)
    for matrix, mirrored in [
        (scipy.sparse.csr_array(upper), None),
        (scipy.sparse.csr_array(upper + upper.T), True),
        (BCOO.fromdense(upper, nse=7), None),
        (halves + halves, True),  # with duplicates and padding
    ]:
        found = graph.resistance_distances(*graph.edge_list(matrix), 0, 3, mirrored=mirrored)
        assert_allclose(found, [0, 1, 1.5])


def test_mirrors_do_not_multiply_undirected_paths():
    network = networkx.gnm_random_graph(12, 30, seed=1)
    edges, weights = np.array(network.edges), rng.integers(1, 4, 30)
    networkx.set_edge_attributes(network, dict(zip(network.edges, weights, strict=True)), "weight")
    expected = networkx.edge_betweenness_centrality(network, normalized=False, weight="weight")
    listed, copies = twice(edges)
    both = np.empty(60)
    both[copies] = weights
    options = {"directed": False, "ties": "paths"}
    flows, _ = graph.assign(both, listed, np.full((12, 12), 0.5), range(12), None, 12, **options)
    assert_allclose(flows[copies].sum(0), [expected[edge] for edge in network.edges])
    assert_array_equal(*flows[copies])


def test_the_op_of_an_exported_program_takes_each_row_as_a_resistor():
    op, ones = Op("graph_resistances", "graph.resistance_distances"), np.ones(4)
    (found,) = op(ones, PATH, np.int32([0]), np.int32([2]), ones, ones, num_nodes=3, order=0)
    assert_allclose(found, [[1]])
