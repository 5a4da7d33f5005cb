package pawl

import (
	"errors"

	"example.com/pawl/internal/abi"
)

// Error is a refusal or a fault reported by the core. Compare it with == or [errors.Is].
type Error int8 // One byte, so that returning it as an error never allocates.

// Refusals. Nothing was taken.
const (
	ErrLimited Error = abi.Limited // Not now.
	ErrNever   Error = abi.Never   // No wait can satisfy this cost under this quota.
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
)

// Faults in arguments that the core never sees. Nothing was changed. Compare them with [errors.Is].
var (
	ErrNegative     = errors.New("pawl: a count or a duration is negative")
	ErrPermitLimit  = errors.New("pawl: the limit is over 2^32 - 1 permits")
	ErrOtherLimiter = errors.New("pawl: the reservation belongs to another limiter")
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
