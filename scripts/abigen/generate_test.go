package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// Both functions overwrite all the stack that they claim, then return the sum of their eight
// arguments (the first through a pointer) and of how far their stack was from being aligned.
// On amd64 an overrun would land on unused stack, so it adds 1 for passing the bottom of the frame (BX).
const (
	greedyHeader = `#include <stdint.h>
#define PAWL_BIG (1ull << 60)
typedef struct pawl_pair { uint32_t type; uint64_t words[2]; } pawl_pair;
uint64_t pawl_f(const uint64_t *a, uint32_t b, uint64_t c, uint64_t d, int32_t e, uint64_t f, uint32_t g, uint64_t h);`
	greedyAMD64 = `mov (%rdi),%rax; mov %esi,%esi; add %rsi,%rax; add %rdx,%rax; add %rcx,%rax
movslq %r8d,%r8; add %r8,%rax; add %r9,%rax; mov 8(%rsp),%ecx; add %rcx,%rax; add 16(%rsp),%rax
sub $1000,%rsp; mov %rsp,%rcx; and $15,%rcx; add %rcx,%rax
lea -1(%rbx),%rcx; mov %rsp,%rdx; sub %rdx,%rcx; cmp $2048,%rcx; adc $0,%rax
mov $1000,%ecx; 1: movq $-1,-8(%rsp,%rcx); sub $8,%ecx; jne 1b; add $1000,%rsp; ret`
	greedyARM64 = `ldr x0,[x0]; add x0,x0,w1,uxtw; add x0,x0,x2; add x0,x0,x3
add x0,x0,w4,sxtw; add x0,x0,x5; add x0,x0,w6,uxtw; add x0,x0,x7
sub sp,sp,1008; mov x1,sp; and x1,x1,15; add x0,x0,x1
mov x1,1008; mov x2,-1; 1: subs x1,x1,8; str x2,[sp,x1]; b.ne 1b; add sp,sp,1008; ret`
	greedyCaller = `package abi
import "testing"
func TestF(t *testing.T) {
	a := uint64(Big)
	if got := F(&a, 2, 30, 400, -1, 5000, 60000, 700000); got != 1<<60+765431 {
		t.Fatal(got)
	}
}`
)

func TestGeneratedCallsPassEightArgumentsAndLendEnoughStack(t *testing.T) {
	objects, out := t.TempDir(), t.TempDir()
	assemble(t, amd64, objects, greedyAMD64)
	assemble(t, arm64, objects, greedyARM64)
	write(t, filepath.Join(objects, "pawl.h"), greedyHeader)
	write(t, filepath.Join(objects, "wasm.go.txt"), moduleOf("func Xpawl_f() {\n}")) // It is not built here.
	write(t, filepath.Join(out, "exports.txt"), "pawl_f")
	if err := generate(filepath.Join(objects, "pawl.h"), objects, out, arches); err != nil {
		t.Fatal(err)
	}
	write(t, filepath.Join(out, "go.mod"), "module abi\ngo 1.25\n")
	write(t, filepath.Join(out, "f_test.go"), greedyCaller)
	for _, a := range []arch{amd64, arm64} {
		for _, tags := range []string{"", "pawl_cgo"} {
			test := exec.Command("go", "test", "-vet=all", "-timeout=1m", "-tags="+tags)
			if a.name != runtime.GOARCH {
				processor, _, _ := strings.Cut(a.binutils, "-")
				test.Args = append(test.Args, "-exec=timeout 60 qemu-"+processor+" -L /usr/"+processor+"-linux-gnu")
			}
			test.Dir, test.Env = out, append(os.Environ(), "GOARCH="+a.name, "CGO_ENABLED=0")
			if tags != "" {
				test.Env = append(test.Env, "CGO_ENABLED=1", "CC="+a.binutils+"gcc")
			}
			if output, err := test.CombinedOutput(); err != nil {
				t.Errorf("%s %s: %v\n%s", a.name, tags, err, output)
			}
		}
	}
}

func TestHeaderThatCannotBeCalledIsRefused(t *testing.T) {
	for declaration, want := range map[string]string{
		"void pawl_f(double x);": "unknown type",
		"void pawl_f(" + strings.Repeat("size_t a, ", 8) + "size_t b);":  "at most 8",
		"typedef struct { size_t n; } pawl_s; void pawl_f(pawl_s copy);": "integer or a pointer",
		"void *pawl_f(void);":                  "integer, or point to one",
		"void pawl_f(void (*callback)(void));": "unknown kind",
	} {
		if _, err := parseHeader(declaration); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v; want an error with %q", declaration, err, want)
		}
	}
}
