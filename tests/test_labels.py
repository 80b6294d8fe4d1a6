"""pandas and xarray arguments give the result of aligned arrays, or an error."""

import numpy as np
import pytest
import scipy.sparse

from gophax import graph, linalg, random, sparse, special

pandas, xarray = pytest.importorskip("pandas"), pytest.importorskip("xarray")

NAMES = ["p", "q", "r"]
A = pandas.DataFrame([[4.0, 1, 0], [1, 3, 1], [0, 1, 2]], NAMES, NAMES)
V = pandas.Series([1.0, 2, 3], NAMES)
EDGES = pandas.DataFrame([[0, 1], [1, 2], [0, 2]], NAMES)
NODES = pandas.Series([2, 0, 1], NAMES)
PATTERN = scipy.sparse.eye_array(3, format="csr")


def assign(demand, sources, targets, **options):
    edges = [[0, 1], [1, 2], [2, 0]]
    return graph.assign([1.0, 1, 1], edges, demand, sources, targets, 3, **options)[0]


# The last argument of each is the one that is put in another order.
CALLS = {
    "two Series": (special.gammainc, V, V),
    "a DataFrame and a Series": (special.gammaincc, A, V),
    "draws": (lambda a, b: random.beta(0, a, b), V, V),
    "solve": (linalg.solve, A, V),
    "by keyword": (lambda a, b: linalg.solve(b=b, a=a), A, A),
    "cho_solve": (lambda a, b: linalg.cho_solve((a, True), b), A, V),
    "lstsq": (lambda a, b: linalg.lstsq(a, b)[0], A.iloc[:, :2], V),
    "matmul": (linalg.matmul, A.iloc[:2], A.iloc[:, :2]),
    "rows and columns": (linalg.eigvalsh, A),
    "spectral_map": (lambda a: linalg.spectral_map(np.sqrt, a), A),
    "a list": (lambda x, y: linalg.svd([x, y]).S, V, V),
    "sampled_matmul": (lambda x, y: sparse.sampled_matmul(x, y, PATTERN).data, A, A.iloc[:, :3]),
    "weights": (lambda w, edges: graph.distances(w, edges, 0, 3), V, EDGES),
    "affinities": (lambda c, p: graph.expected_costs(c, p, EDGES.values, 2, 3, theta=1.0), V, V),
    "pairs": (lambda s, t: graph.distances(V, EDGES, s, 3, targets=t, paired=True), NODES, NODES),
    "demand": (assign, A, NODES, NODES),
    "demand by node": (lambda d: assign(d, [2, 1, 0], 0), pandas.Series([1.0, 2, 3], [2, 1, 0])),
    "demand by the sources of pairs": (
        lambda d: assign(d, [2, 1, 0], [0, 0, 0], paired=True),
        pandas.Series([1.0, 2, 3], [2, 1, 0]),
    ),
    "no_through": (
        lambda closed: graph.distances(V, EDGES, 0, 3, no_through=closed),
        pandas.Series([False, True, False]),
    ),
}


@pytest.mark.parametrize("kind", [lambda x: x, xarray.DataArray], ids=["pandas", "xarray"])
@pytest.mark.parametrize("name", CALLS)
def test_labels_must_be_in_one_order(name, kind):
    function, *others, last = CALLS[name]
    expected = function(*[x.to_numpy() for x in (*others, last)])
    np.testing.assert_array_equal(function(*map(kind, (*others, last))), expected)
    with pytest.raises(ValueError, match=r"labels in different orders.*reindex"):
        function(*map(kind, (*others, last.iloc[[1, 2, 0]])))


def test_labels_are_checked_beside_a_jax_array():
    jnp = pytest.importorskip("jax.numpy")
    with pytest.raises(ValueError, match="the rows of a and the columns of a"):
        linalg.solve(A[::-1], jnp.ones(3))


def test_labels_that_partly_overlap_are_refused():
    with pytest.raises(ValueError, match="position 0 is 'q' in one and 'p' in the other"):
        special.gammainc(V[1:], V[:-1])


def test_xarray_dimensions_must_be_in_the_same_places():
    a = xarray.DataArray(A.to_numpy(), dims=("x", "y"))
    for other in (a.T, a[:, 0]):
        with pytest.raises(ValueError, match="of x are in different places"):
            special.gammainc(a, other)


@pytest.mark.parametrize(
    "labels", [[0, 2, 5], ["u", "v", "w"], pandas.date_range("2000", periods=3)]
)
def test_unrelated_labels_are_matched_by_position(labels):
    x = V.to_numpy()
    got = special.gammainc(pandas.Series(x), pandas.Series(x, labels))
    np.testing.assert_array_equal(got, special.gammainc(x, x))


def test_a_flipped_raster_is_not_a_matrix():
    cost = pandas.DataFrame(A.to_numpy() + 1)[::-1]
    got = graph.grid_distances(cost, (0, 0))
    np.testing.assert_array_equal(got, graph.grid_distances(cost.to_numpy(), (0, 0)))
