package core

import "example.com/pawl/internal/abi"

// This file has the calls that only a table has. Package pawl documents them.

// Release gives back n of a key's permits.
func (s *State) Release(key string, n int) error {
	if n < 0 {
		return ErrNegative
	}
	s = s.OrZero()
	abi.RaceRelease(s.raceAddress())
	return s.errorOf(abi.TableRelease(s.table, data(key), size(key), uint64(n)))
}

// SetRule gives a key a quota of its own, and forgets its usage. It is a setter.
func (s *State) SetRule(key string, quota Quota) error {
	q, err := quota.toABI()
	if err != nil {
		return err
	}
	s = s.OrZero()
	return s.setterError(quota, abi.TableSet(s.table, data(key), size(key), &q, s.Time.Now()))
}

// DeleteRule forgets a key's rule and its usage. It is a setter.
func (s *State) DeleteRule(key string) error {
	s = s.OrZero()
	return s.errorOf(abi.TableDel(s.table, data(key), size(key)))
}

// DefaultQuota reads the quota of keys with no rule.
func (s *State) DefaultQuota() (Quota, error) {
	if s = s.OrZero(); s.rulesAlone {
		return Quota{}, ErrNoKey
	}
	var q abi.Quota
	status := abi.TableQuota(s.table, &q)
	return quotaOf(&q), s.errorOf(status)
}

// SetDefaultQuota changes the quota of keys with no rule. It is a setter, and visits the whole table.
func (s *State) SetDefaultQuota(quota Quota) error {
	if s = s.OrZero(); s.rulesAlone {
		return ErrNoKey
	}
	q, err := quota.toABI()
	if err != nil {
		return err
	}
	var progress uintptr
	return s.setterError(quota, inSlices(s.Time.Now, &progress, func(now uint64) abi.Status {
		return abi.TableSetQuotaSlice(s.table, &q, now, &progress)
	}))
}

// Occupancy reads how full the table is.
func (s *State) Occupancy() (Occupancy, error) {
	var u abi.Occupancy
	s = s.OrZero()
	status := abi.TableUsage(s.table, s.Time.Now(), &u)
	return Occupancy{count(u.BusyKeys), count(u.Keys), count(u.RulesInUse), count(u.Rules)}, s.errorOf(status)
}
