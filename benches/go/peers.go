package main

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/sethvargo/go-limiter/memorystore"
	"github.com/throttled/throttled/v2"
	"github.com/throttled/throttled/v2/store/memstore"
	"github.com/zeromicro/go-zero/core/syncx"
	"go.uber.org/ratelimit"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
)

func (p *plan) newRate() *rate.Limiter {
	return rate.NewLimiter(rate.Limit(float64(p.limit)/p.period.Seconds()), p.burst)
}

func xTimeRate(p *plan) loop {
	l, changed := p.newRate(), p.limits()
	p.fill(func(_ string, n int, now time.Time) bool { return l.AllowN(now, n) })
	switch {
	case p.op == "allow" && p.cost == 1:
		return func(first, n int) int {
			now := p.at(first)
			return repeat(n, func() bool { return l.AllowN(now, 1) })
		}
	case p.op == "allow@clock":
		return func(_, n int) int { return repeat(n, func() bool { return l.Allow() }) }
	}
	reserve := func(_ string, now time.Time) bool { return l.ReserveN(now, 1).DelayFrom(now) <= p.maxWait }
	if p.maxWait == 0 {
		// Its only way to book with a bound on the wait.
		reserve = func(_ string, now time.Time) bool { return l.AllowN(now, 1) }
	}
	wait := func(string, time.Time) bool { return l.Wait(ctx) == nil }
	return p.each(map[string]call{
		"allow":   func(_ string, now time.Time) bool { return l.AllowN(now, p.cost) },
		"reserve": reserve,
		"cancel": func(_ string, now time.Time) bool {
			booked := l.ReserveN(now, 1)
			booked.CancelAt(now)
			return booked.DelayFrom(now) <= p.maxWait
		},
		"balance":       func(_ string, now time.Time) bool { return l.TokensAt(now) == float64(p.burst) },
		"quota":         func(_ string, now time.Time) bool { l.SetLimitAt(now, rate.Limit(changed())); return true },
		"create":        func(_ string, now time.Time) bool { return keep(p.newRate()).AllowN(now, 1) },
		"reserve@clock": func(string, time.Time) bool { return l.Reserve().OK() },
		"wait@clock":    wait, "crowd": wait,
	}[p.op])
}

func uber(p *plan) loop {
	pacer := ratelimit.New(p.limit, ratelimit.WithSlack(p.burst-1))
	return p.each(func(string, time.Time) bool { return !pacer.Take().IsZero() })
}

// channel waits by a bare send, its fastest form: the others also look at a context.
func channel(p *plan) loop {
	held := make(chan struct{}, p.limit)
	try := func(held chan struct{}) bool {
		select {
		case held <- struct{}{}:
			return true
		default:
			return false
		}
	}
	release := func() bool { _, ok := <-held; return ok }
	repeat(p.fillCost, func() bool { return try(held) })
	return map[string]loop{
		"hold":   func(_, n int) int { return repeat(n, func() bool { return try(held) && release() }) },
		"wait":   func(_, n int) int { return repeat(n, func() bool { held <- struct{}{}; return release() }) },
		"create": p.each(func(string, time.Time) bool { return try(keep(make(chan struct{}, p.limit))) }),
	}[p.op]
}

func xSync(p *plan) loop {
	permits := semaphore.NewWeighted(int64(p.limit))
	release := func() bool { permits.Release(1); return true }
	permits.TryAcquire(int64(p.fillCost))
	return map[string]loop{
		"hold": func(_, n int) int { return repeat(n, func() bool { return permits.TryAcquire(1) && release() }) },
		"wait": func(_, n int) int {
			return repeat(n, func() bool { return permits.Acquire(ctx, 1) == nil && release() })
		},
		"create": p.each(func(string, time.Time) bool { return keep(semaphore.NewWeighted(int64(p.limit))).TryAcquire(1) }),
	}[p.op]
}

func goZero(p *plan) loop {
	permits := syncx.NewLimit(p.limit)
	repeat(p.fillCost, permits.TryBorrow)
	return map[string]loop{
		"hold": func(_, n int) int {
			return repeat(n, func() bool { return permits.TryBorrow() && permits.Return() == nil })
		},
		"create": p.each(func(string, time.Time) bool { return keep(syncx.NewLimit(p.limit)).TryBorrow() }),
	}[p.op]
}

// ownClock is the loop of a keyed peer that can only take 1, and reads its own clock.
func (p *plan) ownClock(allow call) loop {
	p.fill(func(key string, _ int, now time.Time) bool { return allow(key, now) })
	return p.each(allow)
}

func goLimiter(p *plan) loop {
	store := must(memorystore.New(&memorystore.Config{Tokens: uint64(p.burst), Interval: p.period, DisablePurge: true}))
	return p.ownClock(func(key string, _ time.Time) bool {
		_, _, _, ok, err := store.Take(context.Background(), key)
		return ok && err == nil
	})
}

func throttledKeys(p *plan) loop {
	store := must(memstore.NewCtx(0)) // With no bound it keeps no list of recent keys, and is faster.
	quota := throttled.RateQuota{MaxRate: throttled.PerDuration(p.limit, p.period), MaxBurst: p.burst - 1}
	limiter := must(throttled.NewGCRARateLimiterCtx(store, quota))
	limiter.SetMaxCASAttemptsLimit(math.MaxInt)
	return p.ownClock(func(key string, _ time.Time) bool {
		limited, _, err := limiter.RateLimitCtx(context.Background(), key, 1)
		return !limited && err == nil
	})
}

// A rateMap makes an x/time/rate limiter for a key on first use. Its caller locks it.
type rateMap map[string]*rate.Limiter

func (m rateMap) get(p *plan, key string) *rate.Limiter {
	limiter := m[key]
	if limiter == nil {
		limiter = p.newRate()
		m[key] = limiter
	}
	return limiter
}

func rateMutex(p *plan) loop {
	var lock sync.Mutex
	limiters := make(rateMap, p.capacity)
	return p.ownClock(func(key string, _ time.Time) bool {
		lock.Lock()
		limiter := limiters.get(p, key)
		lock.Unlock()
		return limiter.Allow()
	})
}

func rateRWMutex(p *plan) loop {
	var lock sync.RWMutex
	limiters := make(rateMap, p.capacity)
	return p.ownClock(func(key string, _ time.Time) bool {
		lock.RLock()
		limiter := limiters[key]
		lock.RUnlock()
		if limiter == nil {
			lock.Lock()
			limiter = limiters.get(p, key)
			lock.Unlock()
		}
		return limiter.Allow()
	})
}

func rateSyncMap(p *plan) loop {
	var limiters sync.Map
	return p.ownClock(func(key string, _ time.Time) bool {
		limiter, found := limiters.Load(key)
		if !found {
			limiter, _ = limiters.LoadOrStore(key, p.newRate())
		}
		return limiter.(*rate.Limiter).Allow()
	})
}
