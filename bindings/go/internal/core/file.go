//go:build (linux || darwin || dragonfly || freebsd || netbsd || openbsd) && !mips && !mipsle && (!arm || arm.7)

package core

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"syscall"
	"time"
	"unsafe"

	"example.com/pawl/internal/abi"
)

// This file locks, sizes and maps a shared file. The core decides the rest.
//
// Whoever has the file mapped holds a shared flock on it, so an opener that gets the exclusive one is alone.

// busyTries is how often, a millisecond apart, an opener tries a file that another is creating or changing.
const busyTries = 1000

// opener is one call's work on a file.
type opener struct {
	region
	request abi.FileRequest
	extent  abi.FileExtent
}

// openFile creates the state in a file, or opens the one there. now and unix are the two clocks, read together.
func (s *spec) openFile(path string, now, unix uint64) (unsafe.Pointer, *mapping, error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, nil, err
	}
	o := opener{region: region{file: f}, request: abi.FileRequest{Config: s.config, NowNs: now, UptimeNs: now, UnixNs: unix}}
	if s.isTable {
		o.request.IsTable = 1
	}
	err = o.lockAndOpen()
	for try := 1; errors.Is(err, errorOf(abi.ErrBusy)) && try < busyTries; try++ {
		if err = flock(f, syscall.LOCK_UN); err == nil {
			time.Sleep(time.Millisecond)
			err = o.lockAndOpen()
		}
	}
	if err == nil && o.extent.Start == 0 {
		// In format 1, openers of the last release wait for the exclusive lock. The mapping would keep ours after a close.
		err, o.file = firstError(flock(f, syscall.LOCK_UN), f.Close()), nil
	}
	if err != nil {
		o.free()
		return nil, nil, err
	}
	return unsafe.Pointer(&o.bytes[o.extent.Start]), own(o.region), nil
}

// lockAndOpen is one try. Between its two locks another opener can be alone too, so it looks again under the second.
func (o *opener) lockAndOpen() error {
	// It polls both locks, so that if the one who is alone dies, it takes over that one's work. That death can fall
	// between its two tries, so it counts on others only once it has been kept out, and let in, twice running.
	for wasLetIn := false; ; {
		alone, err := tryLock(o.file, syscall.LOCK_EX)
		if alone {
			o.request.Alone = 1
			err = firstError(o.open(), flock(o.file, syscall.LOCK_UN))
		}
		if err != nil {
			return err
		}
		isLetIn, err := tryLock(o.file, syscall.LOCK_SH)
		switch {
		case isLetIn && (alone || wasLetIn):
			o.request.Alone = 0
			return o.open()
		case isLetIn:
			err = flock(o.file, syscall.LOCK_UN)
		default:
			time.Sleep(time.Millisecond)
		}
		if wasLetIn = isLetIn; err != nil {
			return err
		}
	}
}

// open finds the state under the lock that is held, and gives the file the length that the core asks for.
func (o *opener) open() error {
	for {
		err := o.remap()
		if err != nil {
			return err
		}
		start, size := unsafe.Pointer(unsafe.SliceData(o.bytes)), uint64(len(o.bytes))
		switch status := abi.FileOpen(start, uintptr(size), &o.request, &o.extent); {
		case status != abi.OK:
			err = &os.PathError{Op: "open", Path: o.file.Name(), Err: o.explain(status)}
		case o.extent.End > math.MaxInt:
			err = o.tooLarge(o.extent.End)
		case o.extent.End > size:
			err = grow(o.file, int64(size), int64(o.extent.End))
		case o.extent.End < size && o.extent.Start != 0 && o.request.Alone != 0:
			err = o.file.Truncate(int64(o.extent.End))
		default:
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// explain names both sides of a mismatch.
func (o *opener) explain(status Status) error {
	var text [abi.MaxMismatchLen]byte
	var length uintptr
	start, size := unsafe.Pointer(unsafe.SliceData(o.bytes)), uintptr(len(o.bytes))
	if status == abi.ErrMismatch && abi.FileMismatch(start, size, &o.request, &text[0], &length) == abi.OK {
		return fmt.Errorf("%w: %s", errorOf(status), text[:length])
	}
	return errorOf(status)
}

// tooLarge refuses a file that a 32-bit program could map only a part of.
func (o *opener) tooLarge(size uint64) error {
	err := fmt.Errorf("%w: %d bytes are more than this program can map", errorOf(abi.ErrTooLarge), size)
	return &os.PathError{Op: "mmap", Path: o.file.Name(), Err: err}
}

// remap maps all of the file as it is now, or nothing if it is empty.
func (o *opener) remap() error {
	region{bytes: o.bytes}.free()
	o.bytes = nil
	info, err := o.file.Stat()
	if err != nil || info.Size() == 0 {
		return err
	} else if info.Size() > math.MaxInt {
		return o.tooLarge(uint64(info.Size()))
	}
	o.bytes, err = syscall.Mmap(int(o.file.Fd()), 0, int(info.Size()), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	if err != nil {
		return &os.PathError{Op: "mmap", Path: o.file.Name(), Err: err}
	}
	return nil
}

// grow lengthens f in one step, in case the process dies. It then writes the zeros, because a hole would get
// its storage in the middle of a decision, which is a SIGBUS if the file system is full.
func grow(f *os.File, from, to int64) error {
	err := f.Truncate(to)
	zeros, end := make([]byte, min(to-from, 64<<10)), io.NewOffsetWriter(f, from)
	for left := to - from; left > 0 && err == nil; left -= int64(len(zeros)) {
		_, err = end.Write(zeros[:min(left, int64(len(zeros)))])
	}
	if err != nil {
		_ = f.Truncate(from) // So that the next opener tries again. The error in hand is the one that matters.
	}
	return err
}

// tryLock says whether it got the lock. One that another holds is no error.
func tryLock(f *os.File, how int) (bool, error) {
	err := flock(f, how)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, err
}

// flock never waits.
func flock(f *os.File, how int) error {
	if err := syscall.Flock(int(f.Fd()), how|syscall.LOCK_NB); err != nil {
		return &os.PathError{Op: "flock", Path: f.Name(), Err: err}
	}
	return nil
}

func firstError(first, second error) error {
	if first != nil {
		return first
	}
	return second
}
