package main

import (
	"log"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"time"
)

// A plan is one benchmark. report/plan.go works it out, and says what each field means.
type plan struct {
	subject, op, algorithm              string
	limit, burst, queue, cost           int
	period, maxWait, start, step        time.Duration
	threads, capacity, filled, fillCost int
	admits, tail, alone, rules, inTurn  bool
	keys                                []string
	// origin is time 0.
	origin time.Time
}

func readPlan() *plan {
	number := func(name string) int { return must(strconv.Atoi(os.Getenv(name))) }
	span := func(name string) time.Duration { return time.Duration(number(name)) }
	return &plan{
		subject: os.Getenv("SUBJECT"), op: os.Getenv("OP"), algorithm: os.Getenv("ALGORITHM"),
		limit: number("LIMIT"), burst: number("BURST"), queue: number("QUEUE"), cost: number("COST"),
		period: span("PERIOD"), maxWait: span("MAX_WAIT"), start: span("START"), step: span("STEP"),
		threads: number("THREADS"), capacity: number("CAPACITY"), filled: number("FILLED"), fillCost: number("FILL_COST"),
		admits: number("ADMITS") != 0, tail: number("TAIL") != 0, alone: os.Getenv("KEY_TYPE") == "alone",
		rules: number("RULES") != 0, inTurn: number("IN_TURN") != 0,
		keys: addresses(number("KEYS"), number("KEY_LEN")), origin: time.Now(),
	}
}

// addresses are distinct IPv4 addresses of 7 to 15 bytes, padded in front to the least length.
func addresses(count, least int) []string {
	keys := make([]string, count)
	for i := range keys {
		bits := uint32(i) * 0x9e3779b1
		address := netip.AddrFrom4([4]byte{byte(bits >> 24), byte(bits >> 16), byte(bits >> 8), byte(bits)}).String()
		keys[i] = strings.Repeat("/", max(0, least-len(address))) + address
	}
	return keys
}

// visit returns the key of a call.
func (p *plan) visit(index int) string {
	if p.inTurn {
		return p.keys[uint32(index)%uint32(len(p.keys))]
	}
	mixed := uint64(index) * 0x9e3779b97f4a7c15
	return p.keys[((mixed^mixed>>32)*0xd6e8feb86659fd93>>32)*uint64(len(p.keys))>>32]
}

// at returns the time of a call.
func (p *plan) at(index int) time.Time { return p.origin.Add(p.start + time.Duration(index+1)*p.step) }

func (p *plan) clocked() bool {
	return strings.HasSuffix(p.op, "@clock") || p.op == "pace" || p.op == "crowd"
}

// fill has the first keys take their cost: at time 0, or now if the calls will read the clock.
func (p *plan) fill(take func(key string, n int, now time.Time) bool) {
	for turn := range p.filled {
		now := p.origin
		if p.clocked() {
			now = time.Now()
		}
		// The stride is a prime, so that a peer's entries do not lie in the order of the visits.
		if !take(p.keys[turn*7919%p.filled], p.fillCost, now) && turn < p.capacity {
			log.Fatal("a new key was refused")
		}
	}
}

// limits returns the two limits that a setter goes between, one at each call.
func (p *plan) limits() func() int {
	less := 0
	return func() int {
		less ^= 1
		return p.limit - less
	}
}

func (p *plan) text(unit string) string { return strconv.Itoa(p.limit) + unit }

func (p *plan) lacks() loop {
	log.Fatalf("%s has no %s", p.subject, p.op)
	return nil
}
