// A stand-in for libcuda that runs the kernels' own source on the host, so that they and their
// launcher can be tested with no GPU. Device memory is host memory. Each thread of a block is a
// coroutine, which yields at a barrier or shuffle; they run forwards and backwards by turns, so that a
// missing barrier shows.
#include <cuda.h>
#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <cmath>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

using std::exp, std::fabs, std::fma, std::fmax, std::fmin, std::log, std::log1p, std::sin, std::sqrt;

struct Call;
typedef void (*Kernel)(const Call &);

static struct { unsigned x; } threadIdx, blockIdx, blockDim;
static double *shared_memory;
static std::map<std::string, Kernel> kernels;
static jmp_buf scheduler, threads[1024];  // not contexts, each switch of which is a system call
static unsigned turn;

static void __syncwarp() {
  if (!_setjmp(threads[threadIdx.x])) _longjmp(scheduler, 1);
}
template <typename T>
static T __shfl_sync(unsigned, T x, int place, int size) {
  static T offers[2][1024];  // by turns, since one thread may offer again before another has read
  T *offered = offers[turn % 2];
  offered[threadIdx.x] = x;
  __syncwarp();
  return offered[threadIdx.x / size * size + place % size];
}
static int atomicExch(int *p, int value) { return std::exchange(*p, value); }
template <typename T>
static void atomicAdd(T *p, T value) { *p += value; }
static float __int_as_float(int bits) { return __builtin_bit_cast(float, bits); }
static int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
static int __double2hiint(double x) { return __builtin_bit_cast(int64_t, x) >> 32; }
static double __hiloint2double(unsigned hi, unsigned lo) { return __builtin_bit_cast(double, (uint64_t)hi << 32 | lo); }

#define __device__
#define KERNEL(name, ...) static const Kernel name = kernels[#name] = __VA_ARGS__;
#include "modules.cu"  // from toolkit.py

int gophax_test_launches;
static Kernel running;
static const Call *argument;
static unsigned finished;

static void run_thread() {
  __syncwarp();
  running(*argument);
  finished++;
  _longjmp(scheduler, 1);
}

// Returns false if the threads of the block do not all meet the same barriers.
static bool run_block() {
  const size_t stack_size = 32 << 10;
  static std::vector<char> stacks(1024 * stack_size);
  static ucontext_t start;
  for (threadIdx.x = 0; threadIdx.x < blockDim.x; threadIdx.x++) {
    getcontext(&start);
    start.uc_stack = {&stacks[threadIdx.x * stack_size], 0, stack_size};
    makecontext(&start, run_thread, 0);
    if (!_setjmp(scheduler)) setcontext(&start);
  }
  finished = 0;
  for (turn = blockIdx.x; finished == 0; turn++) {
    for (unsigned t = 0; t < blockDim.x; t++) {
      threadIdx.x = turn % 2 ? blockDim.x - 1 - t : t;
      if (!_setjmp(scheduler)) _longjmp(threads[threadIdx.x], 1);
    }
  }
  return finished == blockDim.x;
}

CUresult cuLaunchKernel(CUfunction f, unsigned blocks, unsigned, unsigned, unsigned block_size, unsigned, unsigned,
                        unsigned shared_bytes, CUstream, void **params, void **) {
  static std::mutex one_at_a_time;
  std::lock_guard<std::mutex> lock(one_at_a_time);
  if (blocks == 0 || block_size > 1024 || shared_bytes > 48 << 10) return CUDA_ERROR_INVALID_VALUE;
  gophax_test_launches++;
  running = (Kernel)f, argument = (const Call *)params[0], blockDim.x = block_size;
  const size_t words = (shared_bytes + 7) / 8;
  // Of a grid that would take the host minutes, only the end is run. Its offsets are the largest.
  for (blockIdx.x = blocks > 100000 ? blocks - 4 : 0; blockIdx.x < blocks; blockIdx.x++) {
    std::vector<double> shared(2 * words + 1, NAN);
    shared_memory = shared.data();
    if (shared_bytes == 0) {
      for (threadIdx.x = 0; threadIdx.x < block_size; threadIdx.x++) running(*argument);
    } else if (!run_block()) {
      return CUDA_ERROR_LAUNCH_FAILED;
    }
    for (size_t i = words; i < shared.size(); i++) {
      if (!std::isnan(shared[i])) return CUDA_ERROR_ILLEGAL_ADDRESS;
    }
  }
  return CUDA_SUCCESS;
}

// A kernel must be in the PTX too, as it must for the real driver.
CUresult cuModuleLoadData(CUmodule *module, const void *ptx) {
  *module = (CUmodule) new std::string((const char *)ptx);
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *f, CUmodule module, const char *name) {
  if (((std::string *)module)->find(std::string(".entry ") + name + "(") == std::string::npos) return CUDA_ERROR_NOT_FOUND;
  *f = (CUfunction)kernels.at(name);
  return CUDA_SUCCESS;
}

// A block's size stands in the page before it.
CUresult cuMemAlloc(CUdeviceptr *p, size_t bytes) {
  void *pages = mmap(NULL, bytes + 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) return CUDA_ERROR_OUT_OF_MEMORY;
  *(size_t *)pages = bytes + 4096;
  *p = (CUdeviceptr)pages + 4096;
  return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr p) { return (CUresult)munmap((void *)(p - 4096), *(size_t *)(p - 4096)); }
CUresult cuMemAllocFromPoolAsync(CUdeviceptr *p, size_t bytes, CUmemoryPool, CUstream) { return cuMemAlloc(p, bytes); }
CUresult cuMemFreeAsync(CUdeviceptr p, CUstream) { return cuMemFree(p); }

#define DOES(what) { what; return CUDA_SUCCESS; }
static const CUcontext the_context = (CUcontext)&kernels;

CUresult cuInit(unsigned) { return getenv("GOPHAX_TEST_NO_DEVICE") ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS; }
CUresult cuDriverGetVersion(int *version) DOES(*version = getenv("GOPHAX_TEST_OLD_DRIVER") ? 11080 : CUDA_VERSION)
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice)
    DOES(*value = which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 8 : 0)
CUresult cuDeviceGetName(char *name, int size, CUdevice) DOES(strncpy(name, "host", size))
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice) DOES(*context = the_context)
CUresult cuStreamGetCtx(CUstream, CUcontext *context) DOES(*context = the_context)
CUresult cuCtxGetCurrent(CUcontext *context) DOES(*context = the_context)
CUresult cuCtxPopCurrent(CUcontext *context) DOES(*context = the_context)
CUresult cuCtxGetDevice(CUdevice *device) DOES(*device = 0)
CUresult cuMemPoolCreate(CUmemoryPool *, const CUmemPoolProps *) DOES()
CUresult cuMemPoolSetAttribute(CUmemoryPool, CUmemPool_attribute, void *) DOES()
CUresult cuCtxSetCurrent(CUcontext) DOES()
CUresult cuCtxPushCurrent(CUcontext) DOES()
CUresult cuStreamSynchronize(CUstream) DOES()
CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream) DOES(memcpy(to, (void *)from, bytes))
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream) DOES(memcpy((void *)to, from, bytes))
CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t bytes) DOES(memcpy((void *)to, (void *)from, bytes))
CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char byte, size_t bytes, CUstream) DOES(memset((void *)to, byte, bytes))
