//go:build go1.25

package pawl

import (
	"context"
	"encoding/binary"
	"runtime"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"example.com/pawl/internal/abi"
)

// everyRate returns a quota of each algorithm that has an overflow.
func everyRate(limit int, period time.Duration) []Quota {
	return []Quota{TokenBucket(limit, period), FixedWindow(limit, period), SlidingWindow(limit, period), SlidingCounter(limit, period)}
}

// eachRate runs test in a bubble, where time stands still, for each of everyRate.
func eachRate(t *testing.T, limit int, period time.Duration, test func(*testing.T, Quota)) {
	for _, quota := range everyRate(limit, period) {
		t.Run(quota.Algorithm.String(), func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, quota) }) })
	}
}

// flood calls once with each of n keys that start with the letter, and returns how many were admitted.
func flood(table *Table, letter byte, n int) (admitted int) {
	key := [9]byte{letter}
	for i := range n {
		binary.LittleEndian.PutUint64(key[1:], uint64(i))
		admitted += int(bit(table.KeyBytes(key[:]).Allow()))
	}
	return admitted
}

// overflowing fills a small table, and returns an unused key that finds no slot in it.
func overflowing(t *testing.T, table *Table) Key {
	t.Helper()
	flood(table, 'f', 1000)
	for i := 0; ; i++ {
		key := table.Key("late" + strconv.Itoa(i))
		if overflows, err := key.Overflows(); !overflows || err != nil {
			t.Fatalf("a new key does not overflow: %v", err)
		}
		if d, _ := key.Peek(0); d.ResetAfter == 0 { // Nobody shares its cell.
			return key
		}
	}
}

func newKeysGetInAfterAFlood(t *testing.T, quota Quota, keys int, options ...Option) {
	table := newTable(t, quota, options...)
	flood(table, 'f', keys)
	if admitted := flood(table, 'n', 10_000); admitted < 9950 {
		t.Errorf("%d of 10,000 new keys were admitted, which is under 99.5%%", admitted)
	}
}

func TestAFloodLocksNobodyOutOfALoginLimit(t *testing.T) {
	eachRate(t, 5, 15*time.Minute, func(t *testing.T, quota Quota) {
		newKeysGetInAfterAFlood(t, quota, 100_000)
		newKeysGetInAfterAFlood(t, quota, 100_000, WithKeys(1)) // The default slots hold most of so few.
	})
}

// Sliding windows get the fewest slots, so they put the most on each cell.
func TestAFloodOfMillionsLocksNobodyOut(t *testing.T) {
	if abi.Race || Transport != "direct" || runtime.GOARCH != "amd64" {
		t.Skip("this takes seconds, so it runs on amd64 alone, with direct calls and without the race detector")
	}
	newKeysGetInAfterAFlood(t, SlidingWindow(20, time.Hour), 2_000_000)
}

func TestALoginTableOutlastsMadeUpNames(t *testing.T) {
	logins := newTable(t, SlidingWindow(5, 15*time.Minute), WithKeys(10_000), WithRules(10))
	flood(logins, 'f', 25_000)
	equal(t, flood(logins, 'n', 1000) >= 990, true)
}

func TestAKeyThatOverflowsAndThenWinsASlotGetsOneQuota(t *testing.T) {
	eachRate(t, 1000, time.Hour, func(t *testing.T, quota Quota) {
		table := newTable(t, quota, WithKeys(1))
		key, admitted := overflowing(t, table), 600
		equal(t, key.AllowN(admitted), true)
		for i := range 1000 { // Frees every slot.
			is(t, table.KeyBytes(binary.LittleEndian.AppendUint64([]byte{'f'}, uint64(i))).Reset(), nil)
		}
		overflows, err := key.Overflows()
		is(t, err, nil)
		equal(t, overflows, false)
		for range 1000 {
			admitted += int(bit(key.Allow()))
		}
		equal(t, admitted, 1000)
	})
}

func TestOnlyATablesResetLowersACell(t *testing.T) {
	eachRate(t, 5, time.Hour, func(t *testing.T, quota Quota) {
		table := newTable(t, quota, WithKeys(1))
		key := overflowing(t, table)
		equal(t, key.AllowN(5), true)
		_ = key.Refund(5, time.Now()) // A sliding window has none.
		is(t, key.Reset(), nil)
		equal(t, key.Allow(), false)
		is(t, table.Reset(), nil)
		equal(t, key.AllowN(5), true)
	})
}

func TestAFloodedTableHasRoomForItsRulesAndReportsItsOverflow(t *testing.T) {
	eachRate(t, 5, time.Hour, func(t *testing.T, quota Quota) {
		table := newTable(t, quota, WithKeys(10), WithRules(10), WithOverflow(2000))
		admitted := flood(table, 'f', 1000)
		u, err := table.Usage()
		is(t, err, nil)
		if u.Cells != 2000 || u.Overflowed != admitted-u.BusyKeys || u.BusyCells < 600 || u.BusyCells > u.Overflowed {
			t.Errorf("after %d grants: %+v", admitted, u)
		}
		for i := range 10 {
			is(t, table.Add(strconv.Itoa(i), quota), nil)
		}
		is(t, table.Add("eleventh", quota), ErrFull)
	})
}

func TestWithoutAnOverflowAFullTableSaysSo(t *testing.T) {
	for _, table := range []*Table{newTable(t, tenASecond.WithBurst(1), WithKeys(1), WithOverflow(0), WithClock(new(stallingClock))),
		newTable(t, PermitsPerKey(1), WithKeys(1))} {
		flood(table, 'f', 1000)
		is(t, second(table.Key("late").TryAcquire(1)), ErrFull)
		overflows, _ := table.Key("late").Overflows()
		u, _ := table.Usage()
		equal(t, overflows && u.Cells == 0, true)
	}
}

func TestWaitsOnACell(t *testing.T) {
	eachRate(t, 1, time.Hour, func(t *testing.T, quota Quota) {
		key := overflowing(t, newTable(t, quota, WithKeys(1)))
		equal(t, key.Allow(), true)
		before, _ := key.Peek(1)
		for range 3 { // A cell gives no booking back, so a waiter must make none.
			c := key.begin(t, 1)
			c.cancel()
			c.ends(t, 0, context.Canceled)
		}
		after, _ := key.Peek(1)
		equal(t, after, before)
		key.begin(t, 1).ends(t, before.RetryAfter, nil)
	})
}
