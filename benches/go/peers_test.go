package benches

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/sethvargo/go-limiter/memorystore"
	"github.com/throttled/throttled/v2"
	"github.com/throttled/throttled/v2/store/memstore"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
)

func (w work) rate() rate.Limit { return rate.Limit(float64(w.limit) / w.period().Seconds()) }

func (r *run) rateLimiter() *rate.Limiter {
	l := rate.NewLimiter(r.rate(), r.burst())
	r.fill(func(_ string, now time.Time) bool { return l.AllowN(now, 1) })
	return l
}

func onRate(operation func(*rate.Limiter) call) func(*run) loop {
	return func(r *run) loop { return r.each(operation(r.rateLimiter())) }
}

func rateAllow(r *run) loop {
	l, step := r.rateLimiter(), r.step()
	if r.ownClock {
		return func(_, n int) int { return repeat(n, func() bool { return l.Allow() }) }
	}
	return func(first, n int) int {
		now := r.at(first, step)
		return repeat(n, func() bool { return l.AllowN(now, 1) })
	}
}

func rateWait(l *rate.Limiter) call {
	return func(string, time.Time) bool { return l.Wait(ctx) == nil }
}

func rateMap(r *run) loop {
	var lock sync.Mutex
	limiters := make(map[string]*rate.Limiter, r.keys)
	return r.allowing(func(key string, _ time.Time) bool {
		lock.Lock()
		l := limiters[key]
		if l == nil {
			l = rate.NewLimiter(r.rate(), r.burst())
			limiters[key] = l
		}
		lock.Unlock()
		return l.Allow()
	})
}

func rateSyncMap(r *run) loop {
	var limiters sync.Map
	return r.allowing(func(key string, _ time.Time) bool {
		l, found := limiters.Load(key)
		if !found {
			l, _ = limiters.LoadOrStore(key, rate.NewLimiter(r.rate(), r.burst()))
		}
		return l.(*rate.Limiter).Allow()
	})
}

func goLimiter(r *run) loop {
	store := must(memorystore.New(&memorystore.Config{Tokens: uint64(r.burst()), Interval: r.period(), DisablePurge: true}))
	return r.allowing(func(key string, _ time.Time) bool {
		_, _, _, ok, err := store.Take(context.Background(), key)
		return must(ok, err)
	})
}

func throttledKeys(r *run) loop {
	store := must(memstore.NewCtx(0)) // With no bound it keeps no list of recent keys, and is faster.
	quota := throttled.RateQuota{MaxRate: throttled.PerDuration(r.limit, r.period()), MaxBurst: r.burst() - 1}
	limiter := must(throttled.NewGCRARateLimiterCtx(store, quota))
	limiter.SetMaxCASAttemptsLimit(math.MaxInt)
	return r.allowing(func(key string, _ time.Time) bool {
		limited, _, err := limiter.RateLimitCtx(context.Background(), key, 1)
		return must(!limited, err)
	})
}

func channel(r *run) loop {
	held := make(chan struct{}, r.limit)
	take := func() bool {
		select {
		case held <- struct{}{}:
			return true
		default:
			return false
		}
	}
	release := func() bool { _, ok := <-held; return ok }
	repeat(r.used(), take)
	return func(_, n int) int { return repeat(n, func() bool { return take() && release() }) }
}

func xSync(r *run) loop {
	held := semaphore.NewWeighted(int64(r.limit))
	release := func() bool { held.Release(1); return true }
	held.TryAcquire(int64(r.used()))
	return func(_, n int) int { return repeat(n, func() bool { return held.TryAcquire(1) && release() }) }
}
