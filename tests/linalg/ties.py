"""Losses at tied values, and a check of their derivatives against differences in NumPy.

A loss takes a module with `eigh`, `eigvalsh`, `svd` and `lstsq`, and a matrix.
"""

import jax
import jax.numpy as jnp
import numpy as np

from tests.linalg.checks import adjoint, random


def rotation(n, dtype=np.float64, seed=0):
    return np.linalg.qr(random((n, n), dtype, seed))[0]


def symmetric(a):
    return (a + adjoint(a)) / 2


def library(a):
    return jnp if isinstance(a, jax.Array) else np


def weighed(x):
    return (x * random(x.shape, seed=3)).real.sum()


def mapped(la, f, a):
    w, v = la.eigh(symmetric(a))
    return v * f(w) @ adjoint(v)


def root(la, a):
    return mapped(la, lambda w: w**0.5, a)


def span(la, a, columns):
    v = la.eigh(symmetric(a))[1][:, columns]
    return weighed(v @ adjoint(v))


def values(la, a):
    return la.eigvalsh(symmetric(a))


def singular(la, a):
    return la.svd(a, compute_uv=False)


def rebuilt(la, a):
    u, s, vh = la.svd(a, full_matrices=False)
    return u * s @ vh


def singular_log(la, a):
    u, s, vh = la.svd(a)
    return u * library(a).log(s) @ vh


def elastic(la, a, stiffness=0):
    u, s, vh = la.svd(a)
    distance = (abs(a - u @ vh) ** 2).sum()
    return distance + stiffness * (s.prod() - 1) ** 2 if stiffness else distance


def pair(la, a, i):
    u, s, vh = la.svd(a, full_matrices=False)
    return s[i] + weighed(u[:, i, None] * vh[i])


def null_vector(la, a):
    v = la.svd(a, full_matrices=False)[2][-1]
    return weighed(v[:, None] * v)


def outside(la, a):
    u, x = la.svd(a, full_matrices=False)[0], random((len(a),))
    return ((x - u @ (x @ u)) ** 2).sum()


def eigenpair(la, a):
    w, v = la.eigh(symmetric(a))
    return w[-1] ** 2 + weighed(v[:, -1:] * adjoint(v[:, -1:]))


def fitted(rcond):
    return lambda la, a: weighed(la.lstsq(a, random((len(a),)), rcond)[0])


def diag(*entries, rows=None):
    return np.eye(rows or len(entries), len(entries)) * entries


FIRST = ("grad", "jacfwd")
SECOND = ("jacfwd of grad", "jacrev of grad", "jacfwd of jacfwd", "jacrev of jacfwd")

# The loss, the matrix, and the derivatives that must be finite.
CASES = {
    "square root": (lambda la, a: root(la, a).real.sum(), diag(4, 4), ()),
    "square root, one entry": (lambda la, a: root(la, a)[0, 1], diag(4, 4, 9), ()),
    "square root, weighed": (lambda la, a: weighed(root(la, a)), diag(4, 4, 9), ()),
    "logarithm": (lambda la, a: mapped(la, library(a).log, a).sum(), diag(1, 1), ()),
    "logarithm, one entry": (lambda la, a: mapped(la, library(a).log, a)[0, 1], diag(1, 1), ()),
    "logarithm beside a simple value": (
        lambda la, a: mapped(la, library(a).log, a)[0, 1:].sum(),
        diag(1, 1, 3),
        (),
    ),
    "singular logarithm, one entry": (lambda la, a: singular_log(la, a)[0, 1], diag(1, 1), ()),
    "span of tied vectors": (lambda la, a: span(la, a, slice(2)), diag(1, 1, 3), ("grad",)),
    "simple eigenvector": (lambda la, a: span(la, a, slice(2, 3)), diag(1, 1, 3), FIRST + SECOND),
    "simple eigenpair": (eigenpair, diag(1, 1, 3), ("jacfwd", "jacfwd of jacfwd")),
    "simple eigenvalue": (lambda la, a: values(la, a)[-1] ** 2, diag(0, 0, 1), FIRST + SECOND),
    "squares of eigenvalues": (lambda la, a: (values(la, a) ** 2).sum(), diag(2, 2, 3), FIRST),
    "squares at their least": (lambda la, a: ((values(la, a) - 1) ** 2).sum(), diag(1, 1), FIRST),
    "nearest rotation": (elastic, diag(2, 2, 2), ("grad",)),
    "corotated energy": (lambda la, a: elastic(la, a, 3), diag(3, 2, 2), ()),
    "product of factors": (lambda la, a: rebuilt(la, a).sum(), diag(2, 2), ()),
    "product, two zeros": (lambda la, a: weighed(rebuilt(la, a)), diag(2, 0, 0), ()),
    "product, tall with a zero": (lambda la, a: weighed(rebuilt(la, a)), diag(2, 0, rows=3), ()),
    "product, wide with a zero": (lambda la, a: weighed(rebuilt(la, a)), diag(2, 0, rows=3).T, ()),
    "null vector": (null_vector, diag(2, 1, 0, rows=4), FIRST),
    "distance from the span": (outside, diag(2, 2, rows=3), ("grad",)),
    "simple singular pair": (lambda la, a: pair(la, a, 0), diag(3, 1, 1), ("jacfwd",)),
    "simple singular value": (lambda la, a: singular(la, a)[0] ** 2, diag(3, 1, 1), FIRST + SECOND),
    "squares of singular values": (lambda la, a: (singular(la, a) ** 2).sum(), diag(2, 2), FIRST),
    "lstsq": (fitted(1e-9), diag(2, 2, rows=3), FIRST + SECOND),
    "lstsq, cut": (fitted(0.5), diag(2, 2, 0.6), FIRST),
    "values of lstsq": (lambda la, a: (la.lstsq(a, a[0], 1e-9)[3] ** 2).sum(), diag(2, 2), FIRST),
}


def differences(f, shape):
    """The gradient and the Hessian of f at 0."""
    steps = np.eye(np.prod(shape)).reshape(-1, *shape)
    gradient = [(f(1e-6 * e) - f(-1e-6 * e)) / 2e-6 for e in steps]
    h = 2e-4 * steps
    hessian = [[f(x + y) - f(x - y) - f(y - x) + f(-x - y) for x in h] for y in h]
    return np.reshape(gradient, shape), np.reshape(hessian, shape * 2) / 16e-8


def check(name, la, dtype=np.float64):
    """At the case's matrix, and at a rotation of it, whose ties hold only to rounding."""
    loss, a, finite = CASES[name]
    points = [a.astype(dtype)]
    if a.shape == a.T.shape and a.diagonal().all():
        points.append(rotation(len(a), dtype) @ a @ adjoint(rotation(len(a), dtype)))
    transforms = {"grad": jax.grad, "jacfwd": jax.jacfwd, "jacrev": jax.jacrev}

    @jax.jit
    def derivatives(a):
        found = {}
        for way in FIRST + SECOND:
            f = lambda step: loss(la, a + step)  # noqa: E731
            for word in reversed(way.split(" of ")):
                f = transforms[word](f)
            found[way] = f(jnp.zeros(a.shape))
        return found

    for point in points:
        expected = differences(lambda step: loss(np.linalg, point + step), a.shape)  # noqa: B023
        for way, got in derivatives(point).items():
            known, want = ~np.isnan(got), expected[way in SECOND]
            assert known.all() or way not in finite, way
            np.testing.assert_allclose(got[known], want[known], rtol=1e-4, atol=1e-5, err_msg=way)
