package pawl

import "time"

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
	clock, ok := base.clock.(TimerClock)
	if !ok {
		a.stop = time.AfterFunc(wait, ring).Stop
		return true
	}
	// The clock may hold a lock of its own while it calls, and ring reads the clock.
	a.stop = clock.AfterFunc(wait, func() { go ring() })
	// A made-up clock can jump past the time before the timer is set, and then stand still.
	if max(base.now(), now)-now >= uint64(wait) {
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
