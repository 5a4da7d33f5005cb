package redislimit

import (
	"math"
	"sync/atomic"
)

// unknownOffset is the offset of a server that has not answered yet.
const unknownOffset = math.MinInt64

// link is what one limiter knows of one server: its clock, and whether it serves.
type link struct {
	node    *node                 // Nil for a cluster whose map is not known yet.
	offset  atomic.Int64          // The server's Unix time, less the limiter's elapsed time.
	outage  atomic.Pointer[error] // Nil while it serves. The error wraps ErrUnavailable.
	watched atomic.Bool           // Whether a goroutine is probing it.
}

func newLink(n *node) *link {
	k := &link{node: n}
	k.offset.Store(unknownOffset)
	return k
}

func (l *Limiter) linkTo(n *node) *link {
	if n == l.home.node {
		return l.home
	}
	k, ok := l.links.Load(n)
	if !ok {
		k, _ = l.links.LoadOrStore(n, newLink(n))
	}
	return k.(*link)
}

// observe learns from a reading of the server's clock, which was taken between sent and arrived, and returns the
// offset. An offset that fits the reading stands, so a slow reply does not turn time back.
func (k *link) observe(serverNow, sent, arrived int64) int64 {
	least, most := serverNow-arrived, serverNow-sent
	for {
		offset := k.offset.Load()
		if least <= offset && offset <= most {
			return offset
		}
		if k.offset.CompareAndSwap(offset, least) {
			return least
		}
	}
}
