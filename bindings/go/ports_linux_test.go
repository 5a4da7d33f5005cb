//go:build go1.25

package pawl

import (
	"bytes"
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"
)

// These check what differs between ports, and so what the portable transport could get wrong.

func TestAFileOfTheOtherByteOrderIsRefusedUntouched(t *testing.T) {
	path := filepath.Join(t.TempDir(), "limiter")
	equal(t, must(SharedLimiter(path, tenASecond)).Allow(), true)
	image := must(os.ReadFile(path))
	for word := range slices.Chunk(image, 8) {
		slices.Reverse(word)
	}
	foreign := fileOf(t, image)
	is(t, second(SharedLimiter(foreign, tenASecond)), ErrUninitialized)
	equal(t, bytes.Equal(must(os.ReadFile(foreign)), image), true)
}

func TestA32BitProgramRefusesAFileThatItCannotMapWhole(t *testing.T) {
	if math.MaxInt != math.MaxInt32 {
		t.Skip("this is not a 32-bit port")
	}
	path := filepath.Join(t.TempDir(), "limiter")
	equal(t, must(SharedLimiter(path, tenASecond)).Allow(), true)
	// Cut to 32 bits, this is the length that it had.
	is(t, os.Truncate(path, 1<<32+must(os.Stat(path)).Size()), nil)
	is(t, second(SharedLimiter(path, tenASecond)), ErrTooLarge)
}

func TestALimitOfPermitsFromA64BitProgramNeverReadsAsNegative(t *testing.T) {
	path := filepath.Join(t.TempDir(), "permits")
	permits := must(SharedPermits(path, 12345))
	wordOf := func(limit uint64) []byte { return binary.NativeEndian.AppendUint64(nil, limit<<32) }
	file := must(os.OpenFile(path, os.O_WRONLY, 0))
	defer file.Close()
	must(file.WriteAt(wordOf(math.MaxUint32), int64(bytes.LastIndex(must(os.ReadFile(path)), wordOf(12345)))))
	const most = min(math.MaxUint32, math.MaxInt)
	equal(t, must(permits.Usage()), Usage{Limit: most, Remaining: most})
}

func TestAJointClaimOnTablesOfOver4GiB(t *testing.T) {
	newHuge := func() (*Table, error) {
		return NewTable(SlidingWindow(100_000, time.Hour), WithKeys(5000), WithMaxBytes(math.MaxInt))
	}
	if math.MaxInt == math.MaxInt32 {
		is(t, second(newHuge()), ErrTooLarge)
		return
	}
	is(t, second(NewTable(SlidingWindow(100_000, time.Hour), WithKeys(5000), WithMaxBytes(min(1<<32, math.MaxInt)))), ErrTooLarge)
	first, other := must(newHuge()), must(newHuge())
	for i := range 20 { // Their logs lie all over each table.
		a, b := first.Key(strconv.Itoa(i)), other.Key(strconv.Itoa(i))
		is(t, third(TryAcquireAll(a.Claim(1+i), b.Claim(100))), nil)
		equal(t, must(a.Peek(0)).Remaining, 100_000-1-i)
		equal(t, must(b.Peek(0)).Remaining, 100_000-100)
	}
}
