//go:build go1.25

package pawl

import (
	"context"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// A synctest bubble cannot tell that a goroutine waits for a mutex. So these tests run in real time, and
// look at the goroutines. Only a failing one ever waits for as long as this.
const patience = 10 * time.Second

// awaitBlocked returns once n goroutines that the test started are in one of the runtime's states.
func awaitBlocked(t *testing.T, n int, states ...string) {
	t.Helper()
	test, _, _ := strings.Cut(t.Name(), "/")
	dump := make([]byte, 1<<20)
	for start := time.Now(); time.Since(start) < patience; time.Sleep(ms) {
		blocked := 0
		for stack := range strings.SplitSeq(string(dump[:runtime.Stack(dump, true)]), "\n\n") {
			for _, state := range states {
				if strings.Contains(stack, "["+state) && strings.Contains(stack, test) {
					blocked++
				}
			}
		}
		if blocked >= n {
			return
		}
	}
	t.Fatalf("%d goroutines never came to %v", n, states)
}

func spawn(f func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- f() }()
	return done
}

func promptly(t *testing.T, done <-chan error) error {
	t.Helper()
	select {
	case err := <-done:
		return err
	case <-time.After(patience):
		t.Fatal("a call is held up")
		return nil
	}
}

// hookClock is the real clock, but can run a function during its next reading.
type hookClock struct{ hook atomic.Pointer[func()] }

func (c *hookClock) Now() time.Time {
	if hook := c.hook.Swap(nil); hook != nil {
		(*hook)()
	}
	return time.Now()
}

// during runs f in the middle of setter, where that first reads the clock.
func (c *hookClock) during(t *testing.T, setter func() error, f func()) {
	t.Helper()
	c.hook.Store(&f)
	is(t, setter(), nil)
	equal(t, c.hook.Load(), nil)
}

func TestSettersWaitTheirTurn(t *testing.T) {
	quota, clock := TokenBucket(1, time.Second), new(hookClock)
	l := newLimiter(t, quota, WithClock(clock))
	var others []<-chan error
	clock.during(t, l.Reset, func() {
		for _, c := range []calls{l, l.At(time.Now())} {
			others = append(others, spawn(func() error { return c.SetQuota(quota) }), spawn(func() error { return c.Reset() }))
		}
		awaitBlocked(t, len(others), "sync.Mutex.Lock")
		equal(t, l.Allow(), true)
	})
	for _, done := range others {
		is(t, promptly(t, done), nil)
	}
}

func TestAChangeToAWholeTableHoldsUpNoWait(t *testing.T) {
	hourly := FixedWindow(1, time.Hour)
	for name, change := range map[string]func(*Table) error{
		"SetQuota": func(table *Table) error { return table.SetQuota(hourly) },
		"Recover":  (*Table).Recover,
	} {
		for earlier, when := range []string{" with no waiter yet", " with a waiter"} {
			t.Run(name+when, func(t *testing.T) {
				clock := new(hookClock)
				table := newTable(t, hourly, WithClock(clock), WithKeys(10))
				key := table.Key("k")
				equal(t, key.Allow(), true)
				ctx, cancel := context.WithCancel(t.Context())
				var waits []<-chan error
				for range earlier {
					waits = append(waits, spawn(func() error { return key.Wait(ctx) }))
				}
				awaitBlocked(t, len(waits), "select")

				clock.during(t, func() error { return change(table) }, func() {
					waits = append(waits, spawn(func() error { return third(WaitAll(ctx, key.Claim(1))) }))
					awaitBlocked(t, len(waits), "select", "sync.Mutex.Lock")
					unrelated := newLimiter(t, Pacer(1, 20*ms, 0))
					is(t, unrelated.Charge(2), nil)
					is(t, promptly(t, spawn(func() error { return third(WaitAll(ctx, unrelated.Claim(1))) })), nil)
					is(t, promptly(t, spawn(func() error { return key.Wait(within(t, time.Minute)) })), ErrDeadline)
					cancel()
					for _, done := range waits {
						is(t, promptly(t, done), context.Canceled)
					}
				})
			})
		}
	}
}

func TestWaitersDuringATablesSetQuotaAreServedAndLoseNoTokens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clock := new(hookClock)
		table := newTable(t, Pacer(1, time.Second, 0), WithClock(clock), WithKeys(10))
		key := table.Key("k")
		equal(t, key.Allow(), true)
		var late *call
		clock.during(t, func() error { return table.SetQuota(Pacer(1, time.Minute, 0)) }, func() {
			key.begin(t, 1).ends(t, time.Second, nil)
			late = key.begin(t, 1)
		})
		balance, _ := key.Balance()
		equal(t, balance.Tokens(), 0) // It has taken nothing.
		late.cancel()
		late.ends(t, 0, context.Canceled)
		key.begin(t, 1).ends(t, time.Minute, nil)
	})
}

func TestCancelThroughTheWrongKeyIsAlwaysAnErrorAndSpoilsNothing(t *testing.T) {
	clock := new(hookClock)
	table := newTable(t, TokenBucket(1, time.Hour), WithClock(clock), WithKeys(10))
	right, wrong := table.Key("right"), table.Key("wrong")
	equal(t, right.Allow(), true)
	r, err := right.Reserve(1, Forever)
	is(t, err, nil)

	// If the wrong call gets as far as the clock, the right one comes in the middle of it.
	var givenBack bool
	cancel := func() { givenBack, _ = right.Cancel(&r) }
	clock.hook.Store(&cancel)
	_, err = wrong.Cancel(&r)
	is(t, err, ErrOtherLimiter)
	clock.Now()
	if !givenBack {
		t.Error("a call through the wrong key kept the right one from cancelling")
	}

	_, _ = right.Cancel(&r)
	_, err = wrong.Cancel(&r)
	is(t, err, ErrOtherLimiter)
}

// panicIn runs f with a clock that panics at its next reading.
func (c *hookClock) panicIn(t *testing.T, f func() error) {
	t.Helper()
	defer func() { equal(t, recover(), "stopped") }()
	c.during(t, f, func() { panic("stopped") })
}

func TestAClockThatPanicsInAChangeLeavesNoQueueLocked(t *testing.T) {
	clock := new(hookClock)
	l := newLimiter(t, TokenBucket(1, time.Hour), WithClock(clock))
	equal(t, l.Allow(), true)
	ctx, cancel := context.WithCancel(t.Context())
	waiting := spawn(func() error { return l.Wait(ctx) })
	awaitBlocked(t, 1, "select")
	clock.panicIn(t, l.Reset)
	cancel()
	is(t, promptly(t, waiting), context.Canceled)
}
