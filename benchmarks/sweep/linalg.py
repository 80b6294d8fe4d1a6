"""Matrices of several orders, alone and in batches."""

import itertools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import jax.scipy.linalg as jsl
import numpy as np

from benchmarks.sweep.loop import Probe, Row, gradient
from gophax._install import products
from gophax._install.xla import tiny

UNIT, COLUMNS = "Matrices", (1, 4, 32, 1000)  # the printed table has a column for each batch size


def system(n: int) -> Callable[[int], tuple[Any, ...]]:
    """Positive definite matrices with well-spread eigenvalues, and right-hand sides."""

    def make(count: int) -> tuple[Any, ...]:
        rng, batch = np.random.default_rng(0), (count,) * (count > 1)
        q = np.linalg.qr(rng.normal(size=(*batch, n, n)))[0]
        a = q * np.geomspace(0.5, 2.5, n) @ q.mT
        return a.astype(np.float32), rng.standard_normal((*batch, n, 1), np.float32)

    return make


def each(function: Callable[..., Any], *args: jax.Array) -> Any:
    return (function if args[0].ndim == 2 else jax.vmap(function))(*args)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "solve": lambda a, b: jnp.linalg.solve(a, b),
    "solve_triangular": lambda a, b: jsl.solve_triangular(a, b),
    "inv": lambda a, _: jnp.linalg.inv(a),
    "det": lambda a, _: jnp.linalg.det(a),
    "slogdet": lambda a, _: jnp.linalg.slogdet(a)[1],
    "cholesky": lambda a, _: jnp.linalg.cholesky(a),
    "lu_solve": lambda a, b: jsl.lu_solve(jsl.lu_factor(a), b),
    "qr": lambda a, _: jnp.linalg.qr(a),
    "eigh": lambda a, _: jnp.linalg.eigh(a),
    "eigvalsh": lambda a, _: jnp.linalg.eigvalsh(a),
    "svd": lambda a, _: jnp.linalg.svd(a),
    "polar": lambda a, _: each(lambda a: jsl.polar(a, method="svd"), a),
    "pinv": lambda a, _: jnp.linalg.pinv(a),
    "expm": lambda a, _: jsl.expm(a),
    "lstsq": lambda a, b: each(jnp.linalg.lstsq, a, b)[0],
}

ROWS = [
    form(Row(f"`{name}`, {n}×{n}", function, system(n)))
    for name, function in FUNCTIONS.items()
    for form in (lambda row: row, gradient)
    for n in (1, 2, 3, 12, 32)
]


def general(m: int, n: int, imaginary: complex) -> Callable[[int], tuple[Any, ...]]:
    """As `system`, but m×n. A third array, scaled by `imaginary`, is the imaginary part or zero."""

    def make(count: int) -> tuple[Any, ...]:
        a, rng = system(n)(count)[0], np.random.default_rng(1)
        a = np.concatenate([a, rng.standard_normal((*a.shape[:-2], m - n, n), np.float32) / m], -2)
        b, more = (rng.standard_normal((*a.shape[:-1], k), np.float32) for k in (1, n))
        return a, b, more * imaginary

    return make


def in_general(function: Callable[..., Any]) -> Callable[..., Any]:
    """Adapt a function to the arguments that `general` makes. `abs` drops any arbitrary phases."""
    return lambda a, b, more: jax.tree.map(abs, function(a + more, b))


THIN = FUNCTIONS | {"svd": lambda a, _: jnp.linalg.svd(a, full_matrices=False)}

ROWS += [
    form(Row(f"`{name}`, {kind} {m}×{n}", in_general(THIN[name]), general(m, n, imaginary)))
    for kind, imaginary, names, shapes in (
        ("complex", 0.01j, "det slogdet lu_solve qr eigh svd polar lstsq", [(4, 4), (20, 20)]),
        ("tall", 0, "qr svd lstsq", [(60, 7), (600, 7)]),
        ("blocked", 0, "solve solve_triangular inv slogdet cholesky lu_solve", [(40, 40)]),
    )
    for name in names.split()
    for form in (lambda row: row, gradient)
    for m, n in shapes
]

# Products are timed at other orders, since the choice of kernel or XLA changes there.
PRODUCTS: dict[str, Callable[..., Any]] = {
    "A @ B": lambda a, _: a @ jnp.sin(a),
    "A @ x": lambda a, b: a @ b,
}

ROWS += [
    form(Row(f"`{name}`, {n}×{n}", function, system(n)))
    for name, function in PRODUCTS.items()
    for form in (lambda row: row, gradient)
    for n in (3, 4, 6, 12, 32)
]


# In these ops, tiny matrices need no custom call, so XLA can compile a loop around them as a whole.
TINY = [*tiny.OPS, "slogdet"]  # the first three take right-hand sides
# The seconds that a custom call costs dynamax and diffrax by preventing that. A probe's loop has
# too few other operations to show it. Before 0.12, JAX compiles few loops as a whole anyway.
SPLIT_LOOP = 2e-6 if jax.__version_info__ >= (0, 12) else 5e-7
# A call wakes Go's runtime, whose threads then disturb XLA's for a while. A probe's loop pays that
# once, but a program with a few larger matrices may pay it at each call. So these must save more.
LONE_CALL = 2e-5


def probe(name: str, m: int, n: int, columns: int = 1, dtype: Any = np.float32) -> Probe:
    """Matrices of m×n, and right-hand sides with this many `columns`."""

    def make(count: int) -> tuple[Any, ...]:
        a = general(m, n, 0)(count)[0].astype(dtype)
        return a, np.ones((*a.shape[:-1], columns), dtype)

    is_tiny = name in TINY and tiny.is_tiny(np.empty((m, n), dtype), oblong=name == "qr")
    most = min(1024, max(32, 200_000 // (m * n)))
    loops = is_tiny and n > tiny.UNROLLED  # such code passes over the batch once for each column
    handicap = SPLIT_LOOP * is_tiny + LONE_CALL * (m == n > 32)
    options = {"saves_memory": loops, "handicap": handicap, "x64": dtype == np.float64}
    return Probe(name, PROBED[name], make, 1, most, **options)


def many_columns(name: str, n: int) -> Probe:
    """A probe whose size is the number of right-hand sides. It has two matrices, because the hook
    leaves a single triangular matrix with many right-hand sides to LAPACK."""

    def make(columns: int) -> tuple[Any, ...]:
        return np.ones((2, n, columns), np.float32), system(n)(2)[0]

    handicap = SPLIT_LOOP * tiny.is_tiny(np.empty((n, n)))
    return Probe(name, lambda b, a: PROBED[name](a, b), make, 33, 100_000 // n, handicap=handicap)


def with_pivots(a: jax.Array, b: jax.Array) -> jax.Array:
    return jsl.lu_solve((a, jnp.broadcast_to(jnp.arange(a.shape[-1]), a.shape[:-1])), b)


PROBED = THIN | {
    "lu": lambda a, _: jsl.lu_factor(a)[0],
    "lu_solve": with_pivots,
    "cofactors": lambda a, _: jax.grad(lambda a: jnp.linalg.det(a).sum())(a),
}
del PROBED["eigvalsh"], PROBED["pinv"]  # these use the thresholds of `eigh` and `lstsq`

# The orders lie on both sides of each change of method: at 3, 4, 10 and 32.
BLOCKED = ["solve", "solve_triangular", "inv", "slogdet", "cholesky", "lu", "lu_solve"]
PROBES = [
    *(probe(name, n, n) for name in PROBED for n in (1, 2, 3, 4, 16, 32)),
    *(probe(name, 8, 8) for name in PROBED if name not in TINY),
    *(probe(name, n, n) for name in TINY for n in (5, 10, 11)),
    *(probe(name, n, n) for name in BLOCKED for n in (33, 64, 128)),
    *(
        probe(name, n, n, columns)
        for name in TINY[:3]
        for n, columns in ((4, 4), (8, 8), (14, 14), (32, 32), (64, 64))
    ),
    *(many_columns(name, n) for name in TINY[:3] for n in (3, 8, 24)),
    *(
        probe(name, m, n)
        for name in ("qr", "svd", "lstsq")
        for m, n in ((12, 3), (60, 7), (128, 24), (600, 7))
    ),
    *(
        probe(name, n, n, dtype=np.complex64)
        for name in PROBED
        if name not in ("det", "cofactors")  # for complex matrices, these stay JAX's
        for n in (4, 20)
    ),
    # Orders from 33 on. A call takes the threshold of the probe whose order is nearest in ratio, so
    # the complex probes of order 52, and not those of order 20, serve all of these orders.
    *(probe(name, m, n) for name in ("qr", "svd") for m, n in ((33, 33), (64, 64), (300, 48))),
    *(probe("eigh", n, n) for n in (33, 64)),
    *(probe(name, 128, 128) for name in ("eigh", "svd", "expm")),
    # In float64, the formulas for orders 2 and 3 must pivot, and so the kernel pays sooner.
    *(probe("det", n, n, dtype=np.float64) for n in (1, 2, 3, 4, 16)),
    *(probe("slogdet", n, n, dtype=np.float64) for n in (1, 2, 3, 4, 10, 33, 128)),
    *(probe(name, 52, 52, dtype=np.complex64) for name in (*BLOCKED, "qr", "eigh", "svd")),
]

SUBSCRIPTS = {
    "A @ B": "bij,bjk->bik",
    "A.T @ B": "bji,bjk->bik",
    "A @ B.T": "bij,bkj->bik",
    "einsum": "ibj,jbk->bik",  # whose operands must be rearranged
}


def product(name: str, shape: tuple[int, ...], dtype: Any) -> Probe:
    m, k, n = shape
    left, right = SUBSCRIPTS[name].removesuffix("->bik").split(",")
    numbers = tuple(([left.index(axis)], [right.index(axis)]) for axis in "jb")

    def make(count: int) -> tuple[Any, ...]:
        sizes = {"b": count, "i": m, "j": k, "k": n}
        return tuple(np.ones([sizes[axis] for axis in axes], dtype) for axes in (left, right))

    def function(a: jax.Array, b: jax.Array) -> jax.Array:
        return jax.lax.dot_general(a, b, numbers)  # type: ignore[arg-type]

    most = min(2048, 400_000 // (max(m, n) * k))
    least = max(2, products.most_tiny(m, k, n, dtype) + 1)
    return Probe(name, function, make, least, most, x64=dtype == np.float64)


SQUARES = [(n, n, n) for n in (2, 3, 4, 7, 8, 12, 16, 32)]
VECTORS = [shape for n in (3, 6, 16) for shape in ((n, n, 1), (1, n, n))]
OBLONGS = [shape for shape in itertools.product((3, 6, 16), repeat=3) if len(set(shape)) > 1]
PROBES += [
    product(name, shape, dtype)
    for name in SUBSCRIPTS
    for dtype in (np.float32, np.float64, np.complex64)
    for shape in SQUARES + VECTORS + (OBLONGS if dtype == np.float32 and name != "einsum" else [])
]
