"""Each matrix is rebuilt from its factors."""

import numpy as np
import pytest
import scipy.linalg

from gophax import linalg
from tests.linalg.checks import (
    COUNT,
    REALS,
    SCALARS,
    adjoint,
    assert_orthonormal,
    assert_rebuilds,
    awkward,
    blocked,
    diag,
    positive,
    random,
)

SHAPES = [(n, n) for n in range(1, 34)]
SHAPES += [(m, n) for m in (1, 2, 3, 8, 17, 32, 35) for n in (1, 2, 3, 8, 17, 32, 35) if m != n]
# Past 128 a matrix is folded over the lanes, and past 1,024 rows its sums are taken in parts.
LONG = [(60, 7), (128, 32), (129, 1), (137, 3), (131, 17), (140, 32), (1100, 5)]
LONG += [(n, m) for m, n in LONG]


def stacks(dtype, shapes=SHAPES):
    """Random and awkward matrices of each shape."""
    shapes = shapes[::4] if np.dtype(dtype).kind == "c" else shapes
    return [np.concatenate([random((4, m, n), dtype), awkward(m, n, dtype)]) for m, n in shapes]


def square_of(a):
    """Whether to try the factors that are square on a long side, which are slow to check."""
    return max(a.shape[1:]) < 128 or 17 in a.shape[1:]


@pytest.mark.parametrize("dtype", SCALARS)
def test_cholesky(dtype):
    for n in [*range(1, 34), *blocked(dtype)]:
        shape = (COUNT if n < 34 else 2, n, n)
        a, other = positive(shape, dtype), random(shape, dtype)
        low = linalg.cholesky(a + (other - adjoint(other)), symmetrize_input=True)
        assert_rebuilds(a, low, adjoint(low))
        np.testing.assert_array_equal(low, np.tril(low), strict=True)
        assert (low.diagonal(axis1=1, axis2=2).imag == 0).all()
        half = np.where(np.tri(n, dtype=bool), a, np.nan)
        up = linalg.cholesky(half, upper=True, symmetrize_input=False)
        assert_rebuilds(a, adjoint(up), np.triu(up))
        np.testing.assert_array_equal(up, np.triu(up))


@pytest.mark.parametrize("dtype", SCALARS)
def test_lu_factor(dtype):
    for a in stacks(dtype, SHAPES + [(n, n) for n in blocked(dtype)[:3]]):
        (m, n), rows = a.shape[1:], np.arange(len(a))
        k, (lu, pivots), swapped = min(m, n), linalg.lu_factor(a), a.copy()
        for i, row in enumerate(pivots.T):
            swapped[rows, i], swapped[rows, row] = swapped[rows, row], swapped[rows, i]
        low = np.tril(lu[..., :k], -1) + np.eye(m, k, dtype=dtype)
        assert_rebuilds(swapped, low, np.triu(lu[:, :k]))
        assert abs(low.real).max() <= (2 if a.dtype.kind == "c" else 1)
        np.testing.assert_array_equal(pivots[0], scipy.linalg.lu_factor(a[0])[1], strict=True)


@pytest.mark.parametrize("dtype", SCALARS)
def test_determinants(dtype):
    for n in range(1, 35):
        a = random((COUNT, n, n), dtype)
        sign, log = np.linalg.slogdet(a)
        tolerance = 1e4 * np.finfo(dtype).eps
        np.testing.assert_allclose(linalg.det(a), np.linalg.det(a), tolerance, strict=True)
        np.testing.assert_allclose(linalg.slogdet(a).sign, sign, tolerance, strict=True)
        np.testing.assert_allclose(linalg.slogdet(a).logabsdet, log, 0, tolerance, strict=True)


@pytest.mark.parametrize("dtype", REALS)
def test_blocked_determinants(dtype):
    for n in blocked(dtype):
        a = random((3, n, n), dtype) / dtype(n**0.5 * 0.6)
        np.testing.assert_allclose(linalg.det(a), np.linalg.det(a), 1e4 * np.finfo(dtype).eps)
        a *= np.finfo(dtype).tiny * 1e3
        np.testing.assert_allclose(linalg.slogdet(a), np.linalg.slogdet(a), 1e-6)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_complex_determinants_at_the_edges(dtype):
    huge = float(np.finfo(dtype).max) / 2
    assert linalg.det(np.diag([huge * 1j, huge, 4 / huge, 4j / huge]).astype(dtype)) == (
        pytest.approx(-16)
    )
    assert linalg.slogdet(huge * 1j * np.eye(3, dtype=dtype)) == pytest.approx(
        (-1j, 3 * np.log(huge))
    )
    assert linalg.slogdet(np.full((3, 3), 1 + 2j, dtype)) == (0, -np.inf)


def test_determinants_at_the_edges():
    single = np.float32
    assert linalg.det(single(np.full((3, 3), 1e4) + np.eye(3))) == pytest.approx(30001, rel=1e-3)
    assert linalg.slogdet(single(1e-25 * np.eye(2))) == pytest.approx((1, -115.12925))
    assert linalg.det(np.diag([1e300, 1e300, 1e-250, 1e-250])) == pytest.approx(1e100)
    assert linalg.slogdet(5e-324 * np.eye(3)) == pytest.approx((1, 3 * np.log(5e-324)))
    assert linalg.slogdet(np.ones((3, 3))) == (0, -np.inf)
    assert linalg.det(np.ones((3, 3))) == 0


@pytest.mark.parametrize("dtype", SCALARS)
def test_qr(dtype):
    for a in stacks(dtype, SHAPES + LONG):
        for mode in ("complete", "reduced")[not square_of(a) :]:
            q, r = linalg.qr(a, mode)
            assert_rebuilds(a, q, r)
            assert_orthonormal(q)
            np.testing.assert_array_equal(r, np.triu(r))
            np.testing.assert_allclose(r[0], np.linalg.qr(a[0], mode).R, atol=1e-3, strict=True)
        np.testing.assert_array_equal(linalg.qr(a, "r"), r)


def test_a_million_equal_rows_lose_no_digits():
    a = np.stack([np.full(10**6, 0.1), np.arange(10**6) % 7], axis=1).astype(np.float32)
    (q, r), exact = linalg.qr(a), np.linalg.qr(a.astype(float))
    np.testing.assert_allclose(r, exact.R, rtol=3e-6)
    np.testing.assert_allclose(q.T.astype(float) @ q, np.eye(2), atol=3e-6)
    np.testing.assert_allclose(linalg.lstsq(a, a @ np.float32([5, 2]), 1e-6)[0], [5, 2], 2e-5)


@pytest.mark.parametrize("m", [5, 200])
def test_qr_keeps_the_digits_of_a_small_column(m):
    scales = np.float32([1e15, 1e-30, 1])
    a = random((m, 3), np.float32)
    np.testing.assert_allclose(linalg.qr(a * scales).R / scales, linalg.qr(a).R, atol=1e-5)


def test_raw_qr_is_lapacks():
    a = random((2, 4, 3))
    for ours, theirs in zip(linalg.qr(a, "raw"), np.linalg.qr(a, "raw"), strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("dtype", SCALARS)
def test_eigh(dtype):
    for general in stacks(dtype, SHAPES[:33]):
        a = general / 2 + adjoint(general) / 2
        w, v = linalg.eigh(general, symmetrize_input=True)
        assert_rebuilds(a, v, diag(w), adjoint(v))
        assert_orthonormal(v)
        assert (np.diff(w) >= 0).all()
        np.testing.assert_allclose(linalg.eigvalsh(a), w, atol=1e-4, strict=True)


@pytest.mark.parametrize("n", [4, 33])
def test_eigh_reads_one_triangle(n):
    a = random((n, n))
    for uplo, read in (("L", np.tri(n, dtype=bool)), ("U", np.tri(n, dtype=bool).T)):
        w = linalg.eigh(np.where(read, a, np.nan), uplo, symmetrize_input=False).eigenvalues
        np.testing.assert_allclose(w, np.linalg.eigvalsh(a, uplo), atol=1e-13)


def test_a_small_block_keeps_its_digits_beside_a_large_one():
    a = scipy.linalg.block_diag(1e9, [[2, 1], [1, 2]]).astype(np.float32)
    np.testing.assert_allclose(linalg.eigvalsh(a), [1, 3, 1e9], rtol=1e-6)
    np.testing.assert_allclose(linalg.svd(a, compute_uv=False), [1e9, 3, 1], rtol=1e-6)


@pytest.mark.parametrize("dtype", SCALARS)
def test_svd(dtype):
    for a in stacks(dtype, SHAPES + LONG):
        (m, n), k = a.shape[1:], min(a.shape[1:])
        for full in {False, m != n and square_of(a)}:
            u, s, vh = linalg.svd(a, full)
            assert (u.shape[2], vh.shape[1]) == ((m, n) if full else (k, k))
            assert_rebuilds(a, u[..., :k], diag(s), vh[:, :k])
            assert_orthonormal(u)
            assert_orthonormal(adjoint(vh))
            assert (np.diff(s) <= 0).all() and (s >= 0).all()
        np.testing.assert_allclose(linalg.svd(a, compute_uv=False), s, atol=1e-4, strict=True)


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_svd_options(dtype):
    a = random((3, 5, 5), dtype)
    a += adjoint(a)
    a[0] = 0
    u, s, vh = linalg.svd(a, hermitian=True)
    assert_rebuilds(a, u, diag(s), vh)
    assert_orthonormal(vh)
    np.testing.assert_allclose(linalg.svd(a, False, False, True), linalg.svd(a).S, atol=1e-5)
    part, whole = linalg.svd(a, False, subset_by_index=(1, 3)), linalg.svd(a)
    np.testing.assert_array_equal(part.S, whole.S[:, 1:3])
    np.testing.assert_array_equal(part.Vh, whole.Vh[:, 1:3])


@pytest.mark.parametrize("dtype", SCALARS)
def test_polar(dtype):
    for a in stacks(dtype, SHAPES[::2]):
        u, p = linalg.polar(a)
        assert_rebuilds(a, u, p)
        assert_orthonormal(u if a.shape[1] >= a.shape[2] else adjoint(u))
        np.testing.assert_array_equal(p, adjoint(p))
        assert np.linalg.eigvalsh(p).min() > -1e-4
        assert_rebuilds(a, *linalg.polar(a, "left")[::-1])


@pytest.mark.parametrize("dtype", SCALARS)
@pytest.mark.parametrize("k", [3, 40])
def test_lstsq(dtype, k):
    tolerance = {"atol": 2e3 * np.finfo(dtype).eps, "rtol": 2e3 * np.finfo(dtype).eps}
    for m, n in [(1, 1), (3, 3), (7, 3), (3, 7), (32, 9), (9, 32), (35, 4), (150, 9), (9, 150)]:
        a, b = random((COUNT, m, n), dtype), random((COUNT, m, k), dtype, 1)
        a[0], a[1] = 0, a[1, :, :1] * a[1, :1]
        for rcond in (1e-4, 0.5):
            x, residuals, rank, s = linalg.lstsq(a, b, rcond)
            for i in range(COUNT):
                expected = np.linalg.lstsq(a[i], b[i], rcond)
                np.testing.assert_allclose(x[i], expected[0], strict=True, **tolerance)
                np.testing.assert_allclose(s[i], expected[3], strict=True, **tolerance)
                assert rank[i] == expected[2]
            np.testing.assert_allclose(residuals, (abs(b - a @ x) ** 2).sum(1), **tolerance)


@pytest.mark.parametrize("dtype", REALS)
def test_lstsq_of_a_vector(dtype):
    a, b = random((6, 2), dtype), random((6,), np.result_type(dtype, 1j))
    for ours, theirs in zip(linalg.lstsq(a, b), np.linalg.lstsq(a, b), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, strict=True)
    assert linalg.lstsq(np.ones((6, 2), dtype), b)[2] == 1
    assert linalg.lstsq(a, b, numpy_resid=True)[1].shape == (1,)
    assert linalg.lstsq(a.T, b[:2], numpy_resid=True)[1].shape == (0,)
