package httplimit

import (
	"errors"
	"fmt"
	"net/http"
	"time"
)

// Option is an argument of [New]: a [Limit], or the result of a With function.
type Option interface {
	apply(*Middleware) error
}

type setting func(*Middleware) error

func (s setting) apply(m *Middleware) error { return s(m) }

// WithQueue lets up to size requests wait their turn, each for at most timeout, in place of a refusal.
// A request leaves the queue when its client does, and is then never served; see [WithBodyBuffer].
// One that would have to wait longer than timeout for a rate is refused at once.
//
// A client gets a place only while more are free than it has already, so it can take half of them, rounded
// up, and no more. A client is an address here, whatever keys the limits use; see [WithProxies].
func WithQueue(size int, timeout time.Duration) Option {
	return setting(func(m *Middleware) error {
		if size <= 0 || timeout <= 0 {
			return fmt.Errorf("a queue needs a positive size and timeout, not %d and %v", size, timeout)
		}
		m.queue = &queue{size: size, timeout: timeout, places: map[string]int{}}
		return nil
	})
}

// WithBodyBuffer sets the largest body, in bytes, that is read into memory while its request is queued.
// The default is 64 KiB. Over HTTP/1, net/http notices that a client has gone only once the body is read,
// so a request with a larger one stays until its turn or the queue's timeout.
func WithBodyBuffer(bytes int) Option {
	return setting(func(m *Middleware) error {
		if bytes < 0 || bytes > 1<<30 {
			return fmt.Errorf("a body buffer is from 0 to 1 GiB, not %d bytes", bytes)
		}
		m.bodyBuffer = bytes
		return nil
	})
}

// WithProxies believes header when the peer is one of proxies: addresses, CIDR ranges, or "unix" for peers on
// a Unix socket. Name the header that your proxies write: "Forwarded", or one that lists addresses, such as
// "X-Forwarded-For" or "X-Real-IP". The client is the last address in it that is not a proxy's.
func WithProxies(header string, proxies ...string) Option {
	return setting(func(m *Middleware) error { return m.clients.trust(header, proxies) })
}

// WithIPv6Prefix sets how many leading bits of an IPv6 address make one client. The default is 64.
func WithIPv6Prefix(bits int) Option {
	return setting(func(m *Middleware) error {
		if bits < 1 || bits > 128 {
			return fmt.Errorf("an IPv6 prefix has 1 to 128 bits, not %d", bits)
		}
		m.clients.ipv6Bits = bits
		return nil
	})
}

// WithDryRun serves every request, with no queue and no headers, and tells the hook what the limits decided.
// They count as usual, so give a dry run limiters of its own.
func WithDryRun() Option {
	return setting(func(m *Middleware) error {
		m.dryRun = true
		return nil
	})
}

// WithHook calls hook for each request, on its goroutine, before it is served or refused.
// If a request's permits cannot be released, hook is called again with that fault.
func WithHook(hook func(r *http.Request, e Event)) Option {
	return setting(func(m *Middleware) error {
		if m.hook != nil {
			return errors.New("there are two hooks")
		}
		m.hook, m.isObserved = hook, true
		return nil
	})
}

// WithRefusal makes refuse answer each request that is not served, faults included.
// The headers are already set. The default writes e.Status and its name as plain text.
func WithRefusal(refuse func(w http.ResponseWriter, r *http.Request, e Event)) Option {
	return setting(func(m *Middleware) error {
		if refuse == nil {
			return errors.New("the refusal is nil")
		}
		m.refuse, m.isObserved = refuse, true
		return nil
	})
}
