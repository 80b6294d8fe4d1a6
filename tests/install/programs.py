"""Small programs in JAX's own functions, drawn from a seed. JAX itself refuses some of them.

Each generator returns a title, a function, and a maker of its arguments. The maker takes a second
seed, which changes the data and the patterns, but no shape.
"""

import random

import jax
import jax.numpy as jnp
import jax.scipy.linalg as jsl
import jax.scipy.special as jss
import numpy as np
from jax.experimental.sparse import BCOO, BCSR, sparsify

jl = jnp.linalg


def ramp(*shape):
    return jnp.arange(np.prod(shape), dtype=np.float32).reshape(shape) % 3


def flipped(a):
    return a.transpose((*range(a.ndim - 2), a.ndim - 1, a.ndim - 2))


# Each takes a BCOO and a vector of indices, and gives a BCOO.
SPARSE_STEPS = {
    "a * a": lambda a, i: a * a,
    "a + a": lambda a, i: a + a,
    "a @ a.T": lambda a, i: a @ flipped(a),
    "sparsify(a.T @ a)": lambda a, i: sparsify(jnp.matmul)(flipped(a), a),
    "a[i]": lambda a, i: a[i],
    "a[i[0]]": lambda a, i: a[i[0]],
    "a[i[None]]": lambda a, i: a[i[None]],
    "a[:, i]": lambda a, i: a[:, i],
    "a[..., i]": lambda a, i: a[..., i],
    "a[i, i]": lambda a, i: a[i, i],
    "a[1:, i]": lambda a, i: a[1:, i],
    "a[i, ::2]": lambda a, i: a[i, ::2],
    "a.T": lambda a, i: flipped(a),
    "sum_duplicates": lambda a, i: a.sum_duplicates(a.nse),
}
SPARSE_ENDS = {
    "": lambda a: a,
    "todense": lambda a: a.todense(),
    "a @ x": lambda a: a @ ramp(a.shape[-1]).astype(a.dtype),
    "a @ X": lambda a: a @ ramp(a.shape[-1], 2),
    "x @ a": lambda a: ramp(a.shape[-2]) @ a,
    "BCSR @ X": lambda a: BCSR.from_bcoo(a.sum_duplicates(a.nse)) @ ramp(a.shape[-1], 2),
}


def sparse(seed, dtypes):
    pick = random.Random(seed)
    shape = tuple(pick.choice([1, 3, 4, 6]) for _ in range(pick.choice([2, 2, 3])))
    n_batch, n_dense = pick.choice([(0, 0), (0, 0), (0, 0), (1, 0), (0, 1)])
    nse, dtype = pick.choice([1, 5, 14]), pick.choice(dtypes)
    index_type = pick.choice(["int32", "int32", "int32", "int8", "uint16"])
    steps, end = pick.sample(list(SPARSE_STEPS), pick.choice([1, 2])), pick.choice([*SPARSE_ENDS])

    def function(a, i):
        for step in steps:
            a = SPARSE_STEPS[step](a, i)
        return SPARSE_ENDS[end](a)

    def make(seed):
        rng, batch, blocks = (
            np.random.default_rng(seed),
            shape[:n_batch],
            shape[len(shape) - n_dense :],
        )
        sizes = shape[n_batch : len(shape) - n_dense]
        indices = rng.integers(sizes, size=(*batch, nse, len(sizes))).astype(index_type)
        data = rng.integers(1, 4, (*batch, nse, *blocks)).astype(dtype)
        return BCOO((data, indices), shape=shape), rng.integers(-1, 1, 3, np.int32)

    layout = f"{dtype}{list(shape)}, {n_batch=}, {n_dense=}, {nse=}, {index_type}"
    return f"{steps}, {end} of {layout}", function, make


# Each takes matrices and right-hand sides, and gives results that are unique.
DENSE = {
    "solve": lambda a, b: jl.solve(a, b),
    "scipy solve": lambda a, b: jsl.solve(a, b, assume_a="sym", lower=True),
    "scipy solve, pos": lambda a, b: jsl.solve(a, b, assume_a="pos"),
    "solve_triangular": lambda a, b: jsl.solve_triangular(a, b, trans=1),
    "lu_solve": lambda a, b: jsl.lu_solve(jsl.lu_factor(a), b, trans=2),
    "cho_solve": lambda a, b: jsl.cho_solve(jsl.cho_factor(a), b),
    "lstsq": lambda a, b: jl.lstsq(a, b)[0],
    "a @ b": lambda a, b: jnp.matmul(a, b),
    "inv": lambda a, _: jl.inv(a),
    "det": lambda a, _: jl.det(a),
    "slogdet": lambda a, _: jl.slogdet(a),
    "slogdet by qr": lambda a, _: jl.slogdet(a, method="qr"),
    "cholesky": lambda a, _: jl.cholesky(a, upper=True),
    "qr": lambda a, _: abs(jl.qr(a).R),
    "eigh": lambda a, _: abs(jl.eigh(a, "U").eigenvectors) ** 2,
    "eigvalsh": lambda a, _: jl.eigvalsh(a),
    "svd": lambda a, _: abs(jl.svd(a, full_matrices=False).U) ** 2,
    "cond": lambda a, _: jl.cond(a),
    "pinv": lambda a, _: jl.pinv(a, rtol=1e-4),
    "polar": lambda a, _: jsl.polar(a, "left", method="svd"),
    "expm": lambda a, _: jsl.expm(a / a.shape[-1] ** 2),
}


def dense(seed, dtypes):
    pick = random.Random(seed)
    name, n = list(DENSE)[seed % len(DENSE)], pick.choice([1, 2, 3, 5])
    batch, dtype = pick.choice([(), (), (1,), (3,), (20,), (2, 3)]), pick.choice(dtypes)
    b_shape = pick.choice([(n,), (n, 2), (*batch, n), (*batch, n, 2), (2, *batch, n, n)])
    b_type = pick.choice([dtype, dtype, "float32"])

    def make(seed):
        rng = np.random.default_rng(seed)
        a = rng.random((*batch, n, n)) + np.diag(2 * n + 3 * np.arange(n))
        return ((a + a.mT) / 2).astype(dtype), rng.integers(1, 4, b_shape).astype(b_type)

    return f"{name} of {dtype}{[*batch, n, n]}, {b_type}{list(b_shape)}", DENSE[name], make


GAMMA = {
    "gammainc": lambda a, x: jss.gammainc(a, x),
    "gammaincc": lambda a, x: jss.gammaincc(a, x),
    "betainc": lambda a, x: jss.betainc(x, 2.5, a / 8),
    "gamma.cdf": lambda a, x: jax.scipy.stats.gamma.cdf(a, x),
    "random_gamma_grad": lambda a, x: jax.lax.random_gamma_grad(a, x),
    "the mean of draws": lambda a, x: 0 * jax.random.gamma(jax.random.key(0), a) + x,
}


def gamma(seed, dtypes):
    pick = random.Random(seed)
    name, dtype = list(GAMMA)[seed % len(GAMMA)], pick.choice(dtypes)
    shapes = pick.choice([((), ()), ((3,), ()), ((2, 40), (40,)), ((50,), (50,)), ((0,), (0,))])

    def make(seed):
        rng = np.random.default_rng(seed)
        return tuple(np.asarray(rng.uniform(1, 6, shape), dtype) for shape in shapes)

    return f"{name} of {dtype}{list(shapes)}", GAMMA[name], make
