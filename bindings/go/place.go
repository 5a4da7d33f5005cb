package pawl

import "unsafe"

// place is where state lives.
type place interface {
	// accepts says why state on this clock cannot live here, if it cannot.
	accepts(base *timebase) error
	// hold returns memory in which the state is ready. If it is new, it is created at now.
	hold(l layout, now uint64) (memory, error)
}

// memory holds the core's state.
type memory struct {
	start   unsafe.Pointer
	mapping *mapping // Nil in Go's heap. Whoever uses start must keep it reachable.
}

// inFiles names all permits in files: the race detector ignores mapped addresses, and one file can have several.
var inFiles byte

// raceName returns what the race detector is to call permits in m.
func (m memory) raceName() unsafe.Pointer {
	if m.mapping != nil {
		return unsafe.Pointer(&inFiles)
	}
	return m.start
}

// open checks everything, and only then gets memory for a new store. It leaves its caller to say what the memory holds.
func (s *store) open(where place, plan func(Quota, options) (layout, error), quota Quota, list []Option) (memory, error) {
	o, err := optionsOf(list)
	if err != nil {
		return memory{}, err
	}
	l, err := plan(quota, o)
	if err != nil {
		return memory{}, err
	}
	now := s.base.start(quota, &o)
	if err := where.accepts(&s.base); err != nil {
		return memory{}, err
	}
	m, err := where.hold(l, now)
	s.self, s.mapping, s.algorithm = s, m.mapping, quota.Algorithm
	s.rules, s.rulesAlone = o.rules, o.rulesAlone()
	return m, err
}

// heap is Go's own memory.
type heap struct{}

func (heap) accepts(*timebase) error { return nil }

// hold opens fresh zeros, whose pages stay untouched until they are used.
func (heap) hold(l layout, now uint64) (memory, error) {
	// The words are 8-aligned and hold no pointers, as the core needs.
	start := unsafe.Pointer(unsafe.SliceData(make([]uint64, (l.size+7)/8)))
	if l.dense {
		preferHugePages(unsafe.Slice((*byte)(start), l.size))
	}
	return memory{start: start}, errorOf(l.open(start, l.size, now))
}
