"""`gophax.jaxscape`, against jaxscape itself."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

jaxscape = pytest.importorskip("jaxscape")

import jax
import jax.numpy as jnp
from jax.experimental.sparse import BCOO

import gophax.jaxscape

pytestmark = pytest.mark.usefixtures("x64")

RASTER = np.random.default_rng(0).uniform(0.1, 0.9, (4, 5))
ARGUMENTS = {"LCPDistance": (), "ResistanceDistance": (), "RSPDistance": (0.3,)}


def both(name, *arguments):
    return [getattr(module, name)(*arguments) for module in (gophax.jaxscape, jaxscape)]


@pytest.mark.parametrize("name", ARGUMENTS)
def test_distances_and_gradients(name):
    cells = jnp.array([[0, 1], [3, 3]])
    fun = jnp.multiply if name == "ResistanceDistance" else lambda x, y: y

    def find(distance):
        def total(raster):
            found = distance(jaxscape.GridGraph(raster, fun), sources=cells)
            return jnp.sin(found).sum(), found

        return jax.jit(jax.grad(total, has_aux=True))(RASTER)

    for ours, theirs in zip(*map(find, both(name, *ARGUMENTS[name])), strict=True):
        assert_allclose(ours, theirs, rtol=1e-8, atol=1e-10)


def test_all_pairs_and_nodes_with_a_barrier_and_padding():
    indices = jnp.array([[0, 1], [1, 2], [0, 2], [2, 0], [3, 3]])
    graph = jaxscape.Graph(BCOO((jnp.array([0.5, 0.25, 0, 1, 0]), indices), shape=(3, 3)))
    distance = gophax.jaxscape.LCPDistance("floyd-warshall")
    assert distance(graph).tolist() == [[0, 2, 6], [5, 0, 4], [1, 3, 0]]
    assert distance(graph, nodes=jnp.array([2, 0])).tolist() == [[0, 1], [6, 0]]


def test_a_tiny_permeability_off_the_path_has_no_gradient():
    def find(raster):
        landscape, corners = jaxscape.GridGraph(raster), jnp.array([[0, 0], [4, 4]])
        return gophax.jaxscape.LCPDistance()(landscape, nodes=corners).sum()

    gradient = jax.jit(jax.grad(find))(jnp.ones((5, 5), "float32").at[2, 2].set(1e-25))
    assert gradient[2, 2] == 0
    assert_allclose(gradient.sum(), -16, rtol=1e-6)


def test_a_matrix_of_costs_in_another_order():
    entries = np.argwhere(np.ones((4, 4)))
    graph = jaxscape.Graph(BCOO((RASTER.ravel()[:16], entries), shape=(4, 4)))
    cost = BCOO((RASTER.ravel()[8:], entries[:3:-1]), shape=(4, 4))
    assert_allclose(*(distance(graph) for distance in both("RSPDistance", 0.5, cost)), atol=1e-12)


def test_its_own_analysis():
    raster = jnp.asarray(np.pad(RASTER[:3, :3], 2))
    options = {"proximity": lambda d: jnp.exp(-d / 5), "dependency_range": 2, "batch_size": 3}
    ours, theirs = (
        jaxscape.ConnectivityAnalysis(raster, raster, distance, **options).run()
        for distance in both("LCPDistance")
    )
    assert theirs > 0
    assert_allclose(ours, theirs, rtol=1e-12)


def test_bad_input():
    with pytest.raises(Exception, match="not symmetric"):
        gophax.jaxscape.ResistanceDistance()(jaxscape.GridGraph(jnp.asarray(RASTER)))
    with pytest.raises(Exception, match="negative, infinite or NaN"):
        gophax.jaxscape.LCPDistance()(jaxscape.GridGraph(-jnp.asarray(RASTER)))
    with pytest.raises(ValueError, match="algorithm"):
        gophax.jaxscape.LCPDistance("dijkstra")
