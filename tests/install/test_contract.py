"""The contract of docs/install.md, on generated programs, and on programs that once broke it."""

import functools
import re

import numpy as np
import pytest

jax = pytest.importorskip("jax")

import jax.numpy as jnp
from jax.experimental.sparse import BCOO, BCSR
from jax.export import export as export_imported_early
from jax.lax import random_gamma_grad as gradient_imported_early
from jax.numpy.linalg import det as det_imported_early
from jax.sharding import AxisType, NamedSharding
from jax.sharding import PartitionSpec as P

import gophax
from gophax._install.standing_in import suspended
from tests.install import programs, transforms
from tests.install.test_differential import assert_alike, outline
from tests.install.transforms import is_sparse
from tests.install.ways import taking

GENERATORS = [programs.sparse, programs.dense, programs.gamma]
ANY_TYPE = ["bool", "int8", "int32", "float16", "bfloat16", "float32", "complex64"]
WAYS = ["kernel", "small"]

pytestmark = [
    pytest.mark.tracing,
    pytest.mark.filterwarnings(
        "ignore::FutureWarning", "ignore::DeprecationWarning", "ignore:Casting complex"
    ),
]


@pytest.fixture(autouse=True, scope="module")
def installed():
    with gophax.install():
        yield


@pytest.fixture(params=WAYS, scope="module")
def way(request):
    jax.clear_caches()
    with taking(request.param):
        yield WAYS.index(request.param)
    jax.clear_caches()


def in_jax(function, *args):
    """What a call gives without the hooks, or None if JAX refuses it."""
    with suspended(True):
        try:
            return [jax.block_until_ready(function(*args))]
        except Exception:
            return None


def types(results):
    return [(outline(x), getattr(x, "nse", 0)) for x in jax.tree.leaves(results, is_sparse)]


def assert_types_fit(got, expected, title):
    assert jax.tree.structure(got) == jax.tree.structure(expected), title
    for (ours, nse), (theirs, most) in zip(types(got), types(expected), strict=True):
        assert ours == theirs and nse <= most, title


def lowered(function, *args):
    return jax.jit(lambda *args: function(*args)).lower(*args)


def check_types(generate, seed):
    title, function, make = generate(seed, ANY_TYPE)
    if expected := in_jax(lowered, function, *make(0)):
        assert_types_fit(lowered(function, *make(0)).out_info, expected[0].out_info, title)
    return bool(expected)


@pytest.mark.parametrize("generate", GENERATORS)
def test_what_jax_can_lower_keeps_its_types(generate, way):
    count = 12 if generate is programs.gamma else 42
    assert sum(check_types(generate, count * way + seed) for seed in range(count)) > count // 4


def check_transform(generate, transform, seed):
    title, function, make = generate(seed, ["float32"])
    run = functools.partial(transforms.EVERY[transform], lambda *args: function(*args), *make(0))
    if expected := in_jax(run):
        try:
            assert_alike(run(), expected[0])
        except Exception as error:
            error.add_note(title)
            raise
    return bool(expected)


@pytest.mark.parametrize("transform", transforms.EVERY)
def test_what_runs_in_jax_runs_and_agrees(transform, way):
    first = 100 * (list(transforms.EVERY).index(transform) * len(WAYS) + way)
    tried = [
        any(check_transform(generate, transform, seed) for seed in range(first, first + 4))
        for generate in (programs.sparse, programs.dense if way else programs.gamma)
    ]
    assert any(tried) or transform in ("linear_transpose", "jet")  # which JAX has for few programs


def check_eager(seed):
    title, function, make = programs.sparse(seed, ["float32", "int32"])
    if not in_jax(lowered, function, *make(0)):
        return False
    traced = jax.jit(function)(*make(0))
    for data in (0, 1):
        args = jax.tree.map(jnp.array, make(data))
        result, theirs = function(*args), in_jax(function, *args)[0]
        assert types(result) == types(traced), title
        assert addresses(result) & addresses(args) <= addresses(theirs), title
        assert not is_sparse(result) or vars(result).keys() == vars(theirs).keys(), title
    return True


def addresses(arrays):
    return {x.unsafe_buffer_pointer() for x in jax.tree.leaves(arrays) if x.size}


def test_types_depend_neither_on_data_nor_on_jit_and_no_result_holds_an_argument(way):
    assert sum(check_eager(8 * way + seed) for seed in range(8)) > 2


def scattered(seed, n=400, nse=600):
    rng = np.random.default_rng(seed)
    return BCOO(
        (rng.random(nse, np.float32), rng.integers(n, size=(nse, 2), dtype="i4")), shape=(n, n)
    )


def test_eager_products_can_be_stacked():
    a, b = scattered(0), scattered(1)
    stacked = jax.tree.map(lambda *buffers: jnp.stack(buffers), a @ b, b @ a)
    assert stacked.data.shape == (2, 400 * 400)
    for x, y in ((a, b), (BCSR.from_bcoo(a), BCSR.from_bcoo(b))):
        assert (x @ y).nse == jax.eval_shape(lambda x, y: x @ y, x, y).nse
    rows = np.arange(300)
    assert a[rows].nse == b[rows].nse == 400 and a[:, rows].nse == b[:, rows].nse == 300 * 400


def test_a_result_can_be_a_carry_wherever_it_can_in_jax():
    a, one = scattered(0, 300, 100), scattered(1, 300, 1)
    full = scattered(2, 300, 300 * 300)

    def powers():
        product = jax.lax.fori_loop(0, 1, lambda _, p: p @ a, full)
        return product, jax.lax.fori_loop(0, 2, lambda _, p: p * one, a)

    assert types(jax.eval_shape(powers)) == types(in_jax(jax.eval_shape, powers)[0])


def test_control_flow_is_jaxs_own():
    runs = []

    def nested(depth):
        if depth:
            return jax.lax.cond(True, lambda: nested(depth - 1), lambda: 0)
        runs.append(depth)
        raise TypeError("the user's own")

    with pytest.raises(TypeError, match="the user's own"):
        nested(8)
    assert len(runs) == 1
    for name in ("scan", "while_loop", "fori_loop", "cond", "switch"):
        assert getattr(jax.lax, name) is getattr(jax._src.lax.control_flow, name)


def test_rows_outlive_their_donated_matrix():
    a, rows, columns = scattered(0, nse=5000), np.arange(300), np.arange(50)
    expected = a.todense()[:300, :50]
    part = a[rows]
    jax.jit(lambda a: a * 2, donate_argnums=0)(a)
    assert a.data.is_deleted()
    np.testing.assert_allclose(part[:, columns].todense(), expected, rtol=1e-6)


def aligned(values):
    """JAX reads such an array where it lies, and may do so after the call has returned."""
    memory = np.zeros(values.nbytes + 64, np.uint8)
    x = memory[-memory.ctypes.data % 64 :][: values.nbytes].view(values.dtype)
    x[:] = values
    return x


@pytest.mark.parametrize(
    "call",
    [lambda a, j: a[j], lambda a, j: a[:, j], lambda a, j: a @ j, lambda a, j: a.__rmatmul__(j)],
)
def test_a_numpy_argument_may_change_right_after_the_call(call, way):
    a, j = scattered(0, 32), aligned(np.arange(32, dtype=np.int32))
    expected = call(a.todense(), np.arange(32))
    # The call has to wait for this, and so is still to run when its argument changes.
    slow = jax.jit(lambda x: x + 0 * jnp.sin(jnp.arange(3e6) * x[0]).sum())
    for _ in range(2):  # the first compiles
        j[:] = np.arange(32)
        result = call(BCOO((slow(a.data), a.indices), shape=a.shape), j)
        j[:] = j[::-1]
        np.testing.assert_allclose(
            result.todense() if is_sparse(result) else result, expected, 1e-5
        )


def test_a_name_imported_early_is_reached():
    a = scattered(0, 40, 30)
    product = jax.jit(lambda a: (a @ a * a)[np.arange(3)].todense())
    with taking("kernel"):
        assert "@gophax_" in product.lower(a).as_text()
        assert "@gophax_" not in export_imported_early(product)(a).mlir_module()
    assert det_imported_early(jnp.full((3, 3), 1e4) + jnp.eye(3)) == pytest.approx(30001, 1e-2)
    assert gradient_imported_early(*np.float32([27708268, 27708266])) == pytest.approx(1, 1e-6)


def collectives(function, *args):
    text = lowered(function, *args).compile().as_text()
    return set(re.findall(r" (all-\w+|all-to-all|collective-\w+|reduce-scatter)[\w-]*\(", text))


SPLIT = {  # each with the sharding of its two arguments
    "columns of a product": (lambda a, x: a @ x, P(), P(None, "x")),
    "entries of a product": (lambda a, x: a @ x, P("x"), P()),
    "rows to take": (lambda a, x: a[x[:, 0].astype(int)].todense(), P(), P("x")),
    "a batch of vectors": (lambda a, x: jax.vmap(lambda v: a @ v)(x.T), P(), P(None, "x")),
    "a batch of solves": (lambda _, x: jnp.linalg.inv(x.reshape(-1, 2, 2)), P(), P("x")),
    "gammainc": (lambda _, x: jax.scipy.special.gammainc(x, x), P(), P("x")),
}


@pytest.mark.parametrize("name", SPLIT)
def test_a_program_gains_no_collective(name, way):
    function, *specs = SPLIT[name]
    mesh = jax.make_mesh((4,), ("x",), axis_types=(AxisType.Auto,))
    args = scattered(0, 8, 16), np.ones((8, 4), np.float32)
    split = jax.device_put(args, tuple(NamedSharding(mesh, spec) for spec in specs))
    assert collectives(function, *split) <= in_jax(collectives, function, *split)[0]
    each = jax.shard_map(function, mesh=mesh, in_specs=(P(), P()), out_specs=P(), check_vma=False)
    assert collectives(each, *args) == set()


def test_sharded_rows_are_made_dense_on_their_own_devices():
    mesh = jax.make_mesh((4,), ("x",), axis_types=(AxisType.Auto,))
    rows = jax.device_put(np.arange(64, dtype=np.int32) % 8, NamedSharding(mesh, P("x")))
    with taking("kernel"):
        assert collectives(lambda a, i: a[i].todense(), scattered(0, 8, 16), rows) == set()


def test_negative_coordinates_wrap_at_every_size(way):
    a = BCOO((np.float32([1, 2, 4]), np.int32([[-1, -2], [0, -3], [1, 1]])), shape=(3, 3))
    x, i = np.float32([[2, 0, 0], [0, 4, 0], [0, 1, 0]]), np.int32([1, 0, 2])
    for index in (i, (slice(None), i), (i, i), (slice(1, None), i), (i, slice(None, None, 2))):
        np.testing.assert_array_equal(jax.jit(lambda a, k=index: a[k].todense())(a), x[index])


@pytest.mark.parametrize("kind", [TypeError, ValueError])
def test_no_hook_swallows_an_error(kind, monkeypatch):
    def broken(*_, **__):
        raise kind("a bug")

    monkeypatch.setattr(gophax._core.jax.primitive, "bind", broken)
    a = scattered(0, 7, 11)
    for call in (lambda: jnp.linalg.inv(jnp.ones((11, 7, 7))), lambda: a @ jnp.ones(7), a.todense):
        with pytest.raises(kind, match="a bug"):
            call()


def test_the_log_says_what_was_taken_and_why_not(monkeypatch, capsys):
    def log(function, *shape):
        jax.clear_caches()
        lowered(function, np.ones(shape, np.float32))
        return capsys.readouterr().err

    assert log(jnp.linalg.inv, 500, 4, 4) == ""
    monkeypatch.setenv("GOPHAX_LOG", "1")
    with taking("kernel"):
        assert log(jnp.linalg.inv, 500, 4, 4).splitlines() == [
            "gophax: numpy.linalg.inv(float32[500,4,4]): taken",
            "gophax: inv(float32[500,4,4]): a kernel, as it pays",
        ]
        declined = "inv(float32[200,200]): left to JAX, as no kernel takes matrices of this size"
        assert declined in log(jnp.linalg.inv, 200, 200)
    with taking("small"):
        assert re.search(
            r"XLA's operations, as .* kernel pays from \d", log(jnp.linalg.cholesky, 4, 4)
        )
