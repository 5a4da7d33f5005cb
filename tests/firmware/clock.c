// Wrapping counters: the ways in which other firmware has gone wrong, and drift.
#include "check.h"

static uint32_t reading;
static pawl_counter counter;
static pawl_limiter limiter;

static uint32_t read_counter(void) { return reading; }

static uint64_t now_at(uint32_t value) {
  reading = value;
  return pawl_counter_now_ns(&counter, read_counter);
}

static void an_event_just_after_the_wrap_is_admitted(void) {
  const pawl_quota gap = PAWL_QUOTA_TOKEN_BUCKET(1, 10 * PAWL_MILLISECOND, 1);
  pawl_decision decision;
  CHECK(pawl_counter_init(&counter, 32, 1000) == PAWL_OK);
  CHECK(pawl_limiter_init(&limiter, sizeof limiter, &gap, now_at(0)) == PAWL_OK);
  now_at(1u << 30), now_at(2u << 30), now_at(3u << 30);
  CHECK(pawl_limiter_try_acquire(&limiter, 1, now_at(0u - 20), NULL) == PAWL_OK);
  CHECK(pawl_limiter_try_acquire(&limiter, 1, now_at(5), NULL) == PAWL_OK);
  CHECK(pawl_limiter_try_acquire(&limiter, 1, now_at(6), &decision) == PAWL_LIMITED);
  CHECK(decision.retry_after_ns == 9 * PAWL_MILLISECOND);
}

static void a_limiter_idle_past_half_the_wrap_is_as_new(uint32_t algorithm) {
  const pawl_quota quota = {algorithm, 5, PAWL_MINUTE, 0, 0, 0, 0};
  const uint32_t day_ms = 86400000;
  static pawl_limiter idle[PAWL_COUNT(pawl_limiter, PAWL_SLIDING_WINDOW_SIZE(5))];
  CHECK(pawl_counter_init(&counter, 32, 1000) == PAWL_OK);
  CHECK(pawl_limiter_init(idle, sizeof idle, &quota, now_at(0)) == PAWL_OK);
  // The second 30 days cross the wrap too.
  for (uint32_t day = 0; day <= 60; day++) {
    uint64_t now = now_at(day * day_ms);
    if (day % 30 != 0) continue;
    CHECK(pawl_limiter_try_acquire(idle, 5, now, NULL) == PAWL_OK);
    CHECK(pawl_limiter_try_acquire(idle, 1, now, NULL) == PAWL_LIMITED);
  }
}

static void a_watch_crystal_never_drifts(uint32_t bits) {
  const uint32_t mask = UINT32_MAX >> (32 - bits);
  CHECK(pawl_counter_init(&counter, bits, 32768) == PAWL_OK);
  // A tick is 1953125/64 ns. The steps are odd, and come to several wraps.
  for (uint64_t ticks = 0; ticks < 100 * (uint64_t)mask; ticks += mask / 3 | 1)
    CHECK(now_at((uint32_t)ticks & mask) == ticks * 1953125 / 64);
}

int main(void) {
  an_event_just_after_the_wrap_is_admitted();
  for (uint32_t algorithm = PAWL_TOKEN_BUCKET; algorithm <= PAWL_SLIDING_WINDOW; algorithm++)
    a_limiter_idle_past_half_the_wrap_is_as_new(algorithm);
  for (uint32_t bits = 16; bits <= 32; bits += 8) a_watch_crystal_never_drifts(bits);
  return 0;
}
