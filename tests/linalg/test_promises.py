"""What every function promises, on NumPy arrays."""

import numpy as np
import pytest

from gophax import linalg
from tests.linalg.checks import LAPACK, REALS, SCALARS, awkward, positive, random

# Each takes one stack, and returns a tuple whose members scale as these powers of it.
CALLS = {
    "solve": (lambda a: (linalg.solve(a, a[..., :2]),), [0]),
    "solve_ex": (lambda a: linalg.solve_ex(a, a[..., :2]), [0, 0, 0]),
    "positive": (lambda a: linalg.solve_ex(a, a[..., :2], assume_a="pos"), [0, 0, 0]),
    "solve_triangular": (lambda a: (linalg.solve_triangular(a, a),), [0]),
    "cholesky": (lambda a: (linalg.cholesky(a)[..., :1],), [0.5]),
    "lu_factor": (lambda a: (linalg.lu_factor(a)[0][..., :1, :], linalg.lu_factor(a)[1]), [1, 0]),
    "qr": (linalg.qr, [0, 1]),
    "eigh": (linalg.eigh, [1, 0]),
    "svd": (linalg.svd, [0, 1, 0]),
    "polar": (linalg.polar, [0, 1]),
    "lstsq": (lambda a: linalg.lstsq(a, a[..., :2])[::2], [0, 0]),
    "inv": (lambda a: (linalg.inv(a),), [-1]),
    "det": (lambda a: (linalg.det(a), *linalg.slogdet(a)), None),
    "cho_solve": (lambda a: (linalg.cho_solve((linalg.cholesky(a), True), a),), [0]),
    "lu_solve": (lambda a: (linalg.lu_solve(linalg.lu_factor(a), a),), [0]),
}
NEED_FINITE = ["qr", "eigh", "svd", "polar", "lstsq"]
TAKE_ANY_RANK = ["solve_ex", "positive", "lu_factor", "qr", "eigh", "svd", "polar", "lstsq", "det"]


def further_shapes(name, dtype):
    """Those beyond 32×32 that have a kernel."""
    if name in ("qr", "svd", "lstsq"):
        return [(50, 4), (4, 50), (133, 9), (9, 133)]
    return [(37, 37)] if dtype in REALS and name not in NEED_FINITE else []


def assert_same_bits(results, expected, where=slice(None)):
    for x, y in zip(results, expected, strict=True):
        assert x.dtype == y.dtype and x.tobytes() == y[where].tobytes()


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("dtype", SCALARS[:3])
def test_bits_depend_on_the_matrix_alone(name, dtype, set_threads):
    call = CALLS[name][0]
    for m, n in [(2, 2), (3, 3), (4, 4), (6, 6), (13, 13), *further_shapes(name, dtype)]:
        a = positive((40, n, n), dtype) if m == n else random((40, m, n), dtype)
        if name in TAKE_ANY_RANK:
            a = np.concatenate([a, awkward(m, n, dtype)])
        a[1] *= np.finfo(dtype).tiny
        a[2] = a[2] / abs(a[2]).max() * np.finfo(dtype).max
        a[3, 0, 1] = np.nan
        expected = call(a)
        for i in [*range(5), *range(40, len(a))]:
            assert_same_bits(call(a[i]), expected, i)
        order = np.random.default_rng(n).integers(len(a), size=1500 if max(m, n) < 32 else 100)
        for threads in (1, 3):
            set_threads(threads)
            assert_same_bits(call(a[order]), expected, order)


@pytest.mark.parametrize("name", [name for name in CALLS if name != "det"])
@pytest.mark.parametrize("dtype", SCALARS[:3])
def test_any_scale_that_the_type_holds(name, dtype):
    # Whole numbers below 2¹⁰, which lose nothing even as subnormals.
    check_scales(name, np.round(8 * positive((20, 5, 5), dtype)))
    for m, n in further_shapes(name, dtype):
        a = positive((3, n, n), dtype) if m == n else random((3, m, n), dtype)
        check_scales(name, np.round(4 * a + np.eye(m, n, dtype=dtype) * 100 * (m == n)))


def ldexp(x, exponent):
    return np.ldexp(np.ascontiguousarray(x).view(x.real.dtype), exponent).view(x.dtype)


def check_scales(name, a):
    (call, powers), info = CALLS[name], np.finfo(a.dtype)
    exponents = [info.maxexp - 10, info.maxexp // 2, info.minexp // 2 + 1, info.minexp]
    if name not in ("inv", "lu_solve"):
        exponents.append(info.minexp - info.nmant + 1)
    for exponent in (e // 2 * 2 for e in exponents):
        for x, y, power in zip(call(ldexp(a, exponent)), call(a), powers, strict=True):
            expected = ldexp(y, int(power * exponent)) if power else y
            limit = 100 * info.eps * abs(expected).max() + 2 * info.smallest_subnormal
            np.testing.assert_allclose(x, expected, rtol=0, atol=limit, equal_nan=False)


@pytest.mark.parametrize("dtype", REALS)
def test_the_greatest_number_does_not_overflow_on_the_way(dtype):
    unit = np.array([[1, 1], [-1, 1]], dtype)
    a = unit * np.finfo(dtype).max
    np.testing.assert_allclose(linalg.solve(a, a), np.eye(2), atol=1e-6)
    np.testing.assert_allclose(linalg.lstsq(a, a)[0], np.eye(2), atol=1e-6)
    np.testing.assert_allclose(linalg.polar(a)[0], unit / 2**0.5, atol=1e-6)
    np.testing.assert_allclose(linalg.qr(a).Q, linalg.qr(unit).Q, atol=1e-6)
    np.testing.assert_allclose(linalg.solve(a + 1j * a, a), np.eye(2) / (1 + 1j), atol=1e-6)


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize(
    ("n", "dtype"), [(3, np.float32), (3, np.complex128), (33, np.float32), (LAPACK, np.float64)]
)
def test_inf_or_nan_spoils_only_its_matrix(name, n, dtype):
    call, clean = CALLS[name][0], positive((5, n, n), dtype)
    a = clean.copy()
    a[0, 0, 0], a[2, 1, 1], a[3, -1, -1] = np.inf, np.nan, -np.inf
    for x, y in zip(call(a), call(clean), strict=True):
        np.testing.assert_array_equal(x[[1, 4]], y[[1, 4]])
        if name in NEED_FINITE:  # test_limits.py says what the others give
            assert x.dtype.kind == "i" or np.isnan(x[[0, 2, 3]]).all()


@pytest.mark.parametrize("shape", [(130, 3), (3, 130)])
@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_long_matrices_keep_their_faults_and_take_any_b(shape, dtype):
    a, b = random((5, *shape), dtype), random((5, shape[0], 2), dtype)
    np.testing.assert_array_equal(linalg.lstsq(a[0], b)[0], linalg.lstsq(a[[0] * 5], b)[0])
    np.testing.assert_array_equal(linalg.lstsq(a, b[0])[0], linalg.lstsq(a, b[[0] * 5])[0])
    assert linalg.lstsq(a, b[..., :0])[2].tolist() == [3] * 5
    a[0, -1, -1], a[3, 0, 0] = np.inf, np.nan
    for x in (*linalg.qr(a, "complete"), *linalg.svd(a), *linalg.lstsq(a, b)[:2]):
        assert np.isnan(x[[0, 3]]).all() and np.isfinite(x[[1, 2, 4]]).all()


@pytest.mark.parametrize("name", CALLS)
def test_any_layout_gives_the_bits_of_a_clean_array(name):
    call, a = CALLS[name][0], np.round(9 * positive((3, 4, 4)))
    frozen = a.copy()
    frozen.flags.writeable = False
    strided = np.repeat(a, 2, axis=2)[..., ::2]
    for variant in (np.asfortranarray(a), strided, frozen, a.astype(">f8"), a.astype(int)):
        assert_same_bits(call(variant), call(a))


def test_types_promote_as_in_numpy():
    single = np.eye(2, dtype=np.float32)
    assert linalg.solve([[2, 0], [0, 4]], [2, 2]).tolist() == [1, 0.5]
    assert linalg.solve(single, np.ones(2, np.int8)).dtype == np.float64
    assert linalg.solve(single + 0j, single).dtype == np.complex64
    assert linalg.inv(single > 0).dtype == np.float64
    assert type(linalg.det(single)) is np.float32


@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
@pytest.mark.parametrize("shape", [(0, 3, 3), (0, 40, 40), (2, 0, 0), (2, 3, 0), (2, 0, 40)])
def test_empty_axes(shape, dtype):
    a = np.zeros(shape, dtype)
    b = np.ones((*shape[:2], 2), dtype)
    calls = [("qr", a), ("qr", a, "complete"), ("svd", a), ("svd", a, False)]
    if shape[1] == shape[2]:
        calls += [("solve", a, b), ("inv", a), ("det", a), ("slogdet", a), ("cholesky", a)]
        calls += [("eigh", a), ("eigvalsh", a)]
        assert linalg.lu_solve(linalg.lu_factor(a), b).shape == b.shape
        assert (linalg.solve_ex(a, b).rcond == 1).all()
    for name, *args in calls:
        results = [getattr(module, name)(*args) for module in (linalg, np.linalg)]
        for x, y in zip(*[r if isinstance(r, tuple) else [r] for r in results], strict=True):
            np.testing.assert_array_equal(x, y, strict=True)
    x, residuals, rank, _ = linalg.lstsq(a, b)
    assert x.shape == (shape[0], shape[2], 2) and not x.any() and not rank.any()
    np.testing.assert_allclose(residuals, shape[1], rtol=1e-6)
    assert not linalg.polar(a)[1].any()


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: linalg.inv(np.ones(3)), ValueError, r"inv: a has the shape \(3,\)"),
        (lambda: linalg.det(np.ones((2, 3))), ValueError, r"must be \[\.\.\., n, n\]"),
        (lambda: linalg.solve(np.eye(3), np.ones(2)), ValueError, r"b has the shape \(2,\)"),
        (lambda: linalg.solve(np.eye(3), 1.0), ValueError, r"b has the shape \(\)"),
        (lambda: linalg.solve(random((2, 40, 40)), random((3, 40, 1))), ValueError, "broadcast"),
        (lambda: linalg.solve(np.eye(2), [1, 1], assume_a="spd"), ValueError, "assume_a is 'spd'"),
        (lambda: linalg.qr(np.eye(2, dtype=np.float16)), TypeError, "a is float16"),
        (lambda: linalg.qr([["a"]]), TypeError, "must be numbers"),
        (lambda: linalg.qr(np.eye(2), "thin"), ValueError, "mode is 'thin'"),
        (lambda: linalg.eigh(np.eye(2), "X"), ValueError, "UPLO is 'X'"),
        (lambda: linalg.polar(np.eye(2), "up"), ValueError, "side is 'up'"),
        (lambda: linalg.svd(np.eye(2), False, subset_by_index=(0, 3)), ValueError, "a range"),
        (lambda: linalg.lstsq(np.eye(2), [1, 1], [0.1]), ValueError, "must be a scalar"),
        (lambda: linalg.solve_triangular(np.eye(2), [1, 1], 3), ValueError, "trans is 3"),
        (lambda: linalg.lu_solve((np.eye(2), [0]), [1, 1]), ValueError, "pivots has the shape"),
        (lambda: linalg.lu_solve((np.eye(2), [0.0, 1]), [1, 1]), TypeError, "must be integers"),
    ],
)
def test_bad_arguments_are_named(call, error, words):
    with pytest.raises(error, match=words):
        call()


@pytest.mark.parametrize("dtype", REALS)
@pytest.mark.parametrize("n", range(2, 7))
def test_a_bad_neighbour_does_not_change_the_bits_of_the_smallest(n, dtype):
    # A vector of ordinary matrices has a kernel of its own. Whole numbers make pivots tie.
    rng = np.random.default_rng(0)
    a = np.concatenate([rng.normal(size=(800, n, n)), rng.integers(-9, 9, (1600, n, n))])
    a = a[abs(np.linalg.det(a)) > 1e-3].astype(dtype)
    b = rng.integers(-2, 3, (len(a), n, 2)).astype(dtype)
    mixed = np.stack([a, np.full_like(a, np.nan)], 1)
    assert linalg.solve(a, b).tobytes() == linalg.solve(mixed, np.stack([b, b], 1))[:, 0].tobytes()
    for call in (linalg.inv, linalg.det, lambda a: linalg.slogdet(a).logabsdet):
        assert call(a).tobytes() == call(mixed)[:, 0].tobytes()


@pytest.mark.parametrize("dtype", REALS)
@pytest.mark.parametrize("n", [17, 29, 32])
def test_larger_inverses_keep_their_bits_beside_any_neighbour(n, dtype):
    a = random((19, n, n), dtype)
    a[1] *= np.finfo(dtype).tiny * 1e3
    a[2] *= np.finfo(dtype).max / 1e3
    a[3, 0, 1] = np.nan
    a[4] = np.eye(n)[::-1]
    inverses = linalg.inv(a)
    np.testing.assert_array_equal(inverses[4], a[4])
    for i in (1, 2):
        residual = a[i].astype(np.longdouble) @ inverses[i] - np.eye(n)
        assert abs(residual).max() < 1e4 * np.finfo(dtype).eps
    for i in range(len(a)):
        assert linalg.inv(a[i]).tobytes() == inverses[i].tobytes()
