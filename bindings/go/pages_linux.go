package pawl

import "syscall"

const hugePage = 2 << 20

// preferHugePages is for tables: keys land all over one, so with small pages most lookups also miss the TLB.
func preferHugePages(memory []byte) {
	if len(memory) >= hugePage { // Go starts so large an allocation on a page.
		_ = syscall.Madvise(memory, syscall.MADV_HUGEPAGE) // It is only advice.
	}
}
