// Small matrices, a group of threads for each. A thread owns one column, which it keeps in
// shared memory. In each step the whole group reads one column that nobody then writes, so a
// step needs one barrier. Threads past the end of the batch do the last element again, and
// store nothing.
#include "call.cuh"

// A column in shared memory. Those of neighbouring threads lie in neighbouring banks.
template <typename T>
struct Column {
  T *top;
  __device__ T &operator[](int row) const { return top[row * blockDim.x]; }
};

template <typename T>
struct Group {
  i64 item;  // which of the launch's items the group works on
  int me;    // this thread's place in it
  bool live;

  __device__ Group(i64 items, int size) {
    item = (i64)blockIdx.x * (blockDim.x / size) + threadIdx.x / size;
    me = threadIdx.x % size;
    live = item < items;
    item = live ? item : items - 1;
  }

  __device__ Column<T> column(int j) const { return {(T *)shared_memory + (threadIdx.x - me + j)}; }
};

// Returns the greatest magnitude in a column, or infinity if an entry is not finite.
template <typename T>
__device__ T magnitude(Column<T> column, int from, int to) {
  T most = 0;
  for (int i = from; i < to; i++) most = is_finite(column[i]) ? fmax(most, fabs(column[i])) : infinity<T>();
  return most;
}

// Returns an even power of two that leaves room for elimination to grow numbers of this
// magnitude, or to shrink them. It is NaN if they are not finite.
template <typename T>
__device__ T room_for(T most) {
  if (!is_finite(most)) return not_a_number<T>();
  if (most > Real<T>::largest * T(0x1p-36)) return T(0x1p-36);
  return most < Real<T>::least_normal * T(0x1p60) ? T(0x1p60) : T(1);
}

// Scales the matrix in the group's first columns, and returns the scale. Each further column gets
// a scale of its own, in *own_scale. Row `rows` of shared memory is used for the exchange.
template <typename T>
__device__ T make_room(const Group<T> &g, int rows, int columns, T *own_scale) {
  Column<T> own = g.column(g.me);
  own[rows] = magnitude(own, 0, rows);
  __syncthreads();
  T most = 0;
  for (int j = 0; j < columns; j++) most = fmax(most, g.column(j)[rows]);
  T scale = room_for(most);
  *own_scale = g.me < columns ? scale : room_for(own[rows]);
  for (int i = 0; i < rows && *own_scale != 1; i++) own[i] *= *own_scale;
  __syncthreads();
  return scale;
}

// As gocore/linalg numbers them.
enum Structure { GENERAL, POSITIVE, LOWER, UPPER, UNIT_LOWER, UNIT_UPPER };
enum Triangle { BOTH_TRIANGLES, LOWER_TRIANGLE, UPPER_TRIANGLE };

// Returns entry (i, j) of the matrix that a stands for.
template <typename T>
__device__ T entry(const T *a, int n, int i, int j, i64 structure) {
  bool lower = structure == LOWER || structure == UNIT_LOWER;
  if (structure == GENERAL) return a[i * n + j];
  if (structure == POSITIVE) return i == j ? a[i * n + j] : a[i * n + j] / 2 + a[j * n + i] / 2;
  if (i == j && structure >= UNIT_LOWER) return 1;
  return i == j || (i > j) == lower ? a[i * n + j] : 0;
}

struct SolveParams { i64 n, k, width, structure, transpose; };

// Solves A X = B by elimination on [A | B], with partial pivoting for a general A. An item is
// one system with `width` of its right-hand sides.
template <typename T>
__device__ void solve(const Call &call) {
  const SolveParams &p = call.params<SolveParams>();
  const int n = p.n;
  const i64 panels = (p.k + p.width - 1) / p.width;
  Group<T> g(call.count * panels, n + p.width);
  const i64 system = g.item / panels, rhs = g.item % panels * p.width + g.me - n;
  const T *a = call.at<T>(0, system), *b = call.at<T>(1, system);

  Column<T> own = g.column(g.me);
  for (int i = 0; i < n; i++) {
    if (g.me >= n) own[i] = rhs < p.k ? b[i * p.k + rhs] : 0;
    else own[i] = p.transpose ? entry(a, n, g.me, i, p.structure) : entry(a, n, i, g.me, p.structure);
  }
  T own_scale, scale = make_room(g, n, n, &own_scale);

  bool solvable = true;
  for (int s = 0; s < n; s++) {
    Column<T> lead = g.column(s);
    int best = s;
    for (int i = s + 1; i < n && p.structure == GENERAL; i++) best = fabs(lead[i]) > fabs(lead[best]) ? i : best;
    const T pivot = lead[best], inverse = 1 / pivot;
    solvable &= p.structure == POSITIVE ? pivot > 0 : pivot != 0;
    if (g.me == s) own[n] = pivot;
    if (g.me > s) {
      const T top = own[best];
      own[best] = own[s];
      own[s] = top;
      for (int i = s + 1; i < n; i++) {
        const T below = lead[i == best ? s : i];
        own[i] = fma(is_finite(inverse) ? -below * inverse : -below / pivot, top, own[i]);
      }
    }
    __syncthreads();
  }
  if (!g.live || g.me < n || rhs >= p.k) return;

  for (int i = n - 1; i >= 0; i--) {
    T sum = own[i];
    for (int j = i + 1; j < n; j++) sum = fma(-g.column(j)[i], own[j], sum);
    own[i] = sum / g.column(i)[n];
  }
  T *x = call.at<T>(2, system);
  const T undo = solvable ? scale / own_scale : not_a_number<T>();
  for (int i = 0; i < n; i++) x[i * p.k + rhs] = own[i] * undo;
}

struct CholeskyParams { i64 n, triangle, upper; };

// Factors A = L Lᵀ. Thread j's column holds row j of L.
template <typename T>
__device__ void cholesky(const Call &call) {
  const CholeskyParams &p = call.params<CholeskyParams>();
  const int n = p.n;
  Group<T> g(call.count, n);
  const T *a = call.at<T>(0, g.item);
  Column<T> own = g.column(g.me);
  for (int j = 0; j < n; j++) {
    if (j > g.me) own[j] = 0;
    else if (p.triangle == BOTH_TRIANGLES) own[j] = entry(a, n, g.me, j, POSITIVE);
    else own[j] = p.triangle == LOWER_TRIANGLE ? a[g.me * n + j] : a[j * n + g.me];
  }
  T scale, own_root = 0;
  make_room(g, n, n, &scale);

  bool positive = true;
  for (int s = 0; s < n; s++) {
    Column<T> lead = g.column(s);
    T square = lead[s], sum = own[s];
    for (int j = 0; j < s; j++) {
      square = fma(-lead[j], lead[j], square);
      sum = fma(-own[j], lead[j], sum);
    }
    positive &= square > 0;
    if (g.me == s) own_root = sqrt(square);
    if (g.me > s) own[s] = sum / sqrt(square);
    __syncthreads();
  }
  if (!g.live) return;

  T *l = call.at<T>(1, g.item);
  const T undo = positive ? 1 / sqrt(scale) : not_a_number<T>();
  for (int j = 0; j < n; j++) {
    l[p.upper ? j * n + g.me : g.me * n + j] = j > g.me ? 0 : (j == g.me ? own_root : own[j]) * undo;
  }
}

struct QRParams { i64 m, n, q_columns, r_rows; };

// Factors A = Q R by Householder reflections, with LAPACK's signs. They take [A | I] to [R | Qᵀ].
template <typename T>
__device__ void qr(const Call &call) {
  const QRParams &p = call.params<QRParams>();
  const int m = p.m, n = p.n, steps = m - 1 < n ? m - 1 : n;
  Group<T> g(call.count, p.q_columns ? n + m : n);
  const T *a = call.at<T>(0, g.item);
  Column<T> own = g.column(g.me);
  for (int i = 0; i < m; i++) own[i] = g.me < n ? a[i * n + g.me] : T(i == g.me - n);
  T own_scale, scale = make_room(g, m, n, &own_scale), own_beta = 0;

  for (int s = 0; s < steps; s++) {
    // H = I + τ v vᵀ, with v₀ = 1, takes the lead column to β e₀.
    Column<T> lead = g.column(s);
    const T unit = ldexp(T(1), -ilogb(fmin(fmax(magnitude(lead, s, m), Real<T>::least_normal), Real<T>::largest)));
    const T alpha = lead[s] * unit;
    T below = 0;
    for (int i = s + 1; i < m; i++) below = fma(lead[i] * unit, lead[i] * unit, below);
    const T norm = sqrt(fma(alpha, alpha, below)), beta = alpha < 0 ? norm : -norm;
    if (g.me == s) own_beta = below > 0 ? beta / unit : lead[s];
    if (g.me > s && below > 0) {
      const T per_gap = 1 / (alpha - beta);
      T w = own[s];
      for (int i = s + 1; i < m; i++) w = fma(lead[i] * unit * per_gap, own[i], w);
      w *= (alpha - beta) / beta;
      own[s] += w;
      for (int i = s + 1; i < m; i++) own[i] = fma(lead[i] * unit * per_gap, w, own[i]);
    }
    __syncthreads();
  }
  if (!g.live) return;

  if (g.me >= n) {
    T *q = call.at<T>(1, g.item) + (g.me - n) * p.q_columns;
    for (int j = 0; j < p.q_columns; j++) q[j] = own[j] * (scale / scale);
    return;
  }
  T *r = call.at<T>(2, g.item) + g.me;
  for (int i = 0; i < p.r_rows; i++) {
    r[i * n] = (i > g.me ? 0 : i == g.me && i < steps ? own_beta : own[i]) / scale;
  }
}

struct ProductParams { i64 m, k, n; };

// Sets C = A B, an entry a thread. The derivatives of the kernels above are made of this.
template <typename T>
__device__ void product(const Call &call) {
  const ProductParams &p = call.params<ProductParams>();
  const i64 element = thread_number() / (p.m * p.n), place = thread_number() % (p.m * p.n);
  if (element >= call.count) return;
  const T *row = call.at<T>(0, element) + place / p.n * p.k, *column = call.at<T>(1, element) + place % p.n;
  T sum = 0;
  for (i64 j = 0; j < p.k; j++) sum = fma(row[j], column[j * p.n], sum);
  call.at<T>(2, element)[place] = sum;
}

KERNEL(solve_f32, solve<float>)
KERNEL(solve_f64, solve<double>)
KERNEL(cholesky_f32, cholesky<float>)
KERNEL(cholesky_f64, cholesky<double>)
KERNEL(qr_f32, qr<float>)
KERNEL(qr_f64, qr<double>)
KERNEL(product_f32, product<float>)
KERNEL(product_f64, product<double>)
