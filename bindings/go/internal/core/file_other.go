//go:build !((linux || darwin || dragonfly || freebsd || netbsd || openbsd) && !mips && !mipsle && (!arm || arm.7))

package core

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"
)

// openFile fails. These ports lack flock, or make 64-bit atomics of a lock that other processes cannot see.
func (s *spec) openFile(string, uint64, uint64) (unsafe.Pointer, *mapping, error) {
	return nil, nil, fmt.Errorf("pawl: a shared file needs flock and the processor's own 64-bit atomics, "+
		"and this build for %s/%s lacks one of them: %w", runtime.GOOS, runtime.GOARCH, errors.ErrUnsupported)
}
