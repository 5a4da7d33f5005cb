package pawl

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"
)

func wantsHugePages(t *testing.T, memory unsafe.Pointer) bool {
	maps, err := os.ReadFile("/proc/self/smaps")
	equal(t, err, nil)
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

func TestATableOfAGivenSizeAsksForHugePages(t *testing.T) {
	control, err := syscall.Mmap(-1, 0, hugePage, syscall.PROT_READ, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	equal(t, err, nil)
	defer unmap(control)
	if syscall.Madvise(control, syscall.MADV_HUGEPAGE) != nil || !wantsHugePages(t, unsafe.Pointer(&control[0])) {
		t.Skip("this kernel or emulator has no huge pages")
	}
	table := newTable(t, TokenBucket(1, time.Second), WithKeys(100_000))
	equal(t, wantsHugePages(t, unsafe.Add(unsafe.Pointer(table.store.table), hugePage/2)), true)
}

func TestATableThatIsMostlySpareRoomKeepsSmallPages(t *testing.T) {
	for _, list := range [][]Option{nil, {WithKeys(0), WithRules(100), WithMaxLog(10_000)}} {
		o, _ := optionsOf(list)
		l, err := tableLayout(SlidingWindow(5, time.Minute), o)
		is(t, err, nil)
		equal(t, l.dense, false)
	}
}
