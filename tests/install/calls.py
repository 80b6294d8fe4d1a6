"""Plain JAX calls that reach the hooks. Each is a function and its arguments.

A hook that is named after a function of JAX needs no entry here: `call_of` calls that function,
with an argument from `ARGUMENTS` for each parameter. The entries add options, layouts and types.
"""

import inspect

import jax
import jax.numpy as jnp
import jax.scipy.linalg as jsl
import jax.scipy.special as jss
import numpy as np
import scipy.linalg
from jax.experimental import sparse
from jax.experimental.sparse import BCOO, BCSR
from jax.experimental.sparse.linalg import spsolve
from jax.scipy.linalg import solve_triangular as imported_early

import gophax
from gophax._install.patches import find

jl = jnp.linalg
rng = np.random.default_rng(0)


def normal(*shape, dtype=np.float32):
    x = rng.normal(size=shape)
    return (x + 1j * rng.normal(size=shape) if np.dtype(dtype).kind == "c" else x).astype(dtype)


def regular(*shape, dtype=np.float32):
    spread = np.diag(2 * shape[-1] + 3 * np.arange(shape[-1]))
    return (normal(*shape, shape[-1], dtype=dtype) + spread).astype(dtype)


def bcoo(*shape, dtype=np.float32, n_batch=0, n_dense=0):
    """What `BCOO.fromdense` gives, which would compile dozens of programs."""
    dense = (rng.integers(1, 5, shape) * (rng.random(shape) < 0.5)).astype(dtype)
    dense.flat[-1] = 1  # so that it is never empty
    batch, sparse_axes = shape[:n_batch], shape[n_batch : len(shape) - n_dense]
    stored = dense.any(axis=tuple(range(-n_dense, 0)))
    nse = stored.reshape(*batch, -1).sum(axis=-1).max()
    data = np.zeros((*batch, nse, *shape[stored.ndim :]), dtype)
    indices = np.full((*batch, nse, len(sparse_axes)), sparse_axes, np.int32)
    for i in np.ndindex(batch):
        count = stored[i].sum()
        data[i][:count], indices[i][:count] = dense[i][stored[i]], np.argwhere(stored[i])
    return BCOO((data, indices), shape=shape, indices_sorted=True, unique_indices=True)


def untidy(nse=12):
    """Unsorted, with duplicates, a stored zero and padding."""
    indices = np.concatenate([rng.integers(0, 4, (nse - 1, 2)), [[4, 5]]]).astype(np.int32)
    return BCOO((np.arange(nse, dtype=np.float32) % (nse - 1), indices), shape=(4, 5))


A, B, V, TALL = regular(3, 4), normal(3, 4, 2), normal(4), normal(3, 5, 3)
C, D = regular(2, 3, dtype=np.complex64), normal(2, 3, 2, dtype=np.complex64)
POSITIVE = rng.uniform(0.5, 6, (2, 5)).astype(np.float32)
M, N, ROWS = bcoo(4, 5), untidy(), np.array([3, 0, -1, 3, 4, -5, -9])

R = BCSR((N.data, N.indices[:, 1], np.int32([0, 4, 4, 9, 11])), shape=N.shape)
MATMUL = ([1], [0]), ([], [])
TRIDIAGONAL = np.int32([0, 1, 0, 1, 2, 1, 2, 3, 2, 3]), np.int32([0, 2, 5, 8, 10])
TRIDIAGONAL_DATA = np.float32([4, 1, -2, 5, 1, 2, 6, -1, 1, 3])

KEY = np.array([1, 2], np.uint32)

# By area, and by the name of a parameter.
ARGUMENTS = {
    "linalg": {
        "A": A[0] / 8,
        "a": A[0],
        "x": A[0],
        "b": A[1],
        "lu_and_piv": scipy.linalg.lu_factor(A[0]),
    },
    "gamma": {
        "key": KEY,
        "a": POSITIVE[0],
        "b": POSITIVE[1] / 2,
        "x": POSITIVE[1] / 6,
        "y": POSITIVE[1] / 6,
    },
    "sparse": {"mat": N},
}


def call_of(area, hook):
    """The call of the function that a hook is named after, if there is one."""
    module = "jax.experimental.sparse:" if area == "sparse" else "jax:"
    try:
        parameters = inspect.signature(find(module + hook)).parameters.values()
        names = [p.name for p in parameters if p.default is p.empty]
        args = [R] if hook == "bcsr_todense" else [ARGUMENTS[area][name] for name in names]
    except (AttributeError, KeyError):
        return None
    return (lambda *args: find(module + hook)(*args), *args)


def quantile(a):
    from numpyro.distributions import Gamma

    return Gamma(a, validate_args=False).icdf(0.3)


def divergence(alpha, other):
    from numpyro.distributions import Dirichlet, Poisson, kl_divergence

    pair = (Dirichlet(x, validate_args=False) for x in (alpha, other))
    return kl_divergence(*pair) * Poisson.support(jnp.round(other[0]))


def large_cholesky(v):
    column = jnp.tile(v, 64)
    low = jl.cholesky(jnp.outer(column, column) + 9 * jnp.eye(256, dtype=v.dtype))
    return jl.inv(low[-2:, -2:]), low[200, ::50]


# Each of these goes through every transform, as the calls by name do.
CALLS = {
    "linalg": {
        "scipy solve, by name": (lambda a, b: jsl.solve(a, b), A[0], A[1]),
        "det, 2×2": (lambda a: jl.det(a), regular(2)),
        "det, 3×3": (lambda a: jl.det(a), regular(3)),
        "slogdet, 2×2": (lambda a: jl.slogdet(a), regular(2)),
        # The residuals of a square system are only rounding error.
        "numpy.linalg.lstsq": (lambda a, b: jl.lstsq(a, b), TALL[0], TALL[1]),
        "batched product": (
            lambda a, b: (
                jnp.matmul(jnp.tile(a, (50, 1, 1)), jnp.tile(b, (50, 1, 1)))[:3] @ b[0, :2]
            ),
            A,
            B,
        ),
        "scipy.linalg.cho_solve": (lambda a, b: jsl.cho_solve(jsl.cho_factor(a), b), A[0], B[0]),
        "raw qr": (lambda a: jl.qr(a, mode="raw"), TALL[0]),
        "cholesky, 256×256": (large_cholesky, V),
        "gradient of eigh": (jax.grad(lambda a: (jsl.eigh(a)[1] ** 4).sum()), A[0]),
        "gradient of pinv": (jax.grad(lambda a: jl.pinv(a).sum()), TALL[0]),
        "gradient of svd": (jax.grad(lambda a: (jl.svd(a)[0] ** 4).sum()), A[0]),
    },
    "gamma": {
        "random_gamma_grad": (lambda a, x: jax.lax.random_gamma_grad(a, x), *POSITIVE),
        "loggamma": (lambda a: jax.random.loggamma(KEY, a), POSITIVE[0]),
        "gammainc, second order": (jax.grad(jax.grad(jss.gammainc)), *POSITIVE[:, 0]),
        "betainc, by x": (jax.grad(lambda x: jss.betainc(2.5, 40.0, x)), np.float32(0.1)),
        "gammainc, by x": (jax.grad(lambda x: jss.gammaincc(2.5, x)), np.float32(2)),
        "NumPyro's quantile": (quantile, POSITIVE[0]),
        "NumPyro's divergence": (divergence, *POSITIVE),
        "logpdf": (lambda x, a: jax.scipy.stats.gamma.logpdf(x, a), *POSITIVE),
        "logsf": (lambda x: jax.scipy.stats.gamma.logsf(x, 2.5), POSITIVE[0]),
    },
    "sparse": {
        "A * B": (lambda a, b: a * b, M, N),
        "A[rows]": (lambda a, rows: a[rows], M, ROWS),
        "A[rows].todense()": (jax.jit(lambda a, rows: a[rows].todense()), M, ROWS),
        "A @ x": (lambda a, x: a @ x, N, normal(5)),
        "x @ A": (lambda a, x: jnp.asarray(x) @ a, N, normal(4)),
        "A @ B": (lambda a, b: a @ b.T, M, N),
        "sparsify, dense": (sparse.sparsify(lambda a, x: x @ a), M, A[0]),
        "sparsify, sparse": (sparse.sparsify(lambda a, b: a.T @ b), M, N),
        "sum_duplicates": (lambda a: a.sum_duplicates(nse=15), N),
        "A[:, columns]": (lambda a, rows: a[:, rows], N, ROWS),
        "sampled": (
            lambda x, y: sparse.bcoo_dot_general_sampled(x, y, N.indices, dimension_numbers=MATMUL),
            *(B[0], normal(2, 5)),
        ),
        # One call for all, since each goes through every transform.
        "BCSR": (
            lambda a, x: (
                a[1:].sum_duplicates(9).todense()
                if gophax.info()["installed"]
                else a.todense()[1:],
                a @ x + sparse.bcsr_dot_general(a, x, dimension_numbers=MATMUL),
            ),
            *(R, normal(5)),
        ),
        "spsolve": (lambda data, b: spsolve(data, *TRIDIAGONAL, b), TRIDIAGONAL_DATA, V),
        "A.sum(1)": (lambda a: a.sum(1).todense(), N),
    },
}

# These go through `jit`, `vmap` and `grad`.
VARIANTS = {
    "linalg": {
        "solve": (lambda a, b: jl.solve(a, b), A, B),
        "solve, one vector": (lambda a, b: jl.solve(a, b=b), A, V),
        "solve, broadcast": (lambda a, b: jl.solve(a[:, None], b), A, B),
        "solve, integers": (lambda a, b: jl.solve(a, b), A.astype(np.int32), B),
        "solve, complex": (lambda a, b: jl.solve(a, b), C, D),
        "solve, real and complex": (lambda a, b: jl.solve(a, b), C.real, D),
        "solve, 12×12": (lambda a, b: jl.solve(a, b), regular(20, 12), normal(12)),
        "solve, 40×40": (lambda a, b: jl.solve(a, b), regular(2, 40), normal(40)),
        "cho_solve, 40×40": (
            lambda a, b: jsl.cho_solve(jsl.cho_factor(a), b),
            *(regular(40), normal(40)),
        ),
        "lstsq, tall": (lambda a, b: jl.lstsq(a, b)[0], normal(40, 3), normal(40)),
        "determinants, complex": (
            lambda a: (jl.det(a), *jl.slogdet(a)),
            regular(2, 4, dtype=np.complex64),
        ),
        "qr and lu, complex": (lambda a: (*jl.qr(a), jsl.lu_factor(a)[0]), D),
        "eigh and svd, complex": (lambda a: (*jl.eigh(a), *jl.svd(a)), C),
        "inv": (lambda a: jl.inv(a), A),
        "det": (lambda a: jl.det(a), A),
        "slogdet": (lambda a: jl.slogdet(a), A),
        "cholesky": (lambda a: jl.cholesky(a, upper=True), A),
        "cholesky, complex": (lambda a: jl.cholesky(a), C),
        "cholesky, a triangle": (lambda a: jl.cholesky(a, symmetrize_input=False), A),
        "qr": (lambda a: jl.qr(a), TALL),
        "qr, only r": (lambda a: jl.qr(a, mode="r"), A),
        "eigh": (lambda a: jl.eigh(a), A),
        "eigh, upper": (lambda a: jl.eigh(a, "U", symmetrize_input=False), A),
        "eigvalsh": (lambda a: jl.eigvalsh(a), A),
        "svd": (lambda a: jl.svd(a, full_matrices=False), TALL),
        "svdvals": (lambda a: jl.svdvals(a), TALL.mT),
        "pinv": (lambda a: jl.pinv(a), TALL),
        "lstsq": (lambda a, b: jl.lstsq(a, b, rcond=1e-5), TALL[0], normal(5)),
        "scipy solve": (lambda a, b: jsl.solve(a, b, check_finite=False), A, B),
        "scipy solve, pos": (lambda a, b: jsl.solve(a, b, assume_a="pos"), A[0], B[0]),
        "scipy inv": (lambda a: jsl.inv(a, True), A),
        "scipy det": (lambda a: jsl.det(a), A),
        "scipy cholesky": (lambda a: jsl.cholesky(a), A),
        "scipy eigh": (lambda a: jsl.eigh(a, eigvals_only=True), A),
        "cho_solve": (lambda a, b: jsl.cho_solve(jsl.cho_factor(a), b), A, B),
        "lu": (lambda a: jsl.lu(a), TALL[0]),
        "lu_solve": (lambda a, b: jsl.lu_solve(jsl.lu_factor(a), b, 1), A, B),
        "solve_triangular": (lambda a, b: imported_early(a, b, "C", lower=True), C, D),
        "triangular_solve, from the right": (
            lambda a, b: jax.lax.linalg.triangular_solve(
                a, b, conjugate_a=True, unit_diagonal=True
            ),
            *(C, D.mT),
        ),
        "einsum": (
            lambda a, b: jnp.einsum("jbi,bkj->bik", a, b),
            normal(4, 130, 4),
            normal(130, 2, 4),
        ),
        "solve_triangular, many columns": (lambda a, b: imported_early(a, b), A[0], normal(4, 150)),
        "cho_solve, complex": (lambda a, b: jsl.cho_solve((a, False), b), C, D),
        "polar": (lambda a: jsl.polar(a, "left", method="svd"), A),
    },
    "gamma": {
        "gammainc": (lambda a, x: jss.gammainc(a, x), POSITIVE, POSITIVE[0]),
        "gammaincc": (lambda a: jss.gammaincc(a, 2.5), POSITIVE),
        "betainc, bfloat16": (lambda x: jss.betainc(2, 3, x), (POSITIVE / 7).astype(jnp.bfloat16)),
        "gammainc, bfloat16": (jss.gammainc, *POSITIVE.astype(jnp.bfloat16)),
    },
    "sparse": {
        "A * B, integers": (lambda a, b: a * b, bcoo(4, 5, dtype=np.int16), M),
        "A * B, batched": (lambda a: a * a, bcoo(2, 4, 5, n_batch=1)),
        "A * B, broadcast": (sparse.bcoo_multiply_sparse, bcoo(4, 1), bcoo(1, 5)),
        "A[rows, :]": (lambda a: a[np.array([[0, 1], [2, 2]]), :], N),
        "A @ X": (lambda a, x: a @ x, bcoo(3, 2, 4, n_batch=1), B),
        "X @ A": (lambda a, x: x @ a, N, A),
        "dot_general, paired": (
            lambda a, x: sparse.bcoo_dot_general(a, x, dimension_numbers=(([2], [0]), ([0], [2]))),
            *(bcoo(3, 2, 4, n_batch=2), normal(4, 5, 3)),
        ),
        "A[i, j]": (lambda a, rows: a[rows, rows[::-1]], N, ROWS),
        "A[rows][:, columns]": (lambda a, rows: a[rows][:, rows], N, ROWS),
        "A @ B, batched": (lambda a: a @ a.transpose((0, 2, 1)), bcoo(2, 4, 5, n_batch=1)),
        "einsum": (sparse.sparsify(lambda a, x: jnp.einsum("ijk,kil->lj", a, x)), bcoo(4, 2, 3), B),
        "todense, batched": (BCOO.todense, bcoo(2, 4, 3, n_batch=1, n_dense=1)),
        "sum_duplicates, cut": (lambda a: a.sum_duplicates(nse=3), N),
    },
}

# These are left to JAX, whatever their size.
DECLINED = {
    "a large matrix": (lambda a: jl.inv(a), regular(129)),
    "a large complex matrix": (lambda a: jl.inv(a), regular(65, dtype=np.complex64)),
    "a tiny complex determinant": (lambda a: jl.det(a), C),
    "a product with a shared operand": (lambda a, b: a @ b, normal(300, 4, 4), B[0]),
    "an empty batch": (lambda a: jl.inv(a), A[:0]),
    "a pivoted qr": (lambda a: jsl.qr(a, pivoting=True), A),
    "a large raw qr": (lambda a: jl.qr(a, mode="raw"), normal(200, 30)),
    "a slice of a BCOO": (lambda a: a[1:3], bcoo(4, 5, n_batch=1)),
    "a BCOO times an array": (lambda a, x: a * x, M, normal(4, 5)),
}
