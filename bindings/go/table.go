package pawl

import (
	"fmt"
	"time"
	"unsafe"

	"example.com/pawl/internal/core"
	"example.com/pawl/internal/waitq"
)

// Table has a limiter for each key, all of one algorithm, in fixed memory and with no sweeper.
//
// A key appears on first use, and its room is reused only once it equals a fresh one, so no debt is
// ever forgotten. With more keys busy than it was made for, a new one goes to an overflow cell, where
// it may share usage with others but never gets more than its quota. The zero value answers [ErrUninitialized].
type Table struct {
	state *core.State // Nil in a zero value.
}

// Occupancy is how full a table is.
type Occupancy struct {
	// BusyKeys differ from a fresh one, leaving aside rules. Over 1,000 keys and rules, it is an estimate.
	BusyKeys int
	// Keys is how many busy keys the table was made for.
	Keys int
	// RulesInUse is how many keys have a rule.
	RulesInUse int
	// Rules is how many rules the table was made for.
	Rules int
	// BusyCells is how many overflow cells differ from a fresh one. Over 2,048 cells, it is an estimate.
	BusyCells int
	// Cells is how many overflow cells the table was made with.
	Cells int
	// Overflowed is how many calls have been charged to a cell, since the table was made.
	Overflowed int
}

// NewTable returns a table in which each key has quota. It has room for about a million keys, or fewer
// sliding ones, unless it is made [WithKeys]. It takes memory as they come, outside Go's heap.
func NewTable(quota Quota, options ...Option) (*Table, error) {
	return tableOf(build(core.Config{IsTable: true}, quota, options))
}

// tableOf returns the table whose state build has made.
func tableOf(built *Limiter, err error) (*Table, error) {
	if err != nil {
		return nil, err
	}
	return &Table{built.state}, nil
}

// NewRules returns a table for n rules alone: a key that has none gets [ErrNoKey].
// Sliding windows get the longest logs that fit in 32 MiB, or 100 if that fits [WithMaxBytes], unless they are made
// [WithMaxLog].
func NewRules(algorithm Algorithm, n int, options ...Option) (*Table, error) {
	if n < 0 {
		return nil, fmt.Errorf("%w: NewRules for %d rules", ErrNegative, n)
	}
	unused := Quota{Algorithm: algorithm, Limit: 1, Period: time.Second}
	if algorithm == AlgorithmPermits {
		unused = PermitsPerKey(1)
	}
	return tableOf(build(core.Config{IsTable: true, Keys: new(int), Rules: n, LongestLog: true}, unused, options))
}

// Key returns the limiter of key, which is any bytes up to [MaxKeyLen]. It does no work.
func (t *Table) Key(key string) Key { return Key{target{budget{t.state, key, core.Now}}} }

// KeyBytes is [Table.Key] with no copy. Leave the bytes alone for as long as you use the result.
func (t *Table) KeyBytes(key []byte) Key {
	return t.Key(unsafe.String(unsafe.SliceData(key), len(key))) // The table keeps only a hash.
}

// Add gives key a quota of its own, or changes it, keeping what the key has used: 4 of 30, raised
// to 5,000, leaves 4,996. The table needs room [WithRules]. A rule's fixed windows follow the table's alignment, or
// with none start when the rule is created.
func (t *Table) Add(key string, quota Quota) error { return t.Key(key).SetQuota(quota) }

// Set is [Table.Add], but it forgets the key's usage and starts afresh its windows that are not aligned.
func (t *Table) Set(key string, quota Quota) error {
	return waitq.Of(t.state).RunSetter(key, func() error { return t.state.SetRule(key, quota.toCore()) })
}

// RemoveRule puts key back under the table's quota, keeping what it has used, as [Table.Add] does.
func (t *Table) RemoveRule(key string) error {
	return waitq.Of(t.state).RunSetter(key, func() error { return t.state.RemoveRule(key) })
}

// Del forgets the rule of key, and its usage. Held permits stay held.
func (t *Table) Del(key string) error {
	return waitq.Of(t.state).RunSetter(key, func() error { return t.state.DeleteRule(key) })
}

// Quota returns the quota of a key with no rule, or [ErrNoKey] for a table of rules alone.
func (t *Table) Quota() (Quota, error) { return quotaOf(t.state.DefaultQuota()) }

// SetQuota changes the quota of every key with no rule, as [Limiter.SetQuota] does. Idle keys start
// full. It visits the whole table in short steps, and each key changes at once when its turn comes.
// A bucket can be left owing what its old rate gave during one step.
// A table of rules alone has no such quota, and gives [ErrNoKey].
func (t *Table) SetQuota(quota Quota) error {
	return waitq.Of(t.state).Sweep(func() error { return t.state.SetDefaultQuota(quota.toCore(), core.KeepBalance) })
}

// SetQuotaKeepingUsage is [Table.SetQuota], but each key keeps what it has used, as with [Table.Add]. Use it to edit a plan.
func (t *Table) SetQuotaKeepingUsage(quota Quota) error {
	return waitq.Of(t.state).Sweep(func() error { return t.state.SetDefaultQuota(quota.toCore(), core.KeepUsage) })
}

// Reset forgets the usage of every key, and any later time that a wrong clock has left, and reads the date again.
// Rules and held permits stay. It visits the whole table, as [Table.SetQuota] does.
func (t *Table) Reset() error { return waitq.Of(t.state).Sweep(t.state.ResetAll) }

// Usage returns how full the table is. It is cheap at any size.
func (t *Table) Usage() (Occupancy, error) { return t.state.Occupancy() }

// Recover finishes the work of a process that died in a setter, and clears its [ErrBusy]. Call it only
// when no other process can be in a setter. It visits the whole table, as [Table.SetQuota] does.
func (t *Table) Recover() error { return waitq.Of(t.state).Sweep(t.state.Recover) }

// MaxKeyLen is the longest key: 65,536 bytes.
const MaxKeyLen = core.MaxKeyLen

// Key is the limiter of one key of a [Table], with the methods of a [Limiter]. It is a small value:
// make one for each call. A new key can also get [ErrFull] in a table with no overflow, or [ErrNoKey] in one of
// rules alone.
type Key struct {
	target
}

// Allow takes 1 if it is there.
func (k Key) Allow() bool { return k.AllowN(1) }

// AllowN takes n if it is there. It is [Key.TryAcquire] without the details; a fault refuses.
// So does a full table with no overflow: use TryAcquire to tell [ErrFull] apart.
func (k Key) AllowN(n int) bool {
	if queues := k.queues(); queues.MayHaveQueue(k.key) {
		return queues.Allow(k.key, n, core.Now)
	}
	return k.state.AllowKey(k.key, n)
}

// Overflows says whether k has no slot in its table and would find none. A call on it then goes to its overflow
// cell, or in a table with none gets [ErrFull].
func (k Key) Overflows() (bool, error) { return k.state.Overflows(k.key, core.Now) }

// Release gives back n permits in a table of [PermitsPerKey]. More than are held is [ErrNotHeld].
// What a holder did before releasing is visible to the next one to acquire.
func (k Key) Release(n int) error {
	err := k.state.Release(k.key, n)
	k.queues().Wake(k.key)
	return err
}
