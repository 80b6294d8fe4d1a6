// Where the entries of a sparse array are, as gocore/sparse reads them.
#pragma once
#include "call.cuh"

// Wraps a negative coordinate as NumPy does, and reports whether it is then in range.
__device__ inline bool wrap(i64 &c, i64 size) {
  c += c < 0 ? size : 0;
  return c >= 0 && c < size;
}

// Returns the compressed row that holds an entry, or `rows` if none does. A bad indptr cannot crash it.
template <typename I>
__device__ i64 row_of(const I *indptr, i64 rows, i64 entry) {
  i64 lo = 0, hi = rows;
  while (lo < hi) {
    const i64 middle = lo + (hi - lo) / 2;
    if (indptr[middle + 1] > entry) hi = middle;
    else lo = middle + 1;
  }
  return lo;
}

// Returns an entry's coordinate along one axis, which is not yet wrapped or checked.
__device__ inline i64 coordinate(const Call &call, const Pattern &p, i64 element, i64 entry, int axis) {
  if (p.compressed && axis == 0) {
    const char *indptr = call.at<char>(p.indices + 1, element);
    return p.wide ? row_of((const i64 *)indptr, p.shape[0], entry) : row_of((const int *)indptr, p.shape[0], entry);
  }
  return index_at(call.at<char>(p.indices, element), p.wide, p.compressed ? entry : entry * p.rank + axis);
}

// An entry's flat offsets under two projections, which are sets of strides. Both are −1 for padding.
struct Places {
  i64 first = 0, second = 0;

  __device__ Places(const Call &call, const Pattern &p, i64 element, i64 entry, const Projection &one, const Projection &other) {
#pragma unroll 1
    for (int axis = 0; axis < p.rank && first >= 0; axis++) {
      i64 c = coordinate(call, p, element, entry, axis);
      if (wrap(c, p.shape[axis])) first += c * one.strides[axis], second += c * other.strides[axis];
      else first = second = -1;
    }
  }
};
