/* Lets a program that XLA runs on the CPU call the CUDA handler, by giving it a stream. */
#include <stddef.h>

#include "xla/ffi/api/c_api.h"

XLA_FFI_Handler *gophax_test_handler; /* the test sets this */

static XLA_FFI_Error *get_stream(XLA_FFI_Stream_Get_Args *args) {
  args->stream = NULL;
  return NULL;
}

XLA_FFI_Error *gophax_test_with_stream(XLA_FFI_CallFrame *frame) {
  XLA_FFI_CallFrame copy = *frame;
  XLA_FFI_Api api = {.XLA_FFI_Error_Create = frame->api->XLA_FFI_Error_Create, .XLA_FFI_Stream_Get = get_stream};
  copy.api = &api;
  return gophax_test_handler(&copy);
}
