package main

import (
	"fmt"
	"math"
	"reflect"
	"time"
)

// A plan tells a benchmark program all that it needs, so that every language does the same work. Each field reaches
// the program as the environment variable of its name. Times are nanoseconds.
type plan struct {
	SUBJECT, OP, ALGORITHM string
	// The quota. BURST is the most that any algorithm admits at once.
	LIMIT, PERIOD, BURST, QUEUE int
	// The arguments of a call. Call number i is made at START + (i + 1) × STEP.
	COST, MAX_WAIT, START, STEP int
	// ADMITS is the right answer to every call. TAIL also times single calls.
	ADMITS, THREADS, TAIL int
	// There are KEYS keys, "int" or "str", or none if "alone". Strings have at least KEY_LEN bytes.
	KEY_TYPE      string
	KEY_LEN, KEYS int
	// A table is made for CAPACITY keys, or rules if RULES. The first FILLED keys take FILL_COST each at time 0.
	CAPACITY, RULES, FILLED, FILL_COST int
	// Calls are numbered from FILLED. They visit the keys at random, or IN_TURN.
	IN_TURN int
}

const (
	// endless is a burst or a queue that outlasts any run.
	endless = math.MaxInt32
	// Over a period of ages, nothing refills while a program lives.
	ages = int(1000 * time.Hour)
	// Go's tightest loops advance the time once for each batch of calls.
	batch = 61
	// Up to few keys stay in the cache, and a fixed cycle of them could be learnt by the branch predictor.
	few = 1000
	// A table has two slots for each key. The odds that so many keys for each leave one free are negligible.
	overfill = 20
)

func (w work) plan(subject string) plan {
	p := plan{SUBJECT: subject, OP: w.op, ALGORITHM: w.algorithm, LIMIT: w.limit, BURST: w.limit, COST: w.n,
		FILL_COST: w.n, ADMITS: bit(w.answer != "refuse"), THREADS: w.threads, TAIL: bit(oneOf(w.unit, "p99.9 share"))}
	p.setKeys(w)
	if w.bucket() {
		p.setBucket(w)
	} else {
		p.setCount(w)
	}
	switch {
	case oneOf(w.op, "quota add set del"):
		p.STEP, p.FILL_COST = 1, 1 // Keys stay busy.
	case oneOf(w.op, "quota@clock add@clock set@clock del@clock"):
		p.PERIOD, p.FILL_COST = ages, 1
	case w.op == "refund":
		// Only what the last call gave back is left for the next.
		p.STEP, p.FILL_COST = 0, p.BURST-w.n
	case w.op == "serve" || w.clocked() && w.answer == "refuse":
		p.PERIOD = ages
	}
	return p
}

func (p *plan) setKeys(w work) {
	p.KEY_TYPE, p.KEY_LEN, p.KEYS, p.CAPACITY, p.FILLED = w.keyType, w.keyLen, w.keys, w.keys, w.keys
	if w.keyType == "rules" {
		p.KEY_TYPE, p.RULES = "str", 1
	}
	switch w.answer {
	case "new":
		p.FILLED = 0
	case "churn":
		// The old keys have gone idle. pawl reuses their room; a peer grows, and is not charged for a sweep.
		p.START = int(10 * time.Millisecond)
	case "full":
		// pawl refuses, and a peer grows.
		if p.SUBJECT == "pawl" {
			p.FILLED, p.ADMITS = overfill*w.keys, 0
		}
	}
	if w.newKeys() > 0 {
		p.KEYS = p.FILLED + w.newKeys()
	}
	// Many strings are read in turn, so that fetching the key is no cache miss. Their hashes scatter them.
	p.IN_TURN = bit(w.newKeys() > 0 || p.KEY_TYPE == "str" && w.keys > few)
}

// newKeys is how many unseen keys the work brings, each in one call.
func (w work) newKeys() int {
	return w.keys * map[string]int{"new": 1, "churn": 1, "full": 10}[w.answer]
}

func (p *plan) setBucket(w work) {
	p.PERIOD = int(time.Second)
	interval := p.PERIOD/w.limit + 1
	if w.algorithm == "pacer" {
		p.QUEUE = endless
	}
	switch {
	case w.answer != "admit" || oneOf(w.op, "reset crowd"):
		p.BURST = w.n
	case oneOf(w.op, "take@clock pace"):
		p.BURST, p.QUEUE, p.FILL_COST = w.n+1, 0, 0 // Here n is the slack.
	case w.op == "cancel":
		// If one cancel failed, the next booking would have to wait too long.
		p.BURST, p.MAX_WAIT = 1, interval*3/2
	case w.op == "reserve" || w.op == "reserve@clock" && w.algorithm == "pacer":
		p.BURST, p.MAX_WAIT = 1, math.MaxInt64
	case w.op == "serve":
	case w.threads > 1 || w.clocked():
		// Threads that each advanced the time would drift apart.
		p.BURST = endless
	case w.algorithm == "pacer":
		p.BURST, p.STEP = 1, interval
	default:
		p.BURST, p.STEP = max(w.limit, batch*w.n), 2*w.n*interval
	}
}

// setCount is for windows and permits.
func (p *plan) setCount(w work) {
	p.PERIOD = 997 * w.limit
	switch {
	case w.answer == "refuse" || w.op == "reset":
		p.FILL_COST = w.limit
	case w.algorithm == "permits":
		p.FILL_COST = 0
	case w.clocked():
		p.PERIOD = 5 * w.limit // No caller is fast enough to fill it.
	case w.threads == 1 && w.answer == "admit":
		p.STEP = (p.PERIOD-1)/(w.limit/w.n) + 1 // The window stays as full as it can be.
	}
}

func (p plan) environment() (variables []string) {
	fields := reflect.ValueOf(p)
	for i := range fields.NumField() {
		variables = append(variables, fmt.Sprint(fields.Type().Field(i).Name, "=", fields.Field(i)))
	}
	return variables
}

func bit(set bool) int {
	if set {
		return 1
	}
	return 0
}
