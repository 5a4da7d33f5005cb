//go:build !race

package abi

import "unsafe"

// RaceRelease does nothing without the race detector.
func RaceRelease(unsafe.Pointer) {}

// RaceAcquire does nothing without the race detector.
func RaceAcquire(unsafe.Pointer) {}
