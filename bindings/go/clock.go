package pawl

import (
	"math"
	"sync/atomic"
	"time"

	"example.com/pawl/internal/abi"
)

// Clock is a source of time. It must be safe for concurrent use. If it goes back, no capacity is created.
type Clock interface {
	Now() time.Time
}

// Option changes how a limiter is made.
type Option func(*options)

type options struct {
	clock Clock
	start *time.Time
}

// WithClock makes a limiter read clock. The default, or nil, is the monotonic clock of package
// time, which testing/synctest controls.
func WithClock(clock Clock) Option {
	return func(o *options) { o.clock = clock }
}

// WithStart makes a limiter count from t, not from when it is made. Use it when you supply times
// from the past with At.
func WithStart(t time.Time) Option {
	return func(o *options) { o.start = &t }
}

func optionsOf(list []Option) options {
	var o options
	for _, apply := range list {
		if apply != nil {
			apply(&o)
		}
	}
	return o
}

// timebase converts between Go's times and the core's nanoseconds.
type timebase struct {
	clock  Clock // Nil for package time.
	epoch  time.Time
	offset time.Duration // The core's time 0 is epoch + offset. Never positive.
}

// newTimebase puts the present in the middle of the core's range, so that earlier times fit too.
func newTimebase(o options) timebase {
	b := timebase{clock: o.clock, offset: -math.MaxInt64}
	switch {
	case o.start != nil:
		b.epoch = *o.start
	case o.clock != nil:
		b.epoch = o.clock.Now()
	default:
		b.epoch = time.Now()
	}
	return b
}

// after returns the core's time at epoch + d. The difference may wrap as a Duration, but fits a uint64.
func (b *timebase) after(d time.Duration) uint64 { return uint64(max(d, b.offset) - b.offset) }

func (b *timebase) at(t time.Time) uint64 { return b.after(t.Sub(b.epoch)) }

func (b *timebase) now() uint64 {
	if b.clock != nil {
		return b.at(b.clock.Now())
	}
	return b.after(time.Since(b.epoch)) // Unlike time.Now, it does not read the wall clock.
}

func (b *timebase) timeOf(ns uint64) time.Time {
	if epoch := b.after(0); ns >= epoch {
		return b.epoch.Add(durationOf(ns - epoch))
	}
	return b.epoch.Add(time.Duration(ns) + b.offset)
}

// mark watches a word that changes with every grant. With no word, it always counts as moved.
type mark struct {
	word *uint64
	seen uint64
}

func markOf(word *uint64) mark {
	if word == nil {
		return mark{}
	}
	return mark{word, atomic.LoadUint64(word)}
}

func (m mark) moved() bool { return m.word == nil || atomic.LoadUint64(m.word) != m.seen }

// decide makes call at the present time.
//
// Another goroutine can commit with a later reading between our reading and our decision, and ours
// then looks too early. So a refusal stands only if markWord did not move, or if its wait is still
// not over at a second reading.
func (b *timebase) decide(markWord *uint64, call func(now uint64) answer) answer {
	m := markOf(markWord)
	now := b.now()
	for {
		a := call(now)
		if a.status != abi.Limited || !m.moved() {
			return a
		}
		m = markOf(markWord)
		later := max(b.now(), now)
		if d, elapsed := &a.decision, later-now; elapsed < d.RetryAfterNs {
			d.RetryAfterNs, d.ResetAfterNs = shorten(d.RetryAfterNs, elapsed), shorten(d.ResetAfterNs, elapsed)
			return a
		}
		now = later
	}
}

func shorten(wait, elapsed uint64) uint64 {
	if wait == abi.Forever {
		return wait
	}
	return wait - min(wait, elapsed)
}
