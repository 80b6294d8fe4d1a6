"""An inf or a NaN at every place: a result that is not NaN is right, and LAPACK does no better."""

import functools
from decimal import Decimal

import numpy as np
import pytest
import scipy.linalg

from gophax import linalg
from tests.linalg import limits
from tests.linalg.checks import LAPACK, positive, random

N = 3
# With the same entries in the corner of an identity: for the blocked kernels, and for the fallback.
BLOCKED, LARGE = 42, LAPACK
INF = np.inf

pytestmark = pytest.mark.filterwarnings("ignore::scipy.linalg.LinAlgWarning")


@functools.cache
def planted():
    """Matrices [A | b], each with one entry replaced."""
    a = positive((N, N)) + 2 * np.eye(N)
    stack = []
    for clean in (a, a[::-1] + random((N, N)) / 2, np.diag(a.diagonal()), np.tril(a), np.triu(a)):
        for place in np.ndindex(N, N + 1):
            for value in (INF, -INF, np.nan):
                stack.append(np.hstack([clean, random((N, 1))]))
                stack[-1][place] = value
    return np.split(np.array(stack), [N], axis=-1)


def lower(a, unit=False):
    """Of an array of decimals, whose zeros must be decimals too."""
    return np.tril(a, -unit) + np.eye(N, dtype=int) * unit + Decimal(0)


def forward(low, b):
    return limits.solve(low[::-1, ::-1], b[::-1])[::-1]


def factored(low, b):
    return limits.solve(low.T, forward(low, b))


def hermitian(a):
    return np.where(np.tri(len(a), dtype=bool), a.T, a)


def sign_and_size(slogdet):
    sign, log = map(np.asarray, slogdet)
    return np.where(np.isinf(log), sign.real * np.exp(log), (sign * np.exp(log)))


def both(name, *arguments, **keywords):
    """The same call in gophax and in SciPy. An argument is "a", "b", or a function of a."""

    def call(module, a, b, **more):
        named = {"a": a, "b": b}
        operands = [named[x] if x in named else x(a) for x in arguments]
        return getattr(module, name)(*operands, **keywords, **more)

    return functools.partial(call, linalg), functools.partial(
        call, scipy.linalg, check_finite=False
    )


def unswapped(a):
    return a, np.arange(a.shape[-1], dtype=np.int32)


# The oracle, gophax and LAPACK, each as a function of a and b.
CALLS = {
    "solve": (limits.solve, linalg.solve, np.linalg.solve),
    "positive": (
        lambda a, b: factored(limits.cholesky(hermitian(a)), b),
        lambda a, b: linalg.solve(a, b, assume_a="pos"),
        lambda a, b: scipy.linalg.get_lapack_funcs("potrs", (a,))(
            np.linalg.cholesky(hermitian(a)), b, lower=True
        )[0],
    ),
    "lower": (lambda a, b: forward(lower(a), b), *both("solve_triangular", "a", "b", lower=True)),
    "upper": (lambda a, b: limits.solve(lower(a.T).T, b), *both("solve_triangular", "a", "b")),
    "unit, transposed": (
        lambda a, b: forward(lower(a.T, True), b),
        *both("solve_triangular", "a", "b", trans=1, unit_diagonal=True),
    ),
    "cho_solve": (lambda a, b: factored(lower(a), b), *both("cho_solve", lambda a: (a, True), "b")),
    "lu_solve": (
        lambda a, b: limits.solve(lower(a.T).T, forward(lower(a, True), b)),
        *both("lu_solve", unswapped, "b"),
    ),
    "inv": (
        lambda a, _: limits.solve(a, lower(a * 0, True)),
        lambda a, _: linalg.inv(a),
        lambda a, _: np.linalg.inv(a),
    ),
    "cholesky": (
        lambda a, _: limits.cholesky(a),
        lambda a, _: linalg.cholesky(a, symmetrize_input=False),
        lambda a, _: np.linalg.cholesky(a),
    ),
    "det": (lambda a, _: limits.det(a), lambda a, _: linalg.det(a), lambda a, _: np.linalg.det(a)),
    "slogdet": (
        lambda a, _: limits.det(a),
        lambda a, _: sign_and_size(linalg.slogdet(a)),
        lambda a, _: np.linalg.det(a),
    ),
}


@functools.cache
def truth(name):
    shape = CALLS[name][2](np.eye(N), np.ones((N, 1))).shape
    return np.array([limits.limit(CALLS[name][0], shape, *x) for x in zip(*planted(), strict=True)])


def embedded(n, dtype):
    a, b = planted()
    large = np.tile(np.eye(n, dtype=dtype), (len(a), 1, 1))
    large[:, -N:, -N:] = a
    return large, np.concatenate([np.ones((len(a), n - N, 1)), b], axis=1).astype(dtype)


def corner(x):
    return x[:, -N:, -N:] if x.ndim == 3 else x


def one_by_one(function, a, b):
    """The results, with NaN where NumPy raises."""
    failure = function(np.eye(a.shape[-1], dtype=a.dtype), np.ones_like(b[0])) * np.nan
    results = []
    for system in zip(a, b, strict=True):
        try:
            results.append(function(*system))
        except np.linalg.LinAlgError:
            results.append(failure)
    return corner(np.array(results))


def check(name, got, lapack):
    want, (a, _) = truth(name), planted()
    tolerance = 3000 * np.finfo(got.dtype).eps

    def right(x):
        if x.dtype.kind == "c":  # in which an infinity has no sign, and may come with a NaN
            x = np.where(np.isfinite(x), x, np.nan)
        return np.isnan(x), np.isclose(x, want, rtol=tolerance, atol=tolerance)

    def whole(x):
        return x.reshape(len(x), -1).all(axis=1)

    (unknown, ours), (_, theirs) = right(got), right(lapack)
    assert not np.argwhere(~(unknown | ours)).size, "wrong numbers"
    assert not np.argwhere(whole(theirs) & ~whole(ours)).size, "results that LAPACK gets right"
    if name in ("lower", "upper", "unit, transposed", "cho_solve", "lu_solve"):
        in_b = np.isfinite(a).all(axis=(1, 2))
        assert not np.argwhere((theirs & ~ours)[in_b]).size, "entries that LAPACK gets right"


SIZES = [
    (N, np.float32),
    (N, np.float64),
    (N, np.complex128),
    (24, np.float32),
    (BLOCKED, np.float32),
    (LARGE, np.float64),
]


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize(("n", "dtype"), SIZES)
def test_numpy_arrays(name, n, dtype):
    (_, ours, theirs), (a, b) = CALLS[name], embedded(n, dtype)
    with np.errstate(all="ignore"):
        check(name, one_by_one(ours, a, b), one_by_one(theirs, a, b))


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("n", [N, LARGE])
def test_a_batch_of_jax_arrays(name, n, x64):
    jnp = pytest.importorskip("jax.numpy")
    (_, ours, theirs), (a, b) = CALLS[name], embedded(n, np.float64)
    with np.errstate(all="ignore"):
        got = corner(np.asarray(ours(jnp.asarray(a), jnp.asarray(b))))
        check(name, got, one_by_one(theirs, a, b))


@pytest.mark.parametrize(("n", "dtype"), SIZES)
@pytest.mark.parametrize("library", ["numpy", "jax.numpy"])
def test_lu_factors_are_the_limit_for_their_pivots(n, dtype, library, x64):
    """Among several infinities, the choice of a pivot is free."""
    a, _ = embedded(n, dtype)
    lu, pivots = map(np.asarray, linalg.lu_factor(pytest.importorskip(library).asarray(a)))
    for small, got, rows in zip(planted()[0], corner(lu), pivots[:, -N:] - (n - N), strict=True):
        want = limits.limit(lambda a: limits.eliminate(a, pivots=rows)[0], (N, N), small)  # noqa: B023
        known = np.isfinite(got) if got.dtype.kind == "c" else ~np.isnan(got)
        np.testing.assert_allclose(got[known], want[known], rtol=1e-4, atol=1e-4)
        if np.isinf(small.diagonal()).any() and not np.tril(small, -1).any():
            assert not np.isnan(got.real).any()


@pytest.mark.parametrize("n", [2, 3, 12, 32, BLOCKED, LARGE])
@pytest.mark.parametrize("assume_a", ["gen", "pos"])
@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_sensors_with_infinite_variance_drop_out(n, assume_a, dtype):
    # Unequal scales make elimination want such a sensor's row for an earlier pivot.
    scales = np.logspace(0, 1, n)
    a = (positive((20, n, n), dtype) + n * np.eye(n)) * np.outer(scales, scales)
    a, b = a.astype(dtype), random((20, n, 2), dtype)
    off = np.random.default_rng(n).random((20, n)) < 0.4
    expected = np.zeros_like(b)
    for i, on in enumerate(~off):
        expected[i, on] = np.linalg.solve(a[i][on][:, on], b[i, on])
        a[i, ~on, ~on] = INF
    x = linalg.solve(a, b, assume_a=assume_a)
    assert not x[off].any()
    np.testing.assert_allclose(x, expected, rtol=0, atol=100 * np.finfo(dtype).eps)


@pytest.mark.parametrize("n", [2, BLOCKED, LARGE])
def test_singular_stays_singular(n):
    a = np.diag([INF, 0, *np.ones(n - 2)])
    assert linalg.det(a) == 0 and linalg.slogdet(a) == (0, -INF)
    for call in (
        lambda: linalg.solve(a, np.ones(n)),
        lambda: linalg.solve(a, np.ones(n), assume_a="pos"),
        lambda: linalg.solve(np.ones((n, n)), np.full(n, INF)),
        lambda: linalg.inv(a),
        lambda: linalg.cholesky(a),
    ):
        with pytest.raises(np.linalg.LinAlgError):
            call()
    assert np.isnan(linalg.solve(np.eye(n), np.full(n, np.nan))).all()
    a[0, 1] = a[1, 0] = 1  # the determinant is -1, but elimination finds inf · 0
    assert np.isnan(linalg.det(a))


@pytest.mark.parametrize("n", [3, BLOCKED, LARGE])
def test_infinities_in_one_column_have_no_limit(n):
    a = positive((n, n))
    a[:2, 0] = INF
    assert np.isnan(linalg.solve(a, np.ones(n))).all() and np.isnan(linalg.det(a))
    assert np.isnan(linalg.lu_factor(a)[0][1, 0])
    assert np.isnan(linalg.cholesky(a, symmetrize_input=False)[1, 0])


def test_finite_entries_beside_an_infinity_keep_their_scale():
    for scale in (np.finfo(float).max, np.finfo(float).smallest_subnormal * 8):
        a = np.array([[1, 1, 0], [-1, 1, 0], [0, 0, 1]]) * scale
        a[2, 2] = INF
        assert linalg.solve(a, [scale, 0, 1e-300 * scale]).tolist() == [0.5, 0.5, 0]
