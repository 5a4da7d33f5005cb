// Replays tests/vectors. The script embeds them as pairs of strings, a name and a text, ended by an empty name.
#include "../c/replay.h"
#include "check.h"

extern const char vector_files[];

static const char *after(const char *text) {
  while (*text++ != '\0') continue;
  return text;
}

int main(void) {
  unsigned calls = 0;
  for (const char *name = vector_files; *name != '\0'; name = after(after(name))) {
    replay_result result = replay(after(name));
    if (result.failed_line != 0) check_failed(result.failed_line, name);
    calls += result.calls;
  }
  board_print_number(calls);
  board_print(" calls\n");
  return 0;
}
