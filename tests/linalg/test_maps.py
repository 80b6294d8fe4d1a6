"""`spectral_map` and `singular_map`: values, and derivatives at and near repeated values."""

import mpmath
import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose

from gophax import linalg

rng = np.random.default_rng(0)


@pytest.fixture
def jax():
    return pytest.importorskip("jax")


def normal(*shape, dtype=float):
    x = rng.normal(size=shape)
    return x + 1j * rng.normal(size=shape) if dtype is complex else x


def adjoint(a):
    return a.mT.conj()


def orthonormal(*shape, dtype=float):
    return np.linalg.qr(normal(*shape, dtype=dtype))[0]


@pytest.mark.parametrize("dtype", [float, complex])
@pytest.mark.parametrize("n", [1, 3, 33])
def test_values(n, dtype):
    a, tall = normal(2, n, n, dtype=dtype), normal(2, n + 2, n, dtype=dtype)
    h = (a + adjoint(a)) / 2
    assert_allclose(linalg.spectral_map(np.exp, h), scipy.linalg.expm(h), rtol=1e-9, atol=1e-9)
    unitary = linalg.spectral_map(lambda w: np.exp(1j * w), h)
    assert_allclose(unitary, scipy.linalg.expm(1j * h), atol=1e-12)
    for b in (a, tall, tall.mT):
        assert_allclose(linalg.singular_map(lambda s: s**3, b), b @ adjoint(b) @ b, atol=1e-10)
        assert_allclose(
            linalg.singular_map(lambda _: 1, b)[0], scipy.linalg.polar(b[0])[0], atol=1e-11
        )


def test_types_and_edges():
    a = np.float32([[[4, 0], [0, 9]], [[np.inf, 0], [0, 1]]])
    for function in (linalg.spectral_map, linalg.singular_map):
        roots = function(lambda w: np.sqrt(w, dtype=float), a)
        assert (type(roots), roots.dtype) == (np.ndarray, np.float32)
        assert_allclose(roots, [np.diag([2, 3]), np.full((2, 2), np.nan)])
        assert function(np.sqrt, a[:0]).shape == (0, 2, 2)
        assert function(np.sqrt, a[:, :0, :0]).shape == (2, 0, 0)
        with pytest.raises(TypeError, match="f is a ndarray, but must be a function"):
            function(a, a)
        with pytest.raises(ValueError, match=r"the result of f has the shape \(2,\)"):
            function(lambda w: w.sum(-1), a)


ROTATION = np.float32([[0.8, -0.6], [0.6, 0.8]])


def test_a_numpy_matrix_that_is_not_hermitian_raises():
    for a in (ROTATION, np.float32([[2, 0], [1, 2]]), np.diag([1 + 1j, 2])):
        with pytest.raises(np.linalg.LinAlgError, match=r"matrix \[1\] is not Hermitian"):
            linalg.spectral_map(np.log, [np.eye(2), a])
    rounded = ROTATION * np.float32([2, 3]) @ ROTATION.T + np.float32([[0, 1e-6], [0, 0]])
    assert_allclose(linalg.spectral_map(np.square, rounded), rounded @ rounded, atol=1e-5)


def test_a_jax_matrix_that_is_not_hermitian_gets_nan(jax):
    a = jax.numpy.array([ROTATION, np.eye(2)])
    for f in (jax.numpy.log, lambda _: 1):
        value, back = jax.vjp(lambda a: linalg.spectral_map(f, a), a)  # noqa: B023
        for x in (value, *back(a)):
            assert np.isnan(x[0]).all() and np.isfinite(x[1]).all()


def test_known_derivatives(jax):
    jnp, eye = jax.numpy, np.eye(2, dtype=np.float32)

    def slopes():
        return (
            jax.grad(lambda a: linalg.spectral_map(jnp.sqrt, a).sum())(4 * eye),
            jax.grad(lambda t: linalg.spectral_map(jnp.log, eye + t * (1 - eye))[0, 1])(0.0),
            jax.grad(lambda a: linalg.singular_map(lambda s: s, a)[0, 1])(eye),
            jax.grad(lambda a: linalg.singular_map(lambda _: 1, a).sum())(0 * eye),
            jax.grad(lambda a: linalg.singular_map(jnp.log, a).sum())(eye[:, :0]),
        )

    expected = np.full((2, 2), 0.25), 1, [[0, 1], [0, 0]], np.full((2, 2), np.nan), eye[:, :0]
    for got, right in zip(jax.jit(slopes)(), expected, strict=True):
        assert_allclose(got, right, atol=1e-6)


FUNCTIONS = {
    "log": (lambda xp, x: xp.log(x), (1e-6, 1, 1e6)),
    "exp": (lambda xp, x: xp.exp(x), (0, 3)),
    "cancels at 0": (lambda xp, x: xp.cos(x) - 1 + (xp.exp(x) - 1) / 64, (0,)),
    "cancels at 1": (lambda xp, x: xp.sqrt(x) - 1, (1,)),
    "kink": (lambda xp, x: abs(x - 1), (1,)),
    "step": (lambda xp, x: (x > 1) * (1 + x), (1,)),
    "two kinks": (lambda xp, x: abs(x - 1) - abs(x - 1 - 2**-10), (1,)),
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_divided_differences_at_every_gap(jax, dtype):
    from gophax.linalg._rules.divided_differences import divided

    eps = np.finfo(dtype).eps
    gaps = np.geomspace(8 * eps, 0.9, 24)
    offsets = np.array([[-0.3 * g, 0.7 * g, h] for g in gaps for h in (0.2 * g, g**0.5 / 2, 2)])
    points = {
        name: np.concatenate([c + (c or 1) * offsets for c in centres]).astype(dtype)
        for name, (_, centres) in FUNCTIONS.items()
    }

    def tables(points):
        functions = {name: lambda x, f=f: f(jax.numpy, x) for name, (f, _) in FUNCTIONS.items()}
        one = np.ones((), dtype)
        return {k: divided(f, points[k], f(points[k]), one, 2) for k, f in functions.items()}

    with jax.enable_x64(dtype is np.float64), mpmath.workdps(80):
        for name, (first, second) in jax.jit(tables)(points).items():
            for x, one, two in zip(points[name], np.array(first), np.array(second), strict=True):
                p, q, r = (mpmath.mpf(float(z)) for z in x)
                fp, fq, fr = (FUNCTIONS[name][0](mpmath, z) for z in (p, q, r))
                pq, qr = (fq - fp) / (q - p), (fr - fq) / (r - q)
                pqr = float((qr - pq) / (r - p))
                unit = float(x[2]) if name == "log" else 1
                why, loose = f"{name} at {x}", name.startswith("cancels")
                size = max(abs(float(pq)), max(abs(np.log(unit)), 1) / unit)
                assert abs(one[0, 1] - float(pq)) <= size * eps ** (0.6 if loose else 0.75), why
                size = max(abs(pqr), size / (float(r - p) if "kink" in name else unit))
                tolerance = size * (3 * eps**0.5 if loose else 5 * eps**0.66)
                assert_allclose([two[0, 1, 2], two[2, 0, 1]], pqr, 0, tolerance, err_msg=why)


def spectra(n):
    """Equal values, and values at every distance from each other."""
    gaps = np.array([0, 1e-15, 1e-12, 1e-9, 1e-6, 1e-4, 1e-3, 1e-2, 0.1])[:, None]
    return 1.5 + np.concatenate([gaps * np.arange(n), gaps * np.arange(n) + np.eye(n)[-1]])


def orders(jax, function, a, e, h, weights):
    """Derivatives of the first order and the second, in each mix of the two modes."""

    def slope(a):
        return jax.jvp(function, (a,), (e,))[1]

    gradient = jax.grad(lambda a: (weights * function(a)).sum().real)
    return (
        *jax.jvp(slope, (a,), (h,)),
        *jax.jvp(gradient, (a,), (h,)),
        jax.grad(lambda a: (gradient(a) * h).sum().real)(a),
    )


def assert_same_orders(jax, function, oracle, a, shape):
    e, h, weights = (normal(*shape, dtype=complex if a.dtype.kind == "c" else float) for _ in "ehw")

    def both(*args):
        return orders(jax, function, *args), orders(jax, oracle, *args)

    for got, expected in zip(*jax.jit(both)(a, e, h, weights), strict=True):
        assert_allclose(got, expected, atol=2e-9, equal_nan=False)


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize("dtype", [float, complex])
def test_spectral_derivatives_are_those_of_the_inverse(jax, dtype):
    w = spectra(3)
    v = orthonormal(len(w), 3, 3, dtype=dtype)
    a = v * w[:, None] @ adjoint(v)
    assert_same_orders(
        jax,
        lambda a: linalg.spectral_map(lambda w: 1 / w, a),
        lambda a: jax.numpy.linalg.inv((a + adjoint(a)) / 2),
        *(a, a.shape),
    )


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize(("m", "n", "dtype"), [(3, 3, float), (3, 5, complex)])
def test_singular_derivatives_are_those_of_a_rational_function(jax, m, n, dtype):
    s = np.concatenate([spectra(3), spectra(3) - 1.5])  # also of less than full rank
    u, v = (orthonormal(len(s), size, 3, dtype=dtype) for size in (m, n))
    a = u * s[:, None] @ adjoint(v)
    assert_same_orders(
        jax,
        lambda a: linalg.singular_map(lambda s: s / (1 + s * s), a),
        lambda a: jax.numpy.linalg.solve(np.eye(m) + a @ adjoint(a), a),
        *(a, a.shape),
    )


@pytest.mark.usefixtures("x64")
def test_a_tall_matrix_needs_no_slope_at_zero(jax):
    # U s⁻¹ Vᵀ is A (Aᵀ A)⁻¹, and this is its third derivative.
    a, e = 2 * orthonormal(4, 2), normal(4, 2)

    def third(function):
        for _ in range(3):
            function = (lambda g: lambda a: jax.jvp(g, (a,), (e,))[1])(function)
        return jax.jit(function)(a)

    expected = third(lambda a: a @ jax.numpy.linalg.inv(a.T @ a))
    assert_allclose(third(lambda a: linalg.singular_map(lambda s: 1 / s, a)), expected, atol=1e-12)


@pytest.mark.parametrize(("name", "n"), [("spectral_map", 3), ("singular_map", 2)])
def test_second_derivatives_hold_at_any_scale(jax, name, n):
    def slope(a, e):
        return jax.jvp(lambda a: getattr(linalg, name)(jax.numpy.sqrt, a), (a,), (e,))[1]

    c = np.float32([1, 2.0**-100, 2.0**-70, 2.0**100])[:, None, None]
    a, e = (c * np.float32(x) for x in (np.diag([1, 1, 2])[:, :n], normal(3, n)))
    got = jax.jit(lambda a, e: jax.jvp(lambda a: slope(a, e), (a,), (e,))[1])(a, e) / c**0.5
    assert_allclose(got[1:], np.broadcast_to(got[0], (3, 3, n)), atol=1e-5, equal_nan=False)


@pytest.mark.usefixtures("x64")
def test_f_may_close_over_traced_values(jax):
    a, weights, times = np.diag([1.0, 1, 2]), normal(3, 3), np.array([0.5, -2])

    def results(exponential):
        def loss(t, a):
            return (weights * exponential(t, (a + a.T) / 2)).imag.sum()

        mixed = jax.grad(lambda t, a: (jax.grad(loss, 1)(t, a) * weights).sum())
        return jax.vmap(lambda t: (*jax.grad(loss, (0, 1))(t, a), mixed(t, a)))(times)

    got = jax.jit(
        lambda: results(lambda t, a: linalg.spectral_map(lambda w: jax.numpy.exp(1j * t * w), a))
    )()
    expected = jax.jit(lambda: results(lambda t, a: linalg.expm(1j * t * a)))()
    for x, y in zip(got, expected, strict=True):
        assert_allclose(x, y, atol=1e-11, equal_nan=False)

    # Eagerly, and with a NumPy matrix.
    trace = jax.grad(lambda p: linalg.spectral_map(lambda w: w**p, a).trace())(2.0)
    assert_allclose(trace, 4 * np.log(2))
    with pytest.raises(ValueError, match=r"result of f has the shape \(2,\).* use vmap"):
        linalg.spectral_map(lambda w: w * times, jax.numpy.eye(2))


SHIFT = 0.0


def test_an_eager_call_sees_the_values_that_f_reads_now(jax, monkeypatch):
    a, box = jax.numpy.eye(2), [0.0]
    readers = lambda w: w + SHIFT, lambda w: w + box[0], lambda w: (lambda: w + SHIFT)()
    for shift in 1.0, 2.0:
        monkeypatch.setitem(globals(), "SHIFT", shift)
        box[0] = shift
        for f in (*readers, lambda w, by=shift: w + by):
            assert_allclose(linalg.spectral_map(f, a), (1 + shift) * np.eye(2))


def test_an_eager_call_sees_a_change_to_a_module_of_jax(jax, monkeypatch):
    # Here `jnp` is a global, as in a user's script.
    through_module = eval("lambda w: jnp.cbrt(w)", {"jnp": jax.numpy})
    a, box = jax.numpy.eye(2), [0.0]

    def cbrt(w):
        return w + box[0]

    monkeypatch.setattr(jax.numpy, "cbrt", cbrt)
    for shift in 1.0, 2.0:
        box[0] = shift
        for f in through_module, cbrt:
            assert_allclose(linalg.spectral_map(f, a), (1 + shift) * np.eye(2))
