// The threads and the timer that pawl and its peers all run under. They are those of benches/rust/src/rig.rs.
#ifndef RIG_H
#define RIG_H

#include <pawl_posix.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_THREADS = 2, BATCH = 61, CACHE_LINE = 128, THREADS_APART = 1000000007 };

// Makes some calls, given the index of the first and their number, and returns how many gave the right answer.
typedef uint64_t batch(uint64_t first, uint64_t calls);

// One run. Relaxed atomics are enough: they only start and stop the threads, and joining publishes the tallies.
typedef struct {
  _Alignas(CACHE_LINE) atomic_bool stop;
  atomic_uint ready;
  batch *loop;
  unsigned threads;
  bool tail;
  uint64_t first, goal;
} race;

// What one thread did.
typedef struct {
  race *race;
  unsigned thread;
  uint64_t calls, elapsed, timed, *latencies;
} tally;

static void require(bool holds, const char *problem) {
  if (!holds) {
    fprintf(stderr, "bench: %s\n", problem);
    exit(1);
  }
}

// Gives this thread a core. Left alone, the system may keep both on one for all of a short run.
static void pin(unsigned thread) {
  cpu_set_t cores;
  require(sched_getaffinity(0, sizeof cores, &cores) == 0, "cannot list the cores");
  thread %= (unsigned)CPU_COUNT(&cores);
  for (unsigned core = 0, seen = 0; core < CPU_SETSIZE; core++) {
    if (CPU_ISSET(core, &cores) && seen++ != thread) {
      CPU_CLR(core, &cores);
    }
  }
  require(sched_setaffinity(0, sizeof cores, &cores) == 0, "cannot pin a thread");
}

// Runs until any thread has reached the goal, so that no thread has the limiter to itself at the end.
static void *work(void *argument) {
  tally own = *(tally *)argument;
  race *race = own.race;
  uint64_t first = race->first + (uint64_t)own.thread * THREADS_APART, right = 0;
  if (race->threads > 1) {
    pin(own.thread);
  }
  atomic_fetch_add_explicit(&race->ready, 1, memory_order_relaxed);
  while (atomic_load_explicit(&race->ready, memory_order_relaxed) < race->threads) {
  }
  uint64_t start = pawl_now_ns();
  while (own.calls < race->goal && !atomic_load_explicit(&race->stop, memory_order_relaxed)) {
    uint64_t length = race->goal - own.calls < BATCH ? race->goal - own.calls : BATCH;
    right += race->loop(first + own.calls, length - race->tail);
    own.calls += length;
    // Timing every call would keep the threads apart.
    if (race->tail) {
      uint64_t before = pawl_now_ns();
      right += race->loop(first + own.calls - 1, 1);
      own.latencies[own.timed++] = pawl_now_ns() - before;
    }
  }
  atomic_store_explicit(&race->stop, true, memory_order_relaxed);
  own.elapsed = pawl_now_ns() - start;
  require(right == own.calls, "some calls gave the wrong answer");
  *(tally *)argument = own;
  return NULL;
}

static int ascending(const void *a, const void *b) {
  return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

// Prints the figures of one run, each followed by its unit.
static void run(race *race) {
  require(race->threads >= 1 && race->threads <= MAX_THREADS, "there must be one or two threads");
  size_t room = race->tail ? race->goal / BATCH + 1 : 1;
  uint64_t *latencies = calloc(room * race->threads, sizeof *latencies);
  require(latencies != NULL, "no memory for the latencies");
  tally tallies[MAX_THREADS];
  pthread_t ids[MAX_THREADS];
  for (unsigned i = 0; i < race->threads; i++) {
    tallies[i] = (tally){.race = race, .thread = i, .latencies = latencies + i * room};
    require(pthread_create(&ids[i], NULL, work, &tallies[i]) == 0, "cannot start a thread");
  }
  uint64_t calls = 0, least = UINT64_MAX, elapsed = 0, timed = 0;
  for (unsigned i = 0; i < race->threads; i++) {
    pthread_join(ids[i], NULL);
    calls += tallies[i].calls;
    least = tallies[i].calls < least ? tallies[i].calls : least;
    elapsed = tallies[i].elapsed > elapsed ? tallies[i].elapsed : elapsed;
    memmove(latencies + timed, tallies[i].latencies, tallies[i].timed * sizeof *latencies);
    timed += tallies[i].timed;
  }
  qsort(latencies, timed, sizeof *latencies, ascending);
  printf("= %f ns %f share %f p99.9\n", (double)elapsed / (double)calls, 100.0 * (double)least / (double)calls,
         (double)latencies[timed * 999 / 1000]);
  fflush(stdout);
  free(latencies);
}

#endif
