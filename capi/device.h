/* The part of a request that is particular to a GPU. */
#ifndef GOPHAX_DEVICE_H
#define GOPHAX_DEVICE_H

#include <stddef.h>

typedef enum {
  DEVICE_ASK,  /* say how the call would run, from its shapes alone */
  DEVICE_LOAD, /* load the kernels that it needs */
  DEVICE_RUN
} device_stage;

typedef struct device_call {
  device_stage stage;
  int coverage; /* the answer to DEVICE_ASK: a Coverage of package cuda */
  void *stream; /* a CUstream */
  /* Scratch on the device, for work on the stream. allocate gives NULL if there is no room. Both
   * are NULL for a call that may be captured in a CUDA graph, and so may only queue kernels. */
  void *(*allocate)(const struct device_call *, size_t bytes);
  void (*release)(const struct device_call *, void *memory, size_t bytes);
  void *frame; /* XLA's call frame, which allocate and release need */
} device_call;

#endif
