package benches

import (
	"time"

	"example.com/pawl"
	dropin "example.com/pawl/rate"
	ulule "github.com/ulule/limiter/v3"
	"golang.org/x/time/rate"
)

func (s suite) oneBucket() {
	two := bucket.on(2)
	for _, w := range []work{bucket, bucket.refusing(), two, two.refusing(), two.measured("p99.9"), two.measured("share")} {
		s.time("allow", w, "pawl", pawlAllow)
		s.time("allow", w, "x.time.rate", rateAllow)
		s.time("allow", w.clock(), "pawl", pawlAllow)
		s.time("allow", w.clock(), "x.time.rate", rateAllow)
	}
	for _, w := range []work{bucket.clock(), bucket.refusing().clock(), two.clock()} {
		s.time("try_acquire", w, "pawl", onLimiter(func(l *pawl.Limiter) call {
			return func(string, time.Time) bool { return admitted(l.TryAcquire(1)) }
		}))
		s.time("try_acquire", w, "mutex", lockedDecision)
		s.time("try_acquire_all", w, "pawl", func(r *run) loop {
			first, second := r.limiter(), r.limiter()
			return r.each(func(string, time.Time) bool {
				_, _, err := pawl.TryAcquireAll(first.Claim(1), second.Claim(1))
				return err == nil
			})
		})
		s.time("try_acquire_all", w, "mutex", lockedPair)
	}

	s.time("wait", bucket.clock(), "pawl", onLimiter(func(l *pawl.Limiter) call {
		return func(string, time.Time) bool { return l.Wait(ctx) == nil }
	}))
	s.time("wait", bucket.clock(), "x.time.rate", onRate(rateWait))
	s.time("drop-in-allow", bucket.clock(), "pawl", func(r *run) loop {
		l := dropin.NewLimiter(dropin.Limit(r.limit), r.burst())
		return func(_, n int) int { return repeat(n, func() bool { return l.Allow() }) }
	})
	s.time("drop-in-allow", bucket.clock(), "x.time.rate", rateAllow)
	s.time("drop-in-wait", bucket.clock(), "pawl", func(r *run) loop {
		l := dropin.NewLimiter(dropin.Limit(r.limit), r.burst())
		return r.each(func(string, time.Time) bool { return l.Wait(ctx) == nil })
	})
	s.time("drop-in-wait", bucket.clock(), "x.time.rate", onRate(rateWait))
}

func (s suite) keyedBuckets() {
	keyed := bucket.keyed(1000)
	for _, w := range []work{keyed, keyed.refusing(), keyed.on(2), bucket.keyed(1_000_000)} {
		s.time("allow", w.clock(), "pawl", pawlAllowKey)
		s.time("allow", w.clock(), "go-limiter", goLimiter)
		s.time("allow", w.clock(), "throttled", throttledKeys)
		s.time("allow", w.clock(), "x.time.rate-map", rateMap)
		s.time("allow", w.clock(), "x.time.rate-sync-map", rateSyncMap)
	}
	for _, w := range []work{keyed, keyed.refusing(), keyed.on(2), bucket.keyed(37), bucket.keyed(61_803),
		bucket.keyed(61_803).on(2), bucket.longKeys(37), bucket.ruled(1000)} {
		s.besideMaps(w)
	}
}

func (s suite) besideMaps(w work) {
	s.time("allow", w, "pawl", pawlAllowKey)
	s.time("allow", w, "map", lockedMaps(1))
	s.time("allow", w, "sharded-map", lockedMaps(64))
}

func (s suite) windows() {
	for _, small := range []work{fixed, sliding} {
		large := small.of(61_803)
		for _, w := range []work{small, small.refusing(), large, large.clock(), large.on(2).clock()} {
			s.time("allow", w, "pawl", pawlAllow)
			s.time("allow", w, "mutex", lockedAllow)
		}
		for _, w := range []work{small.keyed(1000), small.keyed(1000).refusing(), small.keyed(61_803)} {
			s.besideMaps(w)
		}
	}
	// A counter has no peer that keeps its bound, so compare it with the fixed window's rows.
	for _, w := range []work{counter, counter.refusing(), counter.of(61_803), counter.of(61_803).clock()} {
		s.time("allow", w, "pawl", pawlAllow)
	}
	for _, w := range []work{counter.keyed(1000), counter.keyed(1000).refusing(), counter.keyed(61_803)} {
		s.time("allow", w, "pawl", pawlAllowKey)
	}
}

func (s suite) permits() {
	for _, w := range []work{permits, permits.refusing(), permits.on(2)} {
		s.time("hold", w, "pawl", func(r *run) loop {
			p := must(pawl.NewPermits(r.limit))
			r.fill(func(string, time.Time) bool { return p.TryAcquire(1) == nil })
			return func(_, n int) int {
				return repeat(n, func() bool { return p.TryAcquire(1) == nil && p.Release(1) == nil })
			}
		})
		s.time("hold", w, "channel", channel)
		s.time("hold", w, "x.sync", xSync)
	}
	s.time("hold", permits.keyed(1000), "pawl", onTable(func(t *pawl.Table) call {
		return func(key string, _ time.Time) bool { return t.Key(key).Allow() && t.Key(key).Release(1) == nil }
	}))
}

// otherOperations have no peer but x/time/rate, and that for only a few.
func (s suite) otherOperations() {
	both := func(operation string, w work, do func(pawl.Moment, time.Time) bool) {
		s.time(operation, w, "pawl", onLimiter(func(l *pawl.Limiter) call {
			return func(_ string, now time.Time) bool { return do(l.At(now), now) }
		}))
		s.time(operation, w.keyed(1000), "pawl", onTable(func(t *pawl.Table) call {
			return func(key string, now time.Time) bool { return do(t.Key(key).At(now), now) }
		}))
	}
	for _, w := range []work{bucket, fixed, sliding} {
		both("try_acquire", w, func(m pawl.Moment, _ time.Time) bool { return admitted(m.TryAcquire(1)) })
		both("peek", w, func(m pawl.Moment, _ time.Time) bool { return admitted(m.Peek(1)) })
		both("charge", w, func(m pawl.Moment, _ time.Time) bool { return m.Charge(1) == nil })
		both("reset", w.nearlySpent(), func(m pawl.Moment, _ time.Time) bool { return m.Reset() == nil && m.Allow() })
	}
	for _, w := range []work{bucket, fixed} {
		both("refund", w.nearlySpent(), func(m pawl.Moment, now time.Time) bool { return m.Allow() && m.Refund(1, now) == nil })
	}
	both("reserve", pacer, func(m pawl.Moment, _ time.Time) bool {
		_, err := m.Reserve(1, pawl.Forever)
		return err == nil
	})
	s.time("reserve", pacer, "x.time.rate", onRate(func(l *rate.Limiter) call {
		return func(_ string, now time.Time) bool { return l.ReserveN(now, 1).OK() }
	}))

	// If one cancel failed, the next booking would have to wait too long.
	const maxWait = time.Second / 997 * 3 / 2
	both("cancel", pacer, func(m pawl.Moment, _ time.Time) bool {
		booking, err := m.Reserve(1, maxWait)
		return err == nil && must(m.Cancel(&booking))
	})
	s.time("cancel", pacer, "x.time.rate", onRate(func(l *rate.Limiter) call {
		return func(_ string, now time.Time) bool {
			booking := l.ReserveN(now, 1)
			booking.CancelAt(now)
			return booking.DelayFrom(now) <= maxWait
		}
	}))
}

// kept puts a new limiter on the heap, where a program's would be.
var kept any

func keep[T any](limiter T) T {
	kept = limiter
	return kept.(T)
}

func (s suite) setUp() {
	s.time("create", bucket, "pawl", func(r *run) loop {
		quota := r.quota()
		return r.each(func(_ string, now time.Time) bool { return keep(must(pawl.NewLimiter(quota))).At(now).Allow() })
	})
	s.time("create", bucket, "x.time.rate", func(r *run) loop {
		limit, burst := r.rate(), r.burst()
		return r.each(func(_ string, now time.Time) bool { return keep(rate.NewLimiter(limit, burst)).AllowN(now, 1) })
	})
	s.time("set_quota", bucket, "pawl", onLimiter(func(l *pawl.Limiter) call {
		quotas, turn := [2]pawl.Quota{bucket.quota(), bucket.of(996).quota()}, 0
		return func(_ string, now time.Time) bool { turn++; return l.At(now).SetQuota(quotas[turn%2]) == nil }
	}))
	s.time("set_quota", bucket, "x.time.rate", onRate(func(l *rate.Limiter) call {
		turn := 0
		return func(_ string, now time.Time) bool { turn++; l.SetLimitAt(now, rate.Limit(997-turn%2)); return true }
	}))
	s.time("parse", bucket, "pawl", func(r *run) loop {
		return r.each(func(string, time.Time) bool {
			return must(pawl.ParseQuota(pawl.AlgorithmTokenBucket, "997/s")).Limit == 997
		})
	})
	s.time("parse", bucket, "ulule", func(r *run) loop {
		return r.each(func(string, time.Time) bool { return must(ulule.NewRateFromFormatted("997-S")).Limit == 997 })
	})
}
