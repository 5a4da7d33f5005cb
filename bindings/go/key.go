package pawl

import (
	"example.com/pawl/internal/abi"
	"example.com/pawl/internal/fresh"
)

// MaxKeyLen is the longest key: 65,536 bytes.
const MaxKeyLen = abi.MaxKeyLen

// Key is the limiter of one key of a [Table], with the methods of a [Limiter]. It is a small value:
// make one for each call. A new key can also get [ErrFull], or [ErrNoKey] in a table of rules alone.
type Key struct {
	budget
}

// Allow takes 1 if it is there.
func (k Key) Allow() bool { return k.AllowN(1) }

// AllowN takes n if it is there. It is [Key.TryAcquire] without the details; a fault refuses.
// So does a full table: watch [Table.Usage], or use TryAcquire to tell [ErrFull] apart.
func (k Key) AllowN(n int) bool {
	s := k.store.orNone()
	switch s.algorithm {
	case AlgorithmPermits: // They have no use for the time.
		return Moment{of: k.budget}.AllowN(n)
	case AlgorithmFixedWindow, AlgorithmSlidingWindow:
		return Moment{k.budget, s.base.since(s.base.epoch)}.AllowN(n)
	}
	var d abi.Decision // Only its wait can show that a refusal came from a stale reading.
	for r := (fresh.Reading{Now: s.base.now(), CanStale: true}); ; {
		// A negative n converts to a cost over any limit, which the core refuses.
		if status := abi.TableTryAcquire(s.table, k.keyData(), k.keyLen(), uint64(n), r.Now, &d); s.stands(status, &r, &d) {
			return s.admits(status)
		}
	}
}

// Release gives back n permits in a table of [PermitsPerKey]. More than are held is [ErrNotHeld].
// What a holder did before releasing is visible to the next one to acquire.
func (k Key) Release(n int) error {
	if n < 0 {
		return ErrNegative
	}
	s := k.store.orNone()
	abi.RaceRelease(s.raceName)
	status := abi.TableRelease(s.table, k.keyData(), k.keyLen(), uint64(n))
	s.wake(k.key)
	return s.errorOf(status)
}

// SetQuota gives this key a quota of its own, as [Table.Add] does.
func (k Key) SetQuota(quota Quota) error { return Moment{k.budget, present}.SetQuota(quota) }
