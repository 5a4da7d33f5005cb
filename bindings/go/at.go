package pawl

import (
	"time"

	"example.com/pawl/internal/core"
)

// Moment is a limiter or a key at a time that you supply. Get one from [Limiter.At] or [Key.At].
type Moment struct {
	budget
}

// At returns the same methods at time t, which reads no clock. Times may arrive out of order: an older
// one never creates capacity, and one before the limiter was made counts as when it was made, except
// in an aligned window. To replay the past, make the limiter [WithStart].
func (l target) At(t time.Time) Moment {
	if l.state != nil { // With any more in it, At would not inline.
		l.when = max(t.Sub(l.state.Time.Epoch), core.Now+1)
	}
	return Moment(l)
}

// Allow is [Limiter.Allow] at this moment.
func (m Moment) Allow() bool { return m.AllowN(1) }

// AllowN is [Limiter.AllowN] at this moment.
func (m Moment) AllowN(n int) bool {
	if queues := m.queues(); queues.MayHaveQueue(m.key) {
		return queues.Allow(m.key, n, m.when)
	}
	return m.state.AllowAt(m.key, n, m.when)
}
