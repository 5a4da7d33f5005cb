// Offers 20 messages a second, for 2 seconds, to a bucket of 10 a second with a burst of 5.
#define _DEFAULT_SOURCE

#include <inttypes.h>
#include <pawl_posix.h>
#include <stdio.h>

int main(void) {
  static pawl_limiter limiter;
  const pawl_quota quota = PAWL_QUOTA_TOKEN_BUCKET(10, PAWL_SECOND, 5);
  pawl_status status = pawl_limiter_init(&limiter, sizeof limiter, &quota, pawl_now_ns());
  if (status != PAWL_OK) {
    fprintf(stderr, "pawl: %s\n", pawl_status_text(status));
    return 1;
  }

  for (int second = 1; second <= 2; second++) {
    int passed = 0, refused = 0;
    uint64_t retry_after_ns = 0;
    for (int message = 0; message < 20; message++) {
      pawl_decision decision;
      status = pawl_limiter_try_acquire_now(&limiter, 1, &decision);
      if (status == PAWL_OK) {
        passed++;
      } else if (status == PAWL_LIMITED) {
        refused++;
        retry_after_ns = decision.retry_after_ns;
      } else {
        fprintf(stderr, "pawl: %s\n", pawl_status_text(status));
        return 1;
      }
      pawl_sleep_until(pawl_now_ns() + 50 * PAWL_MILLISECOND);
    }
    printf("second %d: %2d passed, %2d refused (the last was told to retry after %" PRIu64 " ms)\n", second, passed,
           refused, retry_after_ns / PAWL_MILLISECOND);
  }
  return 0;
}
