package peers

import (
	"cmp"
	"context"
	"flag"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"example.com/pawl/rate"
	original "golang.org/x/time/rate"
)

var simulations = flag.Int("simulations", 120, "seeds for the simulation of callers who cancel")

type reservation interface {
	Delay() time.Duration
	Cancel()
}

// limiter is either package's.
type limiter struct {
	waiter
	allow    func(time.Time, int) bool
	reserve  func(n int) reservation
	setLimit func(float64)
	tokens   func() float64
}

func ours(limit float64, burst int) limiter {
	l := rate.NewLimiter(rate.Limit(limit), burst)
	return limiter{l, l.AllowN, func(n int) reservation { return l.ReserveN(time.Now(), n) },
		func(limit float64) { l.SetLimit(rate.Limit(limit)) }, l.Tokens}
}

func theirs(limit float64, burst int) limiter {
	l := original.NewLimiter(original.Limit(limit), burst)
	return limiter{l, l.AllowN, func(n int) reservation { return l.ReserveN(time.Now(), n) },
		func(limit float64) { l.SetLimit(original.Limit(limit)) }, l.Tokens}
}

type kind int

const (
	waitUntilCancelled kind = iota
	waitUntilDeadline
	reserveUntilCancelled // Sleeps for the delay, unless it gives up first.
	reserveIfSoon         // Cancels a moment later if the delay is over its patience.
	allow
	kinds
)

// traffic is callers who come at several times the rate, and give up after a while.
type traffic struct {
	burst, largest int
	overload       float64
	kinds          []kind
	changes        bool
}

const (
	perSecond = 100
	lasts     = 10 * time.Second
)

type act struct {
	came, at time.Duration
	n        int
	waited   bool
	refill   float64 // What the rate had given by then.
}

// run returns the acts in order of time, the tokens that the rate gave, and the balance once all have gone.
func (c traffic) run(t *testing.T, seed uint64, newLimiter func(float64, int) limiter) (acts []act, due, balance float64) {
	synctest.Test(t, func(t *testing.T) {
		random, l, start := rand.New(rand.NewPCG(seed, 1)), newLimiter(perSecond, c.burst), time.Now()
		var mu sync.Mutex
		var group sync.WaitGroup
		limit, changed, meanGap := float64(perSecond), time.Duration(0), float64(time.Second)*float64(1+c.largest)/2/perSecond
		var given float64
		refill := func(at time.Duration) float64 { return given + limit*(at-changed).Seconds() }
		for now := time.Duration(0); now < lasts; now = time.Since(start) {
			if c.changes && now > changed+time.Second/2 {
				mu.Lock()
				given, limit, changed = refill(now), perSecond*(0.5+random.Float64()), now
				mu.Unlock()
				l.setLimit(limit)
			}
			kind, n := c.kinds[random.IntN(len(c.kinds))], 1+random.IntN(c.largest)
			patience, moment := time.Duration(random.Float64()*30*meanGap), time.Duration(random.Float64()*meanGap)
			group.Go(func() {
				if call(t.Context(), l, kind, n, patience, moment) {
					mu.Lock()
					defer mu.Unlock()
					at := time.Since(start)
					acts = append(acts, act{now, at, n, kind <= waitUntilDeadline, refill(at)})
				}
			})
			pause := 1 + time.Duration(random.Float64()*2*meanGap/c.overload)
			time.Sleep(pause)
			synctest.Wait()
		}
		group.Wait()
		due, balance = refill(lasts), l.tokens()
	})
	slices.SortFunc(acts, func(a, b act) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.came, b.came)) })
	return acts, due, balance
}

func call(ctx context.Context, l limiter, kind kind, n int, patience, moment time.Duration) (acts bool) {
	switch kind {
	case waitUntilCancelled:
		ctx, cancel := context.WithCancel(ctx)
		defer time.AfterFunc(patience, cancel).Stop()
		return l.WaitN(ctx, n) == nil
	case waitUntilDeadline:
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		return l.WaitN(ctx, n) == nil
	case allow:
		return l.allow(time.Now(), n)
	}
	r := l.reserve(n)
	if r.Delay() <= patience {
		time.Sleep(r.Delay())
		return true
	}
	if kind == reserveIfSoon {
		patience = min(patience, moment)
	}
	time.Sleep(patience)
	r.Cancel()
	return false
}

func total(acts []act) (tokens float64) {
	for _, a := range acts {
		if a.at <= lasts {
			tokens += float64(a.n)
		}
	}
	return tokens
}

// conforming returns the acts that an exact bucket would have admitted at their times.
func conforming(acts []act, burst int) (kept []act) {
	tokens, last := float64(burst), 0.0
	for _, a := range acts {
		tokens, last = min(tokens+a.refill-last, float64(burst)), a.refill
		if float64(a.n) <= tokens+1e-6 { // Either package rounds a time to the nanosecond.
			tokens, kept = tokens-float64(a.n), append(kept, a)
		}
	}
	return kept
}

func TestCallersWhoCancelFareNoWorseThanInTheOriginal(t *testing.T) {
	var served, servedThere, allDue float64
	for seed := range uint64(*simulations) {
		random := rand.New(rand.NewPCG(seed, 0))
		c := traffic{burst: []int{1, 5, 50}[random.IntN(3)], overload: 2 + 6*random.Float64(), changes: random.IntN(3) == 0}
		c.largest = []int{1, c.burst}[random.IntN(2)]
		for range 1 + random.IntN(3) {
			c.kinds = append(c.kinds, kind(random.IntN(int(kinds))))
		}
		got, due, balance := c.run(t, seed, ours)
		want, _, _ := c.run(t, seed, theirs)
		want = conforming(want, c.burst) // What the original admits over its limit is no merit.
		// A reservation keeps its time when the rate changes, and so can be over the new one.
		onlyWaits := slices.Max(c.kinds) <= waitUntilDeadline
		if over := len(got) - len(conforming(got, c.burst)); over > 0 && (onlyWaits || !c.changes) {
			t.Errorf("seed %d, %+v: %d acts are over the limit", seed, c, over)
		}
		// Which call is the last to fit before the end is luck, and worth one cost or two.
		if total(got) < total(want)-2*float64(c.largest) {
			t.Errorf("seed %d, %+v: %v tokens were used, and %v in the original", seed, c, total(got), total(want))
		}
		if c.largest == 1 && onlyWaits && total(got) < 0.95*due {
			t.Errorf("seed %d, %+v: %v tokens were used, of %v", seed, c, total(got), due)
		}
		if balance < -1e-3 && !c.changes {
			t.Errorf("seed %d, %+v: a debt of %v is left", seed, c, -balance)
		}
		served, servedThere, allDue = served+total(got), servedThere+total(want), allDue+due
		waits := slices.DeleteFunc(got, func(a act) bool { return !a.waited })
		if c.largest == 1 && !slices.IsSortedFunc(waits, func(a, b act) int { return cmp.Compare(a.came, b.came) }) {
			t.Errorf("seed %d, %+v: waiters were served out of order", seed, c)
		}
	}
	t.Logf("of the rate, %.1f%% was used here, and %.1f%% in the original", 100*served/allDue, 100*servedThere/allDue)
}
