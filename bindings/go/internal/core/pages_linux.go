package core

import (
	"syscall"
	"unsafe"
)

const hugePage = 2 << 20

// preferHugePages is for tables: keys land all over one, so with small pages most lookups also miss the TLB.
func preferHugePages(memory []byte) {
	if len(memory) >= hugePage {
		toNextPage := -uintptr(unsafe.Pointer(&memory[0])) % uintptr(syscall.Getpagesize()) // Only the address is used.
		_ = syscall.Madvise(memory[toNextPage:], syscall.MADV_HUGEPAGE)                     // It is only advice.
	}
}
