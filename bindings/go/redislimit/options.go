package redislimit

import (
	"fmt"
	"log/slog"
	"time"

	"example.com/pawl"
)

const (
	// DefaultTimeout is the limit on a call's time with the server, unless it is made [WithTimeout].
	DefaultTimeout = 250 * time.Millisecond
	// DefaultFleetSize gives each process a tenth of the quota in an outage, unless it is made [WithFleetSize].
	DefaultFleetSize = 10
)

// Event says that a server has stopped serving a limiter, or serves it again.
type Event struct {
	// Down is true when an outage starts, and false when it ends.
	Down bool
	// Addr is the server's address, or Sentinel's name for it. It is empty for a cluster that has never answered.
	Addr string
	// Err is why the outage started. It is nil when it ends.
	Err error
}

// Option changes how a limiter is made. Of [WithFleetSize], [WithFailOpen] and [WithFailClosed], the last one counts.
type Option func(*settings)

type policy int

const (
	failLocal policy = iota
	failOpen
	failClosed
)

type settings struct {
	timeout   time.Duration
	policy    policy
	fleetSize int
	hook      func(Event)
	clock     pawl.Clock
}

// WithTimeout limits the time that a call spends on the server, over all its round trips. Passing it starts an outage.
func WithTimeout(d time.Duration) Option { return func(s *settings) { s.timeout = d } }

// WithFleetSize says that at most n processes share the limit. In an outage each admits 1/n of the rate and of the
// burst, or of a window's limit. A burst or a limit is rounded down, but not below 1.
func WithFleetSize(n int) Option { return func(s *settings) { s.policy, s.fleetSize = failLocal, n } }

// WithFailOpen admits, in an outage, every cost that the quota could ever admit.
func WithFailOpen() Option { return func(s *settings) { s.policy = failOpen } }

// WithFailClosed admits nothing in an outage. Calls fail with an error that wraps [ErrUnavailable].
func WithFailClosed() Option { return func(s *settings) { s.policy = failClosed } }

// WithHook has hook told when an outage starts and ends. The default, or nil, logs through [slog.Default].
//
// It runs outside any call, in order for each server, and at once for different ones. Recovery waits for it.
func WithHook(hook func(Event)) Option { return func(s *settings) { s.hook = hook } }

// WithClock makes a limiter measure the time since the server's last reply on clock, in place of the monotonic clock.
// Timeouts stay in real time.
func WithClock(clock pawl.Clock) Option { return func(s *settings) { s.clock = clock } }

func settingsOf(prefix string, options []Option) (settings, error) {
	s := settings{timeout: DefaultTimeout, fleetSize: DefaultFleetSize}
	for _, option := range options {
		option(&s)
	}
	if s.timeout <= 0 {
		return s, fmt.Errorf("%w: the timeout is %v, and must be positive", pawl.ErrOption, s.timeout)
	}
	if s.fleetSize < 1 {
		return s, fmt.Errorf("%w: the fleet size is %d, and must be at least 1", pawl.ErrOption, s.fleetSize)
	}
	if s.hook == nil {
		s.hook = func(e Event) {
			if e.Down {
				slog.Error("redislimit: the server is unavailable", "prefix", prefix, "server", e.Addr, "cause", e.Err)
			} else {
				slog.Info("redislimit: the server is back", "prefix", prefix, "server", e.Addr)
			}
		}
	}
	return s, nil
}
