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

// One step of Jacobi's method, in the odd-even order (Luk and Park, 1989). It pairs columns `first` and
// first + 1, then the next two, and so on. Each pair is rotated and then swapped, so that in n steps every
// two columns meet. Only neighbours are paired, and so a thread can rotate a row within its registers.
template <typename T, int N, int first>
struct Rotation {
  struct alignas(2 * sizeof(T)) Angle {
    T sine, half_tangent;  // sin θ and tan(θ/2)
  };

  const Group<T, N> &g;
  const int n, lower, partner;  // the pair's lower column, and its other one; a column with no pair is its own partner
  T tangent = 0;
  Angle angle = {};

  __device__ Rotation(const Group<T, N> &g, int n)
      : g(g), n(n), lower(((g.me - first) & ~1) + first), partner(lower >= 0 && lower + 1 < n ? 2 * lower + 1 - g.me : g.me) {}

  // Sets the angle that diagonalises [own, between; between, other]. The partner's has the same bits, but for the sign.
  __device__ void aim(T own, T other, T between) {
    // Scaling by a power of two keeps the squares from underflowing.
    const u32 exponent = greater(rank_of(other - own), rank_of(between)) & rank_of(infinity<T>());
    const T unit = with_rank<T>(2 * rank_of(T(1)) - exponent), gap = (other - own) * unit, twice = 2 * between * unit;
    const T per_radius = rsqrt(fma(gap, gap, twice * twice)) / 2;
    const T cosine_squared = fma(fabs(gap), per_radius, T(0.5)), secant = rsqrt(cosine_squared);
    angle.sine = (gap > 0 || (gap == 0 && g.me < partner) ? twice : -twice) * per_radius * secant;
    angle.half_tangent = angle.sine / fma(cosine_squared, secant, T(1));
    tangent = angle.sine * secant;
  }

  // Zeroes the two entries of a column that lie in its own pair's rows, and returns their sum.
  __device__ T take_pair(T (&column)[N]) const {
    T sum = 0;
    UNROLLED for (int i = first; i + 1 < N; i += 2) {
      if (i == lower) sum = column[i] + column[i + 1], column[i] = column[i + 1] = 0;
    }
    return sum;
  }

  // Returns an entry of this thread's next column, from that entry of its own and of its partner's.
  __device__ T turned(T own, T other) const { return fma(angle.sine, fma(-angle.half_tangent, other, own), other); }

  // Lets all the group's threads see each pair's angle. Each must call this before turn_row.
  __device__ void publish() const {
    __syncwarp();
    if (g.me < partner) angles()[lower / 2] = angle;
    __syncwarp();
  }

  __device__ Angle *angles() const { return (Angle *)shared_memory + (threadIdx.x - g.me) / 2; }

  // Rotates and swaps every pair in a row. A rotation is three shears.
  __device__ void turn_row(T (&row)[N]) const {
    UNROLLED for (int j = first; j + 1 < N; j += 2) {
      const Angle a = angles()[j / 2];
      if (j + 1 >= n) continue;
      const T sheared = fma(-a.half_tangent, row[j + 1], row[j]);
      row[j] = fma(a.sine, sheared, row[j + 1]);
      row[j + 1] = fma(-a.half_tangent, row[j], sheared);
    }
  }
};

// Repeats sweeps of steps until no thread of the warp is `unsettled`. Sweeps after a group has converged
// only swap its columns, so the warp's other groups do not affect its results.
template <typename T, int N>
struct Sweeps {
  const Group<T, N> &g;
  const int n;
  int origin;  // where this thread's column started
  bool converged;

  template <typename Unsettled, typename Step>
  __device__ Sweeps(const Group<T, N> &g, int n, Unsettled unsettled, Step step) : g(g), n(n), origin(g.me) {
    const auto take = [&](auto rotation) { step(rotation), origin = g.from(rotation.partner, origin); };
    bool more;
    for (int sweeps = 0; __any_sync(~0u, more = unsettled()) && sweeps < MAX_SWEEPS; sweeps++) {
#pragma unroll 1
      for (int s = 0; s < n; s += 2) take(Rotation<T, N, 0>(g, n)), take(Rotation<T, N, 1>(g, n));
    }
    converged = !g.greatest(more);
  }

  // Returns the position of this thread's key among those of the n columns, in ascending order.
  __device__ int place_of(T key) const {
    int place = 0;
    for (int j = 0; j < n; j++) {
      const T other = g.from(j, key);
      const bool started_before = g.from(j, origin) < origin;
      place += other < key || (other == key && started_before);
    }
    return g.me < n ? place : g.me;
  }
};

template <typename T, int N>
__device__ void eigh(const Call &call) {
  const EighParams &p = call.params<EighParams>();
  const Group<T, N> g(call.count);
  const int n = p.n;
  T a[N], v[N];  // a column of A, and a row of V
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

  // An entry in another thread's row matters unless it is small beside both their diagonal entries.
  const auto matters = [&](T entry, int row) {
    const T own = rsqrt(fabs(diagonal)), both = own * g.from(row, own);
    return fabs(entry) > negligible<T>() && fabs(entry) * both > epsilon<T>();
  };
  const auto unsettled = [&] {
    bool any = false;
    UNROLLED for (int i = 0; i < N; i++) any |= matters(a[i], i);
    return any;
  };
  const Sweeps<T, N> sweeps(g, n, unsettled, [&](auto r) {
    const T mine = r.take_pair(a), between = (mine + g.from(r.partner, mine)) / 2, other = g.from(r.partner, diagonal);
    if (matters(between, r.partner)) r.aim(diagonal, other, between);
    diagonal = fma(r.tangent, between, other);
    r.publish();
    UNROLLED for (int i = 0; i < N; i++) a[i] = r.turned(a[i], g.from(r.partner, a[i]));
    r.turn_row(a);  // A is symmetric, so its column is a row too
    if (p.vectors) r.turn_row(v);
  });
  unit.valid &= sweeps.converged;

  const int place = sweeps.place_of(diagonal);
  g.transpose(v, v);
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
  T w[N], v[N];  // a column of W, and a row of V
  g.load(w, call.at<T>(0, g.item), p.m, p.n);
  if (wide) g.transpose(w, w);
  Unit<T> unit(g, w);
  UNROLLED for (int i = 0; i < N; i++) v[i] = i == g.me && i < k;

  const T tolerance = epsilon<T>() * sqrt(T(rows));
  bool rotated = true;  // since the last sweep began
  const auto unsettled = [&] {
    const bool any = rotated;
    rotated = false;
    return any;
  };
  const Sweeps<T, N> sweeps(g, k, unsettled, [&](auto r) {
    T theirs[N];
    UNROLLED for (int i = 0; i < N; i++) theirs[i] = g.from(r.partner, w[i]);
    const T own = dot(w, w), other = g.from(r.partner, own), between = dot(w, theirs);
    if (r.partner != g.me && fmin(own, other) > negligible<T>() && fabs(between) * (rsqrt(own) * rsqrt(other)) > tolerance) {
      r.aim(own, other, between), rotated = true;
    }
    UNROLLED for (int i = 0; i < N; i++) w[i] = r.turned(w[i], theirs[i]);
    if (p.u_columns) r.publish(), r.turn_row(v);
  });
  unit.valid &= sweeps.converged;

  T sigma = length_of(w);
  const int place = sweeps.place_of(-sigma);
  if (!p.order && g.live && g.me < k) call.at<T>(2, g.item)[place] = unit.undone(sigma);
  if (!p.u_columns) return;

  int source = g.me;
  for (int j = 0; j < k; j++) source = g.from(j, place) == g.me ? j : source;
  sigma = g.from(source, sigma);
  T left[N], right[N];  // rows of U and of V
  g.transpose(v, v);
  // Adding 0 drops the sign of a zero, which depends on the number of sweeps and would choose a reflection.
  UNROLLED for (int i = 0; i < N; i++) w[i] = g.from(source, w[i]) + T(0), v[i] = g.from(source, v[i]), left[i] = i == g.me;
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
