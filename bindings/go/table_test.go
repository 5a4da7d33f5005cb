//go:build go1.25

package pawl

import (
	"errors"
	"math"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func newTable(t *testing.T, quota Quota, options ...Option) *Table {
	t.Helper()
	table, err := NewTable(quota, options...)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

var everyAlgorithm = append(everyRate(8, time.Hour), PermitsPerKey(8))

func TestANewKeyAdmitsExactlyItsLimit(t *testing.T) {
	for _, quota := range everyAlgorithm {
		table := newTable(t, quota, WithKeys(500))
		for i := range 500 {
			key := table.Key(strconv.Itoa(i))
			together(8, func() { equal(t, key.Allow(), true) })
			equal(t, key.Allow(), false)
		}
	}
}

func TestAFullTableForgetsNoDebt(t *testing.T) {
	table := newTable(t, TokenBucket(1, time.Hour), WithKeys(10), WithOverflow(0))
	equal(t, table.Key("debtor").Allow(), true)
	for i := range 10_000 {
		table.Key(strconv.Itoa(i)).Allow()
	}
	is(t, second(table.Key("late").TryAcquire(1)), ErrFull)
	is(t, second(table.KeyBytes([]byte("debtor")).TryAcquire(1)), ErrLimited)
}

func TestSetQuotaReachesEveryKey(t *testing.T) {
	const keys = 20_000 // Many slices.
	table := newTable(t, FixedWindow(1, time.Hour), WithKeys(keys))
	for _, quota := range []Quota{FixedWindow(1, time.Hour), FixedWindow(2, time.Hour)} {
		is(t, table.SetQuota(quota), nil)
		for i := range keys {
			if key := table.Key(strconv.Itoa(i)); !key.Allow() || key.Allow() {
				t.Fatalf("key %d did not have exactly 1 left under a limit of %d", i, quota.Limit)
			}
		}
	}
}

func TestBadKeysAndCosts(t *testing.T) {
	for _, quota := range everyAlgorithm {
		table := newTable(t, quota, WithKeys(4))
		equal(t, table.KeyBytes(nil).AllowN(8), true)
		equal(t, table.Key("").Allow(), false)
		equal(t, table.Key("a").AllowN(-1), false)
		is(t, table.Key("a").Release(-1), ErrNegative)
		equal(t, table.Key(strings.Repeat("k", MaxKeyLen)).Allow(), true)
		is(t, second(table.Key(strings.Repeat("k", MaxKeyLen+1)).TryAcquire(1)), ErrKeyTooLong)
	}
	var zero Table
	everyCostFails(t, zero.Key("a"), 1, ErrUninitialized)
	for _, err := range []error{
		zero.Add("a", Quota{}), zero.Set("a", Quota{}), zero.Del("a"), zero.SetQuota(Quota{}), zero.Recover(),
		second(zero.Quota()), second(zero.Usage()), Key{}.Release(1),
		zero.RemoveRule("a"), zero.SetQuotaKeepingUsage(Quota{}), zero.Reset(), second(Key{}.Overflows()),
	} {
		is(t, err, ErrUninitialized)
	}
}

func TestAReservationBelongsToItsKey(t *testing.T) {
	table := newTable(t, TokenBucket(1, time.Hour), WithKeys(4))
	name := []byte("a")
	equal(t, table.KeyBytes(name).Allow(), true)
	r, err := table.KeyBytes(name).Reserve(1, Forever)
	is(t, err, nil)
	name[0] = 'b'
	is(t, second(table.KeyBytes(name).Cancel(&r)), ErrOtherLimiter)
	givenBack, err := table.Key("a").Cancel(&r)
	is(t, err, nil)
	equal(t, givenBack, true)
}

func TestSizesThatCannotBeMeant(t *testing.T) {
	bucket, huge := TokenBucket(1, time.Second), SlidingWindow(1e9, time.Hour)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for _, c := range []struct {
		got, want error
		says      string
	}{
		{second(NewLimiter(huge)), ErrTooLarge, "1000000000 is over the 2097152"},
		{second(NewTable(huge)), ErrTooLarge, "TokenBucket"},
		{second(NewTable(SlidingWindow(1e5, time.Hour), WithMaxBytes(1e6))), ErrTooLarge, "1 keys"},
		{second(NewTable(bucket, WithRules(5e6))), ErrTooLarge, "WithMaxBytes"},
		{second(NewTable(bucket, WithOverflow(math.MaxInt))), ErrTooLarge, "overflow cells"},
		{second(NewTable(bucket, WithOverflow(-1))), ErrNegative, "WithOverflow(-1)"},
		{second(NewLimiter(bucket, WithOverflow(1))), ErrOption, "NewTable"},
		{second(NewTable(SlidingWindow(1e5, time.Hour), WithKeys(1e6))), ErrTooLarge, "logs of 100000"},
		{second(NewTable(bucket, WithKeys(1e6), WithMaxBytes(1e6))), ErrTooLarge, "WithMaxBytes"},
		{second(NewTable(bucket, WithKeys(math.MaxInt))), ErrTooLarge, "fewer"},
		{second(NewRules(AlgorithmSlidingWindow, math.MaxInt)), ErrTooLarge, "fewer"},
		{second(NewLimiter(SlidingWindow(5, time.Hour), WithMaxLog(4))), ErrTooSmall, "WithMaxLog(4)"},
		{second(NewRules(AlgorithmSlidingWindow, -1)), ErrNegative, "-1 rules"},
		{second(NewRules(AlgorithmPermits, 0)), ErrOption, "room"},
		{second(NewLimiter(bucket, WithKeys(1))), ErrOption, "NewTable"},
		{second(NewLimiter(PermitsPerKey(1))), ErrAlgorithm, "algorithm"},
		{second(NewTable(FixedWindow(1, 0))), ErrPeriod, "period"},
	} {
		if is(t, c.got, c.want); c.got != nil && !strings.Contains(c.got.Error(), c.says) {
			t.Errorf("%q does not say %q", c.got, c.says)
		}
	}
	runtime.ReadMemStats(&after)
	equal(t, after.TotalAlloc-before.TotalAlloc < 1<<20, true)
}

func TestDefaultCapacity(t *testing.T) {
	capacities := map[Quota]int{
		TokenBucket(1, time.Second): 1_048_544, SlidingWindow(100, time.Second): 10_360, SlidingCounter(1e9, time.Second): 87_360,
		SlidingWindow(30_000, time.Second): 1000, SlidingWindow(100_000, time.Second): 312, SlidingWindow(MaxLog, time.Second): 1,
	}
	if math.MaxInt == math.MaxInt32 || runtime.GOARCH == "wasm" || runtime.GOOS == "windows" { // Spare room is dear.
		capacities[SlidingWindow(30_000, time.Second)], capacities[SlidingWindow(100_000, time.Second)] = 120, 24
		delete(capacities, SlidingWindow(MaxLog, time.Second))
	}
	for quota, keys := range capacities {
		u, err := newTable(t, quota).Usage()
		is(t, err, nil)
		equal(t, u, Occupancy{Keys: keys, Cells: 524_288})
	}
	u, _ := newTable(t, tenASecond, WithMaxBytes(1<<20)).Usage() // The overflow is 4 MiB.
	equal(t, u, Occupancy{Keys: 32_736, Cells: 524_288})
	many, err := NewRules(AlgorithmSlidingWindow, 100_000)
	is(t, err, nil)
	is(t, many.Add("a", SlidingWindow(100, time.Second)), nil)
	rules, err := NewRules(AlgorithmSlidingWindow, 100)
	is(t, err, nil)
	is(t, rules.Add("a", SlidingWindow(8000, time.Second)), nil)
	is(t, rules.Add("a", SlidingWindow(9000, time.Second)), ErrTooSmall)
}

func TestALogGrowsIntoItsRoom(t *testing.T) {
	l := newLimiter(t, SlidingWindow(2, time.Hour), WithMaxLog(5))
	equal(t, l.AllowN(2), true)
	is(t, l.SetQuota(SlidingWindow(6, time.Hour)), ErrTooSmall)
	is(t, l.SetQuota(SlidingWindow(5, time.Hour)), nil)
	equal(t, l.AllowN(3) && !l.Allow(), true)
}

func TestAlignedWindows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(23 * time.Hour) // A bubble starts at midnight.
		quota := FixedWindow(1, 24*time.Hour)
		for _, c := range []calls{newLimiter(t, quota, WithAlignedWindows()), newTable(t, quota, WithKeys(1), WithAlignedWindows()).Key("a")} {
			d, err := c.TryAcquire(1)
			is(t, err, nil)
			equal(t, d.ResetAfter, time.Hour)
		}
	})
	const century = 100 * 365 * 24 * time.Hour // Its window began before this machine booted.
	d, err := newLimiter(t, FixedWindow(1, century), WithAlignedWindows()).TryAcquire(1)
	is(t, err, nil)
	equal(t, (time.Until(time.Now().Truncate(century).Add(century))-d.ResetAfter).Abs() < time.Minute, true)
}

func TestEveryWayToAPermitGuardsPlainMemory(t *testing.T) {
	key := newTable(t, PermitsPerKey(1), WithKeys(1)).Key("a")
	shared, err := SharedPermits(t.TempDir()+"/permits", 1)
	if errors.Is(err, errors.ErrUnsupported) {
		shared, err = NewPermits(1)
	}
	is(t, err, nil)
	for _, c := range []struct {
		acquire func() bool
		release func(int) error
	}{
		{key.Allow, key.Release},
		{func() bool { return second(key.TryAcquire(1)) == nil }, key.Release},
		{func() bool { return third(TryAcquireAll(key.Claim(1))) == nil }, key.Release},
		{func() bool { return shared.TryAcquire(1) == nil }, shared.Release},
		{func() bool { return third(TryAcquireAll(shared.Claim(1))) == nil }, shared.Release},
	} {
		guarded := 0
		together(4, func() {
			for range 200 {
				for !c.acquire() {
					runtime.Gosched()
				}
				guarded++
				if err := c.release(1); err != nil {
					t.Error(err)
				}
			}
		})
		equal(t, guarded, 800)
	}
}

func TestKeysDoNotAllocate(t *testing.T) {
	for _, quota := range everyAlgorithm {
		table := newTable(t, quota, WithKeys(4))
		equal(t, testing.AllocsPerRun(100, func() {
			onStack := [4]byte{127, 0, 0, 1}
			key := table.KeyBytes(onStack[:])
			key.Allow()
			key.At(time.Now()).Allow()
			_, keptError = key.Peek(1)
			r, _ := key.Reserve(1, Forever)
			_, keptError = key.Cancel(&r)
			keptError = key.Release(0)
			_, keptError = key.TryAcquire(1)
		}), 0)
		is(t, keptError, ErrLimited)
	}
}

func BenchmarkKeyAllow(b *testing.B) {
	for name, quota := range map[string]Quota{"granted": TokenBucket(1e9, time.Second), "refused": TokenBucket(1, time.Hour)} {
		b.Run(name, func(b *testing.B) {
			table, err := NewTable(quota, WithKeys(1))
			if err != nil || !table.Key("alice").Allow() {
				b.Fatal(err)
			}
			for want := name == "granted"; b.Loop(); {
				if table.Key("alice").Allow() != want {
					b.Fatal("wrong answer")
				}
			}
		})
	}
}

func BenchmarkLargestSlidingCost(b *testing.B) {
	l, err := NewLimiter(SlidingWindow(MaxLog, time.Second))
	if err != nil {
		b.Fatal(err)
	}
	for now := time.Now(); b.Loop(); now = now.Add(time.Second) {
		if !l.At(now).AllowN(MaxLog) {
			b.Fatal("refused")
		}
	}
}

func TestRuleErrorsNameTheRemedy(t *testing.T) {
	table, err := NewTable(TokenBucket(1, time.Second), WithKeys(10))
	is(t, err, nil)
	tooShort := newTable(t, SlidingWindow(1, time.Second), WithRules(1)).Add("a", SlidingWindow(2, time.Second))
	for want, err := range map[string]error{
		"WithRules":    table.Add("a", TokenBucket(2, time.Second)),
		"fixed window": table.Add("a", FixedWindow(2, time.Second)),
		"WithMaxLog":   tooShort,
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v does not say %q", err, want)
		}
	}
	rules, err := NewRules(AlgorithmTokenBucket, 1)
	is(t, err, nil)
	is(t, second(rules.Quota()), ErrNoKey)
	is(t, rules.SetQuota(TokenBucket(1, time.Second)), ErrNoKey)
}

func TestAClockThatPanicsLeavesNoTableBusy(t *testing.T) {
	clock := new(stallingClock)
	table := newTable(t, FixedWindow(1, time.Hour), WithKeys(20_000), WithClock(clock))
	clock.stall = func() { clock.stall = func() { panic("after the first slice") } }
	func() {
		defer func() { equal(t, recover(), "after the first slice") }()
		_ = table.SetQuota(FixedWindow(2, time.Hour))
	}()
	is(t, table.SetQuota(FixedWindow(3, time.Hour)), nil)
}
