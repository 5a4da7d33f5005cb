package benches

import (
	"hash/maphash"
	"sync"
	"time"

	"example.com/pawl"
)

// A plain limiter is what a user would write where no peer does the work: whole nanoseconds, and no checks for
// overflow. It branches on its kind, which costs less than an interface would.
type plain struct {
	isBucket    bool
	limit, used int
	// span is a window's period, or the time that a bucket takes to gain a token.
	span time.Duration
	// end is when a bucket is full, or a fixed window over.
	end time.Duration
	// ends is a sliding window's ring: when each of its last grants leaves it. The oldest is at used.
	ends []time.Duration
}

func newPlain(w work) *plain {
	switch w.kind {
	case "bucket":
		return &plain{isBucket: true, limit: w.burst(), span: w.period() / time.Duration(w.limit)}
	case "sliding":
		return &plain{limit: w.limit, span: w.period(), ends: make([]time.Duration, w.limit)}
	}
	return &plain{limit: w.limit, span: w.period()}
}

// wait is how long until a bucket has a token.
func (l *plain) wait(now time.Duration) time.Duration {
	return max(0, max(0, l.end-now)-time.Duration(l.limit-1)*l.span)
}

func (l *plain) allow(now time.Duration) bool {
	switch {
	case l.isBucket:
		if l.wait(now) > 0 {
			return false
		}
		l.end = max(l.end, now) + l.span
	case l.ends != nil:
		if l.ends[l.used] > now {
			return false
		}
		l.ends[l.used] = now + l.span
		if l.used++; l.used == l.limit {
			l.used = 0
		}
	case now >= l.end:
		l.end, l.used = now-now%l.span+l.span, 1
	case l.used < l.limit:
		l.used++
	default:
		return false
	}
	return true
}

type locked struct {
	sync.Mutex
	plain
	_ [64]byte // Keeps the next one off this one's cache line.
}

func (r *run) locked() *locked {
	l := &locked{plain: *newPlain(r.work)}
	r.fill(func(string, time.Time) bool { return l.allow(0) })
	return l
}

func lockedAllow(r *run) loop {
	l := r.locked()
	return r.each(func(_ string, now time.Time) (ok bool) {
		l.Lock()
		if r.ownClock {
			ok = l.allow(time.Since(r.origin))
		} else {
			ok = l.allow(now.Sub(r.origin))
		}
		l.Unlock()
		return ok
	})
}

// decided keeps the compiler from dropping the numbers that a caller would use.
//
//go:noinline
func decided(d pawl.Decision) bool { return d.RetryAfter == 0 }

// lockedDecision works out the numbers that TryAcquire gives.
func lockedDecision(r *run) loop {
	l := r.locked()
	return r.each(func(string, time.Time) bool {
		now := time.Since(r.origin)
		l.Lock()
		d := pawl.Decision{RetryAfter: l.wait(now)}
		l.allow(now)
		d.ResetAfter = max(0, l.end-now)
		d.Remaining = max(0, l.limit-int((d.ResetAfter+l.span-1)/l.span))
		l.Unlock()
		return decided(d)
	})
}

// lockedPair takes from two buckets or from neither. It stops at the first refusal.
func lockedPair(r *run) loop {
	first, second := r.locked(), r.locked()
	return r.each(func(string, time.Time) bool {
		now := time.Since(r.origin)
		first.Lock()
		ok := first.wait(now) == 0
		if ok {
			second.Lock()
			ok = second.allow(now) && first.allow(now)
			second.Unlock()
		}
		first.Unlock()
		return ok
	})
}

// lockedMaps spreads the keys over maps that each have a mutex, and never forget a key. count is a power of two.
func lockedMaps(count uint64) func(*run) loop {
	return func(r *run) loop {
		seed, shards := maphash.MakeSeed(), make([]struct {
			sync.Mutex
			limiters map[string]*plain
			_        [64]byte // Keeps the next shard off this one's cache line.
		}, count)
		for i := range shards {
			shards[i].limiters = make(map[string]*plain, r.keys/len(shards))
		}
		return r.allowing(func(key string, at time.Time) bool {
			now, shard := at.Sub(r.origin), &shards[0]
			if count > 1 {
				shard = &shards[maphash.String(seed, key)&(count-1)]
			}
			shard.Lock()
			l := shard.limiters[key]
			if l == nil {
				l = newPlain(r.work)
				shard.limiters[key] = l
			}
			ok := l.allow(now)
			shard.Unlock()
			return ok
		})
	}
}
