package benches

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/pawl"
	"example.com/pawl/redislimit"
	"github.com/go-redis/redis_rate/v10"
	"github.com/redis/go-redis/v9"
)

const (
	callers = 64
	// Over so long a period no key refills or expires during a run.
	day = 24 * time.Hour
)

// A take asks a server for one token of a key, and says what is left.
type take func(key string) (admitted bool, remaining int, err error)

func (s suite) fleet() {
	one := bucket.of(1000).keyed(10_000)
	many := one.on(callers)
	for _, w := range []work{many, many.of(1).refusing(), one, many.measured("cpu"), many.measured("bytes")} {
		s.onRedis(w, "pawl", pawlOnRedis)
		s.onRedis(w, "redis_rate", redisRate)
	}
}

// pawlOnRedis fails closed, so that the local fallback answers no call.
func pawlOnRedis(address string, limit int) take {
	client := redislimit.Dial(&redis.UniversalOptions{Addrs: []string{address}})
	limiter := must(client.NewLimiter("rate", pawl.TokenBucket(limit, day), redislimit.WithFailClosed(), redislimit.WithTimeout(3*time.Second)))
	return func(key string) (bool, int, error) {
		decision, err := limiter.TryAcquire(context.Background(), key, 1)
		if errors.Is(err, pawl.ErrLimited) {
			return false, decision.Remaining, nil
		}
		return err == nil, decision.Remaining, err
	}
}

// redisRate has a connection for each goroutine, so that none waits for the pool.
func redisRate(address string, limit int) take {
	limiter := redis_rate.NewLimiter(redis.NewClient(&redis.Options{Addr: address, PoolSize: callers}))
	return func(key string) (bool, int, error) {
		result, err := limiter.Allow(context.Background(), key, redis_rate.Limit{Rate: limit, Burst: limit, Period: day})
		if err != nil {
			return false, 0, err
		}
		return result.Allowed == 1, result.Remaining, nil
	}
}

// onRedis adds a benchmark on a server of its own. Every key is used once before the timing starts.
func (s suite) onRedis(w work, subject string, connect func(address string, limit int) take) {
	var server *redis.Client
	var calls func(b *testing.B, goroutines, n int)
	s.run("redis", w, subject, func(b *testing.B) {
		if server == nil {
			server = startRedis(s.b)
			calls = inTurn(w, connect(server.Options().Addr, w.limit))
			calls(b, callers, w.keys)
		}
		before := serverCPU(server)
		b.ResetTimer()
		calls(b, w.threads, b.N)
		b.StopTimer()
		b.ReportMetric((serverCPU(server)-before)*1e9/float64(b.N), "cpu")
		b.ReportMetric(float64(must(server.MemoryUsage(ctx, must(server.RandomKey(ctx).Result())).Result())), "bytes")
	})
}

// inTurn makes calls that visit the keys in turn, so the first limit rounds are admitted and the rest refused.
func inTurn(w work, take take) func(b *testing.B, goroutines, n int) {
	keys, end := make([]string, w.keys), 0
	for i := range keys {
		keys[i] = fmt.Sprintf("10.0.%d.%d", i/250, i%250)
	}
	return func(b *testing.B, goroutines, n int) {
		var group sync.WaitGroup
		var next atomic.Int64
		next.Store(int64(end))
		end += n
		for range goroutines {
			group.Go(func() {
				for index := int(next.Add(1) - 1); index < end; index = int(next.Add(1) - 1) {
					admitted, remaining, err := take(keys[index%w.keys])
					if err != nil || admitted != (index/w.keys < w.limit) || remaining >= w.limit {
						b.Errorf("wrong answers: call %d admitted: %t, with %d left: %v", index, admitted, remaining, err)
						return
					}
				}
			})
		}
		group.Wait()
	}
}

// startRedis starts an empty server on loopback, which lasts as long as b.
func startRedis(b *testing.B) *redis.Client {
	free := must(net.Listen("tcp", "127.0.0.1:0"))
	address := free.Addr().(*net.TCPAddr)
	free.Close()
	server := exec.Command("redis-server", "--bind", "127.0.0.1", "--port", strconv.Itoa(address.Port), "--save", "")
	server.Dir = b.TempDir()
	must(0, server.Start())
	b.Cleanup(func() { server.Process.Kill(); server.Wait() })
	for deadline := time.Now().Add(10 * time.Second); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if connection, err := net.Dial("tcp", address.String()); err == nil {
			connection.Close()
			return redis.NewClient(&redis.Options{Addr: address.String()})
		}
	}
	panic("redis-server did not start")
}

// serverCPU is in seconds.
func serverCPU(server *redis.Client) float64 {
	cpu := must(server.InfoMap(ctx, "cpu").Result())["CPU"]
	return must(strconv.ParseFloat(cpu["used_cpu_user"], 64)) + must(strconv.ParseFloat(cpu["used_cpu_sys"], 64))
}
