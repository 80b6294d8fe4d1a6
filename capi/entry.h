/* What the library's C files and its Go exports share. */
#ifndef GOPHAX_ENTRY_H
#define GOPHAX_ENTRY_H

#include "gophax.h"

enum { MESSAGE_SIZE = 2048, MAX_OPERANDS = 32 };

/* A call, as Go receives it. The name of the op need not be null-terminated. */
typedef struct {
  const char *op;
  size_t op_length;
  const gophax_buffer *args;
  size_t num_args;
  const gophax_buffer *results;
  size_t num_results;
  const gophax_param *params;
  size_t num_params;
  const volatile int32_t *cancel;
  void *device;       /* a device_call (device.h) if the buffers are on a GPU, or else NULL */
  int64_t timeout;    /* if positive, the call cancels itself this many nanoseconds after first_poll */
  int64_t first_poll; /* starts as 0; Go sets it when the kernel first checks for cancellation */
} request;

/* Runs a request. After a failure, gophax_last_error says why. */
gophax_status run_request(request *r);

#endif
