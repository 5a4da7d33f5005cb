// A user's program, linked beside libgcc and another Rust library. With POSIX=1 it uses pawl_posix.h too.
#include <pawl.h>
#include <stdio.h>
#if POSIX
#include <pawl_posix.h>
#endif

uint64_t neighbour_divide(uint64_t a, uint64_t b);

int main(int argc, char **argv) {
  (void)argv;
  // Both libraries, and this line, divide 128-bit numbers: each brings its own copy of the same routine.
  __extension__ unsigned __int128 wide = (unsigned __int128)(unsigned)argc << 100;
  uint64_t burst = (uint64_t)(wide / (wide >> 1 | 1)) + neighbour_divide(6, 3);

#if POSIX
  // These reach the C library, the heap and thread-local storage.
  uint64_t seed[2];
  pawl_mapping first, second;
  if (pawl_random_seed(seed) != PAWL_OK || pawl_permits_shared(&first, "state", 1) != PAWL_OK) return 1;
  const pawl_quota another_kind = PAWL_QUOTA_FIXED_WINDOW(1, PAWL_SECOND);
  if (pawl_limiter_shared(&second, "state", &another_kind) != PAWL_ERR_MISMATCH) return 1;
  if (!*pawl_posix_status_text(PAWL_ERR_MISMATCH) || pawl_unmap(&first) != PAWL_OK) return 1;
#endif

  pawl_limiter limiter;
  pawl_quota quota = PAWL_QUOTA_TOKEN_BUCKET(997, PAWL_SECOND, burst);
  if (pawl_limiter_init(&limiter, sizeof limiter, &quota, 0) != PAWL_OK) return 1;
  int passed = 0;
  for (int call = 0; call < 10; call++) passed += pawl_limiter_try_acquire(&limiter, 1, 0, NULL) == PAWL_OK;
  printf("%d admitted\n", passed);
  return 0;
}
