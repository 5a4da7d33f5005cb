package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestMain(m *testing.M) {
	libdir, err := run("rustc", "--print", "target-libdir")
	if err != nil {
		panic(err)
	}
	os.Setenv("LLD", filepath.Join(strings.TrimSpace(libdir), "../bin/rust-lld"))
	m.Run()
}

var onlyF = []string{"pawl_f"}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

// assemble makes dir/ARCH.o, which exports the code as pawl_f.
func assemble(t *testing.T, a arch, dir, code string) string {
	t.Helper()
	return assembleAfter(t, a, dir, "", code)
}

// assembleAfter puts text that is not exported before pawl_f.
func assembleAfter(t *testing.T, a arch, dir, internal, code string) string {
	t.Helper()
	source, object := filepath.Join(dir, a.name+".S"), filepath.Join(dir, a.name+".o")
	write(t, source, internal+"\n.globl pawl_f; pawl_f: "+code+"\n")
	if _, err := run(a.binutils+"as", "-o", object, source); err != nil {
		t.Fatal(err)
	}
	return object
}

func TestStackBoundIsTheDeepestPath(t *testing.T) {
	for _, c := range []struct {
		arch arch
		code string
		want int
	}{
		{amd64, "ret", 0},
		{amd64, "push %rbx; sub $32,%rsp; call g; add $32,%rsp; pop %rbx; ret; g: push %rax; pop %rax; ret", 56},
		{amd64, "je g; ret; g: add $-128,%rsp; sub $-128,%rsp; ret", 128},
		{amd64, "lea -40(%rsp),%rsp; push %rax; lea 48(%rsp),%rsp; ret", 48},
		{amd64, "1: lock cmpxchg %rcx,(%rdi); jne 1b; lea text(%rip),%rax; ret; .section .rodata; text: .byte 1", 0},
		{arm64, "stp x29,x30,[sp,-32]!; bl g; ldp x29,x30,[sp],32; ret; g: sub sp,sp,4096; add sp,sp,4096; ret", 4128},
		{arm64, "tbz w0,3,g; ret; g: str x30,[sp,-16]!; ldr x30,[sp],16; b h; h: sub sp,sp,48; add sp,sp,48; ret", 48},
	} {
		_, bounds, err := prove(c.arch, assemble(t, c.arch, t.TempDir(), c.code), onlyF)
		if err != nil || bounds["pawl_f"] != c.want {
			t.Errorf("%s: got %v, %v; want %d", c.code, bounds, err, c.want)
		}
	}
}

func TestUnsafeCodeIsRefused(t *testing.T) {
	for _, c := range []struct {
		arch       arch
		code, want string
	}{
		{amd64, "call g; ret; g: call pawl_f; ret", "recursion"},
		{amd64, "call *%rax; ret", "indirect"},
		{amd64, "notrack jmp *8(%rax)", "indirect"},
		{amd64, "sub %rax,%rsp; ret", "dynamic"},
		{amd64, "and $-64,%rsp; ret", "dynamic"},
		{amd64, "mov %rbp,%rsp; ret", "dynamic"},
		{amd64, "1: push %rax; jne 1b; pop %rax; ret", "dynamic"},
		{amd64, "lea 8(%rbp),%rsp; ret", "dynamic"},
		{amd64, "lea 8(%rsp,%rax),%rsp; ret", "dynamic"},
		{amd64, "lea 8(%rsp),%rsp; ret", "unbalanced"},
		{amd64, "push %rax; ret", "unbalanced"},
		{amd64, "mov %rax,-8(%rsp); ret", "below the stack"},
		{amd64, "syscall; ret", "system call"},
		{amd64, "nop", "control leaves"},
		{amd64, "call elsewhere; ret", "undefined symbol"},
		{amd64, "movabs $pawl_f,%rax; ret", "needs relocation"},
		{amd64, "lea x(%rip),%rax; ret; .section .rodata; x: .quad pawl_f", "needs relocation"},
		{amd64, "lea x(%rip),%rax; ret; .data; x: .byte 1", "writable"},
		{amd64, "lea x(%rip),%rax; ret; .bss; x: .zero 1", "writable"},
		{arm64, "bl pawl_f; ret", "recursion"},
		{arm64, "blr x8; ret", "indirect"},
		{arm64, "br x8", "indirect"},
		{arm64, "mov sp,x29; ret", "dynamic"},
		{arm64, "sub sp,sp,x8; ret", "dynamic"},
		{arm64, "stur x0,[sp,-8]; ret", "below the stack"},
		{arm64, "mov w28,1; ret", "x18 or x28"},
		{arm64, "ldp x17,x18,[x0]; ret", "x18 or x28"},
		{arm64, "svc 0; ret", "system call"},
		{arm64, "adrp x0,pawl_f; ldr x0,[x0,:lo12:pawl_f]; ret", "needs relocation"},
	} {
		_, _, err := prove(c.arch, assemble(t, c.arch, t.TempDir(), c.code), onlyF)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v; want an error with %q", c.code, err, c.want)
		}
	}
}
