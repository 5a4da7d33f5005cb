//go:build go1.25

package httplimit_test

import (
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/pawl"
	"example.com/pawl/httplimit"
)

// visitor is the peer's address of the nth client.
func visitor(n int) string {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{10, byte(n >> 16), byte(n >> 8), byte(n)}), 1).String()
}

// fill leaves a table of one key with no free slot.
func fill(h http.Handler) {
	for i := range 1000 {
		askWith(h, "User", strconv.Itoa(i))
	}
}

func TestOrdinaryVisitorsAreNeverRefusedByDefault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := wrapped(t, doNothing, httplimit.PerClient(pawl.SlidingWindow(1000, time.Hour)))
		for i := range 4096 { // All at once.
			wantAnswer(t, askFrom(h, visitor(1<<20+i)), 200)
		}
		for i := range 6000 { // Then 4,000 an hour.
			for range 3 {
				wantAnswer(t, askFrom(h, visitor(i)), 200)
			}
			time.Sleep(time.Hour / 4000)
		}
	})
}

func TestAKeyOnACellGetsItsQuotaAndNoMore(t *testing.T) {
	small := func() httplimit.Limit {
		return httplimit.PerKey(pawl.TokenBucket(100, 1000*time.Hour), byUser, pawl.WithKeys(1))
	}
	for _, limit := range []httplimit.Limit{small(), small().Overflow(httplimit.Global(pawl.TokenBucket(5000, time.Hour)))} {
		var e httplimit.Event
		h := wrapped(t, doNothing, limit, lastEvent(&e))
		fill(h)
		if askWith(h, "User", "0"); e.Overflow {
			t.Errorf("the first key overflows: %+v", e)
		}
		served := 0
		for range 200 {
			if askWith(h, "User", "late").Code == 200 {
				served++
			}
			if !e.Overflow {
				t.Fatalf("%+v", e)
			}
		}
		if served > 100 || served < 95 { // A few others may share its cell.
			t.Errorf("%d were served", served)
		}
	}
}

func TestARefusalHearsOfTheOverflow(t *testing.T) {
	var e httplimit.Event
	h := wrapped(t, doNothing, httplimit.PerKey(oneAnHour, byUser, pawl.WithKeys(1)),
		httplimit.WithRefusal(func(_ http.ResponseWriter, _ *http.Request, got httplimit.Event) { e = got }))
	fill(h)
	askWith(h, "User", "late")
	if askWith(h, "User", "late"); !e.Overflow || e.Key != "late" {
		t.Errorf("%+v", e)
	}
}

func TestAnOverflowOfPermitsIsReleased(t *testing.T) {
	permits, _ := pawl.NewPermits(1)
	h := wrapped(t, doNothing, httplimit.PerKey(oneAnHour.WithBurst(10), byUser, pawl.WithKeys(1)).Overflow(httplimit.FromPermits(permits)))
	fill(h)
	wantAnswer(t, askWith(h, "User", "late"), 200, "10")
	if err := permits.TryAcquire(1); err != nil {
		t.Fatal(err)
	}
	wantAnswer(t, askWith(h, "User", "late"), 503)
	wantAnswer(t, askWith(h, "User", "0"), 200)
}

func TestNewChecksTheOverflowOfATableWithCells(t *testing.T) {
	limit := httplimit.PerClient(oneAnHour, pawl.WithKeys(1))
	for want, options := range map[string][]httplimit.Option{
		"its own clock":     {limit.Overflow(httplimit.Global(oneAnHour, pawl.WithStart(time.Now().AddDate(200, 0, 0))))},
		"counts as a limit": slices.Repeat([]httplimit.Option{limit.Overflow(httplimit.InFlight(1))}, 9),
	} {
		if _, err := httplimit.New(options...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
