"""The gamma family under JAX's transforms, keys and shardings."""

import inspect

import numpy as np
import pytest

from gophax import random, special

jax = pytest.importorskip("jax")
jnp = jax.numpy
P = jax.sharding.PartitionSpec

A = np.linspace(0.2, 9, 32, dtype=np.float32).reshape(4, 8)


def every_sampler(key, a):
    names = ("gamma", "loggamma", "dirichlet", "logdirichlet", "chisquare", "t")
    return [getattr(random, name)(key, a) for name in names] + [random.beta(key, a, 2.0)]


def every_function(a, x):
    return [
        getattr(special, name)(*((a, 2.5, x) if name.startswith("beta") else (a, x)))
        for name in special.__all__
    ]


def mesh(kind):
    return jax.make_mesh((2, 2), ("i", "j"), (getattr(jax.sharding.AxisType, kind),) * 2)


@pytest.mark.parametrize("name", sorted(set(random.__all__) - {"logdirichlet"}))
def test_signatures_are_those_of_jax(name):
    ours, theirs = (inspect.signature(getattr(m, name)).parameters for m in (random, jax.random))
    # Older JAX has no `method` or `out_sharding`, and its `t` has `shape=()`.
    kept = [
        p for p in ours.values() if p.name not in ("method", "out_sharding") or p.name in theirs
    ]
    assert [(p.name, p.kind, p.default) for p in kept] == [
        (p.name, p.kind, None if p.default == () else p.default) for p in theirs.values()
    ]


def test_every_method_is_exact():
    assert random.gamma(0, 2.0, method="approximate") == random.gamma(0, 2.0)
    with pytest.raises(ValueError, match=r"random\.beta: method is 'fast'"):
        random.beta(0, 2.0, 2.0, method="fast")


def test_jax_and_numpy_agree(x64):
    a = A.astype(float)
    found = jax.jit(lambda key: every_sampler(key, a) + every_function(jnp.asarray(a), 0.3))(
        jax.random.key(5)
    )
    wanted = every_sampler(5, a) + every_function(a, 0.3)
    np.testing.assert_allclose(found, wanted, rtol=1e-14, strict=True)


def test_kinds_of_key():
    wanted = random.gamma(5, A, dtype=np.float32)
    for key in (jax.random.key(5), jax.random.PRNGKey(5), 5, np.uint32([0, 5])):
        found = random.gamma(key, jnp.asarray(A))
        assert isinstance(found, jax.Array)
        np.testing.assert_array_equal(found, wanted, strict=True)
    first, second = (random.gamma(jax.random.key(seed, impl="rbg"), A) for seed in (1, 2))
    assert np.all(first != second)
    with pytest.raises(ValueError, match=r"Use jax\.vmap"):
        random.gamma(jax.random.split(jax.random.key(0)), 1.0)
    with pytest.raises(TypeError, match="key is of type int32"):
        jax.jit(random.gamma)(0, 1.0)


def test_vmap_and_scan_equal_a_loop():
    keys = jax.random.split(jax.random.key(0), 4)
    one = jax.jit(every_sampler)
    wanted = np.array([[one(key, a) for a in A] for key in keys])
    nested = jax.jit(jax.vmap(jax.vmap(every_sampler, (None, 0)), (0, None)))
    found = np.moveaxis(nested(keys, A), 0, 2)
    np.testing.assert_array_equal(found[:, :, :2], wanted[:, :, :2])
    np.testing.assert_allclose(found, wanted, rtol=1e-6)
    _, scanned = jax.lax.scan(lambda _, pair: (None, random.gamma(*pair)), None, (keys, A))
    np.testing.assert_array_equal(scanned, wanted[range(4), range(4), 0])


def test_vmap_over_keys_is_one_call():
    keys = jax.random.split(jax.random.key(0), 100)
    program = jax.jit(jax.vmap(lambda key: random.gamma(key, 2.0))).lower(keys).as_text()
    assert program.count("custom_call") == 1
    assert "while" not in program


def test_a_parameter_out_of_range_spoils_only_its_own_element():
    bad = A.copy()
    bad[1, 2], bad[3, 0] = -0.5, np.nan
    run = jax.jit(lambda a: every_sampler(jax.random.key(0), a) + every_function(a, 0.5))
    for k, (found, clean) in enumerate(zip(run(bad), run(A), strict=True)):
        spoiled = bad != A
        if k in (2, 3):  # a Dirichlet draw is a whole row
            spoiled = spoiled.any(-1, keepdims=True)
        np.testing.assert_array_equal(found, np.where(spoiled, np.nan, clean))
    assert jnp.isnan(random.beta(jax.random.key(0), 0.0, 1.0))


def test_dtypes_under_strict_promotion():
    key, half = jax.random.key(0), jnp.ones(3, jnp.bfloat16)

    def shapes():
        slope = jax.grad(lambda a: sum(x.sum() for x in every_sampler(key, a)))(jnp.asarray(A))
        return [
            slope,
            random.beta(key, half, 2, (5, 3)),
            random.dirichlet(key, [1, 2, 3], (5,), jnp.bfloat16),
            random.t(key, 3, (0, 2), jnp.float16),
            special.gammainc(half, 2.0),
            special.gamma_grad(jnp.arange(3), [[1], [2]]),
        ]

    with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        found = [x.str_short() for x in jax.make_jaxpr(shapes)().out_avals]
    assert found == [
        "float32[4,8]",
        "float32[5,3]",
        "bfloat16[5,3]",
        "float16[0,2]",
        "bfloat16[3]",
        "float32[2,3]",
    ]


def test_float32_stays_float32_with_x64(x64):
    def loss(a):
        key = jax.random.key(0)
        draws = random.t(key, a, dtype=a.dtype), random.beta(key, a, a, dtype=a.dtype)
        return sum(draws) + random.dirichlet(key, a, dtype=a.dtype) + special.gammaincinv(a, 0.5)

    assert "f64[4,8]" not in str(jax.make_jaxpr(jax.jacfwd(loss))(A))


def test_indices_of_a_huge_array_need_x64():
    def draw(key):
        return random.gamma(key, 1.0, (2**16, 2**17))

    with pytest.raises(ValueError, match="jax_enable_x64"):
        jax.eval_shape(draw, jax.random.key(0))
    with jax.enable_x64():
        assert "u64[65536,131072]" in str(jax.make_jaxpr(draw)(jax.random.key(0)))


@pytest.mark.parametrize("kind", ["Auto", "Explicit"])
@pytest.mark.parametrize("spec", [P("i", "j"), P(None, ("j", "i"))])
def test_sharded_draws_equal_those_of_one_device(kind, spec):
    def run(key, a):
        slope = jax.grad(lambda a: (random.t(key, a) + random.beta(key, a, 2.0)).sum())(a)
        return random.gamma(key, a), slope

    wanted = jax.jit(run)(jax.random.key(0), A)
    with jax.set_mesh(mesh(kind)):
        args = jax.random.key(0), jax.device_put(A, spec)
        compiled = jax.jit(run).lower(*args).compile()
        found = compiled(*args)
    assert "all-gather" not in compiled.as_text()
    assert found[0].sharding.is_equivalent_to(args[1].sharding, 2)
    np.testing.assert_array_equal(found[0], wanted[0])
    np.testing.assert_allclose(found[1], wanted[1], rtol=1e-5, atol=1e-7)


def test_out_sharding():
    def run(key, spec=None):
        return (
            random.gamma(key, A[0], (4, 8), out_sharding=spec),
            random.dirichlet(key, A[0], (4,), out_sharding=spec),
        )

    wanted = run(jax.random.key(0))
    with jax.set_mesh(mesh("Explicit")):
        found = run(jax.random.key(0), P("i", None))
        program = jax.jit(run, static_argnums=1).lower(jax.random.key(0), P("i", None)).compile()
    assert [x.sharding.spec for x in found] == [P("i", None)] * 2
    assert "all-gather" not in program.as_text()
    np.testing.assert_allclose(found, wanted, rtol=1e-6)


def test_shard_map_over_keys():
    def rows(keys, alpha):
        return jax.vmap(random.dirichlet, (0, None))(keys, alpha)

    def slope(function):
        return jax.jit(jax.grad(lambda alpha: function(keys, alpha)[:, 0].sum()))(A[0])

    keys = jax.random.split(jax.random.key(0), 4)
    sharded = jax.shard_map(rows, mesh=mesh("Auto"), in_specs=(P("i"), P()), out_specs=P("i"))
    np.testing.assert_allclose(slope(sharded), slope(rows), rtol=1e-5)


def test_one_key_on_one_device_needs_no_array_of_indices():
    def draws(key, a):
        return random.gamma(key, a, (700, 3), np.float32)

    key = np.uint32([1, 2])
    whole = np.linspace(0.1, 9, 2100, dtype=np.float32).reshape(700, 3)
    for a, is_run in ((whole, True), (whole[0, 0], True), (whole[0], False)):
        lowered = jax.jit(draws).lower(key, a)
        assert ("gamma_draw_run" in lowered.as_text()) == is_run
        np.testing.assert_array_equal(lowered.compile()(key, a), draws(key, a))


@pytest.mark.parametrize("traced_shape", [False, True])
@pytest.mark.parametrize("transform", ["jit", "scan", "while_loop", "vmap", "grad"])
def test_a_generator_is_refused_while_tracing(transform, traced_shape):
    rng = np.random.default_rng(0)

    def draw(a):
        return a + random.beta(rng, a if traced_shape else 2.0, 1.0)

    programs = {
        "jit": lambda: jax.jit(draw)(1.0),
        "scan": lambda: jax.lax.scan(lambda a, _: (draw(a), None), 1.0, length=2),
        "while_loop": lambda: jax.lax.while_loop(lambda a: a < 3, draw, 1.0),
        "vmap": lambda: jax.vmap(draw)(jnp.ones(2)),
        "grad": lambda: jax.grad(draw)(1.0),
    }
    with pytest.raises(TypeError, match=r"random\.beta: .*Generator.*Pass a JAX key"):
        programs[transform]()
    assert rng.bit_generator.state == np.random.default_rng(0).bit_generator.state
    assert draw(jnp.ones(())) != draw(jnp.ones(()))
