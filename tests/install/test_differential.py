"""Whatever works in JAX works under `install()`, with the same values and types.

Every hook is tried under every transform, on its kernel and on the code for small calls.
"""

import contextlib
import functools
from unittest import mock

import numpy as np
import pytest

jax = pytest.importorskip("jax")

import jax.numpy as jnp
import jax.scipy.linalg as jsl
import jax.scipy.special as jss

import gophax
from gophax._install import AREAS, log
from gophax._install.registry import HOOKS
from tests.install import transforms
from tests.install.calls import (
    CALLS,
    DECLINED,
    POSITIVE,
    TALL,
    VARIANTS,
    A,
    B,
    M,
    N,
    V,
    call_of,
)
from tests.install.transforms import AtLeast, is_sparse
from tests.install.ways import taking

jl = jnp.linalg

DRAWS = ("random.", "loggamma")  # whose values are gophax's own


def ways(area, transform):
    """Both, where the choice between them bears on a transform."""
    if transform == "without_shardy":
        return ["kernel"]
    lowered = ["jit", "vmap", "grad", "jacfwd"]
    traced = ["linear_transpose", "weak_types", "jet"] if area == "sparse" else []
    return ["kernel", "small"] if transform in lowered + traced else ["chosen"]


def marks_of(transform):
    """The other transforms compile the same operations as these two, in other arrangements."""
    return () if transform in ("jit", "grad") else pytest.mark.tracing


def unsigned(name, function):
    """The sign of a singular vector or an eigenvector is arbitrary, and so is their complement."""
    if "eigh" not in name and "svd" not in name:
        return function
    return lambda *args: jax.tree.map(abs, function(*args))


@functools.cache
def calls_of(area, variants):
    names = [hook.name for hook in HOOKS if hook.area == area]
    named = {name: call for name in names if (call := call_of(area, name))}
    calls = named | CALLS[area] | (VARIANTS[area] if variants else {})
    return {name: (unsigned(name, function), *args) for name, (function, *args) in calls.items()}


def attempt(area, transform, name):
    call = calls_of(area, transform in transforms.COMMON)[name]
    try:
        return jax.block_until_ready(transforms.ALL[transform](*call))
    except Exception as error:
        return error


@pytest.fixture(scope="module")
def outcomes(request):
    """Gives the results of an area's selected tests in one way, or for None without gophax.

    They are found together, because each install() clears JAX's caches.
    """
    selected = [
        item.callspec.params
        for item in request.session.items
        if item.originalname == test_what_works_in_jax_agrees.__name__
    ]

    @functools.cache
    def find(area, way):
        wanted = (p for p in selected if p["area"] == area and way in (None, p["way"]))
        keys = dict.fromkeys((p["transform"], p["name"]) for p in wanted)
        with gophax.install() if way else contextlib.nullcontext(), taking(way or "chosen"):
            return {key: attempt(area, *key) for key in keys}

    return find


def outline(x):
    """Types, shapes, dtypes, layouts and flags: all but a sparse array's nse."""
    if is_sparse(x):
        flags = x.indices_sorted, x.unique_indices, x.data.weak_type
        return type(x), x.shape, x.dtype, x.n_batch, x.n_dense, x.indices.dtype, *flags
    if isinstance(x, (str, AtLeast)):
        return x if isinstance(x, str) else type(x)
    return x.shape, x.dtype, isinstance(x, jax.Array) and ("JAX", x.weak_type)


def assert_alike(got, expected, values=True):
    (got, tree), (expected, same_tree) = (jax.tree.flatten(x, is_sparse) for x in (got, expected))
    assert tree == same_tree
    assert list(map(outline, got)) == list(map(outline, expected))
    for x, y in zip(got, expected, strict=True):
        if isinstance(y, AtLeast):
            assert y.allows(x)
        elif not isinstance(y, str):
            rough = 2e-2 if y.dtype == jnp.bfloat16 else 1e-9 if y.dtype == np.float64 else 3e-4
            x, y = (np.asarray(z.todense() if is_sparse(z) else z, np.complex128) for z in (x, y))
            right = np.isfinite(y)
            assert np.isfinite(x[right]).all()
            if values:
                tolerance = rough * abs(y[right]).max(initial=0) + 1e-12
                np.testing.assert_allclose(x[right], y[right], atol=tolerance, rtol=0)


@pytest.mark.parametrize(
    ("area", "transform", "way", "name"),
    [
        pytest.param(area, transform, way, name, marks=marks_of(transform))
        for area in AREAS
        for transform in transforms.ALL
        for way in ways(area, transform)
        for name in calls_of(area, transform in transforms.COMMON)
    ],
)
def test_what_works_in_jax_agrees(area, transform, way, name, outcomes):
    expected, got = (outcomes(area, each)[transform, name] for each in (None, way))
    if isinstance(expected, Exception):
        # A call that is not valid would test nothing.
        assert transform != "eager" or not isinstance(got, Exception), expected
    elif isinstance(got, Exception):
        raise got
    else:
        assert_alike(got, expected, values=not name.startswith(DRAWS))


@pytest.mark.tracing
@pytest.mark.parametrize("area", AREAS)
def test_every_hook_is_reached(area):
    reached = set()

    def record(name, _, outcome):
        reached.add(name if outcome == "taken" else outcome.partition(",")[0])

    with mock.patch.object(log, "report", record), gophax.install(area):
        for way in ("kernel", "small"):
            jax.clear_caches()
            for function, *args in calls_of(area, False).values():
                with taking(way):
                    function(*args)
    assert {"a kernel", "XLA's operations"} <= reached
    exempt = {f"{area}, small calls", *["upper cholesky"] * (jax.__version_info__ < (0, 12, 2))}
    assert {hook.name for hook in HOOKS if hook.area == area} - reached <= exempt


@pytest.mark.parametrize("area", AREAS)
def test_every_call_can_reach_a_kernel(area):
    with gophax.install(area), taking("kernel"):
        for name, (function, *args) in (CALLS[area] | VARIANTS[area]).items():
            program = jax.jit(functools.partial(transforms.eager, function)).lower(*args)
            assert "@gophax_" in program.as_text(), name


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize("way", ["kernel", "small"])
def test_double_precision_agrees(way):
    def calls():
        a, b, x = A.astype(float), B.astype(float), POSITIVE.astype(float)
        return (
            jl.solve(a, b),
            jl.lstsq(a[0, :, :3], b[0]),
            jsl.lu_factor(a),
            jss.gammainc(*x),
            (M * N) @ x[0],
        )

    expected = calls()
    with gophax.install(), taking(way):
        assert_alike(calls(), expected)


def test_other_calls_are_left_to_jax():
    before = {name: transforms.jit(*call) for name, call in DECLINED.items()}
    with gophax.install(), taking("kernel"):
        for name, (function, *args) in DECLINED.items():
            lowered = jax.jit(functools.partial(transforms.eager, function)).lower(*args)
            assert "gophax_" not in lowered.as_text(), name
            assert_alike(lowered.compile()(*args), before[name])


def test_a_call_that_jax_refuses_is_still_refused_in_its_words():
    def errors():
        for call in (
            lambda: jl.solve(A, B[:, :3]),
            lambda: jl.inv(TALL),
            lambda: M * M.T,
            lambda: M @ V,
        ):
            with pytest.raises((TypeError, ValueError)) as caught:
                call()
            yield repr(caught.value)

    expected = list(errors())
    with gophax.install():
        assert list(errors()) == expected


def test_sum_duplicates_counts_eagerly_and_drops_zeros():
    expected = [N.sum_duplicates(), N.sum_duplicates(remove_zeros=False)]
    with gophax.install():
        got = [N.sum_duplicates(), N.sum_duplicates(remove_zeros=False)]
    for x, y in zip(jax.tree.leaves(got), jax.tree.leaves(expected), strict=True):
        np.testing.assert_array_equal(x, y, strict=True)


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_other_platforms_keep_their_own_linear_algebra(platform):
    calls = calls_of("linalg", True) | calls_of("sparse", True)
    with gophax.install(), taking("kernel"):
        for name in [
            "solve",
            "det",
            "det, 2×2",
            "cholesky",
            "qr",
            "lu_solve",
            "A @ x",
            "bcoo_todense",
        ]:
            function, *args = calls[name]
            traced = jax.jit(functools.partial(transforms.grad, function)).trace(*args)
            program = traced.lower(lowering_platforms=(platform,)).as_text()
            assert "@gophax_" not in program and "callback" not in program, name


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
@pytest.mark.parametrize(("name", "count"), [("gammainc", 2), ("gammaincc", 2), ("betainc", 3)])
def test_other_platforms_can_ask_the_host_where_jax_is_wrong(platform, name, count):
    with gophax.install():
        traced = jax.jit(getattr(jax.scipy.special, name)).trace(*[np.float32([0.5])] * count)
        assert "callback" in traced.lower(lowering_platforms=(platform,)).as_text()
