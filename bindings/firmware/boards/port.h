// Between board.c and the code for one processor and machine.
#ifndef PORT_H
#define PORT_H

#include "board.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))

// board.c has these.
__attribute__((noreturn)) void board_start(void);
__attribute__((noreturn)) void board_fault(void);
void board_interrupt(board_timer timer);

// Each machine has these.
void port_init(void);
void port_semihost(uint32_t operation, const void *argument);
// Raises the timer's interrupt after `ticks`.
void port_arm(board_timer timer, uint32_t ticks);
// Stops the timer and lowers its interrupt.
void port_disarm(board_timer timer);

#endif
