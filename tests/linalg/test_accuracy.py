"""Each function is about as accurate as LAPACK, on its own and under `install()`."""

from types import SimpleNamespace

import numpy as np
import pytest

import gophax
from gophax import linalg
from tests.linalg import accuracy
from tests.linalg.checks import SCALARS, random

SINGLE = [np.float32, np.complex64]


def together(function, a):
    return function(linalg, a)


def alone(function, a):
    return [function(linalg, x) for x in a]


@pytest.fixture(autouse=True)
def own_precision(monkeypatch):
    """NumPy arrays with a tiny cut-off would be widened, and the kernels in single go untested."""
    monkeypatch.setattr(linalg._operands, "widened_for", lambda a, _: a)


@pytest.mark.parametrize("dtype", SCALARS)
@pytest.mark.parametrize("name", accuracy.CASES)
def test_order_three(name, dtype):
    for run in (together, alone):
        accuracy.check(name, (3, 3), dtype, run)


@pytest.mark.parametrize("dtype", SINGLE)
@pytest.mark.parametrize("name", accuracy.CASES)
def test_packed_and_lone_kernels(name, dtype):
    for n, run in [(2, together), (9, together), (9, alone), (28, together)]:
        accuracy.check(name, (n, n), dtype, run)


@pytest.mark.parametrize("name", list(accuracy.CASES)[:8])
def test_blocked_kernels(name):
    accuracy.check(name, (70, 70), np.float32, together)


@pytest.mark.parametrize("dtype", SINGLE)
@pytest.mark.parametrize("name", accuracy.ANY_SHAPE)
def test_tall_and_wide_kernels(name, dtype):
    for shape in [(7, 4), (4, 7), (50, 6), (6, 50), (200, 5), (5, 200)]:
        accuracy.check(name, shape, dtype, together)


@pytest.mark.parametrize("name", ["eigvalsh", "expm", "singular values"])
def test_blocked_kernels_on_one_matrix(name):
    accuracy.check(name, (37, 37), np.float32, alone)


def test_the_exponential_in_xlas_operations(monkeypatch):
    jnp = pytest.importorskip("jax.numpy")
    monkeypatch.setattr(linalg._routine, "MAX_BLOCKED", 32)
    accuracy.check("expm", (33, 33), np.float32, lambda f, a: f(linalg, jnp.asarray(a)))


@pytest.fixture(scope="module")
def hooks():
    """JAX's public functions under `install()`, by gophax's names."""
    jax = pytest.importorskip("jax")
    gophax.install("linalg")
    np_la, sp_la = jax.numpy.linalg, jax.scipy.linalg
    yield SimpleNamespace(
        **vars(sp_la)
        | vars(np_la)
        | {
            "solve": sp_la.solve,
            "expm": lambda a: sp_la.expm(a, max_squarings=100),
            "polar": lambda a: sp_la.polar(a, method="svd"),
        }
    )
    gophax.uninstall()


@pytest.mark.parametrize("n", [3, 9])
@pytest.mark.parametrize("name", [name for name in accuracy.CASES if name != "spectral_map"])
def test_hooks(hooks, name, n):
    import jax

    def one_by_one(function, a):
        jitted = jax.jit(lambda x: function(hooks, x))
        return [jitted(x) for x in a]

    def mapped(function, a):
        return jax.jit(jax.vmap(lambda x: function(hooks, x)))(a)

    for run in (one_by_one, mapped):
        accuracy.check(name, (n, n), np.float32, run)


@pytest.mark.parametrize("deviations", [[0.01, 1, 100], [100, 1, 0.01], [1, 100, 0.01]])
def test_the_least_variance_of_a_graded_covariance(hooks, deviations):
    samples = random((1000, 3, 20)) * np.reshape(deviations, (3, 1))
    a = (samples @ samples.mT / 20).astype(np.float32)
    for eigvalsh in (linalg.eigvalsh, hooks.eigvalsh):
        np.testing.assert_allclose(eigvalsh(a), np.linalg.eigvalsh(a.astype(float)), rtol=1e-5)


@pytest.mark.parametrize("batch", [(), (4,)])
def test_a_badly_scaled_exponential_under_install(hooks, batch):
    a = np.broadcast_to(np.float32([[0, 1e-5], [-2e5, -0.1]]), (*batch, 2, 2))
    np.testing.assert_allclose(hooks.expm(a)[..., 0, 0], 0.182405, rtol=1e-5)


def test_values_forty_decades_apart():
    a = np.diag(np.float32([1e20, 1e-20]))
    np.testing.assert_allclose(linalg.eigvalsh(a), [1e-20, 1e20], rtol=1e-6)
    np.testing.assert_allclose(linalg.svd(a, compute_uv=False), [1e20, 1e-20], rtol=1e-6)
