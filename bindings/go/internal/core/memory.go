package core

import (
	"unsafe"

	"example.com/pawl/internal/abi"
)

// spec is a limiter, a table or a set of permits that has been checked and sized, but has no memory yet.
type spec struct {
	size      uintptr
	quota     Quota            // Of a limiter, or of permits.
	table     *abi.TableConfig // Nil for those.
	hugePages bool
}

// allocate creates the state in Go's heap, whose pages stay untouched until they are used.
func (s *spec) allocate(now uint64) (unsafe.Pointer, error) {
	// The words are 8-aligned and hold no pointers, as the core needs.
	start := unsafe.Pointer(unsafe.SliceData(make([]uint64, (s.size+7)/8)))
	if s.hugePages {
		preferHugePages(unsafe.Slice((*byte)(start), s.size))
	}
	return start, errorOf(s.open(start, s.size, now))
}

// open needs size aligned bytes of zeros, or of the same state. The core checks which.
func (s *spec) open(start unsafe.Pointer, size uintptr, now uint64) Status {
	switch {
	case s.table != nil:
		return abi.TableOpen((*abi.Table)(start), size, s.table, now)
	case s.quota.Algorithm != abi.PermitsConst:
		return abi.LimiterOpen((*abi.Limiter)(start), size, &s.quota, now)
	case size < s.size: // The call for permits takes no size, so the core cannot check it.
		return abi.ErrTooSmall
	}
	return abi.PermitsOpen((*abi.Permits)(start), uint32(s.quota.Limit))
}

// overwrite is for memory that open found half created. Its time grows with the size.
func (s *spec) overwrite(start unsafe.Pointer, size uintptr, now uint64) Status {
	switch {
	case s.table != nil:
		return abi.TableInit((*abi.Table)(start), size, s.table, now)
	case s.quota.Algorithm != abi.PermitsConst:
		return abi.LimiterInit((*abi.Limiter)(start), size, &s.quota, now)
	}
	return abi.PermitsInit((*abi.Permits)(start), uint32(s.quota.Limit))
}

// whyNoSize asks the core why it gave a size of 0, by trying to create the state.
func (s spec) whyNoSize() error {
	s.size = 1 << 10 // Enough for any header, so that the complaint is about the configuration.
	_, err := s.allocate(0)
	return err
}
