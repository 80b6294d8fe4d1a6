"""Draws and marginal variances of Gaussian fields, against dense inverses."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.linalg import LinAlgError
from numpy.testing import assert_allclose

from gophax import sparse
from tests.sparse.test_solve import HARD, SIZES, jumbled, shifted

rng = np.random.default_rng(0)


def precision(*sides):
    units = sp.diags_array(rng.uniform(0.5, 2, np.prod(sides)))
    return (units @ shifted(*sides) @ units).tocsr()


def full(n):
    """One front of several steps."""
    root = rng.normal(size=(n, 2 * n))
    return sp.csr_array(root @ root.T / n)


@pytest.mark.parametrize("make", [*[lambda s=s: precision(*s) for s in SIZES], lambda: full(720)])
def test_draws_have_the_inverse_as_covariance(make):
    a = make()
    factors, inverse = sparse.factor(a, assume_a="pos"), np.linalg.inv(a.toarray())
    m, z = factors.sample(np.eye(a.shape[0])), rng.normal(size=a.shape[0])
    assert_allclose(m @ m.T, inverse, atol=1e-13)
    assert_allclose(factors.sample(z), m @ z, atol=1e-13)
    assert_allclose(factors.inverse_diagonal(), inverse.diagonal(), rtol=1e-12)


def test_a_field_that_is_large_enough_for_threads():
    a, z = precision(230, 230), rng.normal(size=(230**2, 3))
    factors = sparse.factor(a, assume_a="pos")
    x, unit = factors.sample(z), np.eye(230**2, 1, -12345)
    assert_allclose(x.T @ (a @ x), z.T @ z, rtol=1e-10)
    assert_allclose(factors.inverse_diagonal()[12345], factors.solve(unit)[12345, 0])


@pytest.mark.parametrize("sides", SIZES, ids=str)
@pytest.mark.parametrize("kind", ["complex", "no diagonal", "saddle", "block triangular"])
def test_the_diagonal_of_any_inverse(kind, sides):
    a = HARD[kind](shifted(*sides))
    expected = np.linalg.inv(a.toarray()).diagonal()
    assert_allclose(sparse.factor(a).inverse_diagonal(), expected, rtol=1e-8, atol=1e-10)


@pytest.mark.parametrize("sides", [(14, 14), (300,), (30, 30), (6, 6, 6)], ids=str)
def test_a_draw_does_not_depend_on_its_batch(sides):
    a = precision(*sides)
    z, alone = rng.normal(size=a.shape[0]), sparse.factor(a, assume_a="pos")
    for count in 3, 9:
        stack = sp.coo_array(np.arange(1, count + 1)[:, None, None] * a.toarray())
        assert_allclose(
            sparse.factor(stack, assume_a="pos").sample(z)[0], alone.sample(z), atol=1e-12
        )


def test_a_draw_does_not_depend_on_the_order_of_the_entries():
    a, z = precision(14, 14).tocoo(), np.sin(np.arange(196))
    p = np.random.default_rng(1).permutation(a.nnz)
    pytest.importorskip("jax")
    from jax.experimental.sparse import BCOO

    shuffled = BCOO((np.float32(a.data[p]), np.stack(a.coords, 1)[p]), shape=a.shape)
    draws = [sparse.factor(m, assume_a="pos").sample(z) for m in (a, shuffled)]
    assert_allclose(*draws, atol=1e-4)


def test_stacks_types_and_empty_axes():
    dense = np.stack([precision(3, 4).toarray() for _ in range(19)]).astype("f4")
    factors = sparse.factor(sp.coo_array((dense + dense.mT) / 2), assume_a="pos")
    m, variances = factors.sample(np.eye(12, dtype="f4")), factors.inverse_diagonal()
    assert m.dtype == variances.dtype == np.float32
    assert_allclose(m @ m.mT, np.linalg.inv(dense), rtol=1e-4)
    assert_allclose(variances, np.linalg.inv(dense).diagonal(0, 1, 2), rtol=1e-4)
    assert factors.sample(np.ones((12, 0))).shape == (19, 12, 0)
    empty = sparse.factor(sp.csr_array((0, 0)), assume_a="pos")
    assert empty.sample(np.ones(0)).shape == empty.inverse_diagonal().shape == (0,)


def test_mistakes_are_named():
    a, z = precision(3, 4), np.ones(12)
    with pytest.raises(ValueError, match='Pass assume_a="pos"'):
        sparse.factor(a).sample(z)
    with pytest.raises(TypeError, match="must be real"):
        sparse.factor(a.astype(complex), assume_a="pos").sample(z)
    with pytest.raises(ValueError, match=r"pass z\[..., None\]"):
        sparse.factor(a, assume_a="pos").sample(np.ones((5, 12)))
    with pytest.raises(LinAlgError, match="not symmetric and positive definite"):
        sparse.factor(a + jumbled(a) / 100, assume_a="pos").sample(z)


def field(a, assume_a):
    jax = pytest.importorskip("jax")
    from jax.experimental.sparse import BCSR

    def factors(data):
        return sparse.factor(BCSR((data, a.indices, a.indptr), shape=a.shape), assume_a=assume_a)

    return jax, factors


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize(
    "make", [lambda: precision(4, 5), lambda: precision(9, 9, 8), lambda: full(250)]
)
def test_derivatives_agree_with_differences(make):
    a = make().sorted_indices()
    jax, factors = field(a, "pos")
    z, dz, weights = rng.normal(size=(3, a.shape[0], 3))
    change = jumbled(a)
    symmetric = (change + change.T).tocsr().sorted_indices().data / 2

    def both(data, z):
        return factors(data).sample(z) + factors(data).inverse_diagonal()[:, None]

    @jax.jit
    def derivatives(data):
        _, pull = jax.vjp(both, data, z)
        steps = 1e-6 * np.array([1, -1])
        ends = jax.vmap(lambda h: both(data + h * symmetric, z + h * dz))(steps)
        return (
            (ends[0] - ends[1]) / 2e-6,
            jax.jvp(both, (data, z), (change.data, dz))[1],
            pull(weights),
        )

    difference, forward, (by_data, by_z) = derivatives(a.data)
    assert_allclose(forward, difference, atol=1e-6 * abs(difference).max())
    assert_allclose(
        by_data @ change.data + (by_z * dz).sum(), (forward * weights).sum(), rtol=1e-10
    )


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize(
    ("kind", "assume_a"),
    [("saddle", "gen"), ("complex", "gen"), ("complex", "pos"), ("indefinite", "pos")],
)
def test_derivatives_of_the_diagonal_of_any_inverse(kind, assume_a):
    a = sp.csr_array(HARD[kind](shifted(3, 4)))
    jax, factors = field(a, assume_a)
    inverse, change = np.linalg.inv(a.toarray()), jumbled(a).astype(a.dtype)
    weights = rng.normal(size=a.shape[0]).astype(a.dtype)

    def diagonal(data):
        return factors(data).inverse_diagonal()

    forward = jax.jvp(diagonal, (a.data,), (change.data,))[1]
    assert_allclose(forward, -(inverse @ change @ inverse).diagonal(), atol=1e-9)
    (backward,) = jax.vjp(diagonal, a.data)[1](weights)
    assert_allclose(backward, -(inverse * weights @ inverse).T[a.tocoo().coords], atol=1e-9)


@pytest.mark.usefixtures("x64")
def test_a_draw_has_mixed_derivatives_by_the_data_and_the_noise():
    a = precision(2, 3)
    jax, factors = field(a, "pos")
    z, weights = np.sin(np.arange(12.0)).reshape(2, 6)

    def total(data, z):
        return factors(data).sample(z) @ weights

    # The total is linear in z.
    expected = jax.jit(jax.vmap(jax.grad(total), (None, 0)))(a.data, np.eye(6))
    for outer in jax.jacfwd, jax.jacrev:
        assert_allclose(jax.jit(outer(jax.grad(total, 1), 0))(a.data, z), expected, atol=1e-12)
        assert_allclose(jax.jit(outer(jax.grad(total, 0), 1))(a.data, z).T, expected, atol=1e-12)


def test_under_jax_a_bad_matrix_gives_nan_and_a_second_derivative_is_refused():
    a = precision(3, 4).astype("f4")
    jax, factors = field(a, "pos")

    def total(data):
        return (factors(data).sample(np.ones(12, "f4")) + factors(data).inverse_diagonal()).sum()

    values, gradients = jax.jit(jax.vmap(jax.value_and_grad(total)))(np.stack([a.data, -a.data]))
    assert np.isfinite(values[0]) and np.isfinite(gradients[0]).all()
    assert np.isnan(values[1]) and np.isnan(gradients[1]).all()
    with pytest.raises(NotImplementedError, match="only once"):
        jax.eval_shape(jax.hessian(total), a.data)
