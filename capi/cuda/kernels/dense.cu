// The ops between a sparse array and dense ones. They need no scratch memory.
#pragma once
#include "pattern.cuh"
#include "values.cuh"

// y[i, :] += data[e] x[j, :] for each entry e at (i, j), or y[i, :] += data[e, :] if there is no x.
// y starts as zeros. A thread sums one column over RUN_LENGTH consecutive entries, and adds its sum to y
// only when i changes and at the end.
template <typename T>
__device__ void contract_entries(const Call &call) {
  const DenseParams &p = call.params<DenseParams>();
  const i64 nse = p.pattern.nse, runs = (nse + RUN_LENGTH - 1) / RUN_LENGTH;
  const i64 run = quotient(thread_number(), p.columns), column = thread_number() - run * p.columns, element = quotient(run, runs);
  if (element >= call.count) return;
  const T *data = call.at<T>(p.data, element), *x = p.x < 0 ? nullptr : call.at<T>(p.x, element) + column;
  T *y = call.at<T>(p.y, element) + column, sum = {};
  const i64 first = (run - element * runs) * RUN_LENGTH;
  i64 row = -1;
#pragma unroll 1
  for (i64 entry = first; entry < first + RUN_LENGTH && entry < nse; entry++) {
    const Places at(call, p.pattern, element, entry, p.to_y, p.to_x);
    if (at.first < 0) continue;
    if (at.first != row && row >= 0) accumulate(y + row * p.columns, sum), sum = {};
    row = at.first;
    sum = sum + (p.x < 0 ? data[entry * p.columns + column] : data[entry] * x[at.second * p.columns]);
  }
  if (row >= 0) accumulate(y + row * p.columns, sum);
}

// data[e] = y[i, :] · x[j, :] for each entry e at (i, j). A group of 2^group_log threads in a warp
// shares each sum.
template <typename T>
__device__ void sample_entries(const Call &call) {
  const DenseParams &p = call.params<DenseParams>();
  const int size = 1 << p.group_log, me = threadIdx.x % size;
  const i64 item = thread_number() >> p.group_log, element = quotient(item, p.pattern.nse), entry = item - element * p.pattern.nse;
  T sum = {};
  if (element < call.count) {
    const Places at(call, p.pattern, element, entry, p.to_y, p.to_x);
    const T *y = call.at<T>(p.y, element), *x = call.at<T>(p.x, element);
#pragma unroll 1
    for (i64 k = me; k < p.columns && at.first >= 0; k += size) sum = sum + y[at.first * p.columns + k] * x[at.second * p.columns + k];
  }
  for (int bit = 1; bit < size; bit *= 2) sum = sum + from_lane((threadIdx.x % 32) ^ bit, sum);
  if (element < call.count && me == 0) call.at<T>(p.data, element)[entry] = sum;
}

// Stores the coordinates of one entry per thread. Padding gets coordinates equal to the shape.
__device__ inline void store_coordinates(const Call &call) {
  const ListParams &p = call.params<ListParams>();
  const i64 element = quotient(thread_number(), p.pattern.nse), entry = thread_number() - element * p.pattern.nse;
  if (element >= call.count) return;
  const bool padding = Places(call, p.pattern, element, entry, p.projection, p.projection).first < 0;
  for (int axis = 0; axis < p.pattern.rank; axis++) {
    i64 c = coordinate(call, p.pattern, element, entry, axis);
    wrap(c, p.pattern.shape[axis]);
    set_index(call.at<char>(p.data, element), p.pattern.wide, entry * p.pattern.rank + axis, padding ? p.pattern.shape[axis] : c);
  }
}

// Sets *fault if an indptr is invalid. Each thread checks one compressed row.
__device__ inline void check_indptr(const Call &call) {
  const ListParams &p = call.params<ListParams>();
  const i64 element = quotient(thread_number(), p.pattern.shape[0]), row = thread_number() - element * p.pattern.shape[0];
  if (element >= call.count) return;
  const char *indptr = call.at<char>(p.pattern.indices + 1, element);
  const i64 start = index_at(indptr, p.pattern.wide, row), end = index_at(indptr, p.pattern.wide, row + 1);
  if ((row == 0 && start != 0) || start > end || end > p.pattern.nse) *p.fault = 1;
}

FOR_EACH_TYPE(contract, contract_entries)
FOR_EACH_TYPE(sample, sample_entries)
KERNEL(coordinates, store_coordinates)
KERNEL(check_rows, check_indptr)
