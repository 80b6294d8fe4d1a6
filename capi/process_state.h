/* The state of the host's process that the library must leave as it was. */
#ifndef GOPHAX_PROCESS_STATE_H
#define GOPHAX_PROCESS_STATE_H

#include <stdint.h>

/* XLA calls with flush-to-zero on, and a thread that Go starts inherits the mode
 * of the thread that starts it. Every call therefore sets IEEE mode, or else results would depend
 * on scheduling. */
#if defined(__x86_64__)
#include <xmmintrin.h>
typedef unsigned int float_mode;
static const float_mode ieee_mode = 0x1f80; /* round to nearest, keep subnormals, trap nothing */
static inline float_mode get_mode(void) { return _mm_getcsr(); }
static inline void set_mode(float_mode mode) { _mm_setcsr(mode); }
#elif defined(__aarch64__)
typedef uint64_t float_mode;
static const float_mode ieee_mode = 0;
static inline float_mode get_mode(void) {
  float_mode mode;
  __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
static inline void set_mode(float_mode mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode)); }
#else
#error "gophax runs on x86-64 and arm64"
#endif

/* Restores the limit on open files. Go raises it while its packages initialise, on a thread of its
 * own, so Go must call this afterwards. */
void restore_file_limit(void);

#endif
