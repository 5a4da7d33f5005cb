package timebase

import (
	"fmt"
	"syscall"
	"time"
	"unsafe"
)

// readSystemScale finds CLOCK_MONOTONIC, which other processes share. Package time counts that clock but
// hides its origin, so the two are read side by side, and the closest pair of readings is kept.
func readSystemScale() (Base, error) {
	const clockMonotonic = 1
	var atEpoch time.Duration
	for try := 0; try < 16; try++ {
		var ts syscall.Timespec
		// The kernel fills ts, and keeps no pointer.
		if _, _, errno := syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, clockMonotonic, uintptr(unsafe.Pointer(&ts)), 0); errno != 0 {
			return Base{}, fmt.Errorf("pawl: reading CLOCK_MONOTONIC: %w", errno)
		}
		// The second reading is the later one, so each estimate is low and the highest is the best.
		atEpoch = max(atEpoch, time.Duration(ts.Nano())-time.Since(processEpoch))
	}
	return Base{Epoch: processEpoch, offset: -atEpoch}, nil
}
