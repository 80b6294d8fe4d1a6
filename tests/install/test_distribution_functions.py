"""`betainc`, the slope of `gammainc` by x, and NumPyro's quantiles, under `install()`."""

import itertools
import subprocess
import sys

import mpmath
import numpy as np
import pytest

jax = pytest.importorskip("jax")

import jax.numpy as jnp
import jax.scipy.special as jss
import jax.scipy.stats as jax_stats
from scipy import stats

import gophax
from benchmarks import beta_reference
from gophax import special
from tests.install.test_small_calls import assert_close, dtype, points, small  # noqa: F401
from tests.install.ways import taking


@pytest.fixture(autouse=True, scope="module")
def installed():
    with gophax.install("gamma"):
        yield


def slope(function, place):
    def derivative(*args):
        def of(x):
            return function(*args[:place], x, *args[place + 1 :])

        return jax.jvp(of, (args[place],), (jnp.ones_like(args[place]),))[1]

    return derivative


def slopes(function, *args):
    return jax.grad(lambda args: function(*args).sum())(args)


@pytest.mark.parametrize("way", ["kernel", "small"])
def test_what_jax_gets_wrong(way):
    def answers(a, x, large):
        by_x = [slope(function, 1)(a, x) for function in (jss.gammainc, jss.gammaincc)]
        return *by_x, jss.betainc(large, large, 0.5), jax_stats.beta.sf(0.5, large, large)

    jax.clear_caches()
    with taking(way):
        found = jax.jit(answers)(*np.float32([[1e7, 1, 2], [1e7, 0, np.inf], [1e5, 1e7, 1e15]]))
    wanted = [1.261566e-4, 1, 0], [-1.261566e-4, -1, 0], [0.5] * 3, [0.5] * 3
    np.testing.assert_allclose(found, wanted, rtol=1e-6)


def test_a_small_call_sees_a_subnormal_argument():
    a, x = np.float32([0.01, 1e-40])
    found = small(lambda a, x: (jss.gammainc(a, x), jss.betainc(a, a, x)), a, x)
    a, x = float(a), float(x)
    np.testing.assert_allclose(found, [stats.gamma.cdf(x, a), stats.beta.cdf(x, a, a)], 2e-7)


def test_small_calls_of_betainc_are_the_kernels(dtype):  # noqa: F811
    def results(function, *args):
        return function(*args), slope(function, 2)(*args)

    table = np.loadtxt(beta_reference.TABLE, delimiter=",", skiprows=1)[:, :3]
    shapes = [0, -1, 0.5, 1, 1.5, 2, 3, 1e30, np.inf, np.nan]
    edges = list(itertools.product(shapes, shapes, [0, 1e-30, 0.3, 1, 2]))
    args = np.r_[table, edges].T.astype(dtype)
    got = small(lambda *args: results(jss.betainc, *args), *args)
    expected = jax.jit(lambda *args: results(special.betainc, *args))(*args)
    tolerance = 4e-7 if dtype is np.float32 else 1e-12
    for found, wanted in zip(got, expected, strict=True):
        assert_close(found, np.asarray(wanted), tolerance)


def test_a_small_batch_mixes_usual_and_hard_shapes_of_betainc():
    rng = np.random.default_rng(2)
    a, b = np.float32(10 ** rng.uniform(-4, 6, (2, 20_000)))
    x = np.float32(np.where(rng.random(a.size) < 0.8, rng.beta(a, b), rng.random(a.size)))
    x[x < 1e-37] = 0
    wanted = special.betainc(*np.float64([a, b, x]))
    assert_close(small(jss.betainc, a, b, x), wanted, 2e-7)


def test_small_calls_of_the_gamma_density_are_the_kernels(dtype):  # noqa: F811
    def results(function, a, x):
        density = slope(function, 1)
        return density(a, x), *slopes(density, a, x)

    a, x = points(dtype)
    got = small(lambda a, x: results(jss.gammainc, a, x), a, x)
    expected = jax.jit(lambda a, x: results(special.gammainc, a, x))(a, x)
    for found, wanted, slack in zip(got, expected, (1, 1000, 1), strict=True):
        assert_close(found, np.asarray(wanted), 4e-7 if dtype is np.float32 else 1e-12 * slack)


def test_betainc_has_two_derivatives_by_its_shapes_and_any_by_x():
    def derivatives(function, point):
        return jax.jit(jax.hessian(lambda point: function(*point)))(point)

    point = jnp.array([2.5, 40, 0.1])
    with taking("kernel"):
        jax.clear_caches()
        found = derivatives(jss.betainc, point)
        # I(3, 2, x) = 4x³ - 3x⁴, and P(1, x) = 1 - exp(-x).
        fourth = jax.grad(jax.grad(jax.grad(jax.grad(lambda x: jss.betainc(3, 2, x)))))
        third = jax.grad(jax.grad(jax.grad(lambda x: jss.gammainc(1, x))))
        higher = jax.jit(lambda x: (fourth(x), third(x)))(0.5)
    np.testing.assert_allclose(found, derivatives(special.betainc, point), rtol=1e-6)
    np.testing.assert_allclose(higher, [-72, np.exp(-0.5)], rtol=1e-4)


def test_numpyros_quantiles():
    dist = pytest.importorskip("numpyro.distributions")
    q = np.float32([1e-12, 0.01, 0.4999, 0.5, 0.9, 1 - 1e-6])
    a = np.float32([[0.9], [3], [1e7]])

    @jax.jit
    def quantiles(a, q):
        student = dist.StudentT(a, 0.0, 2.0).icdf
        by_df = slope(lambda a: dist.StudentT(a).icdf(q), 0)(a)
        laws = dist.Gamma(a, 2.0), dist.Beta(a, 2.0)
        return *[law.icdf(q) for law in laws], student(q), slope(student, 0)(q), by_df

    *found, by_df = quantiles(a, q)
    a, q = a.astype(float), q.astype(float)
    t = stats.t.ppf(q, a)
    wanted = stats.gamma.ppf(q, a) / 2, stats.beta.ppf(q, a, 2), 2 * t, 2 / stats.t.pdf(t, a)
    np.testing.assert_allclose(found[:3], wanted[:3], rtol=1e-6, atol=1e-15)
    np.testing.assert_allclose(found[3], wanted[3], rtol=1e-5)
    differences = (stats.t.ppf(q, a + 1e-5) - stats.t.ppf(q, a - 1e-5)) / 2e-5
    np.testing.assert_allclose(by_df[:2], differences[:2], rtol=1e-4, atol=1e-9)
    assert dist.StudentT(np.inf).icdf(0.975) == pytest.approx(1.959964, rel=1e-6)


def test_students_distribution_function_is_right_in_the_middle(dtype):  # noqa: F811
    dist = pytest.importorskip("numpyro.distributions")
    df, t = np.meshgrid([0.01, 1, 3, 1e3, 1e5, 1e9], [0, 1e-20, -1e-3, 0.02, -1, 2, -4])
    df, t = df.astype(dtype), t.astype(dtype)

    def cdf(df, t):
        return dist.StudentT(df).cdf(t)

    def half(df, scale):
        return dist.TruncatedDistribution(dist.StudentT(df, 0.0, scale), low=0.0).log_prob(1.0)

    @jax.jit
    def results(df, t):
        whole = slopes(lambda df, scale: dist.StudentT(df, 0.0, scale).log_prob(1.0), 3.0, 2.0)
        return cdf(df, t), *slopes(cdf, df, t), slopes(half, 3.0, 2.0), whole

    with taking("kernel"):
        value, by_df, by_t, truncated, whole = results(df, t)
    df, t, eps = df.astype(float), t.astype(float), np.finfo(dtype).eps
    np.testing.assert_allclose(value, stats.t.cdf(t, df), rtol=0, atol=1e3 * eps)
    np.testing.assert_allclose(value[:6], stats.t.cdf(t, df)[:6], rtol=0, atol=1e2 * eps)
    peak = [float(mpmath.rf(n / 2, 0.5) / mpmath.sqrt(n * mpmath.pi)) for n in df[0]]
    density = peak * np.exp(-(df + 1) / 2 * np.log1p(t * t / df))
    np.testing.assert_allclose(by_t, density, rtol=1e3 * eps, atol=1e2 * eps)
    differences = (stats.t.cdf(t, df * 1.00001) - stats.t.cdf(t, df * 0.99999)) / 2e-5
    np.testing.assert_allclose(by_df * df, differences, atol=1e-9 + 1e2 * eps)
    np.testing.assert_allclose(truncated, whole, atol=10 * eps)


def test_students_quantile_has_two_derivatives_in_the_middle():
    dist = pytest.importorskip("numpyro.distributions")
    hessian = jax.jit(jax.hessian(lambda point: dist.StudentT(point[0]).icdf(point[1])))
    for df in (0.01, 3):
        mixed = np.diff(1 / stats.t.pdf(0, [df - 1e-6, df + 1e-6]))[0] / 2e-6
        np.testing.assert_allclose(hessian(jnp.array([df, 0.5])), [[0, mixed], [mixed, 0]], 1e-4)


def test_jaxs_quantiles_are_gophaxs():
    if not hasattr(jss, "betaincinv"):
        pytest.skip("this JAX has none")

    def results(module, a, p):
        functions = module.gammaincinv, module.gammainccinv, lambda a, p: module.betaincinv(a, a, p)
        return [(function(a, p), *slopes(function, a, p)) for function in functions]

    a, p = np.float32([[0.1, 3, 1e7], [0.2, 1e-20, 0.7]])
    found, wanted = (jax.jit(results, static_argnums=0)(module, a, p) for module in (jss, special))
    np.testing.assert_allclose(found, wanted, rtol=1e-5)


def test_numpyro_may_be_imported_afterwards():
    pytest.importorskip("numpyro")
    program = """
import sys, gophax
gophax.install()
assert "numpyro" not in sys.modules
import numpyro.distributions as dist
print(f"{dist.Beta(2.0, 1.0).icdf(0.25):.4f}", type(dist.continuous.__loader__).__name__)
gophax.uninstall()
print(hasattr(dist.continuous.betaincinv, "__wrapped__"))
print([f for f in sys.meta_path if "gophax" in type(f).__module__])
"""
    child = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert child.stdout == "0.5000 SourceFileLoader\nFalse\n[]\n", child.stderr
