package pawl

import (
	"example.com/pawl/internal/core"
	"example.com/pawl/internal/waitq"
)

// Error is a refusal or a fault reported by the core. Compare it with == or [errors.Is].
type Error = core.Error

// Refusals. Nothing was taken.
const (
	ErrLimited Error = core.ErrLimited // Not now.
	ErrNever   Error = core.ErrNever   // No wait can satisfy this cost under this quota.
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
	ErrUninitialized Error = core.ErrUninitialized // The value did not come from its constructor.
	ErrAlgorithm     Error = core.ErrAlgorithm     // The algorithm is unknown, or not this limiter's.
	ErrPeriod        Error = core.ErrPeriod        // The period is zero.
	ErrRate          Error = core.ErrRate          // The rate is over 10^11 per second.
	ErrBurst         Error = core.ErrBurst         // The burst is over 2^60.
	ErrLimit         Error = core.ErrLimit         // The limit is over 2^60.
	ErrRange         Error = core.ErrRange         // The time or the debt is out of range; SetQuota or Reset renews it.
	ErrNotHeld       Error = core.ErrNotHeld       // More permits were released than are held.
	ErrUnsupported   Error = core.ErrUnsupported   // This algorithm does not have this operation.
	ErrFull          Error = core.ErrFull          // The table has no room for another key or rule.
	ErrNoKey         Error = core.ErrNoKey         // The table has rules alone, and none for this key.
	ErrKeyTooLong    Error = core.ErrKeyTooLong    // The key is over [MaxKeyLen] bytes.
	ErrTooSmall      Error = core.ErrTooSmall      // The log, or the file, is too small.
	ErrTooLarge      Error = core.ErrTooLarge      // The table or the log needs too much memory.
	ErrTooManyClaims Error = core.ErrTooManyClaims // There are over [MaxClaims] claims.
	ErrBusy          Error = core.ErrBusy          // A setter is at work in another mapping of the file, or died there.
	ErrVersion       Error = core.ErrVersion       // The file holds another layout version.
	ErrMismatch      Error = core.ErrMismatch      // The file holds another kind of state, or another configuration.
	ErrDamaged       Error = core.ErrDamaged       // The file is damaged.
)

// Faults in arguments. Nothing was changed. Compare them with [errors.Is].
var (
	ErrNegative     = core.ErrNegative     // A count or a duration is negative.
	ErrPermitLimit  = core.ErrPermitLimit  // The limit is over 2^32 - 1 permits.
	ErrOtherLimiter = core.ErrOtherLimiter // The reservation belongs to another limiter or key.
	ErrOption       = core.ErrOption       // An option does not apply.
	ErrOtherClock   = core.ErrOtherClock   // The claims are on different clocks.
)
