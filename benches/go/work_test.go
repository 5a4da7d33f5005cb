package benches

import (
	"fmt"
	"math"
	"net/netip"
	"time"

	"example.com/pawl"
)

const (
	// endless is a burst or a queue that outlasts any run.
	endless = math.MaxInt32
	// Over a period of ages, nothing refills while the program runs.
	ages = 1000 * time.Hour
	// Up to this many keys stay in the cache, and the branch predictor could learn a fixed cycle of them.
	fewKeys = 1000
)

// A work is the quota, the keys and the times under which every call has the same right answer.
// benches/rust/src/work.rs has the same ones.
type work struct {
	kind  string
	limit int
	// There are no keys for a lone limiter. Each has a quota of its own if rules is set.
	keys, keyLength int
	rules           bool
	// Nothing is left if spent is set. If lastToken is, one token is left and time stands still.
	spent, lastToken bool
	threads          int
	// ownClock has the subject read its own clock, and ignore the time that it is given.
	ownClock bool
	// unit is what to report in place of the time.
	unit string
}

// The rates are prime, so that no subject gains from a round number.
var (
	bucket  = work{kind: "bucket", limit: 997, threads: 1}
	pacer   = work{kind: "pacer", limit: 997, threads: 1}
	fixed   = work{kind: "fixed", limit: 37, threads: 1}
	sliding = work{kind: "sliding", limit: 37, threads: 1}
	counter = work{kind: "counter", limit: 37, threads: 1}
	permits = work{kind: "permits", limit: 64, threads: 1}
)

func (w work) of(limit int) work         { w.limit = limit; return w }
func (w work) keyed(keys int) work       { w.keys = keys; return w }
func (w work) ruled(rules int) work      { w.keys, w.rules = rules, true; return w }
func (w work) longKeys(keys int) work    { w.keys, w.keyLength = keys, 200; return w }
func (w work) refusing() work            { w.spent = true; return w }
func (w work) nearlySpent() work         { w.lastToken = true; return w }
func (w work) on(threads int) work       { w.threads = threads; return w }
func (w work) clock() work               { w.ownClock = true; return w }
func (w work) measured(unit string) work { w.unit = unit; return w }

// String is the end of a row's name.
func (w work) String() string {
	name := fmt.Sprintf("%s-%d", w.kind, w.limit)
	note := func(applies bool, text ...any) {
		if applies {
			name += fmt.Sprint(text...)
		}
	}
	note(w.keys > 0, "/", w.keys)
	note(w.keyLength > 0, "-long")
	note(w.keys > 0 && !w.rules, "-keys")
	note(w.rules, "-rules")
	note(w.spent, "/refusing")
	note(w.threads > 1, "/", w.threads, "-threads")
	note(w.ownClock, "/clock")
	note(w.unit != "", ":", w.unit)
	return name
}

func (w work) period() time.Duration {
	switch {
	case w.ownClock && (w.spent || w.lastToken):
		return ages
	case w.kind == "bucket" || w.kind == "pacer":
		return time.Second
	case w.ownClock:
		return 2 * time.Duration(w.limit) // No caller that reads a clock is fast enough to fill this window.
	}
	return 997 * time.Duration(w.limit)
}

// burst is the most that is admitted at once.
func (w work) burst() int {
	switch {
	case w.kind == "pacer" || w.kind == "bucket" && w.spent:
		return 1
	case w.kind == "bucket" && !w.lastToken && w.step() == 0:
		return endless
	}
	return w.limit
}

// step is the time from one call to the next.
func (w work) step() time.Duration {
	switch {
	case w.spent || w.lastToken || w.ownClock || w.threads > 1: // Threads that each advanced the time would drift apart.
		return 0
	case w.kind == "bucket":
		return 2 * (time.Second/time.Duration(w.limit) + 1)
	case w.kind == "fixed" || w.kind == "sliding":
		return w.period() / time.Duration(w.limit) // The window stays as full as it can be.
	case w.kind == "counter":
		return w.period() / time.Duration(w.limit) * 9 / 8 // A grant counts for up to a sixteenth longer.
	}
	return 0
}

// used is the tokens that each key takes before the timing starts.
func (w work) used() int {
	switch {
	case w.spent:
		return w.burst()
	case w.lastToken:
		return w.burst() - 1
	}
	return count(w.kind != "permits")
}

func (w work) quota() pawl.Quota {
	switch w.kind {
	case "fixed":
		return pawl.FixedWindow(w.limit, w.period())
	case "sliding":
		return pawl.SlidingWindow(w.limit, w.period())
	case "counter":
		// By its number, so that this compiles against a revision that lacks it.
		return pawl.Quota{Algorithm: 4, Limit: w.limit, Period: w.period()}
	case "permits":
		return pawl.PermitsPerKey(w.limit)
	case "pacer":
		return pawl.TokenBucket(w.limit, w.period()).WithBurst(1).WithQueue(endless)
	}
	return pawl.TokenBucket(w.limit, w.period()).WithBurst(w.burst())
}

// addresses are distinct IPv4 addresses of 7 to 15 bytes, padded in front if they are to be long.
func (w work) addresses() []string {
	keys := make([]string, max(1, w.keys))
	for i := range keys {
		bits := uint32(i) * 0x9e3779b1
		address := netip.AddrFrom4([4]byte{byte(bits >> 24), byte(bits >> 16), byte(bits >> 8), byte(bits)})
		keys[i] = fmt.Sprintf("%*s", w.keyLength, address)
	}
	return keys
}

// visit returns the key of a call.
func visit(keys []string, index int) string {
	// Many keys are read in turn, so that fetching one is no cache miss. Their hashes scatter them.
	if len(keys) > fewKeys {
		return keys[uint32(index)%uint32(len(keys))]
	}
	mixed := uint64(index) * 0x9e3779b97f4a7c15
	return keys[((mixed^mixed>>32)*0xd6e8feb86659fd93>>32)*uint64(len(keys))>>32]
}
