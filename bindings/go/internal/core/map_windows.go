package core

import (
	"syscall"
	"unsafe"
)

// mostSpareBytes is how far a default table may grow. Windows commits all of it at once.
const mostSpareBytes = 128 << 20

// mapZeros returns private memory outside Go's heap, as a view of the paging file.
func mapZeros(size int) ([]byte, error) {
	section, err := syscall.CreateFileMapping(syscall.InvalidHandle, nil, syscall.PAGE_READWRITE,
		uint32(uint64(size)>>32), uint32(size), nil)
	if err != nil {
		return nil, err
	}
	defer syscall.CloseHandle(section) // The view keeps the memory.
	address, err := syscall.MapViewOfFile(section, syscall.FILE_MAP_WRITE, 0, 0, uintptr(size))
	if err != nil {
		return nil, err
	}
	// The address is outside Go's heap, so it can pass through an integer.
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&address)), size), nil
}

func unmap(memory []byte) error { return syscall.UnmapViewOfFile(uintptr(unsafe.Pointer(&memory[0]))) }
