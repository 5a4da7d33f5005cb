//go:build go1.25

package pawl

import (
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestClaimsMadeAtDifferentTimesShareAClock(t *testing.T) {
	check := func(t *testing.T, pass func(), options ...Option) {
		early := newLimiter(t, TokenBucket(5, time.Hour), options...)
		pass()
		late := newTable(t, TokenBucket(1, time.Hour), append(options, WithKeys(1))...).Key("a")
		is(t, third(TryAcquireAll(early.Claim(1), late.Claim(1))), nil)
		index, d, err := TryAcquireAll(early.Claim(1), late.Claim(1))
		is(t, err, ErrLimited)
		equal(t, index, 1)
		equal(t, d.RetryAfter > 59*time.Minute && d.RetryAfter <= time.Hour, true)
		equal(t, !late.Allow() && early.AllowN(4) && !early.Allow(), true)
	}
	check(t, func() {})
	check(t, func() {}, WithAlignedWindows())
	check(t, func() {}, WithClock(clockFunc(time.Now)))
	clock := new(stallingClock)
	check(t, func() { clock.now = clock.now.Add(1000 * time.Hour) }, WithClock(clock))
	synctest.Test(t, func(t *testing.T) { check(t, func() { time.Sleep(1000 * time.Hour) }) })
}

func TestBadClaims(t *testing.T) {
	start := time.Now()
	if runtime.GOOS != "linux" { // Only there does every start leave the system's clock.
		start = start.AddDate(200, 0, 0)
	}
	quota := TokenBucket(1, time.Hour)
	l := newLimiter(t, quota)
	on := func(option Option) Claim { return newLimiter(t, quota, option).Claim(1) }
	for _, c := range []struct {
		first, second Claim
		want          error
	}{
		{l.Claim(1), on(WithClock(new(stallingClock))), ErrOtherClock},
		{l.Claim(1), on(WithStart(start)), ErrOtherClock},
		{on(WithClock(new(stallingClock))), on(WithClock(new(stallingClock))), ErrOtherClock},
		{on(WithClock(clockFunc(time.Now))), on(WithClock(clockFunc(time.Now))), ErrOtherClock},
		{l.Claim(1), l.Claim(-1), ErrNegative},
		{l.Claim(1), Claim{}, ErrUninitialized},
		{l.Claim(1), new(Permits).Claim(1), ErrUninitialized},
	} {
		index, _, err := TryAcquireAll(c.first, c.second)
		is(t, err, c.want)
		equal(t, index, 1)
	}
	is(t, third(TryAcquireAll(make([]Claim, MaxClaims+1)...)), ErrTooManyClaims)
	is(t, third(TryAcquireAll()), nil)
	equal(t, l.Allow(), true)
}

func TestRacingClaimsStopAtTheTightestLimit(t *testing.T) {
	wide := newLimiter(t, TokenBucket(1e6, time.Hour))
	tight := newTable(t, SlidingWindow(1000, time.Hour), WithKeys(1)).Key("a")
	permits, err := NewPermits(1e6)
	is(t, err, nil)
	var passed atomic.Int64
	together(8, func() {
		for range 500 {
			if third(TryAcquireAll(wide.Claim(1), permits.Claim(1), tight.Claim(1))) == nil {
				passed.Add(1)
			}
		}
	})
	equal(t, passed.Load(), 1000)
	u, _ := permits.Usage()
	equal(t, u.Held, 1000)

	allocations := testing.AllocsPerRun(100, func() {
		onStack := [1]byte{'a'}
		key := (&Table{tight.state}).KeyBytes(onStack[:])
		_, _, keptError = TryAcquireAll(wide.Claim(1), permits.Claim(1), key.Claim(1))
	})
	is(t, keptError, ErrLimited)
	if Transport != "cgo" { // cgo has to pin the key, which moves it to the heap.
		equal(t, allocations, 0)
	}
}
