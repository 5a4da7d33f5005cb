package main

import (
	"math"
	"time"

	"example.com/pawl"
)

type kind uint8

const (
	bucket kind = iota
	fixed
	sliding
	permits
)

// A plain limiter is an algorithm as a user would write it for one goroutine: whole nanoseconds, and no checks for
// overflow. It switches on its kind, which costs less than an interface would.
type plain struct {
	kind        kind
	limit, used int
	// span is a window's period, or the time that a bucket takes to gain a token.
	span time.Duration
	// end is when the limiter is as new.
	end time.Duration
	log *ring
}

// A ring holds the live grants of a sliding window, oldest first. Its length is a power of two.
type ring struct {
	grants     []grant
	head, tail int
}

type grant struct {
	end  time.Duration
	cost int
}

func (r *ring) at(i int) *grant { return &r.grants[i&(len(r.grants)-1)] }

func (r *ring) push(g grant) {
	if r.tail-r.head == len(r.grants) {
		r.grants = append(r.grants, r.grants...) // Each grant is then at both of the places that it might have.
	}
	*r.at(r.tail) = g
	r.tail++
}

func (p *plan) kind() kind {
	return map[string]kind{"fixed": fixed, "sliding": sliding, "permits": permits}[p.algorithm]
}

func newPlain(p *plan, kind kind, limit int) plain {
	switch kind {
	case bucket:
		return plain{kind: kind, limit: p.burst, span: p.period / time.Duration(limit)}
	case sliding:
		return plain{kind: kind, limit: limit, span: p.period, log: &ring{grants: make([]grant, 1)}}
	}
	return plain{kind: kind, limit: limit, span: p.period}
}

// wait returns how long until n fits: 0 if it does now. It comes before any other method at that time.
func (l *plain) wait(n int, now time.Duration) time.Duration {
	switch l.kind {
	case bucket:
		return l.bucketWait(n, now)
	case fixed:
		if now >= l.end {
			l.end, l.used = now-now%l.span+l.span, 0
		}
	case sliding:
		// A caller whose time is stale counts as the newest one.
		for r, newest := l.log, max(now, l.end-l.span); r.head < r.tail && r.at(r.head).end <= newest; r.head++ {
			l.used -= r.at(r.head).cost
		}
	}
	excess := l.used + n - l.limit
	switch {
	case excess <= 0:
		return 0
	case l.kind == fixed:
		return l.end - now
	case l.kind == sliding:
		for i := l.log.head; i < l.log.tail; i++ {
			if excess -= l.log.at(i).cost; excess <= 0 {
				return l.log.at(i).end - now
			}
		}
	}
	return math.MaxInt64
}

func (l *plain) bucketWait(n int, now time.Duration) time.Duration {
	return max(0, max(0, l.end-now)+time.Duration(n-l.limit)*l.span)
}

// take takes n regardless.
func (l *plain) take(n int, now time.Duration) {
	if l.used += n; l.kind == bucket {
		l.end = max(l.end, now) + time.Duration(n)*l.span
	} else if l.kind == sliding {
		l.end = max(l.end, now+l.span)
		l.log.push(grant{l.end, n})
	}
}

// try takes n if the wait for it is at most maxWait, and returns the wait. The common cases make no further call.
func (l *plain) try(n int, maxWait, now time.Duration) (wait time.Duration) {
	switch {
	case l.kind == bucket:
		if wait = l.bucketWait(n, now); wait <= maxWait {
			l.end = max(l.end, now) + time.Duration(n)*l.span
		}
	case l.used+n <= l.limit && (l.kind == permits || l.kind == fixed && now < l.end):
		l.used += n
	default:
		if wait = l.wait(n, now); wait <= maxWait {
			l.take(n, now)
		}
	}
	return wait
}

// give gives back the latest grant, which was of n.
func (l *plain) give(n int) {
	if l.kind == bucket {
		l.end -= time.Duration(n) * l.span
	} else if l.used -= n; l.kind == sliding {
		l.log.tail--
	}
}

func (l *plain) remaining(now time.Duration) int {
	if l.kind == bucket {
		return max(0, l.limit-int((max(0, l.end-now)+l.span-1)/l.span))
	}
	return max(0, l.limit-l.used)
}

func (l *plain) decision(wait, now time.Duration) pawl.Decision {
	return pawl.Decision{Remaining: l.remaining(now), RetryAfter: wait, ResetAfter: max(0, l.end-now)}
}

func (l *plain) setLimit(p *plan, limit int, now time.Duration) {
	if l.kind != bucket {
		l.limit = limit
		return
	}
	span := p.period / time.Duration(limit)
	l.end, l.span = now+time.Duration(float64(max(0, l.end-now))/float64(l.span)*float64(span)), span
}

func (l *plain) reset() {
	if l.used, l.end = 0, 0; l.kind == sliding {
		l.log.head = l.log.tail
	}
}
