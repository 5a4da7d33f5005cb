package pawl

import (
	"context"
	"errors"
	"fmt"

	"example.com/pawl/internal/abi"
	"example.com/pawl/internal/convert"
)

// Error is a refusal or a fault reported by the core. Compare it with == or [errors.Is].
type Error int8 // One byte, so that returning it as an error never allocates.

// Refusals. Nothing was taken.
const (
	ErrLimited Error = abi.Limited // Not now.
	ErrNever   Error = abi.Never   // No wait can satisfy this cost under this quota.
)

// Refusals of a wait. Nothing was taken. Compare them with [errors.Is].
var (
	// ErrDeadline comes as soon as it is known that the wait would outlast its context. It is a
	// [context.DeadlineExceeded] too.
	ErrDeadline = fmt.Errorf("pawl: the wait would be too long: %w", context.DeadlineExceeded)
	// ErrQueueFull means that more would be waiting than [Quota.Queue] allows.
	ErrQueueFull = errors.New("pawl: the queue is full")
)

// Faults. Nothing was changed.
const (
	ErrUninitialized Error = abi.ErrUninitialized // The value did not come from its constructor.
	ErrAlgorithm     Error = abi.ErrAlgorithm     // The algorithm is unknown, or not this limiter's.
	ErrPeriod        Error = abi.ErrPeriod        // The period is zero.
	ErrRate          Error = abi.ErrRate          // The rate is over 10^11 per second.
	ErrBurst         Error = abi.ErrBurst         // The burst is over 2^60.
	ErrLimit         Error = abi.ErrLimit         // The limit is over 2^60.
	ErrRange         Error = abi.ErrRange         // The time or the debt is out of range; SetQuota or Reset renews it.
	ErrNotHeld       Error = abi.ErrNotHeld       // More permits were released than are held.
	ErrUnsupported   Error = abi.ErrUnsupported   // This algorithm does not have this operation.
	ErrFull          Error = abi.ErrFull          // The table has no room for another key or rule.
	ErrNoKey         Error = abi.ErrNoKey         // The table has rules alone, and none for this key.
	ErrKeyTooLong    Error = abi.ErrKeyTooLong    // The key is over [MaxKeyLen] bytes.
	ErrTooSmall      Error = abi.ErrTooSmall      // The log, or the file, is too small.
	ErrTooLarge      Error = abi.ErrTooLarge      // The table or the log needs too much memory.
	ErrTooManyClaims Error = abi.ErrTooManyClaims // There are over [MaxClaims] claims.
	ErrBusy          Error = abi.ErrBusy          // A setter is at work in another mapping of the file, or died there.
	ErrVersion       Error = abi.ErrVersion       // The file holds another layout version.
	ErrMismatch      Error = abi.ErrMismatch      // The file holds another kind of state, or another configuration.
	ErrDamaged       Error = abi.ErrDamaged       // The file is damaged.
)

// Faults in arguments that the core never sees. Nothing was changed. Compare them with [errors.Is].
var (
	ErrNegative     = convert.ErrNegative // A count or a duration is negative.
	ErrPermitLimit  = errors.New("pawl: the limit is over 2^32 - 1 permits")
	ErrOtherLimiter = errors.New("pawl: the reservation belongs to another limiter or key")
	ErrOption       = errors.New("pawl: an option does not apply")
	ErrOtherClock   = errors.New("pawl: the claims are on different clocks; make their limiters with the same " +
		"WithClock, and with WithStart or WithAlignedWindows on all or none")
)

// Error returns the core's text for e.
func (e Error) Error() string { return "pawl: " + abi.StatusText(abi.Status(e)) }

func errorOf(status abi.Status) error {
	switch status {
	case abi.OK:
		return nil
	case abi.ErrNull: // The only null that Go can pass is the state of a zero value.
		return ErrUninitialized
	}
	return Error(status)
}
