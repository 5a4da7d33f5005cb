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

var takeOne = map[string]func(*Limiter) bool{
	"Allow":       (*Limiter).Allow,
	"TryAcquire":  func(l *Limiter) bool { _, err := l.TryAcquire(1); return err == nil },
	"Peek":        func(l *Limiter) bool { _, err := l.Peek(1); return err == nil },
	"AcquireUpTo": func(l *Limiter) bool { n, _, _ := l.AcquireUpTo(1); return n == 1 },
	"Reserve":     func(l *Limiter) bool { _, err := l.Reserve(1, 0); return err == nil },
}

func TestStaleReadingDoesNotRefuse(t *testing.T) {
	for name, take := range takeOne {
		clock := new(stallingClock)
		l := newLimiter(t, TokenBucket(2, time.Second), WithClock(clock))
		clock.stall = func() {
			clock.now = clock.now.Add(time.Millisecond)
			equal(t, l.Allow(), true)
		}
		if !take(l) {
			t.Errorf("%s refused the second token of two", name)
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

func TestRefusalReadsTheClockOnce(t *testing.T) {
	for name, take := range takeOne {
		clock := new(stallingClock)
		l := newLimiter(t, TokenBucket(1, time.Second), WithClock(clock))
		equal(t, l.Allow(), true)
		clock.reads = 0
		if take(l) || clock.reads != 1 {
			t.Errorf("%s: want a refusal and 1 reading, got %d readings", name, clock.reads)
		}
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
	now, stall := time.Unix(0, 0), func() {}
	l, err := NewLimiter(TokenBucket(1_000_000, time.Second).WithBurst(10), WithClock(clockFunc(func() time.Time {
		defer stall()
		return now
	})))
	is(t, err, nil)
	stall = func() {
		now, stall = now.Add(time.Millisecond), func() {}
		l.Allow()
	}
	is(t, l.SetQuota(TokenBucket(10, time.Second)), nil)
	if d, _ := l.Peek(1); d.Remaining != 9 {
		t.Errorf("after one grant of 10: %+v", d)
	}
}
