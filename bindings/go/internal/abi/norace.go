//go:build !race

package abi

import "unsafe"

// Race says whether this build has the race detector.
const Race = false

// RaceRelease does nothing without the race detector.
func RaceRelease(unsafe.Pointer) {}

// RaceAcquire does nothing without the race detector.
func RaceAcquire(unsafe.Pointer) {}
