"""Sparse and gamma calls that JAX gets right stay right, and those it refuses stay refused."""

import numpy as np
import pytest

jax = pytest.importorskip("jax")

import jax.numpy as jnp
import jax.scipy.special as jss
import pandas as pd
import scipy.sparse
from jax.experimental import sparse
from jax.experimental.sparse import BCOO

import gophax
from tests.install.calls import M, N, bcoo
from tests.install.transforms import jacfwd
from tests.install.ways import taking


def diagonal(v):
    return BCOO((v, np.int32([[0, 0], [1, 1]])), shape=(2, 2))


@pytest.mark.parametrize("way", ["kernel", "small"])
def test_a_sparse_product_has_its_jacobian(way):
    def function(v):
        product = sparse.sparsify(jnp.matmul)(diagonal(v), diagonal(jnp.array([3.0, 5])))
        return jnp.diag(product.todense())

    with gophax.install("sparse"), taking(way):
        np.testing.assert_array_equal(jax.jacfwd(function)(jnp.ones(2)), np.diag([3, 5]))


@pytest.mark.tracing
@pytest.mark.parametrize(
    ("left", "right", "numbers"),
    [
        ((2, 3, 4), (2, 4, 3), (([2], [1]), ([0], [0]))),
        ((3, 2, 4, 3), (2, 3, 4), (([2], [2]), ([1], [0]))),
        ((2, 3, 4), (3, 4), (([1], [0]), ([], []))),
    ],
)
def test_batched_sparse_products_have_theirs(left, right, numbers):
    def product(a, b):
        return sparse.bcoo_dot_general(a, b, dimension_numbers=numbers)

    a, b = (bcoo(*shape, n_batch=len(shape) - 2) for shape in (left, right))
    dense = jax.jit(lambda a, b: product(a, b).todense())
    expected = dense(a, b), jacfwd(product, a, b)[0]
    with gophax.install("sparse"), taking("kernel"):
        assert "@gophax_sparse_matmul" in jax.jit(product).lower(a, b).as_text()
        np.testing.assert_array_equal(dense(a, b), expected[0])
        np.testing.assert_array_equal(jacfwd(product, a, b)[0], expected[1])


@pytest.mark.tracing
def test_derivatives_beyond_the_kernels_are_jaxs():
    def slope(a):
        return jax.lax.random_gamma_grad(a, a + 1)

    third = jax.jacfwd(jax.jacfwd(jax.jacfwd(slope)))
    expected = float(jax.jit(third)(np.float32(0.7)))
    with gophax.install("gamma"):
        assert jax.jit(third)(np.float32(0.7)) == pytest.approx(expected, rel=1e-3)


SQUARE = np.eye(5, dtype="f") + 1
REFUSED = {
    "masked": np.ma.masked_equal(SQUARE, 2),
    "byte-swapped": SQUARE.astype(">f4"),
    "list": SQUARE.tolist(),
    "pandas": pd.DataFrame(SQUARE),
    "SciPy": scipy.sparse.csr_array(SQUARE),
    "objects": SQUARE.astype(object),
    "BCOO": BCOO.fromdense(SQUARE),
}
FUNCTIONS = {
    "solve": lambda x: jnp.linalg.solve(SQUARE, x),
    "det": lambda x: jnp.linalg.det(x),
    "lstsq": lambda x: jnp.linalg.lstsq(x, SQUARE),
    "scipy inv": lambda x: jax.scipy.linalg.inv(x),
    "gammainc": lambda x: jss.gammainc(x, SQUARE),
    "random_gamma_grad": lambda x: jax.lax.random_gamma_grad(x, SQUARE),
    "A @ x": lambda x: M @ x,
    "x @ A": lambda x: N.T.__rmatmul__(x),
    "A[x]": lambda x: M[x],
}


@pytest.mark.tracing
def test_an_array_that_jax_refuses_is_still_refused():
    def outcomes():
        found = {}
        for name, function in FUNCTIONS.items():
            for kind, x in REFUSED.items():
                try:
                    function(x)
                except Exception as error:
                    found[name, kind] = type(error)
        return found

    expected = outcomes()
    assert len(expected) > len(FUNCTIONS) * len(REFUSED) // 2
    with gophax.install():
        assert outcomes() == expected
