// Determinants and cofactors, from P A = L U. A group takes each matrix, with one row per thread.
#pragma once
#include "linalg.cu"

// Returns det P, given that this thread holds row `origin` of A.
template <typename T, int N>
__device__ T parity(const Group<T, N> &g, int origin, int n) {
  u32 odd = 0;
  for (int s = 0; s < n; s++) odd ^= g.from(s, origin) > origin && s < g.me && g.me < n;
  UNROLLED for (int bit = 1; bit < g.size; bit *= 2) odd ^= g.from(g.me ^ bit, odd);
  return odd ? -1 : 1;
}

// Stores det(A) A⁻ᵀ without dividing. It solves for each column of the identity, keeping unknown k
// multiplied by pivots k to n − 1, and multiplies by the earlier pivots at the end. `sign` is det P, and
// inverse_scale undoes the scaling of U by make_room.
template <typename T, int N>
__device__ void store_cofactors(const Group<T, N> &g, T *c, int n, const T (&row)[N], int origin, T sign, T inverse_scale) {
  const T pivot = g.pick(row, g.me) * inverse_scale;
  T rest = sign;
  for (int s = 0; s < n; s++) {
    const T earlier = g.from(s, pivot);
    if (s < g.me) rest *= earlier;
  }
#pragma unroll 1
  for (int column = 0; column < n; column++) {
    T y = origin == column;
    UNROLLED for (int s = 0; s < N - 1; s++) {
      const T known = g.from(s, y);
      if (g.me > s) y = fma(-row[s], known, y);
    }
    UNROLLED for (int s = N - 1; s > 0; s--) {
      const T known = g.from(s, y), later = g.from(s, pivot);
      if (g.me < s && s < n) y = fma(-row[s] * inverse_scale, known, y * later);
    }
    if (g.live && g.me < n) c[column * n + g.me] = y * rest;
  }
}

template <typename T, int N>
__device__ void det(const Call &call) {
  const DetParams &p = call.params<DetParams>();
  const Group<T, N> g(call.count);
  const int n = p.n;
  T row[N];
  load_row(g, row, call.at<T>(0, g.item), n, GENERAL, false);
  // A row or column of zeros gives 0 even if there is an infinity, but a NaN always gives NaN.
  u32 nonzeros = 0, nonzero_columns = 0, has_nan = 0;  // the first two have a bit for each column
  UNROLLED for (int j = 0; j < N; j++) nonzeros |= (u32)(row[j] != 0) << j, has_nan |= row[j] != row[j];
  for (int i = 0; i < n; i++) nonzero_columns |= g.from(i, nonzeros);
  const bool vanishes = g.greatest(g.me < n && (nonzeros == 0 || (nonzero_columns >> g.me & 1) == 0));
  const bool any_nan = g.greatest(has_nan), finite = g.finite(row);

  const T scale = g.make_room(row, T(0x1p-12));  // scale down little, so that small entries do not underflow
  isolate_infinities(row);
  const int origin = eliminate<true>(g, row, n, true);
  const T sign = parity(g, origin, n), pivot = g.pick(row, g.me);
  if (p.cofactors) return store_cofactors(g, call.at<T>(1, g.item), n, row, origin, finite ? sign : not_a_number<T>(), 1 / scale);

  // The product is fraction · 2^exponent, so that it cannot overflow on the way.
  double fraction = sign;
  int exponent = -n * ilogb(scale);
  for (int s = 0; s < n; s++) {
    int power = 0;
    const double factor = g.from(s, pivot);
    fraction *= is_finite(factor) ? frexp(factor, &power) : factor;
    exponent += power;
  }
  fraction = any_nan ? not_a_number<double>() : vanishes || fraction == 0 ? 0 : fraction;

  if (!g.live || g.me != 0) return;
  if (!p.logarithmic) {
    *call.at<T>(1, g.item) = ldexp(fraction, exponent);
    return;
  }
  *call.at<T>(1, g.item) = fraction > 0 ? 1 : fraction < 0 ? -1 : fraction;
  int power = 0;
  if (is_finite(fraction)) fraction = 2 * frexp(fraction, &power);
  *call.at<T>(2, g.item) = log(fabs(fraction)) + (exponent + power - 1) * 0.693147180559945309417;
}
