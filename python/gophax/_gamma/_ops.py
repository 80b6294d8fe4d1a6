"""The gamma family's ops. All but `dirichlet_log_ratio` are elementwise."""

import functools

import numpy as np

from gophax._core.arrays import Array, namespace
from gophax._core.constants import Form
from gophax._core.op import Op
from gophax._gamma import _rows

# The ways to give a variate x of shape a: x, ln x and ln(x / max(a, 1)).
VALUE, LOG, LOG_RATIO = Form.VALUE, Form.LOG, Form.LOG_RATIO

_RULES = "gophax._gamma._rules"

draw = Op("gamma_draw", label="random.gamma", rules=_RULES)
draw_run = Op("gamma_draw_run", label="random.gamma")  # only for the lowering of `variates`
normal = Op("normal_draw", label="random.t", rules=_RULES)

grad = Op("gamma_grad", label="special.gamma_grad", rules=_RULES)
grad_jacobian = Op("gamma_grad_jacobian", label="special.gamma_grad", rules=_RULES)
grad_hessian = Op("gamma_grad_hessian", label="special.gamma_grad", rules=_RULES)

lower = Op("gammainc", label="special.gammainc", rules=_RULES)
upper = Op("gammaincc", label="special.gammaincc", rules=_RULES)
inverse = Op("gammaincinv", label="special.gammaincinv", rules=_RULES)
upper_inverse = Op("gammainccinv", label="special.gammainccinv", rules=_RULES)
density = Op("gamma_density", label="special.gammainc", rules=_RULES)
density_jacobian = Op("gamma_density_jacobian", label="special.gammainc", rules=_RULES)
lower_jacobian = Op("gammainc_jacobian", label="special.gammainc", rules=_RULES)
lower_hessian = Op("gammainc_hessian", label="special.gammainc", rules=_RULES)

beta_lower = Op("betainc", label="special.betainc", rules=_RULES)
beta_upper = Op("betaincc", label="special.betaincc", rules=_RULES)
beta_jacobian = Op("betainc_jacobian", label="special.betainc", rules=_RULES)
beta_hessian = Op("betainc_hessian", label="special.betainc", rules=_RULES)
beta_density = Op("beta_density", label="special.betainc", rules=_RULES)
beta_density_jacobian = Op("beta_density_jacobian", label="special.betainc", rules=_RULES)
beta_inverse = Op("betaincinv", label="special.betaincinv", rules=_RULES)
beta_inverse_both = Op("betaincinv_both", label="special.betaincinv", rules=_RULES)
beta_inverse_jacobian = Op("betaincinv_jacobian", label="special.betaincinv", rules=_RULES)
beta_inverse_hessian = Op("betaincinv_hessian", label="special.betaincinv", rules=_RULES)

_density = functools.partial(Op, label="stats", rules="gophax._gamma._density_rules")

log_tail, log_tail_jacobian = _density("gamma_log_tail"), _density("gamma_log_tail_jacobian")
beta_log_tail = _density("beta_log_tail")
beta_log_tail_jacobian = _density("beta_log_tail_jacobian")
beta_log_tail_hessian = _density("beta_log_tail_hessian")

# Each is a `Formula` of gocore/gamma, which lists its arguments. It returns its value and then its
# slopes, which have an extra last axis of size `s`: 1 if the slopes are wanted, and 0 if not.
gamma_logpdf, beta_logpdf = _density("gamma_logpdf"), _density("beta_logpdf")
t_logpdf, poisson_logpmf = _density("t_logpdf"), _density("poisson_logpmf")
binom_logpmf, nbinom_logpmf = _density("binom_logpmf"), _density("nbinom_logpmf")
betabinom_logpmf, betaln = _density("betabinom_logpmf"), _density("betaln")
gamma_entropy, t_entropy = _density("gamma_entropy"), _density("t_entropy")
gamma_kl, beta_kl = _density("gamma_kl"), _density("beta_kl")

dirichlet_log_ratio = _density("dirichlet_log_ratio")


def variates(key: Array, index: Array, a: Array, stream: int, form: int) -> Array:
    """Draw gamma variates of shape a, in the form VALUE, LOG or LOG_RATIO. Draws with different
    `stream` numbers are independent, even for the same key and index.

    The indices come from `_keys.indices`. `run` tells the lowering that they are 0 to run - 1.
    """
    return draw(key, index, a, stream=stream, form=form, run=index.size)[0]


def proportions(m: Array, r: Array, scale: Array) -> Array:
    """Normalise m exp(r) along the last axis. The scale only keeps a row's sum from overflowing."""
    weights = m / scale * namespace(m, r).exp(r - r.max(-1, keepdims=True, initial=-np.inf))
    return weights / _rows.total(weights)


def log_proportions(m: Array, r: Array, scale: Array) -> Array:
    """Return the logarithms of `proportions`, which stay finite where those underflow."""
    xp = namespace(m, r)
    logs = r + xp.log(m / scale)
    gaps = logs - logs.max(-1, keepdims=True, initial=-np.inf)
    # The greatest term is 1. It is left out of the sum, so that a share next to 1 stays accurate.
    top = (gaps == 0).astype(r.dtype)
    return gaps - xp.log1p(_rows.total(xp.exp(gaps) - top) + (_rows.total(top) - 1))
