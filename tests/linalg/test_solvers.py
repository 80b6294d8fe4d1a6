import itertools

import numpy as np
import pytest
import scipy.linalg

from gophax import linalg
from tests.linalg.checks import (
    COUNT,
    LAPACK,
    REALS,
    SCALARS,
    adjoint,
    assert_solves,
    blocked,
    positive,
    random,
)


@pytest.mark.parametrize("dtype", SCALARS)
def test_solve_and_inv_at_every_size(dtype):
    for n in [*range(1, 34), *blocked(dtype)]:
        count = COUNT if n < 34 else 2
        a, b = random((count, n, n), dtype), random((count, n, n % 7 + 1), dtype, 1)
        x = linalg.solve(a, b)
        assert x.dtype == dtype
        assert_solves(a, x, b)
        assert_solves(a, linalg.inv(a), np.eye(n))
        p = positive((count, n, n), dtype)
        for lower, read in ((True, np.tri(n, dtype=bool)), (False, np.tri(n, dtype=bool).T)):
            x = linalg.solve(np.where(read, p, np.nan), b, assume_a="pos", lower=lower)
            assert_solves(p, x, b)


@pytest.mark.parametrize("dtype", SCALARS)
@pytest.mark.parametrize("n", [1, 5, 16, 33, LAPACK, 46])
def test_solvers_with_given_factors(dtype, n):
    a, b = random((COUNT, n, n), dtype) / n + np.eye(n, dtype=dtype), random((COUNT, n, 5), dtype)
    forms = {0: lambda a: a, "T": lambda a: a.mT, 2: adjoint}
    for lower, unit, trans in itertools.product([False, True], [False, True], forms):
        read = np.tri(n, k=-unit, dtype=bool)
        read = read if lower else read.T
        x = linalg.solve_triangular(np.where(read, a, np.nan), b, trans, lower, unit)
        assert_solves(forms[trans](a * read + unit * np.eye(n)), x, b)

    p = positive((COUNT, n, n), dtype)
    factor = np.where(np.tri(n, dtype=bool), np.linalg.cholesky(p), np.nan)
    assert_solves(p, linalg.cho_solve((factor, True), b), b)
    assert_solves(p, linalg.cho_solve((adjoint(factor), False), b), b)

    a = random((COUNT, n, n), dtype)
    for trans, form in forms.items():
        assert_solves(form(a), linalg.lu_solve(linalg.lu_factor(a), b, trans), b)


def test_lu_solve_takes_any_row_as_a_pivot():
    lu, b, pivots = positive((4, 4)), random((4, 2)), np.array([2, 0, 3, 1])
    for trans in (0, 1):
        expected = scipy.linalg.lu_solve((lu, pivots), b, trans)
        np.testing.assert_allclose(linalg.lu_solve((lu, pivots), b, trans), expected)


@pytest.mark.parametrize("n", [3, 33, LAPACK])
@pytest.mark.parametrize("pivot", [-1, 35, 2**32])
def test_lu_solve_rejects_a_pivot_out_of_range(n, pivot):
    with pytest.raises(IndexError, match=f"row from 0 to {n - 1}"):
        linalg.lu_solve((np.eye(n), np.full(n, pivot)), np.ones(n))


@pytest.mark.parametrize("dtype", SCALARS)
@pytest.mark.parametrize(("n", "k"), [(5, 33), (5, 128), (5, 300), (29, 130)])
def test_many_columns_get_the_bits_of_few(dtype, n, k):
    a, b = random((3, n, n), dtype), random((3, n, k), dtype)
    x, factors = linalg.solve(a, b), linalg.lu_factor(a)
    assert_solves(a, x, b)
    assert_solves(a, linalg.lu_solve(factors, b), b)
    np.testing.assert_array_equal(x[..., -7:], linalg.solve(a, b[..., -7:]))


@pytest.mark.parametrize("n", [4, 29, 33, LAPACK])
@pytest.mark.parametrize(
    "shapes", [((), (40,)), ((40,), ()), ((1, 1), (3,)), ((5, 1), (7,)), ((0,), (1,))]
)
def test_batches_broadcast(shapes, n):
    a, b = positive((*shapes[0], n, n)), random((*shapes[1], n, 2))
    expected = np.linalg.solve(a, b)
    for x in (
        linalg.solve(a, b),
        linalg.solve(a, b, assume_a="pos"),
        linalg.lu_solve(linalg.lu_factor(a), b),
        linalg.lstsq(a, b)[0],
    ):
        np.testing.assert_allclose(x, expected, atol=1e-12, strict=True)


def test_which_b_is_a_vector():
    a, b = positive((3, 3, 3)), random((3, 3))
    assert linalg.solve(a, b[0]).shape == (3, 3)
    assert linalg.solve(a, b).shape == (3, 3, 3)
    assert linalg.solve_triangular(a, b).shape == (3, 3)
    assert linalg.cho_solve((a, True), b).shape == (3, 3)
    assert linalg.lu_solve(linalg.lu_factor(a), b).shape == (3, 3)
    with pytest.raises(ValueError, match=r"b\[\.\.\., None\]"):
        linalg.solve(positive((5, 3, 3)), random((5, 3)))


@pytest.mark.parametrize("n", [6, 33])
def test_real_matrix_with_complex_b(n):
    a, b = random((COUNT, n, n), np.float32), random((COUNT, n, 2), np.complex64)
    x = linalg.solve(a, b)
    assert x.dtype == np.complex64
    np.testing.assert_array_equal(x.imag, linalg.solve(a, b.imag))
    assert_solves(a, x, b)
    assert linalg.solve(a, b.astype(complex)).dtype == np.complex128


@pytest.mark.parametrize("dtype", SCALARS)
@pytest.mark.parametrize("n", [1, 3, 32, 33, 70])
def test_rcond_is_in_the_one_norm(dtype, n):
    a, b = random((COUNT, n, n), dtype), random((n,), dtype)
    for matrices, assume_a in ((a, "gen"), (positive((COUNT, n, n), dtype), "pos")):
        x, info, rcond = linalg.solve_ex(matrices, b, assume_a=assume_a)
        np.testing.assert_array_equal(x, linalg.solve(matrices, b, assume_a=assume_a))
        np.testing.assert_array_equal(info, np.zeros(COUNT, np.int32), strict=True)
        assert rcond.dtype == a.real.dtype
        np.testing.assert_allclose(1 / rcond, np.linalg.cond(matrices, 1), rtol=1e-2)


@pytest.mark.parametrize("dtype", SCALARS)
@pytest.mark.parametrize("n", [4, 29, 33, LAPACK])
def test_solve_ex_flags_each_bad_system(dtype, n):
    a = positive((5, n, n), dtype)
    a[1, :, 2] = a[1, 2] = 0
    a[2, 0, 1] = np.inf
    a[3, 1, 1] *= -1
    for assume_a, wanted in (("gen", [0, 3, 0, 0, 0]), ("pos", [0, 3, 0, 2, 0])):
        x, info, rcond = linalg.solve_ex(a, np.ones(n, dtype), assume_a=assume_a)
        assert info.tolist() == wanted
        assert (rcond[info > 0] == 0).all() and np.isnan(rcond[2])
        failed = info > 0
        failed[2] = assume_a == "pos"  # one inf has a limit, but the Hermitian part has two
        np.testing.assert_array_equal(np.isnan(x).any(axis=1), failed)
        assert np.isnan(x[info > 0]).all()


def test_solve_ex_has_a_verdict_for_each_element_of_a_shared_matrix():
    result = linalg.solve_ex(2 * np.eye(2), np.ones((4, 2, 1)))
    assert result.rcond.tolist() == [1] * 4 and result.info.tolist() == [0] * 4


def test_a_nearly_singular_matrix_is_flagged():
    a = np.arange(1, 10, dtype=np.float32).reshape(3, 3) / 10
    assert 0 <= linalg.solve_ex(a, a[0]).rcond < 1e-7


@pytest.mark.parametrize("dtype", SCALARS)
@pytest.mark.parametrize("n", [2, 29])
def test_a_repeated_row_is_exactly_singular(dtype, n):
    a = random((200, n, n), dtype)
    a[:, 1] = a[:, 0]
    assert (linalg.solve_ex(a, a).info == n).all()


@pytest.mark.parametrize("n", [3, 33, LAPACK])
def test_numpy_names_the_first_bad_matrix(n):
    a, b = positive((2, 20, n, n)), np.ones(n)
    a[0, 1] = np.nan
    a[1, 17] = a[1, 19] = 0
    for call, fault in (
        (lambda: linalg.solve(a, b), "singular"),
        (lambda: linalg.inv(a), "singular"),
        (lambda: linalg.solve_triangular(a, b), "singular"),
        (lambda: linalg.cho_solve((a, True), b), "singular"),
        (lambda: linalg.lu_solve(linalg.lu_factor(a), b), "singular"),
        (lambda: linalg.solve(a, b, assume_a="pos"), "not positive definite"),
        (lambda: linalg.cholesky(a), "not positive definite"),
    ):
        with pytest.raises(np.linalg.LinAlgError, match=rf"matrix \[1, 17\] is {fault}"):
            call()


@pytest.mark.parametrize("dtype", REALS)
def test_a_bad_column_spoils_no_other(dtype):
    a, b = random((3, 3), dtype), random((3, 3), dtype)
    b[1, 0] = np.inf
    x = linalg.solve(a, b)
    assert not np.isfinite(x[:, 0]).any()
    np.testing.assert_array_equal(x[:, 1:], linalg.solve(a, b[:, 1:]))


@pytest.mark.parametrize("dtype", REALS)
def test_a_badly_scaled_diagonal_is_not_singular(dtype):
    d = np.array([np.finfo(dtype).max ** 0.9, 1, np.finfo(dtype).tiny ** 0.8], dtype)
    np.testing.assert_allclose(linalg.solve(np.diag(d), np.ones(3, dtype)), 1 / d, rtol=1e-6)


@pytest.mark.parametrize("dtype", REALS)
@pytest.mark.parametrize("n", [37, 128])
def test_blocked_columns_are_solved_apart(dtype, n):
    a, b = random((3, n, n), dtype), random((3, n, 130), dtype)
    b[..., 0] *= np.finfo(dtype).tiny
    b[..., 1, 1] = np.inf
    x = linalg.solve(a, b)
    for columns in (slice(1), slice(2, 4), slice(-19, None)):
        np.testing.assert_array_equal(x[..., columns], linalg.solve(a, b[..., columns]))
    # Those of a shared matrix share vectors.
    np.testing.assert_array_equal(x[0].T, linalg.solve(a[0], b[0].T[..., None])[..., 0])


@pytest.mark.parametrize("dtype", REALS)
def test_a_repeated_row_in_another_block_is_exactly_singular(dtype):
    a = random((20, 70, 70), dtype)
    a[:, 61] = a[:, 3]
    assert (linalg.solve_ex(a, a[0, 0]).info == 70).all() and not linalg.det(a).any()
