// Go finds the usage that release f632d46 left in shared files and in Redis. See write.rs for what each has been through.
package state_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/pawl"
	"example.com/pawl/redislimit"
	"github.com/redis/go-redis/v9"
)

const century = 100 * 8766 * time.Hour

var paused = pawl.TokenBucket(0, time.Minute).WithBurst(10)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func copyOf(t *testing.T, file string) string {
	path := filepath.Join(t.TempDir(), file)
	if err := os.WriteFile(path, must(os.ReadFile(file)), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// admitsJust checks that take admits left, and then refuses one more.
func admitsJust(t *testing.T, left int, take func(int) (pawl.Decision, error)) {
	t.Helper()
	if decision, err := take(left); err != nil || decision.Remaining != 0 {
		t.Errorf("taking the last %d gave %+v, %v", left, decision, err)
	}
	if _, err := take(1); !errors.Is(err, pawl.ErrLimited) && !errors.Is(err, pawl.ErrNever) {
		t.Errorf("taking one more gave %v", err)
	}
}

func TestSharedLimiter(t *testing.T) {
	limiter := must(pawl.SharedLimiter(copyOf(t, "century.limiter"), pawl.SlidingWindow(10, century)))
	admitsJust(t, 6, limiter.TryAcquire)
}

func TestSharedTable(t *testing.T) {
	table := must(pawl.SharedTable(copyOf(t, "paused.table"), paused, pawl.WithKeys(8), pawl.WithRules(2)))
	for key, left := range map[string]int{"ann": 6, "vip": 15, "new": 10} {
		admitsJust(t, left, table.Key(key).TryAcquire)
	}
}

func TestSharedPermits(t *testing.T) {
	permits := must(pawl.SharedPermits(copyOf(t, "lowered.permits"), 3))
	if usage := must(permits.Usage()); usage.Limit != 3 || usage.Held != 5 {
		t.Errorf("the usage is %+v, not 5 held of 3", usage)
	}
}

func TestRedis(t *testing.T) {
	socket := os.Getenv("PAWL_REDIS_SOCKET")
	if socket == "" {
		t.Fatal("this needs the Redis that tests/released/run starts")
	}
	server := redis.NewClient(&redis.Options{Addr: socket})
	defer server.Close()
	for line := range strings.Lines(string(must(os.ReadFile("redis.txt")))) {
		fields := strings.Fields(line)
		must(server.Set(t.Context(), fields[0], fields[1], 0).Result())
	}

	client := redislimit.Dial(&redis.UniversalOptions{Addrs: []string{socket}})
	defer client.Close()
	for _, quota := range []pawl.Quota{paused, pawl.FixedWindow(10, century)} {
		limiter := must(client.NewLimiter("api", quota, redislimit.WithFailClosed(), redislimit.WithTimeout(10*time.Second)))
		admitsJust(t, 6, func(n int) (pawl.Decision, error) { return limiter.TryAcquire(t.Context(), "{ann|1%}", n) })
	}
}
