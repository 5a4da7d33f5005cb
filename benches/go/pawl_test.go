package benches

import (
	"time"

	"example.com/pawl"
)

// options leave a limiter that reads the clock as most programs make it.
func (r *run) options(more ...pawl.Option) []pawl.Option {
	if r.ownClock {
		return more
	}
	return append(more, pawl.WithStart(r.origin))
}

func (r *run) limiter() *pawl.Limiter {
	l := must(pawl.NewLimiter(r.quota(), r.options()...))
	r.fill(func(_ string, now time.Time) bool {
		if r.ownClock {
			return l.Allow()
		}
		return l.At(now).Allow()
	})
	return l
}

func (r *run) table() *pawl.Table {
	options := r.options(pawl.WithKeys(r.keys))
	if r.rules {
		options = r.options(pawl.WithKeys(0), pawl.WithRules(r.keys))
	}
	t := must(pawl.NewTable(r.quota(), options...))
	r.fill(func(key string, now time.Time) bool {
		if r.ownClock {
			return t.Key(key).Allow()
		}
		// A rule added by the clock could start after the times of the first calls.
		at := t.Key(key).At(now)
		return (!r.rules || at.SetQuota(r.quota()) == nil) && at.Allow()
	})
	return t
}

func onLimiter(operation func(*pawl.Limiter) call) func(*run) loop {
	return func(r *run) loop { return r.each(operation(r.limiter())) }
}

func onTable(operation func(*pawl.Table) call) func(*run) loop {
	return func(r *run) loop { return r.each(operation(r.table())) }
}

func pawlAllow(r *run) loop {
	l, step := r.limiter(), r.step()
	switch {
	case r.ownClock:
		return func(_, n int) int { return repeat(n, func() bool { return l.Allow() }) }
	case r.kind == "bucket":
		// The time advances once for each batch, so that adding to it is not timed.
		return func(first, n int) int {
			now := r.at(first, step)
			return repeat(n, func() bool { return l.At(now).Allow() })
		}
	}
	return r.each(func(_ string, now time.Time) bool { return l.At(now).Allow() })
}

func pawlAllowKey(r *run) loop {
	t := r.table()
	if r.ownClock {
		return r.each(func(key string, _ time.Time) bool { return t.Key(key).Allow() })
	}
	return r.each(func(key string, now time.Time) bool { return t.Key(key).At(now).Allow() })
}

// admitted checks that a refusal has a wait that ends, as only ErrLimited does, and that a grant has none.
func admitted(d pawl.Decision, err error) bool {
	if (err == nil) != (d.RetryAfter == 0) || d.RetryAfter == pawl.Forever {
		panic("wrong answers: the wait contradicts the verdict")
	}
	return err == nil
}
