// Prefix sums, and a stable radix sort.
#pragma once
#include "call.cuh"

// In a prefix sum, a block takes a tile of items, and a thread a few consecutive ones.
enum { TILE = BLOCK_SIZE * TILE_ITEMS };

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
  UNROLLED for (int i = 0; i < TILE_ITEMS; i++) sum += own[i] = first + i < p.n ? p.numbers[first + i] : 0;
  sum = sum_before(sum);
  UNROLLED for (int i = 0; i < TILE_ITEMS; i++) {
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

enum { DIGITS = 1 << DIGIT_BITS };

// In a pass of the sort, a warp takes a tile of keys, 32 consecutive ones at a time. It has a counter for each
// digit in shared memory.
template <typename Counter>
struct KeyTile {
  const SortParams &p;
  const i64 number = thread_number() / 32;
  const int lane = threadIdx.x % 32;
  Counter *const counters = (Counter *)shared_memory + threadIdx.x / 32 * DIGITS;

  __device__ i64 &start(int digit) const { return p.starts[digit * p.tiles + number]; }

  // Calls f with the digit, key and origin of each of this thread's keys. Past the end, the digit is −1.
  template <typename F>
  __device__ void each(F f) const {
    enum { AHEAD = 8 };  // so many loads overlap
    __syncwarp();
#pragma unroll 1
    for (i64 at = number * SORT_ITEMS * 32; at < (number + 1) * SORT_ITEMS * 32 && at < p.n; at += AHEAD * 32) {
      i64 keys[AHEAD], origins[AHEAD];
      UNROLLED for (int i = 0; i < AHEAD; i++) {
        const i64 mine = at + i * 32 + lane;
        keys[i] = mine < p.n ? p.keys[mine] : -1, origins[i] = mine < p.n ? p.origins[mine] : 0;
      }
      UNROLLED for (int i = 0; i < AHEAD; i++) f(keys[i] < 0 ? -1 : (int)(keys[i] >> p.shift & (DIGITS - 1)), keys[i], origins[i]);
    }
    __syncwarp();
  }
};

__device__ inline void count_digits_of_tiles(const Call &call) {
  const KeyTile<int> tile = {call.params<SortParams>()};
  if (tile.number >= tile.p.tiles) return;
  for (int digit = tile.lane; digit < DIGITS; digit += 32) tile.counters[digit] = 0;
  tile.each([&](int digit, i64, i64) {
    if (digit >= 0) atomicAdd(&tile.counters[digit], 1);
  });
  for (int digit = tile.lane; digit < DIGITS; digit += 32) tile.start(digit) = tile.counters[digit];
}

// Once the counts have been scanned, this moves each key to its place in the order of one digit.
__device__ inline void deal_by_digit(const Call &call) {
  const KeyTile<i64> tile = {call.params<SortParams>()};
  if (tile.number >= tile.p.tiles) return;
  for (int digit = tile.lane; digit < DIGITS; digit += 32) tile.counters[digit] = tile.start(digit);
  tile.each([&](int digit, i64 key, i64 origin) {
    const u32 alike = __match_any_sync(~0u, digit);  // a bit for each lane with this digit
    const i64 to = digit < 0 ? 0 : tile.counters[digit] + __popc(alike & ((1u << tile.lane) - 1));
    __syncwarp();
    if (digit >= 0) tile.p.next_keys[to] = key, tile.p.next_origins[to] = origin;
    if (digit >= 0 && alike >> tile.lane == 1) tile.counters[digit] = to + 1;  // the last of those lanes
    __syncwarp();
  });
}

KERNEL(scan_tiles, scan_within_tiles)
KERNEL(scan_across, add_earlier_tiles)
KERNEL(sort_begin, number_keys)
KERNEL(sort_count, count_digits_of_tiles)
KERNEL(sort_deal, deal_by_digit)
