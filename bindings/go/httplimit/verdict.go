package httplimit

import (
	"errors"
	"net/http"
	"strconv"
	"time"
	"unsafe"

	"example.com/pawl"
)

// ErrBody is the [Event.Err] of a queued request whose body could not be read. It gets 400.
var ErrBody = errors.New("httplimit: the body of a queued request could not be read")

// Event is what became of a request, for [WithHook] and [WithRefusal].
type Event struct {
	// Err is nil if the request was admitted. A refusal is [pawl.ErrLimited], [pawl.ErrNever],
	// [pawl.ErrQueueFull] or [pawl.ErrDeadline]; a request that was abandoned has its context's error,
	// or [ErrBody]. Anything else is a fault. Compare with errors.Is.
	Err error
	// Status is 0 if the request was admitted, 500 for a fault, and otherwise 429, 503 or 400.
	Status int
	// Limit is the name of the limit that refused, or else of the rate with the least remaining.
	Limit string
	// Key is the request's key in that limit. It may be the client's own text, so quote it in logs.
	Key string
	// Decision is where that limit stands.
	Decision pawl.Decision
	// Overflow says that the table has no place for Key, so an overflow cell or the shared overflow limit decided.
	Overflow bool
	// Waited is the time spent in the queue.
	Waited time.Duration
	// DryRun says that the request is served whatever Err is.
	DryRun bool
}

// verdict is the answer for a request so far, and the share that it speaks of, if any.
type verdict struct {
	share    share
	decision pawl.Decision
	err      error
	waited   time.Duration
}

func (v *verdict) set(s share, d pawl.Decision, err error) { v.share, v.decision, v.err = s, d, err }

func (v *verdict) isRate() bool { return v.share.state != nil && !v.share.inFlight }

func (v *verdict) isRefusal() bool {
	return errors.Is(v.err, pawl.ErrLimited) || errors.Is(v.err, pawl.ErrNever) ||
		errors.Is(v.err, pawl.ErrQueueFull) || errors.Is(v.err, pawl.ErrDeadline)
}

// keepTighter makes a grant speak of the rate s, unless it speaks of one with no more remaining.
func (v *verdict) keepTighter(s share, d pawl.Decision) {
	if !v.isRate() || d.Remaining < v.decision.Remaining {
		v.set(s, d, nil)
	}
}

// preferRate makes a grant speak of a rate if there is one, since the headers say nothing of permits.
func (v *verdict) preferRate(shares []share) {
	if v.isRate() {
		return
	}
	for _, s := range shares {
		if !s.inFlight {
			v.keepTighter(s, s.peek(0))
		}
	}
}

func (v *verdict) status(r *http.Request) int {
	switch {
	case v.err == nil:
		return 0
	case v.isRefusal() && v.isRate():
		return http.StatusTooManyRequests
	case errors.Is(v.err, ErrBody):
		return http.StatusBadRequest
	case v.isRefusal() || errors.Is(v.err, r.Context().Err()):
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}

func (m *Middleware) event(r *http.Request, v *verdict) Event {
	e := Event{Err: v.err, Status: v.status(r), Key: v.share.key, Decision: v.decision, Waited: v.waited, DryRun: m.dryRun}
	if v.share.limit != nil {
		e.Limit, e.Overflow = v.share.limit.name, v.share.overflowed() || m.isObserved && v.share.isOnCell()
	}
	return e
}

// setHeaders tells the client where its rate stands. A wait that never ends gets no header, nor does an unlimited quota.
func (v *verdict) setHeaders(h http.Header) {
	if !v.isRate() || (v.err != nil && !v.isRefusal()) {
		return
	}
	d := v.decision
	if v.err != nil && d.RetryAfter != pawl.Forever && !errors.Is(v.err, pawl.ErrNever) {
		h["Retry-After"] = []string{strconv.FormatInt(max(1, secondsUp(d.RetryAfter)), 10)}
	}
	capacity, err := v.share.capacity()
	if err != nil || capacity == unlimited || d.Remaining == unlimited {
		return // With an error, the key's rule was deleted just now.
	}

	// The three values and their digits share one allocation, and the names are already canonical.
	room := new(struct {
		values [3]string
		digits [16]byte // More spill into a second allocation.
	})
	digits := strconv.AppendInt(room.digits[:0], int64(capacity), 10)
	limitEnd := len(digits)
	digits = strconv.AppendInt(digits, int64(d.Remaining), 10)
	remainingEnd := len(digits)
	digits = strconv.AppendInt(digits, secondsUp(d.ResetAfter), 10)
	// Safe: these bytes are this request's own, and are never written again.
	text := unsafe.String(&digits[0], len(digits))
	values := &room.values
	*values = [3]string{text[:limitEnd], text[limitEnd:remainingEnd], text[remainingEnd:]}
	h["X-Ratelimit-Limit"] = values[0:1:1]
	h["X-Ratelimit-Remaining"] = values[1:2:2]
	if d.ResetAfter != pawl.Forever {
		h["X-Ratelimit-Reset"] = values[2:3:3]
	}
}

func secondsUp(d time.Duration) int64 { return int64(d/time.Second + min(d%time.Second, 1)) }

func refuseInText(w http.ResponseWriter, _ *http.Request, e Event) {
	http.Error(w, http.StatusText(e.Status), e.Status)
}
