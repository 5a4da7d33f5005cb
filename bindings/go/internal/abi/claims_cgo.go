//go:build !purego && (amd64 || arm64) && !android && !ios && cgo && ((linux && pawl_cgo) || darwin)

package abi

import (
	"runtime"
	"unsafe"
)

// TryAcquireClaims is TryAcquireAll for claims that point into Go's memory.
// cgo allows pointers inside an argument only if they are pinned. Pin ignores nil and mapped memory.
func TryAcquireClaims(claims []Claim, nowNs uint64, index *uintptr, out *Decision) Status {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	for i := range claims {
		c := &claims[i]
		if c.KeyLen == 0 {
			c.Key = nil // An empty string may point anywhere.
		}
		pinner.Pin(c.Limiter)
		pinner.Pin(c.Permits)
		pinner.Pin(c.Table)
		pinner.Pin(c.Key)
	}
	return TryAcquireAll(unsafe.SliceData(claims), uintptr(len(claims)), nowNs, index, out)
}
