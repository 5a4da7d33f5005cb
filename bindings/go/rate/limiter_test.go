//go:build go1.25

package rate_test

import (
	"context"
	"errors"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"example.com/pawl/rate"
)

var past = time.Date(1999, time.March, 1, 0, 0, 0, 0, time.UTC)

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestZeroValue(t *testing.T) {
	var lim rate.Limiter
	expect(t, "Allow", lim.Allow(), false)
	expect(t, "Delay", lim.Reserve().Delay(), rate.InfDuration)
	expect(t, "Tokens", lim.Tokens(), 0)
	lim.SetLimitAt(past, 2)
	lim.SetBurstAt(past, 5)
	expect(t, "at once", lim.AllowN(past, 1), false)
	expect(t, "a second later", lim.AllowN(past.Add(time.Second), 2), true)
}

func TestTokensAreNeverLate(t *testing.T) {
	for _, interval := range []time.Duration{7, 333 * time.Millisecond, 3 * time.Second, 24 * time.Hour} {
		lim := rate.NewLimiter(rate.Every(interval), 1)
		for i := range time.Duration(1000) {
			due := past.Add(i * interval)
			if i > 0 && lim.AllowN(due.Add(-2), 1) || !lim.AllowN(due, 1) {
				t.Fatalf("every %v: token %d is early or late", interval, i)
			}
		}
	}
}

func TestRatesThatNeverRefill(t *testing.T) {
	for _, limit := range []rate.Limit{0, -1, 1e-11, rate.Limit(math.NaN())} {
		lim := rate.NewLimiter(limit, 2)
		expect(t, "the burst", lim.AllowN(time.Time{}, 2), true)
		expect(t, "two thousand years later", lim.Allow(), false)
		r := lim.Reserve()
		expect(t, "OK", r.OK(), true)
		expect(t, "Delay", r.Delay(), rate.InfDuration)
	}
}

func TestRatesTooHighToCount(t *testing.T) {
	for _, limit := range []rate.Limit{1e11, 1e300, rate.Limit(math.Inf(1)), rate.Inf} {
		lim := rate.NewLimiter(1, 2)
		lim.AllowN(past, 2)
		lim.SetLimitAt(past, limit)
		expect(t, "within the burst", lim.AllowN(past, 2) && lim.Allow(), true)
		expect(t, "over the burst", lim.AllowN(past, 3), limit == rate.Inf)
		expect(t, "Delay", lim.Reserve().Delay(), 0)
		lim.SetLimitAt(past, 1)
		expect(t, "full afterwards", lim.AllowN(past, 2), true)
		expect(t, "counting afterwards", lim.AllowN(past, 1), false)
	}
}

func TestOddCostsAndTimes(t *testing.T) {
	lim := rate.NewLimiter(1, 3)
	lim.AllowN(past, 3)
	expect(t, "a negative cost", lim.AllowN(past, -1) && lim.ReserveN(past, -1).OK(), true)
	expect(t, "its refund", lim.TokensAt(past), 2)
	expect(t, "an older time", lim.AllowN(past.Add(-time.Hour), 2), true)
	expect(t, "no refill from it", lim.AllowN(past, 1), false)
	expect(t, "a negative burst", rate.NewLimiter(1, -1).Allow(), false)
	expect(t, "a huge burst", rate.NewLimiter(1, math.MaxInt).AllowN(past, 1<<30), true)
}

func TestOutlivesTheCoresRange(t *testing.T) {
	for _, years := range []int{20, 200, 2000} {
		lim := rate.NewLimiter(5e10, 100)
		for i := range 4 {
			at := past.AddDate(i*years, 0, 0)
			if i%2 == 0 {
				expect(t, "AllowN", lim.AllowN(at, 100), true)
			} else {
				expect(t, "DelayFrom", lim.ReserveN(at, 100).DelayFrom(at), 0)
			}
			expect(t, "beyond the burst", lim.AllowN(at, 2), false)
		}
	}
}

// The limiter is made and set up outside the bubble, as one in a package variable is.
func TestWait(t *testing.T) {
	outside := rate.NewLimiter(20, 2)
	outside.SetLimit(10)
	outside.Tokens()
	synctest.Test(t, func(t *testing.T) {
		lim, start := outside, time.Now()
		for range 5 {
			expect(t, "Wait", lim.Wait(t.Context()), nil)
		}
		expect(t, "time taken", time.Since(start), 300*time.Millisecond)
		expect(t, "over the burst", lim.WaitN(t.Context(), 3).Error(), "rate: Wait(n=3) exceeds limiter's burst 2")

		short, stop := context.WithTimeout(t.Context(), 99*time.Millisecond)
		defer stop()
		expect(t, "past the deadline", lim.Wait(short).Error(), "rate: Wait(n=1) would exceed context deadline")

		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(50*time.Millisecond, cancel)
		expect(t, "cancelled", errors.Is(lim.WaitN(ctx, 2), context.Canceled), true)
		expect(t, "nothing was kept", lim.Reserve().Delay(), 50*time.Millisecond)
		time.Sleep(time.Second)
		expect(t, "cancelled beforehand", errors.Is(lim.Wait(ctx), context.Canceled), true)
		expect(t, "Tokens", lim.Tokens(), 2)
	})
}

func TestStaleReadingsNeverRefuse(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("its clock ticks too seldom to refill the bucket")
	}
	// A token comes back within a nanosecond, so only a stale reading can find the bucket short.
	lim := rate.NewLimiter(1e10, 64)
	var group sync.WaitGroup
	var refused atomic.Int64
	for range 4 {
		group.Go(func() {
			for range 50_000 {
				if !lim.Allow() {
					refused.Add(1)
				}
			}
		})
	}
	group.Wait()
	expect(t, "refusals", refused.Load(), 0)
}

func TestSettersMintNothing(t *testing.T) {
	const burst = 5000
	lim := rate.NewLimiter(1e-6, burst)
	var group sync.WaitGroup
	var passed atomic.Int64
	for g := range 4 {
		group.Go(func() {
			for i := range burst {
				if lim.Allow() {
					passed.Add(1)
				}
				lim.SetLimit(rate.Limit(g+1) * 1e-6)
				lim.SetBurst(burst + i%2)
			}
		})
	}
	group.Wait()
	// Each change rounds the balance down, which can cost the last token.
	if n := passed.Load(); n != burst && n != burst-1 {
		t.Errorf("%d passed, from a burst of %d", n, burst)
	}
}

func TestSometimes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for want, s := range map[string]*rate.Sometimes{
			"x.......": {},
			"xxx.....": {First: 3},
			"x..x..x.": {Every: 3},
			"x...x...": {Interval: 4 * time.Second},
			"xx..xx..": {First: 2, Every: 5, Interval: 3 * time.Second},
		} {
			got := []byte("........")
			for i := range got {
				s.Do(func() { got[i] = 'x' })
				time.Sleep(time.Second)
			}
			expect(t, "runs", string(got), want)
		}
	})
}
