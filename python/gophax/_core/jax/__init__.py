"""Makes a JAX primitive of each op. Rule modules import from here."""

from gophax._core.jax.derivatives import defconstant, defjvp, defmultilinear, deftranspose

__all__ = ["defconstant", "defjvp", "defmultilinear", "deftranspose"]
