//go:build go1.25

package core

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"example.com/pawl/internal/abi"
)

// pageAdvice is "hg" for memory that asks for huge pages, "nh" for memory that forbids them, or else empty.
func pageAdvice(t *testing.T, memory unsafe.Pointer) string {
	maps, err := os.ReadFile("/proc/self/smaps")
	if err != nil {
		t.Fatal(err)
	}
	inside := false
	for line := range strings.Lines(string(maps)) {
		var start, end uintptr
		if _, err := fmt.Sscanf(line, "%x-%x", &start, &end); err == nil {
			inside = start <= uintptr(memory) && uintptr(memory) < end
		} else if inside && strings.HasPrefix(line, "VmFlags:") {
			for flag := range strings.FieldsSeq(line) {
				if flag == "hg" || flag == "nh" {
					return flag
				}
			}
		}
	}
	return ""
}

func TestOnlyTheSlotsOfATableThatWillFillGetHugePages(t *testing.T) {
	control, err := syscall.Mmap(-1, 0, hugePage, syscall.PROT_READ, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	defer region{bytes: control}.free()
	if syscall.Madvise(control, syscall.MADV_HUGEPAGE) != nil || pageAdvice(t, unsafe.Pointer(&control[0])) != "hg" {
		t.Skip("this kernel or emulator has no huge pages")
	}
	none, few, many := 0, 10, 20_000
	for _, c := range []struct {
		name   string
		config Config
		want   string
	}{
		{"the default size", Config{}, "nh"},
		{"sliding rules alone", Config{Keys: &none, Rules: 100, MaxLog: 10_000}, "nh"},
		{"a small size", Config{Keys: &few}, "nh"},
		{"a given size", Config{Keys: &many}, "hg"},
	} {
		c.config.Quota, c.config.IsTable = Quota{Algorithm: abi.SlidingWindow, Limit: 5, PeriodNs: abi.Minute}, true
		var table State
		if err := table.Init(&c.config); err != nil {
			t.Fatal(err)
		}
		memory := table.mapping.bytes
		start, end := pageAdvice(t, unsafe.Pointer(&memory[0])), pageAdvice(t, unsafe.Pointer(&memory[len(memory)-1]))
		if runtime.KeepAlive(&table); start != c.want || end != "nh" {
			t.Errorf("%s: the advice is %q at the start, and %q at the end", c.name, start, end)
		}
	}
}
