"""Replaces the quantile functions of newer JAX and of NumPyro, and NumPyro's CDF of Student's t.

NumPyro's own quantile functions need TensorFlow Probability.
"""

from typing import Any

import jax
import jax.numpy as jnp
import jax.scipy.special as jss

from gophax import special
from gophax._core.arrays import Array
from gophax._gamma import _ops as ops
from gophax._install import choice
from gophax._install.standing_in import Function, like_jax, require_static

_NORMAL = 1e20  # degrees of freedom beyond which Student's t is normal, to rounding


def _floats(*values: Any) -> list[Array]:
    return [jnp.asarray(x, float) for x in values]


def beta(_: Function, a: Any, b: Any, y: Any) -> Array:
    return special.betaincinv(*_floats(a, b, y))


def gamma(_: Function, a: Any, y: Any) -> Array:
    return special.gammaincinv(jnp.asarray(a), jnp.asarray(y))


def student_cdf(_: Function, self: Any, value: Any) -> Array:
    # With x = df/(df + t²) and I = betainc, the mass beyond ±t is I(df/2, ½, x), and the mass in
    # the middle is I(½, df/2, 1 - x). NumPyro uses the first formula for all t, so it is inaccurate
    # at a large df, and its slope is NaN at t = 0.
    df, t = _floats(self.df, (value - self.loc) / self.scale)
    df, eps = jnp.minimum(df, _NORMAL), jnp.finfo(t.dtype).eps
    # `middle` picks the second formula. It must where df is so large that x would round to 1.
    middle, u = (t * t < jnp.log1p(df)) | (df * eps > 1), t * t * (1 + 1 / df)

    # Near t = 0 the middle's mass is c t (1 - u/6). Evaluating it at x = `least` gives c.
    flat, least = u < eps**0.5, jax.lax.stop_gradient(eps / (df + 1))
    square = jnp.minimum(t * t, jnp.finfo(t.dtype).max)
    x = jnp.where(flat, least, jnp.where(middle, square, df) / (df + square))
    middle |= flat
    mass = jss.betainc(jnp.where(middle, 0.5, df / 2), jnp.where(middle, df / 2, 0.5), x)
    near = jnp.where(flat, t, 0)
    weight = jnp.where(
        flat, near * (1 - near * near * (1 + 1 / df) / 6) / jnp.sqrt(df * least), jnp.sign(t)
    )
    return jnp.where(middle, 1 + weight * mass, (1 + weight) - weight * mass) / 2


def student_icdf(_: Function, self: Any, q: Any) -> Array:
    # t² = df y/x, where x is a beta quantile and y = 1 - x. NumPyro forms y and the tail by
    # subtraction, which loses digits for a large df or a small q.
    df, q = _floats(self.df, q)
    df = jnp.minimum(df, _NORMAL)
    a, half, middle = df / 2, jnp.full((), 0.5, df.dtype), q == 0.5
    tail = jnp.where(middle, 0.4999, jnp.minimum(q, 1 - q))
    x, y = ops.beta_inverse_both(a, half, 2 * tail)
    t = jnp.sign(q - 0.5) * jnp.sqrt(df) * jnp.sqrt(y) / jnp.sqrt(x)

    # That formula has no derivative at q = ½, so use the tangent line, of slope √df B(½, a).
    complete = jnp.exp(jss.betaln(half, a))
    return jnp.where(middle, (q - 0.5) * jnp.sqrt(df) * complete, t) * self.scale + self.loc


def search(ours: Function) -> Function:
    """Replace a JAX quantile function's root finder, whose arrays share one shape and dtype."""

    def replacement(theirs: Function, *args: Any) -> Array:
        arrays = [x for x in args if not isinstance(x, bool)]
        choice.require_cpu()
        require_static(*arrays)
        flags = args[len(arrays) :]
        return like_jax(lambda *xs: ours(*xs, *flags), lambda *xs: theirs(*xs, *flags), *arrays)

    return replacement


def either_gamma(a: Array, y: Array, upper: bool) -> Array:
    return (special.gammainccinv if upper else special.gammaincinv)(a, y)
