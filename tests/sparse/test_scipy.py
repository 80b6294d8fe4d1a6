"""SciPy's arrays and matrices, in every format. Nothing here needs JAX."""

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from gophax import sparse

FORMATS = ["csr", "csc", "coo", "bsr", "dia", "dok", "lil"]
KINDS = [getattr(scipy.sparse, f"{f}_{k}") for f in FORMATS for k in ("array", "matrix")]
equal = np.testing.assert_array_equal


def random_dense(rng, *shape):
    return rng.integers(-3, 4, shape) * (rng.random(shape) < 0.4) * 1.0


@pytest.mark.parametrize("kind", KINDS)
def test_results_keep_the_format(kind):
    rng = np.random.default_rng(0)
    x, y, z = random_dense(rng, 5, 6), random_dense(rng, 5, 6), random_dense(rng, 6, 4)
    a = kind(x)
    for result, want in [
        (sparse.add(a, kind(y)), x + y),
        (sparse.multiply(a, kind(y)), x * y),
        (sparse.multiply(a, scipy.sparse.coo_array(y[0])), x * y[0]),
        (sparse.multiply(y, a), x * y),
        (sparse.matmul(a, kind(z)), x @ z),
        (sparse.take(a, [4, -1, 0]), x[[4, -1, 0]]),
        (sparse.take(a, [1, 1], axis=1), x[:, [1, 1]]),
        (sparse.take(a, []), x[:0]),
        (sparse.sum_duplicates(a, nse=100), x),
    ]:
        assert type(result) is kind
        equal(result.toarray(), want, strict=True)
    for result, want in [
        (sparse.matmul(a, z), x @ z),
        (sparse.matmul(y.T, a), y.T @ x),
        (sparse.matmul(a, z[:, 0]), x @ z[:, 0]),
        (sparse.matmul(y[:, 0], a), y[:, 0] @ x),
        (sparse.matmul(a, np.stack([z, -z])), x @ np.stack([z, -z])),
        (sparse.take_dense(a, [[2], [0]], axis=-1), x[:, [[2], [0]]]),
        (sparse.take_dense(a, [2, 0]), x[[2, 0]]),
        (sparse.reduce_sum(a, 0), x.sum(0)),
        (sparse.reduce_max(a, 1), x.max(1)),
        (sparse.add(1, a), x + 1),
        (sparse.todense(a), x),
    ]:
        assert type(result) is np.ndarray
        equal(result, want, strict=True)
    assert sparse.to_bcsr(a).format == "csr"


def test_results_of_another_rank():
    x = random_dense(np.random.default_rng(1), 3, 4)
    a, row = scipy.sparse.csr_array(x), scipy.sparse.coo_array(x[0])
    equal(sparse.take(a, 1).toarray(), x[1])
    equal(sparse.matmul(a, row).toarray(), x @ x[0])
    equal(sparse.multiply(a, np.ones((2, 1, 1))).toarray(), [x, x])
    assert sparse.matmul(row, row) == x[0] @ x[0]


entries = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5), st.integers(-3, 3)), max_size=30)


def with_duplicates(listed, index_type):
    rows, cols, values = np.array(listed, index_type).reshape(-1, 3).T
    return scipy.sparse.coo_array((values, (rows, cols)), shape=(6, 6))


@given(entries, entries, st.sampled_from([np.int32, np.int64]))
def test_duplicates_add_and_zeros_stay(first, second, index_type):
    a, b = with_duplicates(first, index_type), with_duplicates(second, np.int32)
    x, y = a.toarray(), b.toarray()
    places = [{entry[:2] for entry in listed} for listed in (first, second)]
    for function, want, pattern in [
        (sparse.add, x + y, places[0] | places[1]),
        (sparse.multiply, x * y, places[0] & places[1]),
        (sparse.matmul, x @ y, {(i, j) for i, k in places[0] for m, j in places[1] if k == m}),
    ]:
        result = function(a, b)
        equal(result.toarray(), want, strict=True)
        assert list(zip(*result.coords, strict=True)) == sorted(pattern)


def test_odd_dense_operands():
    rng = np.random.default_rng(2)
    x, z = random_dense(rng, 4, 6), random_dense(rng, 6, 20)
    frozen = z.copy()
    frozen.flags.writeable = False
    for odd in (
        z.tolist(),
        z.astype(">f8"),
        np.asfortranarray(z),
        z.repeat(2, 1)[:, ::2],
        frozen,
        z.astype(int),
    ):
        equal(sparse.matmul(scipy.sparse.csr_array(x), odd), x @ z, strict=True)
    equal(sparse.take_dense(scipy.sparse.csr_array(x), np.array([3, 1], ">i2")), x[[3, 1]])


def test_long_sums_do_not_drift():
    n = 10**6
    tenths, zeros = np.full(n, 0.1, np.float32), np.zeros(n, np.int32)
    row = scipy.sparse.csr_array((tenths, np.arange(n), [0, n]))
    heap = scipy.sparse.coo_array((tenths, (zeros, zeros)))
    sums = sparse.reduce_sum(row, 1), sparse.matmul(row, np.ones(n, np.float32))
    np.testing.assert_allclose([*sums, sparse.sum_duplicates(heap).data], n / 10, rtol=1e-5)


def test_errors_name_the_remedy():
    a = scipy.sparse.eye_array(3, format="csr")
    with pytest.raises(ValueError, match="3 entries, but nse=2"):
        sparse.matmul(a, a, nse=2)
    with pytest.raises(IndexError, match=r"indices\[0\] is 3"):
        sparse.take(a, [3])


@pytest.mark.parametrize("function", [sparse.add, sparse.multiply, sparse.matmul])
def test_errors_name_the_shapes_of_compressed_columns_as_they_were_passed(function):
    a, b = scipy.sparse.csc_array((2, 3)), scipy.sparse.csc_array((4, 5))
    with pytest.raises(ValueError, match=r"\(2, 3\).*\(4, 5\)"):
        function(a, b)


def test_a_result_may_be_far_larger_than_even_indices_would_make_it():
    hub = np.eye(400)
    hub[0] = hub[:, 0] = 2
    a, zeros = scipy.sparse.csr_array(hub), np.zeros(5, int)
    np.testing.assert_array_equal(sparse.take(a, zeros).toarray(), hub[zeros])
    np.testing.assert_array_equal(sparse.take(a, zeros, 1).toarray(), hub[:, zeros])
    np.testing.assert_array_equal(sparse.submatrix(a, zeros, range(400)).toarray(), hub[zeros])
    np.testing.assert_array_equal(sparse.matmul(a, a).toarray(), hub @ hub)


@pytest.mark.parametrize(("m", "n"), [(2, 100), (100, 2), (2, 10**5), (10**5, 2), (1000, 1000)])
def test_a_product_that_has_far_more_rows_or_columns_than_entries(m, n):
    a = scipy.sparse.csr_array(([1.0, 2, 3], ([m // 2 - 1, m // 2 - 1, m - 1], [0, 1, 1])), (m, 2))
    b = scipy.sparse.csr_array(([5.0, 7], [n // 2 - 1, n - 1], [0, 1, 2]), (2, n))
    found, expected = sparse.matmul(a, b), (a @ b).sorted_indices()
    for name in "indptr", "indices", "data":
        equal(getattr(found, name), getattr(expected, name))


@pytest.mark.parametrize("form", ["csr", "csc", "bsr"])
def test_a_bad_indptr_never_reaches_scipys_compiled_code(form):
    a = scipy.sparse.eye_array(3).asformat(form)
    a.indptr[1:3] = 2**30, 2**30 + 5
    for function in sparse.todense, sparse.to_bcsr, sparse.transpose, sparse.factor:
        with pytest.raises(ValueError, match="indptr gives row 0"):
            function(a)
    with pytest.raises(ValueError, match="indptr gives row 0"):
        sparse.slogdet(a, assume_a="pos")


@pytest.mark.parametrize("untidy", [False, True])
@pytest.mark.parametrize("widths", [(40,), (40, 50), (40, 1, 50)])
def test_long_rows_are_joined_side_by_side(widths, untidy):
    rng = np.random.default_rng(0)
    arrays = [scipy.sparse.csr_array(random_dense(rng, 7, n)) for n in widths]
    if untidy:
        arrays[-1].indices = rng.integers(0, widths[-1], arrays[-1].nnz, np.int32)
    expected = np.hstack([a.toarray() for a in arrays])
    found = sparse.concatenate(arrays, 1)
    equal(found.toarray(), expected)
    assert scipy.sparse.csr_array((found.data, found.indices, found.indptr)).has_canonical_format
