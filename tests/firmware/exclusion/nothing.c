// WRONG on purpose: it keeps nothing out, like masking interrupts from unprivileged code.
#include <pawl_firmware.h>

static uint32_t enter(void) { return 0; }
static void leave(uint32_t saved) { (void)saved; }

PAWL_CRITICAL_SECTION(enter, leave);
