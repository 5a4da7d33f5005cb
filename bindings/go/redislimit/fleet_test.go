package redislimit_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"example.com/pawl"
	"example.com/pawl/redislimit"
	"example.com/pawl/redislimit/internal/testserver"
	"example.com/pawl/remote"
)

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fleetClient(t *testing.T, options redis.UniversalOptions) *redislimit.Client {
	client := redislimit.Dial(&options)
	t.Cleanup(func() { client.Close() })
	return client
}

func addressed(addrs ...string) redis.UniversalOptions { return redis.UniversalOptions{Addrs: addrs} }

// strictLimiter has only the server's answers, and outwaits a busy machine unless options say otherwise.
func strictLimiter(
	t *testing.T, client *redislimit.Client, prefix string, quota pawl.Quota, options ...redislimit.Option,
) *redislimit.Limiter {
	t.Helper()
	strict := []redislimit.Option{redislimit.WithFailClosed(), redislimit.WithTimeout(20 * time.Second)}
	limiter, err := client.NewLimiter(prefix, quota, append(strict, options...)...)
	succeed(t, err)
	return limiter
}

// skewedClock is a wall clock that is set wrong.
type skewedClock time.Duration

func (c skewedClock) Now() time.Time { return time.Now().Round(0).Add(time.Duration(c)) }

// The burst is longer than a test may run, so no token overflows however a busy machine stalls the processes.
var floodQuota = pawl.TokenBucket(500, time.Second).WithBurst(500 * 3600)

const floodVariable = "PAWL_TEST_FLOOD"

func TestFourSkewedProcessesShareOneLimit(t *testing.T) {
	if order := os.Getenv(floodVariable); order != "" {
		floodAsChild(t, order)
		return
	}
	name := t.Name()
	testserver.Each(t, func(t *testing.T, program string) {
		const year = 365 * 24 * time.Hour
		server := testserver.Start(t, program)
		skews := []time.Duration{-3 * time.Second, 7 * time.Second, -year, year}
		var inputs []io.WriteCloser
		var outputs []*bufio.Reader
		for _, skew := range skews {
			child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+name+"$")
			child.Env = append(os.Environ(), fmt.Sprintf("%s=%s %d", floodVariable, server.Addr, skew))
			child.Stderr = os.Stderr
			input, err := child.StdinPipe()
			succeed(t, err)
			output, err := child.StdoutPipe()
			succeed(t, err)
			succeed(t, child.Start())
			t.Cleanup(func() { _ = child.Wait() }) // Its report is its result.
			inputs, outputs = append(inputs, input), append(outputs, bufio.NewReader(output))
		}
		hear := func(child int, format string, values ...any) {
			line, _ := outputs[child].ReadString('\n')
			if _, err := fmt.Sscanf(line, format, values...); err != nil {
				inputs[child].Close()
				rest, _ := io.ReadAll(outputs[child])
				t.Fatalf("the process skewed by %v said: %s%s", skews[child], line, rest)
			}
		}
		for child := range skews {
			hear(child, "ready")
		}

		// Each end of the span lies between two readings of the server's clock. This first grant starts it.
		total := floodQuota.Burst - 1000
		beforeStart := server.Now()
		_, err := strictLimiter(t, fleetClient(t, addressed(server.Addr)), "flood", floodQuota).
			TryAcquire(t.Context(), "key", total)
		succeed(t, err)
		afterStart := server.Now()
		for _, input := range inputs {
			fmt.Fprintln(input)
		}
		time.Sleep(4 * time.Second)
		beforeEnd := server.Now()
		for _, input := range inputs {
			input.Close()
		}
		for child, skew := range skews {
			var granted int
			hear(child, "granted %d", &granted)
			if granted == 0 {
				t.Errorf("the process skewed by %v starved", skew)
			}
			t.Logf("skewed by %v: %d", skew, granted)
			total += granted
		}
		// The floor does not depend on speed: each process stops only at a refusal, when the bucket is empty.
		// Its 2% is for their estimates of the server's time, which lag by their quickest round trip.
		refill := func(span time.Duration) float64 {
			return float64(floodQuota.Limit) * (span + time.Nanosecond).Seconds()
		}
		burst := float64(floodQuota.Burst)
		most, least := burst+refill(server.Now().Sub(beforeStart)), burst+0.98*refill(beforeEnd.Sub(afterStart))
		t.Logf("granted %d of at most %.1f", total, most)
		if float64(total) > most || float64(total) < least {
			t.Errorf("granted %d, want %.1f to %.1f", total, least, most)
		}
	})
}

// floodAsChild floods from the first line of its input until the first refusal after the input ends.
func floodAsChild(t *testing.T, order string) {
	var addr string
	var skew skewedClock
	_, err := fmt.Sscan(order, &addr, &skew)
	succeed(t, err)
	limiter := strictLimiter(t, fleetClient(t, addressed(addr)), "flood", floodQuota, redislimit.WithClock(skew))
	fmt.Println("ready")
	input := bufio.NewReader(os.Stdin)
	_, err = input.ReadString('\n')
	succeed(t, err)
	var ended atomic.Bool
	var granted atomic.Int64
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			for {
				last := ended.Load()
				switch _, err := limiter.TryAcquire(t.Context(), "key", 1); {
				case err == nil:
					granted.Add(1)
				case !errors.Is(err, pawl.ErrLimited):
					t.Error(err)
					return
				case last:
					return
				default:
					time.Sleep(rand.N(time.Millisecond)) // Leaves the cores to the other processes.
				}
			}
		})
	}
	_, _ = io.Copy(io.Discard, input) // However it ends, the flood ends.
	ended.Store(true)
	callers.Wait()
	if !t.Failed() {
		fmt.Println("granted", granted.Load())
	}
}

// scripted drives the real script with times of the test's choosing, as a client that remembers no count would.
type scripted struct {
	t      *testing.T
	server *redis.Client
	quota  *remote.Quota
	name   string
}

func newScripted(t *testing.T, server *testserver.Server, name string, quota pawl.Quota) *scripted {
	s := &scripted{t: t, server: redis.NewClient(&redis.Options{Addr: server.Addr, MaxRetries: -1}), name: name}
	t.Cleanup(func() { s.server.Close() })
	var err error
	s.quota, err = remote.Prepare(quota)
	succeed(t, err)
	return s
}

// acquire leaves the verdict to the script: its request is made on a count of 0, which admits all that ever fits.
func (s *scripted) acquire(n int, now time.Time) (result remote.Result, decision pawl.Decision, err error) {
	s.t.Helper()
	step, err := s.quota.Decide(0, n, 0, now.UnixNano())
	if err == pawl.ErrNever {
		step, err = s.quota.Decide(0, 0, 0, now.UnixNano()) // Only reads.
	}
	succeed(s.t, err)
	bytes, err := s.server.Eval(s.t.Context(), remote.Script(), []string{s.name}, step.Request[:]).Text()
	succeed(s.t, err)
	reply, err := remote.ReadReply(bytes)
	succeed(s.t, err)
	step, err = s.quota.Decide(reply.Count, n, 0, now.UnixNano())
	return reply.Result, step.Decision, err
}

// remoteEpoch is where the stored format starts counting.
var remoteEpoch = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

func TestTheScriptDecidesAsTheLocalLimiterDoes(t *testing.T) {
	testserver.Each(t, func(t *testing.T, program string) {
		server := testserver.Start(t, program)
		for _, c := range []struct {
			quota pawl.Quota
			cost  int
			step  time.Duration
		}{
			{pawl.TokenBucket(1e9, time.Second).WithBurst(1000), 400, 200},
			{pawl.TokenBucket(999_999_937, time.Second).WithBurst(1000), 400, 200},
			{pawl.TokenBucket(1e9, time.Second).WithBurst(3), 4, 2},
			{pawl.TokenBucket(7, 3*time.Millisecond), 4, time.Millisecond},
			{pawl.TokenBucket(100, time.Hour), 3, time.Millisecond},
			{pawl.FixedWindow(1000, time.Microsecond), 400, 200},
			{pawl.FixedWindow(1e9, time.Second), 2e7, time.Millisecond},
			{pawl.FixedWindow(5, 2*time.Millisecond), 6, time.Millisecond},
		} {
			name := fmt.Sprint(c.quota.Algorithm, " ", c.quota)
			script := newScripted(t, server, name, c.quota)
			local, err := pawl.NewLimiter(c.quota, pawl.WithStart(remoteEpoch))
			succeed(t, err)
			random := rand.New(rand.NewPCG(1, 2))
			// The steps add up to under half a second, so the times stay behind the server's.
			const calls, lag = 400, 500 * time.Millisecond
			now, granted := server.Now().Add(-lag), 0
			for call := 0; call < calls; {
				now = now.Add(time.Duration(random.Int64N(int64(c.step) + 1)))
				n := 1 + random.IntN(c.cost)
				result, got, gotErr := script.acquire(n, now)
				if result == remote.WrongTime {
					now = server.Now().Add(-lag) // The machine is slow, and the script stored nothing.
					continue
				}
				want, wantErr := local.At(now).TryAcquire(n)
				if got != want || gotErr != wantErr || (result == remote.Stored) != (wantErr == nil) {
					t.Fatalf("%s, call %d for %d at %v: result %d, %+v, %v; locally %+v, %v",
						name, call, n, now, result, got, gotErr, want, wantErr)
				}
				if call++; wantErr == nil {
					granted++
				}
			}
			if granted == 0 || granted == calls {
				t.Errorf("%s: %d of %d granted, which compares only one verdict", name, granted, calls)
			}
		}
	})
}

func TestTheScriptStoresNothingAtAWrongTime(t *testing.T) {
	testserver.Each(t, func(t *testing.T, program string) {
		server := testserver.Start(t, program)
		script := newScripted(t, server, "key", pawl.TokenBucket(10, time.Second))
		for _, skew := range []time.Duration{-1001 * time.Millisecond, time.Minute, 365 * 24 * time.Hour} {
			result, _, _ := script.acquire(1, server.Now().Add(skew))
			if keys := server.Text("DBSIZE"); result != remote.WrongTime || keys != "0" {
				t.Errorf("skewed by %v: result %d and %s keys", skew, result, keys)
			}
		}
	})
}

func TestAValueExpiresOnlyOnceItIsFresh(t *testing.T) {
	testserver.Each(t, func(t *testing.T, program string) {
		server := testserver.Start(t, program)
		for _, quota := range []pawl.Quota{
			pawl.TokenBucket(10, time.Hour),
			pawl.TokenBucket(7, 1000*time.Hour).WithBurst(500),
			pawl.TokenBucket(1e9, time.Second).WithBurst(1e12),
			pawl.FixedWindow(10, 1000*time.Hour),
		} {
			script := newScripted(t, server, fmt.Sprint(quota.Algorithm, " ", quota), quota)
			for grants := 0; grants < 5; {
				now := server.Now()
				result, decision, err := script.acquire(max(quota.Limit, quota.Burst)/5, now)
				if result == remote.WrongTime {
					continue
				}
				succeed(t, err)
				grants++
				expiry, err := strconv.ParseInt(server.Text("PEXPIRETIME", script.name), 10, 64)
				succeed(t, err)
				// A request may be a second old, and must still find the value that counted at its time.
				spare := time.UnixMilli(expiry).Sub(now.Add(decision.ResetAfter))
				if spare < time.Second || spare > 2*time.Second+server.Now().Sub(now) {
					t.Errorf("%s, grant %d: expires %v after it is fresh", script.name, grants, spare)
				}
			}
		}
	})
}

func TestAKeyStaysData(t *testing.T) {
	testserver.Each(t, func(t *testing.T, program string) {
		cluster := testserver.StartCluster(t, program)
		client := fleetClient(t, addressed(cluster.Addrs()...))
		quota := pawl.TokenBucket(1, time.Hour)
		keys := []string{
			"", "b", ":b", "|b", "|1b1/36e11|b", "{", "%7B", "%257B", "}", "{}", "*", "\x00", "\xff", "b\r\nPING\r\n",
		}
		for i := range 40 {
			keys = append(keys, fmt.Sprint("{tag}", i))
		}
		// Each has one token, so two that met in one value would show as a refusal.
		prefixes := []string{"a", "a:", "ab"}
		for _, prefix := range prefixes {
			limiter := strictLimiter(t, client, prefix, quota)
			for _, key := range keys {
				if _, err := limiter.TryAcquire(t.Context(), key, 1); err != nil {
					t.Errorf("prefix %q, key %q: %v", prefix, key, err)
				}
			}
		}
		stored := 0
		for _, node := range cluster.Nodes {
			names := node.Do("KEYS", "*")
			if stored += len(names); !strings.Contains(strings.Join(names, " "), "tag") {
				t.Errorf("a hash tag kept keys away from %s", node.Addr)
			}
		}
		if want := len(prefixes) * len(keys); stored != want {
			t.Errorf("%d values, want %d", stored, want)
		}
		for _, prefix := range []string{"a|", "{a}", "a{"} {
			if _, err := client.NewLimiter(prefix, quota); err == nil {
				t.Errorf("prefix %q was accepted", prefix)
			}
		}
	})
}

// Old and new releases share servers during a deploy. If these change, so must the format's version.
func TestTheStoredFormatIsFixed(t *testing.T) {
	testserver.Each(t, func(t *testing.T, program string) {
		server := testserver.Start(t, program)
		client := fleetClient(t, addressed(server.Addr))
		for _, c := range []struct {
			quota             pawl.Quota
			name, value, next string
			fresh             time.Time // When the value, which lies far ahead, equals a fresh one.
		}{
			{
				pawl.TokenBucket(1, time.Hour).WithBurst(1e6), "api|1b1/36e11+1e6|%7Bann%7D%25",
				"737768305855434672", "737771764619948490", time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC),
			},
			{
				pawl.FixedWindow(100, 24*time.Hour), "api|1w1e2/864e11|%7Bann%7D%25",
				"575899200000000040", "575899200000000043", time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC),
			},
		} {
			server.Do("SET", c.name, c.value)
			before := server.Now()
			limiter := strictLimiter(t, client, "api", c.quota)
			decision, err := limiter.Peek(t.Context(), "{ann}%", 1)
			succeed(t, err)
			if now := c.fresh.Add(-decision.ResetAfter); now.Before(before) || now.After(server.Now()) {
				t.Errorf("%s: fresh at %v, want %v", c.name, before.Add(decision.ResetAfter).UTC(), c.fresh)
			}
			_, err = limiter.TryAcquire(t.Context(), "{ann}%", 3)
			succeed(t, err)
			if got := server.Text("GET", c.name); got != c.next {
				t.Errorf("%s holds %s, want %s; the keys are %q", c.name, got, c.next, server.Do("KEYS", "*"))
			}
		}
	})
}

// A grant counts from when it was asked for, so one that is held up lands closer to the next than the rate allows.
func TestALateRequestAddsOnlyTheRefillOfItsDelay(t *testing.T) {
	testserver.Each(t, func(t *testing.T, program string) {
		const delay, refill = 500 * time.Millisecond, 50
		server := testserver.Start(t, program)
		for attempt := 0; ; attempt++ {
			script := newScripted(t, server, fmt.Sprint(attempt), pawl.TokenBucket(100, time.Second))
			now := server.Now()
			late, _, _ := script.acquire(100, now.Add(-delay))
			over, _, _ := script.acquire(refill+1, now)
			within, _, _ := script.acquire(refill, now)
			if late == remote.WrongTime || within == remote.WrongTime {
				continue // The machine stalled.
			}
			if late != remote.Stored || over != remote.Unchanged || within != remote.Stored {
				t.Errorf("the results are %d, %d and %d, want stored, unchanged and stored", late, over, within)
			}
			return
		}
	})
}
