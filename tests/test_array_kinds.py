"""Every kind of array, on every array argument of every public function."""

import inspect
import operator
import warnings

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import gophax
from gophax import graph, linalg, sparse
from gophax._core import door
from tests.array_calls import (
    CALLS,
    GRAPH,
    OPTIONS,
    PAIRS,
    A,
    B,
    S,
    reals,
)

pandas, xarray = pytest.importorskip("pandas"), pytest.importorskip("xarray")


ARGUMENTS = [(name, argument) for name, arrays in CALLS.items() for argument in arrays]
DENSE = [(name, x) for name, x in ARGUMENTS if isinstance(CALLS[name][x], np.ndarray)]
SPARSE = [pair for pair in ARGUMENTS if pair not in DENSE]
MASK_HAS_A_MEANING = ("weights", "edges", "cost", "costs", "affinities", "conductance")


def function_of(name):
    return PAIRS.get(name, operator.attrgetter(name.split()[0])(gophax))


def call(name, **changes):
    """The results, as a list of dense NumPy arrays."""
    if name == "sparse.from_scipy":
        pytest.importorskip("jax")
    function = function_of(name)
    needed = inspect.signature(function).parameters
    options = {key: value for key, value in OPTIONS.items() if key in needed and value is not None}
    results = function(**CALLS[name] | options | changes)
    results = results if isinstance(results, tuple) else [results]
    return [np.asarray(x.todense() if hasattr(x, "todense") else x) for x in results]


def assert_same(found, expected, why, rtol=1e-5):
    for x, y in zip(found, expected, strict=True):
        assert_allclose(x.astype(float), y.astype(float), rtol=rtol, atol=1e-6, err_msg=why)


def refused(error, name, words):
    return pytest.raises(error, match=rf"gophax\.{name.split()[0]}: {words}")


def test_no_function_or_argument_is_left_out():
    areas = [area for area in gophax.__all__ if inspect.ismodule(getattr(gophax, area))]
    public = {f"{area}.{name}" for area in areas for name in getattr(gophax, area).__all__}
    # The functions of stats share their code for arguments, so two of them stand for all.
    called = {name.split()[0] for name in CALLS}
    assert all(name.startswith("stats.") for name in {x for x in public if x.islower()} ^ called)
    for name, arrays in CALLS.items():
        assert set(inspect.signature(function_of(name)).parameters) <= {*arrays, *OPTIONS}, name


class Wrapper:
    """Gives its array on request, as a variable of netCDF4 or h5py does."""

    def __init__(self, array):
        self.array, self.dtype, self.shape = array, array.dtype, array.shape

    def __array__(self, dtype=None, copy=None):
        return self.array


def swapped(x):
    return x.astype(x.dtype.newbyteorder())


def in_pandas(x):
    return pandas.DataFrame(x) if x.ndim == 2 else pandas.Series(x)


def nullable(x):
    name = x.dtype.name.capitalize().replace("Ui", "UI")
    return in_pandas(x).astype(name)


def plain_kinds(x, argument):
    """Other ways to hold x."""
    yield "byte-swapped", swapped(x)
    yield "read-only", np.broadcast_to(x, x.shape)
    yield "nothing masked", np.ma.array(x, mask=False)
    yield "xarray", xarray.DataArray(x)
    yield "wrapped", Wrapper(swapped(x))
    if argument != "key":
        yield "list", x.tolist()
    if x.ndim:
        yield "Fortran", np.asfortranarray(x)
        yield "strided", x.repeat(2, -1)[..., ::2]
        yield "pandas", in_pandas(x)
        yield "nullable", nullable(x)
    if x.ndim == 2:
        yield "matrix", x.view(np.matrix)
        yield "list of rows", [np.ma.array(x[0], mask=False), *map(pandas.Series, x[1:])]


def masked_kinds(x, argument):
    """Ways to hold x with its first entry masked."""
    mask = np.arange(x.size).reshape(x.shape) == 0
    masked = np.ma.array(np.where(mask, x.dtype.type(9999), x), mask=mask)
    yield "masked", masked
    yield "byte-swapped", swapped(masked)
    yield "wrapped", Wrapper(masked)
    if x.ndim:
        yield "pandas.NA", nullable(x).mask(mask)
    if x.ndim == 1:
        yield "pandas.NA in xarray", xarray.DataArray(nullable(x).mask(mask))
    if x.ndim and argument != "key":
        yield "list", list(masked)
    if x.ndim == 2:
        yield "nested list", [list(row) for row in masked]


def check_kinds(name, argument, others):
    x = CALLS[name][argument]
    expected = call(name, **others | {argument: x})
    for kind, value in plain_kinds(x, argument):
        assert_same(call(name, **others | {argument: value}), expected, kind)

    if argument in MASK_HAS_A_MEANING:
        closed = next(iter(CALLS[name]))
        costs = CALLS[name][closed].copy()
        costs.flat[0] = 0 if closed == "conductance" else np.inf
        expected = call(name, **others | {closed: costs})
    for kind, value in masked_kinds(x, argument):
        if argument in MASK_HAS_A_MEANING:
            assert_same(call(name, **others | {argument: value}), expected, kind)
            continue
        with refused(ValueError, name, rf"{argument}(\[0(, 0)?\])? is masked"):
            call(name, **others | {argument: value})
            pytest.fail(f"{kind}: the mask was dropped")


@pytest.mark.parametrize(("name", "argument"), DENSE)
def test_dense_kinds(name, argument):
    check_kinds(name, argument, {})


@pytest.fixture
def jax():
    pytest.importorskip("jax.experimental.sparse")
    return pytest.importorskip("jax")


def in_jax(jax, x):
    if isinstance(x, np.ndarray):
        return jax.numpy.asarray(x)
    return jax.experimental.sparse.BCOO.from_scipy_sparse(x)


def others_in_jax(jax, name, argument):
    arrays = CALLS[name].items()
    return {key: in_jax(jax, x) for key, x in arrays if key not in (argument, "spacing")}


BESIDE_JAX = [(name, x) for name, x in DENSE if len(CALLS[name]) > 1]


@pytest.mark.parametrize(("name", "argument"), BESIDE_JAX)
def test_dense_kinds_beside_jax(jax, name, argument):
    check_kinds(name, argument, others_in_jax(jax, name, argument))


@pytest.mark.parametrize(
    ("name", "argument"), [p for p in ARGUMENTS if p[1] != "key" and len(CALLS[p[0]]) > 1]
)
def test_wide_integers_do_not_wrap_beside_jax(jax, name, argument):
    x, others = CALLS[name][argument], others_in_jax(jax, name, argument)
    wide = x.astype(np.int64) * (2**32 + 1)  # which would wrap to x
    if name.startswith(("sparse.take", "sparse.submatrix", "sparse.lookup")) and argument == "a":
        with refused(ValueError, name, "a value of a .* Set jax_enable_x64"):
            call(name, **others, a=wide)
        return

    def outcome(value):
        try:
            return call(name, **others | {argument: value})
        except (ValueError, jax.errors.JaxRuntimeError) as error:
            assert "2147483647" in str(error)
            return []

    # An index stays out of range, and any other number keeps its value.
    same = np.sign(x) * (2**31 - 1) if x.dtype.kind == "i" else wide.astype(np.float32)
    assert_same(outcome(wide), outcome(same), "wide")


def test_wide_integers_that_stay_integers_are_refused(jax):
    wide, ones = np.full((2, 2), 2**32 + 1), in_jax(jax, S).astype(np.int32)
    for attempt in (
        lambda: sparse.from_scipy(scipy.sparse.csr_array(wide)),
        lambda: sparse.matmul(ones, wide),
        lambda: sparse.multiply(ones, 2**32 + 1),
        lambda: linalg.det([jax.numpy.arange(2), wide[0]]),
    ):
        with pytest.raises(ValueError, match=r"is 4294967297, .* int32\. Set jax_enable_x64"):
            attempt()
    with jax.enable_x64():
        assert sparse.from_scipy(scipy.sparse.csr_array(wide)).data[0] == 2**32 + 1


@pytest.mark.parametrize(("name", "argument"), [p for p in DENSE if p[1] != "key"])
def test_ml_dtypes(name, argument):
    ml_dtypes = pytest.importorskip("ml_dtypes")
    x = CALLS[name][argument]
    narrow = ["bfloat16", "float8_e4m3fn"] if x.dtype.kind == "f" else []
    for dtype in [*narrow, "uint4"]:
        value = x.astype(getattr(ml_dtypes, dtype))
        if name.startswith("linalg") and len(CALLS[name]) == 1 and dtype in narrow:
            with refused(TypeError, name, f"a is {dtype}, but must be float32"):
                call(name, a=value)
        elif name == "stats.dirichlet.entropy" and dtype in narrow:  # no other argument widens it
            assert_same(call(name, alpha=value), [y.astype(value.dtype) for y in call(name)], dtype)
        else:
            assert_same(call(name, **{argument: value}), call(name), dtype)


def test_bfloat16_is_the_same_in_both_libraries(jax):
    weights = GRAPH["weights"].astype(jax.numpy.bfloat16)
    for name, argument in ("graph.distances", "weights"), ("special.gammainc", "a"):
        others = {"x": 2.0} if argument == "a" else {}
        found, expected = (
            call(name, **{argument: w}, **others) for w in (weights, in_jax(jax, weights))
        )
        assert_array_equal(found[0].astype(float), expected[0].astype(float))
        assert found[0].dtype == expected[0].dtype


@pytest.mark.parametrize("library", ["scipy", "jax"])
def test_sparse_where_dense_is_wanted(library, request):
    huge = scipy.sparse.eye_array(10**5, dtype=np.float32, format="csr")
    huge = in_jax(request.getfixturevalue("jax"), huge) if library == "jax" else huge
    for name, argument in DENSE:
        if {"a", "b"} <= set(CALLS[name]) and name.startswith("sparse") and name != "sparse.solve":
            continue  # either may be sparse
        remedy = "graph.edge_list" if argument in ("weights", "edges") else "sparse.todense"
        for value in (huge,) if argument == "key" else (huge, [huge, huge]):
            with refused(TypeError, name, f"{argument} is a sparse .*gophax.{remedy}"):
                call(name, **{argument: value})


@pytest.mark.parametrize(("name", "argument"), SPARSE)
def test_dense_where_sparse_is_wanted(name, argument):
    for value in (B, B.tolist(), np.ma.masked_equal(B, 1), in_pandas(B)):
        with refused(TypeError, name, r"\S+ is \w+, but must be .*SciPy.* sparse"):
            call(name, **{argument: value})


@pytest.mark.parametrize(("name", "argument"), SPARSE)
def test_every_scipy_format(name, argument):
    kinds = [
        getattr(scipy.sparse, f"{form}_{kind}")(S)
        for form in ("csr", "csc", "coo", "bsr", "dia", "dok", "lil")
        for kind in ("array", "matrix")
    ]
    expected = call(name)
    for value in [*kinds, S.tobsr((2, 2))]:
        found = call(name, **{argument: value})
        if name == "graph.edge_list":  # in the order stored
            found = [x[np.argsort(found[0])] for x in found]
        assert_same(found, expected, repr(value))


def test_the_fill_of_a_block_is_no_edge(jax):
    matrix = reals([[0, 5], [0, 0]])
    block = scipy.sparse.bsr_array(matrix, blocksize=(2, 2))
    weights, edges = graph.edge_list(block)
    assert (weights.tolist(), edges.tolist(), block.data.size) == ([5], [[0, 1]], 4)
    rows = jax.experimental.sparse.BCOO.fromdense(matrix, n_dense=1)
    assert graph.edge_list(rows)[0].tolist() == [np.inf, 5]


def test_a_list_of_masked_rasters(jax):
    wall = np.ma.masked_equal([[1, 9999, 1]], 9999)
    for other in (np.ones((1, 3)), jax.numpy.ones((1, 3))):
        found = graph.grid_distances([wall, other], (0, 0))
        assert found.tolist() == [[[0, np.inf, np.inf]], [[0, 1, 2]]]


def test_python_numbers_in_a_list_take_the_precision_of_its_jax_arrays(jax):
    with jax.enable_x64():
        found = linalg.det([[jax.numpy.float32(2), 0.0], [0, 2**32]])
    assert (found, found.dtype) == (2.0**33, np.float32)
    assert linalg.det([jax.numpy.ones(2), np.array([0, 2**32])]) == 2.0**32


def test_a_masked_edge_has_no_gradient(jax):
    edges = np.ma.masked_equal([[0, 1], [-1, -1], [0, 1]], -1)
    gradient = jax.grad(lambda w: graph.distances(w, edges, 0, 2)[1])(reals([2, 1, 3]))
    assert gradient.tolist() == [1, 0, 0]


def test_columns_from_nonzero_are_not_taken_for_rows():
    two = np.array([[0, 1], [1, 0]], bool)
    for attempt in (
        lambda cells: graph.grid_distances(B, cells),
        lambda cells: graph.grid_distances(B, (0, 0), targets=cells),
        lambda cells: graph.distances(np.ones(len(cells[0])), cells, 0, 2),
    ):
        with pytest.raises(ValueError, match=r"np\.argwhere"):
            attempt(np.nonzero(two))
        with pytest.raises(ValueError, match=r"np\.argwhere"):
            attempt(np.nonzero(B))
        with warnings.catch_warnings(action="error"):
            attempt(np.argwhere(two))


def test_what_is_no_array_is_named():
    for value, error, words in [
        ([[1, 2], [3]], ValueError, "a list that NumPy cannot read"),
        ([np.ma.array([1, 2]), [3]], ValueError, "a ragged list"),
        (None, TypeError, "object"),
        (pandas.DataFrame({"a": [1, 2], "b": ["x", "y"]}), TypeError, "object"),
        (xarray.Dataset(), TypeError, "a Dataset"),
        (np.eye(2, dtype="m8[s]"), TypeError, "timedelta64"),
    ]:
        with refused(error, "linalg.det", f"a is {words}"):
            linalg.det(value)
    with refused(ValueError, "graph.distances", "num_nodes is masked"):
        call("graph.distances", num_nodes=np.ma.array(3, mask=True))


def test_which_arrays_jax_takes_as_they_are(jax):
    assert all(map(door.jax_takes, [A, np.float32(1), in_jax(jax, A), A.astype("bfloat16")]))
    others = [swapped(A), np.ma.array(A), A.astype(object), A.tolist(), in_pandas(A), 1.0]
    assert not any(map(door.jax_takes, [*others, S, in_jax(jax, S)]))
