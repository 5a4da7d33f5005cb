// WRONG on purpose: an interrupt spins for ever on a lock held by the code that it interrupted.
#include "../check.h"

static uint32_t locked;

// Acquire and release, as for any lock. The message tells this hang from a slow computer.
static uint32_t lock(void) {
  for (uint32_t spins = 0; __atomic_exchange_n(&locked, 1, __ATOMIC_ACQUIRE); spins++)
    if (spins == 10000) board_print("still spinning\n");
  return 0;
}

static void unlock(uint32_t saved) { __atomic_store_n(&locked, saved, __ATOMIC_RELEASE); }

PAWL_CRITICAL_SECTION(lock, unlock);
