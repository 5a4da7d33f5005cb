package pawl

import "time"

// Clock is a source of time. It must be safe for concurrent use. If it goes back, no capacity is created.
type Clock interface {
	Now() time.Time
}

// TimerClock is a [Clock] that also times waits. With any other clock, waits sleep in real time.
type TimerClock interface {
	Clock
	// AfterFunc calls f once d has passed on this clock, unless stop is called first. f does not block.
	AfterFunc(d time.Duration, f func()) (stop func() bool)
}
