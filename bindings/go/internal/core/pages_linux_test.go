package core

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"example.com/pawl/internal/abi"
)

func wantsHugePages(t *testing.T, memory unsafe.Pointer) bool {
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
			return slices.Contains(strings.Fields(line), "hg")
		}
	}
	return false
}

func TestOnlyATableThatWillFillAsksForHugePages(t *testing.T) {
	control, err := syscall.Mmap(-1, 0, hugePage, syscall.PROT_READ, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	defer unmap(control)
	if syscall.Madvise(control, syscall.MADV_HUGEPAGE) != nil || !wantsHugePages(t, unsafe.Pointer(&control[0])) {
		t.Skip("this kernel or emulator has no huge pages")
	}
	// The advice stays on the heap after a table has gone, so this needs a process in which none has had it.
	if os.Getenv("PAWL_TEST_FRESH_HEAP") == "" {
		child := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), "PAWL_TEST_FRESH_HEAP=1")
		if output, err := child.CombinedOutput(); err != nil || !strings.Contains(string(output), "--- PASS") {
			t.Errorf("%v\n%s", err, output)
		}
		return
	}
	none, many := 0, 20_000
	for _, c := range []struct {
		name   string
		config Config
		want   bool
	}{
		{"the default size", Config{}, false},
		{"sliding rules alone", Config{Keys: &none, Rules: 100, MaxLog: 10_000}, false},
		{"a given size", Config{Keys: &many}, true},
	} {
		c.config.Quota, c.config.MaxBytes = Quota{Algorithm: abi.SlidingWindow, Limit: 5, PeriodNs: abi.Minute}, 1<<30
		c.config.IsTable = true
		var table State
		if err := table.Init(&c.config); err != nil {
			t.Fatal(err)
		}
		if got := wantsHugePages(t, unsafe.Add(unsafe.Pointer(table.table), hugePage/2)); got != c.want { // Each table is larger than that.
			t.Errorf("%s: huge pages are %v", c.name, got)
		}
	}
}
