package testserver

import (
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
	// Cut loses replies, and closes their connections.
	Cut atomic.Bool
	// Lost counts the pieces of replies that were lost.
	Lost atomic.Int64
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
		if p.Cut.Load() {
			p.Lost.Add(1)
			return
		}
		if stalled = stalled || p.Swallow.Load(); stalled {
			p.Lost.Add(1)
		} else if _, err := client.Write(buffer[:n]); err != nil {
			return
		}
	}
}
