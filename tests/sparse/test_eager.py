"""An eager call runs on NumPy views of its operands, and must give what `jit` gives."""

import numpy as np
import pytest

jax = pytest.importorskip("jax")

import jax.numpy as jnp

from gophax import sparse
from tests.sparse.oracle import dense, random_sparse

CALLS = [
    sparse.add,
    sparse.multiply,
    sparse.matmul,
    lambda a, b: sparse.concatenate([a, b]),
    lambda a, _: sparse.to_bcsr(a),
    lambda a, _: sparse.take(a, [2, 0, 2], 1),
]


def operands(seed, dtype=np.float32):
    rng = np.random.default_rng(seed)
    return [jax.tree.map(jnp.asarray, random_sparse(rng, (3, 3), dtype, np.int16)) for _ in "ab"]


@pytest.mark.parametrize("seed", range(2 * len(CALLS)))
def test_eager_matches_jit(seed):
    call, (a, b) = CALLS[seed % len(CALLS)], operands(seed)
    got, want = call(a, b), jax.jit(lambda: call(a, b))()
    assert jax.tree.structure(got) == jax.tree.structure(want)
    for x, y in zip(jax.tree.leaves(got), jax.tree.leaves(want), strict=True):
        assert isinstance(x, jax.Array)
        assert not x.committed
        np.testing.assert_array_equal(x, y, strict=True)


def test_the_device_and_the_promotion_are_those_of_jax():
    device = jax.devices()[-1]
    a, b = jax.device_put(operands(0), device)
    total = sparse.add(a, b)
    assert (total.data.device, total.data.committed) == (device, True)
    np.testing.assert_array_equal(dense(total), dense(a) + dense(b))
    assert sparse.add(operands(0, np.float16)[0], operands(1, np.int32)[0]).dtype == np.float16


def test_a_new_count_compiles_nothing_and_passes_the_transfer_guard(caplog):
    a, _ = operands(0)
    rows = [jnp.zeros(n, int) for n in (1, 2, 5)]
    with jax.log_compiles(), jax.transfer_guard("disallow"):
        taken = [sparse.take(a, i) for i in rows]
    assert "Compiling" not in caplog.text
    np.testing.assert_array_equal(dense(taken[2]), dense(a)[[0] * 5])


def test_a_large_result_can_be_donated():
    a = jax.experimental.sparse.eye(100_000)
    total = sparse.add(a, a)
    doubled = jax.jit(lambda x: 2 * x, donate_argnums=0)(total.data)
    assert set(np.asarray(doubled)) == {4}
    assert set(np.asarray(a.data)) == {1}
