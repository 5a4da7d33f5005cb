// A table through the C ABI: `keys keys/pawl/int|str/KEYS/admit|refuse/THREADS` prints the time of a call.
// The keys and their order are those of the Rust benchmarks.
#define _GNU_SOURCE

#include "rig.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <sys/random.h>

enum { FEW = 1000, RATE = 997 };

typedef struct {
  char text[16];
  size_t length;
} address;

static pawl_table *table;
static uint32_t count;
// Null if the keys are integers.
static address *addresses;

static inline pawl_status take_key(uint64_t number, uint64_t now_ns) {
  return addresses ? pawl_table_try_acquire(table, addresses[number].text, addresses[number].length, 1, now_ns, NULL)
                   : pawl_table_try_acquire(table, &number, sizeof number, 1, now_ns, NULL);
}

static inline pawl_status take(uint64_t index, uint64_t now_ns) {
  if (addresses && count > FEW) {
    return take_key((uint32_t)index % count, now_ns);
  }
  uint64_t mixed = index * UINT64_C(0x9e3779b97f4a7c15);
  return take_key((((mixed ^ mixed >> 32) * UINT64_C(0xd6e8feb86659fd93) >> 32) * count) >> 32, now_ns);
}

static void make_addresses(void) {
  addresses = calloc(count, sizeof *addresses);
  require(addresses != NULL, "no memory for the keys");
  for (uint32_t number = 0; number < count; number++) {
    uint32_t bits = number * UINT32_C(0x9e3779b1);
    address *key = &addresses[number];
    key->length = (size_t)snprintf(key->text, sizeof key->text, "%u.%u.%u.%u", bits >> 24, bits >> 16 & 255,
                                   bits >> 8 & 255, bits & 255);
  }
}

static void make_table(pawl_quota quota) {
  pawl_table_config config = {.quota = quota, .keys = count};
  require(getentropy(config.seed, sizeof config.seed) == 0, "cannot draw a seed");
  size_t size = pawl_table_size(&config);
  table = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(table != MAP_FAILED, "no memory for the table");
  // Only a hint, and the one that Rust's Table::allocate gives.
  (void)madvise(table, size, MADV_HUGEPAGE);
  require_ok(pawl_table_open(table, size, &config, 0));
  for (uint32_t number = 0; number < count; number++) {
    require_ok(take_key(number, 0));
  }
}

int main(int argc, char **argv) {
  char type[4], answer[16];
  unsigned threads;
  require(argc == 2 && sscanf(argv[1], "keys/pawl/%3[a-z]/%" SCNu32 "/%15[a-z]/%u", type, &count, answer, &threads) == 4,
          "usage: keys keys/pawl/int|str/KEYS/admit|refuse/THREADS");
  require(count > 0, "there must be a key");
  if (strcmp(type, "int") != 0) {
    require(strcmp(type, "str") == 0, "the keys must be int or str");
    make_addresses();
  }

  pawl_quota quota;
  worker model = plan(answer, threads, RATE, &quota);
  make_table(quota);
  printf("%.3f ns/op\n", run(model, threads));
  return 0;
}
