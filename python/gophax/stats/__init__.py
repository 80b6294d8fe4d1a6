"""Log densities, tails, entropies and divergences that stay accurate for huge parameters.

Each distribution is a module, as in `jax.scipy.stats`, and a function that has a namesake there
takes the same arguments. The arguments broadcast, except in `dirichlet.logpdf`. Their dtypes
promote by the rules of NumPy or of JAX, whichever they come from. A parameter out of range gives
NaN in JAX, and a `ValueError` in NumPy.
"""

from gophax.stats import beta, betabinom, binom, dirichlet, gamma, nbinom, poisson, t

__all__ = ["beta", "betabinom", "binom", "dirichlet", "gamma", "nbinom", "poisson", "t"]
