package httplimit

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"example.com/pawl"
)

// DefaultMaxPause is the longest pause that a server can impose on a [Transport], unless MaxPause is set.
const DefaultMaxPause = 5 * time.Minute

// Transport is an [http.RoundTripper] that paces requests and honours Retry-After.
//
// After a 429 or a 503 with that header, later requests to the same host wait until the time has
// passed. The response itself goes to the caller: nothing is sent twice. A request whose deadline
// comes before its turn fails at once with [pawl.ErrDeadline].
//
// The zero value honours Retry-After alone. A Transport is safe for concurrent use. Do not copy it,
// or change its fields, once it is in use.
type Transport struct {
	// Base sends the requests. Nil means [http.DefaultTransport].
	Base http.RoundTripper
	// Limiter, unless it is nil, paces all requests together.
	Limiter *pawl.Limiter
	// PerHost, unless it is nil, paces each host. The key is the URL's host in lower case, with its
	// port unless that is the scheme's default: "example.com", or "example.com:8080".
	PerHost *pawl.Table
	// MaxPause cuts a longer Retry-After short. 0 means [DefaultMaxPause].
	MaxPause time.Duration

	pauses hostPauses
}

// RoundTrip waits for the request's turn, and sends it.
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	host, err := t.admit(request)
	if err != nil {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, err
	}
	response, err := t.base().RoundTrip(request)
	if err == nil {
		t.pauses.extend(host, min(pauseAskedBy(response), t.maxPause()))
	}
	return response, err
}

// CloseIdleConnections passes [http.Client.CloseIdleConnections] on to Base.
func (t *Transport) CloseIdleConnections() {
	if base, ok := t.base().(interface{ CloseIdleConnections() }); ok {
		base.CloseIdleConnections()
	}
}

func (t *Transport) base() http.RoundTripper {
	if t.Base == nil {
		return http.DefaultTransport
	}
	return t.Base
}

func (t *Transport) maxPause() time.Duration {
	if t.MaxPause == 0 {
		return DefaultMaxPause
	}
	return t.MaxPause
}

// admit returns the request's host when its turn has come.
func (t *Transport) admit(request *http.Request) (string, error) {
	if request.URL == nil {
		return "", errors.New("httplimit: the request has no URL")
	}
	if t.MaxPause < 0 {
		return "", fmt.Errorf("%w: MaxPause is %v", pawl.ErrNegative, t.MaxPause)
	}
	ctx, host := request.Context(), hostOfURL(request.URL)
	for {
		if err := t.pauses.wait(ctx, host); err != nil {
			return "", err
		}
		if err := t.pace(ctx, host); err != nil {
			return "", err
		}
		// If a pause began meanwhile, the turn is given up. Kept turns would all fire when it ends.
		if t.pauses.left(host) <= 0 {
			return host, nil
		}
	}
}

func (t *Transport) pace(ctx context.Context, host string) error {
	if t.PerHost == nil {
		if t.Limiter == nil {
			return nil
		}
		return t.Limiter.Wait(ctx)
	}
	key := t.PerHost.Key(host)
	// A fault in Quota comes again in the wait.
	if quota, _ := key.Quota(); quota.Algorithm == pawl.AlgorithmPermits {
		return fmt.Errorf("%w: PerHost needs a rate, not permits", pawl.ErrUnsupported)
	}
	if t.Limiter == nil {
		return key.Wait(ctx)
	}
	_, _, err := pawl.WaitAll(ctx, key.Claim(1), t.Limiter.Claim(1))
	return err
}

func hostOfURL(u *url.URL) string {
	host := strings.ToLower(u.Host)
	switch u.Scheme {
	case "http":
		return strings.TrimSuffix(host, ":80")
	case "https":
		return strings.TrimSuffix(host, ":443")
	}
	return host
}
