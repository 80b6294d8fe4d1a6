"""The JAX path: types, transforms and failure. The NumPy path is the oracle for values."""

import numpy as np
import pytest

from gophax import linalg
from tests.linalg.checks import COUNT, LAPACK, assert_solves, positive, random

jax = pytest.importorskip("jax")
jnp = jax.numpy


def everything(module, other, a, b):
    """Every function, from the module that has it. Those whose signs are arbitrary come last."""
    lu = other.lu_factor(a)
    return (
        module.solve(a, b),
        module.solve(a, b[0, :, 0]),
        module.inv(a),
        module.det(a),
        module.slogdet(a),
        module.cholesky(a, upper=True),
        module.qr(a),
        module.qr(a[..., :2], "complete"),
        module.eigvalsh(a),
        module.svd(a, compute_uv=False),
        module.lstsq(a[0, :, :2], b[0, :, 0], 1e-6),
        lu,
        other.lu_solve(lu, b, 2),
        other.cho_solve((a, True), b),
        other.solve_triangular(a, b, "C"),
        jax.vmap(lambda x: other.polar(x, method="svd"))(a),
        module.eigh(a),
        module.svd(a[..., :2, :]),
    )


@pytest.mark.parametrize(("n", "dtype"), [(4, np.float32), (3, np.complex64), (33, np.float32)])
def test_results_are_those_of_jax(n, dtype):
    a, b = positive((2, n, n), dtype) / n + np.eye(n, dtype=dtype), random((2, n, 2), dtype)
    with jax.numpy_rank_promotion("raise"):
        ours = jax.jit(lambda a, b: everything(linalg, linalg, a, b))(a, b)
    theirs = jax.jit(lambda a, b: everything(jnp.linalg, jax.scipy.linalg, a, b))(a, b)
    for i, (x, y) in enumerate(zip(ours, theirs, strict=True)):
        assert getattr(x, "_fields", None) == getattr(y, "_fields", None)
        for p, q in zip(jax.tree.leaves(x), jax.tree.leaves(y), strict=True):
            assert isinstance(p, jax.Array) and (p.shape, p.dtype) == (q.shape, q.dtype)
            if i < len(ours) - 2:
                np.testing.assert_allclose(p, q, rtol=1e-4, atol=1e-4)


def test_both_worlds_get_the_same_bits():
    a, b = positive((COUNT, 3, 3), np.float32), random((COUNT, 3, 2), np.float32)
    a[0] *= 1e-38
    b[0] *= 1e-38
    staged = jax.jit(lambda a, b: everything(linalg, linalg, a, b))(a, b)
    plain = everything(linalg, linalg, a, b)
    for x, y in zip(jax.tree.leaves(staged), jax.tree.leaves(plain), strict=True):
        np.testing.assert_array_equal(x, y)


def test_types_promote_as_in_jax(x64):
    a = jnp.eye(2, dtype=jnp.float32)
    for args in [(a, [1, 2]), (a.astype(jnp.int32), a > 0), (a, np.ones(2)), (a, a * 1j)]:
        args = [jnp.asarray(x) for x in args]
        assert jax.eval_shape(linalg.solve, *args) == jax.eval_shape(jnp.linalg.solve, *args)
    assert isinstance(linalg.solve(np.eye(2), a), jax.Array)
    assert linalg.lstsq(a, a)[2].dtype == jnp.int64
    with pytest.raises(TypeError, match="a is bfloat16"):
        linalg.inv(a.astype(jnp.bfloat16))


def test_nested_vmap_is_one_call_and_tiles_nothing():
    a, b = random((5, 3, 3), np.float32), random((3, 7), np.float32)
    mapped = jax.vmap(jax.vmap(linalg.solve, (None, 1)), (0, None))
    lines = jax.jit(mapped).lower(a, b).as_text().splitlines()
    (call,) = [line for line in lines if "custom_call @gophax" in line]
    assert "(tensor<5x1x3x3xf32>, tensor<1x7x3x1xf32>) ->" in call
    np.testing.assert_array_equal(mapped(jnp.asarray(a), b).mT, linalg.solve(a, b))


def test_scan():
    a, b = positive((6, 3, 3), np.float32), random((3, 1), np.float32)
    _, steps = jax.lax.scan(lambda x, a: (linalg.solve(a, x),) * 2, b, a)
    assert_solves(a, np.asarray(steps), np.concatenate([b[None], steps[:-1]]))


def test_solve_makes_no_copy_of_ten_million_matrices():
    a, b = (jax.ShapeDtypeStruct((10**7, 10, k), jnp.float32) for k in (10, 1))
    memory = jax.jit(linalg.solve).lower(a, b).compile().memory_analysis()
    assert memory.temp_size_in_bytes < 1 << 20


@pytest.mark.parametrize("n", [3, 33, LAPACK])
def test_failure_is_nan_for_that_matrix_alone(n):
    a = positive((3, n, n), np.float32)
    a[0], a[1, [0, -1], [0, -1]] = 0, np.nan

    @jax.jit
    def results(a):
        solved = [linalg.solve(a, a[2]), linalg.inv(a), linalg.cholesky(a)[..., :1]]
        solved += [linalg.solve(a, a[2], assume_a="pos"), linalg.solve_triangular(a, a[2:])]
        return (
            solved,
            [*linalg.svd(a), *linalg.eigh(a), linalg.det(a / n)],
            linalg.solve_ex(a, a[2]),
        )

    solved, factored, verdict = results(a)
    assert all(np.isnan(x[:2]).all() and np.isfinite(x[2]).all() for x in solved)
    assert all(np.isnan(x[1]).all() and np.isfinite(x[::2]).all() for x in factored)
    assert verdict.info.tolist() == [1, 0, 0]


def test_a_bad_pivot_raises_under_jit():
    with pytest.raises(Exception, match="pivot 1 is 7"):
        linalg.lu_solve((jnp.eye(2), jnp.array([0, 7])), jnp.ones(2)).block_until_ready()


def test_a_bad_pivot_of_a_large_matrix_gives_nan():
    pivots = jnp.stack([jnp.arange(129), jnp.arange(129) + 1])
    x = linalg.lu_solve((jnp.eye(129), pivots), jnp.ones(129))
    assert (x[0] == 1).all() and jnp.isnan(x[1]).all()
