"""A function reads the triangle, and takes the default cut-off, of its namesake for the array."""

import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose

from gophax import linalg
from tests.linalg.checks import LAPACK, positive, random


def test_one_stored_triangle():
    low = np.float32([[2, 0], [1, 2]])
    assert_allclose(linalg.eigvalsh(low), [1, 3])
    assert_allclose(linalg.cholesky(low)[1, 0], 0.5**0.5, rtol=1e-6)
    assert_allclose(linalg.solve(low.T, np.ones(2), assume_a="pos"), [1 / 3, 1 / 3])


def reading_a_triangle(numpy_like, scipy_like, a, b):
    yield numpy_like.eigvalsh(a)
    yield numpy_like.eigvalsh(a, "U")
    yield numpy_like.eigh(a)[0]
    yield abs(numpy_like.eigh(a, "U")[1])
    yield numpy_like.cholesky(a)
    yield numpy_like.cholesky(a, upper=True)
    yield numpy_like.svd(a, compute_uv=False, hermitian=True)
    yield numpy_like.pinv(a, hermitian=True)
    for assume_a in ("sym", "her", "pos"):
        yield scipy_like.solve(a, b, assume_a=assume_a)
        yield scipy_like.solve(a, b, assume_a=assume_a, lower=True)


def lopsided(n, dtype):
    """A matrix whose triangles define different positive definite ones, and a right-hand side."""
    skew = random((n, n), dtype, 1) * (1 - np.eye(n)) / n
    return positive((n, n), dtype) + 2 * np.eye(n) + skew, random((n, 2), dtype)


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
@pytest.mark.parametrize("n", [3, 34, LAPACK])
def test_numpy_arrays(n, dtype):
    a, b = lopsided(n, dtype)
    expected = reading_a_triangle(np.linalg, scipy.linalg, a, b)
    for got, right in zip(reading_a_triangle(linalg, linalg, a, b), expected, strict=True):
        assert_allclose(got, right, atol=1e-10)
    rcond = 1 / np.linalg.cond(np.triu(a) + np.triu(a, 1).T.conj(), 1)
    assert linalg.solve_ex(a, b, assume_a="pos").rcond == pytest.approx(rcond)


def test_jax_arrays(x64):
    import jax

    @jax.jit
    def both(a, b):
        theirs = reading_a_triangle(jax.numpy.linalg, jax.scipy.linalg, a, b)
        return list(zip(reading_a_triangle(linalg, linalg, a, b), theirs, strict=True))

    for got, right in both(*lopsided(3, np.complex128)):
        assert_allclose(got, right, atol=1e-10)


def test_a_failure_is_judged_by_the_triangle_that_is_read():
    a = np.array([[1, 2], [np.nan, 1]])
    with pytest.raises(np.linalg.LinAlgError, match="not positive definite"):
        linalg.solve(a, np.ones(2), assume_a="pos")
    with pytest.raises(np.linalg.LinAlgError, match="not positive definite"):
        linalg.cholesky(a, upper=True)


@pytest.mark.parametrize("library", ["numpy", "jax.numpy"])
def test_default_cut_offs(library):
    xp = pytest.importorskip(library)
    b = xp.ones(2, "float32")
    for a in [np.diag([1, small]) for small in (1e-6, 1e-9, 1e-17)] + [np.ones((2, 2))]:
        a = xp.asarray(a, "float32")
        assert_allclose(linalg.pinv(a), xp.linalg.pinv(a), rtol=1e-6, strict=True)
        (x, _, rank, _), expected = linalg.lstsq(a, b), xp.linalg.lstsq(a, b)
        assert_allclose(x, expected[0], rtol=1e-6, strict=True)
        assert rank == expected[2]
