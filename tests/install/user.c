// A user's program, linked beside libgcc and another Rust library.
#include <pawl.h>
#include <stdio.h>

uint64_t neighbour_divide(uint64_t a, uint64_t b);

int main(int argc, char **argv) {
  (void)argv;
  // Both libraries, and this line, divide 128-bit numbers: each brings its own copy of the same routine.
  __extension__ unsigned __int128 wide = (unsigned __int128)(unsigned)argc << 100;
  uint64_t burst = (uint64_t)(wide / (wide >> 1 | 1)) + neighbour_divide(6, 3);

  pawl_limiter limiter;
  pawl_quota quota = PAWL_QUOTA_TOKEN_BUCKET(997, PAWL_SECOND, burst);
  if (pawl_limiter_init(&limiter, sizeof limiter, &quota, 0) != PAWL_OK) return 1;
  int passed = 0;
  for (int call = 0; call < 10; call++) passed += pawl_limiter_try_acquire(&limiter, 1, 0, NULL) == PAWL_OK;
  printf("%d admitted\n", passed);
  return 0;
}
