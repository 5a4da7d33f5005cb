package core

import (
	"errors"

	"example.com/pawl/internal/abi"
)

// Error is a status of the core other than success.
type Error int8 // One byte, so that returning it as an error never allocates.

// The statuses that Go names. Package pawl documents them.
const (
	ErrLimited       Error = abi.Limited
	ErrNever         Error = abi.Never
	ErrUninitialized Error = abi.ErrUninitialized
	ErrAlgorithm     Error = abi.ErrAlgorithm
	ErrPeriod        Error = abi.ErrPeriod
	ErrRate          Error = abi.ErrRate
	ErrBurst         Error = abi.ErrBurst
	ErrLimit         Error = abi.ErrLimit
	ErrRange         Error = abi.ErrRange
	ErrNotHeld       Error = abi.ErrNotHeld
	ErrUnsupported   Error = abi.ErrUnsupported
	ErrFull          Error = abi.ErrFull
	ErrNoKey         Error = abi.ErrNoKey
	ErrKeyTooLong    Error = abi.ErrKeyTooLong
	ErrTooSmall      Error = abi.ErrTooSmall
	ErrTooLarge      Error = abi.ErrTooLarge
	ErrTooManyClaims Error = abi.ErrTooManyClaims
	ErrBusy          Error = abi.ErrBusy
	ErrVersion       Error = abi.ErrVersion
	ErrMismatch      Error = abi.ErrMismatch
	ErrDamaged       Error = abi.ErrDamaged
	ErrText          Error = abi.ErrText
	ErrTextAlgorithm Error = abi.ErrTextAlgorithm
	ErrPrefix        Error = abi.ErrPrefix
)

// Faults in arguments.
var (
	ErrNegative     = errors.New("pawl: a count or a duration is negative")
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
