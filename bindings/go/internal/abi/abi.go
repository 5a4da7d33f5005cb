// Package abi is pawl's C ABI as Go functions, generated from pawl.h.
//
// Each function is an assembly stub that calls the library on the goroutine's own stack, a call through
// cgo, or a call to the library's translation into Go: see docs/go-transports.md. In each case no argument
// escapes to the heap, and the library keeps no pointer. A direct call cannot be preempted, so callers
// must keep its work short.
package abi

import "unsafe"

// staticText views a C string in the library's read-only data, which lasts as long as the program.
func staticText(start *byte) string {
	n := 0
	for *(*byte)(unsafe.Add(unsafe.Pointer(start), n)) != 0 {
		n++
	}
	return unsafe.String(start, n)
}
