package pawl

import (
	"errors"

	"example.com/pawl/internal/core"
	"example.com/pawl/internal/waitq"
)

// Error is a refusal or a fault reported by the core. Compare it with == or [errors.Is].
type Error int8 // The status code of the C API.

// Error returns the core's text for e.
func (e Error) Error() string { return core.StatusText(core.Status(e)) }

func init() { core.UseErrors(func(status core.Status) error { return Error(status) }) }

// Refusals. Nothing was taken.
const (
	ErrLimited Error = 1 // Not now.
	ErrNever   Error = 2 // No wait can satisfy this cost under this quota.
)

// Refusals of a wait. Nothing was taken. Compare them with [errors.Is].
var (
	// ErrDeadline comes as soon as it is known that the wait would outlast its context. It is a
	// [context.DeadlineExceeded] too.
	ErrDeadline = waitq.ErrDeadline
	// ErrQueueFull means that more would be waiting than [Quota.Queue] allows.
	ErrQueueFull = waitq.ErrQueueFull
)

// Faults. Nothing was changed.
const (
	ErrUninitialized Error = -4  // The value did not come from its constructor, or the file is not pawl's.
	ErrAlgorithm     Error = -7  // The algorithm is unknown, or not this limiter's.
	ErrPeriod        Error = -8  // The period is zero.
	ErrRate          Error = -9  // The rate is over 10^11 per second.
	ErrBurst         Error = -10 // The burst is over 2^60.
	ErrLimit         Error = -11 // The limit is over 2^60.
	ErrAlignment     Error = -34 // The offset from UTC is not whole minutes up to 18 hours, or the rate is over 10^9 per second.
	ErrRange         Error = -12 // The time or the debt is out of range; SetQuota or Reset renews it.
	ErrNotHeld       Error = -15 // More permits were released than are held.
	ErrUnsupported   Error = -14 // This algorithm does not have this operation.
	ErrFull          Error = -16 // The table has no room for another rule, or with no overflow for another key.
	ErrNoKey         Error = -17 // The table has rules alone, and none for this key.
	ErrKeyTooLong    Error = -18 // The key is over [MaxKeyLen] bytes.
	ErrTooSmall      Error = -3  // The log, or the file, is too small.
	ErrTooLarge      Error = -20 // The table or the log needs too much memory.
	ErrTooManyClaims Error = -21 // There are over [MaxClaims] claims.
	ErrBusy          Error = -13 // A setter is at work in another mapping of the file, or died there.
	ErrVersion       Error = -5  // The file holds another layout version.
	ErrMismatch      Error = -6  // The file holds something else. The error that wraps this names both.
	ErrDamaged       Error = -22 // The file is damaged.
)

// Faults in arguments. Nothing was changed. Compare them with [errors.Is].
var (
	ErrNegative     = core.ErrNegative    // A count or a duration is negative.
	ErrPermitLimit  = core.ErrPermitLimit // The limit is over 2^32 - 1 permits.
	ErrOtherLimiter = errors.New("pawl: the reservation belongs to another limiter or key")
	ErrOption       = core.ErrOption     // An option does not apply.
	ErrOtherClock   = core.ErrOtherClock // The claims are on different clocks.
)
