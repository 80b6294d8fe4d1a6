"""Hard matrices, and a check that a function's error on them is at most a few times LAPACK's.

The truth is LAPACK's in double precision for matrices in single, and mpmath's for those in double.
"""

import functools
import warnings
from collections import namedtuple

import mpmath
import numpy as np
import scipy.linalg as sl

from tests.linalg.checks import adjoint, random

COUNT = 24


def general(m, n, dtype):
    """Stacks of m×n matrices in double precision, by the name of their difficulty."""
    wide, k, digits = np.result_type(dtype, float), min(m, n), np.finfo(dtype).precision
    a, eps = random((COUNT, m, n), wide), np.finfo(dtype).eps
    u, v = (np.linalg.qr(random((COUNT, size, k), wide, i))[0] for i, size in enumerate((m, n), 1))
    rows, columns = np.logspace(0, -digits, m)[:, None], np.logspace(0, -digits, n)
    shuffle, big = np.random.default_rng(0).permutation, float(np.finfo(dtype).max) ** 0.8
    return {
        "rows graded down": a * rows,
        "rows graded up": a * rows[::-1],
        "columns graded down": a * columns,
        "columns graded up": a * columns[::-1],
        "graded in no order": a * shuffle(rows) ** 0.6 * shuffle(columns) ** 0.6,
        "bidiagonal": np.triu(np.tril(a, 1)) * shuffle(rows) ** 0.2,
        "clustered": u * (3 + 30 * eps * np.arange(k)) @ adjoint(v),
        "nearly singular": u * np.logspace(0, 2 - digits, k) @ adjoint(v),
        "huge": a * big,
        "tiny": a / big,
    }


def unimodular(n, _, dtype):
    found = general(n, n, dtype).items()
    return {name: a / np.exp(np.linalg.slogdet(a)[1] / n)[:, None, None] for name, a in found}


def positive(n, _, dtype):
    wide, digits = np.result_type(dtype, float), np.finfo(dtype).precision
    g, q = random((COUNT, n, 2 * n), wide), np.linalg.qr(random((COUNT, n, n), wide))[0]
    a, big = g @ adjoint(g) / n, float(np.finfo(dtype).max) ** 0.8
    down = np.logspace(0, -digits * 0.7, n)
    mixed, odd = np.random.default_rng(0).permutation(down), np.arange(n) % 2
    found = {
        "graded down": a * np.outer(down, down),
        "graded up": a * np.outer(down[::-1], down[::-1]),
        "graded in no order": a * np.outer(mixed, mixed),
        "graded blocks": a * np.outer(mixed, mixed) * (odd[:, None] == odd),
        "tridiagonal": (np.triu(np.tril(a, 1), -1) + 4 * np.eye(n)) * np.outer(mixed, mixed),
        "clustered": q * (1 + 10 * np.finfo(dtype).eps * np.arange(n)) @ adjoint(q),
        "nearly singular": q * np.logspace(0, 2 - digits, n) @ adjoint(q),
        "huge": a * big,
        "tiny": a / big,
    }
    return {name: x / 2 + adjoint(x) / 2 for name, x in found.items()}


def generators(n, _, dtype):
    a = random((COUNT, n, n), np.result_type(dtype, float)) / n**0.5
    scales = np.logspace(0, np.finfo(dtype).precision * 1.5, n)
    rates = abs(a) * np.logspace(-3, 3, n)[:, None]
    return {
        "random": 3 * a,
        "tiny": a * 1e-20,
        "oscillating": 20 * (a - adjoint(a)),
        "decaying": a - 30 * np.eye(n),
        "graded up": a * scales[:, None] / scales,
        "graded down": a / scales[:, None] * scales,
        "stiff": rates - np.eye(n) * rates.sum(axis=-1, keepdims=True),
        "far from normal": np.triu(a) + 30 * np.triu(a, 1),
    }


def rhs(a):
    return random((a.shape[-2], 2)).astype(a.dtype)


def from_mp(x):
    return np.array(x.tolist(), complex) if isinstance(x, mpmath.matrix) else complex(x)


def exact_inverse(a):
    size = mpmath.mnorm(a, 1)
    return (a / size) ** -1 / size


def exact_solve(a):
    return exact_inverse(a) * mpmath.matrix(random((a.rows, 2)))


def exact_svd(a):
    size = mpmath.mnorm(a, 1)
    u, s, vh = mpmath.svd(a / size)
    return u, s * size, vh


def exact_cholesky(a):
    size = mpmath.mnorm(a, 1)
    return mpmath.cholesky(a / size) * mpmath.sqrt(size)


def exact_root(a):
    w, v = mpmath.eigh(a)
    return v * mpmath.diag(w.apply(mpmath.sqrt)) * v.H


def exact_polar(a):
    u, _, vh = exact_svd(a)
    return u * vh


def lapack_eigh(a):
    return sl.eigh(a, driver="evd")  # the driver of JAX and of NumPy


def lapack_root(a):
    w, v = lapack_eigh(a)
    return v * abs(w) ** 0.5 @ adjoint(v)


def lapack_log_det(a):
    return np.log(abs(sl.lu_factor(a)[0].diagonal())).sum()


# `ours` takes a module with gophax's names and a stack, `lapack` one matrix, and `exact` one of
# mpmath. Only moduli are compared where `signed` is false.
Case = namedtuple("Case", "matrices ours lapack exact signed", defaults=[True])

CASES = {
    "solve": Case(
        general,
        lambda la, a: la.solve(a, rhs(a)),
        lambda a: sl.lu_solve(sl.lu_factor(a), rhs(a)),
        exact_solve,
    ),
    "lu_solve": Case(
        general,
        lambda la, a: la.lu_solve(la.lu_factor(a), np.broadcast_to(rhs(a), (*a.shape[:-1], 2))),
        lambda a: sl.lu_solve(sl.lu_factor(a), rhs(a)),
        exact_solve,
    ),
    "inv": Case(
        general,
        lambda la, a: la.inv(a),
        lambda a: sl.lu_solve(sl.lu_factor(a), np.eye(len(a), dtype=a.dtype)),
        exact_inverse,
    ),
    "slogdet": Case(
        general,
        lambda la, a: la.slogdet(a)[1],
        lapack_log_det,
        lambda a: mpmath.fsum(map(mpmath.log, exact_svd(a)[1])),
    ),
    "det": Case(unimodular, lambda la, a: la.det(a), lambda a: a.dtype.type(sl.det(a)), mpmath.det),
    "solve_triangular": Case(
        positive,
        lambda la, a: la.solve_triangular(a, np.broadcast_to(rhs(a), (*a.shape[:-1], 2))),
        lambda a: sl.solve_triangular(a, rhs(a)),
        lambda a: exact_solve(mpmath.matrix(np.triu(from_mp(a)))),
    ),
    "cholesky": Case(
        positive,
        lambda la, a: la.cholesky(a),
        lambda a: sl.cholesky(a, lower=True),
        exact_cholesky,
    ),
    "positive solve": Case(
        positive,
        lambda la, a: la.solve(a, rhs(a), assume_a="pos"),
        lambda a: sl.cho_solve(sl.cho_factor(a), rhs(a)),
        exact_solve,
    ),
    "eigvalsh": Case(
        positive,
        lambda la, a: la.eigvalsh(a),
        lambda a: lapack_eigh(a)[0],
        lambda a: mpmath.eigh(a)[0],
    ),
    "eigenvectors": Case(
        positive,
        lambda la, a: la.eigh(a)[1],
        lambda a: lapack_eigh(a)[1],
        lambda a: mpmath.eigh(a)[1],
        signed=False,
    ),
    "spectral_map": Case(
        positive, lambda la, a: la.spectral_map(lambda w: abs(w) ** 0.5, a), lapack_root, exact_root
    ),
    "expm": Case(generators, lambda la, a: la.expm(a), sl.expm, mpmath.expm),
}

ANY_SHAPE = {
    "qr": Case(
        general,
        lambda la, a: la.qr(a)[1],
        lambda a: sl.qr(a, mode="economic")[1],
        lambda a: exact_cholesky(a.H * a).H,
        signed=False,
    ),
    "singular values": Case(
        general,
        lambda la, a: la.svd(a, compute_uv=False),
        sl.svdvals,
        lambda a: exact_svd(a)[1],
    ),
    "singular vectors": Case(
        general,
        lambda la, a: la.svd(a, full_matrices=False)[0],
        lambda a: sl.svd(a, full_matrices=False)[0],
        lambda a: exact_svd(a)[0],
        signed=False,
    ),
    "polar": Case(general, lambda la, a: la.polar(a)[0], lambda a: sl.polar(a)[0], exact_polar),
    "lstsq": Case(
        general,
        lambda la, a: la.lstsq(a, rhs(a), 1e-30)[0],
        lambda a: sl.lstsq(a, rhs(a), 1e-30)[0],
        exact_solve,
    ),
    "pinv": Case(
        general, lambda la, a: la.pinv(a, 1e-30), lambda a: sl.pinv(a, rtol=1e-30), exact_inverse
    ),
}
CASES |= ANY_SHAPE


@functools.cache
def references(name, m, n, dtype):
    """For each difficulty, the matrices, LAPACK's results and the true ones."""
    case, found = CASES[name], {}
    with warnings.catch_warnings(action="ignore"), mpmath.workdps(80):
        for kind, a in case.matrices(m, n, dtype).items():
            if np.finfo(dtype).bits == 32:
                a = a.astype(dtype)
                truth = [case.lapack(x.astype(np.result_type(dtype, float))) for x in a]
            else:
                a = a[:6]
                truth = [from_mp(case.exact(mpmath.matrix(x))) for x in a]
            theirs = np.array([case.lapack(x) for x in a])
            found[kind] = a, theirs, np.reshape(truth, theirs.shape)
    return found


def typical_error(case, x, truth):
    """The geometric mean, over the matrices, of the greatest error in an entry. That is relative to
    the sizes of the entry's row and column, so each eigenvalue or singular value stands alone."""
    x, truth = (y[..., *[None] * (3 - y.ndim)] for y in (x, truth))
    x, truth, sizes = (x, truth, abs(truth)) if case.signed else (abs(x), abs(truth), abs(truth))
    rows, columns, most = (sizes.max(axis, keepdims=True) for axis in (2, 1, (1, 2)))
    with np.errstate(all="ignore"):
        errors = np.nan_to_num(abs(x - truth) / np.maximum(sizes, rows * (columns / most)), nan=1)
    errors = np.where(x == truth, 0, errors).max(axis=(1, 2))
    return np.exp(np.log(errors.clip(2 * np.finfo(x.dtype).eps, 1)).mean())


def check(name, shape, dtype, run):
    """`run` takes the function under test and a stack, and returns the results."""
    case, found = CASES[name], references(name, *shape, dtype)
    results = np.asarray(run(case.ours, np.concatenate([a for a, *_ in found.values()])))
    worse = {}
    for (kind, (_, theirs, truth)), x in zip(
        found.items(), np.split(results, len(found)), strict=True
    ):
        ours, limit = typical_error(case, x, truth), typical_error(case, theirs, truth)
        if not ours <= 5 * limit:
            worse[kind] = f"{ours:.2g}, for LAPACK's {limit:.2g}"
    assert not worse, (shape, worse)
