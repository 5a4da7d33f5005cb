//go:build !unix && !windows

package core

import (
	"errors"
	"math"
	"unsafe"
)

// mostSpareBytes is how far a default table may grow. All of it is allocated at once.
const mostSpareBytes = 128 << 20

// mapZeros falls back on Go's heap, since these ports have no mappings. Words are 8-aligned, as the core needs.
func mapZeros(size int) ([]byte, error) {
	if size > math.MaxInt32 { // On wasm an int has 64 bits, but memory does not.
		return nil, errors.New("this port has no room for 2 GiB")
	}
	return unsafe.Slice((*byte)(unsafe.Pointer(&make([]uint64, size/8+1)[0])), size), nil
}

// unmap leaves the memory to the collector.
func unmap([]byte) error { return nil }
