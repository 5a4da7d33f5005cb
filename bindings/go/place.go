package pawl

import "unsafe"

// place is where state lives.
type place interface {
	// accepts says why state on this clock cannot live here, if it cannot.
	accepts(base timebase) error
	// hold returns memory in which the state is ready. If it is new, it is created at now.
	hold(l layout, now uint64) (unsafe.Pointer, error)
	// raceName returns what the race detector is to call permits in that memory.
	raceName(memory unsafe.Pointer) unsafe.Pointer
}

// create checks everything, and only then gets memory.
func create(where place, plan func(Quota, options) (layout, error), quota Quota, list []Option) (unsafe.Pointer, timebase, error) {
	o, err := optionsOf(list)
	if err != nil {
		return nil, timebase{}, err
	}
	l, err := plan(quota, o)
	if err != nil {
		return nil, timebase{}, err
	}
	base, now, err := newTimebase(quota, o)
	if err == nil {
		err = where.accepts(base)
	}
	if err != nil {
		return nil, timebase{}, err
	}
	memory, err := where.hold(l, now)
	return memory, base, err
}

// heap is Go's own memory.
type heap struct{}

func (heap) accepts(timebase) error { return nil }

// hold opens fresh zeros, whose pages stay untouched until they are used.
func (heap) hold(l layout, now uint64) (unsafe.Pointer, error) {
	// The words are 8-aligned and hold no pointers, as the core needs.
	memory := unsafe.Pointer(unsafe.SliceData(make([]uint64, (l.size+7)/8)))
	return memory, errorOf(l.open(memory, l.size, now))
}

func (heap) raceName(memory unsafe.Pointer) unsafe.Pointer { return memory }
