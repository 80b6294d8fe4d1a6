// Prefix sums, and a stable radix sort. A block takes a tile of items, and a thread a few consecutive ones.
#pragma once
#include "call.cuh"

enum { TILE = BLOCK_SIZE * TILE_ITEMS, DIGITS = 1 << DIGIT_BITS };

// Returns the sum of x over the block's earlier threads. It uses one word of shared memory per thread.
__device__ inline i64 sum_before(i64 x) {
  i64 *const sums = (i64 *)shared_memory, sum = x;
  for (unsigned gap = 1; gap < BLOCK_SIZE; gap *= 2) {
    sums[threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.x >= gap) sum += sums[threadIdx.x - gap];
    __syncthreads();
  }
  return sum - x;
}

// Replaces each number by the sum of those before it in its tile, and notes each tile's total.
__device__ inline void scan_within_tiles(const Call &call) {
  const ScanParams &p = call.params<ScanParams>();
  const i64 first = thread_number() * TILE_ITEMS;
  i64 own[TILE_ITEMS], sum = 0;
#pragma unroll
  for (int i = 0; i < TILE_ITEMS; i++) sum += own[i] = first + i < p.n ? p.numbers[first + i] : 0;
  sum = sum_before(sum);
#pragma unroll
  for (int i = 0; i < TILE_ITEMS; i++) {
    if (first + i < p.n) p.numbers[first + i] = sum;
    sum += own[i];
  }
  if (p.totals && threadIdx.x == BLOCK_SIZE - 1) p.totals[blockIdx.x] = sum;
}

// Once the totals have been scanned, each thread adds the sum of the earlier tiles to one number.
__device__ inline void add_earlier_tiles(const Call &call) {
  const ScanParams &p = call.params<ScanParams>();
  if (thread_number() < p.n) p.numbers[thread_number()] += p.totals[thread_number() / TILE];
}

// Each thread records one key's original position, and sets *unsorted if that key is out of order.
__device__ inline void number_keys(const Call &call) {
  const SortParams &p = call.params<SortParams>();
  const i64 i = thread_number();
  if (i >= p.n) return;
  p.origins[i] = i;
  if (i > 0 && p.keys[i - 1] > p.keys[i]) *p.unsorted = 1;
}

// The digits of a tile's keys. It takes 1 + DIGITS/2 words of shared memory for each thread.
struct Digits {
  int own[TILE_ITEMS];  // −1 past the end
  int *const places = (int *)((i64 *)shared_memory + BLOCK_SIZE);

  __device__ explicit Digits(const SortParams &p) {
    for (int digit = 0; digit < DIGITS; digit++) places[digit * BLOCK_SIZE + threadIdx.x] = 0;
#pragma unroll
    for (int i = 0; i < TILE_ITEMS; i++) {
      const i64 at = thread_number() * TILE_ITEMS + i;
      own[i] = at < p.n ? p.keys[at] >> p.shift & (DIGITS - 1) : -1;
      if (own[i] >= 0) places[own[i] * BLOCK_SIZE + threadIdx.x]++;
    }
    __syncthreads();
    int *const part = places + threadIdx.x * DIGITS, sum = 0;
    for (int i = 0; i < DIGITS; i++) sum += part[i];
    sum = sum_before(sum);
    for (int i = 0; i < DIGITS; i++) {
      const int count = part[i];
      part[i] = sum, sum += count;
    }
    __syncthreads();
  }

  // How many of the tile's keys have a lesser digit, or have this one in an earlier thread.
  __device__ int before(int digit, int thread) const { return places[digit * BLOCK_SIZE + thread]; }
};

__device__ inline void count_digits_of_tiles(const Call &call) {
  const SortParams &p = call.params<SortParams>();
  const Digits digits(p);
  const i64 rest = p.n - (i64)blockIdx.x * TILE, digit = threadIdx.x;
  if (digit >= DIGITS) return;
  const i64 end = digit + 1 < DIGITS ? digits.before(digit + 1, 0) : rest < TILE ? rest : (i64)TILE;
  p.starts[digit * p.tiles + blockIdx.x] = end - digits.before(digit, 0);
}

// Once the counts have been scanned, this moves each key to its place in the order of one digit.
__device__ inline void deal_by_digit(const Call &call) {
  const SortParams &p = call.params<SortParams>();
  const Digits digits(p);
#pragma unroll
  for (int i = 0; i < TILE_ITEMS; i++) {
    const int digit = digits.own[i];
    if (digit < 0) break;
    i64 to = p.starts[digit * p.tiles + blockIdx.x] + digits.before(digit, threadIdx.x) - digits.before(digit, 0);
#pragma unroll
    for (int j = 0; j < i; j++) to += digits.own[j] == digit;
    const i64 from = thread_number() * TILE_ITEMS + i;
    p.next_keys[to] = p.keys[from], p.next_origins[to] = p.origins[from];
  }
}

KERNEL(scan_tiles, scan_within_tiles)
KERNEL(scan_across, add_earlier_tiles)
KERNEL(sort_begin, number_keys)
KERNEL(sort_count, count_digits_of_tiles)
KERNEL(sort_deal, deal_by_digit)
