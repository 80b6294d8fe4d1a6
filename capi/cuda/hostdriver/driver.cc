// A stand-in for libcuda that runs the kernels' own source on the host, so that they and their
// launcher can be tested with no GPU. Device memory is host memory.
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>

#include "threads.h"

// What XLA is doing in this thread, as xla.c sets it. While it executes a program no module may load,
// and while it captures a stream nothing may synchronise with that stream.
extern "C" {
__thread int gophax_test_executing, gophax_test_capturing;
int gophax_test_launches, gophax_test_downloads;  // downloads count only if they exceed 8 bytes
}

static std::map<std::string, Kernel> &kernels() {
  static std::map<std::string, Kernel> all;
  return all;
}

bool enlist(const char *name, Kernel kernel) { return kernels().emplace(name, kernel).second; }

static CUresult launch(CUfunction f, unsigned blocks, unsigned block_size, unsigned shared_bytes, void **params, bool cooperative) {
  static std::mutex one_at_a_time;
  std::lock_guard<std::mutex> lock(one_at_a_time);
  gophax_test_launches++;
  return f ? run_grid((Kernel)f, *(const Call *)params[0], blocks, block_size, shared_bytes, cooperative) : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuLaunchKernel(CUfunction f, unsigned blocks, unsigned, unsigned, unsigned block_size, unsigned, unsigned,
                        unsigned shared_bytes, CUstream, void **params, void **) {
  return launch(f, blocks, block_size, shared_bytes, params, false);
}

CUresult cuLaunchCooperativeKernel(CUfunction f, unsigned blocks, unsigned, unsigned, unsigned block_size, unsigned, unsigned,
                                   unsigned shared_bytes, CUstream, void **params) {
  return launch(f, blocks, block_size, shared_bytes, params, true);
}

CUresult cuModuleLoadData(CUmodule *module, const void *) {
  *module = (CUmodule)&kernels();
  return gophax_test_executing ? CUDA_ERROR_NOT_PERMITTED : CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *f, CUmodule, const char *name) {
  *f = (CUfunction)kernels().at(name);
  return gophax_test_executing ? CUDA_ERROR_NOT_PERMITTED : CUDA_SUCCESS;
}

// An allocation is filled with garbage, and ends within 16 bytes of a guard page. The length of its
// mapping is stored at the start of the page before its first page.
CUresult cuMemAlloc(CUdeviceptr *p, size_t bytes) {
  if (gophax_test_capturing) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  const size_t page = 4096, used = (bytes + 15) / 16 * 16, length = (used + page - 1) / page * page + 2 * page;
  char *pages = (char *)mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) return CUDA_ERROR_OUT_OF_MEMORY;
  *(size_t *)pages = length;
  mprotect(pages + length - page, page, PROT_NONE);
  *p = (CUdeviceptr)memset(pages + length - page - used, 0x5a, std::min<size_t>(used, 16 << 20));
  return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr p) {
  size_t *pages = (size_t *)(p / 4096 * 4096 - 4096);
  return (CUresult)munmap(pages, *pages);
}

static CUresult unless_capturing() { return gophax_test_capturing ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : CUDA_SUCCESS; }

CUresult cuStreamSynchronize(CUstream) { return unless_capturing(); }

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice) {
  const char *given = getenv("GOPHAX_TEST_CAPABILITY");
  const int capability = given ? atoi(given) : 75;
  *value = which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR   ? capability / 10
           : which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR ? capability % 10
           : which == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT     ? MULTIPROCESSORS
                                                                   : which == CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH;
  return CUDA_SUCCESS;
}

#define DOES(...) { __VA_ARGS__; return CUDA_SUCCESS; }
static const CUcontext the_context = (CUcontext)&gophax_test_launches;

CUresult cuInit(unsigned) { return getenv("GOPHAX_TEST_NO_DEVICE") ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS; }
CUresult cuDriverGetVersion(int *version) DOES(*version = getenv("GOPHAX_TEST_OLD_DRIVER") ? 11080 : CUDA_VERSION)
CUresult cuDeviceGetName(char *name, int size, CUdevice) DOES(strncpy(name, "host", size))
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice) DOES(*context = the_context)
CUresult cuStreamGetCtx(CUstream, CUcontext *context) { return *context = the_context, unless_capturing(); }
CUresult cuStreamIsCapturing(CUstream, CUstreamCaptureStatus *status) DOES(*status = (CUstreamCaptureStatus)gophax_test_capturing)
CUresult cuCtxGetCurrent(CUcontext *context) DOES(*context = the_context)
CUresult cuCtxPopCurrent(CUcontext *context) DOES(*context = the_context)
CUresult cuCtxGetDevice(CUdevice *device) DOES(*device = 0)
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction, int, size_t) DOES(*blocks = 1)
CUresult cuCtxSetCurrent(CUcontext) DOES()
CUresult cuCtxPushCurrent(CUcontext) DOES()
CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream)
    DOES(memcpy(to, (void *)from, bytes), gophax_test_downloads += bytes > 8)
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream) DOES(memcpy((void *)to, from, bytes))
CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t bytes) DOES(memcpy((void *)to, (void *)from, bytes))
CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char byte, size_t bytes, CUstream) DOES(memset((void *)to, byte, bytes))
