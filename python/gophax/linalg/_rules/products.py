"""Derivatives of the matrix product."""

import functools
from typing import Any

import jax

from gophax._core.jax import defmultilinear, deftranspose
from gophax.linalg import _matrices as mx
from gophax.linalg import _ops
from gophax.linalg._ops import multiply
from gophax.linalg._rules.solvers import Arrays

defmultilinear(_ops.matmul, 0, 1)


@deftranspose(_ops.matmul)
def _matmul_transpose(
    cotangents: Arrays,
    operands: Arrays,
    linear: Any,
    *,
    transpose_a: bool,
    transpose_b: bool,
    **_: Any,
) -> Any:
    # C = A B, so Ā = C̄ Bᵀ and B̄ = Aᵀ C̄.
    (c,), (a, b) = cotangents, operands
    if (a if linear[0] else b).shape[:-2] != c.shape[:-2]:
        # XLA sums the cotangent of a shared operand without first making one for each element.
        times = functools.partial(mx.matmul, transpose_a=transpose_a, transpose_b=transpose_b)
        if linear[0]:
            return *jax.linear_transpose(lambda a: times(a, b), a)(c), None
        return None, *jax.linear_transpose(lambda b: times(a, b), b)(c)
    if linear[0] and transpose_a:
        return multiply(b, c, transpose_b, True), None
    if linear[0]:
        return multiply(c, b, False, not transpose_b), None
    if transpose_b:
        return None, multiply(c, a, True, transpose_a)
    return None, multiply(a, c, not transpose_a)
