// The ops between a sparse array and dense ones. They need no scratch memory.
#pragma once
#include "pattern.cuh"
#include "values.cuh"

// Where an entry's value is, and its rows in y and x. For padding, y is null.
template <typename T>
struct Entry {
  T *data, *y;
  const T *x;
};

// A group of 2^group_log threads shares the columns of a run of consecutive entries, which are numbered
// through the whole batch. Finding an entry's rows costs far more than a product, so the block finds each
// once, in shared memory. This returns the group's run.
template <typename T>
__device__ const Entry<T> *find_run(const Call &call, const DenseParams &p, i64 tile) {
  Entry<T> *const entries = (Entry<T> *)shared_memory;
  const int count = (BLOCK_SIZE >> p.group_log) * p.run;
#pragma unroll 1
  for (int i = threadIdx.x; i < count; i += BLOCK_SIZE) {
    const i64 item = tile * count + i, element = quotient(item, p.pattern.nse), entry = item - element * p.pattern.nse;
    Entry<T> found = {};
    if (element < call.count) {
      const Places at(call, p.pattern, element, entry, p.to_y, p.to_x);
      found.data = call.at<T>(p.data, element) + entry * (p.x < 0 ? p.columns : 1);
      if (at.first >= 0) found.y = call.at<T>(p.y, element) + at.first * p.columns;
      if (p.x >= 0) found.x = call.at<T>(p.x, element) + at.second * p.columns;
    }
    entries[i] = found;
  }
  __syncthreads();
  return entries + (threadIdx.x >> p.group_log) * p.run;
}

// y[i, :] += data[e] x[j, :] for each entry e at (i, j), or y[i, :] += data[e, :] if there is no x.
// y starts as zeros. A thread sums one column over its run, and adds its sum to y only when i changes and
// at the end. If there are more columns than a group has threads, several blocks take the same entries.
template <typename T>
__device__ void contract_entries(const Call &call) {
  const DenseParams &p = call.params<DenseParams>();
  const u32 size = 1 << p.group_log, blocks_across = (p.columns + size - 1) >> p.group_log;
  const Entry<T> *const run = find_run<T>(call, p, blockIdx.x / blocks_across);
  const i64 column = (i64)(blockIdx.x % blocks_across) * size + threadIdx.x % size;
  if (column >= p.columns) return;
  T *row = nullptr, sum = {};
#pragma unroll 1
  for (const Entry<T> *e = run; e < run + p.run; e += LEAST_RUN) {
    T terms[LEAST_RUN] = {};  // all are loaded before any is used, so that the loads overlap
    UNROLLED for (int i = 0; i < LEAST_RUN; i++) {
      if (e[i].y) terms[i] = p.x < 0 ? e[i].data[column] : *e[i].data * e[i].x[column];
    }
    UNROLLED for (int i = 0; i < LEAST_RUN; i++) {
      if (e[i].y != row && row) accumulate(row + column, sum), sum = {};
      row = e[i].y, sum = sum + terms[i];
    }
  }
  if (row) accumulate(row + column, sum);
}

// data[e] = y[i, :] · x[j, :] for each entry e at (i, j).
template <typename T>
__device__ void sample_entries(const Call &call) {
  const DenseParams &p = call.params<DenseParams>();
  const int size = 1 << p.group_log, me = threadIdx.x % size;
  const Entry<T> *const run = find_run<T>(call, p, blockIdx.x);
#pragma unroll 1
  for (const Entry<T> *e = run; e < run + p.run; e += LEAST_RUN) {
    T sums[LEAST_RUN] = {};
#pragma unroll 1
    for (i64 k = me; k < p.columns; k += size) {
      UNROLLED for (int i = 0; i < LEAST_RUN; i++) {
        if (e[i].y) sums[i] = sums[i] + e[i].y[k] * e[i].x[k];
      }
    }
    for (int bit = 1; bit < size; bit *= 2) {
      UNROLLED for (int i = 0; i < LEAST_RUN; i++) sums[i] = sums[i] + from_lane((threadIdx.x % 32) ^ bit, sums[i]);
    }
    UNROLLED for (int i = 0; i < LEAST_RUN; i++) {
      if (e[i].data && me == 0) *e[i].data = sums[i];
    }
  }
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
