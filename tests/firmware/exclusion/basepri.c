// A critical section as an RTOS has it: only interrupts up to a priority are masked.
#include "../check.h"

static volatile int inside;

static uint32_t raise_basepri(void) {
  uint32_t saved;
  __asm__ __volatile__("mrs %0, basepri\n\tmsr basepri_max, %1\n\tisb"
                       : "=&r"(saved)
                       : "r"(BOARD_HIGH_PRIORITY)
                       : "memory");
  CHECK(!inside);  // pawl promises never to nest them.
  inside = 1;
  return saved;
}

static void restore_basepri(uint32_t saved) {
  CHECK(inside);
  inside = 0;
  __asm__ __volatile__("msr basepri, %0" : : "r"(saved) : "memory");
}

PAWL_CRITICAL_SECTION(raise_basepri, restore_basepri);
