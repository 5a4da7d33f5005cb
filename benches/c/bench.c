// pawl through its C ABI: `bench bucket/SUBJECT/RATE/admit|refuse/THREADS` prints the time of a call.
#define _GNU_SOURCE

#include "rig.h"

#include <inttypes.h>

static _Alignas(CACHE_LINE) pawl_limiter limiter;
static _Alignas(CACHE_LINE) pawl_bare_quota bare_quota;
static struct {
  _Alignas(CACHE_LINE) pawl_bare bucket;
} bare;
static bool fixed;

static inline pawl_status take(uint64_t index, uint64_t now_ns) {
  (void)index;
  return fixed ? pawl_bare_try_acquire(&bare.bucket, &bare_quota, 1, now_ns, NULL)
               : pawl_limiter_try_acquire(&limiter, 1, now_ns, NULL);
}

int main(int argc, char **argv) {
  char subject[16], answer[16];
  uint64_t rate;
  unsigned threads;
  require(argc == 2 && sscanf(argv[1], "bucket/%15[a-z]/%" SCNu64 "/%15[a-z]/%u", subject, &rate, answer, &threads) == 4,
          "usage: bench bucket/fixed|changeable/RATE/admit|refuse/THREADS");
  fixed = strcmp(subject, "fixed") == 0;
  require(fixed || strcmp(subject, "changeable") == 0, "the subject must be fixed or changeable");

  pawl_quota quota;
  worker model = plan(answer, threads, rate, &quota);
  require_ok(pawl_bare_quota_init(&bare_quota, &quota, 0));
  require_ok(pawl_limiter_init(&limiter, sizeof limiter, &quota, 0));
  require_ok(take(0, 0));
  printf("%.3f ns/op\n", run(model, threads));
  return 0;
}
