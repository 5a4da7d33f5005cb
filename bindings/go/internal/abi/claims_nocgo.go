//go:build !(!purego && (amd64 || arm64) && !android && !ios && cgo && ((linux && pawl_cgo) || darwin))

package abi

import "unsafe"

// TryAcquireClaims is TryAcquireAll, or TryAcquireAllSince, for claims that point into Go's memory.
// Only cgo needs them pinned.
func TryAcquireClaims(claims []Claim, sinceOrNil *uint64, nowNs uint64, index *uintptr, out *Decision) Status {
	if sinceOrNil != nil {
		return TryAcquireAllSince(unsafe.SliceData(claims), uintptr(len(claims)), sinceOrNil, nowNs, index, out)
	}
	return TryAcquireAll(unsafe.SliceData(claims), uintptr(len(claims)), nowNs, index, out)
}
