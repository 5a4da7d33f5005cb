//go:build go1.25

package httplimit_test

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"example.com/pawl"
	"example.com/pawl/httplimit"
)

const postHead = "POST / HTTP/1.1\r\nHost: a\r\n"

// busyServer is a server on loopback whose one permit is held, with room for one request with 8 bytes of body.
type busyServer struct {
	*httptest.Server
	limit   *httplimit.Middleware
	permits *pawl.Permits
	events  chan httplimit.Event
	bodies  chan string
}

func newBusyServer(t *testing.T, timeout time.Duration) *busyServer {
	s := &busyServer{events: make(chan httplimit.Event, 4), bodies: make(chan string, 4)}
	s.permits, _ = pawl.NewPermits(1)
	if err := s.permits.TryAcquire(1); err != nil {
		t.Fatal(err)
	}
	s.limit = httplimit.Must(httplimit.New(httplimit.FromPermits(s.permits), httplimit.WithQueue(1, timeout),
		httplimit.WithBodyBuffer(8), httplimit.WithHook(func(_ *http.Request, e httplimit.Event) { s.events <- e })))
	s.Server = httptest.NewServer(s.limit.Wrap(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.bodies <- string(body)
	})))
	t.Cleanup(s.Close)
	return s
}

func (s *busyServer) send(t *testing.T, request string) net.Conn {
	conn, err := net.Dial("tcp", s.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	conn.SetDeadline(time.Now().Add(10 * time.Second))
	io.WriteString(conn, request)
	return conn
}

func (s *busyServer) awaitQueued(t *testing.T) {
	for start := time.Now(); s.limit.Queued() == 0; time.Sleep(time.Millisecond) {
		if time.Since(start) > 10*time.Second {
			t.Fatal("the request was not queued")
		}
	}
}

func wantStatusOn(t *testing.T, conn net.Conn, status int) {
	t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil || response.StatusCode != status {
		t.Fatalf("%v, %v; want %d", response, err, status)
	}
}

func TestARequestLeavesTheQueueWithItsClient(t *testing.T) {
	for name, request := range map[string]string{
		"GET":          "GET / HTTP/1.1\r\nHost: a\r\n\r\n",
		"POST":         postHead + "Content-Length: 8\r\n\r\n12345678",
		"POST chunked": postHead + "Transfer-Encoding: chunked\r\n\r\n8\r\n12345678\r\n0\r\n\r\n",
		"POST cut off": postHead + "Content-Length: 8\r\n\r\n1234",
	} {
		t.Run(name, func(t *testing.T) {
			s := newBusyServer(t, 15*time.Second)
			conn := s.send(t, request)
			s.awaitQueued(t)
			conn.Close()
			if e := soon(t, s.events); !errors.Is(e.Err, context.Canceled) && !errors.Is(e.Err, httplimit.ErrBody) {
				t.Fatalf("%+v", e)
			}
			s.permits.Release(1)
			s.Close()
			if usage, _ := s.permits.Usage(); len(s.bodies) != 0 || usage.Held != 0 || s.limit.Queued() != 0 {
				t.Fatalf("%d served, %+v, %d queued", len(s.bodies), usage, s.limit.Queued())
			}
		})
	}
}

func TestAQueuedBodyArrivesWholeAndAFullQueueRefuses(t *testing.T) {
	for body, request := range map[string]string{
		"1234":         postHead + "Content-Length: 4\r\n\r\n1234",
		"1234567890":   postHead + "Content-Length: 10\r\n\r\n1234567890",
		"1234567890ab": postHead + "Transfer-Encoding: chunked\r\n\r\nc\r\n1234567890ab\r\n0\r\n\r\n",
	} {
		s := newBusyServer(t, 15*time.Second)
		conn := s.send(t, request)
		s.awaitQueued(t)
		wantStatusOn(t, s.send(t, request), 503)
		if e := soon(t, s.events); e.Err != pawl.ErrQueueFull {
			t.Fatalf("%+v", e)
		}
		s.permits.Release(1)
		wantStatusOn(t, conn, 200)
		if got := soon(t, s.bodies); got != body {
			t.Fatalf("the body is %q, want %q", got, body)
		}
	}
}

func TestLargeAndStalledBodiesLeaveAtTheTimeout(t *testing.T) {
	for _, rest := range []string{"Content-Length: 10\r\n\r\n1234567890", "Content-Length: 8\r\n\r\n1234"} {
		s := newBusyServer(t, 50*time.Millisecond)
		wantStatusOn(t, s.send(t, postHead+rest), 503)
		if e := soon(t, s.events); e.Err != pawl.ErrDeadline || e.Waited < 50*time.Millisecond {
			t.Fatalf("%+v", e)
		}
	}
}

func TestAQueuedRateWaitsOnlyWithinTheTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := wrapped(t, doNothing, httplimit.PerKey(pawl.TokenBucket(1, time.Second), byUser), httplimit.WithQueue(9, 2500*time.Millisecond))
		start := time.Now()
		got := make([]string, 5)
		done := make(chan bool)
		for i, user := range []string{"a", "a", "a", "a", "b"} {
			go func() {
				got[i] = strconv.Itoa(askWith(h, "User", user).Code) + " " + time.Since(start).String()
				done <- true
			}()
			synctest.Wait()
		}
		for range got {
			<-done
		}
		if want := []string{"200 0s", "200 1s", "200 2s", "429 0s", "200 0s"}; !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestAnArrivalDoesNotPassTheQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		order := make(chan string, 3)
		h := wrapped(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			order <- r.Header.Get("Cost")
			time.Sleep(time.Second)
		}), httplimit.InFlight(3).Cost(func(r *http.Request) int { return len(r.Header.Get("Cost")) }), httplimit.WithQueue(9, time.Minute))
		for _, cost := range []string{"a", "bbb", "c"} {
			go askWith(h, "Cost", cost)
			synctest.Wait()
		}
		time.Sleep(time.Minute)
		if got := <-order + <-order + <-order; got != "abbbc" {
			t.Fatalf("served in the order %s", got)
		}
	})
}

// leavingRemote admits, while the client goes.
type leavingRemote struct{ leave context.CancelFunc }

func (leavingRemote) Quota() pawl.Quota { return oneAnHour }

func (r leavingRemote) TryAcquire(context.Context, string, int) (pawl.Decision, error) {
	r.leave()
	return pawl.Decision{}, nil
}

func TestAClientThatGoesAsItIsAdmittedIsNotServed(t *testing.T) {
	ctx, leave := context.WithCancel(t.Context())
	permits, _ := pawl.NewPermits(1)
	h := wrapped(t, doNothing, httplimit.FromPermits(permits), httplimit.FromRemote(leavingRemote{leave}))
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequestWithContext(ctx, "GET", "/", nil))
	wantAnswer(t, w, 503)
	if err := permits.TryAcquire(1); err != nil {
		t.Fatal(err)
	}
}

// arrive serves r on a goroutine, and returns once it is answered or blocked.
func arrive(h http.Handler, r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	go h.ServeHTTP(w, r)
	synctest.Wait()
	return w
}

func TestOneClientCannotFillTheQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		permits, _ := pawl.NewPermits(1)
		m := httplimit.Must(httplimit.New(httplimit.FromPermits(permits), httplimit.WithQueue(8, time.Minute)))
		h := m.Wrap(doNothing)
		for range 2 { // The second round shows that the places came back.
			permits.TryAcquire(1)
			for i, queued := range []int{4, 6, 7, 8, 8} {
				for range 10 {
					go askFrom(h, "192.0.2."+strconv.Itoa(i)+":1")
				}
				if synctest.Wait(); m.Queued() != queued {
					t.Fatalf("after client %d, %d are queued, want %d", i, m.Queued(), queued)
				}
			}
			permits.Release(1)
			synctest.Wait()
		}
	})
}

func TestAStalledBodyDoesNotTurnAwayRequestsThatFit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		permits, _ := pawl.NewPermits(1)
		h := wrapped(t, doNothing, httplimit.FromPermits(permits), httplimit.WithQueue(1, time.Minute))
		body, sender := io.Pipe()
		defer sender.Close()
		permits.TryAcquire(1)
		arrive(h, httptest.NewRequest("POST", "/", body))
		permits.Release(1)
		wantAnswer(t, askWith(h), 200)
	})
}

func TestAnArrivalDoesNotPassTheQueueOfTheOverflow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		permits, _ := pawl.NewPermits(2)
		cost := func(r *http.Request) int { return 1 + len(r.URL.RawQuery) }
		limit := httplimit.PerKey(pawl.TokenBucket(2, time.Hour), byUser, pawl.WithKeys(1)).Cost(cost)
		var e httplimit.Event
		h := wrapped(t, doNothing, limit.Overflow(httplimit.FromPermits(permits)), httplimit.WithQueue(1, time.Minute), lastEvent(&e))
		for i := range 1000 { // Fills the table.
			askWith(h, "User", strconv.Itoa(i))
		}
		if !e.Overflow {
			t.Fatal("the table is not full")
		}
		permits.TryAcquire(1)
		defer permits.Release(1)
		arrive(h, httptest.NewRequest("GET", "/?x", nil))
		wantAnswer(t, askWith(h, "User", "late"), 503)
	})
}

func TestTheFilesOfAQueuedUploadAreRemoved(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	permits, _ := pawl.NewPermits(1)
	permits.TryAcquire(1)
	s := &busyServer{limit: httplimit.Must(httplimit.New(httplimit.FromPermits(permits), httplimit.WithQueue(1, time.Minute)))}
	s.Server = httptest.NewServer(s.limit.Wrap(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		err := r.ParseMultipartForm(0)
		if files, _ := os.ReadDir(dir); len(files) != 1 {
			t.Errorf("the upload made %d files: %v", len(files), err)
		}
	})))
	const form = "--b\r\nContent-Disposition: form-data; name=f; filename=f\r\n\r\ndata\r\n--b--\r\n"
	conn := s.send(t, postHead+"Content-Type: multipart/form-data; boundary=b\r\nContent-Length: "+strconv.Itoa(len(form))+"\r\n\r\n"+form)
	s.awaitQueued(t)
	permits.Release(1)
	wantStatusOn(t, conn, 200)
	s.Close()
	if files, _ := os.ReadDir(dir); len(files) != 0 {
		t.Fatalf("%v is left behind", files)
	}
}

func TestClientsOverTheirRateKeepNobodyFromFreePermits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		m := httplimit.Must(httplimit.New(httplimit.PerClient(pawl.Pacer(1, 10*time.Second, 0)), httplimit.InFlight(4),
			httplimit.WithQueue(20, time.Hour)))
		h := m.Wrap(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-release }))
		for i := range 100 {
			go askFrom(h, "192.0.2."+strconv.Itoa(i%5)+":1")
			synctest.Wait()
		}
		close(release)
		synctest.Wait()
		for i := 0; m.Queued() < 20; i++ {
			go askFrom(h, "192.0.2."+strconv.Itoa(5+i/2)+":1")
			synctest.Wait()
		}
		wantAnswer(t, askFrom(h, "198.51.100.1:1"), 200, "1", "0", "10")
		time.Sleep(time.Hour)
	})
}

// lateClock's timers all fire a millisecond late.
type lateClock struct{}

func (lateClock) Now() time.Time { return time.Now() }

func (lateClock) AfterFunc(d time.Duration, f func()) func() bool {
	return time.AfterFunc(d+time.Millisecond, f).Stop
}

func TestTheQueueKeepsAPacersRate(t *testing.T) {
	for _, clients := range []int{1, 4, 50} {
		synctest.Test(t, func(t *testing.T) {
			pacer, _ := pawl.NewLimiter(pawl.Pacer(10_000, time.Second, 0), pawl.WithClock(lateClock{}))
			h := wrapped(t, doNothing, httplimit.FromLimiter(pacer), httplimit.InFlight(100), httplimit.WithQueue(200, time.Second))
			var served atomic.Int32
			var group sync.WaitGroup
			end := time.Now().Add(200 * time.Millisecond)
			for range clients {
				group.Go(func() {
					for askWith(h).Code == 200 && time.Now().Before(end) {
						served.Add(1)
					}
				})
			}
			if group.Wait(); served.Load() < 1980 || served.Load() > 2000 {
				t.Errorf("%d clients got %d, of 2,000", clients, served.Load())
			}
		})
	}
}
