//go:build go1.25

package pawl

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"example.com/pawl/internal/abi"
)

// afterRestart returns a copy of the file at path, which nobody has open, as if all its users had been killed.
func afterRestart(t *testing.T, path string) string {
	t.Helper()
	image, err := os.ReadFile(path)
	is(t, err, nil)
	return fileOf(t, image)
}

func fileOf(t *testing.T, image []byte) string {
	path := filepath.Join(t.TempDir(), "state")
	is(t, os.WriteFile(path, image, 0o600), nil)
	return path
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func isLocked(t *testing.T, path string) bool {
	f := must(os.Open(path))
	defer f.Close()
	err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if err != nil {
		is(t, err, syscall.EWOULDBLOCK)
	}
	return err != nil
}

func TestAFileKeepsItsUsageUnderAnotherQuota(t *testing.T) {
	for _, quota := range everyRate(10, 1000*time.Hour) {
		path, larger := fileOf(t, nil), quota
		larger.Limit = 20
		l := must(SharedLimiter(path, quota, WithMaxLog(20)))
		equal(t, l.AllowN(4), true)
		equal(t, remaining(t, must(SharedLimiter(afterRestart(t, path), larger))), 16)
		equal(t, remaining(t, must(SharedLimiter(path, larger))), 16)
		equal(t, remaining(t, l), 16)
	}
}

func TestAnOpenerThatIsAloneResizesATable(t *testing.T) {
	for _, quota := range everyRate(10, 1000*time.Hour) {
		path := fileOf(t, nil)
		table := must(SharedTable(path, quota, WithKeys(10), WithOverflow(100)))
		equal(t, table.Key("k").AllowN(4), true)
		equal(t, must(must(SharedTable(path, quota, WithKeys(1000))).Usage()).Keys, 10)
		is(t, second(SharedTable(path, quota, WithRules(1))), ErrMismatch)

		largest := int64(0)
		for _, keys := range []int{1000, 2000, 10} {
			path = afterRestart(t, path)
			table = must(SharedTable(path, quota, WithKeys(keys), WithRules(1), WithOverflow(0)))
			equal(t, must(table.Usage()), Occupancy{BusyKeys: must(table.Usage()).BusyKeys, Keys: keys, Rules: 1})
			equal(t, remaining(t, table.Key("k")), 6)
			largest = max(largest, must(os.Stat(path)).Size())
		}
		equal(t, must(os.Stat(path)).Size() < largest/10, true)
	}
}

func TestAFileOutlivesAReboot(t *testing.T) {
	const uptime = uint64(3000 * Day) // Longer than this machine's.
	for _, quota := range everyRate(10, 1000*time.Hour) {
		// Before this machine booted, a process used 4.
		base := newLimiter(t, quota).state.Time
		request := abi.FileRequest{Config: abi.TableConfig{Quota: quota.toCore()}, Alone: 1,
			NowNs: uptime, UptimeNs: uptime, UnixNs: uint64(time.Now().UnixNano()) - base.Now() - abi.Minute}
		request.Config.Quota.PeriodNs += base.Now() * 100 // However long ago that was.
		quota.Period = time.Duration(request.Config.Quota.PeriodNs)
		image, extent := (*[4096]byte)(unsafe.Pointer(new([512]atomic.Uint64)))[:], abi.FileExtent{}
		equal(t, abi.FileOpen(unsafe.Pointer(&image[0]), 4096, &request, &extent), abi.OK)
		equal(t, abi.LimiterTryAcquire((*abi.Limiter)(unsafe.Pointer(&image[extent.Start])), 4, uptime, nil), abi.OK)

		l := must(SharedLimiter(fileOf(t, image), quota))
		equal(t, l.AllowN(6), true)
		d, err := l.TryAcquire(1)
		is(t, err, ErrLimited)
		equal(t, d.RetryAfter <= quota.Period/16*17, true)
	}
}

func TestOnlyAnOpenerThatIsAloneFreesPermits(t *testing.T) {
	path, tablePath := fileOf(t, nil), fileOf(t, nil)
	p, table := must(SharedPermits(path, 3)), must(SharedTable(tablePath, PermitsPerKey(3), WithKeys(1)))
	is(t, third(TryAcquireAll(p.Claim(2), table.Key("k").Claim(2))), nil)
	equal(t, must(must(SharedPermits(path, 5)).Usage()), Usage{Limit: 5, Held: 2, Remaining: 3})
	equal(t, remaining(t, must(SharedTable(tablePath, PermitsPerKey(3), WithKeys(1))).Key("k")), 1)
	equal(t, must(must(SharedPermits(afterRestart(t, path), 3)).Usage()).Held, 0)
	equal(t, remaining(t, must(SharedTable(afterRestart(t, tablePath), PermitsPerKey(3), WithKeys(1))).Key("k")), 3)
	is(t, errors.Join(p.Release(2), table.Key("k").Release(2)), nil)
}

func TestTheLockLastsAsLongAsTheMapping(t *testing.T) {
	path := fileOf(t, nil)
	l := must(SharedLimiter(path, tenASecond))
	is(t, second(SharedPermits(path, 1)), ErrMismatch) // A failure keeps no lock.
	equal(t, staysMapped(t, path, 20*ms) && isLocked(t, path), true)
	runtime.KeepAlive(l)
	for start := time.Now(); isLocked(t, path); runtime.GC() {
		if time.Since(start) > 10*time.Second {
			t.Fatal("the file is still locked")
		}
	}
}

func TestASignalDoesNotEndTheWaitForTheLock(t *testing.T) {
	path, signals, threads := fileOf(t, nil), make(chan os.Signal, 1), make(chan int)
	signal.Notify(signals, syscall.SIGUSR1)
	defer signal.Stop(signals)
	holder := must(os.Open(path))
	is(t, syscall.Flock(int(holder.Fd()), syscall.LOCK_EX), nil)
	opened := spawn(func() error {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		threads <- syscall.Gettid()
		return second(SharedLimiter(path, tenASecond))
	})
	thread := <-threads
	awaitBlocked(t, 1, "sleep")
	is(t, syscall.Tgkill(os.Getpid(), thread, syscall.SIGUSR1), nil)
	<-signals
	is(t, holder.Close(), nil) // It created nothing, so the opener has to start again.
	is(t, promptly(t, opened), nil)
}

func TestAnOpenerThatWaitedForOneThatDiedIsAlone(t *testing.T) {
	path := fileOf(t, nil)
	is(t, third(TryAcquireAll(must(SharedPermits(path, 3)).Claim(2))), nil)
	path = afterRestart(t, path)
	dying := must(os.Open(path))
	is(t, syscall.Flock(int(dying.Fd()), syscall.LOCK_EX), nil)
	var permits *Permits
	opened := spawn(func() (err error) {
		permits, err = SharedPermits(path, 3)
		return err
	})
	awaitBlocked(t, 1, "sleep")
	is(t, dying.Close(), nil)
	is(t, promptly(t, opened), nil)
	equal(t, must(permits.Usage()).Held, 0)
}

func TestAMismatchNamesBothSides(t *testing.T) {
	path := fileOf(t, nil)
	must(SharedLimiter(path, FixedWindow(10, time.Hour)))
	_, err := SharedLimiter(path, SlidingCounter(20, time.Minute))
	is(t, err, ErrMismatch)
	for _, want := range []string{path, "10/h fixed window", "20/m sliding counter"} {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("%q does not say %q", err, want)
		}
	}
}

func TestAlignmentHoldsInAFile(t *testing.T) {
	const century = 100 * 365 * Day
	path, now := fileOf(t, nil), time.Now()
	for range 2 {
		table := must(SharedTable(path, FixedWindow(5, century), WithAlignedWindows(), WithKeys(1), WithOverflow(0)))
		end := windowEnd(t, table.Key("k").target, now)
		equal(t, end.Round(0).Sub(now.Truncate(century).Add(century)).Abs() < time.Second, true)
		path = afterRestart(t, path)
	}
}

func TestAnUnlimitedOpenerTakesTheFilesAlgorithm(t *testing.T) {
	path, quota := fileOf(t, nil), SlidingCounter(1, 50*ms)
	must(SharedLimiter(path, quota))
	l := must(SharedLimiter(path, Unlimited()))
	equal(t, l.AllowN(100), true)
	is(t, l.SetQuota(quota), nil)
	is(t, errors.Join(l.Wait(t.Context()), l.Wait(t.Context())), nil)
}

// A file of format 1 is the state and no more.
func TestAFileOfFormat1OpensAsItDid(t *testing.T) {
	quota := FixedWindow(10, 1000*time.Hour)
	config := abi.TableConfig{Quota: quota.toCore(), Keys: 1_048_544, Seed: [2]uint64{1, 2}} // The default size.
	image := make([]byte, abi.TableSize(&config))
	equal(t, abi.TableOpen((*abi.Table)(unsafe.Pointer(&image[0])), uintptr(len(image)), &config, 0), abi.OK)
	path := fileOf(t, image[:4096])
	is(t, os.Truncate(path, int64(len(image))), nil)

	table := must(SharedTable(path, quota))
	equal(t, isLocked(t, path), false)
	equal(t, must(table.Usage()), Occupancy{Keys: 1_048_544})
	equal(t, must(os.Stat(path)).Size(), int64(len(image)))
	is(t, second(SharedTable(path, FixedWindow(20, 1000*time.Hour))), ErrMismatch)
	is(t, table.SetQuota(FixedWindow(10, Month)), nil) // It has been given the date.
}

func TestAFileThatIsNotOursIsLeftAlone(t *testing.T) {
	later := binary.NativeEndian.AppendUint64(nil, uint64(binary.LittleEndian.Uint32([]byte("pawl")))|99<<32)
	for _, image := range [][]byte{{1, 2, 3}, bytes.Repeat([]byte("text"), 1000), append(later, make([]byte, 4096)...)} {
		path := fileOf(t, image)
		for _, err := range []error{second(SharedLimiter(path, tenASecond)), second(SharedTable(path, tenASecond)), second(SharedPermits(path, 1))} {
			equal(t, errors.As(err, new(Error)), true)
		}
		equal(t, bytes.Equal(must(os.ReadFile(path)), image) && !isLocked(t, path), true)
	}
}
