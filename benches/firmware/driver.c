// Takes the subject named by -DSTART and -DDECIDE through a burst, refusals and refills, and checks every answer.
// Prints the subject's bytes of RAM and of stack. The marks tell trace.awk where each decision starts and ends.
#include "board.h"
#include "subject.h"

size_t START(void);
bool DECIDE(uint32_t n);

#define APART __attribute__((noipa))
APART void mark_start(void) {}
APART void mark_admitted(void) {}
APART void mark_refused(void) {}

static const struct {
  uint32_t after_ms, calls;
  bool admitted;
} steps[] = {
    {0, BURST, true},
    {0, 1, false},
    {1, 1, false},  // 0.997 of a token
#ifndef NEVER_REFILLS
    {20, 2, true},
    {24 * 3600 * 1000, 2, true},
#endif
};

enum { PAINTED_WORDS = 512, PAINT = 0x5aa5c33c };

// Returns the bytes of stack that the deepest decision used, or -1 after a wrong answer or a deeper stack than the paint.
APART int measure(void) {
  volatile uint32_t *top;
#ifdef __riscv
  __asm__ __volatile__("mv %0, sp" : "=r"(top));
#else
  __asm__ __volatile__("mov %0, sp" : "=r"(top));
#endif
  for (int i = 1; i <= PAINTED_WORDS; i++) top[-i] = PAINT;

  for (size_t step = 0; step < sizeof steps / sizeof *steps; step++) {
    now.ms += steps[step].after_ms;
    now.ns += steps[step].after_ms * UINT64_C(1000000);
    for (uint32_t call = 0; call < steps[step].calls; call++) {
      mark_start();
      bool admitted = DECIDE(1);
      admitted ? mark_admitted() : mark_refused();
      if (admitted != steps[step].admitted) return -1;
    }
  }

  int words = PAINTED_WORDS;
  while (words > 0 && top[-words] == PAINT) words--;
  return words < PAINTED_WORDS ? 4 * words : -1;
}

int main(void) {
  now = (moment){.ns = 1234567890123, .ms = 1234567};
  size_t ram = START();
  int stack = ram ? measure() : -1;
  if (stack < 0) return 1;
  board_print_number(ram);
  board_print(" ");
  board_print_number((uint64_t)stack);
  board_print("\n");
  return 0;
}
