// pawl through its C ABI: `bench bucket/SUBJECT/RATE/admit|refuse/THREADS` prints the time of a call.
// The cases and the loop are those of the Rust benchmarks, whose peers these figures stand beside.
#define _GNU_SOURCE

#include <inttypes.h>
#include <pawl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_THREADS = 2, BATCH = 61, CACHE_LINE = 128, RUN_MS = 120 };

static _Alignas(CACHE_LINE) pawl_limiter limiter;
static _Alignas(CACHE_LINE) pawl_bare_quota bare_quota;
static struct {
  _Alignas(CACHE_LINE) pawl_bare bucket;
} bare;

// Starts and stops the threads. Relaxed loads are enough: joining the threads publishes their tallies.
static struct {
  _Alignas(CACHE_LINE) atomic_bool stop;
  pthread_barrier_t start;
} race;

typedef struct {
  bool fixed;
  pawl_status expected;
  uint64_t step_ns, calls, right;
} worker;

static void require(bool holds, const char *problem) {
  if (!holds) {
    fprintf(stderr, "bench: %s\n", problem);
    exit(1);
  }
}

static void require_ok(pawl_status status) { require(status == PAWL_OK, pawl_status_text(status)); }

static double clock_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static inline pawl_status take(bool fixed, uint64_t now_ns) {
  return fixed ? pawl_bare_try_acquire(&bare.bucket, &bare_quota, 1, now_ns, NULL)
               : pawl_limiter_try_acquire(&limiter, 1, now_ns, NULL);
}

static void *work(void *argument) {
  worker self = *(worker *)argument;
  pthread_barrier_wait(&race.start);
  while (!atomic_load_explicit(&race.stop, memory_order_relaxed)) {
    for (int i = 0; i < BATCH; i++) {
      self.right += take(self.fixed, self.calls++ * self.step_ns) == self.expected;
    }
  }
  *(worker *)argument = self;
  return NULL;
}

// Gives each thread a core. Left alone, the system may keep both on one for all of a short run, and they never contend.
static void pin(pthread_t thread, unsigned index) {
  cpu_set_t cores;
  require(sched_getaffinity(0, sizeof cores, &cores) == 0, "cannot list the cores");
  index %= (unsigned)CPU_COUNT(&cores);
  for (unsigned core = 0, seen = 0; core < CPU_SETSIZE; core++) {
    if (CPU_ISSET(core, &cores) && seen++ != index) {
      CPU_CLR(core, &cores);
    }
  }
  require(pthread_setaffinity_np(thread, sizeof cores, &cores) == 0, "cannot pin a thread");
}

// Returns the time that passed for each call of any thread.
static double run(worker model, unsigned threads) {
  worker workers[MAX_THREADS];
  pthread_t ids[MAX_THREADS];
  require(pthread_barrier_init(&race.start, NULL, threads + 1) == 0, "cannot make a barrier");
  for (unsigned i = 0; i < threads; i++) {
    workers[i] = model;
    require(pthread_create(&ids[i], NULL, work, &workers[i]) == 0, "cannot start a thread");
    if (threads > 1) {
      pin(ids[i], i);
    }
  }
  double start = clock_ns();
  pthread_barrier_wait(&race.start);
  nanosleep(&(struct timespec){.tv_nsec = RUN_MS * PAWL_MILLISECOND}, NULL);
  atomic_store(&race.stop, true);
  uint64_t calls = 0;
  for (unsigned i = 0; i < threads; i++) {
    pthread_join(ids[i], NULL);
    require(workers[i].right == workers[i].calls, "some calls gave the wrong answer");
    calls += workers[i].calls;
  }
  return (clock_ns() - start) / (double)calls;
}

int main(int argc, char **argv) {
  char subject[16], answer[16];
  uint64_t rate;
  unsigned threads;
  require(argc == 2 && sscanf(argv[1], "bucket/%15[a-z]/%" SCNu64 "/%15[a-z]/%u", subject, &rate, answer, &threads) == 4,
          "usage: bench bucket/fixed|changeable/RATE/admit|refuse/THREADS");
  bool fixed = strcmp(subject, "fixed") == 0, admits = strcmp(answer, "admit") == 0;
  require(fixed || strcmp(subject, "changeable") == 0, "the subject must be fixed or changeable");
  require(admits || strcmp(answer, "refuse") == 0, "the answer must be admit or refuse");
  require(threads >= 1 && threads <= MAX_THREADS, "there must be one or two threads");

  // One thread advances the time. Two would drift apart, so they draw on a burst that outlasts the run.
  bool advances = admits && threads == 1;
  pawl_quota quota = PAWL_QUOTA_TOKEN_BUCKET(rate, PAWL_SECOND, advances ? rate : admits ? UINT32_MAX : 1);
  require_ok(pawl_bare_quota_init(&bare_quota, &quota, 0));
  require_ok(pawl_limiter_init(&limiter, sizeof limiter, &quota, 0));
  require_ok(take(fixed, 0));

  worker model = {
      .fixed = fixed, .expected = admits ? PAWL_OK : PAWL_LIMITED, .step_ns = advances ? 2 * PAWL_MILLISECOND : 0};
  printf("%.3f ns/op\n", run(model, threads));
  return 0;
}
