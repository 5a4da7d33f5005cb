//go:build unix

package core

import (
	"math"
	"syscall"
)

// mostSpareBytes is how far a default table may grow. It costs only address space, of which a 32-bit port has little.
const mostSpareBytes = min(defaultMaxBytes, math.MaxInt>>4+1)

// mapZeros returns private memory outside Go's heap.
func mapZeros(size int) ([]byte, error) {
	return syscall.Mmap(-1, 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON|mapOnDemand)
}

func unmap(memory []byte) error { return syscall.Munmap(memory) }
