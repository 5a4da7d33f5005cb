// A radio that may send for 1% of any hour, on a chip that loses its RAM and its clock in deep sleep.
// It simulates three days of a device that always has something to send. Costs are milliseconds of airtime.
#include <stdbool.h>

#include "board.h"
#include "pawl_firmware.h"

PAWL_SINGLE_CORE();

enum { HOUR_MS = 3600000, ALLOWED_MS = HOUR_MS / 100, SHORTEST_PACKET_MS = 200, LONGEST_PACKET_MS = 1000 };

// A span of one hour can hold the burst, an hour's refill, and the end of a packet that began before it.
// So the three must add up to 36 s at most: 2,000 + 33,990 + the 10 that refill during the longest packet.
static const pawl_quota lawful = PAWL_QUOTA_TOKEN_BUCKET(33990, PAWL_HOUR, 2000);
// The obvious quota. It starts full and refills too, so its first hour gets 2%.
static const pawl_quota plain = PAWL_QUOTA_TOKEN_BUCKET(ALLOWED_MS, PAWL_HOUR, 0);

static void require(bool holds, const char *what) {
  if (holds) return;
  board_print("failed: ");
  board_print(what);
  board_exit(1);
}

// The world outside the device: the true time, and a monitor that hears every packet.

enum { HEARD = 512 };
static struct world {
  uint32_t now_ms, random, busiest_hour_ms, oldest, newest;
  struct { uint32_t start_ms, end_ms; } heard[HEARD];
} world;

static uint32_t random_between(uint32_t least, uint32_t most) {
  world.random = world.random * 1664525 + 1013904223;
  return least + (world.random >> 8) % (most - least + 1);
}

// The busiest span of one hour ends where some packet ends, so those are the spans to add up.
static void transmit(uint32_t airtime_ms) {
  require(world.newest - world.oldest < HEARD, "the monitor has room\n");
  world.heard[world.newest % HEARD].start_ms = world.now_ms;
  world.heard[world.newest++ % HEARD].end_ms = world.now_ms += airtime_ms;

  uint32_t from_ms = world.now_ms > HOUR_MS ? world.now_ms - HOUR_MS : 0, total_ms = 0;
  while (world.heard[world.oldest % HEARD].end_ms <= from_ms) world.oldest++;
  for (uint32_t i = world.oldest; i != world.newest; i++) {
    uint32_t start_ms = world.heard[i % HEARD].start_ms;
    total_ms += world.heard[i % HEARD].end_ms - (start_ms > from_ms ? start_ms : from_ms);
  }
  if (total_ms > world.busiest_hour_ms) world.busiest_hour_ms = total_ms;
}

// The device.

// All that survives deep sleep: on a real chip, backup registers or retained RAM.
static uint8_t retained[PAWL_SAVED_SIZE];
static pawl_limiter airtime;

static pawl_status before_sleep(uint64_t now_ns) {
  return pawl_limiter_save(&airtime, now_ns, retained, sizeof retained);
}

// The clock may have started again.
static pawl_status after_sleep(const pawl_quota *quota, uint64_t slept_ns, uint64_t now_ns) {
  pawl_status status = pawl_limiter_init(&airtime, sizeof airtime, quota, now_ns);
  return status == PAWL_OK ? pawl_limiter_restore(&airtime, retained, sizeof retained, slept_ns, now_ns) : status;
}

// From reset to deep sleep. The clock starts at 0 every time.
static void wake(const pawl_quota *quota, bool cold_start, uint64_t slept_ns) {
  uint64_t now_ns = 0;
  if (cold_start) {
    require(pawl_limiter_init(&airtime, sizeof airtime, quota, now_ns) == PAWL_OK, "init\n");
  } else {
    require(after_sleep(quota, slept_ns, now_ns) == PAWL_OK, "restore\n");
  }

  for (;;) {
    uint32_t packet_ms = random_between(SHORTEST_PACKET_MS, LONGEST_PACKET_MS);
    if (pawl_limiter_try_acquire(&airtime, packet_ms, now_ns, NULL) != PAWL_OK) break;
    transmit(packet_ms);
    now_ns += packet_ms * PAWL_MILLISECOND;
  }
  require(before_sleep(now_ns) == PAWL_OK, "save\n");
}

static uint32_t busiest_hour_ms(const char *name, const pawl_quota *quota) {
  world.now_ms = world.busiest_hour_ms = world.oldest = world.newest = 0;
  wake(quota, true, 0);
  while (world.now_ms < 3 * 24 * HOUR_MS) {
    // Now and then it sleeps long enough to save up its whole burst.
    uint32_t slept_ms = random_between(1, 200) == 1 ? HOUR_MS / 4 : random_between(1000, 60000);
    world.now_ms += slept_ms;
    wake(quota, false, slept_ms * PAWL_MILLISECOND);
  }
  board_print(name);
  board_print_number(world.busiest_hour_ms);
  board_print(" ms of airtime in the busiest hour\n");
  return world.busiest_hour_ms;
}

int main(void) {
  uint32_t lawful_ms = busiest_hour_ms("a small burst: ", &lawful);
  require(lawful_ms <= ALLOWED_MS, "no hour passes 36 s\n");
  require(lawful_ms >= ALLOWED_MS - LONGEST_PACKET_MS, "nearly all of the allowance can be used\n");
  require(busiest_hour_ms("a plain 1% bucket: ", &plain) > ALLOWED_MS, "a plain bucket passes 36 s\n");
  return 0;
}
