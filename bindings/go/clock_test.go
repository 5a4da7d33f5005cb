//go:build go1.25

package pawl

import (
	"testing"
	"testing/synctest"
	"time"
)

type clockFunc func() time.Time

func (f clockFunc) Now() time.Time { return f() }

// stallingClock can run a rival's call between a reading and the decision that uses it.
type stallingClock struct {
	now   time.Time
	reads int
	stall func()
}

func (c *stallingClock) Now() time.Time {
	c.reads++
	reading := c.now
	if stall := c.stall; stall != nil {
		c.stall = nil
		stall()
	}
	return reading
}

// takeOne returns the calls that can be refused under quota.
func takeOne(quota Quota) map[string]func(taker) bool {
	calls := map[string]func(taker) bool{
		"Allow":         func(l taker) bool { return l.allow() },
		"TryAcquire":    func(l taker) bool { return second(l.TryAcquire(1)) == nil },
		"Peek":          func(l taker) bool { return second(l.Peek(1)) == nil },
		"TryAcquireAll": func(l taker) bool { return third(TryAcquireAll(l.Claim(1))) == nil },
		"TryAcquireAll of two": func(l taker) bool {
			permits, _ := NewPermits(1)
			return third(TryAcquireAll(permits.Claim(1), l.Claim(1))) == nil
		},
	}
	if quota.Algorithm == AlgorithmTokenBucket {
		calls["AcquireUpTo"] = func(l taker) bool { n, _, _ := l.AcquireUpTo(1); return n == 1 }
		calls["Reserve"] = func(l taker) bool { _, err := l.Reserve(1, 0); return err == nil }
	}
	return calls
}

// taker is a limiter or a key.
type taker struct {
	target
	allow    func() bool
	setQuota func(Quota) error
}

// eachTaker runs test on a limiter, on a key and on a key with a rule, each with a clock of its own.
func eachTaker(t *testing.T, quota Quota, test func(*testing.T, taker, *stallingClock)) {
	t.Run("limiter", func(t *testing.T) {
		clock := new(stallingClock)
		l := newLimiter(t, quota, WithClock(clock))
		test(t, taker{l.target, l.Allow, l.SetQuota}, clock)
	})
	for _, name := range []string{"key", "rule"} {
		t.Run(name, func(t *testing.T) {
			clock := new(stallingClock)
			k := newTable(t, quota, WithClock(clock), WithKeys(1), WithRules(1)).Key("k")
			if name == "rule" {
				is(t, k.SetQuota(quota), nil)
			}
			test(t, taker{k.target, k.Allow, k.SetQuota}, clock)
		})
	}
}

func TestStaleReadingDoesNotRefuse(t *testing.T) {
	for _, quota := range []Quota{TokenBucket(2, time.Second), FixedWindow(2, time.Second), SlidingWindow(2, time.Second), SlidingCounter(2, 900*ms)} {
		for name, take := range takeOne(quota) {
			eachTaker(t, quota, func(t *testing.T, l taker, clock *stallingClock) {
				is(t, second(l.TryAcquire(2)), nil)
				clock.stall = func() {
					clock.now = clock.now.Add(time.Second)
					equal(t, l.allow(), true)
				}
				if !take(l) {
					t.Errorf("%s of a %v refused the second of two", name, quota.Algorithm)
				}
			})
		}
	}
}

func TestStaleRefusalCountsFromTheSecondReading(t *testing.T) {
	clock := new(stallingClock)
	l := newLimiter(t, TokenBucket(1, time.Second), WithClock(clock))
	clock.stall = func() {
		clock.now = clock.now.Add(time.Millisecond)
		equal(t, l.Allow(), true)
	}
	d, err := l.TryAcquire(1)
	is(t, err, ErrLimited)
	equal(t, d, Decision{0, time.Second, time.Second})
}

func TestRefusalReadsTheClockAgainOnlyForABucketInATable(t *testing.T) {
	for _, quota := range everyRate(1, time.Second) {
		eachTaker(t, quota, func(t *testing.T, l taker, clock *stallingClock) {
			want := 1
			if l.state.IsTable() && quota.Algorithm == AlgorithmTokenBucket {
				want = 2
			}
			equal(t, l.allow(), true)
			for name, take := range takeOne(quota) {
				if clock.reads = 0; take(l) || clock.reads != want {
					t.Errorf("%s of a %v: want a refusal and %d readings, got %d", name, quota.Algorithm, want, clock.reads)
				}
			}
		})
	}
}

func TestExtremeTimesCreateNothing(t *testing.T) {
	l := newLimiter(t, TokenBucket(1e9, time.Second).WithBurst(1))
	equal(t, l.Allow(), true)
	equal(t, l.At(time.Time{}).Allow(), false)
	equal(t, l.At(time.Now().Add(-time.Hour)).Allow(), false)
}

func TestDefaultClockUnderSynctest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLimiter(t, TokenBucket(13, time.Second))
		equal(t, l.AllowN(13), true)
		time.Sleep(time.Second - 1)
		d, err := l.TryAcquire(13)
		is(t, err, ErrLimited)
		equal(t, d, Decision{12, 1, 1})
		time.Sleep(time.Nanosecond)
		equal(t, l.AllowN(13), true)

		r, err := l.Reserve(13, Forever)
		is(t, err, nil)
		equal(t, r.Delay(), time.Second)
		equal(t, time.Until(r.ReadyAt()), time.Second)
		is(t, l.Charge(4), nil)
		is(t, l.Refund(1, time.Now()), nil)
		b, err := l.Balance()
		is(t, err, nil)
		equal(t, b.Tokens(), -16)
		is(t, l.Reset(), nil)
		equal(t, l.At(time.Now()).AllowN(13), true)
	})
}

func TestWithStartReplaysThePast(t *testing.T) {
	start := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	l, err := NewLimiter(TokenBucket(10, time.Second), WithStart(start))
	is(t, err, nil)
	if !l.At(start).AllowN(10) || l.At(start).Allow() || !l.At(start.Add(time.Second)).AllowN(10) {
		t.Error("the bucket did not refill from its start")
	}
	refused, err := l.At(start.Add(time.Second)).Reserve(1, 0)
	is(t, err, ErrLimited)
	if got := refused.Decision().RetryAfter; got != 100*time.Millisecond {
		t.Errorf("a refused Reserve says to retry after %v", got)
	}
}

func TestStaleSetterMakesNoDebt(t *testing.T) {
	eachTaker(t, TokenBucket(1_000_000, time.Second).WithBurst(10), func(t *testing.T, l taker, clock *stallingClock) {
		clock.stall = func() {
			clock.now = clock.now.Add(time.Millisecond)
			equal(t, l.allow(), true)
		}
		is(t, l.setQuota(TokenBucket(10, time.Second)), nil)
		if d, _ := l.Peek(1); d.Remaining != 9 {
			t.Errorf("after one grant of 10: %+v", d)
		}
	})
}

func TestStaleReadingDoesNotRefuseClaims(t *testing.T) {
	clock, quota := new(stallingClock), TokenBucket(2, time.Second)
	l, other := newLimiter(t, quota, WithClock(clock)), newLimiter(t, quota, WithClock(clock))
	clock.stall = func() {
		clock.now = clock.now.Add(time.Millisecond)
		equal(t, l.Allow(), true)
	}
	is(t, third(TryAcquireAll(other.Claim(1), l.Claim(1))), nil)
}

func TestAFaultAfterAStaleRefusalHasNoDecision(t *testing.T) {
	clock := new(stallingClock)
	rules, err := NewRules(AlgorithmTokenBucket, 1, WithClock(clock))
	is(t, err, nil)
	is(t, rules.Add("k", TokenBucket(1, time.Second)), nil)
	equal(t, rules.Key("k").Allow(), true)
	clock.stall = func() {
		clock.now = clock.now.Add(time.Second)
		clock.stall = func() { is(t, rules.Del("k"), nil) }
	}
	d, err := rules.Key("k").TryAcquire(1)
	is(t, err, ErrNoKey)
	equal(t, d, Decision{})
}

// The distance to such a time does not fit a Duration.
func TestATimeInTheDistantPastReadsNoClock(t *testing.T) {
	clock := new(hookClock)
	l := newLimiter(t, TokenBucket(1, time.Hour), WithClock(clock))
	read := func() { t.Error("the clock was read") }
	clock.hook.Store(&read)
	_, err := l.At(time.Time{}).TryAcquire(1)
	is(t, err, nil)
}
