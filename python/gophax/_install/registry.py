"""One row for each hook: what it replaces, with what, and when.

`python -m gophax._install.registry` prints the tables of docs/install.md from these rows.
"""

import functools
from typing import Any, NamedTuple

import jax.scipy.special

import gophax.linalg as own
from gophax import special
from gophax._gamma import _ops as gamma_ops
from gophax._gamma._rules import beta_change
from gophax._install import cholesky, densities, distributions, gamma, linalg, products, quantiles
from gophax._install.patches import (
    Patch,
    attribute,
    eager,
    function,
    jvp,
    lowering,
    method,
    needs,
    new_method,
    on_import,
    rule,
    substitute,
)
from gophax._install.sparse import bcsr, dense_products, gathers, indexing, merging, spsolve
from gophax._install.sparse import products as sparse_products
from gophax._install.standing_in import Function, export
from gophax._install.xla import elementwise, entries, matrices
from gophax.linalg import _exponential
from gophax.linalg import _ops as ops
from gophax.linalg._routine import Routine
from gophax.sparse import _ops as sparse_ops


class Hook(NamedTuple):
    area: str
    name: str
    gives: str  # for the manual: what takes the place of JAX's code
    when: str  # for the manual: the calls to which the hook applies
    patches: tuple[Patch, ...]  # all are applied, or none if JAX lacks a name that one needs


HOOKS: list[Hook] = []


def _rows(area: str, gives: str, when: str) -> Function:
    """Return a function that adds a hook of this kind, given its name and its patches."""
    return lambda name, *patches: HOOKS.append(Hook(area, name, gives, when, patches))


def _whole(path: str, ours: Function, op: Routine, **covered: tuple[Any, ...]) -> Patch:
    """Replace a whole function where op's kernel takes the call. `covered` lists the values that
    options may have, as in `linalg.instead`."""
    return function(path, linalg.instead(ours, op, **covered))


def _small(routine: Routine, code: Function, name: str = "", **options: Any) -> Patch:
    """Lower a small call as `code`. `name` picks the thresholds of another routine."""
    work = functools.partial(linalg.work, name or routine.name)
    patches = [substitute(op, form, work, **options) for op, form in routine.variants(code)]
    return lambda changes: changes.apply(*patches)


_NUMPY, _SCIPY, _LAX = "jax.numpy.linalg:", "jax.scipy.linalg:", "jax.lax.linalg:"
_PRIVATE = "jax._src.numpy.linalg:"
_COVERED = "for matrices that [a kernel takes](linalg.md#functions)"
_BELOW_THRESHOLD = "below the kernel's [threshold](#small-calls)"
# Only True is hooked. With False, JAX reads one triangle but, unlike us, differentiates by both.
_BOTH: dict[str, Any] = {"symmetrize_input": (True,)}

row = _rows("linalg", "one kernel for all its steps", _COVERED)
row("numpy.linalg.solve", _whole(_NUMPY + "solve", own.solve, ops.solve))
row("numpy.linalg.inv", _whole(_NUMPY + "inv", own.inv, ops.inv))
row("numpy.linalg.det", _whole(_NUMPY + "det", own.det, ops.det))
row("numpy.linalg.slogdet", _whole(_NUMPY + "slogdet", own.slogdet, ops.slogdet))
row("numpy.linalg.lstsq", _whole(_PRIVATE + "_lstsq", own.lstsq, ops.lstsq, numpy_resid=(False,)))
row("numpy.linalg.cholesky", _whole(_NUMPY + "cholesky", own.cholesky, ops.cholesky, **_BOTH))
row("numpy.linalg.eigh", _whole(_NUMPY + "eigh", linalg.signed_eigh, ops.eigh, **_BOTH))
row("numpy.linalg.eigvalsh", _whole(_NUMPY + "eigvalsh", own.eigvalsh, ops.eigh, **_BOTH))
row("scipy.linalg.lu_solve", _whole(_SCIPY + "lu_solve", own.lu_solve, ops.lu_solve))
row("scipy.linalg.cho_solve", function("jax._src.scipy.linalg:_cho_solve", linalg.cho_solve))
row("scipy.linalg.polar", _whole(_SCIPY + "polar", own.polar, ops.polar))

row = _rows("linalg", "an upper factor with no transposes", "from JAX 0.12.2 on")
row("upper cholesky", function("jax._src.scipy.linalg:_cholesky", cholesky.upper))

row = _rows("linalg", "a kernel for the primitive", _COVERED)
row("lax.linalg.cholesky", linalg.primitive("cholesky", linalg.cholesky, ops.cholesky))
row("lax.linalg.lu", linalg.primitive("lu", linalg.lu, ops.lu))
row(
    "lax.linalg.triangular_solve",
    linalg.primitive("triangular_solve", linalg.triangular_solve, ops.solve),
)
row("lax.linalg.qr", linalg.primitive("qr", linalg.qr, ops.qr))
row("lax.linalg.eigh", linalg.primitive("eigh", linalg.eigh, ops.eigh))
row("lax.linalg.svd", linalg.primitive("svd", linalg.svd, ops.svd))

row = _rows("linalg", "a kernel for raw QR, and for `ormqr`", "up to 4,096 entries, on a CPU")
row(
    "reflectors",
    lowering("jax._src.lax.linalg:geqrf_p", linalg.raw_qr),
    *[lowering(_LAX + "ormqr_p", linalg.reflect)] * hasattr(jax.lax.linalg, "ormqr_p"),
)

row = _rows("linalg", "a kernel", "up to 32×32, on a CPU")
row("numpy.linalg.cond", function(_NUMPY + "cond", linalg.cond))
row("numpy.linalg.pinv", function(_PRIVATE + "_pinv", linalg.pinv))
row("lax.dot_general", lowering("jax.lax:dot_general_p", products.lower, check=products.check))

row = _rows("linalg", "[gophax's function](matrix-functions.md#expm)", "always")
row("scipy.linalg.expm", function(_SCIPY + "expm", linalg.expm))

row = _rows("linalg", "a rule that holds at any scale, and is right or NaN at ties", "always")
row("derivative of eigh", jvp(_LAX + "eigh_p", linalg.at_ties(linalg.eigh_jvp)))
row("derivative of svd", jvp(_LAX + "svd_p", linalg.at_ties(linalg.svd_jvp)))
row("derivative of pinv", method(_PRIVATE + "_pinv.jvp", linalg.pinv_jvp))

row = _rows("linalg", "a rule with a fifth of the arithmetic", "from 256×256 on, on a CPU")
row("derivative of cholesky", function(_LAX + "cholesky", cholesky.cholesky))

row = _rows("linalg", "JAX's calls of LAPACK, or a formula", _BELOW_THRESHOLD)
row(
    "linalg, small calls",
    substitute(ops.solve, matrices.solve, linalg.solve_work),
    substitute(ops.matmul, matrices.matmul, products.matmul_work),
    _small(ops.lu_solve, matrices.lu_solve),
    _small(ops.inv, matrices.inv),
    _small(ops.cholesky, matrices.cholesky),
    _small(ops.lu, matrices.lu),
    _small(ops.det, matrices.det, elsewhere=matrices.narrow_det, x64=True),
    _small(ops.slogdet, matrices.slogdet, elsewhere=matrices.narrow_slogdet, x64=True),
    _small(ops.cofactors, matrices.cofactors),
    _small(ops.qr, matrices.qr),
    _small(ops.eigh, matrices.eigh),
    _small(ops.svd, matrices.svd),
    _small(ops.cond, matrices.cond, "svd"),
    _small(ops.polar, matrices.polar),
    _small(ops.lstsq, matrices.lstsq),
    _small(ops.expm, _exponential.expm),
    _small(ops.expm_frechet, _exponential.expm_frechet, "expm"),
)

_DRAW = gamma.PRIMITIVES + "random_gamma_p"
_BETAINC = "regularized_incomplete_beta"
_FUNCTION = "[gophax's function](gamma.md#special-functions)"

row = _rows("gamma", "gophax's draws, for all samplers built on it", "on a CPU, or with CUDA")
row(
    "random.gamma",
    gamma.small_calls(gamma_ops.draw, elementwise.draw),
    gamma.lowerings(_DRAW, gamma_ops.draw, gamma.draw),
    eager(_DRAW),
    jvp(_DRAW, gamma.draw_jvp),
)

row = _rows("gamma", _FUNCTION, "on a CPU; elsewhere, [where JAX is wrong](#on-a-gpu-or-tpu)")
row(
    "lax.random_gamma_grad",
    needs("jax.lax:random_gamma_grad"),
    function(gamma.SPECIAL + "random_gamma_grad_impl", gamma.gradient),
    gamma.small_calls(gamma_ops.grad, elementwise.grad, elsewhere=gamma.gradient_on_device),
    gamma.higher_orders(gamma_ops.grad_hessian, gamma.jaxs_gradient, (0, 0), (0, 1), (1, 1)),
)
row("lax.igamma", gamma.incomplete("igamma", "lower", gamma.too_large))
row("lax.igammac", gamma.incomplete("igammac", "upper", gamma.upper_is_wrong))
row("lax.igamma_grad_a", gamma.incomplete("igamma_grad_a", "lower_jacobian", gamma.too_large))
row("lax.betainc", gamma.incomplete(_BETAINC, "beta_lower", gamma.beta_is_wrong))
row(
    "lax.igamma, slope by x",
    gamma.density("igamma_gradx", "density", 2),
    gamma.tangent("igamma", gamma.lower_change),
    gamma.tangent("igammac", lambda *args: -gamma.lower_change(*args)),
)
row("lax.igamma, second order", gamma.second_order())
row(
    "lax.betainc, derivatives",
    gamma.density("betainc_gradx", "beta_density", 3),
    gamma.tangent(_BETAINC, beta_change),
)

row = _rows(
    "gamma", "`Gamma.icdf`, `Beta.icdf`, `StudentT.icdf` and `.cdf`", "if NumPyro is imported"
)
row(
    "numpyro quantiles",
    on_import(
        "numpyro.distributions.continuous",
        function("numpyro.distributions.util:betaincinv", quantiles.beta),
        function("numpyro.distributions.util:gammaincinv", quantiles.gamma),
        method("numpyro.distributions.continuous:StudentT.cdf", quantiles.student_cdf),
        method("numpyro.distributions.continuous:StudentT.icdf", quantiles.student_icdf),
    ),
)

_STATS = "[gophax's formulas](stats.md#under-install)"
_rows("gamma", _STATS, "always")("scipy.stats, densities", *densities.in_jax())
_rows("gamma", _STATS, "on a CPU")(
    "scipy.stats, tails",
    *densities.tails_in_jax(),
    gamma.small_calls(gamma_ops.beta_upper, elementwise.beta_upper, x64=True),
)
row = _rows("gamma", _STATS, "if NumPyro is imported")
row("numpyro densities", on_import("numpyro.distributions", *distributions.hooks()))
row = _rows("gamma", "a faster check that observed counts are whole", "if NumPyro is imported")
row("numpyro counts", on_import("numpyro.distributions", *distributions.count_checks()))
row = _rows("gamma", "the same formulas in XLA's operations", _BELOW_THRESHOLD)
row("gamma, small calls", *densities.small_calls())

row = _rows("gamma", _FUNCTION, "on a CPU, if JAX has it")
for _name, _ours in ("betaincinv", special.betaincinv), ("gammaincinv", quantiles.either_gamma):
    if hasattr(jax.scipy.special, _name):
        _search = method(f"jax._src.scipy.special:_{_name}", quantiles.search(_ours))
        row(f"scipy.special.{_name}", _search)

_SPARSE, _BCOO = "jax.experimental.sparse:", "jax.experimental.sparse.bcoo:"
_SPARSIFY = "jax.experimental.sparse.transform:"
_SPSOLVE = "jax.experimental.sparse.linalg:spsolve_p"

row = _rows("sparse", "a kernel that forms no pairs", "on a CPU; elsewhere, past 2²⁸ pairs")
row("BCOO * BCOO", function(_BCOO + "_bcoo_multiply_sparse", merging.multiply))
row("BCOO[rows]", method(_SPARSE + "BCOO.__getitem__", indexing.getitem))
row("BCOO[rows].todense", function(_SPARSE + "bcoo_todense", indexing.todense))
row("bcoo_gather", function(_SPARSE + "bcoo_gather", gathers.gather))
row(
    "bcoo_spdot_general",
    function(_BCOO + "_bcoo_spdot_general", sparse_products.sparse_dot_general),
    needs(_SPARSIFY + "eval_sparse"),
    rule(_SPARSIFY + "sparse_rules_bcoo", gamma.PRIMITIVES + "jit_p", sparse_products.inline_huge),
)

row = _rows("sparse", "a kernel, and derivatives with no dense temporary", "on a CPU")
for _kind in "BCOO", "BCSR":
    row(
        f"{_kind} @ array",
        method(f"{_SPARSE}{_kind}.__matmul__", sparse_products.matmul),
        method(f"{_SPARSE}{_kind}.__rmatmul__", sparse_products.rmatmul),
    )
for _name, _product in dense_products.BY_PRIMITIVE.items():
    row(_name, method(f"{_SPARSE}{_name}_p.bind", _product))

row = _rows("sparse", "a kernel", "on a CPU")
for _name in "bcoo_todense", "bcsr_todense":
    row(_name, lowering(f"{_SPARSE}{_name}_p", merging.todense), eager(f"{_SPARSE}{_name}_p"))
row(
    "bcoo_sum_duplicates",
    lowering(_SPARSE + "bcoo_sum_duplicates_p", merging.sum_duplicates),
    eager(_SPARSE + "bcoo_sum_duplicates_p", merging.eager_sum_duplicates),
)

row = _rows("sparse", "[those of a `BCOO`](sparse.md#under-install), which JAX refuses", "always")
row(
    "BCSR's operators",
    *(method(f"{_SPARSE}BCSR.{name}", ours) for name, ours in bcsr.METHODS.items()),
    *(new_method(f"{_SPARSE}BCSR", name, ours) for name, ours in bcsr.NEW_METHODS.items()),
    # NumPy then leaves `x @ A` and `x * A` to these methods, and does not read A row by row.
    attribute(_SPARSE + "BCSR", "__array_ufunc__", None),
)

row = _rows("sparse", "[gophax's LU](solves.md), and with it `vmap`", "on a CPU")
row(
    "linalg.spsolve",
    lowering(_SPSOLVE, spsolve.spsolve),
    jvp(_SPSOLVE, spsolve.jvp),
    rule("jax.interpreters.batching:fancy_primitive_batchers", _SPSOLVE, spsolve.batch),
)

row = _rows(
    "sparse", "XLA's gathers and scatters", f"{_BELOW_THRESHOLD}, or if XLA splits the call"
)
_by_xla = functools.partial(substitute, on_many_devices="code")
row(
    "sparse, small calls",
    _by_xla(sparse_ops.contract, entries.contract, dense_products.contract_work),
    _by_xla(sparse_ops.sample, entries.sample, dense_products.sample_work),
    _by_xla(sparse_ops.scatter, entries.scatter, dense_products.scatter_work),
)

row = _rows("export", "[JAX's own code](production.md#saved-programs)", "with any area")
row("export.export", function("jax.export:export", export))


def table(area: str) -> str:
    """An area's hooks, in Markdown."""
    names: dict[tuple[str, str], list[str]] = {}
    for hook in HOOKS:
        if hook.area == area:
            names.setdefault((hook.gives, hook.when), []).append(f"`{hook.name}`")
    rows = [f"| {', '.join(group)} | {gives} | {when} |" for (gives, when), group in names.items()]
    return "\n".join(["| Hook | Gives | When |", "|---|---|---|", *rows])


if __name__ == "__main__":
    print(*map(table, dict.fromkeys(hook.area for hook in HOOKS)), sep="\n\n")
