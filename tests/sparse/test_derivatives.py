"""Derivatives against those of dense JAX, which sees each entry through a fixed linear map."""

import numpy as np
import pytest

jax = pytest.importorskip("jax")

import jax.numpy as jnp
from jax.experimental.sparse import BCOO, BCSR

from gophax import sparse
from gophax.sparse import _folding
from tests.sparse.oracle import dense, stored

pytestmark = pytest.mark.usefixtures("x64")

rng = np.random.default_rng(0)
FLAGS = {"shape": (3, 4), "indices_sorted": False, "unique_indices": False}
# Each has a duplicate, a negative coordinate and padding.
COO = BCOO.tree_unflatten(
    FLAGS, (rng.normal(size=7), np.array([[2, 1], [0, 3], [3, 0], [0, -1], [1, 1], [0, 0], [2, 2]]))
)
CSR = BCSR.tree_unflatten(
    FLAGS, (rng.normal(size=8), np.array([3, 0, 3, 4, -3, 2, 1, 0]), np.array([0, 3, 5, 7]))
)
ROWS = BCOO.tree_unflatten(
    FLAGS, (rng.normal(size=(3, 3)), np.array([[3, 3, 1], [4, -3, 0], [2, 1, 4]])[..., None])
)
BLOCKS = BCOO.tree_unflatten(FLAGS, (rng.normal(size=(4, 4)), np.array([[2], [3], [-1], [0]])))
LINE = BCOO.tree_unflatten(
    FLAGS | {"shape": (4,)}, (rng.normal(size=4), np.array([[3], [1], [9], [-1]]))
)
TALL = BCOO.tree_unflatten(FLAGS | {"shape": (4, 3)}, (COO.data[::-1], COO.indices[:, ::-1]))
X, Y, Z = rng.normal(size=(4, 2)), rng.normal(size=(2, 3)), rng.normal(size=(3, 2))
PICKS = np.array([2, -1, 0, 7, 2])
CORNER = np.array([0, -1, 0]), np.array([3, 1, -1])
SQUARE = BCOO.tree_unflatten(FLAGS | {"shape": (3, 3)}, (COO.data, COO.indices))


def masked_softmax(a, like, axis):
    weights = jnp.exp(a) * stored(like)
    return weights / jnp.maximum(weights.sum(axis, keepdims=True), 1e-100**0.25)


def filled(a, axis):
    return jnp.take(a, PICKS, axis, mode="fill", fill_value=0)


CASES = {
    "sum_duplicates": (sparse.sum_duplicates, lambda a: a, CSR),
    "add": (sparse.add, jnp.add, COO, CSR),
    "add, other layouts": (sparse.add, jnp.add, ROWS, COO),
    "multiply": (sparse.multiply, jnp.multiply, CSR, BLOCKS),
    "multiply, broadcast": (sparse.multiply, jnp.multiply, COO, LINE),
    "multiply, shared": (sparse.multiply, jnp.multiply, ROWS, LINE),
    "multiply, dense": (sparse.multiply, jnp.multiply, ROWS, X[:, 0]),
    "multiply, columns": (sparse.multiply, jnp.multiply, CSR, X[:, 0]),
    "sparse @ dense": (sparse.matmul, jnp.matmul, CSR, X),
    "rows @ dense": (sparse.matmul, jnp.matmul, ROWS, X),
    "dense @ sparse": (sparse.matmul, jnp.matmul, Y, COO),
    "sparse @ sparse": (sparse.matmul, jnp.matmul, CSR, TALL),
    "rows @ sparse": (sparse.matmul, jnp.matmul, ROWS, TALL),
    "sampled": (
        lambda x, y: sparse.sampled_matmul(x, y, ROWS),
        lambda x, y: x @ y * stored(ROWS),
        Z,
        X.T,
    ),
    "take": (lambda a: sparse.take(a, PICKS, mode="fill"), lambda a: filled(a, 0), CSR),
    "take, columns": (lambda a: sparse.take(a, PICKS, 1, mode="fill"), lambda a: filled(a, 1), COO),
    "take_dense": (
        lambda a: sparse.take_dense(a, PICKS, 1, mode="fill"),
        lambda a: filled(a, 1),
        CSR,
    ),
    "take_dense, mapped": (
        lambda a: jax.vmap(lambda i: sparse.take_dense(a, i, mode="fill"))(PICKS),
        lambda a: filled(a, 0),
        COO,
    ),
    "masked": (
        lambda a, b: sparse.matmul(a, b, mask=SQUARE),
        lambda a, b: a @ b * stored(SQUARE),
        *(CSR, TALL),
    ),
    "submatrix": (lambda a: sparse.submatrix(a, *CORNER), lambda a: a[np.ix_(*CORNER)], CSR),
    "lookup, mapped": (
        lambda a: jax.vmap(lambda place: sparse.lookup(a, place))(np.transpose(CORNER)),
        lambda a: a[CORNER],
        COO,
    ),
    "shaping": (
        lambda a, b: sparse.reshape(sparse.concatenate([sparse.transpose(a), b]), (4, -1)),
        lambda a, b: jnp.concatenate([a.T, b]).reshape(4, -1),
        *(ROWS, TALL),
    ),
    "stacked rows": (
        lambda a, b: sparse.concatenate([a, sparse.take(b, CORNER[0]), b]),
        lambda a, b: jnp.concatenate([a, b[CORNER[0]], b]),
        *(CSR, CSR),
    ),
    "diagonal": (lambda a: sparse.diagonal(a, -1), lambda a: jnp.diagonal(a, -1), COO),
    "reduce_sum": (lambda a: sparse.reduce_sum(a, 0), lambda a: a.sum(0), ROWS),
    "reduce_max": (lambda a: sparse.reduce_max(a, 0), lambda a: a.max(0), COO),
    "softmax": (sparse.softmax, lambda a: masked_softmax(a, CSR, 1), CSR),
    "softmax, batch": (lambda a: sparse.softmax(a, 0), lambda a: masked_softmax(a, ROWS, 0), ROWS),
}
FOLDED = ["multiply, shared", "multiply, dense", "rows @ dense", "rows @ sparse", "sampled"]
FOLDED += ["take_dense, mapped", "lookup, mapped", "reduce_sum"]


def is_sparse(x):
    return isinstance(x, (BCOO, BCSR))


def with_data(a, data):
    buffers, flags = a.tree_flatten()
    return a.tree_unflatten(flags, (data, *buffers[1:]))


def as_linear_map(a, data):
    units = np.eye(a.data.size).reshape(-1, *a.data.shape)
    return jnp.tensordot(data.ravel(), np.stack([dense(a, unit) for unit in units]), 1)


def derivatives(function, values):
    """The value, a tangent, a gradient, and the gradient of a function of that."""

    def loss(values):
        result = function(values)
        return jnp.sum(jnp.sin(result + np.arange(result.size).reshape(result.shape)))

    def gradient_norm(values):
        return sum(jnp.sum(g**2) for g in jax.grad(loss)(values))

    along = [jnp.cos(v) for v in values]
    return (
        jax.jvp(function, [values], [along]),
        jax.grad(loss)(values),
        jax.grad(gradient_norm)(values),
    )


@pytest.mark.parametrize(
    ("name", "fold"), [(n, False) for n in CASES] + [(n, True) for n in FOLDED]
)
def test_derivatives(name, fold, monkeypatch):
    if fold:
        jax.clear_caches()
        monkeypatch.setattr(_folding.Fold, "if_it_saves", lambda self, copied, needed: self)
    ours, theirs, *operands = CASES[name]

    def on_sparse(values):
        pairs = zip(operands, values, strict=True)
        result = ours(*(with_data(x, v) if is_sparse(x) else v for x, v in pairs))
        return sparse.todense(result) if is_sparse(result) else result

    def on_dense(values):
        pairs = zip(operands, values, strict=True)
        return theirs(*(as_linear_map(x, v) if is_sparse(x) else v for x, v in pairs))

    values = [x.data if is_sparse(x) else x for x in operands]
    got, want = jax.jit(lambda v: (derivatives(on_sparse, v), derivatives(on_dense, v)))(values)
    jax.tree.map(lambda x, y: np.testing.assert_allclose(x, y, atol=1e-10), got, want)


def test_padding_has_no_gradient_and_poisons_none():
    def loss(data, x):
        a = with_data(COO, data)
        square = sparse.multiply(a, sparse.add(a, a, nse=9))
        return sparse.matmul(square, x).sum() + sparse.reduce_max(sparse.softmax(a), None)

    poisoned = np.where(np.arange(7) == 2, np.nan, COO.data)
    gradient = jax.jit(jax.grad(loss, (0, 1)))
    got, want = gradient(poisoned, X), gradient(COO.data, X)
    jax.tree.map(np.testing.assert_array_equal, got, want)
    assert got[0][2] == 0
    assert np.isfinite(got[0]).all()


def test_ties_for_the_maximum_share_with_implicit_zeros():
    a = BCOO(
        (jnp.array([2.0, 2.0, 0.0, -1.0]), np.array([[0, 0], [0, 3], [1, 1], [1, 2]])), shape=(2, 4)
    )
    gradient = jax.grad(lambda d: sparse.reduce_max(with_data(a, d), 1).sum())(a.data)
    np.testing.assert_allclose(gradient, [1 / 2, 1 / 2, 1 / 3, 0])


def test_complex_gradients_and_jacobians():
    def loss(product, data):
        return jnp.abs(product(data)).sum()

    def ours(data):
        a = with_data(COO, data)
        return sparse.todense(sparse.matmul(sparse.multiply(a, a), TALL)) @ Z

    def theirs(data):
        return as_linear_map(COO, data) ** 2 @ dense(TALL) @ Z

    data = COO.data + 1j * COO.data[::-1]
    for derive in (
        lambda f: jax.grad(lambda d: loss(f, d)),
        lambda f: jax.jacfwd(f, holomorphic=True),
    ):
        np.testing.assert_allclose(
            jax.jit(derive(ours))(data), jax.jit(derive(theirs))(data), atol=1e-10
        )


def test_gradient_of_a_shared_operand_is_not_copied_for_each_row():
    rows, cols = 4096, 50_000
    a = BCOO((jnp.ones((rows, 8)), jnp.zeros((rows, 8, 1), jnp.int32)), shape=(rows, cols))
    gradient = jax.jit(jax.grad(lambda x, a: sparse.matmul(a, x).sum()))
    planned = gradient.lower(jnp.ones((cols, 4)), a).compile().memory_analysis()
    assert planned.temp_size_in_bytes < 10e6


def test_stacked_rows_can_be_transposed():
    def stacked(data):
        a = BCSR((data, jnp.int32([0, 2, 1]), jnp.int32([0, 2, 3])), shape=(2, 3))
        return sparse.todense(sparse.concatenate([a, a]))

    (found,) = jax.linear_transpose(stacked, jnp.ones(3))(jnp.arange(12.0).reshape(4, 3))
    np.testing.assert_array_equal(found, [6, 10, 14])


def test_stacked_and_transposed_rows_have_the_derivatives_of_dense_ones():
    clean = jnp.int32([0, 2, 1, 0]), jnp.int32([0, 2, 3])
    untidy = jnp.int32([2, 3, 2, -3]), jnp.int32([0, 3, 4])

    def ours(x, y):
        a, b = BCSR((x, *clean), shape=(2, 3)), BCSR((y, *untidy), shape=(2, 3))
        stack = sparse.concatenate([sparse.concatenate([a, b]), b])
        return sparse.todense(sparse.transpose(stack))

    def dense(x, y):
        b = jnp.array([[0, 0, y[0] + y[2]], [y[3], 0, 0]])
        return jnp.vstack([jnp.array([[x[0], 0, x[1]], [0, x[2], 0]]), b, b]).T

    def derivatives(f):
        x, y = jnp.arange(1.0, 9).reshape(2, 4)
        cubes = lambda x, y: (f(x, y) ** 3).sum()  # noqa: E731
        return (
            jax.jacrev(jax.grad(cubes, (0, 1)), 1)(x, y),
            jax.hessian(cubes)(x, y),
            jax.linear_transpose(f, x, y)(jnp.arange(18.0).reshape(3, 6)),
            # Here x is known when the loop is split, and y is not.
            jax.grad(lambda z: z @ jax.lax.map(lambda y: cubes(x, y) * z[0], z[:, None] * y))(y),
        )

    found, expected = (jax.jit(derivatives, static_argnums=0)(f) for f in (ours, dense))
    jax.tree.map(lambda x, y: np.testing.assert_allclose(x, y, rtol=1e-5), found, expected)


def test_gradient_of_a_maximum_under_strict_promotion():
    def total(data):
        a = BCSR((data, jnp.int32([0, 2, 1]), jnp.int32([0, 2, 3])), shape=(2, 3))
        return sparse.reduce_max(a, 1).sum()

    with jax.numpy_dtype_promotion("strict"):
        found = jax.jit(jax.grad(total))(jnp.float32([0, -1, 2]))
    np.testing.assert_array_equal(found, [0.5, 0, 1])
