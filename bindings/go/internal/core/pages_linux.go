package core

import "syscall"

const (
	hugePage    = 2 << 20
	mapOnDemand = syscall.MAP_NORESERVE // Pages that are never touched need no swap.
)

// choosePages asks for huge pages in the first hugePart bytes of a new table, and forbids them in the rest.
// Keys land all over a table. So with small pages most lookups miss the TLB, and with huge ones a few keys touch it all.
func choosePages(memory []byte, hugePart uintptr) {
	_ = syscall.Madvise(memory, syscall.MADV_NOHUGEPAGE) // Both are only advice.
	if hugePart >= hugePage {
		_ = syscall.Madvise(memory[:hugePart], syscall.MADV_HUGEPAGE)
	}
}
