// The elasticity d(ln x)/d(ln a) of a gamma variate x of shape a, at a fixed quantile. The regions, their
// methods and their numbers of terms are those of gocore/gamma, which derives them. The region NEAR_ZERO
// is x ≤ 1, BELOW is 1 < x < a, CORNER is a ≤ x < CORNER_END, and ABOVE is the rest. Where a ≥ LARGE_SHAPE
// and |ln(x/a)| ≤ 1, an expansion in 1/a is used instead. Package internal/gammatab documents the
// polynomials, such as digamma_series, which are generated into zz_generated.cuh.
#pragma once
#include "call.cuh"

// Returns ψ(a + 1) − ln x, for x ≥ 1.
template <typename T>
__device__ T gap(T a, T x) {
  const int shift = sizeof(T) == 4 ? DIGAMMA_SHIFT_32 : DIGAMMA_SHIFT_64;
  const T z = a + (shift + T(0.5)), r = 1 / (z * z);
  T sum = r * digamma_series(r);
  for (int k = shift; k > 0; k--) sum -= 1 / (a + k);
  return log(z / x) + sum;
}

// Each function below returns W = d(ln x)/d(ln a).

// Uses the power series of P(a, x). The argument `gap` is ψ(a + 1) − ln x.
template <typename T>
__device__ T by_series(T a, T x, T gap, int terms) {
  T sum = 1, slope = 0;
  for (int k = terms; k > 0; k--) {
    const T r = 1 / (a + k), q = x * r;
    slope = fma(slope, q, q * r * sum);
    sum = fma(sum, q, T(1));
  }
  return fma(sum, gap, slope);
}

template <typename T>
__device__ T by_fraction(T a, T x, int depth) {
  const T b = x - a + depth + depth, root = sqrt(fma(depth * (2 / b), (a - depth) * (2 / b), T(1)));
  const T tail = (root + 1) / 2 * b;
  T f = tail + T(0.25), slope = (depth - tail) / (b * root);
  for (int k = depth; k > 0; k--) {
    const T r = 1 / f, q = (k - a) * r * k;
    f = x - a + (2 * k - 1) - q;
    slope = fma(fma(q, slope, T(k)), r, T(-1));
  }
  return fma(-a, slope / f + gap(a, x), T(1)) / f;
}

template <typename T>
__device__ T elasticity(T a, T x, T log_x) {
  const bool single = sizeof(T) == 4;
  const T e = 2.71828182845904523536;
  if (a >= LARGE_SHAPE && x >= a / e && x <= a * e) return gradient_expansion(log(x / a), 1 / a);
  if (x <= 1) return by_series(a, x, gap(a, T(1)) - log_x, single ? NEAR_ZERO_TERMS_32 : NEAR_ZERO_TERMS_64);
  if (x < a) return by_series(a, x, gap(a, x), single ? BELOW_TERMS_32 : BELOW_TERMS_64);
  // Beyond CORNER_END, 10 terms are enough in float32. The Go code has no constant for that, since
  // in float32 its corner region never ends.
  return by_fraction(a, x, x < CORNER_END ? (single ? CORNER_TERMS_32 : CORNER_TERMS_64) : (single ? 10 : ABOVE_TERMS_64));
}
