// What every kernel shares. NVRTC compiles these files, and so does a host compiler for the
// tests, so they include no header of CUDA's.
#pragma once
#include "zz_generated.cuh"

typedef unsigned long long u64;
typedef unsigned int u32;

// Divides non-negative numbers. It skips the division if x < y or y is 1, because a 64-bit division
// takes a GPU a hundred instructions.
__device__ inline i64 quotient(i64 x, i64 y) { return x < y ? 0 : y == 1 ? x : x / y; }

// The one argument of every kernel. arguments.go has its fields, and the structs of parameters.
struct Call : Arguments {
  // Returns the address of operand k for element i of the batch.
  template <typename T>
  __device__ T *at(int k, i64 i) const {
    char *p = operands[k].data;
#pragma unroll 1
    for (int axis = (int)axes - 1; axis > 0; axis--) {
      const i64 outer = quotient(i, sizes[axis]);
      p += (i - outer * sizes[axis]) * operands[k].strides[axis];
      i = outer;
    }
    return (T *)(p + i * operands[k].strides[0]);
  }

  template <typename Params>
  __device__ const Params &params() const {
    static_assert(sizeof(Params) <= sizeof words, "the parameters do not fit");
    return *(const Params *)words;
  }
};

#ifdef __CUDACC__
#define KERNEL(name, ...) \
  extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) name(const __grid_constant__ Call call) { __VA_ARGS__(call); }
extern __shared__ __align__(16) double shared_memory[];
#endif

#define UNROLLED _Pragma("unroll")

__device__ inline i64 thread_number() { return (i64)blockIdx.x * blockDim.x + threadIdx.x; }

// Indices are 64-bit if `wide` is set. Choosing at run time avoids compiling a kernel for each type.
__device__ inline i64 index_at(const void *p, bool wide, i64 i) { return wide ? ((const i64 *)p)[i] : ((const int *)p)[i]; }

__device__ inline void set_index(void *p, bool wide, i64 i, i64 value) {
  if (wide) ((i64 *)p)[i] = value;
  else ((int *)p)[i] = value;
}

template <typename T>
struct Real;

template <>
struct Real<float> {
  static constexpr float largest = 0x1.fffffep127f, least_normal = 0x1p-126f;
};

template <>
struct Real<double> {
  static constexpr double largest = 0x1.fffffffffffffp1023, least_normal = 0x1p-1022;
};

template <typename T>
__device__ T not_a_number() { return (T)__int_as_float(0x7fc00000); }

template <typename T>
__device__ T infinity() { return (T)__int_as_float(0x7f800000); }

template <typename T>
__device__ bool is_finite(T x) { return fabs(x) <= Real<T>::largest; }
