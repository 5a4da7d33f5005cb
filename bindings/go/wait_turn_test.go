//go:build go1.25

package pawl

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"example.com/pawl/internal/waitq"
)

// crowd runs each of callers n times over, in a loop, until the test ends or the result is called.
func crowd(t *testing.T, n int, callers ...func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var group sync.WaitGroup
	for range n {
		for _, call := range callers {
			group.Go(func() {
				for ctx.Err() == nil {
					call(ctx)
				}
			})
		}
	}
	synctest.Wait()
	stop = func() { cancel(); group.Wait() }
	t.Cleanup(stop)
	return stop
}

func waitingOn(b target) func(context.Context) {
	return func(ctx context.Context) { _ = b.Wait(ctx) }
}

func holding(p *Permits, d time.Duration) func(context.Context) {
	return func(ctx context.Context) {
		if p.Acquire(ctx, 1) == nil {
			time.Sleep(d)
			_ = p.Release(1)
		}
	}
}

func (c *call) endsWithin(t *testing.T, most time.Duration) {
	t.Helper()
	select {
	case <-c.done:
		is(t, c.err, nil)
	case <-time.After(most):
		t.Errorf("not served within %v", most)
		c.cancel()
	}
}

func TestCallsThatDoNotWaitLeaveRoomForWaiters(t *testing.T) {
	for _, quota := range []Quota{tenASecond, FixedWindow(10, time.Second), SlidingWindow(10, time.Second), SlidingCounter(10, time.Second)} {
		whenEmpty(t, quota, func(t *testing.T, b target, _ func(Quota) error) {
			small, large := b.begin(t, 1), b.begin(t, 10)
			stop := crowd(t, 1, func(context.Context) {
				key := Key{b}
				_, reserved := b.Reserve(1, 0)
				granted, _, _ := b.AcquireUpTo(5)
				passed := b.At(time.Now()).Allow() || b.state.IsTable() && key.Allow() || !b.state.IsTable() && (&Limiter{b}).Allow()
				if passed || reserved == nil || granted > 0 || second(b.TryAcquire(1)) == nil || second(b.Peek(1)) == nil ||
					third(TryAcquireAll(b.Claim(1))) == nil || third(TryAcquireAll(b.Claim(1), b.Claim(0))) == nil {
					t.Error("a call passed the waiters")
				}
				time.Sleep(7 * ms)
			})
			small.endsWithin(t, 1100*ms)
			time.Sleep(990 * ms)
			stop()
			large.endsWithin(t, 100*ms)
		})
	}
}

func TestAnswersBehindWaitersCountTheirCost(t *testing.T) {
	for quota, want := range map[Quota]time.Duration{
		tenASecond: 2100 * ms, FixedWindow(10, time.Second): 3 * time.Second, SlidingWindow(10, time.Second): 3 * time.Second,
	} {
		whenEmpty(t, quota, func(t *testing.T, b target, _ func(Quota) error) {
			b.begin(t, 10)
			b.begin(t, 10)
			decision, err := b.TryAcquire(1)
			is(t, err, ErrLimited)
			equal(t, decision.RetryAfter, want)
			is(t, b.Wait(within(t, want)), ErrDeadline)
			is(t, second(b.TryAcquire(11)), ErrNever)
			is(t, second(b.TryAcquire(0)), nil)
			time.Sleep(want - 1)
			is(t, second(b.TryAcquire(1)), ErrLimited)
			time.Sleep(time.Nanosecond)
			is(t, second(b.TryAcquire(1)), nil)
		})
	}
}

func TestTryAcquireDoesNotPassAWaiterForPermits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPermits(t, 4)
		for range 4 { // They overlap, so that no two are ever free at once.
			crowd(t, 1, func(context.Context) {
				if p.TryAcquire(1) == nil {
					defer p.Release(1)
				}
				time.Sleep(10 * ms)
			})
			time.Sleep(2 * ms)
		}
		begin(t, func(ctx context.Context) error { return p.Acquire(ctx, 2) }).ends(t, 4*ms, nil)
	})
}

func TestReservationsDoNotStarveAWaiter(t *testing.T) {
	whenEmpty(t, tenASecond, func(t *testing.T, b target, _ func(Quota) error) {
		large, all := b.begin(t, 10), beginAll(t, b.Claim(10))
		is(t, second(b.Reserve(1, 2*time.Second)), ErrLimited)
		stop := crowd(t, 3, func(context.Context) {
			r, err := b.Reserve(1, Forever)
			is(t, err, nil)
			time.Sleep(r.Delay())
		})
		large.ends(t, time.Second, nil)
		all.ends(t, 2300*ms, nil)
		stop()
	})
}

func TestABookingThatCannotGoBackGoesToTheNextWaiter(t *testing.T) {
	whenEmpty(t, tenASecond, func(t *testing.T, b target, _ func(Quota) error) {
		first := b.begin(t, 5)
		is(t, second(b.Reserve(10, Forever)), nil)
		time.Sleep(100 * ms)
		first.cancel()
		first.ends(t, 100*ms, context.Canceled)
		for n := 6; n <= 10; n++ { // None of these books, although it is too small for them.
			larger := b.begin(t, n)
			_, _ = b.Reserve(1, 0)
			larger.cancel()
			larger.ends(t, 0, context.Canceled)
		}
		balance, _ := b.Balance()
		equal(t, balance.Tokens(), -14)
		ctx := within(t, 450*ms)
		two, three := begin(t, func(context.Context) error { return b.WaitN(ctx, 2) }), b.begin(t, 3)
		two.ends(t, 400*ms, nil)
		three.ends(t, 400*ms, nil)
	})
}

func TestWaitsThatAreCancelledThroughAFileCostNothing(t *testing.T) {
	open := openers(t, 2, tenASecond, false)
	synctest.Test(t, func(t *testing.T) {
		targets, _ := open(nil)
		var served atomic.Int32
		var group sync.WaitGroup
		for i := range 1000 {
			ctx, cancel := context.WithCancel(t.Context())
			time.AfterFunc(300*ms+time.Microsecond, cancel)
			group.Go(func() {
				if targets[i%2].Wait(ctx) == nil {
					served.Add(1)
				}
			})
			time.Sleep(5 * ms)
		}
		group.Wait()
		equal(t, served.Load(), 62)
		time.Sleep(200 * ms)
		is(t, second(targets[0].TryAcquire(1)), nil)
	})
}

func TestAnotherProcessesChangeIsNoticed(t *testing.T) {
	open := openers(t, 2, Pacer(1, time.Hour, 0), false)
	synctest.Test(t, func(t *testing.T) {
		targets, setters := open(nil)
		is(t, second(targets[0].TryAcquire(1)), nil)
		waiter := targets[0].begin(t, 1)
		is(t, setters[1](Pacer(1, time.Second, 0)), nil)
		waiter.ends(t, time.Second, nil)
	})
}

func TestWaitAllIsServedAmongCallersThatWaitOnEach(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		key, p := newTable(t, Pacer(100, time.Second, 0), WithKeys(10)).Key("k"), newPermits(t, 2)
		fast, slow, other := newLimiter(t, Pacer(997, time.Second, 0)), newLimiter(t, Pacer(7, time.Second, 0)), newPermits(t, 1)
		crowd(t, 5, waitingOn(key.target), holding(p, 13*ms), waitingOn(fast.target), waitingOn(slow.target), holding(other, 3*ms))
		all := []Claim{key.Claim(1), p.Claim(2), fast.Claim(1), slow.Claim(1), other.Claim(1)}
		for set := 1; set < 1<<len(all); set++ {
			var claims []Claim
			for i := range all {
				if set>>i&1 != 0 {
					claims = append(claims, all[i])
				}
			}
			beginAll(t, claims...).endsWithin(t, 2*time.Second)
			if t.Failed() {
				t.Fatalf("claims %05b", set)
			} else if set&2 != 0 {
				is(t, p.Release(2), nil)
			}
			if set&16 != 0 {
				is(t, other.Release(1), nil)
			}
		}
	})
}

func TestWaitAllDoesNotStallAFastRateForASlowOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fast, slow := newLimiter(t, Pacer(1, ms, 0)), newLimiter(t, Pacer(1, time.Second+time.Microsecond, 0))
		var served, both atomic.Int32
		counting := func(count *atomic.Int32, claims ...Claim) func(context.Context) {
			return func(ctx context.Context) {
				if third(WaitAll(ctx, claims...)) == nil {
					count.Add(1)
				}
			}
		}
		crowd(t, 3, counting(&served, fast.Claim(1)), waitingOn(slow.target), counting(&both, fast.Claim(1), slow.Claim(1)))
		// A round is 7 slow slots: one for each of six callers, and one for a call that passes the joint waits.
		// The first round depends on the order in which they start.
		time.Sleep(7500 * ms)
		served.Store(0)
		both.Store(0)
		time.Sleep(7 * time.Second)
		if served.Load() < 6_950 || both.Load() < 3 {
			t.Errorf("%d were served by the fast rate alone, and %d by both", served.Load(), both.Load())
		}
	})
}

func TestAKeysBacklogHoldsBackNoPermits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		users, p := newTable(t, Pacer(1, time.Second, 0), WithKeys(10)), newPermits(t, 1)
		is(t, p.TryAcquire(1), nil)
		var backlog []*call
		for range 3 {
			backlog = append(backlog, beginAll(t, users.Key("a").Claim(1), p.Claim(1)))
		}
		for i, c := range backlog {
			is(t, p.Release(1), nil)
			synctest.Wait()
			if i > 0 {
				is(t, third(TryAcquireAll(users.Key(string(rune('a'+i))).Claim(1), p.Claim(1))), nil)
				is(t, p.Release(1), nil)
			}
			c.ends(t, time.Duration(i)*time.Second, nil)
		}
		isIdle(t, waitq.Of(p.state))
		isIdle(t, waitq.Of(users.state))
	})
}

func TestAKeysBacklogDoesNotFillASharedQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		users, shared := newTable(t, Pacer(1, time.Minute, 0), WithKeys(10)), newLimiter(t, Pacer(1, time.Second, 0))
		equal(t, shared.Allow(), true)
		for range 10 {
			beginAll(t, users.Key("a").Claim(1), shared.Claim(1))
		}
		is(t, third(WaitAll(within(t, 2*time.Second+1), users.Key("b").Claim(1), shared.Claim(1))), nil)
	})
}

func TestWaitAllKeepsAPacersRate(t *testing.T) {
	const gap = 100 * time.Microsecond
	for _, callers := range []int{1, 4, 200} {
		synctest.Test(t, func(t *testing.T) {
			clock := WithClock(lateBy(ms))
			pacer, p := newLimiter(t, Pacer(1, gap, 0), clock), newPermits(t, 1000)
			key := newTable(t, FixedWindow(1e6, time.Hour), WithKeys(10), clock).Key("k")
			var served atomic.Int32
			start := time.Now()
			stop := crowd(t, callers, func(ctx context.Context) {
				if third(WaitAll(ctx, key.Claim(1), pacer.Claim(1), p.Claim(1))) == nil {
					if n := served.Add(1); time.Duration(n-1)*gap > time.Since(start) {
						t.Errorf("%d calls passed in %v", n, time.Since(start))
					}
					is(t, p.Release(1), nil)
				}
			})
			time.Sleep(time.Second)
			if stop(); served.Load() < 9900 {
				t.Errorf("%d callers got %d", callers, served.Load())
			}
		})
	}
}

// Its look finds room on each, but the two claims share one budget.
func TestWaitAllDoesNotSpinOnClaimsThatShareABudget(t *testing.T) {
	open := openers(t, 2, TokenBucket(2, time.Second), false)
	synctest.Test(t, func(t *testing.T) {
		targets, _ := open(nil)
		is(t, second(targets[0].TryAcquire(1)), nil)
		beginAll(t, targets[0].Claim(1), targets[1].Claim(1)).ends(t, 500*ms, nil)
	})
}

func TestTheCostInAQueueCanPassA32BitInt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const large = 2_000_000_000
		l := newLimiter(t, TokenBucket(large, time.Second))
		equal(t, l.AllowN(large), true)
		for i, c := range []*call{l.begin(t, large), l.begin(t, large), beginAll(t, l.Claim(large))} {
			c.ends(t, time.Duration(i+1)*time.Second, nil)
		}
	})
}

func TestWaitAllLetsAHolderOfOnePermitHaveTheOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b := newPermits(t, 1), newPermits(t, 1)
		is(t, a.TryAcquire(1), nil)
		all := beginAll(t, a.Claim(1), b.Claim(1))
		for _, turn := range [][2]*Permits{{b, a}, {a, b}} { // It is passed on a, so it then holds back b.
			is(t, turn[0].TryAcquire(1), nil)
			is(t, turn[1].Release(1), nil)
			synctest.Wait()
		}
		usage, _ := b.Usage()
		equal(t, usage, Usage{Limit: 1})
		begin(t, func(ctx context.Context) error { return b.Acquire(ctx, 1) }).ends(t, 10*ms, nil)
		is(t, b.Release(1), nil)
		is(t, a.Release(1), nil)
		all.ends(t, 10*ms, nil)
	})
}

func TestAProcessWhoseWaitersAllGiveUpTakesLittleFromAnother(t *testing.T) {
	for _, n := range []int{1, 10} {
		open := openers(t, 2, tenASecond, false)
		synctest.Test(t, func(t *testing.T) {
			targets, _ := open(nil)
			var served atomic.Int32
			crowd(t, 1, func(ctx context.Context) {
				if targets[0].Wait(ctx) == nil {
					served.Add(1)
				}
			}, func(ctx context.Context) {
				ctx, cancel := context.WithCancel(ctx)
				defer cancel()
				time.AfterFunc(101*ms, cancel) // By then the other has booked behind it.
				if targets[1].WaitN(ctx, n) == nil {
					served.Add(int32(n))
				}
				time.Sleep(time.Duration(n)*100*ms + 133*ms)
			})
			if time.Sleep(100 * time.Second); served.Load() < 970 {
				t.Errorf("at a cost of %d, %d were served of 1,010", n, served.Load())
			}
		})
	}
}

func TestWaitAllIsServedAmongCallersWhoChargeAfterwards(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b := newLimiter(t, tenASecond), newLimiter(t, tenASecond)
		for _, l := range []*Limiter{a, b} {
			crowd(t, 1, func(ctx context.Context) {
				if l.Wait(ctx) == nil {
					is(t, l.Charge(9), nil)
				}
			})
			time.Sleep(500 * ms)
		}
		beginAll(t, a.Claim(1), b.Claim(1)).endsWithin(t, 10*time.Second)
	})
}

func TestAQueueDoesNotHideThatClaimsAreOnTwoClocks(t *testing.T) {
	whenEmpty(t, tenASecond, func(t *testing.T, b target, _ func(Quota) error) {
		waiter, other := b.begin(t, 1), newLimiter(t, tenASecond, WithClock(lateBy(0)))
		is(t, third(TryAcquireAll(b.Claim(1), other.Claim(1))), ErrOtherClock)
		waiter.ends(t, 100*ms, nil)
	})
}
