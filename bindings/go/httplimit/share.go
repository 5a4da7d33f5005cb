package httplimit

import (
	"crypto/sha256"
	"encoding/hex"
	"math"
	"net/http"
	"strings"
	"time"

	"example.com/pawl"
)

// share is what one request asks of one limit.
type share struct {
	limit    *Limit
	state    *Limit // limit, or its overflow.
	key      string
	n        int
	inFlight bool
}

// appendShares adds what r asks of each limit, leaving out those from which it is exempt.
func appendShares(shares []share, limits []Limit, r *http.Request, client string) []share {
	for i := range limits {
		l := &limits[i]
		s := share{limit: l, state: l, n: 1, inFlight: l.inFlight}
		if l.cost != nil {
			if s.n = l.cost(r); s.n == 0 {
				continue
			}
		}
		if l.key != nil {
			s.key = fitKey(l.key(r, client))
		} else if l.isKeyed() {
			s.key = client
		}
		if l.rulesAlone { // Only a rule tells the algorithm of such a table.
			rule, err := s.quota()
			s.inFlight = rule.Algorithm == pawl.AlgorithmPermits
			s.divert(err)
		}
		if shares = append(shares, s); l.overflow != nil && s.isOnCell() {
			shares = append(shares, s.inOverflow())
		}
	}
	return shares
}

// fitKey replaces a key that is too long for a table by its digest. One that looks like a digest is
// replaced too, so that it cannot pass for another key.
func fitKey(key string) string {
	const prefix = "pawl-sha256:"
	if len(key) <= pawl.MaxKeyLen && !strings.HasPrefix(key, prefix) {
		return key
	}
	digest := sha256.Sum256([]byte(key))
	return prefix + hex.EncodeToString(digest[:])
}

func (s *share) overflowed() bool { return s.state != s.limit }

// stateKey is the key in s.state. All who overflow have the same one.
func (s *share) stateKey() string {
	if s.overflowed() {
		return ""
	}
	return s.key
}

// divert moves s to its overflow if err says that the table has no place for its key.
func (s *share) divert(err error) bool {
	if (err != pawl.ErrFull && err != pawl.ErrNoKey) || s.state.overflow == nil {
		return false
	}
	*s = s.inOverflow()
	return true
}

// inOverflow is the same request of the overflow limit.
func (s share) inOverflow() share {
	s.state = s.state.overflow
	s.inFlight = s.state.inFlight
	return s
}

// isOnCell says whether the key has no slot in its table, and is decided on an overflow cell.
func (s *share) isOnCell() bool {
	if !s.state.hasCells {
		return false
	}
	overflows, _ := s.state.table.Key(s.key).Overflows() // A fault shows in the decision.
	return overflows
}

func appendClaims(claims []pawl.Claim, shares []share) []pawl.Claim {
	for i := range shares {
		switch s := &shares[i]; {
		case s.state.table != nil:
			claims = append(claims, s.state.table.Key(s.stateKey()).Claim(s.n))
		case s.state.limiter != nil:
			claims = append(claims, s.state.limiter.Claim(s.n))
		default:
			claims = append(claims, s.state.permits.Claim(s.n))
		}
	}
	return claims
}

// peek says where a local rate stands for a cost of n. It only feeds headers, so a fault reads as zero.
func (s *share) peek(n int) (d pawl.Decision) {
	if s.state.table != nil {
		d, _ = s.state.table.Key(s.stateKey()).Peek(n)
	} else if s.state.limiter != nil {
		d, _ = s.state.limiter.Peek(n)
	}
	return d
}

// capacity is the most that can remain of a rate.
func (s *share) capacity() (int, error) {
	if s.state.fixedCapacity != 0 {
		return s.state.fixedCapacity, nil
	}
	quota, err := s.quota()
	return capacityOf(quota), err
}

// unlimited is the capacity of a quota that has no limit, and what remains of it.
const unlimited = math.MaxInt

func capacityOf(quota pawl.Quota) int {
	if quota.Unlimited {
		return unlimited
	}
	if quota.Algorithm == pawl.AlgorithmTokenBucket && quota.Burst != 0 {
		return quota.Burst
	}
	return quota.Limit
}

// quota is the quota in force for a rate.
func (s *share) quota() (pawl.Quota, error) {
	switch {
	case s.state.table != nil:
		return s.state.table.Key(s.stateKey()).Quota()
	case s.state.limiter != nil:
		return s.state.limiter.Quota()
	}
	return s.state.remote.Quota(), nil
}

// release gives back the permits of a share that is in flight.
func (s *share) release() error {
	if s.state.table != nil {
		return s.state.table.Key(s.stateKey()).Release(s.n)
	}
	return s.state.permits.Release(s.n)
}

// refundRates undoes the local rates of a request that a Remote did not admit. Where that cannot be
// done the cost stays spent, which is the safe side, so the error is dropped.
func refundRates(shares []share, grantedAt time.Time) {
	for _, s := range shares {
		switch {
		case s.inFlight:
		case s.state.table != nil:
			_ = s.state.table.Key(s.stateKey()).Refund(s.n, grantedAt)
		default:
			_ = s.state.limiter.Refund(s.n, grantedAt)
		}
	}
}
