"""Sparse arrays, in time and memory that grow only with the number of entries.

Every function but `from_scipy` takes JAX's `BCOO` and `BCSR` in any layout, and SciPy's arrays and
matrices in any format. If any argument is JAX's, so is the result. Duplicates add, stored zeros
stay, negative coordinates wrap, and an entry with a coordinate out of range is padding.

Unless its function says otherwise, a sparse result has the format and the batch axes of the first
sparse operand. If that format cannot hold its axes, it is in coordinate form. It is sorted, has no
duplicates, and is flagged so. `nse` is the number of entries that it stores for each element of a
batch, with padding at the end. `nse=None` means the exact count if the indices are concrete, and
otherwise a bound from the shapes.
"""

from gophax.sparse._convert import from_scipy, sum_duplicates, to_bcsr, todense
from gophax.sparse._elementwise import add, multiply
from gophax.sparse._lookup import diagonal, lookup, submatrix
from gophax.sparse._matmul import matmul, sampled_matmul
from gophax.sparse._reduce import reduce_max, reduce_sum, softmax
from gophax.sparse._shaping import concatenate, reshape, transpose
from gophax.sparse._solve import factor, slogdet, solve
from gophax.sparse._take import take, take_dense

__all__ = [
    "add",
    "concatenate",
    "diagonal",
    "factor",
    "from_scipy",
    "lookup",
    "matmul",
    "multiply",
    "reduce_max",
    "reduce_sum",
    "reshape",
    "sampled_matmul",
    "slogdet",
    "softmax",
    "solve",
    "submatrix",
    "sum_duplicates",
    "take",
    "take_dense",
    "to_bcsr",
    "todense",
    "transpose",
]
