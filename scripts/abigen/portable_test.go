package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// moduleOf imitates the output of wasm2go, around some functions.
func moduleOf(functions string) string {
	return `package w
func New() *Module {
	memory_init(m.memory, data0, uint64(16), 0, len(data0))
	m.___stack_pointer = int64(32)
}
const data0 = "text"
` + functions
}

// frameOfSize is the start of a function with a frame at v9.
func frameOfSize(size int) string {
	return fmt.Sprintf("var v9 int64\nt0 := m.___stack_pointer\nv9 = t0 - int64(%d)\nm.___stack_pointer = v9\n", size)
}

// For each item, pawl_f adds the byte at its key to its n, by way of a routine with a stack of its own.
const (
	itemsHeader = `typedef struct pawl_item { uint32_t tag; uint64_t n; const void *key; } pawl_item;
typedef struct pawl_pair { uint32_t tag; uint64_t n; } pawl_pair;
void pawl_f(pawl_item *items, size_t count);
uint64_t pawl_g(const pawl_pair *pairs, size_t count);`
	itemsCaller = `package abi
import ("testing"; "unsafe")
func TestArrays(t *testing.T) {
	key := [2]byte{3, 4}
	items := []Item{{1, 1 << 40, unsafe.Pointer(&key[0])}, {2, 20, unsafe.Pointer(&key[1])}}
	if F(&items[0], 2); items[0].N != 1<<40+3 || items[1] != (Item{2, 24, unsafe.Pointer(&key[1])}) {
		t.Error(items)
	}
	pairs := make([]Pair, 100)
	pairs[99].N = 7
	if last := G(&pairs[0], 100); last != 7 {
		t.Error(last)
	}
}`
)

var itemsLibrary = `func (m *Module) Xpawl_f(v0, v1 int64) {
for ; v1 > 0; v0, v1 = v0+24, v1-1 {
m._add_abcdef(v0)
}
}
func (m *Module) _add_abcdef(v0 int64) {
` + frameOfSize(1024) + `store64(m.memory, ptr64(v9)+1016, uint64(m.memory[ptr64(int64(load64(m.memory, ptr64(v0)+16)))]))
store64(m.memory, ptr64(v0)+8, load64(m.memory, ptr64(v0)+8)+load64(m.memory, ptr64(v9)+1016))
m.___stack_pointer = v9 + int64(1024)
}
func (m *Module) Xpawl_g(v0, v1 int64) int64 {
return int64(load64(m.memory, ptr64(v0+16*v1-8)))
}
`

func TestPortableCallsCopyArraysAndReachTheirPointers(t *testing.T) {
	h, err := parseHeader(itemsHeader)
	if err != nil {
		t.Fatal(err)
	}
	library := filepath.Join(t.TempDir(), "wasm.go.txt")
	write(t, library, moduleOf(itemsLibrary))
	files, err := portableFiles(h, library)
	if err != nil {
		t.Fatal(err)
	}
	machine, err := os.ReadFile("../../bindings/go/internal/abi/portable_machine.go")
	if err != nil {
		t.Fatal(err)
	}
	files["machine.go"], files["types.go"], files["go.mod"] = string(machine), typesSource(h), "module abi\ngo 1.21\n"
	files["f_test.go"] = itemsCaller
	out := t.TempDir()
	for name, text := range files {
		write(t, filepath.Join(out, name), text)
	}
	if output, err := exec.Command("go", "test", "-C", out, "-vet=off", "-tags=purego").CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestATranslationThatCannotBeBoundedIsRefused(t *testing.T) {
	for body, want := range map[string]string{
		"m.Xpawl_f(v0)\n":       "recursive",
		"m.t0[v0].(func())()\n": "not a function",
		"t0 := m.___stack_pointer\nv9 = t0 - v0\nm.___stack_pointer = v9\n": "no fixed size",
		frameOfSize(16) + "v8 = v9 & int64(-32)\nm.___stack_pointer = v8\n": "no fixed size",
		frameOfSize(16) + "v9 = v9 - v0\nm.___stack_pointer = v9\n":         "no fixed size",
		"memory_fill(m.memory, 1, 2, 3)\n":                                  "machine lacks",
	} {
		core, err := parseTranslation(moduleOf("func (m *Module) Xpawl_f(v0 int64) {\n" + body + "}\n"))
		if err == nil {
			_, err = core.enter("pawl_f", 2)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v; want an error with %q", body, err, want)
		}
	}
}
