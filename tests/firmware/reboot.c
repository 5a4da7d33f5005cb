// Spends three limiters, saves them, resets the board, and finds the spending still there on a new clock.
#include "check.h"

enum { LIMIT = 36 };  // One token every 100 s.
static const pawl_quota bucket_quota = PAWL_QUOTA_TOKEN_BUCKET(LIMIT, PAWL_HOUR, 0);
static const pawl_quota window_quota = PAWL_QUOTA_FIXED_WINDOW(LIMIT, PAWL_HOUR);

static pawl_limiter bucket, window;
static pawl_bare bare;
static pawl_bare_quota bare_quota;

BOARD_RETAINED static struct {
  uint8_t bucket[PAWL_SAVED_SIZE], window[PAWL_SAVED_SIZE], bare[PAWL_SAVED_SIZE];
  volatile int is_valid;
} saved;

static void spend_and_save(uint64_t now) {
  CHECK(pawl_limiter_try_acquire(&bucket, LIMIT, now, NULL) == PAWL_OK);
  CHECK(pawl_limiter_try_acquire(&window, LIMIT - 1, now, NULL) == PAWL_OK);
  CHECK(pawl_bare_try_acquire(&bare, &bare_quota, LIMIT, now, NULL) == PAWL_OK);
  CHECK(pawl_limiter_save(&bucket, now, saved.bucket, PAWL_SAVED_SIZE) == PAWL_OK);
  CHECK(pawl_limiter_save(&window, now, saved.window, PAWL_SAVED_SIZE) == PAWL_OK);
  CHECK(pawl_bare_save(&bare, &bare_quota, now, saved.bare, PAWL_SAVED_SIZE) == PAWL_OK);
  saved.is_valid = 1;
}

static void wrong_bytes_are_refused(void) {
  for (unsigned bit = 0; bit < 8 * PAWL_SAVED_SIZE; bit++) {
    saved.bucket[bit / 8] ^= 1u << bit % 8;
    pawl_status status = pawl_limiter_restore(&bucket, saved.bucket, PAWL_SAVED_SIZE, 0, 0);
    CHECK(status == PAWL_ERR_DAMAGED || status == PAWL_ERR_VERSION);
    saved.bucket[bit / 8] ^= 1u << bit % 8;
  }
  CHECK(pawl_limiter_restore(&bucket, saved.window, PAWL_SAVED_SIZE, 0, 0) == PAWL_ERR_MISMATCH);
}

static void restore(uint64_t now) {
  const uint64_t slept = 150 * PAWL_SECOND;  // A token and a half.
  pawl_decision decision;
  CHECK(pawl_limiter_restore(&bucket, saved.bucket, PAWL_SAVED_SIZE, slept, now) == PAWL_OK);
  CHECK(pawl_limiter_try_acquire(&bucket, 2, now, &decision) == PAWL_LIMITED);
  CHECK(decision.remaining == 1 && decision.retry_after_ns == 50 * PAWL_SECOND);

  CHECK(pawl_bare_restore(&bare, &bare_quota, saved.bare, PAWL_SAVED_SIZE, slept, now) == PAWL_OK);
  CHECK(pawl_bare_try_acquire(&bare, &bare_quota, 2, now, &decision) == PAWL_LIMITED);
  CHECK(decision.remaining == 1 && decision.retry_after_ns == 50 * PAWL_SECOND);

  CHECK(pawl_limiter_restore(&window, saved.window, PAWL_SAVED_SIZE, slept, now) == PAWL_OK);
  CHECK(pawl_limiter_try_acquire(&window, 2, now, &decision) == PAWL_LIMITED);
  CHECK(decision.remaining == 1 && decision.retry_after_ns == 50 * PAWL_MINUTE - slept);
}

int main(void) {
  CHECK(pawl_limiter_init(&bucket, sizeof bucket, &bucket_quota, 0) == PAWL_OK);
  CHECK(pawl_limiter_init(&window, sizeof window, &window_quota, 0) == PAWL_OK);
  CHECK(pawl_bare_quota_init(&bare_quota, &bucket_quota, 0) == PAWL_OK);
  if (!saved.is_valid) {
    spend_and_save(10 * PAWL_MINUTE);
    board_reboot();
  }
  wrong_bytes_are_refused();
  restore(3 * PAWL_MILLISECOND);
  return 0;
}
