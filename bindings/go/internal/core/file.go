package core

import (
	"os"
	"runtime"
	"syscall"
	"unsafe"

	"example.com/pawl/internal/abi"
)

// mapping is a mapped file. It is unmapped once this value is unreachable.
type mapping struct{ bytes []byte }

// unmap drops its error: munmap fails only for a range that is not a mapping.
func unmap(bytes []byte) { _ = syscall.Munmap(bytes) }

// openFile creates the state in a file, or attaches to it. A process that dies loses its flock. So
// whoever has the lock and finds the state half created knows that the creator is dead, and starts again.
func (s *spec) openFile(path string, now uint64) (unsafe.Pointer, *mapping, error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, nil, err
	}
	defer f.Close()
	if err := flock(f, syscall.LOCK_EX); err != nil {
		return nil, nil, err
	}
	bytes, err := mapFile(f, s.size)
	if err != nil {
		return nil, nil, err // With no mapping, closing the file unlocks it.
	}
	// A mapping is page-aligned, and the core is told its true size.
	start, size := unsafe.Pointer(unsafe.SliceData(bytes)), uintptr(len(bytes))
	status := s.open(start, size, now)
	if status == abi.ErrBusy {
		status = s.overwrite(start, size, now)
	}
	err = flock(f, syscall.LOCK_UN) // The mapping would keep the lock after the file is closed.
	if status != abi.OK {
		err = &os.PathError{Op: "open", Path: f.Name(), Err: errorOf(status)}
	}
	if err != nil {
		unmap(bytes)
		return nil, nil, err
	}
	m := &mapping{bytes}
	runtime.AddCleanup(m, unmap, m.bytes)
	return start, m, nil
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
