//go:build !linux

package core

// mapOnDemand is a flag of mmap that only Linux needs.
const mapOnDemand = 0

// choosePages has no advice to give.
func choosePages([]byte, uintptr) {}
