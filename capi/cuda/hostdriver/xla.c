/* Lets a program that XLA runs on the CPU call a CUDA handler as XLA on a GPU would: to initialise
 * and then to execute, with a stream and an allocator, and under stream capture if the handler's
 * metadata allow that. */
#include <cuda.h>
#include <stddef.h>

#include "xla/ffi/api/c_api.h"

extern __thread int gophax_test_executing, gophax_test_capturing;

XLA_FFI_Handler *gophax_test_handlers[2]; /* tests/cuda/stand_in.py sets these to the general handler and the queued one */
int gophax_test_captures, gophax_test_loans, gophax_test_returns; /* a loan is an allocation, and a return frees one */

static XLA_FFI_Error *get_stream(XLA_FFI_Stream_Get_Args *args) {
  args->stream = NULL;
  return NULL;
}

static XLA_FFI_Error *allocate(XLA_FFI_DeviceMemory_Allocate_Args *args) {
  __atomic_add_fetch(&gophax_test_loans, 1, __ATOMIC_RELAXED);
  if (cuMemAlloc((CUdeviceptr *)&args->data, args->size)) __builtin_trap();
  return NULL;
}

static XLA_FFI_Error *release(XLA_FFI_DeviceMemory_Free_Args *args) {
  __atomic_add_fetch(&gophax_test_returns, 1, __ATOMIC_RELAXED);
  cuMemFree((CUdeviceptr)args->data);
  return NULL;
}

static XLA_FFI_Error *call(XLA_FFI_Handler *handler, XLA_FFI_CallFrame *frame) {
  if (frame->extension_start && frame->extension_start->type == XLA_FFI_Extension_Metadata) return handler(frame);
  XLA_FFI_Api api = {.XLA_FFI_Error_Create = frame->api->XLA_FFI_Error_Create, .XLA_FFI_Stream_Get = get_stream,
                     .XLA_FFI_DeviceMemory_Allocate = allocate, .XLA_FFI_DeviceMemory_Free = release};
  XLA_FFI_Metadata metadata = {0};
  XLA_FFI_Metadata_Extension question = {{.type = XLA_FFI_Extension_Metadata}, &metadata};
  handler(&(XLA_FFI_CallFrame){.extension_start = &question.extension_base});

  XLA_FFI_CallFrame copy = *frame;
  copy.api = &api;
  copy.stage = XLA_FFI_ExecutionStage_INITIALIZE;
  XLA_FFI_Error *error = handler(&copy);
  if (error) return error;
  copy.stage = XLA_FFI_ExecutionStage_EXECUTE;
  gophax_test_executing = 1;
  gophax_test_capturing = metadata.traits & XLA_FFI_HANDLER_TRAITS_COMMAND_BUFFER_COMPATIBLE;
  __atomic_add_fetch(&gophax_test_captures, gophax_test_capturing, __ATOMIC_RELAXED);
  error = handler(&copy);
  gophax_test_executing = gophax_test_capturing = 0;
  return error;
}

XLA_FFI_Error *gophax_test_handler_0(XLA_FFI_CallFrame *frame) { return call(gophax_test_handlers[0], frame); }
XLA_FFI_Error *gophax_test_handler_1(XLA_FFI_CallFrame *frame) { return call(gophax_test_handlers[1], frame); }
