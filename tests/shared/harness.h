// What the tests share. Each program works in the current folder, prints "ok NAME" for each test, and stops at a failure.
#define _DEFAULT_SOURCE 1

#include <pawl_posix.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define CHECK(truth) ((truth) ? (void)0 : fail(__FILE__, __LINE__, #truth, "false"))
#define EXPECT(wanted, call) expect(wanted, call, __FILE__, __LINE__, #call)
#define OK(call) expect(PAWL_OK, call, __FILE__, __LINE__, #call)
// Polls until something is true. The deadline only turns a hang into a message.
#define AWAIT(truth)                                                          \
  for (const uint64_t deadline = pawl_now_ns() + 20 * PAWL_SECOND; !(truth); usleep(100)) \
  if (pawl_now_ns() > deadline) fail(__FILE__, __LINE__, #truth, "never true")

static inline _Noreturn void fail(const char *file, int line, const char *code, const char *found) {
  fprintf(stderr, "%s:%d: %s: %s\n", file, line, code, found);
  _exit(1);
}

static inline void expect(pawl_status wanted, pawl_status status, const char *file, int line, const char *code) {
  if (status != wanted) fail(file, line, code, pawl_posix_status_text(status));
}

static inline void passed(const char *subject, const char *test) { dprintf(STDOUT_FILENO, "ok %s: %s\n", subject, test); }

// A fork whose child ends with its parent, so that a failure leaves nothing running.
static inline pid_t spawn(void) {
  const pid_t parent = getpid(), pid = fork();
  CHECK(pid >= 0);
  if (pid == 0) CHECK(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent);
  return pid;
}

static inline void join(pid_t pid) {
  int status;
  CHECK(waitpid(pid, &status, 0) == pid && status == 0);
}

static inline void stop(pid_t pid) {
  int status;
  CHECK(kill(pid, SIGSTOP) == 0 && waitpid(pid, &status, WUNTRACED) == pid && WIFSTOPPED(status));
}

static inline void slay(pid_t pid) {
  int status;
  CHECK(kill(pid, SIGKILL) == 0 && waitpid(pid, &status, 0) == pid);
  CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

static inline void *shared_zeros(size_t size) {
  void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  CHECK(memory != MAP_FAILED);
  return memory;
}

// Every kind of state that can be shared.
typedef struct {
  const char *name;
  bool keyed;
  uint32_t algorithm;
} subject;

static const subject SUBJECTS[] = {
    {"bucket", false, PAWL_TOKEN_BUCKET},
    {"fixed window", false, PAWL_FIXED_WINDOW},
    {"sliding window", false, PAWL_SLIDING_WINDOW},
    {"sliding counter", false, PAWL_SLIDING_COUNTER},
    {"permits", false, PAWL_PERMITS},
    {"table of buckets", true, PAWL_TOKEN_BUCKET},
    {"table of fixed windows", true, PAWL_FIXED_WINDOW},
    {"table of sliding windows", true, PAWL_SLIDING_WINDOW},
    {"table of sliding counters", true, PAWL_SLIDING_COUNTER},
    {"table of permits", true, PAWL_PERMITS},
};

static inline pawl_quota quota_of(subject s, uint64_t limit, uint64_t period_ns) {
  return (pawl_quota){s.algorithm, limit, s.algorithm == PAWL_PERMITS ? 0 : period_ns, 0, 0, 0, 0};
}

static inline pawl_table_config config_of(pawl_quota quota) {
  return (pawl_table_config){.quota = quota, .keys = 256, .rules = 2, .overflow = 512};
}

static inline pawl_status share(pawl_mapping *mapping, subject s, const char *path, pawl_quota quota) {
  const pawl_table_config config = config_of(quota);
  if (s.keyed) return pawl_table_shared(mapping, path, &config);
  if (s.algorithm == PAWL_PERMITS) return pawl_permits_shared(mapping, path, (uint32_t)quota.limit);
  return pawl_limiter_shared(mapping, path, &quota);
}

// Creates the mapped state again at `now`, with a fixed seed.
static inline pawl_status init(const pawl_mapping *m, pawl_quota quota, uint64_t now) {
  pawl_table_config config = config_of(quota);
  config.seed[0] = 1;
  if (m->table) return pawl_table_init(m->table, m->size, &config, now);
  if (m->permits) return pawl_permits_init(m->permits, (uint32_t)quota.limit);
  return pawl_limiter_init(m->limiter, m->size, &quota, now);
}

static inline pawl_status take(const pawl_mapping *m, uint64_t key, uint64_t now) {
  if (m->table) return pawl_table_try_acquire(m->table, &key, sizeof key, 1, now, NULL);
  if (m->permits) return pawl_permits_try_acquire(m->permits, 1);
  return pawl_limiter_try_acquire(m->limiter, 1, now, NULL);
}
