// Package netlimit caps the open connections of a [net.Listener] with [pawl.Permits].
//
// Each connection holds one permit until it is closed. Listeners may share their permits, and the
// limit may change while they run. For TLS, put tls.NewListener around the result, because net/http
// knows a TLS connection by its type.
package netlimit

import (
	"context"
	"errors"
	"net"

	"example.com/pawl"
)

// Wait returns a listener whose Accept waits for a permit, leaving the excess in the system's backlog.
//
// Accept never returns a connection over the cap. But an idle listener holds no permit, so if the last
// one goes to another user of permits, or the limit falls, the next client is taken from the backlog and
// waits inside Accept. That is at most one open socket over the cap for each listener.
//
// Under a limit of 0, Accept returns a temporary error that matches [pawl.ErrNever], and net/http
// tries again. Close ends every waiting Accept with [net.ErrClosed].
func Wait(inner net.Listener, permits *pawl.Permits) net.Listener {
	open, stop := context.WithCancel(context.Background())
	return &waiting{inner, permits, make(chan struct{}, 1), open, stop}
}

type waiting struct {
	net.Listener
	permits *pawl.Permits
	turn    chan struct{}   // Held throughout an Accept, so that two do not count on the same free permit.
	open    context.Context // Ends at Close.
	stop    context.CancelFunc
}

func (l *waiting) Accept() (net.Conn, error) {
	l.turn <- struct{}{}
	defer func() { <-l.turn }()
	// Wait for room but do not keep it: an idle listener would starve those that share its permits.
	if err := l.acquire(); err != nil {
		return nil, err
	}
	if err := l.permits.Release(1); err != nil {
		return nil, acceptError(l, err)
	}
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	if err := l.acquire(); err != nil {
		conn.Close()
		return nil, err
	}
	return hold(conn, l.permits), nil
}

func (l *waiting) acquire() error {
	switch err := l.permits.Acquire(l.open, 1); {
	case err == nil:
		return nil
	case l.open.Err() != nil:
		return acceptError(l, net.ErrClosed)
	case errors.Is(err, pawl.ErrNever):
		return acceptError(l, zeroLimit{})
	default:
		return acceptError(l, err)
	}
}

func (l *waiting) Close() error {
	l.stop()
	return l.Listener.Close()
}

// zeroLimit is temporary, so that a server outlives a spell with no permits.
type zeroLimit struct{}

func (zeroLimit) Error() string   { return "netlimit: the limit is 0 connections" }
func (zeroLimit) Temporary() bool { return true }
func (zeroLimit) Unwrap() error   { return pawl.ErrNever }

// Shed returns a listener that closes at once each connection for which there is no permit.
// Unless it is nil, onShed is given the connection first, to count it or to write a short refusal.
// It runs inside Accept, so it must not block.
func Shed(inner net.Listener, permits *pawl.Permits, onShed func(net.Conn)) net.Listener {
	return &shedding{inner, permits, onShed}
}

type shedding struct {
	net.Listener
	permits *pawl.Permits
	onShed  func(net.Conn)
}

func (l *shedding) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		switch err := l.permits.TryAcquire(1); err {
		case nil:
			return hold(conn, l.permits), nil
		case pawl.ErrLimited, pawl.ErrNever:
			l.shed(conn)
		default:
			conn.Close()
			return nil, acceptError(l, err)
		}
	}
}

func (l *shedding) shed(conn net.Conn) {
	defer conn.Close()
	if l.onShed != nil {
		l.onShed(conn)
	}
}

func acceptError(l net.Listener, err error) error {
	return &net.OpError{Op: "accept", Net: l.Addr().Network(), Addr: l.Addr(), Err: err}
}
