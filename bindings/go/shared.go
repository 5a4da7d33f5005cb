package pawl

import (
	"fmt"
	"os"
	"runtime"
	"syscall"
	"unsafe"

	"example.com/pawl/internal/abi"
)

// SharedLimiter creates the limiter in the file at path, or attaches to the one there, which must
// have quota in force. Processes in Go, Rust and C can share it. It is safe when they race, and
// when one dies half way.
//
// Put the file where a reboot clears it, such as /dev/shm, because CLOCK_MONOTONIC starts again
// then. Every process that can write to it is trusted: one that truncates it crashes the others.
// The file is unmapped some time after nothing refers to the result any more.
func SharedLimiter(path string, quota Quota, options ...Option) (*Limiter, error) {
	return makeLimiter(file(path), quota, options)
}

// SharedTable creates or attaches, as [SharedLimiter] does. The numbers of keys and rules must match too.
func SharedTable(path string, quota Quota, options ...Option) (*Table, error) {
	return makeTable(file(path), quota, options)
}

// SharedPermits creates or attaches, as [SharedLimiter] does. A process that dies keeps the permits that it held.
func SharedPermits(path string, limit int) (*Permits, error) {
	if err := checkPermits(limit, ErrPermitLimit); err != nil {
		return nil, err
	}
	memory, err := file(path).hold(permitsLayout(limit), 0)
	if err != nil {
		return nil, err
	}
	return new(Permits).in(memory), nil
}

// file is the path of a file that processes share.
type file string

func (file) accepts(base *timebase) error {
	if errSystemScale != nil {
		return errSystemScale
	}
	if !base.sameScale(&systemScale) {
		return fmt.Errorf("%w: a shared file is on CLOCK_MONOTONIC, so it cannot be used WithClock, WithStart, "+
			"WithAlignedWindows or under synctest", ErrOption)
	}
	return nil
}

// mapping is a mapped file. It is unmapped once this value is unreachable.
type mapping struct{ bytes []byte }

// unmap drops its error: munmap fails only for a range that is not a mapping.
func unmap(bytes []byte) { _ = syscall.Munmap(bytes) }

// hold maps the file. Its lock ends with its holder. So whoever holds it and finds the state half
// created knows that the creator is dead, and starts again.
func (path file) hold(l layout, now uint64) (memory, error) {
	f, err := os.OpenFile(string(path), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return memory{}, err
	}
	defer f.Close()
	if err := flock(f, syscall.LOCK_EX); err != nil {
		return memory{}, err
	}
	bytes, err := mapFile(f, l.size)
	if err != nil {
		return memory{}, err // With no mapping, closing the file unlocks it.
	}
	// A mapping is page-aligned, and the core is told its true size.
	start, size := unsafe.Pointer(unsafe.SliceData(bytes)), uintptr(len(bytes))
	status := l.open(start, size, now)
	if status == abi.ErrBusy {
		status = l.init(start, size, now)
	}
	err = flock(f, syscall.LOCK_UN) // The mapping would keep the lock after the file is closed.
	if status != abi.OK {
		err = &os.PathError{Op: "open", Path: f.Name(), Err: errorOf(status)}
	}
	if err != nil {
		unmap(bytes)
		return memory{}, err
	}
	m := &mapping{bytes}
	runtime.AddCleanup(m, unmap, m.bytes)
	return memory{start, m}, nil
}

// mapFile maps all of f, after giving it size bytes of zeros if it is empty.
func mapFile(f *os.File, size uintptr) ([]byte, error) {
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	length := info.Size()
	if length == 0 {
		length = int64(size)
		if err := fill(f, length); err != nil {
			_ = f.Truncate(0) // So that the next opener tries again. The error in hand is the one that matters.
			return nil, err
		}
	}
	bytes, err := syscall.Mmap(int(f.Fd()), 0, int(length), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	if err != nil {
		return nil, &os.PathError{Op: "mmap", Path: f.Name(), Err: err}
	}
	return bytes, nil
}

// fill sizes f in one step, in case the process dies. It then writes the zeros, because a hole would get
// its storage in the middle of a decision, which is a SIGBUS if the file system is full.
func fill(f *os.File, length int64) error {
	err := f.Truncate(length)
	zeros := make([]byte, min(length, 64<<10))
	for ; length > 0 && err == nil; length -= int64(len(zeros)) {
		_, err = f.Write(zeros[:min(length, int64(len(zeros)))])
	}
	return err
}

func flock(f *os.File, how int) error {
	for {
		switch err := syscall.Flock(int(f.Fd()), how); err {
		case nil:
			return nil
		case syscall.EINTR:
		default:
			return &os.PathError{Op: "flock", Path: f.Name(), Err: err}
		}
	}
}
