package benches

import (
	"context"
	"fmt"
	"math"
	"net/netip"
	"runtime"
	"sync"
	"testing"
	"time"

	"example.com/pawl"
	"github.com/sethvargo/go-limiter/memorystore"
	"github.com/throttled/throttled/v2"
	"github.com/throttled/throttled/v2/store/memstore"
	"golang.org/x/time/rate"
)

const (
	// Up to few keys stay in the cache, and a fixed cycle of them could be learnt by the branch predictor.
	few     = 1000
	keyRate = 997
)

// addresses are distinct IPv4 addresses as text.
type addresses []string

func newAddresses(count int) addresses {
	keys := make(addresses, count)
	for i := range keys {
		bits := uint32(i) * 0x9e3779b1
		keys[i] = netip.AddrFrom4([4]byte{byte(bits >> 24), byte(bits >> 16), byte(bits >> 8), byte(bits)}).String()
	}
	return keys
}

// visit returns the key of a call. Many keys are read in turn, so that fetching one is no cache miss.
func (a addresses) visit(index int) string {
	if len(a) > few {
		return a[uint32(index)%uint32(len(a))]
	}
	mixed := uint64(index) * 0x9e3779b97f4a7c15
	return a[((mixed^mixed>>32)*0xd6e8feb86659fd93>>32)*uint64(len(a))>>32]
}

// An allower takes one token of a key, reading its own clock. Every subject pays for the same indirect call.
type allower func(key string) bool

// addKeyed runs name/goroutines, in which every call must be admitted. The subject is made and filled only once.
func addKeyed(b *testing.B, subject, variant string, goroutines, keyCount int, build func(*testing.B, addresses) allower) {
	var keys addresses
	var allow allower
	visited := 0
	add(b, subject+"/"+variant, goroutines, func(b *testing.B) loop {
		if allow == nil {
			keys = newAddresses(keyCount)
			allow = build(b, keys)
			for i := range keys {
				// The stride is a prime, so that a peer's entries do not lie in the order of the visits.
				if !allow(keys[uint64(i)*7919%uint64(keyCount)]) {
					b.Fatal("a new key was refused")
				}
			}
			runtime.GC() // What filling left behind is not collected during a run.
		}
		first := visited // A run does not begin with the keys that the last one left in the cache.
		visited += b.N
		run := func(done, n int) (admitted int) {
			for i := range n {
				admitted += count(allow(keys.visit(first + done + i)))
			}
			return admitted
		}
		if subject == "pawl" && testing.AllocsPerRun(10, func() { run(0, batch) }) != 0 {
			b.Fatal("a call allocated")
		}
		return run
	}, admitsAll)
}

func must(b *testing.B, err error) {
	if err != nil {
		b.Fatal(err)
	}
}

// BenchmarkKeys gives each key a burst that outlasts the run.
func BenchmarkKeys(b *testing.B) {
	for _, subject := range []struct {
		name  string
		build func(*testing.B, addresses) allower
	}{
		{"pawl", pawlKeys},
		{"go-limiter", goLimiterKeys},
		{"throttled", throttledKeys},
		{"rate-mutex", mutexKeys},
		{"rate-rwmutex", rwMutexKeys},
		{"rate-syncmap", syncMapKeys},
	} {
		for _, size := range []struct{ keys, goroutines int }{{few, 1}, {few, 2}, {1_000_000, 1}} {
			addKeyed(b, subject.name, fmt.Sprint(size.keys), size.goroutines, size.keys, subject.build)
		}
	}
}

func pawlKeys(b *testing.B, keys addresses) allower {
	table, err := pawl.NewTable(pawl.TokenBucket(keyRate, time.Second).WithBurst(endless), pawl.WithKeys(len(keys)))
	must(b, err)
	return func(key string) bool { return table.Key(key).Allow() }
}

func goLimiterKeys(b *testing.B, _ addresses) allower {
	store, err := memorystore.New(&memorystore.Config{Tokens: endless, Interval: time.Second, DisablePurge: true})
	must(b, err)
	return func(key string) bool {
		_, _, _, ok, err := store.Take(context.Background(), key)
		return ok && err == nil
	}
}

func throttledKeys(b *testing.B, _ addresses) allower {
	store, err := memstore.NewCtx(0) // With no bound it keeps no list of recent keys, and is faster.
	must(b, err)
	limiter, err := throttled.NewGCRARateLimiterCtx(store, throttled.RateQuota{MaxRate: throttled.PerSec(keyRate), MaxBurst: endless - 1})
	must(b, err)
	limiter.SetMaxCASAttemptsLimit(math.MaxInt)
	return func(key string) bool {
		limited, _, err := limiter.RateLimitCtx(context.Background(), key, 1)
		return !limited && err == nil
	}
}

// A rateMap makes a limiter for a key on first use. Its caller locks it.
type rateMap map[string]*rate.Limiter

func (m rateMap) get(key string) *rate.Limiter {
	limiter := m[key]
	if limiter == nil {
		limiter = rate.NewLimiter(keyRate, endless)
		m[key] = limiter
	}
	return limiter
}

func mutexKeys(_ *testing.B, keys addresses) allower {
	var lock sync.Mutex
	limiters := make(rateMap, len(keys))
	return func(key string) bool {
		lock.Lock()
		limiter := limiters.get(key)
		lock.Unlock()
		return limiter.Allow()
	}
}

func rwMutexKeys(_ *testing.B, keys addresses) allower {
	var lock sync.RWMutex
	limiters := make(rateMap, len(keys))
	return func(key string) bool {
		lock.RLock()
		limiter := limiters[key]
		lock.RUnlock()
		if limiter == nil {
			lock.Lock()
			limiter = limiters.get(key)
			lock.Unlock()
		}
		return limiter.Allow()
	}
}

func syncMapKeys(*testing.B, addresses) allower {
	var limiters sync.Map
	return func(key string) bool {
		limiter, found := limiters.Load(key)
		if !found {
			limiter, _ = limiters.LoadOrStore(key, rate.NewLimiter(keyRate, endless))
		}
		return limiter.(*rate.Limiter).Allow()
	}
}
