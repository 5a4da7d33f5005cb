//go:build go1.25

package pawl

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"example.com/pawl/internal/timebase"
	"example.com/pawl/internal/waitq"
)

var simulations = flag.Int("simulations", 24, "seeds for each simulation of waiting")

// openers returns n openers of one file, each with queues of its own as a process has. Call the result in a bubble.
func openers(t *testing.T, n int, quota Quota, isTable bool) func(clock Clock) ([]target, []func(Quota) error) {
	folder, err := os.MkdirTemp("", "pawl") // Wine cannot remove a t.TempDir.
	is(t, err, nil)
	t.Cleanup(func() { os.RemoveAll(folder) })
	path := filepath.Join(folder, "limit")
	var targets []target
	var setters []func(Quota) error
	var reset func() error
	for range n {
		if isTable {
			table, err := SharedTable(path, quota, WithKeys(10), WithOverflow(1))
			skipWithoutSharedClock(t, err)
			targets, setters, reset = append(targets, table.Key("k").target), append(setters, table.SetQuota), table.Reset
		} else {
			l, err := SharedLimiter(path, quota)
			skipWithoutSharedClock(t, err)
			targets, setters, reset = append(targets, l.target), append(setters, l.SetQuota), l.Reset
		}
	}
	return func(clock Clock) ([]target, []func(Quota) error) {
		// A file cannot be opened on a made-up clock, but it can be reset to one.
		for _, b := range targets {
			b.state.Time = timebase.Base{}
			b.state.Time.Init(&timebase.Options{Clock: clock})
		}
		is(t, reset(), nil)
		return targets, setters
	}
}

func skipWithoutSharedClock(t *testing.T, err error) {
	if errors.Is(err, errors.ErrUnsupported) {
		t.Skip(err)
	}
	is(t, err, nil)
}

// scenario is traffic of cost 1 that is well over the rate, from callers who often give up.
type scenario struct {
	algorithm Algorithm
	isPacer   bool
	isKey     bool
	processes int           // 0 for private memory.
	gap       time.Duration // Between two tokens, under the first quota.
	lateness  time.Duration // Of every timer.
	overload  int
	changes   bool
}

func randomScenario(random *rand.Rand) scenario {
	algorithms := []Algorithm{AlgorithmTokenBucket, AlgorithmTokenBucket, AlgorithmTokenBucket, AlgorithmFixedWindow, AlgorithmSlidingWindow}
	s := scenario{
		algorithm: algorithms[random.IntN(len(algorithms))],
		isPacer:   random.IntN(2) == 0,
		isKey:     random.IntN(2) == 0,
		processes: max(random.IntN(6)-2, 0),
		gap:       []time.Duration{100 * time.Microsecond, 10 * ms, 100 * ms}[random.IntN(3)],
		overload:  3 + random.IntN(8),
	}
	// A change is noticed within 20 ms, so it cannot come every few of those.
	s.changes = s.algorithm == AlgorithmTokenBucket && (s.processes < 2 || s.gap >= 10*ms) && random.IntN(2) == 0
	if s.gap > ms || s.algorithm == AlgorithmTokenBucket {
		s.lateness = time.Duration(random.IntN(2)) * ms
	}
	return s
}

// quota gives limit in every ten gaps.
func (s scenario) quota(limit int) Quota {
	if s.algorithm == AlgorithmTokenBucket && s.isPacer {
		return Pacer(limit, 10*s.gap, 0)
	}
	return Quota{Algorithm: s.algorithm, Limit: limit, Period: 10 * s.gap}
}

// visit is one call, as the oracle sees it.
type visit struct {
	process       int
	waits, served bool
	came, left    time.Duration
}

// era is the time under one quota.
type era struct {
	from  time.Duration
	quota Quota
}

func TestSimulatedWaiting(t *testing.T) {
	for seed := range uint64(*simulations) {
		random := rand.New(rand.NewPCG(seed, 0))
		s := randomScenario(random)
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Logf("%+v", s)
			open := func(clock Clock) ([]target, []func(Quota) error) {
				if s.isKey {
					table := newTable(t, s.quota(10), WithKeys(10), WithClock(clock))
					return []target{table.Key("k").target}, []func(Quota) error{table.SetQuota}
				}
				l := newLimiter(t, s.quota(10), WithClock(clock))
				return []target{l.target}, []func(Quota) error{l.SetQuota}
			}
			if s.processes > 0 {
				open = openers(t, s.processes, s.quota(10), s.isKey)
			}
			synctest.Test(t, func(t *testing.T) {
				targets, setters := open(lateBy(s.lateness))
				if s.algorithm == AlgorithmFixedWindow { // Start with a window.
					decision, _ := targets[0].TryAcquire(1)
					time.Sleep(decision.ResetAfter)
				}
				visits, eras, end := s.run(t, random, targets, setters)
				s.checkRate(t, visits, eras, end)
				s.checkOrder(t, visits)
				s.checkDebt(t, targets)
			})
		})
	}
}

func (s scenario) run(t *testing.T, random *rand.Rand, targets []target, setters []func(Quota) error) ([]*visit, []era, time.Duration) {
	var visits []*visit
	var group sync.WaitGroup
	start, end, eras := time.Now(), 600*s.gap, []era{{0, s.quota(10)}}
	everyone, dismiss := context.WithCancel(t.Context())
	for now := time.Duration(0); now < end; now = time.Since(start) {
		if s.changes && now > eras[len(eras)-1].from+60*s.gap {
			eras = append(eras, era{now, s.quota(5 + random.IntN(11))})
			is(t, setters[random.IntN(len(setters))](eras[len(eras)-1].quota), nil)
		}
		v := &visit{process: random.IntN(len(targets)), came: now}
		b, kind := targets[v.process], random.IntN(8)
		// Enough of them outlast a late timer, and a wait for a window, that there is always demand.
		patience := time.Duration(random.Float64() * float64(30*s.gap+4*s.lateness))
		ctx, cancel := context.WithCancel(everyone)
		if random.IntN(2) == 0 {
			var stop func()
			ctx, stop = context.WithTimeout(ctx, patience)
			defer stop()
		} else {
			time.AfterFunc(patience, cancel)
		}
		visits = append(visits, v)
		group.Go(func() {
			defer cancel()
			var err error
			switch v.waits = kind > 1; kind {
			case 0:
				_, err = b.TryAcquire(1)
			case 1:
				_, _, err = TryAcquireAll(b.Claim(1), b.Claim(0))
			case 2:
				_, err = b.Take(ctx)
			case 3:
				_, _, err = WaitAll(ctx, b.Claim(1))
			default:
				err = b.Wait(ctx)
			}
			v.served, v.left = err == nil, time.Since(start)
			if err != nil && (err != ErrLimited || v.waits) && err != context.Canceled && !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("call %d at %v: %v", kind, v.came, err)
			}
		})
		time.Sleep(1 + time.Duration(random.Float64()*2*float64(s.gap)/float64(s.overload)))
		synctest.Wait()
	}
	dismiss()
	group.Wait()
	return visits, eras, end
}

// checkRate wants at least 95% of what the quotas gave, and within each quota no more than it allows.
func (s scenario) checkRate(t *testing.T, visits []*visit, eras []era, end time.Duration) {
	var due float64
	var served int
	for i, e := range eras {
		until := end
		if i+1 < len(eras) {
			until = eras[i+1].from
		}
		var grants []time.Duration
		for _, v := range visits {
			if v.served && e.from <= v.left && v.left < until {
				grants = append(grants, v.left)
			}
		}
		slices.Sort(grants)
		perNs := float64(e.quota.Limit) / float64(e.quota.Period)
		due, served = due+perNs*float64(until-e.from), served+len(grants)
		burst := float64(cmp.Or(e.quota.Burst, e.quota.Limit))
		for first, from := range grants {
			for extra, at := range grants[first:] {
				// Slots that a late timer missed are handed out for as long again, so they bunch by that much.
				most := burst + float64((at-from+2*s.lateness+1)*time.Duration(e.quota.Limit)/e.quota.Period)
				switch {
				case s.algorithm == AlgorithmSlidingWindow:
					most = burst * float64(1+(at-from)/e.quota.Period)
				case s.algorithm == AlgorithmFixedWindow:
					most = burst * float64(1+at/e.quota.Period-from/e.quota.Period)
				}
				if float64(extra+1) > most {
					t.Fatalf("%d were served from %v to %v, in the era %v", extra+1, from, at, e)
				}
			}
		}
	}
	if float64(served) < 0.95*due {
		t.Errorf("%d were served, of %.0f", served, due)
	}
	byProcess := make([]int, max(s.processes, 1))
	for _, v := range visits {
		if v.served {
			byProcess[v.process]++
		}
	}
	if s.algorithm == AlgorithmTokenBucket && slices.Min(byProcess) < served/len(byProcess)/2 {
		t.Errorf("the processes got %v", byProcess)
	}
}

// checkOrder wants nobody served while an earlier waiter of that process has to go on waiting.
func (s scenario) checkOrder(t *testing.T, visits []*visit) {
	waitedUntil := map[int]time.Duration{}
	for _, v := range visits {
		// A call may go ahead if there is room for the waiters too, and only their timer is late.
		if v.served && waitedUntil[v.process] > v.left+s.lateness+s.noticed() {
			t.Fatalf("%+v passed a waiter that stayed until %v", *v, waitedUntil[v.process])
		}
		waitedUntil[v.process] = max(waitedUntil[v.process], v.left)
	}
}

// noticed is how long room can go unnoticed that another process has made.
func (s scenario) noticed() time.Duration {
	if s.processes > 1 && s.algorithm == AlgorithmTokenBucket && !s.isPacer {
		return 20 * ms
	}
	return 0
}

func (s scenario) checkDebt(t *testing.T, targets []target) {
	if s.algorithm == AlgorithmTokenBucket {
		balance, err := targets[0].Balance()
		if is(t, err, nil); balance.Tokens() < -float64(s.processes) {
			t.Errorf("the debt is %v tokens", -balance.Tokens())
		}
	}
	time.Sleep(10*s.gap + 2*s.lateness)
	synctest.Wait()
	for _, b := range targets {
		isIdle(t, waitq.Of(b.state))
	}
}

// lateBy is a clock whose timers all fire so late.
type lateBy time.Duration

func (lateBy) Now() time.Time { return time.Now() }

func (c lateBy) AfterFunc(d time.Duration, f func()) func() bool {
	return time.AfterFunc(d+time.Duration(c), f).Stop
}
