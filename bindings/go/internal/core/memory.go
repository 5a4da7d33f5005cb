package core

import (
	"fmt"
	"os"
	"runtime"
	"unsafe"

	"example.com/pawl/internal/abi"
)

// largestHeapTable is the size in bytes over which a table is mapped. The collector would count all its spare room as
// live, and let as much garbage pile up again.
const largestHeapTable = 16 << 10

// spec is a limiter, a table or a set of permits that has been checked and sized, but has no memory yet.
type spec struct {
	config   abi.TableConfig // Of a limiter or permits, only the quota and MaxLog count.
	isTable  bool
	size     uintptr // In private memory. The core sizes a file.
	hugePart uintptr // The bytes at its start that are better in huge pages.
}

// mapping owns memory outside Go's heap, which is unmapped once this value is unreachable.
type mapping struct{ region }

// region is mapped memory, and the file that is kept open for its lock, if there is one.
type region struct {
	bytes []byte
	file  *os.File
}

func own(r region) *mapping {
	m := &mapping{r}
	runtime.SetFinalizer(m, (*mapping).free)
	return m
}

// hasOwnDate says whether m is a file of format 2, to which the core gives its date. Only those are kept open.
func (m *mapping) hasOwnDate() bool { return m != nil && m.file != nil }

// free drops its errors: unmap fails only for a range that is not a mapping, and close has nothing left to write.
func (r region) free() {
	if r.bytes != nil {
		_ = unmap(r.bytes)
	}
	if r.file != nil {
		_ = r.file.Close()
	}
}

// allocate creates the state in private memory, whose pages stay untouched until they are used.
func (s *spec) allocate(now uint64) (unsafe.Pointer, *mapping, error) {
	if !s.isTable || s.size <= largestHeapTable {
		// The words are 8-aligned and hold no pointers, as the core needs.
		start := unsafe.Pointer(unsafe.SliceData(make([]uint64, (s.size+7)/8)))
		return start, nil, errorOf(s.create(start, now))
	}
	bytes, err := mapZeros(int(s.size))
	if err != nil {
		return nil, nil, fmt.Errorf("%w: mapping %d bytes: %w", errorOf(abi.ErrTooLarge), s.size, err)
	}
	choosePages(bytes, s.hugePart)
	start, m := unsafe.Pointer(&bytes[0]), own(region{bytes: bytes})
	status := s.create(start, now)
	return start, m, errorOf(status)
}

// create needs size aligned bytes of zeros.
func (s *spec) create(start unsafe.Pointer, now uint64) Status {
	if s.isTable {
		return abi.TableOpen((*abi.Table)(start), s.size, &s.config, now)
	}
	return abi.LimiterOpen((*abi.Limiter)(start), s.size, &s.config.Quota, now)
}

// whyNoSize asks the core why it gave a size of 0, by trying to create the state.
func (s spec) whyNoSize() error {
	s.size = 1 << 10 // Enough for any header, so that the complaint is about the configuration.
	_, _, err := s.allocate(0)
	return err
}
