"""Linear algebra on stacks of small matrices, one in each lane of a vector.

The functions take the arguments of their namesakes in `jax.numpy.linalg` and
`jax.scipy.linalg`, and NumPy arrays as well. Leading axes are a batch, and broadcast.
The kernels take matrices of up to 32×32. On a CPU they also take ones of up to 64×64 in a batch of
six or more, tall and wide ones of any length in `qr`, `svd` and `lstsq`, and real square ones of
up to 128×128 in the solvers and their factorisations. Others go to the LAPACK of the arrays' own
library, as do all matrices on a CPU without vector kernels.

A matrix that is singular where it must not be gets NaN under JAX, and raises `LinAlgError` for
NumPy arrays. One that holds inf or NaN gets NaN, or the limit of its result as the infinite entry
grows. Neither affects the other matrices.
"""

from gophax.linalg._factors import cholesky, det, lu_factor, qr, slogdet
from gophax.linalg._functions import expm, pinv, singular_map, spectral_map
from gophax.linalg._products import matmul
from gophax.linalg._solvers import cho_solve, inv, lu_solve, solve, solve_ex, solve_triangular
from gophax.linalg._spectral import eigh, eigvalsh, lstsq, polar, svd

__all__ = [
    "cho_solve",
    "cholesky",
    "det",
    "eigh",
    "eigvalsh",
    "expm",
    "inv",
    "lstsq",
    "lu_factor",
    "lu_solve",
    "matmul",
    "pinv",
    "polar",
    "qr",
    "singular_map",
    "slogdet",
    "solve",
    "solve_ex",
    "solve_triangular",
    "spectral_map",
    "svd",
]
