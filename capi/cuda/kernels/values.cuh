// The arithmetic of a sparse array's values. A sum of booleans is a logical or. Integers wrap around,
// so the unsigned kernels serve signed types too.
#pragma once
#include "call.cuh"

struct Boolean {
  unsigned char set;
  __device__ Boolean operator+(Boolean y) const { return {(unsigned char)(set | y.set)}; }
  __device__ Boolean operator*(Boolean y) const { return {(unsigned char)(set & y.set)}; }
};

template <typename T>
struct Complex {
  T re, im;
  __device__ Complex operator+(Complex y) const { return {re + y.re, im + y.im}; }
  __device__ Complex operator*(Complex y) const { return {re * y.re - im * y.im, re * y.im + im * y.re}; }
};

// Adds to a number that other threads may be adding to.
template <typename T>
__device__ void accumulate(T *sum, T x) { atomicAdd(sum, x); }
template <typename T>
__device__ void accumulate(Complex<T> *sum, Complex<T> x) { atomicAdd(&sum->re, x.re), atomicAdd(&sum->im, x.im); }
__device__ inline void accumulate(Boolean *sum, Boolean x) {
  if (x.set) *(volatile unsigned char *)&sum->set = 1;
}

// Returns the x of another thread in the warp.
template <typename T>
__device__ T from_lane(int lane, T x) { return __shfl_sync(~0u, x, lane, 32); }
template <typename T>
__device__ Complex<T> from_lane(int lane, Complex<T> x) { return {from_lane(lane, x.re), from_lane(lane, x.im)}; }
__device__ inline Boolean from_lane(int lane, Boolean x) { return {(unsigned char)from_lane(lane, (int)x.set)}; }

// Copies a value whose size is 1 byte or a multiple of 4, or zeroes it if there is no source.
__device__ inline void copy_value(char *to, const char *from, int bytes) {
  if (bytes == 1) *to = from ? *from : 0;
#pragma unroll 1
  for (int i = 0; i < bytes / 4; i++) ((u32 *)to)[i] = from ? ((const u32 *)from)[i] : 0;
}

#define FOR_EACH_TYPE(name, function)           \
  KERNEL(name##_bool, function<Boolean>)        \
  KERNEL(name##_u32, function<u32>)             \
  KERNEL(name##_u64, function<u64>)             \
  KERNEL(name##_f32, function<float>)           \
  KERNEL(name##_f64, function<double>)          \
  KERNEL(name##_c64, function<Complex<float>>)  \
  KERNEL(name##_c128, function<Complex<double>>)
