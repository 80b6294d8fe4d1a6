"""Stacks of small matrices, beside `jnp.linalg` and `np.linalg`."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks import compact
from benchmarks.harness import Case, Contest, alike, both, jitted, jitted_x64, matching
from benchmarks.peers import mkl_path
from gophax import linalg

Array = Any

SIZES = {3: 1_000_000, 10: 200_000, 32: 10_000}  # the batch size for each order of matrix
BARS = {  # the least speed-up wanted, at each order in SIZES
    "solve": (30, 14, 5),
    "inv": (20, 8, 4),
    "cholesky": (6, 4, 2),
    "qr": (15, 8, 2),
    "eigh": (15, 8, 2),
    "svd": (20, 10, 2),
}
# The cases under install(): the function, dtype, batch size, rows, columns and bar.
HOOKED = [
    ("eigh", np.complex64, 10_000, 8, 8, 6),
    ("svd", np.complex64, 10_000, 8, 8, 6),
    ("qr", np.complex64, 10_000, 8, 8, None),
    ("slogdet", np.complex64, 10_000, 8, 8, None),
    ("lstsq", np.float32, 10_000, 60, 7, 8),
    ("lstsq", np.float32, 1_000, 600, 7, None),
    ("lstsq", np.float32, 10_000, 7, 60, None),
    ("qr", np.float32, 10_000, 60, 7, None),
    ("qr", np.float32, 1_000, 600, 7, None),
    ("svd", np.float32, 10_000, 60, 7, None),
    ("svd", np.float32, 1_000, 600, 7, None),
    ("solve", np.float32, 2_000, 64, 64, 2),
    ("solve", np.float32, 500, 128, 128, None),
    ("inv", np.float32, 2_000, 64, 64, None),
    ("cholesky", np.float32, 2_000, 64, 64, None),
]
# The functions that have packed kernels from order 33 to 64, and the types in which they are timed.
MIDDLING: dict[str, tuple[Any, Any]] = {
    **dict.fromkeys(("qr", "eigh", "svd"), (np.float32, np.float64)),
    **dict.fromkeys(("solve", "inv", "cholesky"), (np.complex64, np.complex128)),
}
# The batch size for each order, in the cases beside MKL's compact routines.
COMPACT = {2: 1_000_000, 3: 1_000_000, 4: 500_000, 6: 200_000, 10: 100_000, 16: 40_000, 32: 10_000}
MANY = 10_000_000
STEPS = 1_000  # the length of the scan in `chain`
BLOCK = 2_000  # matrices made or checked at once


def normal(shape: tuple[int, ...], dtype: Any, seed: int) -> Array:
    real = np.finfo(dtype).dtype
    doubled = (*shape[:-1], shape[-1] * np.dtype(dtype).itemsize // real.itemsize)
    return np.random.default_rng(seed).standard_normal(doubled, real).view(dtype)


def adjoint(a: Array) -> Array:
    return a.mT.conj()


def matrices(name: str, n: int, count: int, dtype: Any, seed: int = 0) -> Array:
    """Random matrices for the function `name`: positive definite for "cholesky" and "eigh"."""
    a = normal((count, n, n), dtype, seed)
    return a @ adjoint(a) + np.eye(n, dtype=dtype) if name in ("cholesky", "eigh") else a


def assert_small(error: Array, scale: Array | float) -> None:
    """Assert that each error is at most a few roundings of its matrix's scale."""
    assert (abs(error) <= 8 * error.shape[1] * np.finfo(error.dtype).eps * scale).all()


def norm(a: Array) -> Array:
    return np.sqrt(np.einsum("bij,bij->b", a, a.conj()).real)[:, None, None]


def check(name: str, a: Array, b: Array, results: list[Array]) -> None:
    """Judge each answer by its backward error, and each factor as triangular or orthogonal."""
    eye = np.eye(a.shape[-1], dtype=a.dtype)
    match name, results:
        case "solve" | "inv", [x]:
            assert_small(a @ x - (b if name == "solve" else eye), norm(a) * norm(x))
        case "cholesky", [low]:
            assert_small(np.tril(low) @ adjoint(low) - a, norm(a))
        case "qr", [q, r]:
            assert_small(q @ np.triu(r) - a, norm(a))
            assert_small(adjoint(q) @ q - eye, 1)
        case "eigh", [w, v]:
            assert_small(v * w[:, None] @ adjoint(v) - a, norm(a))
            assert_small(adjoint(v) @ v - eye, 1)
        case "svd", [u, s, vh]:
            assert_small(u * s[:, None] @ vh - a, norm(a))
            assert_small(adjoint(u) @ u - eye, 1)
            assert_small(adjoint(vh) @ vh - eye, 1)
        case _:
            raise AssertionError(f"{name} gave {len(results)} results")


def check_all(name: str, a: Array, b: Array, answer: Any) -> None:
    a, b, results = np.asarray(a), np.asarray(b), [np.asarray(x) for x in jax.tree.leaves(answer)]

    def check_block(first: int) -> None:
        part = slice(first, first + BLOCK)
        check(name, a[part], b[part], [x[part] for x in results])

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(check_block, range(0, len(a), BLOCK)))


def contest(name: str, n: int, count: int, dtype: Any, *, numpy: bool = False) -> Contest:
    a, b = matrices(name, n, count, dtype), normal((count, n, 1), dtype, 1)
    args = (a, b) if name == "solve" else (a,)
    bind, peer, module = (partial, "np", np) if numpy else (jitted_x64, "jnp", jnp)
    return Contest(
        ours=bind(getattr(linalg, name), *args),
        peers={f"{peer}.linalg": bind(getattr(module.linalg, name), *args)},
        check=partial(check_all, name, a, b),
    )


def hooked(name: str, shape: tuple[int, int, int], dtype: Any) -> Contest:
    """JAX's own functions, with `install()` and without."""
    count, m, n = shape
    a = matrices(name, n, count, dtype) if m == n else normal(shape, dtype, 0)
    b, function = normal((count, m, 1), dtype, 1), partial(call_jax, name)
    if name in ("lstsq", "slogdet"):
        return alike(function, a, b)
    return both(partial(check_all, name, a, b), function, a, b)


def call_jax(name: str, a: Array, b: Array) -> Any:
    match name:
        case "solve":
            return jnp.linalg.solve(a, b)
        case "lstsq":
            return jax.vmap(jnp.linalg.lstsq)(a, b[..., 0])[0]
        case "svd":
            return jnp.linalg.svd(a, full_matrices=False)
    return getattr(jnp.linalg, name)(a)


def beside_mkl(n: int, count: int) -> Contest:
    """Systems that need no pivoting, which MKL omits. gophax still searches for pivots."""
    a = matrices("solve", n, count, np.float32) + 2 * n * np.eye(n, dtype=np.float32)
    b = normal((count, n, 1), np.float32, 1)
    peers = {"MKL": theirs} if (theirs := compact.solver(a, b)) else {}

    def check_both(x: Array) -> None:
        for answer in (x, *[call() for call in peers.values()]):
            check_all("solve", a, b, answer)

    return Contest(jitted(linalg.solve, a, b), check_both, peers)


def cholesky_beside_mkl(n: int, count: int) -> Contest:
    """gophax returns a new array, so the first peer does too. The second reuses its result, and so
    takes no page faults."""
    a = matrices("cholesky", n, count, np.float32)
    calls = {
        "MKL": compact.cholesky(a, reuse=False),
        "MKL into old memory": compact.cholesky(a, reuse=True),
    }
    peers = {name: call for name, call in calls.items() if call}

    def check_both(low: Array) -> None:
        for answer in (low, *[np.tril(call()) for call in peers.values()]):
            check_all("cholesky", a, a, answer)

    return Contest(jitted(linalg.cholesky, a), check_both, peers)


def many(name: str) -> Contest:
    """Ten million different matrices, in a buffer aligned so that JAX takes it without a copy."""
    size = MANY * 100
    raw = np.empty(size + 16, np.float32)
    a: Array = raw[-raw.ctypes.data % 64 // 4 :][:size].reshape(-1, BLOCK, 10, 10)
    base = matrices(name, 10, BLOCK, np.float32)
    for i, block in enumerate(a):
        np.add(base, np.eye(10, dtype=np.float32) * np.float32(i / len(a)), out=block)
    a = a.reshape(MANY, 10, 10)
    b = normal((MANY, 10, int(name == "solve")), np.float32, 1)
    args = (a, b) if name == "solve" else (a,)
    return Contest(jitted(getattr(linalg, name), *args), partial(check_all, name, a, b))


def gradient(name: str, n: int, count: int) -> Contest:
    a, b = matrices("cholesky", n, count, np.float32), normal((count, n, 1), np.float32, 1)

    def loss(module: Any, a: Array) -> Array:
        return (getattr(module, name)(*((a, b) if name == "solve" else (a,))) ** 2).sum()

    ours, theirs = (jitted(jax.grad(partial(loss, module)), a) for module in (linalg, jnp.linalg))

    def compare(found: Array) -> None:
        expected = np.asarray(theirs())
        assert (norm(np.asarray(found) - expected) <= 1e-3 * norm(expected)).all()

    return Contest(ours, compare, {"jnp.linalg": theirs})


def chain(n: int) -> Contest:
    """Each step factors one matrix, made from the factor before."""
    a = matrices("cholesky", n, 1, np.float32)[0]

    def run(module: Any, a: Array) -> Array:
        def step(low: Array, _: None) -> tuple[Array, None]:
            return module.cholesky(a + 0.1 * low), None

        return jax.lax.scan(step, a, length=STEPS)[0]

    ours, theirs = (jitted(partial(run, module), a) for module in (linalg, jnp.linalg))
    return matching(ours, {"jnp.linalg": theirs}, rtol=1e-4, atol=1e-6)


def _cases() -> list[Case]:
    cases = []
    for name, bars in BARS.items():
        for (n, count), bar in zip(SIZES.items(), bars, strict=True):
            work = partial(contest, name, n)
            title, tenth = f"{name}, {n}×{n}", count // 10
            cases += [
                Case(f"{title}, {count:,}, float32", partial(work, count, np.float32), bar=bar),
                Case(f"{title}, {tenth:,}, float64", partial(work, tenth, np.float64)),
                Case(f"{title}, {tenth:,}, NumPy", partial(work, tenth, np.float32, numpy=True)),
                Case(f"{title}, a batch of 100", partial(work, 100, np.float32)),
            ]
    cases.append(Case("cholesky, one 4×4 in a scan", partial(chain, 4), bar=1, repeats=STEPS))
    cases += [
        Case(
            f"install(): {np.dtype(dtype)} {name}, {m}×{n}, {count:,}",
            partial(hooked, name, (count, m, n), dtype),
            bar=bar,
        )
        for name, dtype, count, m, n, bar in HOOKED
    ]
    cases += [
        Case(
            f"beside MKL: solve, {n}×{n}, {count:,}",
            partial(beside_mkl, n, count),
            bar=1 if n == 16 and mkl_path() else None,
        )
        for n, count in COMPACT.items()
    ]
    cases += [
        Case(
            f"beside MKL: cholesky, {n}×{n}, {count:,}",
            partial(cholesky_beside_mkl, n, count),
            bar=1.5 if n > 2 and mkl_path() else None,
        )
        for n, count in COMPACT.items()
    ]
    for name, dtypes in MIDDLING.items():
        cases += [
            Case(
                f"{np.dtype(dtype)} {name}, {n}×{n}, 256",
                partial(contest, name, n, 256, dtype),
                bar=2,
            )
            for n in (33, 64)
            for dtype in dtypes
        ]
        work = partial(hooked, name, (256, 48, 48), dtypes[0])
        cases.append(Case(f"install(): {np.dtype(dtypes[0])} {name}, 48×48, 256", work, bar=2))
    cases += [
        Case(f"gradient of {name}, {n}×{n}, {count:,}", partial(gradient, name, n, count))
        for name in ("solve", "cholesky", "eigvalsh")
        for n, count in ((3, 100_000), (10, 20_000))
    ]
    cases.append(Case("gradient of eigvalsh, 48×48, 256", partial(gradient, "eigvalsh", 48, 256)))
    cases += [
        Case(f"ten million 10×10: {name}", partial(many, name), memory=True)
        for name in ("solve", "cholesky", "qr", "svd")
    ]
    return cases


CASES = _cases()
