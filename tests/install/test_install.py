"""What `install()` repairs, whom it reaches, and how it is undone."""

import functools
import inspect
import warnings
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
import scipy.special
import scipy.stats

jax = pytest.importorskip("jax")

import jax.numpy as jnp
import jax.scipy.special as jss
from jax.experimental.sparse import BCOO, BCSR
from jax.extend.core import primitives
from jax.interpreters import ad, mlir
from jax.sharding import AxisType
from jax.sharding import PartitionSpec as P

import gophax
from gophax._core import host
from gophax._core.jax import lowering
from gophax._install import choice, registry
from gophax._install.sparse import operands

KEY = jax.random.key(0)
HOOKS = [hook.name for hook in registry.HOOKS]
GAMMA = [hook.name for hook in registry.HOOKS if hook.area == "gamma"]


@pytest.fixture
def installed():
    with gophax.install():
        yield


def uses_kernels(function, *args):
    return "@gophax_" in function.lower(*args).as_text()


def state():
    tables = [mlir._lowerings, mlir._platform_specific_lowerings["cpu"], ad.primitive_jvps]
    names = [vars(x) for x in (jnp.linalg, jax.scipy.linalg, jax.lax, BCOO, BCSR)]
    impls = vars(primitives.random_gamma_p)
    functions = [inspect.unwrap(f) for f in (jnp.linalg.solve, jax.export.export)]
    codes = {f: (f.__code__, f.__kwdefaults__, inspect.signature(f)) for f in functions}
    return [
        {key: value for key, value in table.items() if "gophax" not in str(key)}
        for table in (*tables, *names, impls, codes)
    ]


def test_uninstall_restores_everything():
    before = state()
    gophax.install()
    gophax.install()
    assert gophax.info()["installed"] == HOOKS
    assert state() != before
    gophax.uninstall()
    gophax.uninstall()
    assert gophax.info()["installed"] == []
    assert state() == before


def test_the_manual_lists_the_hooks():
    page = (Path(__file__).parents[2] / "docs" / "install.md").read_text()
    rows = [row for hook in registry.HOOKS for row in registry.table(hook.area).splitlines()]
    assert [row for row in rows if row not in page] == []


def test_a_block_undoes_only_its_own_installation():
    with gophax.install():
        with gophax.install():
            pass
        assert gophax.info()["installed"]
    assert not gophax.info()["installed"]


def test_areas_are_installed_one_by_one():
    before = state()
    with gophax.install("gamma"):
        assert gophax.info()["installed"] == [*GAMMA, "export.export"]
        assert not uses_kernels(jnp.linalg.inv, jnp.ones((100, 3, 3)))
        with gophax.install("linalg", "gamma", "linalg"):
            assert uses_kernels(jnp.linalg.inv, jnp.ones((100, 3, 3)))
        assert gophax.info()["installed"] == [*GAMMA, "export.export"]
    assert state() == before


@pytest.mark.parametrize("area", ["graph", "Gamma", None, ["gamma"]])
def test_an_unknown_area_is_refused_with_the_known_ones(area):
    with pytest.raises(ValueError, match="one of 'linalg', 'gamma', 'sparse'"):
        gophax.install("linalg", area)
    assert gophax.info()["installed"] == []


def test_no_compiled_function_survives():
    draw = jax.jit(lambda a: jax.random.gamma(KEY, a))
    a = jnp.full(4, 2.0)
    theirs = draw(a)
    with gophax.install():
        np.testing.assert_allclose(draw(a), gophax.random.gamma(KEY, a), rtol=1e-6)
        with jax.disable_jit():
            np.testing.assert_allclose(draw(a), gophax.random.gamma(KEY, a), rtol=1e-6)
        kept = jnp.linalg.inv
    np.testing.assert_array_equal(draw(a), theirs)
    assert not uses_kernels(jax.jit(kept), jnp.eye(3))


def test_a_missing_hook_is_skipped_with_one_warning(monkeypatch):
    monkeypatch.delattr(jax.lax.linalg, "qr_p")
    monkeypatch.delattr(jax.lax, "random_gamma_grad")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        with gophax.install():
            missing = set(HOOKS) - set(gophax.info()["installed"])
            assert uses_kernels(jax.jit(lambda a: jnp.linalg.inv(a)), jnp.eye(16))
    assert missing == {"lax.linalg.qr", "lax.random_gamma_grad"}
    assert ["lax.linalg.qr" in str(w.message) for w in caught] == [True]


@pytest.mark.usefixtures("installed")
class TestInstalled:
    def test_wrong_answers_are_corrected(self):
        f32 = np.float32
        assert jax.lax.random_gamma_grad(f32(27708268), f32(27708266)) == pytest.approx(1, 1e-6)
        assert jss.gammainc(1e7, 1e7) == pytest.approx(0.500042, 1e-5)
        assert jax.grad(jax.grad(jss.gammainc))(2.0, 1.0) == pytest.approx(0.2051188, 1e-5)
        assert np.isnan(jax.random.gamma(KEY, -0.5))
        assert jnp.linalg.det(jnp.full((3, 3), 1e4) + jnp.eye(3)) == pytest.approx(30001, 1e-2)
        assert jnp.linalg.slogdet(1e-25 * jnp.eye(2))[1] == pytest.approx(-115.129, 1e-5)
        assert np.isnan(jnp.linalg.svd(jnp.array([[np.inf, 1, 2], [3, 4, 5], [6, 7, 9]])).S).all()

    def test_a_sparse_product_has_a_gradient(self):
        def total(data):
            a = BCOO((data, np.array([[0, 0], [0, 2], [1, 1]])), shape=(2, 3))
            return (a @ a.T).todense().sum()

        np.testing.assert_array_equal(jax.grad(total)(jnp.array([1.0, 2, 3])), [2, 4, 6])

    def test_a_large_elementwise_product_stays_small(self):
        dense = np.random.default_rng(0).random((5, 1000, 1000)) < 0.01
        a = BCOO.fromdense(dense)
        square = jax.jit(lambda a: a * a)(a)
        assert square.nse == a.nse
        np.testing.assert_array_equal(square.todense(), dense)

    def test_rows_of_a_large_matrix_fit_in_memory(self):
        specs = jax.ShapeDtypeStruct((5_000_000,), "f"), jax.ShapeDtypeStruct((5_000_000, 2), "i")

        def batch(data, indices, rows):
            return BCOO((data, indices), shape=(100_000, 25_000))[rows].todense()

        plan = jax.jit(batch).lower(*specs, np.arange(1024)).compile().memory_analysis()
        assert plan.temp_size_in_bytes + plan.output_size_in_bytes < 450e6

    @pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
    @pytest.mark.parametrize("impl", ["threefry2x32", "rbg"])
    def test_draws_fit_and_map_over_keys(self, impl, dtype):
        keys = jax.random.split(jax.random.key(1, impl=impl), 3)
        draw = jax.jit(lambda key: jax.random.gamma(key, 2.5, (1000,), dtype))
        draws = jax.vmap(draw)(keys)
        assert uses_kernels(draw, keys[0]) and draws.dtype == dtype
        np.testing.assert_array_equal(draws, [draw(key) for key in keys])
        assert scipy.stats.kstest(np.asarray(draws, float).ravel(), "gamma", (2.5,)).pvalue > 1e-3

    @pytest.mark.parametrize(
        ("draw", "slope_of_mean"),
        [
            (lambda a, n: jax.random.loggamma(KEY, a / 2000, n), 2000 / 4),
            (lambda a, n: jax.random.beta(KEY, a, 3.0, n), 3 / 25),
            (lambda a, n: jax.random.dirichlet(KEY, jnp.array([a, 2.0]), n)[:, 0], 1 / 8),
            (lambda a, n: jax.random.chisquare(KEY, a, n), 1),
            (lambda a, n: jax.random.t(KEY, 5 * a, n) ** 2, -10 / 64),
        ],
    )
    def test_gradients_of_draws_are_unbiased(self, draw, slope_of_mean):
        slope = jax.jit(jax.grad(lambda a: draw(a, (200_000,)).mean()))
        assert uses_kernels(slope, 2.0)
        assert slope(2.0) == pytest.approx(slope_of_mean, rel=0.03)

    @pytest.mark.parametrize("kind", [AxisType.Auto, AxisType.Explicit])
    def test_sharded_batches_stay_sharded(self, kind, monkeypatch):
        monkeypatch.setattr(choice, "threshold", lambda *_: 1)  # so that the bits agree

        def factors(a):
            return jnp.linalg.solve(a, a.mT), jnp.linalg.qr(a).R

        def program(a):
            draw = functools.partial(jax.random.gamma, KEY)
            if "out_sharding" in inspect.signature(jax.random.gamma).parameters:
                return *factors(a), jax.random.gamma(KEY, a, out_sharding=split)
            # JAX 0.9 lacks that argument.
            return *factors(a), jax.sharding.auto_axes(draw, out_sharding=split)(
                a
            ) if split else draw(a)

        split = None
        a = np.random.default_rng(0).uniform(1, 2, (64, 3, 3)).astype("f") + np.eye(3, dtype="f")
        expected = jax.jit(program)(a)
        with jax.set_mesh(jax.make_mesh((4,), ("x",), axis_types=(kind,))):
            a, split = jax.device_put(a, P("x")), P("x") if kind == AxisType.Explicit else None
            mapped = jax.jit(jax.shard_map(factors, in_specs=P("x"), out_specs=P("x")))
            compiled = jax.jit(program).lower(a).compile()
            got = *compiled(a), *mapped(a)
        assert "all-gather" not in compiled.as_text() and "gophax_solve" in compiled.as_text()
        for x, y in zip(got, expected + expected[:2], strict=True):
            np.testing.assert_array_equal(x, y)

    def test_vmap_counts_as_a_batch(self, monkeypatch):
        def slope(a):
            return jax.grad(lambda a: jnp.linalg.cholesky(a).sum())(a)

        monkeypatch.setattr(choice, "threshold", lambda *_: 20)
        a = jnp.tile(jnp.eye(12), (20, 1, 1))
        assert not uses_kernels(jax.jit(slope), a[0])
        assert "@gophax_cholesky" in jax.jit(jax.vmap(slope)).lower(a).as_text()

    def test_an_exported_program_is_plain_jax(self):
        inverse = jax.jit(lambda a: jnp.linalg.inv(a) * jss.gammainc(2.0, a))
        exported = jax.export.export(inverse)(jnp.eye(3))
        assert "gophax_" not in exported.mlir_module()
        assert uses_kernels(inverse, jnp.eye(16))

    def test_a_gpu_keeps_small_sparse_products(self, monkeypatch):
        monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
        a = BCOO.fromdense(jnp.eye(3))
        assert (a * a).nse == 9
        monkeypatch.setattr(operands, "MAX_PAIRS", 8)
        assert (a * a).nse == 3


def test_numpyro_is_reached_though_imported_first():
    dist = pytest.importorskip("numpyro.distributions")
    draw = jax.jit(jax.grad(lambda c: dist.Dirichlet(c).rsample(KEY)[0]))
    density = jax.jit(lambda s: dist.MultivariateNormal(0.0, s).log_prob(jnp.ones(3)))
    expected = float(density(2 * jnp.eye(3)))
    with gophax.install():
        assert "@gophax_gamma_grad" in draw.lower(jnp.ones(400)).as_text()
        assert uses_kernels(jax.jit(jax.vmap(density)), jnp.tile(jnp.eye(3), (1000, 1, 1)))
        assert density(2 * jnp.eye(3)) == pytest.approx(expected, 1e-6)


@pytest.mark.parametrize(
    ("function", "exact"),
    [
        (lambda a, x: jax.lax.random_gamma_grad(a, x), gophax.special.gamma_grad),
        (jss.gammainc, scipy.special.gammainc),
        (lambda a, b: jss.betainc(a, b, 0.5), lambda a, b: scipy.special.betainc(a, b, 0.5)),
        (jax.vmap(jax.grad(jss.gammainc, 1)), lambda a, x: scipy.stats.gamma.pdf(x, a)),
    ],
)
def test_other_platforms_visit_the_host_only_where_jax_is_wrong(function, exact, monkeypatch):
    # The CPU plays another platform: it has no kernels, and no lowerings of its own for these.
    calls, run = [], host.run
    ordinary, extreme = np.float32([[2, 30], [1, 35]]), np.float32([[2, 1e6], [1, 1e6]])
    expected = [exact(*x.astype(float)) for x in (ordinary, extreme)]
    monkeypatch.setattr(lowering, "NATIVE_PLATFORMS", set())
    monkeypatch.setattr(host, "run", lambda *args: calls.append(args) or run(*args))
    with gophax.install(), monkeypatch.context() as patch:
        own = mlir._platform_specific_lowerings["cpu"]
        for primitive in [p for p in own if "gamma" in p.name or "beta" in p.name]:
            patch.delitem(own, primitive)
        for x, answer, visits in zip((ordinary, extreme), expected, (0, 1), strict=True):
            np.testing.assert_allclose(jax.jit(function)(*x), answer, rtol=1e-4)
            assert len(calls) == visits
