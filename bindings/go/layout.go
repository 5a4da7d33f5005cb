package pawl

import (
	"unsafe"

	"example.com/pawl/internal/abi"
)

// layout is state that has been checked and sized, but has no memory yet.
type layout struct {
	size  uintptr
	quota abi.Quota        // Of a limiter, or of permits.
	table *abi.TableConfig // Nil for those.
	dense bool             // Whether most of it is expected to be used.
}

func permitsLayout(limit int) layout {
	return layout{size: unsafe.Sizeof(abi.Permits{}), quota: abi.Quota{Algorithm: abi.PermitsConst, Limit: uint64(limit)}}
}

// open needs size bytes of zeros, or of the same state.
func (l *layout) open(memory unsafe.Pointer, size uintptr, now uint64) abi.Status {
	switch {
	case l.table != nil:
		return abi.TableOpen((*abi.Table)(memory), size, l.table, now)
	case l.quota.Algorithm != abi.PermitsConst:
		return abi.LimiterOpen((*abi.Limiter)(memory), size, &l.quota, now)
	case size < l.size: // The call for permits takes no size, so the core cannot check it.
		return abi.ErrTooSmall
	}
	return abi.PermitsOpen((*abi.Permits)(memory), uint32(l.quota.Limit))
}

// init overwrites memory that open found half created, in a time that grows with the size.
func (l *layout) init(memory unsafe.Pointer, size uintptr, now uint64) abi.Status {
	switch {
	case l.table != nil:
		return abi.TableInit((*abi.Table)(memory), size, l.table, now)
	case l.quota.Algorithm != abi.PermitsConst:
		return abi.LimiterInit((*abi.Limiter)(memory), size, &l.quota, now)
	}
	return abi.PermitsInit((*abi.Permits)(memory), uint32(l.quota.Limit))
}

// fault asks the core why it gave a size of 0.
func (l layout) fault() error {
	l.size = 1 << 10 // Enough for any header, so that the complaint is about the configuration.
	_, err := heap{}.hold(l, 0)
	return err
}
