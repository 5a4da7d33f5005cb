// pawl on microcontrollers. SPDX-License-Identifier: MIT OR Apache-2.0
//
// These chips have no 64-bit compare-and-swap, so each atomic step is one short critical section. Only you know which
// kind is right, so put one of the two macros below in exactly one source file. With neither, the link fails.
#ifndef PAWL_FIRMWARE_H
#define PAWL_FIRMWARE_H

#include "pawl.h"

#ifdef __cplusplus
extern "C" {
#endif

// The library calls these. They are named so that the linker's complaint says what to do.
uint32_t pawl_enter__define_with_PAWL_SINGLE_CORE_or_PAWL_CRITICAL_SECTION(void);
void pawl_leave__define_with_PAWL_SINGLE_CORE_or_PAWL_CRITICAL_SECTION(uint32_t saved);

#ifdef __cplusplus
}
#endif

// For an RTOS, unprivileged code or two cores: PAWL_CRITICAL_SECTION(my_enter, my_leave);
//
// `uint32_t enter(void)` must keep out every interrupt and core that uses pawl, and `void leave(uint32_t)` gets what it
// returned. Both must be memory barriers, and must work when interrupts are masked already. pawl never nests them.
#define PAWL_CRITICAL_SECTION(enter, leave)                                                                 \
  uint32_t pawl_enter__define_with_PAWL_SINGLE_CORE_or_PAWL_CRITICAL_SECTION(void) { return enter(); }      \
  void pawl_leave__define_with_PAWL_SINGLE_CORE_or_PAWL_CRITICAL_SECTION(uint32_t saved) { leave(saved); } \
  struct pawl_end_with_a_semicolon

// For privileged code (machine mode on RISC-V) on one core: PAWL_SINGLE_CORE();
//
// It masks interrupts. That keeps out no second core and no NMI. In other modes it does nothing, or on RISC-V traps.
#define PAWL_SINGLE_CORE() PAWL_CRITICAL_SECTION(pawl_mask_interrupts, pawl_restore_interrupts)

#if defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'

__attribute__((always_inline)) static inline uint32_t pawl_mask_interrupts(void) {
  uint32_t saved;
  __asm__ __volatile__("mrs %0, primask\n\tcpsid i" : "=r"(saved) : : "memory");
  return saved;
}

__attribute__((always_inline)) static inline void pawl_restore_interrupts(uint32_t saved) {
  __asm__ __volatile__("msr primask, %0" : : "r"(saved) : "memory");
}

#elif defined(__riscv)

// Bit 3 of mstatus enables interrupts in machine mode. Written as .insn, these assemble with or without Zicsr in -march.
__attribute__((always_inline)) static inline uint32_t pawl_mask_interrupts(void) {
  uint32_t saved;
  __asm__ __volatile__(".insn i 0x73, 7, %0, x8, 0x300" : "=r"(saved) : : "memory");  // csrrci saved, mstatus, 8
  return saved & 8;
}

__attribute__((always_inline)) static inline void pawl_restore_interrupts(uint32_t saved) {
  __asm__ __volatile__(".insn i 0x73, 2, x0, %0, 0x300" : : "r"(saved) : "memory");  // csrs mstatus, saved
}

#endif

// The time by a wrapping hardware counter, which `read` returns. It is safe from interrupts.
static inline uint64_t pawl_counter_now_ns(pawl_counter *counter, uint32_t (*read)(void)) {
  uint64_t mark = pawl_counter_mark(counter);
  return pawl_counter_ns(counter, mark, read());
}

#endif
