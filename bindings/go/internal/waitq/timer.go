package waitq

import (
	"time"

	"example.com/pawl/internal/timebase"
)

// timerClock is a clock that also times waits, as pawl.TimerClock does.
type timerClock interface {
	AfterFunc(d time.Duration, f func()) (stop func() bool)
}

// timer is at most one pending call, on a limiter's clock.
type timer struct{ stop func() bool }

// set has f called at wait after now, unless wait is forever. It returns false, with nothing set,
// if that time has come meanwhile: the caller should then look again.
func (t *timer) set(base *timebase.Base, now uint64, wait time.Duration, f func()) bool {
	t.clear()
	if wait == forever {
		return true
	}
	untilDue := func() time.Duration { return wait - timebase.Duration(max(base.Now(), now)-now) }
	sleep := untilDue() // If now is stale, the whole wait would end late.
	if sleep <= 0 {
		return false
	}
	clock, ok := base.Clock.(timerClock)
	if !ok {
		t.stop = time.AfterFunc(sleep, f).Stop
		return true
	}
	// The clock may hold a lock of its own while it calls, and f reads the clock.
	t.stop = clock.AfterFunc(sleep, func() { go f() })
	// A made-up clock can jump past the time before the timer is set, and then stand still.
	if untilDue() <= 0 {
		t.clear()
		return false
	}
	return true
}

func (t *timer) clear() {
	if t.stop != nil {
		t.stop()
		t.stop = nil
	}
}
