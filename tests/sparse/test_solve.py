"""Solutions and determinants on SciPy's arrays, against dense ones."""

import math
from functools import partial

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.linalg import LinAlgError
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import solve_triangular

from benchmarks import matrices
from gophax import sparse

rng = np.random.default_rng(0)


def laplacian(*sides):
    total = sp.csr_array((1, 1))
    for n in sides:
        path = sp.eye_array(n, k=1) + sp.eye_array(n, k=-1)
        total = sp.kronsum(total, sp.diags_array(path.sum(0)) - path)
    return total.tocsr()


def shifted(*sides):
    return laplacian(*sides) + 0.1 * sp.eye_array(np.prod(sides))


def jumbled(a, dtype=float):
    """The same pattern, with any values."""
    data = rng.normal(size=(2, a.nnz)) * [[1], [1j]]
    return sp.csr_array((data.sum(0) if dtype is complex else data[0].real, a.indices, a.indptr))


def saddle(stiffness, zeros_stored):
    m = stiffness.shape[0] // 3
    constraints = sp.eye_array(m, 3 * m) + sp.eye_array(m, 3 * m, k=m) * 2
    corner = sp.coo_array((np.zeros(m), (np.arange(m),) * 2)) if zeros_stored else None
    return sp.block_array([[stiffness, constraints.T], [constraints, corner]], format="coo")


def reducible(a):
    """Blocks of many sizes on a diagonal, with scattered entries under them, in any order."""
    whole = sp.block_diag([a, *[shifted(side) for side in rng.integers(1, 5, 40)], a[:9, :9]])
    links = sp.tril(sp.random_array(whole.shape, density=4 / whole.shape[0], rng=rng), -9).tocsr()
    links.data[: links.indptr[a.shape[0]]] = 0
    links.eliminate_zeros()
    n = whole.shape[0]
    return (whole + links / 4).tocsr()[rng.permutation(n)][:, rng.permutation(n)]


def arrow(n):
    a = sp.lil_array(sp.eye_array(n))
    a[0], a[:, [0]] = rng.normal(size=n), rng.normal(size=(n, 1))
    return a


# The first size of each goes in the lanes of vectors, and the second in dense fronts.
SIZES = [(6, 7), (9, 9, 8)]
HARD = {
    "indefinite": lambda a: jumbled(a),
    "complex": lambda a: jumbled(a, complex),
    "imaginary": lambda a: 1j * a,
    "no diagonal": lambda a: jumbled(sp.csr_array(sp.triu(a, 1) + sp.tril(a, -1))),
    "rows in any order": lambda a: a[rng.permutation(a.shape[0])],
    "saddle": lambda a: saddle(a, False),
    "saddle with stored zeros": lambda a: saddle(a, True),
    "triangular": lambda a: sp.tril(a),
    "block triangular": reducible,
    "complex block triangular": lambda a: reducible(jumbled(a, complex)),
    "arrow": lambda a: arrow(a.shape[0]),
    "tiny": lambda a: jumbled(a) * 1e-290,
    "huge": lambda a: jumbled(a) * 1e290,
}


@pytest.mark.parametrize("sides", SIZES, ids=str)
@pytest.mark.parametrize("kind", HARD)
def test_hard_matrices(kind, sides):
    a = HARD[kind](shifted(*sides))
    dense, b = a.toarray(), rng.normal(size=(a.shape[0], 2))
    factors = sparse.factor(a)
    for x, matrix in (sparse.solve(a, b), dense), (factors.solve(b, transpose=True), dense.T):
        assert (abs(matrix @ x - b) <= 1e-14 * (abs(matrix) @ abs(x) + abs(b))).all()
    for found in sparse.slogdet(a), factors.slogdet():
        assert_allclose(found, np.linalg.slogdet(dense), rtol=1e-9)


@pytest.mark.parametrize("sides", SIZES, ids=str)
@pytest.mark.parametrize("assume_a", ["gen", "pos"])
def test_units_do_not_matter(assume_a, sides):
    a = shifted(*sides) if assume_a == "pos" else jumbled(shifted(*sides))
    rows, columns = 10 ** rng.uniform(-40, 40, (2, a.shape[0]))
    columns = rows if assume_a == "pos" else columns
    scaled, b = sp.diags_array(rows) @ a @ sp.diags_array(columns), rng.normal(size=a.shape[0])
    x = sparse.solve(scaled, rows * b, assume_a=assume_a) * columns
    assert_allclose(x, np.linalg.solve(a.toarray(), b), rtol=1e-7)
    log = np.linalg.slogdet(a.toarray())[1] + np.log(rows * columns).sum()
    assert_allclose(sparse.slogdet(scaled, assume_a=assume_a).logabsdet, log, atol=1e-7)


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
@pytest.mark.parametrize("hermitian", [True, False])
def test_pos_solves_the_matrix_as_it_is_stored(hermitian, dtype, form):
    a = shifted(5, 4)
    a = a + jumbled(a, complex if dtype[0] == "c" else float) / 100
    a = ((a + a.T.conj()) / 2 if hermitian else a).astype(dtype).asformat(form)
    dense, eps = a.toarray().astype(complex), np.finfo(dtype).eps
    for b in np.arange(20, dtype="f4"), np.arange(20, dtype="c8") * (1 + 2j):
        x = sparse.solve(a, b, assume_a="pos")
        assert x.dtype == np.result_type(dtype, b)
        assert_allclose(x, np.linalg.solve(dense, b), rtol=100 * eps)
    sign, log = sparse.slogdet(a, assume_a="pos")
    assert (sign.dtype, log.dtype) == (dtype, np.finfo(dtype).dtype)
    assert_allclose((sign, log), np.linalg.slogdet(dense), rtol=10 * eps)


@pytest.mark.parametrize("assume_a", ["pos", "sym", "her"])
def test_rows_replaced_by_boundary_conditions(assume_a):
    a = sp.csr_array(np.float32([[1, 0, 0], [-1, 2, -1], [0, 0, 1]]))
    with pytest.raises(ValueError, match=r"not symmetric.*no entry off its diagonal has a mirror"):
        sparse.solve(a, [1, 0, 0], assume_a=assume_a)
    for sides in SIZES:
        for penalty in 1, 1e30:
            a, b = sp.lil_array(1e6 * laplacian(*sides)), np.zeros(np.prod(sides))
            a[0], a[-1] = 0, 0
            a[0, 0] = a[-1, -1] = b[0] = penalty
            dense, factors = a.toarray(), sparse.factor(a, assume_a=assume_a)
            dense[[0, -1]] /= penalty
            expected = np.linalg.solve(dense, b / penalty)
            for x in sparse.solve(a, b, assume_a=assume_a), factors.solve(b):
                assert_allclose(x, expected, atol=1e-8)
            assert_allclose(factors.slogdet(), np.linalg.slogdet(a.toarray()))


@pytest.mark.parametrize("sides", SIZES, ids=str)
@pytest.mark.parametrize("dtype", ["f4", "f8", "c16"])
def test_a_matrix_that_is_symmetric_but_for_rounding_gets_cholesky(dtype, sides):
    b = jumbled(shifted(*sides), complex if dtype[0] == "c" else float).astype(dtype)
    weights = sp.diags_array(rng.uniform(1, 2, b.shape[0]).astype(dtype))
    a = b.T.conj() @ weights @ b + sp.eye_array(b.shape[0], dtype=dtype)
    assert (a != a.T.conj()).nnz
    x = sparse.solve(a, a @ np.ones(b.shape[0], dtype), assume_a="pos")
    assert_allclose(x, 1, rtol=500 * np.finfo(dtype).eps)
    with pytest.raises(LinAlgError, match="not positive definite"):  # which LU would not say
        sparse.factor(-a, assume_a="pos")


@pytest.mark.parametrize("assume_a", ["pos", "sym", "her"])
def test_one_stored_triangle_is_refused(assume_a):
    whole, order = shifted(9, 9, 8).tocoo(), rng.permutation(648)
    zeroed = sp.coo_array((whole.data * (whole.row >= whole.col), whole.coords))
    for a, words in [
        (sp.csr_array(np.float32([[2, 1], [0, 2]])), "lower triangle is missing"),
        (sp.csc_array(np.float32([[2, 1], [0, 2]])), "lower triangle is missing"),
        (sp.tril(whole), "upper triangle is missing"),
        (zeroed, "upper triangle is missing"),
        (sp.tril(whole).tocsr()[order][:, order], "has a mirror image"),
    ]:
        for function in partial(sparse.solve, b=np.ones(a.shape[0])), sparse.slogdet, sparse.factor:
            with pytest.raises(ValueError, match=f"{words}. Add the mirror image"):
                function(a, assume_a=assume_a)
    diagonal = sp.coo_array(([2, 4, 0], ([0, 1, 1], [0, 1, 0])))
    assert sparse.solve(diagonal, [2, 2], assume_a=assume_a).tolist() == [1, 0.5]


def test_small_cases():
    assert sparse.solve(sp.csr_array(np.float32([[0, 2], [3, 0]])), [4, 9]).tolist() == [3, 2]
    twice = sp.coo_array(([1, 1, 4], ([0, 0, 1], [0, 0, 1])))
    assert sparse.solve(twice, [True, True]).tolist() == [0.5, 0.25]
    assert sparse.solve(sp.csr_array((0, 0)), np.ones((0, 3))).shape == (0, 3)
    assert sparse.solve(twice, np.ones((3, 2, 0))).shape == (3, 2, 0)
    assert sparse.slogdet(sp.csr_array((0, 0))) == (1, 0)
    assert sparse.slogdet(sp.csr_array([[0, 1], [1, 0]])) == (-1, 0)
    assert sparse.slogdet(sp.coo_array((10**9, 10**9))) == (0, -np.inf)


def test_stacks_broadcast_and_may_differ_in_pattern():
    dense = rng.normal(size=(3, 1, 6, 6)) * (rng.random((3, 1, 6, 6)) < 0.4) + 3 * np.eye(6)
    b = rng.normal(size=(4, 6, 2))
    assert_allclose(sparse.solve(sp.coo_array(dense), b), np.linalg.solve(dense, b))
    assert_allclose(sparse.slogdet(sp.coo_array(dense)), np.linalg.slogdet(dense))
    dense[2, 0, :, 1] = 0
    with pytest.raises(LinAlgError, match=r"sparse\.solve: matrix \[2, 0\] is singular"):
        sparse.solve(sp.coo_array(dense), b)


@pytest.mark.parametrize("sides", [*SIZES, (150, 150)], ids=str)
def test_a_singular_matrix_is_refused(sides):
    a, b = laplacian(*sides) * 0.3, rng.normal(size=np.prod(sides))
    assert sparse.slogdet(a) == (0, -np.inf)
    for attempt in (
        lambda: sparse.solve(a, b),
        lambda: sparse.solve(a, a @ b),
        lambda: sparse.factor(a),
    ):
        with pytest.raises(LinAlgError, match="the matrix is singular"):
            attempt()
    for bad in a, -shifted(*sides):
        with pytest.raises(LinAlgError, match="the matrix is not positive definite"):
            sparse.slogdet(bad, assume_a="pos")
    nearly = a + 1e-9 * sp.eye_array(len(b))
    assert_allclose(sparse.solve(nearly, np.ones(len(b))), 1e9, rtol=1e-5)


def test_a_row_that_is_a_sum_of_others_is_refused():
    for _ in range(150):
        a = rng.normal(size=(12, 12)) * (np.eye(12) + (rng.random((12, 12)) < 0.2))
        a[0] = rng.normal(size=2) @ a[1:3]
        assert sparse.slogdet(sp.csr_array(a)) == (0, -np.inf)
        with pytest.raises(LinAlgError, match="singular"):
            sparse.solve(sp.csr_array(a.T), np.ones(12))


def weighted_laplacian(sides, weights, dtype):
    """The diagonal is summed in dtype, and so is rounded."""
    links = sp.triu(laplacian(*sides), 1).tocoo()
    links = sp.coo_array((np.resize(weights, links.nnz).astype(dtype), links.coords), links.shape)
    links = (links + links.T).tocsr()
    return (sp.diags_array(links @ np.ones(links.shape[0], dtype)) - links).tocsr()


@pytest.mark.parametrize("assume_a", ["gen", "pos"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_singular_is_judged_by_the_precision_of_the_input(dtype, assume_a):
    weights = np.array([[0, 0.1, 0.2], [0.1, 0, 0.7], [0.2, 0.7, 0]], dtype)
    triangle = sp.csr_array(np.diag(weights.sum(0)) - weights)
    grounded = shifted(90, 90).astype(dtype)
    singular = [triangle, sp.block_diag([grounded, triangle])]
    for sides in (2, 2), (300,), (12, 12), (90, 90), (9, 9, 8):
        for weights in [0.1], [0.1, 0.7], rng.uniform(0.5, 2, 20_000), rng.lognormal(0, 2, 20_000):
            a = weighted_laplacian(sides, weights, dtype)
            units = sp.diags_array((10 ** rng.uniform(-3, 3, a.shape[0])).astype(dtype))
            singular += [a, units @ a @ units] if len(weights) > 2 else [a]
            a = a + sp.diags_array(a.diagonal() / 10_000)
            assert np.isfinite(sparse.slogdet(a, assume_a=assume_a).logabsdet)
    for _ in range(10):  # a hub's diagonal entry has the rounding errors of a long sum
        star = sp.csr_array((rng.random(999), (np.zeros(999), np.arange(1, 1000))), (1000, 1000))
        star = (star + star.T).astype(dtype)
        singular.append(sp.diags_array(star @ np.ones(1000, dtype)) - star)
    for a in singular:
        with pytest.raises(LinAlgError, match="to within rounding"):
            sparse.solve(a, np.ones(a.shape[0], dtype), assume_a=assume_a)


@pytest.mark.parametrize("assume_a", ["gen", "pos"])
def test_a_wider_right_hand_side_does_not_make_the_matrix_exact(assume_a):
    a = weighted_laplacian((12, 12), np.random.default_rng(1).uniform(0.5, 2, 999), "f4")
    for dtype in "f8", "c16":
        with pytest.raises(LinAlgError, match="to within rounding"):
            sparse.solve(a, np.ones(144, dtype), assume_a=assume_a)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_half_precision_is_not_taken_as_exact(dtype):
    jnp = pytest.importorskip("jax.numpy")
    from jax.experimental.sparse import BCSR

    def solution(a):
        a = BCSR((jnp.asarray(a.data, dtype), a.indices, a.indptr), shape=a.shape)
        return sparse.solve(a, jnp.ones(144, dtype))

    a = weighted_laplacian((12, 12), np.random.default_rng(1).uniform(0.5, 2, 999), "f4")
    assert jnp.isnan(solution(a)).all()
    assert jnp.isfinite(solution(a + 0.1 * sp.eye_array(144))).all()


@pytest.mark.parametrize("dtype", ["f4", "c8"])
def test_a_small_diagonal_entry_does_not_excuse_a_small_pivot(dtype):
    dense = np.array([[0.7, 0.2, 0.3], [0.1, 0.9, -0.299999], [0.8, 1.1, 1e-6]], dtype)
    for a in dense, dense.T, dense * np.float32([1, 1, 1e6]):
        with pytest.raises(LinAlgError, match="to within rounding"):
            sparse.solve(sp.csr_array(a), np.ones(3, dtype))


@pytest.mark.parametrize("sides", [(10, 10), (40, 40), (3000,)], ids=str)
def test_an_exact_small_pivot_does_not_hide_a_singular_part(sides):
    exact = np.float32([[1, -1], [-1, 1 + 2**-19]])
    a = sp.block_diag([weighted_laplacian(sides, [0.1, 0.7], "f4"), exact])
    assert sparse.slogdet(a).sign == 0


def test_float32_equations_that_depend_on_others_are_refused():
    for _ in range(50):
        constraints = rng.normal(size=(4, 12)) * (rng.random((4, 12)) < 0.7)
        constraints[0] = rng.normal(size=2) @ constraints[1:3]
        dense = np.block(
            [[shifted(3, 4).toarray(), constraints.T], [constraints, np.zeros((4, 4))]]
        )
        dense[:12, 12:] += rng.normal(size=(12, 4))
        for a in sp.csr_array(np.float32(dense)), sp.csr_array(np.float32(dense.T)):
            assert sparse.slogdet(a) == (0, -np.inf)


@pytest.mark.parametrize("assume_a", ["gen", "pos"])
@pytest.mark.parametrize("scale", [1, 0.1])
def test_an_exact_float32_matrix_is_solved_however_ill_conditioned(scale, assume_a):
    n = 100_000
    a = sp.diags_array(
        np.float32([-1, 2, -1]) * np.float32(scale), offsets=[-1, 0, 1], shape=(n, n)
    )
    x = sparse.solve(a.astype("f4"), np.full(n, scale, "f4"), assume_a=assume_a)
    assert_allclose(x, np.arange(1, n + 1) * np.arange(n, 0, -1) / 2, rtol=1e-6)


@pytest.mark.parametrize("n", [30, 90, 400])
def test_growth_under_partial_pivoting_is_not_taken_for_singular(n):
    dense, x = np.eye(n) - np.tri(n, k=-1), rng.normal(size=n)
    dense[:, -1] = 1
    for matrix in dense, dense.T:
        assert_allclose(sparse.solve(sp.csr_array(matrix), matrix @ x), x, atol=1e-12)
        assert_allclose(sparse.slogdet(sp.csr_array(matrix)), (1, (n - 1) * np.log(2)))


def test_growth_that_ends_in_a_pivot_of_zero_is_not_taken_for_singular():
    dense, x = np.eye(90) - np.tri(90, k=-1), np.arange(90.0)
    dense[:-2, -2:], dense[-2:, -2:] = 1, np.eye(2)
    assert_allclose(sparse.solve(sp.csr_array(dense), dense @ x), x, atol=1e-10)


def test_a_determinant_does_not_use_factors_that_need_refinement():
    dense = np.eye(38) - np.tri(38, k=-1)
    dense[:, -2:] = np.random.default_rng(1).uniform(0.5, 1, (38, 2))
    factors, (q, r) = sparse.factor(sp.csr_array(dense)), np.linalg.qr(dense)
    assert_allclose(factors.slogdet().logabsdet, np.log(abs(r.diagonal())).sum(), rtol=1e-13)
    assert_allclose(factors.inverse_diagonal(), solve_triangular(r, q.T).diagonal(), atol=1e-11)


@pytest.mark.usefixtures("x64")
def test_equal_systems_have_equal_bits_among_other_patterns():
    pytest.importorskip("jax")
    from jax.experimental.sparse import BCOO

    p = (sp.eye_array(200) + jumbled(laplacian(200))).tocoo()
    indices = np.stack(p.coords, 1)
    stack = np.stack([p.data] * 4), np.stack([indices, indices[::-1], indices, indices])
    x = sparse.solve(BCOO(stack, shape=(4, 200, 200)), np.ones(200))
    assert_array_equal(x[0], x[2])


@pytest.mark.parametrize(
    "make",
    [
        lambda: matrices.birth_and_death(70_000),
        lambda: matrices.birth_and_death(140_000, births=1),
        lambda: matrices.birth_and_death(140_000, births=1.1),
        lambda: matrices.arrow(100_000),
        lambda: matrices.zero_mean(10_000),
        lambda: matrices.many_means(90_000, length=2500),
        lambda: matrices.saddle_point(10_000),
    ],
    ids=["queue", "balanced", "growing", "arrow", "zero mean", "many means", "saddle point"],
)
def test_dense_rows_and_multipliers(make):
    """Were their small pivots all delayed, most of these would need many gigabytes."""
    a = make().tocsr()
    b, factors = rng.normal(size=a.shape[0]), sparse.factor(a)
    for x, matrix in (factors.solve(b), a), (factors.solve(b, transpose=True), a.T):
        assert (abs(matrix @ x - b) <= 1e-13 * (abs(matrix) @ abs(x) + abs(b))).all()


@pytest.mark.parametrize("dtype", ["f8", "c16"])
@pytest.mark.parametrize("family", matrices.FAMILIES)
def test_one_system_in_wild_units(family, dtype):
    """Most of these take Markowitz's method, once their rows are shuffled."""
    a = matrices.FAMILIES[family](300).tocsr().astype(dtype)
    n, phases = a.shape[0], 0.1j * rng.random(a.nnz) if dtype == "c16" else 0
    a.data *= 1 + phases
    a, (rows, columns) = a[rng.permutation(n)], 2.0 ** rng.integers(-40, 40, (2, n))
    scaled, x = sp.diags_array(rows) @ a @ sp.diags_array(columns), rng.normal(size=n)
    factors, (sign, log) = sparse.factor(scaled), np.linalg.slogdet(a.toarray())
    assert_allclose(factors.solve(rows * (a @ x)) * columns, x, atol=1e-8)
    assert_allclose(factors.solve(columns * (x @ a), transpose=True) * rows, x, atol=1e-8)
    assert_allclose(factors.slogdet(), (sign, log + np.log(rows * columns).sum()), atol=1e-9)


def test_new_values_do_not_see_the_factors_that_they_replace():
    a = matrices.saddle_point(6000).tocsr()
    for scale in 1, 0, 1e-3, 1:
        b, changed = rng.normal(size=a.shape[0]), a.copy()
        changed.data *= scale * rng.uniform(0.9, 1.1, a.nnz)
        if scale == 0:
            assert sparse.slogdet(changed).sign == 0
        else:
            assert_allclose(changed @ sparse.solve(changed, b), b, atol=1e-9)


def test_the_determinant_of_an_arrow():
    a = matrices.arrow(100_000).tocsr()
    diagonal = a.diagonal()[:-2]
    corner = -(a[-2:, :-2].toarray() / diagonal) @ a[:-2, -2:].toarray()
    sign, log = np.linalg.slogdet(corner)
    expected = sign * np.sign(diagonal).prod(), log + math.fsum(np.log(abs(diagonal)))
    assert_allclose(sparse.slogdet(a), expected, rtol=1e-14)


def test_a_triangle_loses_no_digits_and_makes_no_fill():
    dense, b, p = np.tril(rng.normal(size=(150, 150))), rng.normal(size=150), rng.permutation(150)
    a = sp.csr_array(dense[p][:, p])
    assert_allclose(sparse.solve(a, b[p]), solve_triangular(dense, b, lower=True)[p], rtol=1e-8)
    pivots = dense.diagonal()
    assert_allclose(sparse.slogdet(a), (np.sign(pivots).prod(), np.log(abs(pivots)).sum()))
    a.data[a.data == dense[9, 0]] = np.inf
    assert np.isnan(sparse.solve(a, b)).all() and np.isnan(sparse.slogdet(a)).all()
    # Made symmetric, this pattern would take some 50 GB.
    n = 100_000
    a = sp.tril(sp.random_array((n, n), density=14 / n, rng=rng), -1) / 8 + sp.eye_array(n)
    assert_allclose(sparse.solve(a, a @ np.ones(n)), 1)


@pytest.mark.parametrize("assume_a", ["gen", "pos"])
def test_what_is_not_finite_gives_nan(assume_a):
    a, b = shifted(4, 4), np.ones((16, 2))
    expected = sparse.solve(a, b, assume_a=assume_a)
    b[3, 0] = np.nan
    x = sparse.solve(a, b, assume_a=assume_a)
    assert np.isnan(x[:, 0]).all()
    assert_array_equal(x[:, 1], expected[:, 1])
    a.data[5] = np.inf
    assert np.isnan(sparse.solve(a, b, assume_a=assume_a)).all()
    assert np.isnan(sparse.slogdet(a, assume_a=assume_a)).all()


@pytest.mark.parametrize("sides", [(30, 30), (9, 9, 8)], ids=str)
def test_kept_factors_are_those_of_the_matrix(sides):
    a, b = shifted(*sides), np.ones(np.prod(sides))
    factors = sparse.factor(a)
    a.data *= 2
    assert_allclose(sparse.solve(a, b), 5)
    assert_allclose(factors.solve(b), 10)


def test_mistakes_are_named():
    a = shifted(3)
    for attempt, words in [
        (
            lambda: sparse.solve(a[:2], np.ones(2)),
            r"a has the shape \(2, 3\), but must be \[..., n, n\]",
        ),
        (lambda: sparse.solve(a, np.ones((5, 3))), r"stack of vectors, pass b\[..., None\]"),
        (lambda: sparse.slogdet(a, assume_a="spd"), "assume_a is 'spd'"),
        (lambda: sparse.factor(a).solve(np.ones(3), "H"), "transpose is 'H'"),
    ]:
        with pytest.raises(ValueError, match=words):
            attempt()
