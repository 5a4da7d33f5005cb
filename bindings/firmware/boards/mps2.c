// Arm's MPS2 (Cortex-M3, M4, M7 and M33). The dual timer is the counter; the two plain timers interrupt.
#if __ARM_ARCH >= 8
// The AN505 starts in secure state, so it uses the secure addresses.
enum { LOW_IRQ = 3, HIGH_IRQ = 4, TIMERS = 0x50000000, HZ = 20000000 };
#else
enum { LOW_IRQ = 8, HIGH_IRQ = 9, TIMERS = 0x40000000, HZ = 25000000 };
#endif
#include "cortex-m.h"

#define TIMER(timer, offset) REGISTER(TIMERS + 0x1000u * (timer) + (offset))
#define COUNTER(offset) TIMER(2, offset)
enum { CONTROL = 0, VALUE = 4, RELOAD = 8, INTCLEAR = 0xC, COUNTER_LOAD = 0, COUNTER_CONTROL = 8 };

const uint32_t board_counter_hz = HZ;

void port_init(void) {
  COUNTER(COUNTER_CONTROL) = 0x82;  // Enabled, free-running, 32 bits.
  COUNTER(COUNTER_LOAD) = UINT32_MAX;
  enable_timer_irqs();
}

uint32_t board_counter(void) { return ~COUNTER(VALUE); }

void port_arm(board_timer timer, uint32_t ticks) {
  TIMER(timer, RELOAD) = UINT32_MAX;
  TIMER(timer, VALUE) = ticks;
  TIMER(timer, CONTROL) = 9;  // Enabled, with its interrupt.
}

void port_disarm(board_timer timer) {
  TIMER(timer, CONTROL) = 0;
  TIMER(timer, INTCLEAR) = 1;
}
