//go:build !pawl_cgo && linux && (amd64 || arm64)

package abi

import "unsafe"

// TryAcquireClaims is TryAcquireAll for claims that point into Go's memory.
// A stack cannot move during a direct call, so they need no pinning.
func TryAcquireClaims(claims []Claim, nowNs uint64, index *uintptr, out *Decision) Status {
	return TryAcquireAll(unsafe.SliceData(claims), uintptr(len(claims)), nowNs, index, out)
}
