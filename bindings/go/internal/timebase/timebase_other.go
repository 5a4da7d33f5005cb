//go:build !linux

package timebase

import (
	"errors"
	"fmt"
	"runtime"
)

// readSystemScale fails, because only on Linux is package time known to count CLOCK_MONOTONIC. On macOS it stops while
// the machine sleeps and that clock does not, so processes would come to disagree about the time.
func readSystemScale() (Base, error) {
	return Base{}, fmt.Errorf("pawl: on %s Go's clock is not known to be CLOCK_MONOTONIC, so a limiter or table "+
		"cannot be in a shared file; use NewLimiter or NewTable: %w", runtime.GOOS, errors.ErrUnsupported)
}
