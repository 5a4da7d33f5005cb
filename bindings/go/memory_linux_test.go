//go:build go1.25

package pawl

import (
	"context"
	"reflect"
	"runtime"
	"syscall"
	"testing"
	"time"
	"unsafe"
)

// isMapped collects garbage until the page at address is unmapped, for patience at most.
func isMapped(address uintptr, patience time.Duration) bool {
	var resident byte
	for start := time.Now(); time.Since(start) < patience; time.Sleep(time.Millisecond) {
		runtime.GC()
		if _, _, errno := syscall.Syscall(syscall.SYS_MINCORE, address, 1, uintptr(unsafe.Pointer(&resident))); errno != 0 {
			return false
		}
	}
	return true
}

func TestATableIsMappedForAsLongAsItCanBeUsed(t *testing.T) {
	quota := TokenBucket(1, time.Hour)
	// Each takes all that will be left of the table, and returns the last use of that.
	for name, hold := range map[string]func(Key) func() error{
		"claim": func(k Key) func() error {
			claim := k.Claim(1)
			return func() error { return third(TryAcquireAll(claim)) }
		},
		"reservation": func(k Key) func() error {
			r, _ := k.Reserve(1, Forever)
			return func() error { return second(r.state.Quota("k")) }
		},
		"waiter": func(k Key) func() error {
			ctx, cancel := context.WithCancel(t.Context())
			k.Allow()
			done := spawn(func() error { is(t, k.Wait(ctx), context.Canceled); return nil })
			awaitBlocked(t, 1, "select")
			return func() error { cancel(); return <-done }
		},
	} {
		t.Run(name, func(t *testing.T) {
			key := newTable(t, quota).Key("k")
			// The middle of so large a range is not soon mapped again.
			middle := reflect.ValueOf(key.state).Elem().FieldByName("table").Pointer() + 16<<20
			use := hold(key)
			if !isMapped(middle, 20*ms) {
				t.Fatal("the table was unmapped in use")
			}
			is(t, use(), nil)
			equal(t, isMapped(middle, 10*time.Second), false)
		})
	}
}
