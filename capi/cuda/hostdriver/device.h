// Declares for a host compiler the CUDA built-ins that the kernels use. threads.cc implements them.
#pragma once
#include <cmath>
#include <cstdint>
#include <cstring>

using std::erfc, std::exp, std::expm1, std::fabs, std::fma, std::fmax, std::fmin, std::frexp, std::hypot, std::ilogb, std::ldexp,
    std::log, std::log1p, std::signbit, std::sin, std::sqrt;

struct Call;
typedef void (*Kernel)(const Call &);
bool enlist(const char *name, Kernel);

#define __device__
#define KERNEL(name, ...) static const bool name##_is_listed = enlist(#name, __VA_ARGS__);

struct Index {
  unsigned x;
};
extern Index threadIdx, blockIdx, blockDim;
extern double *shared_memory;

void __syncwarp();
void __syncthreads();
void __nanosleep(unsigned);
inline void __threadfence() {}

// Yields to other threads, at random.
void interrupt();

// Waits until every thread of the warp has offered a value, and returns all 32 values.
const uint64_t *exchange(uint64_t offer);

// During a function with this mark, other threads run only where it calls interrupt or exchange.
#define UNINTERRUPTED __attribute__((no_sanitize("thread"), noinline))

template <typename T>
UNINTERRUPTED T __shfl_sync(unsigned, T x, int place, int size) {
  uint64_t offer = 0;
  memcpy(&offer, &x, sizeof x);
  const uint64_t *offers = exchange(offer);
  memcpy(&x, &offers[threadIdx.x % 32 / size * size + place % size], sizeof x);
  return x;
}

UNINTERRUPTED inline bool __any_sync(unsigned, bool x) {
  const uint64_t *offers = exchange(x);
  for (int lane = 0; lane < 32; lane++) x |= offers[lane];
  return x;
}

UNINTERRUPTED inline unsigned __match_any_sync(unsigned, int x) {
  const uint64_t *offers = exchange(x);
  unsigned same = 0;
  for (int lane = 0; lane < 32; lane++) same |= (unsigned)(offers[lane] == (uint64_t)x) << lane;
  return same;
}

#define ATOMIC(name, next)                \
  template <typename T>                   \
  UNINTERRUPTED T name(T *p, T value) {   \
    interrupt();                          \
    const T old = *p;                     \
    *p = next;                            \
    return old;                           \
  }
ATOMIC(atomicExch, value)
ATOMIC(atomicAdd, old + value)
ATOMIC(atomicMin, value < old ? value : old)
ATOMIC(atomicMax, value > old ? value : old)

template <typename T>
T rsqrt(T x) { return 1 / sqrt(x); }
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline float __int_as_float(int bits) { return __builtin_bit_cast(float, bits); }
inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline double __longlong_as_double(long long bits) { return __builtin_bit_cast(double, bits); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline int __double2hiint(double x) { return __builtin_bit_cast(int64_t, x) >> 32; }
inline double __hiloint2double(unsigned hi, unsigned lo) { return __builtin_bit_cast(double, (uint64_t)hi << 32 | lo); }
inline double __dmul_rn(double x, double y) { return x * y; }
inline double erfcx(double x) { return x < 100 ? exp((long double)x * x) * erfc((long double)x) : 1 / (x * sqrt(M_PI)); }
