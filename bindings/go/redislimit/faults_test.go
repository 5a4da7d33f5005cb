package redislimit_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"example.com/pawl"
	"example.com/pawl/redislimit"
	"example.com/pawl/redislimit/internal/testserver"
)

const (
	loadCallers  = 8
	loadDeadline = 250 * time.Millisecond
	// loadLateness is room for the scheduler. A call that waited for go-redis's own timeouts would take seconds more.
	loadLateness = time.Second
	loadFleet    = 4
)

// Neither refills during a test, so what a key lacks is what it was charged.
var (
	ampleQuota  = pawl.TokenBucket(1, time.Hour).WithBurst(100_000)
	scarceQuota = pawl.TokenBucket(1, time.Hour).WithBurst(40)
)

// tally is how the calls for one key ended. A failed call may or may not have been charged.
type tally struct{ granted, failed int }

// load is callers that keep a client busy while a test breaks its server.
type load struct {
	t       *testing.T
	options redis.UniversalOptions
	// hurried ends calls by its timeout, and patient leaves that to their contexts. Both fail closed.
	hurried, patient *redislimit.Limiter
	// scarce is soon exhausted, and falls back on its local share.
	scarce *redislimit.Limiter
	stop   func()

	granted, failed, scarceGranted atomic.Int64
	scarceRefused                  atomic.Bool

	mutex          sync.Mutex
	tallies        map[string]tally
	slowest, stall time.Duration
}

// startLoad returns once the server grants and the scarce key is exhausted.
func startLoad(t *testing.T, options redis.UniversalOptions) *load {
	client := fleetClient(t, options)
	l := &load{t: t, options: options, tallies: map[string]tally{}}
	l.hurried = strictLimiter(t, client, "ample", ampleQuota, redislimit.WithTimeout(loadDeadline))
	l.patient = strictLimiter(t, client, "ample", ampleQuota)
	var err error
	l.scarce, err = client.NewLimiter("scarce", scarceQuota,
		redislimit.WithTimeout(loadDeadline), redislimit.WithFleetSize(loadFleet))
	succeed(t, err)

	var stopped atomic.Bool
	var callers sync.WaitGroup
	l.stop = func() {
		stopped.Store(true)
		callers.Wait()
	}
	t.Cleanup(l.stop)
	for caller := range loadCallers {
		callers.Go(func() {
			for round := 0; !stopped.Load(); round++ {
				// A key that is used once shows a second charge, whatever became of the other calls.
				l.call(fmt.Sprint(caller, "/", round), caller%2 == 0)
				l.call("hot", caller%2 == 0)
				l.callScarce()
				l.rest()
			}
		})
	}
	l.serves()
	testserver.Eventually(t, "the scarce key is exhausted", l.scarceRefused.Load)
	return l
}

func (l *load) call(key string, byContext bool) {
	start, ctx, limiter := time.Now(), context.Background(), l.hurried
	if byContext {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, loadDeadline)
		defer cancel()
		limiter = l.patient
	}
	_, err := limiter.TryAcquire(ctx, key, 1)
	took := time.Since(start)
	l.mutex.Lock()
	defer l.mutex.Unlock()
	count := l.tallies[key]
	switch {
	case err == nil:
		count.granted++
		l.granted.Add(1)
	case errors.Is(err, redislimit.ErrUnavailable), byContext && errors.Is(err, context.DeadlineExceeded):
		count.failed++
		l.failed.Add(1)
	default:
		l.t.Errorf("key %s: %v", key, err)
	}
	l.tallies[key], l.slowest = count, max(l.slowest, took)
}

func (l *load) callScarce() {
	if _, err := l.scarce.TryAcquire(context.Background(), "hot", 1); err == nil {
		l.scarceGranted.Add(1)
	} else if errors.Is(err, pawl.ErrLimited) {
		l.scarceRefused.Store(true)
	} else {
		l.t.Errorf("with a local share: %v", err)
	}
}

// rest paces a caller, and notes for how long the machine stalls a goroutine that waits for no server.
func (l *load) rest() {
	start := time.Now()
	time.Sleep(10 * time.Millisecond)
	took := time.Since(start)
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.stall = max(l.stall, took)
}

// serves waits for a run of grants with no failure among them.
func (l *load) serves() {
	l.t.Helper()
	granted, failed := l.granted.Load(), l.failed.Load()
	testserver.Eventually(l.t, "the server grants", func() bool {
		if now := l.failed.Load(); now != failed {
			granted, failed = l.granted.Load(), now
		}
		return l.granted.Load() >= granted+20*loadCallers
	})
}

// fails waits until calls return without the server.
func (l *load) fails() {
	l.t.Helper()
	failed := l.failed.Load()
	testserver.Eventually(l.t, "calls fail", func() bool { return l.failed.Load() >= failed+4*loadCallers })
}

// finish waits for recovery and checks every call. The server may have forgotten its values so many times.
func (l *load) finish(forgettings int) {
	t := l.t
	t.Helper()
	l.serves()
	l.stop()
	t.Logf("%d granted, %d failed, %d scarce; slowest %v", l.granted.Load(), l.failed.Load(), l.scarceGranted.Load(), l.slowest)
	if l.slowest > loadDeadline+loadLateness+l.stall {
		t.Errorf("a call with a deadline of %v took %v", loadDeadline, l.slowest)
	}
	// The excess is a burst for each forgetting, and this client's share.
	if got, most := int(l.scarceGranted.Load()), scarceQuota.Burst*(1+forgettings)+scarceQuota.Burst/loadFleet; got > most {
		t.Errorf("the scarce key granted %d, want at most %d", got, most)
	}
	auditor := strictLimiter(t, fleetClient(t, l.options), "ample", ampleQuota)
	for key, count := range l.tallies {
		decision, err := auditor.Peek(t.Context(), key, 0)
		succeed(t, err)
		charged := ampleQuota.Burst - decision.Remaining
		if charged > count.granted+count.failed || forgettings == 0 && charged < count.granted {
			t.Fatalf("key %s was charged %d for %+v", key, charged, count)
		}
	}
}

func TestLoadSurvivesAPause(t *testing.T) {
	testserver.Each(t, func(t *testing.T, program string) {
		server := testserver.Start(t, program)
		l := startLoad(t, addressed(server.Addr))
		t.Cleanup(server.Kill) // Frees the callers if the test fails during a pause.
		// After the short pause the script runs what was given up on. After the long one that is too old.
		for _, extra := range []time.Duration{0, 2 * loadLateness} {
			server.Pause()
			l.fails()
			time.Sleep(extra)
			server.Resume()
			l.serves()
		}
		l.finish(0)
	})
}

func TestLoadSurvivesARestartThatForgets(t *testing.T) {
	testserver.Each(t, func(t *testing.T, program string) {
		server := testserver.Start(t, program)
		l := startLoad(t, addressed(server.Addr))
		server.Kill()
		l.fails()
		share := 0
		for range scarceQuota.Burst {
			if _, err := l.scarce.TryAcquire(t.Context(), "new", 1); err == nil {
				share++
			}
		}
		if want := scarceQuota.Burst / loadFleet; share != want {
			t.Errorf("without the server a new key got %d, want its share of %d", share, want)
		}
		server.Restart()
		testserver.Eventually(t, "the client stops trusting the forgotten count", func() bool {
			return l.scarceGranted.Load() > int64(scarceQuota.Burst+share)
		})
		l.finish(1)
	})
}

func TestLoadSurvivesARestartThatRemembers(t *testing.T) {
	testserver.Each(t, func(t *testing.T, program string) {
		// The log is written before each reply, and the kernel keeps it when only the process dies.
		server := testserver.Start(t, program, "appendonly yes", "appendfsync no")
		l := startLoad(t, addressed(server.Addr))
		server.Kill()
		l.fails()
		server.Restart()
		l.finish(0)
	})
}

func TestLoadSurvivesAFailover(t *testing.T) {
	testserver.Each(t, func(t *testing.T, program string) {
		group := testserver.StartSentinel(t, program)
		l := startLoad(t, redis.UniversalOptions{Addrs: []string{group.Watcher.Addr}, MasterName: testserver.MasterName})
		settled := strictLimiter(t, fleetClient(t, l.options), "settled", scarceQuota)
		_, err := settled.TryAcquire(t.Context(), "key", scarceQuota.Burst)
		succeed(t, err)
		testserver.Eventually(t, "the replica has the grant", func() bool { return group.Replica.Text("KEYS", "settled*") != "" })
		group.Primary.Kill()
		l.fails()
		// Replication is asynchronous, so the newest grants may be forgotten, but none that reached the replica.
		l.finish(1)
		settled = strictLimiter(t, fleetClient(t, l.options), "settled", scarceQuota)
		if _, err := settled.TryAcquire(t.Context(), "key", 1); !errors.Is(err, pawl.ErrLimited) {
			t.Errorf("a key that the replica knew as exhausted: %v", err)
		}
		if role := group.Replica.Do("ROLE")[0]; role != "master" {
			t.Errorf("the replica is a %s", role)
		}
	})
}

func TestLoadSurvivesFlushedScripts(t *testing.T) {
	testserver.Each(t, func(t *testing.T, program string) {
		server := testserver.Start(t, program)
		l := startLoad(t, addressed(server.Addr))
		for range 5 {
			server.Do("SCRIPT", "FLUSH")
			l.serves()
		}
		l.finish(0)
		// Nor does a caller notice.
		limiter := strictLimiter(t, fleetClient(t, l.options), "alone", ampleQuota)
		for call := 1; call <= 3; call++ {
			server.Do("SCRIPT", "FLUSH")
			if decision, err := limiter.TryAcquire(t.Context(), "key", 1); err != nil || decision.Remaining != ampleQuota.Burst-call {
				t.Errorf("call %d: %+v, %v", call, decision, err)
			}
		}
	})
}

func TestLoadSurvivesLostReplies(t *testing.T) {
	testserver.Each(t, func(t *testing.T, program string) {
		proxy := testserver.Start(t, program).Proxy()
		l := startLoad(t, addressed(proxy.Addr))
		loseReplies(l, proxy)
		l.finish(0)
	})
}

// A cluster client has a loop of its own that resends, for redirections.
func TestLoadSurvivesLostRepliesInACluster(t *testing.T) {
	testserver.Each(t, func(t *testing.T, program string) {
		cluster := testserver.StartCluster(t, program)
		node := cluster.Owner(hotName)
		proxy := node.Proxy()
		options := addressed(cluster.Addrs()...)
		options.Dialer = proxy.Dialer(node)
		l := startLoad(t, options)
		loseReplies(l, proxy)
		l.finish(0)
	})
}

func loseReplies(l *load, proxy *testserver.Proxy) {
	l.t.Helper()
	// A single lost reply invites a resend that would succeed.
	for range 3 {
		proxy.CutNext.Store(true)
		testserver.Eventually(l.t, "a reply is lost", func() bool { return !proxy.CutNext.Load() })
		l.serves()
	}
	proxy.Swallow.Store(true)
	l.fails()
	proxy.Swallow.Store(false)
}

// hotName is the server's name for the key that all callers share.
const hotName = "ample|1b1/36e11+1e5|hot"

func TestLoadSurvivesAMovedSlot(t *testing.T) {
	testserver.Each(t, func(t *testing.T, program string) {
		cluster := testserver.StartCluster(t, program)
		l := startLoad(t, addressed(cluster.Addrs()...))
		for range 2 {
			cluster.Move(hotName, l.serves)
			l.serves()
		}
		l.finish(0)
		if names := cluster.Owner(hotName).Text("KEYS", "ample*hot"); names != hotName {
			t.Errorf("the new owner holds %q", names)
		}
	})
}
