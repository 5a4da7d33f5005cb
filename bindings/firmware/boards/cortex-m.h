// The processor's half of a Cortex-M board. One file includes it, after defining LOW_IRQ and HIGH_IRQ.
#include "port.h"

#define NVIC_ENABLE REGISTER(0xE000E100)
#define NVIC_PRIORITY(irq) REGISTER(0xE000E400 + (irq) / 4 * 4)
#define AIRCR REGISTER(0xE000ED0C)
#define CPACR REGISTER(0xE000ED88)

extern char stack_top[];

void reset(void) {
#ifdef __ARM_FP
  CPACR |= 0xFu << 20;  // The FPU is off at reset.
  __asm__ __volatile__("dsb\n\tisb" : : : "memory");
#endif
  board_start();
}

static void low_interrupt(void) { board_interrupt(BOARD_LOW); }
static void high_interrupt(void) { board_interrupt(BOARD_HIGH); }

// Faults that are not enabled all arrive as HardFault.
__attribute__((section(".start"), used)) static const union {
  void *stack;
  void (*handler)(void);
} vectors[] = {
    {.stack = stack_top},
    {.handler = reset},
    {.handler = board_fault},
    {.handler = board_fault},
    [16 + LOW_IRQ] = {.handler = low_interrupt},
    [16 + HIGH_IRQ] = {.handler = high_interrupt},
};

static void enable_irq(unsigned irq, uint32_t priority) {
  NVIC_PRIORITY(irq) |= priority << irq % 4 * 8;
  NVIC_ENABLE = 1u << irq;
}

static void enable_timer_irqs(void) {
  enable_irq(LOW_IRQ, BOARD_LOW_PRIORITY);
  enable_irq(HIGH_IRQ, BOARD_HIGH_PRIORITY);
}

void port_semihost(uint32_t operation, const void *argument) {
  register uint32_t r0 __asm__("r0") = operation;
  register const void *r1 __asm__("r1") = argument;
  __asm__ __volatile__("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
}

void board_reboot(void) {
  __asm__ __volatile__("dsb" : : : "memory");
  AIRCR = 0x05FA0004;  // The key, and SYSRESETREQ.
  for (;;) continue;
}
