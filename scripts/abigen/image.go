package main

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// An image is the chosen exports, with the code and constants that they reach, as bytes that run at
// any aligned address. Go's own linker gets some relocations wrong silently, so it is given none.
type image struct {
	path    string // the same bytes as an executable linked at address 0
	machine elf.Machine
	bytes   []byte
	exports []elf.Symbol
}

const imageAlignment = 32 // the most that Go's linker gives to text on amd64

const linkerScript = `SECTIONS {
  . = %#x;
  .text : { *(.text .text.*) }
  .rodata : { *(.rodata .rodata.*) }
  /DISCARD/ : { *(.eh_frame .note.*) }
}`

// linkImage links the object at two addresses that share only their alignment. If the bytes are
// the same, none of them depends on an address, or even on the offset within a page.
func linkImage(object string, exports []string) (*image, error) {
	img, err := linkAt(object, exports, 0)
	if err != nil {
		return nil, err
	}
	moved, err := linkAt(object, exports, 0x5555_5000+0x55*imageAlignment)
	if err != nil {
		return nil, err
	}
	for i := range max(len(img.bytes), len(moved.bytes)) {
		if i >= min(len(img.bytes), len(moved.bytes)) || img.bytes[i] != moved.bytes[i] {
			return nil, fmt.Errorf("needs relocation: byte %#x of %s depends on its address", i, img.path)
		}
	}
	return img, nil
}

func linkAt(object string, exports []string, base uint64) (*image, error) {
	img := &image{path: fmt.Sprintf("%s.at-%x", object, base)}
	script := img.path + ".ld"
	if err := os.WriteFile(script, fmt.Appendf(nil, linkerScript, base), 0o644); err != nil {
		return nil, err
	}
	args := []string{"-flavor", "gnu", "--entry=0", "--gc-sections", "-T", script, "-o", img.path, object}
	for _, name := range exports {
		args = append(args, "--undefined="+name)
	}
	if _, err := run(os.Getenv("LLD"), args...); err != nil {
		return nil, err
	}
	file, err := elf.Open(img.path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	img.machine = file.Machine
	for _, s := range file.Sections {
		if s.Flags&elf.SHF_ALLOC == 0 || s.Size == 0 {
			continue
		}
		if s.Flags&elf.SHF_WRITE != 0 || s.Name != ".text" && s.Name != ".rodata" {
			return nil, fmt.Errorf("has writable data or stored addresses, in section %s", s.Name)
		}
		data, err := s.Data()
		if err != nil {
			return nil, err
		}
		padding := make([]byte, int(s.Addr-base)-len(img.bytes))
		img.bytes = slices.Concat(img.bytes, padding, data)
	}
	symbols, err := file.Symbols()
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(slices.Values(exports)) {
		i := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == name && s.Section != elf.SHN_UNDEF })
		if i < 0 {
			return nil, fmt.Errorf("the library lacks %s", name)
		}
		img.exports = append(img.exports, symbols[i])
	}
	return img, nil
}

// directSymbol keeps the .syso, which Go links under either transport, from clashing with an archive.
func directSymbol(cName string) string { return "go_" + cName }

// functions is the exports, and a name for any code before the first: Go's linker fails on text
// that starts with no function.
func (img *image) functions() []elf.Symbol {
	first := uint64(len(img.bytes))
	for _, e := range img.exports {
		first = min(first, e.Value)
	}
	if first == 0 {
		return img.exports
	}
	return append([]elf.Symbol{{Name: "pawl_internals", Size: first}}, img.exports...)
}

// object wraps the image as a relocatable ELF file with one section of text and no relocations.
func (img *image) object(symbolName func(cName string) string) []byte {
	names := []byte{0}
	name := func(s string) uint32 {
		names = append(append(names, s...), 0)
		return uint32(len(names) - len(s) - 1)
	}
	const text, stringTable = 1, 4 // section numbers
	symbols := []elf.Sym64{{}}
	for _, e := range img.functions() {
		symbols = append(symbols, elf.Sym64{
			Name: name(symbolName(e.Name)), Info: elf.ST_INFO(elf.STB_GLOBAL, elf.STT_FUNC),
			Other: uint8(elf.STV_HIDDEN), Shndx: text, Value: e.Value, Size: e.Size,
		})
	}
	sections := []elf.Section64{
		{},
		{Name: name(".text"), Type: uint32(elf.SHT_PROGBITS), Flags: uint64(elf.SHF_ALLOC | elf.SHF_EXECINSTR), Addralign: imageAlignment},
		{Name: name(".note.GNU-stack"), Type: uint32(elf.SHT_PROGBITS), Addralign: 1}, // the stack is not executable
		{Name: name(".symtab"), Type: uint32(elf.SHT_SYMTAB), Link: stringTable, Info: 1, Addralign: 8, Entsize: elf.Sym64Size},
		{Name: name(".strtab"), Type: uint32(elf.SHT_STRTAB), Addralign: 1},
	}
	head := elf.Header64{
		Ident: [16]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)},
		Type:  uint16(elf.ET_REL), Machine: uint16(img.machine), Version: uint32(elf.EV_CURRENT),
		Ehsize: 64, Shoff: 64, Shentsize: 64, Shnum: uint16(len(sections)), Shstrndx: stringTable,
	}
	start := binary.Size(head) + binary.Size(sections)
	var body []byte
	for i, data := range [][]byte{img.bytes, nil, encode(symbols), names} {
		sections[i+1].Off, sections[i+1].Size = uint64(start+len(body)), uint64(len(data))
		body = append(body, padded(data)...)
	}
	return slices.Concat(encode(head), encode(sections), body)
}

// archive gives cgo the same machine code as the direct call, under its C names.
func (img *image) archive(a arch, scratch string) ([]byte, error) {
	member, archive := filepath.Join(scratch, "pawl.o"), filepath.Join(scratch, a.name+".a")
	if err := os.WriteFile(member, img.object(func(cName string) string { return cName }), 0o644); err != nil {
		return nil, err
	}
	if _, err := run(a.binutils+"ar", "rcsD", archive, member); err != nil {
		return nil, err
	}
	return os.ReadFile(archive)
}

// padded fills data with zeros up to a multiple of 8 bytes.
func padded(data []byte) []byte { return slices.Concat(data, make([]byte, -len(data)&7)) }

func encode(fixedSize any) []byte {
	var out bytes.Buffer
	if err := binary.Write(&out, binary.LittleEndian, fixedSize); err != nil {
		panic(err)
	}
	return out.Bytes()
}
