// Package benches times redislimit beside redis_rate. It is a module under redislimit's path, to use its test servers.
package benches

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/pawl"
	"example.com/pawl/redislimit"
	"example.com/pawl/redislimit/internal/testserver"
	"github.com/go-redis/redis_rate/v10"
	"github.com/redis/go-redis/v9"
)

const (
	keyCount = 10_000
	crowd    = 64
	runTime  = 400 * time.Millisecond
	// Over so long a period no key refills or expires during a run.
	period = 24 * time.Hour
)

var keys = func() (all [keyCount]string) {
	for i := range all {
		all[i] = fmt.Sprintf("10.0.%d.%d", i/250, i%250)
	}
	return all
}()

// A subject takes one token of a key, and says what is left.
type subject struct {
	take  func(key string) (admitted bool, remaining int, err error)
	close func() error
}

// newPawl fails closed, so that the local fallback answers no call.
func newPawl(b *testing.B, address string, limit int) subject {
	client := redislimit.Dial(&redis.UniversalOptions{Addrs: []string{address}})
	limiter, err := client.NewLimiter("rate", pawl.TokenBucket(limit, period), redislimit.WithFailClosed(), redislimit.WithTimeout(3*time.Second))
	must(b, err)
	return subject{func(key string) (bool, int, error) {
		decision, err := limiter.TryAcquire(context.Background(), key, 1)
		if errors.Is(err, pawl.ErrLimited) {
			return false, decision.Remaining, nil
		}
		return err == nil, decision.Remaining, err
	}, client.Close}
}

// newRedisRate has a connection for each goroutine, so that none waits for the pool.
func newRedisRate(_ *testing.B, address string, limit int) subject {
	client := redis.NewClient(&redis.Options{Addr: address, PoolSize: crowd})
	limiter := redis_rate.NewLimiter(client)
	return subject{func(key string) (bool, int, error) {
		result, err := limiter.Allow(context.Background(), key, redis_rate.Limit{Rate: limit, Burst: limit, Period: period})
		if err != nil {
			return false, 0, err
		}
		return result.Allowed == 1, result.Remaining, nil
	}, client.Close}
}

// BenchmarkFleet times the subject that the environment names, as benches/go/report sets it. The server starts empty,
// and every key is used once before the timing starts.
func BenchmarkFleet(b *testing.B) {
	open := map[string]func(*testing.B, string, int) subject{"pawl": newPawl, "redis_rate": newRedisRate}[os.Getenv("SUBJECT")]
	limit, _ := strconv.Atoi(os.Getenv("LIMIT"))
	goroutines, _ := strconv.Atoi(os.Getenv("THREADS"))
	if open == nil || limit < 1 || goroutines < 1 {
		b.Fatal("SUBJECT, LIMIT and THREADS must be set: run scripts/bench")
	}
	address := testserver.Start(b, testserver.Redis).Addr
	server := redis.NewClient(&redis.Options{Addr: address})
	defer server.Close()
	measure(b, server, open(b, address, limit), limit, goroutines)
}

func measure(b *testing.B, server *redis.Client, s subject, limit, goroutines int) {
	// Calls visit the keys in turn, so the first limit rounds are admitted and the rest refused.
	call := func(index int) error {
		admitted, remaining, err := s.take(keys[index%keyCount])
		if wanted := index/keyCount < limit; err == nil && (admitted != wanted || remaining >= limit) {
			return fmt.Errorf("wrong answer: call %d was admitted: %t, with %d of %d left", index, admitted, remaining, limit)
		}
		return err
	}
	var next atomic.Int64
	drive(b, crowd, &next, call, func(index int) bool { return index >= keyCount })
	next.Store(keyCount)

	var stop atomic.Bool
	cpuBefore, start := serverCPU(b, server), time.Now()
	time.AfterFunc(runTime, func() { stop.Store(true) })
	calls := drive(b, goroutines, &next, call, func(int) bool { return stop.Load() })
	elapsed, cpu := float64(time.Since(start)), (serverCPU(b, server)-cpuBefore)*1e9

	must(b, s.close())
	fmt.Printf("\n= %f ns %f cpu %f bytes\n", elapsed/float64(calls), cpu/float64(calls), bytesPerKey(b, server))
}

// drive numbers calls from next, until done says so, and returns how many were made.
func drive(b *testing.B, goroutines int, next *atomic.Int64, call func(int) error, done func(int) bool) int64 {
	var group sync.WaitGroup
	first, errs := next.Load(), make([]error, goroutines)
	for i := range errs {
		group.Go(func() {
			for errs[i] == nil {
				index := int(next.Add(1) - 1)
				if done(index) {
					return
				}
				errs[i] = call(index)
			}
		})
	}
	group.Wait()
	for _, err := range errs {
		must(b, err)
	}
	return next.Load() - first - int64(goroutines) // Each goroutine drew one number that it did not use.
}

// bytesPerKey is what deleting the keys frees, so that connections and scripts are left out.
func bytesPerKey(b *testing.B, server *redis.Client) float64 {
	stored, err := server.DBSize(b.Context()).Result()
	must(b, err)
	if stored != keyCount {
		b.Fatalf("the server holds %d keys, not %d", stored, keyCount)
	}
	must(b, server.ClientKillByFilter(b.Context(), "TYPE", "normal").Err())
	// The first INFO allocates what later ones reuse.
	info(b, server, "Memory", "used_memory")
	full := info(b, server, "Memory", "used_memory")
	must(b, server.Do(b.Context(), "FLUSHALL", "SYNC").Err())
	return (full - info(b, server, "Memory", "used_memory")) / keyCount
}

// serverCPU is in seconds.
func serverCPU(b *testing.B, server *redis.Client) float64 {
	return info(b, server, "CPU", "used_cpu_user") + info(b, server, "CPU", "used_cpu_sys")
}

func info(b *testing.B, server *redis.Client, section, field string) float64 {
	sections, err := server.InfoMap(b.Context(), section).Result()
	must(b, err)
	value, err := strconv.ParseFloat(sections[section][field], 64)
	must(b, err)
	return value
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
