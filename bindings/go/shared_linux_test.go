//go:build go1.25

package pawl

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
	"unsafe"

	"example.com/pawl/internal/abi"
)

// Each Open has its own lock and its own address, as it would in another process.
func TestRacingOpenersShareOneLimit(t *testing.T) {
	dir := t.TempDir()
	var passed atomic.Int64
	together(8, func() {
		l, err1 := SharedLimiter(filepath.Join(dir, "limiter"), SlidingWindow(100, time.Hour))
		table, err2 := SharedTable(filepath.Join(dir, "table"), FixedWindow(20, time.Hour), WithKeys(10))
		permits, err3 := SharedPermits(filepath.Join(dir, "permits"), 3)
		if err1 != nil || err2 != nil || err3 != nil {
			t.Error(err1, err2, err3)
			return
		}
		for range 100 {
			passed.Add(int64(bit(l.Allow()) + bit(table.Key("a").Allow()) + bit(permits.TryAcquire(1) == nil)))
		}
	})
	equal(t, passed.Load(), 123)
	info, err := os.Stat(filepath.Join(dir, "table"))
	is(t, err, nil)
	equal(t, info.Mode(), 0o600)
}

func TestAWrongOpenChangesNothing(t *testing.T) {
	path, quota := filepath.Join(t.TempDir(), "state"), TokenBucket(1, time.Hour)
	l, err := SharedLimiter(path, quota)
	is(t, err, nil)
	is(t, third(TryAcquireAll(l.Claim(1), newLimiter(t, quota).Claim(1))), nil)
	before, _ := os.ReadFile(path)
	is(t, second(SharedLimiter(path, FixedWindow(1, time.Hour))), ErrMismatch)
	is(t, second(SharedTable(path, quota)), ErrMismatch)
	is(t, second(SharedPermits(path, 1)), ErrMismatch)
	is(t, second(SharedLimiter(path, quota, WithStart(time.Now()))), ErrOption)
	is(t, second(SharedLimiter(path, quota, WithClock(clockFunc(time.Now)))), ErrOption)
	synctest.Test(t, func(t *testing.T) { is(t, second(SharedLimiter(path, quota)), ErrOption) })
	after, _ := os.ReadFile(path)
	equal(t, bytes.Equal(before, after), true)
	runtime.KeepAlive(l) // An opener that is alone would note the time.

	short := path + "-short"
	is(t, os.WriteFile(short, before[:8], 0o600), nil)
	is(t, second(SharedLimiter(short, quota)), ErrTooSmall)
	is(t, second(SharedTable(short, quota)), ErrTooSmall)
	is(t, second(SharedPermits(short, 1)), ErrTooSmall)
}

// A hole would get its storage in the middle of a decision, which is a SIGBUS if the file system is full.
func TestANewFileHasNoHoles(t *testing.T) {
	dir, err := os.MkdirTemp("/dev/shm", "pawl") // It does not compress zeros away.
	is(t, err, nil)
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "table")
	is(t, second(SharedTable(path, TokenBucket(1, time.Hour), WithKeys(10_000))), nil)
	var info syscall.Stat_t
	is(t, syscall.Stat(path, &info), nil)
	equal(t, info.Blocks*512 >= info.Size, true)
}

func TestOpenTakesOverFromADeadCreator(t *testing.T) {
	path, quota := filepath.Join(t.TempDir(), "state"), TokenBucket(1, time.Hour)
	image := make([]byte, unsafe.Sizeof(abi.Limiter{}))
	creating := uint64(binary.LittleEndian.Uint32([]byte("pawl"))) | abi.LayoutVersion<<32
	binary.NativeEndian.PutUint64(image, creating)
	var state abi.Limiter
	state.Opaque[0] = creating
	equal(t, abi.LimiterOpen(&state, unsafe.Sizeof(state), &abi.Quota{Limit: 1, PeriodNs: abi.Hour}, 0), abi.ErrBusy)
	is(t, os.WriteFile(path, image, 0o600), nil)
	l, err := SharedLimiter(path, quota)
	is(t, err, nil)
	equal(t, l.Allow() && !l.Allow(), true)
}

func TestRecoverClearsADeadSetter(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state")
	table, err := SharedTable(path, FixedWindow(1, time.Hour), WithKeys(10_000), WithRules(1))
	is(t, err, nil)
	equal(t, table.Key("a").Allow(), true)
	image, err := os.ReadFile(path)
	is(t, err, nil)
	quota := abi.Quota{Algorithm: abi.FixedWindow, Limit: 2, PeriodNs: abi.Hour}
	const headerSize = 128
	var progress uintptr // A setter that stops after its first slice. So large an allocation is aligned.
	equal(t, abi.TableSetQuotaSlice((*abi.Table)(unsafe.Pointer(&image[headerSize])), &quota, table.state.Time.Now(), &progress), abi.OK)
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	is(t, err, nil)
	is(t, errors.Join(second(file.Write(image)), file.Close()), nil)
	is(t, table.Add("b", FixedWindow(5, time.Hour)), ErrBusy)
	restarted, err := SharedTable(afterRestart(t, path), FixedWindow(2, time.Hour), WithKeys(10_000), WithRules(1))
	is(t, err, nil)
	is(t, restarted.Add("b", FixedWindow(5, time.Hour)), nil)
	is(t, table.Recover(), nil)
	is(t, table.Add("b", FixedWindow(5, time.Hour)), nil)
	equal(t, table.Key("a").Allow() && !table.Key("a").Allow(), true)
}

func TestABoundSetThroughAnotherMappingHolds(t *testing.T) {
	path, quota := filepath.Join(t.TempDir(), "state"), Pacer(1, time.Hour, 0)
	l, err := SharedLimiter(path, quota)
	is(t, err, nil)
	other, err := SharedLimiter(path, quota)
	is(t, err, nil)
	equal(t, l.Allow(), true)
	for waiters := 1; waiters <= 2; waiters++ {
		go func() { _ = l.Wait(t.Context()) }() // It ends with the test.
		awaitBlocked(t, waiters, "select")
	}
	is(t, other.SetQuota(quota.WithQueue(2)), nil)
	is(t, promptly(t, spawn(func() error { return l.Wait(t.Context()) })), ErrQueueFull)
}

// staysMapped collects garbage until path is unmapped, for patience at most.
func staysMapped(t *testing.T, path string, patience time.Duration) bool {
	for start := time.Now(); time.Since(start) < patience; time.Sleep(time.Millisecond) {
		runtime.GC()
		maps, err := os.ReadFile("/proc/self/maps")
		is(t, err, nil)
		if !bytes.Contains(maps, []byte(path)) {
			return false
		}
	}
	return true
}

func TestAFileIsMappedForAsLongAsItCanBeUsed(t *testing.T) {
	quota := TokenBucket(1, time.Hour)
	for name, open := range map[string]func(path string) (Claim, error){
		"limiter": func(path string) (Claim, error) { l, err := SharedLimiter(path, quota); return l.Claim(1), err },
		"permits": func(path string) (Claim, error) { p, err := SharedPermits(path, 1); return p.Claim(1), err },
		"table": func(path string) (Claim, error) {
			table, err := SharedTable(path, quota, WithKeys(1))
			return table.Key("k").Claim(1), err
		},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "state")
			claim, err := open(path)
			is(t, err, nil)
			if !staysMapped(t, path, 20*time.Millisecond) {
				t.Fatal("the file was unmapped under a claim")
			}
			is(t, third(TryAcquireAll(claim)), nil)
			equal(t, staysMapped(t, path, 10*time.Second), false)
		})
	}
}

func TestTheDefaultClockIsClockMonotonic(t *testing.T) {
	base := newLimiter(t, TokenBucket(1, time.Second)).state.Time
	before := base.Now()
	var ts syscall.Timespec
	_, _, errno := syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, 1, uintptr(unsafe.Pointer(&ts)), 0)
	equal(t, errno, 0)
	if kernel, after := uint64(ts.Nano()), base.Now(); kernel < before || kernel > after+uint64(time.Millisecond) {
		t.Errorf("the kernel read %d between %d and %d", kernel, before, after)
	}
}
