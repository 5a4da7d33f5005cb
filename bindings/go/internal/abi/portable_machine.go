//go:build !(!purego && (amd64 || arm64) && !android && !ios && linux && !pawl_cgo && !go1.28) && !(!purego && (amd64 || arm64) && !android && !ios && cgo && ((linux && pawl_cgo) || darwin))

package abi

import (
	"encoding/binary"
	"math"
	"math/bits"
	"sync/atomic"
	"unsafe"
)

// This file is the memory of the code in portable_core.go.
//
// Each pointer that a call is given starts a region, and the core's address is a region and an offset in it. So state
// and keys are reached in place, and Go's stacks are free to move. Like the machine code, it checks no bounds.

// A machine runs one call. It lives on the caller's stack, where the pointers of its regions follow it.
// Region 0 is the library's data, and the last region is the stack.
//
// Go zeroes a stack before it is used. So a machine's is small, and a function that needs more starts another machine.
type machine struct{ stackPointer, regionCount int64 }

// start takes the last of so many regions as a stack of size bytes.
func (m *machine) start(regions int, size int64) {
	m.stackPointer, m.regionCount = address(regions-1)+size, int64(regions)
}

// From the top, an address has the place of its region's pointer, a bit that is set, and a signed offset.
// The bit takes the borrow when the compiler counts from just before a region.
const (
	offsetBits  = 47
	regionShift = offsetBits + 1
	offsetShift = bits.UintSize / 64 * (64 - offsetBits) // On a 32-bit port, int has only bits of the offset.
)

func address(region int) int64 { return int64(region*bits.UintSize/8)<<regionShift | 1<<offsetBits }

// addressIf gives null for a pointer that is nil.
func addressIf(present bool, region int) int64 {
	if present {
		return address(region)
	}
	return 0
}

func (m *machine) region(i int) unsafe.Pointer { return m.at(address(i), 0) }

// at is one expression, because Go inlines only the smallest functions into large ones.
func (m *machine) at(address int64, offset int) unsafe.Pointer {
	return unsafe.Add(*(*unsafe.Pointer)(unsafe.Add(unsafe.Pointer(m), 16+uintptr(uint64(address)>>regionShift))),
		int(address)<<offsetShift>>offsetShift+offset)
}

// dataRegion has the library's constants, and the counter that gives each bucket its id.
var dataRegion = func() unsafe.Pointer {
	start := unsafe.Pointer(new([dataEnd / 8]atomic.Uint64))
	copy((*[dataEnd]byte)(start)[dataStart:], dataText)
	return start
}()

// zeros starts small arrays. On 386, Go copies them several times as fast as it zeroes them.
var zeros [128]byte

// regionFor finds p's region, or else the next one. Two claims on one limiter must give the core one address.
func regionFor(regions []unsafe.Pointer, p unsafe.Pointer) int {
	region := 0
	for region < len(regions) && regions[region] != p {
		region++
	}
	return region
}

// itemsAt leaves a null array for the core to refuse.
func itemsAt[T any](first *T, count uintptr) []T {
	if first == nil {
		return nil
	}
	return unsafe.Slice(first, count)
}

// roomFor allocates only if room is too small.
func roomFor(room []byte, size int) unsafe.Pointer {
	if size > len(room) {
		room = make([]byte, size)
	}
	return unsafe.Pointer(&room[0])
}

// addressable gives 0 for a size that this port cannot have, as the core does for one that no port can.
func addressable(size int64) uintptr {
	if uint64(size) > math.MaxInt {
		return 0
	}
	return uintptr(size)
}

// The words of a limiter are in the processor's byte order, as they are for C and Rust. Nothing else touches them.

// word hides p from escape analysis. On 32-bit ports and in older releases, sync/atomic is not declared to keep no
// pointer, which would put every region of every call on the heap.
func word(p unsafe.Pointer) *uint64 {
	hidden := uintptr(p)
	return *(**uint64)(unsafe.Pointer(&hidden))
}

// compareExchange returns what the word held, which is seen only if it was swapped.
func compareExchange(p *uint64, seen, next uint64) uint64 {
	for !atomic.CompareAndSwapUint64(p, seen, next) {
		if found := atomic.LoadUint64(p); found != seen {
			return found
		}
	}
	return seen
}

// All other memory is little-endian, may be unaligned, and belongs to one call. The race detector would check it a
// byte at a time.

//go:norace
//go:nocheckptr
func load16(p unsafe.Pointer) uint16 { return binary.LittleEndian.Uint16((*[2]byte)(p)[:]) }

//go:norace
//go:nocheckptr
func load32(p unsafe.Pointer) uint32 { return binary.LittleEndian.Uint32((*[4]byte)(p)[:]) }

//go:norace
//go:nocheckptr
func load64(p unsafe.Pointer) uint64 {
	if bits.UintSize == 32 { // There Go would move a word of 64 bits a byte at a time.
		return uint64(load32(p)) | uint64(load32(unsafe.Add(p, 4)))<<32
	}
	return binary.LittleEndian.Uint64((*[8]byte)(p)[:])
}

//go:norace
//go:nocheckptr
func store16(p unsafe.Pointer, value uint16) { binary.LittleEndian.PutUint16((*[2]byte)(p)[:], value) }

//go:norace
//go:nocheckptr
func store32(p unsafe.Pointer, value uint32) { binary.LittleEndian.PutUint32((*[4]byte)(p)[:], value) }

//go:norace
//go:nocheckptr
func store64(p unsafe.Pointer, value uint64) {
	if bits.UintSize == 32 {
		store32(p, uint32(value))
		store32(unsafe.Add(p, 4), uint32(value>>32))
	} else {
		binary.LittleEndian.PutUint64((*[8]byte)(p)[:], value)
	}
}

// These find a carry by comparing. On arm64, Go 1.27 cannot compile a choice that rests on the carry of bits.Add64.

func i64_add_wide(x, y int64) (low, high int64) {
	if low = x + y; uint64(low) < uint64(x) {
		high = 1
	}
	return low, high
}

func i64_add128(xLow, xHigh, yLow, yHigh int64) (low, high int64) {
	low, carry := i64_add_wide(xLow, yLow)
	return low, xHigh + yHigh + carry
}

func i64_sub128(xLow, xHigh, yLow, yHigh int64) (low, high int64) {
	if high = xHigh - yHigh; uint64(xLow) < uint64(yLow) {
		high--
	}
	return xLow - yLow, high
}

// An empty range may start just past its region, where no Go pointer may point.

func (m *machine) memoryCopy(to, from, size int64) {
	if size != 0 {
		copy(unsafe.Slice((*byte)(m.at(to, 0)), size), unsafe.Slice((*byte)(m.at(from, 0)), size))
	}
}

func (m *machine) memoryZero(to, size int64) {
	if size != 0 {
		clear(unsafe.Slice((*byte)(m.at(to, 0)), size))
	}
}
