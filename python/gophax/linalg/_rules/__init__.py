"""The derivatives of the linear algebra ops, by subject. Importing a module declares its rules.

The module `few` holds a rule for lowering instead.
"""

from gophax.linalg._rules import (
    exponential,
    factors,
    few,
    lstsq,
    polar,
    products,
    solvers,
    spectral,
)

__all__ = ["exponential", "factors", "few", "lstsq", "polar", "products", "solvers", "spectral"]
