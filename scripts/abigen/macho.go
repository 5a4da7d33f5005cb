package main

import (
	"debug/macho"
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"
)

// macOS runs the same image as Linux. Apple's calling conventions differ in x18, which the proof
// keeps clear, in arm64's stack arguments, which start at the ninth, and in narrow results.

// fitsApple refuses a result that Apple's callers would expect to have been extended to 32 bits.
func (h *header) fitsApple() error {
	for _, f := range h.functions {
		if f.result != nil && !f.result.pointer && f.result.size < 4 {
			return fmt.Errorf("%s: for macOS, a result must have at least 32 bits", f.cName)
		}
	}
	return nil
}

func machoSymbol(cName string) string { return "_" + cName }

// machoObject wraps the image as one section of text with no relocations. It does not set
// MH_SUBSECTIONS_VIA_SYMBOLS, so a linker must keep that section whole and in order.
func (img *image) machoObject(a arch) []byte {
	const (
		definedExternal  = 0x0f        // N_SECT | N_EXT
		instructions     = 0x8000_0400 // S_ATTR_PURE_INSTRUCTIONS | S_ATTR_SOME_INSTRUCTIONS
		loadBuildVersion = 0x32
		macOS, version11 = 1, 11 << 16
	)
	names := []byte{0}
	var symbols []macho.Nlist64
	for _, e := range img.functions() {
		symbols = append(symbols, macho.Nlist64{Name: uint32(len(names)), Type: definedExternal, Sect: 1, Value: e.Value})
		names = append(names, machoSymbol(e.Name)+"\x00"...)
	}
	text, names := padded(img.bytes), padded(names)
	size, count := uint64(len(text)), uint32(len(symbols))

	segment := macho.Segment64{Cmd: macho.LoadCmdSegment64, Memsz: size, Filesz: size, Maxprot: 7, Prot: 7, Nsect: 1}
	section := macho.Section64{Size: size, Align: uint32(bits.TrailingZeros(imageAlignment)), Flags: instructions}
	copy(section.Name[:], "__text")
	copy(section.Seg[:], "__TEXT")
	version := [6]uint32{loadBuildVersion, 24, macOS, version11}
	table := macho.SymtabCmd{Cmd: macho.LoadCmdSymtab, Len: 24, Nsyms: count, Strsize: uint32(len(names))}
	kinds := macho.DysymtabCmd{Cmd: macho.LoadCmdDysymtab, Len: 80, Nextdefsym: count, Iundefsym: count}

	segment.Len = uint32(binary.Size(segment) + binary.Size(section))
	head := macho.FileHeader{
		Magic: macho.Magic64, Cpu: a.machoCPU, SubCpu: a.machoSubtype, Type: macho.TypeObj,
		Ncmd: 4, Cmdsz: segment.Len + version[1] + table.Len + kinds.Len,
	}
	start := padded(encode(head))
	section.Offset = uint32(len(start)) + head.Cmdsz
	segment.Offset = uint64(section.Offset)
	table.Symoff = section.Offset + uint32(size)
	table.Stroff = table.Symoff + uint32(binary.Size(symbols))
	return slices.Concat(start, encode(segment), encode(section), encode(version), encode(table), encode(kinds), text, encode(symbols), names)
}

// machoArchive is in the BSD format, with the index and the 8-aligned members that Apple's linker
// demands and GNU ar does not write.
func (img *image) machoArchive(a arch) []byte {
	const magic, nameSize = "!<arch>\n", 12
	member := func(name string, data []byte) []byte {
		head := fmt.Appendf(nil, "#1/%-13d%-12d%-6d%-6d%-8o%-10d`\n", nameSize, 0, 0, 0, 0o644, nameSize+len(data))
		return slices.Concat(head, []byte(name), make([]byte, nameSize-len(name)), data)
	}
	index := func(objectOffset int) []byte {
		var entries []uint32
		var names []byte
		for _, e := range img.exports {
			entries = append(entries, uint32(len(names)), uint32(objectOffset))
			names = append(names, machoSymbol(e.Name)+"\x00"...)
		}
		names = padded(names)
		return member("__.SYMDEF", slices.Concat(encode(uint32(binary.Size(entries))), encode(entries), encode(uint32(len(names))), names))
	}
	return slices.Concat([]byte(magic), index(len(magic)+len(index(0))), member("pawl.o", img.machoObject(a)))
}
