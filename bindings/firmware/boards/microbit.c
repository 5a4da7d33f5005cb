// The BBC micro:bit (nRF51, Cortex-M0). TIMER0 is the counter; TIMER1 and TIMER2 interrupt.
enum { LOW_IRQ = 9, HIGH_IRQ = 10 };
#include "cortex-m.h"

#define COUNTER(offset) REGISTER(0x40008000 + (offset))
#define TIMER(timer, offset) REGISTER(0x40009000u + 0x1000u * (timer) + (offset))
enum { START = 0, STOP = 4, CLEAR = 0xC, CAPTURE = 0x40, COMPARED = 0x140, INTENSET = 0x304 };
enum { BITMODE = 0x508, PRESCALER = 0x510, CC = 0x540 };

const uint32_t board_counter_hz = 16000000;

void port_init(void) {
  COUNTER(BITMODE) = 3;  // 32 bits.
  COUNTER(PRESCALER) = 0;
  COUNTER(START) = 1;
  for (unsigned timer = 0; timer < 2; timer++) {
    TIMER(timer, PRESCALER) = 0;
    TIMER(timer, INTENSET) = 1u << 16;  // Compare 0.
  }
  enable_timer_irqs();
}

// An interrupt between the two steps only makes the reading newer.
uint32_t board_counter(void) {
  COUNTER(CAPTURE) = 1;
  return COUNTER(CC);
}

void port_arm(board_timer timer, uint32_t ticks) {
  TIMER(timer, CLEAR) = 1;
  TIMER(timer, CC) = ticks;
  TIMER(timer, START) = 1;
}

void port_disarm(board_timer timer) {
  TIMER(timer, STOP) = 1;
  TIMER(timer, COMPARED) = 0;
}
