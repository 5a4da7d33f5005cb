#include <pawl_posix.h>
#include <stdio.h>

int main(void) {
  pawl_limiter limiter;
  pawl_quota quota = PAWL_QUOTA_TOKEN_BUCKET(1, PAWL_HOUR, 3);
  if (pawl_limiter_init(&limiter, sizeof limiter, &quota, pawl_now_ns()) != PAWL_OK) return 1;
  int passed = 0;
  for (int call = 0; call < 10; call++) passed += pawl_limiter_try_acquire_now(&limiter, 1, NULL) == PAWL_OK;
  printf("%d admitted\n", passed);
  return 0;
}
