// Create-or-attach: races, creators that die, and files that hold something else.
#include "harness.h"

#include <stdatomic.h>

enum { LIMIT = 50, RACERS = 12, RACES = 8, VERSION_BYTE = 4, KIND_BYTE = 6 };
static const char PATH[] = "state";

// Nothing refills while a test runs.
static pawl_quota quota(subject s, uint64_t limit) { return quota_of(s, limit, 1000 * PAWL_HOUR); }

static int open_and_take(subject s, int attempts) {
  pawl_mapping mapping;
  int granted = 0;
  OK(share(&mapping, s, PATH, quota(s, LIMIT)));
  while (attempts--) granted += take(&mapping, 0, pawl_now_ns()) == PAWL_OK;
  OK(pawl_unmap(&mapping));
  return granted;
}

static void racers_create_one_state(subject s) {
  for (int race = 0; race < RACES; race++) {
    atomic_int *granted = shared_zeros(2 * sizeof *granted);  // And then how many have finished.
    pid_t racers[RACERS];
    int gate[2];
    CHECK(pipe(gate) == 0);
    for (int i = 0; i < RACERS; i++) {
      if ((racers[i] = spawn())) continue;
      char byte;
      CHECK(close(gate[1]) == 0 && read(gate[0], &byte, 1) == 0);
      pawl_mapping kept;  // An opener that is alone would free the permits of those who have gone.
      OK(share(&kept, s, PATH, quota(s, LIMIT)));
      *granted += open_and_take(s, LIMIT);
      granted[1]++;
      AWAIT(granted[1] == RACERS);
      _exit(0);
    }
    CHECK(close(gate[0]) == 0 && close(gate[1]) == 0);
    for (int i = 0; i < RACERS; i++) join(racers[i]);
    CHECK(*granted == LIMIT);
    struct stat info;
    CHECK(stat(PATH, &info) == 0 && (info.st_mode & 0777) == 0600 && unlink(PATH) == 0);
  }
  passed(s.name, "racers create one state");
}

// An opener sleeps between its tries at a lock, and at no other time.
static bool waits_for_a_lock(pid_t pid) {
  char path[32];
  CHECK(snprintf(path, sizeof path, "/proc/%d/stat", pid) > 0);
  FILE *status = fopen(path, "r");
  char state;
  CHECK(status && fscanf(status, "%*d %*s %c", &state) == 1 && fclose(status) == 0);
  return state == 'S';
}

static void write_byte(off_t at, char byte) {
  const int file = open(PATH, O_RDWR);
  CHECK(pwrite(file, &byte, 1, at) == 1 && close(file) == 0);
}

static void a_dead_creator_is_replaced(subject s) {
  CHECK(open_and_take(s, 1) == 1);
  atomic_int *stalled = shared_zeros(sizeof *stalled);
  const pid_t creator = spawn();
  if (!creator) {
    CHECK(flock(open(PATH, O_RDWR), LOCK_EX) == 0);
    // Half way through creation, the magic number has version 1 and no kind.
    write_byte(VERSION_BYTE, 1);
    write_byte(KIND_BYTE, 0);
    for (*stalled = 1;;) pause();
  }
  AWAIT(*stalled);
  const pid_t heir = spawn();
  if (!heir) _exit(open_and_take(s, 2 * LIMIT) != LIMIT);
  // A creator that is only slow must be left alone.
  AWAIT(waits_for_a_lock(heir));
  slay(creator);
  join(heir);
  CHECK(open_and_take(s, 1) == (s.algorithm == PAWL_PERMITS));

  // One that died earlier left zeros, or an empty file.
  CHECK(truncate(PATH, 0) == 0 && open_and_take(s, 2 * LIMIT) == LIMIT);
  CHECK(truncate(PATH, 0) == 0 && truncate(PATH, 200) == 0);
  CHECK(open_and_take(s, 2 * LIMIT) == LIMIT && unlink(PATH) == 0);
  passed(s.name, "a dead creator is replaced");
}

static void a_new_limit_keeps_the_usage(subject s) {
  pawl_mapping holder;
  CHECK(open_and_take(s, 4) == 4);
  // Alone, it can make a log longer, and frees the permits of the dead.
  OK(share(&holder, s, PATH, quota(s, 2 * LIMIT)));
  const int used = s.algorithm == PAWL_PERMITS ? 0 : 4;
  for (int i = 0; i < 6; i++) OK(take(&holder, 0, pawl_now_ns()));
  CHECK(open_and_take(s, LIMIT) == LIMIT - 6 - used);
  EXPECT(PAWL_LIMITED, take(&holder, 0, pawl_now_ns()));
  OK(pawl_unmap(&holder));
  CHECK(unlink(PATH) == 0);
  passed(s.name, "a new limit keeps the usage");
}

static size_t read_file(char *bytes, size_t room) {
  FILE *file = fopen(PATH, "r");
  CHECK(file);
  const size_t size = fread(bytes, 1, room, file);
  CHECK(size < room && fclose(file) == 0);
  return size;
}

// Opens the file, and checks that neither it nor the output changed.
static pawl_status refusal(subject s, uint64_t limit) {
  static char before[1 << 20], after[1 << 20];
  const size_t size = read_file(before, sizeof before);
  pawl_mapping mapping = {0};
  const pawl_status status = share(&mapping, s, PATH, quota(s, limit));
  CHECK(!mapping.memory && read_file(after, sizeof after) == size && memcmp(before, after, size) == 0);
  return status;
}

static void other_contents_are_left_alone(subject s) {
  pawl_mapping mapping;
  OK(share(&mapping, s, PATH, quota(s, LIMIT)));
  OK(take(&mapping, 0, pawl_now_ns()));
  for (size_t i = 0; i < LENGTH(SUBJECTS); i++) {
    if (strcmp(SUBJECTS[i].name, s.name) == 0) continue;
    EXPECT(PAWL_ERR_MISMATCH, refusal(SUBJECTS[i], LIMIT - 1));
    const char *text = pawl_posix_status_text(PAWL_ERR_MISMATCH);
    CHECK(strstr(text, " of 50") && strstr(text, " of 49"));
  }
  if (s.algorithm == PAWL_SLIDING_WINDOW) EXPECT(PAWL_ERR_MISMATCH, refusal(s, LIMIT + 1));
  OK(pawl_unmap(&mapping));
  write_byte(VERSION_BYTE, PAWL_FILE_FORMAT + 1);
  EXPECT(PAWL_ERR_VERSION, refusal(s, LIMIT));
  write_byte(VERSION_BYTE, PAWL_FILE_FORMAT);
  struct stat info;
  CHECK(stat(PATH, &info) == 0 && truncate(PATH, info.st_size - 8) == 0);
  EXPECT(PAWL_ERR_TOO_SMALL, refusal(s, LIMIT));

  for (off_t at = 0; at < 16; at++) write_byte(at, 'x');
  EXPECT(PAWL_ERR_UNINITIALIZED, refusal(s, LIMIT));
  for (off_t at = 0; at < 8; at++) write_byte(at, 0);
  EXPECT(PAWL_ERR_UNINITIALIZED, refusal(s, LIMIT));
  CHECK(truncate(PATH, 3) == 0);
  EXPECT(PAWL_ERR_TOO_SMALL, refusal(s, LIMIT));
  CHECK(unlink(PATH) == 0);
  passed(s.name, "other contents are left alone");
}

// A hole would get its storage in the middle of a decision, which is a SIGBUS if the file system is full.
static void a_new_file_has_no_holes(void) {
  char path[] = "/dev/shm/pawl-XXXXXX";  // It does not compress zeros away.
  const int file = mkstemp(path);
  pawl_table_config config = config_of((pawl_quota)PAWL_QUOTA_TOKEN_BUCKET(1, PAWL_HOUR, 0));
  config.keys = 10000;
  pawl_mapping mapping;
  OK(pawl_table_shared(&mapping, path, &config));
  struct stat info;
  CHECK(unlink(path) == 0 && fstat(file, &info) == 0 && close(file) == 0);
  CHECK(info.st_blocks * 512 >= info.st_size);
  OK(pawl_unmap(&mapping));
  passed("opening", "a new file has no holes");
}

static volatile sig_atomic_t *signalled;
static void note_signal(int number) { *signalled = number; }

static void opening_lasts_through_signals(void) {
  signalled = shared_zeros(sizeof *signalled);
  const int file = open(PATH, O_RDWR | O_CREAT, 0600);
  CHECK(flock(file, LOCK_EX) == 0);
  const pid_t opener = spawn();
  if (!opener) {
    // With no SA_RESTART, the signal interrupts the wait for the lock.
    CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = note_signal}, NULL) == 0);
    _exit(open_and_take(SUBJECTS[0], 1) != 1);
  }
  AWAIT(waits_for_a_lock(opener));
  CHECK(kill(opener, SIGUSR1) == 0);
  AWAIT(*signalled);
  CHECK(flock(file, LOCK_UN) == 0 && close(file) == 0);
  join(opener);
  CHECK(unlink(PATH) == 0);
  passed("opening", "it lasts through signals");
}

static void unmapping_frees_the_memory_once(subject s) {
  pawl_mapping mapping;
  OK(share(&mapping, s, PATH, quota(s, LIMIT)));
  CHECK(!!mapping.limiter + !!mapping.permits + !!mapping.table == 1);
  CHECK(mapping.limiter == mapping.memory || mapping.permits == mapping.memory || mapping.table == mapping.memory);
  void *page = (char *)mapping.memory - (uintptr_t)mapping.memory % (uintptr_t)getpagesize();
  CHECK(msync(page, 1, MS_ASYNC) == 0);
  OK(pawl_unmap(&mapping));
  CHECK(msync(page, 1, MS_ASYNC) != 0 && memcmp(&mapping, &(pawl_mapping){0}, sizeof mapping) == 0);
  EXPECT(PAWL_ERR_NULL, pawl_unmap(&mapping));
  CHECK(unlink(PATH) == 0);
  passed(s.name, "unmapping frees the memory once");
}

static void errors_name_their_cause(void) {
  pawl_mapping mapping = {0};
  EXPECT(PAWL_ERR_SYSTEM, pawl_permits_shared(&mapping, "missing/state", 1));
  CHECK(errno == ENOENT && strcmp(pawl_posix_status_text(PAWL_ERR_SYSTEM), strerror(ENOENT)) == 0);
  const pawl_table_config no_period = config_of((pawl_quota)PAWL_QUOTA_TOKEN_BUCKET(1, 0, 0));
  EXPECT(PAWL_ERR_PERIOD, pawl_limiter_shared(&mapping, PATH, &no_period.quota));
  EXPECT(PAWL_ERR_PERIOD, pawl_table_shared(&mapping, PATH, &no_period));
  EXPECT(PAWL_ERR_NULL, pawl_limiter_shared(&mapping, PATH, NULL));
  EXPECT(PAWL_ERR_NULL, pawl_table_shared(&mapping, PATH, NULL));
  EXPECT(PAWL_ERR_NULL, pawl_permits_shared(&mapping, NULL, 1));
  EXPECT(PAWL_ERR_NULL, pawl_permits_shared(NULL, PATH, 1));
  EXPECT(PAWL_ERR_NULL, pawl_unmap(&mapping));
  EXPECT(PAWL_ERR_NULL, pawl_unmap(NULL));
  CHECK(access(PATH, F_OK) != 0);
  passed("opening", "errors name their cause");
}

int main(void) {
  errors_name_their_cause();
  a_new_file_has_no_holes();
  opening_lasts_through_signals();
  for (size_t i = 0; i < LENGTH(SUBJECTS); i++) unmapping_frees_the_memory_once(SUBJECTS[i]);
  for (size_t i = 0; i < LENGTH(SUBJECTS); i++) racers_create_one_state(SUBJECTS[i]);
  for (size_t i = 0; i < LENGTH(SUBJECTS); i++) a_dead_creator_is_replaced(SUBJECTS[i]);
  for (size_t i = 0; i < LENGTH(SUBJECTS); i++) a_new_limit_keeps_the_usage(SUBJECTS[i]);
  for (size_t i = 0; i < LENGTH(SUBJECTS); i++) other_contents_are_left_alone(SUBJECTS[i]);
}
