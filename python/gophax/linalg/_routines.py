"""The ops, and the one place that chooses between a Go kernel and the library's LAPACK."""

import sys
from dataclasses import dataclass
from typing import Any

from gophax._core.arrays import Array, is_jax, namespace
from gophax._core.op import Op
from gophax.linalg._matrices import is_complex

MAX_ORDER = 32

_COMPLEX = frozenset(
    ["solve", "solve_ex", "inv", "cholesky", "lu_solve", "cho_solve", "solve_triangular"]
)


def covers(name: str, a: Array, b: Array | None = None) -> bool:
    """Whether a vector kernel serves the function or op of that name, on these matrices."""
    if name == "lstsq" and b is not None and b.ndim > 1 and b.shape[-1] > MAX_ORDER:
        return False
    return max(a.shape[-2:]) <= MAX_ORDER and (name in _COMPLEX or not is_complex(a))


@dataclass(frozen=True)
class Routine:
    """An op that falls back on its namesake in `_lapack` where no kernel covers the call."""

    op: Op

    def __call__(self, *operands: Array, **keywords: Any) -> tuple[Array, ...]:
        if covers(self.op.name, *operands[:2]):
            return self.op(*operands, **keywords)
        keywords.pop("label", None)
        if is_jax(*operands):
            from gophax.linalg._derivatives import differentiable_fallback

            return differentiable_fallback(self.op.name, keywords)(*operands)
        from gophax.linalg import _lapack

        return getattr(_lapack, self.op.name)(*operands, **keywords)


def _declare(name: str, public: str | None = None) -> Routine:
    return Routine(Op(name, f"linalg.{public or name}", rules="gophax.linalg._derivatives"))


solve = _declare("solve")
lu_solve = _declare("lu_solve")
inv = _declare("inv")
cholesky = _declare("cholesky")
lu = _declare("lu", "lu_factor")
det = _declare("det")
slogdet = _declare("slogdet")
cofactors = _declare("cofactors", "det")
qr = _declare("qr")
eigh = _declare("eigh")
svd = _declare("svd")
polar = _declare("polar")
lstsq = _declare("lstsq")

# Neither library has this, so large matrices go to gonum.
condition = _declare("condition", "solve_ex").op
small_product = _declare("small_product").op


def product(a: Array, b: Array, *more: Array) -> Array:
    """The matrix product, taken from the right, in full precision."""
    if more:
        b = product(b, *more)
    if not is_jax(a, b):
        return a @ b
    # On the CPU, XLA can take longer over a small product than the kernels do over an SVD. But
    # only XLA sums the cotangent of a shared operand without first making one for each element.
    alike = a.shape[:-2] == b.shape[:-2] and sys.modules["jax"].default_backend() == "cpu"
    if alike and covers("product", a) and covers("product", b):
        return small_product(a, b)[0]
    return namespace(a, b).matmul(a, b, precision="highest")
