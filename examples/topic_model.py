"""Fits a Poisson topic model to minibatches of a large document-term matrix.

The count of term v in document d is Poisson with rate Σₖ θ[d, k] β[k, v], and each topic β[k]
sums to 1. Online EM needs those rates only where a count is not zero, so no step makes a dense
minibatch. The corpus is drawn from known topics, to show how well they are found.
"""

import argparse
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse
from jax.experimental.sparse import BCSR
from numpy.typing import NDArray
from tqdm import trange

from gophax import sparse

TOPICS, WORDS, BATCH = 16, 60, 1024  # true topics, words in a document, documents in a minibatch


def corpus(documents: int, topics: NDArray[np.float64], rng: np.random.Generator) -> BCSR:
    """Each document draws its words from two topics."""
    pairs = rng.integers(len(topics), size=(documents, 2))
    chosen = np.take_along_axis(pairs, rng.integers(2, size=(documents, WORDS)), 1).ravel()
    terms = np.empty_like(chosen)
    for k, topic in enumerate(topics):
        terms[chosen == k] = rng.choice(len(topic), np.sum(chosen == k), p=topic)
    places = np.arange(documents).repeat(WORDS), terms
    shape = documents, topics.shape[1]
    counts = scipy.sparse.coo_array((np.ones(len(terms), np.float32), places), shape=shape)
    return sparse.to_bcsr(sparse.from_scipy(counts))


@partial(jax.jit, donate_argnums=0)
def step(beta: jax.Array, counts: BCSR, rows: jax.Array, weight: float) -> tuple[jax.Array, ...]:
    """One step of online EM on the documents `rows`, with the step size `weight`. Return the new
    topics, and the batch's mean loss for a word."""
    batch = sparse.take(counts, rows, nse=BATCH * WORDS)

    def count_ratios(theta: jax.Array) -> BCSR:
        """Each count divided by its rate. The rates come in the order of the batch's entries."""
        rates = sparse.sampled_matmul(theta, beta, batch).data
        ratios = batch.data / jnp.maximum(rates, 1e-30)
        return BCSR((ratios, batch.indices, batch.indptr), shape=batch.shape)

    def improve(_: int, theta: jax.Array) -> jax.Array:
        return theta * sparse.matmul(count_ratios(theta), beta.T)

    theta = jax.lax.fori_loop(0, 10, improve, jnp.ones((BATCH, len(beta))))
    expected = beta * sparse.matmul(theta.T, count_ratios(theta)) + 1e-4
    mixtures = theta / theta.sum(1, keepdims=True)
    chances = sparse.sampled_matmul(mixtures, beta, batch).data
    loss = -jax.scipy.special.xlogy(batch.data, chances).sum() / batch.data.sum()
    return (1 - weight) * beta + weight * expected / expected.sum(1, keepdims=True), loss


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="use a small corpus")
    args = parser.parse_args()
    documents, terms, steps = (5000, 1000, 40) if args.quick else (100_000, 25_000, 300)

    rng = np.random.default_rng(0)
    truth = rng.dirichlet(np.full(terms, 0.02), TOPICS)
    counts = corpus(documents, truth, rng)
    print(f"{documents:,} documents, {terms:,} terms, {counts.nse:,} counts")

    # Fit twice as many topics as there are, so that two true topics seldom merge into one.
    beta = jnp.asarray(rng.dirichlet(np.full(terms, 10.0), 2 * TOPICS), jnp.float32)
    for i in (progress := trange(steps, unit="batch")):
        beta, loss = step(beta, counts, rng.integers(documents, size=BATCH), (i + 2) ** -0.5)
        progress.set_postfix(perplexity=f"{np.exp(loss):.0f}", refresh=False)

    overlap = np.minimum(truth[:, None], np.asarray(beta)).sum(-1).max(1)
    print(f"A true topic shares {np.median(overlap):.0%} of its mass with the nearest fitted one.")


if __name__ == "__main__":
    main()
