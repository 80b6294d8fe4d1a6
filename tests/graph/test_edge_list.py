"""`edge_list`, for each kind of sparse matrix."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

from gophax import graph

inf = np.inf


@pytest.fixture
def sparse():
    return pytest.importorskip("jax.experimental.sparse")


@pytest.fixture
def matrix():
    return scipy.sparse.random_array((30, 30), density=0.1, format="csr", rng=0)


def from_first(adjacency):
    return graph.distances(*graph.edge_list(adjacency), 0, adjacency.shape[-1])


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil"])
def test_scipy(matrix, form):
    expected = scipy.sparse.csgraph.dijkstra(matrix, indices=0)
    assert_array_equal(from_first(matrix.asformat(form)), expected)


def test_scipy_duplicates_add_and_zeros_stay():
    coo = scipy.sparse.coo_matrix(([1, 0, 2], ([1, 0, 1], [2, 1, 2])), (3, 3))
    weights, edges = graph.edge_list(coo)
    assert_array_equal(weights, [3.0, 0.0], strict=True)
    assert_array_equal(edges, [[1, 2], [0, 1]])
    assert coo.nnz == 3


def test_every_jax_layout(sparse, matrix):
    dense, expected = matrix.toarray(), from_first(matrix)
    for adjacency in (
        sparse.BCOO.from_scipy_sparse(matrix),
        sparse.BCOO.fromdense(dense, nse=200, index_dtype=np.uint8),
        sparse.BCOO.fromdense(dense, n_batch=1),
        sparse.BCSR.fromdense(dense, nse=200),
    ):
        assert_allclose(from_first(adjacency), expected, rtol=1e-6)
    stacked = sparse.BCOO.fromdense(np.stack([dense, 2 * dense]), n_batch=1)
    assert_allclose(from_first(stacked), [expected, 2 * expected], rtol=1e-6)


def test_duplicates_padding_and_negative_indices(sparse):
    jax = pytest.importorskip("jax")
    indices = np.array([[0, 1], [3, 0], [1, -1], [0, 1], [0, 2]])
    data = np.array([1, np.nan, 0, 2, 9])

    def adjacency(data):
        return sparse.BCOO((data, indices), shape=(3, 3))

    assert_array_equal(graph.edge_list(adjacency(data))[0], [3, inf, 0, inf, 9])
    last = jax.jit(jax.grad(lambda d: from_first(adjacency(d))[2]))
    assert_array_equal(last(data), [1, 0, 1, 1, 0])


def test_a_flag_of_uniqueness_changes_nothing(sparse, matrix):
    indices = np.array([[0, 1], [3, 0], [1, -1], [-4, 1], [3, 0]])
    buffers = np.arange(10.0).reshape(2, 5), indices[None]
    with_flag, without = (
        graph.edge_list(sparse.BCOO(buffers, shape=(2, 3, 3), unique_indices=flag))
        for flag in (True, False)
    )
    for found, expected in zip(with_flag, without, strict=True):
        assert_array_equal(found, expected, strict=True)
    assert not np.shares_memory(graph.edge_list(matrix)[0], matrix.data)


def test_boolean_and_empty_matrices(sparse):
    twice = sparse.BCOO((np.array([True, True]), np.array([[0, 1], [0, 1]])), shape=(2, 2))
    assert_array_equal(from_first(twice), [0, 1])
    assert_array_equal(from_first(sparse.empty((2, 2))), [0, inf])
    assert_array_equal(from_first(scipy.sparse.csr_array((2, 2))), [0, inf])


def test_errors():
    with pytest.raises(TypeError, match="ndarray, but must be a BCOO"):
        graph.edge_list(np.eye(2))
    with pytest.raises(ValueError, match=r"\(2, 3\), but must be square"):
        graph.edge_list(scipy.sparse.csr_array((2, 3)))


def test_compressed_rows_with_padding_and_bad_buffers(sparse):
    data, columns = np.float32([1, 2, 3, 4, 5]), np.int32([-1, 3, -4, 1, 0])
    flagged = sparse.BCSR(
        (data, columns, np.int32([0, 2, 2, 4])), shape=(3, 3), unique_indices=True
    )
    weights, edges = graph.edge_list(flagged)
    assert_array_equal(weights, [1, np.inf, np.inf, 4, np.inf])
    assert_array_equal(edges, [[0, 2], [3, 3], [3, 3], [2, 1], [3, 3]])
    flagged.indptr = flagged.indptr.at[1].set(3)
    with pytest.raises(ValueError, match="edge_list: indptr gives row 1 the entries from 3 to 2"):
        graph.edge_list(flagged)[1].block_until_ready()
    with pytest.raises(ValueError, match=r"adjacency.indices\[0\] is 3, but must be from 0 to 2"):
        graph.edge_list(scipy.sparse.csr_array((data[:1], [3], [0, 1, 1, 1]), shape=(3, 3)))


@pytest.mark.parametrize("form", ["csr", "csc", "bsr"])
def test_scipy_buffers_that_were_changed_are_checked(form):
    def changed(**buffers):
        matrix = scipy.sparse.eye_array(3).asformat(form)
        vars(matrix).update(
            {name: change(getattr(matrix, name)) for name, change in buffers.items()}
        )
        return graph.edge_list(matrix)

    with pytest.raises(
        ValueError, match="adjacency: indptr gives row 0 the entries from 0 to 1073"
    ):
        changed(indptr=lambda _: np.int32([0, 2**30, 2**30 + 5, 3]))
    with pytest.raises(ValueError, match=r"indices has the shape \(3,\), but must be \(2,\)"):
        changed(data=lambda data: data[:2])
    assert_array_equal(changed(indptr=lambda _: np.int32([0, 1, 2, 2]))[1], [[0, 0], [1, 1]])


def test_unique_compressed_rows_need_no_kernel_on_another_platform(sparse):
    import jax

    def edges(*buffers):
        return graph.edge_list(sparse.BCSR(buffers, shape=(2, 2), unique_indices=True))

    buffers = np.float32([1, 2]), np.int32([1, 0]), np.int32([0, 1, 2])
    exported = jax.export.export(jax.jit(edges), platforms=["tpu"])(*buffers)
    assert "custom_call" not in exported.mlir_module()
