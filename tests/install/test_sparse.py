"""Plain code for sparse arrays, against dense JAX: its values, its layouts and its memory."""

from functools import partial

import numpy as np
import pytest

jax = pytest.importorskip("jax")

import jax.numpy as jnp
from jax.experimental import sparse
from jax.experimental.sparse import BCOO, BCSR

import gophax
from gophax._install.standing_in import suspended
from tests.install.calls import N, R, bcoo
from tests.install.ways import taking
from tests.sparse.oracle import dense

equal = np.testing.assert_array_equal
I, J = np.int32([2, 0, -1]), np.int32([1, 1, 3])  # noqa: E741


@pytest.fixture(autouse=True, scope="module")
def installed():
    with gophax.install("sparse"), taking("kernel"):
        yield


def is_sparse(x):
    return isinstance(x, (BCOO, BCSR))


def values(x):
    return dense(x) if is_sparse(x) else x


def layout(a):
    return a.shape, a.dtype, a.n_batch, a.n_dense, a.indices.dtype, a.indices_sorted


def test_a_gather_of_windows():
    def windows(a, starts):
        numbers = jax.lax.GatherDimensionNumbers((0, 2, 3), (), (1,))
        return jax.lax.gather(a, starts, numbers, (2, 2, 3), mode="promise_in_bounds")

    a, starts = bcoo(3, 4, 3), J[:, None]
    equal(dense(jax.jit(sparse.sparsify(windows))(a, starts)), windows(dense(a), starts))


@pytest.mark.parametrize("form", [{}, {"n_batch": 1}, {"n_dense": 1}], ids=str)
def test_every_form_of_gather(form):
    def forms(a, i, j):
        return [
            *(a[:, j], a[i, j], a[i, :, i], a[i, j, i], a[i[:, None], j], a[..., i[:1]]),
            *(a[1:3, j], a[i, ::-2], a[0, j], a[:, np.arange(4) > 1], a[i][:, j]),
        ]

    a = bcoo(3, 4, 3, **form)
    got = jax.jit(forms)(a, I, J)
    for x, y in zip(got, jax.jit(forms)(dense(a), I, J), strict=True):
        equal(dense(x), y)
    if not a.n_dense:  # whose gathers JAX mostly refuses
        with suspended(True):
            assert list(map(layout, got)) == list(map(layout, jax.eval_shape(forms, a, I, J)))


def planned_megabytes(function, *args):
    memory = jax.jit(function).lower(*args).compile().memory_analysis()
    return (memory.temp_size_in_bytes + memory.output_size_in_bytes) / 1e6


@pytest.mark.parametrize(
    ("gather", "megabytes"),
    [
        (lambda a, i: a[i][:, i], 120),
        (lambda a, i: a[:, i], 90),
        (lambda a, i: a[i, i], 5),
        (lambda a, i: a[i, 5:50_000] @ jnp.ones(49_995), 100),
    ],
)
def test_a_gather_of_a_large_graph_plans_little_memory(gather, megabytes):
    def program(data, indices, i):
        return gather(BCOO((data, indices), shape=(100_000, 100_000)), i)

    shapes = ((10**6,), np.float32), ((10**6, 2), np.int32), ((2000,), np.int32)
    planned = planned_megabytes(program, *(jax.ShapeDtypeStruct(*s) for s in shapes))
    assert planned < megabytes


def star(n):
    """Row 0 is full, and the others are empty."""
    indices = np.stack([np.zeros(n, np.int32), np.arange(n, dtype=np.int32)], -1)
    return BCOO((np.arange(n, dtype=np.float32), indices), shape=(n, n))


def test_a_full_row_that_repeats_too_often_raises_with_the_count():
    a, rows = star(2**19), np.int32(np.arange(4096) >= 8)
    equal(jax.jit(lambda a, i: a[i][:, J].todense())(a, rows), np.outer(rows == 0, J))
    assert a[rows + 1].nse == 1
    with pytest.raises(jax.errors.JaxRuntimeError, match=f"has {10 * 2**19} entries"):
        jax.block_until_ready(jax.jit(lambda a, i: a[i])(a, np.int32(np.arange(4096) >= 10)))


def test_more_indices_than_rows_have_room():
    places = np.arange(2**20, dtype=np.int32)
    a = BCOO((np.ones(2**20, "f"), np.stack([places % 256, places], -1)), shape=(256, 2**20))
    sums = jax.jit(lambda a, i: -a[i] @ jnp.ones(2**20))(a, places[:1280] % 256)
    equal(sums, np.full(1280, -(2**12)))


def test_many_rows_have_room_by_the_entries_of_their_matrix():
    def products(data, indices, i):
        rows = BCOO((data, indices), shape=(100_000, 100_000))[i]
        assert (rows.n_batch, rows.nse) == (0, 4_000_000)
        return rows @ jnp.ones((100_000, 4)), jnp.ones(2000) @ rows

    shapes = ((10**6,), np.float32), ((10**6, 2), np.int32), ((2000,), np.int32)
    assert planned_megabytes(products, *(jax.ShapeDtypeStruct(*s) for s in shapes)) < 100


def test_products_of_rows_that_repeat():
    def loss(a, rows, x):
        return ((a[rows] @ x) ** 2).sum() + ((jnp.arange(12.0) % 3 @ a[rows]) ** 2).sum()

    a, rows = bcoo(4, 5), np.int32([2, 0, -1, 2, 3, 0] * 2)
    x = np.arange(10, dtype="f").reshape(5, 2)
    total, (slope, x_slope) = jax.jit(sparse.value_and_grad(loss, (0, 2)))(a, rows, x)
    want = jax.jit(jax.value_and_grad(loss, (0, 2)))(dense(a), rows, x)
    equal(total, want[0])
    equal(dense(slope), want[1][0] * (dense(a) != 0))
    equal(x_slope, want[1][1])


def test_rows_outlast_a_change_of_their_matrix():
    def corner(a):
        rows = I.copy()
        part = a[rows]
        a.data, rows[:] = 2 * a.data, 1
        return part[:, J].todense()

    a = bcoo(3, 4)
    equal(jax.jit(corner)(a), dense(a)[I][:, J])


@pytest.mark.parametrize("use", [BCOO.todense, lambda rows: rows[:, J]], ids=["dense", "columns"])
def test_rows_that_are_used_at_once_are_never_made(use):
    def doubled(a, i):
        rows = a[i]
        rows.data *= 2
        return use(rows)

    a, at_once = bcoo(3, 4), jax.jit(lambda a, i: use(a[i]))
    assert '"gophax_sparse_take"' not in at_once.lower(a, I).compile().as_text()
    jax.tree.map(partial(equal, strict=True), at_once(a, I), use(a[I]))
    equal(values(jax.jit(doubled)(a, I)), 2 * values(use(a[I])))


@pytest.mark.parametrize(
    "columns", [np.uint32([2**32 - 3, 9]), np.int64([2**33 + 1, -(2**33), -6])]
)
def test_columns_beyond_int32_are_the_same_under_jit(columns):
    def corner(a):
        return a[I][:, columns].todense()

    a = BCOO.fromdense(np.arange(12, dtype="f").reshape(3, 4))
    equal(jax.jit(corner)(a), corner(a))


def test_rows_outlast_the_buffers_of_their_matrix():
    def rows_of(i):
        rows = a[i]
        a.data.delete()  # as a donation does
        return rows.todense()

    want = np.arange(12, dtype="f").reshape(3, 4)
    a = BCOO.fromdense(want)
    equal(jax.vmap(rows_of)(I[None])[0], want[I])


@pytest.mark.parametrize(("shape", "index"), [((1, 4), (slice(None), J)), ((4, 1), (J,))])
def test_a_gather_beside_an_axis_of_size_one(shape, index):
    x = np.arange(1, 5, dtype="f").reshape(shape)
    a = BCOO((x.ravel(), np.int32(np.argwhere(x))), shape=shape)
    got = jax.jit(lambda a: a[index])(a)
    equal(dense(got), x[index])
    with suspended(True):
        assert layout(got) == layout(jax.eval_shape(lambda a: a[index], a))


@pytest.mark.parametrize(
    ("spec", "left", "right"),
    [
        ("bij,bjk->bik", bcoo(2, 3, 4, n_batch=1), bcoo(2, 4, 3, n_batch=1)),
        ("ijk,kjl->il", bcoo(2, 3, 4), bcoo(4, 3, 2)),
        ("ijk,k->ij", bcoo(2, 3, 4, n_batch=1), bcoo(4)),
        ("i,jk->ijk", bcoo(3), bcoo(2, 2)),
        ("bij,kbi->jk", bcoo(2, 3, 4, n_batch=1), dense(bcoo(3, 2, 3))),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_contractions_have_reverse_mode(spec, left, right):
    def loss(*operands):
        product = sparse.sparsify(partial(jnp.einsum, spec))(*operands)
        return ((product.todense() if is_sparse(product) else product) ** 2).sum()

    total, slopes = jax.jit(sparse.value_and_grad(loss, (0, 1)))(left, right)
    want = jax.jit(jax.value_and_grad(loss, (0, 1)))(values(left), values(right))
    equal(total, want[0])
    for x, got, expected in zip((left, right), slopes, want[1], strict=True):
        equal(values(got), expected * (values(x) != 0) if is_sparse(x) else expected)


def test_an_inner_product_over_more_places_than_an_index_counts():
    a = BCOO((np.float32([1, 2, 3]), np.int32([[9, 99_999], [5, 5], [9, -1]])), shape=(10**5,) * 2)
    assert jax.jit(sparse.sparsify(partial(jnp.einsum, "ij,ij->")))(a, a).todense() == 20


def test_a_sampled_product_is_never_dense():
    def loss(x, indices):
        numbers = ([2], [2]), ([0], [0])
        return sparse.bcoo_dot_general_sampled(x, x, indices, dimension_numbers=numbers).sum()

    x, indices = np.ones((2, 20_000, 2), np.float32), np.int32([[[0, 1]], [[2, 2]]])
    assert planned_megabytes(jax.grad(loss), x, indices) < 5
    equal(jax.jit(jax.grad(loss))(x, indices)[:, :3, 0], [[1, 1, 0], [0, 0, 2]])


def test_a_product_that_is_too_large_for_jax_stores_what_it_has():
    a = sparse.eye(20_000)
    stack = BCOO((a.data[None], a.indices[None]), shape=(1, *a.shape))
    products = a @ a, sparse.sparsify(jnp.matmul)(a, a), stack @ stack, jax.jit(lambda: a @ a)()
    assert [x.nse for x in products] == [20_000] * 4


def test_a_product_is_still_a_loops_carry():
    n = 300
    a = 2 * sparse.eye(n)
    results = [
        jax.lax.scan(lambda p, _: (p @ a, None), a @ a, length=2)[0],
        jax.lax.fori_loop(0, 2, lambda _, p: p @ a, a @ a),
        jax.lax.while_loop(lambda p: p.data[0] < 16, lambda p: p @ a, a @ a),
    ]
    for result in results:
        equal(result.todense(), 16 * np.eye(n))
    with pytest.raises(TypeError, match="carry"):
        jax.lax.scan(lambda p, _: (p + a, None), a @ a, length=2)


def test_branches_may_return_products():
    a = 2 * sparse.eye(300)
    branches = [lambda p: p, lambda p: p @ a, lambda _: a @ a @ a]

    def step(_, p):
        return jax.lax.cond(p.data[0] > 0, branches[1], branches[0], p)

    def power(a):
        return jax.lax.fori_loop(0, 1, lambda _, p: p @ a, a @ a)

    results = [
        jax.lax.switch(2, branches, a @ a),
        jax.lax.fori_loop(0, 1, step, a @ a),
        sparse.sparsify(power)(a),
    ]
    for result in results:
        equal(dense(result), 8 * np.eye(300))
    with pytest.raises(TypeError, match="equal output types"):
        jax.lax.cond(True, lambda: a, lambda: a.astype(int))


def test_a_map_over_a_batch_that_shares_its_indices():
    one = bcoo(3, 4)
    a = BCOO((jnp.stack([one.data, 2 * one.data]), one.indices[None]), shape=(2, 3, 4))
    equal(jax.vmap(lambda a: a @ jnp.ones(4))(a), dense(a).sum(2))
    equal(jax.vmap(gophax.sparse.todense)(a), dense(a))


def test_slices_of_booleans_beside_an_array():
    a = BCOO((np.ones(2, bool), np.int32([[1, 1], [1, 1]])), shape=(3, 4))
    equal(dense(jax.jit(lambda a: a[1:, J])(a)), dense(a)[1:, J], strict=True)


def test_the_operators_of_compressed_rows():
    def calls(a, b, x, i):
        return [
            *(a + a, a - b, x - a, -a * 2, a * b, x[0] * a, a.T, a @ a.T, x.T @ a, a @ x[0]),
            *(a[i], a[1], a[i[0]], a[3:0:-2], a[np.arange(4) > 1], a[i][:, J], a[:, i], a[i, J]),
            *(a.sum(), a.sum(0), a.sum(axis=1)),
        ]

    x = dense(bcoo(4, 5))
    got = jax.jit(calls)(R, N, x, I)
    for result, want in zip(got, calls(dense(R), dense(N), x, I), strict=True):
        equal(values(result), want)
        assert not isinstance(result, BCOO) or result.ndim == 1
    equal(x.T @ R, x.T @ dense(R))
    assert len(list(R)) == 4
    stack = jax.jit(lambda a: (a * x[None])[:1])(R)
    equal(dense(stack), dense(R) * x[None])
    assert isinstance(stack, BCSR) and isinstance(jax.eval_shape(lambda a: a[None], R), BCSR)


@pytest.mark.parametrize("dtype", [np.float32, np.int32, bool])
def test_the_values_of_compressed_rows(dtype):
    """R is unsorted, and has duplicates and padding."""

    def calls(a, x):
        powers = [] if dtype is bool else [a**2, a**3]
        return [
            *(abs(a), a.astype(np.float32), a.astype(np.int8), *powers),
            *(a / 2, a / x, a / x[0], a * 0.5, a * x, a.reshape(2, -1), a.reshape(-1)),
        ]

    a = BCSR((R.data.astype(dtype), R.indices, R.indptr), shape=R.shape)
    x = np.float32(2) ** np.arange(-9, 11, dtype=np.float32).reshape(4, 5)
    got = jax.jit(calls)(a, x)
    for result, want in zip(got, calls(dense(a), x), strict=True):
        equal(dense(result), want)
        assert isinstance(result, BCSR) == (result.ndim == 2) and result.nse == a.nse
    assert [y.dtype for y in got] == [y.dtype for y in jax.eval_shape(calls, dense(a), x)]


def test_the_values_of_compressed_rows_in_other_calls():
    def gradient(loss):
        return jax.grad(lambda data: loss(BCSR((data, R.indices, R.indptr), shape=R.shape)).sum())

    def calls(data):
        buffers = [data, -2 * data], [R.indices] * 2, [R.indptr] * 2
        stack = BCSR(tuple(map(jnp.stack, buffers)), shape=(2, 4, 5))
        results = (
            abs(stack),
            jax.vmap(lambda a: a**2)(stack),
            stack.sum(0),
            R / np.full((1, 1, 5), 2),
        )
        cubes = gradient(lambda a: (abs(a) ** 3).todense())(data)
        return results, cubes, gradient(lambda a: a.todense() * 3 * x * abs(x))(data)

    x = dense(R)
    results, got, want = jax.jit(calls)(R.data)
    equal(got, want)
    for a, want in zip(results, ([x, 2 * x], [x**2, 4 * x**2], -x, [x / 2]), strict=True):
        assert isinstance(a, BCSR)
        equal(dense(a), want)
    equal(dense(R / 2), x / 2)
    for densifying in (lambda: R**0, lambda: R / R, lambda: R / N):
        with pytest.raises(NotImplementedError, match="not implemented"):
            densifying()


def test_compressed_rows_add_their_duplicates_as_in_jax():
    def calls():
        return jax.jit(lambda a: (a.sum_duplicates(9), a.sum_duplicates(3, remove_zeros=False)))(R)

    with suspended(True):
        expected = calls()
    jax.tree.map(partial(equal, strict=True), calls(), expected)
    assert R.sum_duplicates().nse == np.count_nonzero(dense(R))


def test_scaling_a_bcsr_of_integers_keeps_its_nse():
    a = BCSR((jnp.int32([1, 2, 3]), jnp.int32([0, 0, 0]), jnp.int32([0, 3])), shape=(1, 2))
    with gophax.install():
        doubled, _ = jax.lax.scan(lambda a, _: (a * 2, None), a, length=2)
    equal(doubled.todense(), [[24, 0]])
