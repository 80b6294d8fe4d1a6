"""A small call that repeats the shapes of an earlier one skips its checks, and must not differ."""

import numpy as np
import pytest
import scipy.special

from gophax import linalg, special
from gophax._core import host

rng = np.random.default_rng(0)


def definite(*shape):
    a = rng.normal(size=shape)
    return a @ a.mT + np.eye(shape[-1])


CASES = [
    (linalg.solve, np.linalg.solve, lambda: (definite(3, 3) + np.tri(3), rng.random(3))),
    (linalg.solve, np.linalg.solve, lambda: (definite(5, 2, 2), rng.random((2, 2)))),
    (linalg.inv, np.linalg.inv, lambda: (definite(2, 4, 4) + 1j * np.tri(4),)),
    (linalg.cholesky, np.linalg.cholesky, lambda: (definite(3, 3),)),
    (special.gammainc, scipy.special.gammainc, lambda: (rng.random((2, 1)), rng.random(3))),
    (special.betainc, scipy.special.betainc, lambda: tuple(rng.random((3, 4)))),
]


def misaligned(x):
    return np.frombuffer(b"-" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


@pytest.mark.parametrize(("ours", "theirs", "make"), CASES)
def test_later_calls_are_right_in_any_layout(ours, theirs, make, monkeypatch):
    layouts = np.array, np.asfortranarray, misaligned, lambda x: x[::-1].copy()[::-1]
    for layout in layouts * 2:
        args = [layout(x) for x in make()]
        np.testing.assert_allclose(ours(*args), theirs(*args), rtol=1e-10, strict=True)
    monkeypatch.setattr(host, "run", None)
    args = make()
    first, second = ours(*args), ours(*args)
    np.testing.assert_allclose(first, theirs(*args), rtol=1e-10, strict=True)
    assert not np.shares_memory(first, second)


def test_later_calls_still_raise_and_take_options():
    a, ones = np.array([[2.0, 1], [0, 2]]), np.ones(2)
    for _ in range(2):
        np.testing.assert_allclose(linalg.solve(a, ones), [0.25, 0.5])
        np.testing.assert_allclose(linalg.solve(a, ones, assume_a="pos"), [1 / 3, 1 / 3])
        linalg.inv(np.stack([a, a]) + 0j), linalg.cholesky(a), special.gammainc(ones, ones)
        with pytest.raises(np.linalg.LinAlgError, match="singular"):
            linalg.solve(0 * a, ones)
        with pytest.raises(np.linalg.LinAlgError, match=r"matrix \[1\]"):
            linalg.inv(np.stack([a, 0 * a]) + 0j)
        with pytest.raises(np.linalg.LinAlgError, match="positive definite"):
            linalg.cholesky(-a)
        with pytest.raises(ValueError, match=r"x\[1\]"):
            special.gammainc(ones, np.array([1.0, -1]))
        with pytest.raises(ValueError, match="masked"):
            special.gammainc(ones, np.ma.masked_equal(ones, 1))
