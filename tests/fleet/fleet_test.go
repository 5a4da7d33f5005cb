// Package fleet tests the C example beside the Go client. It is a module under redislimit's path, to use its test
// servers. The script beside it runs it.
package fleet

import (
	"errors"
	"flag"
	"fmt"
	"net"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/pawl"
	"example.com/pawl/redislimit"
	"example.com/pawl/redislimit/internal/testserver"
	"github.com/redis/go-redis/v9"
)

var example = flag.String("example", "", "the path of the C example, built")

// limit is the C example's. It regains one token an hour, so totals are exact.
const limit = 1000

// startC starts the C example. The function that it returns waits for its output.
func startC(t *testing.T, server *testserver.Server, key string, calls int) func() (string, error) {
	t.Helper()
	host, port, err := net.SplitHostPort(server.Addr)
	must(t, err)
	var output strings.Builder
	command := exec.CommandContext(t.Context(), *example, host, port, key, strconv.Itoa(calls))
	command.Stdout, command.Stderr = &output, &output
	must(t, command.Start())
	return func() (string, error) {
		err := command.Wait()
		return output.String(), err
	}
}

func passedInC(t *testing.T, wait func() (string, error)) (passed int) {
	t.Helper()
	output, err := wait()
	if _, scanErr := fmt.Sscanf(output, "%d passed", &passed); err != nil || scanErr != nil {
		t.Fatalf("the C example: %v: %s", err, output)
	}
	return passed
}

// passedInGo uses a new client, which knows nothing of the key.
func passedInGo(t *testing.T, server *testserver.Server, key string, calls int) (passed int) {
	t.Helper()
	client := redislimit.Dial(&redis.UniversalOptions{Addrs: []string{server.Addr}})
	defer client.Close()
	limiter, err := client.NewLimiter("example", pawl.TokenBucket(limit, limit*time.Hour),
		redislimit.WithFailClosed(), redislimit.WithTimeout(5*time.Second))
	must(t, err)
	for range calls {
		if _, err := limiter.TryAcquire(t.Context(), key, 1); !errors.Is(err, pawl.ErrLimited) {
			must(t, err)
			passed++
		}
	}
	return passed
}

func TestEachGetsWhatTheOtherLeft(t *testing.T) {
	testserver.Each(t, func(t *testing.T, program string) {
		server := testserver.Start(t, program)
		equal(t, "C, first", passedInC(t, startC(t, server, "alice", 600)), 600)
		equal(t, "Go, second", passedInGo(t, server, "alice", 600), 400)
		const escaped = "{bob} |%s é"
		equal(t, "Go, first", passedInGo(t, server, escaped, 700), 700)
		equal(t, "C, second", passedInC(t, startC(t, server, escaped, 700)), 300)
	})
}

func TestAllAtOnceGetExactlyTheLimit(t *testing.T) {
	testserver.Each(t, func(t *testing.T, program string) {
		server := testserver.Start(t, program)
		// The limit is out of reach of any two, so all three must get some.
		const calls = 450
		first, second := startC(t, server, "alice", calls), startC(t, server, "alice", calls)
		equal(t, "all", passedInGo(t, server, "alice", calls)+passedInC(t, first)+passedInC(t, second), limit)
	})
}

func TestCSurvivesALostScript(t *testing.T) {
	testserver.Each(t, func(t *testing.T, program string) {
		server := testserver.Start(t, program)
		// The pause lets the example load its script, and holds its first call.
		server.Do("CLIENT", "PAUSE", "30000", "WRITE")
		wait := startC(t, server, "alice", 600)
		testserver.Eventually(t, "the call is held", func() bool {
			return strings.Contains(server.Text("INFO", "clients"), "blocked_clients:1")
		})
		server.Do("SCRIPT", "FLUSH")
		server.Do("CLIENT", "UNPAUSE")
		equal(t, "C", passedInC(t, wait), 600)
		if stats := server.Text("INFO", "errorstats"); !strings.Contains(stats, "NOSCRIPT:count=1\r") {
			t.Errorf("wanted one NOSCRIPT, got %s", stats)
		}
		equal(t, "Go", passedInGo(t, server, "alice", 600), 400)
	})
}

func TestCGivesUpOnASilentOrDeadServer(t *testing.T) {
	testserver.Each(t, func(t *testing.T, program string) {
		server := testserver.Start(t, program)
		for _, fault := range []func(){server.Pause, server.Kill} {
			fault()
			if output, err := startC(t, server, "alice", 1)(); err == nil || !strings.HasPrefix(output, "fleet: ") {
				t.Errorf("wanted a failure with a message, got %v: %s", err, output)
			}
		}
	})
}

func equal(t *testing.T, who string, passed, wanted int) {
	t.Helper()
	if passed != wanted {
		t.Errorf("%s: %d passed, not %d", who, passed, wanted)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
