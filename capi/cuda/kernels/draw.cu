// Gamma draws, one per thread. In gocore/gamma, Source says which random words each draw takes, and
// Draw cites the method. The draws equal the CPU's up to rounding, unless rounding flips a rejection.
#include "call.cuh"

// The constants of Threefry-4x32 and Threefry-4x64 (Salmon, Moraes, Dror and Shaw, 2011).
template <typename T>
struct Generator;

template <>
struct Generator<float> {
  typedef u32 Word;
  static constexpr Word parity = PARITY_32;
  __device__ static constexpr int rotation(int i) {
    const int all[16] = ROTATIONS_32;
    return all[i];
  }
  // Maps a random word to a number in [−½, ½] that is never 0.
  __device__ static float centred(Word w) { return (float)(int)(w | 1) * 0x1p-32f; }
};

template <>
struct Generator<double> {
  typedef u64 Word;
  static constexpr Word parity = PARITY_64;
  __device__ static constexpr int rotation(int i) {
    const int all[16] = ROTATIONS_64;
    return all[i];
  }
  __device__ static double centred(Word w) { return (double)(i64)(w | 1) * 0x1p-64; }
};

template <typename Word>
__device__ void mix(Word &x, Word &y, int rotation) {
  x += y;
  y = (y << rotation | y >> (8 * sizeof(Word) - rotation)) ^ x;
}

// Sets c to the four uniform numbers in [−½, ½] for one attempt of an element's rejection sampler.
template <typename T>
__device__ void attempt(T c[4], const u32 key[4], u64 index, u32 stream, u32 number) {
  typedef Generator<T> G;
  typedef typename G::Word Word;
  const Word k[5] = {key[0], key[1], key[2], key[3], G::parity ^ key[0] ^ key[1] ^ key[2] ^ key[3]};
  Word x[4] = {(u32)index + k[0], (u32)(index >> 32) + k[1], stream + k[2], number + k[3]};
#pragma unroll
  for (int round = 0; round < 20; round++) {
    mix(x[0], x[round % 2 ? 3 : 1], G::rotation(round % 8 * 2));
    mix(x[2], x[round % 2 ? 1 : 3], G::rotation(round % 8 * 2 + 1));
    if (round % 4 == 3) {
      const int injection = round / 4 + 1;
#pragma unroll
      for (int i = 0; i < 4; i++) x[i] += k[(injection + i) % 5];
      x[3] += injection;
    }
  }
#pragma unroll
  for (int i = 0; i < 4; i++) c[i] = G::centred(x[i]);
}

// Returns ln u, where u = c mod 1 is uniform between 0 and 1.
template <typename T>
__device__ T log_uniform(T c) { return c > 0 ? log(c) : log1p(c); }

// Returns a standard normal variate, by the Box–Muller transform.
template <typename T>
__device__ T normal(const T c[4]) { return sqrt(-2 * log_uniform(c[0])) * sin(T(3.14159265358979323846) * c[1]); }

// Marsaglia and Tsang's test of the candidate d (1 + t)³, where t = z/(3√d) for a normal variate z.
// It passes if t > −1 and −ln u > −3d (ln(1 + t) − t + t²/2 − t³/3), for u = c mod 1. For small t that
// sum cancels, so it is taken as −t⁴ log_tail(t), where log_tail is a generated polynomial.
template <typename T>
__device__ bool accepted(T d, T z, T t, T c) {
  const T cubic = fma(fma(t, T(1) / 3, T(-0.5)), t * t, t);
  const T bound = fabs(t) < T(LOG_TAIL_LIMIT) ? z * t * z * t / 3 * log_tail(t) : 3 * d * (cubic - log1p(t));
  return t > -1 && -log_uniform(c) > bound;
}

template <typename T>
__device__ T gamma_variate(T a, const u32 key[4], u64 index, const DrawParams &p) {
  if (!(a >= 0)) return not_a_number<T>();
  if (!is_finite(a)) return p.form == Form::LOG_RATIO ? 0 : a;
  const T d = a + (a < 1 ? T(2) / 3 : T(-1) / 3);
  T c[4], t, boost = 0;  // for a < 1, a draw of shape a + 1 is multiplied by exp(boost) = u^(1/a)
  for (u32 number = 0; number < MAX_ATTEMPTS; number++) {
    attempt(c, key, index, p.stream, number);
    if (number == 0 && a < 1) boost = log_uniform(c[3]) / fabs(a);
    const T z = normal(c);
    t = z * (T(1) / 3) / sqrt(d);
    if (accepted(d, z, t, c[2])) break;
  }
  // d (1 + t)³, accurate to the last place for t near 0 and for t near −1.
  const T x = t < T(-0.25) ? (1 + t) * (1 + t) * (1 + t) * d : fma(fma(t + 3, t, T(3)) * t, d, d);
  if (p.form == Form::VALUE) return x * exp(boost);
  const T scale = p.form == Form::LOG ? 1 : fmax(a, T(1));
  return (x > scale / 2 ? log1p((x - scale) / scale) : log(x / scale)) + boost;
}

__device__ inline void read_key(u32 key[4], const Call &call, i64 i) {
  const u32 *words = call.at<u32>(0, i);
#pragma unroll
  for (int k = 0; k < 4; k++) key[k] = k < call.params<DrawParams>().key_words ? words[k] : 0;
}

template <typename T, typename Index>
__device__ void gamma_draw(const Call &call) {
  const i64 i = thread_number();
  if (i >= call.count) return;
  u32 key[4];
  read_key(key, call, i);
  *call.at<T>(3, i) = gamma_variate(*call.at<T>(2, i), key, *call.at<Index>(1, i), call.params<DrawParams>());
}

template <typename T, typename Index>
__device__ void normal_draw(const Call &call) {
  const i64 i = thread_number();
  if (i >= call.count) return;
  u32 key[4];
  read_key(key, call, i);
  T c[4];
  attempt(c, key, *call.at<Index>(1, i), call.params<DrawParams>().stream, 0);
  *call.at<T>(2, i) = normal(c);
}

KERNEL(gamma_draw_f32_u32, gamma_draw<float, u32>)
KERNEL(gamma_draw_f32_u64, gamma_draw<float, u64>)
KERNEL(gamma_draw_f64_u32, gamma_draw<double, u32>)
KERNEL(gamma_draw_f64_u64, gamma_draw<double, u64>)
KERNEL(normal_draw_f32_u32, normal_draw<float, u32>)
KERNEL(normal_draw_f32_u64, normal_draw<float, u64>)
KERNEL(normal_draw_f64_u32, normal_draw<double, u32>)
KERNEL(normal_draw_f64_u64, normal_draw<double, u64>)
