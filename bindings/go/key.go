package pawl

import "example.com/pawl/internal/abi"

// MaxKeyLen is the longest key, in bytes.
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
	var d abi.Decision
	s := k.store.orNone()
	now := s.base.now()
	// A negative n converts to a cost over any limit, which the core refuses.
	status := abi.TableTryAcquire(s.table, k.keyData(), k.keyLen(), uint64(n), now, &d)
	raceAcquireIf(status, s.raceName)
	// The first step of timebase.decide: a refusal stands if its wait is not over at a second reading.
	if status != abi.Limited || max(s.base.now(), now)-now < d.RetryAfterNs {
		return status == abi.OK
	}
	_, err := k.TryAcquire(n)
	return err == nil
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
	k.wake()
	return errorOf(status)
}

// SetQuota gives this key a quota of its own, as [Table.Add] does.
func (k Key) SetQuota(quota Quota) error {
	return k.changeQuota(quota, func(s *store, q *abi.Quota) abi.Status {
		return abi.TableAdd(s.table, k.keyData(), k.keyLen(), q, s.base.now())
	})
}
