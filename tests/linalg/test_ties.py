"""At tied eigenvalues and singular values, a derivative is right or else NaN."""

import functools

import numpy as np
import pytest

import gophax
from gophax import linalg

jax = pytest.importorskip("jax")

from gophax.linalg._rules.ties import equal
from tests.linalg import ties


@pytest.mark.parametrize("name", ties.CASES)
def test_right_or_nan(name, x64):
    ties.check(name, linalg)


@pytest.mark.parametrize("name", ["square root", "simple eigenvector", "nearest rotation"])
def test_complex(name, x64):
    ties.check(name, linalg, np.complex128)


def test_a_tie_spoils_only_its_matrix():
    def loss(a):
        return ties.mapped(linalg, jax.numpy.sqrt, a).sum()

    a = np.float32([4 * np.eye(2), np.diag([1, 4])])
    weights = np.float32([1, 1])
    for gradient in (
        jax.grad(lambda a: jax.vmap(loss)(a) @ weights),
        lambda a: jax.vmap(jax.grad(lambda a, c: c * loss(a)))(a, weights),
        jax.grad(lambda a: jax.lax.map(loss, a) @ weights),
    ):
        tied, simple = jax.jit(gradient)(a)
        assert np.isnan(tied).all()
        np.testing.assert_allclose(simple, [[1 / 2, 1 / 3], [1 / 3, 1 / 4]], rtol=1e-6)


def turned(values, dtype=np.float32):
    """Many matrices with these eigenvalues, whose ties rounding has parted."""
    q = np.linalg.qr(ties.random((200, len(values), len(values))))[0]
    return ties.symmetric(q * values @ q.mT).astype(dtype)


def through_eigh(f, la):
    return lambda a: ties.mapped(la, f, a)


def through_svd(f, la):
    def function(a):
        u, s, vh = la.svd(a)
        return u * f(s) @ vh

    return function


@pytest.fixture(params=["own", "hooks"])
def la(request):
    if request.param == "hooks":
        gophax.install("linalg")
    yield linalg if request.param == "own" else jax.numpy.linalg
    gophax.uninstall()


def test_the_logarithm_at_the_identity(la):
    for through in (through_eigh, through_svd):
        function = through(jax.numpy.log, la)
        gradient = jax.grad(lambda a: function(a)[0, 1])(jax.numpy.eye(2))  # noqa: B023
        assert np.isnan(gradient).all()


def test_small_ties_beside_a_large_value_are_right_or_nan(la):
    a = np.concatenate([turned([c, c, 1]) for c in (1e-1, 1e-2, 1e-3, 1e-5)])

    def f(w):
        return jax.numpy.exp(-w)

    def slopes(function):
        forwards = jax.vmap(lambda a: jax.jvp(function, (a,), (jax.numpy.ones_like(a),))[1])
        backwards = jax.vmap(jax.grad(lambda a: ties.weighed(function(a))))
        return jax.jit(lambda a: (forwards(a), backwards(a)))(a)

    for through, exact in ((through_eigh, linalg.spectral_map), (through_svd, linalg.singular_map)):
        expected = slopes(functools.partial(exact, f))
        for got, right in zip(slopes(through(f, la)), expected, strict=True):
            assert (np.isnan(got) | (abs(got - right) <= 5e-3 * abs(right).max())).all()


def test_parted_ties_spoil_no_gradient_that_has_its_digits(la):
    a = turned([0, 0, 1, 2])
    w = linalg.eigvalsh(a)
    a = a[w[:, 1] - w[:, 0] > 1e-8]

    def top_pair(a):
        return ties.eigenpair(la, a)

    def null_space(a):
        return ties.span(la, a, slice(2))

    def whole(a):
        return ties.weighed(ties.mapped(la, lambda w: w, a))

    references = {
        top_pair: lambda a: (
            linalg.eigvalsh(a)[-1] ** 2 + ties.weighed(linalg.spectral_map(lambda w: w > 1.5, a))
        ),
        null_space: lambda a: ties.weighed(linalg.spectral_map(lambda w: w < 0.5, a)),
        whole: lambda a: ties.weighed(ties.symmetric(a)),
    }
    for pair in references.items():
        got, right = (jax.jit(jax.vmap(jax.grad(loss)))(a) for loss in pair)
        np.testing.assert_allclose(got, right, atol=1e-4, equal_nan=False)


def test_the_tolerance_covers_the_spread_of_tied_values_at_order_128():
    w = 1 + np.linspace(0, 52, 128, dtype=np.float32) * np.finfo(np.float32).eps
    assert equal(w).all()


def test_the_small_values_of_a_graded_matrix_are_not_tied():
    a = np.diag(np.float32([1e-9, 2e-9, 1]))
    slope = jax.jvp(through_eigh(jax.numpy.sqrt, linalg), (a,), (np.ones_like(a),))[1]
    assert slope[0, 1] == pytest.approx(1 / (1e-9**0.5 + 2e-9**0.5), 1e-5)


def test_a_gradient_that_is_transposed_again_is_guarded():
    def forwards(a, da):
        y, back = jax.vjp(lambda a: ties.mapped(linalg, jax.numpy.sqrt, a), a)
        return jax.vjp(back, y)[1]((da,))[0]

    a = 4 * np.eye(2, dtype=np.float32)
    np.testing.assert_allclose(forwards(a, a), a / 4)
    assert np.isnan(forwards(a, np.ones_like(a))).all()


@pytest.mark.parametrize("turn", [np.eye(3), ties.rotation(3)])
def test_no_third_derivative_is_wrong(turn, x64):
    a = turn @ np.diag([1.0, 1, 3]) @ turn.T
    e = ties.symmetric(ties.random((3, 3)))

    def third(top):
        return jax.jit(jax.grad(jax.grad(jax.grad(lambda t: top(a + t * e)))))(0.0)

    h = 1e-3
    f = [np.linalg.eigvalsh(a + i * h * e)[-1] for i in (-2, -1, 1, 2)]
    expected = (f[3] - 2 * f[2] + 2 * f[1] - f[0]) / (2 * h**3)
    assert third(lambda a: linalg.eigvalsh(a)[-1]) == pytest.approx(expected, 1e-3)
    assert np.isnan(third(lambda a: linalg.svd(a, compute_uv=False)[0]))


def test_polar_with_two_vanishing_values_has_no_derivative():
    def gradient(*values):
        return jax.grad(lambda a: linalg.polar(a)[0][1, 2])(np.diag(np.float32(values)))

    assert not np.isfinite(gradient(1, 0, 0)).all()
    assert abs(gradient(1, 1, 0)[1, 2]) == pytest.approx(1)
