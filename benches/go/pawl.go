package main

import (
	"time"

	"example.com/pawl"
	dropin "example.com/pawl/rate"
)

func pawlSubject(p *plan) loop {
	switch {
	case p.op == "serve":
		return pawlMiddleware(p)
	case p.algorithm == "dropin":
		return pawlDropIn(p)
	case !p.alone:
		return pawlTable(p)
	case p.algorithm == "permits":
		return pawlPermits(p)
	}
	return pawlLimiter(p)
}

func (p *plan) quota() pawl.Quota {
	switch p.algorithm {
	case "fixed":
		return pawl.FixedWindow(p.limit, p.period)
	case "sliding":
		return pawl.SlidingWindow(p.limit, p.period)
	case "permits":
		return pawl.PermitsPerKey(p.limit)
	}
	return pawl.TokenBucket(p.limit, p.period).WithBurst(p.burst).WithQueue(p.queue)
}

// quotas returns the two quotas that a setter goes between, one at each call.
func (p *plan) quotas() func() *pawl.Quota {
	// Made beforehand: copying a quota just after changing one field would stall, which no peer's number does.
	quotas, limit, turn := [2]pawl.Quota{p.quota(), p.quota()}, p.limits(), 1
	quotas[0].Limit, quotas[1].Limit = limit(), limit()
	return func() *pawl.Quota {
		turn ^= 1
		return &quotas[turn&1]
	}
}

// options leave a limiter that reads the clock as most programs make it.
func (p *plan) options(more ...pawl.Option) []pawl.Option {
	if p.clocked() {
		return more
	}
	return append(more, pawl.WithStart(p.origin))
}

// These reduce a result to whether it admitted. One that contradicts itself gives the unexpected answer.

func (p *plan) decided(d pawl.Decision, err error) bool {
	if p.admits {
		return err == nil && d.RetryAfter == 0
	}
	return err == nil || d.RetryAfter == 0 || d.RetryAfter == pawl.Forever // Only ErrLimited comes with a wait that ends.
}
func (p *plan) full(b pawl.Balance, err error) bool {
	return err == nil && b.Ticks == int64(p.burst)*int64(b.TicksPerToken)
}
func granted(n int, _ pawl.Decision, _ error) bool   { return n > 0 }
func claimed(_ int, _ pawl.Decision, err error) bool { return err == nil }
func yes(answer bool, err error) bool                { return answer && err == nil }

func pawlLimiter(p *plan) loop {
	filled := func() *pawl.Limiter {
		l := must(pawl.NewLimiter(p.quota(), p.options()...))
		p.fill(func(_ string, n int, now time.Time) bool { return l.At(now).AllowN(n) })
		return l
	}
	l, quota, changed, text := filled(), p.quota(), p.quotas(), p.text("/s")
	switch {
	case p.op == "allow" && p.algorithm == "bucket" && p.cost == 1:
		return func(first, n int) int {
			now := p.at(first)
			return repeat(n, func() bool { return l.At(now).Allow() })
		}
	case p.op == "allow@clock":
		return func(_, n int) int { return repeat(n, func() bool { return l.Allow() }) }
	case p.op == "all@clock":
		other := filled()
		return p.each(func(string, time.Time) bool { return claimed(pawl.TryAcquireAll(l.Claim(1), other.Claim(1))) })
	}
	take := func(string, time.Time) bool { slot, err := l.Take(ctx); return err == nil && !slot.IsZero() }
	wait := func(string, time.Time) bool { return l.Wait(ctx) == nil }
	return p.each(map[string]call{
		"allow":   func(_ string, now time.Time) bool { return l.At(now).AllowN(p.cost) },
		"decide":  func(_ string, now time.Time) bool { return p.decided(l.At(now).TryAcquire(1)) },
		"peek":    func(_ string, now time.Time) bool { return p.decided(l.At(now).Peek(1)) },
		"upto":    func(_ string, now time.Time) bool { return granted(l.At(now).AcquireUpTo(p.burst)) },
		"reserve": func(_ string, now time.Time) bool { _, err := l.At(now).Reserve(1, p.maxWait); return err == nil },
		"cancel": func(_ string, now time.Time) bool {
			booked, err := l.At(now).Reserve(1, p.maxWait)
			return err == nil && yes(l.At(now).Cancel(&booked))
		},
		"refund":  func(_ string, now time.Time) bool { return l.At(now).Allow() && l.At(now).Refund(1, now) == nil },
		"charge":  func(_ string, now time.Time) bool { return l.At(now).Charge(1) == nil },
		"balance": func(_ string, now time.Time) bool { return p.full(l.At(now).Balance()) },
		"reset":   func(_ string, now time.Time) bool { return l.At(now).Reset() == nil && l.At(now).Allow() },
		"quota":   func(_ string, now time.Time) bool { return l.At(now).SetQuota(*changed()) == nil },
		"create":  func(_ string, now time.Time) bool { return keep(must(pawl.NewLimiter(quota))).At(now).Allow() },
		"parse": func(string, time.Time) bool {
			return must(pawl.ParseQuota(pawl.AlgorithmTokenBucket, text)).Limit == p.limit
		},
		"take@clock": take, "pace": take, "wait@clock": wait, "crowd": wait,
	}[p.op])
}

func pawlTable(p *plan) loop {
	quota, changed, options := p.quota(), p.quotas(), p.options(pawl.WithKeys(p.capacity))
	if p.rules {
		options = p.options(pawl.WithKeys(0), pawl.WithRules(p.capacity))
	}
	filled := func() *pawl.Table {
		t := must(pawl.NewTable(quota, options...))
		p.fill(func(key string, n int, now time.Time) bool {
			at := t.Key(key).At(now) // A rule added by the clock could start after the times of the first calls.
			return (!p.rules || at.SetQuota(quota) == nil) && at.AllowN(n)
		})
		return t
	}
	t := filled()
	if p.op == "all@clock" {
		other := filled()
		return p.each(func(key string, _ time.Time) bool {
			return claimed(pawl.TryAcquireAll(t.Key(key).Claim(1), other.Key(key).Claim(1)))
		})
	}
	return p.each(map[string]call{
		"allow":  func(key string, now time.Time) bool { return t.Key(key).At(now).AllowN(p.cost) },
		"decide": func(key string, now time.Time) bool { return p.decided(t.Key(key).At(now).TryAcquire(1)) },
		"peek":   func(key string, now time.Time) bool { return p.decided(t.Key(key).At(now).Peek(1)) },
		"upto":   func(key string, now time.Time) bool { return granted(t.Key(key).At(now).AcquireUpTo(p.burst)) },
		"reserve": func(key string, now time.Time) bool {
			_, err := t.Key(key).At(now).Reserve(1, p.maxWait)
			return err == nil
		},
		"cancel": func(key string, now time.Time) bool {
			booked, err := t.Key(key).At(now).Reserve(1, p.maxWait)
			return err == nil && yes(t.Key(key).At(now).Cancel(&booked))
		},
		"refund": func(key string, now time.Time) bool {
			return t.Key(key).At(now).Allow() && t.Key(key).At(now).Refund(1, now) == nil
		},
		"charge":  func(key string, now time.Time) bool { return t.Key(key).At(now).Charge(1) == nil },
		"balance": func(key string, now time.Time) bool { return p.full(t.Key(key).At(now).Balance()) },
		"reset": func(key string, now time.Time) bool {
			return t.Key(key).At(now).Reset() == nil && t.Key(key).At(now).Allow()
		},
		"hold": func(key string, _ time.Time) bool { return t.Key(key).Allow() && t.Key(key).Release(1) == nil },
		"create": func(key string, now time.Time) bool {
			return must(pawl.NewTable(quota, options...)).Key(key).At(now).Allow()
		},

		"allow@clock":   func(key string, _ time.Time) bool { return t.Key(key).Allow() },
		"decide@clock":  func(key string, _ time.Time) bool { return p.decided(t.Key(key).TryAcquire(1)) },
		"reserve@clock": func(key string, _ time.Time) bool { _, err := t.Key(key).Reserve(1, p.maxWait); return err == nil },
		"quota@clock":   func(string, time.Time) bool { return t.SetQuota(*changed()) == nil },
		"add@clock":     func(key string, _ time.Time) bool { return t.Add(key, *changed()) == nil },
		"set@clock":     func(key string, _ time.Time) bool { return t.Set(key, *changed()) == nil },
		"del@clock":     func(key string, _ time.Time) bool { return t.Del(key) == nil && t.Add(key, *changed()) == nil },
	}[p.op])
}

func pawlPermits(p *plan) loop {
	permits, changed := must(pawl.NewPermits(p.limit)), p.limits()
	p.fill(func(_ string, n int, _ time.Time) bool { return permits.TryAcquire(n) == nil })
	switch p.op {
	case "hold":
		return func(_, n int) int {
			return repeat(n, func() bool { return permits.TryAcquire(1) == nil && permits.Release(1) == nil })
		}
	case "wait":
		return func(_, n int) int {
			return repeat(n, func() bool { return permits.Acquire(ctx, 1) == nil && permits.Release(1) == nil })
		}
	}
	return p.each(map[string]call{
		"quota":  func(string, time.Time) bool { return permits.SetLimit(changed()) == nil },
		"create": func(string, time.Time) bool { return keep(must(pawl.NewPermits(p.limit))).TryAcquire(1) == nil },
	}[p.op])
}

func pawlDropIn(p *plan) loop {
	l := dropin.NewLimiter(dropin.Limit(p.limit), p.burst)
	if p.op == "allow@clock" {
		return func(_, n int) int { return repeat(n, func() bool { return l.Allow() }) }
	}
	return p.each(map[string]call{
		"reserve@clock": func(string, time.Time) bool { return l.Reserve().OK() },
		"wait@clock":    func(string, time.Time) bool { return l.Wait(ctx) == nil },
	}[p.op])
}
