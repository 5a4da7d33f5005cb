//go:build go1.25

package rate_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"example.com/pawl/rate"
)

const ms = time.Millisecond

type outcome struct {
	err  error
	took time.Duration
}

// begin returns once the wait has blocked or ended.
func begin(t *testing.T, lim *rate.Limiter, n int) (<-chan outcome, func()) {
	ctx, cancel := context.WithCancel(t.Context())
	done, start := make(chan outcome, 1), time.Now()
	go func() {
		err := lim.WaitN(ctx, n)
		done <- outcome{err, time.Since(start).Round(time.Microsecond)}
	}()
	synctest.Wait()
	return done, func() { cancel(); synctest.Wait() }
}

func empty(limit rate.Limit, burst int) *rate.Limiter {
	lim := rate.NewLimiter(limit, burst)
	lim.AllowN(time.Now(), burst)
	return lim
}

func TestOverlappingReserveAndCancelKeepTheRate(t *testing.T) {
	lim, now := rate.NewLimiter(100, 10), past
	var holding [4]*rate.Reservation
	admitted := 0
	for turn := 0; now.Sub(past) < 2*time.Second; turn++ { // At any time, three of the four have not cancelled yet.
		if r := holding[turn%4]; r != nil {
			r.CancelAt(now)
		}
		r := lim.ReserveN(now, 1)
		if holding[turn%4] = r; r.DelayFrom(now) == 0 {
			admitted, holding[turn%4] = admitted+1, nil
		}
		now = now.Add(13 * time.Microsecond)
	}
	if admitted < 200 || admitted > 210 {
		t.Errorf("%d were admitted, of 210", admitted)
	}
}

func TestACancelledLargeWaitHoldsNobodyUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lim := empty(100, 10_000)
		large, cancel := begin(t, lim, 10_000)
		behind, _ := begin(t, lim, 1)
		expect(t, "Tokens", lim.Tokens(), -10_001)
		cancel()
		next, _ := begin(t, lim, 1)
		expect(t, "the large one", <-large, outcome{context.Canceled, 0})
		expect(t, "the one behind", <-behind, outcome{nil, 10 * ms})
		expect(t, "the next", <-next, outcome{nil, 20 * ms})
	})
}

func TestACancelledLargeReservationHoldsNobodyUp(t *testing.T) {
	for _, changes := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			lim := empty(100, 10_000)
			large, small := lim.ReserveN(time.Now(), 10_000), lim.Reserve()
			waiter, _ := begin(t, lim, 1)
			if changes {
				lim.SetBurst(10_001)
			}
			large.Cancel()
			expect(t, "the waiter", (<-waiter).took <= 20*ms, true)
			expect(t, "the other keeps its time", small.Delay() > 99*time.Second, true)
			time.Sleep(time.Second)
			expect(t, "what came meanwhile", lim.AllowN(time.Now(), 99), true)
			expect(t, "more than that", lim.AllowN(time.Now(), 2), false)
		})
	}
}

func TestWaitersFollowAChange(t *testing.T) {
	for name, c := range map[string]struct {
		from          rate.Limit
		change        func(*rate.Limiter)
		first, second time.Duration
	}{
		"raised from 0": {0, func(lim *rate.Limiter) { lim.SetLimit(10) }, 1400 * ms, 1500 * ms},
		"raised":        {1, func(lim *rate.Limiter) { lim.SetLimit(10) }, 1300 * ms, 1400 * ms},
		"lowered":       {2, func(lim *rate.Limiter) { lim.SetLimit(1) }, 3 * time.Second, 4 * time.Second},
		"lifted":        {0, func(lim *rate.Limiter) { lim.SetLimit(rate.Inf) }, time.Second, time.Second},
		"a small burst": {1, func(lim *rate.Limiter) { lim.SetBurst(1) }, 4 * time.Second, 5 * time.Second},
		"a refund":      {1, func(lim *rate.Limiter) { lim.AllowN(time.Now(), -2) }, 2 * time.Second, 3 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			lim := empty(c.from, 4)
			first, _ := begin(t, lim, 4)
			second, _ := begin(t, lim, 1)
			time.Sleep(time.Second)
			c.change(lim)
			expect(t, name, <-first, outcome{nil, c.first})
			expect(t, name, <-second, outcome{nil, c.second})
		})
	}
}

func TestEveryCallStaysBehindTheWaiters(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lim := empty(10, 10)
		first, _ := begin(t, lim, 2)
		second, _ := begin(t, lim, 10)
		expect(t, "Reserve", lim.Reserve().Delay().Round(time.Microsecond), 1300*ms)
		third, _ := begin(t, lim, 1)
		short, stop := context.WithTimeout(t.Context(), 1499*ms)
		defer stop()
		expect(t, "Wait", lim.Wait(short).Error(), "rate: Wait(n=1) would exceed context deadline")
		for range 149 {
			time.Sleep(10 * ms)
			expect(t, "Allow", lim.Allow() || lim.AllowN(time.Now(), 1), false)
		}
		expect(t, "the first", <-first, outcome{nil, 200 * ms})
		expect(t, "the second", <-second, outcome{nil, 1200 * ms})
		expect(t, "the third", <-third, outcome{nil, 1400 * ms})
	})
}
