//go:build go1.25

package httplimit_test

import (
	"context"
	"net"
	"net/http"
	"path/filepath"
	"testing"

	"example.com/pawl"
	"example.com/pawl/httplimit"
)

func TestTheClientPicksItsKey(t *testing.T) {
	h := wrapped(t, doNothing, httplimit.PerClient(oneAnHour))
	wantAnswer(t, askFrom(h, "[2001:db8::1]:1"), 200)
	wantAnswer(t, askFrom(h, "[2001:db8::2]:2"), 429)
	wantAnswer(t, askFrom(h, "[2001:db8::1]:1", "X-Forwarded-For", "192.0.2.9"), 429)
	wantAnswer(t, askFrom(h, "[2001:db8:0:1::1]:1"), 200)
}

func TestClientKeys(t *testing.T) {
	const xff, proxy = "X-Forwarded-For", "10.0.0.1:1"
	for _, c := range []struct {
		want, peer, header string
		lines              []string
	}{
		{"192.0.2.1", "[::ffff:192.0.2.1]:1", xff, nil},
		{"192.0.2.1", "192.0.2.1", xff, []string{"192.0.2.9"}},
		{"192.0.2.1", "[64:ff9b::c000:201]:1", xff, nil},
		{"192.0.2.2", proxy, xff, []string{"64:ff9b::192.0.2.2"}},
		{"10.0.0.1", "[64:ff9b::10.0.0.1]:1", xff, []string{"192.0.2.9"}},
		{"fe80::/64", "[fe80::1%eth0]:1", xff, nil},
		{"unknown", "pipe", xff, []string{"192.0.2.9"}},
		{"10.0.0.1", proxy, xff, nil},
		{"192.0.2.2", proxy, xff, []string{`"junk, 192.0.2.9,192.0.2.2:80 ,, 10.0.0.2`}},
		{"192.0.2.2", proxy, xff, []string{"192.0.2.9", "192.0.2.2", "::ffff:10.0.0.2"}},
		{"2001:db8::/64", "[fe80::9%eth0]:1", xff, []string{"[2001:DB8::1%z]:80"}},
		{"10.0.0.2", proxy, xff, []string{"192.0.2.9, junk, 10.0.0.2"}},
		{"10.0.0.1", proxy, xff, []string{"192.0.2.09"}},
		{"2001:db8::/64", proxy, "Forwarded", []string{`for=192.0.2.9, For="[2001:db8::1]:80";proto=https`}},
		{"192.0.2.2", proxy, "Forwarded", []string{`for=192.0.2.2;host="a\",for=192.0.2.9;b\\"`}},
		{"10.0.0.1", proxy, "Forwarded", []string{"for=192.0.2.9, for=_hidden"}},
	} {
		var e httplimit.Event
		h := wrapped(t, doNothing, httplimit.PerClient(oneAnHour, pawl.WithKeys(1)), lastEvent(&e),
			httplimit.WithProxies(c.header, "10.0.0.0/8", "fe80::9"))
		var header []string
		for _, line := range c.lines {
			header = append(header, c.header, line)
		}
		if askFrom(h, c.peer, header...); e.Key != c.want {
			t.Errorf("%s with %q is %q, want %q", c.peer, c.lines, e.Key, c.want)
		}
	}
}

func TestIPv6Prefix(t *testing.T) {
	h := wrapped(t, doNothing, httplimit.PerClient(oneAnHour), httplimit.WithIPv6Prefix(48))
	wantAnswer(t, askFrom(h, "[2001:db8::1]:1"), 200)
	wantAnswer(t, askFrom(h, "[2001:db8:0:1::1]:1"), 429)
}

func TestAPeerOnAUnixSocket(t *testing.T) {
	for proxy, want := range map[string]string{"unix": "192.0.2.9", "10.0.0.1": "unix"} {
		path := filepath.Join(t.TempDir(), "s")
		listener, err := net.Listen("unix", path)
		if err != nil {
			t.Fatal(err)
		}
		keys := make(chan string, 1)
		server := http.Server{Handler: wrapped(t, doNothing, httplimit.PerClient(oneAnHour), httplimit.WithProxies("x-real-ip", proxy),
			httplimit.WithHook(func(_ *http.Request, e httplimit.Event) { keys <- e.Key }))}
		go server.Serve(listener)
		defer server.Close()
		transport := http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", path) }}
		r, _ := http.NewRequest("GET", "http://localhost/", nil)
		r.Header.Set("X-Real-IP", "192.0.2.9")
		response, err := transport.RoundTrip(r)
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		if got := soon(t, keys); got != want {
			t.Errorf("the key is %q, want %q", got, want)
		}
	}
}
