"""Exact samplers of the gamma family, with the signatures of `jax.random`.

`key` is a JAX key, typed or raw. For NumPy it is an integer seed, a `uint32[2]`, or a
`Generator`, which the call advances and which is refused while JAX traces. A draw depends on
its flat index, its parameters and the key, and on nothing else. The draws are not those of
`jax.random`.

`shape` is the shape of the result, to which the parameters must broadcast. It defaults to their
broadcast shape, and `dtype` to the default float of JAX or NumPy. `out_sharding` is as in JAX.
`method`, which newer JAX has, may be "exact" or "approximate": the draws are exact either way.

A parameter out of range gives NaN in JAX, and a `ValueError` in NumPy. Draws can be
differentiated by their parameters, at a fixed quantile of each gamma variate.
"""

from collections.abc import Sequence
from typing import Any

from numpy.typing import DTypeLike

from gophax._core import door
from gophax._core.arrays import Array
from gophax._gamma import _samplers
from gophax._gamma._dispatch import Distribution, sample

__all__ = ["beta", "chisquare", "dirichlet", "gamma", "logdirichlet", "loggamma", "t"]

_METHODS = ("exact", "approximate")

_GAMMA = Distribution(_samplers.gamma, door.NOT_NEGATIVE)
_LOGGAMMA = Distribution(_samplers.loggamma, door.NOT_NEGATIVE)
_BETA = Distribution(_samplers.beta, door.FINITE_POSITIVE)
_DIRICHLET = Distribution(_samplers.dirichlet, door.FINITE_NOT_NEGATIVE, vector=True)
_LOGDIRICHLET = _DIRICHLET._replace(sampler=_samplers.logdirichlet)
_CHISQUARE = Distribution(_samplers.chisquare, door.POSITIVE)
_T = Distribution(_samplers.t, door.POSITIVE)


def gamma(
    key: Any,
    a: Array,
    shape: Sequence[int] | int | None = None,
    dtype: DTypeLike | None = None,
    *,
    method: str = "exact",
    out_sharding: Any = None,
) -> Array:
    """Draw from the gamma distribution of shape `a >= 0` and scale 1.

    Draws underflow to 0 when `a` is small: use `loggamma` there.
    """
    door.choice("random.gamma", "method", method, _METHODS)
    return sample(_GAMMA, key, shape, dtype, out_sharding, a=a)


def loggamma(
    key: Any,
    a: Array,
    shape: Sequence[int] | int | None = None,
    dtype: DTypeLike | None = None,
    *,
    method: str = "exact",
    out_sharding: Any = None,
) -> Array:
    """Draw the logarithm of a gamma variate of shape `a >= 0`.

    The result and its derivative stay accurate where the variate itself would underflow.
    """
    door.choice("random.loggamma", "method", method, _METHODS)
    return sample(_LOGGAMMA, key, shape, dtype, out_sharding, a=a)


def beta(
    key: Any,
    a: Array,
    b: Array,
    shape: Sequence[int] | int | None = None,
    dtype: DTypeLike | None = None,
    *,
    method: str = "exact",
    out_sharding: Any = None,
) -> Array:
    """Draw from the beta distribution on [0, 1].

    `a` and `b` are finite and above 0, however small or large.
    """
    door.choice("random.beta", "method", method, _METHODS)
    return sample(_BETA, key, shape, dtype, out_sharding, a=a, b=b)


def dirichlet(
    key: Any,
    alpha: Array,
    shape: Sequence[int] | int | None = None,
    dtype: DTypeLike | None = None,
    *,
    out_sharding: Any = None,
) -> Array:
    """Draw from the Dirichlet distribution of concentrations `alpha`, `[..., n]`.

    The result is `[*shape, n]`, and `shape` defaults to `alpha.shape[:-1]`. An entry of
    `alpha` may be 0, which gives a share of 0, but a whole row may not.
    """
    return sample(_DIRICHLET, key, shape, dtype, out_sharding, alpha=alpha)


def logdirichlet(
    key: Any,
    alpha: Array,
    shape: Sequence[int] | int | None = None,
    dtype: DTypeLike | None = None,
) -> Array:
    """Draw the logarithms of the shares that `dirichlet` draws from the same arguments.

    They are finite, and their derivatives unbiased, where the shares underflow. Only an entry of
    `alpha` that is 0 gives -inf.
    """
    return sample(_LOGDIRICHLET, key, shape, dtype, None, alpha=alpha)


def chisquare(
    key: Any,
    df: Array,
    shape: Sequence[int] | int | None = None,
    dtype: DTypeLike | None = None,
    *,
    method: str = "exact",
    out_sharding: Any = None,
) -> Array:
    """Draw from the chi-squared distribution with `df > 0` degrees of freedom.

    `df` need not be whole.
    """
    door.choice("random.chisquare", "method", method, _METHODS)
    return sample(_CHISQUARE, key, shape, dtype, out_sharding, df=df)


def t(
    key: Any,
    df: Array,
    shape: Sequence[int] | int | None = None,
    dtype: DTypeLike | None = None,
    *,
    out_sharding: Any = None,
) -> Array:
    """Draw from Student's t distribution with `df > 0` degrees of freedom.

    An infinite `df` gives the normal distribution. A tiny one gives draws that overflow.
    """
    return sample(_T, key, shape, dtype, out_sharding, df=df)
