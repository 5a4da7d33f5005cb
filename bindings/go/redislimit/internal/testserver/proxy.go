package testserver

import (
	"context"
	"io"
	"net"
	"sync/atomic"
)

// Proxy stands before a server, passes on every command, and can lose replies.
type Proxy struct {
	// Addr is where clients connect.
	Addr string
	// Swallow loses replies, and leaves their connections open.
	Swallow atomic.Bool
	// CutNext loses the next reply, closes its connection, and clears itself.
	CutNext atomic.Bool
}

// Proxy starts a proxy to the server, which ends with the test.
func (s *Server) Proxy() *Proxy {
	s.t.Helper()
	listener, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
	s.check(err)
	s.t.Cleanup(func() { listener.Close() })
	p := &Proxy{Addr: listener.Addr().String()}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.relay(client, s.Addr)
		}
	}()
	return p
}

// Dialer goes through the proxy to reach server, for clients that learn its address from a cluster.
func (p *Proxy) Dialer(server *Server) func(ctx context.Context, network, addr string) (net.Conn, error) {
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		if addr == server.Addr {
			addr = p.Addr
		}
		return new(net.Dialer).DialContext(ctx, network, addr)
	}
}

func (p *Proxy) relay(client net.Conn, addr string) {
	defer client.Close()
	server, err := net.Dial("tcp", addr)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		_, _ = io.Copy(server, client) // Either side may hang up.
		server.Close()
	}()
	// TCP leaves no gaps, so after one lost piece nothing more arrives.
	stalled := false
	for buffer := make([]byte, 1<<16); ; {
		n, err := server.Read(buffer)
		if err != nil {
			return
		}
		if p.CutNext.Swap(false) {
			return
		}
		if stalled = stalled || p.Swallow.Load(); stalled {
			continue
		}
		if _, err := client.Write(buffer[:n]); err != nil {
			return
		}
	}
}
