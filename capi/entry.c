/* The C entry points. Each refuses a forked child, sets IEEE floating-point mode, and calls Go. */
#include "entry.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "_cgo_export.h"
#include "process_state.h"

/* Holds each thread's latest message. A _Thread_local array would not fit: Go forces the
 * library to use static TLS, and dlopen has very little of that. */
static pthread_key_t message_key;
static int forked;

static void mark_forked(void) { forked = 1; }

__attribute__((constructor)) static void prepare(void) {
  pthread_key_create(&message_key, free);
  pthread_atfork(NULL, NULL, mark_forked);
}

static void keep_message(const char *message) {
  if (message[0] == 0) return;
  free(pthread_getspecific(message_key));
  pthread_setspecific(message_key, strdup(message));
}

/* Returns the value of `call`, a call into Go that may write an error to `message`.
 * In a forked child, it returns `refused` instead. */
#define RETURN_FROM_GO(call, refused) \
  if (forked) return refused;         \
  char message[MESSAGE_SIZE];         \
  message[0] = 0;                     \
  float_mode saved = get_mode();      \
  set_mode(ieee_mode);                \
  __auto_type result = call;          \
  set_mode(saved);                    \
  keep_message(message);              \
  return result

gophax_status run_request(request *r) { RETURN_FROM_GO(goRun(r, message), GOPHAX_FORKED); }

gophax_status gophax_call(const char *op, const gophax_buffer *args, size_t num_args,
                          const gophax_buffer *results, size_t num_results,
                          const gophax_param *params, size_t num_params,
                          const volatile int32_t *cancel) {
  request r = {op, op ? strlen(op) : 0, args, num_args, results, num_results,
               params, num_params, .cancel = cancel};
  return run_request(&r);
}

const char *gophax_last_error(void) {
  if (forked) {
    return "this process was forked after gophax had started, and Go's threads do not survive "
           "a fork. Use the 'spawn' start method: multiprocessing.get_context('spawn').";
  }
  const char *message = pthread_getspecific(message_key);
  return message ? message : "";
}

gophax_status gophax_set_num_threads(int32_t n) {
  RETURN_FROM_GO(goSetThreads(n, message), GOPHAX_FORKED);
}

int32_t gophax_num_threads(void) { RETURN_FROM_GO(goThreads(message), -1); }

int32_t gophax_vector_bits(void) { RETURN_FROM_GO(goVectorBits(), -1); }

/* Returns the op table as JSON, which is never freed, or NULL after a failure. */
const char *gophax_private_describe(void) { RETURN_FROM_GO(goDescribe(message), NULL); }
