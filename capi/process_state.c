/* Undoes what Go's runtime does to the process that loads it. */
#include "process_state.h"

#include <signal.h>
#include <stddef.h>
#include <sys/resource.h>

/* The signals for which Go installs handlers, and whose earlier handlers we restore. Go needs the first
 * three only to turn a bug of ours into an error, and SIGURG only for preemption, which is off. */
static const int go_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGPIPE, SIGURG};
enum { NUM_SIGNALS = sizeof go_signals / sizeof *go_signals };

static struct sigaction host_actions[NUM_SIGNALS];
static struct rlimit host_files;
static float_mode host_mode;
static _Atomic int saved;

/* Go starts its first thread from a constructor, which runs between the two below. On macOS, priorities
 * order only the constructors of one file, so Go's constructor runs first and Go's handlers stay. */
__attribute__((constructor(101))) static void before_go_starts(void) {
  for (int i = 0; i < NUM_SIGNALS; i++) sigaction(go_signals[i], NULL, &host_actions[i]);
  getrlimit(RLIMIT_NOFILE, &host_files);
  saved = 1;
  host_mode = get_mode();
  set_mode(ieee_mode);
}

__attribute__((constructor)) static void after_go_starts(void) {
  set_mode(host_mode);
  for (int i = 0; i < NUM_SIGNALS; i++) {
    struct sigaction action = host_actions[i];
    /* A handler may interrupt Go code, whose stack is too small for C, so it needs SA_ONSTACK. */
    if (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN) action.sa_flags |= SA_ONSTACK;
    sigaction(go_signals[i], &action, NULL);
  }
}

void restore_file_limit(void) {
  if (saved) setrlimit(RLIMIT_NOFILE, &host_files);
}
