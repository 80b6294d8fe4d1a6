"""Trains a graph network on sampled subgraphs, in unchanged JAX code with `gophax.install()`.

Each node of a graph with hubs belongs to a community, and has features that only hint at which.
A training step draws nodes by short random walks, takes the subgraph among them as
`A[nodes][:, nodes]`, and fits two layers of graph convolution to it. Without `install()`, that
indexing would ask for terabytes of memory.
"""

import argparse
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse
from jax.experimental.sparse import BCOO
from tqdm import trange

import gophax

COMMUNITIES, FEATURES, HIDDEN, DEGREE = 8, 32, 32, 10
WALKS, WALK_LENGTH = 128, 8


def communities(nodes: int, rng: np.random.Generator) -> tuple[Any, Any]:
    """A symmetric graph whose degrees follow a power law, and each node's community. Four edges
    in five stay within a community."""
    edges, members = nodes * DEGREE // 2, nodes // COMMUNITIES
    start = rng.integers(nodes, size=edges)
    elsewhere = rng.integers(COMMUNITIES, size=edges)
    community = np.where(rng.random(edges) < 0.8, start % COMMUNITIES, elsewhere)
    end = (members * rng.random(edges) ** 2).astype(int) * COMMUNITIES + community
    half = scipy.sparse.coo_array((np.ones(edges, np.float32), (start, end)), shape=(nodes, nodes))
    links = (half + half.T + scipy.sparse.eye_array(nodes)) > 0
    return links.astype(np.float32).tocsr(), np.arange(nodes) % COMMUNITIES


def walks(graph: Any, starts: Any, rng: np.random.Generator) -> Any:
    visited = [starts]
    for _ in range(WALK_LENGTH - 1):
        here = visited[-1]
        visited.append(graph.indices[rng.integers(graph.indptr[here], graph.indptr[here + 1])])
    return np.concatenate(visited)


def network(weights: list[jax.Array], a: BCOO, x: jax.Array) -> jax.Array:
    """Each layer takes the mean over a node and its neighbours."""
    degrees = a @ jnp.ones((a.shape[0], 1))
    hidden = jax.nn.relu(a @ (x @ weights[0]) / degrees)
    return a @ (hidden @ weights[1]) / degrees


@jax.jit
def step(
    weights: list[jax.Array], a: BCOO, x: jax.Array, labels: jax.Array, nodes: jax.Array
) -> tuple[list[jax.Array], jax.Array]:
    def loss(weights: list[jax.Array]) -> jax.Array:
        scores = jax.nn.log_softmax(network(weights, a[nodes][:, nodes], x[nodes]))
        # Only the labels of the first half of the nodes are known.
        known = nodes < len(x) // 2
        return -jnp.mean(scores[jnp.arange(len(nodes)), labels[nodes]], where=known)

    value, slopes = jax.value_and_grad(loss)(weights)
    return [w - 0.5 * slope for w, slope in zip(weights, slopes, strict=True)], value


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="use a small graph")
    nodes, steps = (4000, 40) if parser.parse_args().quick else (100_000, 300)
    gophax.install()

    rng = np.random.default_rng(0)
    graph, labels = communities(nodes, rng)
    hints = rng.normal(size=(COMMUNITIES, FEATURES))[labels] / 4
    x = jnp.asarray(hints + rng.normal(size=hints.shape), jnp.float32)
    a, on_device = BCOO.from_scipy_sparse(graph), jnp.asarray(labels)
    print(f"{nodes:,} nodes and {a.nse:,} entries; the largest hub has {graph.sum(1).max():,.0f}")

    sizes = (FEATURES, HIDDEN), (HIDDEN, COMMUNITIES)
    weights = [jnp.asarray(rng.normal(size=size) / size[0] ** 0.5, jnp.float32) for size in sizes]
    for _ in (progress := trange(steps, unit="subgraph")):
        sample = walks(graph, rng.integers(nodes, size=WALKS), rng)
        weights, loss = step(weights, a, x, on_device, sample)
        progress.set_postfix(loss=f"{loss:.3f}", refresh=False)

    guesses = np.asarray(jax.jit(network)(weights, a, x)).argmax(1)
    print(f"It is right for {np.mean((guesses == labels)[nodes // 2 :]):.0%} of the other nodes.")


if __name__ == "__main__":
    main()
