"""Rasters with every kind of step, against lists of edges that are built here from geometry."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gophax import graph

inf = np.inf
NEIGHBORS = [4, 8, 16, 6, 18, 26]


def shape_for(neighbors):
    return (5, 7) if neighbors in (4, 8, 16) else (3, 4, 5)


def terrain(shape, seed=0):
    rng = np.random.default_rng(seed)
    cost = rng.choice([0, 1, 1, 1, 2, 2, 3, inf], shape)
    cost.flat[[0, -1]] = 1
    return cost


def geometry(cost, neighbors, spacing, cut_corners):
    """Return the edges, and the matrix that takes the costs to their weights."""
    edges, number = (
        graph.grid_edges(cost.shape, neighbors),
        np.arange(cost.size).reshape(cost.shape),
    )
    matrix, usable = np.zeros((len(edges), cost.size)), np.ones(len(edges), bool)
    for e, ends in enumerate(edges):
        tail, head = np.transpose(np.unravel_index(ends, cost.shape))
        points = np.rint(tail + np.c_[[0.1, 0.4, 0.6, 0.9]] * (head - tail)).astype(int)
        touched = np.unique(number[*points.T])
        matrix[e, touched] = np.linalg.norm((head - tail) * spacing) / len(touched)
        box = number[np.ix_(*zip(tail, head, strict=True))]
        needed = touched if cut_corners or len(touched) == 4 else box
        usable[e] = np.isfinite(cost.flat[needed]).all()
    return edges[usable], matrix[usable]


@pytest.mark.parametrize("neighbors", NEIGHBORS)
def test_steps_and_edges(neighbors):
    steps = graph.grid_steps(neighbors).tolist()
    rank, squares = (
        len(steps[0]),
        {4: [1], 8: [1, 2], 16: [1, 2, 5], 6: [1], 18: [1, 2], 26: [1, 2, 3]},
    )
    box = list(map(list, itertools.product(range(-2, 3), repeat=rank)))
    assert steps == [s for n in squares[neighbors] for s in box if np.dot(s, s) == n]
    for shape in (shape_for(neighbors), (1, 1, 4)[-rank:], (2, 0, 3)[-rank:]):
        number = {cell: i for i, cell in enumerate(np.ndindex(shape))}
        heads = [(i, tuple(np.add(cell, s))) for s in steps for cell, i in number.items()]
        expected = [[i, number[head]] for i, head in heads if head in number]
        assert graph.grid_edges(shape, neighbors).tolist() == expected


@pytest.mark.parametrize("cut_corners", [True, False])
@pytest.mark.parametrize("neighbors", [8, 16, 6, 18, 26])
def test_costs_by_cell(x64, neighbors, cut_corners):
    jax = pytest.importorskip("jax")
    cost = terrain(shape_for(neighbors))
    spacing, ends = (2.0, 3.0, 4.0)[-cost.ndim :], [0, cost.size - 1]
    edges, matrix = geometry(cost, neighbors, spacing, cut_corners)
    weights, cells = matrix @ np.nan_to_num(cost.ravel(), posinf=0), np.argwhere(cost > -1)
    options = {"neighbors": neighbors, "spacing": spacing, "cut_corners": cut_corners}
    tangent, demand = np.cos(np.arange(cost.size)), np.sin(np.arange(2 * cost.size)).reshape(2, -1)

    @jax.jit
    def derivatives(limit):
        def find(c):
            return graph.grid_distances(c, cells[ends], limit=limit, **options).reshape(2, -1)

        value, change = jax.jvp(find, (cost,), (tangent.reshape(cost.shape),))
        return value, (change * demand).sum(), jax.vjp(find, cost)[1](demand)[0].ravel()

    for limit in (inf, 5.1):
        flows, expected = graph.assign(
            weights, edges, demand, ends, None, cost.size, limit=limit, unreachable="drop"
        )
        value, change, gradient = derivatives(limit)
        assert_allclose(value, expected)
        assert_allclose(gradient, flows @ matrix, atol=1e-12)
        assert_allclose(change, flows @ matrix @ tangent)

    found = graph.grid_nearest_source(cost, cells[ends], **options)
    assert_array_equal(found.ravel(), graph.nearest_source(weights, edges, ends, cost.size))
    route = edges[graph.routes(weights, edges, *ends, cost.size)]
    assert len(route) > 1
    assert_array_equal(graph.grid_routes(cost, *cells[ends], **options), cells[[0, *route[:, 1]]])


@pytest.mark.parametrize("neighbors", [4, 16, 26])
def test_costs_by_step(x64, neighbors):
    jax = pytest.importorskip("jax")
    shape = shape_for(neighbors)
    cost, cells = terrain((neighbors, *shape), seed=1), np.argwhere(np.ones(shape))
    heads = cells + graph.grid_steps(neighbors)[:, None]
    inside = ((heads >= 0) & (heads < shape)).all(-1).reshape(cost.shape)
    edges, n, demand = graph.grid_edges(shape, neighbors), len(cells), np.sin(np.arange(len(cells)))
    flows, expected = graph.assign(cost[inside], edges, demand, 17, None, n, unreachable="drop")
    cost = np.where(inside, np.where(cost == inf, np.nan, cost), -1)
    options = {"neighbors": neighbors, "per_step": True}

    def total(c):
        found = graph.grid_distances(c, cells[17], **options).ravel()
        return jax.numpy.where(found < inf, found, 0) @ demand, found

    gradient, found = jax.jit(jax.grad(total, has_aux=True))(cost)
    assert_array_equal(found, expected)
    assert_allclose(gradient[inside], flows, atol=1e-13)
    assert not gradient[~inside].any()
    tangent = np.cos(np.arange(cost.size)).reshape(cost.shape)
    assert_allclose(
        jax.jit(lambda c: jax.jvp(total, (c,), (tangent,))[1][0])(cost), np.vdot(gradient, tangent)
    )
    route = edges[graph.routes(np.nan_to_num(cost[inside], nan=inf), edges, 17, 2, n)]
    assert_array_equal(
        graph.grid_routes(cost, cells[17], cells[2], **options), cells[[17, *route[:, 1]]]
    )


@pytest.mark.parametrize("neighbors", [6, 26])
def test_a_volume_equals_scikit_image(neighbors):
    mcp = pytest.importorskip("skimage.graph").MCP_Geometric
    cost, spacing = np.random.default_rng(0).uniform(0.1, 1, (9, 14, 11)), (2.0, 1.0, 0.5)
    expected = mcp(cost, fully_connected=neighbors == 26, sampling=spacing).find_costs([(4, 0, 7)])
    found = graph.grid_distances(cost, (4, 0, 7), neighbors=neighbors, spacing=spacing)
    assert_allclose(found, expected[0], rtol=1e-13)


def test_a_boolean_raster_of_sources():
    jax = pytest.importorskip("jax")
    cost = terrain((6, 5)).astype(np.float32)
    masks = np.random.default_rng(2).random((3, 6, 5)) < np.c_[[0, 0.1, 0.5]][..., None]

    def find(sources):
        value, pull = jax.vjp(lambda c: graph.grid_distances(c, sources, nearest=True), cost)
        return value, *pull(np.ones_like(cost)), graph.grid_nearest_source(cost, sources)

    found = jax.jit(jax.vmap(find))(masks)
    for i, mask in enumerate(masks):
        for x, y in zip(found, jax.jit(find)(np.argwhere(mask)), strict=True):
            assert_array_equal(x[i], y)
    assert (found[2][0] == -1).all()


def test_routes_that_are_short_or_absent():
    cost = [[1, 1, inf, 1]]
    found = graph.grid_routes(cost, (0, 0), [(0, 0), (0, 1), (0, 3)])
    assert found.tolist() == [[[0, 0], [-1, -1]], [[0, 0], [0, 1]], [[-1, -1]] * 2]
    with pytest.raises(ValueError, match="route 1 has the length 2, but max_length=1"):
        graph.grid_routes(cost, (0, 0), [(0, 0), (0, 1)], max_length=1)


def test_pairs_are_the_diagonal():
    cost, cells = terrain((6, 5)), np.random.default_rng(0).integers(0, 5, (2, 30, 2))
    matrix = graph.grid_distances(cost, cells[0], targets=cells[1])
    pairs = graph.grid_distances(cost, cells[0], targets=cells[1], paired=True)
    assert_array_equal(pairs, matrix.diagonal())


def test_empty_rasters():
    assert graph.grid_distances(np.ones((8, 0, 3)), [], per_step=True).shape == (0, 0, 3)
    assert graph.grid_nearest_source(np.ones((2, 3, 0)), [], neighbors=6).shape == (2, 3, 0)


@pytest.mark.parametrize("shape", [(3,), (2, 2, 2), (-1, 2), (2**16, 2**16)])
def test_a_wrong_shape_for_edges(shape):
    with pytest.raises(ValueError, match=r"gophax\.graph\.grid_edges: shape is"):
        graph.grid_edges(shape)


@pytest.mark.parametrize("ties", ["split", "paths", "tree"])
def test_the_gradient_of_pairs_equals_that_of_the_edge_list(x64, ties):
    jax = pytest.importorskip("jax")
    cost, cells = terrain((6, 7), seed=3), np.argwhere(np.ones((6, 7)))
    edges, matrix = geometry(cost, 8, 1.0, True)
    weights, demand = matrix @ np.nan_to_num(cost.ravel(), posinf=0), np.arange(1.0, 31)
    sources, targets = np.random.default_rng(0).integers(0, 42, (2, 30))
    options = {"paired": True, "ties": ties}
    flows, _ = graph.assign(
        weights, edges, demand, sources, targets, 42, unreachable="drop", **options
    )

    def pairs(c):
        return graph.grid_distances(c, cells[sources], targets=cells[targets], **options)

    assert_allclose(
        jax.jit(lambda c: jax.vjp(pairs, c)[1](demand)[0])(cost).ravel(), flows @ matrix
    )
