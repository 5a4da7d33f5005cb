#include <pawl_firmware.h>

PAWL_SINGLE_CORE();
