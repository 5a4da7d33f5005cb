//go:build go1.25

package pawl

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"example.com/pawl/internal/core"
	"example.com/pawl/internal/waitq"
)

func TestAWaitAllThatWaitsElsewhereHoldsNobodyUp(t *testing.T) {
	whenEmpty(t, Pacer(1, time.Second, 0), func(t *testing.T, b target, _ func(Quota) error) {
		key := newTable(t, TokenBucket(1, time.Hour), WithKeys(10)).Key("k")
		other := newLimiter(t, TokenBucket(1, time.Hour)).Claim(1)
		if b.state.IsTable() {
			other = key.Claim(1)
		}
		is(t, third(TryAcquireAll(other)), nil)
		all := beginAll(t, b.Claim(1), other)
		behind := []*call{b.begin(t, 1), b.begin(t, 1), b.begin(t, 1)}
		for i, c := range behind {
			c.ends(t, time.Duration(i+1)*time.Second, nil)
		}
		all.ends(t, time.Hour, nil)
	})
}

func TestTimeBehindACancelledWaiterEarnsNoBurst(t *testing.T) {
	for _, isJoint := range []bool{false, true} {
		whenEmpty(t, tenASecond, func(t *testing.T, b target, _ func(Quota) error) {
			is(t, b.Charge(10), nil)
			large := begin(t, func(ctx context.Context) error {
				if isJoint {
					return third(WaitAll(ctx, b.Claim(10)))
				}
				return b.WaitN(ctx, 10)
			})
			behind := []*call{b.begin(t, 5), b.begin(t, 5), b.begin(t, 5)}
			time.Sleep(1900 * ms)
			large.cancel()
			for i, after := range []time.Duration{1900 * ms, 2000 * ms, 2500 * ms} {
				behind[i].ends(t, after, nil)
			}
		})
	}
}

func TestAWaitCancelledAfterItsSlotTakesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLimiter(t, tenASecond, WithClock(lateBy(ms)))
		equal(t, l.AllowN(10), true)
		c := l.begin(t, 10)
		time.Sleep(time.Second + ms/2)
		c.cancel()
		c.ends(t, time.Second+ms/2, context.Canceled)
		equal(t, l.AllowN(10), true)
	})
}

// A TryAcquireAll that loses a race gives permits back inside the core, as this test does by hand.
func TestPermitsThatARefusalGaveBackWakeWaiters(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, full := newPermits(t, 1), newPermits(t, 1)
		k := newTable(t, PermitsPerKey(1), WithKeys(10)).Key("k")
		is(t, third(TryAcquireAll(p.Claim(1), k.Claim(1), full.Claim(1))), nil)
		ctx := within(t, time.Second)
		onPermits := begin(t, func(context.Context) error { return p.Acquire(ctx, 1) })
		onKey := begin(t, func(context.Context) error { return k.Wait(ctx) })
		is(t, p.state.Release("", 1), nil)
		is(t, k.state.Release(k.key, 1), nil)
		is(t, third(TryAcquireAll(p.Claim(1), k.Claim(1), full.Claim(1))), ErrLimited)
		onPermits.ends(t, 0, nil)
		onKey.ends(t, 0, nil)
	})
}

// The clock lets a waiter in after the setter has found nobody waiting, and before it calls the core.
func TestAWaiterThatComesDuringAChangeIsServed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clock := new(stallingClock)
		l := newLimiter(t, FixedWindow(1, time.Hour), WithClock(clock))
		equal(t, l.Allow(), true)
		defer isIdle(t, waitq.Of(l.state))
		var late *call
		clock.stall = func() { late = l.begin(t, 1) }
		is(t, l.SetQuota(FixedWindow(2, time.Hour)), nil)
		late.ends(t, 0, nil)
	})
}

func TestRaisingALimitWakesAWaiterThatIsJustArriving(t *testing.T) {
	for range 2000 {
		p := newPermits(t, 1)
		is(t, p.TryAcquire(1), nil)
		done := make(chan error)
		go func() { done <- p.SetLimit(2) }()
		is(t, p.Acquire(within(t, time.Minute), 1), nil)
		is(t, <-done, nil)
	}
}

func TestMixedWaitsKeepToTheQuota(t *testing.T) {
	const burst, gap = 10, 100 * ms
	whenEmpty(t, tenASecond, func(t *testing.T, b target, setQuota func(Quota) error) {
		p := newPermits(t, 1)
		var mu sync.Mutex
		var grants []time.Time // One for each token.
		together(30, func() {
			for range 60 {
				ctx, cancel := context.WithCancel(t.Context())
				timer := time.AfterFunc(rand.N(20*time.Second), cancel)
				n, err := 1+rand.N(3), error(nil)
				switch rand.N(5) {
				case 0:
					n, err = 1, second(b.Take(ctx))
				case 1:
					if err = third(WaitAll(ctx, b.Claim(n), p.Claim(1))); err == nil {
						time.AfterFunc(rand.N(10*time.Second), func() { is(t, p.Release(1), nil) })
					}
				case 2:
					n, err = 0, setQuota(tenASecond)
				default:
					err = b.WaitN(ctx, n)
				}
				timer.Stop()
				cancel()
				if err != nil {
					is(t, err, context.Canceled)
					continue
				}
				mu.Lock()
				grants = append(grants, slices.Repeat([]time.Time{time.Now()}, n)...)
				mu.Unlock()
			}
		})
		time.Sleep(10 * time.Second) // For the last release.
		equal(t, len(grants) > 100, true)
		for i, from := range grants {
			for extra := 1; i+burst+extra <= len(grants); extra++ {
				if span := grants[i+burst+extra-1].Sub(from); span < time.Duration(extra)*gap {
					t.Fatalf("%d passed in %v", burst+extra, span)
				}
			}
		}
		isIdle(t, waitq.Of(p.state))
	})
}

func TestTimeBehindForgivenDebtEarnsNoBurst(t *testing.T) {
	whenEmpty(t, Pacer(1, time.Second, 0).WithQueue(5), func(t *testing.T, b target, _ func(Quota) error) {
		waiters := []*call{b.begin(t, 1), b.begin(t, 1), b.begin(t, 1)}
		is(t, b.Charge(100), nil) // Now the first cannot book.
		time.Sleep(time.Minute)
		is(t, b.Reset(), nil)
		for i, c := range waiters {
			c.ends(t, time.Minute+time.Duration(i)*time.Second, nil)
		}
	})
}

func TestAHolderOfPermitsCanWaitBehindWaitAll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		permits, _ := NewPermits(1)
		limiter, _ := NewLimiter(TokenBucket(1, time.Second))
		table, _ := NewTable(TokenBucket(1, time.Second), WithKeys(8))
		is(t, permits.TryAcquire(1), nil)
		done := make(chan error)
		go func() {
			_, _, err := WaitAll(t.Context(), permits.Claim(1), limiter.Claim(1), table.Key("a").Claim(1))
			done <- err
		}()
		synctest.Wait()
		is(t, limiter.Wait(t.Context()), nil)
		is(t, table.Key("a").Wait(t.Context()), nil)
		is(t, permits.Release(1), nil)
		is(t, <-done, nil)
	})
}

// A setter can come and go between the first waiter's look at the quota and its being counted. So it
// tells the queue nothing, as this test's call to the core does not.
func TestABoundSetAsTheFirstWaiterArrivesHolds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLimiter(t, Pacer(1, time.Second, 0))
		equal(t, l.Allow(), true)
		first := l.begin(t, 1)
		is(t, l.state.SetQuota("", Pacer(1, time.Second, 0).WithQueue(1).toCore(), core.Now), nil)
		l.begin(t, 1).ends(t, 0, ErrQueueFull)
		first.ends(t, time.Second, nil)
	})
}
