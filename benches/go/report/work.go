package main

import (
	"cmp"
	"fmt"
	"log"
	"regexp"
	"strconv"
	"strings"
)

// A work is what is timed, whoever does it and through whichever interface. benches/rows.txt explains its name.
type work struct {
	op        string
	n         int
	algorithm string
	limit     int
	keyType   string
	keys      int
	keyLen    int
	answer    string
	threads   int
	unit      string
}

var workSyntax = regexp.MustCompile(`^([a-z@]+)(?:-(\d+))?/(bucket|bare|dropin|pacer|fixed|sliding|permits)-(\d+)/` +
	`(alone|int|str|rules)(?:-(\d+))?(?:x(\d+))?/(admit|refuse|new|churn|full)/(\d+)(?::(\S+))?$`)

func parseWork(name string) work {
	part := workSyntax.FindStringSubmatch(name)
	if part == nil {
		log.Fatalf("%q is not OPERATION[-N]/ALGORITHM-LIMIT/KEYS/ANSWER/THREADS[:UNIT]", name)
	}
	number := func(i int, absent string) int {
		value, err := strconv.Atoi(cmp.Or(part[i], absent))
		check(err)
		return value
	}
	return work{part[1], number(2, "1"), part[3], number(4, ""), part[5], number(6, "1"), number(7, "0"), part[8],
		number(9, ""), cmp.Or(part[10], "ns")}
}

func (w work) alone() bool   { return w.keyType == "alone" }
func (w work) clocked() bool { return strings.Contains(w.op, "@") }
func (w work) bucket() bool  { return oneOf(w.algorithm, "bucket bare dropin pacer") }

func oneOf(word, words string) bool { return strings.Contains(" "+words+" ", " "+word+" ") }

// peers are the real peers that can do the work through an interface, or else the baselines. A C program would have
// to wrap either, so it gets both. There are none if the interface does not offer the work.
func (w work) peers(iface string) string {
	if iface == "go" || iface == "cgo" {
		return w.goPeers(iface)
	}
	if w.algorithm == "dropin" || w.clocked() && !strings.HasPrefix(w.op, "allow@") || oneOf(w.op, "wait serve pace crowd redis") {
		return ""
	}
	real, baseline := "", "sharded"
	if w.alone() {
		baseline = "mutex"
	}
	if oneOf(w.algorithm, "bucket bare") && w.keyType != "rules" && oneOf(w.op, "allow allow@clock allow@counter decide create") {
		real = "governor"
	} else if w.algorithm == "permits" && w.alone() && oneOf(w.op, "hold create") {
		real = "tokio"
	}
	if iface == "c" {
		return real + " " + baseline
	}
	return cmp.Or(real, baseline)
}

// inGo gives the work that Go can do: some of its calls have no form that takes a time, so both sides read the clock.
func (w work) inGo() work {
	if oneOf(w.op, "all add set del") || w.op == "quota" && !w.alone() {
		w.op += "@clock"
	}
	return w
}

func (w work) goPeers(iface string) string {
	switch {
	case w.algorithm == "bare" || w.keyType == "int" || w.op == "redis" && iface == "cgo":
		return ""
	case w.op == "redis":
		return "redis_rate"
	case w.op == "serve":
		return "httprate ulule"
	case w.op == "parse":
		return "ulule"
	case oneOf(w.op, "take@clock pace"):
		return "uber"
	case w.alone() && w.bucket() && !oneOf(w.op, "decide peek upto refund charge reset all"):
		return "x/time/rate"
	case w.alone() && w.algorithm == "permits" && w.op != "quota":
		return "channel x/sync go-zero"
	case w.alone():
		return "mutex"
	case w.keyType == "str" && w.op == "allow@clock" && w.bucket():
		return "go-limiter throttled rate-mutex rate-rwmutex rate-syncmap"
	case w.keyType == "str" && w.op == "allow@clock" && w.algorithm == "fixed":
		return "go-limiter"
	}
	return "map sharded"
}

// label says the work in words. It leaves out the usual: a cost of 1, admitting, and one thread.
func (w work) label() string {
	op, clock, _ := strings.Cut(w.op, "@")
	op = cmp.Or(map[string]string{
		"decide": "try_acquire", "upto": "acquire_up_to", "cancel": "reserve + cancel", "refund": "allow + refund",
		"reset": "reset + allow", "hold": "take + release", "all": "try_acquire_all of two", "quota": "set_quota",
		"del": "del + add", "create": "create + allow",
	}[op], op)
	if w.n > 1 {
		op += " " + commas(w.n)
	}
	algorithm := cmp.Or(map[string]string{"bare": "bare bucket", "dropin": "drop-in"}[w.algorithm], w.algorithm)
	parts := []string{op, algorithm + " of " + commas(w.limit)}
	add := func(wanted bool, text string) {
		if wanted {
			parts = append(parts, text)
		}
	}
	add(!w.alone() && w.keys == 1, "1 key")
	add(w.keys > 1, commas(w.keys)+map[string]string{"int": " integer keys", "str": " keys", "rules": " rules"}[w.keyType])
	add(w.keyLen > 0, commas(w.keyLen)+" bytes each")
	add(w.answer != "admit", map[string]string{
		"refuse": "refusing", "new": "all new", "churn": "all new, after as many went idle", "full": "new keys at a full table",
	}[w.answer])
	add(w.threads > 1, fmt.Sprint(w.threads, " threads"))
	add(w.clocked(), map[string]string{"clock": "own clock", "counter": "quanta's clock"}[clock])
	add(w.unit != "ns", w.unit)
	return strings.Join(parts, ", ")
}

func commas(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", commas(n/1000), n%1000)
}
