// Runs a grid on the host, in a random order that exposes a missing barrier or atomic.
//
// Each thread is a coroutine, and the next to run is drawn at random from those that can. Blocks are
// taken in shuffled order, a few at a time. A thread yields at barriers and warp shuffles, and may also
// yield before any atomic or any store outside the stacks: the kernels are compiled with
// -fsanitize=thread, whose hooks are defined here. So another thread can come between the load and the
// store of a non-atomic `+=`.
#include "threads.h"

#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

Index threadIdx, blockIdx, blockDim;
double *shared_memory;

namespace {

const unsigned MOST_THREADS = 128;
const size_t STACK_SIZE = 64 << 10, ALL_STACKS = MULTIPROCESSORS * MOST_THREADS * STACK_SIZE;

struct Thread;
typedef std::vector<Thread *> Threads;

struct Block {
  unsigned number;
  std::vector<double> shared;
  Threads at_barrier, at_warp_barrier[MOST_THREADS / 32];
  uint64_t offers[2][MOST_THREADS];  // double-buffered, since one thread may offer again before another has read
} resident[MULTIPROCESSORS];

struct Thread {
  jmp_buf place;  // not a ucontext_t, because swapcontext makes a system call
  Block *block;
  unsigned number, exchanges;
} pool[MULTIPROCESSORS][MOST_THREADS], *current;

Threads ready;
jmp_buf launcher;
char *stacks;
std::minstd_rand dice;
Kernel kernel;
const Call *argument;
unsigned unfinished, naps;

[[noreturn]] void run_another() {
  if (ready.empty() || naps > 1000000) _longjmp(launcher, 1);  // all have finished, or are deadlocked
  std::swap(ready[dice() % ready.size()], ready.back());
  current = ready.back();
  ready.pop_back();
  threadIdx.x = current->number, blockIdx.x = current->block->number, shared_memory = current->block->shared.data();
  _longjmp(current->place, 1);
}

void suspend() {
  if (!_setjmp(current->place)) run_another();
}

void give_way() {
  ready.push_back(current);
  suspend();
}

void wait_for(Threads &arrived, size_t all) {
  naps = 0;
  arrived.push_back(current);
  if (arrived.size() == all) {
    ready.insert(ready.end(), arrived.begin(), arrived.end());
    arrived.clear();
  }
  suspend();
}

void serve() {
  for (;;) {
    suspend();
    kernel(*argument);
    unfinished--;
  }
}

void make_threads() {
  if (!stacks) stacks = (char *)mmap(NULL, ALL_STACKS, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  static ucontext_t start;
  static unsigned i;
  ready.clear(), naps = 0;
  for (i = 0; i < MULTIPROCESSORS * MOST_THREADS; i++) {
    Block &block = resident[i / MOST_THREADS];
    block = {};
    current = &pool[i / MOST_THREADS][i % MOST_THREADS];
    current->block = &block, current->number = i % MOST_THREADS;
    getcontext(&start);
    start.uc_stack = {stacks + i * STACK_SIZE, 0, STACK_SIZE};
    makecontext(&start, serve, 0);
    if (!_setjmp(launcher)) setcontext(&start);
  }
  unfinished = 0;
}

CUresult run_together(const unsigned *numbers, unsigned blocks, size_t words) {
  if (!stacks || unfinished) make_threads();
  for (unsigned b = 0; b < blocks; b++) {
    resident[b].number = numbers[b];
    resident[b].shared.assign(2 * words + 1, NAN);  // the extra NaNs reveal an overrun
    for (unsigned t = 0; t < blockDim.x; t++) pool[b][t].exchanges = 0, ready.push_back(&pool[b][t]);
  }
  unfinished = ready.size(), naps = 0;
  if (!_setjmp(launcher)) run_another();
  if (unfinished) return CUDA_ERROR_LAUNCH_TIMEOUT;
  for (unsigned b = 0; b < blocks; b++) {
    const std::vector<double> &shared = resident[b].shared;
    if (!std::all_of(shared.begin() + words, shared.end(), [](double x) { return x != x; })) return CUDA_ERROR_ILLEGAL_ADDRESS;
  }
  return CUDA_SUCCESS;
}

}  // namespace

CUresult run_grid(Kernel k, const Call &call, unsigned blocks, unsigned block_size, unsigned shared_bytes, bool cooperative) {
  if (blocks == 0 || block_size % 32 || block_size > MOST_THREADS || shared_bytes > 48 << 10) return CUDA_ERROR_INVALID_VALUE;
  if (cooperative && blocks > MULTIPROCESSORS) return CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
  kernel = k, argument = &call, blockDim.x = block_size;
  // If a grid would take the host minutes, run only its last blocks, which have the largest offsets.
  std::vector<unsigned> numbers(blocks > 100000 ? 4 : blocks);
  std::iota(numbers.begin(), numbers.end(), blocks - numbers.size());
  std::shuffle(numbers.begin(), numbers.end(), dice);
  for (size_t done = 0, few; done < numbers.size(); done += few) {
    few = std::min<size_t>(numbers.size() - done, cooperative ? blocks : 1 + dice() % 2);
    if (CUresult failure = run_together(&numbers[done], few, (shared_bytes + 7) / 8)) return failure;
  }
  return CUDA_SUCCESS;
}

void __syncwarp() { wait_for(current->block->at_warp_barrier[current->number / 32], 32); }
void __syncthreads() { wait_for(current->block->at_barrier, blockDim.x); }
void __nanosleep(unsigned) { naps++, give_way(); }

void interrupt() {
  if (dice() % 4 == 0) give_way();
}

const uint64_t *exchange(uint64_t offer) {
  uint64_t *offers = current->block->offers[current->exchanges++ % 2];
  offers[current->number] = offer;
  __syncwarp();
  return offers + current->number / 32 * 32;
}

static void before_store(const void *p) {
  if (unfinished && (size_t)((const char *)p - stacks) >= ALL_STACKS) interrupt();
}

extern "C" {
#define HOOKS(size)                                                    \
  void __tsan_read##size(void *) {}                                    \
  void __tsan_unaligned_read##size(void *) {}                          \
  void __tsan_write##size(void *p) { before_store(p); }                \
  void __tsan_unaligned_write##size(void *p) { before_store(p); }
HOOKS(1) HOOKS(2) HOOKS(4) HOOKS(8) HOOKS(16)
void __tsan_read_range(void *, size_t) {}
void __tsan_write_range(void *p, size_t) { before_store(p); }
void __tsan_init() {}
void __tsan_func_entry(void *) {}
void __tsan_func_exit() {}
}
