package pawl

import (
	"math"
	"time"

	"example.com/pawl/internal/abi"
	"example.com/pawl/internal/fresh"
)

// Moment is a limiter or a key at a time that you supply. Get one from [Limiter.At] or [Key.At].
type Moment struct {
	of         budget
	sinceEpoch time.Duration // Or present. Not yet the core's time, so that At is small enough to inline.
}

// present stands for the time at which a call is made.
const present time.Duration = math.MinInt64

// At returns the same methods at time t, which reads no clock. Times may arrive out of order: an older
// one never creates capacity, and one before the limiter was made counts as when it was made. To
// replay the past, make the limiter [WithStart].
func (b budget) At(t time.Time) Moment {
	return Moment{b, max(t.Sub(b.store.orNone().base.epoch), present+1)}
}

// atNs is At for one of the core's times. It undoes [timebase.after].
func (b budget) atNs(now uint64) Moment { return Moment{b, time.Duration(now) + b.store.base.offset} }

// read returns the time for a call.
func (s *store) read(sinceEpoch time.Duration) fresh.Reading {
	if sinceEpoch == present {
		return s.readClock()
	}
	return fresh.Reading{Now: s.base.after(sinceEpoch)}
}

func (s *store) readClock() (r fresh.Reading) {
	if r.CanStale = s.algorithm == AlgorithmTokenBucket; r.CanStale {
		r.Mark = fresh.MarkOf(s.markWord)
	}
	if s.algorithm != AlgorithmPermits { // They have no use for the time.
		r.Now = s.base.now()
	}
	return r
}

// stands says whether the answer to a call at r.Now is final. If not, r has a later time at which to call again.
func (s *store) stands(status abi.Status, r *fresh.Reading, d *abi.Decision) bool {
	return status != abi.Limited || !r.CanStale || !s.renew(r, d)
}

func (s *store) renew(r *fresh.Reading, d *abi.Decision) bool { return r.Renew(s.base.now, d) }
