//go:build go1.25

package netlimit_test

import (
	"errors"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"example.com/pawl"
	"example.com/pawl/netlimit"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// pipes is a listener in memory, on which synctest can tell that an Accept is blocked.
type pipes struct {
	backlog chan net.Conn
	closed  chan struct{}
}

func newPipes() pipes { return pipes{make(chan net.Conn, 8), make(chan struct{})} }

func (p pipes) Addr() net.Addr { return &net.UnixAddr{Net: "pipe"} }
func (p pipes) Close() error   { close(p.closed); return nil }

func (p pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-p.backlog:
		return conn, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

func (p pipes) dial() net.Conn {
	client, server := net.Pipe()
	p.backlog <- server
	return client
}

type accepted struct {
	conn net.Conn
	err  error
}

// accept returns once an Accept has ended or is blocked.
func accept(l net.Listener) chan accepted {
	result := make(chan accepted, 1)
	go func() {
		conn, err := l.Accept()
		result <- accepted{conn, err}
	}()
	synctest.Wait()
	return result
}

func wantHeld(t *testing.T, permits *pawl.Permits, want int) {
	t.Helper()
	if held := must(permits.Usage()).Held; held != want {
		t.Fatalf("%d permits are held, want %d", held, want)
	}
}

func TestCaseShutdownStrandsAWaiter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inner, permits := newPipes(), must(pawl.NewPermits(1))
		l := netlimit.Wait(inner, permits)
		inner.dial()
		conn := must(l.Accept())
		second := accept(l)
		l.Close()
		if got := <-second; !errors.Is(got.err, net.ErrClosed) {
			t.Fatalf("Accept returned %v", got)
		}
		conn.Close()
		wantHeld(t, permits, 0)
	})
}

func TestTheExcessWaitsInTheBacklog(t *testing.T) {
	for name, makeRoom := range map[string]func(net.Conn, *pawl.Permits) error{
		"a connection closes": func(conn net.Conn, _ *pawl.Permits) error { return conn.Close() },
		"the limit rises":     func(_ net.Conn, permits *pawl.Permits) error { return permits.SetLimit(2) },
	} {
		synctest.Test(t, func(t *testing.T) {
			inner, permits := newPipes(), must(pawl.NewPermits(1))
			l := netlimit.Wait(inner, permits)
			inner.dial()
			inner.dial()
			first, second := must(l.Accept()), accept(l)
			if len(second) != 0 || len(inner.backlog) != 1 {
				t.Fatal("a connection over the cap was accepted")
			}
			if err := errors.Join(makeRoom(first, permits), (<-second).err); err != nil {
				t.Fatalf("%s: %v", name, err)
			}
		})
	}
}

func TestConcurrentAcceptsTakeNothingOverTheCap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inner := newPipes()
		l := netlimit.Wait(inner, must(pawl.NewPermits(1)))
		defer l.Close()
		for range 3 {
			accept(l)
		}
		for range 3 {
			inner.dial()
		}
		if synctest.Wait(); len(inner.backlog) != 2 {
			t.Fatalf("%d of 3 clients are still in the backlog", len(inner.backlog))
		}
	})
}

func TestListenersShareTheirPermits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		idle, busy, permits := newPipes(), newPipes(), must(pawl.NewPermits(1))
		l := netlimit.Wait(idle, permits)
		late := accept(l)
		busy.dial()
		must(netlimit.Wait(busy, permits).Accept())
		client := idle.dial()
		idle.dial()
		if synctest.Wait(); len(late) != 0 || len(idle.backlog) != 1 {
			t.Fatal("a connection over the cap was handed out, or more than one was taken from the backlog")
		}
		l.Close()
		if _, err := client.Read(make([]byte, 1)); err != io.EOF || !errors.Is((<-late).err, net.ErrClosed) {
			t.Fatalf("the waiting client read %v", err)
		}
		wantHeld(t, permits, 1)
	})
}

func TestAServerOutlivesALimitOfZero(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inner, permits := newPipes(), must(pawl.NewPermits(0))
		l := netlimit.Wait(inner, permits)
		if _, err := l.Accept(); !errors.Is(err, pawl.ErrNever) {
			t.Fatalf("Accept returned %v", err)
		}
		var server http.Server
		defer server.Close()
		go server.Serve(l)
		defer inner.dial().Close()
		synctest.Wait()
		permits.SetLimit(1)
		time.Sleep(time.Second)
		wantHeld(t, permits, 1)
	})
}

func TestShedClosesTheExcess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inner, permits := newPipes(), must(pawl.NewPermits(1))
		l := netlimit.Shed(inner, permits, func(conn net.Conn) { io.WriteString(conn, "busy") })
		inner.dial()
		first, next := must(l.Accept()), accept(l)
		if got := string(must(io.ReadAll(inner.dial()))); got != "busy" {
			t.Fatalf("the excess read %q", got)
		}
		first.Close()
		inner.dial()
		if err := (<-next).err; err != nil {
			t.Fatal(err)
		}
		wantHeld(t, permits, 1)
	})
}

func TestAFaultEndsAccept(t *testing.T) {
	inner := newPipes()
	inner.dial()
	for _, l := range []net.Listener{netlimit.Wait(inner, new(pawl.Permits)), netlimit.Shed(inner, new(pawl.Permits), nil)} {
		if _, err := l.Accept(); !errors.Is(err, pawl.ErrUninitialized) {
			t.Errorf("Accept returned %v", err)
		}
	}
}

func TestSocketsKeepTheirMethodsAndReturnOnePermit(t *testing.T) {
	for network, address := range map[string]string{"tcp": "127.0.0.1:0", "unix": filepath.Join(t.TempDir(), "s")} {
		permits := must(pawl.NewPermits(2))
		permits.TryAcquire(1) // A second release would take this one.
		l := netlimit.Wait(must(net.Listen(network, address)), permits)
		defer l.Close()
		client := must(net.Dial(network, l.Addr().String()))
		defer client.Close()
		conn := must(l.Accept())
		if _, ok := conn.(io.ReaderFrom); network == "tcp" && !ok {
			t.Error("a TCP connection lost ReadFrom")
		}
		conn.(interface{ CloseWrite() error }).CloseWrite()
		must(io.ReadAll(client))
		wantHeld(t, permits, 2)
		var group sync.WaitGroup
		for range 8 {
			group.Go(func() { conn.Close() })
		}
		group.Wait()
		wantHeld(t, permits, 1)
	}
}
