"""No program hangs or aborts on several devices, whether its input is good or bad."""

from pathlib import Path

import numpy as np
import pytest

jax = pytest.importorskip("jax")

import jax.numpy as jnp
from jax.experimental.sparse import BCOO, BCSR
from jax.experimental.sparse.linalg import spsolve

import gophax
from gophax import graph, sparse
from gophax._core.jax import marks
from tests.spine.catalog import EDGES, WEIGHTS
from tests.spine.child import run

MESH = jax.sharding.Mesh(jax.devices()[:2], ("x",))


def shard_map(function):
    """Maps a function over two devices, as `pmap` does."""

    def on_shard(*args):
        return jax.tree.map(lambda y: y[None], function(*[x[0] for x in args]))

    specs = {"in_specs": jax.P("x"), "out_specs": jax.P("x"), "check_vma": False}
    return jax.jit(jax.shard_map(on_shard, mesh=MESH, **specs))


mappings = pytest.mark.parametrize("mapping", [jax.pmap, shard_map])


def has_collective(function, *args):
    return "all-" in function.lower(*args).compile().as_text()


@mappings
def test_shards_may_loop_for_different_numbers_of_turns(mapping):
    matrix = 3 * np.eye(40, dtype="f") - np.eye(40, k=1, dtype="f")
    a = BCSR.fromdense(matrix)

    def repeat(turns, b):
        def solve(state):
            return state[0] + 1, spsolve(a.data, a.indices, a.indptr, state[1])

        return jax.lax.while_loop(lambda state: state[0] < turns, solve, (0, b))[1]

    args = np.int32([1, 3]), np.ones((2, 40), "f")
    with gophax.install("sparse"):
        program = mapping(repeat)
        assert "@gophax" in program.lower(*args).as_text() and not has_collective(program, *args)
        got = program(*args)
    expected = [np.linalg.matrix_power(matrix.astype(float), -n).sum(1) for n in (1, 3)]
    np.testing.assert_allclose(got, expected, rtol=1e-5)


def test_numpyro_runs_chains_in_parallel():
    numpyro = pytest.importorskip("numpyro")
    design = BCOO.fromdense(np.tile(np.eye(2, dtype="f"), (50, 1)))

    def model():
        w = numpyro.sample("w", numpyro.distributions.Normal(jnp.zeros(2), 1))
        scaled = BCOO((design.data * w[design.indices[:, 1]], design.indices), shape=design.shape)
        # gophax's own function always runs its kernel, whatever `install()` chooses.
        means = (scaled.todense() + sparse.todense(scaled)).sum(1) / 2
        numpyro.sample("y", numpyro.distributions.Normal(means, 0.5), obs=jnp.full(100, 2.0))

    options = {"num_warmup": 60, "num_samples": 60, "num_chains": 2, "progress_bar": False}
    with gophax.install("sparse"):
        mcmc = numpyro.infer.MCMC(numpyro.infer.NUTS(model), chain_method="parallel", **options)
        mcmc.run(jax.random.key(0), extra_fields=["num_steps"])
    steps = mcmc.get_extra_fields(group_by_chain=True)["num_steps"]
    assert not np.array_equal(*np.asarray(steps))
    np.testing.assert_allclose(np.mean(mcmc.get_samples()["w"], axis=0), 2, atol=0.1)


@mappings
def test_a_shard_with_bad_input_gets_nan_and_reaches_the_next_collective(mapping):
    def search(weights):
        distances = graph.distances(weights, EDGES, 0, 4)
        return distances, graph.predecessors(weights, EDGES, 0, 4), jax.lax.psum(distances, "x")

    weights = WEIGHTS[:2].copy()
    weights[1, 2] = np.nan
    program = jax.pmap(search, "x") if mapping is jax.pmap else mapping(search)
    distances, predecessors, total = map(np.asarray, program(weights))
    np.testing.assert_array_equal(distances[0], graph.distances(weights[0], EDGES, 0, 4))
    assert np.isnan(distances[1]).all() and np.isnan(total).all() and (predecessors[1] == -1).all()


@pytest.mark.parametrize("layout", [BCOO, BCSR])
def test_a_sparse_result_that_failed_shows_as_nan(layout):
    def square(dense):
        a = layout.fromdense(dense, nse=9)
        product = sparse.matmul(a, a, nse=3)
        return sparse.todense(product).sum(), product.todense().sum(), (product @ dense[0]).sum()

    for total in shard_map(square)(np.stack([np.eye(3, dtype="f"), np.ones((3, 3), "f")])):
        assert np.isfinite(total[0]) and np.isnan(total[1])


def test_one_device_under_shard_map_still_raises():
    program = jax.pmap(lambda w: graph.distances(w, EDGES, 0, 4))
    with pytest.raises(Exception, match="is NaN"):
        program(np.nan * WEIGHTS[:1]).block_until_ready()


def test_an_op_that_stands_in_for_jax_adds_no_collective():
    def search(weights):
        with marks.standing_in(True):
            return graph.distances(weights, EDGES, 0, 4)

    weights = jax.device_put(WEIGHTS, jax.NamedSharding(MESH, jax.P("x")))
    assert not has_collective(jax.jit(search), weights)
    assert np.isnan(jax.jit(search)(np.nan * weights)).all()


def test_the_cause_is_printed_once():
    program = """
        import jax
        os.dup2(1, 2)
        search = jax.pmap(lambda w: graph.distances(w, np.array([[0, 1], [1, 0]]), 0, 2))
        for _ in range(3):
            search(np.float32([[1, np.nan], [np.nan, 1]])).block_until_ready()
    """
    out = run(program, JAX_NUM_CPU_DEVICES="2")
    assert out.count("gophax.graph.distances: the weight of edge") == 1 and "returned NaN" in out


def test_an_export_whose_shards_agree_on_failures_still_loads():
    """sharded.export holds `graph.distances(weights, EDGES, 0, 4)` under a `shard_map` over two
    devices, as gophax 0.1.0 wrote it: with a deferred call and `gophax_check`."""
    gophax.register()
    stored = bytearray(Path(__file__).with_name("sharded.export").read_bytes())
    program, split = jax.export.deserialize(stored).call, jax.NamedSharding(MESH, jax.P("x"))
    got = program(jax.device_put(WEIGHTS, split))
    np.testing.assert_array_equal(got, graph.distances(WEIGHTS, EDGES, 0, 4))
    with pytest.raises(Exception, match="is NaN"):
        program(jax.device_put(np.nan * WEIGHTS, split)).block_until_ready()
