"""Unchanged JAX and NumPyro code, compiled with `gophax.install()` and without."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.infer import SVI, Trace_ELBO

from benchmarks import problems
from benchmarks.harness import Case, Contest, both, installed, jitted
from benchmarks.programs import KEY, positive


def solve(thousands: int, mapped: bool = False, with_peer: bool = True) -> Contest:
    a, b = problems.systems(thousands)

    def program(a: jax.Array, b: jax.Array) -> jax.Array:
        return (jax.vmap(jnp.linalg.solve) if mapped else jnp.linalg.solve)(a, b)

    def check(x: jax.Array) -> None:
        assert problems.backward_error(a, b, x) < 1e-6

    return both(check, program, a, b) if with_peer else Contest(installed(program, a, b), check)


def singular_values() -> Contest:
    a = problems.systems(50)[0]
    expected = np.linalg.svd(a[:1000], compute_uv=False)
    return both(
        lambda f: np.testing.assert_allclose(f.S[:1000], expected, atol=1e-4), jnp.linalg.svd, a
    )


def dirichlet_gradient() -> Contest:
    c = np.random.default_rng(0).uniform(0.1, 5, (2000, 50)).astype(np.float32)
    check = partial(problems.check_dirichlet_gradient, c)
    return both(check, jax.grad(lambda c: dist.Dirichlet(c).rsample(KEY)[:, 0].sum()), c)


def topic_model_step(documents: int = 500, topics: int = 20, words: int = 2000) -> Contest:
    counts = np.random.default_rng(0).poisson(0.1, (documents, words)).astype(np.float32)

    def factors(of_topics: jax.Array, of_documents: jax.Array) -> jax.Array:
        phi = numpyro.sample("phi", dist.Dirichlet(of_topics).to_event(1))
        return numpyro.sample("theta", dist.Dirichlet(of_documents).to_event(1)) @ phi

    def model(counts: jax.Array) -> None:
        shares = factors(jnp.full((topics, words), 0.5), jnp.full((documents, topics), 0.5))
        numpyro.factor("words", (counts * jnp.log(shares)).sum())

    def guide(counts: jax.Array) -> None:
        of_topics = positive("of_topics", jnp.ones((topics, words)))
        factors(of_topics, positive("of_documents", jnp.ones((documents, topics))))

    svi = SVI(model, guide, numpyro.optim.Adam(0.05), Trace_ELBO())
    state = svi.init(KEY, counts)
    _, expected = jitted(svi.update, state, counts)()

    def check(step: tuple[jax.Array, ...]) -> None:
        np.testing.assert_allclose(step[1], expected, rtol=0.01)

    return both(check, svi.update, state, counts)


def sparse_square() -> Contest:
    a = problems.boolean_cube()
    return Contest(
        installed(lambda a: a * a, a), lambda b: np.testing.assert_array_equal(b.indices, a.indices)
    )


def batch_of_rows() -> Contest:
    y, rows, expected = problems.documents()
    ours = installed(lambda y, rows: y[rows].todense(), y, rows)
    return Contest(ours, lambda batch: np.testing.assert_array_equal(batch, expected))


def times_dense() -> Contest:
    y, rows, dense_rows = problems.documents()
    x = np.random.default_rng(1).random((25_000, 16), np.float32)

    def check(z: jax.Array) -> None:
        np.testing.assert_allclose(z[rows], dense_rows @ x, rtol=1e-4)

    return both(check, lambda y, x: y @ x, y, x)


CASES = [
    Case("`jnp.linalg.solve`, 10×10, 200,000", partial(solve, 200), bar=10),
    Case("the same under `vmap`", partial(solve, 200, mapped=True)),
    Case("the same, ten million", partial(solve, 10_000, with_peer=False), memory=True),
    Case("`jnp.linalg.svd`, 10×10, 50,000", singular_values),
    Case("gradient of NumPyro's `Dirichlet(c).rsample`, 2000×50", dirichlet_gradient, bar=50),
    Case("a step of NumPyro SVI: 500 documents, 20 topics, 2,000 words", topic_model_step),
    Case("`A * A`, boolean (5, 1000, 1000)", sparse_square, megabytes=10),
    Case("`Y[rows].todense()`, 1,024 rows", batch_of_rows, megabytes=500),
    Case("`Y @ x`, 16 columns", times_dense, memory=True),
]
