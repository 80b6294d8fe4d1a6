// take_dense, in one pass over the entries. The slices that are wanted go into a hash table, in which
// each entry then looks up its slice. The result starts as zeros, and the table and *fault as −1.
// Operands 0 to 4 are the data, the indices, the indptr, the positions to take, and the result.
#include "pattern.cuh"

__device__ inline int *bucket(const TakeParams &p, i64 element, i64 position) {
  return p.heads + element * p.buckets + ((u64)position * 0x9e3779b97f4a7c15ull >> 32 & (p.buckets - 1));
}

// Each thread adds one wanted slice to the hash table, under its position along the axis.
template <typename I>
__device__ void take_slices(const Call &call) {
  const TakeParams &p = call.params<TakeParams>();
  const i64 element = thread_number() / p.slices, slice = thread_number() % p.slices, size = p.shape[p.axis];
  if (element >= call.count) return;
  i64 position = call.at<I>(3, element)[slice];
  if (!wrap(position, size)) {
    if (p.mode == Mode::RAISE) *p.fault = 0;
    if (p.mode != Mode::CLIP) return;
    position = position < 0 ? 0 : size - 1;
  }
  p.positions[thread_number()] = position;
  p.next[thread_number()] = atomicExch(bucket(p, element, position), (int)slice);
}

// Each thread checks one row of an indptr, and sets *fault to 0 if it is invalid.
template <typename I>
__device__ void take_check(const Call &call) {
  const TakeParams &p = call.params<TakeParams>();
  const i64 element = thread_number() / p.shape[0], row = thread_number() % p.shape[0];
  if (element >= call.count) return;
  const I *indptr = call.at<I>(2, element);
  if (indptr[0] != 0 || indptr[row] > indptr[row + 1] || indptr[row + 1] > p.nse) *p.fault = 0;
}

// Each thread adds one entry to every slice of the result that is taken from its position.
template <typename T, typename I>
__device__ void take_entries(const Call &call) {
  const TakeParams &p = call.params<TakeParams>();
  const i64 element = quotient(thread_number(), p.nse), entry = thread_number() - element * p.nse;
  if (element >= call.count) return;
  const I *indices = call.at<I>(1, element);
  i64 position = 0, offset = 0, stride = p.block;
  for (int axis = 0; axis < p.rank; axis++) {
    i64 c = !p.compressed ? indices[entry * p.rank + axis]
            : axis == 1   ? indices[entry]
                          : row_of(call.at<I>(2, element), p.shape[0], entry);
    if (!wrap(c, p.shape[axis])) return;
    if (axis == p.axis) position = c, offset *= p.slices;
    else offset = offset * p.shape[axis] + c;
    if (axis > p.axis) stride *= p.shape[axis];
  }
  const T *values = call.at<T>(0, element) + entry * p.block;
  T *out = call.at<T>(4, element) + offset * p.block;
  const i64 first = element * p.slices;
  for (int slice = *bucket(p, element, position); slice >= 0; slice = p.next[first + slice]) {
    if (p.positions[first + slice] != position) continue;
    for (i64 k = 0; k < p.block; k++) atomicAdd(out + slice * stride + k, values[k]);
  }
}

KERNEL(take_slices_i32, take_slices<int>)
KERNEL(take_slices_i64, take_slices<i64>)
KERNEL(take_check_i32, take_check<int>)
KERNEL(take_check_i64, take_check<i64>)
KERNEL(take_entries_f32_i32, take_entries<float, int>)
KERNEL(take_entries_f32_i64, take_entries<float, i64>)
KERNEL(take_entries_f64_i32, take_entries<double, int>)
KERNEL(take_entries_f64_i64, take_entries<double, i64>)
