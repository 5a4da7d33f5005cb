package netlimit

import (
	"io"
	"net"
	"sync/atomic"

	"example.com/pawl"
)

// hold ties a permit that was taken to conn. TCP and Unix connections keep all their methods:
// net/http looks for CloseWrite to end a reply cleanly, and for ReadFrom to use sendfile.
func hold(conn net.Conn, permits *pawl.Permits) net.Conn {
	switch conn := conn.(type) {
	case *net.TCPConn:
		return &tcpConn{conn, permit{from: permits}}
	case *net.UnixConn:
		return &unixConn{conn, permit{from: permits}}
	}
	return &otherConn{conn, permit{from: permits}}
}

type permit struct {
	from     *pawl.Permits
	returned atomic.Bool
}

// closeAndReturn closes first, so that the next connection never overlaps this one.
func (p *permit) closeAndReturn(conn io.Closer) error {
	err := conn.Close()
	if p.returned.Swap(true) {
		return err
	}
	if errRelease := p.from.Release(1); err == nil {
		return errRelease
	}
	return err
}

type tcpConn struct {
	*net.TCPConn
	permit permit
}

func (c *tcpConn) Close() error { return c.permit.closeAndReturn(c.TCPConn) }

type unixConn struct {
	*net.UnixConn
	permit permit
}

func (c *unixConn) Close() error { return c.permit.closeAndReturn(c.UnixConn) }

type otherConn struct {
	net.Conn
	permit permit
}

func (c *otherConn) Close() error { return c.permit.closeAndReturn(c.Conn) }
