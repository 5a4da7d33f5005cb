//go:build go1.25

package pawl

import (
	"context"
	"math"
	"strconv"
	"testing"
	"testing/synctest"
	"time"
)

func remaining(t *testing.T, c interface{ Peek(int) (Decision, error) }) int {
	t.Helper()
	d, err := c.Peek(0)
	is(t, err, nil)
	return d.Remaining
}

// windowEnd takes 1 at now, and returns when that stops counting.
func windowEnd(t *testing.T, b target, now time.Time) time.Time {
	t.Helper()
	d, err := b.At(now).TryAcquire(1)
	is(t, err, nil)
	return now.Add(d.ResetAfter)
}

func date(year int, month time.Month, day, hour, minute int) time.Time {
	return time.Date(year, month, day, hour, minute, 0, 0, time.UTC)
}

func TestWindowsFollowTheCalendarOfAnyClock(t *testing.T) {
	const india = 5*time.Hour + 30*time.Minute
	for _, year := range []int{1, 1900, 1969, 1970, 2028, 2100, 2262, 2369, 2370, 9999} {
		now := date(year, time.February, 10, 14, 20)
		for quota, want := range map[Quota]time.Time{
			FixedWindow(5, Day).WithAlignment(0):                  date(year, time.February, 11, 0, 0),
			FixedWindow(5, Day).WithAlignment(india):              date(year, time.February, 10, 18, 30),
			FixedWindow(5, Week).WithAlignment(0):                 now.Truncate(Week).Add(Week),
			FixedWindow(5, Month):                                 date(year, time.March, 1, 0, 0),
			FixedWindow(5, 3*Month).WithAlignment(-8 * time.Hour): date(year, time.April, 1, 8, 0),
		} {
			for _, option := range []Option{WithStart(now), WithClock(&stallingClock{now: now})} {
				equal(t, windowEnd(t, newLimiter(t, quota, option).target, now), want)
				equal(t, windowEnd(t, newTable(t, quota, option, WithKeys(1)).Key("k").target, now), want)
			}
		}
	}
}

func TestTheDefaultClockKnowsTheDate(t *testing.T) {
	const century = 100 * 365 * Day // No test runs across its end.
	l := newLimiter(t, FixedWindow(5, time.Hour))
	is(t, l.SetQuota(FixedWindow(5, century).WithAlignment(0)), nil)
	now := time.Now()
	equal(t, windowEnd(t, l.target, now).Round(0).Sub(now.Truncate(century).Add(century)).Abs() < time.Second, true)
}

func TestRulesAndLaterQuotasKeepTheAlignment(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		midnight := time.Now().Add(Day)
		time.Sleep(14*time.Hour + 20*time.Minute)
		rules, err := NewRules(AlgorithmFixedWindow, 2, WithAlignedWindows())
		is(t, err, nil)
		for _, table := range []*Table{newTable(t, FixedWindow(5, Day).WithAlignment(0), WithRules(2)), rules} {
			is(t, table.Add("added", FixedWindow(50, Day)), nil)
			is(t, table.Set("set", FixedWindow(50, Day)), nil)
			equal(t, windowEnd(t, table.Key("added").target, time.Now()), midnight)
			equal(t, windowEnd(t, table.Key("set").target, time.Now()), midnight)
		}
		l := newLimiter(t, FixedWindow(5, time.Hour).WithAlignment(-time.Hour), WithAlignedWindows())
		is(t, l.SetQuota(FixedWindow(5, Day)), nil)
		equal(t, windowEnd(t, l.target, time.Now()), midnight.Add(time.Hour))
		quota, _ := l.Quota()
		equal(t, quota, FixedWindow(5, Day).WithAlignment(-time.Hour))
	})
}

func TestAlignedAndPlainLimitersAreClaimedTogether(t *testing.T) {
	daily, plain := newLimiter(t, FixedWindow(1, 1000*Day), WithAlignedWindows()), newLimiter(t, tenASecond)
	is(t, third(TryAcquireAll(plain.Claim(1), daily.Claim(1))), nil)
	is(t, third(TryAcquireAll(plain.Claim(1), daily.Claim(1))), ErrLimited)
}

func TestBadAlignment(t *testing.T) {
	for _, offset := range []time.Duration{3600, time.Second, 18*time.Hour + time.Minute, -19 * time.Hour, 1 << 32 * time.Second, math.MinInt64} {
		is(t, second(NewLimiter(FixedWindow(1, Day).WithAlignment(offset))), ErrAlignment)
	}
	is(t, second(NewTable(FixedWindow(2e9, time.Second), WithAlignedWindows())), ErrAlignment)
}

func TestResetReadsTheDateAgain(t *testing.T) {
	quota, now := FixedWindow(5, Day).WithAlignment(0), date(2130, time.May, 5, 14, 20)
	clock := WithClock(&stallingClock{now: now})
	l, table := newLimiter(t, quota, clock), newTable(t, quota, clock, WithKeys(1))
	for _, c := range []struct {
		target
		reset func() error
	}{{l.target, l.Reset}, {table.Key("k").target, table.Reset}} {
		c.state.Time.Epoch = c.state.Time.Epoch.Add(-time.Hour) // As if the wall clock had been put back an hour.
		equal(t, windowEnd(t, c.target, now), date(2130, time.May, 5, 23, 0))
		is(t, c.reset(), nil)
		equal(t, windowEnd(t, c.target, now), date(2130, time.May, 6, 0, 0))
	}
}

func TestChangesOfPlanKeepUsage(t *testing.T) {
	eachRate(t, 100, Day, func(t *testing.T, quota Quota) {
		table := newTable(t, quota, WithKeys(10), WithRules(1), WithMaxLog(100_000))
		key, larger := table.Key("k"), quota
		equal(t, key.Allow(), true)
		larger.Limit = 100_000
		is(t, table.Add("k", larger), nil)
		equal(t, remaining(t, key), 99_999)
		equal(t, key.AllowN(9), true)
		is(t, table.RemoveRule("k"), nil)
		equal(t, remaining(t, key), 90)
		is(t, table.SetQuotaKeepingUsage(larger), nil)
		equal(t, remaining(t, key), 99_990)
	})
}

func TestATablesSetQuotaKeepsTheBalance(t *testing.T) {
	table := newTable(t, TokenBucket(100, Day), WithKeys(1), WithClock(new(stallingClock)))
	equal(t, table.Key("k").Allow(), true)
	is(t, table.SetQuota(TokenBucket(1000, Day)), nil)
	equal(t, remaining(t, table.Key("k")), 99)
}

func TestHeldPermitsOutliveTheirRule(t *testing.T) {
	for _, drop := range []func(*Table, string) error{(*Table).Del, (*Table).RemoveRule} {
		table := newTable(t, PermitsPerKey(1), WithKeys(1), WithRules(1))
		key := table.Key("k")
		is(t, table.Add("k", PermitsPerKey(2)), nil)
		equal(t, key.AllowN(2), true)
		is(t, drop(table, "k"), nil)
		is(t, table.Reset(), nil)
		equal(t, key.Allow(), false)
		is(t, key.Release(2), nil)
		equal(t, key.Allow(), true)
	}
}

func TestATablesSettersWakeItsWaiters(t *testing.T) {
	for _, change := range []func(*Table, Quota) error{
		func(table *Table, _ Quota) error { return table.Reset() },
		func(table *Table, _ Quota) error { return table.RemoveRule("rule") },
		func(table *Table, quota Quota) error { quota.Limit++; return table.SetQuotaKeepingUsage(quota) },
	} {
		eachRate(t, 2, time.Hour, func(t *testing.T, quota Quota) {
			table, smaller := newTable(t, quota, WithKeys(5000), WithRules(1), WithMaxLog(3)), quota
			smaller.Limit = 1
			is(t, table.Add("rule", smaller), nil)
			equal(t, table.Key("rule").Allow() && table.Key("plain").AllowN(2), true)
			ruled, plain := table.Key("rule").begin(t, 1), table.Key("plain").begin(t, 1)
			time.Sleep(time.Second)
			is(t, change(table, quota), nil)
			select {
			case <-ruled.done:
				ruled.ends(t, time.Second, nil)
			case <-plain.done:
				plain.ends(t, time.Second, nil)
			}
		})
	}
}

func TestUnlimitedAdmitsEverything(t *testing.T) {
	for _, b := range []target{newLimiter(t, Unlimited()).target, newTable(t, Unlimited()).Key("k").target} {
		d, err := b.TryAcquire(math.MaxInt)
		is(t, err, nil)
		equal(t, d, Decision{Remaining: math.MaxInt})
		is(t, b.WaitN(t.Context(), math.MaxInt), nil)
		is(t, second(b.Take(t.Context())), nil)
		is(t, second(b.TryAcquire(-1)), ErrNegative)
		quota, _ := b.Quota()
		equal(t, quota, Unlimited())
	}
}

// A negative cost converts to a huge one, which only an unlimited quota would admit.
func TestUnlimitedRefusesANegativeCost(t *testing.T) {
	for _, quota := range everyRate(1, time.Hour) {
		quota.Unlimited = true
		l, key := newLimiter(t, quota), newTable(t, quota, WithKeys(1)).Key("k")
		equal(t, l.Allow() && key.Allow(), true)
		equal(t, l.AllowN(-1) || key.AllowN(-1) || l.At(time.Now()).AllowN(-1) || key.At(time.Now()).AllowN(-1), false)
	}
}

const hugeCost = min(1<<40, math.MaxInt>>2)

func TestWaitersPassOnceTheQuotaIsUnlimited(t *testing.T) {
	for _, quota := range everyRate(2, time.Hour) {
		whenEmpty(t, quota, func(t *testing.T, b target, setQuota func(Quota) error) {
			waits := []*call{b.begin(t, 2), beginAll(t, b.Claim(2), newLimiter(t, Unlimited()).Claim(hugeCost)), b.begin(t, 2)}
			time.Sleep(time.Second)
			is(t, setQuota(Unlimited()), nil)
			for _, c := range waits {
				c.ends(t, time.Second, nil)
			}
			is(t, setQuota(quota), nil)
			is(t, second(b.TryAcquire(3)), ErrNever)
		})
	}
}

func TestAJointWaitCanIncludeAnUnlimitedQuota(t *testing.T) {
	whenEmpty(t, tenASecond, func(t *testing.T, b target, _ func(Quota) error) {
		free := newTable(t, Unlimited(), WithKeys(1)).Key("k")
		all := beginAll(t, free.Claim(hugeCost), b.Claim(5))
		behind := begin(t, func(ctx context.Context) error { return free.WaitN(ctx, hugeCost) })
		all.ends(t, 500*ms, nil)
		<-behind.done
		is(t, behind.err, nil)
	})
}

func TestASlidingCounterNeverPassesItsLimit(t *testing.T) {
	const limit, cost = 2_000_000, 30_011
	synctest.Test(t, func(t *testing.T) {
		quota := SlidingCounter(limit, time.Minute)
		for _, b := range []target{newLimiter(t, quota).target, newTable(t, quota).Key("k").target} {
			var grants []time.Time
			for i := range 1000 {
				asked := time.Now()
				if i%2 == 0 {
					is(t, b.WaitN(t.Context(), cost), nil)
				} else {
					is(t, third(WaitAll(t.Context(), b.Claim(cost), newLimiter(t, tenASecond).Claim(1))), nil)
				}
				if grants = append(grants, time.Now()); i >= limit/cost {
					if span := time.Since(grants[i-limit/cost]); span < time.Minute || span > time.Minute*17/16 && time.Since(asked) > 0 {
						t.Fatalf("grant %d came %v after the one that it replaces", i, span)
					}
				}
				time.Sleep(time.Duration(i%7) * 100 * ms)
			}
		}
	})
}

func TestARefundAfterALargeChargeLeavesTheCharge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		counter := SlidingCounter(100, time.Hour)
		for _, b := range []target{newLimiter(t, SlidingWindow(100, time.Hour)).target, newLimiter(t, counter).target,
			newTable(t, counter, WithKeys(1)).Key("k").target} {
			is(t, second(b.TryAcquire(100)), nil)
			is(t, b.Refund(40, time.Now()), nil)
			is(t, second(b.TryAcquire(40)), nil)
			is(t, b.Charge(500), nil)
			is(t, b.Refund(40, time.Now()), nil)
			is(t, second(b.TryAcquire(40)), ErrLimited)
		}
	})
}

func TestResetRepairsAWrongTime(t *testing.T) {
	eachRate(t, 5, time.Minute, func(t *testing.T, quota Quota) {
		l, table := newLimiter(t, quota), newTable(t, quota, WithKeys(10))
		wrong := time.Now().AddDate(57, 0, 0)
		for _, c := range []struct {
			target
			reset func() error
		}{{l.target, l.Reset}, {table.Key("k").target, table.Reset}} {
			if !c.state.IsTable() {
				is(t, c.At(wrong).SetQuota(quota), nil)
			}
			equal(t, c.At(wrong).AllowN(5), true)
			is(t, c.reset(), nil)
			for range 2 {
				is(t, second(c.TryAcquire(5)), nil)
				is(t, second(c.TryAcquire(5)), ErrLimited)
				time.Sleep(time.Minute * 17 / 16)
			}
		}
	})
}

func TestNoKeyInheritsAnothersWrongTime(t *testing.T) {
	eachRate(t, 1, time.Second, func(t *testing.T, quota Quota) {
		table := newTable(t, quota, WithKeys(100))
		equal(t, table.Key("wrong").At(time.Now().Add(Day)).Allow(), true)
		is(t, table.Key("wrong").Reset(), nil)
		for i := range 3000 {
			for range 2 {
				is(t, second(table.Key(strconv.Itoa(i)).TryAcquire(1)), nil)
				time.Sleep(2 * time.Second)
			}
		}
	})
}

func TestRacingAddsAllSucceed(t *testing.T) {
	table, next := newTable(t, tenASecond, WithRules(2000)), make(chan string, 2000)
	for i := range cap(next) {
		next <- strconv.Itoa(i)
	}
	close(next)
	together(2, func() {
		for key := range next {
			is(t, table.Add(key, tenASecond), nil)
		}
	})
}
