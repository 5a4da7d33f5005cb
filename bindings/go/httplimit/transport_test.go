//go:build go1.25

package httplimit_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"example.com/pawl"
	"example.com/pawl/httplimit"
)

// origin stands in for every server. It notes when requests arrive, and gives them all one answer.
type origin struct {
	t        *testing.T
	start    time.Time
	mutex    sync.Mutex
	arrivals []time.Duration
	status   int
	header   http.Header
}

func newOrigin(t *testing.T) *origin { return &origin{t: t, start: time.Now(), status: http.StatusOK} }

func (o *origin) RoundTrip(*http.Request) (*http.Response, error) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.arrivals = append(o.arrivals, time.Since(o.start))
	return &http.Response{StatusCode: o.status, Header: o.header, Body: http.NoBody}, nil
}

func (o *origin) refuse(retryAfter string) *origin {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.status, o.header = http.StatusTooManyRequests, http.Header{"Retry-After": {retryAfter}}
	return o
}

func (o *origin) get(transport *httplimit.Transport, urls ...string) {
	for _, url := range urls {
		if _, err := transport.RoundTrip(httptest.NewRequest("GET", url, nil)); err != nil {
			o.t.Error(err)
		}
	}
}

func (o *origin) want(arrivals string) {
	o.t.Helper()
	if got := fmt.Sprint(o.arrivals); got != arrivals {
		o.t.Errorf("requests arrived at %s, want %s", got, arrivals)
	}
}

func (o *origin) limiter(quota pawl.Quota) *pawl.Limiter {
	limiter, err := pawl.NewLimiter(quota)
	if err != nil {
		o.t.Fatal(err)
	}
	return limiter
}

func (o *origin) table(quota pawl.Quota) *pawl.Table {
	table, err := pawl.NewTable(quota, pawl.WithKeys(16))
	if err != nil {
		o.t.Fatal(err)
	}
	return table
}

func TestTransportPaces(t *testing.T) {
	for _, c := range []struct {
		all, perHost bool
		want         string
	}{
		{true, false, "[0s 1s 2s 3s]"},
		{false, true, "[0s 0s 0s 10s]"},
		{true, true, "[0s 1s 2s 10s]"},
	} {
		synctest.Test(t, func(t *testing.T) {
			o := newOrigin(t)
			transport := &httplimit.Transport{Base: o}
			if c.all {
				transport.Limiter = o.limiter(pawl.TokenBucket(1, time.Second))
			}
			if c.perHost {
				transport.PerHost = o.table(pawl.TokenBucket(1, 10*time.Second))
			}
			o.get(transport, "https://a.test/", "https://b.test/", "https://a.test:8443/", "https://A.test:443/x")
			o.want(c.want)
		})
	}
}

func TestTransportHonoursRetryAfter(t *testing.T) {
	for _, c := range []struct {
		status           int
		retryAfter, date string
		maxPause, want   time.Duration
	}{
		{429, "3", "", 0, 3 * time.Second},
		{503, " 3 ", "", 0, 3 * time.Second},
		{200, "3", "", 0, 0},
		{429, "Sat, 01 Jan 2000 00:00:07 GMT", "", 0, 7 * time.Second}, // synctest starts at that midnight.
		{429, "Sun, 06 Nov 1994 08:49:37 GMT", "Sun, 06 Nov 1994 08:49:35 GMT", 0, 2 * time.Second},
		{429, "Sun, 06 Nov 1994 08:49:37 GMT", "", 0, 0},
		{429, "Fri, 31 Dec 9999 23:59:59 GMT", "", 0, httplimit.DefaultMaxPause},
		{429, "99999999999999999999999", "", 0, httplimit.DefaultMaxPause},
		{429, "60", "", time.Second, time.Second},
		{429, "-1", "", 0, 0},
		{429, "soon", "", 0, 0},
		{429, "", "", 0, 0},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				o := newOrigin(t)
				o.status, o.header = c.status, http.Header{"Retry-After": {c.retryAfter}, "Date": {c.date}}
				o.get(&httplimit.Transport{Base: o, MaxPause: c.maxPause}, "http://a.test/", "http://b.test/", "http://a.test/")
				o.want(fmt.Sprint([]time.Duration{0, 0, c.want}))
			})
		})
	}
}

func TestTransportPausesQueuedRequestsAndPacesThemAfterwards(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := newOrigin(t).refuse("10")
		transport := &httplimit.Transport{Base: o, Limiter: o.limiter(pawl.TokenBucket(1, time.Second))}
		transport.Limiter.Allow()
		var group sync.WaitGroup
		for range 4 {
			group.Go(func() { o.get(transport, "http://a.test/") })
		}
		time.Sleep(5 * time.Second)
		o.refuse("0")
		group.Wait()
		o.want("[1s 11s 12s 13s]")
	})
}

func TestTransportForgetsThePauseThatEndsFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := newOrigin(t).refuse("5")
		transport := &httplimit.Transport{Base: o}
		o.get(transport, "http://short.test/")
		o.refuse("60")
		for i := range httplimit.MaxPausedHosts {
			o.get(transport, fmt.Sprintf("http://%d.test/", i))
		}
		o.refuse("0").arrivals = nil
		o.get(transport, "http://short.test/", "http://0.test/")
		o.want("[0s 1m0s]")
	})
}

type closeCounter struct {
	io.Reader
	closes int
}

func (c *closeCounter) Close() error { c.closes++; return nil }

func TestTransportClosesTheBodyOnEveryError(t *testing.T) {
	type transport = httplimit.Transport
	for name, c := range map[string]struct {
		prepare func(*origin, *transport)
		want    error
		after   time.Duration
	}{
		"a pause past the deadline": {func(o *origin, t *transport) { o.refuse("11").get(t, "http://a.test/") }, pawl.ErrDeadline, 0},
		"cancelled in a pause":      {func(o *origin, t *transport) { o.refuse("9").get(t, "http://a.test/") }, context.Canceled, time.Second},
		"a negative MaxPause":       {func(_ *origin, t *transport) { t.MaxPause = -1 }, pawl.ErrNegative, 0},
		"permits for each host":     {func(o *origin, t *transport) { t.PerHost = o.table(pawl.PermitsPerKey(1)) }, pawl.ErrUnsupported, 0},
		"a turn past the deadline": {func(o *origin, t *transport) {
			t.Limiter = o.limiter(pawl.TokenBucket(1, time.Minute))
			t.Limiter.Allow()
		}, pawl.ErrDeadline, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			o, body := newOrigin(t), new(closeCounter)
			transport := &transport{Base: o}
			c.prepare(o, transport)
			o.arrivals = nil
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
			defer cancel()
			time.AfterFunc(time.Second, cancel)
			_, err := transport.RoundTrip(httptest.NewRequestWithContext(ctx, "POST", "http://a.test/", body))
			if took := time.Since(o.start); !errors.Is(err, c.want) || body.closes != 1 || took != c.after {
				t.Errorf("%s: %v after %v, with %d closes", name, err, took, body.closes)
			}
			o.want("[]")
		})
	}
}

func TestTransportLetsOtherHostsPassASlowOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := newOrigin(t)
		transport := &httplimit.Transport{
			Base:    o,
			Limiter: o.limiter(pawl.TokenBucket(100, time.Second)),
			PerHost: o.table(pawl.TokenBucket(1, time.Minute)),
		}
		var group sync.WaitGroup
		group.Go(func() { o.get(transport, "http://slow.test/", "http://slow.test/") })
		time.Sleep(time.Second)
		o.get(transport, "http://other.test/")
		group.Wait()
		o.want("[0s 1s 1m0s]")
	})
}

// distant is an origin whose answers take a second to come back.
type distant struct{ *origin }

func (d distant) RoundTrip(request *http.Request) (*http.Response, error) {
	defer time.Sleep(time.Second)
	return d.origin.RoundTrip(request)
}

func TestTransportKeepsTheLongerOfTwoPauses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := newOrigin(t).refuse("10")
		transport := &httplimit.Transport{Base: distant{o}}
		go o.get(transport, "http://a.test/")
		time.Sleep(time.Millisecond)
		o.refuse("1").get(transport, "http://a.test/", "http://a.test/")
		o.want("[0s 1ms 11s]")
	})
}
