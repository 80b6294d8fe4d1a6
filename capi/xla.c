//go:build xla

/* The XLA handlers: those that run any op, on the CPU or a GPU, and one that raises a deferred failure. */
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "device.h"
#include "entry.h"
#include "xla/ffi/api/c_api.h"

/* XLA refuses a handler that declares a newer API than its own, so this is the
 * version in the oldest jaxlib supported, whichever header is compiled in. */
enum { API_MAJOR = 0, API_MINOR = 2 };

_Static_assert((int)XLA_FFI_DataType_PRED == GOPHAX_BOOL && (int)XLA_FFI_DataType_U64 == GOPHAX_U64 &&
                   (int)XLA_FFI_DataType_F32 == GOPHAX_F32 && (int)XLA_FFI_DataType_C128 == GOPHAX_C128,
               "gophax numbers its types as XLA does");

/* Reports whether this call only asks for the handler's metadata, and if so gives it. */
static int answer_metadata(XLA_FFI_CallFrame *frame, XLA_FFI_Handler_Traits traits) {
  __auto_type extension = frame->extension_start; /* versions of jaxlib name its type differently */
  if (extension == NULL || extension->type != XLA_FFI_Extension_Metadata) return 0;
  XLA_FFI_Metadata *metadata = ((XLA_FFI_Metadata_Extension *)extension)->metadata;
  metadata->api_version =
      (XLA_FFI_Api_Version){XLA_FFI_Api_Version_STRUCT_SIZE, NULL, API_MAJOR, API_MINOR};
  metadata->traits = traits;
  return 1;
}

static XLA_FFI_Error *fail(XLA_FFI_CallFrame *frame, gophax_status status, const char *text) {
  XLA_FFI_Error_Code code = status == GOPHAX_MEMORY     ? XLA_FFI_Error_Code_RESOURCE_EXHAUSTED
                            : status == GOPHAX_INTERNAL ? XLA_FFI_Error_Code_INTERNAL
                                                        : XLA_FFI_Error_Code_INVALID_ARGUMENT;
  XLA_FFI_Error_Create_Args args = {XLA_FFI_Error_Create_Args_STRUCT_SIZE, NULL, text, code};
  return frame->api->XLA_FFI_Error_Create(&args);
}

typedef struct {
  const XLA_FFI_ByteSpan *op, *label;
  const XLA_FFI_Array *params;
  int deferred, fill_on_failure;
} attributes;

#define IS(key, name) ((key)->len == sizeof name - 1 && !memcmp((key)->ptr, name, sizeof name - 1))

static attributes read_attributes(const XLA_FFI_Attrs *all) {
  attributes found = {0};
  for (int64_t i = 0; i < all->size; i++) {
    const XLA_FFI_ByteSpan *key = all->names[i];
    XLA_FFI_AttrType type = all->types[i];
    if (type == XLA_FFI_AttrType_STRING && IS(key, "op")) found.op = all->attrs[i];
    if (type == XLA_FFI_AttrType_STRING && IS(key, "label")) found.label = all->attrs[i];
    if (type == XLA_FFI_AttrType_ARRAY && IS(key, "params")) found.params = all->attrs[i];
    if (type == XLA_FFI_AttrType_SCALAR && IS(key, "deferred")) found.deferred = 1;
    if (type == XLA_FFI_AttrType_SCALAR && IS(key, "fill_on_failure")) found.fill_on_failure = 1;
  }
  return found;
}

static void describe(gophax_buffer *out, void **buffers, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    const XLA_FFI_Buffer *b = buffers[i];
    out[i] = (gophax_buffer){b->data, (int32_t)b->dtype, (int32_t)b->rank, b->dims};
  }
}

/* Prints why a call's results were filled, unless it has printed that before. Messages that differ only
 * in their numbers count as the same, so that a loop or a second shard does not repeat one. */
void gophax_private_report_filled(const char *message) {
  static _Atomic uint64_t printed[251];
  uint64_t hash = 1;
  for (const char *c = message; *c; c++) {
    if (*c < '0' || *c > '9') hash = 31 * hash + (unsigned char)*c;
  }
  if (atomic_exchange(&printed[hash % 251], hash) == hash) return;
  fprintf(stderr, "%s\ngophax: one device cannot raise this error without stalling the others, so that call "
                  "returned NaN (-1 for integers). This message is not repeated.\n", message);
}

/* Fills a result with NaN if it holds floats, or -1 if it holds signed integers, by setting every bit.
 * Booleans and unsigned integers become 0. */
static void fill(const gophax_buffer *result) {
  static const int sizes[] = {
      [GOPHAX_BOOL] = 1, [GOPHAX_I8] = 1,  [GOPHAX_I16] = 2, [GOPHAX_I32] = 4, [GOPHAX_I64] = 8,
      [GOPHAX_U8] = 1,   [GOPHAX_U16] = 2, [GOPHAX_U32] = 4, [GOPHAX_U64] = 8, [GOPHAX_F32] = 4,
      [GOPHAX_F64] = 8,  [GOPHAX_C64] = 8, [GOPHAX_C128] = 16};
  int32_t type = result->dtype;
  size_t bytes = sizes[type];
  for (int32_t axis = 0; axis < result->rank; axis++) bytes *= result->shape[axis];
  int has_sign = type != GOPHAX_BOOL && (type < GOPHAX_U8 || type > GOPHAX_U64);
  if (bytes > 0) memset(result->data, has_sign ? 0xff : 0, bytes);
}

/* Runs the op that the attributes name. A failure raises, unless one of these attributes is set:
 *   deferred         The last result is a row of bytes, which gets the error message, or zeros if none.
 *   fill_on_failure  The results, if they are in the host's memory, are filled by `fill`. An internal
 *                    error still raises. */
static XLA_FFI_Error *run(XLA_FFI_CallFrame *frame, device_call *device) {
  attributes given = read_attributes(&frame->attrs);
  const XLA_FFI_ByteSpan *op = given.op, *label = given.label;
  const XLA_FFI_Array *params = given.params;
  int deferred = given.deferred;
  if (!op || !label || frame->args.size + frame->rets.size > MAX_OPERANDS) {
    return fail(frame, GOPHAX_INTERNAL, "gophax: a custom call that gophax did not make");
  }
  gophax_buffer buffers[MAX_OPERANDS], *results = buffers + frame->args.size;
  describe(buffers, frame->args.args, frame->args.size);
  describe(results, frame->rets.rets, frame->rets.size);
  request r = {op->ptr, op->len, buffers, frame->args.size, results, frame->rets.size - deferred,
               params ? params->data : NULL, params ? params->size : 0, .device = device};
  gophax_status status = run_request(&r);

  char local[MESSAGE_SIZE], *text = local;
  size_t size = sizeof local;
  if (deferred) {
    size = results[r.num_results].shape[0];
    text = memset(results[r.num_results].data, 0, size);
  }
  if (status == GOPHAX_OK) return NULL;
  snprintf(text, size, "gophax.%.*s: %s", (int)label->len, label->ptr, gophax_last_error());
  if (given.fill_on_failure && !device && status != GOPHAX_INTERNAL) {
    for (size_t i = 0; i < r.num_results; i++) fill(&results[i]);
    gophax_private_report_filled(text);
    return NULL;
  }
  return deferred ? NULL : fail(frame, status, text);
}

XLA_FFI_Error *gophax_private_xla_cpu(XLA_FFI_CallFrame *frame) {
  return answer_metadata(frame, 0) ? NULL : run(frame, NULL);
}

/* Reports whether there is an error, and destroys it. */
static int dropped(const XLA_FFI_CallFrame *frame, XLA_FFI_Error *error) {
  XLA_FFI_Error_Destroy_Args args = {XLA_FFI_Error_Destroy_Args_STRUCT_SIZE, NULL, error};
  if (error) frame->api->XLA_FFI_Error_Destroy(&args);
  return error != NULL;
}

static void *allocate(const device_call *device, size_t bytes) {
  const XLA_FFI_CallFrame *frame = device->frame;
  XLA_FFI_DeviceMemory_Allocate_Args args = {
      XLA_FFI_DeviceMemory_Allocate_Args_STRUCT_SIZE, NULL, frame->ctx, .size = bytes, .alignment = 16};
  return dropped(frame, frame->api->XLA_FFI_DeviceMemory_Allocate(&args)) ? NULL : args.data;
}

/* Kernels may still be using the memory, but XLA reuses it only for later work on the stream. */
static void release(const device_call *device, void *memory, size_t bytes) {
  const XLA_FFI_CallFrame *frame = device->frame;
  XLA_FFI_DeviceMemory_Free_Args args = {
      XLA_FFI_DeviceMemory_Free_Args_STRUCT_SIZE, NULL, frame->ctx, .size = bytes, .data = memory};
  dropped(frame, frame->api->XLA_FFI_DeviceMemory_Free(&args));
}

/* Handles XLA's initialize and execute stages. CUDA modules load in the first, which every device finishes
 * before any executes. Loading waits for the device, so in the second it could deadlock with a collective. */
static XLA_FFI_Error *run_on_gpu(XLA_FFI_CallFrame *frame, device_call device) {
  XLA_FFI_Stream_Get_Args args = {XLA_FFI_Stream_Get_Args_STRUCT_SIZE, NULL, frame->ctx, NULL};
  XLA_FFI_Error *error = frame->api->XLA_FFI_Stream_Get(&args);
  device.stage = frame->stage == XLA_FFI_ExecutionStage_EXECUTE ? DEVICE_RUN : DEVICE_LOAD;
  device.stream = args.stream;
  return error ? error : run(frame, &device);
}

/* Runs any call on a GPU. It may wait for the stream and allocate memory. */
XLA_FFI_Error *gophax_private_xla_cuda(XLA_FFI_CallFrame *frame) {
  if (answer_metadata(frame, 0)) return NULL;
  return run_on_gpu(frame, (device_call){.allocate = allocate, .release = release, .frame = frame});
}

/* Runs a call that only queues kernels, which XLA may therefore capture in a CUDA graph. */
XLA_FFI_Error *gophax_private_xla_cuda_queued(XLA_FFI_CallFrame *frame) {
  if (answer_metadata(frame, XLA_FFI_HANDLER_TRAITS_COMMAND_BUFFER_COMPATIBLE)) return NULL;
  return run_on_gpu(frame, (device_call){0});
}

/* Returns a call's cuda.Coverage, or OnHost (0) if it is invalid. It touches no data and no device. */
int gophax_private_cuda_coverage(const char *op, const gophax_buffer *buffers, size_t num_args,
                                 size_t num_results, const gophax_param *params, size_t num_params) {
  device_call device = {.stage = DEVICE_ASK};
  request r = {op, strlen(op), buffers, num_args, buffers + num_args, num_results,
               params, num_params, .device = &device};
  return run_request(&r) == GOPHAX_OK ? device.coverage : 0;
}

/* Raises the first failure in its first argument, which has a message from each shard. The other
 * arguments are aliased to its results, so that nothing can read them before this check. */
XLA_FFI_Error *gophax_private_xla_check(XLA_FFI_CallFrame *frame) {
  if (answer_metadata(frame, 0)) return NULL;
  const XLA_FFI_Buffer *rows = frame->args.args[0];
  for (int64_t shard = 0; shard < rows->dims[0]; shard++) {
    const char *row = (const char *)rows->data + shard * rows->dims[1];
    if (row[0] != 0) {
      char text[MESSAGE_SIZE];
      snprintf(text, sizeof text, "%.*s (In shard %d of %d, from whose start batch elements are counted.)",
               (int)rows->dims[1], row, (int)shard, (int)rows->dims[0]);
      return fail(frame, GOPHAX_INVALID, text);
    }
  }
  return NULL;
}
