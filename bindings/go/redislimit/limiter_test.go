package redislimit

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/pawl"
	"example.com/pawl/httplimit"
	"example.com/pawl/redislimit/internal/testserver"
	"github.com/redis/go-redis/v9"
)

func dial(t *testing.T, addrs ...string) *Client {
	client := Dial(&redis.UniversalOptions{Addrs: addrs})
	t.Cleanup(func() { wantErr(t, client.Close(), nil) })
	return client
}

// limiterOn fails closed and is patient, unless options say otherwise.
func limiterOn(t *testing.T, client *Client, quota pawl.Quota, options ...Option) *Limiter {
	t.Helper()
	l, err := client.NewLimiter("t", quota, append([]Option{WithFailClosed(), WithTimeout(10 * time.Second)}, options...)...)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func wantErr(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func wantTry(t *testing.T, l *Limiter, key string, n int, want error) pawl.Decision {
	t.Helper()
	decision, err := l.TryAcquire(t.Context(), key, n)
	wantErr(t, err, want)
	return decision
}

func nameOf(t *testing.T, l *Limiter, key string) string {
	name, err := l.prepared.Name(l.prefix, key)
	wantErr(t, err, nil)
	return name
}

// heldClock moves only when a test moves it.
type heldClock struct{ atomic.Int64 }

func (c *heldClock) Now() time.Time { return time.Unix(0, c.Load()) }

const year = 365 * 24 * time.Hour

func TestBadInputIsNamed(t *testing.T) {
	quota := pawl.TokenBucket(1, time.Second)
	for _, options := range []*redis.UniversalOptions{nil, {}, {MasterName: "m"}, {Addrs: []string{""}}} {
		client := Dial(options)
		_, err := client.NewLimiter("t", quota)
		wantErr(t, err, ErrNoAddress)
		wantErr(t, client.Close(), nil)
	}
	client := dial(t, testserver.Start(t, testserver.Redis).Addr)
	refuses := func(want error, prefix string, quota pawl.Quota, options ...Option) {
		t.Helper()
		_, err := client.NewLimiter(prefix, quota, options...)
		wantErr(t, err, want)
	}
	refuses(pawl.ErrAlgorithm, "t", pawl.SlidingWindow(1, time.Second))
	refuses(pawl.ErrAlgorithm, "t", pawl.PermitsPerKey(1))
	for want, quota := range map[string]pawl.Quota{"sliding counter": pawl.SlidingCounter(1, time.Second), "unlimited": pawl.Unlimited()} {
		if _, err := client.NewLimiter("t", quota); !errors.Is(err, pawl.ErrAlgorithm) || !strings.Contains(err.Error(), want) {
			t.Errorf("%v does not say %q", err, want)
		}
	}
	refuses(pawl.ErrNegative, "t", pawl.TokenBucket(-1, time.Second))
	refuses(ErrPrefix, "{t}", quota)
	refuses(pawl.ErrOption, "t", quota, WithTimeout(0))
	refuses(pawl.ErrOption, "t", quota, WithFleetSize(0))
	l := limiterOn(t, client, quota)
	wantTry(t, l, "k", -1, pawl.ErrNegative)
	wantTry(t, l, strings.Repeat("{", pawl.MaxKeyLen), 1, nil)
	wantTry(t, l, strings.Repeat("{", pawl.MaxKeyLen+1), 1, pawl.ErrKeyTooLong)
	wantErr(t, client.Close(), nil)
	wantTry(t, l, "k", 1, ErrClosed)
}

func TestIdleConnectionsAreDroppedSoon(t *testing.T) {
	for given, want := range map[time.Duration]time.Duration{0: 30 * time.Second, time.Hour: time.Hour, -1: -1} {
		client := Dial(&redis.UniversalOptions{Addrs: []string{"unused.invalid:1"}, ConnMaxIdleTime: given})
		if got := client.only.redis.Options().ConnMaxIdleTime; got != want {
			t.Errorf("%v became %v, want %v", given, got, want)
		}
		wantErr(t, client.Close(), nil)
	}
}

func TestDecideAndPeek(t *testing.T) {
	testserver.Each(t, func(t *testing.T, program string) {
		client := dial(t, testserver.Start(t, program).Addr)
		for _, quota := range []pawl.Quota{pawl.TokenBucket(3, year), pawl.FixedWindow(3, year)} {
			l, other := limiterOn(t, client, quota), limiterOn(t, client, quota)
			granted := wantTry(t, l, "", 2, nil)
			peeked, err := other.Peek(t.Context(), "", 1)
			wantErr(t, err, nil)
			free := wantTry(t, l, "", 0, nil)
			refused := wantTry(t, other, "", 2, pawl.ErrLimited)
			if granted.Remaining != 1 || peeked.Remaining != 1 || free.Remaining != 1 || refused.RetryAfter <= 0 {
				t.Error(granted, peeked, free, refused)
			}
			wantTry(t, other, "", 4, pawl.ErrNever)
			wantTry(t, other, "", 1, nil)
			wantTry(t, l, "", 1, pawl.ErrLimited)
		}
	})
}

func TestSharedRoundTripsGrantExactlyTheBurst(t *testing.T) {
	testserver.Each(t, func(t *testing.T, program string) {
		l := limiterOn(t, dial(t, testserver.Start(t, program).Addr), pawl.TokenBucket(500, year))
		var granted atomic.Int64
		var group sync.WaitGroup
		for range 64 {
			group.Go(func() {
				for range 20 {
					if _, err := l.TryAcquire(t.Context(), "k", 1); err == nil {
						granted.Add(1)
					} else {
						wantErr(t, err, pawl.ErrLimited)
					}
				}
			})
		}
		group.Wait()
		if granted.Load() != 500 {
			t.Errorf("granted %d of 500", granted.Load())
		}
	})
}

func TestAnExhaustedKeyIsRefusedFromMemoryForASecond(t *testing.T) {
	server, clock := testserver.Start(t, testserver.Redis), new(heldClock)
	l := limiterOn(t, dial(t, server.Addr), pawl.TokenBucket(1, year), WithClock(clock))
	wantTry(t, l, "k", 1, nil)
	server.Do("flushall")
	clock.Add(int64(time.Second) - 1)
	if n := testing.AllocsPerRun(100, func() {
		if _, err := l.TryAcquire(t.Context(), "k", 1); err != pawl.ErrLimited {
			t.Error(err)
		}
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
	clock.Add(1)
	wantTry(t, l, "k", 1, nil)
	for _, step := range []time.Duration{year, -2 * year} { // A clock that jumps neither gains nor starves.
		clock.Add(int64(step))
		wantTry(t, l, "k", 1, pawl.ErrLimited)
		wantTry(t, l, step.String(), 1, nil)
	}
}

func TestWait(t *testing.T) {
	testserver.Each(t, func(t *testing.T, program string) {
		client := dial(t, testserver.Start(t, program).Addr)
		const period = 50 * time.Millisecond
		for _, quota := range []pawl.Quota{pawl.TokenBucket(1, period), pawl.FixedWindow(1, period)} {
			l, start := limiterOn(t, client, quota), time.Now()
			for range 5 {
				wantErr(t, l.Wait(t.Context(), "k", 1), nil)
			}
			if took := time.Since(start); took < 3*period {
				t.Errorf("%v took only %v", quota.Algorithm, took)
			}
			wantErr(t, l.Wait(t.Context(), "k", 2), pawl.ErrNever)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		for _, quota := range []pawl.Quota{pawl.TokenBucket(1, year), pawl.FixedWindow(1, year)} {
			l := limiterOn(t, client, quota)
			wantErr(t, l.Wait(ctx, "k", 1), nil)
			wantErr(t, l.Wait(ctx, "k", 1), pawl.ErrDeadline)
		}
		l := limiterOn(t, client, pawl.TokenBucket(2, time.Hour).WithQueue(1))
		wantTry(t, l, "k", 2, nil)
		wantErr(t, l.Wait(t.Context(), "k", 2), pawl.ErrQueueFull)
	})
}

func TestMiddleware(t *testing.T) {
	testserver.Each(t, func(t *testing.T, program string) {
		addr := testserver.Start(t, program).Addr
		for _, want := range []int{http.StatusNotFound, http.StatusNotFound, http.StatusTooManyRequests} {
			limit := httplimit.FromRemote(limiterOn(t, dial(t, addr), pawl.TokenBucket(2, time.Hour)))
			response := httptest.NewRecorder()
			httplimit.Must(httplimit.New(limit)).Wrap(http.NotFoundHandler()).
				ServeHTTP(response, httptest.NewRequest("GET", "/", nil))
			if response.Code != want {
				t.Errorf("got %d, want %d", response.Code, want)
			}
		}
	})
}

func TestOutagePolicies(t *testing.T) {
	server := testserver.Start(t, testserver.Redis)
	client := dial(t, server.Addr)
	server.Kill()
	for _, quota := range []pawl.Quota{pawl.TokenBucket(40, year), pawl.FixedWindow(40, year)} {
		byDefault, err := client.NewLimiter("t", quota)
		wantErr(t, err, nil)
		for share, l := range map[int]*Limiter{4: byDefault, 10: limiterOn(t, client, quota, WithFleetSize(4))} {
			wantTry(t, l, "k", share+1, pawl.ErrLimited)
			wantTry(t, l, "k", 41, pawl.ErrNever)
			wantErr(t, l.Wait(t.Context(), "k", share), nil)
			wantTry(t, l, "k", 1, pawl.ErrLimited)
		}
		open := limiterOn(t, client, quota, WithFailOpen())
		wantTry(t, open, "k", 40, nil)
		wantTry(t, open, "k", 40, nil)
		wantTry(t, open, "k", 41, pawl.ErrNever)
		wantTry(t, limiterOn(t, client, quota), "k", 1, ErrUnavailable)
	}
}

func TestCalendarWindowsEndAlikeOnTheServerAndInAnOutage(t *testing.T) {
	testserver.Each(t, func(t *testing.T, program string) {
		server, now := testserver.Start(t, program), time.Now().UTC()
		client := dial(t, server.Addr)
		// At these offsets no window ends while the test runs.
		noon := 12*time.Hour - now.Sub(now.Truncate(pawl.Day)).Truncate(time.Minute)
		local := now.Add(noon)
		ends := map[pawl.Quota]time.Time{
			pawl.FixedWindow(40, pawl.Day).WithAlignment(noon):   local.Truncate(pawl.Day).Add(pawl.Day - noon),
			pawl.FixedWindow(40, pawl.Week).WithAlignment(noon):  local.Truncate(pawl.Week).Add(pawl.Week - noon),
			pawl.FixedWindow(40, pawl.Month).WithAlignment(noon): time.Date(local.Year(), local.Month()+1, 1, 0, 0, 0, 0, time.UTC).Add(-noon),
		}
		check := func(key string, limit int) {
			for quota, end := range ends {
				l := limiterOn(t, client, quota, WithFleetSize(4), WithHook(func(Event) {}))
				longest := time.Until(end)
				wantTry(t, l, key, limit, nil)
				if d := wantTry(t, l, key, 1, pawl.ErrLimited); d.RetryAfter > longest+time.Second || d.RetryAfter < time.Until(end)-time.Second {
					t.Errorf("%v ends in %v, and not at %v", quota, d.RetryAfter, end)
				}
				if key == "served" {
					ttl, err := strconv.Atoi(server.Text("TTL", nameOf(t, l, key)))
					if kept := time.Duration(ttl) * time.Second; err != nil || kept < time.Until(end) || kept > longest+5*time.Second {
						t.Errorf("%v is kept for %v: %v", quota, kept, err)
					}
				}
			}
		}
		check("served", 40)
		server.Kill()
		check("in an outage", 10)
	})
}

func TestServerErrors(t *testing.T) {
	testserver.Each(t, func(t *testing.T, program string) {
		server, events := testserver.Start(t, program), make(chan Event, 100)
		l := limiterOn(t, dial(t, server.Addr), pawl.TokenBucket(9, year), WithHook(func(e Event) { events <- e }))
		server.Do("lpush", nameOf(t, l, "list"), "x")
		if _, err := l.TryAcquire(t.Context(), "list", 1); !isKeyFault(err) {
			t.Error(err)
		}
		server.Do("set", nameOf(t, l, "text"), "x")
		wantTry(t, l, "text", 1, pawl.ErrDamaged)
		wantTry(t, l, "k", 1, nil)

		server.Do("config", "set", "maxmemory", "1")
		wantTry(t, l, "k", 1, ErrUnavailable)
		if e := <-events; !e.Down || e.Addr != server.Addr || !strings.Contains(e.Err.Error(), "OOM") {
			t.Error(e)
		}
		time.Sleep(3 * probeEvery)
		if len(events) != 0 {
			t.Error("a server that only reads was taken to be back")
		}
		server.Do("config", "set", "maxmemory", "0")
		if e := <-events; e.Down {
			t.Error(e)
		}
		wantTry(t, l, "k", 8, nil)

		server.Do("config", "set", "requirepass", "secret")
		_, err := limiterOn(t, dial(t, server.Addr), l.quota).TryAcquire(t.Context(), "k", 1)
		if !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), "NOAUTH") {
			t.Error(err)
		}
	})
}

func TestACallerThatLeavesFailsNoOther(t *testing.T) {
	server := testserver.Start(t, testserver.Redis)
	l := limiterOn(t, dial(t, server.Addr), pawl.TokenBucket(100, year))
	wantTry(t, l, "k", 1, nil)
	server.Pause()
	var patient, hurried sync.WaitGroup
	for range 16 {
		patient.Go(func() { wantTry(t, l, "k", 1, nil) })
		hurried.Go(func() {
			ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
			defer cancel()
			_, err := l.TryAcquire(ctx, "k", 1)
			wantErr(t, err, context.DeadlineExceeded)
		})
	}
	hurried.Wait()
	server.Resume()
	patient.Wait()
}

func TestAPausedNodeLeavesTheOthersServing(t *testing.T) {
	cluster := testserver.StartCluster(t, testserver.Redis)
	l := limiterOn(t, dial(t, cluster.Addrs()...), pawl.TokenBucket(100, year), WithTimeout(time.Second))
	wants := map[string]error{}
	for i := range 30 {
		key := strconv.Itoa(i)
		wantTry(t, l, key, 1, nil)
		if wants[key] = nil; cluster.Owner(nameOf(t, l, key)) == cluster.Nodes[0] {
			wants[key] = ErrUnavailable
		}
	}
	cluster.Nodes[0].Pause()
	defer cluster.Nodes[0].Resume()
	var group sync.WaitGroup
	for key, want := range wants {
		group.Go(func() { wantTry(t, l, key, 1, want) })
	}
	group.Wait()
}

func TestARedirectCanBeDialled(t *testing.T) {
	for addr, want := range map[string]string{
		"192.0.2.1:7001":     "192.0.2.1:7001",
		"node.example:7001":  "node.example:7001",
		"2001:db8::1:7001":   "[2001:db8::1]:7001",
		"::1:7001":           "[::1]:7001",
		"[2001:db8::1]:7001": "[2001:db8::1]:7001",
		":7001":              "[2001:db8::2]:7001",
	} {
		if got := redirectAddr(addr, "[2001:db8::2]:7000"); got != want {
			t.Errorf("%q is %q, want %q", addr, got, want)
		}
	}
}

func TestCloseEndsAWaitOnTheLocalShare(t *testing.T) {
	server := testserver.Start(t, testserver.Redis)
	client := dial(t, server.Addr)
	l, err := client.NewLimiter("p", pawl.TokenBucket(1, time.Hour), WithHook(func(Event) {}))
	wantErr(t, err, nil)
	server.Kill()
	wantTry(t, l, "k", 1, nil)
	time.AfterFunc(50*time.Millisecond, func() { client.Close() })
	ctx, cancel := context.WithCancel(t.Context())
	defer time.AfterFunc(10*time.Second, cancel).Stop()
	wantErr(t, l.Wait(ctx, "k", 1), ErrClosed)
	wantErr(t, ctx.Err(), nil)
}
