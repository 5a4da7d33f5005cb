package pawl

import (
	"time"

	"example.com/pawl/internal/convert"
)

// TimerClock is a [Clock] that also times waits. With any other clock, waits sleep in real time.
type TimerClock interface {
	Clock
	// AfterFunc calls f once d has passed on this clock, unless stop is called first. f does not block.
	AfterFunc(d time.Duration, f func()) (stop func() bool)
}

// alarm is at most one timer.
type alarm struct {
	stop func() bool
}

// set has ring called at wait after now, unless wait is Forever. It returns false, with no timer set,
// if that time has come meanwhile: the caller should then look again.
func (a *alarm) set(base *timebase, now uint64, wait time.Duration, ring func()) bool {
	a.clear()
	if wait == Forever {
		return true
	}
	untilDue := func() time.Duration { return wait - convert.Duration(max(base.now(), now)-now) }
	sleep := untilDue() // If now is stale, the whole wait would end late.
	if sleep <= 0 {
		return false
	}
	clock, ok := base.clock.(TimerClock)
	if !ok {
		a.stop = time.AfterFunc(sleep, ring).Stop
		return true
	}
	// The clock may hold a lock of its own while it calls, and ring reads the clock.
	a.stop = clock.AfterFunc(sleep, func() { go ring() })
	// A made-up clock can jump past the time before the timer is set, and then stand still.
	if untilDue() <= 0 {
		a.clear()
		return false
	}
	return true
}

func (a *alarm) clear() {
	if a.stop != nil {
		a.stop()
		a.stop = nil
	}
}
