"""Linear algebra under `install()`, on the kernels and on the code for small calls."""

import itertools

import numpy as np
import pytest

jax = pytest.importorskip("jax")

import jax.numpy as jnp
import jax.scipy.linalg as jsl
from jax.experimental import checkify, jet

import gophax
from gophax._install import choice
from gophax._install.standing_in import suspended
from gophax._install.xla import matrices
from tests.install.ways import taking
from tests.linalg import limits, scales, ties
from tests.linalg.checks import positive, random

jl, INF = jnp.linalg, np.inf


@pytest.fixture(autouse=True, scope="module")
def installed():
    with gophax.install("linalg"):
        yield


@pytest.fixture(params=["kernel", "small"], scope="module")
def way(request):
    jax.clear_caches()
    with taking(request.param):
        yield
    jax.clear_caches()


def uses_kernels(function, *args):
    return "@gophax_" in jax.jit(function).lower(*args).as_text()


def test_a_call_is_made_only_where_it_pays():
    def filtered(a):
        low = jl.cholesky(a)
        return jsl.solve_triangular(low, a[0], lower=True).sum() + jl.det(a)

    a = positive((10_000, 2, 2), np.float32)
    assert not uses_kernels(jax.grad(filtered), a[0])
    assert uses_kernels(jax.vmap(jax.grad(filtered)), a)


def structured(n):
    """Matrices whose vectors have symmetries and zeros, and then random ones."""
    a = positive((40, n, n), np.float32)
    a[0] = 2 * np.eye(n) - np.eye(n, k=1) - np.eye(n, k=-1)
    a[1] = np.diag(np.arange(n, 0, -1))
    return a


@pytest.mark.parametrize("n", [1, 2, 3, 6, 12, 20])
@pytest.mark.parametrize(
    "factors",
    [
        lambda a: jl.eigh(a),
        lambda a: jsl.eigh(a),
        lambda a: jl.svd(a),
        lambda a: jl.svd(a[..., : max(a.shape[-1] - 1, 1)]),
        lambda a: jl.svd(a[..., : max(a.shape[-1] - 1, 1), :], full_matrices=False),
        lambda a: jl.qr(a),
        lambda a: jax.jvp(jl.eigh, (a,), (a,))[0],
    ],
)
def test_signs_are_the_same_alone_and_in_a_batch(factors, n):
    a, factors = structured(n), jax.jit(factors)
    many = factors(a)
    for i in range(5):
        for x, y in zip(factors(a[i]), many, strict=True):
            np.testing.assert_allclose(x, y[i], atol=5e-3 * abs(x).max())


def test_phases_are_the_same_on_the_kernels_and_on_lapack(monkeypatch):
    def factors(a, tall):
        thin = [jl.svd(x, full_matrices=False) for x in (a, a[:, :5], tall, tall.mT, tall.real)]
        return jl.eigh(a), thin, jl.qr(tall), jl.qr(tall.mT)

    monkeypatch.setattr(choice, "threshold", lambda *_: 2)
    args = random((2, 14, 14), np.complex64), random((2, 130, 4), np.complex64)
    results = []
    for way in ("kernel", "small"):
        with taking(way):
            results.append(jax.tree.leaves(jax.jit(factors)(*args)))
        jax.clear_caches()
    for x, y in zip(*results, strict=True):
        np.testing.assert_allclose(x, y, atol=1e-3)


@pytest.mark.tracing  # tests/linalg/test_ties.py compiles the same rules with optimisations
@pytest.mark.parametrize("name", ties.CASES)
def test_a_derivative_at_a_tie_is_right_or_nan(name, x64):
    ties.check(name, jl)


@pytest.mark.tracing
def test_the_primitive_of_eigh_has_the_same_rule(x64):
    ties.check("simple eigenvector", jsl)
    ties.check("square root", jsl)


@pytest.mark.usefixtures("way")
class TestEitherWay:
    def test_the_gradient_of_a_square_root_at_a_tie_is_nan(self):
        def total(a):
            w, v = jl.eigh(a)
            return ((v * jnp.sqrt(w)) @ v.T).sum()

        assert np.isnan(jax.grad(total)(4 * jnp.eye(2))).all()

    def test_the_distance_to_a_rotation_has_a_gradient_at_a_tie(self):
        f = 2 * jnp.eye(3)
        np.testing.assert_allclose(jax.grad(lambda f: ties.elastic(jl, f))(f), f, atol=1e-6)

    def test_a_sensor_with_infinite_variance_drops_out(self):
        a, b = jnp.array([[2, 0.5], [0.5, INF]]), jnp.ones(2)
        for x in (
            jl.solve(a, b),
            jsl.solve(a, b, assume_a="pos"),
            jsl.lu_solve(jsl.lu_factor(a), b),
            jsl.cho_solve((jl.cholesky(a), True), b),
            jl.inv(a) @ b,
        ):
            np.testing.assert_allclose(x, [0.5, 0], rtol=1e-6)

    @pytest.mark.parametrize("n", [1, 2, 3, 4])
    def test_an_infinite_determinant(self, n):
        for place in range(n):
            a = jnp.eye(n).at[place, place].set(INF)
            assert jl.det(a) == INF and jl.slogdet(-a) == ((-1) ** n, INF)
        logs = jl.slogdet(jnp.stack([1e-37 * a, 0 * jnp.eye(n), jnp.eye(n)] * 6))[1]
        assert logs.tolist() == [INF, -INF, 0] * 6

    @pytest.mark.parametrize("n", [1, 2, 3, 4])
    @pytest.mark.parametrize("dtype", [np.float32, np.float64])
    @pytest.mark.parametrize("name", ["solve", "inv", "det", "slogdet"])
    def test_what_lapack_gets_right_beside_an_infinity_stays_right(self, name, n, dtype, x64):
        def signed(la, a):
            sign, log = la.slogdet(a)
            return sign * ties.library(log).exp(log)

        b, eye = random((n, 1), dtype), np.eye(n, dtype=dtype)
        function, exact, *more = {
            "solve": (lambda la, a: la.solve(a, b), limits.solve, b),
            "inv": (lambda la, a: la.inv(a), limits.solve, eye),
            "det": (lambda la, a: la.det(a), limits.det),
            "slogdet": (signed, limits.det),
        }[name]
        ours, full = jax.jit(lambda a: function(jl, a)), positive((n, n), dtype) + n * eye
        cleans = full, full * eye, np.triu(full), full * (np.arange(n) > 0)
        jaxs_own = n > 3 and "det" in name and not uses_kernels(ours, full)
        for clean, place, value in itertools.product(cleans, np.ndindex(n, n), (INF, -INF, np.nan)):
            a = clean.copy()
            a[place] = value
            got = np.asarray(ours(a))
            want = limits.limit(exact, got.shape, a, *more)
            try:
                with np.errstate(all="ignore"):
                    lapack = function(np.linalg, a)
            except np.linalg.LinAlgError:
                continue
            if jaxs_own:  # whose LU, in the newest JAX, makes NaN of more infinities than NumPy's
                with suspended(True):
                    lapack = np.asarray(ours(a))
            if np.allclose(lapack, want, atol=1e-5) and not np.isnan(a).any():
                np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-5, err_msg=str(a))
            elif n <= 3 or name in ("solve", "inv"):  # else, a few matrices get JAX's own code
                known = np.isfinite(got) & ~np.isnan(want)
                np.testing.assert_allclose(got[known], want[known], 1e-4, 1e-5, err_msg=str(a))

    @pytest.mark.parametrize("name", [*scales.cases(jl, jsl), "pinv", "scipy's eigh", "scipy's lu"])
    def test_derivatives_scale(self, name):
        more = {
            "pinv": (lambda a: jl.pinv(a), -1, scales.TALL),
            "scipy's eigh": (lambda a: jsl.eigh(a)[1] ** 2, 0, scales.SQUARE),
            "scipy's lu": (lambda a: jsl.lu(a)[2], 1, scales.SQUARE),
        }
        scales.check(*(scales.cases(jl, jsl) | more)[name])

    def test_debug_nans_raises_its_own_error(self):
        with jax.debug_nans(True):
            assert jax.grad(lambda a: jl.svd(a)[0][0, 0] ** 2 + jl.eigh(a)[0][0])(
                scales.SQUARE
            ).any()
            with pytest.raises(FloatingPointError):
                jl.cholesky(-jnp.eye(3))

    @pytest.mark.parametrize("n", [1, 2])
    def test_checkify_reports_a_singular_system(self, n):
        checked = checkify.checkify(jl.solve, checkify.float_checks)
        assert "nan" in checked(jnp.zeros((n, n)), jnp.zeros(n))[0].get()
        assert checked(jnp.eye(n), jnp.zeros(n))[0].get() is None

    def test_disable_jit_gives_jax_arrays(self):
        with jax.disable_jit():
            x = jl.solve(np.eye(2), np.ones(2))
        assert isinstance(x, jax.Array) and x.dtype == np.float32 and x.tolist() == [1, 1]

    def test_jet_of_a_determinant(self):
        assert jet.jet(jl.det, (jnp.eye(2),), ((jnp.eye(2),),)) == (1, [2])

    def test_an_svd_of_inf_is_nan(self):
        for n in (3, 20, 40):
            assert np.isnan(jl.svd(jnp.asarray(random((n, n), "f")).at[0, 0].set(INF)).S).all()


@pytest.mark.parametrize("n", [1, 2, 3])
@pytest.mark.parametrize(
    ("det", "slogdet"),
    [(matrices.det, matrices.slogdet), (matrices.narrow_det, matrices.narrow_slogdet)],
)
def test_small_determinants_neither_cancel_nor_overflow(det, slogdet, n, x64):
    a = random((50, n, n), np.float32)
    a[0], a[1], a[2, -1] = np.eye(n) + 1e4, np.diag(np.arange(n)), a[2, 0]
    for i, entries in enumerate(itertools.permutations([1e-30, 1e30, 1e20]), 3):
        a[i] = np.diag(entries[:n] if n != 2 else (1e-30, 1e30))
    exact = a.astype(float)
    np.testing.assert_allclose(det(jnp.asarray(a))[0], np.linalg.det(exact), rtol=1e-3)
    a, exact = a[9:], exact[9:]
    for c in (1e-25, 1e25):
        np.testing.assert_allclose(slogdet(jnp.asarray(c * a)), np.linalg.slogdet(c * exact), 1e-5)
