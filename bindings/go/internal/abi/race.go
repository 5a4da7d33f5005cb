//go:build race

package abi

import (
	"runtime"
	"unsafe"
)

// Race says whether this build has the race detector.
const Race = true

// RaceRelease tells the race detector, which cannot see the library's atomics, that what came
// before it happens before every later RaceAcquire of p. Call it before the library releases.
func RaceRelease(p unsafe.Pointer) { runtime.RaceReleaseMerge(p) }

// RaceAcquire is the other half of RaceRelease. Call it after the library has granted.
func RaceAcquire(p unsafe.Pointer) { runtime.RaceAcquire(p) }
