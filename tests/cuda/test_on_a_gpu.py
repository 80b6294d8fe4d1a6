"""What only a real GPU can show. `make gpu-check` runs this with and without the kernels."""

import concurrent.futures
import functools

import numpy as np
import pytest
import scipy.special

jax = pytest.importorskip("jax")

import jax.numpy as jnp
from jax.experimental.sparse import BCOO

import gophax
from gophax import graph, linalg, random, sparse
from tests.spine.catalog import CALLS, EDGES, WEIGHTS, A, B, with_gradient

pytestmark = pytest.mark.skipif(jax.default_backend() != "gpu", reason="needs a GPU")


def on_cpu(function, *args):
    return jax.jit(function)(*jax.device_put(args, jax.devices("cpu")[0]))


def assert_close(got, expected, tolerance=2e-4):
    for x, y in zip(jax.tree.leaves(got), jax.tree.leaves(expected), strict=True):
        assert [device.platform for device in x.devices()] == ["gpu"]
        np.testing.assert_allclose(x, y, rtol=tolerance, atol=tolerance, strict=True)


def tamed(function, *args):
    """Drops signs, which are the device's own, and shrinks values whose sine would be noise."""
    return jax.tree.map(lambda x: jnp.log1p(x * x), function(*args))


@pytest.mark.parametrize("name", CALLS)
def test_results_and_gradients_are_the_cpus(name):
    function, *args = CALLS[name]
    if name in ("linalg.eigh", "linalg.svd", "linalg.det"):
        function = functools.partial(tamed, function)
    function = with_gradient(function)
    assert_close(jax.jit(function)(*args), on_cpu(function, *args))


def test_calls_keep_their_order_in_a_loop():
    def chain(a, b):
        def step(x, key):
            return linalg.solve(a, x + random.gamma(key, 2 + x * x)), None

        return jax.lax.scan(step, b, jax.random.split(jax.random.key(0), 50))[0]

    assert_close(jax.jit(chain)(A, B), on_cpu(chain, A, B))


def test_a_captured_call_follows_its_buffers():
    # XLA records a CUDA graph once, and updates it when the addresses change.
    def chain(a, b):
        for _ in range(8):
            b = linalg.solve(a, 1 + b)
        return b

    compiled, kept = jax.jit(chain), [jnp.asarray(k * B) for k in range(5)]
    assert_close([compiled(A, b) for b in kept], [chain(A, np.asarray(b)) for b in kept])


@pytest.mark.skipif(jax.device_count() < 2, reason="needs several GPUs")
def test_a_first_call_beside_a_collective_does_not_hang():
    def program(a):
        return jax.lax.psum(linalg.inv(jax.lax.psum(a, "i")), "i")

    count = jax.device_count()
    a = jnp.broadcast_to(jnp.eye(13), (count, 13, 13))  # of a size that nothing else has loaded
    np.testing.assert_allclose(jax.pmap(program, "i")(a), a, rtol=1e-6)


def test_threads_may_call_at_once():
    a, b = jnp.asarray(A), jnp.asarray(B)
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda k: linalg.solve(a, k * b), map(float, range(200))))
    assert_close(found, [k * np.linalg.solve(A, B) for k in range(200)])


def test_bad_input_raises_and_the_next_call_works():
    a = BCOO.fromdense(jnp.eye(3))
    with pytest.raises(Exception, match=r"take_dense: indices\[0\] is 3"):
        jax.jit(sparse.take_dense)(a, np.array([3])).block_until_ready()
    with pytest.raises(Exception, match=r"graph\.distances.*NaN"):
        graph.distances(jnp.asarray(WEIGHTS) * jnp.nan, EDGES, 0, 4).block_until_ready()
    with pytest.raises(Exception, match="has 3 entries, but nse=2"):
        jax.jit(functools.partial(sparse.multiply, nse=2))(a, a).data.block_until_ready()
    assert_close(jax.jit(sparse.take_dense)(a, np.array([2])), np.float32([[0, 0, 1]]))


def test_install_corrects_what_jax_gets_wrong():
    a = np.float32([2, 1e7])
    with gophax.install():
        assert_close(jax.scipy.special.gammainc(a, a), scipy.special.gammainc(a, a))
        assert_close(jax.scipy.special.betainc(a, a, 0.5), np.float32([0.5, 0.5]))
        assert jax.lax.random_gamma_grad(a, a)[1] == pytest.approx(1, 1e-6)
        assert jnp.linalg.det(jnp.full((3, 3), 1e4) + jnp.eye(3)) == pytest.approx(30001, 1e-2)
        assert jnp.linalg.slogdet(1e-25 * jnp.eye(2))[1] == pytest.approx(-115.129, 1e-5)


def test_installed_linear_algebra_agrees_with_jax():
    def program(a, b):
        factor = jax.scipy.linalg.cho_factor(a @ a.mT)
        solved = jnp.linalg.solve(a, b), jax.scipy.linalg.cho_solve(factor, b)
        return *solved, jnp.linalg.inv(a), jnp.linalg.det(a) / 100, *jnp.linalg.qr(b * a[..., :2])

    with jax.default_matmul_precision("highest"):
        expected = jax.jit(with_gradient(program))(A, B)
        with gophax.install():
            lowered = jax.jit(with_gradient(program)).lower(A, B)
    assert ("@gophax_" in lowered.as_text()) == bool(gophax.info()["cuda"])
    assert "callback" not in lowered.as_text()
    assert_close(lowered.compile()(A, B), expected)


def test_installed_draws_have_unbiased_gradients():
    def mean(a):
        return jax.random.beta(jax.random.key(0), a, 3.0, (200_000,)).mean()

    with gophax.install():
        assert jax.jit(jax.grad(mean))(2.0) == pytest.approx(3 / 25, rel=0.03)


def test_install_makes_no_needless_trip_to_the_host():
    def program(a, b):
        m = BCOO.fromdense(a[0], nse=9)
        return jnp.linalg.solve(a, b), jnp.linalg.svd(a).S, (m * m) @ b[0], m[jnp.arange(2)].data

    expected = jax.jit(program)(A, B)
    with gophax.install():
        assert "callback" not in jax.jit(program).lower(A, B).as_text()
        assert_close(jax.jit(program)(A, B), expected)
