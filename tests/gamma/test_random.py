"""The samplers on NumPy arrays: seeded tests of fit, and the handling of arguments."""

import numpy as np
import pytest
import scipy.special
from scipy import stats

from gophax import random, special

DTYPES = [np.float32, np.float64]
N = 50_000
SAMPLERS = {
    "gamma": random.gamma,
    "loggamma": random.loggamma,
    "beta": lambda key, a, *rest, **more: random.beta(key, a, 2.0, *rest, **more),
    "dirichlet": random.dirichlet,
    "logdirichlet": random.logdirichlet,
    "chisquare": random.chisquare,
    "t": random.t,
}


def assert_fits(draws, cdf):
    assert stats.kstest(np.asarray(draws, float), cdf).pvalue > 1e-3


def assert_mean(values, wanted):
    """To within 4.5 standard errors."""
    values = np.asarray(values, float)
    assert np.all(abs(values.mean(0) - wanted) <= 4.5 * values.std(0) / np.sqrt(len(values)))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("a", [0.1, 0.5, 0.999, 1, 1.5, 7, 300, 1e5, 1e8])
def test_gamma_fits(a, dtype):
    x = random.gamma(round(a * 1000), a, N, dtype)
    assert_fits(x, stats.gamma(a).cdf if a < 1e6 else lambda x: special.gammainc(a, x))
    z = (x.astype(float) - a) / np.sqrt(a)
    assert_mean(np.c_[z, z**2, z**3], [0, 1, 2 / np.sqrt(a)])


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("a", [0.3, 1, 4, 1e4])
def test_both_tails_hold_their_share(a, dtype):
    x, levels = random.gamma(1, a, 4 * 10**6, dtype), np.array([1e-2, 1e-3, 1e-4, 1e-5])
    counts = [np.count_nonzero(x < q) for q in stats.gamma(a).ppf(levels)]
    counts += [np.count_nonzero(x > q) for q in stats.gamma(a).isf(levels)]
    expected = np.tile(levels, 2) * x.size
    assert np.all(abs(counts - expected) < 4 * np.sqrt(expected))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("a", [1e-30, 1e-10, 1e-3, 0.1, 2, 1e4])
def test_loggamma_fits(a, dtype):
    def cdf(y):
        underflowed = np.exp(a * np.minimum(y, 0) - scipy.special.gammaln(a + 1))
        return np.where(y < -40, underflowed, scipy.special.gammainc(a, np.exp(y)))

    y = random.loggamma(2, a, N, dtype)
    assert_fits(y, cdf)
    assert_mean(y, scipy.special.digamma(a))


def test_rare_large_draws_of_a_tiny_shape():
    # They come from uniforms within about a of 1.
    a, x = 1e-5, random.gamma(3, 1e-5, 4 * 10**6, np.float32)
    kept = x[x > 1e-20].astype(float)
    share = scipy.special.gammaincc(a, 1e-20)
    assert abs(kept.size - share * x.size) < 4 * np.sqrt(share * x.size)
    assert_fits(kept, lambda x: 1 - scipy.special.gammaincc(a, x) / share)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("sampler", "parameters", "law"),
    [
        (random.beta, (0.5, 0.7), stats.beta),
        (random.beta, (0.1, 30), stats.beta),
        (random.beta, (3e8, 1e8), stats.beta),
        (random.chisquare, (0.4,), stats.chi2),
        (random.chisquare, (9,), stats.chi2),
        (random.t, (0.2,), stats.t),
        (random.t, (2,), stats.t),
        (random.t, (1e9,), stats.t),
        (random.t, (np.inf,), stats.t),
    ],
)
def test_derived_distributions_fit(sampler, parameters, law, dtype):
    assert_fits(sampler(4, *parameters, N, dtype), law(*parameters).cdf)


@pytest.mark.parametrize("dtype", DTYPES)
def test_dirichlet_fits(dtype):
    alpha = np.array([0.2, 1, 0, 5, 40])
    p = random.dirichlet(5, alpha, N, dtype)
    np.testing.assert_allclose(p.sum(-1), 1, rtol=4 * np.finfo(dtype).eps)
    assert not p[:, 2].any()
    for k in np.flatnonzero(alpha):
        assert_fits(p[:, k], stats.beta(alpha[k], alpha.sum() - alpha[k]).cdf)
    assert_mean(p[:, 1] * p[:, 3], 5 / (alpha.sum() * (alpha.sum() + 1)))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("scale", [1e-37, 1e-30, 1e-12, 1e-4, 1e38])
def test_extreme_concentrations_keep_their_means(scale, dtype):
    alpha = scale * np.array([0.5, 1, 2.5])
    np.testing.assert_allclose(
        random.dirichlet(6, alpha, N, dtype).mean(0, float), alpha / alpha.sum(), atol=0.01
    )
    np.testing.assert_allclose(random.beta(6, *alpha[:2], N, dtype).mean(), 1 / 3, atol=0.01)
    assert not np.isnan(random.t(6, scale, N, dtype)).any()


@pytest.mark.parametrize("dtype", DTYPES)
def test_neighbours_and_nearby_seeds_are_independent(dtype):
    u, v = (special.gammainc(0.7, random.gamma(seed, 0.7, 4 * N, dtype)) for seed in (8, 9))
    pairs = [(u[:-lag], u[lag:]) for lag in (1, 2, 8, 16, 512, 8192)] + [(u, v), (u[1:], v[:-1])]
    for first, second in pairs:
        counts, *_ = np.histogram2d(first, second, 12, [[0, 1], [0, 1]])
        assert stats.chi2_contingency(counts).pvalue > 1e-3


def test_a_draw_depends_on_key_index_and_parameter_alone(set_threads):
    a = np.random.default_rng(0).uniform(0.1, 3, 30_000)
    whole = random.gamma(1, a)
    np.testing.assert_array_equal(random.gamma(1, a[:100]), whole[:100])
    np.testing.assert_array_equal(random.gamma(1, a.reshape(100, -1)).ravel(), whole)
    np.testing.assert_array_equal(
        random.gamma(1, np.where(np.arange(a.size) % 2, a, 9))[1::2], whole[1::2]
    )
    np.testing.assert_array_equal(
        random.gamma(1, a[:3], (9, 3)), random.gamma(1, np.tile(a[:3], (9, 1)))
    )
    np.testing.assert_allclose(random.loggamma(1, a), np.log(whole), atol=1e-13)
    for count in (1, 5):
        set_threads(count)
        np.testing.assert_array_equal(random.gamma(1, a), whole)


def test_kinds_of_key():
    def draw(key):
        return tuple(random.gamma(key, 2.0, 3))

    assert draw(2**32 + 7) == draw(np.int64(2**32 + 7)) == draw(np.array([1, 7], ">u4"))
    assert len({draw(seed) for seed in (0, 1, 2**32, 2**64, 2**96)}) == 5
    rng, twin = np.random.default_rng(0), np.random.default_rng(0)
    first, second = draw(rng), draw(rng)
    assert first != second
    assert (draw(twin), draw(twin)) == (first, second)


@pytest.mark.parametrize("name", SAMPLERS)
def test_shapes_and_dtypes(name):
    sampler, a = SAMPLERS[name], np.arange(1.0, 7).reshape(2, 3)
    wanted = sampler(0, a)
    assert (wanted.shape, wanted.dtype) == ((2, 3), np.float64)
    for untidy in (a.tolist(), a.astype(np.int8), np.asfortranarray(a), a.astype(">f4")):
        np.testing.assert_array_equal(sampler(0, untidy), wanted, strict=True)
    batch = (2,) if name.endswith("dirichlet") else (2, 3)
    for lead in (0, 1, 4):
        assert sampler(0, a, (lead, *batch)).shape == (lead, 2, 3)
    assert sampler(0, np.ones((2, 0))).shape == (2, 0)
    for dtype in (np.float16, "float32"):
        assert sampler(0, a, dtype=dtype).dtype == dtype


def test_limits():
    assert random.gamma(0, [0, np.inf]).tolist() == [0, np.inf]
    assert random.loggamma(0, [0, np.inf]).tolist() == [-np.inf, np.inf]
    assert type(random.gamma(0, 2)) is np.float64


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: random.gamma(0, -0.5), ValueError, "random.gamma: a is -0.5 .* at least 0"),
        (lambda: random.loggamma(0, [[1, np.nan]]), ValueError, r"a\[0, 1\] is nan"),
        (lambda: random.beta(0, 1, [1, 0]), ValueError, r"b\[1\] is 0.0 .* above 0"),
        (lambda: random.beta(0, 1e-50, 1, dtype="f4"), ValueError, "a is 0.0 in float32"),
        (lambda: random.dirichlet(0, [1, np.inf]), ValueError, r"alpha\[1\] is inf .* finite"),
        (lambda: random.dirichlet(0, [[1, 0], [0, 0]]), ValueError, "alpha has a row of zeros"),
        (lambda: random.dirichlet(0, 1.0), ValueError, r"alpha has the shape \(\)"),
        (lambda: random.chisquare(0, 0), ValueError, "df is 0.0"),
        (lambda: random.t(0, -1), ValueError, "df is -1.0"),
        (lambda: random.gamma(0, [1, 2], (3,)), ValueError, r"shape \(2,\), .* to \(3,\)"),
        (lambda: random.gamma(0, [1, 2], ()), ValueError, "that broadcasts"),
        (lambda: random.beta(0, [1, 2], [1, 2, 3]), ValueError, r"b has the shape \(3,\)"),
        (lambda: random.gamma(0, 1, (-1,)), ValueError, "is -1, .* at least 0"),
        (lambda: random.gamma(0, 1, (2.0,)), TypeError, "shape is"),
        (lambda: random.gamma(0, 1, dtype=int), ValueError, "dtype is int64"),
        (lambda: random.gamma(0, "a"), TypeError, "a is <U1"),
        (lambda: random.gamma(0, 1, out_sharding=()), ValueError, "needs a JAX key"),
        (lambda: random.gamma(None, 1), TypeError, "key is of type NoneType"),
        (lambda: random.gamma(np.array([0, 1]), 1), TypeError, r"key is of type int64\[2\]"),
        (lambda: random.gamma(np.zeros((3, 2), np.uint32), 1), ValueError, "one key"),
        (lambda: random.gamma(-1, 1), ValueError, "the seed is -1"),
    ],
)
def test_errors_name_the_argument(call, error, words):
    with pytest.raises(error, match=words):
        call()


@pytest.mark.parametrize("n", [3, 7, 70])
@pytest.mark.parametrize("name", ["dirichlet", "logdirichlet"])
def test_a_tiny_concentration_changes_no_other_row(name, n):
    alpha = np.random.default_rng(0).uniform(0.1, 9, (5, n))
    usual = getattr(random, name)(1, alpha)
    alpha[-1, 0] = 1e-200
    np.testing.assert_array_equal(getattr(random, name)(1, alpha)[:-1], usual[:-1])
    assert usual.flags.c_contiguous


@pytest.mark.parametrize("n", [7, 8, 20])
def test_a_lone_dirichlet_draw_is_the_first_of_a_batch(n):
    alpha = np.arange(1.0, n + 1)
    for key in range(20):
        alone, batch = (random.dirichlet(key, alpha, (count,)) for count in (1, 5))
        np.testing.assert_array_equal(alone[0], batch[0])
