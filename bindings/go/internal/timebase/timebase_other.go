//go:build !linux

package timebase

import (
	"errors"
	"fmt"
)

// readSystemScale fails, because on macOS package time stops while the machine sleeps and CLOCK_MONOTONIC
// does not. No fixed offset joins them, so processes would come to disagree about the time.
func readSystemScale() (Base, error) {
	return Base{}, fmt.Errorf("pawl: on macOS Go's clock is not CLOCK_MONOTONIC, so a limiter or table "+
		"cannot be in a shared file; use NewLimiter or NewTable: %w", errors.ErrUnsupported)
}
