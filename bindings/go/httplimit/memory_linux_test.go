//go:build go1.25

package httplimit_test

import (
	"fmt"
	"net/http"
	"os"
	"runtime"
	"runtime/debug"
	"testing"
	"time"

	"example.com/pawl"
	"example.com/pawl/httplimit"
	"example.com/pawl/internal/abi"
)

var garbage []byte

// residentAmidGarbage makes 128 MiB of garbage, and returns the most MiB that the process had in memory meanwhile.
func residentAmidGarbage(t *testing.T) (most float64) {
	for i := range 8192 {
		garbage = make([]byte, 16<<10)
		for at := 0; at < len(garbage); at += 4096 {
			garbage[at] = 1
		}
		if i%256 != 255 {
			continue
		}
		var size, pages int
		text, err := os.ReadFile("/proc/self/statm")
		if err == nil {
			_, err = fmt.Sscan(string(text), &size, &pages)
		}
		if err != nil {
			t.Fatal(err)
		}
		most = max(most, float64(pages*os.Getpagesize())/(1<<20))
	}
	return most
}

func TestDefaultMiddlewaresCostWhatTheyUse(t *testing.T) {
	if abi.Race || runtime.GOARCH != "amd64" {
		t.Skip("the race detector, an emulator or larger pages would be measured too")
	}
	var kept []http.Handler // To the end, so that no table that goes hides one that comes.
	for _, quota := range []pawl.Quota{pawl.TokenBucket(1000, time.Hour), pawl.SlidingWindow(1000, time.Hour)} {
		debug.FreeOSMemory()
		residentAmidGarbage(t) // The tables of earlier tests go.
		before := residentAmidGarbage(t)
		for range 30 {
			kept = append(kept, wrapped(t, doNothing, httplimit.PerClient(quota)))
			for client := range 100 {
				wantAnswer(t, askFrom(kept[len(kept)-1], visitor(client)), 200)
			}
		}
		added := residentAmidGarbage(t) - before
		if t.Logf("30 middlewares of a %v added %.1f MiB", quota.Algorithm, added); added >= 30 {
			t.Error("that is not under 30")
		}
	}
	runtime.KeepAlive(kept)
}
