"""A program that uses gophax can be exported, saved, and loaded in another process."""

from pathlib import Path

import numpy as np
import pytest

jax = pytest.importorskip("jax")

from jax.experimental import serialize_executable

from gophax import graph, linalg, random, sparse
from tests.spine import child
from tests.spine.catalog import (
    BATCH,
    CALLS,
    EDGES,
    ROWS,
    WEIGHTS,
    A,
    M,
    bcoo,
    coordinates,
    positive,
    with_gradient,
)

STORED = Path(__file__).with_name("stored.export")
KEY, MATRIX = np.uint32([0, 7]), (M[0][0], M[1][0])
SOURCES = ROWS.repeat(2) % 4

# Batches that are no batch axis of an op.
OTHER_BATCHES = {
    "draws from one key": (lambda a: random.beta(KEY, a, 2.0), positive(3)),
    "a shape of draws": (lambda df: random.t(KEY, df, df.shape), positive(3)),
    "right-hand sides": (lambda b: linalg.solve(A[0], b.T), positive(3)),
    "large matrices": (lambda a: linalg.inv(a + 200 * np.eye(129, dtype="f")), positive(129, 129)),
    "rows times a matrix": (lambda x: sparse.matmul(x, bcoo(*MATRIX)), positive(5)),
    "rows of a matrix": (
        lambda w, rows: sparse.take_dense(bcoo(w[0] * MATRIX[0], MATRIX[1]), rows),
        *(positive(), SOURCES),
    ),
    "sources": (lambda w, s: graph.distances(w[0], EDGES, s, 4, limit=9), WEIGHTS, SOURCES),
    "cells": (lambda c, s: graph.grid_distances(c[0], s), positive(3, 3), coordinates(3, 1)[:, 0]),
}


def exported(function, *args):
    (size,) = jax.export.symbolic_shape("size")
    specs = [jax.ShapeDtypeStruct((size, *x.shape[1:]), x.dtype) for x in args]
    return jax.export.export(jax.jit(function))(*specs)


def assert_same(got, expected):
    for x, y in zip(jax.tree.leaves(got), jax.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(x, y, rtol=2e-5, atol=2e-6, strict=True)


@pytest.mark.tracing
@pytest.mark.parametrize("name", CALLS | OTHER_BATCHES)
def test_a_batch_may_have_a_symbolic_size(name):
    function, *args = (CALLS | OTHER_BATCHES)[name]
    function, some = with_gradient(function), [x[: BATCH - 3] for x in args]
    assert_same(exported(function, *args).call(*some), jax.jit(function)(*some))


def test_a_sparse_axis_may_not():
    with pytest.raises(ValueError, match="only the size of a batch may be symbolic"):
        exported(lambda rows: sparse.take(bcoo(*MATRIX), rows, nse=56).data, SOURCES)


def every_area(w):
    """stored.export holds this, as the release at commit 7dbb72b exported it."""

    def loss(w):
        a = bcoo(w[..., :3], np.broadcast_to(np.int32([[0, 1], [1, 1], [4, 0]]), (1, 3, 2)))
        return (
            linalg.slogdet(w[:, :4].reshape(-1, 2, 2) + np.eye(2, dtype="f"))[1].sum()
            + random.gamma(KEY, w).sum()
            + graph.distances(w, EDGES, 0, 4).sum()
            + sparse.reduce_sum(sparse.multiply(a, a), 2).sum()
        )

    return jax.value_and_grad(loss)(w)


def test_saved_programs_load_in_a_fresh_process(tmp_path):
    compiled = jax.jit(every_area).lower(WEIGHTS).compile()
    (tmp_path / "executable").write_bytes(serialize_executable.serialize(compiled)[0])
    (tmp_path / "export").write_bytes(exported(every_area, WEIGHTS).serialize())
    np.save(tmp_path / "weights", WEIGHTS)
    child.run(f"""
        import jax
        from pathlib import Path
        from jax.experimental.serialize_executable import deserialize_and_load

        os.chdir({str(tmp_path)!r})
        gophax.register()
        trees = jax.tree.structure(((0,), {{}})), jax.tree.structure((0, 0))
        programs = [deserialize_and_load(Path("executable").read_bytes(), *trees)]
        for file in ("export", {str(STORED)!r}):
            programs.append(jax.export.deserialize(bytearray(Path(file).read_bytes())).call)
        np.save("slopes", [program(np.load("weights.npy"))[1] for program in programs])
    """)
    assert_same(list(np.load(tmp_path / "slopes.npy")), [compiled(WEIGHTS)[1]] * 3)
