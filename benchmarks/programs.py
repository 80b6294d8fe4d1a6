"""Whole programs in unchanged JAX and NumPyro, compiled with `gophax.install()` and without."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax.experimental.sparse import BCOO
from jax.scipy.sparse.linalg import cg
from jax.scipy.stats import multivariate_normal
from numpyro.infer import NUTS, SVI, Trace_ELBO
from numpyro.infer.util import initialize_model

from benchmarks import problems
from benchmarks.harness import Case, Contest, alike, both

KEY = jax.random.key(0)
rng = np.random.default_rng(0)


def normal(*shape: int) -> np.ndarray:
    return rng.standard_normal(shape, np.float32)


def likelihood(f: jax.Array, h: Any, readings: jax.Array) -> jax.Array:
    """The log-likelihood of a Kalman filter's readings, for the dynamics f and the sensors h."""
    sensors, states = h.shape

    def step(belief: Any, y: jax.Array) -> Any:
        mean, cov = f @ belief[0], f @ belief[1] @ f.T + q
        spread = h @ cov @ h.T + r
        gain = jnp.linalg.solve(spread, h @ cov).T
        belief = mean + gain @ (y - h @ mean), cov - gain @ spread @ gain.T
        return belief, multivariate_normal.logpdf(y, h @ mean, (spread + spread.T) / 2)

    q, r = 0.1 * np.eye(states, dtype=np.float32), np.eye(sensors, dtype=np.float32)
    return jax.lax.scan(step, (jnp.zeros(states), jnp.eye(states)), readings)[1].sum()


def kalman_data(states: int, steps: int, *batch: int) -> tuple[np.ndarray, ...]:
    f = 0.9 * np.linalg.qr(normal(*batch, states, states))[0]
    return f, normal(*batch, states // 2, states), normal(*batch, steps, states // 2)


def kalman(states: int) -> Contest:
    f, h, readings = kalman_data(states, 1000)
    return alike(jax.grad(lambda f, readings: likelihood(f, h, readings)), f, readings)


def kalman_filters(count: int, states: int) -> Contest:
    return alike(jax.vmap(jax.grad(likelihood)), *kalman_data(states, 50, count))


def trained(loss: Callable[..., jax.Array], shapes: list[tuple[int, ...]], x: Any) -> Contest:
    """The gradient of a network's loss with respect to weights of these shapes."""
    weights = [normal(*shape) / math.prod(shape[:-1]) ** 0.5 for shape in shapes]
    return alike(jax.grad(loss), weights, x)


def transformer(sequences: int, tokens: int, heads: int, width: int = 64) -> Contest:
    def loss(weights: list[jax.Array], x: jax.Array) -> jax.Array:
        for qkv, mix, up, down in (weights[:4], weights[4:]):
            parts = (jax.nn.standardize(x) @ qkv).reshape(sequences, tokens, 3, heads, -1)
            attended = jax.nn.dot_product_attention(*jnp.unstack(parts, axis=2), is_causal=True)
            x += attended.reshape(x.shape) @ mix
            x += jax.nn.gelu(jax.nn.standardize(x) @ up) @ down
        return (x**2).mean()

    layer = [(width, 3 * width), (width, width), (width, 4 * width), (4 * width, width)]
    return trained(loss, [*layer, *layer], normal(sequences, tokens, width))


def convolutional() -> Contest:
    def loss(weights: list[jax.Array], x: jax.Array) -> jax.Array:
        layout = ("NHWC", "HWIO", "NHWC")
        for kernel in weights[:2]:
            x = jax.lax.conv_general_dilated(x, kernel, (2, 2), "SAME", dimension_numbers=layout)
            x = jax.nn.relu(x)
        hidden = jax.nn.relu(x.reshape(len(x), -1) @ weights[2])
        return -jax.nn.log_softmax(hidden @ weights[3])[:, 0].mean()

    shapes = [(3, 3, 1, 16), (3, 3, 16, 32), (7 * 7 * 32, 64), (64, 10)]
    return trained(loss, shapes, normal(64, 28, 28, 1))


def gibbs(steps: int = 5000) -> Contest:
    def chain(key: jax.Array) -> jax.Array:
        def step(x: jax.Array, key: jax.Array) -> tuple[jax.Array, jax.Array]:
            x = jax.random.gamma(key, 1 + x / 2)
            return x, x

        return jax.lax.scan(step, jnp.float32(1), jax.random.split(key, steps))[1]

    # The stationary mean m satisfies m = 1 + m/2.
    return both(lambda x: np.testing.assert_allclose(x.mean(), 2, rtol=0.08), chain, KEY)


def conjugate_gradients(side: int) -> Contest:
    def solve(a: BCOO, b: jax.Array) -> jax.Array:
        return cg(lambda x: a @ x, b, tol=0, maxiter=60)[0]

    return alike(solve, problems.laplacian(side, shift=0.001), normal(side * side), tolerance=1e-2)


def row_sums(side: int) -> Contest:
    return alike(lambda a: a.sum(1).todense(), problems.laplacian(side))


def fit(model: Any, guide: Any, data: Any, steps: int, check: Callable[[Any], object]) -> Contest:
    """Steps of NumPyro's SVI. `check` gets the fitted parameters and the loss at each step."""
    svi = SVI(model, guide, numpyro.optim.Adam(0.02), Trace_ELBO())

    def run(state: Any, data: Any) -> Any:
        state, losses = jax.lax.scan(lambda s, _: svi.update(s, data), state, length=steps)
        return svi.get_params(state), losses

    return both(check, run, svi.init(KEY, data), data)


def positive(name: str, start: Any) -> jax.Array:
    return numpyro.param(name, start, constraint=dist.constraints.positive)


def coin() -> Contest:
    def model(tosses: jax.Array) -> None:
        p = numpyro.sample("p", dist.Beta(10.0, 10.0))
        numpyro.sample("tosses", dist.Bernoulli(p), obs=tosses)

    def guide(_: jax.Array) -> None:
        numpyro.sample("p", dist.Beta(positive("a", 15.0), positive("b", 15.0)))

    def check(result: Any) -> None:
        a, b = result[0]["a"], result[0]["b"]
        # The exact posterior is Beta(18, 12).
        np.testing.assert_allclose(a / (a + b), 18 / 30, atol=0.07)

    return fit(model, guide, np.repeat(np.array([1, 0], np.float32), [8, 2]), 2000, check)


def deep_exponential_family(faces: int = 100, pixels: int = 1024) -> Contest:
    """Ranganath, Tang, Charlin and Blei (2015), with three sparse gamma layers."""
    widths = [100, 40, 15, pixels]
    shapes = {f"z{i}": (faces, widths[i]) for i in range(3)}
    shapes |= {f"w{i}": (widths[i], widths[i + 1]) for i in range(3)}

    def model(counts: jax.Array) -> None:
        mean = jnp.ones(shapes["z0"])
        for i in range(3):
            z = numpyro.sample(f"z{i}", dist.Gamma(0.1, 0.1 / mean).to_event(2))
            prior = dist.Gamma(0.1, 0.3).expand(shapes[f"w{i}"]).to_event(2)
            mean = z @ numpyro.sample(f"w{i}", prior)
        numpyro.sample("counts", dist.Poisson(mean).to_event(2), obs=counts)

    def guide(_: jax.Array) -> None:
        for name, shape in shapes.items():
            a = positive(f"a_{name}", jnp.ones(shape))
            rate = positive(f"b_{name}", jnp.full(shape, 10.0))
            numpyro.sample(name, dist.Gamma(a, rate).to_event(2))

    def check(result: Any) -> None:
        np.testing.assert_allclose(result[1], contest.peers["without"]()[1], rtol=0.25)

    counts = rng.poisson(1, (faces, pixels)).astype(np.float32)
    contest = fit(model, guide, counts, 3, check)
    return contest


def nuts(model: Any, data: Any, draws: int = 20) -> Contest:
    """The step size is so small that every tree is full, so `install()` cannot change the work."""
    start = initialize_model(KEY, model, model_args=(data,)).param_info.z
    kernel = NUTS(
        model, step_size=1e-3, adapt_step_size=False, adapt_mass_matrix=False, max_tree_depth=6
    )
    state = kernel.init(KEY, 0, start, (data,), {})

    def run(state: Any, data: Any) -> Any:
        def step(state: Any, _: None) -> Any:
            state = kernel.sample(state, (data,), {})
            return state, (state.potential_energy, state.num_steps)

        return jax.lax.scan(step, state, length=draws)[1]

    return alike(run, state, data, tolerance=1e-2)


def correlations(n: int = 5) -> Contest:
    def model(y: jax.Array) -> None:
        scale = numpyro.sample("scale", dist.HalfNormal(jnp.ones(n)))
        factor = scale[:, None] * numpyro.sample("factor", dist.LKJCholesky(n, 2.0))
        numpyro.sample("y", dist.MultivariateNormal(0.0, scale_tril=factor), obs=y)

    return nuts(model, normal(100, n))


def spatial(side: int = 10) -> Contest:
    precision = problems.laplacian(side, shift=0)

    def model(counts: jax.Array) -> None:
        field = numpyro.sample("field", dist.Normal(0, 10).expand([side * side]))
        numpyro.factor("icar", -0.5 * field @ (precision @ field))
        numpyro.sample("counts", dist.Poisson(jnp.exp(field)), obs=counts)

    return nuts(model, rng.poisson(3, side * side).astype(np.float32))


def material_points(particles: int = 100_000, side: int = 32) -> Contest:
    """The stress of snow (Stomakhin et al., 2013), and its transfer to the nearest node."""

    def step(deformation: jax.Array, gradient: jax.Array, cells: jax.Array) -> Any:
        u, s, vh = jnp.linalg.svd(deformation + 1e-3 * gradient @ deformation)
        s = s.clip(0.975, 1.0075)
        volume = s.prod(-1, keepdims=True)
        principal = 2 * (s - 1) * s + (volume - 1) * volume
        stress = (u * principal[:, None]) @ u.mT
        return (u * s[:, None]) @ vh, jax.ops.segment_sum(stress, cells, side**3)

    deformation = np.eye(3, dtype=np.float32) + 0.02 * normal(particles, 3, 3)
    return alike(step, deformation, normal(particles, 3, 3), rng.integers(0, side**3, particles))


def assembly(side: int = 200) -> Contest:
    """The stiffness matrix of linear triangles on a perturbed grid."""
    nodes = np.arange(side * side, dtype=np.int32).reshape(side, side)
    a, b, c, d = nodes[:-1, :-1], nodes[:-1, 1:], nodes[1:, 1:], nodes[1:, :-1]
    triangles = np.concatenate([np.stack(t, -1).reshape(-1, 3) for t in [(a, b, c), (a, c, d)]])
    points = np.stack(np.divmod(nodes.ravel(), side), -1) + 0.1 * normal(side * side, 2)

    def element(corners: jax.Array) -> jax.Array:
        jacobian = corners[1:] - corners[0]
        slopes = jnp.linalg.solve(jacobian, jnp.array([[-1.0, 1, 0], [-1, 0, 1]]))
        return abs(jnp.linalg.det(jacobian)) / 2 * slopes.T @ slopes

    def assemble(points: jax.Array, triangles: jax.Array) -> Any:
        blocks = jax.vmap(element)(points[triangles])
        places = jnp.stack(jnp.broadcast_arrays(triangles[:, :, None], triangles[:, None]), -1)
        matrix = BCOO((blocks.ravel(), places.reshape(-1, 2)), shape=(side**2, side**2))
        return matrix.sum_duplicates(nse=7 * side**2, remove_zeros=False).data

    return alike(assemble, points.astype(np.float32), triangles)


CASES = [
    Case("gradient of a Kalman likelihood, 1,000 steps, 4 states", partial(kalman, 4), bar=0.95),
    Case("the same Kalman filter, 12 states", partial(kalman, 12), bar=0.95),
    Case("1,000 Kalman filters, 6 states, 50 steps", partial(kalman_filters, 1000, 6), bar=4),
    Case("200 Kalman filters, 12 states, 50 steps", partial(kalman_filters, 200, 12), bar=3),
    *[
        Case(
            f"transformer, {count} sequences of {tokens} tokens, heads of width {64 // heads}",
            partial(transformer, count, tokens, heads),
            bar=0.95,
        )
        for count, tokens, heads in [(16, 32, 4), (64, 8, 8), (64, 6, 16)]
    ],
    Case("gradient of a convolutional network, 64 images of 28×28", convolutional, bar=0.95),
    Case("Gibbs chain of 5,000 scalar gamma draws", gibbs, bar=0.9),
    *[
        Case(f"`cg`, 60 steps, {n}×{n} grid", partial(conjugate_gradients, n), bar=bar)
        for n, bar in [(10, 0.9), (55, 0.95), (500, 1.6)]
    ],
    *[Case(f"`A.sum(1)`, {n}×{n} grid", partial(row_sums, n), bar=1) for n in (55, 500)],
    Case("NumPyro SVI on a Beta coin, 2,000 steps", coin, bar=0.9),
    Case("NumPyro NUTS with an LKJ prior, 5×5", correlations, bar=0.9),
    Case("NumPyro NUTS with a sparse ICAR prior, 100 regions", spatial, bar=0.9),
    Case("NumPyro SVI on a gamma deep exponential family", deep_exponential_family),
    Case("a material point step, with an SVD for each of 100,000 particles", material_points),
    Case("finite element assembly, 79,202 triangles", assembly),
]
