// The little that the examples and tests need from a board, as QEMU emulates it. Your firmware needs none of this.
// `int main(void)` starts with interrupts enabled, and what it returns becomes QEMU's exit status.
#ifndef BOARD_H
#define BOARD_H

#include <stdint.h>

void board_print(const char *text);
void board_print_number(uint64_t number);
__attribute__((noreturn)) void board_exit(int status);

// Restarts from reset. Only variables marked BOARD_RETAINED keep their value; at power-on they are zero.
__attribute__((noreturn)) void board_reboot(void);
#define BOARD_RETAINED __attribute__((section(".retained")))

// A 32-bit counter that counts up at board_counter_hz and wraps.
uint32_t board_counter(void);
extern const uint32_t board_counter_hz;

// BOARD_HIGH interrupts the handler of BOARD_LOW.
typedef enum { BOARD_LOW, BOARD_HIGH } board_timer;

// Calls `handler` in an interrupt, again and again, with a pause of `ticks` of the counter (1 to 65535) before each.
void board_timer_start(board_timer timer, uint32_t ticks, void (*handler)(void));
// Sets the pauses that start from now on. A handler may call it.
void board_timer_set_period(board_timer timer, uint32_t ticks);
void board_timer_stop(board_timer timer);

// On Cortex-M, the timers' priorities. A BASEPRI of BOARD_HIGH_PRIORITY masks both.
enum { BOARD_HIGH_PRIORITY = 0x40, BOARD_LOW_PRIORITY = 0x80 };

#endif
