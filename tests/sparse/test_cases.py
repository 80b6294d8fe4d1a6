"""Small inputs with known answers, errors, and the two problems at full size."""

import numpy as np
import pytest

jax = pytest.importorskip("jax")

import jax.numpy as jnp
import scipy.sparse
from jax.experimental.sparse import BCOO, BCSR

from gophax import sparse
from tests.sparse.oracle import assert_canonical, dense

equal = np.testing.assert_array_equal


def coo(data, indices, shape, **flags):
    return BCOO((jnp.asarray(data), jnp.asarray(indices)), shape=shape, **flags)


def example(data=(1.0, 2.0, 3.0)):
    return coo(data, [[0, 0], [0, 2], [1, 1]], (2, 3))


def planned_bytes(function, *args):
    memory = jax.jit(function).lower(*args).compile().memory_analysis()
    return memory.temp_size_in_bytes + memory.output_size_in_bytes


def test_square_keeps_its_entries():
    for multiply in (sparse.multiply, jax.jit(sparse.multiply)):
        square = multiply(example(), example())
        equal(square.todense(), [[1, 0, 4], [0, 9, 0]])
        assert (square.nse, square.indices_sorted, square.unique_indices) == (3, True, True)


def test_gradient_of_a_sparse_product():
    gradient = jax.grad(lambda d: sparse.matmul(example(d), example(d).T).data.sum())
    equal(gradient(example().data), [2, 4, 6])


@pytest.mark.parametrize("convert", [sparse.sum_duplicates, sparse.to_bcsr])
def test_sum_as_a_carry(convert):
    a = coo([1.0, 2.0, 3.0], np.array([[0, 0], [0, 2], [1, 1]], np.uint8), (2, 3))
    total, _ = jax.lax.scan(lambda c, _: (sparse.add(c, a, nse=3), None), convert(a), length=2)
    equal(dense(total), 3 * dense(a))


def test_stored_zeros_keep_their_gradient():
    gradient = jax.grad(lambda d: sparse.sum_duplicates(example(d)).data.sum())
    equal(gradient(jnp.array([1.0, 0.0, 3.0])), [1, 1, 1])


def test_known_values():
    equal(sparse.reduce_max(example(), 1), [2, 3])
    equal(sparse.matmul(coo([1, np.nan], [[0, 0], [0, 2]], (2, 2)), np.ones(2)), [1, 0])
    wrapped = sparse.multiply(coo([5, 1], [[-1], [2]], (3,)), coo([2], [[2]], (3,)))
    equal(wrapped.todense(), [0, 0, 12])
    equal(sparse.todense(coo([True, True], [[0], [0]], (2,))), [True, False])
    equal(sparse.reduce_max(example([np.nan, 2, -3]), 1), [np.nan, 0])


def test_scalars_are_weak_and_leave_padding_alone():
    padded = sparse.sum_duplicates(example(np.array([1, 2, 3], jnp.bfloat16)), nse=4)
    product = sparse.multiply(np.inf, padded, nse=4)
    assert product.dtype == jnp.bfloat16
    equal(product.data, [np.inf, np.inf, np.inf, 0])


def test_cost_does_not_follow_the_shape():
    m = 2**31 - 1
    a = coo([2.0, 3.0], [[5, m - 1], [m - 1, 5]], (m, m))
    for matmul in (sparse.matmul, jax.jit(sparse.matmul)):
        square = matmul(a, a)
        equal(square.indices[:2], [[5, 5], [m - 1, m - 1]])
        equal(square.data[:2], [6, 6])
    equal(sparse.take(a, [-1, 5]).indices, [[0, 5], [1, m - 1]])
    equal(sparse.softmax(a, 0).data, [1, 1])
    equal(sparse.multiply(a, coo([7.0], [[5]], (m,))).data, [21])
    equal(sparse.multiply(a, 2).data, [4, 6])
    assert (sparse.reduce_sum(a, None), sparse.reduce_max(a, None)) == (5, 3)


def test_axes_past_32_bits(x64):
    m = 2**62
    a = coo([2.0, 3.0, 4.0], [[m - 1, 7], [7, m - 1], [-1, 7]], (m, m))
    equal(sparse.add(a, a).indices, [[7, m - 1], [m - 1, 7]])
    equal(sparse.matmul(a, a).data, [18, 18])
    equal(sparse.take(a, [m - 1], 1).data, [3])


def test_wide_indices_do_not_wrap_as_they_narrow():
    equal(sparse.take_dense(example(), np.array([2**32, 1]), mode="fill"), [[0, 0, 0], [0, 3, 0]])
    a = coo([1.0, 2.0], np.array([[2**32 - 1], [0]], np.uint32), (2,))
    equal(sparse.todense(a), [2, 0])


@pytest.mark.parametrize(
    "rows", [[0, 0, 9, 9, 9, 1, 3, 9], [-1, 0, 0, 1, 9, 9, 9, 9], [9, 0, 1, 9, 9, 9, 9, -1]]
)
def test_a_sorted_flag_allows_padding_and_negative_rows(rows):
    indices = np.stack([rows, [0, 1, 1, 2, 0, 2, 1, 2]], 1)
    a = coo(np.arange(1.0, 9), indices, (4, 3), indices_sorted=True)
    equal(sparse.take_dense(a, [3, 2, 1, 0]), dense(a)[::-1])


def test_an_untrue_sorted_flag_changes_nothing():
    flagged = BCOO.fromdense(jnp.arange(1.0, 13).reshape(4, 3))
    rows = np.array([3, 0, 1])
    equal(sparse.take_dense(flagged, rows), dense(flagged)[rows])
    a = jax.tree.map(lambda x: x[::-1], flagged)
    assert a.indices_sorted

    def taken(a):
        parts = sparse.take(a, rows, nse=9), sparse.submatrix(a, rows, np.arange(3), nse=9)
        return sparse.take_dense(a, rows), *map(sparse.todense, parts)

    for found in *taken(a), *jax.jit(taken)(a):
        equal(found, dense(flagged)[rows])


def test_stale_flags_of_scipy_change_nothing():
    for m in scipy.sparse.csr_array(np.eye(3) + 1), scipy.sparse.coo_array(np.eye(3) + 1):
        m.sum_duplicates()
        (m.indices if m.format == "csr" else m.col)[:3] = 2, 0, 2
        assert m.has_canonical_format
        equal(sparse.to_bcsr(m).indices[:2], [0, 2])
        equal(sparse.multiply(m, m).toarray(), m.toarray() ** 2)
        equal(sparse.take_dense(m, [0]), [[1, 0, 3]])


def test_numpy_operands_may_change_as_soon_as_the_call_returns():
    a = BCOO.fromdense(jnp.eye(64))
    slow = jax.jit(lambda x: x * jnp.sign(jnp.sort(jnp.cos(jnp.arange(2e5) * x[0]))[-1]))
    memory = np.zeros(2064, np.int32)
    rows = memory[-memory.ctypes.data % 64 // 4 :][:2048]  # JAX does not copy aligned memory
    for _ in range(3):
        rows[:] = 1
        found = sparse.take_dense(BCOO((slow(a.data), a.indices), shape=a.shape), rows)
        rows[:] = 2
        equal(found.argmax(1), 1)


def test_nse_is_exact_for_concrete_indices_and_else_a_bound():
    a = example()
    calls = [
        (lambda a: sparse.add(a, a), 3, 6),
        (lambda a: sparse.multiply(a, coo([1.0], [[0, 1]], (2, 3))), 0, 1),
        (lambda a: sparse.matmul(a, a.T), 2, 4),
        (lambda a: sparse.take(a, [1, 1]), 2, 6),
    ]
    for call, exact, bound in calls:
        assert call(a).nse == exact
        assert jax.eval_shape(call, a).data.shape == (bound,)
    assert jax.jit(lambda d: sparse.add(BCOO((d, a.indices), shape=a.shape), a))(a.data).nse == 3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: sparse.add(a, a, nse=2), r"sparse.add: .*3 entries, but nse=2. Pass nse >= 3"),
        (lambda a: sparse.matmul(a.T, a, nse=1), r"sparse.matmul: .*Pass nse >= 5"),
        (lambda a: sparse.take(a, [0, 0], nse=3), r"sparse.take: .*Pass nse >= 4"),
        (lambda a: sparse.take_dense(a, [0, -3]), r"indices\[1\] is -3, .* size 2.*mode"),
        (
            lambda a: jax.vmap(lambda i: sparse.take(a, i, nse=0))(jnp.array([1, 0, 1])),
            r"batch element 1: .*Pass nse >= 2",
        ),
        (
            lambda a: sparse.todense(
                BCSR((a.data, a.indices[:, 1], jnp.array([0, 2, 1])), shape=(2, 3))
            ),
            "indptr gives row 1 the entries from 2 to 1",
        ),
    ],
)
def test_bad_structure_raises_under_jit(call, message):
    with pytest.raises(Exception, match=message):
        jax.block_until_ready(jax.jit(call)(example()))


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda a: sparse.add(np.ones(2), 1), TypeError, "BCOO.* Convert a or b"),
        (lambda a: sparse.add(a, a.T), ValueError, r"\(2, 3\) and b .* \(3, 2\).* broadcast"),
        (lambda a: sparse.add(a, a, nse=-1), ValueError, "nse is -1"),
        (lambda a: sparse.add(a, a, nse=2.5), TypeError, "nse is 2.5"),
        (lambda a: sparse.multiply(a, "two"), TypeError, "b is <U3, but must be numbers"),
        (lambda a: sparse.matmul(a, a), ValueError, r"must be \[\.\.\., m, k\]"),
        (lambda a: sparse.matmul(a, np.ones(3), nse=3), ValueError, "result is dense"),
        (lambda a: sparse.take(a, [0.5]), TypeError, "must be integers"),
        (lambda a: sparse.take(a, [0], 2), ValueError, "axis 2 is out of bounds"),
        (lambda a: sparse.take(a, [0], mode="wrap"), ValueError, "mode is 'wrap'"),
        (lambda a: sparse.reduce_sum(a, (0, -2)), ValueError, "twice"),
        (lambda a: sparse.softmax(a * 1j), TypeError, "must be real"),
        (
            lambda a: sparse.sampled_matmul(np.ones((3, 1)), np.ones((1, 3)), a),
            ValueError,
            "and pattern has the shape",
        ),
        (lambda a: sparse.transpose(a, (0, 0)), ValueError, "each of a's 2 axes once"),
        (lambda a: sparse.reshape(a, (4, -1)), ValueError, "for the 6 elements"),
        (lambda a: sparse.reshape(a, (-2, -3)), ValueError, "one may be -1"),
        (lambda a: sparse.concatenate([a, a.T]), ValueError, "differ on axis 0 alone"),
        (lambda a: sparse.concatenate(a), TypeError, "a list of sparse arrays"),
        (lambda a: sparse.concatenate([]), ValueError, "at least one"),
        (lambda a: sparse.submatrix(a, [0], [-4]), Exception, r"columns\[0\] is -4"),
        (lambda a: sparse.submatrix(a, [[0]], [0]), ValueError, "rows has the shape"),
        (lambda a: sparse.submatrix(a, [True], [0]), ValueError, "if it is boolean"),
        (lambda a: sparse.lookup(a, [0]), ValueError, r"must be \[\.\.\., 2\]"),
        (
            lambda a: sparse.lookup(a, [2, 0]).item(),
            Exception,
            r"is \[2 0\], which is out of range",
        ),
        (lambda a: sparse.matmul(a, a.T, mask=a), ValueError, "and mask has the shape"),
        (lambda a: sparse.from_scipy(a), TypeError, "must be SciPy's"),
        (lambda a: sparse.from_scipy(scipy.sparse.coo_array((2**40, 2))), ValueError, "x64"),
    ],
)
def test_bad_arguments(call, kind, message):
    with pytest.raises(kind, match=message):
        call(example())


def test_a_bound_above_the_cap_asks_for_nse():
    a = coo(np.ones(20_000), np.zeros((20_000, 2), np.int32), (10**5, 10**5))
    with pytest.raises(ValueError, match=r"could have 400000000 entries\. Pass nse"):
        jax.eval_shape(sparse.matmul, a, a)


def test_from_scipy_sets_true_flags():
    m = scipy.sparse.coo_matrix(([1.0, 2.0, 3.0], ([1, 0, 1], [0, 1, 0])))
    a = sparse.from_scipy(m)
    assert (type(a), a.nse, a.indices_sorted, a.unique_indices) == (BCOO, 2, True, True)
    assert_canonical(a)
    equal(sparse.to_bcsr(a).todense(), m.toarray())
    assert m.nnz == 3


def test_one_operand_of_jax_makes_the_result_jax():
    m = scipy.sparse.csc_array(dense(example()))
    assert isinstance(sparse.matmul(m, jnp.ones(3)), jax.Array)
    assert isinstance(sparse.take(m.tocsr(), jnp.array([1])), BCSR)
    equal(sparse.add(m, example()).todense(), 2 * m.toarray())
    assert isinstance(sparse.sum_duplicates(jax.device_get(example())), BCOO)


@pytest.mark.parametrize("dtype", [bool, np.int32, np.float32])
def test_a_cube_times_itself(dtype):
    places = np.unique(np.random.default_rng(0).integers(5 * 10**6, size=50_000))
    a = coo(
        np.full(len(places), 3, dtype),
        np.stack(np.unravel_index(places, (5, 1000, 1000)), 1),
        (5, 1000, 1000),
    )
    square = jax.jit(sparse.multiply)(a, a)
    equal(square.indices, a.indices)
    equal(square.data, a.data * a.data, strict=True)
    assert planned_bytes(sparse.multiply, a, a) < 10e6


def test_memory_at_full_size():
    spec = jax.ShapeDtypeStruct
    flags = {"shape": (100_000, 25_000), "indices_sorted": False, "unique_indices": False}
    data, indices = spec((5 * 10**6,), np.float32), spec((5 * 10**6, 2), np.int32)
    a = BCOO.tree_unflatten(flags, (data, indices))
    assert planned_bytes(sparse.take_dense, a, spec((1024,), np.int32)) < 150e6

    def total(data, b, indices):
        return sparse.matmul(BCOO.tree_unflatten(flags, (data, indices)), b).sum()

    assert (
        planned_bytes(jax.grad(total, (0, 1)), data, spec((25_000, 64), np.float32), indices)
        < 150e6
    )


def test_reshape_past_32_bits_with_32_bit_indices():
    a = coo([1.0, 2.0], [[2**20 - 1, 5], [0, 2**10]], (2**20, 2**20))
    moved = jax.jit(lambda a: sparse.reshape(a, (2**30, -1)))(a)
    equal(moved.indices, np.int32([[1, 0], [2**30 - 2**10, 5]]), strict=True)
    with pytest.raises(ValueError, match="x64"):
        sparse.reshape(a, -1)
    line = sparse.reshape(scipy.sparse.coo_array((a.data, a.indices.T), a.shape), -1)
    equal(line.coords[0], [2**10, 2**40 - 2**20 + 5])


def test_boolean_masks_pick_a_submatrix():
    part = sparse.submatrix(example(), [True, False], jnp.array([True, False, True]))
    equal(dense(part), [[1, 2]])


def test_triangles_around_a_hub():
    n = 200_000  # the whole product has 4e10 entries
    leaves = np.arange(1, n + 1)
    ends = np.tile(leaves, 2), np.concatenate([0 * leaves, leaves % n + 1])
    half = scipy.sparse.csr_array((np.ones(2 * n), ends))
    a = half + half.T
    assert sparse.matmul(a, a, mask=a).sum() == 6 * n


def test_compressed_rows_are_stacked_without_what_follows_their_last_row():
    a = BCSR((np.float32([1, 2, 3, 9]), np.int32([2, 0, 1, 1]), np.int32([0, 2, 3])), shape=(2, 3))
    stack = jax.jit(lambda a: sparse.concatenate([a, a, a]))
    np.testing.assert_array_equal(stack(a).todense(), np.tile([[2, 0, 1], [0, 3, 0]], (3, 1)))
    for indptr, fault in [
        ([1, 2, 3], "starts at 1"),
        ([0, 3, 2], "gives row 1 the entries from 3 to 2"),
        ([0, 2, 5], "gives row 1 the entries from 2 to 5, .* nse=4"),
    ]:
        bad = BCSR((a.data, a.indices, np.int32(indptr)), shape=a.shape)
        for axis in 0, 1:
            with pytest.raises(ValueError, match=rf"concatenate: arrays\[2\]: indptr {fault}"):
                sparse.concatenate([a, a, bad], axis)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("sizes", [(3, 4), (2, 0, 5)])
def test_compressed_rows_are_joined_as_dense_ones_are(sizes, axis):
    rng, join = np.random.default_rng(0), lambda arrays: sparse.concatenate(arrays, axis)
    staged = jax.jit(join)
    for untidy in range(3):
        arrays, dense = [], []
        for size in sizes:
            m, n = (4, size) if axis else (size, 4)
            stored = np.arange(m * n) % 3 != rng.integers(3)
            rows, columns = np.int32(np.nonzero(stored.reshape(m, n)))
            columns = rng.integers(0, max(n, 1), len(rows), np.int32) if untidy else columns
            data = rng.integers(1, 9, len(rows)).astype(np.float32)
            dense.append(np.zeros((m, n)))
            np.add.at(dense[-1], (rows, columns), data)
            # The buffers go on after the last row, and columns may count from the end.
            extra = (0, m * n + 1 - len(rows))
            buffers = (
                np.pad(data, extra, constant_values=9),
                np.pad(columns - n * (untidy > 1), extra),
            )
            indptr = np.searchsorted(rows, range(m + 1)).astype(np.int32)
            arrays.append(BCSR((*buffers, indptr), shape=(m, n)))
        for found in join(arrays), staged(arrays):
            np.testing.assert_array_equal(sparse.todense(found), np.concatenate(dense, axis))
