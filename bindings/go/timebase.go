package pawl

import (
	"math"
	"time"

	"example.com/pawl/internal/convert"
)

// Clock is a source of time. It must be safe for concurrent use. If it goes back, no capacity is created.
type Clock interface {
	Now() time.Time
}

// timebase converts between Go's times and the core's nanoseconds.
type timebase struct {
	epoch   time.Time
	offset  time.Duration                 // The core's time 0 is epoch + offset. Never positive.
	since   func(time.Time) time.Duration // On the clock.
	clock   Clock                         // Nil for package time.
	clockID any
}

// sameScale says whether limiters on b and other can be given the same number as the time.
func (b *timebase) sameScale(other *timebase) bool {
	return b.epoch == other.epoch && b.offset == other.offset && b.clockID == other.clockID
}

// These are read at start-up, which is outside any synctest bubble. Only shared files need systemScale.
var (
	processEpoch                = time.Now()
	systemScale, errSystemScale = readSystemScale()
)

// start sets up the timebase of a new limiter, and returns the time at which to create it.
func (b *timebase) start(quota Quota, o *options) uint64 {
	now := time.Now()
	b.since = time.Since // Unlike time.Now, it does not read the wall clock.
	if clock := o.clock; clock != nil {
		now = clock.Now()
		b.clock, b.since = clock, func(t time.Time) time.Duration { return clock.Now().Sub(t) }
	}
	start := now
	if o.start != nil {
		start = *o.start
	}
	if o.aligned && quota.Algorithm == AlgorithmFixedWindow {
		start = start.Add(-start.Sub(start.Truncate(quota.Period))) // Truncate alone drops the monotonic reading.
	}
	monotonic := now != now.Round(0) // Not so under synctest, or for most made-up clocks.
	if errSystemScale == nil && monotonic && o.clock == nil && o.start == nil && !o.aligned {
		b.epoch, b.offset = systemScale.epoch, systemScale.offset
		return b.at(start)
	}
	// CLOCK_MONOTONIC has no times before boot. So here the epoch is in the middle of the core's range.
	b.epoch, b.offset, b.clockID = eraOf(start), -math.MaxInt64, o.clockID
	if monotonic && b.epoch.Equal(eraOf(now)) {
		b.epoch = processEpoch
	}
	return b.at(start)
}

// eraOf returns an epoch within a century of t, which limiters made at different times agree on.
func eraOf(t time.Time) time.Time {
	const first, years = 1970, 200
	era := math.Round(float64(t.UTC().Year()-first) / years)
	return time.Date(first+years*int(era), time.January, 1, 0, 0, 0, 0, time.UTC)
}

// after returns the core's time at epoch + d. The difference may wrap as a Duration, but fits a uint64.
func (b *timebase) after(d time.Duration) uint64 { return uint64(max(d, b.offset) - b.offset) }

func (b *timebase) at(t time.Time) uint64 { return b.after(t.Sub(b.epoch)) }

func (b *timebase) now() uint64 { return b.after(b.since(b.epoch)) }

func (b *timebase) timeOf(ns uint64) time.Time {
	if epoch := b.after(0); ns >= epoch {
		return b.epoch.Add(convert.Duration(ns - epoch))
	}
	return b.epoch.Add(time.Duration(ns) + b.offset)
}
