// Solves and factors small matrices, a group of threads for each.
#pragma once
#include "group.cuh"

using namespace Structure;

// Reads row `me` of the matrix that a and its structure define, or of its transpose.
template <typename T, int N>
__device__ void load_row(const Group<T, N> &g, T (&row)[N], const T *a, int n, int structure, bool transposed) {
  T column[N];
  g.load(column, a, n, n);
  if (structure >= LOWER_TRIANGULAR) {
    const bool lower = structure == LOWER_TRIANGULAR || structure == UNIT_LOWER_TRIANGULAR;
    UNROLLED for (int i = 0; i < N; i++) {
      if (i != g.me && (i > g.me) != lower) column[i] = 0;
      if (i == g.me && i < n && structure >= UNIT_LOWER_TRIANGULAR) column[i] = 1;
    }
  }
  g.transpose(row, column);
  if (structure == POSITIVE_DEFINITE) {
    UNROLLED for (int j = 0; j < N; j++) row[j] = j == g.me ? row[j] : row[j] / 2 + column[j] / 2;
  } else if (transposed) {
    UNROLLED for (int j = 0; j < N; j++) row[j] = column[j];
  }
}

// Factors P A = L U in the group's rows, and returns the row of A that this thread then holds. Rows
// are not swapped until the end. A pivot is the largest to within 2⁻¹⁴, because the low bits of the
// compared key hold the thread's index. Unless `singular` is set, a zero pivot makes the later
// results NaN or infinite.
template <bool singular = false, typename T, int N>
__device__ int eliminate(const Group<T, N> &g, T (&row)[N], int n, bool pivoting) {
  int origin = g.me;
  bool waiting = g.me < n;
  UNROLLED for (int s = 0; s < N; s++) {
    if (s >= n) break;
    int lead = s;
    if (pivoting) {
      const u32 bid = (rank_of(row[s]) & ~63u) | (row[s] != 0) << 5 | (31 - g.me);
      lead = 31 - g.greatest(waiting ? bid | 1u << 31 : 0) % 32;
    }
    if (g.me == s) origin = lead;
    waiting &= g.me != lead;
    const T pivot = g.from(lead, row[s]), factor = Divisor<T>(singular && pivot == 0 ? T(1) : pivot).into(row[s]);
    if (waiting) row[s] = factor;
    UNROLLED for (int j = s + 1; j < N; j++) {
      const T top = g.from(lead, row[j]);
      if (waiting) row[j] = fma(-factor, top, row[j]);
    }
  }
  UNROLLED for (int j = 0; j < N; j++) row[j] = g.from(origin, row[j]);
  return origin;
}

// Zeroes the finite numbers of a row that holds an infinity. The reason is at isolateInfinities in
// gocore/linalg/internal/packed/lu_f32.go.
template <typename T, int N>
__device__ void isolate_infinities(T (&row)[N]) {
  bool found = false;
  UNROLLED for (int j = 0; j < N; j++) found |= fabs(row[j]) == infinity<T>();
  UNROLLED for (int j = 0; j < N; j++) row[j] = found && is_finite(row[j]) ? 0 : row[j];
}

// Solves A X = B, where a null B is the identity. A group takes one A, and up to `width` columns of its B,
// so each system has `panels` groups.
template <typename T, int N>
__device__ void solve(const Call &call) {
  const SolveParams &p = call.params<SolveParams>();
  const Group<T, N> g(call.count * p.panels);
  const int n = p.n;
  const i64 system = quotient(g.item, p.panels), first = (g.item - system * p.panels) * p.width;
  T row[N];
  load_row(g, row, call.at<T>(0, system), n, p.structure, p.transpose);
  const T scale = g.make_room(row);
  if (p.structure == GENERAL) isolate_infinities(row);
  // A triangular matrix is not factored: products with its zeros would spread an infinity or a NaN.
  const bool factored = p.structure < LOWER_TRIANGULAR;
  const bool lower = !factored && (p.structure == LOWER_TRIANGULAR || p.structure == UNIT_LOWER_TRIANGULAR) != (p.transpose != 0);
  const int origin = factored ? eliminate(g, row, n, p.structure == GENERAL) : g.me;

  T pivot = 1;
  UNROLLED for (int j = 0; j < N; j++) pivot = j == g.me && j < n ? row[j] : pivot;
  const bool failed = g.greatest(p.structure == POSITIVE_DEFINITE ? !(pivot > 0) : pivot == 0);
  const Divisor<T> diagonal(pivot);

  const T *b = call.at<T>(1, system) + origin * p.k;
  T *x = call.at<T>(2, system) + g.me * p.k;
  for (i64 rhs = first; rhs < first + p.width; rhs++) {
    const bool real = g.me < n && rhs < p.k;
    T y[1] = {!real ? 0 : call.operands[1].data ? b[rhs] : origin == rhs};
    const T undo = scale / g.make_room(y);
    UNROLLED for (int s = 0; s < N - 1; s++) {
      if (!factored && !lower) break;
      const T known = g.from(s, lower ? diagonal.into(y[0]) : y[0]);
      if (g.me > s && g.me < n) y[0] = fma(-row[s], known, y[0]);
    }
    UNROLLED for (int s = N - 1; s > 0; s--) {
      if (lower) break;
      const T known = g.from(s, diagonal.into(y[0]));
      if (g.me < s && s < n) y[0] = fma(-row[s], known, y[0]);
    }
    if (g.live && real) x[rhs] = failed ? not_a_number<T>() : diagonal.into(y[0]) * undo;
  }
}

// Factors A = L Lᵀ, with one row per thread.
template <typename T, int N>
__device__ void cholesky(const Call &call) {
  const CholeskyParams &p = call.params<CholeskyParams>();
  const Group<T, N> g(call.count);
  const int n = p.n, half = p.triangle == Triangle::LOWER ? LOWER_TRIANGULAR : UPPER_TRIANGULAR;
  const int structure = p.triangle == Triangle::BOTH ? POSITIVE_DEFINITE : half;
  T row[N];
  load_row(g, row, call.at<T>(0, g.item), n, structure, structure == UPPER_TRIANGULAR);
  const T scale = g.make_room(row);

  // A pivot that is not positive makes all of L NaN. The exception, as in LAPACK, is a NaN pivot in a
  // matrix that is not finite: then the entries before it are kept.
  const bool finite = g.finite(row);
  bool positive = true;
  UNROLLED for (int s = 0; s < N; s++) {
    if (s >= n) break;
    const T square = g.from(s, row[s]);
    positive &= square > 0 || (square != square && !finite);
    const T root = sqrt(square);
    row[s] = g.me == s ? root : row[s] / root;
    UNROLLED for (int j = s + 1; j < N; j++) row[j] = fma(-row[s], g.from(j, row[s]), row[j]);
  }

  const T undo = positive ? 1 / sqrt(scale) : not_a_number<T>();
  UNROLLED for (int j = 0; j < N; j++) row[j] = j > g.me ? 0 : row[j] * undo;
  if (!p.upper) g.transpose(row, row);
  g.store(call.at<T>(1, g.item), n, n, row);
}

// Applies H = I − τ v vᵀ to a column. v starts at s, where it is 1.
template <typename T, int N>
__device__ void reflect(T (&column)[N], const T (&v)[N], T tau, int s) {
  T w = column[s];
  UNROLLED for (int i = s + 1; i < N; i++) w = fma(v[i], column[i], w);
  w *= tau;
  column[s] -= w;
  UNROLLED for (int i = s + 1; i < N; i++) column[i] = fma(-v[i], w, column[i]);
}

// Takes [A | I] to [R | Qᵀ] by Householder reflections, with LAPACK's signs. A is m×n, and a thread
// holds a column of each.
template <typename T, int N>
__device__ void triangulate(const Group<T, N> &g, T (&r)[N], T (&q)[N], int m, int n) {
  T v[N];
  UNROLLED for (int s = 0; s < N - 1; s++) {
    if (s >= m - 1 || s >= n) break;
    // H takes column s to β e₀. The column is scaled before its norm is taken, so that no square
    // overflows.
    T most = Real<T>::least_normal;
    UNROLLED for (int i = s; i < N; i++) most = fmax(most, fabs(v[i] = g.from(s, r[i])));
    const T power = with_rank<T>(rank_of(most) & rank_of(infinity<T>())), unit = 1 / power;
    T below = 0;
    UNROLLED for (int i = s + 1; i < N; i++) v[i] *= unit, below = fma(v[i], v[i], below);
    if (below > 0) {
      const T alpha = v[s] * unit, norm = sqrt(fma(alpha, alpha, below)), beta = signbit(alpha) ? norm : -norm;
      const T per_gap = 1 / (alpha - beta), tau = (beta - alpha) / beta;
      UNROLLED for (int i = s + 1; i < N; i++) v[i] *= per_gap;
      reflect(r, v, tau, s);
      reflect(q, v, tau, s);
    }
  }
}

// Factors A = Q R.
template <typename T, int N>
__device__ void qr(const Call &call) {
  const QrParams &p = call.params<QrParams>();
  const Group<T, N> g(call.count);
  const int m = p.m, n = p.n;
  T r[N], q[N];
  g.load(r, call.at<T>(0, g.item), m, n);
  const T scale = g.make_room(r) * (g.finite(r) ? 1 : not_a_number<T>());
  UNROLLED for (int i = 0; i < N; i++) q[i] = (i == g.me) * (scale / scale);
  triangulate(g, r, q, m, n);

  const T undo = 1 / scale;
  UNROLLED for (int i = 0; i < N; i++) r[i] = (i > g.me ? 0 : r[i]) * undo;
  g.store(call.at<T>(2, g.item), p.r_rows, n, r);
  g.transpose(q, q);
  g.store(call.at<T>(1, g.item), m, p.q_columns, q);
}

// The kernels for matrices of up to N×N.
#define LINALG_KERNELS(N)                      \
  KERNEL(solve_f32_##N, solve<float, N>)       \
  KERNEL(solve_f64_##N, solve<double, N>)      \
  KERNEL(cholesky_f32_##N, cholesky<float, N>) \
  KERNEL(cholesky_f64_##N, cholesky<double, N>) \
  KERNEL(qr_f32_##N, qr<float, N>)             \
  KERNEL(qr_f64_##N, qr<double, N>)
