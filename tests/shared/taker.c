// One of three programs, in C, Rust and Go, that try the same shared files 1,000 times and print what they got.
#include "harness.h"

int main(void) {
  const pawl_table_config config = {.quota = PAWL_QUOTA_FIXED_WINDOW(2500, 1000 * PAWL_HOUR), .keys = 64, .rules = 2};
  pawl_mapping rate, users, slots;
  OK(pawl_limiter_shared(&rate, "limiter", &config.quota));
  OK(pawl_table_shared(&users, "table", &config));
  OK(pawl_permits_shared(&slots, "permits", 2500));
  int granted[3] = {0};
  for (int i = 0; i < 1000; i++) {
    granted[0] += pawl_limiter_try_acquire_now(rate.limiter, 1, NULL) == PAWL_OK;
    granted[1] += pawl_table_try_acquire_now(users.table, "ada", 3, 1, NULL) == PAWL_OK;
    granted[2] += pawl_permits_try_acquire(slots.permits, 1) == PAWL_OK;
  }
  printf("%d %d %d\n", granted[0], granted[1], granted[2]);
}
