"""Solutions and determinants under JAX's transforms, against the same of dense matrices."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

jax = pytest.importorskip("jax")

import jax.numpy as jnp
from jax.experimental.sparse import BCOO, BCSR
from jax.experimental.sparse.linalg import spsolve

import gophax
from gophax import sparse
from tests.sparse.test_solve import laplacian, shifted

pytestmark = pytest.mark.usefixtures("x64")

rng = np.random.default_rng(0)

# With a duplicate, a negative coordinate and padding.
INDICES = np.array(
    [[0, 0], [1, 1], [2, 2], [3, 3], [0, 1], [1, 0], [3, 1], [0, -2], [0, 1], [4, 0]]
)
DIAGONAL = np.array([5] * 4 + [0] * 6)
PLACES = np.eye(5)[INDICES[:, 0], :4, None] * np.eye(4)[INDICES[:, 1], None]


def normal(dtype, *shape):
    return rng.normal(size=shape) + (1j * rng.normal(size=shape) if dtype is complex else 0)


def matrix(data):
    return BCOO((data, INDICES), shape=(4, 4))


def derivatives(function, x, direction):
    """Every mode of the first and second orders."""

    def loss(x):
        return sum(jnp.sin((1 + 0.5j) * y).real.sum() for y in function(*x))

    def along(f):
        return lambda x: jax.jvp(f, (x,), (direction,))[1]

    def slope(x):
        return sum((g * d).real.sum() for g, d in zip(jax.grad(loss)(x), direction, strict=True))

    modes = along(loss), jax.grad(loss), along(jax.grad(loss)), jax.grad(slope), along(along(loss))
    return function(*x), [mode(x) for mode in modes]


@pytest.mark.parametrize("dtype", [float, complex])
@pytest.mark.parametrize("assume_a", ["gen", "pos"])
def test_derivatives(assume_a, dtype):
    def ours(data, b):
        factors = sparse.factor(matrix(data), assume_a=assume_a)
        return factors.solve(factors.solve(b), transpose=True), *factors.slogdet()

    def dense(data, b):
        a = jnp.tensordot(data, PLACES, 1)
        determinant = jnp.linalg.det(a + 0j)
        x = jnp.linalg.solve(a.T, jnp.linalg.solve(a, b))
        return x, determinant / abs(determinant), jnp.log(abs(determinant))

    data = normal(dtype, 10) + DIAGONAL
    if assume_a == "pos":  # Hermitian, though the direction is not
        data[:4], data[5], data[6:8] = data[:4].real, np.conj(data[4] + data[8]), 0
    x = data, 10 * normal(dtype, 4, 2)
    direction = normal(dtype, 10), normal(dtype, 4, 2)
    got, expected = (jax.jit(derivatives, static_argnums=0)(f, x, direction) for f in (ours, dense))
    jax.tree.map(lambda a, b: assert_allclose(a, b, rtol=1e-9, atol=1e-12), got, expected)


@pytest.mark.parametrize("sides", [(3, 2), (9, 9, 8)], ids=str)
def test_a_finite_difference_by_one_entry_agrees_with_the_gradient(sides):
    a = BCOO.from_scipy_sparse(shifted(*sides))
    b = normal(float, a.shape[0])

    def loss(data):
        factors = sparse.factor(BCOO((data, a.indices), shape=a.shape), assume_a="pos")
        return factors.solve(b)[0] + factors.slogdet().logabsdet

    steps = 1e-6 * np.array([0, 1, -1])[:, None] * (np.arange(a.nse) == 1)
    values, gradients = jax.jit(jax.vmap(jax.value_and_grad(loss)))(a.data + steps)
    assert_allclose(gradients[:, 1], (values[1] - values[2]) / 2e-6, rtol=1e-4)


def test_one_stored_triangle_is_refused_under_transforms():
    def loss(data):
        return sparse.solve(matrix(data), np.ones(4), assume_a="sym").sum()

    data = np.ones((3, 10)) + DIAGONAL
    data[2, 5] = 0
    with pytest.raises(Exception, match=r"element 2: .*is not symmetric"):
        jax.block_until_ready(jax.jit(jax.vmap(jax.grad(loss)))(data))


def test_slogdet_has_three_derivatives():
    def log(t):
        return sparse.slogdet(matrix(t * DIAGONAL)).logabsdet

    third = jax.grad(jax.grad(jax.grad(log)))
    assert_allclose(jax.jit(third)(2.0), 4 * 2 / 2**3)
    with pytest.raises(NotImplementedError, match="only three times"):
        jax.eval_shape(jax.grad(third), 2.0)


def test_every_way_to_batch_gives_the_same_bits():
    data, b = normal(float, 19, 10), normal(float, 19, 4, 1)
    data[7, [0, 5]] = 0  # the first column
    tiled = BCOO((data, np.tile(INDICES, (19, 1, 1))), shape=(19, 4, 4))

    @jax.jit
    def ways(data, tiled, b):
        return (
            jax.lax.map(lambda x: sparse.solve(matrix(x[0]), x[1]), (data, b)),
            jax.vmap(lambda data, b: sparse.solve(matrix(data), b))(data, b),
            sparse.solve(BCOO((data, INDICES[None]), shape=(19, 4, 4)), b),
            jax.vmap(sparse.solve)(tiled, b),
            jax.vmap(lambda factors, b: factors.solve(b))(sparse.factor(tiled), b),
            jax.vmap(lambda b: sparse.solve(tiled, b))(b)[np.arange(19), np.arange(19)],
        )

    alone, *others = ways(data, tiled, b)
    assert np.isnan(alone).any((1, 2)).tolist() == [i == 7 for i in range(19)]
    dense = np.tensordot(data, PLACES, 1)
    assert_allclose(alone[:7], np.linalg.solve(dense[:7], b[:7]))
    for other in others:
        assert_array_equal(other, alone)


def test_layouts_and_types():
    dense = np.float32([[[4, 1], [0, 2]], [[0, 1], [2, 0]]])
    expected = np.linalg.solve(dense, [1, 2])
    for a in (
        BCOO.fromdense(dense),
        BCOO.fromdense(dense, n_batch=2, n_dense=1),
        BCSR.fromdense(dense.astype(jnp.bfloat16), n_batch=1),
    ):
        x = sparse.solve(a, jnp.int8([1, 2]))
        assert x.dtype == a.dtype
        assert_array_equal(x.astype(float), expected)


@pytest.mark.parametrize("data", [np.ones(4, bool), np.int8([100, 100, 3, 1])])
def test_duplicates_add_in_their_own_type(data):
    indices, b = np.array([[0, 0], [0, 0], [0, 1], [1, 1]]), np.array([1.0, 2])
    coo = scipy.sparse.coo_array((data, indices.T))
    csr = scipy.sparse.csr_array((data, indices[:, 1], [0, 3, 4]))
    dense = coo.toarray().astype(float)  # True + True is True, and 100 + 100 is -56
    for a in coo, csr, BCOO((data, indices), shape=(2, 2)):
        for x in sparse.solve(a, b), sparse.factor(a).solve(b):
            assert_allclose(x, np.linalg.solve(dense, b))
        assert_allclose(sparse.slogdet(a), np.linalg.slogdet(dense), rtol=1e-6)


def test_factors_pass_through_jit_and_scan():
    a = shifted(9, 9, 8)
    factors = jax.jit(lambda a: sparse.factor(a, assume_a="pos"))(BCSR.from_scipy_sparse(a))

    @jax.jit
    def steps(factors, x):
        return jax.lax.scan(lambda x, _: (factors.solve(x), None), x, length=3)[0]

    assert_allclose(steps(factors, np.ones(a.shape[0])), 1000)


def test_the_gradient_of_a_shared_matrix_is_not_found_for_each_vector():
    a, b = BCOO.from_scipy_sparse(shifted(20, 20)), np.ones((2500, 400))

    def loss(data, solve):
        return (solve(BCOO((data, a.indices), shape=a.shape), b) ** 2).sum()

    mapped = jax.jit(jax.grad(lambda data: loss(data, jax.vmap(sparse.solve, (None, 0)))))
    assert f"2500x{a.nse}" not in mapped.lower(a.data).as_text()
    assert_allclose(mapped(a.data), -2 * 2500 * 10 * 100)


def test_spsolve_gains_vmap():
    a = shifted(3, 3)
    data, b = a.data + normal(float, 5, a.nnz) / 50, normal(float, 5, 9)

    def loss(data, b):
        return (spsolve(data, a.indices, a.indptr, b) ** 2).sum()

    both = jax.jit(jax.value_and_grad(loss, (0, 1)))
    expected = both(data[3], b[3])
    with gophax.install("sparse"):
        mapped = jax.jit(jax.vmap(both))
        assert "callback" not in mapped.lower(data, b).as_text()
        jax.tree.map(lambda x, y: assert_allclose(x[3], y), mapped(data, b), expected)
        # As in SciPy, a singular system that has solutions gets one.
        a = laplacian(7, 9) * 0.3
        b = a @ normal(float, 63)
        assert_allclose(a @ spsolve(a.data, a.indices, a.indptr, b), b, atol=1e-12)
