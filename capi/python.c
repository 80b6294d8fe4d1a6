/* A built-in function for Python, which runs an op on arrays and lets Ctrl-C stop it.
 *
 * The library must load without Python, so this declares the little that it needs of
 * CPython's stable ABI (3.11 and later), and looks the functions up at run time. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>

#include "entry.h"

typedef struct PyObject PyObject;

typedef struct {
  void *buf;
  PyObject *obj;
  int64_t len, itemsize;
  int readonly, ndim;
  char *format;
  int64_t *shape, *strides, *suboffsets;
  void *internal;
} Py_buffer;

typedef struct {
  const char *name;
  PyObject *(*function)(PyObject *self, PyObject *const *args, int64_t count);
  int flags;
  const char *doc;
} PyMethodDef;

enum { METH_FASTCALL = 0x80, PyBUF_ND = 0x8 /* in C order, with a shape */ };

static PyObject *(*PyCFunction_NewEx)(PyMethodDef *, PyObject *, PyObject *);
static int (*PyObject_GetBuffer)(PyObject *, Py_buffer *, int);
static void (*PyBuffer_Release)(Py_buffer *);
static long (*PyLong_AsLong)(PyObject *);
static PyObject *(*PyLong_FromLong)(long);
static void *(*PyEval_SaveThread)(void);
static void (*PyEval_RestoreThread)(void *);

/* Python runs its handlers only between bytecodes, so a C handler of SIGINT must cancel a long call.
 * Only Python's main thread installs it, so these can be globals. */
static volatile int32_t interrupted;
static struct sigaction python_action;

static void on_interrupt(int signal_number) {
  interrupted = 1;
  python_action.sa_handler(signal_number);
}

static gophax_status run_interruptibly(request *r) {
  if (sigaction(SIGINT, NULL, &python_action) != 0 || (python_action.sa_flags & SA_SIGINFO) ||
      python_action.sa_handler == SIG_DFL || python_action.sa_handler == SIG_IGN) {
    return run_request(r);
  }
  /* The signal may land on one of Go's threads, whose stacks are too small for C. */
  struct sigaction ours = python_action;
  ours.sa_handler = on_interrupt;
  ours.sa_flags |= SA_ONSTACK;

  r->cancel = &interrupted;
  interrupted = 0;
  sigaction(SIGINT, &ours, NULL);
  gophax_status status = run_request(r);
  sigaction(SIGINT, &python_action, NULL);
  return status;
}

/* The positions of the arguments of `run`, not counting timeout. The arrays come last. */
enum { NAME, PARAMS, ARG_TYPES, RESULT_TYPES, ARRAYS };

static gophax_status run_views(const Py_buffer *views, long timeout) {
  const Py_buffer *arg_types = &views[ARG_TYPES], *result_types = &views[RESULT_TYPES];
  int64_t num_args = arg_types->len, num_results = result_types->len;
  gophax_buffer buffers[MAX_OPERANDS];
  for (int64_t i = 0; i < num_args + num_results; i++) {
    const Py_buffer *array = &views[ARRAYS + i];
    char dtype = i < num_args ? ((char *)arg_types->buf)[i] : ((char *)result_types->buf)[i - num_args];
    buffers[i] = (gophax_buffer){array->buf, dtype, array->ndim, array->shape};
  }
  request r = {views[NAME].buf, views[NAME].len, buffers, num_args, buffers + num_args, num_results,
               views[PARAMS].buf, views[PARAMS].len / sizeof(gophax_param), .timeout = timeout};
  void *thread = PyEval_SaveThread();
  gophax_status status = timeout < 0 ? run_interruptibly(&r) : run_request(&r);
  PyEval_RestoreThread(thread);
  return status;
}

/* run(timeout, name, params, arg_types, result_types, *arrays) returns a gophax_status.
 * The types have a one-byte gophax_dtype for each array. If `timeout` is positive, the call is
 * cancelled that many nanoseconds after its kernel first checks for cancellation. If `timeout` is
 * negative, SIGINT cancels it. If it is 0, nothing does. */
static PyObject *run(PyObject *self, PyObject *const *args, int64_t count) {
  (void)self;
  Py_buffer views[ARRAYS + MAX_OPERANDS];
  int64_t wanted = count - 1, held = 0;
  if (wanted < ARRAYS || wanted > ARRAYS + MAX_OPERANDS) return PyLong_FromLong(GOPHAX_INTERNAL);
  while (held < wanted && PyObject_GetBuffer(args[1 + held], &views[held], PyBUF_ND) == 0) held++;
  PyObject *status = NULL;
  if (held == wanted) {
    int typed = views[ARG_TYPES].len + views[RESULT_TYPES].len == wanted - ARRAYS;
    status = PyLong_FromLong(typed ? run_views(views, PyLong_AsLong(args[0])) : GOPHAX_INTERNAL);
  }
  while (held > 0) PyBuffer_Release(&views[--held]);
  return status;
}

#define FIND(function) (*(void **)&function = dlsym(RTLD_DEFAULT, #function))

/* Returns `run` as a Python object. The caller holds the interpreter's lock. */
PyObject *gophax_private_python_runner(void) {
  static PyMethodDef definition = {"run", run, METH_FASTCALL, NULL};
  int found = FIND(PyCFunction_NewEx) && FIND(PyObject_GetBuffer) && FIND(PyBuffer_Release) &&
              FIND(PyLong_AsLong) && FIND(PyLong_FromLong) && FIND(PyEval_SaveThread) &&
              FIND(PyEval_RestoreThread);
  return found ? PyCFunction_NewEx(&definition, NULL, NULL) : NULL;
}
