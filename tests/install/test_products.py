"""The hook for `dot_general` takes small products, and leaves every other as it was."""

import functools

import numpy as np
import pytest

jax = pytest.importorskip("jax")

import jax.numpy as jnp
from jax.lax import DotAlgorithmPreset, dot_general
from jax.sharding import AxisType
from jax.sharding import PartitionSpec as P

import gophax
from gophax._core import library
from gophax._install import choice, costs
from tests.install.calls import normal
from tests.install.ways import taking

A = normal(2000, 6, 6)
BATCHED = (([2], [1]), ([0], [0]))


def lowered(function, *args, platform="cpu"):
    return jax.jit(function).trace(*args).lower(lowering_platforms=(platform,)).as_text()


@pytest.mark.parametrize("count", [1, 90])  # which are tiny, and for a kernel
def test_any_arrangement_of_axes(count):
    forms = {
        "bij,bjk->bik": np.float32,
        "bji,bkj->bik": np.complex64,
        "bij,bj->bi": np.float32,
        "bj,bjk->bk": np.float32,
        "bj,bj->b": np.float32,
        "icjb,jbkc->bcik": np.float32,
        "bijl,blkj->bik": np.float32,
        "bijl,bjkc->bilkc": np.complex64,
    }
    sizes = {"b": count, "c": 2, "i": 3, "j": 4, "k": 5, "l": 2}
    operands = [
        [normal(*map(sizes.get, axes), dtype=dtype) for axes in form.split("->")[0].split(",")]
        for form, dtype in forms.items()
    ]

    def products(operands):
        return [jnp.einsum(form, *x) for form, x in zip(forms, operands, strict=True)]

    with gophax.install("linalg"), taking("kernel"):
        assert "dot_general" not in lowered(products, operands)
        for form, x, got in zip(forms, operands, jax.jit(products)(operands), strict=True):
            np.testing.assert_allclose(got, np.einsum(form, *x), atol=1e-5, strict=True)


@pytest.mark.skipif(library.vector_bits() < 256, reason="no product pays")
def test_only_products_that_pay_are_taken(monkeypatch):
    def taken(function, *shapes):
        return "gophax_matmul" in lowered(function, *[np.zeros(s, np.float32) for s in shapes])

    row = {(2, 2, 2): np.inf, (6, 6, 6): 100, (6, 6, 1): 2000, (32, 32, 32): np.inf}
    table = {(name, "float32"): row for name in ("A @ B", "A.T @ B", "A @ B.T")}
    monkeypatch.setattr(costs, "THRESHOLDS", {(0, 9): table})
    monkeypatch.setattr(choice, "threshold", choice.threshold.__wrapped__)
    gradient = jax.vmap(jax.grad(lambda a, b: jnp.sin(a @ b @ a.T).sum(), (0, 1)))
    with gophax.install("linalg"):
        assert "dot_general" not in lowered(gradient, A, A)
        assert taken(functools.partial(jnp.matmul, precision="highest"), A.shape, A.shape)
        assert taken(jax.vmap(jnp.dot), A.shape, A.shape[:2])
        assert not taken(jnp.matmul, (2, 6, 6), (2, 6, 6))
        assert not taken(jnp.matmul, (2000, 2, 2), (2000, 2, 2))
        assert not taken(jnp.matmul, (2000, 16, 32), (2000, 32, 16))


def test_other_products_are_lowered_exactly_as_before():
    def dot(**options):
        return functools.partial(dot_general, dimension_numbers=BATCHED, **options)

    def programs():
        yield lowered(jnp.matmul, A, A[0])
        yield lowered(jnp.matmul, A[0], A[0, 0])
        yield lowered(jnp.matmul, *[np.zeros((9, 33, 33), np.float32)] * 2)
        yield lowered(jnp.matmul, A[:0], A[:0])
        yield lowered(jax.vmap(jnp.outer), A[0], A[0])
        for dtype in (jnp.bfloat16, np.float16, np.int32):
            yield lowered(dot(), A.astype(dtype), A.astype(dtype))
            yield lowered(dot(preferred_element_type=np.float32), A, A.astype(dtype))
        yield lowered(dot(preferred_element_type=jnp.bfloat16), A, A)
        yield lowered(dot(precision=DotAlgorithmPreset.BF16_BF16_F32), A, A)
        with jax.default_matmul_precision("BF16_BF16_F32_X3"):
            yield lowered(jnp.matmul, A, A)
        for platform in ("cuda", "tpu"):
            yield lowered(dot(), A, A, platform=platform)
        for kind in (AxisType.Auto, AxisType.Explicit):
            with jax.set_mesh(jax.make_mesh((2, 2), ("x", "y"), axis_types=(kind,) * 2)):
                split = jax.device_put(A, P("x", "y"))
                yield lowered(dot(), split, jax.device_put(A, P("x")))
                partly = jax.shard_map(dot(), in_specs=P("x"), out_specs=P("x"), axis_names={"x"})
                yield lowered(partly, *jax.device_put((A, A), P("x")))

    before = list(programs())
    with gophax.install("linalg"), taking("kernel"):
        assert list(programs()) == before
        assert "@gophax_" not in jax.export.export(jax.jit(dot()))(A, A).mlir_module()


def test_each_shard_of_a_shard_map_runs_the_kernel():
    mesh = jax.make_mesh((4,), ("x",), axis_types=(AxisType.Explicit,))
    with gophax.install("linalg"), taking("kernel"), jax.set_mesh(mesh):
        product = jax.shard_map(jnp.matmul, in_specs=(P("x"), P()), out_specs=P("x"))
        args = jax.device_put(A, P("x")), A[:500]
        assert "gophax_matmul" in lowered(product, *args)
        got = jax.jit(product)(*args)
    np.testing.assert_allclose(got, A @ np.tile(A[:500], (4, 1, 1)), atol=1e-5)


def test_expm_is_nan_where_jax_gives_up():
    a = np.float32([0, 7.8, 7.9])[:, None, None] * np.float32([[0, 1], [-1, 0]])
    with gophax.install("linalg"), taking("kernel"):
        got = jax.scipy.linalg.expm(a, max_squarings=0)
    expected = jax.scipy.linalg.expm(a, max_squarings=0)
    np.testing.assert_array_equal(np.isnan(got), np.isnan(expected))
    np.testing.assert_allclose(got[:2, 0, 1], np.sin([0, 7.8]), atol=1e-6)
