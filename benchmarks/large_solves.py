"""Sparse solves in float64: large systems beside PARDISO and CHOLMOD, matrices whose pattern is new
beside SuperLU, and the draws and variances of a Gaussian field.

`GOPHAX_MATRICES` may name a folder of Matrix Market files, each of which becomes a case.
"""

import ctypes
import itertools
import os
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import jax
import numpy as np
import scipy.io
import scipy.sparse as sp
from jax.experimental.sparse import BCSR
from numpy.testing import assert_allclose
from scipy.sparse.linalg import splu

from benchmarks import cholmod, matrices, peers
from benchmarks.harness import Call, Case, Contest
from benchmarks.solves import alternating
from gophax import sparse


class Pardiso:
    """MKL's Cholesky solver with its default settings, through pypardiso's handle on the library.

    The phases are called directly, because pypardiso hashes the matrix at every solve.
    """

    ANALYSE, FACTOR, SOLVE = 13, 23, 33  # PARDISO's phases: from this step to the solve

    def __init__(self, a: Any) -> None:
        self._solver = peers.module("pypardiso").PyPardisoSolver(mtype=2)
        self._upper = sp.triu(a, format="csr")
        self._pattern = self._upper.indptr + 1, self._upper.indices + 1

    def solve(self, b: Any, phase: int) -> Any:
        solver, x, error = self._solver, np.empty_like(b), np.zeros(1, np.int32)
        if phase == self.ANALYSE:
            solver.free_memory(everything=True)
        zero, one, *rest = np.array([[0], [1], [solver.mtype], [phase], [len(b)]], np.int32)
        sizes = one, one, *rest
        arrays = solver.pt, *sizes, self._upper.data, *self._pattern, zero, one, solver.iparm, zero
        pointers = [y.ctypes.data for y in (*arrays, b, x, error)]
        solver.libmkl.pardiso(*map(ctypes.cast, pointers, solver.libmkl.pardiso.argtypes))
        assert error[0] == 0
        return x

    def __del__(self) -> None:
        self._solver.free_memory(everything=True)


def with_new_pattern(a: Any, first: int = 0) -> Callable[[], Any]:
    """Return a call that gives the matrix `a`, with a pattern that is not in gophax's cache.

    Each call rewrites one more index as the equivalent negative one, starting at entry `first`.
    When all are negative, it turns them back one by one.
    """
    a, turns = a.copy(), itertools.count(first)

    def renewed() -> Any:
        entry = next(turns) % a.nnz
        a.indices[entry] += a.shape[0] if a.indices[entry] < 0 else -a.shape[0]
        return a

    return renewed


def residual_is_small(a: Any, b: Any, x: Any) -> None:
    assert abs(a @ x - b).max() <= 1e-13 * (abs(a) @ abs(x)).max()


def elasticity(stiffness: Callable[[], Any], phase: int) -> Contest:
    """`phase` is one of `Pardiso`'s, and says at which step every contender starts each call."""
    a = stiffness().copy()
    b, renewed = np.random.default_rng(0).normal(size=a.shape[0]), with_new_pattern(a)
    others: dict[str, Call] = {}
    if peers.module("pypardiso"):
        pardiso = Pardiso(a)
        residual_is_small(a, b, pardiso.solve(b, Pardiso.ANALYSE))
        others["PARDISO"] = lambda: pardiso.solve(b, phase)
    if cholmod.library() and phase == Pardiso.ANALYSE:
        others["CHOLMOD"] = lambda: cholmod.Cholmod(a).solve(a.data, b)
    elif cholmod.library() and phase == Pardiso.FACTOR:
        others["CHOLMOD"] = partial(cholmod.Cholmod(a).solve, a.data, b)

    def changed() -> Any:
        a.data[0] = np.nextafter(a.data[0], np.inf)
        return a

    if phase == Pardiso.SOLVE:
        ours: Call = partial(sparse.factor(a, assume_a="pos").solve, b)
    else:
        matrix = renewed if phase == Pardiso.ANALYSE else changed
        ours = lambda: sparse.solve(matrix(), b, assume_a="pos")  # noqa: E731
    return Contest(ours, partial(residual_is_small, a, b), others)


def from_nothing(stiffness: Callable[[], Any]) -> Contest:
    """A first solve that starts with no factors in memory, so that its peak counts all of them."""
    a, small = stiffness(), matrices.poisson(30, 30)
    b = np.random.default_rng(0).normal(size=a.shape[0])
    renewed = with_new_pattern(a, first=a.nnz // 2)  # not the patterns of the other cases

    def ours() -> Any:
        x = sparse.solve(renewed(), b, assume_a="pos")
        sparse.solve(small, np.ones(900), assume_a="pos")  # evicts the large factors
        return x

    return Contest(ours, partial(residual_is_small, a, b))


def new_pattern(make: Callable[[], Any]) -> Contest:
    a = sp.csr_array(make())
    b, columns, renewed = a @ np.ones(a.shape[0]), a.tocsc(), with_new_pattern(a)
    return Contest(
        lambda: sparse.solve(renewed(), b),
        partial(residual_is_small, columns, b),
        {"splu": lambda: splu(columns).solve(b)},
    )


def _shuffled_grid() -> Any:
    order = np.random.default_rng(0).permutation(900)
    return matrices.poisson(30, 30)[order][:, order]


def field(function: Callable[[Any, Any], Any], gradient: bool) -> Contest:
    """Time function(factors, noise) of a Gaussian field, with factoring, beside factoring alone."""
    a = matrices.poisson(500, 500).sorted_indices()
    z = np.random.default_rng(0).normal(size=a.shape[0])

    def call(function: Callable[[Any, Any], Any], gradient: bool = False) -> Call:
        def total(data: Any, indices: Any, indptr: Any, z: Any) -> Any:
            factors = sparse.factor(BCSR((data, indices, indptr), shape=a.shape), assume_a="pos")
            return (function(factors, z) ** 2).sum()

        arguments = a.data, a.indices, a.indptr, z
        return alternating(jax.grad(total) if gradient else total, *arguments, copies=16)

    # Both sums of squares are homogeneous in the matrix, which Euler's theorem turns into a check.
    value, degree = call(function)(), -1 if function is _draw else -2
    return Contest(
        call(function, gradient),
        lambda x: assert_allclose(np.dot(x, a.data) / degree if gradient else x, value, rtol=1e-6),
        {"factoring": call(lambda factors, _: factors.slogdet().logabsdet)},
    )


def _draw(factors: Any, z: Any) -> Any:
    return factors.sample(z)


def _variances(factors: Any, _: Any) -> Any:
    return factors.inverse_diagonal()


def _elasticity_cases(cells: tuple[int, ...], bar: float, megabytes: float | None) -> list[Case]:
    title = "elasticity, " + "×".join(map(str, cells))
    stiffness = cache(partial(matrices.elasticity, *cells))
    contest = partial(elasticity, stiffness)
    return [
        Case(f"{title}, from nothing", partial(from_nothing, stiffness), None, megabytes, True),
        Case(f"{title}, first solve", partial(contest, Pardiso.ANALYSE), bar),
        Case(f"{title}, new values", partial(contest, Pardiso.FACTOR), bar=1.5),
        Case(f"{title}, kept factors", partial(contest, Pardiso.SOLVE), bar=1),
    ]


_FOLDER = os.environ.get("GOPHAX_MATRICES")

CASES = [
    *_elasticity_cases((40, 28, 28), bar=1.5, megabytes=1300),
    *_elasticity_cases((700, 350), bar=2, megabytes=None),
    Case("new pattern, shuffled 30×30 grid", partial(new_pattern, _shuffled_grid), bar=1.5),
    *[
        Case(f"new pattern, {path.stem}", partial(new_pattern, partial(scipy.io.mmread, path)), 1)
        for path in (sorted(Path(_FOLDER).glob("*.mtx")) if _FOLDER else ())
    ],
    *[
        Case(f"{prefix}{name}, 500×500 grid", partial(field, function, bool(prefix)), bar=0.2)
        for name, function in (("`sample`", _draw), ("`inverse_diagonal`", _variances))
        for prefix in ("", "gradient of ")
    ],
]
