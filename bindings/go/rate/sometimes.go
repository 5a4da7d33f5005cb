package rate

import (
	"sync"
	"time"
)

// Sometimes runs an action on some calls only, such as a line in a log. The first call always runs
// it, and a later one does if any field says so. So the zero value runs it once.
type Sometimes struct {
	First    int           // Run on this many calls at the start.
	Every    int           // Run on one call in this many, counting from the first.
	Interval time.Duration // Run if this long has passed since the last run ended.

	mu      sync.Mutex
	calls   int
	lastRun time.Time
}

// Do runs f if it is due. Calls take turns, so f should be quick, and must not call Do.
func (s *Sometimes) Do(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	byCount := s.calls < max(s.First, 1) || s.Every > 0 && s.calls%s.Every == 0
	if byCount || s.Interval > 0 && time.Since(s.lastRun) >= s.Interval {
		f()
		if s.Interval > 0 {
			s.lastRun = time.Now()
		}
	}
	s.calls++
}
