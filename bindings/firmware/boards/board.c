// What all boards share: start-up, output by semihosting, and the timers' bookkeeping.
#include <string.h>

#include "port.h"

enum { SYS_WRITE0 = 0x04, SYS_EXIT_EXTENDED = 0x20, APPLICATION_EXIT = 0x20026, FAULT_STATUS = 99 };

extern char data_image[], data_start[], data_end[], bss_start[], bss_end[];
int main(void);

static volatile struct {
  void (*handler)(void);
  uint32_t ticks;
} timers[2];

void board_start(void) {
  memcpy(data_start, data_image, (uintptr_t)data_end - (uintptr_t)data_start);
  memset(bss_start, 0, (uintptr_t)bss_end - (uintptr_t)bss_start);
  port_init();
  board_exit(main());
}

void board_fault(void) {
  board_print("the processor faulted\n");
  board_exit(FAULT_STATUS);
}

void board_exit(int status) {
  const uint32_t reason[2] = {APPLICATION_EXIT, (uint32_t)status};
  for (;;) port_semihost(SYS_EXIT_EXTENDED, reason);
}

void board_print(const char *text) { port_semihost(SYS_WRITE0, text); }

void board_print_number(uint64_t number) {
  char text[21], *first = &text[20];
  *first = '\0';
  do *--first = (char)('0' + number % 10);
  while (number /= 10);
  board_print(first);
}

void board_interrupt(board_timer timer) {
  port_disarm(timer);
  if (timers[timer].handler) timers[timer].handler();
  if (timers[timer].handler) port_arm(timer, timers[timer].ticks);
}

void board_timer_start(board_timer timer, uint32_t ticks, void (*handler)(void)) {
  timers[timer].ticks = ticks;
  timers[timer].handler = handler;
  port_arm(timer, ticks);
}

void board_timer_set_period(board_timer timer, uint32_t ticks) { timers[timer].ticks = ticks; }

// The interrupt that is already due finds no handler, and disarms the timer.
void board_timer_stop(board_timer timer) { timers[timer].handler = NULL; }
