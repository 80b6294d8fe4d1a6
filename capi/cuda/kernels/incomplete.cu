// The regularised incomplete gamma functions, P and Q = 1 − P, and their first derivatives, one element
// per thread, by the methods of gocore/gamma. The work is in double, because a float is too coarse for
// the argument of exp in Prefactor.
#include "gamma.cuh"

// D = xᵃ e⁻ˣ/Γ(a + 1), as factor · exp(exponent). The exponent is computed without cancellation.
struct Prefactor {
  double factor, exponent;

  // Returns c exp(exponent + more), even where the exponential alone is out of range.
  __device__ double times(double c, double more = 0) const {
    const double root = exp((exponent + more) / 2);
    return root > 0 && c != 0 ? c * root * root : 0;
  }
};

__device__ inline double root_of_two_pi(double a) { return sqrt(a) * 2.50662827463100050242; }

__device__ inline Prefactor prefactor(double a, double x) {
  if (a >= LARGE_SHAPE) {
    const double excess = (x - a) / a, u = excess > -0.5 ? log1p(excess) : log(x / a);
    return {stirling_series(1 / a) / root_of_two_pi(a), -a * (fabs(u) <= 1 ? u * u * exp_tail(u) : excess - u)};
  }
  double product = 1, rest = a;
  for (; rest > 0.5; rest--) product *= rest;
  return {fma(rest, reciprocal_gamma_series(rest), 1.0) / product, fma(a, log(x), -x)};
}

// Returns ln P for a ≤ ½ and x ≤ 1, where P may be very close to 1 (DLMF 8.7.3).
__device__ inline double log_lower_of_small_shape(double a, double x, int terms) {
  double sum = 0;
  for (int k = terms; k > 0; k--) sum = (sum + 1 / (a + k)) * (-x / k);
  const double e = a * reciprocal_gamma_series(a);
  return fma(a, log(x), log1p(fma(a * sum, 1 + e, e)));
}

// Returns P/D = Σ xᵏ/((a + 1)…(a + k)).
__device__ inline double series(double a, double x, int terms) {
  double sum = 1;
#pragma unroll 1
  for (int k = terms; k > 0; k--) sum = fma(sum, x / (a + k), 1.0);
  return sum;
}

// Returns a D/Q, by Legendre's continued fraction. It works backwards from an estimate of the remainder.
__device__ inline double fraction(double a, double x, int depth) {
  const double b = x - a + 2 * depth;
  double f = (sqrt(fma(depth * (2 / b), (a - depth) * (2 / b), 1.0)) + 1) / 2 * b + 0.25;
#pragma unroll 1
  for (int k = depth; k > 0; k--) f = x - a + (2 * k - 1) - (k - a) / f * k;
  return f;
}

// Returns Q if upper is set, or else P, to T's precision. Each method finds whichever is safe from cancellation.
template <typename T>
__device__ double tail(double a, double x, bool upper) {
  const bool single = sizeof(T) == 4;
  const int near_zero_terms = single ? NEAR_ZERO_TERMS_32 : NEAR_ZERO_TERMS_64;
  if (x <= 1 && a <= 0.5) {
    const double log_lower = log_lower_of_small_shape(a, x, near_zero_terms);
    return upper ? fabs(expm1(log_lower)) : exp(log_lower);
  }
  const Prefactor d = prefactor(a, x);
  double found;
  if (a >= LARGE_SHAPE && fmax(a, x) <= fmin(a, x) * 2.71828182845904523536) {
    const double u = log(x / a), expansion = single ? temme_for_single(u, 1 / a) : temme_for_double(u, 1 / a);
    // erfc would magnify the rounding of its argument. erfcx does not.
    found = d.times(erfcx(sqrt(fabs(d.exponent))) / 2 + (x >= a ? expansion : -expansion) / root_of_two_pi(a));
  } else if (x <= 1 || x < a) {
    found = d.times(d.factor * series(a, x, x <= 1 ? near_zero_terms : single ? BELOW_TERMS_32 : BELOW_TERMS_64));
  } else {
    found = d.times(d.factor * a / fraction(a, x, single ? CORNER_TERMS_32 : x < CORNER_END ? CORNER_TERMS_64 : ABOVE_TERMS_64));
  }
  return (x > 1 && x >= a) == upper ? found : 1 - found;
}

__device__ inline bool in_domain(double a, double x) { return a >= 0 && x >= 0 && (a > 0 || x > 0) && (is_finite(a) || is_finite(x)); }
// Reports whether a point of the domain is on its boundary, where the results are limits.
__device__ inline bool on_edge(double a, double x) { return x == 0 || !is_finite(a) || !is_finite(x); }

template <typename T, bool upper>
__device__ void incomplete(const Call &call) {
  const i64 i = thread_number();
  if (i >= call.count) return;
  const double a = *call.at<T>(0, i), x = *call.at<T>(1, i);
  *call.at<T>(2, i) = !in_domain(a, x) ? not_a_number<double>() : on_edge(a, x) ? is_finite(x) == upper : tail<T>(fabs(a), x, upper);
}

// ∂P/∂a = −D W and ∂P/∂x = D a/x, where D is the prefactor and W is the elasticity d(ln x)/d(ln a) at a
// fixed quantile. ∂P/∂x is the density, and is the only result unless both is set.
template <typename T, bool both>
__device__ void slopes(const Call &call) {
  const i64 i = thread_number();
  if (i >= call.count) return;
  const double a = *call.at<T>(0, i), x = *call.at<T>(1, i);
  double by_a = 0, by_x = 0;
  if (!in_domain(a, x)) {
    by_a = by_x = not_a_number<double>();
  } else if (!on_edge(a, x)) {
    const Prefactor d = prefactor(fabs(a), x);
    if (both) by_a = -d.times(elasticity(fabs(a), x, log(x)) * d.factor);
    by_x = d.times(a * d.factor, -log(x));
  } else if (x == 0 && a <= 1) {
    by_x = a == 1 ? 1 : infinity<double>();
  }
  if (both) *call.at<T>(2, i) = by_a;
  *call.at<T>(both ? 3 : 2, i) = by_x;
}

KERNEL(gammainc_f32, incomplete<float, false>)
KERNEL(gammainc_f64, incomplete<double, false>)
KERNEL(gammaincc_f32, incomplete<float, true>)
KERNEL(gammaincc_f64, incomplete<double, true>)
KERNEL(gammainc_jacobian_f32, slopes<float, true>)
KERNEL(gammainc_jacobian_f64, slopes<double, true>)
KERNEL(gamma_density_f32, slopes<float, false>)
KERNEL(gamma_density_f64, slopes<double, false>)
