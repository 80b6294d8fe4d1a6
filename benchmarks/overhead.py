"""What a tiny call costs, and how concurrent calls share the cores."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import scipy.special

from benchmarks.harness import Case, Contest
from gophax import linalg, special

A = np.array([[4, 1, 0], [1, 3, 1], [0, 1, 2]], np.float32)
B = np.ones(3, np.float32)


def solves(x: np.ndarray) -> None:
    np.testing.assert_allclose(A @ x, B, rtol=1e-5)


def solve_in_numpy() -> Contest:
    return Contest(lambda: linalg.solve(A, B), solves, {"NumPy": lambda: np.linalg.solve(A, B)})


def gammainc_in_numpy() -> Contest:
    return Contest(
        lambda: special.gammainc(B, B),
        lambda p: np.testing.assert_allclose(p, 1 - np.exp(-B), rtol=1e-6),
        {"SciPy": lambda: scipy.special.gammainc(B, B)},
    )


def eight_callers() -> Contest:
    parts = np.random.default_rng(0).standard_normal((8, 10_000, 10, 10), np.float32)
    pool = ThreadPoolExecutor(len(parts))

    def one_by_one() -> list[np.ndarray]:
        return [linalg.eigvalsh(part) for part in parts]

    return Contest(
        lambda: list(pool.map(linalg.eigvalsh, parts)),
        lambda got: np.testing.assert_array_equal(got, one_by_one()),
        {"the same calls in turn": one_by_one},
    )


CASES = [
    Case("one 3×3 solve, NumPy arrays", solve_in_numpy, bar=1.3),
    Case("gammainc of 3 values, NumPy arrays", gammainc_in_numpy, bar=0.15),
    Case("eigvalsh of 10,000 10×10, from 8 Python threads at once", eight_callers),
]
