//go:build go1.25

package httplimit_test

import (
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/pawl"
	"example.com/pawl/httplimit"
)

func TestRetryAfterRoundedDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := wrapped(t, doNothing, httplimit.PerClient(pawl.TokenBucket(1, 2*time.Second)))
		wantAnswer(t, askWith(h), 200, "1", "0", "2", "")
		time.Sleep(500 * time.Millisecond)
		wantAnswer(t, askWith(h), 429, "1", "0", "2", "2")
		time.Sleep(500 * time.Millisecond)
		wantAnswer(t, askWith(h), 429, "1", "0", "1", "1")
		time.Sleep(time.Second)
		wantAnswer(t, askWith(h), 200)
	})
}

func TestCosts(t *testing.T) {
	cost := func(r *http.Request) int { n, _ := strconv.Atoi(r.Header.Get("Cost")); return n }
	var e httplimit.Event
	h := wrapped(t, doNothing, httplimit.Global(oneAnHour.WithBurst(5)).Cost(cost), lastEvent(&e))
	wantAnswer(t, askWith(h, "Cost", "6"), 429, "5", "5", "0", "")
	wantAnswer(t, askWith(h, "Cost", "5"), 200, "5", "0")
	wantAnswer(t, askWith(h, "Cost", "0"), 200, "")
	wantAnswer(t, askWith(h, "Cost", "-1"), 500, "")
	if e.Err != pawl.ErrNegative {
		t.Fatalf("the hook heard %v", e.Err)
	}
}

func TestSeveralLimitsAreAllOrNone(t *testing.T) {
	var e httplimit.Event
	h := wrapped(t, doNothing, lastEvent(&e), httplimit.InFlight(1),
		httplimit.Global(pawl.TokenBucket(3, time.Hour)).Named("all"),
		httplimit.PerKey(pawl.SlidingWindow(2, time.Hour), byUser).Named("user"))
	wantAnswer(t, askWith(h, "User", "a"), 200, "2", "1")
	wantAnswer(t, askWith(h, "User", "a"), 200, "2", "0")
	wantAnswer(t, askWith(h, "User", "a"), 429, "2", "0")
	if e.Limit != "user" || e.Key != "a" {
		t.Fatalf("%+v", e)
	}
	wantAnswer(t, askWith(h, "User", "b"), 200, "3", "0")
	wantAnswer(t, askWith(h, "User", "b"), 429, "3", "0")
}

func TestAPanicReturnsThePermit(t *testing.T) {
	for _, limit := range []httplimit.Limit{httplimit.InFlight(1), httplimit.PerClient(pawl.PermitsPerKey(1))} {
		var h http.Handler
		h = wrapped(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/panic" {
				panic(http.ErrAbortHandler)
			}
			if r.URL.Path == "/nested" {
				w.WriteHeader(askFrom(h, r.RemoteAddr).Code)
				io.WriteString(w, "served")
			}
		}), limit)
		server := httptest.NewServer(h)
		defer server.Close()
		if _, err := server.Client().Get(server.URL + "/panic"); err == nil {
			t.Fatal("the handler did not panic")
		}
		response, err := server.Client().Get(server.URL + "/nested")
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		response.Body.Close()
		if response.StatusCode != 503 || string(body) != "served" {
			t.Fatalf("%d %q, want it served, and the request inside it refused", response.StatusCode, body)
		}
	}
}

func TestAFullTableSharesTheOverflow(t *testing.T) {
	noCells := httplimit.PerKey(oneAnHour, byUser, pawl.WithKeys(1), pawl.WithOverflow(0))
	for want, limit := range map[int]httplimit.Limit{
		1: noCells,
		7: noCells.Overflow(httplimit.Global(oneAnHour.WithBurst(7))),
		9: httplimit.PerKey(oneAnHour, byUser, pawl.WithKeys(1)).Overflow(httplimit.Global(oneAnHour.WithBurst(9))),
	} {
		var e httplimit.Event
		h := wrapped(t, doNothing, limit, lastEvent(&e))
		shared := 0
		for i := range 5000 {
			if askWith(h, "User", strconv.Itoa(want*10000+i)).Code == 200 && e.Overflow {
				shared++
			}
		}
		if shared != want || e.Status != 429 {
			t.Fatalf("the overflow admitted %d, want %d; then %+v", shared, want, e)
		}
	}
}

func TestRulesAloneAndAChangeInUse(t *testing.T) {
	for _, quota := range []pawl.Quota{oneAnHour, pawl.PermitsPerKey(1)} {
		table, _ := pawl.NewRules(quota.Algorithm, 4)
		h := wrapped(t, doNothing, httplimit.FromTable(table).Overflow(httplimit.InFlight(0)))
		wantAnswer(t, askWith(h), 503)
		if err := table.Add("192.0.2.1", quota); err != nil {
			t.Fatal(err)
		}
		wantAnswer(t, askWith(h), 200)
		wantAnswer(t, askWith(h), map[bool]int{true: 429, false: 200}[quota == oneAnHour])
	}
}

func TestLongKeysKeepTheirOwnBudgets(t *testing.T) {
	var e httplimit.Event
	h := wrapped(t, doNothing, httplimit.PerKey(oneAnHour, byUser), lastEvent(&e))
	long := strings.Repeat("k", pawl.MaxKeyLen)
	for _, key := range []string{long, long + "a", long + "b"} {
		wantAnswer(t, askWith(h, "User", key), 200)
		wantAnswer(t, askWith(h, "User", key), 429)
	}
	wantAnswer(t, askWith(h, "User", e.Key), 200) // The digest, sent as a key.
}

func TestDryRunHoldsNothingBack(t *testing.T) {
	var e httplimit.Event
	h := wrapped(t, doNothing, httplimit.Global(oneAnHour), httplimit.WithDryRun(),
		httplimit.WithQueue(1, 2*time.Hour), lastEvent(&e))
	synctest.Test(t, func(t *testing.T) {
		askWith(h)
		wantAnswer(t, askWith(h), 200, "", "", "", "")
	})
	if e.Err != pawl.ErrLimited || e.Status != 429 || !e.DryRun || e.Waited != 0 {
		t.Fatalf("%+v", e)
	}
}

func TestTheRefusalCanBeReplaced(t *testing.T) {
	h := wrapped(t, doNothing, httplimit.Global(oneAnHour),
		httplimit.WithRefusal(func(w http.ResponseWriter, _ *http.Request, e httplimit.Event) { w.WriteHeader(e.Status + 1) }))
	askWith(h)
	wantAnswer(t, askWith(h), 430, "1", "0", "3600", "3600")
}

// tableRemote is a Remote that answers from a table, or with its fault.
type tableRemote struct {
	table *pawl.Table
	fault error
	calls int
}

func (r *tableRemote) Quota() pawl.Quota { return oneAnHour }

func (r *tableRemote) TryAcquire(_ context.Context, key string, n int) (pawl.Decision, error) {
	if r.calls++; r.fault != nil {
		return pawl.Decision{}, r.fault
	}
	return r.table.Key(key).TryAcquire(n)
}

func TestARemoteIsAskedLastAndLocalCostsComeBack(t *testing.T) {
	for _, local := range []pawl.Quota{pawl.TokenBucket(2, time.Hour), pawl.FixedWindow(2, time.Hour), pawl.SlidingWindow(2, time.Hour)} {
		table, _ := pawl.NewTable(oneAnHour)
		remote := &tableRemote{table: table}
		h := wrapped(t, doNothing, httplimit.FromRemote(remote).By(byUser), httplimit.Global(local), httplimit.InFlight(1))
		wantAnswer(t, askWith(h, "User", "a"), 200, "1", "0")
		wantAnswer(t, askWith(h, "User", "a"), 429, "1", "0", "3600", "3600")
		remote.fault = errors.New("down")
		wantAnswer(t, askWith(h, "User", "b"), 500)
		remote.fault = nil
		wantAnswer(t, askWith(h, "User", "b"), 200)
		wantAnswer(t, askWith(h, "User", "c"), 429, "2")
		if remote.calls != 4 {
			t.Fatalf("the remote was asked %d times, want 4", remote.calls)
		}
	}
}

func TestASlidingCounterGetsItsCostBackByKey(t *testing.T) {
	table, _ := pawl.NewTable(oneAnHour)
	remote := &tableRemote{table: table, fault: errors.New("down")}
	h := wrapped(t, doNothing, httplimit.FromRemote(remote), httplimit.PerClient(pawl.SlidingCounter(1, time.Hour)))
	wantAnswer(t, askWith(h), 500)
	remote.fault = nil
	wantAnswer(t, askWith(h), 200)
}

func TestAnUnlimitedQuotaHasNoHeaders(t *testing.T) {
	table, _ := pawl.NewTable(oneAnHour, pawl.WithRules(1))
	if err := table.Add("192.0.2.1", pawl.Unlimited()); err != nil {
		t.Fatal(err)
	}
	for _, limit := range []httplimit.Limit{httplimit.FromTable(table), httplimit.PerClient(pawl.Unlimited()), httplimit.Global(pawl.Unlimited())} {
		wantAnswer(t, askWith(wrapped(t, doNothing, limit)), 200, "", "", "", "")
		wantAnswer(t, askWith(wrapped(t, doNothing, limit, httplimit.InFlight(1))), 200, "", "", "", "")
		wantAnswer(t, askWith(wrapped(t, doNothing, limit, httplimit.Global(oneAnHour))), 200, "1", "0")
	}
}

func TestTwoMiddlewaresShareAFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "table")
	for _, status := range []int{200, 429} {
		table, err := pawl.SharedTable(path, oneAnHour, pawl.WithKeys(16))
		if errors.Is(err, errors.ErrUnsupported) {
			t.Skip(err)
		} else if err != nil {
			t.Fatal(err)
		}
		wantAnswer(t, askWith(wrapped(t, doNothing, httplimit.FromTable(table))), status)
	}
}

func TestNewNamesTheMistake(t *testing.T) {
	one := httplimit.InFlight(1)
	rules, _ := pawl.NewRules(pawl.AlgorithmTokenBucket, 1)
	for want, options := range map[string][]httplimit.Option{
		"no limit":       {},
		"is nil":         {httplimit.FromLimiter(nil)},
		"limit 2":        {one, httplimit.PerClient(pawl.TokenBucket(1, 0))},
		"takes no key":   {one.By(byUser)},
		"only a table":   {one.Overflow(one)},
		"rules alone":    {httplimit.FromTable(rules)},
		"positive size":  {one, httplimit.WithQueue(1, 0)},
		"not an address": {one, httplimit.WithProxies("X-Real-IP", "proxy.example")},
		"of a header":    {one, httplimit.WithProxies("10.0.0.1", "10.0.0.2")},
		"clocks":         {httplimit.Global(oneAnHour), httplimit.Global(oneAnHour, pawl.WithStart(time.Now().AddDate(200, 0, 0)))},
	} {
		if _, err := httplimit.New(options...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestHeadersOfAnyLength(t *testing.T) {
	for _, limit := range []int{2, min(1<<40, math.MaxInt-1)} {
		h := wrapped(t, doNothing, httplimit.Global(pawl.FixedWindow(limit, time.Hour)))
		first := askWith(h)
		askWith(h)
		wantAnswer(t, first, 200, strconv.Itoa(limit), strconv.Itoa(limit-1))
	}
}
