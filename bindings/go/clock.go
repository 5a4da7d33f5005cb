package pawl

import (
	"sync/atomic"
	"time"

	"example.com/pawl/internal/abi"
)

// Clock is a source of time. It must be safe for concurrent use. If it goes back, no capacity is created.
type Clock interface {
	Now() time.Time
}

// mark watches a word that changes with every grant. With no word, it always counts as moved.
type mark struct {
	word *uint64
	seen uint64
}

func markOf(word *uint64) mark {
	if word == nil {
		return mark{}
	}
	return mark{word, atomic.LoadUint64(word)}
}

func (m mark) moved() bool { return m.word == nil || atomic.LoadUint64(m.word) != m.seen }

// decide makes call at the present time.
//
// Another goroutine can commit with a later reading between our reading and our decision, and ours
// then looks too early. So a refusal stands only if markWord did not move, or if its wait is still
// not over at a second reading.
func (b *timebase) decide(markWord *uint64, call func(now uint64) answer) answer {
	m := markOf(markWord)
	now := b.now()
	for {
		a := call(now)
		if a.status != abi.Limited || !m.moved() {
			return a
		}
		m = markOf(markWord)
		later := max(b.now(), now)
		if d, elapsed := &a.decision, later-now; elapsed < d.RetryAfterNs {
			d.RetryAfterNs, d.ResetAfterNs = shorten(d.RetryAfterNs, elapsed), shorten(d.ResetAfterNs, elapsed)
			return a
		}
		now = later
	}
}

func shorten(wait, elapsed uint64) uint64 {
	if wait == abi.Forever {
		return wait
	}
	return wait - min(wait, elapsed)
}
