//go:build !(!purego && (amd64 || arm64) && !android && !ios && cgo && ((linux && pawl_cgo) || darwin))

package abi

import "unsafe"

// TryAcquireClaims is TryAcquireAll for claims that point into Go's memory.
// Only cgo needs them pinned.
func TryAcquireClaims(claims []Claim, nowNs uint64, index *uintptr, out *Decision) Status {
	return TryAcquireAll(unsafe.SliceData(claims), uintptr(len(claims)), nowNs, index, out)
}
