// Stops and kills workers and a setter at random moments. Usage: killing SEED
//
// Time is a shared counter that each call advances, so demand stays above the limit however the machine schedules.
#include "harness.h"

#include <stdatomic.h>

enum { WORKERS = 4, SETTER = WORKERS, KEYS = 2, ROUNDS = 24, RATE = 20, PERMITS = 3, TICK = 1000, PERIOD = 200 * TICK };
// Key 0 follows the table's quota.
static const uint64_t RULED_KEY = 1, PASSING_RULE = KEYS;
static const char PATH[] = "state";

static struct {
  _Atomic uint64_t clock, granted[KEYS], calls[WORKERS + 1];
  // A bit for each worker that holds a permit, and for each that has paused with none.
  atomic_uint holding, paused;
  atomic_bool pause;
} *board;

static subject s;
static pawl_mapping state;
static pid_t processes[WORKERS + 1];

static bool has_permits(void) { return s.algorithm == PAWL_PERMITS; }
static uint64_t keys(void) { return s.keyed && !has_permits() ? KEYS : 1; }
static uint64_t tick(void) { return board->clock += TICK; }
// The setter moves between the full quota and one less. The burst stays, since a rule that raises it gives the difference.
static pawl_quota quota(uint64_t less) {
  pawl_quota q = quota_of(s, (has_permits() ? PERMITS : RATE) - less, PERIOD);
  q.burst = RATE;
  return q;
}

static pawl_status release(void) {
  const uint64_t key = 0;
  return s.keyed ? pawl_table_release(state.table, &key, sizeof key, 1) : pawl_permits_release(state.permits, 1);
}

static pawl_status set_quota(pawl_quota q) {
  if (state.table) return pawl_table_set_quota(state.table, &q, board->clock);
  if (state.permits) return pawl_permits_set_limit(state.permits, (uint32_t)q.limit);
  return pawl_limiter_set_quota(state.limiter, &q, board->clock);
}

static void change(uint64_t call) {
  const pawl_quota q = quota(call % 2);
  OK(set_quota(q));
  if (!s.keyed) return;
  OK(pawl_table_add(state.table, &RULED_KEY, sizeof RULED_KEY, &q, board->clock));
  OK(pawl_table_add(state.table, &PASSING_RULE, sizeof PASSING_RULE, &q, board->clock));
  OK(pawl_table_del(state.table, &PASSING_RULE, sizeof PASSING_RULE));
}

static void decide(int worker, uint64_t call) {
  const unsigned me = 1u << worker;
  const uint64_t key = call % keys();
  const pawl_status status = take(&state, key, tick());
  if (status != PAWL_OK) {
    EXPECT(PAWL_LIMITED, status);
    return;
  }
  const uint64_t granted = ++board->granted[key];
  if (has_permits()) {
    CHECK(__builtin_popcount(board->holding |= me) <= PERMITS);
    if (granted % 16 == 0) usleep(1);
    board->holding &= ~me;
    OK(release());
    return;
  }
  // A bucket refills all the time, and a window once a period.
  const uint64_t latest = board->clock;
  CHECK(granted <= RATE + (s.algorithm == PAWL_TOKEN_BUCKET ? RATE * latest / PERIOD : RATE * (latest / PERIOD)));
  // Keys that are used once keep slots changing hands.
  if (s.keyed) {
    const uint64_t now = tick();
    OK(take(&state, now, now));
  }
}

// Moves the state to an address that no other process has it at.
static void remap(int process) {
  struct stat info;
  CHECK(stat(PATH, &info) == 0);
  const size_t size = (size_t)info.st_size;
  char *room = shared_zeros(size * 8 + (WORKERS + 1) * 65536);
  char *file = mmap(room + process * 65536, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, open(PATH, O_RDWR), 0);
  CHECK(file != MAP_FAILED);
  pawl_mapping inherited = state;
  OK(pawl_unmap(&inherited));
  // The state ends where the file does.
  void *memory = file + size - state.size;
  if (state.table) OK(pawl_table_attach(state.table = memory, state.size));
  if (state.limiter) OK(pawl_limiter_attach(state.limiter = memory, state.size));
  if (state.permits) state.permits = memory;
}

static void start(int process) {
  if ((processes[process] = spawn())) return;
  remap(process);
  for (;;) {
    const uint64_t call = board->calls[process]++;
    if (process == SETTER) {
      change(call);
    } else if (board->pause) {
      board->paused |= 1u << process;
      AWAIT(!board->pause);
      board->paused &= ~(1u << process);
    } else {
      decide(process, call);
    }
  }
}

static void others_keep_deciding(int victim) {
  uint64_t calls[WORKERS], granted[KEYS];
  for (int i = 0; i < WORKERS; i++) calls[i] = board->calls[i];
  for (int i = 0; i < KEYS; i++) granted[i] = board->granted[i];
  for (int i = 0; i < WORKERS; i++) AWAIT(i == victim || board->calls[i] > calls[i] + 2);
  for (uint64_t i = 0; i < keys(); i++) AWAIT(board->granted[i] > granted[i] + 2 * RATE);
}

// With everyone else paused and holding nothing, whatever can be released was stranded: one call's worth at most.
static void rebuild_the_count(int victim) {
  const unsigned dead = 1u << victim;
  const bool counted = atomic_fetch_and(&board->holding, ~dead) & dead;
  if (counted) OK(release());
  board->pause = true;
  AWAIT((board->paused | dead) == (1u << WORKERS) - 1);
  if (!counted) release();
  EXPECT(PAWL_ERR_NOT_HELD, release());
  board->pause = false;
  AWAIT(board->paused == 0);
}

// Says whether the dead setter had left its lock.
static bool recover(void) {
  const pawl_status status = set_quota(quota(0));
  if (status == PAWL_OK) return false;
  EXPECT(PAWL_ERR_BUSY, status);
  OK(s.keyed ? pawl_table_recover(state.table, board->clock) : pawl_limiter_recover(state.limiter));
  OK(set_quota(quota(0)));
  return true;
}

static void survive(void) {
  board = shared_zeros(sizeof *board);
  const pawl_quota full = quota(0);
  OK(share(&state, s, PATH, full));
  OK(init(&state, full, 0));
  if (s.keyed) OK(pawl_table_add(state.table, &RULED_KEY, sizeof RULED_KEY, &full, 0));
  for (int i = 0; i <= SETTER; i++) start(i);

  // Plain permits have no setter's lock.
  bool recovered = state.permits != NULL;
  for (int round = 0; round < ROUNDS || !recovered; round++) {
    const int victim = random() % 3 == 0 ? SETTER : (int)(random() % WORKERS);
    const uint64_t calls = board->calls[victim];
    AWAIT(board->calls[victim] > calls);
    usleep((useconds_t)(random() % 1000));
    stop(processes[victim]);
    others_keep_deciding(victim);
    if (random() % 2) {
      CHECK(kill(processes[victim], SIGCONT) == 0);
      continue;
    }
    slay(processes[victim]);
    if (victim == SETTER) recovered |= recover();
    if (victim != SETTER && has_permits()) rebuild_the_count(victim);
    start(victim);
  }
  for (int i = 0; i <= SETTER; i++) slay(processes[i]);
  OK(pawl_unmap(&state));
  CHECK(unlink(PATH) == 0);
  passed(s.name, "survives stops and kills");
}

int main(int argc, char **argv) {
  CHECK(argc == 2);
  srandom((unsigned)atoi(argv[1]));
  for (size_t i = 0; i < LENGTH(SUBJECTS); i++) {
    s = SUBJECTS[i];
    survive();
  }
}
