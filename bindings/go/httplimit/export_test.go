//go:build go1.25

package httplimit

// Queued is how many requests wait, so that tests need not guess when one has joined.
func (m *Middleware) Queued() int { return int(m.queue.waiting.Load()) }
