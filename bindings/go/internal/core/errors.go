package core

import (
	"errors"

	"example.com/pawl/internal/abi"
)

// Status is the core's answer: 0 for success, positive for a refusal, and negative for a fault.
type Status = abi.Status

// StatusText returns the core's text for status.
func StatusText(status Status) string { return "pawl: " + abi.StatusText(status) }

// Faults in arguments.
var (
	ErrNegative    = errors.New("pawl: a count or a duration is negative")
	ErrPermitLimit = errors.New("pawl: the limit is over 2^32 - 1 permits")
	ErrOption      = errors.New("pawl: an option does not apply")
	ErrOtherClock  = errors.New("pawl: the claims are on different clocks; make their limiters with the same " +
		"WithClock, and with WithStart on all or none")
)

// These are set by UseErrors.
var (
	ErrLimited, ErrNever, ErrUninitialized error
	statusErrors                           [256]error // By the low byte of the status.
)

// UseErrors says how a status becomes an error, and must come before any call that returns one.
// It lets package pawl declare the type of its own errors, although this package cannot import it.
func UseErrors(convert func(Status) error) {
	for i := 1; i < len(statusErrors); i++ {
		statusErrors[i] = convert(Status(int8(i)))
	}
	ErrLimited, ErrNever, ErrUninitialized = errorOf(abi.Limited), errorOf(abi.Never), errorOf(abi.ErrUninitialized)
	statusErrors[abi.ErrNull&0xff] = ErrUninitialized // The only null that Go can pass is the state of a zero value.
}

func errorOf(status Status) error {
	if status == abi.OK { // The processor predicts this, where a lookup would wait for the core's swap.
		return nil
	}
	return statusErrors[uint8(status)]
}
