//go:build go1.25

package httplimit_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"example.com/pawl"
	"example.com/pawl/httplimit"
)

var (
	oneAnHour = pawl.TokenBucket(1, time.Hour)
	doNothing = http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
)

func byUser(r *http.Request, _ string) string { return r.Header.Get("User") }

func wrapped(t *testing.T, next http.Handler, options ...httplimit.Option) http.Handler {
	t.Helper()
	m, err := httplimit.New(options...)
	if err != nil {
		t.Fatal(err)
	}
	return m.Wrap(next)
}

// askFrom hands h a request as if from peer, with header names and values in pairs. It opens no socket.
func askFrom(h http.Handler, peer string, header ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequest("GET", "/", nil)
	r.RemoteAddr = peer
	for i := 0; i < len(header); i += 2 {
		r.Header.Add(header[i], header[i+1])
	}
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

func askWith(h http.Handler, header ...string) *httptest.ResponseRecorder {
	return askFrom(h, "192.0.2.1:1", header...)
}

// wantAnswer checks the status, then Limit, Remaining, Reset and Retry-After, as far as they are given.
func wantAnswer(t *testing.T, w *httptest.ResponseRecorder, status int, values ...string) {
	t.Helper()
	if w.Code != status {
		t.Fatalf("status %d, want %d", w.Code, status)
	}
	for i, name := range []string{"X-RateLimit-Limit", "X-RateLimit-Remaining", "X-RateLimit-Reset", "Retry-After"}[:len(values)] {
		if got := w.Header().Get(name); got != values[i] {
			t.Fatalf("%s is %q, want %q", name, got, values[i])
		}
	}
}

func lastEvent(e *httplimit.Event) httplimit.Option {
	return httplimit.WithHook(func(_ *http.Request, got httplimit.Event) { *e = got })
}

func soon[T any](t *testing.T, c <-chan T) T {
	t.Helper()
	select {
	case v := <-c:
		return v
	case <-time.After(10 * time.Second):
		t.Fatal("nothing came in 10 s")
		panic("unreachable")
	}
}
