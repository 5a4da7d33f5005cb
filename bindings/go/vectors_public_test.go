//go:build go1.25

package pawl

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"time"
	"unsafe"

	"example.com/pawl/internal/abi"
	"example.com/pawl/internal/timebase"
)

type publicReplayer struct {
	limiter     *Limiter
	permits     *Permits
	table       *Table
	selected    target // The limiter, or a key.
	claims      []Claim
	origin, now time.Time
	clock       Option
	slots       [8]*Reservation
}

// newPublicReplayer picks the time 0 of a file. A sliding counter's segments count from the core's own time 0, which on
// a made-up clock is 2^63 - 1 ns before 1970. So its file starts a whole number of all its segments after that.
func newPublicReplayer(file string) *publicReplayer {
	const segments = 3_000_000_000_000_000
	if file == "sliding-counter.txt" {
		return &publicReplayer{origin: time.Unix(0, segments-math.MaxInt64%segments)}
	}
	return &publicReplayer{origin: time.Unix(0, 0)}
}

// expected saturates at 63 bits, and drops the decision that Reserve does not return.
func (*publicReplayer) expected(verb string, answer []uint64) []uint64 {
	if verb == "reserve" && len(answer) > 1 {
		answer = slices.Delete(answer, 1, 4)
	}
	for i := range answer {
		answer[i] = min(answer[i], math.MaxInt64)
	}
	return answer
}

func statusOf(err error) abi.Status {
	var status Error
	if err != nil && !errors.As(err, &status) {
		panic(err)
	}
	return abi.Status(status)
}

func (r *publicReplayer) do(verb string, a []uint64) []uint64 {
	count := func(i int) int { return int(min(a[i], math.MaxInt)) }
	timeAt := func(i int) time.Time { return r.origin.Add(time.Duration(a[i])) }
	at := func() Moment { return r.selected.At(timeAt(len(a) - 1)) }
	quota := func() Quota {
		return Quota{Algorithm: Algorithm(a[0]), Limit: count(1), Period: timebase.Duration(a[2]), Burst: count(3), Queue: count(4)}
	}
	decided := func(d Decision, err error) []uint64 {
		return reply(statusOf(err), uint64(d.Remaining), uint64(d.RetryAfter), uint64(d.ResetAfter))
	}
	quoted := func(q Quota, err error) []uint64 {
		return reply(statusOf(err), uint64(q.Algorithm), uint64(q.Limit), uint64(q.Period), uint64(q.Burst), uint64(q.Queue))
	}
	key := func(i int) Key { return r.table.KeyBytes(binary.LittleEndian.AppendUint64(nil, a[i])) }
	if r.clock == nil {
		r.clock = WithClock(clockFunc(func() time.Time { return r.now }))
	}
	if len(a) > 0 {
		r.now = timeAt(len(a) - 1) // A verb that has a time has it last.
	}
	var err error
	switch verb {
	case "init":
		var l *Limiter
		if l, err = NewLimiter(quota(), r.clock); err == nil {
			r.limiter, r.selected = l, l.target
		}
	case "table_init":
		if a[8] == 0 { // The package always draws a seed, so only the ABI can be given none.
			q := abi.Quota{Algorithm: uint32(a[0]), Limit: a[1], PeriodNs: a[2], Burst: a[3], Queue: a[4]}
			var memory [768]abi.Table
			config := abi.TableConfig{Quota: q, Keys: a[5], Rules: a[6], MaxLog: a[7]}
			return reply(abi.TableOpen(&memory[0], unsafe.Sizeof(memory), &config, a[9]))
		}
		var table *Table
		if table, err = NewTable(quota(), WithKeys(count(5)), WithRules(count(6)), WithMaxLog(count(7)), WithOverflow(0), r.clock); err == nil {
			r.table = table
			if r.limiter != nil {
				r.selected = r.limiter.target
			}
		}
	case "key":
		r.selected = key(0).target
	case "release":
		err = Key{r.selected}.Release(count(0))
	case "add":
		err = r.table.Add(r.selected.key, quota())
	case "set":
		err = r.table.Set(r.selected.key, quota())
	case "del":
		err = r.table.Del(r.selected.key)
	case "table_quota":
		return quoted(r.table.Quota())
	case "table_set_quota":
		err = r.table.SetQuota(quota())
	case "table_usage":
		u, err := r.table.Usage()
		return reply(statusOf(err), uint64(u.BusyKeys), uint64(u.Keys), uint64(u.RulesInUse), uint64(u.Rules))
	case "table_recover":
		err = r.table.Recover()
	case "claim":
		switch a[0] {
		case 0:
			r.claims = append(r.claims, r.limiter.Claim(count(2)))
		case 1:
			r.claims = append(r.claims, r.permits.Claim(count(2)))
		default:
			r.claims = append(r.claims, key(1).Claim(count(2)))
		}
	case "try_acquire_all":
		index, d, err := TryAcquireAll(r.claims...)
		r.claims = nil
		if statusOf(err) < 0 {
			return reply(statusOf(err))
		}
		return append(decided(d, err), uint64(index))
	case "allow":
		return []uint64{bit(at().AllowN(count(0)))}
	case "try_acquire":
		return decided(at().TryAcquire(count(0)))
	case "peek":
		return decided(at().Peek(count(0)))
	case "acquire_up_to":
		granted, _, err := at().AcquireUpTo(count(0))
		return reply(statusOf(err), uint64(granted))
	case "reserve":
		booked, err := at().Reserve(count(1), timebase.Duration(a[2]))
		if err != nil {
			return reply(statusOf(err))
		}
		r.slots[a[0]] = &booked
		return reply(abi.OK, uint64(booked.Delay()), uint64(booked.ReadyAt().Sub(r.origin)))
	case "cancel":
		var givenBack bool
		if givenBack, err = at().Cancel(r.slots[a[0]]); err == nil {
			return []uint64{bit(!givenBack)}
		}
	case "refund":
		err = at().Refund(count(0), timeAt(1))
	case "charge":
		err = at().Charge(count(0))
	case "balance":
		b, err := at().Balance()
		return balanceReply(statusOf(err), b)
	case "quota":
		return quoted(r.selected.Quota())
	case "set_quota":
		err = at().SetQuota(quota())
	case "reset":
		err = at().Reset()
	case "recover":
		err = r.limiter.Recover()
	case "permits_init":
		r.permits, err = NewPermits(count(0))
	case "permits_set_limit":
		err = r.permits.SetLimit(count(0))
	case "permits_try_acquire":
		err = r.permits.TryAcquire(count(0))
	case "permits_release":
		err = r.permits.Release(count(0))
	case "permits_usage":
		u, err := r.permits.Usage()
		return reply(statusOf(err), uint64(u.Limit), uint64(u.Held), uint64(u.Remaining))
	default:
		return nil
	}
	return reply(statusOf(err))
}
