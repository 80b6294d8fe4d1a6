// A group of threads in one warp holds a small matrix in registers, with a row or a column per thread.
// Loops run to the constant N, so that they unroll; a smaller matrix is padded. Every thread must join
// every shuffle, so groups past the end of the batch repeat the last item, and store nothing.
#pragma once
#include "call.cuh"

// The rank of x is the high 32 bits of |x|. Ranks compare as magnitudes do, with infinity and NaN greatest.
__device__ inline u32 rank_of(float x) { return __float_as_int(x) & 0x7fffffff; }
__device__ inline u32 rank_of(double x) { return __double2hiint(x) & 0x7fffffff; }

template <typename T>
__device__ T with_rank(u32 rank) { return sizeof(T) == 4 ? __int_as_float(rank) : __hiloint2double(rank, 0); }

__device__ inline u32 greater(u32 x, u32 y) { return x > y ? x : y; }

template <typename T, int N>
struct Group {
  static_assert(N <= 32, "a group must fit a warp");
  static constexpr int size = N <= 2 ? 2 : N <= 4 ? 4 : N <= 8 ? 8 : N <= 16 ? 16 : 32;
  i64 item;  // which of the launch's items the group works on
  int me;    // this thread's index in the group
  bool live; // false past the end of the batch

  __device__ explicit Group(i64 items) {
    item = thread_number() / size;
    me = threadIdx.x % size;
    live = item < items;
    item = live ? item : items - 1;
  }

  // Returns the x of the group's thread whose index is `place`.
  template <typename U>
  __device__ U from(int place, U x) const { return __shfl_sync(~0u, x, place, size); }

  __device__ u32 greatest(u32 x) const {
    UNROLLED for (int bit = 1; bit < size; bit *= 2) x = greater(x, from(me ^ bit, x));
    return x;
  }

  // Returns own[i], for an i that is not constant. Indexing by it would move own out of registers.
  __device__ static T pick(const T (&own)[N], int i) {
    T x = 0;
    UNROLLED for (int j = 0; j < N; j++) x = j == i ? own[j] : x;
    return x;
  }

  // Reads column `me` of an m×n matrix. Neighbouring threads read neighbouring addresses, which coalesces.
  __device__ void load(T (&column)[N], const T *a, int m, int n) const {
    UNROLLED for (int i = 0; i < N; i++) column[i] = i < m && me < n ? a[i * n + me] : 0;
  }

  __device__ void store(T *a, int m, int n, const T (&column)[N]) const {
    UNROLLED for (int i = 0; i < N; i++) {
      if (live && i < m && me < n) a[i * n + me] = column[i];
    }
  }

  // Turns the group's columns into rows.
  __device__ void transpose(T (&to)[N], const T (&own)[N]) const {
    T *tile = (T *)shared_memory + (threadIdx.x - me);
    __syncwarp();
    UNROLLED for (int i = 0; i < N; i++) tile[i * TILE_STRIDE + me] = own[i];
    __syncwarp();
    UNROLLED for (int j = 0; j < N; j++) to[j] = me < N ? tile[me * TILE_STRIDE + j] : 0;
  }

  // Reports whether all the group's numbers are finite.
  template <int K>
  __device__ bool finite(const T (&own)[K]) const {
    u32 rank = 0;
    UNROLLED for (int i = 0; i < K; i++) rank = greater(rank, rank_of(own[i]));
    return greatest(rank) < rank_of(infinity<T>());
  }

  // Scales the group's numbers by an even power of two, so that elimination neither overflows nor
  // underflows the finite ones, and returns the scale. If any is near overflow, the scale is `drop`.
  template <int K>
  __device__ T make_room(T (&own)[K], T drop = T(0x1p-36)) const {
    u32 rank = 0;
    UNROLLED for (int i = 0; i < K; i++) rank = greater(rank, is_finite(own[i]) ? rank_of(own[i]) : 0);
    const T most = with_rank<T>(greatest(rank));
    const T scale = most > Real<T>::largest * drop             ? drop
                    : most < Real<T>::least_normal * T(0x1p60) ? T(0x1p60)
                                                               : T(1);
    UNROLLED for (int i = 0; i < K; i++) own[i] *= scale;
    return scale;
  }
};

// into(x) is x/d, by way of a reciprocal. A subnormal d is first scaled up, or that would overflow.
template <typename T>
struct Divisor {
  T up, inverse;
  __device__ explicit Divisor(T d) : up(fabs(d) < Real<T>::least_normal ? T(0x1p60) : T(1)), inverse(1 / (d * up)) {}
  __device__ T into(T x) const { return x * up * inverse; }
};
