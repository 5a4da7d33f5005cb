// QEMU's RISC-V "virt", in machine mode. mtime is the counter and the low timer; the RTC's alarm is the high timer.
#include "port.h"

#define FINISHER REGISTER(0x100000)
#define MTIME(half) REGISTER(0x200BFF8 + 4 * (half))
#define MTIMECMP(half) REGISTER(0x2004000 + 4 * (half))
#define RTC(offset) REGISTER(0x101000 + (offset))
#define PLIC(offset) REGISTER(0xC000000 + (offset))
enum { TIME_LOW = 0, TIME_HIGH = 4, ALARM_LOW = 8, ALARM_HIGH = 0xC, IRQ_ENABLED = 0x10, CLEAR_INTERRUPT = 0x1C };
enum { RTC_IRQ = 11, PLIC_ENABLE = 0x2000, PLIC_CLAIM = 0x200004, NS_PER_TICK = 100 };
enum { INTERRUPTS_ON = 8, TIMER_CAUSE = 7, EXTERNAL_CAUSE = 11 };

// -march names no Zicsr, so that gcc finds its libgcc.
#define ZICSR(text) ".option push\n.option arch, +zicsr\n" text "\n.option pop"
#define CSR_READ(csr, out) __asm__ __volatile__(ZICSR("csrr %0, " #csr) : "=r"(out))
#define CSR(operation, csr, value) __asm__ __volatile__(ZICSR(#operation " " #csr ", %0") : : "r"(value) : "memory")

const uint32_t board_counter_hz = 1000000000 / NS_PER_TICK;

__attribute__((naked, section(".start"))) void reset(void) { __asm__("la sp, stack_top\n\tj board_start"); }

// RISC-V does not nest by itself: keep what another trap would overwrite, and let all but this interrupt in.
static void low_interrupt(void) {
  uint32_t pc, status;
  CSR_READ(mepc, pc);
  CSR_READ(mstatus, status);
  CSR(csrc, mie, 1u << TIMER_CAUSE);
  CSR(csrs, mstatus, INTERRUPTS_ON);
  board_interrupt(BOARD_LOW);
  CSR(csrw, mstatus, status);
  CSR(csrw, mepc, pc);
  CSR(csrs, mie, 1u << TIMER_CAUSE);
}

static void high_interrupt(void) {
  uint32_t irq = PLIC(PLIC_CLAIM);
  board_interrupt(BOARD_HIGH);
  PLIC(PLIC_CLAIM) = irq;
}

__attribute__((interrupt("machine"), aligned(4))) static void trap(void) {
  uint32_t cause;
  CSR_READ(mcause, cause);
  if (cause == (1u << 31 | TIMER_CAUSE)) low_interrupt();
  else if (cause == (1u << 31 | EXTERNAL_CAUSE)) high_interrupt();
  else board_fault();
}

void port_init(void) {
  CSR(csrw, mtvec, trap);
  port_disarm(BOARD_LOW);
  RTC(IRQ_ENABLED) = 1;
  PLIC(4 * RTC_IRQ) = 1;  // Its priority.
  PLIC(PLIC_ENABLE) = 1u << RTC_IRQ;
  CSR(csrw, mie, 1u << TIMER_CAUSE | 1u << EXTERNAL_CAUSE);
  CSR(csrs, mstatus, INTERRUPTS_ON);
}

uint32_t board_counter(void) { return MTIME(0); }

void port_arm(board_timer timer, uint32_t ticks) {
  if (timer == BOARD_LOW) {
    uint32_t high = MTIME(1);  // A carry between the halves makes the interrupt early, never late.
    uint64_t due = ((uint64_t)high << 32 | MTIME(0)) + ticks;
    MTIMECMP(0) = (uint32_t)due;
    MTIMECMP(1) = (uint32_t)(due >> 32);
  } else {
    uint32_t low = RTC(TIME_LOW);  // This latches the high half.
    uint64_t due = ((uint64_t)RTC(TIME_HIGH) << 32 | low) + ticks * NS_PER_TICK;
    RTC(ALARM_HIGH) = (uint32_t)(due >> 32);
    RTC(ALARM_LOW) = (uint32_t)due;
  }
}

void port_disarm(board_timer timer) {
  // The largest time would overflow QEMU's nanoseconds; this is 14 years.
  if (timer == BOARD_LOW) MTIMECMP(1) = 1u << 20;
  else RTC(CLEAR_INTERRUPT) = 1;
}

// The three instructions must be uncompressed and in one page.
void port_semihost(uint32_t operation, const void *argument) {
  register uint32_t a0 __asm__("a0") = operation;
  register const void *a1 __asm__("a1") = argument;
  __asm__ __volatile__(".balign 16\n.option push\n.option norvc\nslli x0, x0, 31\nebreak\nsrai x0, x0, 7\n.option pop"
                       : "+r"(a0)
                       : "r"(a1)
                       : "memory");
}

void board_reboot(void) {
  __asm__ __volatile__("fence" : : : "memory");
  FINISHER = 0x7777;  // Reset.
  for (;;) continue;
}
