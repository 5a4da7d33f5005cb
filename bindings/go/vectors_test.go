//go:build go1.25

package pawl

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unsafe"

	"example.com/pawl/internal/abi"
)

// replayer answers one line of a vector file, and says what the file's answer is in its own terms.
type replayer interface {
	do(verb string, args []uint64) []uint64
	expected(verb string, answer []uint64) []uint64
}

var haveLargeCounts = []string{"bucket.txt", "errors.txt", "permits.txt", "sliding-counter.txt"}

func TestVectors(t *testing.T) {
	// The test cache only watches paths inside the module, so the files are reached by a link.
	paths, _ := filepath.Glob("testdata/vectors/*.txt")
	if len(paths) == 0 {
		t.Fatal("no files in testdata/vectors: run this test in a checkout of the whole repository")
	}
	for _, path := range paths {
		name := filepath.Base(path)
		if !strings.HasPrefix(name, "table") { // The package reaches all that these files use.
			t.Run("abi/"+name, func(t *testing.T) { replay(t, path, new(abiReplayer)) })
		}
		// The package has no bare bucket, and a Duration has 63 bits.
		if !strings.HasPrefix(name, "bare") && name != "times-over-2-63.txt" {
			t.Run("public/"+name, func(t *testing.T) {
				if math.MaxInt == math.MaxInt32 && slices.Contains(haveLargeCounts, name) {
					t.Skip("its counts do not fit an int, so it is replayed through the ABI alone")
				}
				replay(t, path, newPublicReplayer(name))
			})
		}
	}
}

func replay(t *testing.T, path string, r replayer) {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	calls := 0
	for i, line := range strings.Split(string(text), "\n") {
		if strings.TrimSpace(line) == "" || line[0] == '#' {
			continue
		}
		call, answer, _ := strings.Cut(line, "=")
		verb, args, _ := strings.Cut(call, " ")
		got, want := r.do(verb, numbers(t, args)), r.expected(verb, numbers(t, answer))
		if got == nil || !slices.Equal(got, want) {
			t.Fatalf("line %d: %s: got %v, want %v", i+1, line, got, want)
		}
		calls++
	}
	if calls == 0 {
		t.Fatal("the file has no calls")
	}
}

func numbers(t *testing.T, text string) (list []uint64) {
	for field := range strings.FieldsSeq(text) {
		n, err := strconv.ParseUint(field, 10, 64)
		if err != nil {
			t.Fatal(err)
		}
		list = append(list, n)
	}
	return list
}

func reply(status abi.Status, outputs ...uint64) []uint64 {
	if status < 0 {
		return []uint64{uint64(100 - status)}
	}
	return append([]uint64{uint64(status)}, outputs...)
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

func balanceReply(status abi.Status, b Balance) []uint64 {
	return reply(status, bit(b.Ticks < 0), uint64(max(b.Ticks, -b.Ticks)), b.TicksPerToken)
}

type abiReplayer struct {
	memory    [20]abi.Limiter // The first, and room for its log.
	isBare    bool
	bare      abi.Bare
	bareQuota abi.BareQuota
	permits   abi.Permits
	slots     [8]abi.Reservation
}

func (*abiReplayer) expected(_ string, answer []uint64) []uint64 { return answer }

func (r *abiReplayer) do(verb string, a []uint64) []uint64 {
	var (
		d       abi.Decision
		granted uint64
		booked  abi.Reservation
		balance abi.Balance
		status  abi.Status
	)
	l, b, bq := &r.memory[0], &r.bare, &r.bareQuota
	quota := func() *abi.Quota {
		return &abi.Quota{Algorithm: uint32(a[0]), Limit: a[1], PeriodNs: a[2], Burst: a[3], Queue: a[4]}
	}
	target := verb
	if r.isBare && !strings.HasSuffix(verb, "init") && !strings.HasPrefix(verb, "permits") {
		target = "bare_" + verb
	}
	switch target {
	case "init":
		size := min(max(abi.LimiterSize(quota()), unsafe.Sizeof(*l)), unsafe.Sizeof(r.memory))
		if status = abi.LimiterInit(l, size, quota(), a[5]); status == abi.OK {
			r.isBare = false
		}
	case "bare_init":
		if status = abi.BareQuotaInit(bq, quota(), a[5]); status == abi.OK {
			r.isBare, r.bare = true, abi.Bare{}
		}
	case "allow":
		status = abi.LimiterTryAcquire(l, a[0], a[1], nil)
	case "bare_allow":
		status = abi.BareTryAcquire(b, bq, a[0], a[1], nil)
	case "try_acquire":
		status = abi.LimiterTryAcquire(l, a[0], a[1], &d)
	case "bare_try_acquire":
		status = abi.BareTryAcquire(b, bq, a[0], a[1], &d)
	case "peek":
		status = abi.LimiterPeekBehind(l, a[0], 0, a[1], &d)
	case "bare_peek":
		status = abi.BarePeek(b, bq, a[0], a[1], &d)
	case "acquire_up_to":
		status = abi.LimiterAcquireUpTo(l, a[0], a[1], &granted, nil)
	case "bare_acquire_up_to":
		status = abi.BareAcquireUpTo(b, bq, a[0], a[1], &granted, nil)
	case "reserve":
		status = abi.LimiterReserve(l, a[1], a[2], a[3], &booked, &d)
	case "bare_reserve":
		status = abi.BareReserve(b, bq, a[1], a[2], a[3], &booked, &d)
	case "cancel":
		status = abi.LimiterCancel(l, &r.slots[a[0]], a[1])
	case "refund":
		status = abi.LimiterRefund(l, a[0], a[1], a[2])
	case "bare_refund":
		status = abi.BareRefund(b, bq, a[0], a[2])
	case "charge":
		status = abi.LimiterCharge(l, a[0], a[1])
	case "bare_charge":
		status = abi.BareCharge(b, bq, a[0], a[1])
	case "balance":
		status = abi.LimiterBalance(l, a[0], &balance)
	case "bare_balance":
		status = abi.BareBalance(b, bq, a[0], &balance)
	case "set_quota":
		status = abi.LimiterSetQuota(l, quota(), a[5])
	case "reset":
		status = abi.LimiterReset(l, a[0])
	case "bare_reset":
		status = abi.BareReset(b, bq)
	case "recover":
		status = abi.LimiterRecover(l)
	case "quota":
		var q abi.Quota
		status = abi.LimiterQuota(l, &q)
		return reply(status, uint64(q.Algorithm), q.Limit, q.PeriodNs, q.Burst, q.Queue)
	case "permits_init":
		status = abi.PermitsInit(&r.permits, uint32(a[0]))
	case "permits_set_limit":
		status = abi.PermitsSetLimit(&r.permits, uint32(a[0]))
	case "permits_try_acquire":
		status = abi.PermitsTryAcquire(&r.permits, uint32(a[0]))
	case "permits_release":
		status = abi.PermitsRelease(&r.permits, uint32(a[0]))
	case "permits_usage":
		var u abi.Usage
		status = abi.PermitsUsage(&r.permits, &u)
		return reply(status, uint64(u.Limit), uint64(u.Held), uint64(u.Remaining))
	default:
		return nil
	}
	decided := reply(status, d.Remaining, d.RetryAfterNs, d.ResetAfterNs)
	switch verb {
	case "allow":
		return []uint64{bit(status == abi.OK)}
	case "try_acquire", "peek":
		return decided
	case "acquire_up_to":
		return reply(status, granted)
	case "balance":
		return balanceReply(status, Balance(balance))
	case "reserve":
		if status != abi.OK {
			return decided
		}
		r.slots[a[0]] = booked
		return append(decided, booked.DelayNs, booked.ReadyAtNs)
	}
	return reply(status)
}
