// A team of threads that share one search: a block, or several blocks of a cooperative launch.
//
// A team works in phases, each of which ends at a barrier. During a phase its threads add to a
// tally, which all of them read afterwards. So they all take the same branches, and reach the same
// barriers.
#pragma once
#include "space.cuh"

// Access to a number that another thread may be using in the same phase.
template <typename T>
__device__ T peek(const T &x) { return *(const volatile T *)&x; }
template <typename T>
__device__ void poke(T &x, T value) { *(volatile T *)&x = value; }

// Doubles that are not negative compare as their bit patterns do.
__device__ inline u64 bits_of(double x) { return __double_as_longlong(x); }
__device__ inline double with_bits(u64 bits) { return __longlong_as_double(bits); }

struct Tally {
  int counts[2];
  u64 most, least_inverted;  // the least has its bits inverted, so that it too can start as 0
  double sum, terms;

  __device__ double greatest() const { return with_bits(most); }
  __device__ double least() const { return with_bits(~least_inverted); }  // NaN if none was noted
};

// A team's shared state, which starts as zeros. It has three tallies: while one is added to, the
// previous one may still be read, and the next is cleared.
struct Desk {
  Tally tallies[3];
  u64 arrivals;
};
static_assert(sizeof(Desk) <= 8 * DESK_WORDS, "a desk does not fit");

struct Team {
  const int blocks, number, me, size;  // number is the team's index, and me is this thread's index in it
  const u64 patience;
  Desk *const desk;
  u64 phase = 0;

  // A lone block keeps its desk in shared memory, which is quicker to reach.
  __device__ explicit Team(const SearchParams &p)
      : blocks(p.blocks), number(blockIdx.x / blocks), me(blockIdx.x % blocks * blockDim.x + threadIdx.x), size(blocks * blockDim.x),
        patience(p.patience), desk(blocks == 1 ? (Desk *)shared_memory : (Desk *)(p.desks + number * DESK_WORDS)) {
    if (blocks == 1 && me == 0) *desk = {};
    __syncthreads();
  }

  // Reports whether the team has taken so many phases that it should leave the call to the host.
  __device__ bool is_late() const { return phase > patience; }

  // Calls work on this thread's share of the numbers below n.
  template <typename Number, typename Work>
  __device__ void share(Number n, Work work) const {
#pragma unroll 1
    for (Number i = me; i < n; i += size) work(i);
  }

  // Calls work(node, lane) for each of n listed nodes. If they are few, each gets several threads, which
  // share its arcs. A phase lasts as long as its slowest thread's chain of loads.
  template <typename Work>
  __device__ void share_arcs(const int *nodes, int n, Work work) const {
    const int lanes_log = n == 0 || n > size ? 0 : 31 - __clz(size / n), lanes = 1 << lanes_log;
    share(n << lanes_log, [&](int i) { work(nodes[i >> lanes_log], Lane{i & (lanes - 1), lanes}); });
  }

  __device__ Tally &tally() const { return desk->tallies[phase % 3]; }

  // Adds to one of the counts, and returns what it was.
  __device__ int count(int which, int more = 1) const { return atomicAdd(&tally().counts[which], more); }
  __device__ void note_greatest(double x) const { atomicMax(&tally().most, bits_of(x)); }
  __device__ void note_least(double x) const { atomicMax(&tally().least_inverted, ~bits_of(x)); }

  // Ends a phase, and returns its tally. Every thread then sees all that the team has written.
  __device__ Tally meet() {
    __syncthreads();
    if (blocks > 1) {
      if (threadIdx.x == 0) {
        __threadfence();
        atomicAdd(&desk->arrivals, (u64)1);
        while (peek(desk->arrivals) < (phase + 1) * blocks) __nanosleep(20);
        __threadfence();
      }
      __syncthreads();
    }
    const Tally done = tally();
    phase++;
    if (me == 0) desk->tallies[(phase + 1) % 3] = Tally{};
    return done;
  }
};
