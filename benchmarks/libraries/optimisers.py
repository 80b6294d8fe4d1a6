"""Fits, roots and searches: optimistix, lineax, qpax and evosax."""

from typing import Any

import jax
import jax.numpy as jnp
import lineax
import numpy as np
import optimistix
import qpax
from evosax.algorithms import CMA_ES

from benchmarks import problems
from benchmarks.harness import Case, Contest, alike


@jax.enable_x64()
def peak_fits(count: int = 1000, points: int = 50) -> Contest:
    rng, x = np.random.default_rng(0), np.linspace(-5, 5, points)

    def peak(p: Any) -> jax.Array:
        height, centre, width, floor = p
        return height * jnp.exp(-(((x - centre) / width) ** 2) / 2) + floor

    def fit(spectrum: jax.Array) -> Any:
        solver, start = optimistix.LevenbergMarquardt(1e-6, 1e-6), jnp.array([1.5, 0, 1, 0.5])
        return optimistix.least_squares(
            lambda p, y: peak(p) - y, solver, start, spectrum, throw=False
        ).value

    spectra = jax.vmap(peak)(rng.uniform([1, -0.5, 0.8, 0], [2, 0.5, 1.5, 1], (count, 4)))
    return alike(jax.vmap(fit), spectra + 0.05 * rng.normal(size=spectra.shape), tolerance=1e-5)


@jax.enable_x64()
def equilibria(count: int = 5000, species: int = 6) -> Contest:
    """The free concentrations of species that bind in pairs, given their totals."""
    rng = np.random.default_rng(0)
    affinity = rng.random((species, species))
    affinity += affinity.T

    def excess(logs: jax.Array, totals: jax.Array) -> jax.Array:
        return logs + jnp.log1p(affinity @ jnp.exp(logs)) - jnp.log(totals)

    def solve(totals: jax.Array) -> Any:
        solver = optimistix.Newton(1e-9, 1e-9)
        return optimistix.root_find(excess, solver, jnp.log(totals), totals, throw=False).value

    return alike(jax.vmap(solve), rng.uniform(0.1, 3, (count, species)), tolerance=1e-8)


def local_regressions(count: int = 10_000, neighbours: int = 30, terms: int = 6) -> Contest:
    def fit(design: jax.Array, y: jax.Array) -> Any:
        return lineax.linear_solve(lineax.MatrixLinearOperator(design), y, lineax.QR()).value

    rng = np.random.default_rng(0)
    design = rng.standard_normal((count, neighbours, terms), np.float32)
    return alike(jax.vmap(fit), design, rng.standard_normal((count, neighbours), np.float32))


@jax.enable_x64()
def diffusion(side: int = 300) -> Contest:
    def step(matrix: Any, heat: jax.Array) -> Any:
        tag, like = lineax.positive_semidefinite_tag, jax.eval_shape(lambda: heat)
        operator = lineax.FunctionLinearOperator(lambda x: matrix @ x, like, tag)
        return lineax.linear_solve(operator, heat, lineax.CG(1e-6, 1e-6)).value

    heat = np.random.default_rng(0).random(side * side)
    return alike(step, problems.laplacian(side, shift=0.1).astype(float), heat)


@jax.enable_x64()
def quadratic_layer(count: int = 256, n: int = 20, equal: int = 5, unequal: int = 30) -> Contest:
    """The gradient through quadratic programs with `equal` equations and `unequal` inequalities."""

    def loss(linear: jax.Array, quadratic: jax.Array, *constraints: jax.Array) -> jax.Array:
        return (jax.vmap(qpax.solve_qp_primal)(quadratic, linear, *constraints) ** 2).sum()

    rng = np.random.default_rng(0)
    root, a, g = (rng.normal(size=(count, rows, n)) for rows in (n, equal, unequal))
    linear, feasible = rng.normal(size=(2, count, n))
    b, h = (np.einsum("bij,bj->bi", rows, feasible) for rows in (a, g))
    problem = linear, root @ root.mT / n + np.eye(n), a, b, g, h + rng.random(h.shape)
    return alike(jax.value_and_grad(loss), *problem, tolerance=1e-5)


@jax.enable_x64()
def restarts(count: int = 64, n: int = 10, generations: int = 30) -> Contest:
    strategy = CMA_ES(population_size=16, solution=jnp.zeros(n))
    settings = strategy.default_params

    def generation(state: Any, key: jax.Array) -> Any:
        x, state = strategy.ask(key, state, settings)
        rosenbrock = (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2).sum(axis=1)
        return strategy.tell(key, x, rosenbrock, state, settings)[0], None

    def search(keys: jax.Array) -> Any:
        start = strategy.init(keys[0], jnp.zeros(n), settings)
        return jax.lax.scan(generation, start, keys)[0].best_fitness

    # The signs of eigenvectors steer each search, so only the median result is comparable.
    keys = jax.random.split(jax.random.key(0), (count, generations))
    return alike(lambda keys: jnp.median(jax.vmap(search)(keys)), keys, tolerance=0.3)


CASES = [
    Case("optimistix: Levenberg-Marquardt fits of 1,000 peaks", peak_fits, bar=1.5),
    Case("optimistix: Newton's method on 5,000 systems of 6 equations", equilibria),
    Case("lineax: 10,000 regressions of 30×6, by QR", local_regressions),
    Case("lineax: conjugate gradients with a BCOO, 300×300 grid", diffusion),
    Case("qpax: gradient through 256 quadratic programs of 20 variables", quadratic_layer, bar=2),
    Case("evosax: 64 runs of CMA-ES in 10 dimensions", restarts),
]
