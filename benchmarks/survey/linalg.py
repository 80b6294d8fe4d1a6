"""The survey's entries for stacks of matrices. The order of the matrices is drawn too."""

import operator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import jax.scipy.linalg
import numpy as np
import scipy.linalg

from benchmarks import compact
from benchmarks.survey.entry import Array, Draw, Entry, Function, Prepared
from gophax import linalg

_LOOP = 500  # the most matrices for a peer that loops over them in Python


def general(d: Draw, tall: bool = False) -> tuple[Array]:
    order = d.between(2, min(d.n**0.5 / (1 + tall), 96))
    rows = d.between(order + 1, 4 * order) if tall else order
    count = max(round(d.n / (rows * order * max(order / 16, 1))), 1)
    return (d.normal(count, rows, order) / rows**0.5,)


def tall(d: Draw) -> tuple[Array]:
    (a,) = general(d, tall=True)
    return (a / 4 + np.eye(*a.shape[1:], dtype=d.dtype),)


def square(d: Draw) -> tuple[Array]:
    """Matrices that are well conditioned, and whose determinants are near 1."""
    (a,) = general(d)
    return (a / 6 + np.eye(a.shape[-1], dtype=d.dtype),)


def definite(d: Draw) -> tuple[Array]:
    (a,) = general(d)
    return (a @ a.mT + np.eye(a.shape[-1], dtype=d.dtype),)


def system(matrices: Function) -> Function:
    def inputs(d: Draw) -> tuple[Array, Array]:
        (a,) = matrices(d)
        return a, d.normal(*a.shape[:-1], d.between(1, 3))

    return inputs


def factored(d: Draw) -> tuple[Array, Array, Array]:
    a, b = system(square)(d)
    return *linalg.lu_factor(a), b


def looped(function: Function) -> Prepared:
    def prepare(*arrays: Array) -> Any:
        def call() -> Any:
            results = [function(*each) for each in zip(*arrays, strict=True)]
            many = isinstance(results[0], tuple)
            return tuple(map(np.array, zip(*results, strict=True))) if many else np.array(results)

        return call if len(arrays[0]) <= _LOOP else None

    return Prepared(prepare)


def _namesake(name: str, module: Any, *arrays: Array) -> Any:
    return getattr(module, name)(*arrays)


def like_numpy(name: str, inputs: Function, call: Function | None = None, **more: Any) -> Entry:
    """`call(module, *inputs)` calls the function in any module that is like `np.linalg`."""
    call = call or partial(_namesake, name)
    peers = {"NumPy": partial(call, np.linalg), **more.pop("peers", {})}
    jaxs, ours = partial(call, jnp.linalg), partial(call, linalg)
    return Entry(f"linalg.{name}", inputs, peers, jaxs, ours, batched=True, **more)


def like_scipy(name: str, inputs: Function, call: Function | None = None, **more: Any) -> Entry:
    call = call or partial(_namesake, name)
    peers = {"SciPy": looped(partial(call, scipy.linalg))}
    jaxs, ours = jax.vmap(partial(call, jax.scipy.linalg)), partial(call, linalg)
    return Entry(f"linalg.{name}", inputs, peers, jaxs, ours, batched=True, **more)


def by_eigh(xp: Any, a: Array) -> Array:
    w, v = xp.linalg.eigh(a)
    return v * xp.sqrt(w)[..., None, :] @ v.mT


def by_svd(xp: Any, a: Array) -> Array:
    u, s, vh = xp.linalg.svd(a, full_matrices=False)
    return u * xp.sqrt(s)[..., None, :] @ vh


def by_inverse(xp: Any, a: Array, b: Array) -> tuple[Array, Array]:
    """The solution and `rcond`. With `solve` beside `cond`, JAX 0.10.2 can hang on two cores."""
    inverse = xp.linalg.inv(a)
    rcond = 1 / (abs(a).sum(-2).max(-1) * abs(inverse).sum(-2).max(-1))
    return inverse @ b, rcond if xp is np else jax.lax.stop_gradient(rcond)


def mapping(name: str, inputs: Function, peer: Function) -> Entry:
    function = getattr(linalg, name)
    return Entry(
        f"linalg.{name}",
        inputs,
        {"NumPy": lambda a: peer(np, a)},
        lambda a: peer(jnp, a),
        lambda a: function(lambda x: x**0.5, a),
        share=0.25,
        batched=True,
    )


MKL = Prepared(lambda a, b: compact.solver(a, b) if a.dtype == np.float32 else None)

ENTRIES = [
    like_numpy("solve", system(square), peers={"MKL": MKL}),
    *[like_numpy(name, square) for name in ("inv", "det", "slogdet")],
    like_numpy("matmul", lambda d: (a := general(d)[0], d.normal(*a.shape))),
    like_numpy("cholesky", definite),
    like_numpy("qr", tall, share=0.5),
    like_numpy("pinv", tall, share=0.25),
    like_numpy("eigvalsh", definite, share=0.25),
    like_numpy(
        "eigh", definite, view=lambda y, _: (y[0], y[1] * y[0][:, None] @ y[1].mT), share=0.25
    ),
    like_numpy(
        "svd",
        general,
        lambda module, a: module.svd(a, full_matrices=False),
        view=lambda y, _: (y[1], y[0] * y[1][:, None] @ y[2]),
        share=0.25,
    ),
    like_scipy("lu_factor", square),
    like_scipy("lu_solve", factored, lambda module, lu, rows, b: module.lu_solve((lu, rows), b)),
    like_scipy("cho_solve", system(square), lambda module, c, b: module.cho_solve((c, True), b)),
    like_scipy("solve_triangular", system(square)),
    like_scipy("expm", general, share=0.1),
    Entry(
        "linalg.polar",
        square,
        {"SciPy": looped(scipy.linalg.polar)},
        jax.vmap(lambda a: jax.scipy.linalg.polar(a, method="svd")),
        share=0.25,
        batched=True,
    ),
    Entry(
        "linalg.lstsq",
        system(tall),
        {"NumPy": looped(lambda a, b: np.linalg.lstsq(a, b)[0])},
        jax.vmap(lambda a, b: jnp.linalg.lstsq(a, b)[0]),
        lambda a, b: linalg.lstsq(a, b)[0],
        share=0.25,
        batched=True,
    ),
    Entry(
        "linalg.solve_ex",
        system(square),
        {"NumPy": partial(by_inverse, np)},
        partial(by_inverse, jnp),
        lambda a, b: operator.itemgetter(0, 2)(linalg.solve_ex(a, b)),
        batched=True,
    ),
    mapping("spectral_map", definite, by_eigh),
    mapping("singular_map", tall, by_svd),
]
