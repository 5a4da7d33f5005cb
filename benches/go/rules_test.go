package benches

import (
	"sync"
	"testing"
	"time"

	"example.com/pawl"
)

// The quota of every rule. Its period is short enough for every call to be admitted.
const (
	ruleLimit  = 100
	rulePeriod = time.Microsecond
	ruleStep   = rulePeriod / ruleLimit
)

// A lockedRule is the baseline: the least that a rule with a mutex, in a map with a read lock, has to do.
// It stands in for zlimiter, which the Go module proxy did not serve.
type lockedRule struct {
	sync.Mutex
	mark time.Duration
	used int
	log  []time.Duration
}

func (r *lockedRule) bucket(now time.Duration) bool {
	next := max(r.mark, now) + ruleStep
	if next-now > rulePeriod {
		return false
	}
	r.mark = next
	return true
}

func (r *lockedRule) fixed(now time.Duration) bool {
	if now-r.mark >= rulePeriod {
		r.mark, r.used = now-now%rulePeriod, 0
	}
	r.used++
	return r.used <= ruleLimit
}

func (r *lockedRule) sliding(now time.Duration) bool {
	if now < r.log[r.used] {
		return false
	}
	r.log[r.used], r.used = now+rulePeriod, (r.used+1)%ruleLimit
	return true
}

// BenchmarkRules takes one from a key's own rule. pawl also reports what remains, or books a slot in a leaky bucket.
func BenchmarkRules(b *testing.B) {
	for _, algorithm := range []struct {
		name     string
		quota    pawl.Quota
		baseline func(*lockedRule, time.Duration) bool
	}{
		{"bucket", pawl.TokenBucket(ruleLimit, rulePeriod), (*lockedRule).bucket},
		// A bounded queue is the same arithmetic as a bucket.
		{"leaky", pawl.Pacer(ruleLimit, rulePeriod, 0).WithQueue(ruleLimit), (*lockedRule).bucket},
		{"fixed", pawl.FixedWindow(ruleLimit, rulePeriod), (*lockedRule).fixed},
		{"sliding", pawl.SlidingWindow(ruleLimit, rulePeriod), (*lockedRule).sliding},
	} {
		addKeyed(b, "pawl", algorithm.name, 1, few, func(b *testing.B, keys addresses) allower {
			rules, err := pawl.NewRules(algorithm.quota.Algorithm, len(keys))
			must(b, err)
			for _, key := range keys {
				must(b, rules.Add(key, algorithm.quota))
			}
			if algorithm.name == "leaky" {
				return func(key string) bool {
					_, err := rules.Key(key).Reserve(1, time.Second)
					return err == nil
				}
			}
			return func(key string) bool {
				_, err := rules.Key(key).TryAcquire(1)
				return err == nil
			}
		})
		addKeyed(b, "locked-map", algorithm.name, 1, few, func(_ *testing.B, keys addresses) allower {
			var lock sync.RWMutex
			rules := map[string]*lockedRule{}
			for _, key := range keys {
				rules[key] = &lockedRule{log: make([]time.Duration, ruleLimit)}
			}
			return func(key string) bool {
				lock.RLock()
				rule := rules[key]
				lock.RUnlock()
				rule.Lock()
				defer rule.Unlock()
				return algorithm.baseline(rule, time.Duration(time.Now().UnixNano()))
			}
		})
	}
}
