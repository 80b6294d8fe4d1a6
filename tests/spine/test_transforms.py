"""Every function gives the same answers on many devices, and by way of the host."""

import functools
from unittest import mock

import numpy as np
import pytest

jax = pytest.importorskip("jax")

from jax.interpreters import mlir
from jax.sharding import AxisType, NamedSharding
from jax.sharding import PartitionSpec as P

from gophax import graph, linalg, random
from gophax._core import library
from gophax._core.jax import lowering
from gophax._core.op import Op
from gophax._core.signature import DTYPES, signature_of
from gophax._gamma._density_rules import FORMULAS
from tests.spine.catalog import CALLS, EDGES, WEIGHTS, A, B, positive, with_gradient

MODES = ["auto", "explicit", "shard_map"]
BAD_WEIGHTS = WEIGHTS.copy()
BAD_WEIGHTS[5, 2] = np.nan


def mesh_for(mode, shape=(4,), names=("x",)):
    kind = AxisType.Explicit if mode == "explicit" else AxisType.Auto
    return jax.make_mesh(shape, names, axis_types=(kind,) * len(shape))


def spread(mode, function):
    if mode == "shard_map":
        return jax.shard_map(function, in_specs=P("x"), out_specs=P("x"))
    return function


def run_sharded(mode, function, *args):
    """Runs function on arguments split four ways, and checks that nothing is gathered."""
    with jax.set_mesh(mesh_for(mode)):
        args = jax.device_put(args, P("x"))
        compiled = jax.jit(function).lower(*args).compile()
        assert "all-gather" not in compiled.as_text()
        return jax.block_until_ready(compiled(*args))


@functools.cache
def on_one_device(name):
    function, *args = CALLS[name]
    return jax.jit(with_gradient(function))(*args)


def assert_same(got, expected):
    # XLA's own arithmetic round a kernel may fuse differently at another size.
    for x, y in zip(jax.tree.leaves(got), jax.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(x, y, rtol=2e-5, atol=2e-6, strict=True)


@pytest.fixture
def host_path(monkeypatch):
    monkeypatch.setattr(lowering, "NATIVE_PLATFORMS", set())
    jax.clear_caches()
    yield
    jax.clear_caches()


def test_the_catalog_is_complete():
    import gophax

    areas = ["sparse", "linalg", "random", "special", "graph"]
    public = {f"{a}.{f}" for a in areas for f in getattr(gophax, a).__all__ if f.islower()}
    unbatched = {"sparse.from_scipy", "graph.edge_list", "graph.grid_edges", "graph.grid_steps"}
    assert public - set(CALLS) == unbatched


@pytest.mark.tracing
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", CALLS)
def test_a_sharded_batch_is_not_gathered(name, mode):
    function, *args = CALLS[name]
    got = run_sharded(mode, with_gradient(spread(mode, function)), *args)
    assert_same(got, on_one_device(name))


@pytest.mark.parametrize("mode", ["auto", "explicit"])
def test_draws_from_one_key_do_not_depend_on_the_sharding(mode):
    def draw(a):
        return random.gamma(jax.random.key(3), a)

    a = positive(5)
    np.testing.assert_array_equal(run_sharded(mode, draw, a), draw(a))


@pytest.mark.parametrize("mode", MODES)
def test_a_shared_operand_gets_the_whole_gradient(mode):
    solve = linalg.solve
    if mode == "shard_map":
        solve = jax.shard_map(solve, in_specs=(P(), P("x")), out_specs=P("x"))

    def gradient(solve, b):
        return jax.grad(lambda a: (solve(a, b) ** 2).sum())(A[0])

    got = run_sharded(mode, functools.partial(gradient, solve), B)
    assert_same(got, gradient(linalg.solve, jax.numpy.asarray(B)))


@pytest.mark.parametrize(
    ("a_spec", "b_spec"),
    [(P("x"), P(None, "y")), (P(), P("y", "x")), (P(("y", "x")), P()), (P("x", None, "y"), P())],
)
@pytest.mark.parametrize("mode", ["auto", "explicit"])
def test_operands_may_be_split_differently(mode, a_spec, b_spec):
    a = positive(1, 4, 4) + 8 * np.eye(4, dtype=np.float32)
    b = positive(6, 4, 1)
    with jax.set_mesh(mesh_for(mode, (2, 2), ("x", "y"))):
        got = jax.jit(linalg.solve)(jax.device_put(a, a_spec), jax.device_put(b, b_spec))
    np.testing.assert_array_equal(got, linalg.solve(a, b))
    np.testing.assert_allclose(a @ np.asarray(got), b, rtol=1e-5)


def distances(weights):
    return graph.distances(weights, EDGES, 0, 4)


def test_an_uneven_split_is_not_padded():
    split = NamedSharding(mesh_for("auto"), P("x"))
    got = jax.jit(lambda w: distances(jax.lax.with_sharding_constraint(w, split)))(WEIGHTS[:6])
    np.testing.assert_array_equal(got, distances(WEIGHTS[:6]))


def in_scan(weights):
    def step(total, _):
        return total + jax.jit(distances)(weights), None

    return jax.lax.scan(step, 0 * weights[:, :4], length=2)[0]


@pytest.mark.parametrize("function", [distances, in_scan])
@pytest.mark.parametrize("mode", ["auto", "explicit"])
def test_bad_input_on_one_shard_raises(mode, function):
    with jax.set_mesh(mesh_for(mode)):
        total = jax.jit(lambda w: function(w).sum())
        good = total(jax.device_put(WEIGHTS, P("x")))
        with pytest.raises(Exception, match=r"gophax\.graph\.distances.*NaN"):
            total(jax.device_put(BAD_WEIGHTS, P("x"))).block_until_ready()
        assert total(jax.device_put(WEIGHTS, P("x"))) == good


def test_shards_may_take_different_branches():
    def some(weights):
        odd = jax.lax.axis_index("x") % 2 == 1
        return jax.lax.cond(odd, distances, lambda w: w[:, :4], weights)

    got = run_sharded("shard_map", spread("shard_map", some), WEIGHTS)
    odd = np.arange(8)[:, None] // 2 % 2 == 1
    np.testing.assert_array_equal(got, np.where(odd, distances(WEIGHTS), WEIGHTS[:, :4]))


@pytest.mark.tracing
def test_the_host_path_gives_the_same_answers(request):
    expected = {name: on_one_device(name) for name in CALLS}
    request.getfixturevalue("host_path")
    for name, (function, *args) in CALLS.items():
        lowered = jax.jit(with_gradient(function)).lower(*args)
        assert "custom_call @gophax" not in lowered.as_text(), name
        assert_same(lowered.compile()(*args), expected[name])


@pytest.mark.usefixtures("host_path")
@pytest.mark.parametrize("mode", MODES)
def test_the_host_path_gives_nan_for_bad_input_on_many_devices(mode):
    with jax.set_mesh(mesh_for(mode)):
        got = np.asarray(jax.jit(spread(mode, distances))(jax.device_put(BAD_WEIGHTS, P("x"))))
    assert np.isnan(got[4:6]).all()
    if mode == "shard_map":
        np.testing.assert_array_equal(got[:4], distances(WEIGHTS[:4]))
    with pytest.raises(Exception, match=r"gophax\.graph\.distances.*NaN"):
        jax.jit(distances)(BAD_WEIGHTS).block_until_ready()


def trace_op(name):
    """Traces an op on operands whose every axis has size 2."""
    signature = signature_of(name)
    types = dict(zip(signature.variables, signature.types[0], strict=True))
    keywords = {p: () if kind == "ints" else 0 for p, kind in signature.params.items()}
    keywords |= types | {n: 2 for x in signature.results for n in x.core if isinstance(n, str)}
    specs = [
        jax.ShapeDtypeStruct(
            (2, *(2 if isinstance(n, str) else n for n in x.core)),
            types.get(x.dtype) or DTYPES[x.dtype],
        )
        for x in signature.args
    ]
    return jax.jit(functools.partial(Op(name, name), **keywords)).trace(*specs)


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize(
    ("platform", "callback"), [("cuda", "python_gpu_callback"), ("tpu", "stablehlo.send")]
)
def test_every_op_lowers_for_other_platforms(platform, callback):
    # The formulas of stats stay on the device, which tests/gamma/test_stats.py checks.
    names = sorted(set(library.table()) - {"dirichlet_log_ratio", *(op.name for op in FORMULAS)})
    for name in names:
        traced = trace_op(name)
        assert "callback" in traced.lower(lowering_platforms=(platform,)).as_text(), name
    # With a stand-in for that platform's client, JAX emits the platform's own callback.
    with mock.patch.object(mlir.ModuleContext, "get_backend"):
        for name in names:
            text = trace_op(name).lower(lowering_platforms=(platform,)).as_text()
            assert callback in text, name
