// Package remote has the steps of a decision whose count is kept in Redis or Valkey, with no network code.
// Package redislimit is built on it. Use it directly only to write another client.
//
// To take a cost, call [Quota.Decide] on the key's last known count, or 0. Counts only rise, so a refusal
// needs no round trip. Otherwise run [Script] with [Quota.Name] as its key and the step's request as its
// argument, and give the answer to [ReadReply]. Never send a request twice, unless the server has said that it
// did not run it. Times are the server's, in Unix nanoseconds: that of a reply, plus the time since it arrived.
package remote

import (
	"math"
	"time"

	"example.com/pawl"
	"example.com/pawl/internal/core"
)

const (
	// Earliest is the first time that the stored format can count from.
	Earliest = core.RemoteEpochSeconds * int64(time.Second)
	// ErrPrefix means that a prefix is too long, or holds a bar or a brace.
	ErrPrefix pawl.Error = core.RemoteErrPrefix
)

// Script returns the server's Lua script.
func Script() string { return core.RemoteScript() }

// Quota is a prepared quota. It never changes, so it is safe for concurrent use.
type Quota struct{ prepared core.Remote }

// Prepare checks quota. Any but a token bucket or a fixed window is [pawl.ErrAlgorithm], and so is an unlimited one.
// Windows that are not aligned start at multiples of the period in Unix time.
func Prepare(quota pawl.Quota) (*Quota, error) {
	q := new(Quota)
	if err := q.prepared.Init(core.Quota{Algorithm: uint32(quota.Algorithm), Limit: uint64(quota.Limit),
		PeriodNs: uint64(quota.Period), Burst: uint64(quota.Burst), Queue: uint64(quota.Queue),
		UtcOffsetS: core.OffsetSeconds(quota.UTCOffset), Flags: core.Flags(quota.Aligned, quota.Unlimited)}); err != nil {
		return nil, err
	}
	return q, nil
}

// Name returns the server's name for key. No key can reach another prefix, or choose a cluster slot.
func (q *Quota) Name(prefix, key string) (string, error) { return q.prepared.Name(prefix, key) }

// Request is the script's argument. The zero value only reads the count and the server's clock: its result is WrongTime.
type Request = [core.RemoteRequestSize]byte

// Step is a decision that the server has yet to store.
type Step struct {
	Decision pawl.Decision
	Delay    time.Duration // Until a booked slot.
	Count    uint64        // What the key's count would become.
	Request  Request
}

// Decide decides on n for a key that has count, or refuses with [pawl.ErrLimited] or [pawl.ErrNever].
// A bucket may book a slot up to maxWait ahead; for a window, maxWait must be 0.
func (q *Quota) Decide(count uint64, n int, maxWait time.Duration, now int64) (Step, error) {
	s, d, err := q.prepared.Decide(count, n, maxWait, now)
	return Step{d, time.Duration(min(s.DelayNs, math.MaxInt64)), s.Count, s.Request}, err
}

// Peek answers as Decide would with no wait. The numbers describe the untouched key.
func (q *Quota) Peek(count uint64, n int, now int64) (pawl.Decision, error) {
	return q.prepared.Peek(count, n, now)
}

// Result is what the script did.
type Result uint32

// The results.
const (
	Stored    Result = core.RemoteStored    // The cost is granted. Decide on the reply's count gives the numbers.
	Unchanged Result = core.RemoteUnchanged // Decide on the reply's count at a new time, and send again if that admits.
	WrongTime Result = core.RemoteClock     // Over 5 ms ahead of the server, or 1 s behind. Go on as for Unchanged.
)

// Reply is the script's answer.
type Reply struct {
	Count     uint64 // What the server had before the request.
	ServerNow int64
	Result    Result
}

// ReadReply reads the script's answer. A value on the server that is not a count is [pawl.ErrDamaged].
func ReadReply(bytes string) (Reply, error) {
	r, err := core.ReadRemoteReply(bytes)
	return Reply{r.Count, int64(r.ServerNowNs), Result(r.Result)}, err
}
