/* Ctrl-C for Python, which runs its handlers only between bytecodes. */
#include <signal.h>

#include "entry.h"

/* Only Python's main thread comes here, so one of each is enough. */
static volatile int32_t interrupted;
static struct sigaction python_action;

static void on_interrupt(int signal_number) {
  interrupted = 1;
  python_action.sa_handler(signal_number);
}

/* Runs a request. If `interruptible`, SIGINT cancels it, and then reaches Python. */
gophax_status gophax_private_run(const request *r, int interruptible) {
  if (!interruptible || sigaction(SIGINT, NULL, &python_action) != 0 ||
      (python_action.sa_flags & SA_SIGINFO) || python_action.sa_handler == SIG_DFL ||
      python_action.sa_handler == SIG_IGN) {
    return run_request(r);
  }
  /* The signal may land on one of Go's threads, whose stacks are too small for C. */
  struct sigaction ours = python_action;
  ours.sa_handler = on_interrupt;
  ours.sa_flags |= SA_ONSTACK;

  request cancellable = *r;
  cancellable.cancel = &interrupted;
  interrupted = 0;
  sigaction(SIGINT, &ours, NULL);
  gophax_status status = run_request(&cancellable);
  sigaction(SIGINT, &python_action, NULL);
  return status;
}
