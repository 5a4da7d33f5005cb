package main

import (
	"bytes"
	"debug/macho"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Go's linker indexes text in steps of 256 bytes, and fails if one of them belongs to no function.
const longInternal = "g: ret; .balign 4; .fill 8192,1,0xcc"

func TestGoLinksAnImageThatStartsWithNoExport(t *testing.T) {
	objects, out := t.TempDir(), t.TempDir()
	assembleAfter(t, amd64, objects, longInternal, "jmp g")
	assembleAfter(t, arm64, objects, longInternal, "b g")
	write(t, filepath.Join(objects, "pawl.h"), "void pawl_f(void);")
	write(t, filepath.Join(objects, "wasm.go.txt"), moduleOf("func Xpawl_f() {\n}")) // It is not built here.
	write(t, filepath.Join(out, "exports.txt"), "pawl_f")
	if err := generate(filepath.Join(objects, "pawl.h"), objects, out, arches); err != nil {
		t.Fatal(err)
	}
	write(t, filepath.Join(out, "go.mod"), "module abi\ngo 1.25\n")
	write(t, filepath.Join(out, "f_test.go"), "package abi\nimport \"testing\"\nfunc TestF(*testing.T) { F() }")
	t.Setenv("CGO_ENABLED", "0")
	if output, err := run("go", "test", "-C", out, "-vet=off"); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

// The image has no relocations, so it breaks if a linker drops or moves any part of it.
func TestMachOArchiveLinksWhole(t *testing.T) {
	for _, c := range []struct {
		arch            arch
		appleName, code string
	}{{amd64, "x86_64", "jmp g"}, {arm64, "arm64", "b g"}} {
		dir := t.TempDir()
		img, err := linkImage(assembleAfter(t, c.arch, dir, longInternal, c.code), onlyF)
		if err != nil {
			t.Fatal(err)
		}
		archive, program := filepath.Join(dir, "libpawl.a"), filepath.Join(dir, "program")
		write(t, archive, string(img.machoArchive(c.arch)))
		if _, err := run(os.Getenv("LLD"), "-flavor", "darwin", "-arch", c.appleName, "-platform_version", "macos", "11", "11",
			"-fatal_warnings", "-dead_strip", "-e", "_pawl_f", "-o", program, archive); err != nil {
			t.Fatal(err)
		}
		file, err := macho.Open(program)
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		section := file.Section("__text")
		if text, err := section.Data(); err != nil || !bytes.HasPrefix(text, img.bytes) || section.Addr%imageAlignment != 0 {
			t.Errorf("%s: the text at %#x is not the aligned image: %v", c.appleName, section.Addr, err)
		}
		var entry uint64
		for _, s := range file.Symtab.Syms {
			if s.Name == "_pawl_f" {
				entry = s.Value
			}
		}
		if want := section.Addr + img.exports[0].Value; entry != want {
			t.Errorf("%s: pawl_f is at %#x; want %#x", c.appleName, entry, want)
		}
	}
}

func TestImageHoldsOnlyWhatItsExportsReach(t *testing.T) {
	object := assemble(t, amd64, t.TempDir(), `ret; .section .text.g,"ax"; .globl pawl_g; pawl_g: .fill 4096,1,0x90; ret`)
	if img, err := linkImage(object, onlyF); err != nil || len(img.bytes) != 1 || len(img.exports) != 1 {
		t.Errorf("got %+v, %v; want one export of one byte", img, err)
	}
	if _, err := linkImage(object, []string{"pawl_f", "pawl_h"}); err == nil || !strings.Contains(err.Error(), "lacks pawl_h") {
		t.Errorf("got %v; want an error that names the missing export", err)
	}
}

func TestNarrowResultIsRefused(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "pawl.h"), "uint8_t pawl_f(void);")
	write(t, filepath.Join(dir, "exports.txt"), "pawl_f")
	if err := generate(filepath.Join(dir, "pawl.h"), dir, dir, arches); err == nil || !strings.Contains(err.Error(), "32 bits") {
		t.Errorf("got %v; want a refusal", err)
	}
}
