"""vmap, and batch axes that are split over devices."""

import numpy as np
import pytest

jax = pytest.importorskip("jax")

import jax.numpy as jnp
from jax.experimental.sparse import BCOO
from jax.sharding import AxisType, NamedSharding, PartitionSpec

from gophax import sparse

rng = np.random.default_rng(0)
STACK = (rng.normal(size=(4, 5, 5)) * (rng.random((4, 5, 5)) < 0.4)).astype(np.float32)
X = rng.normal(size=(4, 5, 3)).astype(np.float32)
ROWS = rng.integers(5, size=(4, 2), dtype=np.int32)


def stack():
    return BCOO.fromdense(STACK, n_batch=1)


def pipeline(a, x, rows):
    """Goes through every function, on the last two axes."""
    b = sparse.add(sparse.multiply(a, a), sparse.matmul(sparse.to_bcsr(a), a))
    c = sparse.softmax(sparse.multiply(b, sparse.sampled_matmul(x, x.mT, a)))
    return (
        sparse.matmul(sparse.take(c, rows, -2), x)
        + sparse.take_dense(sparse.multiply(c, 2), rows, -2)[..., :3]
        + (sparse.reduce_max(b, -1) * sparse.reduce_sum(b, -2))[..., None, :3]
    )


@pytest.mark.parametrize("axes", [(0, 0, 0), (None, 0, None), (None, None, 0)])
def test_vmap_matches_a_loop(axes):
    a = stack()
    whole = a, X, ROWS

    def element(i):
        return BCOO((a.data[i], a.indices[i]), shape=(5, 5)), X[i], ROWS[i]

    def arguments(i):
        return [
            x if axis == 0 else y for x, y, axis in zip(element(i), element(0), axes, strict=True)
        ]

    mapped = [x if axis == 0 else y for x, y, axis in zip(whole, element(0), axes, strict=True)]
    got = jax.jit(jax.vmap(pipeline, axes))(*mapped)
    np.testing.assert_allclose(got, [jax.jit(pipeline)(*arguments(i)) for i in range(4)], rtol=1e-6)


def test_nested_vmap_is_one_call_with_no_copy_of_a_shared_operand():
    a = BCOO.fromdense(STACK[0])
    take = jax.vmap(jax.vmap(lambda i: sparse.take(a, i, nse=5)))
    rows = take(ROWS)
    assert (rows.n_batch, rows.nse) == (2, 5)
    np.testing.assert_array_equal(rows.todense(), STACK[0][ROWS])
    (call,) = [
        line for line in jax.jit(take).lower(ROWS).as_text().splitlines() if "gophax_sparse" in line
    ]
    assert f"tensor<1x1x{a.nse}x1xf32>" in call


@pytest.mark.parametrize("how", ["auto", "explicit", "shard_map"])
def test_batch_axes_shard_with_no_gather(how):
    kind = AxisType.Explicit if how == "explicit" else AxisType.Auto
    mesh, split = jax.make_mesh((4,), ("d",), (kind,)), PartitionSpec("d")

    def gradient(data, indices, x):
        def loss(data, x):
            return pipeline(BCOO((data, indices), shape=(len(data), 5, 5)), x, ROWS[0]).sum()

        return jax.grad(loss, (0, 1))(data, x)

    args = stack().data, stack().indices, jnp.asarray(X)
    want = jax.jit(gradient)(*args)
    function = (
        jax.shard_map(gradient, mesh=mesh, in_specs=split, out_specs=split)
        if how == "shard_map"
        else gradient
    )
    args = jax.device_put(args, NamedSharding(mesh, split))
    with jax.set_mesh(mesh):
        compiled = jax.jit(function).lower(*args).compile()
        got = compiled(*args)
    assert "all-gather" not in compiled.as_text()
    jax.tree.map(lambda x, y: np.testing.assert_allclose(x, y, atol=1e-4), got, want)
