// Package timebase converts between Go's times and the core's, which are unsigned nanoseconds.
package timebase

import (
	"context"
	"math"
	"time"
)

// Forever is the wait that never ends.
const Forever time.Duration = math.MaxInt64

// Duration converts the core's nanoseconds, and saturates at Forever.
func Duration(ns uint64) time.Duration { return time.Duration(min(ns, math.MaxInt64)) }

// TimeLeft returns how long ctx has to live, or Forever.
func TimeLeft(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return time.Until(deadline)
	}
	return Forever
}

// Options say how a limiter tells the time.
type Options struct {
	Clock   interface{ Now() time.Time } // Nil for package time.
	ClockID any                          // Equal for the same clock, and safe to compare.
	Start   *time.Time
}

// Base is a limiter's clock, and the origin from which the core counts on it.
type Base struct {
	Epoch   time.Time
	offset  time.Duration                 // The core's time 0 is Epoch + offset. Never positive.
	since   func(time.Time) time.Duration // On the clock.
	Clock   interface{ Now() time.Time }  // Nil for package time.
	clockID any
}

var (
	// These are read at start-up, which is outside any synctest bubble.
	processEpoch                = time.Now()
	systemScale, errSystemScale = readSystemScale()

	// Default times the waits of what has no clock of its own, such as permits.
	Default = Base{since: time.Since}
)

// Init sets b up for a new limiter, and returns the time at which to create it.
func (b *Base) Init(o *Options) time.Time {
	now := time.Now()
	b.since = time.Since // Unlike time.Now, it does not read the wall clock.
	if clock := o.Clock; clock != nil {
		now = clock.Now()
		b.Clock, b.since = clock, func(t time.Time) time.Duration { return clock.Now().Sub(t) }
	}
	start := now
	if o.Start != nil {
		start = *o.Start
	}
	monotonic := now != now.Round(0) // Not so under synctest, or for most made-up clocks.
	if errSystemScale == nil && monotonic && o.Clock == nil && o.Start == nil {
		b.Epoch, b.offset = systemScale.Epoch, systemScale.offset
		return start
	}
	// CLOCK_MONOTONIC has no times before boot. So here the epoch is in the middle of the core's range.
	b.Epoch, b.offset, b.clockID = eraOf(start), -math.MaxInt64, o.ClockID
	if monotonic && b.Epoch.Equal(eraOf(now)) {
		b.Epoch = processEpoch
	}
	return start
}

// Read reads the clock in full, with its date.
func (b *Base) Read() time.Time {
	if b.Clock != nil {
		return b.Clock.Now()
	}
	return time.Now()
}

// UnixNs returns t as the core's Unix time. A year outside 1970 to 2369 is moved there by a multiple of 400 years,
// after which the calendar repeats, weekdays included.
func UnixNs(t time.Time) uint64 {
	const cycle = 146_097 * 24 * 60 * 60
	return uint64((t.Unix()%cycle+cycle)%cycle)*1e9 + uint64(t.Nanosecond())
}

// eraOf returns an epoch within a century of t, which limiters made at different times agree on.
func eraOf(t time.Time) time.Time {
	const first, years = 1970, 200
	era := math.Round(float64(t.UTC().Year()-first) / years)
	return time.Date(first+years*int(era), time.January, 1, 0, 0, 0, 0, time.UTC)
}

// SameScale says whether limiters on b and other can be given the same number as the time.
func (b *Base) SameScale(other *Base) bool {
	return b.Epoch == other.Epoch && b.offset == other.offset && b.clockID == other.clockID
}

// IsSystemScale says whether b counts CLOCK_MONOTONIC, as other processes do. It fails where no Base can.
func (b *Base) IsSystemScale() (bool, error) { return b.SameScale(&systemScale), errSystemScale }

// After returns the core's time at Epoch + d. The difference may wrap as a Duration, but fits a uint64.
func (b *Base) After(d time.Duration) uint64 { return uint64(max(d, b.offset) - b.offset) }

// SinceEpoch undoes After.
func (b *Base) SinceEpoch(ns uint64) time.Duration { return time.Duration(ns) + b.offset }

// At returns the core's time at t.
func (b *Base) At(t time.Time) uint64 { return b.After(t.Sub(b.Epoch)) }

// Elapsed reads the clock, as an offset from Epoch.
func (b *Base) Elapsed() time.Duration { return b.since(b.Epoch) }

// Now reads the clock, as the core's time.
func (b *Base) Now() uint64 { return b.After(b.since(b.Epoch)) }

// TimeOf undoes At.
func (b *Base) TimeOf(ns uint64) time.Time {
	if epoch := b.After(0); ns >= epoch {
		return b.Epoch.Add(Duration(ns - epoch))
	}
	return b.Epoch.Add(b.SinceEpoch(ns))
}
