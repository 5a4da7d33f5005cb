// libpawl.a, libgcc and a second Rust archive, each with runtime routines of its own, in one image.
#include "check.h"

uint64_t neighbour_divide(uint64_t dividend, uint64_t divisor);
uint32_t neighbour_allow(uint64_t now_ns);

int main(void) {
  static pawl_limiter limiter;
  const pawl_quota quota = PAWL_QUOTA_TOKEN_BUCKET(3, PAWL_SECOND, 0);
  pawl_decision decision;
  CHECK(pawl_limiter_init(&limiter, sizeof limiter, &quota, 0) == PAWL_OK);
  CHECK(pawl_limiter_try_acquire(&limiter, 3, 0, &decision) == PAWL_OK);
  CHECK(neighbour_divide(decision.reset_after_ns, 7) == 142857142);
  CHECK(PAWL_HOUR / decision.reset_after_ns == 3600);
  CHECK(__builtin_popcountll(decision.reset_after_ns) == 13);
  CHECK(neighbour_allow(0) && !neighbour_allow(0) && neighbour_allow(PAWL_SECOND));
  return 0;
}
