//go:build go1.25

package httplimit

// Queued is how many requests wait, so that tests need not guess when one has joined.
func (m *Middleware) Queued() int {
	m.queue.mu.Lock()
	defer m.queue.mu.Unlock()
	return m.queue.waiting
}
