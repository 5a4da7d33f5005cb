// What driver.c measures. A subject called NAME admits 997 a second and 10 at once, and defines:
//
//   size_t NAME_start(void)       creates the limiter at `now`; returns its bytes of RAM, or 0 if it failed
//   bool NAME_decide(uint32_t n)  one decision at `now`
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { RATE = 997, BURST = 10 };

// One time in both units, so that no limiter pays to convert it.
typedef struct {
  uint64_t ns, ms;
} moment;

extern moment now;
