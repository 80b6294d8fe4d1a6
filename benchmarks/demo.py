"""Runs five problems that break JAX, in float32 under `jit`. The second needs 6 GB of memory."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks import problems
from benchmarks.harness import Call, Case, Contest, duration, figure, jitted, run
from gophax import graph, linalg, sparse, special

ROW = "{:<36}{:<34}{:>9}{:>10}  {}"

# Our call, a function that checks its answer and puts it in words, and how JAX's own fares.
Problem = tuple[Call, Callable[[Any], str], str]


def planned(function: Callable[..., Any], *args: Any) -> str:
    """The memory that XLA sets aside for JAX's own version, which is compiled but not run."""
    try:
        plan: Any = jax.jit(function).lower(*args).compile().memory_analysis()
    except OverflowError:
        return "overflows"
    return f"{figure((plan.temp_size_in_bytes + plan.output_size_in_bytes) / 1e9)} GB"


def show(title: str, ours: Call, describe: Callable[[Any], str], in_jax: str) -> None:
    outcome = run(Case(title, lambda: Contest(ours, describe), memory=True))
    memory = "" if outcome.megabytes is None else f"{figure(outcome.megabytes)} MB"
    print(ROW.format(title, describe(outcome.answer), duration(outcome.seconds), memory, in_jax))


def path_gradient() -> Problem:
    edges, nodes = problems.grid_edges(500), 500 * 500
    weights = np.ones(len(edges), np.float32)

    def ours(weights: jax.Array, edges: jax.Array) -> jax.Array:
        return graph.distances(weights, edges, 0, nodes).sum()

    def bellman_ford(weights: jax.Array, edges: jax.Array) -> jax.Array:
        def relax(d: jax.Array, _: None) -> tuple[jax.Array, None]:
            return d.at[edges[:, 1]].min(d[edges[:, 0]] + weights), None

        start = jnp.full(nodes, jnp.inf).at[0].set(0)
        return jax.lax.scan(jax.checkpoint(relax), start, length=nodes - 1)[0].sum()

    def describe(answer: Any) -> str:
        total, slopes = float(answer[0]), np.sum(np.asarray(answer[1]), dtype=float)
        # Node (i, j) is i + j unit edges away, so both sums are 500 · 500 · 499.
        np.testing.assert_allclose([total, slopes], 124_750_000, rtol=1e-6)
        return f"{total:.5g}; gradient sums to {slopes:.5g}".replace("e+0", "e")

    call = jitted(jax.value_and_grad(ours), weights, edges)
    return call, describe, planned(jax.grad(bellman_ford), weights, edges)


def ten_million_solves() -> Problem:
    a, b = problems.systems(10_000)  # counted in thousands

    def describe(x: jax.Array) -> str:
        error = float(problems.backward_error(a, b, x))
        assert error < 1e-6
        return f"worst backward error {error:.0e}"

    return jitted(linalg.solve, a, b), describe, planned(jnp.linalg.solve, a, b)


def sparse_product() -> Problem:
    a = problems.boolean_cube()

    def describe(square: Any) -> str:
        assert np.array_equal(square.indices, a.indices) and square.data.all()
        return f"{square.nse:,} entries"

    return jitted(sparse.multiply, a, a), describe, planned(lambda a: a * a, a)


def gamma_gradient() -> Problem:
    def describe(slope: jax.Array) -> str:
        np.testing.assert_allclose(slope, 1, rtol=2e-6)
        return f"{slope:.6f}"

    a, x = np.float32(27708268), np.float32(27708266)
    with jax.default_device("cpu"):  # on a GPU, JAX's loop runs for many minutes
        wrong = jax.lax.random_gamma_grad(jnp.asarray(a), jnp.asarray(x))
    return jitted(special.gamma_grad, a, x), describe, f"gives {wrong:.2g}"


def batch_of_rows() -> Problem:
    y, rows, expected = problems.documents()

    def describe(batch: jax.Array) -> str:
        np.testing.assert_array_equal(batch, expected)
        return f"{batch.shape}, equal to SciPy's"

    in_jax = planned(lambda y, rows: y[rows].todense(), y, rows)
    return jitted(sparse.take_dense, y, rows), describe, in_jax


if __name__ == "__main__":
    print(ROW.format("Problem", "Answer", "Time", "Memory", "JAX's own"))
    show("1. Path gradient, 500×500 grid", *path_gradient())
    show("2. Ten million 10×10 solves", *ten_million_solves())
    show("3. Sparse * sparse, (5, 1000, 1000)", *sparse_product())
    show("4. Gamma gradient at a = 2.77e7", *gamma_gradient())
    show("5. 1,024 rows of a sparse matrix", *batch_of_rows())
