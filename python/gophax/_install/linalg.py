"""The replacements for `jax.numpy.linalg` and `jax.scipy.linalg`.

Replacing the lowerings of JAX's primitives reaches every caller. Their derivative rules stay,
except those of `eigh` and `svd`. A whole function is replaced as well where one kernel does the
work of several primitives, or is more accurate.
"""

import functools
import inspect
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp

from gophax import linalg
from gophax._core.arrays import Array, kind_of
from gophax._core.constants import MAX_ENTRIES, MAX_ORDER
from gophax._core.jax import compat
from gophax._install import choice
from gophax._install.choice import Work
from gophax._install.log import require
from gophax._install.patches import Changes, lowering, patch
from gophax._install.standing_in import Function, for_jax, like_jax, require_arrays, require_static
from gophax._install.xla import matrices, tiny
from gophax.linalg import _matrices as mx
from gophax.linalg import _ops, _signs
from gophax.linalg._routine import Routine, is_small, on_vector_cpu
from gophax.linalg._rules import spectral

MANY_COLUMNS = 10_000  # in a `Work`'s form, any number of right-hand sides beyond MAX_ORDER


def work(name: str, a: Array, *others: Array, **_: Any) -> Work:
    """A call on a stack of matrices. The threshold depends on their shape, and on the columns of
    the right-hand sides, which are the last of `others` that has as many axes as `a`."""
    stacks = [x for x in (a, *others) if x.ndim == a.ndim]
    columns = stacks[-1].shape[-1] if len(stacks) > 1 else 1
    count = choice.batch_size(*stacks, core=2)
    if columns > MAX_ORDER >= a.shape[-1]:  # the time then goes with the number of columns
        count, columns = count * columns, MANY_COLUMNS
    shape = a.shape[-2:]
    if name in tiny.OPS and tiny.is_tiny(a) and not tiny.on_one_cpu.get():
        shape = (tiny.MAX_ORDER + 1,) * 2  # `tiny` cannot run, so use an order timed against LAPACK
    return Work(name, a.dtype, count, (*shape, columns))


def solve_work(a: Array, b: Array, *, structure: int, **_: Any) -> Work:
    factored = structure in mx.TRIANGULAR + mx.CHOLESKY
    found = work("solve_triangular" if factored else "solve", a, b)
    # Size 0 never pays, so `matrices.solve` runs, and turns the systems into columns.
    return found._replace(size=0) if matrices.shared_axes(a, b, structure) else found


def require_matrices(a: Array, *others: Array) -> None:
    require(a.ndim >= 2 and all(x.size for x in (a, *others)), "there is no matrix")
    narrow = any(kind_of(x.dtype) == "f" and x.dtype.itemsize < 4 for x in (a, *others))
    require(not narrow, "the numbers are narrower than float32")


def require_kernel(op: Routine, platform: str, *operands: Array) -> None:
    """Decline a call unless op has a kernel for it on this platform, or it is a real determinant of
    order 2 or 3, whose formula runs on any device."""
    a, b = operands[0], operands[-1]
    require_matrices(*operands)
    require(op.covers(*operands), "no kernel takes matrices of this size and type")
    has_formula = op in (_ops.det, _ops.slogdet) and a.shape[-1] <= 3
    require(not (has_formula and mx.is_complex(a)), "JAX's complex formula is faster than a call")
    if op is _ops.det:
        require(is_small(a) and not mx.is_complex(a), "JAX's gradient is faster for such matrices")
    if platform != "cpu" and not (has_formula and a.shape[-1] > 1):
        fits = all(is_small(x) for x in (a, b) if x.ndim >= 2)
        real = not any(map(mx.is_complex, operands))
        require(choice.has_kernel(op, platform) and real and fits, "this device has no such kernel")


def instead(ours: Function, op: Routine, **covered: tuple[Any, ...]) -> Function:
    """Make a replacement from `ours`, whose arguments are in the same order as JAX's function's.

    An option named in `covered` must have one of the listed values, and is not passed to `ours`.
    Any other must be one that `ours` has, and is passed on. Otherwise the call is left to JAX.
    """
    own = inspect.signature(ours).parameters

    def replacement(theirs: Function, *args: Any, **kwargs: Any) -> Any:
        signature = inspect.signature(theirs)
        options = signature.bind(*args, **kwargs).arguments
        required = [name for name, p in signature.parameters.items() if p.default is p.empty]
        operands = [options.pop(name) for name in required]
        for name, value in options.items():
            known = value in covered[name] if name in covered else name in own
            require(known, f"it has the option {name}={value!r}")
        passed = {name: value for name, value in options.items() if name in own.keys() - covered}
        # The first operand of lu_solve is a pair, and the last of lstsq is rcond.
        arrays = [*operands[0], *operands[1:]] if op is _ops.lu_solve else operands[:2]
        require_arrays(*arrays)
        require_kernel(op, choice.default_platform(), *arrays)
        stacked = op is _ops.lu_solve and 1 < arrays[-1].ndim == arrays[0].ndim - 1
        require(not stacked, "JAX's versions read such a b in different ways")
        return like_jax(
            functools.partial(ours, **passed), functools.partial(theirs, **options), *operands
        )

    return replacement


@patch
def primitive(changes: Changes, name: str, ours: Function, op: Routine) -> None:
    """Lower one of JAX's primitives as ours, on the CPU and with CUDA."""

    def check(platform: str, ctx: Any, *, left_side: bool = True, **_: Any) -> None:
        a, *b = ctx.avals_in
        if op is _ops.svd and platform == "cpu":  # any size needs `lapack_svd`'s guard against inf
            return require_matrices(a)
        require_kernel(op, platform, a, *b)
        if platform != "cpu" or op is _ops.eigh:  # eigh must have our signs at every size
            return None
        # Only a triangular solve has a b. For x A = b, measure the transposed system.
        b = [x if left_side else x.update(shape=(*x.shape[:-2], *x.shape[:-3:-1])) for x in b]
        call, is_tiny = work("solve_triangular" if b else name, a, *b), tiny.covers(a, name == "qr")
        if call.form[-1] == MANY_COLUMNS and not (is_tiny and a.shape[-1] <= tiny.UNROLLED):
            require(choice.batch_size(a, core=2) > 1, "LAPACK solves many columns in place")
        if not is_tiny:
            choice.require_pays(call)

    for platform in ("cpu", "cuda"):
        path = f"jax.lax.linalg:{name}_p"
        changes.apply(lowering(path, ours, platform, functools.partial(check, platform)))


def cholesky(a: Array) -> Array:
    return linalg.cholesky(a, symmetrize_input=False)


def lu(a: Array) -> tuple[Array, ...]:
    lu, pivots = linalg.lu_factor(a)
    return lu, pivots, jax.lax.linalg.lu_pivots_to_permutation(pivots, a.shape[-2])


def triangular_solve(
    a: Array,
    b: Array,
    *,
    left_side: bool,
    lower: bool,
    transpose_a: bool,
    conjugate_a: bool,
    unit_diagonal: bool,
) -> Array:
    # x A = b is Aᵀ xᵀ = bᵀ.
    a, b = a.conj() if conjugate_a else a, b if left_side else b.mT
    x = linalg.solve_triangular(a, b, int(transpose_a == left_side), lower, unit_diagonal)
    return x if left_side else x.mT


def qr(a: Array, *, pivoting: bool, full_matrices: bool, **_: Any) -> Any:
    require(not pivoting, "it pivots")
    return linalg.qr(a, "complete" if full_matrices else "reduced")


def _reflectors_pay(a: Array, *others: Array) -> bool:
    """For raw QR or its reflectors: True for the kernel, False for `tiny`, or else decline."""
    require_matrices(a, *others)
    fits = all(x.shape[-2] * x.shape[-1] <= MAX_ENTRIES for x in (a, *others))
    require(fits and on_vector_cpu(a), "no kernel takes matrices of this size")
    call = work("qr", a)
    if not tiny.covers(a, oblong=True):
        choice.require_pays(call)
    return choice.pays(call)


def raw_qr(a: Array) -> Any:
    return _ops.raw_qr(a, k=min(a.shape[-2:])) if _reflectors_pay(a) else tiny.raw_qr(a)


def reflect(h: Array, taus: Array, b: Array, *, left: bool, transpose: bool) -> Array:
    """JAX's `ormqr`: multiply b by the Q whose Householder reflectors are in h and taus."""
    if not left:  # B Q = (Qᴴ Bᴴ)ᴴ
        return mx.adjoint(reflect(h, taus, mx.adjoint(b), left=True, transpose=not transpose))
    require(0 < taus.shape[-1] <= min(h.shape[-2:]), "the number of reflectors does not fit")
    if _reflectors_pay(h, b):
        return _ops.reflect(h, taus, b, adjoint=transpose)[0]
    return tiny.reflect(h, taus, b, transpose)


def signed_eigh(a: Array, UPLO: str | None = None, symmetrize_input: bool = True) -> Any:
    w, v = linalg.eigh(a, UPLO, symmetrize_input)  # which fixes signs that depend on the batch
    return w, v if _signs.depend_on_batch(a) else v * _signs.of_columns(v)


def _require_default_method(subset_by_index: Any, algorithm: Any = None, **_: Any) -> None:
    require(subset_by_index is None and algorithm is None, "it names a subset or an algorithm")


def eigh(a: Array, *, lower: bool, **params: Any) -> Any:
    _require_default_method(**params)
    return signed_eigh(a, "L" if lower else "U", symmetrize_input=False)[::-1]


def svd(a: Array, *, full_matrices: bool, compute_uv: bool, **params: Any) -> Any:
    _require_default_method(**params)
    if not _ops.svd.covers(a):
        found = matrices.lapack_svd(a, full_matrices, compute_uv)
        return (found[1], found[0], found[2]) if compute_uv else found
    if not compute_uv:
        return linalg.svd(a, compute_uv=False)
    u, s, vh = linalg.svd(a, full_matrices)
    # If the kernel pays even for one matrix, LAPACK never runs, and the signs need no fixing.
    # If they depend on the batch, then `linalg.svd` has fixed them already.
    if choice.threshold("svd", a.dtype, work("svd", a).form) > 1 and not _signs.depend_on_batch(a):
        u, vh = _signs.signed_svd(u, vh)
    return s, u, vh


def eigh_jvp(primitive: Any, a: Array, da: Array, **params: Any) -> Any:
    # Like JAX's rule, this decomposes the Hermitian part of `a`, and uses the whole of `da`.
    a = mx.hermitian(a)
    v, w = primitive.bind(jax.lax.stop_gradient(a), **params)
    results, changes = spectral.differentiate_eigh(a, da, w, v, vectors=True)
    return results[::-1], changes[::-1]


def svd_jvp(
    primitive: Any, a: Array, da: Array, *, full_matrices: bool, compute_uv: bool, **params: Any
) -> Any:
    has_extra = compute_uv and full_matrices and a.shape[-2] != a.shape[-1]
    require(not has_extra, "it has vectors with no singular value")
    s, u, vh = primitive.bind(
        jax.lax.stop_gradient(a), full_matrices=False, compute_uv=True, **params
    )
    return spectral.differentiate_svd(a, da, s, u, vh, vectors=compute_uv)


def at_ties(ours: Function) -> Function:
    """Make a JVP of `eigh` or `svd`. JAX's is NaN at tied values, and fails at extreme scales."""

    def rule(
        primitive: Any, primals: Sequence[Array], tangents: Sequence[Array], **params: Any
    ) -> Any:
        (a,), (da,) = primals, tangents
        _require_default_method(params["subset_by_index"])
        require_static(a)
        require_matrices(a)
        with for_jax():
            # The transpose of this conversion gives the gradient the type of `a`.
            results, changes = ours(primitive, a, compat.with_weak_type(da, False), **params)
        weak = [jax.typeof(x).weak_type for x in results]
        return results, tuple(map(compat.with_weak_type, changes, weak))

    return rule


def pinv_jvp(theirs: Function, *args: Any) -> Any:
    """JAX's rule multiplies `pinv(a)` by itself, which may overflow, so first normalise `a`."""
    *options, (a, *others), (da, *changes) = args
    most = abs(jax.lax.stop_gradient(a)).max(axis=(-2, -1), keepdims=True, initial=0)
    unit = jnp.where(most == 0, 1, most).astype(a.dtype)
    unit = compat.with_weak_type(unit, jax.typeof(a).weak_type)
    results = theirs(*options, (a / unit, *others), (da / unit, *changes))
    return tuple(x / unit for x in results)


def cho_solve(theirs: Function, c: Any, b: Any, lower: bool) -> Array:
    require_arrays(c, b)
    require_kernel(_ops.solve, choice.default_platform(), c, b)
    choice.require_cpu()
    same_batch = b.ndim == 1 or c.shape[:-1] == b.shape[:-1]
    require(same_batch, "JAX's versions read such a b in different ways")
    require(b.ndim == 1 or b.shape[-1] <= MAX_ORDER, "it has many columns")
    return like_jax(
        lambda c, b: linalg.cho_solve((c, lower), b), lambda *x: theirs(*x, lower), c, b
    )


def cond(theirs: Function, x: Any, p: Any = None) -> Array:
    require(p is None or p == 2, "it is not for the 2-norm")
    require_arrays(x)
    require_kernel(_ops.cond, choice.default_platform(), x)
    require(x.shape[-2] == x.shape[-1] and kind_of(x.dtype) == "f", "it is not real and square")
    return like_jax(lambda a: _ops.cond(a)[0], theirs, x)


def expm(theirs: Function, A: Any, *, upper_triangular: bool = False, **options: Any) -> Array:
    # With upper_triangular, JAX's derivatives still use some of the other triangle.
    require(not upper_triangular, "it has the option upper_triangular=True")
    require_arrays(A)
    require_matrices(A)
    return like_jax(*(functools.partial(f, **options) for f in (linalg.expm, theirs)), A)


def pinv(theirs: Function, a: Any, rtol: Any = None, hermitian: bool = False) -> Array:
    """Replaces the function inside JAX's `custom_jvp`, whose rule needs only the result."""
    require(not hermitian, "JAX's eigh is cheaper for a Hermitian matrix")
    require_arrays(a)
    require_matrices(a)
    require(is_small(a), "no kernel takes matrices of this size")
    choice.require_cpu()
    return like_jax(linalg.pinv, theirs, a, rtol)
