"""Plain JAX code gives the same answers with `install()` as without, from gophax's kernels."""

import functools

import numpy as np
import pytest

jax = pytest.importorskip("jax")

import jax.numpy as jnp
import jax.scipy.linalg as jsl
import jax.scipy.special as jss
from jax.experimental import sparse
from jax.experimental.sparse import BCOO
from jax.scipy.linalg import solve_triangular as imported_early

import gophax
from tests.sparse.oracle import dense

jl = jnp.linalg
rng = np.random.default_rng(0)


def normal(*shape, dtype=np.float32):
    x = rng.normal(size=shape)
    return (x + 1j * rng.normal(size=shape) if np.dtype(dtype).kind == "c" else x).astype(dtype)


def regular(*shape, dtype=np.float32):
    spread = np.diag(2 * shape[-1] + 3 * np.arange(shape[-1]))
    return (normal(*shape, shape[-1], dtype=dtype) + spread).astype(dtype)


def bcoo(*shape, dtype=np.float32, **layout):
    dense = rng.integers(1, 5, shape) * (rng.random(shape) < 0.5)
    return BCOO.fromdense(dense.astype(dtype), **layout)


def untidy(nse=12):
    """Unsorted, with duplicates, a stored zero and padding."""
    indices = np.concatenate([rng.integers(0, 4, (nse - 1, 2)), [[4, 5]]]).astype(np.int32)
    return BCOO((np.arange(nse, dtype=np.float32) % (nse - 1), indices), shape=(4, 5))


def rebuilt(factors):
    """The sign of a singular vector or an eigenvector is arbitrary."""
    if len(factors) == 2:
        return factors[0], abs(factors[1])
    u, s, vh = factors
    return s, abs(u[..., : s.shape[-1]]), abs(vh[..., : s.shape[-1], :])


A, B, V, TALL = regular(3, 4), normal(3, 4, 2), normal(4), normal(3, 5, 3)
C, D = regular(2, 3, dtype=np.complex64), normal(2, 3, 2, dtype=np.complex64)
POSITIVE = rng.uniform(0.5, 6, (2, 5)).astype(np.float32)
M, N, ROWS = bcoo(4, 5), untidy(), np.array([3, 0, -1, 3, 4, -5, -9])

# Each is an op that must run, a function, and its arguments.
COVERED = {
    "solve": ("solve", lambda a, b: jl.solve(a, b), A, B),
    "solve, one vector": ("solve", lambda a, b: jl.solve(a, b=b), A, V),
    "solve, broadcast": ("solve", lambda a, b: jl.solve(a[:, None], b), A, B),
    "solve, integers": ("solve", lambda a, b: jl.solve(a, b), A.astype(np.int32), B),
    "solve, complex": ("solve", lambda a, b: jl.solve(a, b), C, D),
    "solve, real and complex": ("solve", lambda a, b: jl.solve(a, b), C.real, D),
    "solve, 12×12": ("solve", lambda a, b: jl.solve(a, b), regular(20, 12), normal(12)),
    "inv": ("inv", lambda a: jl.inv(a), A),
    "det": ("det", lambda a: jl.det(a), A),
    "det, 2×2": ("det", lambda a: jl.det(a), regular(2)),
    "slogdet": ("slogdet", lambda a: jl.slogdet(a), A),
    "cholesky": ("cholesky", lambda a: jl.cholesky(a, upper=True), A),
    "cholesky, complex": ("cholesky", lambda a: jl.cholesky(a), C),
    "cholesky, a triangle": ("cholesky", lambda a: jl.cholesky(a, symmetrize_input=False), A),
    "qr": ("qr", lambda a: jl.qr(a), TALL),
    "qr, only r": ("qr", lambda a: jl.qr(a, mode="r"), A),
    "eigh": ("eigh", lambda a: rebuilt(jl.eigh(a)), A),
    "eigh, upper": ("eigh", lambda a: rebuilt(jl.eigh(a, "U", symmetrize_input=False)), A),
    "eigvalsh": ("eigh", lambda a: jl.eigvalsh(a), A),
    "svd": ("svd", lambda a: rebuilt(jl.svd(a, full_matrices=False)), TALL),
    "svdvals": ("svd", lambda a: jl.svdvals(a), TALL.mT),
    "pinv": ("svd", lambda a: jl.pinv(a), TALL),
    "lstsq": ("lstsq", lambda a, b: jl.lstsq(a, b, rcond=1e-5), TALL[0], normal(5)),
    "scipy solve": ("solve", lambda a, b: jsl.solve(a, b, check_finite=False), A, B),
    "scipy solve, pos": ("cholesky", lambda a, b: jsl.solve(a, b, assume_a="pos"), A[0], B[0]),
    "scipy inv": ("inv", lambda a: jsl.inv(a, True), A),
    "scipy det": ("det", lambda a: jsl.det(a), A),
    "scipy cholesky": ("cholesky", lambda a: jsl.cholesky(a), A),
    "scipy eigh": ("eigh", lambda a: jsl.eigh(a, eigvals_only=True), A),
    "cho_solve": ("solve", lambda a, b: jsl.cho_solve(jsl.cho_factor(a), b), A, B),
    "lu": ("lu", lambda a: jsl.lu(a), TALL[0]),
    "lu_solve": ("lu_solve", lambda a, b: jsl.lu_solve(jsl.lu_factor(a), b, 1), A, B),
    "solve_triangular": ("solve", lambda a, b: imported_early(a, b, "C", lower=True), C, D),
    "triangular_solve, from the right": (
        "solve",
        lambda a, b: jax.lax.linalg.triangular_solve(a, b, conjugate_a=True, unit_diagonal=True),
        *(C, D.mT),
    ),
    "polar": ("polar", lambda a: jsl.polar(a, "left", method="svd"), A),
    "gammainc": ("gammainc", lambda a, x: jss.gammainc(a, x), POSITIVE, POSITIVE[0]),
    "gammaincc": ("gammaincc", lambda a: jss.gammaincc(a, 2.5), POSITIVE),
    "gammainc, bfloat16": ("gammainc", jss.gammainc, *POSITIVE.astype(jnp.bfloat16)),
    "random_gamma_grad": ("gamma_grad", lambda a, x: jax.lax.random_gamma_grad(a, x), *POSITIVE),
    "A * B": ("sparse_multiply", lambda a, b: a * b, M, N),
    "A * B, integers": ("sparse_multiply", lambda a, b: a * b, bcoo(4, 5, dtype=np.int16), M),
    "A * B, batched": ("sparse_multiply", lambda a: a * a, bcoo(2, 4, 5, n_batch=1)),
    "A * B, broadcast": ("sparse_multiply", sparse.bcoo_multiply_sparse, bcoo(4, 1), bcoo(1, 5)),
    "A[rows]": ("sparse_take", lambda a, rows: a[rows], M, ROWS),
    "A[rows, :]": ("sparse_take", lambda a: a[np.array([[0, 1], [2, 2]]), :], N),
    "A @ x": ("sparse_contract", lambda a, x: a @ x, N, normal(5)),
    "A @ X": ("sparse_contract", lambda a, x: a @ x, bcoo(3, 2, 4, n_batch=1), B),
    "X @ A": ("sparse_contract", lambda a, x: x @ a, N, A),
    "A @ B": ("sparse_matmul", lambda a, b: a @ b.T, M, N),
    "sparsify, dense": ("sparse_contract", sparse.sparsify(lambda a, x: x @ a), M, A),
    "dot_general, paired": (
        "sparse_contract",
        lambda a, x: sparse.bcoo_dot_general(a, x, dimension_numbers=(([2], [0]), ([0], [2]))),
        *(bcoo(3, 2, 4, n_batch=2), normal(4, 5, 3)),
    ),
    "sparsify, sparse": ("sparse_matmul", sparse.sparsify(lambda a, b: a.T @ b), M, N),
    "todense": ("sparse_scatter", lambda a: a.todense(), N),
    "todense, batched": ("sparse_scatter", BCOO.todense, bcoo(2, 4, 3, n_batch=1, n_dense=1)),
    "sum_duplicates": ("sparse_sum_duplicates", lambda a: a.sum_duplicates(nse=15), N),
    "sum_duplicates, cut": ("sparse_sum_duplicates", lambda a: a.sum_duplicates(nse=3), N),
}

DECLINED = {
    "a large matrix": (lambda a: jl.inv(a), regular(40)),
    "one matrix of middle size": (lambda a: jl.svdvals(a), regular(24)),
    "a complex svd": (lambda a: jl.svdvals(a), C),
    "an empty batch": (lambda a: jl.inv(a), A[:0]),
    "a pivoted qr": (lambda a: jsl.qr(a, pivoting=True), A),
    "a raw qr": (lambda a: jl.qr(a, mode="raw"), A),
    "a slice of a BCOO": (lambda a: a[1:3], bcoo(4, 5, n_batch=1)),
    "a BCOO times an array": (lambda a, x: a * x, M, normal(4, 5)),
}


def outline(tree):
    """Types, shapes, dtypes, layouts and flags: all but a sparse array's nse."""
    leaves, structure = jax.tree.flatten(tree, is_leaf=lambda x: isinstance(x, BCOO))
    return structure, [
        (
            x.shape,
            x.dtype,
            x.n_batch,
            x.n_dense,
            x.indices.dtype,
            x.indices_sorted,
            x.unique_indices,
        )
        if isinstance(x, BCOO)
        else (x.shape, x.dtype, isinstance(x, jax.Array))
        for x in leaves
    ]


def densified(tree):
    leaves = jax.tree.leaves(tree, is_leaf=lambda x: isinstance(x, BCOO))
    return [x.todense() if isinstance(x, BCOO) else x for x in leaves]


def in_numpy(tree):
    """As `densified`, but with nothing to compile."""
    return [
        dense(x) if isinstance(x, BCOO) else x
        for x in jax.tree.leaves(tree, is_leaf=lambda x: isinstance(x, BCOO))
    ]


def assert_alike(got, expected):
    assert outline(got) == outline(expected)
    for x, y in zip(in_numpy(got), in_numpy(expected), strict=True):
        rough = 2e-2 if y.dtype == jnp.bfloat16 else 1e-9 if y.dtype == np.float64 else 3e-4
        x, y = (np.asarray(z).astype(np.complex128) for z in (x, y))
        np.testing.assert_allclose(x, y, atol=rough * abs(y).max(initial=0), rtol=0)


def by_values(function, first, *rest):
    """The function of its first argument's values alone, with dense results."""
    if isinstance(first, BCOO):
        return first.data, lambda d: densified(
            function(BCOO((d, first.indices), shape=first.shape), *rest)
        )
    return first, lambda x: densified(function(x, *rest))


def mapped(function, *args):
    x, of = by_values(function, *args)
    return jax.vmap(of)(jnp.stack([x, 2 * x]))


def differentiated(function, *args):
    x, of = by_values(function, *args)
    return jax.grad(lambda x: sum(jnp.log1p(abs(y + 0.5) ** 2).sum() for y in of(x)))(x)


def plain(function, *args):
    return function(*args)


# JAX has no derivative to compare with, or its first argument has none.
CONSTANT = {"solve, integers", "A * B, integers", "A @ B", "sparsify, sparse", "random_gamma_grad"}
CONSTANT |= {"gammainc, bfloat16"}
# Here JAX's derivative rule does the primitive's work itself.
OWN_RULE = {"sum_duplicates", "sum_duplicates, cut"}
# With batch axes, this one is left to JAX.
UNBATCHED = {"sparsify, sparse"}


def run(transform, function, *args):
    lowered = jax.jit(functools.partial(transform, function)).lower(*args)
    return lowered.compile()(*args), lowered.as_text()


@pytest.fixture(scope="module", params=[plain, mapped, differentiated], ids=lambda f: f.__name__)
def outcomes(request):
    """Each call's result and program, without and with `install()`, which clears JAX's caches."""
    names = set(COVERED) - (CONSTANT if request.param is differentiated else set())
    before = {name: run(request.param, *COVERED[name][1:]) for name in names}
    with gophax.install():
        after = {name: run(request.param, *COVERED[name][1:]) for name in names}
    return request.param, before, after


@pytest.mark.parametrize("name", COVERED)
def test_covered_calls_agree(name, outcomes):
    transform, before, after = outcomes
    if name not in before:
        pytest.skip("JAX has no derivative here")
    assert_alike(after[name][0], before[name][0])
    assert "gophax_" not in before[name][1]
    if transform is mapped and name in UNBATCHED:
        assert "@gophax_sparse_matmul(" not in after[name][1]
    elif transform is not differentiated:
        assert f"@gophax_{COVERED[name][0]}(" in after[name][1]
    elif name not in OWN_RULE:
        assert "@gophax_" in after[name][1]


def test_eager_calls_agree_with_jit():
    with gophax.install():
        for name in ["solve", "slogdet", "gammainc", "A * B", "A[rows]", "A @ x", "A @ B"]:
            _, function, *args = COVERED[name]
            eager, jitted = function(*args), jax.jit(function)(*args)
            assert_alike(eager, jitted)
            assert getattr(eager, "nse", 0) == getattr(jitted, "nse", 0)


@pytest.mark.usefixtures("x64")
def test_double_precision_agrees():
    def calls():
        a, b, x = A.astype(float), B.astype(float), POSITIVE.astype(float)
        return (
            jl.solve(a, b),
            jl.lstsq(a[0, :, :3], b[0]),
            jsl.lu_factor(a),
            jss.gammainc(*x),
            N[ROWS] @ x[0],
        )

    expected = calls()
    with gophax.install():
        assert_alike(calls(), expected)


def test_other_calls_are_left_to_jax():
    before = {name: run(plain, *call) for name, call in DECLINED.items()}
    with gophax.install():
        for name, call in DECLINED.items():
            result, program = run(plain, *call)
            assert "gophax_" not in program, name
            assert_alike(result, before[name][0])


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
    with gophax.install():
        for name in ["solve", "det", "det, 2×2", "cholesky", "qr", "lu_solve", "A @ x", "todense"]:
            _, function, *args = COVERED[name]
            traced = jax.jit(functools.partial(differentiated, function)).trace(*args)
            program = traced.lower(lowering_platforms=(platform,)).as_text()
            assert "@gophax_" not in program and "callback" not in program, name
