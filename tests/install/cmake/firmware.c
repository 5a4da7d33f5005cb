#include <pawl_firmware.h>

PAWL_SINGLE_CORE();

int main(void) {
  static pawl_limiter limiter;
  static const pawl_quota quota = PAWL_QUOTA_TOKEN_BUCKET(1, PAWL_HOUR, 3);
  if (pawl_limiter_init(&limiter, sizeof limiter, &quota, 0) != PAWL_OK) return 1;
  return pawl_limiter_try_acquire(&limiter, 1, 0, NULL);
}
