/* gophax: the C interface to its kernels.
 *
 * Every kernel is an op, called by name on arrays that the caller owns.
 * docs/go-and-c.md says which ops are stable. The library has others, and
 * symbols that begin with gophax_private, which may change in any release.
 *
 * Any thread may call any function at any time. Kernels run in IEEE mode, with
 * subnormal numbers, and restore the caller's floating-point mode.
 * Do not dlclose the library. A process that forks after loading it gets
 * GOPHAX_FORKED in the child.
 */
#ifndef GOPHAX_H
#define GOPHAX_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  GOPHAX_OK = 0,
  GOPHAX_INVALID = 1,   /* a wrong name, type, shape, parameter or content */
  GOPHAX_RANGE = 2,     /* an index is out of range */
  GOPHAX_MEMORY = 3,    /* working memory was refused; later calls may succeed */
  GOPHAX_CANCELLED = 4, /* the call's cancel flag was set */
  GOPHAX_FORKED = 5,    /* this is a forked child, in which Go cannot run */
  GOPHAX_INTERNAL = 6   /* a bug in gophax */
} gophax_status;

typedef enum {
  GOPHAX_BOOL = 1, /* one byte, 0 or 1 */
  GOPHAX_I8 = 2,
  GOPHAX_I16 = 3,
  GOPHAX_I32 = 4,
  GOPHAX_I64 = 5,
  GOPHAX_U8 = 6,
  GOPHAX_U16 = 7,
  GOPHAX_U32 = 8,
  GOPHAX_U64 = 9,
  GOPHAX_F32 = 11,
  GOPHAX_F64 = 12,
  GOPHAX_C64 = 15, /* two floats: real, imaginary */
  GOPHAX_C128 = 18 /* two doubles */
} gophax_dtype;

/* A dense array in row-major order. Its last axes are the core axes that the
 * op's signature names, and any before them are batch axes. Every result has the
 * whole batch shape, to which the arguments broadcast as in NumPy. */
typedef struct {
  void *data;           /* aligned for its type; may be NULL if the array is empty */
  int32_t dtype;        /* a gophax_dtype */
  int32_t rank;         /* at most 64 */
  const int64_t *shape; /* the size of each axis */
} gophax_buffer;

/* A word of an op's parameters. An int or a float takes one. A list of ints
 * takes its length, and then its items. */
typedef union {
  int64_t i;
  double f;
} gophax_param;

/* Runs an op, and returns when it is done. The arguments are only read. The
 * results are overwritten, and may not overlap each other or an argument; after
 * a failure their contents are unspecified.
 *
 * cancel may be NULL. Otherwise, storing a nonzero value there, from another
 * thread or a signal handler, makes the call return GOPHAX_CANCELLED soon. */
gophax_status gophax_call(const char *op, const gophax_buffer *args, size_t num_args,
                          const gophax_buffer *results, size_t num_results,
                          const gophax_param *params, size_t num_params,
                          const volatile int32_t *cancel);

/* Says why this thread's latest call failed. The text lasts until the thread's next call. */
const char *gophax_last_error(void);

/* Sets the number of threads that all calls share. 0 restores the default, which
 * is GOPHAX_NUM_THREADS, or else the number of cores but at most OMP_NUM_THREADS.
 * Results never depend on it. */
gophax_status gophax_set_num_threads(int32_t n);

/* Returns the number of threads that all calls share, or -1 after a failure. */
int32_t gophax_num_threads(void);

/* Returns the width of the vectors in use: 0 for scalar code, -1 after a failure. */
int32_t gophax_vector_bits(void);

#ifdef __cplusplus
}
#endif

#endif /* GOPHAX_H */
