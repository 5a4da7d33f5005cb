// The loop that the C benchmarks run in. It is that of the Rust benchmarks, whose peers these figures stand beside.
#ifndef RIG_H
#define RIG_H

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

// Starts and stops the threads. Relaxed loads are enough: joining the threads publishes their tallies.
static struct {
  _Alignas(CACHE_LINE) atomic_bool stop;
  pthread_barrier_t start;
} race;

// A thread's settings and tally. Its calls are numbered from `first`, so that threads do not visit keys in step.
typedef struct {
  pawl_status expected;
  uint64_t step_ns, first, calls, right;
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

// One thread advances the time. Two would drift apart, so they draw on a burst that outlasts the run.
static worker plan(const char *answer, unsigned threads, uint64_t rate, pawl_quota *quota) {
  bool admits = strcmp(answer, "admit") == 0, advances = admits && threads == 1;
  require(admits || strcmp(answer, "refuse") == 0, "the answer must be admit or refuse");
  require(threads >= 1 && threads <= MAX_THREADS, "there must be one or two threads");
  *quota = (pawl_quota)PAWL_QUOTA_TOKEN_BUCKET(rate, PAWL_SECOND, advances ? rate : admits ? UINT32_MAX : 1);
  return (worker){.expected = admits ? PAWL_OK : PAWL_LIMITED, .step_ns = advances ? 2 * PAWL_MILLISECOND : 0};
}

// The call under test, which each program defines.
static inline pawl_status take(uint64_t index, uint64_t now_ns);

static void *work(void *argument) {
  worker self = *(worker *)argument;
  pthread_barrier_wait(&race.start);
  while (!atomic_load_explicit(&race.stop, memory_order_relaxed)) {
    for (int i = 0; i < BATCH; i++) {
      self.calls++;
      self.right += take(self.first + self.calls, self.calls * self.step_ns) == self.expected;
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
    workers[i].first = (uint64_t)i << 40;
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

#endif
