// Eigenvalues and singular values, by Jacobi's methods (Golub and Van Loan, Matrix Computations, §8.5
// and §8.6.3). A group of threads takes each matrix, with one column per thread.
#pragma once
#include "det.cu"

enum { MAX_SWEEPS = 60 };  // about ten are enough

template <typename T>
__device__ constexpr T epsilon() { return sizeof(T) == 4 ? 0x1p-23 : 0x1p-52; }

// In a matrix of norm about 1, an entry below this is not worth a rotation.
template <typename T>
__device__ constexpr T negligible() { return epsilon<T>() * epsilon<T>() * epsilon<T>() * epsilon<T>(); }

// Scales a group's numbers so that the greatest is between 1 and 2. If any is not finite, zeroes them all.
template <typename T>
struct Unit {
  T scale, power;  // the numbers were multiplied by scale, and then divided by this power of two
  bool valid;

  template <int N>
  __device__ Unit(const Group<T, N> &g, T (&own)[N]) : valid(g.finite(own)) {
    scale = g.make_room(own);
    u32 rank = rank_of(Real<T>::least_normal);
    UNROLLED for (int i = 0; i < N; i++) rank = greater(rank, rank_of(own[i]));
    power = with_rank<T>(g.greatest(rank) & rank_of(infinity<T>()));
    const T inverse = 1 / power;
    UNROLLED for (int i = 0; i < N; i++) own[i] = valid ? own[i] * inverse : 0;
  }

  __device__ T checked(T x) const { return valid ? x : not_a_number<T>(); }
  __device__ T undone(T x) const { return checked(x * power / scale); }
};

// One thread's half of the rotation that diagonalises [own, between; between, other]. Its partner's
// half has the same bits, but for the sign.
template <typename T>
struct Rotation {
  int partner;
  T tangent = 0, sine = 0, half_tangent = 0;  // tan θ, sin θ and tan(θ/2)

  // A sweep over n columns has n steps. In each, two columns are paired if their indices add up to
  // the step, modulo n.
  __device__ Rotation(int me, int step, int n) : partner(me >= n ? me : me <= step ? step - me : step - me + n) {}

  __device__ void aim(int me, T own, T other, T between) {
    const T gap = other - own, sum = fabs(gap) + hypot(gap, 2 * between);
    tangent = 2 * between / (gap > 0 || (gap == 0 && me < partner) ? sum : -sum);
    const T secant = sqrt(fma(tangent, tangent, T(1)));
    sine = tangent / secant, half_tangent = tangent / (1 + secant);
  }

  // Every thread of the warp must call this, whether or not it rotates.
  template <int N>
  __device__ void turn(const Group<T, N> &g, T (&column)[N]) const {
    UNROLLED for (int i = 0; i < N; i++) {
      column[i] = fma(-sine, fma(half_tangent, column[i], g.from(partner, column[i])), column[i]);
    }
  }
};

// Repeats a sweep until it rotates nothing in the whole warp, and reports whether this group converged.
// Sweeps after a group has converged change nothing, so the warp's other groups do not affect its bits.
template <typename T, int N, typename Step>
__device__ bool sweep(const Group<T, N> &g, int n, Step step) {
  bool rotated = true;
  for (int sweeps = 0; sweeps < MAX_SWEEPS && __any_sync(~0u, rotated); sweeps++) {
    rotated = false;
#pragma unroll 1
    for (int s = 0; s < n; s++) rotated |= step(Rotation<T>(g.me, s, n));
  }
  return !g.greatest(rotated);
}

// Returns the position of this thread's key among those of the first n threads, in ascending order.
template <typename T, int N>
__device__ int place_among(const Group<T, N> &g, T key, int n) {
  int place = 0;
  for (int j = 0; j < n; j++) {
    const T other = g.from(j, key);
    place += other < key || (other == key && j < g.me);
  }
  return g.me < n ? place : g.me;
}

template <typename T, int N>
__device__ void eigh(const Call &call) {
  const EighParams &p = call.params<EighParams>();
  const Group<T, N> g(call.count);
  const int n = p.n;
  T a[N], v[N];
  g.load(a, call.at<T>(0, g.item), n, n);
  UNROLLED for (int i = 0; i < N; i++) {
    if (p.triangle == Triangle::LOWER ? i < g.me : p.triangle == Triangle::UPPER && i > g.me) a[i] = 0;
  }
  Unit<T> unit(g, a);
  // The diagonal is stored separately, and set to zero in a.
  T diagonal = g.pick(a, g.me);
  g.transpose(v, a);
  UNROLLED for (int i = 0; i < N; i++) {
    a[i] = i == g.me ? 0 : (a[i] + v[i]) * T(p.triangle == Triangle::BOTH ? 0.5 : 1);
    v[i] = i == g.me;
  }

  unit.valid &= sweep(g, n, [&](Rotation<T> r) {
    const T mine = g.pick(a, r.partner), between = (mine + g.from(r.partner, mine)) / 2, other = g.from(r.partner, diagonal);
    const T least = fmax(epsilon<T>() * (sqrt(fabs(diagonal)) * sqrt(fabs(other))), negligible<T>());
    const bool coupled = fabs(between) > least;
    if (coupled) {
      r.aim(g.me, diagonal, other, between);
      diagonal = fma(-r.tangent, between, diagonal);
      UNROLLED for (int i = 0; i < N; i++) a[i] = i == r.partner ? 0 : a[i];
    }
    // Jᵀ A J is (A J)ᵀ J.
    r.turn(g, a);
    g.transpose(a, a);
    r.turn(g, a);
    if (p.vectors) r.turn(g, v);
    return coupled;
  });

  const int place = place_among(g, diagonal, n);
  if (!g.live || g.me >= n) return;
  call.at<T>(1, g.item)[place] = unit.undone(diagonal);
  T *vectors = call.at<T>(2, g.item);
  UNROLLED for (int i = 0; i < N; i++) {
    if (i < p.vectors) vectors[i * n + place] = unit.checked(v[i]);
  }
}

template <typename T, int N>
__device__ T dot(const T (&x)[N], const T (&y)[N]) {
  T sum = 0;
  UNROLLED for (int i = 0; i < N; i++) sum = fma(x[i], y[i], sum);
  return sum;
}

// Returns the length of a column. It scales the entries first, because their squares may underflow.
template <typename T, int N>
__device__ T length_of(const T (&column)[N]) {
  T most = Real<T>::least_normal, sum = 0;
  UNROLLED for (int i = 0; i < N; i++) most = fmax(most, fabs(column[i]));
  const T power = with_rank<T>(rank_of(most) & rank_of(infinity<T>())), inverse = 1 / power;
  UNROLLED for (int i = 0; i < N; i++) sum = fma(column[i] * inverse, column[i] * inverse, sum);
  return sqrt(sum) * power;
}

// Stores X Yᵀ, which is m×n, given row `me` of each.
template <typename T, int N>
__device__ void store_product(const Group<T, N> &g, T *product, int m, int n, const T (&x)[N], const T (&y)[N]) {
#pragma unroll 1
  for (int i = 0; i < m; i++) {
    T sum = 0;
    UNROLLED for (int j = 0; j < N; j++) sum = fma(g.from(i, x[j]), y[j], sum);
    if (g.live && g.me < n) product[i * n + g.me] = sum;
  }
}

// Finds A = U Σ Vᵀ, or the polar decomposition if p.order is not 0. A wide matrix is transposed first.
//
// Rotations make the columns of W = A V orthogonal, and their lengths are Σ. Dividing by a length
// would fail if it is zero, so U is the Q of W = Q R, which is orthogonal at any rank.
template <typename T, int N>
__device__ void svd(const Call &call) {
  const SvdParams &p = call.params<SvdParams>();
  const Group<T, N> g(call.count);
  const bool wide = p.m < p.n;
  const int rows = wide ? p.n : p.m, k = wide ? p.m : p.n;
  T w[N], v[N];
  g.load(w, call.at<T>(0, g.item), p.m, p.n);
  if (wide) g.transpose(w, w);
  Unit<T> unit(g, w);
  UNROLLED for (int i = 0; i < N; i++) v[i] = i == g.me && i < k;

  const T tolerance = epsilon<T>() * sqrt(T(rows));
  unit.valid &= sweep(g, k, [&](Rotation<T> r) {
    const T own = dot(w, w), other = g.from(r.partner, own);
    T between = 0;
    UNROLLED for (int i = 0; i < N; i++) between = fma(w[i], g.from(r.partner, w[i]), between);
    const bool coupled = r.partner != g.me && fmin(own, other) > negligible<T>() && fabs(between) > tolerance * (sqrt(own) * sqrt(other));
    if (coupled) r.aim(g.me, own, other, between);
    r.turn(g, w);
    if (p.u_columns) r.turn(g, v);
    return coupled;
  });

  T sigma = length_of(w);
  const int place = place_among(g, -sigma, k);
  if (!p.order && g.live && g.me < k) call.at<T>(2, g.item)[place] = unit.undone(sigma);
  if (!p.u_columns) return;

  int source = g.me;
  for (int j = 0; j < k; j++) source = g.from(j, place) == g.me ? j : source;
  sigma = g.from(source, sigma);
  T left[N], right[N];  // rows of U and of V
  UNROLLED for (int i = 0; i < N; i++) w[i] = g.from(source, w[i]), v[i] = g.from(source, v[i]), left[i] = i == g.me;
  triangulate(g, w, left, rows, k);
  const T sign = g.pick(w, g.me) < 0 ? -1 : 1;
  UNROLLED for (int i = 0; i < N; i++) v[i] *= sign;
  g.transpose(right, v);
  UNROLLED for (int i = 0; i < N; i++) {
    const T of_q = unit.checked(left[i]), of_v = unit.checked(right[i]);
    left[i] = wide ? of_v : of_q, right[i] = wide ? of_q : of_v;
  }

  if (!p.order) {
    g.store(call.at<T>(3, g.item), p.v_rows, p.n, right);
    g.transpose(left, left);
    g.store(call.at<T>(1, g.item), p.m, p.u_columns, left);
    return;
  }
  // The polar factors are U Vᵀ and X Xᵀ, for X = V √Σ or U √Σ. That form is exactly symmetric.
  store_product(g, call.at<T>(1, g.item), p.m, p.n, left, right);
  const T root = sqrt(sigma * unit.power) / sqrt(unit.scale);
  UNROLLED for (int j = 0; j < N; j++) left[j] = (p.left ? left[j] : right[j]) * g.from(j, root);
  store_product(g, call.at<T>(2, g.item), p.order, p.order, left, left);
}

// The kernels for matrices of up to N×N.
#define SPECTRAL_KERNELS(N)             \
  KERNEL(det_f32_##N, det<float, N>)    \
  KERNEL(det_f64_##N, det<double, N>)   \
  KERNEL(eigh_f32_##N, eigh<float, N>)  \
  KERNEL(eigh_f64_##N, eigh<double, N>) \
  KERNEL(svd_f32_##N, svd<float, N>)    \
  KERNEL(svd_f64_##N, svd<double, N>)
