//go:build go1.25

package pawl

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"example.com/pawl/internal/waitq"
)

const ms = time.Millisecond

// call is a wait running in a bubble.
type call struct {
	cancel func()
	done   chan struct{}
	err    error
	took   time.Duration
}

// begin returns once wait has blocked or ended.
func begin(t *testing.T, wait func(context.Context) error) *call {
	ctx, cancel := context.WithCancel(t.Context())
	c, start := &call{cancel: cancel, done: make(chan struct{})}, time.Now()
	go func() {
		c.err = wait(ctx)
		c.took = time.Since(start)
		close(c.done)
	}()
	synctest.Wait()
	return c
}

func (b target) begin(t *testing.T, n int) *call {
	return begin(t, func(ctx context.Context) error { return b.WaitN(ctx, n) })
}

func (c *call) ends(t *testing.T, after time.Duration, err error) {
	t.Helper()
	<-c.done
	is(t, c.err, err)
	equal(t, c.took, after)
}

func within(t *testing.T, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

// whenEmpty runs test in a bubble on a limiter and on a key, each with nothing left.
func whenEmpty(t *testing.T, quota Quota, test func(t *testing.T, b target, setQuota func(Quota) error)) {
	for _, kind := range []string{"limiter", "key", "rule"} {
		t.Run(kind, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				l, table := newLimiter(t, quota), newTable(t, quota, WithKeys(10), WithRules(1))
				b, setQuota := table.Key("k").target, table.SetQuota
				switch kind {
				case "limiter":
					b, setQuota = l.target, l.SetQuota
				case "rule":
					setQuota = table.Key("k").SetQuota
					is(t, setQuota(quota), nil)
				}
				for second(b.TryAcquire(1)) == nil {
				}
				test(t, b, setQuota)
				isIdle(t, waitq.Of(b.state))
			})
		})
	}
}

func isIdle(t *testing.T, queues *waitq.Set) {
	t.Helper()
	equal(t, queues.IsIdle(), true)
}

var tenASecond = TokenBucket(10, time.Second)

func TestErrorsCannotBeToldApart(t *testing.T) {
	whenEmpty(t, TokenBucket(1, time.Second), func(t *testing.T, b target, _ func(Quota) error) {
		err := b.Wait(within(t, 100*ms))
		is(t, err, ErrDeadline)
		is(t, err, context.DeadlineExceeded)
		is(t, b.WaitN(t.Context(), 2), ErrNever)
		is(t, b.WaitN(t.Context(), -1), ErrNegative)
		b.begin(t, 1).ends(t, time.Second, nil)
	})
	is(t, new(Limiter).Wait(t.Context()), ErrUninitialized)
	is(t, second(new(Limiter).Take(t.Context())), ErrUninitialized)
	is(t, new(Permits).Acquire(t.Context(), 1), ErrUninitialized)
}

func TestCancellationIgnored(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	p, l := newPermits(t, 1), newLimiter(t, TokenBucket(1, time.Hour))
	is(t, p.Acquire(ctx, 1), context.Canceled)
	is(t, l.Wait(ctx), context.Canceled)
	is(t, second(l.Take(ctx)), context.Canceled)
	is(t, third(WaitAll(ctx, l.Claim(1), p.Claim(1))), context.Canceled)
	is(t, third(TryAcquireAll(l.Claim(1), p.Claim(1))), nil)
}

func TestWaitersKeepTheirOrder(t *testing.T) {
	whenEmpty(t, tenASecond, func(t *testing.T, b target, _ func(Quota) error) {
		large, small := b.begin(t, 10), b.begin(t, 1)
		time.Sleep(500 * ms)
		is(t, second(b.TryAcquire(1)), ErrLimited) // It must leave room for the waiters.
		large.ends(t, time.Second, nil)
		small.ends(t, 1100*ms, nil)
	})
	for _, quota := range []Quota{FixedWindow(10, time.Second), SlidingWindow(10, time.Second)} {
		whenEmpty(t, quota, func(t *testing.T, b target, _ func(Quota) error) {
			first, large := b.begin(t, 1), b.begin(t, 10)
			first.ends(t, time.Second, nil)
			is(t, b.Wait(within(t, ms)), context.DeadlineExceeded) // There is room, but not its turn.
			large.ends(t, 2*time.Second, nil)
		})
	}
}

func TestCancelledWaitersHoldNobodyUp(t *testing.T) {
	whenEmpty(t, tenASecond, func(t *testing.T, b target, setQuota func(Quota) error) {
		first, middle, last := b.begin(t, 10), b.begin(t, 10), b.begin(t, 2)
		time.Sleep(100 * ms)
		is(t, setQuota(tenASecond.WithQueue(100)), nil)
		middle.cancel()
		first.cancel()
		first.ends(t, 100*ms, context.Canceled)
		last.ends(t, 200*ms, nil)
	})
}

func TestDeadlineAndQueueCountTheCostAhead(t *testing.T) {
	whenEmpty(t, tenASecond.WithQueue(21), func(t *testing.T, b target, _ func(Quota) error) {
		b.begin(t, 10)
		b.begin(t, 10)
		start := time.Now()
		is(t, b.WaitN(t.Context(), 2), ErrQueueFull)
		is(t, b.Wait(within(t, 2100*ms)), ErrDeadline)
		equal(t, time.Since(start), 0)
		is(t, b.Wait(within(t, 2100*ms+1)), nil)
	})
}

func TestChangesRetimeTheFirstWaiter(t *testing.T) {
	quota := func(limit int) func(target, func(Quota) error) error {
		return func(_ target, set func(Quota) error) error { return set(TokenBucket(limit, time.Second).WithBurst(10)) }
	}
	for name, c := range map[string]struct {
		change       func(target, func(Quota) error) error
		alone, ahead time.Duration // When the first waiter ends: as the last booking, and with 1 reserved behind it.
		err          error
	}{
		"faster":  {quota(100), 550 * ms, 550 * ms, nil},
		"slower":  {quota(1), 5500 * ms, 5500 * ms, nil},
		"same":    {quota(10), 1000 * ms, 1000 * ms, nil},
		"stopped": {quota(0), 500 * ms, 500 * ms, ErrNever},
		"reset":   {func(b target, _ func(Quota) error) error { return b.Reset() }, 500 * ms, 500 * ms, nil},
		"refund":  {func(b target, _ func(Quota) error) error { return b.Refund(3, time.Now()) }, 700 * ms, 800 * ms, nil},
		"charge":  {func(b target, _ func(Quota) error) error { return b.Charge(3) }, 1300 * ms, 1000 * ms, nil},
	} {
		t.Run(name, func(t *testing.T) {
			for behind, want := range []time.Duration{c.alone, c.ahead} {
				whenEmpty(t, tenASecond, func(t *testing.T, b target, setQuota func(Quota) error) {
					first := b.begin(t, 10)
					_, err := b.Reserve(behind, Forever)
					is(t, err, nil)
					time.Sleep(500 * ms)
					is(t, c.change(b, setQuota), nil)
					<-first.done
					is(t, first.err, c.err)
					if late := first.took - want; late < 0 || late > time.Microsecond { // A change rounds against the caller.
						t.Errorf("took %v, want %v", first.took, want)
					}
				})
			}
		})
	}
}

func TestCancelOfAReservationWakes(t *testing.T) {
	whenEmpty(t, tenASecond, func(t *testing.T, b target, _ func(Quota) error) {
		r, _ := b.Reserve(10, Forever)
		first := b.begin(t, 1)
		is(t, second(b.Cancel(&r)), nil)
		first.ends(t, 100*ms, nil)
	})
}

func TestRulesWakeAndKeysAreCopied(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hourly := FixedWindow(1, time.Hour)
		table := newTable(t, hourly, WithKeys(10), WithRules(1))
		table.Key("a").Allow()
		for _, change := range []func() error{
			func() error { return table.Set("a", hourly) },
			func() error { return table.Del("a") },
			func() error { return table.Add("a", FixedWindow(2, time.Hour)) },
		} {
			key := []byte("a")
			first := table.KeyBytes(key).begin(t, 1)
			key[0] = 'b'
			is(t, change(), nil)
			first.ends(t, 0, nil)
		}
	})
}

// manualClock moves only when told to, and fires its timers then.
type manualClock struct {
	mu     sync.Mutex
	now    time.Time
	timers map[*func()]time.Time
}

func newManualClock() *manualClock {
	return &manualClock{now: time.Unix(1e9, 0), timers: map[*func()]time.Time{}}
}

func (c *manualClock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now
}

func (c *manualClock) AfterFunc(d time.Duration, f func()) func() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.timers[&f] = c.now.Add(d)
	return func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		_, pending := c.timers[&f]
		delete(c.timers, &f)
		return pending
	}
}

func (c *manualClock) advance(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.now = c.now.Add(d)
	for f, at := range c.timers {
		if !at.After(c.now) {
			delete(c.timers, f)
			(*f)()
		}
	}
}

func TestAClockSuppliesTimers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clock := newManualClock()
		l := newLimiter(t, Pacer(1, time.Hour, 0), WithClock(clock))
		l.Allow()
		first, next := l.begin(t, 1), l.begin(t, 1)
		equal(t, len(clock.timers), 1)
		clock.advance(2 * time.Hour)
		first.ends(t, 0, nil)
		next.ends(t, 0, nil)
	})
}

func TestCancelledWaitsLeakNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // A bubble fails if a goroutine is left.
		clock := newManualClock()
		l, p := newLimiter(t, tenASecond, WithClock(clock)), newPermits(t, 2)
		k := newTable(t, SlidingWindow(1, time.Hour), WithKeys(10), WithClock(clock)).Key("k")
		is(t, third(TryAcquireAll(l.Claim(10), p.Claim(1), k.Claim(1))), nil)
		for range 1000 {
			ctx, cancel := context.WithCancel(t.Context())
			var group sync.WaitGroup
			for range 25 {
				group.Go(func() { is(t, l.Wait(ctx), context.Canceled) })
				group.Go(func() { is(t, k.Wait(ctx), context.Canceled) })
				group.Go(func() { is(t, p.Acquire(ctx, 2), context.Canceled) })
				group.Go(func() { is(t, third(WaitAll(ctx, l.Claim(1), p.Claim(1))), context.Canceled) })
			}
			synctest.Wait()
			cancel()
			group.Wait()
		}
		for _, queues := range []*waitq.Set{waitq.Of(l.state), waitq.Of(k.state), waitq.Of(p.state)} {
			isIdle(t, queues)
		}
		usage, _ := p.Usage()
		balance, _ := l.Balance()
		equal(t, usage.Held, 1)
		equal(t, balance.Ticks, 0)
		equal(t, len(clock.timers), 0)
	})
}

func TestAWaitThatNeedNotWaitAllocatesNothing(t *testing.T) {
	quota, ctx := TokenBucket(1e6, time.Second), t.Context()
	l, table, p := newLimiter(t, quota), newTable(t, quota, WithKeys(10)), newPermits(t, 1e6)
	equal(t, testing.AllocsPerRun(100, func() {
		key := [...]byte{'k'}
		is(t, l.Wait(ctx), nil)
		is(t, second(l.Take(ctx)), nil)
		is(t, table.KeyBytes(key[:]).Wait(ctx), nil)
		is(t, p.Acquire(ctx, 1), nil)
		is(t, third(WaitAll(ctx, l.Claim(1), p.Claim(1))), nil)
	}), 0)
}

func TestANewBoundAppliesToAQueueInUse(t *testing.T) {
	whenEmpty(t, tenASecond, func(t *testing.T, b target, setQuota func(Quota) error) {
		first := b.begin(t, 5)
		is(t, setQuota(tenASecond.WithQueue(5)), nil)
		is(t, b.Wait(t.Context()), ErrQueueFull)
		<-first.done
	})
}
