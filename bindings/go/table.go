package pawl

import (
	"fmt"
	"unsafe"

	"example.com/pawl/internal/abi"
	"example.com/pawl/internal/convert"
)

// Table has a limiter for each key, all of one algorithm, in fixed memory and with no sweeper.
//
// A key appears on first use, and its room is reused only once it equals a fresh one, so no debt is
// ever forgotten. With more keys busy than it was made for, a new one may get [ErrFull]. The zero
// value answers [ErrUninitialized].
type Table struct {
	store *store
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
}

// NewTable returns a table in which each key has quota. It takes 32 MiB, which is about a million
// keys or fewer sliding windows, unless it is made [WithKeys].
func NewTable(quota Quota, options ...Option) (*Table, error) {
	return makeTable(heap{}, quota, options)
}

// NewRules returns a table for n rules alone: a key that has none gets [ErrNoKey].
// Sliding windows get the longest logs that fit in 32 MiB, unless they are made [WithMaxLog].
func NewRules(algorithm Algorithm, n int, options ...Option) (*Table, error) {
	if n < 0 {
		return nil, fmt.Errorf("%w: NewRules for %d rules", ErrNegative, n)
	}
	unused := Quota{Algorithm: algorithm, Limit: 1, Period: abi.Second}
	if algorithm == AlgorithmPermits {
		unused = PermitsPerKey(1)
	}
	all := []Option{WithKeys(0), WithRules(n)}
	if o, _ := optionsOf(options); algorithm == AlgorithmSlidingWindow && o.maxLog == 0 {
		config := abi.TableConfig{Quota: abi.Quota{Algorithm: abi.SlidingWindow, PeriodNs: abi.Second}, Rules: uint64(n)}
		if fitDefault(&config, &config.MaxLog); config.MaxLog < shortestDefaultLog {
			return nil, fmt.Errorf("%w: %d sliding windows fit in the default %d MiB only with limits up to %d; "+
				"ask for fewer, or give the largest limit that you need WithMaxLog", ErrTooLarge, n, defaultTableBytes>>20, config.MaxLog)
		}
		all = append(all, WithMaxLog(convert.Count(config.MaxLog)))
	}
	return NewTable(unused, append(all, options...)...)
}

func makeTable(where place, quota Quota, options []Option) (*Table, error) {
	s := new(store)
	memory, err := s.open(where, tableLayout, quota, options)
	if err != nil {
		return nil, err
	}
	s.table = (*abi.Table)(memory.start) // The core has checked that the memory holds one.
	if quota.Algorithm == AlgorithmPermits {
		s.raceName = memory.raceName()
	}
	return &Table{s}, nil
}

// Key returns the limiter of key, which is any bytes up to [MaxKeyLen]. It does no work.
func (t *Table) Key(key string) Key { return Key{budget{t.store, key}} }

// KeyBytes is [Table.Key] with no copy. Leave the bytes alone for as long as you use the result.
func (t *Table) KeyBytes(key []byte) Key {
	return t.Key(unsafe.String(unsafe.SliceData(key), len(key))) // The table keeps only a hash.
}

// Add gives key a quota of its own, or changes it, keeping the key's usage. The table needs room
// [WithRules]. A rule's fixed windows start when it is created.
func (t *Table) Add(key string, quota Quota) error { return t.Key(key).SetQuota(quota) }

// Set is [Table.Add], but it forgets the key's usage and starts its fixed windows afresh.
func (t *Table) Set(key string, quota Quota) error {
	var q abi.Quota
	if err := convert.Quota(quota, &q); err != nil {
		return err
	}
	s, k := t.store.orNone(), t.Key(key)
	defer s.endSetter(key, s.beginSetter(key))
	return s.quotaErrorOf(abi.TableSet(s.table, k.keyData(), k.keyLen(), &q, s.base.now()), &q)
}

// Del forgets the rule of key, and its usage.
func (t *Table) Del(key string) error {
	s, k := t.store.orNone(), t.Key(key)
	defer s.endSetter(key, s.beginSetter(key))
	return s.errorOf(abi.TableDel(s.table, k.keyData(), k.keyLen()))
}

// Quota returns the quota of a key with no rule, or [ErrNoKey] for a table of rules alone.
func (t *Table) Quota() (Quota, error) {
	s := t.store.orNone()
	if s.rulesAlone {
		return Quota{}, ErrNoKey
	}
	var q abi.Quota
	status := abi.TableQuota(s.table, &q)
	return quotaOf(q), s.errorOf(status)
}

// SetQuota changes the quota of every key with no rule, as [Limiter.SetQuota] does. Idle keys start
// full. It visits the whole table in short steps, and each key changes at once when its turn comes.
// A bucket can be left owing what its old rate gave during one step.
// A table of rules alone has no such quota, and gives [ErrNoKey].
func (t *Table) SetQuota(quota Quota) error {
	s := t.store.orNone()
	if s.rulesAlone {
		return ErrNoKey
	}
	var q abi.Quota
	if err := convert.Quota(quota, &q); err != nil {
		return err
	}
	defer s.endTableSetter(s.beginTableSetter())
	return s.quotaErrorOf(inSlices(func(progress *uintptr) abi.Status {
		return abi.TableSetQuotaSlice(s.table, &q, s.base.now(), progress)
	}), &q)
}

// inSlices calls slice until it fails, or its progress is 0 again.
func inSlices(slice func(progress *uintptr) abi.Status) abi.Status {
	var progress uintptr
	for {
		if status := slice(&progress); status != abi.OK || progress == 0 {
			return status
		}
	}
}

// Usage returns how full the table is. It is cheap at any size.
func (t *Table) Usage() (Occupancy, error) {
	var u abi.Occupancy
	s := t.store.orNone()
	status := abi.TableUsage(s.table, s.base.now(), &u)
	return Occupancy{convert.Count(u.BusyKeys), convert.Count(u.Keys), convert.Count(u.RulesInUse), convert.Count(u.Rules)}, s.errorOf(status)
}

// Recover finishes the work of a process that died in a setter, and clears its [ErrBusy]. Call it only
// when no other process can be in a setter. It visits the whole table, as [Table.SetQuota] does.
func (t *Table) Recover() error {
	s := t.store.orNone()
	s.setter.Lock()
	defer s.setter.Unlock()
	return s.errorOf(inSlices(func(progress *uintptr) abi.Status {
		return abi.TableRecoverSlice(s.table, s.base.now(), progress)
	}))
}
