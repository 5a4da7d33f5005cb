// Runs a command while it has the takers' permits open, so that none of them is alone and frees those of the others.
#include "harness.h"

int main(int argc, char **argv) {
  pawl_mapping permits;
  CHECK(argc > 1);
  OK(pawl_permits_shared(&permits, "permits", 2500));
  const pid_t command = spawn();
  if (!command) CHECK(execvp(argv[1], argv + 1) == 0);
  join(command);
}
