// Replays the vector files named on the command line.

#include <stdio.h>

#include "replay.h"

static char text[1 << 20];

int main(int argc, char **argv) {
  unsigned calls = 0;
  for (int i = 1; i < argc; i++) {
    FILE *file = fopen(argv[i], "r");
    if (file == NULL) {
      perror(argv[i]);
      return 1;
    }
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    if (!feof(file)) {
      fprintf(stderr, "%s: could not be read whole\n", argv[i]);
      return 1;
    }
    fclose(file);
    replay_result result = replay(text);
    if (result.failed_line != 0) {
      fprintf(stderr, "%s:%u: wrong answer, or a malformed line\n", argv[i], result.failed_line);
      return 1;
    }
    calls += result.calls;
  }
  printf("vectors: %u calls\n", calls);
  return calls == 0;
}
